//! Model format 1.
//!
//! **The name, order and meaning of every field under this folder are the file format.** A new kind of model, a new
//! variant, or a new field with `#[serde(default)]` may be added. Any other change needs a new format.

mod learn;
mod schema;
#[cfg(feature = "images")]
mod vision;

use serde::{Deserialize, Serialize};

/// A model of any kind.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(clippy::large_enum_variant, reason = "there is one at a time, on its way to or from a file")]
#[allow(missing_docs, reason = "each is the stored form of the kind of model of the same name")]
#[non_exhaustive]
pub enum Model {
    Classifier {
        classifier: learn::Classifier,
        schema: schema::Schema,
    },
    Ranker {
        ranker: learn::Ranker,
        schema: schema::Schema,
    },
    Tagger {
        tagger: learn::Tagger,
        schema: schema::Schema,
    },
    Structured(learn::StructuredModel),
    #[cfg(feature = "images")]
    PhotoClassifier {
        classifier: learn::Classifier,
        embedder: vision::Embedder,
    },
    #[cfg(feature = "images")]
    Embedder(vision::Embedder),
    #[cfg(feature = "images")]
    Detector(vision::Detector),
    #[cfg(feature = "images")]
    Localizer(vision::Localizer),
    #[cfg(feature = "images")]
    Pose(vision::PoseModel),
    #[cfg(feature = "images")]
    Defects(vision::DefectModel),
}
