//! Choosing what the user left open, on held-out folds of the training rows.
//!
//! The search goes one setting at a time: the scaling, then the method's own setting (cones, γ or ν), each along a whole
//! warm-started path of C, and last the method. Candidates are tried in order of preference, and a later one must be clearly better to win.

use super::binary::{DEFAULT_NU, Path};
use super::calibrate::HeldOut;
use super::cones::ROWS_A_CONE;
use super::data::Data;
use super::params::{ClassifierParams, Method, Scale};
use super::scorer::score_rows;
use crate::Stage;
use crate::baselines::Kernel;
use crate::labels::stratified_folds;
use crate::orbits::Copies;
use crate::rows::{Subset, gather};
use crate::structured::emissions::affordable_cones;
use crate::{Monitor, Result, Rows, stats};
use rayon::prelude::*;

const FOLDS: usize = 5;
/// Folds stop being added once this many rows are held out.
const ENOUGH_HELD_OUT: usize = 3000;
/// Kernel machines take time quadratic in the rows, so their search trains on no more than this many.
const KERNEL_SEARCH_ROWS: usize = 3000;

/// Settings with nothing left open, and their held-out scores.
pub struct Choice {
    pub params: ClassifierParams,
    pub held_out: HeldOut,
    error: f64,
}

pub struct Search<'a> {
    /// The rows under each scaling that is allowed, the preferred one first.
    pub views: &'a [(Scale, &'a dyn Rows)],
    pub data: Data<'a>,
    pub counts: &'a [f32],
    pub monitor: Monitor<'a>,
}

/// Whether `params` leave anything but the scaling to be chosen.
pub fn is_open(params: &ClassifierParams) -> bool {
    !has_c(params) || own_setting_is_open(params)
}

fn has_c(params: &ClassifierParams) -> bool {
    params.c.is_some() || params.c_positive.and(params.c_negative).is_some()
}

fn own_setting_is_open(params: &ClassifierParams) -> bool {
    match params.method() {
        Method::Cone => params.cones.is_none(),
        Method::OcEpcc => params.nu.or(params.reward).is_none(),
        Method::Ksvm | Method::Svdd => params.gamma.is_none() && params.kernel() != Kernel::Linear,
        _ => false,
    }
}

