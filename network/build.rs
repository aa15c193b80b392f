//! Names the flavour, and compiles the CUDA graph binding when libtorch has CUDA 13 and its headers are at hand.

#[path = "link.rs"]
mod link;

use std::{env, path::PathBuf};

fn main() {
    link::main();
    println!("cargo:rerun-if-env-changed=CUDA_HOME");
    println!("cargo:rerun-if-changed=src/torch/cuda_graph.cpp");
    println!("cargo:rustc-check-cfg=cfg(cuda_graphs)");
    let libtorch = PathBuf::from(env::var_os("LIBTORCH").unwrap_or_default());
    let has_cuda = libtorch.join("lib/libtorch_cuda.so").exists();
    // Only the legacy flavour has the old ABI, and it runs eagerly.
    let legacy = env::var("LIBTORCH_CXX11_ABI").is_ok_and(|abi| abi == "0");
    let flavour = if env::var_os("CARGO_FEATURE_TORCH").is_none() {
        "lite"
    } else if legacy {
        "legacy"
    } else if has_cuda {
        "cuda"
    } else {
        "cpu"
    };
    println!("cargo:rustc-env=SNAKEPIT_BUILT_FLAVOUR={flavour}");
    if flavour != "cuda" {
        return;
    }
    let toolkit = env::var_os("CUDA_HOME").map_or(PathBuf::from("/usr/local/cuda"), PathBuf::from);
    let candidates = [libtorch.join("../nvidia/cu13/include"), toolkit.join("include")];
    let Some(headers) = candidates.iter().find(|folder| folder.join("crt/host_config.h").exists()) else {
        println!("cargo:warning=no CUDA headers, so no CUDA graphs: pip install nvidia-cuda-crt==13.0.88");
        return;
    };
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .warnings(false)
        .includes([&libtorch.join("include"), headers])
        .file("src/torch/cuda_graph.cpp")
        .compile("cuda_graph");
    println!("cargo:rustc-link-lib=torch_cuda");
    println!("cargo:rustc-link-lib=c10_cuda");
    println!("cargo:rustc-cfg=cuda_graphs");
}
