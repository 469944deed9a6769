//! Program (3) over rows that are split among machines. Each shard sums its losses and their gradient at the weights
//! that it is sent; whoever adds those up can minimise with any smooth method, and bound the optimum from the same
//! sums.
//!
//! The hinge is rounded over a `width`, which the caller shrinks. The slopes of the rounded loss are feasible
//! multipliers of the true one, so the bound always holds for the true objective.

use super::{Class, Classifier};
use crate::lift::Lift;
use crate::methods::{AnyLift, ClassifierParams, Method, Scorer};
use crate::rows::for_each_row;
use crate::scaling::Scale;
use crate::solver::{Loss, Report, relative_gap};
use crate::{Error, Result, Rows, kernels, require};
use rayon::prelude::*;

/// Runs of this many rows are summed in single precision, which is fast, and added up in double precision.
const ROWS_PER_RUN: usize = 64;
/// The sums that follow `α·φ`: `α`, the true loss, the rounded loss and `α²`.
const SCALAR_SUMS: usize = 4;

/// How the minimisation for one class ended.
#[non_exhaustive]
pub struct ClassOutcome {
    /// The class.
    pub name: String,
    /// The number of its rows.
    pub rows: f64,
    /// The true objective at its weights.
    pub objective: f64,
    /// What the optimum cannot be under.
    pub lower_bound: f64,
}

impl ClassOutcome {
    /// From its fields.
    pub fn new(name: String, rows: f64, objective: f64, lower_bound: f64) -> Self {
        Self { name, rows, objective, lower_bound }
    }
}

/// One class against the rest, for each of some classes.
pub struct Sharded {
    params: ClassifierParams,
    width: usize,
    lifts: Vec<AnyLift>,
}

impl Sharded {
    /// `means` holds each class's mean row of `width` values.
    pub fn new(params: &ClassifierParams, means: &[f32], width: usize) -> Result<Self> {
        params.check()?;
        let able = Method::all_that(|method| method.definition().sharded_lift(&[]).is_some());
        params.method().require_among(&able, "training on shards")?;
        let has_means = width > 0 && means.len().is_multiple_of(width);
        require!(has_means && params.c.is_some(), Setting, "training on shards needs C, and a mean for each class");
        let lifts = means.chunks(width).filter_map(|mean| params.method().definition().sharded_lift(mean)).collect();
        let params = ClassifierParams { scale: Scale::None, accept: None, ..params.clone() };
        Ok(Self { params, width, lifts })
    }

    /// The number of weights per class, its bias last.
    pub fn dim(&self) -> usize {
        self.lifts.first().map_or(0, |lift| lift.get().dim() + 1)
    }

    fn check(&self, weights: &[f32]) -> Result<()> {
        Error::check_width(self.lifts.len() * self.dim(), weights.len())
    }

    /// For each class, and for its negatives and then its positives, these sums over the rows: `α·[φ, 1]`, the true
    /// loss, the rounded loss, and `α²`. Here `α` is the rounded loss's slope. All include C.
    pub fn sums(&self, rows: &dyn Rows, ids: &[usize], weights: &[f32], rounding: f64) -> Result<Vec<f64>> {
        self.check(weights)?;
        Error::check_width(self.width, rows.width())?;
        require!(ids.len() == rows.len() && !rows.is_sparse(), Data, "a shard needs dense rows, and a class for each");
        let sums_of = |class: usize| {
            let weights = &weights[class * self.dim()..][..self.dim()];
            self.class_sums(rows, |i| ids[i] == class, self.lifts[class].get(), weights, rounding)
        };
        Ok((0..self.lifts.len()).into_par_iter().flat_map_iter(sums_of).collect())
    }

    fn class_sums(
        &self,
        rows: &dyn Rows,
        is_positive: impl Fn(usize) -> bool,
        lift: &dyn Lift,
        weights: &[f32],
        rounding: f64,
    ) -> Vec<f64> {
        let c = self.params.settled_c();
        let loss = self.params.loss();
        let dim = lift.dim();
        let sums_per_side = dim + SCALAR_SUMS;
        let mut sums = vec![0.0; 2 * sums_per_side];
        let mut run = vec![0.0; 2 * sums_per_side];
        for_each_row(rows, |i, x| {
            let sign = if is_positive(i) { 1.0 } else { -1.0 };
            let slack = 1.0 - sign * f64::from(lift.dot(x, weights) + weights[dim]);
            if slack > 0.0 {
                let side = usize::from(is_positive(i)) * sums_per_side;
                let Rounded { value, slope } = Rounded::new(loss, slack, rounding);
                let alpha = c * slope;
                lift.add(x, alpha as f32, &mut run[side..][..dim]);
                let scalars: [f64; SCALAR_SUMS] = [alpha, c * loss.of(slack), c * value, alpha.powi(2)];
                for (sum, scalar) in sums[side + dim..].iter_mut().zip(scalars) {
                    *sum += scalar;
                }
            }
            if (i + 1).is_multiple_of(ROWS_PER_RUN) || i + 1 == rows.len() {
                for (sum, run) in sums.iter_mut().zip(&mut run) {
                    *sum += f64::from(std::mem::take(run));
                }
            }
        });
        sums
    }

    /// The model with these weights.
    pub fn classifier(self, weights: &[f32], outcomes: Vec<ClassOutcome>, passes: f64) -> Result<Classifier> {
        self.check(weights)?;
        let is_usable = outcomes.len() == self.lifts.len() && kernels::squared_norm(weights).is_finite();
        require!(is_usable, Data, "each class needs a name and finite weights");
        let bias_at = self.dim() - 1;
        let mut classes = Vec::new();
        for ((outcome, lift), weights) in outcomes.into_iter().zip(self.lifts).zip(weights.chunks(bias_at + 1)) {
            let gap = relative_gap(outcome.objective, outcome.lower_bound, outcome.objective);
            let report = Report::with_gap(outcome.objective, gap, passes, self.params.tolerance);
            let scorer = Scorer::lifted(lift, weights[..bias_at].to_vec(), weights[bias_at]);
            classes.push(Class::new(outcome.name, outcome.rows, report, scorer));
        }
        Classifier::new(self.params, self.width, Vec::new(), classes)
    }
}

/// The rounded loss at a positive slack.
struct Rounded {
    value: f64,
    slope: f64,
}

impl Rounded {
    fn new(loss: Loss, slack: f64, rounding: f64) -> Self {
        match loss {
            Loss::SquaredHinge => Self { value: slack * slack, slope: 2.0 * slack },
            Loss::Hinge => {
                let slope = (slack / rounding).min(1.0);
                Self { value: slope * (slack - 0.5 * rounding * slope), slope }
            }
        }
    }
}
