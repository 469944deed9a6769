//! A pose model: a detector that also places named parts.

use super::Model;
use super::kind::Kind;
use super::named::NamedModel;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::Monitor;
use crate::tasks::error::Result;
use crate::tasks::found::BoxFinder;
use crate::tasks::summary::{Summary, with_ending};
use crate::tasks::train::Train;
use crate::vision::{DetectOptions, Detection, Detector, Image, ImageSource, Photo, PoseModel, PoseParams};
use polycone_io::stored::newest::Model as Stored;
use polycone_vision::pose::PoseClass;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

pub(super) const RECIPE: RecipeKind = RecipeKind::new::<PoseRecipe>("pose", "A detector that also places named parts");

/// Training a pose model. Unless it is [built on](Recipe::build_on) a detector, one is trained too.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PoseRecipe {
    /// Its settings. Their seed serves the detector too.
    #[serde(flatten)]
    pub params: PoseParams,
    #[serde(skip)]
    base: Option<NamedModel>,
}

impl Recipe for PoseRecipe {
    fn check(&self) -> Result<()> {
        Ok(self.params.check()?)
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.base.iter().flat_map(NamedModel::files).collect()
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.on_boxes(self, None, monitor)
    }

    fn build_on(&mut self, model: NamedModel) -> Result<()> {
        if model.model().as_detector().is_none() {
            return Err(model.wrong_kind("a detector", None));
        }
        self.base = Some(model);
        Ok(())
    }

    fn fit_photos(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Model> {
        let mut params = self.params.clone();
        params.detector.seed = params.seed;
        Ok(Model::Pose(match self.base.as_ref().and_then(|base| base.model().as_detector()) {
            Some(detector) => params.fit_parts(detector.clone(), photos, images, monitor)?,
            None => params.fit(photos, images, monitor)?,
        }))
    }
}

impl BoxFinder for PoseModel {
    fn box_classes(&self) -> Vec<String> {
        PoseModel::detector(self).box_classes()
    }

    fn find(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Vec<Detection>> {
        self.detect(image, options, monitor)
    }

    fn detector(&self) -> Option<&Detector> {
        Some(PoseModel::detector(self))
    }
}

impl Kind for &PoseModel {
    fn name(&self) -> &'static str {
        "pose"
    }

    fn validate(&self) -> crate::Result<()> {
        PoseModel::validate(self)
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Pose(PoseModel::clone(self).into()))
    }

    fn summarise(&self, summary: &mut Summary) {
        let mut of_detector = Summary::default();
        PoseModel::detector(self).summarise(&mut of_detector);
        let class_facts = |class: &PoseClass| {
            with_ending(json!({ "label": class.name, "parts": class.parts, "c": class.c }), class.report)
        };
        let params = self.params();
        let mut settings = params.clone();
        settings.detector = params.detector.with_defaults();
        summary.set("settings", settings);
        summary.set("classes", self.classes().iter().map(class_facts).collect::<Value>());
        summary.set("detector", &of_detector);
    }

    fn box_finder(&self) -> Option<&dyn BoxFinder> {
        Some(*self)
    }
}
