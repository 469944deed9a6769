//! Putting a model together, and reaching its parts.

use super::Model;
use crate::Classifier;
use crate::io::Schema;
use crate::ranking::Ranker;
use crate::structured::Tagger;
use crate::tasks::summary::Summary;
#[cfg(feature = "networks")]
use std::path::Path;
#[cfg(feature = "images")]
use {
    crate::Monitor,
    crate::vision::{DetectOptions, Detection, Detector, Embedder, Image},
};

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

    /// What it is, as its summary says.
    pub fn kind(&self) -> &'static str {
        self.as_kind().name()
    }

    /// Its settings, its classes, and how its training ended.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        summary.set("kind", self.kind());
        self.as_kind().summarise(&mut summary);
        summary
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

    pub(super) fn as_classifier_mut(&mut self) -> Option<&mut Classifier> {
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
}

#[cfg(feature = "images")]
impl From<Detector> for Model {
    fn from(detector: Detector) -> Self {
        Model::Detector(detector)
    }
}

#[cfg(feature = "images")]
impl Model {
    /// A classifier of the rows that `embedder` makes of photos.
    pub fn photo_classifier(embedder: Embedder, classifier: Classifier) -> Self {
        Model::PhotoClassifier { classifier, embedder }
    }

    /// How it turns photos into rows, if it does.
    pub fn embedder(&self) -> Option<&Embedder> {
        match self {
            Model::PhotoClassifier { embedder, .. } | Model::Embedder(embedder) => Some(embedder),
            _ => None,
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
        Some(self.as_kind().box_finder()?.box_classes())
    }

    /// Runs a detector, a localiser, a pose model or a defect model.
    pub fn detect(
        &self,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> crate::Result<Vec<Detection>> {
        match self.as_kind().box_finder() {
            Some(finder) => finder.find(image, options, monitor),
            None => Err(crate::Error::Data(format!("a {} finds no boxes", self.kind()))),
        }
    }
}

#[cfg(feature = "networks")]
impl Model {
    /// The same model, taking its network's weights from `file`. They must be the ones that it was trained with.
    pub fn with_backbone(self, file: impl AsRef<Path>) -> Self {
        self.with_runnable_backbone(file.as_ref(), Some(file.as_ref()))
    }

    /// A saved model only names its network. This gives it the means to find the weights when they are first needed.
    pub(super) fn with_runnable_backbone(mut self, name: &Path, file: Option<&Path>) -> Self {
        let backbones = match &mut self {
            Model::PhotoClassifier { embedder, .. } | Model::Embedder(embedder) => {
                Vec::from_iter(embedder.backbone_mut())
            }
            Model::Detector(detector) => detector.backbones_mut(),
            Model::Pose(pose) => pose.backbones_mut(),
            Model::Defects(model) => vec![model.backbone_mut()],
            _ => Vec::new(),
        };
        for backbone in backbones {
            *backbone = polycone_io::networks::revive(backbone, name, file);
        }
        self
    }
}

impl Model {
    /// Where the weights of its network may be, if it does not hold them itself.
    pub(crate) fn weight_files(&self) -> Vec<std::path::PathBuf> {
        match self {
            #[cfg(feature = "images")]
            Model::PhotoClassifier { embedder, .. } | Model::Embedder(embedder) => files_of(embedder.backbone()),
            #[cfg(feature = "images")]
            Model::Detector(detector) => files_of(detector.params().backbone.as_ref()),
            #[cfg(feature = "images")]
            Model::Pose(pose) => files_of(pose.detector().params().backbone.as_ref()),
            _ => Vec::new(),
        }
    }
}

#[cfg(feature = "images")]
fn files_of(backbone: Option<&crate::vision::Backbone>) -> Vec<std::path::PathBuf> {
    backbone.map(|backbone| backbone.files()).unwrap_or_default()
}
