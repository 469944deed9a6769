//! The ranking SVM (Joachims, 2002 and 2006), with any lift.
//!
//! ```text
//! minimise  ½‖w‖² + (C/n) Σ_queries Σ_pairs max(0, 1 − w·(φ(better) − φ(worse)))
//! ```
//!
//! Each query is one sample of the structured solver, whose most violated constraint is the sum over its short pairs.

mod pairs;

pub use pairs::{Preferences, RankingScores};

use crate::methods::{ClassifierParams, Data, Fitted, Method, Path, Scorer, score_rows, spread_of_classes};
use crate::rows::MAX_WIDTH;
use crate::scaling::{self, Scale, Scaling};
use crate::select::{self, Folds, Margin, Trial};
use crate::solver::Report;
use crate::structured::Psi;
use crate::structured::emissions::{Emissions, OwnClass};
use crate::structured::solver::{Effort, Oracle, Solver};
use crate::{Error, Monitor, Result, Rows, Stage, require};
use pairs::{Query, Shortfalls};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const FOLDS: usize = 5;
/// Folds stop being added once this many rows are held out.
const MIN_HELD_OUT_ROWS: usize = 10_000;
/// Values of C, in units of one over the rows' spread. They are high because C weighs a mean, and not a sum.
const C_STEPS: [f64; 6] = [10.0, 30.0, 100.0, 300.0, 1e3, 3e3];
/// How many fewer swapped pairs justify a higher C, or a cone.
const MIN_GAIN: Margin = Margin::share(0.005);
/// Candidates are told apart long before their solvers converge.
const QUICK_TOLERANCE: f64 = 0.02;
const QUICK_PASSES: usize = 100;
/// An oracle sorts a whole query, which is worth this many sweeps over the cached constraints.
const SWEEPS: usize = 10;
/// A query is scored in parallel in runs of this many rows.
const ROWS_PER_THREAD: usize = 4096;

/// How to train a [`Ranker`]. What is left as `None` or `Auto` is chosen from the training queries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RankerParams {
    /// The lift: `svm` (linear), `epcc`, `cone`, `pcc`, `ellipsoid` or `additive`. The choice is between the first two.
    pub method: Option<Method>,
    /// The cost of the mean over the queries, as in SVM-rank.
    pub c: Option<f64>,
    /// Divide each query's loss by its number of pairs, so that long queries do not drown the others. On by default.
    pub normalise: bool,
    /// Scaling of the columns.
    pub scale: Scale,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the queries.
    pub max_passes: usize,
    /// Seeds folds and the solver.
    pub seed: u64,
}

impl Default for RankerParams {
    fn default() -> Self {
        Self { method: None, c: None, normalise: true, scale: Scale::Auto, tolerance: 0.01, max_passes: 1000, seed: 0 }
    }
}

/// A trained ranker. [`RankerParams::fit`] makes one.
#[derive(Clone, Debug)]
pub struct Ranker(RankerParts);

/// The fields of a [`Ranker`], for saving it.
#[derive(Clone, Debug)]
pub struct RankerParts {
    /// The settings that it was trained with.
    pub params: RankerParams,
    /// The number of features.
    pub width: usize,
    /// What each column is multiplied by; empty without scaling.
    pub factors: Vec<f32>,
    /// The ranking function.
    pub scorer: Scorer,
    /// How the solver ended.
    pub report: Report,
    /// The mean share of swapped pairs on the folds that chose the settings.
    pub held_out_swapped: Option<f64>,
}

/// A query's cut is the mean over all its pairs, so that its loss is at most 1 however long it is.
struct Queries<'a> {
    emissions: Emissions<'a>,
    queries: &'a [Query],
}

impl Oracle for Queries<'_> {
    fn samples(&self) -> usize {
        self.queries.len()
    }

    fn dim(&self) -> usize {
        self.emissions.prior().len()
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let query = &self.queries[i];
        let score = |rows: &[usize]| {
            let emissions = self.emissions.scores(rows.iter().copied(), w, OwnClass::Free);
            emissions.into_iter().map(|emission| emission.score)
        };
        let scores: Vec<f32> = query.rows.par_chunks(ROWS_PER_THREAD).flat_map_iter(score).collect();
        let Shortfalls { counts, total } = query.shortfalls(&scores, 1.0);
        for (&row, count) in query.rows.iter().zip(counts).filter(|(_, count)| *count != 0.0) {
            self.emissions.add(row, 0, (count / query.pairs) as f32, psi);
        }
        Ok(total / query.pairs)
    }

    fn is_constrained(&self) -> bool {
        self.emissions.is_constrained()
    }

    fn project(&self, w: &mut [f32]) {
        self.emissions.project(w);
    }
}

