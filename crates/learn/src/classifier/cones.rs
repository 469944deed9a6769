//! The default method: a class as a union of oriented, compact cones.
//!
//! k-means splits the class. Each group gets a cone along its own axes, trained against every row of the other classes. The
//! weights are drawn towards, and kept above part of, those of a plain ball: where the negatives say nothing, the cone
//! stays closed.

use super::binary::{Binary, DEFAULT_NU, Path};
use super::scorer::{OrientedCone, Scorer};
use crate::lift::Linear;
use crate::lift::oriented::Frame;
use crate::rows::{Subset, gather, map_rows};
use crate::solver::one_class::{self, OneClass};
use crate::solver::{Loss, Problem, Report, solve_bounded};
use crate::{Result, Rows, cluster, kernels, stats};
use rayon::prelude::*;

/// A class is not split into groups smaller than this, on average.
pub const ROWS_A_CONE: usize = 12;
/// A row joins every group whose mean is within this factor, in squared distance, of its nearest.
const OVERLAP: f32 = 1.5;
/// The most axes that a cone has; it also takes two rows for each.
const RANK: usize = 16;
/// How many rows' worth of say the radius of all classes has in a cone's own.
const LEAN: f64 = 3.0;
/// The prior and the floor of the weights on the residual, and on the whole distance. The axes' are zero.
const RESIDUAL: (f32, f32) = (1.5, 1.5);
const DISTANCE: (f32, f32) = (0.5, 0.1);
/// Each group with the rows that are nearly as close to its mean as to the nearest one. Cones that overlap leave no seam
/// between them, and each learns its axes from more rows.
fn overlapping(rows: &dyn Rows, weights: &[f32], groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let distances = |group: &Vec<usize>| {
        let mean = stats::mean(&Subset::new(rows, group), &gather(weights, group));
        let norm = kernels::dot(&mean, &mean);
        map_rows(rows, |_, x| x.squared_distance(&mean, norm))
    };
    let all: Vec<Vec<f32>> = groups.iter().map(distances).collect();
    let nearest: Vec<f32> = (0..rows.len()).map(|i| all.iter().map(|to| to[i]).fold(f32::INFINITY, f32::min)).collect();
    let widen = |(group, to): (&Vec<usize>, &Vec<f32>)| {
        (0..rows.len()).filter(|i| to[*i] <= OVERLAP * nearest[*i] || group.binary_search(i).is_ok()).collect()
    };
    groups.iter().zip(&all).map(widen).collect()
}

impl Binary<'_> {
    pub fn fit_cones(&self, cs: &[f64]) -> Result<Path> {
        let members = self.members();
        let k = self.params.cones.unwrap_or(1).min(members.len() / ROWS_A_CONE);
        let (own, weights) = (Subset::new(self.rows, &members), gather(self.weights, &members));
        let groups = cluster::k_means(&own, &weights, k, self.params.seed, self.monitor)?;
        let groups = overlapping(&own, &weights, &groups);
        let paths =
            groups.par_iter().map(|group| self.fit_cone(&gather(&members, group), cs)).collect::<Result<Vec<_>>>()?;
        let union = |step: usize| {
            let report = Report::sum(paths.iter().map(|path| path[step].1))?;
            Some((Scorer::Cones(paths.iter().map(|path| path[step].0.clone()).collect()), report))
        };
        Ok((0..cs.len()).filter_map(union).collect())
    }

    fn fit_cone(&self, group: &[usize], cs: &[f64]) -> Result<Vec<(OrientedCone, Report)>> {
        let (own, weights) = (Subset::new(self.rows, group), gather(self.weights, group));
        let rank = (group.len() / 2).min(RANK);
        // A few rows say little about their own radius, so it leans on that of all classes.
        let count = group.len() as f64;
        let spread = stats::spread(&own, &weights, &stats::mean(&own, &weights));
        let radius = ((count * spread + LEAN * self.spread) / (count - 1.0 + LEAN)).sqrt() as f32;
        let frame = Frame::fit(&own, &weights, |rows, weights| self.vertex(rows, weights), rank, radius, self.monitor)?;

        let picks: Vec<usize> =
            group.iter().copied().chain((0..self.rows.len()).filter(|&i| !self.positive[i])).collect();
        let lifted = frame.store(&Subset::new(self.rows, &picks));
        let (positive, weights) = (gather(self.positive, &picks), gather(self.weights, &picks));
        let binary = Binary { rows: &lifted, positive: &positive, weights: &weights, ..*self };
        let (mut prior, mut floors) = (vec![0.0; frame.dim()], vec![0.0; frame.dim()]);
        let at = frame.distance_at();
        ((prior[at - 1], floors[at - 1]), (prior[at], floors[at])) = (RESIDUAL, DISTANCE);
        let lift = Linear::bounded(floors.clone());

        let (mut start, mut dual) = ((prior.clone(), 1.0), None);
        let fit = |&c: &f64| {
            let costs = binary.costs(c);
            let problem = Problem { prior: Some(&prior), start: dual.as_deref(), ..binary.problem(&lift, &costs) };
            let solution = if picks.len() == group.len() {
                let base = Problem { loss: Loss::Hinge, ..binary.problem(&lift, &weights) };
                let rewards = one_class::rewards(&base, frame.dim(), self.params.nu.unwrap_or(DEFAULT_NU));
                OneClass::new(base, 1.0 / c, &rewards).solve(self.monitor)?
            } else if problem.loss == Loss::SquaredHinge {
                solve_bounded(&problem, &floors, (&start.0, start.1), self.monitor)?
            } else {
                problem.solve(self.monitor)?
            };
            (start, dual) = ((solution.weights.clone(), solution.bias), Some(solution.dual));
            Ok((OrientedCone { frame: frame.clone(), weights: solution.weights, bias: solution.bias }, solution.report))
        };
        cs.iter().map(fit).collect()
    }
}
