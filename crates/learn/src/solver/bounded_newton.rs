//! Newton's method for a few dozen weights with floors, under the squared hinge and a free bias.
//!
//! Where rows far outnumber weights, the objective is a quadratic on the few rows inside the margin. Each step
//! minimises that quadratic exactly under the floors, then searches the line. Steps see only a working set of rows near
//! the margin; all rows are checked before stopping. A *point* is the weights followed by the bias.

use super::certificate::{self, DualSums};
use super::problem::{Problem, Solution};
use crate::linalg::Cholesky;
use crate::rows::for_each_row;
use crate::{Monitor, Result, kernels, linalg};

/// Rows whose slack is above this join the working set.
const NEAR_MARGIN: f64 = -0.3;
/// A poor start puts most rows inside the margin, and the worst of them are enough to correct it. So a pass adds at
/// most this many negatives, or twice the working set if that is more.
const FIRST_NEGATIVES: usize = 500;
/// Limits that only a badly scaled problem meets.
const MAX_PASSES: f64 = 50.0;
const MAX_STEPS: usize = 100;
const MAX_HALVINGS: i32 = 60;
/// Steps end when one promises less than this share of the objective.
const MIN_PROMISE: f64 = 1e-9;
/// The share of its promise that a step must keep (Armijo's rule).
const SUFFICIENT_DECREASE: f64 = 0.1;
/// The bias has no penalty; this much keeps the Hessian definite when no row is inside the margin.
const BIAS_RIDGE: f64 = 1e-9;
/// The Hessian is summed over this many rows in single precision, which is fast, and then in double, which is safe.
const SINGLE_PRECISION_RUN: usize = 32;

/// Solves `problem`, whose lift must be [`Linear::bounded`](crate::lift::Linear::bounded) by `floors` over dense rows
/// of a multiple of 8 columns, starting from allowed weights and a bias.
pub fn solve_bounded(
    problem: &Problem<'_>,
    floors: &[f32],
    (start_weights, start_bias): (&[f32], f32),
    monitor: Monitor<'_>,
) -> Result<Solution> {
    problem.check()?;
    let n = problem.rows.len();
    let dim = floors.len();
    let mut weights = start_weights.to_vec();
    let mut point: Vec<f64> = weights.iter().chain([&start_bias]).map(|&value| value.into()).collect();
    let mut working_set = Vec::new();
    let mut is_working = vec![false; n];
    let mut slacks = vec![0.0; n];
    let mut passes = 0.0;
    loop {
        monitor.check()?;
        for_each_row(problem.rows, |i, x| {
            slacks[i] = problem.margin(i) - problem.sign(i) * (f64::from(x.dot(&weights)) + point[dim]);
        });
        let is_first_pass = passes == 0.0;
        let matters = |i: usize| slacks[i] > NEAR_MARGIN || is_first_pass && problem.positive[i];
        let newcomers: Vec<usize> =
            (0..n).filter(|&i| problem.costs[i] > 0.0 && !is_working[i] && matters(i)).collect();
        let is_solved = !is_first_pass && newcomers.iter().all(|&i| slacks[i] <= 0.0);
        if is_solved || passes > MAX_PASSES {
            return Ok(solution(problem, weights, point[dim], &slacks, passes));
        }

        let (positives, mut negatives): (Vec<usize>, Vec<usize>) =
            newcomers.iter().partition(|&&i| problem.positive[i]);
        let room = (2 * working_set.len()).max(FIRST_NEGATIVES);
        if negatives.len() > room {
            negatives.select_nth_unstable_by(room, |&a, &b| slacks[b].total_cmp(&slacks[a]).then(a.cmp(&b)));
            negatives.truncate(room);
        }
        for i in positives.into_iter().chain(negatives) {
            is_working[i] = true;
            working_set.push(i);
        }
        Subproblem { problem, floors, rows: &working_set }.minimise(&mut point);
        weights = (0..dim).map(|j| (point[j] as f32).max(floors[j])).collect();
        passes += 1.0;
    }
}

