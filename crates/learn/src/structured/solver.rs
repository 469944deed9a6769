//! Block-coordinate Frank–Wolfe (Lacoste-Julien et al., 2013), with pairwise steps among each sample's cached
//! constraints.
//!
//! ```text
//! minimise  ½‖w − w₀‖² + Σᵢ Cᵢ max_y [Δᵢ(y) − w·δψᵢ(y)]   over allowed w
//! ```
//!
//! With `v = w₀ + Σ αᵢ(y)·δψᵢ(y)` and `w = Π(v)`, the dual is `Σ αΔ + ½‖w − w₀‖² − w·(v − w₀)`. As in the binary
//! solver, the constraint's multiplier `Π(v) − v` is one more block, brought up to date when the steps have paid for
//! it.
//!
//! Oracles run in parallel on batches of a fixed size, all at the same weights, so threads do not change the result.
//! The gap that ends the solve comes from asking every oracle at the final weights, never from the cache alone.

use super::block::{Block, Candidate};
use super::cut::Psi;
use crate::select::{self, Stop, Trial};
use crate::solver::{Report, relative_gap};
use crate::{Monitor, Result, Stage, kernels, refuse, require};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// A search for C ends once the held-out error has risen by more than its noise.
const EARLY_STOP: Stop = Stop::AboveBestTimes(1.03);

/// Sweeps over the cache stop once they leave this share of the oracles' gap, over the root of the sweeps allowed.
const SHARE_LEFT_BY_SWEEPS: f64 = 0.3;
/// The gap seen on the way lags behind, so the true one is measured from this many times the tolerance.
const AUDIT_FROM: f64 = 1.5;
/// The weights stand still in an audit, so its batches can be at least this large.
const MIN_AUDIT_BATCH: usize = 16;
/// An objective under this share of the total cost counts as zero.
const NEGLIGIBLE: f64 = 1e-9;
/// A larger loss would overflow in single precision.
const MAX_LOSS: f64 = 1e30;

/// A structured problem as the solver sees it.
pub trait Oracle: Sync {
    /// The number of samples, each of which has one slack.
    fn samples(&self) -> usize;
    /// The number of weights.
    fn dim(&self) -> usize;
    /// For sample `i`'s most violated output, adds `δψ = Ψ(truth) − Ψ(output)` to `psi` and returns the loss.
    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64>;
    /// `w₀`, if it is not zero.
    fn prior(&self) -> Option<&[f32]> {
        None
    }
    /// Whether [`Oracle::project`] does anything.
    fn is_constrained(&self) -> bool {
        false
    }
    /// Moves `w` to the nearest allowed weights.
    fn project(&self, _w: &mut [f32]) {}
}

/// Runs of another oracle's samples, each taken as one. The objective is the same, and fewer constraints are stored.
pub struct Grouped<'a> {
    oracle: &'a dyn Oracle,
    size: usize,
}

impl<'a> Grouped<'a> {
    /// Runs long enough that `room` dense constraints for each fit in `bytes`.
    pub fn new(oracle: &'a dyn Oracle, room: usize, bytes: usize) -> Self {
        /// With fewer, the solver has too few blocks to make headway.
        const MIN_RUNS: usize = 8;
        let runs = (bytes / (size_of::<f32>() * room * oracle.dim())).max(MIN_RUNS);
        Self { oracle, size: oracle.samples().div_ceil(runs).max(1) }
    }

    /// The samples in run `i`.
    pub fn members(&self, i: usize) -> std::ops::Range<usize> {
        i * self.size..((i + 1) * self.size).min(self.oracle.samples())
    }
}

impl Oracle for Grouped<'_> {
    fn samples(&self) -> usize {
        self.oracle.samples().div_ceil(self.size)
    }

    fn dim(&self) -> usize {
        self.oracle.dim()
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        self.members(i).map(|k| self.oracle.cut(k, w, psi)).sum()
    }

    fn prior(&self) -> Option<&[f32]> {
        self.oracle.prior()
    }

    fn is_constrained(&self) -> bool {
        self.oracle.is_constrained()
    }

    fn project(&self, w: &mut [f32]) {
        self.oracle.project(w)
    }
}

/// How hard to work.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes that call every oracle.
    pub max_passes: usize,
    /// The most sweeps over the cached constraints after each; slow oracles deserve many.
    pub sweeps: usize,
    /// Oracles called at the same weights.
    pub batch: usize,
    /// The most constraints that a sample keeps.
    pub room: usize,
}

