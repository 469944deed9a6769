//! Choosing what the user left open, on held-out folds of the training rows.
//!
//! The search goes one setting at a time: the scaling, the weight of neighbours, the method's own setting (cones, γ or
//! ν), and last the method. Each candidate is tried along a whole warm-started path of C.

use super::calibrate::HeldOut;
use super::neighbours::Neighbourhood;
use super::trials::Trials;
use crate::methods::{CRange, ClassifierParams, Data, Method};
use crate::scaling::Scale;
use crate::select::{self, Best, Groups, Margin, Split, Trial};
use crate::{Error, Monitor, Result, Rows};
use rayon::prelude::*;

// By what share of the error a later candidate must win. The more a choice can harm the rejection of unknown classes,
// which folds cannot see, the more it has to show.
const SHARE_FOR_C: f64 = 0.02;
const SHARE_FOR_OWN_SETTING: f64 = 0.03;
const SHARE_FOR_METHOD: f64 = 0.1;
const SHARE_FOR_SCALING: f64 = 0.2;
/// A lighter weight of neighbours rejects less well, and is only for classes that overlap. It must save this much.
const AMOUNT_FOR_NEIGHBOURS: f64 = 0.005;
/// Every candidate must also win by this much of one held-out row.
const MIN_ROWS_TO_WIN: f64 = 0.25;

/// With fewer classes, hiding one leaves nothing to tell apart.
const MIN_CLASSES_TO_HIDE_ONE: usize = 3;
/// One hidden class stands for many unknown ones, so the error without it counts this much less.
const WEIGHT_OF_KNOWN_ERROR: f64 = 0.25;
/// The fewer the classes, the less they show of what else there is. A larger C must save this much over their number.
const AMOUNT_FOR_C_OVER_CLASSES: f64 = 0.1;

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
    /// `None` without neighbours.
    pub neighbourhood: Option<Neighbourhood>,
}

pub struct Search<'a> {
    /// One for each scaling that is allowed, the preferred one first.
    pub views: &'a [View<'a>],
    /// The weights of neighbours that are allowed, the preferred one first; empty without neighbours.
    pub neighbour_weights: &'a [f64],
    pub data: Data<'a>,
    /// How many rows each stands for.
    pub counts: &'a [f32],
    /// The rows that are held out together.
    pub groups: &'a Groups,
    /// Whether each row is only ever held out.
    pub outliers: &'a [bool],
    pub monitor: Monitor<'a>,
}

/// A view on the folds that candidates are compared on.
struct Comparison<'a> {
    view: View<'a>,
    trials: Trials<'a>,
    splits: Vec<Split>,
    /// What neighbours of weight 1 take off each held-out score; empty without them.
    neighbour_costs: Vec<f32>,
}

/// Whether `params` leave anything but the scaling to be chosen.
pub fn is_open(params: &ClassifierParams) -> bool {
    !params.has_c() || params.method().definition().has_open_setting(params)
}

/// Takes `weight` times the `costs` off the scores.
fn subtract_costs(held_out: &mut HeldOut, costs: &[f32], weight: f64) {
    for (score, cost) in held_out.scores.iter_mut().zip(costs) {
        *score = (*score - weight as f32 * cost).clamp(f32::MIN, f32::MAX);
    }
}

fn margin(share: f64, held_out: &HeldOut) -> Margin {
    Margin { share, amount: MIN_ROWS_TO_WIN / held_out.truth.len().max(1) as f64 }
}

/// Says whether `trial` took the place of `best`.
fn challenge(best: &mut Best<Choice>, trial: Trial<Choice>, share: f64) -> bool {
    let margin = margin(share, &trial.candidate.held_out);
    best.challenge(trial, margin)
}

