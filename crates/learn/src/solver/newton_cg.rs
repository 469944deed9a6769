//! Truncated Newton for the smooth losses, in double precision: what LIBLINEAR's primal solvers compute.
//!
//! Each step solves the Newton system by diagonally preconditioned conjugate gradients, then backtracks.

use super::Bias;
use crate::rows::for_each_row;
use crate::{Monitor, Result, Rows, require};

/// A loss with a continuous gradient, of the signed score `m = y(w·x + b)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SmoothLoss {
    /// `max(0, 1 − m)²`.
    SquaredHinge,
    /// `ln(1 + e⁻ᵐ)`.
    Logistic,
}

impl SmoothLoss {
    /// The value and its first two derivatives.
    fn at(self, m: f64) -> [f64; 3] {
        match self {
            SmoothLoss::SquaredHinge if m < 1.0 => [(1.0 - m).powi(2), 2.0 * (m - 1.0), 2.0],
            SmoothLoss::SquaredHinge => [0.0; 3],
            SmoothLoss::Logistic => {
                let miss = 1.0 / (1.0 + m.exp());
                [(-m).max(0.0) + (-m.abs()).exp().ln_1p(), -miss, miss * (1.0 - miss)]
            }
        }
    }
}

/// The state after one Newton step; the first entry of a trace is the start.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewtonStep {
    /// The objective.
    pub objective: f64,
    /// The norm of its gradient.
    pub gradient: f64,
    /// Conjugate-gradient iterations spent on the direction.
    pub inner: usize,
    /// The share of the direction taken.
    pub size: f64,
}

/// Minimise `½‖w‖² + Σ Cᵢ·loss(yᵢ(w·xᵢ + b))` over plain rows.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Smooth<'a> {
    /// The samples.
    pub rows: &'a dyn Rows,
    /// Whether `yᵢ` is +1.
    pub positive: &'a [bool],
    /// `Cᵢ`.
    pub costs: &'a [f32],
    /// The loss.
    pub loss: SmoothLoss,
    /// Free by default.
    pub bias: Bias,
    /// Stop when the gradient's norm has fallen to this share of its norm at zero.
    pub tolerance: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl<'a> Smooth<'a> {
    /// The program with a free bias and a tolerance of 0.001.
    pub fn new(rows: &'a dyn Rows, positive: &'a [bool], costs: &'a [f32], loss: SmoothLoss) -> Self {
        Self { rows, positive, costs, loss, bias: Bias::Free, tolerance: 1e-3 }
    }

    /// Returns `w`, `b` and the trace of steps.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<(Vec<f64>, f64, Vec<NewtonStep>)> {
        let (n, d) = (self.rows.len(), self.rows.width());
        require!(
            self.positive.len() == n && self.costs.len() == n,
            Data,
            "each of the {n} rows needs a label and a cost"
        );
        // The bias is `offset + feature·w[d]`, and `penalty` weighs that last weight in the regulariser.
        let (offset, feature, penalty) = match self.bias {
            Bias::Free => (0.0, 1.0, 0.0),
            Bias::Fixed(b) => (f64::from(b), 0.0, 1.0),
            Bias::Feature(size) => (0.0, f64::from(size), 1.0),
        };
        let weight = |j: usize| if j == d { penalty } else { 1.0 };
        let sign = |i: usize| if self.positive[i] { 1.0 } else { -1.0 };
        let loss = |i: usize, score: f64| self.loss.at(sign(i) * score).map(|part| part * f64::from(self.costs[i]));
        let times =
            |x: crate::Row<'_>, v: &[f64]| x.entries().map(|(j, x)| f64::from(x) * v[j]).sum::<f64>() + feature * v[d];
        let spread = |x: crate::Row<'_>, scale: f64, out: &mut [f64]| {
            x.entries().for_each(|(j, x)| out[j] += scale * f64::from(x));
            out[d] += scale * feature;
        };

        let (mut w, mut scores) = (vec![0.0; d + 1], vec![offset; n]);
        let (mut trace, mut inner, mut size) = (Vec::<NewtonStep>::new(), 0, 0.0);
        loop {
            let mut gradient: Vec<f64> = (0..=d).map(|j| weight(j) * w[j]).collect();
            let (mut objective, mut diagonal, mut curved) = (0.5 * dot(&w, &gradient), vec![0.0; d + 1], Vec::new());
            for_each_row(self.rows, |i, x| {
                let [value, slope, curvature] = loss(i, scores[i]);
                objective += value;
                if slope != 0.0 || curvature > 0.0 {
                    spread(x, slope * sign(i), &mut gradient);
                    x.entries().for_each(|(j, x)| diagonal[j] += curvature * f64::from(x).powi(2));
                    diagonal[d] += curvature * feature * feature;
                    curved.push((i, curvature));
                }
            });
            let norm = dot(&gradient, &gradient).sqrt();
            let stalled = trace.last().is_some_and(|last| last.objective - objective <= 1e-13 * objective);
            trace.push(NewtonStep { objective, gradient: norm, inner, size });
            if norm <= self.tolerance * trace[0].gradient || stalled || trace.len() > 1000 {
                let bias = offset + feature * w[d];
                w.truncate(d);
                return Ok((w, bias, trace));
            }

            let hessian = |v: &[f64]| {
                monitor.check()?;
                let (mut out, mut scratch): (Vec<f64>, _) = ((0..=d).map(|j| weight(j) * v[j]).collect(), Vec::new());
                for &(i, curvature) in &curved {
                    let x = self.rows.row(i, &mut scratch);
                    spread(x, curvature * times(x, v), &mut out);
                }
                Ok(out)
            };
            // A full diagonal preconditioner can hurt on sparse text, so it is blended with the identity.
            diagonal.iter_mut().for_each(|entry| *entry = 1.0 + 0.01 * *entry);
            let target: Vec<f64> = gradient.iter().map(|g| -g).collect();
            let direction;
            (direction, inner) = crate::linalg::conjugate_gradients(hessian, &target, &diagonal, 0.1, 500)?;

            let mut moves = vec![0.0; n];
            for_each_row(self.rows, |i, x| moves[i] = times(x, &direction));
            let value = |t: f64| {
                let norm: f64 = (0..=d).map(|j| weight(j) * (w[j] + t * direction[j]).powi(2)).sum();
                0.5 * norm + (0..n).map(|i| loss(i, scores[i] + t * moves[i])[0]).sum::<f64>()
            };
            let slope = dot(&gradient, &direction);
            size = (0..40).map(|k| 0.5f64.powi(k)).find(|&t| value(t) <= objective + 0.01 * t * slope).unwrap_or(0.0);
            w.iter_mut().zip(&direction).for_each(|(w, step)| *w += size * step);
            scores.iter_mut().zip(&moves).for_each(|(score, step)| *score += size * step);
        }
    }
}
