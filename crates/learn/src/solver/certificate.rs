//! The primal objective and a lower bound on it: the duality gap that solvers stop on.
//!
//! With `v = w₀ + Σ αᵢyᵢφ(xᵢ)` and `w = Π(v)`, the nearest allowed weights, the dual objective is
//!
//! ```text
//! Σ αᵢtᵢ − Σ αᵢ²/4Cᵢ (squared hinge only) + ½‖w − w₀‖² − w·(v − w₀) − (the bias's term)
//! ```
//!
//! A free bias demands `Σ αᵢyᵢ = 0`. Iterates meet that only in the limit, so the bound scales down the heavier side.

use super::{Bias, Loss, Problem, Report};
use crate::kernels;

/// `Σ αᵢ(φ(xᵢ) − centre)` and `Σ αᵢ` over the negatives (0) and the positives (1).
pub(super) struct Sums {
    vectors: [Vec<f32>; 2],
    totals: [f64; 2],
}

pub(super) fn wide_dot(a: &[f32], b: &[f32]) -> f64 {
    a.chunks(4096).zip(b.chunks(4096)).map(|(a, b)| f64::from(kernels::dot(a, b))).sum()
}

impl Sums {
    pub fn new(problem: &Problem<'_>, alpha: &[f32], centre: &[f32]) -> Self {
        let side = |positive: bool| {
            let (mut vector, mut total, mut scratch) = (vec![0.0; problem.lift.dim()], 0.0, Vec::new());
            let mut support =
                (0..alpha.len()).filter(|&i| alpha[i] != 0.0 && problem.positive[i] == positive).peekable();
            while let Some(i) = support.next() {
                support.peek().inspect(|&&next| problem.rows.prefetch(next));
                problem.lift.add(problem.rows.row(i, &mut scratch), alpha[i], &mut vector);
                total += f64::from(alpha[i]);
            }
            kernels::add(centre, -total as f32, &mut vector);
            (vector, total)
        };
        let (negative, positive) = (side(false), side(true));
        Self { vectors: [negative.0, positive.0], totals: [negative.1, positive.1] }
    }

    /// `Σ αᵢyᵢ`.
    pub fn imbalance(&self) -> f64 {
        self.totals[1] - self.totals[0]
    }

    /// `v`, with each side scaled by its share.
    pub fn combined(&self, problem: &Problem<'_>, shares: [f64; 2]) -> Vec<f32> {
        let mut v = problem.prior.map_or_else(|| vec![0.0; problem.lift.dim()], <[f32]>::to_vec);
        kernels::add(&self.vectors[0], -shares[0] as f32, &mut v);
        kernels::add(&self.vectors[1], shares[1] as f32, &mut v);
        v
    }

    /// The dual objective at the feasible point nearest to hand.
    pub fn lower_bound(&self, problem: &Problem<'_>, alpha: &[f32]) -> f64 {
        let lighter = self.totals[0].min(self.totals[1]);
        let (shares, bias_term) = match problem.bias {
            Bias::Free => (self.totals.map(|total| if total > 0.0 { lighter / total } else { 1.0 }), 0.0),
            Bias::Fixed(b) => ([1.0; 2], f64::from(b) * self.imbalance()),
            Bias::Feature(size) => ([1.0; 2], 0.5 * (f64::from(size) * self.imbalance()).powi(2)),
        };
        let gain = |i: usize| {
            let a = f64::from(alpha[i]) * shares[usize::from(problem.positive[i])];
            let curve = if problem.loss == Loss::SquaredHinge { a / (4.0 * f64::from(problem.costs[i])) } else { 0.0 };
            a * (problem.margin(i) - curve)
        };
        let gains: f64 = (0..alpha.len()).filter(|&i| alpha[i] != 0.0).map(gain).sum();
        let v = self.combined(problem, shares);
        let mut w = v.clone();
        problem.lift.project(&mut w);
        let pull = wide_dot(&w, &v) - problem.prior.map_or(0.0, |prior| wide_dot(&w, prior));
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

/// The objective at `w`, whose scores without the bias are `scores`, and the bias it was taken at: `bias` itself or,
/// where the bias is free, the best one within `REACH` of it.
pub(super) fn objective(problem: &Problem<'_>, w: &[f32], scores: &[f32], bias: f64) -> (f64, f64) {
    const REACH: f64 = 0.5;
    let term = |i: usize| {
        let y = problem.sign(i);
        (problem.margin(i) - y * (f64::from(scores[i]) + bias), y, f64::from(problem.costs[i]))
    };
    let near: Vec<_> = (0..scores.len()).map(term).filter(|(slack, ..)| *slack > -REACH || slack.is_nan()).collect();
    let (shift, penalty) = match problem.bias {
        Bias::Free => {
            let (mut low, mut high) = (-REACH, REACH);
            for _ in 0..24 {
                let middle = 0.5 * (low + high);
                let pull = |&(slack, y, cost): &(f64, f64, f64)| match problem.loss {
                    Loss::Hinge => y * cost * f64::from(slack > y * middle),
                    Loss::SquaredHinge => y * cost * (slack - y * middle).max(0.0),
                };
                let total: f64 = near.iter().map(pull).sum();
                if total >= 0.0 {
                    low = middle;
                }
                if total <= 0.0 {
                    high = middle;
                }
            }
            (0.5 * (low + high), 0.0)
        }
        Bias::Feature(size) if size != 0.0 => (0.0, 0.5 * (bias / f64::from(size)).powi(2)),
        _ => (0.0, 0.0),
    };
    let losses: f64 = near.iter().map(|&(slack, y, cost)| cost * problem.loss.of(slack - y * shift)).sum();
    (regulariser(problem, w) + losses + penalty + problem.constant, bias + shift)
}

pub(super) fn report(problem: &Problem<'_>, objective: f64, lower_bound: f64, passes: f64) -> Report {
    // Where the prior already separates the rows the optimum is 0, and a gap relative to that would be rounding noise.
    let least = problem.prior.filter(|_| problem.constant == 0.0).map_or(0.0, |prior| 1e-3 * wide_dot(prior, prior));
    let gap = ((objective - lower_bound) / objective.abs().max(lower_bound.abs()).max(least).max(1e-30)).max(0.0);
    Report { objective, gap: Some(gap), passes, converged: gap <= problem.tolerance }
}
