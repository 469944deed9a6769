//! Choosing what the user left open, on held-out folds of the training rows.
//!
//! The search goes one setting at a time: the scaling, then the method's own setting (cones, γ or ν), and last the
//! method. Each candidate is tried along a whole warm-started path of C.

use super::calibrate::HeldOut;
use super::fit::fit_classes;
use crate::methods::{CRange, ClassifierParams, Data, Method, Path, score_rows};
use crate::orbits::Copies;
use crate::rows::{Subset, gather};
use crate::scaling::Scale;
use crate::select::{self, Best, Folds, Margin, Split, Trial};
use crate::{Error, Monitor, Result, Rows, Stage};
use rayon::prelude::*;

const FOLDS: usize = 5;
/// Folds stop being added once this many rows are held out.
const ENOUGH_HELD_OUT: usize = 3000;

// By what share of the error a later candidate must win. The more a choice can harm the rejection of unknown classes,
// which folds cannot see, the more it has to show.
const SHARE_FOR_C: f64 = 0.02;
const SHARE_FOR_OWN_SETTING: f64 = 0.03;
const SHARE_FOR_METHOD: f64 = 0.1;
const SHARE_FOR_SCALING: f64 = 0.2;
/// It must also win by this much of one held-out row.
const LEAST_ROWS_TO_WIN: f64 = 0.25;

// Candidates are told apart long before their solvers converge. Joint training is the slower, and stops the sooner.
const QUICK_TOLERANCE: f64 = 0.03;
const QUICK_PASSES: usize = 300;
const QUICK_JOINT_TOLERANCE: f64 = 0.1;
const QUICK_JOINT_PASSES: usize = 50;

/// Settings with nothing left open, and their held-out scores.
pub struct Choice {
    pub params: ClassifierParams,
    pub held_out: HeldOut,
}

/// The rows under one scaling.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub scale: Scale,
    pub rows: &'a dyn Rows,
}

pub struct Search<'a> {
    /// One for each scaling that is allowed, the preferred one first.
    pub views: &'a [View<'a>],
    pub data: Data<'a>,
    /// How many rows each stands for.
    pub counts: &'a [f32],
    pub monitor: Monitor<'a>,
}

/// Whether `params` leave anything but the scaling to be chosen.
pub fn is_open(params: &ClassifierParams) -> bool {
    !params.has_c() || params.method().definition().has_open_setting(params)
}

fn margin(share: f64, held_out: &HeldOut) -> Margin {
    Margin { share, amount: LEAST_ROWS_TO_WIN / held_out.truth.len().max(1) as f64 }
}

