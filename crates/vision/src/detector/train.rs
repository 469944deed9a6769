//! The course of training: rounds of mining with latent positives, held-out calibration, and the final fit.

use super::examples::{Example, Pupil};
use super::fit::{Fitter, negative_margin};
use super::mine::{Finds, Miner};
use super::params::{DetectorParams, Mirror};
use super::plan::Plan;
use super::regressor::Regressor;
use super::scanner::Scanner;
use super::template::{Template, Weights};
use super::training_set::TrainingSet;
use super::validate::Calibration;
use super::{DetectorClass, sides};
use crate::features::FeatureMap;
use crate::{Photo, Result};
use polycone_learn::Monitor;
use polycone_learn::Stage;
use rayon::prelude::*;
use std::collections::HashSet;

/// Shots are read in batches of a fixed size, so that what is kept does not depend on the number of threads.
pub(super) const BATCH: usize = 16;
/// The C that mining uses, and round which the best one is looked for: for hand-made features, and for a network's
/// shorter cells.
const USUAL_C: [f64; 2] = [0.03, 0.1];
/// The duality gap that is good enough for all but the last solve.
pub(super) const ROUGH: f64 = 0.1;

pub(super) struct Trainer<'a> {
    pub params: &'a DetectorParams,
    pub photos: &'a [Photo],
    pub plan: &'a Plan,

    pub set: TrainingSet<'a>,
    pub pupils: Vec<Pupil>,
    pub monitor: Monitor<'a>,
    /// How many of the shots have been read at least once.
    pub seen: usize,
    pub mirror: Vec<usize>,
    /// For each class, the number of shots whose objects it has room for.
    pub intake: Vec<usize>,
    calibrations: Vec<Calibration>,
    /// The shot at which the next round of mining starts.
    cursor: usize,
}

impl Pupil {
    pub(super) fn template(&self, weights: Weights, regressor: Regressor) -> Template {
        Template { shape: self.shape, paired: self.mirror == Mirror::Pair, weights, regressor }
    }
}

impl<'a> Trainer<'a> {
    pub fn new(
        params: &'a DetectorParams,
        photos: &'a [Photo],
        plan: &'a Plan,
        map: &'a dyn FeatureMap,
        set: TrainingSet<'a>,
        bytes: usize,
        monitor: Monitor<'a>,
    ) -> Self {
        let count: usize = plan.classes.iter().map(|class| class.shapes.len()).sum();
        let (mut pupils, mut intake) = (Vec::new(), Vec::new());
        for (k, class) in plan.classes.iter().enumerate() {
            let first = pupils.len();
            pupils.extend(class.shapes.iter().enumerate().map(|(component, &shape)| Pupil {
                class: k,
                component,
                shape,
                mirror: if params.backbone.is_some() { Mirror::None } else { params.mirror },
                positives: Vec::new(),
                negatives: Vec::new(),
                known: HashSet::new(),
                neighbours: Vec::new(),
                capacity: (bytes / count / (shape.area() * map.channels() + 150)).max(100),
                weights: Weights::default(),
            }));
            // Positives and their reflections get at most two fifths of the room.
            let mut room = pupils[first..].iter().map(|pupil| pupil.capacity / 5).sum::<usize>() as isize;
            let fitting = set.shots.iter().take_while(|shot| {
                let had_room = room > 0;
                room -=
                    shot.photo.objects.iter().filter(|object| !object.ignore && object.class() == class.name).count()
                        as isize;
                had_room
            });
            intake.push(fitting.count());
        }
        let calibrations =
            vec![Calibration::guess(params.c.unwrap_or(USUAL_C[usize::from(plan.ladder.deep)])); plan.classes.len()];
        Self {
            params,
            photos,
            plan,
            set,
            pupils,
            monitor,
            seen: 0,
            mirror: map.mirror(),
            intake,
            calibrations,
            cursor: 0,
        }
    }

