//! What this machine's CPU offers.

use tch::Kind;

use crate::settings::Precision;

/// The cores that this process may use, within its affinity and its container's quota.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Sets how many threads libtorch uses for operations that the calling thread starts.
pub fn use_threads(count: usize) {
    // A thread's first call into libtorch resets it to the process-wide count, so get that over with.
    tch::get_num_threads();
    tch::set_num_threads(count as i32);
}

pub fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Precision {
    pub fn kind(self, hardware_has_bf16: bool) -> Kind {
        match (self, hardware_has_bf16) {
            (Self::Bf16, _) | (Self::Auto, true) => Kind::BFloat16,
            (Self::Fp32, _) | (Self::Auto, false) => Kind::Float,
        }
    }

    pub fn kind_on_cpu(self) -> Kind {
        #[cfg(target_arch = "x86_64")]
        let has_bf16 = is_x86_feature_detected!("avx512bf16") && snakepit_native::FLAVOUR != "legacy";
        #[cfg(not(target_arch = "x86_64"))]
        let has_bf16 = false;
        self.kind(has_bf16)
    }
}

pub fn precision_name(kind: Kind) -> &'static str {
    if kind == Kind::BFloat16 { "bf16" } else { "fp32" }
}
