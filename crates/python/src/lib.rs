//! The native module of the Python package. It only translates: settings arrive as JSON, and the libraries check them.

mod classifier;
mod sharded;
mod structured;
mod vision;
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
    fn load(py: Python<'_>, path: PathBuf, backbone: Option<PathBuf>) -> Outcome<Self> {
        let model = py.detach(|| io::open_model(path))?;
        Ok(Self(match backbone {
            Some(file) => model.with_backbone(file),
            None => model,
        }))
    }

    fn to_onnx(&self) -> Outcome<Vec<u8>> {
        Ok(self.0.to_onnx()?)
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
mod _native {
    #[pymodule_export]
    use super::{Model, main};
    #[pymodule_export]
    use crate::classifier::{add_classes, explain, fit_classifier, scores};
    #[pymodule_export]
    use crate::sharded::{shard_dim, shard_model, shard_sums};
    #[pymodule_export]
    use crate::structured::{
        fit_ranker, fit_structure, fit_tagger, predict_structure, rank, ranking_scores, tag, weights,
    };
    #[pymodule_export]
    use crate::vision::{
        detect, embed, fit_dataset, fit_embedder, fit_images, join_photo_classifier, split_photo_classifier,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's own name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
