//! A localiser, which gives each photo one box a class, or none.

use super::Model;
use super::kind::Kind;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::Monitor;
use crate::tasks::error::Result;
use crate::tasks::found::BoxFinder;
use crate::tasks::summary::{Summary, with_ending};
use crate::tasks::train::Train;
use crate::vision::{DetectOptions, Detection, Image, ImageSource, Localizer, LocalizerParams, Photo};
use polycone_io::stored::newest::Model as Stored;
use polycone_vision::localizer::LocalizerClass;
use serde_json::{Value, json};

pub(super) const RECIPE: RecipeKind =
    RecipeKind::new::<LocalizerParams>("localizer", "Gives each photo one box a class, or none");

impl Recipe for LocalizerParams {
    fn check(&self) -> Result<()> {
        Ok(LocalizerParams::check(self)?)
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.on_boxes(self, None, monitor)
    }

    fn fit_photos(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Model> {
        Ok(Model::Localizer(self.fit(photos, images, monitor)?))
    }
}

impl BoxFinder for Localizer {
    fn box_classes(&self) -> Vec<String> {
        self.classes().iter().map(|class| class.name.clone()).collect()
    }

    fn find(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Vec<Detection>> {
        self.detect(image, options, monitor)
    }
}

impl Kind for &Localizer {
    fn name(&self) -> &'static str {
        "localizer"
    }

    fn validate(&self) -> crate::Result<()> {
        Localizer::validate(self)
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Localizer(Localizer::clone(self).into()))
    }

    fn summarise(&self, summary: &mut Summary) {
        let class_facts = |class: &LocalizerClass| {
            let facts = json!({ "label": class.name, "c": class.c, "held_out_loss": class.held_out_loss });
            with_ending(facts, class.report)
        };
        let params = self.params();
        summary.set("settings", params);
        summary.set("classes", self.classes().iter().map(class_facts).collect::<Value>());
    }

    fn box_finder(&self) -> Option<&dyn BoxFinder> {
        Some(*self)
    }
}
