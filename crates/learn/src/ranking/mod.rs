//! The ranking SVM (Joachims, 2002 and 2006), with any lift.
//!
//! ```text
//! minimise  ½‖w‖² + (C/n) Σ_queries Σ_pairs max(0, 1 − w·(φ(better) − φ(worse)))
//! ```
//!
//! Each query is one sample of the structured solver, whose most violated constraint is the sum over its short pairs.

mod pairs;

pub use pairs::{Preferences, RankingScores};

use crate::Stage;
use crate::classifier::data::Data;
use crate::classifier::scaling::Scaling;
use crate::classifier::scorer::{Scorer, score_rows};
use crate::classifier::{ClassifierParams, MAX_WIDTH, Method, Scale};
use crate::labels::stratified_folds;
use crate::solver::Report;
use crate::structured::Psi;
use crate::structured::emissions::{Emissions, LIFTS};
use crate::structured::solver::{Effort, Oracle, Solver};
use crate::{Error, Monitor, Result, Rows, require, stats};
use pairs::Query;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranker {
    params: RankerParams,
    width: usize,
    #[serde(with = "crate::tensor")]
    factors: Vec<f32>,
    scorer: Scorer,
    report: Report,
    held_out_swapped: Option<f64>,
}

#[doc(hidden)]
pub struct RankerParts {
    pub params: RankerParams,
    pub width: usize,
    pub factors: Vec<f32>,
    pub scorer: Scorer,
    pub report: Report,
    pub held_out_swapped: Option<f64>,
}

#[doc(hidden)]
impl Ranker {
    pub fn from_parts(parts: RankerParts) -> Self {
        let RankerParts { params, width, factors, scorer, report, held_out_swapped } = parts;
        Self { params, width, factors, scorer, report, held_out_swapped }
    }

    pub fn into_parts(self) -> RankerParts {
        let Self { params, width, factors, scorer, report, held_out_swapped } = self;
        RankerParts { params, width, factors, scorer, report, held_out_swapped }
    }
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
        let score =
            |rows: &[usize]| self.emissions.scores(rows.iter().copied(), w, false).into_iter().map(|score| score.0);
        let (counts, total) =
            query.shortfalls(&query.rows.par_chunks(4096).flat_map_iter(score).collect::<Vec<_>>(), 1.0);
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
        query.rows.iter().zip(&query.grades).filter(|(_, grade)| **grade >= mean).for_each(|(&row, _)| ids[row] = 1);
    }
    ids
}

