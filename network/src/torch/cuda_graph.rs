//! Records GPU work once, and replays it with a single launch.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

use anyhow::{Result, bail};

unsafe extern "C" {
    safe fn snakepit_cuda_major(device: c_int, major: &mut c_int) -> *const c_char;
    safe fn snakepit_use_side_stream(device: c_int) -> *const c_char;
    safe fn snakepit_graph_begin(graph: &mut *mut c_void) -> *const c_char;
    fn snakepit_graph_end(graph: *mut c_void) -> *const c_char;
    fn snakepit_graph_replay(graph: *mut c_void) -> *const c_char;
    fn snakepit_graph_free(graph: *mut c_void);
}

pub const SUPPORTED: bool = true;

fn check(message: *const c_char) -> Result<()> {
    if message.is_null() {
        return Ok(());
    }
    // SAFETY: the binding's message is a C string that lives until this thread's next call.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    bail!("{}", message.lines().next().unwrap_or_default())
}

/// Whether the card is Ampere or later.
pub fn has_bf16(device: usize) -> Result<bool> {
    let mut major = 0;
    check(snakepit_cuda_major(device.try_into()?, &mut major))?;
    Ok(major >= 8)
}

/// Moves this thread's GPU work off the default stream, which cannot be captured.
pub fn use_side_stream(device: usize) -> Result<()> {
    check(snakepit_use_side_stream(device.try_into()?))
}

/// A recording. The tensors that it reads and writes must outlive it, and change only in place.
pub struct Graph(*mut c_void);

impl Graph {
    /// Records the kernels that `work` launches, without running them.
    pub fn capture(work: impl FnOnce() -> Result<()>) -> Result<Self> {
        // After a failed capture libtorch 2.11's allocator still points at the graph, so that is never freed.
        let mut graph = ManuallyDrop::new(Self(ptr::null_mut()));
        check(snakepit_graph_begin(&mut graph.0))?;
        let worked = work();
        // SAFETY: `begin` succeeded, so the pointer is a live graph.
        worked.and(check(unsafe { snakepit_graph_end(graph.0) }))?;
        Ok(ManuallyDrop::into_inner(graph))
    }

    pub fn replay(&self) -> Result<()> {
        // SAFETY: only `capture` hands out a `Graph`, and only a live one.
        check(unsafe { snakepit_graph_replay(self.0) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `new`, and is freed once.
        unsafe { snakepit_graph_free(self.0) }
    }
}
