//! The state of dual coordinate descent, with its sweeps and audits. `dual.rs` explains the symbols.

use super::centre::{Centre, Geometry};
use super::certificate::{self, DualSums, Primal, wide_dot};
use super::damping::Damping;
use super::problem::{Bias, Loss, Problem, Solution};
use super::running_mean::RunningMean;
use crate::rows::map_rows;
use crate::{Monitor, Result, Row, kernels};

/// The first working set has at least one in this many rows of each side.
const FIRST_SET_ONE_IN: usize = 16;
/// The first working set has at least this many rows of each side per weight.
const FIRST_SET_PER_WEIGHT: usize = 2;
/// The first working set has at least this many rows of each side.
const MIN_FIRST_SET: usize = 500;
/// Samples are dropped at this many times the root mean square of the gradients that caused steps.
const DROP_FACTOR: f64 = 1.0;
/// The sweeps before over-relaxation starts.
const PLAIN_SWEEPS: usize = 8;
/// An over-relaxed step is this many times as long as the exact one.
const OVER_RELAXATION: f64 = 1.5;
/// An audit activates no sample that lies further than this on its own side of the margin.
const ACTIVATION_REACH: f64 = 0.2;

/// `β` as a share of the rows' mean squared norm: enough to move the bias, and too little to slow the steps.
const BETA_SHARE: f64 = 0.02;
/// A warm start finds its bias by this many moves of at most [`certificate::BIAS_REACH`].
const BIAS_MOVES: usize = 8;

/// What reading a row costs besides its values, in values.
const ROW_OVERHEAD: usize = 8;
/// What a projection costs, in values for each weight.
const PROJECTION_COST: usize = 4;
const VISITS_BETWEEN_CHECKS: usize = 1024;
/// The rows asked for together.
const PREFETCHED: usize = 2;
/// A working set with no more values than this stays in the cache, and is not asked for.
const VALUES_IN_CACHE: usize = 1 << 17;

const MIN_CURVATURE: f64 = 1e-30;
/// Below this tolerance the running mean's own rounding errors would outweigh what it gains.
const MIN_TOLERANCE_FOR_MEAN: f64 = 1e-3;

/// What a step needs to know of a sample, all in one place.
#[derive(Clone, Copy)]
struct Sample<'a> {
    row: u32,
    /// Finding it through the table would take a chain of slow loads.
    stored: Option<Row<'a>>,
    sign: f32,
    margin: f32,
    cost: f32,
    alpha: f32,
    /// Left until a sweep first meets the sample, which for most it never does.
    geometry: Option<Geometry>,
}

impl<'a> Sample<'a> {
    fn new(problem: &Problem<'a>, i: usize) -> Self {
        let cost = problem.costs[i];
        let max_alpha = if problem.loss == Loss::Hinge { cost } else { f32::MAX };
        Self {
            row: i as u32,
            stored: problem.rows.stored(i),
            sign: problem.sign(i) as f32,
            margin: problem.margin(i) as f32,
            cost,
            alpha: problem.start.map_or(0.0, |start| start[i].max(0.0).min(max_alpha)),
            geometry: None,
        }
    }
}

/// The `β` of a free bias.
fn free_bias_rate(problem: &Problem<'_>, samples: &[Sample<'_>], centre: &Centre) -> f64 {
    let sample = centre.sample(problem, samples.iter().map(|sample| sample.row as usize));
    let mean_norm = sample.iter().map(|geometry| f64::from(geometry.centred_norm)).sum::<f64>() / sample.len() as f64;
    let cost_of_side = |sign: f32| {
        samples.iter().filter(|sample| sample.sign == sign).map(|sample| f64::from(sample.cost)).sum::<f64>()
    };
    // With a tiny C, s is tiny too, and β has to be large for the bias to move at all.
    let for_tiny_c = 0.5 / cost_of_side(1.0).min(cost_of_side(-1.0));
    (BETA_SHARE * mean_norm).max(for_tiny_c)
}

/// What one sweep has seen so far.
#[derive(Default)]
struct Tally {
    gap: f64,
    steps: f64,
    squared_gradients: f64,
}

/// Weights that a warm start might begin with.
struct Start {
    w: Vec<f32>,
    scores: Vec<f32>,
    primal: Primal,
}