/// The solution with these weights, whose multipliers follow from the rows' `slacks`.
fn solution(problem: &Problem<'_>, weights: Vec<f32>, bias: f64, slacks: &[f64], passes: f64) -> Solution {
    let terms = || problem.costs.iter().zip(slacks);
    let dual: Vec<f32> = terms().map(|(cost, slack)| 2.0 * cost * slack.max(0.0) as f32).collect();
    let bound = DualSums::new(problem, &dual, &vec![0.0; weights.len()]).lower_bound(problem, &dual);
    let losses: f64 = terms().map(|(&cost, slack)| f64::from(cost) * slack.max(0.0).powi(2)).sum();
    let objective = certificate::regulariser(problem, &weights) + losses + problem.constant;
    Solution { weights, bias: bias as f32, dual, report: certificate::report(problem, objective, bound, passes) }
}

/// The problem on the working set alone.
struct Subproblem<'a> {
    problem: &'a Problem<'a>,
    floors: &'a [f32],
    rows: &'a [usize],
}

impl Subproblem<'_> {
    fn minimise(&self, point: &mut [f64]) {
        let dim = self.floors.len();
        let scores = self.signed_scores(point);
        let mut slacks: Vec<f64> =
            scores.iter().zip(self.rows).map(|(score, &i)| self.problem.margin(i) - score).collect();
        let mut curvature = LossCurvature::new(dim, self.rows.len());
        for _ in 0..MAX_STEPS {
            curvature.update(self, &slacks);
            let (gradient, objective) = self.gradient_and_objective(point, &slacks);
            let mut min_steps: Vec<f64> = (0..dim).map(|j| f64::from(self.floors[j]) - point[j]).collect();
            min_steps.push(f64::NEG_INFINITY);
            let ridge = |j: usize| if j < dim { 1.0 } else { BIAS_RIDGE };
            let hessian =
                |j: usize, k: usize| curvature.matrix[j * (dim + 1) + k] + if j == k { ridge(j) } else { 0.0 };
            let step = bounded_step(hessian, &gradient, &min_steps);

            let promise = -linalg::dot(&gradient, &step);
            if promise.is_nan() || promise <= MIN_PROMISE * objective {
                return;
            }
            let score_steps = self.signed_scores(&step);
            let objective_at = |t: f64| {
                let offset = |j: usize| point[j] + t * step[j] - self.problem.prior_at(j);
                let loss = |(k, &i): (usize, &usize)| {
                    f64::from(self.problem.costs[i]) * (slacks[k] - t * score_steps[k]).max(0.0).powi(2)
                };
                0.5 * (0..dim).map(|j| offset(j).powi(2)).sum::<f64>()
                    + self.rows.iter().enumerate().map(loss).sum::<f64>()
            };
            let decreases_enough = |t: f64| objective_at(t) <= objective - SUFFICIENT_DECREASE * t * promise;
            let Some(t) = linalg::backtrack(MAX_HALVINGS, decreases_enough) else { return };
            linalg::add(&step, t, point);
            linalg::add(&score_steps, -t, &mut slacks);
        }
    }

    /// `yᵢ(w·xᵢ + b)` for each row.
    fn signed_scores(&self, point: &[f64]) -> Vec<f64> {
        let w: Vec<f32> = point.iter().map(|&value| value as f32).collect();
        let bias = w[self.floors.len()];
        let mut scratch = Vec::new();
        let score =
            |&i: &usize| self.problem.sign(i) * f64::from(self.problem.rows.row(i, &mut scratch).dot(&w) + bias);
        self.rows.iter().map(score).collect()
    }

    fn gradient_and_objective(&self, point: &[f64], slacks: &[f64]) -> (Vec<f64>, f64) {
        let dim = self.floors.len();
        let mut gradient: Vec<f64> = (0..dim).map(|j| point[j] - self.problem.prior_at(j)).collect();
        gradient.push(0.0);
        let mut objective = 0.5 * linalg::dot(&gradient, &gradient);
        let mut scratch = Vec::new();
        for (&i, &slack) in self.rows.iter().zip(slacks).filter(|(_, slack)| **slack > 0.0) {
            let cost = f64::from(self.problem.costs[i]);
            let pull = 2.0 * cost * slack * self.problem.sign(i);
            for (gradient, &x) in gradient.iter_mut().zip(self.problem.rows.row(i, &mut scratch).values()) {
                *gradient -= pull * f64::from(x);
            }
            gradient[dim] -= pull;
            objective += cost * slack * slack;
        }
        (gradient, objective)
    }
}

/// `Σ 2Cᵢ [xᵢ, 1][xᵢ, 1]ᵀ` over the rows inside the margin, updated as rows cross it.
struct LossCurvature {
    matrix: Vec<f64>,
    is_inside: Vec<bool>,
}

