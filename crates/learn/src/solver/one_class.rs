//! The one-class program: (4) of Cevikalp and Triggs, for any cone's lift.
//!
//! ```text
//! minimise  (λ/2)‖w‖² + (ρ/2)‖γ‖² − sᵀγ + mean₊ max(0, −f) + mean₋ max(0, 1 + f),   f = 1 + [w, γ]·φ(x)
//! ```
//!
//! The paper has `ρ = 0`, which overfits and can be unbounded; the default is `ρ = λ`. Then the program is
//! [`Problem`] with a fixed bias, `C = 1/λ` and the prior `s/λ`. For `ρ = 0`, proximal steps on `γ` repeat that solve.

use super::{Bias, Problem, Report, Solution};
use crate::lift::Lift;
use crate::rows::map_rows;
use crate::{Error, Monitor, Result, Rows, kernels};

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

/// `ν` times the positives' mean of the last `slopes` entries of `−φ`: rewards that keep the program bounded for `ν < 1`.
pub fn rewards(problem: &Problem<'_>, slopes: usize, nu: f64) -> Vec<f32> {
    let Problem { rows, lift, .. } = *problem;
    let mut mean = whole_start(rows, lift, -nu as f32);
    let shares = side_shares(problem);
    crate::rows::for_each_row(rows, |i, x| {
        if problem.positive[i] {
            lift.add(x, -nu as f32 * shares[i], &mut mean);
        }
    });
    mean[lift.dim() - slopes..].iter().map(|value| value.max(0.0)).collect()
}

/// `scale` times the part of φ that these rows leave out.
fn whole_start(rows: &dyn Rows, lift: &dyn Lift, scale: f32) -> Vec<f32> {
    let omitted = rows.is_sparse().then(|| lift.omitted()).flatten();
    omitted.map_or_else(|| vec![0.0; lift.dim()], |omitted| omitted.iter().map(|value| scale * value).collect())
}

/// Each row's share of its side's weight.
fn side_shares(problem: &Problem<'_>) -> Vec<f32> {
    let mut totals = [0.0; 2];
    problem.positive.iter().zip(problem.costs).for_each(|(&y, &cost)| totals[usize::from(y)] += f64::from(cost));
    let share = |(&y, &cost): (&bool, &f32)| (f64::from(cost) / totals[usize::from(y)].max(1e-300)) as f32;
    problem.positive.iter().zip(problem.costs).map(share).collect()
}

impl<'a> OneClass<'a> {
    /// The program with a ridge on `γ`.
    pub fn new(base: Problem<'a>, lambda: f64, rewards: &'a [f32]) -> Self {
        Self { base, lambda, rewards, ridge: true }
    }

    fn first_slope(&self) -> usize {
        self.base.lift.dim() - self.rewards.len()
    }

    fn check(&self) -> Result<()> {
        crate::error::positive("lambda", self.lambda)?;
        crate::require!(self.rewards.len() <= self.base.lift.dim(), Setting, "there are more rewards than weights");
        Problem { bias: Bias::Fixed(1.0), ..self.base }.check()
    }

    /// The mean losses minus the reward, with the bias and the negatives' margin scaled by `unit`. With `unit` 0 this is
    /// the objective's slope far out along `w`.
    fn risk(&self, w: &[f32], unit: f64) -> f64 {
        let Problem { rows, lift, positive, .. } = self.base;
        let shift = if rows.is_sparse() { lift.sparse_shift(w) } else { 0.0 };
        let shares = side_shares(&self.base);
        let losses = map_rows(rows, |i, x| {
            let f = unit + f64::from(lift.dot(x, w) + shift);
            f64::from(shares[i]) * if positive[i] { -f } else { unit + f }.max(0.0)
        });
        losses.iter().sum::<f64>() - f64::from(kernels::dot(self.rewards, &w[self.first_slope()..]))
    }

    fn objective(&self, w: &[f32]) -> f64 {
        let penalised = if self.ridge { w } else { &w[..self.first_slope()] };
        0.5 * self.lambda * f64::from(kernels::dot(penalised, penalised)) + self.risk(w, 1.0)
    }

    /// Solves by dual coordinate descent. Fails with [`Error::Unbounded`] if the program has no minimum.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<Solution> {
        self.check()?;
        let first = self.first_slope();
        let costs: Vec<f32> = side_shares(&self.base).iter().map(|share| share / self.lambda as f32).collect();
        let margins: Vec<f32> = self.base.positive.iter().map(|&y| f32::from(!y)).collect();
        let step = |anchor: &[f32], start: Option<&[f32]>, tolerance: f64| {
            let mut prior = vec![0.0; first];
            prior.extend(self.rewards.iter().zip(anchor).map(|(s, gamma)| gamma + s / self.lambda as f32));
            let square = |values: &[f32]| values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>();
            let (costs, margins, constant) = (&costs[..], Some(&margins[..]), 0.5 * (square(anchor) - square(&prior)));
            let bias = Bias::Fixed(1.0);
            Problem { costs, margins, prior: Some(&prior), constant, bias, start, tolerance, ..self.base }
                .solve(monitor)
        };
        let mut anchor = vec![0.0; self.rewards.len()];
        if self.ridge {
            let mut solution = step(&anchor, self.base.start, self.base.tolerance)?;
            solution.report.objective *= self.lambda;
            return Ok(solution);
        }

