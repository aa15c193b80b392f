//! Turns libtorch's failures, which tch raises as panics, into errors.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, anyhow};

use crate::OutOfMemory;

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let loud = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                loud(info);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map_or("libtorch failed", String::as_str);
        if text.contains("out of memory") || text.contains("ALLOC_FAILED") {
            return Err(OutOfMemory.into());
        }
        // The message is quoted inside the panic's, and goes on with a stack trace.
        let quoted = text.split_once("Torch(\"").map_or(text, |(_, quoted)| quoted);
        Err(anyhow!("{}", quoted.split("\\n").next().unwrap_or_default()))
    })
}

#[cfg(test)]
mod tests {
    use tch::Tensor;

    use super::*;

    #[test]
    fn a_failed_operation_is_an_error_of_one_line() {
        let error = guarded(|| Ok(Tensor::from_slice(&[1, 2]).view([3]))).unwrap_err();
        assert_eq!(error.to_string(), "shape '[3]' is invalid for input of size 2");
    }
}