impl<'a> Search<'a> {
    /// Settles `given`. Without negatives nothing can be compared, and each setting takes its first candidate.
    pub fn run(&self, given: &ClassifierParams) -> Result<Choice> {
        let neighbours = self.neighbour_weights.first().copied().or(given.neighbours);
        let params = ClassifierParams { method: Some(given.method()), neighbours, ..given.clone() };
        let method = params.method().definition();
        let mut comparison = self.comparison(self.views[0], &params)?;
        let mut best = Best::new(comparison.try_first(&params)?);

        if self.data.has_negatives() {
            if let Some(&view) = self.views.get(1) {
                let other = self.comparison(view, &params)?;
                if challenge(&mut best, other.try_first(&params)?, SHARE_FOR_SCALING) {
                    comparison = other;
                }
            }

            for &weight in self.neighbour_weights.iter().skip(1) {
                let trial = comparison.try_neighbour_weight(&best.get().candidate, weight);
                let Margin { amount, .. } = margin(0.0, &trial.candidate.held_out);
                best.challenge(trial, Margin::amount(amount + AMOUNT_FOR_NEIGHBOURS));
            }

            let params = ClassifierParams { neighbours: best.get().candidate.params.neighbours, ..params };
            let mut misses = 0;
            for candidate in comparison.candidates(&params).into_iter().skip(1) {
                let wins = challenge(&mut best, comparison.try_path(candidate)?, SHARE_FOR_OWN_SETTING);
                misses = if wins { 0 } else { misses + 1 };
                if misses == method.patience(&params) {
                    break;
                }
            }

            if let Some(candidate) = self.other_method(given, comparison.view) {
                // Like the cones that it is compared with, it is tried on the known classes alone.
                let mut trial = comparison.try_path(ClassifierParams { accept: None, ..candidate })?;
                trial.candidate.params.accept = given.accept;
                challenge(&mut best, trial, SHARE_FOR_METHOD);
            }
        }
        comparison.hold_out_enough(best.into_trial().candidate)
    }

    fn comparison(&self, view: View<'a>, params: &ClassifierParams) -> Result<Comparison<'a>> {
        let data = Data { rows: view.rows, ..self.data };
        let trials = Trials {
            data,
            counts: self.counts,
            groups: self.groups,
            outliers: self.outliers,
            seed: params.seed,
            monitor: self.monitor,
        };
        let splits = trials.splits(0..trials.folds_to_compare(), params.method().definition().max_search_rows());
        Comparison::new(view, trials, splits)
    }

    /// An oriented cone has only its own rows' axes. With more features than rows, those fit the training rows alone,
    /// and what tells the classes apart lies in the direction of an ellipsoid's tilt.
    fn other_method(&self, given: &ClassifierParams, view: View<'_>) -> Option<ClassifierParams> {
        let numbers = [given.c, given.c_positive, given.c_negative, given.nu, given.neighbours];
        let is_free = given.method.is_none() && given.cones.is_none() && numbers.iter().all(Option::is_none);
        let is_wide = self.data.rows.width() > self.data.rows.len();
        let ellipsoid =
            ClassifierParams { method: Some(Method::Ellipsoid), compact: true, scale: view.scale, ..given.clone() };
        (is_free && is_wide).then_some(ellipsoid)
    }
}

impl<'a> Comparison<'a> {
    fn new(view: View<'a>, trials: Trials<'a>, splits: Vec<Split>) -> Result<Self> {
        let costs = view.neighbourhood.map(|neighbourhood| trials.neighbour_costs(neighbourhood, &splits));
        Ok(Self { view, neighbour_costs: costs.transpose()?.unwrap_or_default(), trials, splits })
    }

    /// `params` with this scaling, and each candidate for the method's own setting.
    fn candidates(&self, params: &ClassifierParams) -> Vec<ClassifierParams> {
        let method = params.method().definition();
        let scaled = ClassifierParams { scale: self.view.scale, ..params.clone() };
        if method.has_open_setting(params) { method.candidates(&scaled, &self.trials.data) } else { vec![scaled] }
    }

