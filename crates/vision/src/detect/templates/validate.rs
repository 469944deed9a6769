//! Choosing C and setting each class's threshold, by really detecting in photos that the templates were not trained
//! on.
//!
//! Photos are dealt to folds. The cached windows of the other folds train a fold's templates, so no mining is repeated.

use super::component::Template;
use super::context::Context;
use super::examples::{TemplateInTraining, same_class};
use super::fit::{self, Admits, ROUGH_GAP};
use super::images::TrainingImage;
use super::plan::ClassPlan;
use super::scanner::{CompiledTemplate, FLOOR, Scanner, TemplateId};
use super::whole_image;
use crate::boxes::calibration::Calibration;
use crate::boxes::suppression::Hit;
use crate::detect::class::HeldOutHits;
use crate::metrics::voc;
use crate::scan::Care;
use crate::{Detection, Photo, Result};
use polycone_learn::Stage;
use polycone_learn::select::{self, Folds, Margin, Trial};
use rayon::prelude::*;
use std::collections::HashMap;

const FOLDS: usize = 3;
/// Held-out images stop being added once every class has this many boxes in them, or there are this many.
const ENOUGH_BOXES: usize = 300;
const MAX_IMAGES: usize = 900;
/// The score down to which held-out photos are searched.
const MIN_SCORE: f32 = -0.9;
/// The gain in AP that justifies leaving the usual C.
const CLEAR_GAIN: Margin = Margin::amount(0.01);
/// The usual share of the time that goes to fitting, before detecting.
const FITTING_PART: f64 = 0.6;
/// Each class has a template for every fold and C, so only this many classes are judged at once.
const CLASSES_AT_ONCE: usize = 16;
/// With no time to hold photos out, this many training images set the thresholds.
const IMAGES_IN_A_HURRY: usize = 8;

/// A class's C, and what held-out photos say of it. A threshold belongs to its C, so the two go together.
#[derive(Clone)]
pub struct Verdict {
    pub c: f64,
    pub calibration: Calibration,
    pub ap: Option<f64>,
    pub hits: HeldOutHits,
}

impl Verdict {
    /// What is assumed where nothing could be held out.
    pub fn guess(c: f64) -> Self {
        Self { c, calibration: Calibration::GUESS, ap: None, hits: HeldOutHits::new() }
    }
}

/// A template for each value of C; `None` where it had no examples to learn from.
type Candidates = Vec<Option<Template>>;

pub struct Validation<'a> {
    pub context: Context<'a>,
    pub templates: &'a [TemplateInTraining],
    /// The training images that have been read.
    pub images: &'a [TrainingImage],
    /// The values of C to try, the preferred one first.
    pub cs: &'a [f64],
}

