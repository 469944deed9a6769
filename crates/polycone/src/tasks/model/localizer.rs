//! A localiser, which gives each photo one box a class, or none.

use super::Model;
use super::kind::Kind;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::Monitor;
use crate::tasks::error::Result;
use crate::tasks::found::BoxFinder;
use crate::tasks::outline::{decimals, row};
use crate::tasks::summary::{Summary, ending_cells, with_ending};
use crate::tasks::train::Train;
use crate::vision::{DetectOptions, Detection, Image, ImageSource, Localizer, LocalizerClass, LocalizerParams, Photo};
use polycone_io::stored::newest::Model as Stored;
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

        let class_cells = |class: &LocalizerClass| {
            let [objective, gap] = ending_cells(class.report);
            row![class.name, class.c, decimals(class.held_out_loss, 2), objective, gap]
        };
        let header = ["class", "C", "held-out loss", "objective", "gap"];
        summary.outline.line(format!("localizer: {} training on {} visual words", params.trainer, params.words));
        summary.outline.table(&header, self.classes().iter().map(class_cells));
    }

    fn box_finder(&self) -> Option<&dyn BoxFinder> {
        Some(*self)
    }
}
