//! A checked model.

use std::path::PathBuf;

use indexmap::IndexMap;
use parking_lot::RwLock;
use pyo3::prelude::*;

use crate::document::{Reader, numbers_to_python, setting_to_python};
use crate::error::exception;

/// Any number of threads can hold it. Only `set` changes it, so whatever must keep its values takes a `copy`.
#[pyclass(frozen, module = "psyforge._native")]
pub(crate) struct Model(RwLock<psyforge::Model>);

impl From<psyforge::Model> for Model {
    fn from(model: psyforge::Model) -> Model {
        Model(RwLock::new(model))
    }
}

impl Model {
    /// The model as it is now. This shares its contents, and copies none of them.
    pub(crate) fn current(&self) -> psyforge::Model {
        self.0.read().clone()
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, document: &Bound<'_, PyAny>) -> PyResult<Model> {
        let contents = Reader::default().setting(document)?;
        py.detach(|| psyforge::Model::from_contents(contents)).map(Model::from).map_err(exception)
    }

    /// Lets the results of a run be pickled.
    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((self.to_dict(py)?,))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, time_step: Option<f64>) -> PyResult<Model> {
        let read = || match time_step {
            Some(_) => psyforge::import_mdf(path, time_step),
            None => psyforge::load_model(path),
        };
        py.detach(read).map(Model::from).map_err(exception)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.current().save(path)).map_err(exception)
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        setting_to_python(py, &self.current().to_contents())
    }

    fn to_dot(&self) -> String {
        self.current().to_dot()
    }

    fn name(&self) -> String {
        self.current().name().into()
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<IndexMap<String, Bound<'py, PyAny>>> {
        self.current()
            .parameters()
            .map(|(path, value)| Ok((path.to_string(), numbers_to_python(py, value)?)))
            .collect()
    }

    fn get<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyAny>> {
        numbers_to_python(py, &self.current().get(path).map_err(exception)?)
    }

    fn set(&self, py: Python<'_>, path: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = Reader::numbers(path, value)?;
        py.detach(|| self.0.write().set(path, value)).map_err(exception)
    }

    fn copy(&self) -> Model {
        self.current().into()
    }

    fn __eq__(&self, other: &Model) -> bool {
        self.current() == other.current()
    }

    fn inputs(&self) -> Vec<String> {
        let model = self.current();
        let graph = model.graph();
        graph.top().inputs.iter().map(|&node| graph.path_of(node).to_string()).collect()
    }

    fn outputs(&self) -> Vec<String> {
        let model = self.current();
        let graph = model.graph();
        graph.top().outputs.iter().map(|&port| graph[port].path.to_string()).collect()
    }

    /// The size of each port through which a node takes inputs, if it is an input node.
    fn input_sizes(&self, node: &str) -> Option<Vec<usize>> {
        let model = self.current();
        let graph = model.graph();
        let ports = graph[graph.find_input(node).ok()?].input_ports.iter();
        Some(
            ports
                .filter(|port| port.external.is_some() && port.has_own_input())
                .map(|port| port.socket_width())
                .collect(),
        )
    }

    /// The full path of an output port.
    fn find_port(&self, name: &str) -> PyResult<String> {
        let model = self.current();
        let graph = model.graph();
        Ok(graph[graph.find_port(name).map_err(exception)?].path.to_string())
    }
}
