//! The native module of the Python package. It only translates: settings arrive as JSON, and the libraries check them.

mod classifier;
mod detector;
mod work;

use polycone::io::{self, Model as Inner};
use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;
use work::{Failure, Outcome};

/// A trained model of any kind.
#[pyclass(frozen, module = "polycone._native")]
struct Model(Inner);

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> Outcome<Self> {
        Ok(Self(Inner::from_bytes(bytes, "the pickled model")?))
    }

    fn __getnewargs__(&self) -> Outcome<(Vec<u8>,)> {
        Ok((self.0.to_bytes()?,))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Outcome<Self> {
        Ok(Self(py.detach(|| io::open_model(path))?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Outcome<()> {
        Ok(py.detach(|| self.0.save(path))?)
    }

    /// What `polycone inspect --json` prints.
    fn describe(&self) -> String {
        polycone::cli::model_json(&self.0).to_string()
    }
}

fn settings<T: serde::de::DeserializeOwned>(json: &str) -> Outcome<T> {
    // Going through a value keeps the position in the JSON, which means nothing to the caller, out of the message.
    let parsed = serde_json::from_str::<serde_json::Value>(json).and_then(serde_json::from_value);
    parsed.map_err(|error| Failure::value(format!("a setting is not valid: {error}")))
}

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| polycone::cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Model>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(classifier::fit_classifier, module)?)?;
    module.add_function(wrap_pyfunction!(classifier::add_classes, module)?)?;
    module.add_function(wrap_pyfunction!(classifier::scores, module)?)?;
    module.add_function(wrap_pyfunction!(detector::fit_dataset, module)?)?;
    module.add_function(wrap_pyfunction!(detector::fit_images, module)?)?;
    module.add_function(wrap_pyfunction!(detector::detect, module)?)
}
