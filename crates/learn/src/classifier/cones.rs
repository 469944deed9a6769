//! The default method: a class as a union of oriented, compact cones.
//!
//! k-means splits the class. Each group gets a cone along its own axes, trained against every row of the other classes. The
//! weights are drawn towards, and kept above part of, those of a plain ball: where the negatives say nothing, the cone
//! stays closed.

use super::binary::{Binary, DEFAULT_NU, Path};
use super::scorer::{OrientedCone, Scorer};
use crate::lift::Linear;
use crate::lift::oriented::{Frame, RANK};
use crate::rows::{Subset, gather, map_rows};
use crate::solver::one_class::{self, OneClass};
use crate::solver::{Loss, Problem, Report, Solution, solve_bounded};
use crate::{Result, Rows, cluster, kernels, stats};
use rayon::prelude::*;
use std::sync::Arc;

/// A class is not split into groups smaller than this, on average.
pub const ROWS_A_CONE: usize = 12;
/// A row joins every group whose mean is within this factor, in squared distance, of its nearest.
const OVERLAP: f32 = 1.5;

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

/// The weights that a cone's are drawn towards, and those that they stay above.
pub fn prior_and_floors(frame: &Frame) -> (Vec<f32>, Vec<f32>) {
    let (mut prior, mut floors, at) = (vec![0.0; frame.dim()], vec![0.0; frame.dim()], frame.distance_at());
    ((prior[at - 1], floors[at - 1]), (prior[at], floors[at])) = (RESIDUAL, DISTANCE);
    (prior, floors)
}

impl Binary<'_> {
    /// For each cone, the rows that k-means gives it, and those together with the ones that it shares.
    pub fn groups(&self) -> Result<Vec<(Vec<usize>, Vec<usize>)>> {
        let members = self.members();
        let k = self.params.cones.unwrap_or(1).min(members.len() / ROWS_A_CONE);
        let (own, weights) = (Subset::new(self.rows, &members), gather(self.weights, &members));
        let groups = cluster::k_means(&own, &weights, k, self.params.seed, self.monitor)?;
        let widened = overlapping(&own, &weights, &groups);
        Ok(groups
            .iter()
            .zip(&widened)
            .map(|(own, widened)| (gather(&members, own), gather(&members, widened)))
            .collect())
    }

    pub fn frame(&self, group: &[usize]) -> Result<Frame> {
        let (own, weights) = (Subset::new(self.rows, group), gather(self.weights, group));
        // Each axis takes two rows. A few rows say little about their own radius, so it leans on that of all classes.
        let (rank, count) = ((group.len() / 2).min(RANK), group.len() as f64);
        let spread = stats::spread(&own, &weights, &stats::mean(&own, &weights));
        let radius = ((count * spread + LEAN * self.spread) / (count - 1.0 + LEAN)).sqrt() as f32;
        Frame::fit(&own, &weights, |rows, weights| self.vertex(rows, weights), rank, radius, self.monitor)
    }

    pub fn fit_cones(&self, cs: &[f64]) -> Result<Path> {
        let paths = self.groups()?.par_iter().map(|(_, group)| self.fit_cone(group, cs)).collect::<Result<Vec<_>>>()?;
        let union = |step: usize| {
            let report = Report::sum(paths.iter().map(|path| path[step].1))?;
            Some((Scorer::Cones(paths.iter().map(|path| path[step].0.clone()).collect()), report))
        };
        Ok((0..cs.len()).filter_map(union).collect())
    }

    fn fit_cone(&self, group: &[usize], cs: &[f64]) -> Result<Vec<(OrientedCone, Report)>> {
        let frame = Arc::new(self.frame(group)?);
        let picks: Vec<usize> =
            group.iter().copied().chain((0..self.rows.len()).filter(|&i| !self.positive[i])).collect();
        let (rows, positive, weights) =
            (Subset::new(self.rows, &picks), gather(self.positive, &picks), gather(self.weights, &picks));
        let (binary, lifted) =
            (Binary { rows: &rows, positive: &positive, weights: &weights, ..*self }, frame.store(&rows));
        let (prior, floors) = prior_and_floors(&frame);
        let lift = Linear::bounded(floors.clone());
        let mut last: Option<Solution> = None;
        let fit = |&c: &f64| {
            let costs = binary.costs(c);
            let solve = |lifted: &dyn Rows, last: Option<&Solution>| {
                let binary = Binary { rows: lifted, ..binary };
                let problem = Problem { prior: Some(&prior), ..binary.problem(&lift, &costs) };
                if picks.len() == group.len() {
                    let base = Problem { loss: Loss::Hinge, ..binary.problem(&lift, &weights) };
                    let rewards = one_class::rewards(&base, prior.len(), self.params.nu.unwrap_or(DEFAULT_NU));
                    OneClass::new(base, 1.0 / c, &rewards).solve(self.monitor)
                } else if problem.loss == Loss::SquaredHinge {
                    solve_bounded(
                        &problem,
                        &floors,
                        last.map_or((&prior, 1.0), |last| (&last.weights, last.bias)),
                        self.monitor,
                    )
                } else {
                    Problem { start: last.map(|last| &last.dual[..]), ..problem }.solve(self.monitor)
                }
            };
            let moved = |frame: &Arc<Frame>, solution: &Solution, reach: f32| {
                let frame =
                    frame.moved(&binary.vertex_step(&frame.geometry(rows.width()).0, &solution.dual, None, reach));
                Ok((solve(&frame.store(&rows), Some(solution))?, Arc::new(frame)))
            };
            let (solution, frame) = self.refine((solve(&lifted, last.as_ref())?, Arc::clone(&frame)), moved)?;
            let cone =
                (OrientedCone { frame, weights: solution.weights.clone(), bias: solution.bias }, solution.report);
            last = Some(solution);
            Ok(cone)
        };
        cs.iter().map(fit).collect()
    }
}
