//! The kinds of model. Each has a file, which says how it is trained, described, used and saved; this one lists them.

mod classifier;
pub(super) mod classifier_training;
#[cfg(feature = "images")]
pub(super) mod defects;
#[cfg(feature = "images")]
pub(super) mod detector;
#[cfg(feature = "images")]
pub(crate) mod embedder;
mod examples;
pub(super) mod file;
mod kind;
mod liblinear;
pub(super) mod liblinear_training;
#[cfg(feature = "images")]
mod localizer;
pub(super) mod named;
mod parts;
#[cfg(feature = "images")]
mod photo_classifier;
#[cfg(feature = "images")]
pub(super) mod pose;
pub(super) mod ranker;
pub(super) mod recipe;
mod structured;
mod tagger;

use crate::Classifier;
use crate::io::Schema;
use crate::ranking::Ranker;
use crate::structured::{StructuredModel, Tagger};
#[cfg(feature = "images")]
use crate::vision::{DefectModel, Detector, Embedder, Localizer, PoseModel};
use kind::Kind;
use polycone_io::stored::newest::Model as Stored;
use recipe::RecipeKind;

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
    Liblinear(crate::liblinear::Model),
    /// A finder of defects.
    #[cfg(feature = "images")]
    Defects(DefectModel),
}

/// What can be trained.
fn recipe_kinds() -> &'static [RecipeKind] {
    &[
        classifier_training::RECIPE,
        #[cfg(feature = "images")]
        detector::RECIPE,
        ranker::RECIPE,
        tagger::RECIPE,
        #[cfg(feature = "images")]
        localizer::RECIPE,
        #[cfg(feature = "images")]
        pose::RECIPE,
        #[cfg(feature = "images")]
        defects::RECIPE,
        liblinear_training::RECIPE,
    ]
}

impl Model {
    /// Each column's share in what a classifier of tables learned, the most important first.
    pub fn importances(&self) -> Option<Vec<super::Importance>> {
        self.as_kind().importances(usize::MAX)
    }

    /// The weights of a classifier of tables or of a ranker, if its method is linear or one of the paper's cones.
    pub fn weights(&self) -> Option<super::ModelWeights> {
        self.as_kind().readable_weights()
    }

    fn as_kind(&self) -> Box<dyn Kind + '_> {
        match self {
            Model::Classifier { classifier, schema } => Box::new(classifier::TableClassifier { classifier, schema }),
            Model::Ranker { ranker, schema } => Box::new(ranker::TableRanker { ranker, schema }),
            Model::Tagger { tagger, schema } => Box::new(tagger::TableTagger { tagger, schema }),
            Model::Structured(model) => Box::new(model),
            #[cfg(feature = "images")]
            Model::PhotoClassifier { classifier, embedder } => {
                Box::new(photo_classifier::PhotoClassifier { classifier, embedder })
            }
            #[cfg(feature = "images")]
            Model::Embedder(embedder) => Box::new(embedder),
            #[cfg(feature = "images")]
            Model::Detector(detector) => Box::new(detector),
            #[cfg(feature = "images")]
            Model::Localizer(localizer) => Box::new(localizer),
            #[cfg(feature = "images")]
            Model::Pose(pose) => Box::new(pose),
            Model::Liblinear(model) => Box::new(model),
            #[cfg(feature = "images")]
            Model::Defects(model) => Box::new(model),
        }
    }

    fn from_stored(stored: Stored) -> crate::Result<Self> {
        Ok(match stored {
            Stored::Classifier { classifier, schema } => Model::classifier(schema.into(), classifier.try_into()?),
            Stored::Ranker { ranker, schema } => Model::ranker(schema.into(), ranker.try_into()?),
            Stored::Tagger { tagger, schema } => Model::tagger(schema.into(), tagger.try_into()?),
            Stored::Structured(model) => Model::Structured(model.try_into()?),
            #[cfg(feature = "images")]
            Stored::PhotoClassifier { classifier, embedder } => {
                Model::photo_classifier(embedder.into(), classifier.try_into()?)
            }
            #[cfg(feature = "images")]
            Stored::Embedder(embedder) => Model::Embedder(embedder.into()),
            #[cfg(feature = "images")]
            Stored::Detector(detector) => Model::Detector(detector.into()),
            #[cfg(feature = "images")]
            Stored::Localizer(localizer) => Model::Localizer(localizer.into()),
            #[cfg(feature = "images")]
            Stored::Pose(pose) => Model::Pose(pose.into()),
            #[cfg(feature = "images")]
            Stored::Defects(model) => Model::Defects(model.into()),
            _ => polycone_learn::refuse!(Model, "this build of polycone cannot use a model of its kind"),
        })
    }
}
