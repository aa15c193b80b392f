//! A model file's network.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use snakepit_network::cpu::CpuNetwork;
use snakepit_network::model::Model;

use crate::raise;

#[pyclass]
pub struct Policy(CpuNetwork);

#[pymethods]
impl Policy {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let model = Model::load(&path).map_err(raise)?;
        Ok(Self(CpuNetwork::with_parameters(&model.about.design, &model.parameters)))
    }

    /// As JSON.
    #[getter]
    fn design(&self) -> String {
        serde_json::json!(self.0.layout().design).to_string()
    }

    /// Of one observation.
    #[getter]
    fn shape(&self) -> Vec<usize> {
        let design = self.0.layout().design;
        design.view.observation_shape(design.game.grid())
    }

    #[getter]
    fn actions(&self) -> Vec<&'static str> {
        self.0.layout().design.game.actions.names().into()
    }

    /// Both lists are flat.
    fn values<'py>(
        &mut self,
        py: Python<'py>,
        observations: PyReadonlyArray1<f32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_vec(py, self.0.values_of_observations(observations.as_slice()?)))
    }
}
