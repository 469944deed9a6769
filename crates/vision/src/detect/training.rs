//! From labelled photos to a detector: an engine, and then what outlines its boxes.

use super::deadline::Deadline;
use super::detector::{Detector, Engine};
use super::one_pass::{self, Budget, ViewCells};
use super::outlining::{LazySam, Outlining, lacks_outlines};
use super::params::{DetectorParams, Effort, Search};
use super::templates;
use crate::features::Encoder;
use crate::image::Toned;
use crate::{ImageSource, Photo, Result, boxes};
use polycone_learn::{Monitor, refuse};

/// Where outlining follows, the engine gets this share of the time.
const ENGINE_SHARE: f64 = 0.7;

/// A new engine, with the cells of the views that it learned from.
pub(super) struct Fitted {
    pub engine: Engine,
    pub views: Vec<ViewCells>,
}

impl From<Engine> for Fitted {
    fn from(engine: Engine) -> Self {
        Self { engine, views: Vec::new() }
    }
}

impl From<one_pass::Trained> for Fitted {
    fn from(trained: one_pass::Trained) -> Self {
        Self { engine: Engine::OnePass(trained.detector), views: trained.views }
    }
}

impl DetectorParams {
    /// Trains a detector for every class that has boxes. `images` gives the pixels of `photos`, by position.
    ///
    /// Without a backbone it has templates. With one it takes one pass, unless a setting asks for templates. Boxes that
    /// could not be used are told to `monitor` as notes.
    pub fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Detector> {
        self.check()?;
        let images = &Toned::measure(images, photos.len(), monitor)?;
        // Crops show no surroundings to find an object in, and only templates can learn from them.
        let search = self.wanted_search().or_else(|| templates::are_crops(photos).then_some(Search::Templates));
        self.fit_with(None, photos, images, monitor, |params, part| match (search, &self.backbone) {
            (Some(Search::OnePass) | None, Some(backbone)) => {
                let encoder = backbone.encoder_to_keep(monitor)?;
                params.fit_one_pass(encoder, photos, images, Deadline::after(params.time_limit), part).map(Fitted::from)
            }
            (Some(Search::OnePass), None) => refuse!(Setting, "one pass needs a network as its features"),
            (_, backbone) => {
                // Fetching a network is no part of the run.
                backbone.as_ref().map(|backbone| backbone.encoder(monitor)).transpose()?;
                params.fit_templates(photos, images, part).map(Fitted::from)
            }
        })
    }

    /// The detector with the engines of `base` and then the one from `fit`, which gets the settings and the monitor for
    /// its part of the run.
    pub(super) fn fit_with(
        &self,
        base: Option<&Detector>,
        photos: &[Photo],
        images: &Toned<'_>,
        monitor: Monitor<'_>,
        fit: impl FnOnce(&Self, Monitor<'_>) -> Result<Fitted>,
    ) -> Result<Detector> {
        let sam = LazySam::new(base.and_then(|base| base.outliner()?.sam.clone()), self.segmenter.as_ref(), monitor);
        self.fetch_early(&sam, base, photos)?;
        let whole = monitor.whole_run();
        let share = if self.wants_outlining() { ENGINE_SHARE } else { 1.0 };
        let for_engine = Self { time_limit: self.time_limit.map(|seconds| share * seconds), ..self.clone() };
        let Fitted { mut engine, views } = fit(&for_engine, whole.part(0.0..share))?;
        engine.params_mut().time_limit = self.time_limit;

        let mut engines = base.map_or(Vec::new(), |base| base.engines().to_vec());
        let mut outliner = base.and_then(Detector::outliner).cloned();
        if self.wants_outlining() || outliner.is_some() {
            let mut earlier = outliner.unwrap_or_default();
            earlier.heads.resize(engines.len(), None);
            let outlining = Outlining {
                params: self,
                classes: engine.class_fits(),
                views: &views,
                photos,
                images,
                deadline: Deadline::after(self.time_limit.map(|seconds| (1.0 - share) * seconds)),
                monitor: whole.part(share..1.0),
            };
            outliner = Some(outlining.run(earlier, sam)?).filter(|own| !own.rules.is_empty());
        }
        whole.end_run()?;
        engines.push(engine);
        Ok(Detector::new(engines.remove(0), engines, images.range).with_outliner(outliner))
    }

    /// Fetches SAM if it is sure to be wanted. Its download then takes nothing from the time limit, and masks that
    /// cannot be learned without it are refused before the engine is trained.
    fn fetch_early(&self, sam: &LazySam<'_>, base: Option<&Detector>, photos: &[Photo]) -> Result<()> {
        let mut classes = boxes::classes(photos);
        classes.retain(|class| base.is_none_or(|base| base.classes().iter().all(|old| old.name() != class)));
        if let Some(class) = classes.iter().find(|class| self.masks && lacks_outlines(photos, class)) {
            sam.teacher_of(class)?;
        } else if self.wants_outlining() && self.effort == Effort::Best {
            sam.get().map(drop)?;
        }
        Ok(())
    }

    pub(super) fn fit_templates(
        &self,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<Engine> {
        templates::train(self, photos, images, monitor).map(Engine::Templates)
    }

    pub(super) fn fit_one_pass(
        &self,
        encoder: Encoder,
        photos: &[Photo],
        images: &dyn ImageSource,
        deadline: Deadline,
        monitor: Monitor<'_>,
    ) -> Result<one_pass::Trained> {
        let budget = Budget::of(self.effort);
        one_pass::Job { params: self, budget, shared_cells: None, encoder, photos, images, deadline, monitor }.run()
    }
}