impl Search<'_> {
    /// Settles `given`. Without negatives nothing can be compared, and each setting takes its first candidate.
    pub fn run(&self, given: &ClassifierParams) -> Result<Choice> {
        let params = ClassifierParams { method: Some(given.method()), ..given.clone() };
        let method = params.method().definition();
        let first_under = |view: View<'_>| self.candidates(&params, view).swap_remove(0);
        let mut view = self.views[0];
        let mut best = Best::new(self.try_path(first_under(view), view)?);

        if self.data.has_negatives() {
            if let Some(&other) = self.views.get(1)
                && self.challenge(&mut best, first_under(other), other, SHARE_FOR_SCALING)?
            {
                view = other;
            }

            let mut misses = 0;
            for candidate in self.candidates(&params, view).into_iter().skip(1) {
                let wins = self.challenge(&mut best, candidate, view, SHARE_FOR_OWN_SETTING)?;
                misses = if wins { 0 } else { misses + 1 };
                if misses == method.patience() {
                    break;
                }
            }

            if let Some(candidate) = self.other_method(given, view) {
                self.challenge(&mut best, candidate, view, SHARE_FOR_METHOD)?;
            }
        }

        let mut choice = best.into_trial().candidate;
        // The threshold has to come from models that saw about as many rows as the final one.
        if self.data.rows.len() > method.most_search_rows() {
            let cs = [choice.params.settled_c()];
            choice.held_out = self.hold_out(&choice.params, view, &cs, usize::MAX)?.swap_remove(0);
        }
        Ok(choice)
    }

    /// Tries `params`, and says whether they took the place of `best`.
    fn challenge(&self, best: &mut Best<Choice>, params: ClassifierParams, view: View<'_>, share: f64) -> Result<bool> {
        let trial = self.try_path(params, view)?;
        let margin = margin(share, &trial.candidate.held_out);
        Ok(best.challenge(trial, margin))
    }

    /// An oriented cone has only its own rows' axes. With more features than rows, those fit the training rows alone,
    /// and what tells the classes apart lies in the direction of an ellipsoid's tilt.
    fn other_method(&self, given: &ClassifierParams, view: View<'_>) -> Option<ClassifierParams> {
        let gives_a_number = [given.c, given.c_positive, given.c_negative, given.nu].iter().any(Option::is_some);
        let is_free = given.method.is_none() && given.cones.is_none() && !gives_a_number;
        let is_wide = self.data.rows.width() > self.data.rows.len();
        let ellipsoid =
            ClassifierParams { method: Some(Method::Ellipsoid), compact: true, scale: view.scale, ..given.clone() };
        (is_free && is_wide).then_some(ellipsoid)
    }

    fn data<'a>(&'a self, view: View<'a>) -> Data<'a> {
        Data { rows: view.rows, ..self.data }
    }

    /// `params` with the scaling of `view`, and each candidate for the method's own setting.
    fn candidates(&self, params: &ClassifierParams, view: View<'_>) -> Vec<ClassifierParams> {
        let method = params.method().definition();
        let scaled = ClassifierParams { scale: view.scale, ..params.clone() };
        if method.has_open_setting(params) { method.candidates(&scaled, &self.data(view)) } else { vec![scaled] }
    }

    /// The rising values of C to try, and the position of the one preferred.
    fn c_path(&self, params: &ClassifierParams, view: View<'_>) -> (Vec<f64>, usize) {
        if params.has_c() {
            return (vec![params.settled_c()], 0);
        }
        let CRange { steps, unit, preferred } = params.method().definition().c_range(&self.data(view));
        let cs = select::c_path(None, steps.iter().map(|step| step * unit));
        if self.data.has_negatives() { (cs, preferred) } else { (vec![cs[preferred]], 0) }
    }

    /// The best C for otherwise settled `params`.
    fn try_path(&self, params: ClassifierParams, view: View<'_>) -> Result<Trial<Choice>> {
        let (cs, preferred) = self.c_path(&params, view);
        let held_out = self.hold_out(&params, view, &cs, params.method().definition().most_search_rows())?;
        let margin = margin(SHARE_FOR_C, &held_out[0]);
        let trial = |(held_out, &c): (HeldOut, &f64)| Trial {
            error: held_out.error(self.data.costs),
            candidate: Choice { held_out, params: ClassifierParams { c: Some(c), ..params.clone() } },
        };
        let trials = held_out.into_par_iter().zip(&cs).map(trial).collect();
        let best = select::best_of(select::outwards_from(preferred, trials), margin);
        best.ok_or_else(|| Error::Setting("there is no value of C to try".into()))
    }

    fn quick(&self, params: &ClassifierParams) -> ClassifierParams {
        let is_joint = self.data.costs.is_some();
        ClassifierParams {
            tolerance: params.tolerance.max(if is_joint { QUICK_JOINT_TOLERANCE } else { QUICK_TOLERANCE }),
            max_passes: params.max_passes.min(if is_joint { QUICK_JOINT_PASSES } else { QUICK_PASSES }),
            ..params.clone()
        }
    }

    /// The folds to run, each training on at most about `most_rows`.
    fn splits(&self, seed: u64, most_rows: usize) -> Vec<Split> {
        let ids = self.data.ids;
        let mut class_sizes = vec![0; ids.iter().max().map_or(0, |id| id + 1)];
        for &id in ids {
            class_sizes[id] += 1;
        }
        let folds = Folds::stratified(ids, FOLDS, seed);
        let split = |fold: usize| {
            let is_alone_in_its_class = |i: usize| class_sizes[ids[i]] == 1;
            let Split { train, test } = folds.split_sparing(fold, is_alone_in_its_class);
            Split { train: thin_each_class(train, ids, most_rows), test }
        };
        (0..select::folds_to_run(FOLDS, ids.len(), ENOUGH_HELD_OUT)).map(split).collect()
    }

    /// Held-out scores for each of `cs`.
    fn hold_out(
        &self,
        params: &ClassifierParams,
        view: View<'_>,
        cs: &[f64],
        most_rows: usize,
    ) -> Result<Vec<HeldOut>> {
        let data = self.data(view);
        let splits = self.splits(params.seed, most_rows);
        let quick = self.quick(params);
        let progress = self.monitor.begin(Stage::trying(params.describe()), splits.len() * data.classes.len());
        // For each class, the scores of each test row under each C.
        let run = |split: &Split| {
            let rows = Subset::new(data.rows, &split.train);
            let ids = gather(data.ids, &split.train);
            let weights = gather(data.weights, &split.train);
            let training = Data { rows: &rows, ids: &ids, weights: &weights, ..data };
            let test_rows = Subset::new(data.rows, &split.test);
            let score = |path: Path| {
                score_rows(path.iter().map(|fitted| &fitted.scorer), &Copies::in_turn(&test_rows), &[], self.monitor)
            };
            Ok(fit_classes(training, &quick, cs, &progress, self.monitor, score)?.by_class)
        };
        let by_fold: Vec<Vec<Vec<f32>>> = splits.par_iter().map(run).collect::<Result<_>>()?;

        let tested: Vec<usize> = splits.iter().flat_map(|split| &split.test).copied().collect();
        let held_out_at = |step: usize| {
            let mut scores = Vec::with_capacity(tested.len() * data.classes.len());
            for (split, by_class) in splits.iter().zip(&by_fold) {
                for row in 0..split.test.len() {
                    scores.extend(by_class.iter().map(|class| class[row * cs.len() + step]));
                }
            }
            HeldOut {
                classes: data.classes.len(),
                scores,
                truth: tested.iter().map(|&i| data.classes.binary_search(&data.ids[i]).ok()).collect(),
                counts: gather(self.counts, &tested),
                weights: gather(data.weights, &tested),
            }
        };
        Ok((0..cs.len()).map(held_out_at).collect())
    }
}

/// About `most` of the `picks`, taken evenly from each class.
fn thin_each_class(mut picks: Vec<usize>, ids: &[usize], most: usize) -> Vec<usize> {
    if picks.len() <= most {
        return picks;
    }
    picks.sort_by_key(|&i| ids[i]);
    let step = picks.len().div_ceil(most);
    let classes = picks.chunk_by(|&a, &b| ids[a] == ids[b]);
    classes.flat_map(|class| class.iter().copied().step_by(step)).collect()
}