impl Effort {
    /// What suits cheap oracles over so many samples.
    pub fn new(samples: usize, tolerance: f64, max_passes: usize) -> Self {
        const SWEEPS: usize = 5;
        /// Oracles in one batch do not see each other's steps, so a pass has at least this many batches.
        const MIN_BATCHES: usize = 16;
        const MAX_BATCH: usize = 64;
        /// The constraints are shared out among the samples, with a floor and a ceiling for each.
        const CONSTRAINTS: usize = 4000;
        const MIN_CACHED: usize = 12;
        const MAX_CACHED: usize = 100;
        Self {
            tolerance,
            max_passes,
            sweeps: SWEEPS,
            batch: (samples / MIN_BATCHES).clamp(1, MAX_BATCH),
            room: (CONSTRAINTS / samples.max(1)).clamp(MIN_CACHED, MAX_CACHED),
        }
    }
}

/// The weights that a solve reached.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// `w`.
    pub weights: Vec<f32>,
    /// The objective and the gap.
    pub report: Report,
    /// The number of constraints that carry weight.
    pub constraints: usize,
}

/// The dual's state, which later solves with other costs start from.
pub struct Solver<'a> {
    oracle: &'a dyn Oracle,
    blocks: Vec<Block>,
    w: Vec<f32>,
    /// `Π(v) − v`; empty when the weights are unconstrained.
    mu: Vec<f32>,
    work_since_projection: usize,
    spare: Mutex<Vec<Psi>>,
    rng: fastrand::Rng,
}