        self.refuse_large_rewards()?;
        let (mut dual, mut passes, mut history) = (self.base.start.map(<[f32]>::to_vec), 0.0, Vec::new());
        loop {
            let mut solution = step(&anchor, dual.as_deref(), (0.01 * self.base.tolerance).max(1e-5))?;
            let mut direction = vec![0.0; first];
            direction.extend(solution.weights[first..].iter().zip(&anchor).map(|(new, old)| new - old));
            self.refuse_direction(direction)?;
            let objective = self.objective(&solution.weights);
            history.push(objective);
            passes += solution.report.passes;
            // Proximal steps leave at most about what the second half of them gained.
            let gained = history[history.len() / 2] - objective;
            let converged = history.len() >= 8 && gained <= 0.25 * self.base.tolerance * objective.abs();
            if converged || passes >= 10.0 * self.base.max_passes as f64 {
                solution.report = Report { objective, gap: None, passes, converged };
                return Ok(solution);
            }
            anchor = solution.weights.split_off(first);
            dual = Some(solution.dual);
        }
    }

    fn refuse_large_rewards(&self) -> Result<()> {
        let means = rewards(&self.base, self.rewards.len(), 1.0);
        match self.rewards.iter().zip(&means).position(|(s, mean)| *s > mean * 1.000_01) {
            None => Ok(()),
            Some(j) => Err(Error::Unbounded(format!(
                "the reward {} for feature {} exceeds the positives' mean distance from the vertex, {}; \
                 lower it, or keep the ridge on the slopes",
                self.rewards[j],
                j + 1,
                means[j]
            ))),
        }
    }

    /// Proximal steps on an unbounded program line up with a ray along which it falls for ever.
    fn refuse_direction(&self, mut direction: Vec<f32>) -> Result<()> {
        if self.base.lift.is_constrained() {
            direction.iter_mut().for_each(|step| *step = step.max(0.0));
        }
        let size: f32 = self.rewards.iter().zip(&direction[self.first_slope()..]).map(|(s, step)| s * step.abs()).sum();
        let reason =
            "some slopes can grow for ever at no cost to the positives; lower the reward, or keep the ridge on them";
        crate::require!(self.risk(&direction, 0.0) >= -1e-4 * f64::from(size), Unbounded, "{reason}");
        Ok(())
    }

    /// The paper's Algorithm 1: stochastic subgradients with steps `α₀/t`, for at most `epochs` passes.
    ///
    /// Its gradients are taken from (4), since the printed ones have `x` where `x − c` and `|x − c|` belong and an undefined
    /// margin. It gives no bound on the optimum, and without the ridge it runs [`OneClass::solve`] first to refuse an
    /// unbounded program.
    pub fn solve_stochastic(&self, epochs: usize, monitor: Monitor<'_>) -> Result<Solution> {
        self.check()?;
        if !self.ridge {
            self.solve(monitor)?;
        }
        let Problem { rows, lift, positive, .. } = self.base;
        let (n, first, shares) = (rows.len(), self.first_slope(), side_shares(&self.base));
        let omitted = whole_start(rows, lift, 1.0);
        let size = map_rows(rows, |i, x| shares[i] * lift.squared_norm(x)).iter().sum::<f32>()
            + kernels::dot(&omitted, &omitted);
        let first_rate = (30.0 / size.max(1e-20)).min(2.0 / self.lambda as f32);
        let (mut w, mut order, mut scratch) = (vec![0.0; lift.dim()], (0..n).collect::<Vec<_>>(), Vec::new());
        let mut rng = fastrand::Rng::with_seed(self.base.seed);
        let (mut passes, mut converged) = (0, false);
        while passes < epochs && !converged {
            monitor.check()?;
            passes += 1;
            let (rate, before) = (first_rate / passes as f32, w.clone());
            rng.shuffle(&mut order);
            for &i in &order {
                let x = rows.row(i, &mut scratch);
                let f = 1.0 + lift.dot(x, &w) + kernels::dot(&omitted, &w);
                let penalised = if self.ridge { w.len() } else { first };
                w[..penalised].iter_mut().for_each(|w| *w *= 1.0 - rate * self.lambda as f32 / n as f32);
                kernels::add(self.rewards, rate / n as f32, &mut w[first..]);
                if positive[i] && f <= 0.0 || !positive[i] && f >= -1.0 {
                    let scale = rate * shares[i] * self.base.sign(i) as f32;
                    lift.add(x, scale, &mut w);
                    kernels::add(&omitted, scale, &mut w);
                }
                lift.project(&mut w);
            }
            let moved = f64::from(kernels::squared_distance(&w, &before)).sqrt();
            converged = moved <= 0.01 * self.base.tolerance * f64::from(kernels::dot(&w, &w)).sqrt();
        }
        let report = Report { objective: self.objective(&w), gap: None, passes: passes as f64, converged };
        Ok(Solution { weights: w, bias: 1.0, dual: vec![0.0; n], report })
    }
}