/// The rows as two classes: those graded above their query's mean, round which a cone is built, and the rest.
fn sides(rows: usize, queries: &[Query]) -> Vec<usize> {
    let mut ids = vec![0; rows];
    for query in queries.iter().filter(|query| query.pairs > 0.0) {
        let top = query.grades.iter().copied().fold(f64::MIN, f64::max);
        let mean = (query.grades.iter().sum::<f64>() / query.rows.len() as f64).min(top);
        for (&row, &grade) in query.rows.iter().zip(&query.grades) {
            if grade >= mean {
                ids[row] = 1;
            }
        }
    }
    ids
}

/// The preferences to train on, and those to test on.
struct Fold {
    train: Preferences,
    test: Preferences,
}

/// Folds of whole queries; where there are too few, each query is dealt out row by row.
fn folds(preferences: &Preferences, seed: u64) -> Vec<Fold> {
    let Preferences { queries, graded } = preferences;
    let rows: usize = queries.iter().map(|query| query.rows.len()).sum();
    let by_query = queries.len() >= 2 * FOLDS || !graded;
    let folds = Folds::random(if by_query { queries.len() } else { rows }, FOLDS, seed);
    let side = |is_in: &dyn Fn(usize) -> bool| {
        let queries = if by_query {
            (0..queries.len()).filter(|&k| is_in(k)).map(|k| queries[k].clone()).collect()
        } else {
            queries.iter().map(|query| query.only(is_in)).collect()
        };
        Preferences { queries, graded: false }
    };
    let fold = |fold: usize| Fold { train: side(&|k| folds.of(k) != fold), test: side(&|k| folds.of(k) == fold) };
    let all = (0..select::folds_to_run(FOLDS, rows, MIN_HELD_OUT_ROWS)).map(fold);
    all.filter(|fold| fold.train.has_pairs() && fold.test.has_pairs()).collect()
}

impl RankerParams {
    fn lift(&self) -> ClassifierParams {
        ClassifierParams {
            method: self.method.or(Some(Method::Svm)),
            c: self.c,
            tolerance: self.tolerance,
            max_passes: self.max_passes,
            seed: self.seed,
            ..Default::default()
        }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.lift().method().require_among(&Method::joint(), "a ranker")?;
        self.lift().check()
    }

    /// What a query's loss, which is a mean over its pairs, is multiplied by.
    fn weight_of(&self, query: &Query) -> f64 {
        if self.normalise { query.pairs.min(1.0) } else { query.pairs }
    }

    fn path(&self, rows: &dyn Rows, queries: &[Query], cs: &[f64], monitor: Monitor<'_>) -> Result<Path> {
        let ids = sides(rows.len(), queries);
        let weights = vec![1.0; rows.len()];
        let data = Data { rows, ids: &ids, weights: &weights, classes: &[1], costs: None };
        let oracle = Queries { emissions: Emissions::new(data, &self.lift(), monitor)?, queries };
        let effort = Effort { sweeps: SWEEPS, ..Effort::new(queries.len(), self.tolerance, self.max_passes) };
        let mut solver = Solver::new(&oracle, self.seed);
        let fit = |&c: &f64| {
            let cost = |i: usize| c / queries.len() as f64 * self.weight_of(&queries[i]);
            let outcome = solver.solve(cost, effort, Stage::training("the ranker"), monitor)?;
            let scorer = oracle.emissions.scorers(&outcome.weights).swap_remove(0).without_bias();
            Ok(Fitted { scorer, report: outcome.report })
        };
        cs.iter().map(fit).collect()
    }

    fn c_path(&self, rows: &dyn Rows, queries: &[Query]) -> Vec<f64> {
        let mean_pairs = queries.iter().map(|query| query.pairs).sum::<f64>() / queries.len() as f64;
        let weight = if self.normalise { 1.0 } else { mean_pairs };
        // An oriented cone's lift has a fixed scale.
        let is_oriented = self.method == Some(Method::Cone);
        let spread = if is_oriented { 1.0 } else { spread_of_classes(rows, &vec![0; rows.len()]) };
        let unit = 1.0 / weight / spread;
        select::c_path(self.c, C_STEPS.map(|step| step * unit))
    }

