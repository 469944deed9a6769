//! Newton's method for a few dozen weights with floors, under the squared hinge and a free bias.
//!
//! Where rows far outnumber weights, the objective is a quadratic on the few rows inside the margin. Each step minimises
//! that quadratic exactly under the floors, then searches the line. Steps see only a working set of rows near the margin;
//! all rows are checked before stopping.

use super::certificate::{self, Sums};
use super::{Problem, Solution};
use crate::rows::for_each_row;
use crate::{Monitor, Result, kernels, linalg};

/// Rows whose slack is above this join the working set.
const NEAR: f64 = -0.3;

/// Solves `problem`, whose lift must be [`Linear::bounded`](crate::lift::Linear::bounded) by `floors` over dense rows of a
/// multiple of 8 columns, starting from the allowed weights and bias in `start`.
pub fn solve_bounded(
    problem: &Problem<'_>,
    floors: &[f32],
    start: (&[f32], f32),
    monitor: Monitor<'_>,
) -> Result<Solution> {
    problem.check()?;
    let (n, m) = (problem.rows.len(), floors.len());
    let mut point: Vec<f64> = start.0.iter().chain([&start.1]).map(|&value| value.into()).collect();
    let (mut working, mut member, mut scores) = (Vec::new(), vec![false; n], vec![0.0; n]);
    let (mut weights, mut passes) = (start.0.to_vec(), 0.0);
    loop {
        monitor.check()?;
        for_each_row(problem.rows, |i, x| scores[i] = x.dot(&weights));
        let slack = |i: usize| problem.margin(i) - problem.sign(i) * (f64::from(scores[i]) + point[m]);
        let joins = |i: usize| {
            problem.costs[i] > 0.0 && !member[i] && (passes == 0.0 && problem.positive[i] || slack(i) > NEAR)
        };
        let mut fresh: Vec<(f64, usize)> = (0..n).filter(|&i| joins(i)).map(|i| (slack(i), i)).collect();
        if passes > 0.0 && fresh.iter().all(|(slack, _)| *slack <= 0.0) || passes > 50.0 {
            let dual: Vec<f32> = (0..n).map(|i| 2.0 * problem.costs[i] * slack(i).max(0.0) as f32).collect();
            let bound = Sums::new(problem, &dual, &vec![0.0; m]).lower_bound(problem, &dual);
            let losses: f64 = (0..n).map(|i| f64::from(problem.costs[i]) * slack(i).max(0.0).powi(2)).sum();
            let objective = certificate::regulariser(problem, &weights) + losses + problem.constant;
            let report = certificate::report(problem, objective, bound, passes);
            return Ok(Solution { weights, bias: point[m] as f32, dual, report });
        }
        // A poor start puts most rows inside the margin; the worst of them are enough to correct it.
        let room = (2 * working.len()).max(500);
        let (mut positives, mut negatives): (Vec<_>, Vec<_>) = fresh.drain(..).partition(|&(_, i)| problem.positive[i]);
        if negatives.len() > room {
            negatives.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            negatives.truncate(room);
        }
        positives.append(&mut negatives);
        for (_, i) in positives {
            member[i] = true;
            working.push(i);
        }
        descend(problem, floors, &working, &mut point);
        weights = (0..m).map(|j| (point[j] as f32).max(floors[j])).collect();
        passes += 1.0;
    }
}

/// Minimises the objective over the `working` rows. `point` is the weights followed by the bias.
fn descend(problem: &Problem<'_>, floors: &[f32], working: &[usize], point: &mut [f64]) {
    let (m, mut scratch) = (floors.len(), Vec::new());
    let prior = |j: usize| problem.prior.map_or(0.0, |prior| f64::from(prior[j]));
    let mut signed_scores = |v: &[f64]| -> Vec<f64> {
        let w: Vec<f32> = v.iter().map(|&value| value as f32).collect();
        working.iter().map(|&i| problem.sign(i) * f64::from(problem.rows.row(i, &mut scratch).dot(&w) + w[m])).collect()
    };
    let mut slacks: Vec<f64> = signed_scores(point).iter().zip(working).map(|(s, &i)| problem.margin(i) - s).collect();
    let mut curvature = Curvature { matrix: vec![0.0; (m + 1) * (m + 1)], inside: vec![false; working.len()] };
    for _ in 0..100 {
        curvature.update(problem, working, &slacks);
        let (gradient, objective) = gradient(problem, working, &slacks, point);
        let room: Vec<f64> = (0..m).map(|j| f64::from(floors[j]) - point[j]).chain([f64::NEG_INFINITY]).collect();
        let ridge = |j: usize| if j < m { 1.0 } else { 1e-9 };
        let hessian = |j: usize, k: usize| curvature.matrix[j * (m + 1) + k] + if j == k { ridge(j) } else { 0.0 };
        let step = bounded_step(hessian, &gradient, &room);
        let promised: f64 = -gradient.iter().zip(&step).map(|(g, s)| g * s).sum::<f64>();
        if promised.is_nan() || promised <= 1e-9 * objective {
            return;
        }
        let moves = signed_scores(&step);
        let value = |t: f64| {
            let loss =
                |(k, &i): (usize, &usize)| f64::from(problem.costs[i]) * (slacks[k] - t * moves[k]).max(0.0).powi(2);
            let norm: f64 = (0..m).map(|j| (point[j] + t * step[j] - prior(j)).powi(2)).sum();
            0.5 * norm + working.iter().enumerate().map(loss).sum::<f64>()
        };
        let Some(t) = (0..60).map(|k| 0.5f64.powi(k)).find(|&t| value(t) <= objective - 0.1 * t * promised) else {
            return;
        };
        point.iter_mut().zip(&step).for_each(|(value, step)| *value += t * step);
        slacks.iter_mut().zip(&moves).for_each(|(slack, step)| *slack -= t * step);
    }
}