    pub fn fitter(&self) -> Fitter<'_> {
        Fitter { params: self.params, mirror: &self.mirror, monitor: self.monitor }
    }

    /// What `pick` finds in each of these shots, for each pupil.
    pub fn visit(
        &self,
        shots: &[usize],
        quota: usize,
        pick: impl Fn(&Miner<'_>) -> Result<Vec<Finds>> + Sync,
    ) -> Result<Vec<Finds>> {
        let each = self.set.each(shots, |shot| {
            let has_room: Vec<bool> = self.intake.iter().map(|&shots| shot < shots).collect();
            let (levels, photo) = (self.set.pyramid(shot, self.monitor)?, &self.set.shots[shot].photo);
            pick(&Miner {
                plan: self.plan,
                pupils: &self.pupils,
                mirror: &self.mirror,
                shot,
                photo,
                levels: &levels,
                smallest: &self.set.shots[shot].smallest,
                has_room: &has_room,
                quota,
            })
        })?;
        let mut all: Vec<Finds> = self.pupils.iter().map(|_| Finds::default()).collect();
        for (pupil, finds) in each.into_iter().flat_map(|finds| finds.into_iter().enumerate()) {
            all[pupil].positives.extend(finds.positives);
            all[pupil].negatives.extend(finds.negatives);
            all[pupil].neighbours.extend(finds.neighbours);
        }
        Ok(all)
    }

    /// Fits every template to its examples. Returns whether all the solves converged.
    pub fn solve(&mut self, tolerance: f64) -> Result<bool> {
        let (task, tolerance) =
            (self.monitor.begin(Stage::FittingTemplates, self.pupils.len()), tolerance.max(self.params.tolerance));
        let fit = |pupil: &Pupil| {
            let fit = self.fitter().weights(pupil, |_| true, self.calibrations[pupil.class].c, tolerance)?;
            task.step().map(|()| fit)
        };
        let (fits, mut converged) =
            (self.pupils.par_iter().with_max_len(1).map(fit).collect::<Result<Vec<_>>>()?, true);
        let margin = negative_margin(self.params.method);
        for (pupil, (weights, solution)) in
            self.pupils.iter_mut().zip(fits).filter_map(|(pupil, fit)| Some((pupil, fit?)))
        {
            for (example, alpha) in pupil.positives.iter_mut().chain(&mut pupil.negatives).zip(solution.dual) {
                // Whatever is no support vector now lies beyond the margin, and so is the first to make room.
                (example.alpha, example.score) = (alpha, example.score.min(margin - 1.0));
            }
            (pupil.weights, converged) = (weights, converged && solution.report.converged);
        }
        Ok(converged)
    }

    /// Scans shots until all are done or some template has all the new negatives that it can use. Returns whether that found
    /// little that is new.
    fn mine(&mut self, round: usize) -> Result<bool> {
        let templates = self
            .pupils
            .iter()
            .map(|pupil| (pupil.class, pupil.component, pupil.template(pupil.weights.clone(), Regressor::default())));
        let (scanner, count) = (Scanner::new(templates, self.params.method, self.mirror.clone()), self.set.shots.len());
        let task = self.monitor.begin(Stage::mining(round), count);
        let least = negative_margin(self.params.method);
        // Early models are poor, and a few thousand of their mistakes teach as much as all of them.
        let enough = 2000usize << round.min(4);
        let quota = (enough / 2).div_ceil(count.min(300));
        let (mut added, mut visited) = (vec![0; self.pupils.len()], 0);
        while visited < count && self.pupils.iter().zip(&added).all(|(pupil, &added)| added < enough.min(pupil.room()))
        {
            let batch: Vec<usize> = (visited..count.min(visited + BATCH)).map(|k| (self.cursor + k) % count).collect();
            let finds = self.visit(&batch, quota, |miner| task.step().map(|()| miner.mine(&scanner, least)))?;
            for ((pupil, finds), added) in self.pupils.iter_mut().zip(finds).zip(&mut added) {
                *added += finds.negatives.len();
                let positives = sides::with_reflections(pupil, finds.positives, &self.mirror);
                pupil.replace(&batch, positives, finds.neighbours);
                pupil.add_negatives(finds.negatives);
            }
            visited += batch.len();
            self.seen = batch.iter().fold(self.seen, |seen, shot| seen.max(shot + 1));
        }
        self.cursor = (self.cursor + visited) % count;
        let support = |pupil: &Pupil| pupil.negatives.iter().filter(|example| example.alpha > 0.0).count();
        Ok(visited == count && self.pupils.iter().zip(added).all(|(pupil, added)| added < support(pupil) / 2))
    }

    pub fn improve(&mut self, hurry: impl Fn() -> bool) -> Result<()> {
        for round in 1..=self.params.rounds {
            let settled = self.mine(round)?;
            self.solve(ROUGH)?;
            if settled || hurry() {
                break;
            }
        }
        let usual = self.calibrations[0].c;
        let cs = if self.params.c.is_some() || hurry() { vec![usual] } else { vec![usual, usual / 4.0, usual * 4.0] };
        if self.params.is_structured() {
            let calibrations = self.validate(&cs[..cs.len().min(2)])?.unwrap_or_else(|| self.calibrations.clone());
            return self.train_on_whole_images(calibrations);
        }
        if let Some(calibrations) = self.validate(&cs)? {
            // A threshold belongs to its C, so the two change together or, if the time runs out, not at all.
            let before = std::mem::replace(&mut self.calibrations, calibrations);
            self.solve(ROUGH).inspect_err(|_| self.calibrations = before)?;
        }
        if !self.solve(self.params.tolerance)? {
            polycone_learn::solver::Report::new(0.0, None, 0.0, false).warn(self.monitor);
        }
        Ok(())
    }

    fn train_on_whole_images(&mut self, calibrations: Vec<Calibration>) -> Result<()> {
        for (class, calibration) in calibrations.into_iter().enumerate() {
            let own = self.pupils.partition_point(|pupil| pupil.class < class)
                ..self.pupils.partition_point(|pupil| pupil.class <= class);
            if own.is_empty() {
                continue;
            }
            if let Some((path, gap)) = self.structured(&self.pupils[own.clone()], &|_| true, &[calibration.c], true)? {
                self.pupils[own]
                    .iter_mut()
                    .zip(path.into_iter().flatten())
                    .for_each(|(pupil, weights)| pupil.weights = weights);
                self.calibrations[class] = calibration;
                let name = &self.plan.classes[class].name;
                self.monitor.note(format!("class {name:?}: the duality gap is {gap:.2}, and approximate, since each photo's worst set of windows is found greedily"));
            }
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<Vec<DetectorClass>> {
        let template =
            |pupil: &Pupil| Ok(pupil.template(pupil.weights.clone(), self.fitter().regressor(pupil, |_| true)?));
        let class = |pupils: &[Pupil]| {
            let (plan, Calibration { c, threshold, gain, ap }) =
                (&self.plan.classes[pupils[0].class], self.calibrations[pupils[0].class]);
            if ap.is_none() {
                self.monitor
                    .note(format!("class {:?}: no photos could be held out, so its threshold is a guess", plan.name));
            }
            let original = |example: &&Example| self.set.shots[example.place.shot].is_original();
            let used: HashSet<_> = pupils
                .iter()
                .flat_map(|pupil| &pupil.positives)
                .filter(original)
                .map(|example| (example.place.shot, example.object))
                .collect();
            let templates = pupils.par_iter().map(template).collect::<Result<_>>()?;
            Ok(DetectorClass {
                name: plan.name.clone(),
                templates,
                extent: plan.extent,
                suppression: plan.suppression,
                threshold,
                gain,
                c,
                boxes: used.len(),
                held_out_ap: ap,
            })
        };
        self.pupils.chunk_by(|a, b| a.class == b.class).map(class).collect()
    }
}
