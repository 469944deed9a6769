//! Choosing C and setting each class's threshold, by really detecting in photos that the templates were not trained on.
//!
//! Photos are dealt to folds. The cached windows of the other folds train a fold's templates, so no mining is repeated.

use super::FLOOR;
use super::examples::{Example, Pupil};
use super::plan::ClassPlan;
use super::scanner::{Probe, Scanner};
use super::suppress::Hit;
use super::template::Template;
use super::train::{ROUGH, Trainer};
use crate::metrics::{Curve, voc};
use crate::{Detection, Photo, Result};
use polycone_learn::Stage;
use rayon::prelude::*;

const FOLDS: usize = 3;
/// Held-out photos stop being added once every class has this many boxes in them.
const ENOUGH_BOXES: usize = 300;

/// The score down to which held-out photos are searched.
const LEAST: f32 = -0.9;

/// What held-out photos say of one class.
#[derive(Clone, Copy)]
pub struct Calibration {
    pub c: f64,
    pub threshold: f32,
    pub gain: f32,
    pub ap: Option<f64>,
}

impl Calibration {
    /// What is assumed where nothing could be held out.
    pub fn guess(c: f64) -> Self {
        Self { c, threshold: -0.2, gain: 6.0, ap: None }
    }

    fn new(c: f64, curve: &Curve) -> Self {
        let hits = curve.outcomes.iter().filter(|outcome| outcome.1).count();
        if hits == 0 {
            return Self { ap: (curve.positives > 0).then_some(0.0), ..Self::guess(c) };
        }
        // Misses equal false alarms when there are as many detections as objects. Scores are averaged over a few ranks on
        // both sides of that point, which puts the threshold in the middle of any gap there.
        let (n, reach) = (curve.positives, (curve.positives / 20).max(2).min(curve.positives));
        let score = |rank: usize| curve.outcomes.get(rank).map_or(f64::from(FLOOR), |outcome| outcome.0);
        let threshold = (n - reach..n + reach).map(score).sum::<f64>() / (2 * reach) as f64;
        Self {
            c,
            threshold: threshold as f32,
            gain: gain(&curve.outcomes[..curve.outcomes.len().min(3 * n)], threshold),
            ap: Some(curve.ap()),
        }
    }
}

/// The slope of the most likely logistic curve that gives even odds at the threshold, held near a usual value when there are
/// few detections.
fn gain(outcomes: &[(f64, bool)], threshold: f64) -> f32 {
    let cost = |gain: f64| {
        let misfit =
            |&(score, hit): &(f64, bool)| (gain * (score - threshold) * if hit { -1.0 } else { 1.0 }).exp().ln_1p();
        outcomes.iter().map(misfit).sum::<f64>() + 4.0 * (gain / 6.0).ln().powi(2)
    };
    (0..60).map(|step| 1.06f64.powi(step)).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(6.0) as f32
}

