//! The primal objective and a lower bound on it: the duality gap that solvers stop on.
//!
//! With `v = w₀ + Σ αᵢyᵢφ(xᵢ)` and `w = Π(v)`, the nearest allowed weights, the dual objective is
//!
//! ```text
//! Σ αᵢtᵢ − Σ αᵢ²/4Cᵢ (squared hinge only) + ½‖w − w₀‖² − w·(v − w₀) − (the bias's term)
//! ```
//!
//! A free bias demands `Σ αᵢyᵢ = 0`. Iterates meet that only in the limit, so the bound scales down the heavier side.

use super::problem::{Bias, Loss, Problem};
use super::report::{Report, relative_gap};
use crate::kernels;

/// A long inner product is summed in single precision over this many values at a time.
const SINGLE_PRECISION_RUN: usize = 4096;
/// How far [`objective`] may move a free bias. Only rows this near the margin can then change the loss.
pub(super) const BIAS_REACH: f64 = 0.5;
/// Halving the reach this often leaves less than single precision can tell.
const BISECTIONS: usize = 24;
/// Where the prior already separates the rows the optimum is 0, and a gap relative to that would be rounding noise. It
/// is then taken relative to this share of the prior's squared norm.
const MIN_SHARE_OF_PRIOR: f64 = 1e-3;

pub(super) fn wide_dot(a: &[f32], b: &[f32]) -> f64 {
    let runs = a.chunks(SINGLE_PRECISION_RUN).zip(b.chunks(SINGLE_PRECISION_RUN));
    runs.map(|(a, b)| f64::from(kernels::dot(a, b))).sum()
}

/// Sums over the rows of one side.
struct Side {
    /// `Σ αᵢ(φ(xᵢ) − centre)`.
    vector: Vec<f32>,
    /// `Σ αᵢ`.
    total: f64,
}

impl Side {
    fn new(problem: &Problem<'_>, is_positive: bool, alpha: &[f32], centre: &[f32]) -> Self {
        let mut vector = vec![0.0; problem.lift.dim()];
        let mut total = 0.0;
        let mut scratch = Vec::new();
        let is_support = |&i: &usize| alpha[i] != 0.0 && problem.positive[i] == is_positive;
        let mut support = (0..alpha.len()).filter(is_support).peekable();
        while let Some(i) = support.next() {
            if let Some(&next) = support.peek() {
                problem.rows.prefetch(next);
            }
            problem.lift.add(problem.rows.row(i, &mut scratch), alpha[i], &mut vector);
            total += f64::from(alpha[i]);
        }
        kernels::add(centre, -total as f32, &mut vector);
        Self { vector, total }
    }
}

/// What the dual objective needs of a set of multipliers.
pub(super) struct DualSums {
    negatives: Side,
    positives: Side,
}

impl DualSums {
    pub fn new(problem: &Problem<'_>, alpha: &[f32], centre: &[f32]) -> Self {
        Self { negatives: Side::new(problem, false, alpha, centre), positives: Side::new(problem, true, alpha, centre) }
    }

    /// `Σ αᵢyᵢ`.
    pub fn imbalance(&self) -> f64 {
        self.positives.total - self.negatives.total
    }

    /// `v`.
    pub fn unprojected_weights(&self, problem: &Problem<'_>) -> Vec<f32> {
        self.scaled_weights(problem, 1.0, 1.0)
    }

    /// `v`, with each side's multipliers scaled by its share.
    fn scaled_weights(&self, problem: &Problem<'_>, negative_share: f64, positive_share: f64) -> Vec<f32> {
        let mut v = problem.prior.map_or_else(|| vec![0.0; problem.lift.dim()], <[f32]>::to_vec);
        kernels::add(&self.negatives.vector, -negative_share as f32, &mut v);
        kernels::add(&self.positives.vector, positive_share as f32, &mut v);
        v
    }

