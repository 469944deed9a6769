//! Writing a model as ONNX.

use std::path::{Path, PathBuf};

/// Writing a model as ONNX.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The file to write.
    pub output: PathBuf,
    /// Detector: the least score of a box that it gives. By default it gives enough for a whole precision–recall curve.
    pub threshold: Option<f64>,
}

impl<P: AsRef<Path>> From<P> for Export {
    fn from(output: P) -> Self {
        Self::new(output.as_ref())
    }
}

impl Export {
    /// To this file.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self { output: output.into(), threshold: None }
    }
}