    /// The method and C with the fewest swapped pairs on held-out queries, and that share.
    fn settle(&self, rows: &dyn Rows, preferences: &Preferences, monitor: Monitor<'_>) -> Result<(Self, Option<f64>)> {
        let methods = self.method.map_or(vec![Method::Svm, Method::Epcc], |method| vec![method]);
        let candidates: Vec<Self> = methods.into_iter().map(|m| Self { method: Some(m), ..self.clone() }).collect();
        let is_settled = self.method.is_some() && self.c.is_some();
        let folds = if is_settled { Vec::new() } else { folds(preferences, self.seed) };
        let mut trials = Vec::new();
        if !folds.is_empty() {
            for candidate in &candidates {
                trials.extend(candidate.try_path(
                    rows,
                    &candidate.c_path(rows, &preferences.queries),
                    &folds,
                    monitor,
                )?);
            }
        }
        if let Some(best) = select::best_of(trials, MIN_GAIN) {
            return Ok((best.candidate, Some(best.error)));
        }
        let cs = candidates[0].c_path(rows, &preferences.queries);
        Ok((Self { c: Some(cs[cs.len() / 2]), ..candidates[0].clone() }, None))
    }

    /// These settings with each of `cs`, and the mean share of held-out pairs that they swap.
    fn try_path(&self, rows: &dyn Rows, cs: &[f64], folds: &[Fold], monitor: Monitor<'_>) -> Result<Vec<Trial<Self>>> {
        let progress = monitor.begin(Stage::trying(self.lift().method().to_string()), folds.len());
        let quick = Self {
            tolerance: self.tolerance.max(QUICK_TOLERANCE),
            max_passes: self.max_passes.min(QUICK_PASSES),
            ..self.clone()
        };
        let run = |fold: &Fold| {
            let mut shares = Vec::new();
            for fitted in quick.path(rows, &fold.train.queries, cs, monitor.muted())? {
                let scores = score_rows([&fitted.scorer], rows, &[], monitor)?;
                shares.push(fold.test.evaluate(&scores)?.swapped_share.unwrap_or(0.0));
            }
            progress.step()?;
            Ok(shares)
        };
        let by_fold: Vec<Vec<f64>> = folds.par_iter().map(run).collect::<Result<_>>()?;
        let trial = |step: usize| Trial {
            candidate: Self { c: Some(cs[step]), ..self.clone() },
            error: by_fold.iter().map(|shares| shares[step]).sum::<f64>() / folds.len() as f64,
        };
        Ok((0..cs.len()).map(trial).collect())
    }

    /// Trains a score that follows the `preferences` among the `rows`.
    pub fn fit(&self, rows: &dyn Rows, preferences: &Preferences, monitor: Monitor<'_>) -> Result<Ranker> {
        self.check()?;
        preferences.check(rows.len())?;
        require!(
            preferences.has_pairs(),
            Data,
            "no query has two rows of different grades, so there is no order to learn"
        );
        let Scaling { scale, factors, rows } = Scaling::by_rule(rows, self.scale)?;
        let rows = &*rows;
        let (params, held_out_swapped) = Self { scale, ..self.clone() }.settle(rows, preferences, monitor)?;
        let cs = [params.lift().settled_c()];
        let Fitted { scorer, report } = params.path(rows, &preferences.queries, &cs, monitor)?.swap_remove(0);
        report.warn(monitor);
        Ok(Ranker(RankerParts { params, width: rows.width(), factors, scorer, report, held_out_swapped }))
    }
}

impl Ranker {
    /// Its weights, if its method is linear or one of the paper's cones.
    pub fn weights(&self) -> Option<crate::methods::Weights> {
        crate::methods::Weights::of(&self.0.scorer, &self.0.factors)
    }

    /// The settings it was trained with, including those that were chosen.
    pub fn params(&self) -> &RankerParams {
        &self.0.params
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// How the solver ended.
    pub fn report(&self) -> Report {
        self.0.report
    }

    /// The mean share of swapped pairs on the folds that chose the settings, if there were any.
    pub fn held_out_swapped(&self) -> Option<f64> {
        self.0.held_out_swapped
    }

    /// Each row's score. Higher comes first; scores are comparable only within a query.
    pub fn predict(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        Error::check_width(self.0.width, rows.width())?;
        score_rows([&self.0.scorer], rows, &self.0.factors, monitor)
    }
}

impl From<Ranker> for RankerParts {
    fn from(model: Ranker) -> Self {
        model.0
    }
}

impl TryFrom<RankerParts> for Ranker {
    type Error = Error;

    /// Checks that the parts fit together, so that using the model cannot panic.
    fn try_from(parts: RankerParts) -> Result<Self> {
        let RankerParts { width, factors, scorer, .. } = &parts;
        let takes_rows = (1..=MAX_WIDTH).contains(width) && scaling::factors_fit(factors, *width);
        require!(takes_rows && scorer.fits(*width), Model, "its weights have the wrong shape");
        Ok(Self(parts))
    }
}
