//! Anything that can be saved and loaded.

mod kinds;

use crate::error::At;
use crate::stored::{self, newest};
use crate::tables::Schema;
use crate::{Result, atomic, liblinear};
use polycone_learn::classifier::Classifier;
use polycone_learn::ranking::Ranker;
use polycone_learn::structured::{StructuredModel, Tagger};
#[cfg(feature = "images")]
use polycone_vision::{detect::Detector, embedder::Embedder, localizer::Localizer, pose::PoseModel};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::io::Read;
use std::path::Path;

/// Anything that can be saved and loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program holds one or two models")]
pub enum Model {
    /// A classifier of feature vectors.
    #[non_exhaustive]
    Classifier {
        /// The classifier.
        classifier: Classifier,
        /// How files are read for it.
        schema: Schema,
    },
    /// A ranker of feature vectors.
    #[non_exhaustive]
    Ranker {
        /// The ranker.
        ranker: Ranker,
        /// How files are read for it.
        schema: Schema,
    },
    /// A tagger of sequences.
    #[non_exhaustive]
    Tagger {
        /// The tagger.
        tagger: Tagger,
        /// How files are read for it.
        schema: Schema,
    },
    /// The weights of a structured problem of the user's own.
    Structured(StructuredModel),
    /// A classifier of photos.
    #[cfg(feature = "images")]
    #[non_exhaustive]
    PhotoClassifier {
        /// The classifier.
        classifier: Classifier,
        /// How photos become its rows.
        embedder: Embedder,
    },
    /// A way from photos to rows, on its own.
    #[cfg(feature = "images")]
    Embedder(Embedder),
    /// An object detector.
    #[cfg(feature = "images")]
    Detector(Detector),
    /// A localiser.
    #[cfg(feature = "images")]
    Localizer(Localizer),
    /// A detector with parts.
    #[cfg(feature = "images")]
    Pose(PoseModel),
    /// A model in LIBLINEAR's own text format, in which it is also saved.
    Liblinear(liblinear::Model),
}

impl From<newest::Model> for Model {
    fn from(stored: newest::Model) -> Self {
        use newest::Model as Stored;
        match stored {
            Stored::Classifier { classifier, schema } => Model::classifier(schema.into(), classifier.into()),
            Stored::Ranker { ranker, schema } => Model::ranker(schema.into(), ranker.into()),
            Stored::Tagger { tagger, schema } => Model::tagger(schema.into(), tagger.into()),
            Stored::Structured(model) => Model::Structured(model.into()),
            #[cfg(feature = "images")]
            Stored::PhotoClassifier { classifier, embedder } => {
                Model::photo_classifier(embedder.into(), classifier.into())
            }
            #[cfg(feature = "images")]
            Stored::Embedder(embedder) => Model::Embedder(embedder.into()),
            #[cfg(feature = "images")]
            Stored::Detector(detector) => Model::Detector(detector.into()),
            #[cfg(feature = "images")]
            Stored::Localizer(localizer) => Model::Localizer(localizer.into()),
            #[cfg(feature = "images")]
            Stored::Pose(pose) => Model::Pose(pose.into()),
        }
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_stored().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        newest::Model::deserialize(deserializer).map(Model::from)
    }
}

impl Model {
    fn to_stored(&self) -> Result<newest::Model> {
        use newest::Model as Stored;
        Ok(match self.clone() {
            Model::Classifier { classifier, schema } => {
                Stored::Classifier { classifier: classifier.into(), schema: schema.into() }
            }
            Model::Ranker { ranker, schema } => Stored::Ranker { ranker: ranker.into(), schema: schema.into() },
            Model::Tagger { tagger, schema } => Stored::Tagger { tagger: tagger.into(), schema: schema.into() },
            Model::Structured(model) => Stored::Structured(model.into()),
            #[cfg(feature = "images")]
            Model::PhotoClassifier { classifier, embedder } => {
                Stored::PhotoClassifier { classifier: classifier.into(), embedder: embedder.into() }
            }
            #[cfg(feature = "images")]
            Model::Embedder(embedder) => Stored::Embedder(embedder.into()),
            #[cfg(feature = "images")]
            Model::Detector(detector) => Stored::Detector(detector.into()),
            #[cfg(feature = "images")]
            Model::Localizer(localizer) => Stored::Localizer(localizer.into()),
            #[cfg(feature = "images")]
            Model::Pose(pose) => Stored::Pose(pose.into()),
            Model::Liblinear(_) => {
                return Err(polycone_learn::Error::Data("a LIBLINEAR model has only its own text format".into()).into());
            }
        })
    }

    /// Writes the model atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        atomic::write(path.as_ref(), &self.to_bytes()?)
    }

    /// Reads a polycone or LIBLINEAR model. No code is run, and a cut or damaged file is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&crate::text::read_bytes(path.as_ref())?, path)
    }

    /// The content of its file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Model::Liblinear(model) => Ok(model.to_text().into_bytes()),
            _ => stored::write(&self.to_stored()?),
        }
    }

    /// A linear or cone classifier as an ONNX file. Its input `X` is rows of floats. Its outputs are `scores`, a column
    /// a class, and `label`, the best class's position or −1 for a rejected row. The metadata entry `classes` lists the
    /// names.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let Some(classifier) = self.as_classifier() else {
            polycone_learn::refuse!(Data, "only a classifier can be exported, and this is a {}", self.kind());
        };
        crate::onnx::classifier(classifier, self.schema())
    }

    /// Reads the content of a model file; errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: impl AsRef<Path>) -> Result<Self> {
        let name = name.as_ref();
        if liblinear::recognises(bytes) {
            return liblinear::Model::parse(bytes, name).map(Model::Liblinear);
        }
        let at = At::file(name);
        let model = Model::from(stored::read(bytes, at)?);
        model.validate().map_err(|cause| at.error(cause))?;
        #[cfg(feature = "networks")]
        let model = model.revived(name, None);
        Ok(model)
    }
}

fn first_bytes(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = std::fs::File::open(path)
            .and_then(|file| file.take(stored::SIGNATURE_BYTES as u64).read_to_end(&mut start));
    }
    start
}

/// Whether a file starts as a polycone model does.
pub fn is_ours(path: &Path) -> bool {
    stored::has_signature(&first_bytes(path))
}

/// Whether a file is meant to be a model, going by its name or its first bytes.
pub fn looks_like_model(path: &Path) -> bool {
    let start = first_bytes(path);
    let named = path
        .extension()
        .is_some_and(|ending| ["polycone", "model", "safetensors"].iter().any(|known| ending == *known));
    named || liblinear::recognises(&start) || start.get(5..9) == Some(b"\0\0\0{")
}
