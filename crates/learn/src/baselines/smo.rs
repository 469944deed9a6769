//! Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, JMLR 2005).
//!
//! In terms of signed coefficients `aᵢ`: minimise `½ aᵀKa − tᵀa` with `lowᵢ ≤ aᵢ ≤ highᵢ`, keeping `Σ aᵢ` as it starts.
//! The matching primal has the score `f = Ka + b` and pays `highᵢ` for each unit below `tᵢ` and `−lowᵢ` for each above.

use crate::solver::{Report, relative_gap};
use crate::{Monitor, Result};
use std::collections::VecDeque;
use std::rc::Rc;

/// The most memory that one solve spends on kernel rows.
const CACHE_BYTES: usize = 256 << 20;
/// The gap is measured after this many steps, which count as one pass.
const STEPS_PER_PASS: usize = 50;
/// A pair whose shortfalls differ by less has nothing to gain.
const MIN_SLOPE: f64 = 1e-9;
/// Stands for the curvature between two equal rows.
const MIN_CURVATURE: f64 = 1e-12;

/// The range that a coefficient stays in.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub fn from_zero_to(limit: f64) -> Self {
        Self { low: limit.min(0.0), high: limit.max(0.0) }
    }

    /// What a row pays in the primal for falling short of its target by this much.
    fn loss(self, shortfall: f64) -> f64 {
        (self.low * shortfall).max(self.high * shortfall)
    }
}

pub struct Smo<'a> {
    row: &'a dyn Fn(usize) -> Vec<f32>,
    diagonal: Vec<f32>,
    cache: Vec<Option<Rc<[f32]>>>,
    arrivals: VecDeque<usize>,
    tolerance: f64,
    max_passes: usize,
}

impl<'a> Smo<'a> {
    /// A solver for the kernel matrix with these rows. It keeps its cache from one solve to the next.
    pub fn new(row: &'a dyn Fn(usize) -> Vec<f32>, diagonal: Vec<f32>, tolerance: f64, max_passes: usize) -> Self {
        Self { row, cache: vec![None; diagonal.len()], diagonal, arrivals: VecDeque::new(), tolerance, max_passes }
    }

    fn row(&mut self, i: usize) -> Rc<[f32]> {
        if self.cache[i].is_none() {
            let bytes_held = self.arrivals.len() * self.cache.len() * size_of::<f32>();
            if bytes_held > CACHE_BYTES
                && let Some(oldest) = self.arrivals.pop_front()
            {
                self.cache[oldest] = None;
            }
            self.arrivals.push_back(i);
        }
        Rc::clone(self.cache[i].get_or_insert_with(|| (self.row)(i).into()))
    }

    /// Improves the feasible `a` until the relative gap meets the tolerance. Returns `b` and the report.
    pub fn solve(
        &mut self,
        targets: &[f64],
        bounds: &[Bounds],
        a: &mut [f64],
        monitor: Monitor<'_>,
    ) -> Result<(f64, Report)> {
        let n = a.len();
        // `t − Ka`: how far each row's score, before the bias, falls short of its target.
        let mut shortfalls = targets.to_vec();
        for i in (0..n).filter(|&i| a[i] != 0.0) {
            monitor.check()?;
            for (shortfall, &kernel) in shortfalls.iter_mut().zip(&*self.row(i)) {
                *shortfall -= a[i] * f64::from(kernel);
            }
        }

        let mut steps = 0;
        loop {
            monitor.check()?;
            let taken = (0..STEPS_PER_PASS).take_while(|_| self.step(bounds, a, &mut shortfalls)).count();
            steps += taken;
            let b = bias(bounds, a, &shortfalls);
            let half_norm: f64 = (0..n).map(|i| 0.5 * a[i] * (targets[i] - shortfalls[i])).sum();
            let losses: f64 = (0..n).map(|i| bounds[i].loss(shortfalls[i] - b)).sum();
            let objective = half_norm + losses + b * a.iter().sum::<f64>();
            let lower_bound = (0..n).map(|i| a[i] * targets[i]).sum::<f64>() - half_norm;
            let gap = relative_gap(objective, lower_bound, objective.abs());
            let converged = gap <= self.tolerance || taken < STEPS_PER_PASS;
            if converged || steps >= self.max_passes.saturating_mul(STEPS_PER_PASS) {
                return Ok((b, Report::new(objective, Some(gap), steps as f64, converged)));
            }
        }
    }

    /// Moves weight from one row to another; false if no pair gains anything.
    fn step(&mut self, bounds: &[Bounds], a: &mut [f64], shortfalls: &mut [f64]) -> bool {
        let mut up = 0;
        let mut largest = f64::NEG_INFINITY;
        for k in 0..a.len() {
            if shortfalls[k] > largest && a[k] < bounds[k].high {
                up = k;
                largest = shortfalls[k];
            }
        }

        let up_row = self.row(up);
        let curvature = |k: usize| f64::from(self.diagonal[up] + self.diagonal[k] - 2.0 * up_row[k]).max(MIN_CURVATURE);
        let mut down = None;
        let mut best_gain = 0.0;
        for k in 0..a.len() {
            let slope = largest - shortfalls[k];
            if slope > MIN_SLOPE && a[k] > bounds[k].low && slope * slope > best_gain * curvature(k) {
                down = Some(k);
                best_gain = slope * slope / curvature(k);
            }
        }
        let Some(down) = down else {
            return false;
        };

        let room = (bounds[up].high - a[up]).min(a[down] - bounds[down].low);
        let moved = ((largest - shortfalls[down]) / curvature(down)).min(room);
        a[up] = (a[up] + moved).min(bounds[up].high);
        a[down] = (a[down] - moved).max(bounds[down].low);
        let down_row = self.row(down);
        for (shortfall, (up, down)) in shortfalls.iter_mut().zip(up_row.iter().zip(&*down_row)) {
            *shortfall -= moved * f64::from(up - down);
        }
        true
    }
}

/// The mean shortfall of the rows between their bounds, or else the middle of the range that the others allow.
fn bias(bounds: &[Bounds], a: &[f64], shortfalls: &[f64]) -> f64 {
    let mut sum = 0.0;
    let mut free_rows = 0.0;
    let mut least = f64::NEG_INFINITY;
    let mut most = f64::INFINITY;
    for i in 0..a.len() {
        let can_fall = a[i] > bounds[i].low;
        let can_rise = a[i] < bounds[i].high;
        if can_fall && can_rise {
            sum += shortfalls[i];
            free_rows += 1.0;
        } else if can_fall {
            most = most.min(shortfalls[i]);
        } else if can_rise {
            least = least.max(shortfalls[i]);
        }
    }
    [sum / free_rows, 0.5 * (least + most), least, most].into_iter().find(|b| b.is_finite()).unwrap_or(0.0)
}
