//! Vector instructions, chosen at run time.

/// Compiles `work` for each width of vector, and runs the widest that this CPU has. The closure, and
/// what it calls, must be `#[inline(always)]`. The `FnOnce` bound is what lets pulp inline it.
#[inline(always)]
pub fn with_widest_vectors<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
