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
    /// A model of photos: the width and the height of the only images that it takes. Then every shape is fixed and there is no
    /// loop, so that more runtimes can run it.
    pub size: Option<[usize; 2]>,
    /// Detector, at a fixed size: the most boxes that it gives.
    pub max_boxes: Option<usize>,
}

impl<P: AsRef<Path>> From<P> for Export {
    fn from(output: P) -> Self {
        Self::new(output.as_ref())
    }
}

impl Export {
    /// To this file.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self { output: output.into(), threshold: None, size: None, max_boxes: None }
    }
}
