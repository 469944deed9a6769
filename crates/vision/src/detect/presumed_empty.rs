//! Finding out whether the photos without a label file are empty, or only unlabelled.
//!
//! Quick detectors are fitted with those photos as background, and run on held-out photos of both kinds. If the photos
//! are unlabelled, nothing tells them from the others, and their best boxes score as high: half of them are above the
//! labelled photos' median. Twice the share that is above it thus estimates the share that hold objects.

use super::class::held_out_detections;
use super::deadline::Deadline;
use super::detector::Detector;
use super::one_pass::{self, Budget};
use super::options::DetectOptions;
use super::params::{DetectorParams, Effort};
use super::templates;
use crate::features::Backbone;
use crate::image::{Picked, Toned};
use crate::metrics::voc;
use crate::{Detection, Error, ImageSource, Note, Photo, Result};
use polycone_learn::rows::gather;
use polycone_learn::{Monitor, Stage, stats};
use rayon::prelude::*;

/// Sets that have background photos on purpose seldom have more than this share of them. Up to it, nothing is tried.
pub const MAX_USUAL_EMPTY_SHARE: f64 = 0.1;
/// The most photos of each kind in a trial.
const MAX_TRIAL_PHOTOS: usize = 32;
/// The photos with boxes that a trial needs.
const MIN_LABELLED_PHOTOS: usize = 4;
/// Templates are fitted to each half of the photos in turn.
const TEMPLATE_FOLDS: usize = 2;
/// The photos count as unlabelled if this share of them hold objects.
const MIN_SHARE_WITH_OBJECTS: f64 = 0.2;
/// Templates with a lower AP may score any photo alike, so their word that objects are there is not taken.
const MIN_TRUSTED_AP: f64 = 0.7;

/// What held-out fits say.
#[derive(Clone, Copy)]
struct Estimate {
    /// The share of the photos without a label file that hold objects.
    share: f64,
    /// The mean AP on the labelled photos.
    ap: f64,
}

struct Trial<'a> {
    /// Those with boxes, and then those without a label file.
    photos: Vec<Photo>,
    images: &'a dyn ImageSource,
    params: DetectorParams,
    monitor: Monitor<'a>,
}

/// Whether the photos that are [presumed empty](Photo::is_presumed_empty) hold objects after all, so that they must not
/// be taught as background. A note gives the answer. Templates are tried first, and `backbone` if they leave a doubt.
pub fn are_unlabelled(
    photos: &[Photo],
    images: &dyn ImageSource,
    backbone: Option<&Backbone>,
    monitor: Monitor<'_>,
) -> Result<bool> {
    let mut order = Vec::from_iter(0..photos.len());
    fastrand::Rng::with_seed(0).shuffle(&mut order);
    let presumed = Vec::from_iter(order.iter().copied().filter(|&k| photos[k].is_presumed_empty));
    let labelled = Vec::from_iter(order.iter().copied().filter(|&k| !photos[k].objects.is_empty()));
    if presumed.len() as f64 <= MAX_USUAL_EMPTY_SHARE * photos.len() as f64 || labelled.is_empty() {
        return Ok(false);
    }

    let mut share = None;
    if labelled.len() >= MIN_LABELLED_PHOTOS {
        let count = labelled.len().min(MAX_TRIAL_PHOTOS);
        // Many more without boxes would teach the fits that objects are background.
        let picks = [&labelled[..count], &presumed[..presumed.len().min(count)]].concat();
        let picked = Picked { all: images, picks: &picks };
        let images = &Toned::measure(&picked, picks.len(), monitor)?;
        let trial = Trial { photos: gather(photos, &picks), images, params: DetectorParams::default(), monitor };
        share = trial.run(backbone)?.map(|estimate| estimate.share);
    }
    let are_unlabelled = share.map_or(presumed.len() > labelled.len(), |share| share >= MIN_SHARE_WITH_OBJECTS);
    let photos = presumed.len();
    monitor.notify(if are_unlabelled {
        Note::PhotosUnlabelled { photos, share }
    } else {
        Note::PhotosEmpty { photos }
    });
    Ok(are_unlabelled)
}