    /// The dual objective at the feasible point nearest to hand.
    pub fn lower_bound(&self, problem: &Problem<'_>, alpha: &[f32]) -> f64 {
        let lighter = self.negatives.total.min(self.positives.total);
        let share =
            |side: &Side| if problem.bias == Bias::Free && side.total > 0.0 { lighter / side.total } else { 1.0 };
        let negative_share = share(&self.negatives);
        let positive_share = share(&self.positives);

        let gain = |i: usize| {
            let a = f64::from(alpha[i]) * if problem.positive[i] { positive_share } else { negative_share };
            let curve = if problem.loss == Loss::SquaredHinge { a / (4.0 * f64::from(problem.costs[i])) } else { 0.0 };
            a * (problem.margin(i) - curve)
        };
        let gains: f64 = (0..alpha.len()).filter(|&i| alpha[i] != 0.0).map(gain).sum();

        let v = self.scaled_weights(problem, negative_share, positive_share);
        let mut w = v.clone();
        problem.lift.project(&mut w);
        let pull = wide_dot(&w, &v) - problem.prior.map_or(0.0, |prior| wide_dot(&w, prior));
        let bias_term = match problem.bias {
            Bias::Free => 0.0,
            Bias::Fixed(b) => f64::from(b) * self.imbalance(),
            Bias::Feature(size) => 0.5 * (f64::from(size) * self.imbalance()).powi(2),
        };
        gains + regulariser(problem, &w) - pull - bias_term + problem.constant
    }
}

/// `½‖w − w₀‖²`.
pub(super) fn regulariser(problem: &Problem<'_>, w: &[f32]) -> f64 {
    0.5 * match problem.prior {
        None => wide_dot(w, w),
        Some(prior) => w.iter().zip(prior).map(|(&w, &prior)| (f64::from(w) - f64::from(prior)).powi(2)).sum(),
    }
}

/// One row's part in the loss.
struct Term {
    slack: f64,
    y: f64,
    cost: f64,
}

/// The primal objective, and the bias that it was taken at.
pub(super) struct Primal {
    pub objective: f64,
    pub bias: f64,
}

/// The objective at `w`, whose scores without the bias are `scores`. It is taken at `bias` itself or, where the bias
/// is free, at the best one within [`BIAS_REACH`] of it.
pub(super) fn objective(problem: &Problem<'_>, w: &[f32], scores: &[f32], bias: f64) -> Primal {
    let term = |i: usize| {
        let y = problem.sign(i);
        Term { slack: problem.margin(i) - y * (f64::from(scores[i]) + bias), y, cost: f64::from(problem.costs[i]) }
    };
    // NaN is kept, so that an overflow shows in the objective.
    let can_count = |term: &Term| term.slack > -BIAS_REACH || term.slack.is_nan();
    let terms: Vec<Term> = (0..scores.len()).map(term).filter(can_count).collect();

    let shift = if problem.bias == Bias::Free { best_shift(problem.loss, &terms) } else { 0.0 };
    let bias_penalty = match problem.bias {
        Bias::Feature(size) if size != 0.0 => 0.5 * (bias / f64::from(size)).powi(2),
        _ => 0.0,
    };
    let losses: f64 = terms.iter().map(|term| term.cost * problem.loss.of(term.slack - term.y * shift)).sum();
    Primal { objective: regulariser(problem, w) + losses + bias_penalty + problem.constant, bias: bias + shift }
}

/// The change of the bias that leaves the least loss, by bisection on the loss's slope.
fn best_shift(loss: Loss, terms: &[Term]) -> f64 {
    let mut low = -BIAS_REACH;
    let mut high = BIAS_REACH;
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (low + high);
        let pull = |&Term { slack, y, cost }: &Term| match loss {
            Loss::Hinge => y * cost * f64::from(slack > y * middle),
            Loss::SquaredHinge => y * cost * (slack - y * middle).max(0.0),
        };
        let upward: f64 = terms.iter().map(pull).sum();
        if upward >= 0.0 {
            low = middle;
        }
        if upward <= 0.0 {
            high = middle;
        }
    }
    0.5 * (low + high)
}

pub(super) fn report(problem: &Problem<'_>, objective: f64, lower_bound: f64, passes: f64) -> Report {
    let min_size = match problem.prior {
        Some(prior) if problem.constant == 0.0 => MIN_SHARE_OF_PRIOR * wide_dot(prior, prior),
        _ => 0.0,
    };
    let size = objective.abs().max(lower_bound.abs()).max(min_size);
    Report::with_gap(objective, relative_gap(objective, lower_bound, size), passes, problem.tolerance)
}
