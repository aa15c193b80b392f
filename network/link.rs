//! The build script of each binary that may link libtorch. Link arguments do not pass from a
//! dependency to the binaries above it, so each has to state them itself.

use std::path::PathBuf;

pub fn main() {
    println!("cargo:rerun-if-env-changed=LIBTORCH");
    let Some(libtorch) = std::env::var_os("CARGO_FEATURE_TORCH").and(std::env::var_os("LIBTORCH")) else {
        return;
    };
    let lib = PathBuf::from(libtorch).join("lib");
    // The first path is where an unpacked archive or an image keeps its own libtorch. The old kind of
    // tag wins over LD_LIBRARY_PATH, where conda or a cluster's module may have left another.
    println!(
        "cargo:rustc-link-arg=-Wl,--disable-new-dtags,-rpath,$ORIGIN/../libtorch/torch/lib:{}",
        lib.display()
    );
    if lib.join("libtorch_cuda.so").exists() {
        // No symbol names this library, so the linker would drop it and CUDA with it.
        println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-ltorch_cuda,--as-needed");
    }
}
