//! Dual coordinate descent with shrinking (Hsieh et al., ICML 2008), with five additions.
//!
//! **Centring.** Lifts such as `|u|` have a large mean, which makes all rows look alike and the descent crawl. With a
//! free bias, shifting φ by the midpoint `m` of the two sides' means changes nothing but the conditioning. The shift is
//! never applied to a row: the weights are kept as `w = z − s·m` with `s = Σ αᵢyᵢ`, so sparse rows stay sparse.
//!
//! **A free bias.** The method of multipliers enforces `s = 0`: within a sweep `b = b₀ + βs`, and after it `b₀ ← b`.
//!
//! **Allowed weights.** The constraint's multiplier `μ = Π(v) − v` is one more block of the dual, so `w = v + μ`. It is
//! brought up to date whenever the steps since have cost about as much as a projection does.
//!
//! **Over-relaxation.** Where rows are so alike that a few sweeps do not settle them, each step goes past its own
//! optimum, since later steps will undo part of it. The dual still rises.
//!
//! **Audits.** Sweeps are serial and read rows at random, so they keep to a working set. An audit scores every row, in
//! order and in parallel, which gives the duality gap and the next working set.

use super::certificate;
use super::descent::Descent;
use super::problem::{Problem, Solution};
use crate::{Monitor, Result, require};

/// Small problems get at least this many visits for each allowed pass: their passes cost next to nothing.
const MIN_PASS_ROWS: usize = 1000;
/// An audit costs a pass, so it waits for a pass's worth of sweeping and so many sweeps more, unless the working set
/// looks solved.
const SWEEPS_BETWEEN_AUDITS: usize = 2;
/// In a long solve it waits until the work done has grown by one part in this many.
const GROWTH_BETWEEN_AUDITS: usize = 4;
/// The first working set is only a sample, and is not worth solving beyond this gap.
const FIRST_TARGET: f64 = 0.3;

/// The gap that the working set should reach before the next audit: well under the whole gap and the last target, but
/// not far under the tolerance.
fn next_target(target: f64, gap: f64, tolerance: f64) -> f64 {
    const SHARE_OF_GAP: f64 = 0.2;
    const SHARE_OF_TOLERANCE: f64 = 0.7;
    const SHARE_OF_LAST_TARGET: f64 = 0.9;
    (SHARE_OF_GAP * gap).max(SHARE_OF_TOLERANCE * tolerance).min(SHARE_OF_LAST_TARGET * target)
}

impl Problem<'_> {
    /// Solves by dual coordinate descent, until the duality gap meets the tolerance or the passes are used up.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<Solution> {
        self.check()?;
        let n = self.rows.len().max(1);
        let max_visits = self.max_passes.saturating_mul(n.max(MIN_PASS_ROWS));
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut descent = Descent::new(self, &mut rng);
        let mut visits = 0;
        let mut target = self.tolerance.max(FIRST_TARGET);
        let mut best_bound = f64::NEG_INFINITY;
        let mut best: Option<Solution> = None;
        loop {
            let wait = (n + SWEEPS_BETWEEN_AUDITS * descent.working_set_size()).max(visits / GROWTH_BETWEEN_AUDITS);
            let audit_at = max_visits.min(visits + wait);
            loop {
                visits += descent.working_set_size().max(1);
                let gap = descent.sweep(&mut rng, monitor)?;
                if gap <= target * descent.dual_objective().abs() || visits >= audit_at {
                    break;
                }
            }

            visits += n;
            let mut solution = descent.audit();
            let is_finite = solution.report.objective.is_finite();
            require!(is_finite, Data, "the objective overflowed; scale the features or lower C");
            best_bound = best_bound.max(descent.dual_objective());
            // The dual only rises, but the primal need not fall.
            if let Some(earlier) = best.take_if(|earlier| earlier.report.objective < solution.report.objective) {
                solution = Solution { dual: solution.dual, ..earlier };
            }
            let passes = visits as f64 / n as f64;
            solution.report = certificate::report(self, solution.report.objective, best_bound, passes);
            if solution.report.converged || visits >= max_visits {
                return Ok(solution);
            }
            target = next_target(target, solution.report.gap.unwrap_or(1.0), self.tolerance);
            best = Some(solution);
        }
    }
}
