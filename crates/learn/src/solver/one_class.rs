//! The one-class program: (4) of Cevikalp and Triggs, for any cone's lift.
//!
//! ```text
//! minimise  (λ/2)‖w‖² + (ρ/2)‖γ‖² − sᵀγ + mean₊ max(0, −f) + mean₋ max(0, 1 + f),   f = 1 + [w, γ]·φ(x)
//! ```
//!
//! The paper has `ρ = 0`, which overfits and can be unbounded; the default is `ρ = λ`. Then the program is
//! [`Problem`] with a fixed bias, `C = 1/λ` and the prior `s/λ`. For `ρ = 0`, proximal steps on `γ` repeat that solve.

use super::problem::{Bias, Problem, Solution};
use super::report::Report;
use crate::error::positive;
use crate::rows::{for_each_row, map_rows};
use crate::{Monitor, Result, kernels, refuse, require};

/// Proximal steps are solved to this share of the tolerance, so that their errors do not add up past it.
const STEP_TOLERANCE_SHARE: f64 = 0.01;
/// The closest that single precision can solve a proximal step.
const MIN_STEP_TOLERANCE: f64 = 1e-5;
/// The second half of the proximal steps, whose gain bounds what is left, must gain under this share of the tolerance.
const GAIN_TOLERANCE_SHARE: f64 = 0.25;
/// The fewest proximal steps over which convergence is judged.
const MIN_PROXIMAL_STEPS: usize = 8;
/// All the steps together get this many times the passes of one solve.
const PROXIMAL_PASS_FACTOR: f64 = 10.0;
/// A reward may exceed its mean by this factor through rounding alone.
const REWARD_ROUNDING: f32 = 1.000_01;
/// A level ray may seem to fall by this share of its reward.
const SLOPE_ROUNDING: f64 = 1e-4;

/// Algorithm 1's first step size, times the rows' mean squared norm. The paper gives none.
const FIRST_RATE: f32 = 30.0;
const MIN_SQUARED_NORM: f32 = 1e-20;
/// It stops when a pass moves the weights by this share of the tolerance: its steps shrink long before its error does.
const MOVEMENT_TOLERANCE_SHARE: f64 = 0.01;

/// One instance of the one-class program.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct OneClass<'a> {
    /// The rows, the lift, the signs and the stopping rule. Its costs are relative weights within each side.
    pub base: Problem<'a>,
    /// `λ`.
    pub lambda: f64,
    /// `s`, the reward for each slope. The slopes `γ` are the last `rewards.len()` weights.
    pub rewards: &'a [f32],
    /// Whether `ρ` is `λ` (the default) or 0.
    pub ridge: bool,
}

/// `ν` times the positives' mean of the last `slopes` entries of `−φ`: rewards that keep the program bounded for
/// `ν < 1`.
pub fn rewards(problem: &Problem<'_>, slopes: usize, nu: f64) -> Vec<f32> {
    let scale = -nu as f32;
    let shares = side_shares(problem);
    let mut mean = scaled_omitted(problem, scale);
    for_each_row(problem.rows, |i, x| {
        if problem.positive[i] {
            problem.lift.add(x, scale * shares[i], &mut mean);
        }
    });
    mean[mean.len() - slopes..].iter().map(|value| value.max(0.0)).collect()
}

/// `scale` times the part of φ that these rows leave out.
fn scaled_omitted(problem: &Problem<'_>, scale: f32) -> Vec<f32> {
    match problem.omitted() {
        Some(omitted) => omitted.iter().map(|value| scale * value).collect(),
        None => vec![0.0; problem.lift.dim()],
    }
}

/// Each row's share of its side's weight.
fn side_shares(problem: &Problem<'_>) -> Vec<f32> {
    let rows = || problem.positive.iter().map(|&y| usize::from(y)).zip(problem.costs);
    let mut totals = [0.0; 2];
    for (side, &cost) in rows() {
        totals[side] += f64::from(cost);
    }
    rows().map(|(side, &cost)| (f64::from(cost) / totals[side].max(f64::MIN_POSITIVE)) as f32).collect()
}

fn wide_squared_norm(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum()
}

impl<'a> OneClass<'a> {
    /// The program with a ridge on `γ`.
    pub fn new(base: Problem<'a>, lambda: f64, rewards: &'a [f32]) -> Self {
        Self { base, lambda, rewards, ridge: true }
    }

    fn first_slope(&self) -> usize {
        self.base.lift.dim() - self.rewards.len()
    }