pub struct Descent<'a> {
    problem: &'a Problem<'a>,
    samples: Vec<Sample<'a>>,
    /// The first `active` samples are the working set.
    active: usize,
    /// A sample whose gradient pushes it this hard against its bound is dropped until the next audit.
    drop_at: f64,
    centre: Centre,
    z: Vec<f32>,
    z_along_centre: f64,
    s: f64,
    b0: f64,
    beta: f64,
    /// Empty when the weights are unconstrained.
    mu: Vec<f32>,
    work_since_projection: usize,
    running_mean: RunningMean,
    dual_objective: f64,
    sweeps: usize,
}

impl<'a> Descent<'a> {
    pub fn new(problem: &'a Problem<'a>, rng: &mut fastrand::Rng) -> Self {
        let centre = Centre::new(problem);
        let all = (0..problem.rows.len()).map(|i| Sample::new(problem, i));
        let samples: Vec<Sample<'_>> = all.filter(|sample| sample.cost > 0.0).collect();
        let beta = match problem.bias {
            Bias::Fixed(_) => 0.0,
            Bias::Feature(size) => f64::from(size).powi(2),
            Bias::Free => free_bias_rate(problem, &samples, &centre),
        };
        let mut descent = Self {
            problem,
            active: samples.len(),
            samples,
            drop_at: f64::INFINITY,
            centre,
            z: Vec::new(),
            z_along_centre: 0.0,
            s: 0.0,
            b0: if let Bias::Fixed(b) = problem.bias { b.into() } else { 0.0 },
            beta,
            mu: if problem.lift.is_constrained() { vec![0.0; problem.lift.dim()] } else { Vec::new() },
            work_since_projection: 0,
            running_mean: RunningMean::default(),
            dual_objective: 0.0,
            sweeps: 0,
        };
        let w = descent.rebuild(&descent.multipliers());
        if descent.samples.iter().any(|sample| sample.alpha > 0.0) {
            descent.start_warm(w);
        } else {
            descent.start_cold(rng);
        }
        descent
    }

    /// Finds the bias and the working set that go with the starting weights `w`.
    fn start_warm(&mut self, w: Vec<f32>) {
        let mut start = self.start_at(w);
        // Multipliers that are nearly right can still put an outsize feature's weight far off.
        if let Some(damping) = &self.centre.damping {
            let mut w = start.w.clone();
            w[damping.feature] += damping.change_to_fit(self.problem, &self.multipliers(), &start.scores);
            let fitted = self.start_at(w);
            if fitted.primal.objective < start.primal.objective {
                start = fitted;
            }
        }
        if let Some(damping) = &mut self.centre.damping {
            damping.anchor_at(start.w[damping.feature].into());
        }
        if self.problem.bias == Bias::Free {
            self.b0 = start.primal.bias - self.beta * self.s;
        }
        self.activate(&start.scores, ACTIVATION_REACH);
    }

    fn start_at(&self, w: Vec<f32>) -> Start {
        let scores = self.scores(&w);
        let (bias, moves) = if self.problem.bias == Bias::Free { (0.0, BIAS_MOVES) } else { (self.bias(), 1) };
        let mut primal = Primal { objective: f64::INFINITY, bias };
        for _ in 0..moves {
            primal = certificate::objective(self.problem, &w, &scores, primal.bias);
        }
        Start { w, scores, primal }
    }

    /// Where rows far outnumber weights, few are support vectors. Sweeps then start on some of each side, and the first
    /// audit, which reads in order and in parallel, finds the others that matter.
    fn start_cold(&mut self, rng: &mut fastrand::Rng) {
        let of_each_side =
            (self.samples.len() / FIRST_SET_ONE_IN).max(FIRST_SET_PER_WEIGHT * self.z.len()).max(MIN_FIRST_SET);
        rng.shuffle(&mut self.samples);
        let mut negatives = 0;
        let mut positives = 0;
        self.choose_working_set(|sample| {
            let met = if sample.sign > 0.0 { &mut positives } else { &mut negatives };
            *met += 1;
            *met <= of_each_side
        });
    }

    pub fn working_set_size(&self) -> usize {
        self.active
    }

    /// A true lower bound just after an audit, and an estimate between audits.
    pub fn dual_objective(&self) -> f64 {
        self.dual_objective
    }

    fn relaxation(&self) -> f64 {
        if self.sweeps > PLAIN_SWEEPS { OVER_RELAXATION } else { 1.0 }
    }

    fn bias(&self) -> f64 {
        self.b0 + self.beta * self.s
    }

