//! Dual coordinate descent with shrinking (Hsieh et al., ICML 2008), with four additions.
//!
//! **Centring.** Lifts such as `|u|` have a large mean, which makes all rows look alike and the descent crawl. With a free
//! bias, shifting φ by the midpoint `m` of the two sides' means changes nothing but the conditioning. The shift is never
//! applied to a row: the weights are kept as `w = z − s·m` with `s = Σ αᵢyᵢ`, so sparse rows stay sparse.
//!
//! **A free bias.** The method of multipliers enforces `s = 0`: within a sweep `b = b₀ + βs`, and after it `b₀ ← b`.
//!
//! **Allowed weights.** The constraint's multiplier `μ = Π(v) − v` is one more block of the dual, so `w = v + μ`. It is
//! brought up to date whenever the steps since have cost about as much as a projection does.
//!
//! **Audits.** Sweeps are serial and read rows at random, so they keep to a working set. An audit scores every row, in order
//! and in parallel, which gives the duality gap and the next working set.

use super::certificate::{self, Sums, wide_dot};
use super::trail::Trail;
use super::{Bias, Loss, Problem, Solution};
use crate::lift::Lift;
use crate::rows::map_rows;
use crate::{Monitor, Result, Row, kernels, require};

/// Small problems get at least this many visits for each allowed pass: their passes cost next to nothing.
const SMALLEST_PASS: usize = 1000;
/// Samples are dropped at this many times the root mean square of the gradients that caused steps.
const DROP: f64 = 2.0;
/// An audit activates no sample that lies further than this on its own side of the margin.
const REACH: f64 = 0.2;

/// What a step needs to know of a sample, together in one cache line.
#[derive(Clone, Copy)]
struct Sample {
    row: u32,
    sign: f32,
    margin: f32,
    cost: f32,
    /// `m·φ(xᵢ)`.
    along_centre: f32,
    /// `‖φ(xᵢ) − m‖²`. Both are left until a sweep first meets the sample, which for most it never does.
    norm: Option<f32>,
    alpha: f32,
}

struct Descent<'a> {
    problem: &'a Problem<'a>,
    samples: Vec<Sample>,
    /// The first `active` samples are the ones that sweeps visit.
    active: usize,
    /// A sample whose gradient pushes it this hard against its bound is dropped until the next audit.
    drop_at: f64,
    centre: Vec<f32>,
    centre_norm: f64,
    z: Vec<f32>,
    z_along_centre: f64,
    s: f64,
    b0: f64,
    beta: f64,
    /// Empty when the weights are unconstrained.
    mu: Vec<f32>,
    work_since_projection: usize,
    trail: Trail,
    /// The dual objective, kept up to date between audits.
    estimate: f64,
}

impl Problem<'_> {
    /// Solves by dual coordinate descent, until the duality gap meets the tolerance or the passes are used up.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<Solution> {
        self.check()?;
        let n = self.rows.len().max(1);
        let budget = self.max_passes.saturating_mul(n.max(SMALLEST_PASS));
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut descent = Descent::new(self, &mut rng);
        let (mut visits, mut bound, mut best) = (0, f64::NEG_INFINITY, None::<Solution>);
        let mut target = self.tolerance.max(0.3);
        loop {
            // An audit costs a pass, so it waits until the active samples look solved or have had a few passes' work.
            let audit_at = budget.min(visits + (3 * n).max(visits / 4));
            loop {
                visits += descent.active.max(1);
                let gap = descent.sweep(&mut rng, monitor)?;
                if gap <= target * descent.estimate.abs() || visits >= audit_at {
                    break;
                }
            }
            visits += n;
            let (mut solution, lower) = descent.audit();
            require!(
                solution.report.objective.is_finite(),
                Data,
                "the objective overflowed; scale the features or lower C"
            );
            bound = bound.max(lower);
            if let Some(earlier) = best.take().filter(|earlier| earlier.report.objective < solution.report.objective) {
                solution = Solution { dual: solution.dual, ..earlier };
            }
            solution.report = certificate::report(self, solution.report.objective, bound, visits as f64 / n as f64);
            if solution.report.converged || visits >= budget {
                return Ok(solution);
            }
            target = (0.2 * solution.report.gap.unwrap_or(1.0)).max(0.7 * self.tolerance).min(0.9 * target);
            best = Some(solution);
        }
    }
}

