//! Saving and loading a model.

use super::Model;
use crate::io::Result;
use polycone_io::stored;
use polycone_io::{At, atomic, liblinear, text};
use polycone_learn::refuse;
use std::path::Path;

/// What the name of a model inside the library starts with.
pub(in crate::tasks) const BUILT_IN: &str = "builtin:";

/// Like [`Model::load`], but also opens the embedded models by name: `builtin:face`.
pub(in crate::tasks) fn open_model(name: impl AsRef<Path>) -> Result<Model> {
    match name.as_ref().to_str().and_then(|name| name.strip_prefix(BUILT_IN)) {
        #[cfg(feature = "images")]
        Some("face") => Model::from_bytes(include_bytes!("../../../assets/face.polycone"), name),
        Some(other) => refuse!(Setting, "there is no built-in model {other:?}; there is builtin:face"),
        None => Model::load(name),
    }
}

impl Model {
    /// Writes the model atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        atomic::write(path.as_ref(), &self.to_bytes()?)
    }

    /// Reads a polycone or LIBLINEAR model. No code is run, and a cut or damaged file is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&text::read_bytes(path.as_ref())?, path)
    }

    /// The content of its file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.as_kind().to_bytes()
    }

    /// A linear or cone classifier as an ONNX file. Its input `X` is rows of floats. Its outputs are `scores`, a column
    /// a class, and `label`, the best class's position or −1 for a rejected row. The metadata entry `classes` lists the
    /// names.
    ///
    /// A detector takes `image`, as RGB bytes shaped (height, width, 3), and gives `boxes`, `scores` and `labels`. A
    /// defect model takes the same, and gives its `score` and `heat_map`.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.as_kind().to_onnx()
    }

    /// Reads the content of a model file; errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: impl AsRef<Path>) -> Result<Self> {
        let name = name.as_ref();
        if liblinear::recognises(bytes) {
            return liblinear::parse(bytes, name).map(Model::Liblinear);
        }
        let at = At::file(name);
        let model = Model::from_stored(stored::read(bytes, at)?).map_err(|cause| at.error(cause))?;
        model.as_kind().validate().map_err(|cause| at.error(cause))?;
        #[cfg(feature = "networks")]
        let model = model.with_runnable_backbone(name, None);
        Ok(model)
    }
}
