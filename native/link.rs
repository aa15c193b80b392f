//! The build script of every crate that links libtorch. Link arguments do not pass from a
//! dependency to the binaries above it, so each crate has to state them itself.

use std::path::PathBuf;

fn main() {
    println!("cargo:rerun-if-env-changed=LIBTORCH");
    let Some(libtorch) = std::env::var_os("LIBTORCH") else { return };
    let lib = PathBuf::from(libtorch).join("lib");
    // The first path is where an unpacked archive or an image keeps its own libtorch.
    println!("cargo:rustc-link-arg=-Wl,-rpath,$ORIGIN/../libtorch/torch/lib:{}", lib.display());
    if lib.join("libtorch_cuda.so").exists() {
        // No symbol names this library, so the linker would drop it and CUDA with it.
        println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-ltorch_cuda,--as-needed");
    }
}
