//! Truncated Newton for the smooth losses, in double precision: what LIBLINEAR's primal solvers compute (Galli and
//! Lin, 2021).
//!
//! Each step solves the Newton system by diagonally preconditioned conjugate gradients, then backtracks.

use super::problem::Bias;
use crate::linalg::{self, dot};
use crate::rows::for_each_row;
use crate::{Monitor, Result, Row, Rows, require};

const DEFAULT_TOLERANCE: f64 = 1e-3;
const MAX_STEPS: usize = 1000;
/// A step that gains less than this share of the objective is lost in rounding.
const MIN_GAIN: f64 = 1e-13;
/// A full diagonal preconditioner can hurt on sparse text, so only this share of it is added to the identity.
const PRECONDITIONER_SHARE: f64 = 0.01;
/// A rough direction is enough: the next step corrects it.
const DIRECTION_TOLERANCE: f64 = 0.1;
const MAX_INNER_ITERATIONS: usize = 500;
const MAX_HALVINGS: i32 = 40;
/// The share of the slope's promise that a step must keep (Armijo's rule).
const SUFFICIENT_DECREASE: f64 = 0.01;

/// A loss with a continuous gradient, of the signed score `m = y(w·x + b)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SmoothLoss {
    /// `max(0, 1 − m)²`.
    SquaredHinge,
    /// `ln(1 + e⁻ᵐ)`.
    Logistic,
}

/// A function's value and its first two derivatives.
#[derive(Clone, Copy, Default)]
struct Derivatives {
    value: f64,
    slope: f64,
    curvature: f64,
}