/// The gradient and the objective over the working rows.
fn gradient(problem: &Problem<'_>, working: &[usize], slacks: &[f64], point: &[f64]) -> (Vec<f64>, f64) {
    let (m, mut scratch) = (point.len() - 1, Vec::new());
    let mut gradient: Vec<f64> =
        (0..m).map(|j| point[j] - problem.prior.map_or(0.0, |p| p[j].into())).chain([0.0]).collect();
    let mut objective = 0.5 * gradient.iter().map(|g| g * g).sum::<f64>();
    for (&i, &slack) in working.iter().zip(slacks).filter(|(_, slack)| **slack > 0.0) {
        let cost = f64::from(problem.costs[i]);
        let pull = 2.0 * cost * slack * problem.sign(i);
        let x = problem.rows.row(i, &mut scratch).values();
        gradient.iter_mut().zip(x).for_each(|(g, &x)| *g -= pull * f64::from(x));
        gradient[m] -= pull;
        objective += cost * slack * slack;
    }
    (gradient, objective)
}

/// `Σ 2Cᵢ [xᵢ, 1][xᵢ, 1]ᵀ` over the rows inside the margin, updated as rows cross it.
struct Curvature {
    matrix: Vec<f64>,
    inside: Vec<bool>,
}

impl Curvature {
    fn update(&mut self, problem: &Problem<'_>, working: &[usize], slacks: &[f64]) {
        let crossed: Vec<usize> = (0..working.len()).filter(|&k| (slacks[k] > 0.0) != self.inside[k]).collect();
        let (m, mut scratch) = (problem.rows.width(), Vec::new());
        let mut scaled = vec![0.0; m + 1];
        // Blocks are summed in single precision, which is fast, and then added up in double precision, which is safe.
        for block in crossed.chunks(32) {
            let mut sum = vec![0.0; (m + 1) * m];
            for &k in block {
                self.inside[k] = !self.inside[k];
                let weight = problem.costs[working[k]] * if self.inside[k] { 2.0 } else { -2.0 };
                let x = problem.rows.row(working[k], &mut scratch).values();
                scaled.iter_mut().zip(x).for_each(|(scaled, x)| *scaled = weight * x);
                scaled[m] = weight;
                kernels::add_outer(&scaled, x, &mut sum);
                self.matrix[m * (m + 1) + m] += f64::from(weight);
            }
            for (row, sums) in self.matrix.chunks_mut(m + 1).zip(sum.chunks(m)) {
                row.iter_mut().zip(sums).for_each(|(entry, &sum)| *entry += f64::from(sum));
            }
        }
        (0..m).for_each(|j| self.matrix[j * (m + 1) + m] = self.matrix[m * (m + 1) + j]);
    }
}

/// Minimises `g·s + ½ sᵀHs` subject to `s ≥ room` (where `room ≤ 0`), by an active-set method that keeps `s` allowed.
fn bounded_step(hessian: impl Fn(usize, usize) -> f64, gradient: &[f64], room: &[f64]) -> Vec<f64> {
    let size = gradient.len();
    let mut step = vec![0.0; size];
    let mut held: Vec<bool> = (0..size).map(|j| room[j] >= -1e-12 && gradient[j] >= 0.0).collect();
    let slope = |step: &[f64], j: usize| gradient[j] + (0..size).map(|k| hessian(j, k) * step[k]).sum::<f64>();
    for _ in 0..4 * size {
        let free: Vec<usize> = (0..size).filter(|&j| !held[j]).collect();
        let target: Vec<f64> = free.iter().map(|&j| -slope(&step, j)).collect();
        // Rounding in the sums can cost a stiff matrix its definiteness; a heavier diagonal restores it.
        let damped = |extra: f64| {
            linalg::solve_positive(|a, b| hessian(free[a], free[b]) * if a == b { 1.0 + extra } else { 1.0 }, &target)
        };
        let Some(change) = [0.0, 1e-6, 1e-3, 1.0].into_iter().find_map(damped) else { break };
        let limits = free.iter().zip(&change).filter(|(_, change)| **change < 0.0);
        let blocking =
            limits.map(|(&j, change)| (((room[j] - step[j]) / change).max(0.0), j)).filter(|(t, _)| *t < 1.0);
        let first = blocking.min_by(|a, b| a.0.total_cmp(&b.0));
        free.iter().zip(&change).for_each(|(&j, change)| step[j] += first.map_or(1.0, |(t, _)| t) * change);
        match first {
            Some((_, j)) => held[j] = true,
            None => {
                let released: Vec<usize> = (0..size).filter(|&j| held[j] && slope(&step, j) < -1e-9).collect();
                if released.is_empty() {
                    break;
                }
                released.into_iter().for_each(|j| held[j] = false);
            }
        }
    }
    step
}