/// The midpoint of the two sides' means, from at most a few hundred rows of each: it only has to be roughly right.
fn midpoint(problem: &Problem<'_>) -> Vec<f32> {
    let (mut centre, mut scratch) = (vec![0.0; problem.lift.dim()], Vec::new());
    for side in [false, true] {
        let members: Vec<_> =
            (0..problem.rows.len()).filter(|&i| problem.positive[i] == side && problem.costs[i] > 0.0).collect();
        let picks = members.iter().step_by(members.len().div_ceil(500));
        let share = 0.5 / picks.len() as f32;
        picks.for_each(|&i| problem.lift.add(problem.rows.row(i, &mut scratch), share, &mut centre));
    }
    centre
}

/// `m·φ(x)` and `‖φ(x) − m‖²`.
fn measure(lift: &dyn Lift, x: Row<'_>, centre: &[f32], centre_norm: f64) -> (f32, f32) {
    let (whole, along) = (lift.squared_norm(x), if centre_norm > 0.0 { lift.dot(x, centre) } else { 0.0 });
    // Rounding must not make the norm too small, or steps would overshoot.
    (along, (whole - 2.0 * along + centre_norm as f32).max(1e-5 * whole))
}

impl<'a> Descent<'a> {
    fn new(problem: &'a Problem<'a>, rng: &mut fastrand::Rng) -> Self {
        let (lift, dim) = (problem.lift, problem.lift.dim());
        let centre = match (problem.bias, problem.rows.is_sparse().then(|| lift.omitted()).flatten()) {
            (Bias::Free, _) => midpoint(problem),
            // Here a shift would change the problem, so the "centre" only restores what sparse rows leave out.
            (_, Some(omitted)) => omitted.iter().map(|value| -value).collect(),
            (_, None) => vec![0.0; dim],
        };
        let centre_norm = wide_dot(&centre, &centre);
        let sample = |i: usize| {
            let cost = problem.costs[i];
            let most = if problem.loss == Loss::Hinge { cost } else { f32::MAX };
            Sample {
                row: i as u32,
                sign: problem.sign(i) as f32,
                margin: problem.margin(i) as f32,
                cost,
                along_centre: 0.0,
                norm: None,
                alpha: problem.start.map_or(0.0, |start| start[i].max(0.0).min(most)),
            }
        };
        let samples: Vec<Sample> = (0..problem.rows.len()).map(sample).filter(|sample| sample.cost > 0.0).collect();
        let (b0, beta) = match problem.bias {
            Bias::Fixed(b) => (f64::from(b), 0.0),
            Bias::Feature(size) => (0.0, f64::from(size).powi(2)),
            Bias::Free => {
                let (some, mut scratch) = (samples.iter().step_by(samples.len().div_ceil(500)), Vec::new());
                let share = 1.0 / some.len() as f64;
                let norm = |sample: &Sample| {
                    measure(lift, problem.rows.row(sample.row as usize, &mut scratch), &centre, centre_norm).1
                };
                let mean_norm = share * some.map(norm).map(f64::from).sum::<f64>();
                let cost = |sign| samples.iter().filter(|s| s.sign == sign).map(|s| f64::from(s.cost)).sum::<f64>();
                // With a tiny C, s is tiny too, and β has to be large for the bias to move at all.
                (0.0, (0.02 * mean_norm).max(0.5 / cost(1.0).min(cost(-1.0))))
            }
        };
        let mut descent = Self {
            problem,
            active: samples.len(),
            samples,
            drop_at: f64::INFINITY,
            centre,
            centre_norm,
            z: Vec::new(),
            z_along_centre: 0.0,
            s: 0.0,
            b0,
            beta,
            mu: vec![0.0; if lift.is_constrained() { dim } else { 0 }],
            work_since_projection: 0,
            trail: Trail::default(),
            estimate: 0.0,
        };
        let (w, _, bound) = descent.rebuild();
        if descent.samples.iter().any(|sample| sample.alpha > 0.0) {
            let scores = descent.scores(&w);
            if problem.bias == Bias::Free {
                descent.b0 = (0..8).fold(0.0, |b, _| certificate::objective(problem, &w, &scores, b).1);
                descent.b0 -= descent.beta * descent.s;
            }
            descent.activate(&scores, REACH);
        } else {
            descent.sample(rng);
        }
        descent.estimate = bound;
        descent
    }

