//! A checked model.

use std::path::PathBuf;

use indexmap::IndexMap;
use pyo3::prelude::*;

use crate::document::{Reader, numbers_to_python, setting_to_python};
use crate::error::exception;

/// It never changes, so any number of threads can hold it.
#[pyclass(frozen, eq, module = "psyforge._native")]
#[derive(PartialEq)]
pub(crate) struct Model(pub psyforge::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, document: &Bound<'_, PyAny>) -> PyResult<Model> {
        let contents = Reader::default().setting(document)?;
        py.detach(|| psyforge::Model::from_contents(contents)).map(Model).map_err(exception)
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
        py.detach(read).map(Model).map_err(exception)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(exception)
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        setting_to_python(py, &self.0.to_contents())
    }

    fn to_dot(&self) -> String {
        self.0.to_dot()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<IndexMap<String, Bound<'py, PyAny>>> {
        self.0
            .parameters()
            .map(|(path, value)| Ok((path.to_string(), numbers_to_python(py, value)?)))
            .collect()
    }

    fn get<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyAny>> {
        numbers_to_python(py, &self.0.get(path).map_err(exception)?)
    }

    fn with_value(&self, py: Python<'_>, path: &str, value: &Bound<'_, PyAny>) -> PyResult<Model> {
        let (mut model, value) = (self.0.clone(), Reader::numbers(path, value)?);
        py.detach(|| model.set(path, value)).map_err(exception)?;
        Ok(Model(model))
    }

    fn inputs(&self) -> Vec<String> {
        let graph = self.0.graph();
        graph.top().inputs.iter().map(|&node| graph.path_of(node).to_string()).collect()
    }

    fn outputs(&self) -> Vec<String> {
        let graph = self.0.graph();
        graph.top().outputs.iter().map(|&port| graph[port].path.to_string()).collect()
    }

    /// The size of each port through which a node takes inputs, if it is an input node.
    fn input_sizes(&self, node: &str) -> Option<Vec<usize>> {
        let graph = self.0.graph();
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
        let graph = self.0.graph();
        Ok(graph[graph.find_port(name).map_err(exception)?].path.to_string())
    }
}
