//! From labelled photos to a [`Detector`]: choosing the features, laying out the work, and keeping to the time limit.

use super::Detector;
use super::params::{DetectorParams, Mirror};
use super::plan::Plan;
use super::train::{ROUGH, Trainer};
use super::training_set::{TrainingSet, are_crops, shots};
use crate::features::{Features, NetworkMap};
use crate::{Error, ImageSource, Photo, Result};
use polycone_learn::{Event, Labels, Monitor};
use rayon::prelude::*;
use std::ops::ControlFlow;
use std::time::Instant;

/// Below this held-out AP, hand-made features are said to be the weak point.
const POOR_AP: f64 = 0.75;

impl DetectorParams {
    /// Trains a detector for every class that has boxes. `images` gives the pixels of `photos`, by position.
    ///
    /// Boxes that could not be used are told to `monitor` as notes.
    pub fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Detector> {
        self.check()?;
        let started = Instant::now();
        let spent = |share: f64| self.time_limit.is_some_and(|limit| started.elapsed().as_secs_f64() > share * limit);
        let (rotation, flip) = self.transforms.and_then(|set| set.turns_and_flips()).unwrap_or((self.rotation, false));
        let mut shots = shots(photos, rotation, flip || self.mirrors_photos(photos), self.seed);
        let stride = self.backbone.as_ref().map(|backbone| backbone.network(monitor)?.stride()).transpose()?;
        let plan =
            Plan::new(&shots.iter().map(|shot| &shot.photo).collect::<Vec<_>>(), are_crops(photos), stride, self)?;
        plan.ration(&mut shots);
        let names: Labels = plan.classes.iter().map(|class| &class.name).collect();
        names.warn_of_lookalikes(monitor);
        let features = self.features.map_or_else(|| default_features(&shots, images), Ok)?;
        let axes = self
            .backbone
            .as_ref()
            .map(|backbone| {
                NetworkMap::axes(backbone, &surroundings(photos, images)?, plan.has_small_objects(), monitor)
            })
            .transpose()?;
        let map = super::feature_map(self, features, plan.ladder.cell, axes.as_ref(), monitor)?;
        let bytes = self.cache_mb << 20;
        // A network's pyramids are far too costly to compute twice, so they get most of the room.
        let for_pyramids = if plan.ladder.deep { bytes / 4 * 3 } else { bytes / 2 };
        let mut set = TrainingSet::new(shots, photos, images, &*map, &plan, for_pyramids);
        if plan.ladder.deep && set.drop_uncached() {
            monitor.note(format!("the cache holds the features of only {} photos, so the others are left out; a larger --cache would use them", set.shots.len()));
        }
        let mut trainer = Trainer::new(self, photos, &plan, &*map, set, bytes - for_pyramids, monitor);
        trainer.gather(|| spent(0.25))?;
        trainer.solve(ROUGH)?;

        // From here on there is a model to return, so the time limit can act like a cancellation.
        let limited = |event: Event<'_>| {
            let cancelled = monitor.send(event).is_err();
            if cancelled || spent(0.9) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        trainer.monitor = Monitor::new(&limited).with_notices();
        let improved = trainer.improve(|| spent(0.45));
        trainer.monitor = monitor;
        match improved {
            Err(Error::Cancelled) if monitor.check().is_ok() && spent(0.9) => {
                monitor.note("the time limit was reached; this is the best model so far")
            }
            other => other?,
        }
        let plain = self.backbone.is_none();
        if !plain {
            monitor.note(format!("the network saw {:.1} megapixels", *trainer.set.pixels.get_mut() as f64 / 1e6));
        }
        let (trainer, classes) = (Some(self.trainer()), trainer.finish()?);
        let mean_ap = classes.iter().map(|class| class.held_out_ap.unwrap_or(1.0)).sum::<f64>() / classes.len() as f64;
        if plain && mean_ap < POOR_AP {
            monitor.note(format!("the held-out AP is only {:.0}%; a network's features (--features resnet18) often do far better, in minutes", 100.0 * mean_ap));
        }
        let params = DetectorParams {
            features: plain.then_some(features),
            cell: plain.then_some(plan.ladder.cell),
            scale_step: Some(plan.ladder.step),
            trainer,
            ..self.clone()
        };
        Ok(Detector {
            params,
            features,
            cell: plan.ladder.cell,
            axes: axes.clone(),
            classes,
            exclusive: plan.exclusive,
            scanner: Default::default(),
        })
    }

    /// A network's cells cannot be mirrored, so the photos are, which doubles the work. That is done unasked only for a single
    /// class with few boxes; among several, one may be another's mirror image.
    fn mirrors_photos(&self, photos: &[Photo]) -> bool {
        let few = crate::boxes::classes(photos).len() == 1
            && photos.iter().map(|photo| photo.objects.len()).sum::<usize>() <= 100;
        self.backbone.is_some() && (self.mirror == Mirror::Symmetric || self.mirror == Mirror::Auto && few)
    }
}

/// Some objects of every class with what lies round them, from which to learn how to project a network's cells.
fn surroundings(photos: &[Photo], images: &dyn ImageSource) -> Result<Vec<crate::Image>> {
    let all = photos.iter().enumerate().flat_map(|(k, photo)| {
        photo.objects.iter().filter(|o| super::plan::flaw(o, photo.size).is_none()).map(move |object| (k, object))
    });
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, object)| object.class());
    let classes: Vec<_> = all.chunk_by(|a, b| a.1.class() == b.1.class()).collect();
    let picks: Vec<_> =
        classes.iter().flat_map(|class| class.iter().step_by((class.len() * classes.len()).div_ceil(40))).collect();
    let cut = |(k, object): &(usize, &crate::Object)| {
        let side = 2.0 * object.rect.area().sqrt();
        Ok(images.image(*k)?.region(crate::Rect::around(object.rect.centre(), side, side), [224; 2]))
    };
    picks.into_par_iter().map(cut).collect()
}

/// HOG with colour, unless the first few photos with boxes are mostly grey.
fn default_features(shots: &[super::training_set::Shot], images: &dyn ImageSource) -> Result<Features> {
    let samples = shots.iter().filter(|shot| shot.is_original() && !shot.photo.objects.is_empty()).take(5);
    let votes =
        samples.map(|shot| Ok(if images.image(shot.source)?.is_grey() { -1 } else { 1 })).sum::<Result<i32>>()?;
    Ok(if votes > 0 { Features::HogColour } else { Features::Hog })
}