impl<'a> Solver<'a> {
    /// A solver that holds no constraints yet.
    pub fn new(oracle: &'a dyn Oracle, seed: u64) -> Self {
        let blocks = (0..oracle.samples()).map(|_| Block::new()).collect();
        let mu = vec![0.0; if oracle.is_constrained() { oracle.dim() } else { 0 }];
        Self {
            oracle,
            blocks,
            w: vec![0.0; oracle.dim()],
            mu,
            work_since_projection: 0,
            spare: Mutex::default(),
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    /// Solves with these `Cᵢ`; a sample that costs 0 is left out. `stage` names the progress that is reported.
    pub fn solve(
        &mut self,
        cost: impl Fn(usize) -> f64,
        effort: Effort,
        stage: Stage,
        monitor: Monitor<'_>,
    ) -> Result<Outcome> {
        for (i, block) in self.blocks.iter_mut().enumerate() {
            block.set_cost(cost(i));
        }
        let mut order: Vec<usize> = (0..self.blocks.len()).filter(|&i| self.blocks[i].cost() > 0.0).collect();
        let negligible = NEGLIGIBLE * order.iter().map(|&i| self.blocks[i].cost()).sum::<f64>();
        let progress = monitor.begin(stage, effort.max_passes);
        let mut passes = 0;
        self.rebuild();
        loop {
            let gap_seen = self.pass(&mut order, effort, monitor)?;
            passes += 1;
            progress.step()?;
            self.project();
            let is_spent = passes >= effort.max_passes;
            let is_far = gap_seen > AUDIT_FROM * effort.tolerance * (self.bound() + gap_seen) + negligible;
            if is_far && !is_spent {
                continue;
            }

            let objective = self.audit(&order, effort, monitor)?;
            let gap = relative_gap(objective, self.bound(), objective.max(negligible));
            if gap <= effort.tolerance || is_spent {
                return Ok(Outcome {
                    weights: self.w.clone(),
                    report: Report::with_gap(objective, gap, passes as f64, effort.tolerance),
                    constraints: self.blocks.iter().map(Block::held).sum(),
                });
            }
        }
    }

    /// Asks every oracle once, and then sweeps over the cache. Gives the gap that the blocks had when they were asked.
    fn pass(&mut self, order: &mut [usize], effort: Effort, monitor: Monitor<'_>) -> Result<f64> {
        self.rng.shuffle(order);
        let mut gap = 0.0;
        for batch in order.chunks(effort.batch) {
            self.ask(batch, effort.room, monitor)?;
            gap += batch.iter().map(|&i| self.improve(i)).sum::<f64>();
        }
        for _ in 0..effort.sweeps {
            monitor.check()?;
            self.rng.shuffle(order);
            let left: f64 = order.iter().map(|&i| if self.blocks[i].is_empty() { 0.0 } else { self.improve(i) }).sum();
            if left <= SHARE_LEFT_BY_SWEEPS * gap / (effort.sweeps as f64).sqrt() {
                break;
            }
        }
        Ok(gap)
    }

    /// The true objective, from asking every oracle at the same weights.
    fn audit(&mut self, order: &[usize], effort: Effort, monitor: Monitor<'_>) -> Result<f64> {
        const BLOCKS_PER_THREAD: usize = 64;
        self.rebuild();
        for batch in order.chunks(effort.batch.max(MIN_AUDIT_BATCH)) {
            self.ask(batch, effort.room, monitor)?;
        }
        let risk = |&i: &usize| self.blocks[i].risk(&self.w);
        let risks: Vec<f64> = order.par_iter().with_min_len(BLOCKS_PER_THREAD).map(risk).collect();
        let objective = self.regulariser() + risks.iter().sum::<f64>();
        require!(objective.is_finite(), Data, "the objective overflowed; scale the features or lower C");
        Ok(objective)
    }

    /// The one of the rising `cs` with the least `error` on the samples from `first_held_out` on, when trained on
    /// those before. The solver is left warm for training on all.
    pub fn choose_c(
        &mut self,
        cs: &[f64],
        first_held_out: usize,
        effort: Effort,
        error: impl Fn(&[f32]) -> f64,
        monitor: Monitor<'_>,
    ) -> Result<Trial<f64>> {
        select::walk(cs, EARLY_STOP, |c| {
            let cost = |i: usize| if i < first_held_out { c } else { 0.0 };
            let outcome = self.solve(cost, effort, Stage::trying(format!("C {c}")), monitor)?;
            Ok(error(&outcome.weights))
        })
    }

    fn with_psi<T>(spare: &Mutex<Vec<Psi>>, dim: usize, work: impl FnOnce(&mut Psi) -> T) -> T {
        let taken = spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut psi = taken.unwrap_or_else(|| Psi::new(dim));
        let result = work(&mut psi);
        psi.clear();
        spare.lock().unwrap_or_else(PoisonError::into_inner).push(psi);
        result
    }

    /// Calls these samples' oracles, and caches what is new.
    fn ask(&mut self, batch: &[usize], room: usize, monitor: Monitor<'_>) -> Result<()> {
        monitor.check()?;
        let ask = |&i: &usize| {
            Self::with_psi(&self.spare, self.w.len(), |psi| {
                let loss = self.oracle.cut(i, &self.w, psi)?;
                if let Some(fault) = psi.fault() {
                    refuse!(Data, "sample {}: {fault}", i + 1);
                }
                let is_usable = (0.0..MAX_LOSS).contains(&loss);
                require!(is_usable, Data, "sample {}: the loss is {loss}; it must be finite and not negative", i + 1);
                Ok(self.blocks[i].prepare(loss, psi))
            })
        };
        let found: Vec<Result<Option<Candidate>>> = batch.par_iter().map(ask).collect();
        Self::with_psi(&self.spare, self.w.len(), |psi| {
            for (&i, found) in batch.iter().zip(found) {
                if let Some(new) = found? {
                    self.blocks[i].insert(new, room, psi);
                }
            }
            Ok(())
        })
    }

    fn improve(&mut self, i: usize) -> f64 {
        let (gap, work) = self.blocks[i].improve(&mut self.w);
        self.work_since_projection += work;
        if self.work_since_projection >= self.w.len() {
            self.project();
        }
        gap
    }

    fn project(&mut self) {
        if !self.mu.is_empty() {
            kernels::add(&self.mu, -1.0, &mut self.w);
            self.mu.copy_from_slice(&self.w);
            self.oracle.project(&mut self.w);
            self.mu.iter_mut().zip(&self.w).for_each(|(mu, w)| *mu = w - *mu);
        }
        self.work_since_projection = 0;
    }

    /// Recomputes the weights from the multipliers, shedding rounding errors.
    fn rebuild(&mut self) {
        match self.oracle.prior() {
            Some(prior) => self.w.copy_from_slice(prior),
            None => self.w.fill(0.0),
        }
        self.blocks.iter().for_each(|block| block.add_to(&mut self.w));
        self.mu.fill(0.0);
        self.project();
    }

    fn offsets(&self) -> impl Iterator<Item = f64> {
        let prior = self.oracle.prior().unwrap_or_default();
        self.w.iter().enumerate().map(move |(j, w)| f64::from(w - prior.get(j).unwrap_or(&0.0)))
    }

    fn regulariser(&self) -> f64 {
        self.offsets().map(|offset| 0.5 * offset * offset).sum()
    }

    /// The dual objective, just after a projection.
    fn bound(&self) -> f64 {
        let prior = self.oracle.prior().unwrap_or_default();
        let pull = |j: usize| {
            f64::from(self.w[j]) * f64::from(self.w[j] - self.mu.get(j).unwrap_or(&0.0) - prior.get(j).unwrap_or(&0.0))
        };
        self.blocks.iter().map(Block::gain).sum::<f64>() + self.regulariser() - (0..self.w.len()).map(pull).sum::<f64>()
    }
}