    /// The number of leading weights that the regulariser covers.
    fn penalised(&self) -> usize {
        if self.ridge { self.base.lift.dim() } else { self.first_slope() }
    }

    fn check(&self) -> Result<()> {
        positive("lambda", self.lambda)?;
        require!(self.rewards.len() <= self.base.lift.dim(), Setting, "there are more rewards than weights");
        Problem { bias: Bias::Fixed(1.0), ..self.base }.check()
    }

    /// The mean losses minus the reward, with the bias and the negatives' margin scaled by `unit`. With `unit` 0 this
    /// is the objective's slope far out along `w`.
    fn risk(&self, w: &[f32], unit: f64) -> f64 {
        let Problem { rows, lift, positive, .. } = self.base;
        let omitted = self.base.omitted_score(w);
        let shares = side_shares(&self.base);
        let losses = map_rows(rows, |i, x| {
            let f = unit + f64::from(lift.dot(x, w) + omitted);
            let shortfall = if positive[i] { -f } else { unit + f };
            f64::from(shares[i]) * shortfall.max(0.0)
        });
        losses.iter().sum::<f64>() - f64::from(kernels::dot(self.rewards, &w[self.first_slope()..]))
    }

    fn objective(&self, w: &[f32]) -> f64 {
        0.5 * self.lambda * f64::from(kernels::squared_norm(&w[..self.penalised()])) + self.risk(w, 1.0)
    }

