//! Training in a few seconds, again and again, as photos are being labelled.

use super::class::held_out_detections;
use super::deadline::Deadline;
use super::detector::{Detector, Engine};
use super::one_pass::{self, Budget, ViewCells};
use super::outlining::{LazySam, Outliner, Outlining};
use super::params::{DetectorParams, Effort, Search};
use super::templates;
use crate::features::{Backbone, Encoder, Features};
use crate::masks::Sam;
use crate::{Detection, ImageSource, Photo, Result};
use polycone_learn::Monitor;
use std::collections::BTreeMap;

/// What is cached of the network's outputs: enough for all the training views, and for the photos that come next.
const CACHE_BYTES: usize = 640 << 20;
/// Templates mine so often, and stop after so many seconds.
const TEMPLATE_ROUNDS: usize = 2;
const TEMPLATE_SECONDS: f64 = 8.0;

/// A way to train, which caches its network's outputs for the photos.
pub struct QuickTrainer {
    params: DetectorParams,
    encoder: Option<Encoder>,
}

/// What one training gave.
pub struct TrainingRound {
    /// The model.
    pub detector: Detector,
    views: Vec<ViewCells>,
}

impl QuickTrainer {
    /// With templates. Without `features` they are chosen from the photos.
    pub fn of_templates(features: Option<Features>) -> Self {
        let params = DetectorParams {
            features,
            rounds: Some(TEMPLATE_ROUNDS),
            c: Some(templates::DEFAULT_C),
            time_limit: Some(TEMPLATE_SECONDS),
            ..DetectorParams::default()
        };
        Self { params, encoder: None }
    }

    /// With one pass of a network, whose weights this fetches if need be.
    pub fn on_network(backbone: Backbone, monitor: Monitor<'_>) -> Result<Self> {
        let encoder = backbone.encoder_to_keep(monitor)?.with_cache(CACHE_BYTES);
        encoder.stride()?;
        let params = DetectorParams { backbone: Some(backbone), ..DetectorParams::default() };
        Ok(Self { params, encoder: Some(encoder) })
    }

    /// With the network or the features that a detector has.
    pub fn like(detector: &Detector) -> Self {
        let Engine::OnePass(own) = &detector.engines()[0] else {
            return Self::of_templates(detector.params().features);
        };
        Self { params: DetectorParams::default(), encoder: Some(own.model.encoder.clone()) }
    }

    /// What its models learn on.
    pub fn features(&self) -> String {
        let of_templates = || self.params.features.map_or("templates".into(), |features| features.to_string());
        self.params.backbone.as_ref().map_or_else(of_templates, |backbone| backbone.sha256().into())
    }

    /// How its models look for objects.
    pub fn search(&self) -> Search {
        if self.encoder.is_some() { Search::OnePass } else { Search::Templates }
    }

    /// Trains afresh. A photo that keeps its name from one time to the next need not go through the network again.
    pub fn train(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<TrainingRound> {
        let Some(encoder) = self.encoder.clone() else {
            let detector = Detector::new(self.params.fit_templates(photos, images, monitor)?, Vec::new(), None);
            return Ok(TrainingRound { detector, views: Vec::new() });
        };
        let job = one_pass::Job {
            params: &self.params,
            budget: &Budget::REPEATED,
            shared_cells: None,
            encoder,
            photos,
            images,
            deadline: Deadline::after(None),
            monitor,
        };
        let one_pass::Trained { detector, views } = job.run()?;
        Ok(TrainingRound { detector: Detector::new(Engine::OnePass(detector), Vec::new(), None), views })
    }
}

impl TrainingRound {
    /// What is found in each photo while it is held out, by its position.
    pub fn held_out(&self) -> BTreeMap<usize, Vec<Detection>> {
        held_out_detections(self.detector.engines()[0].class_fits())
    }

    /// Its model with masks too, learned from the same photos. `sam` outlines any class that has too few outlines.
    pub fn with_masks(
        &self,
        photos: &[Photo],
        images: &dyn ImageSource,
        sam: Option<Sam>,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let mut detector = self.detector.clone();
        detector.params_mut().masks = true;
        let outlining = Outlining {
            params: &DetectorParams { effort: Effort::Fast, ..detector.params().clone() },
            classes: self.detector.engines()[0].class_fits(),
            views: &self.views,
            photos,
            images,
            deadline: Deadline::after(None),
            monitor,
        };
        let outliner = outlining.run(Outliner::default(), LazySam::new(sam, None, monitor))?;
        Ok(Self { detector: detector.with_outliner(Some(outliner)), views: Vec::new() })
    }

    /// The model for photos whose sides are `factor` times those of the copies that it learned from.
    pub fn enlarged(&self, factor: f64) -> Detector {
        let mut engine = self.detector.engines()[0].clone();
        match &mut engine {
            Engine::Templates(own) => own.classes.iter_mut().for_each(|class| class.extent.smallest *= factor),
            Engine::OnePass(own) => {
                own.min_size *= factor;
                let scale = &mut own.model.scale;
                scale.pixels_per_cell = scale.pixels_per_cell.map(|pixels| pixels * factor * factor);
            }
        }
        Detector::new(engine, Vec::new(), None).with_outliner(self.detector.outliner().cloned())
    }
}