/// A trial that fails says nothing. Whatever is wrong with the photos is reported by the training that follows.
fn unless_failed(outcome: Result<Option<Estimate>>) -> Result<Option<Estimate>> {
    outcome.or_else(|error| if matches!(error, Error::Cancelled) { Err(error) } else { Ok(None) })
}

impl Trial<'_> {
    fn run(&self, backbone: Option<&Backbone>) -> Result<Option<Estimate>> {
        let by_templates = unless_failed(self.with_templates())?;
        let is_settled = |own: Estimate| own.share < MIN_SHARE_WITH_OBJECTS || own.ap >= MIN_TRUSTED_AP;
        match backbone.filter(|_| !by_templates.is_some_and(is_settled)) {
            Some(backbone) => Ok(unless_failed(self.with_network(backbone))?.or(by_templates)),
            None => Ok(by_templates),
        }
    }

    fn with_templates(&self) -> Result<Option<Estimate>> {
        let params = DetectorParams { rounds: Some(1), c: Some(templates::DEFAULT_C), ..self.params.clone() };
        let everything = DetectOptions { all: true, ..DetectOptions::default() };
        let progress = self.monitor.begin(Stage::TrainingOnFolds, TEMPLATE_FOLDS);
        let monitor = self.monitor.muted();
        let mut folds = Vec::new();
        for fold in 0..TEMPLATE_FOLDS {
            let (test, train): (Vec<usize>, Vec<usize>) =
                (0..self.photos.len()).partition(|k| k % TEMPLATE_FOLDS == fold);
            let images = Picked { all: self.images, picks: &train };
            let engine = params.fit_templates(&gather(&self.photos, &train), &images, monitor)?;
            let detector = Detector::new(engine, Vec::new(), None);
            let detect = |&k: &usize| Ok((k, detector.detect(&self.images.image(k)?, &everything, monitor)?));
            folds.push(test.par_iter().map(detect).collect::<Result<_>>()?);
            progress.step()?;
        }
        Ok(self.estimate(folds))
    }

    fn with_network(&self, backbone: &Backbone) -> Result<Option<Estimate>> {
        let encoder = backbone.encoder_to_keep(self.monitor)?;
        let progress = self.monitor.begin(Stage::trying(backbone.name()), 1);
        let job = one_pass::Job {
            params: &self.params,
            budget: Budget::of(Effort::Fast),
            shared_cells: None,
            encoder,
            photos: &self.photos,
            images: self.images,
            deadline: Deadline::after(None),
            monitor: self.monitor.muted(),
        };
        let found = held_out_detections(&job.run()?.detector.classes);
        progress.step()?;
        Ok(self.estimate(vec![found.into_iter().collect()]))
    }

    /// Each of the `folds` has held-out photos' positions and detections, whose scores are on one scale.
    fn estimate(&self, folds: Vec<Vec<(usize, Vec<Detection>)>>) -> Option<Estimate> {
        let peak = |found: &[Detection]| found.iter().map(|own| own.score as f32).fold(f32::NEG_INFINITY, f32::max);
        let mut reaches_median = Vec::new();
        let mut photos = Vec::new();
        let mut detections = Vec::new();
        for fold in folds {
            let (presumed, labelled): (Vec<_>, Vec<_>) =
                fold.into_iter().partition(|&(k, _)| self.photos[k].is_presumed_empty);
            let median = stats::plain_quantile(labelled.iter().map(|(_, found)| peak(found)), 0.5);
            if median.is_finite() {
                reaches_median.extend(presumed.iter().map(|(_, found)| f64::from(peak(found) >= median)));
            }
            for (k, found) in labelled {
                photos.push(self.photos[k].clone());
                detections.push(found);
            }
        }
        let ap = stats::average(voc::score(&photos, &detections, 0.0).iter().map(|class| class.ap))?;
        Some(Estimate { share: (2.0 * stats::average(reaches_median)?).min(1.0), ap })
    }
}
