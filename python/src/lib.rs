//! `snakepit._native`: the game, its views and the network, under the classes of `snakepit/`.

mod games;
mod policy;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{games::Games, policy::Policy};
}

/// A fault of the file system keeps its own type, such as `FileNotFoundError`.
fn raise(error: anyhow::Error) -> PyErr {
    match error.downcast_ref::<std::io::Error>() {
        Some(cause) => std::io::Error::new(cause.kind(), format!("{error:#}")).into(),
        None => PyValueError::new_err(format!("{error:#}")),
    }
}
