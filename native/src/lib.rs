//! What snakepit needs below tch. All of the project's `unsafe` code is here.

#![allow(unsafe_code)]

#[cfg_attr(not(cuda_graphs), path = "no_cuda_graph.rs")]
pub mod cuda_graph;

/// The libtorch that this was built against: "cpu", "cuda" or "legacy".
pub const FLAVOUR: &str = env!("LIBTORCH_FLAVOUR");

/// Makes glibc keep freed tensors for reuse. By default it maps and unmaps each large one, and
/// every update then pays for the page faults.
pub fn keep_freed_memory() {
    const MIB: libc::c_int = 1 << 20;
    // SAFETY: `mallopt` takes the allocator's lock, and only sets thresholds.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 * MIB);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 512 * MIB);
    }
}
