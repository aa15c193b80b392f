//! Vector instructions, chosen at run time.

/// Compiles `work` for each width of vector, and runs the widest that this CPU has. The closure, and
/// what it calls, must be `#[inline(always)]`. The `FnOnce` bound is what lets pulp inline it.
#[inline(always)]
pub fn with_widest_vectors<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// The name of the instructions that [`with_widest_vectors`] uses.
pub fn widest_vectors() -> &'static str {
    match pulp::Arch::new() {
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V4(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        pulp::Arch::Neon(_) => "Neon",
        _ => "no wide vectors",
    }
}