    /// Where rows far outnumber weights, few are support vectors. Sweeps then start on some of each side, and the first
    /// audit, which reads in order and in parallel, finds the others that matter.
    fn sample(&mut self, rng: &mut fastrand::Rng) {
        let each = (self.samples.len() / 16).max(2 * self.z.len()).max(500);
        rng.shuffle(&mut self.samples);
        let mut taken = [0; 2];
        self.retain(|sample| {
            let count = &mut taken[usize::from(sample.sign > 0.0)];
            *count += 1;
            *count <= each
        });
    }

    /// Makes these the active samples.
    fn retain(&mut self, mut wanted: impl FnMut(&Sample) -> bool) {
        self.active = 0;
        for k in 0..self.samples.len() {
            if wanted(&self.samples[k]) {
                self.samples.swap(self.active, k);
                self.active += 1;
            }
        }
    }

    /// Activates every sample but those at a bound that lie more than `reach` on its side of the margin.
    fn activate(&mut self, scores: &[f32], reach: f64) {
        let (bias, hinge) = ((self.b0 + self.beta * self.s) as f32, self.problem.loss == Loss::Hinge);
        self.retain(|&Sample { row, sign, margin, cost, alpha, .. }| {
            let slack = f64::from(margin - sign * (scores[row as usize] + bias));
            !(alpha == 0.0 && slack < -reach || hinge && alpha == cost && slack > reach)
        });
    }

    /// Visits the active samples once in random order, and returns their share of the duality gap as it was seen.
    fn sweep(&mut self, rng: &mut fastrand::Rng, monitor: Monitor<'_>) -> Result<f64> {
        let Problem { rows, lift, loss, .. } = *self.problem;
        rng.shuffle(&mut self.samples[..self.active]);
        let (mut gap, mut kept, mut scratch) = (0.0, 0, Vec::new());
        self.trail.restart();
        let (mut squared_violations, mut violations) = (0.0, 0.0f64);
        // Finding a sparse row takes a chain of slow loads, which overlap when several rows are asked for together.
        let ahead = if rows.is_sparse() { 8 } else { 2 };
        for k in 0..self.active {
            if k % 1024 == 0 {
                monitor.check()?;
            }
            if k % ahead == 0 {
                let next = &self.samples[(k + ahead).min(self.active)..(k + 2 * ahead).min(self.active)];
                next.iter().for_each(|sample| rows.prefetch(sample.row as usize));
            }
            let x = rows.row(self.samples[k].row as usize, &mut scratch);
            let (along, norm) = match self.samples[k].norm {
                Some(norm) => (self.samples[k].along_centre, norm),
                None => measure(lift, x, &self.centre, self.centre_norm),
            };
            (self.samples[k].along_centre, self.samples[k].norm) = (along, Some(norm));
            self.trail.follow(x.values().len() + 8, &self.z, self.s);
            let sample = self.samples[k];
            let [y, cost, alpha, along] = [sample.sign, sample.cost, sample.alpha, sample.along_centre].map(f64::from);
            let raw = f64::from(lift.dot(x, &self.z));
            let score = raw - self.z_along_centre + self.s * (self.centre_norm - along + self.beta) + self.b0;
            let slack = f64::from(sample.margin) - y * score;
            let (ridge, most) = if loss == Loss::Hinge { (0.0, cost) } else { (0.5 / cost, f64::INFINITY) };
            let ascent = slack - ridge * alpha;
            gap += cost * loss.of(slack) - alpha * (slack - 0.5 * ridge * alpha);

            let pinned = alpha == 0.0 && ascent <= 0.0 || alpha == most && ascent >= 0.0;
            if pinned && ascent.abs() > self.drop_at {
                continue;
            }
            if !pinned {
                let curvature = (f64::from(norm) + self.beta + ridge).max(1e-30);
                self.samples[k].alpha = (alpha + ascent / curvature).clamp(0.0, most) as f32;
                let change = f64::from(self.samples[k].alpha) - alpha;
                lift.add(x, (change * y) as f32, &mut self.z);
                self.z_along_centre += change * y * along;
                self.s += change * y;
                self.estimate += change * (ascent - 0.5 * curvature * change);
                (squared_violations, violations) = (squared_violations + ascent * ascent, violations + 1.0);
                self.work_since_projection += x.values().len() + 8;
                if !self.mu.is_empty() && self.work_since_projection >= 4 * self.z.len() {
                    self.project();
                }
            }
            self.samples.swap(kept, k);
            kept += 1;
        }
        self.active = kept;
        self.drop_at = DROP * (squared_violations / violations.max(1.0)).sqrt();
        if self.problem.bias == Bias::Free {
            gap += (self.s * self.s * self.beta).abs();
            self.b0 += self.beta * self.s;
        }
        Ok(gap)
    }

