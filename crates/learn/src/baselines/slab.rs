//! The slab between two parallel planes, and the best-fitting hyperplane, which detectors use too.

use crate::rows::{Subset, gather};
use crate::solver::{Problem, Solution};
use crate::{Monitor, Result};

/// The values of a linear function that count as inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slab {
    /// The near side.
    pub low: f32,
    /// The far side.
    pub high: f32,
}

impl Slab {
    /// What [`best_fitting_hyperplane`] trains its positives into. Negatives are pushed 1 below it.
    pub const OF_POSITIVES: Self = Self::about_zero(HALF_WIDTH);
    /// What [`best_fitting_hyperplane`] accepts: it reaches halfway to the negatives' margin.
    pub const BEST_FITTING: Self = Self::about_zero(HALF_WIDTH + 0.5);

    /// The distance from `value` to the nearer side, positive inside.
    #[inline]
    pub fn score(self, value: f32) -> f32 {
        (value - self.low).min(self.high - value)
    }

    /// Values within `half_width` of zero.
    pub const fn about_zero(half_width: f32) -> Self {
        Self { low: -half_width, high: half_width }
    }
}

/// Half the width of the slab that 1S-BFHC keeps the positives in.
const HALF_WIDTH: f32 = 0.5;

/// The one-sided best-fitting hyperplane: with `f = w·φ(x) + b`, positives pay for `|f| > ½` and negatives for
/// `f > −3/2`.
///
/// Each positive enters the SVM solver twice, once for each side of the slab. The returned dual belongs to that longer
/// problem, and `problem.start` is taken to be one of those.
pub fn best_fitting_hyperplane(problem: &Problem<'_>, monitor: Monitor<'_>) -> Result<Solution> {
    let n = problem.rows.len();
    let picks: Vec<usize> = (0..n).chain((0..n).filter(|&i| problem.positive[i])).collect();
    let positive: Vec<bool> = (0..picks.len()).map(|k| k < n && problem.positive[k]).collect();
    let margins: Vec<f32> =
        picks.iter().map(|&i| if problem.positive[i] { -HALF_WIDTH } else { HALF_WIDTH + 1.0 }).collect();
    let rows = Subset::new(problem.rows, &picks);
    let costs = gather(problem.costs, &picks);
    let doubled = Problem { rows: &rows, positive: &positive, costs: &costs, margins: Some(&margins), ..*problem };
    doubled.solve(monitor)
}