impl Trainer<'_> {
    /// Each class's calibration at the best of `cs`, the first of which is preferred. `None` with too few photos.
    pub fn validate(&self, cs: &[f64]) -> Result<Option<Vec<Calibration>>> {
        let shots = &self.set.shots[..self.seen];
        // Photos with boxes are dealt first, by class, so that every fold gets its share of each.
        let mut originals: Vec<usize> = (0..shots.len()).filter(|&shot| shots[shot].is_original()).collect();
        originals.sort_by_key(|&shot| {
            shots[shot].photo.objects.iter().find(|object| !object.ignore).map(|object| object.class())
        });
        let mut fold_of = vec![0; self.photos.len()];
        originals.iter().enumerate().for_each(|(turn, &shot)| fold_of[shots[shot].source] = turn % FOLDS);
        let fold = |shot: usize| fold_of[shots[shot].source];
        let mut boxes = vec![0; self.plan.classes.len()];
        let tested: Vec<usize> = (0..shots.len())
            .take_while(|&shot| {
                let enough = boxes.iter().all(|&count| count >= ENOUGH_BOXES) || shot >= 3 * ENOUGH_BOXES;
                for (count, class) in boxes.iter_mut().zip(&self.plan.classes) {
                    *count += shots[shot].photo.objects.iter().filter(|object| object.class() == class.name).count();
                }
                !enough
            })
            .collect();
        if originals.len() < 2 {
            return Ok(None);
        }

        let classes: Vec<&[Pupil]> = self.pupils.chunk_by(|a, b| a.class == b.class).collect();
        let task = self.monitor.begin(Stage::TrainingOnFolds, FOLDS * classes.len());
        let train = |(held, pupils): (usize, &[Pupil])| {
            let templates = self.templates_without(pupils, &|shot| fold(shot) != held, cs)?;
            task.step().map(|()| templates)
        };
        let jobs: Vec<(usize, &[Pupil])> =
            (0..FOLDS).flat_map(|held| classes.iter().map(move |&pupils| (held, pupils))).collect();
        // A structured solve keeps its constraints and is parallel itself, so those take turns.
        let together = if self.params.is_structured() { jobs.len() } else { 1 };
        let trained = jobs
            .into_par_iter()
            .with_min_len(together)
            .with_max_len(together)
            .map(train)
            .collect::<Result<Vec<_>>>()?
            .concat();
        let scanner = |trained: &[Vec<Option<Template>>], candidate: usize| {
            let pairs = trained.iter().zip(&self.pupils);
            let all = pairs
                .filter_map(|(templates, pupil)| Some((pupil.class, pupil.component, templates[candidate].clone()?)));
            Scanner::new(all, self.params.method, self.mirror.clone())
        };
        let for_fold = |trained| (0..cs.len()).map(|candidate| scanner(trained, candidate)).collect();
        let scanners: Vec<Vec<Scanner>> = trained.chunks(self.pupils.len()).map(for_fold).collect();
        drop((task, trained));

        let task = self.monitor.begin(Stage::DetectingInHeldOutPhotos, tested.len());
        let found = self.set.each(&tested, |shot| {
            let found = self.detect(shot, &scanners[fold(shot)])?;
            task.step().map(|()| found)
        })?;
        let best = |(class, plan): (usize, &ClassPlan)| {
            // A fold without the class's boxes to train on has no template for it, and says nothing about it.
            let able = |k: &usize| scanners[fold(tested[*k])][0].probes.iter().any(|probe| probe.class == class);
            let judged: Vec<usize> = (0..tested.len()).filter(able).collect();
            let photos: Vec<Photo> = judged.iter().map(|&k| shots[tested[k]].photo.clone()).collect();
            let calibration = |(candidate, &c): (usize, &f64)| {
                let named = |&k: &usize| {
                    found[k][class][candidate]
                        .iter()
                        .map(|hit| Detection::new(&plan.name, hit.rect, hit.score.into()))
                        .collect()
                };
                Calibration::new(c, &voc::curve(&photos, &judged.iter().map(named).collect::<Vec<_>>(), &plan.name))
            };
            let all: Vec<Calibration> = cs.iter().enumerate().map(calibration).collect();
            all.into_iter().reduce(|best, other| if other.ap > best.ap.map(|ap| ap + 0.01) { other } else { best })
        };
        Ok(self.plan.classes.iter().enumerate().map(best).collect())
    }

    /// For each of one class's pupils, its template for each of `cs`, from the shots that `keep` admits.
    fn templates_without(
        &self,
        pupils: &[Pupil],
        keep: &(dyn Fn(usize) -> bool + Sync),
        cs: &[f64],
    ) -> Result<Vec<Vec<Option<Template>>>> {
        let joint = if self.params.is_structured() { self.structured(pupils, keep, cs, false)? } else { None };
        let each = |(k, pupil): (usize, &Pupil)| {
            let keep = |example: &Example| keep(example.place.shot);
            let regressor = self.fitter().regressor(pupil, keep)?;
            let template = |(step, &c): (usize, &f64)| {
                let weights = match &joint {
                    Some((path, _)) => Some(path[step][k].clone()),
                    None => self.fitter().weights(pupil, keep, c, self.params.tolerance.max(ROUGH))?.map(|fit| fit.0),
                };
                Ok(weights.map(|weights| pupil.template(weights, regressor.clone())))
            };
            cs.par_iter().enumerate().map(template).collect()
        };
        pupils.par_iter().enumerate().map(each).collect()
    }

    /// The detections in one shot, by class and then by candidate. Only the first candidate scans; the others rescore its peaks.
    fn detect(&self, index: usize, candidates: &[Scanner]) -> Result<Vec<Vec<Vec<Hit>>>> {
        let (shot, classes, first) = (&self.set.shots[index], &self.plan.classes, &candidates[0]);
        let mut hits = vec![vec![Vec::new(); candidates.len()]; classes.len()];
        for level in self.set.pyramid(index, self.monitor)?.iter() {
            self.monitor.check()?;
            let wanted =
                |probe: &Probe| self.plan.ladder.covers(&level.grid, &probe.template.shape, shot.smallest[probe.class]);
            for (probe, map) in first.scan(level, wanted, |_| Some(first.unfold(LEAST))) {
                let place = first.probes.iter().take_while(|other| !std::ptr::eq(*other, probe)).count();
                let frame = |rect| classes[probe.class].extent.framed(rect, shot.photo.size);
                for (corner, hit) in first.hits(probe, map, level, LEAST, frame) {
                    hits[probe.class][0].push(hit);
                    for (hits, other) in hits[probe.class].iter_mut().zip(candidates).skip(1) {
                        hits.push(Hit { score: other.score(&other.probes[place], level, corner), ..hit });
                    }
                }
            }
        }
        let suppress =
            |(hits, class): (Vec<_>, &ClassPlan)| hits.into_iter().map(|hits| class.suppression.apply(hits)).collect();
        Ok(hits.into_iter().zip(classes).map(suppress).collect())
    }
}