    /// The rising values of C to try, and the position of the one preferred.
    fn c_path(&self, params: &ClassifierParams) -> (Vec<f64>, usize) {
        if params.has_c() {
            return (vec![params.settled_c()], 0);
        }
        let CRange { steps, unit, preferred } = params.method().definition().c_range(params, &self.trials.data);
        let cs = select::c_path(None, steps.iter().map(|step| step * unit));
        if self.trials.data.has_negatives() { (cs, preferred) } else { (vec![cs[preferred]], 0) }
    }

    /// Held-out scores for each of `cs`.
    fn hold_out(&self, params: &ClassifierParams, cs: &[f64]) -> Result<Vec<HeldOut>> {
        let mut path = self.trials.hold_out(params, cs, &self.splits)?;
        for held_out in &mut path {
            subtract_costs(held_out, &self.neighbour_costs, params.neighbours.unwrap_or(0.0));
        }
        Ok(path)
    }

    fn try_first(&self, params: &ClassifierParams) -> Result<Trial<Choice>> {
        self.try_path(self.candidates(params).swap_remove(0))
    }

    /// The best C for otherwise settled `params`.
    fn try_path(&self, params: ClassifierParams) -> Result<Trial<Choice>> {
        let (cs, mut preferred) = self.c_path(&params);
        let path = self.hold_out(&params, &cs)?;
        let mut errors: Vec<f64> = path.par_iter().map(|held_out| held_out.error(self.trials.data.costs)).collect();
        let mut margin = margin(SHARE_FOR_C, &path[0]);
        if self.hides_a_class(&params) {
            let with_unknowns = self.trials.errors_with_a_class_hidden(&params, &cs, &self.splits)?;
            for (error, with_unknowns) in errors.iter_mut().zip(with_unknowns) {
                *error = WEIGHT_OF_KNOWN_ERROR * *error + with_unknowns;
            }
            preferred = 0;
            margin.amount += AMOUNT_FOR_C_OVER_CLASSES / self.trials.data.classes.len() as f64;
        }
        let trial = |((held_out, error), &c): ((HeldOut, f64), &f64)| Trial {
            candidate: Choice { held_out, params: ClassifierParams { c: Some(c), ..params.clone() } },
            error,
        };
        let trials = path.into_iter().zip(errors).zip(&cs).map(trial).collect();
        let best = select::best_of(select::outwards_from(preferred, trials), margin);
        best.ok_or_else(|| Error::Setting("there is no value of C to try".into()))
    }

    /// Rows of the known classes favour a large C, which leaves a class open wherever no negative lay. So a model that
    /// is to reject is also tried with a class hidden, and the smallest C is preferred.
    fn hides_a_class(&self, params: &ClassifierParams) -> bool {
        let data = &self.trials.data;
        let can_hide = data.classes.len() >= MIN_CLASSES_TO_HIDE_ONE && data.costs.is_none();
        let may_stay_open = params.accept.is_some() && !params.method().definition().closes_by_itself();
        can_hide && may_stay_open
    }

    fn try_neighbour_weight(&self, Choice { params, held_out }: &Choice, weight: f64) -> Trial<Choice> {
        let mut held_out = held_out.clone();
        subtract_costs(&mut held_out, &self.neighbour_costs, weight - params.neighbours.unwrap_or(0.0));
        let params = ClassifierParams { neighbours: Some(weight), ..params.clone() };
        Trial { error: held_out.error(self.trials.data.costs), candidate: Choice { params, held_out } }
    }

    /// Thresholds need more held-out rows than comparisons do, from models that saw nearly all of the rest.
    fn hold_out_enough(self, mut choice: Choice) -> Result<Choice> {
        let was_thinned = self.trials.data.rows.len() > choice.params.method().definition().max_search_rows();
        if was_thinned {
            choice.held_out = HeldOut::default();
        }
        let first_new = if was_thinned { 0 } else { self.splits.len() };
        let splits = self.trials.splits(first_new..self.trials.folds_for_thresholds(), usize::MAX);
        if !splits.is_empty() {
            let more = Comparison::new(self.view, self.trials, splits)?;
            choice.held_out.append(more.hold_out(&choice.params, &[choice.params.settled_c()])?.swap_remove(0));
        }
        Ok(choice)
    }
}