impl Validation<'_> {
    /// Each class's verdict at its best C. `None` with too few photos.
    pub fn run(&self) -> Result<Option<Vec<Verdict>>> {
        let Some(folds) = self.folds()? else {
            return Ok(None);
        };
        let same_group = |a: &TemplateInTraining, b: &TemplateInTraining| {
            a.id.class / CLASSES_AT_ONCE == b.id.class / CLASSES_AT_ONCE
        };
        let groups = self.context.plan.classes.len().div_ceil(CLASSES_AT_ONCE) as f64;
        let mut verdicts = vec![Verdict::guess(self.cs[0]); self.context.plan.classes.len()];
        for templates in self.templates.chunk_by(same_group) {
            let start = (templates[0].id.class / CLASSES_AT_ONCE) as f64;
            let context = self.context.part(start / groups..(start + 1.0) / groups);
            Validation { context, templates, ..*self }.judge(&folds, &mut verdicts)?;
        }
        Ok(Some(verdicts))
    }

    /// Sets the verdicts of the classes that it has templates for.
    fn judge(&self, folds: &HashMap<usize, usize>, verdicts: &mut [Verdict]) -> Result<()> {
        let fold_of = |image: usize| folds.get(&self.images[image].source).copied().unwrap_or(0);
        let scanners = self.scanners(&fold_of)?;

        let tested = self.images_to_test();
        let progress =
            self.context.monitor.part(FITTING_PART..1.0).begin(Stage::DetectingInHeldOutPhotos, tested.len());
        let hits = self.context.pyramids.each(&tested, |image| {
            let hits = self.detect(image, &scanners[fold_of(image)])?;
            progress.step()?;
            Ok(hits)
        })?;

        let verdict = |class: usize| {
            // A fold without the class's boxes to train on has no template for it, and says nothing about it.
            let has_class = |&image: &usize| {
                let compiled = &scanners[fold_of(image)][0].compiled;
                compiled.iter().any(|compiled| compiled.id.class == class)
            };
            let judged: Vec<usize> = tested.iter().copied().filter(has_class).collect();
            self.best_verdict(class, &judged, |image, step| &hits[image][class][step])
        };
        for class in self.templates.chunk_by(same_class).map(|templates| templates[0].id.class) {
            if let Some(verdict) = verdict(class) {
                verdicts[class] = verdict;
            }
        }
        Ok(())
    }

    /// Each class's calibration on a few of the images that `scanner` was trained on.
    pub fn on_training_images(&self, scanner: Scanner) -> Result<Vec<Calibration>> {
        let tested = Vec::from_iter(0..self.images.len().min(IMAGES_IN_A_HURRY));
        let hits = self.context.pyramids.each(&tested, |image| self.detect(image, std::slice::from_ref(&scanner)))?;
        let photos: Vec<Photo> = tested.iter().map(|&image| self.images[image].photo.clone()).collect();
        let calibration = |(class, plan): (usize, &ClassPlan)| {
            let detection = |hit: &Hit| Detection::new(&plan.name, hit.rect, hit.score.into());
            let found: Vec<_> = hits.iter().map(|hits| hits[class][0].iter().map(detection).collect()).collect();
            let curve = voc::curve(&photos, &found, &plan.name);
            Calibration::fit(&curve.outcomes, curve.positives, FLOOR)
        };
        Ok(self.context.plan.classes.iter().enumerate().map(calibration).collect())
    }

    /// The fold of each of the user's photos. They are dealt in order of class, so that every fold gets its share of
    /// each, and copies stay together.
    fn folds(&self) -> Result<Option<HashMap<usize, usize>>> {
        let mut originals: Vec<&TrainingImage> = self.images.iter().filter(|image| image.is_original()).collect();
        originals
            .sort_by_key(|image| image.photo.objects.iter().find(|object| !object.ignore).map(|first| first.class()));
        let sources: Vec<usize> = originals.iter().map(|image| image.source).collect();
        let groups = self.context.pyramids.copies(&sources, self.context.monitor)?;
        let folds = Folds::deal(0..sources.len(), &groups, FOLDS);
        let with_fold = |(k, &source): (usize, &usize)| (source, folds.of(k));
        Ok((groups.firsts().len() >= 2).then(|| sources.iter().enumerate().map(with_fold).collect()))
    }

    /// The first images, as many as it takes.
    fn images_to_test(&self) -> Vec<usize> {
        let classes = &self.context.plan.classes;
        let mut boxes = vec![0; classes.len()];
        let mut tested = Vec::new();
        for (index, image) in self.images.iter().enumerate().take(MAX_IMAGES) {
            if boxes.iter().all(|&count| count >= ENOUGH_BOXES) {
                break;
            }
            tested.push(index);
            for (count, class) in boxes.iter_mut().zip(classes) {
                *count += image.photo.objects.iter().filter(|object| object.class() == class.name).count();
            }
        }
        tested
    }

    /// For each fold, a scanner for each C that was trained without it.
    fn scanners(&self, fold_of: &(dyn Fn(usize) -> usize + Sync)) -> Result<Vec<Vec<Scanner>>> {
        let mut jobs = Vec::new();
        for fold in 0..FOLDS {
            jobs.extend(self.templates.chunk_by(same_class).map(|class| (fold, class)));
        }
        let progress = self.context.monitor.part(0.0..FITTING_PART).begin(Stage::TrainingOnFolds, jobs.len());
        let train = |&(fold, class): &(usize, &[TemplateInTraining])| {
            let candidates = self.train_class(class, &|image| fold_of(image) != fold)?;
            progress.step()?;
            Ok(candidates)
        };
        // A structured solve keeps its constraints and is parallel itself, so those take turns.
        let by_job: Vec<Vec<Candidates>> = if self.context.params.is_structured() {
            jobs.iter().map(train).collect::<Result<_>>()?
        } else {
            jobs.par_iter().with_max_len(1).map(train).collect::<Result<_>>()?
        };

        let scanner = |trained: &[Candidates], step: usize| {
            let ids = self.templates.iter().map(|template| template.id);
            let with_id = |(id, candidates): (TemplateId, &Candidates)| Some((id, candidates[step].clone()?));
            Scanner::new(ids.zip(trained).filter_map(with_id), self.context.params.method, self.context.mirror.to_vec())
        };
        let for_fold = |trained| (0..self.cs.len()).map(|step| scanner(trained, step)).collect();
        Ok(by_job.concat().chunks(self.templates.len()).map(for_fold).collect())
    }

    fn train_class(&self, class: &[TemplateInTraining], admits: Admits<'_>) -> Result<Vec<Candidates>> {
        let joint = if self.context.params.is_structured() {
            whole_image::fit_on_mined(self.context, class, self.images, admits, self.cs)?
        } else {
            None
        };
        let candidates = |(component, template): (usize, &TemplateInTraining)| {
            let regressor = fit::regressor(self.context, template, admits)?;
            let candidate = |(step, &c): (usize, &f64)| {
                let weights = match &joint {
                    Some(path) => Some(path[step][component].clone()),
                    None => fit::weights(self.context, template, admits, c, ROUGH_GAP)?.map(|fit| fit.weights),
                };
                Ok(weights.map(|weights| template.with(weights, regressor.clone())))
            };
            self.cs.par_iter().enumerate().map(candidate).collect()
        };
        class.par_iter().enumerate().map(candidates).collect()
    }

    /// The detections in one image, by class and then by C. Only the first scanner scans; the others rescore its peaks.
    fn detect(&self, index: usize, scanners: &[Scanner]) -> Result<Vec<Vec<Vec<Hit>>>> {
        let Context { plan, pyramids, monitor, .. } = self.context;
        let image = &self.images[index];
        let first = &scanners[0];
        let mut hits = vec![vec![Vec::new(); scanners.len()]; plan.classes.len()];
        for level in pyramids.get(index, monitor)?.iter() {
            monitor.check()?;
            let wanted = |compiled: &CompiledTemplate| {
                plan.scales.covers(&level.grid, &compiled.template.shape, image.smallest[compiled.id.class])
            };
            for (compiled, map) in first.scan(level, wanted, |_| Care::Above(first.lowest_value_for(MIN_SCORE))) {
                let class = compiled.id.class;
                let position = first.compiled.iter().take_while(|other| !std::ptr::eq(*other, compiled)).count();
                let frame = |rect| plan.classes[class].extent.framed(rect, image.photo.size);
                for (corner, hit) in first.hits(compiled, map, level, MIN_SCORE, frame) {
                    hits[class][0].push(hit);
                    for (step, other) in scanners.iter().enumerate().skip(1) {
                        hits[class][step]
                            .push(Hit { score: other.score(&other.compiled[position], level, corner), ..hit });
                    }
                }
            }
        }
        for (by_c, class) in hits.iter_mut().zip(&plan.classes) {
            for hits in by_c {
                *hits = class.suppression.apply(std::mem::take(hits));
            }
        }
        Ok(hits)
    }

    /// `hits` gives those of an image under the C at a position.
    fn best_verdict<'h>(
        &self,
        class: usize,
        images: &[usize],
        hits: impl Fn(usize, usize) -> &'h Vec<Hit>,
    ) -> Option<Verdict> {
        let plan = &self.context.plan.classes[class];
        let name = &plan.name;
        let photos: Vec<Photo> = images.iter().map(|&image| plan.ignoring_strays(&self.images[image].photo)).collect();
        let trial = |(step, &c): (usize, &f64)| {
            let detection = |hit: &Hit| Detection::new(name, hit.rect, hit.score.into());
            let found: Vec<_> = images.iter().map(|&image| hits(image, step).iter().map(detection).collect()).collect();
            let curve = voc::curve(&photos, &found, name);
            let calibration = Calibration::fit(&curve.outcomes, curve.positives, FLOOR);
            let ap = (curve.positives > 0).then(|| curve.ap());
            let originals = images.iter().filter(|&&image| self.images[image].is_original());
            let hits = originals.map(|&image| (self.images[image].source, hits(image, step).clone())).collect();
            Trial { candidate: Verdict { c, calibration, ap, hits }, error: ap.map_or(f64::INFINITY, |ap| -ap) }
        };
        select::best_of(self.cs.iter().enumerate().map(trial), CLEAR_GAIN).map(|best| best.candidate)
    }
}