    /// The damped feature's weight, were it not damped.
    fn undamped(&self, damping: &Damping) -> f64 {
        f64::from(self.z[damping.feature]) - self.s * f64::from(self.centre.point[damping.feature])
    }

    /// What damping adds to that.
    fn correction(&self) -> f64 {
        self.centre.damping.as_ref().map_or(0.0, |damping| damping.correction(self.undamped(damping)))
    }

    /// The damped feature's position and weight.
    fn damped(&self) -> Option<(usize, f64)> {
        self.centre.damping.as_ref().map(|damping| (damping.feature, self.undamped(damping) + self.correction()))
    }

    fn choose_working_set(&mut self, mut is_wanted: impl FnMut(&Sample<'_>) -> bool) {
        self.active = 0;
        for k in 0..self.samples.len() {
            if is_wanted(&self.samples[k]) {
                self.samples.swap(self.active, k);
                self.active += 1;
            }
        }
    }

    /// Activates every sample but those at a bound that lie more than `reach` on its side of the margin.
    fn activate(&mut self, scores: &[f32], reach: f64) {
        let bias = self.bias() as f32;
        let has_upper_bound = self.problem.loss == Loss::Hinge;
        self.choose_working_set(|&Sample { row, sign, margin, cost, alpha, .. }| {
            let slack = f64::from(margin - sign * (scores[row as usize] + bias));
            let rests_at_zero = alpha == 0.0 && slack < -reach;
            let rests_at_cost = has_upper_bound && alpha == cost && slack > reach;
            !rests_at_zero && !rests_at_cost
        });
    }

    /// Visits the working set once in random order, and returns its share of the duality gap as it was seen.
    pub fn sweep(&mut self, rng: &mut fastrand::Rng, monitor: Monitor<'_>) -> Result<f64> {
        let rows = self.problem.rows;
        let is_far = self.active * rows.width() > VALUES_IN_CACHE;
        rng.shuffle(&mut self.samples[..self.active]);
        self.running_mean.begin_sweep();
        self.sweeps += 1;
        let mut tally = Tally::default();
        let mut kept = 0;
        let mut scratch = Vec::new();
        for k in 0..self.active {
            if k % VISITS_BETWEEN_CHECKS == 0 {
                monitor.check()?;
            }
            if is_far && k % PREFETCHED == 0 {
                for sample in &self.samples[(k + PREFETCHED).min(self.active)..(k + 2 * PREFETCHED).min(self.active)] {
                    sample.stored.map_or_else(|| rows.prefetch(sample.row as usize), Row::prefetch);
                }
            }
            let Sample { row, stored, .. } = self.samples[k];
            let x = stored.unwrap_or_else(|| rows.row(row as usize, &mut scratch));
            let stays = self.visit(k, x, &mut tally);
            if stays {
                if kept < k {
                    self.samples.swap(kept, k);
                }
                kept += 1;
            }
        }
        self.active = kept;
        self.drop_at = DROP_FACTOR * (tally.squared_gradients / tally.steps.max(1.0)).sqrt();
        if self.problem.bias == Bias::Free {
            tally.gap += (self.s * self.s * self.beta).abs();
            self.b0 = self.bias();
        }
        let damped = self.damped();
        if let Some((damping, (_, weight))) = self.centre.damping.as_mut().zip(damped) {
            damping.anchor_at(weight);
        }
        Ok(tally.gap)
    }

    /// Maximises the dual over the multiplier of sample `k`, whose row is `x`. Returns whether it stays active.
    #[inline(always)]
    fn visit(&mut self, k: usize, x: Row<'_>, tally: &mut Tally) -> bool {
        let Problem { lift, loss, .. } = *self.problem;
        let geometry = *self.samples[k].geometry.get_or_insert_with(|| self.centre.measure(self.problem, x));
        let work = x.values().len() + ROW_OVERHEAD;
        self.running_mean.observe(work, &self.z, self.s);

        let sample = self.samples[k];
        let [y, cost, alpha, along_centre] =
            [sample.sign, sample.cost, sample.alpha, geometry.along_centre].map(f64::from);
        // (z − s·m)·(φ − m) + b₀ + βs, multiplied out.
        let score = f64::from(lift.dot(x, &self.z)) - self.z_along_centre
            + self.s * (self.centre.squared_norm - along_centre + self.beta)
            + self.b0
            + self.correction() * f64::from(geometry.outsize);
        let slack = f64::from(sample.margin) - y * score;
        // In the dual, the squared hinge trades the multiplier's upper bound for a ridge.
        let ridge = if loss == Loss::Hinge { 0.0 } else { 0.5 / cost };
        let max_alpha = if loss == Loss::Hinge { cost } else { f64::INFINITY };
        let gradient = slack - ridge * alpha;
        tally.gap += cost * loss.of(slack) - alpha * (slack - 0.5 * ridge * alpha);

        let is_pinned = alpha == 0.0 && gradient <= 0.0 || alpha == max_alpha && gradient >= 0.0;
        if is_pinned {
            return gradient.abs() <= self.drop_at;
        }
        let curvature = (f64::from(geometry.centred_norm) + self.beta + ridge).max(MIN_CURVATURE);
        self.samples[k].alpha = (alpha + self.relaxation() * gradient / curvature).clamp(0.0, max_alpha) as f32;
        let change = f64::from(self.samples[k].alpha) - alpha;
        lift.add(x, (change * y) as f32, &mut self.z);
        self.z_along_centre += change * y * along_centre;
        self.s += change * y;
        self.dual_objective += change * (gradient - 0.5 * curvature * change);
        tally.squared_gradients += gradient * gradient;
        tally.steps += 1.0;

        self.work_since_projection += work;
        if !self.mu.is_empty() && self.work_since_projection >= PROJECTION_COST * self.z.len() {
            self.project();
        }
        true
    }

    fn project(&mut self) {
        // z − s·m − μ is v.
        kernels::add(&self.centre.point, -self.s as f32, &mut self.z);
        kernels::add(&self.mu, -1.0, &mut self.z);
        self.adopt_v();
    }

    /// With `v` in `z`, sets the state to match it.
    fn adopt_v(&mut self) {
        if !self.mu.is_empty() {
            self.mu.copy_from_slice(&self.z);
            self.problem.lift.project(&mut self.z);
            for (mu, w) in self.mu.iter_mut().zip(&self.z) {
                *mu = w - *mu;
            }
        }
        kernels::add(&self.centre.point, self.s as f32, &mut self.z);
        self.z_along_centre = wide_dot(&self.z, &self.centre.point);
        self.work_since_projection = 0;
    }

    /// `α`, in the order of the rows.
    fn multipliers(&self) -> Vec<f32> {
        let mut alpha = vec![0.0; self.problem.rows.len()];
        for sample in &self.samples {
            alpha[sample.row as usize] = sample.alpha;
        }
        alpha
    }

    /// Recomputes the state from the multipliers, shedding rounding errors. Returns `w`.
    fn rebuild(&mut self, alpha: &[f32]) -> Vec<f32> {
        let sums = DualSums::new(self.problem, alpha, &self.centre.point);
        self.z = sums.unprojected_weights(self.problem);
        self.s = sums.imbalance();
        let mut w = self.z.clone();
        self.problem.lift.project(&mut w);
        self.adopt_v();
        self.dual_objective = sums.lower_bound(self.problem, alpha);
        w
    }

    /// `w·(φ(xᵢ) − m)` for every row.
    fn scores(&self, w: &[f32]) -> Vec<f32> {
        let shift = wide_dot(w, &self.centre.point) as f32;
        map_rows(self.problem.rows, |_, x| self.problem.lift.dot(x, w) - shift)
    }

    /// Scores every row, dropped or not, and reactivates those that matter.
    pub fn audit(&mut self) -> Solution {
        let problem = self.problem;
        let dual = self.multipliers();
        let last_weights = self.rebuild(&dual);
        let mut weights = match self.running_mean.weights(&self.centre.point) {
            Some(mean) if problem.tolerance >= MIN_TOLERANCE_FOR_MEAN => mean,
            _ => last_weights,
        };
        problem.lift.project(&mut weights);
        if let Some((feature, weight)) = self.damped() {
            weights[feature] = weight as f32;
        }
        let scores = self.scores(&weights);
        self.activate(&scores, self.drop_at.min(ACTIVATION_REACH));
        let primal = certificate::objective(problem, &weights, &scores, self.bias());
        self.running_mean.restart();

        let mut bias = primal.bias;
        if problem.bias == Bias::Free {
            bias -= wide_dot(&weights, &self.centre.point);
            bias -= f64::from(problem.omitted_score(&weights));
        }
        let report = certificate::report(problem, primal.objective, self.dual_objective, 0.0);
        Solution { weights, bias: bias as f32, dual, report }
    }
}