    /// Solves by dual coordinate descent. Fails with [`Error::Unbounded`](crate::Error::Unbounded) if the program has
    /// no minimum.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<Solution> {
        self.check()?;
        if !self.ridge {
            return self.solve_by_proximal_steps(monitor);
        }
        let origin = vec![0.0; self.rewards.len()];
        let mut solution = self.solve_near(&origin, self.base.start, self.base.tolerance, monitor)?;
        solution.report.objective *= self.lambda;
        Ok(solution)
    }

    /// Solves the program, divided by `λ`, with a ridge that draws `γ` towards `anchor`.
    fn solve_near(
        &self,
        anchor: &[f32],
        start: Option<&[f32]>,
        tolerance: f64,
        monitor: Monitor<'_>,
    ) -> Result<Solution> {
        let lambda = self.lambda as f32;
        let costs: Vec<f32> = side_shares(&self.base).iter().map(|share| share / lambda).collect();
        let margins: Vec<f32> = self.base.positive.iter().map(|&is_positive| f32::from(!is_positive)).collect();
        // Completing the square turns the reward into a prior, and leaves a constant.
        let mut prior = vec![0.0; self.first_slope()];
        prior.extend(self.rewards.iter().zip(anchor).map(|(s, gamma)| gamma + s / lambda));
        let problem = Problem {
            costs: &costs,
            margins: Some(&margins),
            prior: Some(&prior),
            constant: 0.5 * (wide_squared_norm(anchor) - wide_squared_norm(&prior)),
            bias: Bias::Fixed(1.0),
            start,
            tolerance,
            ..self.base
        };
        problem.solve(monitor)
    }

    fn solve_by_proximal_steps(&self, monitor: Monitor<'_>) -> Result<Solution> {
        self.refuse_large_rewards()?;
        let first_slope = self.first_slope();
        let step_tolerance = (STEP_TOLERANCE_SHARE * self.base.tolerance).max(MIN_STEP_TOLERANCE);
        let mut anchor = vec![0.0; self.rewards.len()];
        let mut dual = self.base.start.map(<[f32]>::to_vec);
        let mut passes = 0.0;
        let mut history = Vec::new();
        loop {
            let mut solution = self.solve_near(&anchor, dual.as_deref(), step_tolerance, monitor)?;
            let mut step = vec![0.0; first_slope];
            step.extend(solution.weights[first_slope..].iter().zip(&anchor).map(|(new, old)| new - old));
            self.refuse_falling_ray(step)?;

            let objective = self.objective(&solution.weights);
            history.push(objective);
            passes += solution.report.passes;
            let gain_of_second_half = history[history.len() / 2] - objective;
            let converged = history.len() >= MIN_PROXIMAL_STEPS
                && gain_of_second_half <= GAIN_TOLERANCE_SHARE * self.base.tolerance * objective.abs();
            if converged || passes >= PROXIMAL_PASS_FACTOR * self.base.max_passes as f64 {
                solution.report = Report { objective, gap: None, passes, converged };
                return Ok(solution);
            }
            anchor = solution.weights.split_off(first_slope);
            dual = Some(solution.dual);
        }
    }

    fn refuse_large_rewards(&self) -> Result<()> {
        let means = rewards(&self.base, self.rewards.len(), 1.0);
        for (feature, (reward, mean)) in (1..).zip(self.rewards.iter().zip(means)) {
            if *reward > mean * REWARD_ROUNDING {
                refuse!(
                    Unbounded,
                    "the reward {reward} for feature {feature} exceeds the positives' mean distance from the vertex, \
                     {mean}; lower it, or keep the ridge on the slopes"
                );
            }
        }
        Ok(())
    }

    /// Proximal steps on an unbounded program line up with a ray along which it falls for ever.
    fn refuse_falling_ray(&self, mut ray: Vec<f32>) -> Result<()> {
        if self.base.lift.is_constrained() {
            ray.iter_mut().for_each(|step| *step = step.max(0.0));
        }
        let reward: f32 = self.rewards.iter().zip(&ray[self.first_slope()..]).map(|(s, step)| s * step.abs()).sum();
        require!(
            self.risk(&ray, 0.0) >= -SLOPE_ROUNDING * f64::from(reward),
            Unbounded,
            "some slopes can grow for ever at no cost to the positives; lower the reward, or keep the ridge on them"
        );
        Ok(())
    }

    /// The paper's Algorithm 1: stochastic subgradients with steps `α₀/t`, for at most `epochs` passes.
    ///
    /// Its gradients are taken from (4), since the printed ones have `x` where `x − c` and `|x − c|` belong, and an
    /// undefined margin. It gives no bound on the optimum, and without the ridge it runs [`OneClass::solve`] first to
    /// refuse an unbounded program.
    pub fn solve_stochastic(&self, epochs: usize, monitor: Monitor<'_>) -> Result<Solution> {
        self.check()?;
        if !self.ridge {
            self.solve(monitor)?;
        }
        let Problem { rows, lift, .. } = self.base;
        let shares = side_shares(&self.base);
        let omitted = scaled_omitted(&self.base, 1.0);
        let norms = map_rows(rows, |i, x| shares[i] * lift.squared_norm(x));
        let squared_norm = norms.iter().sum::<f32>() + kernels::squared_norm(&omitted);
        // Beyond 2/λ, the regulariser's own step would diverge.
        let first_rate = (FIRST_RATE / squared_norm.max(MIN_SQUARED_NORM)).min(2.0 / self.lambda as f32);

        let mut w = vec![0.0; lift.dim()];
        let mut order: Vec<usize> = (0..rows.len()).collect();
        let mut rng = fastrand::Rng::with_seed(self.base.seed);
        let mut passes = 0;
        let mut converged = false;
        while passes < epochs && !converged {
            monitor.check()?;
            passes += 1;
            let before = w.clone();
            rng.shuffle(&mut order);
            self.stochastic_pass(&order, &shares, &omitted, first_rate / passes as f32, &mut w);
            let movement = f64::from(kernels::squared_distance(&w, &before)).sqrt();
            let length = f64::from(kernels::squared_norm(&w)).sqrt();
            converged = movement <= MOVEMENT_TOLERANCE_SHARE * self.base.tolerance * length;
        }
        let report = Report { objective: self.objective(&w), gap: None, passes: passes as f64, converged };
        Ok(Solution { weights: w, bias: 1.0, dual: vec![0.0; rows.len()], report })
    }

    fn stochastic_pass(&self, order: &[usize], shares: &[f32], omitted: &[f32], rate: f32, w: &mut [f32]) {
        let Problem { rows, lift, positive, .. } = self.base;
        let n = rows.len() as f32;
        let decay = 1.0 - rate * self.lambda as f32 / n;
        let mut scratch = Vec::new();
        for &i in order {
            let x = rows.row(i, &mut scratch);
            let f = 1.0 + lift.dot(x, w) + kernels::dot(omitted, w);
            w[..self.penalised()].iter_mut().for_each(|w| *w *= decay);
            kernels::add(self.rewards, rate / n, &mut w[self.first_slope()..]);
            let has_loss = if positive[i] { f <= 0.0 } else { f >= -1.0 };
            if has_loss {
                let scale = rate * shares[i] * self.base.sign(i) as f32;
                lift.add(x, scale, w);
                kernels::add(omitted, scale, w);
            }
            lift.project(w);
        }
    }
}
