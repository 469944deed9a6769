//! Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, JMLR 2005).
//!
//! In terms of signed coefficients `aᵢ`: minimise `½ aᵀKa − tᵀa` with `lowᵢ ≤ aᵢ ≤ highᵢ`, keeping `Σ aᵢ` as it starts.
//! The matching primal has the score `f = Ka + b` and pays `highᵢ` for each unit below `tᵢ` and `−lowᵢ` for each above.

use crate::solver::Report;
use crate::{Monitor, Result};
use std::collections::VecDeque;
use std::rc::Rc;

/// The most memory that one solve spends on kernel rows.
const CACHE_BYTES: usize = 256 << 20;

pub struct Smo<'a> {
    row: &'a dyn Fn(usize) -> Vec<f32>,
    diagonal: Vec<f32>,
    cache: Vec<Option<Rc<[f32]>>>,
    arrivals: VecDeque<usize>,
}

impl<'a> Smo<'a> {
    /// A solver for the kernel matrix with these rows. It keeps its cache from one solve to the next.
    pub fn new(row: &'a dyn Fn(usize) -> Vec<f32>, diagonal: Vec<f32>) -> Self {
        Self { row, cache: vec![None; diagonal.len()], diagonal, arrivals: VecDeque::new() }
    }

    fn row(&mut self, i: usize) -> Rc<[f32]> {
        if self.cache[i].is_none() {
            if self.arrivals.len() * self.cache.len() * 4 > CACHE_BYTES {
                self.arrivals.pop_front().inspect(|&oldest| self.cache[oldest] = None);
            }
            self.arrivals.push_back(i);
        }
        Rc::clone(self.cache[i].get_or_insert_with(|| (self.row)(i).into()))
    }

    /// Improves the feasible `a` until the relative gap meets `tolerance`. Returns `b` and the report.
    pub fn solve(
        &mut self,
        targets: &[f64],
        bounds: &[(f64, f64)],
        a: &mut [f64],
        (tolerance, max_passes): (f64, usize),
        monitor: Monitor<'_>,
    ) -> Result<(f64, Report)> {
        let n = a.len();
        // `t − Ka`: how far each row's score, before the bias, falls short of its target.
        let mut short = targets.to_vec();
        for i in (0..n).filter(|&i| a[i] != 0.0) {
            monitor.check()?;
            short.iter_mut().zip(&*self.row(i)).for_each(|(short, &k)| *short -= a[i] * f64::from(k));
        }
        let mut steps = 0;
        loop {
            monitor.check()?;
            let burst = (0..50).take_while(|_| self.step(bounds, a, &mut short)).count();
            steps += burst;
            let b = bias(bounds, a, &short);
            let half_norm: f64 = (0..n).map(|i| 0.5 * a[i] * (targets[i] - short[i])).sum();
            let losses: f64 = (0..n).map(|i| (bounds[i].0 * (short[i] - b)).max(bounds[i].1 * (short[i] - b))).sum();
            let objective = half_norm + losses + b * a.iter().sum::<f64>();
            let bound = (0..n).map(|i| a[i] * targets[i]).sum::<f64>() - half_norm;
            let gap = ((objective - bound) / objective.abs().max(1e-30)).max(0.0);
            let converged = gap <= tolerance || burst < 50;
            if converged || steps >= max_passes.saturating_mul(50) {
                return Ok((b, Report { objective, gap: Some(gap), passes: steps as f64, converged }));
            }
        }
    }

    /// Moves weight from one row to another; false if no pair gains anything.
    fn step(&mut self, bounds: &[(f64, f64)], a: &mut [f64], short: &mut [f64]) -> bool {
        let (mut i, mut most) = (0, f64::NEG_INFINITY);
        for k in 0..a.len() {
            if short[k] > most && a[k] < bounds[k].1 {
                (i, most) = (k, short[k]);
            }
        }
        let first = self.row(i);
        let curvature = |k: usize| f64::from(self.diagonal[i] + self.diagonal[k] - 2.0 * first[k]).max(1e-12);
        let (mut j, mut best) = (None, 0.0);
        for k in 0..a.len() {
            let slope = most - short[k];
            if slope > 1e-9 && a[k] > bounds[k].0 && slope * slope > best * curvature(k) {
                (j, best) = (Some(k), slope * slope / curvature(k));
            }
        }
        let Some(j) = j else { return false };
        let moved = ((most - short[j]) / curvature(j)).min(bounds[i].1 - a[i]).min(a[j] - bounds[j].0);
        (a[i], a[j]) = ((a[i] + moved).min(bounds[i].1), (a[j] - moved).max(bounds[j].0));
        let second = self.row(j);
        short
            .iter_mut()
            .zip(first.iter().zip(&*second))
            .for_each(|(short, (up, down))| *short -= moved * f64::from(up - down));
        true
    }
}

/// The mean shortfall of the rows between their bounds, or else the middle of the range that the others allow.
fn bias(bounds: &[(f64, f64)], a: &[f64], short: &[f64]) -> f64 {
    let (mut sum, mut free, mut least, mut most) = (0.0, 0.0, f64::NEG_INFINITY, f64::INFINITY);
    for i in 0..a.len() {
        match (a[i] > bounds[i].0, a[i] < bounds[i].1) {
            (true, true) => (sum, free) = (sum + short[i], free + 1.0),
            (true, false) => most = most.min(short[i]),
            (false, true) => least = least.max(short[i]),
            (false, false) => {}
        }
    }
    [sum / free, 0.5 * (least + most), least, most].into_iter().find(|b| b.is_finite()).unwrap_or(0.0)
}