impl Search<'_> {
    /// Settles `params`. Without negatives nothing can be compared, and each setting takes its first candidate.
    pub fn run(&self, given: &ClassifierParams) -> Result<Choice> {
        let params = &ClassifierParams { method: Some(given.method()), ..given.clone() };
        let compare = self.data.has_negatives();
        let candidate = |view: usize, step: usize| self.candidate(params, view, step);
        let mut view = 0;
        let mut best = self.try_path(candidate(0, 0).unwrap_or_else(|| params.clone()), 0, compare)?;
        if let Some(other) = (compare && self.views.len() > 1).then(|| candidate(1, 0)).flatten() {
            let tried = self.try_path(other, 1, true)?;
            if self.beats(&tried, &best, 0.2) {
                (best, view) = (tried, 1);
            }
        }
        let mut misses = 0;
        for next in (1..).map_while(|step| candidate(view, step).filter(|_| compare && own_setting_is_open(params))) {
            let tried = self.try_path(next, view, true)?;
            misses += 1;
            if self.beats(&tried, &best, 0.03) {
                (best, misses) = (tried, 0);
            }
            if params.method() == Method::Cone && misses == 2 {
                break;
            }
        }
        // An oriented cone has only its own rows' axes. With more features than rows, those fit the training rows alone, and
        // what tells the classes apart lies in the direction of an ellipsoid's tilt.
        let numbers = [given.c, given.c_positive, given.c_negative, given.nu];
        let free = given.method.is_none() && given.cones.is_none() && numbers == [None; 4];
        if free && compare && self.data.rows.width() > self.data.rows.len() {
            let round = ClassifierParams {
                method: Some(Method::Ellipsoid),
                compact: true,
                scale: self.views[view].0,
                ..given.clone()
            };
            let tried = self.try_path(round, view, true)?;
            if self.beats(&tried, &best, 0.1) {
                best = tried;
            }
        }
        if self.is_cut_short(params) {
            best.held_out =
                self.hold_out(&best.params, view, &[best.params.c.unwrap_or(1.0)], usize::MAX)?.swap_remove(0);
        }
        Ok(best)
    }

    /// Whether `new` is better by the given share of the error, and by more than a fraction of one row.
    fn beats(&self, new: &Choice, old: &Choice, share: f64) -> bool {
        new.error < (1.0 - share) * old.error - 0.25 / old.held_out.truth.len().max(1) as f64
    }

    fn is_cut_short(&self, params: &ClassifierParams) -> bool {
        params.method() == Method::Ksvm && self.data.rows.len() > KERNEL_SEARCH_ROWS
    }

    fn data(&self, view: usize) -> Data<'_> {
        Data { rows: self.views[view].1, ..self.data }
    }

    /// `params` with the scaling of `view` and the `step`-th candidate for the method's own setting.
    fn candidate(&self, params: &ClassifierParams, view: usize, step: usize) -> Option<ClassifierParams> {
        let mut settled = ClassifierParams { scale: self.views[view].0, ..params.clone() };
        match params.method() {
            _ if !own_setting_is_open(params) => {}
            Method::Cone => {
                let rows_of = |&class: &usize| self.data.ids.iter().filter(|&&id| id == class).count();
                let room = self.data.classes.iter().map(rows_of).max().unwrap_or(0) / ROWS_A_CONE;
                let joint = affordable_cones(self.data.ids.len() * self.data.rows.copies(), self.data.classes.len());
                let most = if self.data.costs.is_some() { joint.clamp(1, 8) } else { 32 };
                settled.cones = Some(1 << step).filter(|&cones| cones <= room.clamp(1, most));
                settled.cones?;
            }
            Method::OcEpcc => settled.nu = Some(*[DEFAULT_NU, 0.5].get(step)?),
            _ => settled.gamma = Some([1.0, 0.25, 3.0].get(step)? * 0.7 / self.data(view).spread()),
        }
        Some(settled)
    }

    /// The rising values of C to try, and the position of the one preferred. They follow the data's scale and weight.
    fn path(&self, params: &ClassifierParams, view: usize) -> (Vec<f64>, usize) {
        if has_c(params) {
            return (vec![params.c.unwrap_or(1.0)], 0);
        }
        let (spread, total) = (self.data(view).spread(), stats::total(self.data.weights));
        // Copies that share a slack count for less than they would apart, which a higher C makes up for.
        let weight = total / self.data.weights.len() as f64 / (self.data.rows.copies() as f64).sqrt();
        let (steps, unit, preferred): (&[f64], f64, usize) = match params.method() {
            Method::Cone if !self.data.has_negatives() => (&[1.0], 10.0, 0),
            Method::Cone if self.data.costs.is_some() => (&[0.3, 1.0, 3.0], 1.0 / weight, 1),
            _ if self.data.costs.is_some() => (&[0.03, 0.3, 3.0], 1.0 / (spread * weight), 1),
            Method::Cone => (&[0.1, 1.0, 10.0, 100.0], 1.0 / weight, 1),
            // A weaker ridge tells known classes apart better, which is all that folds can see, but lets unknown ones in.
            Method::OcEpcc => (&[0.3, 1.0, 3.0, 10.0], 1.0 / spread, 2),
            Method::Ksvm => (&[0.1, 1.0, 10.0, 100.0], 1.0 / weight, 2),
            Method::Svdd => (&[1.5, 3.0, 10.0, 100.0], self.data.classes.len() as f64 / total, 2),
            Method::Gepsvm => (&[1e-3, 0.1, 10.0, 1e3], 1.0 / (spread * weight), 2),
            Method::Additive => {
                (&[0.03, 0.3, 3.0, 30.0, 300.0], 1.0 / ((spread * self.data.rows.width() as f64).sqrt() * weight), 2)
            }
            _ => (&[0.01, 0.1, 1.0, 10.0, 100.0], 1.0 / (spread * weight), 2),
        };
        (steps.iter().map(|step| crate::select::two_digits(step * unit)).collect(), preferred)
    }

    /// The best C for otherwise settled `params`.
    fn try_path(&self, params: ClassifierParams, view: usize, compare: bool) -> Result<Choice> {
        let (mut cs, mut preferred) = self.path(&params, view);
        if !compare {
            (cs, preferred) = (vec![cs[preferred]], 0);
        }
        let most = if self.is_cut_short(&params) { KERNEL_SEARCH_ROWS } else { usize::MAX };
        let choice = |(held_out, &c): (HeldOut, &f64)| Choice {
            error: held_out.error(self.data.costs),
            held_out,
            params: ClassifierParams { c: Some(c), ..params.clone() },
        };
        let mut choices: Vec<Choice> =
            self.hold_out(&params, view, &cs, most)?.into_par_iter().zip(&cs).map(choice).collect();
        let mut order: Vec<usize> = (0..cs.len()).collect();
        order.sort_by_key(|step| step.abs_diff(preferred));
        let best = order
            .into_iter()
            .fold(preferred, |best, step| if self.beats(&choices[step], &choices[best], 0.02) { step } else { best });
        Ok(choices.swap_remove(best))
    }

    /// Held-out scores for each of `cs`, from models trained on at most about `most` rows.
    fn hold_out(&self, params: &ClassifierParams, view: usize, cs: &[f64], most: usize) -> Result<Vec<HeldOut>> {
        let (data, n) = (self.data(view), self.data.ids.len());
        let mut sizes = vec![0; data.ids.iter().max().map_or(0, |id| id + 1)];
        data.ids.iter().for_each(|&id| sizes[id] += 1);
        let fold_of = stratified_folds(data.ids, FOLDS, params.seed);
        let folds = (FOLDS * ENOUGH_HELD_OUT).div_ceil(n).min(FOLDS);
        let quick = ClassifierParams {
            tolerance: params.tolerance.max(if data.costs.is_some() { 0.1 } else { 0.03 }),
            max_passes: params.max_passes.min(if data.costs.is_some() { 50 } else { 300 }),
            ..params.clone()
        };
        let task = self.monitor.begin(Stage::trying(params.describe()), folds * data.classes.len());
        let run = |fold: usize| {
            // A class's only row has to stay in training.
            let (test, mut train): (Vec<usize>, Vec<usize>) =
                (0..n).partition(|&i| fold_of[i] == fold && sizes[data.ids[i]] > 1);
            if train.len() > most {
                train.sort_by_key(|&i| data.ids[i]);
                let step = train.len().div_ceil(most);
                train = train
                    .chunk_by(|&a, &b| data.ids[a] == data.ids[b])
                    .flat_map(|class| class.iter().copied().step_by(step))
                    .collect();
            }
            let (rows, ids, weights) =
                (Subset::new(data.rows, &train), gather(data.ids, &train), gather(data.weights, &train));
            let held = Subset::new(data.rows, &test);
            let score = |path: Path| {
                score_rows(
                    &path.iter().map(|step| &step.0).collect::<Vec<_>>(),
                    &Copies::in_turn(&held),
                    &[],
                    self.monitor,
                )
            };
            let (by_class, _) = Data { rows: &rows, ids: &ids, weights: &weights, ..data }.fit(
                &quick,
                cs,
                &task,
                self.monitor,
                score,
            )?;
            let at = |step: usize| {
                (0..test.len()).flat_map(|i| by_class.iter().map(move |scores| scores[i * cs.len() + step])).collect()
            };
            Ok(((0..cs.len()).map(at).collect::<Vec<Vec<f32>>>(), test))
        };
        let results = (0..folds).into_par_iter().map(run).collect::<Result<Vec<_>>>()?;
        let tested: Vec<usize> = results.iter().flat_map(|(_, test)| test).copied().collect();
        let collect = |step: usize| HeldOut {
            classes: data.classes.len(),
            scores: results.iter().flat_map(|(scores, _)| &scores[step]).copied().collect(),
            truth: tested.iter().map(|&i| data.classes.binary_search(&data.ids[i]).ok()).collect(),
            counts: gather(self.counts, &tested),
            weights: gather(data.weights, &tested),
        };
        Ok((0..cs.len()).map(collect).collect())
    }
}