impl SmoothLoss {
    fn at(self, m: f64) -> Derivatives {
        match self {
            SmoothLoss::SquaredHinge if m < 1.0 => {
                Derivatives { value: (1.0 - m).powi(2), slope: 2.0 * (m - 1.0), curvature: 2.0 }
            }
            SmoothLoss::SquaredHinge => Derivatives::default(),
            SmoothLoss::Logistic => {
                let chance_of_error = 1.0 / (1.0 + m.exp());
                Derivatives {
                    value: (-m).max(0.0) + (-m.abs()).exp().ln_1p(),
                    slope: -chance_of_error,
                    curvature: chance_of_error * (1.0 - chance_of_error),
                }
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

/// The bias as `offset + feature·w[last]`, where `penalty` weighs that last weight in the regulariser.
#[derive(Clone, Copy)]
struct BiasTerm {
    offset: f64,
    feature: f64,
    penalty: f64,
}

/// The objective near some weights, to second order.
struct Expansion {
    objective: f64,
    gradient: Vec<f64>,
    /// The diagonal of the losses' Hessian.
    diagonal: Vec<f64>,
    /// The rows that add to that Hessian, each with its loss's curvature.
    curved_rows: Vec<(usize, f64)>,
}

impl<'a> Smooth<'a> {
    /// The program with a free bias and a tolerance of 0.001.
    pub fn new(rows: &'a dyn Rows, positive: &'a [bool], costs: &'a [f32], loss: SmoothLoss) -> Self {
        Self { rows, positive, costs, loss, bias: Bias::Free, tolerance: DEFAULT_TOLERANCE }
    }

    /// Returns `w`, `b` and the trace of steps.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<(Vec<f64>, f64, Vec<NewtonStep>)> {
        let n = self.rows.len();
        let one_per_row = self.positive.len() == n && self.costs.len() == n;
        require!(one_per_row, Data, "each of the {n} rows needs a label and a cost");

        let width = self.rows.width();
        let bias = self.bias_term();
        let mut w = vec![0.0; width + 1];
        let mut scores = vec![bias.offset; n];
        let mut trace: Vec<NewtonStep> = Vec::new();
        let mut inner = 0;
        let mut size = 0.0;
        loop {
            let here = self.expand(&w, &scores);
            let objective = here.objective;
            let gradient = dot(&here.gradient, &here.gradient).sqrt();
            let has_stalled = trace.last().is_some_and(|last| last.objective - objective <= MIN_GAIN * objective);
            trace.push(NewtonStep { objective, gradient, inner, size });
            if gradient <= self.tolerance * trace[0].gradient || has_stalled || trace.len() > MAX_STEPS {
                let b = bias.offset + bias.feature * w[width];
                w.truncate(width);
                return Ok((w, b, trace));
            }

            let (direction, iterations) = self.newton_direction(&here, monitor)?;
            let mut score_steps = vec![0.0; n];
            for_each_row(self.rows, |i, x| score_steps[i] = times(x, bias, &direction));
            let objective_at = |t: f64| {
                let norm: f64 = (0..=width).map(|j| self.penalty(j) * (w[j] + t * direction[j]).powi(2)).sum();
                0.5 * norm + (0..n).map(|i| self.loss_of(i, scores[i] + t * score_steps[i]).value).sum::<f64>()
            };
            let slope = dot(&here.gradient, &direction);
            let decreases_enough = |t: f64| objective_at(t) <= objective + SUFFICIENT_DECREASE * t * slope;
            size = linalg::backtrack(MAX_HALVINGS, decreases_enough).unwrap_or(0.0);
            inner = iterations;
            linalg::add(&direction, size, &mut w);
            linalg::add(&score_steps, size, &mut scores);
        }
    }

    fn bias_term(&self) -> BiasTerm {
        match self.bias {
            Bias::Free => BiasTerm { offset: 0.0, feature: 1.0, penalty: 0.0 },
            Bias::Fixed(b) => BiasTerm { offset: b.into(), feature: 0.0, penalty: 1.0 },
            Bias::Feature(size) => BiasTerm { offset: 0.0, feature: size.into(), penalty: 1.0 },
        }
    }

    /// The factor on weight `j` in the regulariser.
    fn penalty(&self, j: usize) -> f64 {
        if j == self.rows.width() { self.bias_term().penalty } else { 1.0 }
    }

    /// The regulariser's gradient at `w`.
    fn penalised(&self, w: &[f64]) -> Vec<f64> {
        let mut gradient = w.to_vec();
        gradient[self.rows.width()] *= self.bias_term().penalty;
        gradient
    }

    fn sign(&self, i: usize) -> f64 {
        if self.positive[i] { 1.0 } else { -1.0 }
    }

    fn loss_of(&self, i: usize, score: f64) -> Derivatives {
        let Derivatives { value, slope, curvature } = self.loss.at(self.sign(i) * score);
        let cost = f64::from(self.costs[i]);
        Derivatives { value: value * cost, slope: slope * cost, curvature: curvature * cost }
    }

    fn expand(&self, w: &[f64], scores: &[f64]) -> Expansion {
        let bias = self.bias_term();
        let mut gradient = self.penalised(w);
        let mut objective = 0.5 * dot(w, &gradient);
        let mut diagonal = vec![0.0; w.len()];
        let mut curved_rows = Vec::new();
        for_each_row(self.rows, |i, x| {
            let Derivatives { value, slope, curvature } = self.loss_of(i, scores[i]);
            objective += value;
            if slope != 0.0 || curvature > 0.0 {
                add_row(x, bias, slope * self.sign(i), &mut gradient);
                x.entries().for_each(|(j, x)| diagonal[j] += curvature * f64::from(x).powi(2));
                diagonal[w.len() - 1] += curvature * bias.feature * bias.feature;
                curved_rows.push((i, curvature));
            }
        });
        Expansion { objective, gradient, diagonal, curved_rows }
    }

    /// The direction, and the iterations that it took.
    fn newton_direction(&self, here: &Expansion, monitor: Monitor<'_>) -> Result<(Vec<f64>, usize)> {
        let bias = self.bias_term();
        let times_hessian = |v: &[f64]| {
            monitor.check()?;
            let mut product = self.penalised(v);
            let mut scratch = Vec::new();
            for &(i, curvature) in &here.curved_rows {
                let x = self.rows.row(i, &mut scratch);
                add_row(x, bias, curvature * times(x, bias, v), &mut product);
            }
            Ok(product)
        };
        let preconditioner: Vec<f64> = here.diagonal.iter().map(|entry| 1.0 + PRECONDITIONER_SHARE * entry).collect();
        let downhill: Vec<f64> = here.gradient.iter().map(|slope| -slope).collect();
        linalg::conjugate_gradients(
            times_hessian,
            &downhill,
            &preconditioner,
            DIRECTION_TOLERANCE,
            MAX_INNER_ITERATIONS,
        )
    }
}

/// `[x, bias feature]·v`.
fn times(x: Row<'_>, bias: BiasTerm, v: &[f64]) -> f64 {
    x.entries().map(|(j, x)| f64::from(x) * v[j]).sum::<f64>() + bias.feature * v[v.len() - 1]
}

/// `out += scale·[x, bias feature]`.
fn add_row(x: Row<'_>, bias: BiasTerm, scale: f64, out: &mut [f64]) {
    x.entries().for_each(|(j, x)| out[j] += scale * f64::from(x));
    out[out.len() - 1] += scale * bias.feature;
}
