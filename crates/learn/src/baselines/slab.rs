//! Classifiers that accept a slab between two parallel planes: 1S-BFHC, the 1-vs-Set machine and GEPSVM.

use crate::rows::{Subset, for_each_row, gather};
use crate::solver::{Problem, Report, Solution};
use crate::{Monitor, Result, Rows, linalg, require};
use serde::{Deserialize, Serialize};

/// The values of a linear function that count as inside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Slab {
    pub low: f32,
    pub high: f32,
}

impl Slab {
    /// The distance from `value` to the nearer side, positive inside.
    #[inline]
    pub fn score(self, value: f32) -> f32 {
        (value - self.low).min(self.high - value)
    }

    /// Values within `half_width` of zero.
    pub fn about_zero(half_width: f32) -> Self {
        Self { low: -half_width, high: half_width }
    }
}

/// Half the width of the slab that 1S-BFHC keeps the positives in.
const HALF_WIDTH: f32 = 0.5;

/// The one-sided best-fitting hyperplane: with `f = w·φ(x) + b`, positives pay for `|f| > ½` and negatives for `f > −3/2`.
///
/// Each positive enters the SVM solver twice, once for each side of the slab. The returned dual belongs to that longer
/// problem, and `problem.start` is taken to be one of those. The slab reaches halfway to the negatives' margin.
pub fn best_fitting_hyperplane(problem: &Problem<'_>, monitor: Monitor<'_>) -> Result<(Solution, Slab)> {
    let n = problem.rows.len();
    let picks: Vec<usize> = (0..n).chain((0..n).filter(|&i| problem.positive[i])).collect();
    let positive: Vec<bool> = (0..picks.len()).map(|k| k < n && problem.positive[k]).collect();
    let margins: Vec<f32> =
        picks.iter().map(|&i| if problem.positive[i] { -HALF_WIDTH } else { HALF_WIDTH + 1.0 }).collect();
    let (rows, costs) = (Subset::new(problem.rows, &picks), gather(problem.costs, &picks));
    let doubled = Problem { rows: &rows, positive: &positive, costs: &costs, margins: Some(&margins), ..*problem };
    Ok((doubled.solve(monitor)?, Slab::about_zero(HALF_WIDTH + 0.5)))
}

/// The 1-vs-Set machine's two thresholds on an SVM's training `scores`.
///
/// They enclose the run of scores with the fewest weighted mistakes, the shortest such run on ties. The near side lies
/// halfway to the next row; the far side too, or the SVM's margin of 1 beyond the last positive if no row lies further.
pub fn one_vs_set(scores: &[f32], positive: &[bool], costs: &[f32]) -> Slab {
    let mut order: Vec<usize> = (0..scores.len()).filter(|&i| costs[i] > 0.0).collect();
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let side = |y: bool| order.iter().filter(|&&i| positive[i] == y).map(|&i| f64::from(costs[i])).sum::<f64>();
    let totals = [-side(false), side(true)];
    let gain =
        |ties: &[usize]| ties.iter().map(|&i| f64::from(costs[i]) / totals[usize::from(positive[i])]).sum::<f64>();
    let steps: Vec<(f32, f64)> =
        order.chunk_by(|&a, &b| scores[a] == scores[b]).map(|ties| (scores[ties[0]], gain(ties))).collect();
    let (mut best, mut start, mut sum) = ((f64::NEG_INFINITY, 0, 0), 0, 0.0);
    for (k, step) in steps.iter().enumerate() {
        if sum <= 0.0 {
            (start, sum) = (k, 0.0);
        }
        sum += step.1;
        if sum > best.0 {
            best = (sum, start, k);
        }
    }
    let edge = |inner: usize, outer: usize, margin: f32| {
        steps.get(outer).map_or(steps[inner].0 + margin, |next| 0.5 * (steps[inner].0 + next.0))
    };
    Slab { low: edge(best.1, best.1.wrapping_sub(1), -1.0), high: edge(best.2, best.2 + 1, 1.0) }
}

/// GEPSVM needs two square matrices of the width, and time cubic in it.
const GEPSVM_MAX_WIDTH: usize = 4096;

/// GEPSVM (Mangasarian and Wild): the plane `z = [w, b]` that minimises `(Σ₊ f² + δ‖z‖²) / Σ₋ f²`, on `x − centre`.
///
/// Returns `w` of unit length, `b`, a slab of twice the positives' RMS distance, and the ratio as the objective.
pub fn gepsvm(
    rows: &dyn Rows,
    centre: &[f32],
    positive: &[bool],
    weights: &[f32],
    delta: f64,
    monitor: Monitor<'_>,
) -> Result<(Vec<f32>, f32, Slab, Report)> {
    let (d, m) = (rows.width(), rows.width() + 1);
    require!(d <= GEPSVM_MAX_WIDTH, Data, "gepsvm takes at most {GEPSVM_MAX_WIDTH} features, and the data has {d}");
    let mut moments = [faer::Mat::<f64>::zeros(m, m), faer::Mat::<f64>::zeros(m, m)];
    for (side, moment) in moments.iter_mut().enumerate() {
        let members: Vec<usize> = (0..rows.len()).filter(|&i| usize::from(positive[i]) == side).collect();
        for block in members.chunks(256) {
            monitor.check()?;
            let mut x = faer::Mat::from_fn(m, block.len(), |j, _| centre.get(j).map_or(1.0, |&c| f64::from(-c)));
            for_each_row(&Subset::new(rows, block), |k, row| {
                row.entries().for_each(|(j, value)| x[(j, k)] += f64::from(value))
            });
            (0..block.len())
                .for_each(|k| x.col_mut(k).iter_mut().for_each(|value| *value *= f64::from(weights[block[k]]).sqrt()));
            *moment += &x * x.transpose();
        }
    }
    let [mut far, near] = moments;
    let penalised = &near + faer::Mat::<f64>::identity(m, m) * delta;
    // With penalised = LLᵀ, the answer is L⁻ᵀ times the leading eigenvector of L⁻¹·far·L⁻ᵀ.
    let factor =
        penalised.llt(faer::Side::Lower).map_err(|_| crate::Error::Setting("C is too large for gepsvm here".into()))?;
    factor.L().solve_lower_triangular_in_place(&mut far);
    factor.L().solve_lower_triangular_in_place(far.transpose_mut());
    let flat: Vec<f64> = (0..m * m).map(|at| far[(at / m, at % m)]).collect();
    let linalg::Eigenpair { value: ratio, vector: leading } = linalg::symmetric_eigen(&flat, m)?.swap_remove(0);
    let mut z = faer::Mat::from_fn(m, 1, |j, _| leading[j]);
    factor.L().transpose().solve_upper_triangular_in_place(&mut z);
    let length = z.subrows(0, d).norm_l2().max(1e-30);
    let rms = ((z.transpose() * &near * &z)[(0, 0)].max(0.0) / near[(d, d)]).sqrt() / length;
    let report = Report { objective: 1.0 / ratio.max(1e-300), gap: None, passes: 1.0, converged: true };
    let w = (0..d).map(|j| (z[(j, 0)] / length) as f32).collect();
    Ok((w, (z[(d, 0)] / length) as f32, Slab::about_zero(2.0 * rms as f32), report))
}
