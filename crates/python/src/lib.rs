//! The native module of the Python package. It only translates: settings arrive as JSON, and the libraries check them.

mod classifier;
mod defects;
mod failure;
mod frames;
mod labelling;
mod masks;
mod sharded;
mod structured;
mod tasks;
mod video;
mod vision;
mod work;

use failure::{Failure, Outcome};
use polycone::io::Model as Inner;
use polycone::tasks::NamedModel;
use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;

/// A trained model of any kind.
#[pyclass(frozen, module = "polycone._native")]
struct Model(NamedModel);

impl From<Inner> for Model {
    fn from(model: Inner) -> Self {
        Self(model.into())
    }
}

impl Model {
    fn inner(&self) -> &Inner {
        self.0.model()
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> Outcome<Self> {
        Ok(Inner::from_bytes(bytes, "the pickled model")?.into())
    }

    fn __getnewargs__(&self) -> Outcome<(Vec<u8>,)> {
        Ok((self.inner().to_bytes()?,))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, backbone: Option<PathBuf>) -> Outcome<Self> {
        Ok(Self(py.detach(|| NamedModel::open(path, backbone.as_deref()))?))
    }

    fn to_onnx(&self) -> Outcome<Vec<u8>> {
        Ok(self.inner().to_onnx()?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Outcome<()> {
        Ok(py.detach(|| self.inner().save(path))?)
    }

    fn save_as(&self, py: Python<'_>, path: PathBuf) -> Outcome<()> {
        Ok(py.detach(|| self.0.save_as(path))?)
    }

    fn accepting(&self, py: Python<'_>, share: f64) -> work::Fitted {
        work::run(py, 1, |monitor| Ok(Self(self.0.accepting(share, monitor)?)))
    }

    fn with_thresholds(&self, thresholds: &str) -> Outcome<Self> {
        Ok(Self(self.0.with_thresholds(&settings(thresholds)?)?))
    }

    /// The classes whose boxes it finds.
    fn box_classes(&self) -> Vec<String> {
        self.inner().box_classes().unwrap_or_default()
    }

    /// The position and the importance of each column that has any.
    fn importances(&self) -> Option<Vec<(usize, f32)>> {
        Some(self.inner().importances()?.into_iter().map(|own| (own.feature, own.importance)).collect())
    }

    /// What `polycone inspect --weights --json` adds; `null` for a model without weights.
    fn weights(&self) -> Outcome<String> {
        to_json(&self.inner().weights())
    }

    /// What `polycone inspect --json` prints.
    fn describe(&self) -> Outcome<String> {
        to_json(&self.inner().summary())
    }
}

fn settings<T: serde::de::DeserializeOwned>(json: &str) -> Outcome<T> {
    // Going through a value keeps the position in the JSON, which means nothing to the caller, out of the message.
    let parsed = serde_json::from_str::<serde_json::Value>(json).and_then(serde_json::from_value);
    parsed.map_err(|error| Failure::value(format!("a setting is not valid: {error}")))
}

fn to_json(result: &impl serde::Serialize) -> Outcome<String> {
    serde_json::to_string(result).map_err(Failure::value)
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
    use crate::classifier::{add_classes, evaluate_encoded, explain, fit_classifier, scores};
    #[pymodule_export]
    use crate::defects::{defect_scores, draw_defects, heat_map};
    #[pymodule_export]
    use crate::frames::{Columns, encode, learn_columns, needs_origins};
    #[pymodule_export]
    use crate::labelling::{Labelling, open_labelling};
    #[pymodule_export]
    use crate::masks::{mask_pixels, measure_mask};
    #[pymodule_export]
    use crate::sharded::{shard_dim, shard_model, shard_sums};
    #[pymodule_export]
    use crate::structured::{
        fit_ranker, fit_structure, fit_tagger, predict_structure, rank, ranking_scores, sequence_lengths, tag, weights,
    };
    #[pymodule_export]
    use crate::tasks::{
        convert, detect_files, detect_stream, embed_files, evaluate, export, inspect, predict, score, train,
        write_samples,
    };
    #[pymodule_export]
    use crate::video::{Pixels, Video};
    #[pymodule_export]
    use crate::vision::{detect, draw, embed, fit_embedder, fit_images, join_photo_classifier, split_photo_classifier};

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's own name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