impl LossCurvature {
    fn new(dim: usize, rows: usize) -> Self {
        Self { matrix: vec![0.0; (dim + 1) * (dim + 1)], is_inside: vec![false; rows] }
    }

    fn update(&mut self, Subproblem { problem, rows, .. }: &Subproblem<'_>, slacks: &[f64]) {
        let dim = problem.rows.width();
        let bias_row = dim * (dim + 1);
        let crossed: Vec<usize> = (0..rows.len()).filter(|&k| (slacks[k] > 0.0) != self.is_inside[k]).collect();
        let mut scaled = vec![0.0; dim + 1];
        let mut scratch = Vec::new();
        for run in crossed.chunks(SINGLE_PRECISION_RUN) {
            let mut sums = vec![0.0; (dim + 1) * dim];
            for &k in run {
                self.is_inside[k] = !self.is_inside[k];
                let weight = problem.costs[rows[k]] * if self.is_inside[k] { 2.0 } else { -2.0 };
                let x = problem.rows.row(rows[k], &mut scratch).values();
                for (scaled, x) in scaled.iter_mut().zip(x) {
                    *scaled = weight * x;
                }
                scaled[dim] = weight;
                kernels::add_outer(&scaled, x, &mut sums);
                self.matrix[bias_row + dim] += f64::from(weight);
            }
            for (row, sums) in self.matrix.chunks_mut(dim + 1).zip(sums.chunks(dim)) {
                for (entry, &sum) in row.iter_mut().zip(sums) {
                    *entry += f64::from(sum);
                }
            }
        }
        for j in 0..dim {
            self.matrix[j * (dim + 1) + dim] = self.matrix[bias_row + j];
        }
    }
}

/// Minimises `g·s + ½ sᵀHs` subject to `s ≥ least` (where `least ≤ 0`), by an active-set method that keeps `s` allowed.
fn bounded_step(hessian: impl Fn(usize, usize) -> f64, gradient: &[f64], least: &[f64]) -> Vec<f64> {
    /// Rounding in the sums can cost a stiff matrix its definiteness; a diagonal heavier by one of these restores it.
    const DAMPINGS: [f64; 4] = [0.0, 1e-6, 1e-3, 1.0];
    /// A weight this near its floor is on it, and a slope this small does not lift it off.
    const ON_FLOOR: f64 = 1e-12;
    const MIN_SLOPE: f64 = 1e-9;
    /// Each weight is held or released a few times at most, unless rounding makes the method cycle.
    const ROUNDS_PER_WEIGHT: usize = 4;

    let size = gradient.len();
    let slope = |step: &[f64], j: usize| gradient[j] + (0..size).map(|k| hessian(j, k) * step[k]).sum::<f64>();
    let mut step = vec![0.0; size];
    let mut is_held: Vec<bool> = (0..size).map(|j| least[j] >= -ON_FLOOR && gradient[j] >= 0.0).collect();
    for _ in 0..ROUNDS_PER_WEIGHT * size {
        let free: Vec<usize> = (0..size).filter(|&j| !is_held[j]).collect();
        let downhill: Vec<f64> = free.iter().map(|&j| -slope(&step, j)).collect();
        let solve_damped = |damping: f64| {
            let entry = |a: usize, b: usize| hessian(free[a], free[b]) * if a == b { 1.0 + damping } else { 1.0 };
            let mut changes = downhill.clone();
            Cholesky::new(linalg::square(free.len(), |a, b| entry(a.max(b), a.min(b))), free.len())?
                .solve(&mut changes);
            Some(changes)
        };
        let Some(changes) = DAMPINGS.into_iter().find_map(solve_damped) else { break };

        // Go as far as the first floor in the way.
        let mut share = 1.0;
        let mut blocked = None;
        for (&j, &change) in free.iter().zip(&changes).filter(|(_, change)| **change < 0.0) {
            let allowed = ((least[j] - step[j]) / change).max(0.0);
            if allowed < share {
                share = allowed;
                blocked = Some(j);
            }
        }
        for (&j, change) in free.iter().zip(&changes) {
            step[j] += share * change;
        }
        if let Some(j) = blocked {
            is_held[j] = true;
            continue;
        }

        let released: Vec<usize> = (0..size).filter(|&j| is_held[j] && slope(&step, j) < -MIN_SLOPE).collect();
        if released.is_empty() {
            break;
        }
        for j in released {
            is_held[j] = false;
        }
    }
    step
}
