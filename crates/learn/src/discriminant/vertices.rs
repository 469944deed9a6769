//! Round cones in the learned space, with the means of groups of a class's rows as their vertices.

use super::nca::{Targets, odds};
use super::sample::Sample;
use super::space::{DIM, Point};
use crate::group_means::{MIN_GROUP_ROWS, group_means};
use crate::rows::gather;
use crate::{kernels, stats};
use rayon::prelude::*;
use std::sync::OnceLock;

/// Added to a class's share of the odds, so that no class is ruled out.
pub const MIN_SHARE: f32 = 1e-4;
/// Groups grow, so that all classes together have about this many.
const MAX_VERTICES: usize = 4096;
/// The rows whose distances are held at once.
const ROWS_TOGETHER: usize = 2 * kernels::ROWS_TOGETHER;

/// A class's logit is `ln(MIN_SHARE + its share of Σ mass·exp(−distance to a vertex))`.
#[derive(Clone, Debug)]
pub struct Vertices {
    points: Vec<f32>,
    masses: Vec<f32>,
    counts: Vec<u32>,
    targets: OnceLock<Targets>,
}

impl Vertices {
    /// From what the methods of these names give.
    pub fn new(points: Vec<f32>, masses: Vec<f32>, counts: Vec<u32>) -> Self {
        Self { points, masses, counts, targets: OnceLock::new() }
    }

    /// The vertices, one after another and class by class.
    pub fn points(&self) -> &[f32] {
        &self.points
    }

    /// The weight of each one's rows.
    pub fn masses(&self) -> &[f32] {
        &self.masses
    }

    /// How many each class has.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// For the rows of `sample`, which lie at these `points`. A class too small for one group gets no vertex.
    pub(super) fn fit(points: &[Point], sample: &Sample<'_>) -> Self {
        let size = points.len().div_ceil(MAX_VERTICES);
        let by_class = sample.by_class();
        let fewest = by_class.iter().map(Vec::len).max().unwrap_or(0).min(MIN_GROUP_ROWS);
        let of_class = |members: &Vec<usize>| {
            if members.len() < fewest {
                return (Vec::new(), Vec::new());
            }
            let means = group_means(gather(points, members).as_flattened(), DIM, size);
            let weights = gather(&sample.weights, members);
            let masses = means.members.iter().map(|group| stats::total(&gather(&weights, group)) as f32);
            (means.values, masses.collect())
        };
        let (points, masses): (Vec<Vec<f32>>, Vec<Vec<f32>>) = by_class.par_iter().map(of_class).unzip();
        Self::new(points.concat(), masses.concat(), masses.iter().map(|masses| masses.len() as u32).collect())
    }

    pub(super) fn fits(&self, classes: usize) -> bool {
        self.counts.len() == classes
            && !self.masses.is_empty()
            && self.counts.iter().map(|&count| u64::from(count)).sum::<u64>() == self.masses.len() as u64
            && self.points.len() == self.masses.len() * DIM
            && self.masses.iter().all(|&mass| mass > 0.0)
    }

    /// Each point's logit for each class.
    pub(super) fn logits(&self, points: &[Point]) -> Vec<f32> {
        let targets = self.targets.get_or_init(|| Targets::new(self.points.as_chunks().0));
        let length = targets.padded_len();
        let mut distances = vec![0.0; ROWS_TOGETHER.min(points.len()) * length];
        let mut chances = vec![0.0; length];
        let mut logits = Vec::with_capacity(points.len() * self.counts.len());
        for points in points.chunks(ROWS_TOGETHER) {
            let nearest = targets.measure(points, &mut distances);
            for (distances, least) in distances.chunks(length).zip(nearest) {
                odds(distances, least, &mut chances);
                let all = kernels::dot(&self.masses, &chances);
                let mut first = 0;
                for &count in &self.counts {
                    let own = kernels::dot(&self.masses[first..][..count as usize], &chances[first..]);
                    logits.push((own / all + MIN_SHARE).ln());
                    first += count as usize;
                }
            }
        }
        logits
    }
}