/// Folds of whole queries; where there are too few, each query is dealt out row by row.
fn folds(preferences: &Preferences, seed: u64) -> Vec<[Preferences; 2]> {
    const FOLDS: usize = 5;
    let Preferences { queries, graded } = preferences;
    let rows: usize = queries.iter().map(|query| query.rows.len()).sum();
    let by_query = queries.len() >= 2 * FOLDS || !graded;
    let fold_of = stratified_folds(&vec![0; if by_query { queries.len() } else { rows }], FOLDS, seed);
    let side = |fold: usize, held: bool| {
        let own = |k: usize| (fold_of[k] == fold) == held;
        let queries = match by_query {
            true => queries.iter().enumerate().filter(|(k, _)| own(*k)).map(|(_, query)| query.clone()).collect(),
            false => queries.iter().map(|query| query.only(own)).collect(),
        };
        Preferences { queries, graded: false }
    };
    let able = |sides: &[Preferences; 2]| sides.iter().all(|side| side.queries.iter().any(|query| query.pairs > 0.0));
    (0..(FOLDS * 10_000).div_ceil(rows).min(FOLDS))
        .map(|fold| [side(fold, false), side(fold, true)])
        .filter(able)
        .collect()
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
        self.lift().method().require_among(&LIFTS, "a ranker")?;
        self.lift().check()
    }

    fn path(
        &self,
        rows: &dyn Rows,
        queries: &[Query],
        cs: &[f64],
        monitor: Monitor<'_>,
    ) -> Result<Vec<(Scorer, Report)>> {
        let (ids, weights) = (sides(rows.len(), queries), vec![1.0; rows.len()]);
        let data = Data { rows, ids: &ids, weights: &weights, classes: &[1], costs: None };
        let oracle = Queries { emissions: Emissions::new(data, &self.lift(), monitor)?, queries };
        let effort = Effort { sweeps: 10, ..Effort::new(queries.len(), self.tolerance, self.max_passes) };
        let mut solver = Solver::new(&oracle, self.seed);
        let fit = |&c: &f64| {
            let cost = |i: usize| {
                c / queries.len() as f64 * if self.normalise { queries[i].pairs.min(1.0) } else { queries[i].pairs }
            };
            let outcome = solver.solve(cost, effort, Stage::training("the ranker"), monitor)?;
            Ok((oracle.emissions.scorers(&outcome.weights).swap_remove(0).without_bias(), outcome.report))
        };
        cs.iter().map(fit).collect()
    }

    /// The method and C with the fewest swapped pairs on held-out queries, and that share.
    fn settle(&self, rows: &dyn Rows, preferences: &Preferences, monitor: Monitor<'_>) -> Result<(Self, Option<f64>)> {
        let queries = &preferences.queries;
        let folds = if self.method.is_some() && self.c.is_some() { Vec::new() } else { folds(preferences, self.seed) };
        let (ids, weights) = (vec![0; rows.len()], vec![1.0; rows.len()]);
        let spread = Data { rows, ids: &ids, weights: &weights, classes: &[], costs: None }.spread();
        let pairs = if self.normalise {
            1.0
        } else {
            queries.iter().map(|query| query.pairs).sum::<f64>() / queries.len() as f64
        };
        let mut best: Option<(Self, f64)> = None;
        for method in self.method.map_or(vec![Method::Svm, Method::Epcc], |method| vec![method]) {
            let unit = 1.0 / pairs / if method == Method::Cone { 1.0 } else { spread };
            let cs = self.c.map_or_else(
                || [10.0, 30.0, 100.0, 300.0, 1e3, 3e3].map(|step| crate::select::two_digits(step * unit)).to_vec(),
                |c| vec![c],
            );
            let params = Self { method: Some(method), c: Some(cs[cs.len() / 2]), ..self.clone() };
            if folds.is_empty() {
                return Ok((params, None));
            }
            let task = monitor.begin(Stage::trying(method.to_string()), folds.len());
            let quick =
                Self { tolerance: self.tolerance.max(0.02), max_passes: self.max_passes.min(100), ..params.clone() };
            let run = |[train, test]: &[Preferences; 2]| {
                let swapped = |(scorer, _): &(Scorer, Report)| {
                    Ok(test.evaluate(&score_rows(&[scorer], rows, &[], monitor)?)?.swapped_share.unwrap_or(0.0))
                };
                let shares = quick
                    .path(rows, &train.queries, &cs, monitor.muted())?
                    .iter()
                    .map(swapped)
                    .collect::<Result<Vec<f64>>>()?;
                task.step().map(|()| shares)
            };
            let shares = folds.par_iter().map(run).collect::<Result<Vec<_>>>()?;
            for (step, &c) in cs.iter().enumerate() {
                let share = shares.iter().map(|fold| fold[step]).sum::<f64>() / folds.len() as f64;
                if best.as_ref().is_none_or(|best| share < 0.995 * best.1) {
                    best = Some((Self { c: Some(c), ..params.clone() }, share));
                }
            }
        }
        Ok(best.map_or_else(|| (self.clone(), None), |(params, share)| (params, Some(share))))
    }

    /// Trains a score that follows the `preferences` among the `rows`.
    pub fn fit(&self, rows: &dyn Rows, preferences: &Preferences, monitor: Monitor<'_>) -> Result<Ranker> {
        self.check().and(preferences.check(rows.len()))?;
        require!(
            preferences.queries.iter().any(|query| query.pairs > 0.0),
            Data,
            "no query has two rows of different grades, so there is no order to learn"
        );
        let Scaling { scale, factors, rows } = Scaling::by_rule(rows, self.scale)?;
        let rows = &*rows;
        let (params, held_out_swapped) = Self { scale, ..self.clone() }.settle(rows, preferences, monitor)?;
        let (scorer, report) =
            params.path(rows, &preferences.queries, &[params.c.unwrap_or(1.0)], monitor)?.swap_remove(0);
        report.warn(monitor);
        Ok(Ranker { params, width: rows.width(), factors, scorer, report, held_out_swapped })
    }
}

impl Ranker {
    /// The settings it was trained with, including those that were chosen.
    pub fn params(&self) -> &RankerParams {
        &self.params
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How the solver ended.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The mean share of swapped pairs on the folds that chose the settings, if there were any.
    pub fn held_out_swapped(&self) -> Option<f64> {
        self.held_out_swapped
    }

    /// Each row's score. Higher comes first; scores are comparable only within a query.
    pub fn predict(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        Error::check_width(self.width, rows.width())?;
        score_rows(&[&self.scorer], rows, &self.factors, monitor)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        let whole = (1..=MAX_WIDTH).contains(&self.width) && [0, self.width].contains(&self.factors.len());
        require!(whole && self.scorer.fits(self.width), Model, "its weights have the wrong shape");
        Ok(())
    }
}