    fn project(&mut self) {
        // z − s·m − μ is v.
        kernels::add(&self.centre, -self.s as f32, &mut self.z);
        kernels::add(&self.mu, -1.0, &mut self.z);
        self.adopt();
    }

    /// With `v` in `z`, sets the state to match it.
    fn adopt(&mut self) {
        if !self.mu.is_empty() {
            self.mu.copy_from_slice(&self.z);
            self.problem.lift.project(&mut self.z);
            self.mu.iter_mut().zip(&self.z).for_each(|(mu, w)| *mu = w - *mu);
        }
        kernels::add(&self.centre, self.s as f32, &mut self.z);
        self.z_along_centre = wide_dot(&self.z, &self.centre);
        self.work_since_projection = 0;
    }

    /// Recomputes the state from the multipliers, shedding rounding errors. Returns `w`, `α` and the lower bound.
    fn rebuild(&mut self) -> (Vec<f32>, Vec<f32>, f64) {
        let mut alpha = vec![0.0; self.problem.rows.len()];
        self.samples.iter().for_each(|sample| alpha[sample.row as usize] = sample.alpha);
        let sums = Sums::new(self.problem, &alpha, &self.centre);
        (self.z, self.s) = (sums.combined(self.problem, [1.0; 2]), sums.imbalance());
        let mut w = self.z.clone();
        self.problem.lift.project(&mut w);
        self.adopt();
        let bound = sums.lower_bound(self.problem, &alpha);
        (w, alpha, bound)
    }

    /// `w·(φ(xᵢ) − m)` for every row.
    fn scores(&self, w: &[f32]) -> Vec<f32> {
        let shift = wide_dot(w, &self.centre) as f32;
        map_rows(self.problem.rows, |_, x| self.problem.lift.dot(x, w) - shift)
    }

    /// Scores every row, dropped or not; reactivates those that matter; returns the solution and its lower bound.
    fn audit(&mut self) -> (Solution, f64) {
        let problem = self.problem;
        let (last, dual, bound) = self.rebuild();
        // Near the optimum the mean's own rounding errors would outweigh what it gains.
        let mut weights = self.trail.mean(&self.centre).filter(|_| problem.tolerance >= 1e-3).unwrap_or(last);
        problem.lift.project(&mut weights);
        let scores = self.scores(&weights);
        let current = self.b0 + self.beta * self.s;
        let (objective, bias) = certificate::objective(problem, &weights, &scores, current);
        self.estimate = bound;
        self.activate(&scores, self.drop_at.min(REACH));
        let omitted = if problem.rows.is_sparse() { problem.lift.sparse_shift(&weights) } else { 0.0 };
        let bias = match problem.bias {
            Bias::Free => bias - wide_dot(&weights, &self.centre) - f64::from(omitted),
            _ => bias,
        };
        let report = certificate::report(problem, objective, bound, 0.0);
        (Solution { weights, bias: bias as f32, dual, report }, bound)
    }
}
