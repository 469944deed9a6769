//! What can be asked of a model whatever its kind.

use super::Model;
use crate::tables::Schema;
use polycone_learn::classifier::Classifier;
use polycone_learn::ranking::Ranker;
use polycone_learn::structured::Tagger;
use polycone_learn::{Result, require};

impl From<Classifier> for Model {
    fn from(classifier: Classifier) -> Self {
        Model::classifier(Schema::positional(classifier.width()), classifier)
    }
}

impl Model {
    /// A classifier, with the schema of the table that it was trained on.
    pub fn classifier(schema: Schema, classifier: Classifier) -> Self {
        Model::Classifier { classifier, schema }
    }

    /// A ranker, with the schema of the table that it was trained on.
    pub fn ranker(schema: Schema, ranker: Ranker) -> Self {
        Model::Ranker { ranker, schema }
    }

    /// A tagger, with the schema of the table that it was trained on.
    pub fn tagger(schema: Schema, tagger: Tagger) -> Self {
        Model::Tagger { tagger, schema }
    }

    /// What it is, as `inspect --json` says.
    pub fn kind(&self) -> &'static str {
        match self {
            Model::Classifier { .. } => "classifier",
            Model::Ranker { .. } => "ranker",
            Model::Tagger { .. } => "tagger",
            Model::Structured(_) => "structured",
            Model::Liblinear(_) => "liblinear",
            #[cfg(feature = "images")]
            Model::PhotoClassifier { .. } => "photo-classifier",
            #[cfg(feature = "images")]
            Model::Embedder(_) => "embedder",
            #[cfg(feature = "images")]
            Model::Detector(_) => "detector",
            #[cfg(feature = "images")]
            Model::Localizer(_) => "localizer",
            #[cfg(feature = "images")]
            Model::Pose(_) => "pose",
        }
    }

    /// The classifier, of tables or of photos.
    pub fn as_classifier(&self) -> Option<&Classifier> {
        match self {
            Model::Classifier { classifier, .. } => Some(classifier),
            #[cfg(feature = "images")]
            Model::PhotoClassifier { classifier, .. } => Some(classifier),
            _ => None,
        }
    }

    /// How tables are read for it, if it was trained on one.
    pub fn schema(&self) -> Option<&Schema> {
        match self {
            Model::Classifier { schema, .. } | Model::Ranker { schema, .. } | Model::Tagger { schema, .. } => {
                Some(schema)
            }
            _ => None,
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let fitting = |schema: &Schema, width: usize| -> Result<()> {
            require!(schema.fits(width), Model, "its columns do not match its weights");
            Ok(())
        };
        match self {
            Model::Classifier { classifier, schema } => fitting(schema, classifier.width()).and(classifier.validate()),
            Model::Ranker { ranker, schema } => fitting(schema, ranker.width()).and(ranker.validate()),
            Model::Tagger { tagger, schema } => fitting(schema, tagger.width()).and(tagger.validate()),
            Model::Structured(_) | Model::Liblinear(_) => Ok(()),
            #[cfg(feature = "images")]
            Model::PhotoClassifier { classifier, embedder } => classifier.validate().and(embedder.validate()),
            #[cfg(feature = "images")]
            Model::Embedder(embedder) => embedder.validate(),
            #[cfg(feature = "images")]
            Model::Detector(detector) => detector.validate(),
            #[cfg(feature = "images")]
            Model::Localizer(localizer) => localizer.validate(),
            #[cfg(feature = "images")]
            Model::Pose(pose) => pose.validate(),
        }
    }
}

#[cfg(feature = "images")]
mod with_images {
    use super::{Classifier, Model, Result};
    use polycone_learn::{Error, Monitor};
    use polycone_vision::detect::{DetectOptions, Detector};
    use polycone_vision::embedder::Embedder;
    use polycone_vision::{Detection, Image};

    impl From<Detector> for Model {
        fn from(detector: Detector) -> Self {
            Model::Detector(detector)
        }
    }

    impl Model {
        /// A classifier of the rows that `embedder` makes of photos.
        pub fn photo_classifier(embedder: Embedder, classifier: Classifier) -> Self {
            Model::PhotoClassifier { classifier, embedder }
        }

        /// How it turns photos into rows, if it does.
        pub fn embedder(&self) -> Option<&Embedder> {
            if let Model::PhotoClassifier { embedder, .. } | Model::Embedder(embedder) = self {
                Some(embedder)
            } else {
                None
            }
        }

        /// The detector, on its own or inside a pose model.
        pub fn as_detector(&self) -> Option<&Detector> {
            match self {
                Model::Detector(detector) => Some(detector),
                Model::Pose(pose) => Some(pose.detector()),
                _ => None,
            }
        }

        /// The classes whose boxes it finds; `None` if it finds no boxes.
        pub fn box_classes(&self) -> Option<Vec<String>> {
            match self {
                Model::Localizer(localizer) => {
                    Some(localizer.classes().iter().map(|class| class.name.clone()).collect())
                }
                _ => Some(self.as_detector()?.classes().iter().map(|class| class.name().into()).collect()),
            }
        }

        /// Runs a detector, a localiser or a pose model.
        pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
            match self {
                Model::Detector(detector) => detector.detect(image, options, monitor),
                Model::Localizer(localizer) => localizer.detect(image, options, monitor),
                Model::Pose(pose) => pose.detect(image, options, monitor),
                _ => Err(Error::Data(format!("a {} finds no boxes", self.kind()))),
            }
        }

        /// The same model, taking its network's weights from `file`. They must be the ones that it was trained with.
        #[cfg(feature = "networks")]
        pub fn with_backbone(self, file: impl AsRef<std::path::Path>) -> Self {
            self.revived(file.as_ref(), Some(file.as_ref()))
        }

        #[cfg(feature = "networks")]
        pub(in crate::model) fn revived(mut self, name: &std::path::Path, file: Option<&std::path::Path>) -> Self {
            let backbone = match &mut self {
                Model::PhotoClassifier { embedder, .. } | Model::Embedder(embedder) => embedder.backbone_mut(),
                Model::Detector(detector) => detector.backbone_mut(),
                Model::Pose(pose) => pose.detector_mut().backbone_mut(),
                _ => None,
            };
            backbone.into_iter().for_each(|backbone| *backbone = crate::networks::revive(backbone, name, file));
            self
        }
    }
}
