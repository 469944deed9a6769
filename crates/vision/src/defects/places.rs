//! What each place of the grid shows in good photos. A missing or misplaced piece is far from that, though each of its
//! cells may be common elsewhere.

use super::heat_map::smoothed;
use crate::features::CellGrid;
use polycone_learn::{kernels, stats};
use polycone_nn::onnx::Tensor;

/// A place's variance is raised by this share of the mean one, since a few photos understate some.
const SHARED_VARIANCE: f32 = 0.5;
/// And by so many times that of the places round it, since what wanders there may come here too.
const NEARBY_VARIANCE: f32 = 2.0;
/// And by this, which is above the noise of the network's 8-bit arithmetic.
const NOISE_VARIANCE: f32 = 0.01;
/// Stands for the variance among photos that are all the same.
const MIN_VARIANCE: f32 = 1e-5;

/// Each place's mean cell, and how far from it a good photo's cell usually is.
#[derive(Clone, Debug)]
pub struct Places {
    /// The means, one after another.
    pub means: Vec<f32>,
    /// The RMS distances.
    pub spreads: Vec<f32>,
}

impl Places {
    /// Each cell's distance from its place's mean, in spreads.
    pub(super) fn distances(&self, cells: &CellGrid) -> Vec<f32> {
        let pairs = cells.values.chunks(cells.channels).zip(self.means.chunks(cells.channels));
        pairs
            .zip(&self.spreads)
            .map(|((cell, mean), spread)| kernels::squared_distance(cell, mean).sqrt() / spread)
            .collect()
    }

    /// The same for rows of cells in a graph.
    pub(super) fn distances_in_graph<'g>(&self, cells: Tensor<'g>) -> Tensor<'g> {
        let count = self.spreads.len();
        let means = cells.graph.array(&[count, self.means.len() / count], &self.means);
        (cells - means).squared_norm(1).sqrt() / cells.graph.array(&[count, 1], &self.spreads)
    }

    pub(super) fn fits(&self, cells: usize, channels: usize) -> bool {
        self.spreads.len() == cells && self.means.len() == cells * channels && self.spreads.iter().all(|&s| s > 0.0)
    }
}

/// Sums over photos, from which [`Places`] follow.
#[derive(Clone)]
pub struct PlaceSums {
    photos: usize,
    cells: CellGrid,
    squared_norms: Vec<f32>,
}

impl PlaceSums {
    /// With fewer photos, nothing is known of a place's spread.
    pub const MIN_PHOTOS: usize = 2;

    pub fn new(grid: [usize; 2], channels: usize) -> Self {
        Self { photos: 0, cells: CellGrid::zeros(grid, channels), squared_norms: vec![0.0; grid[0] * grid[1]] }
    }

    pub fn add_photo(&mut self, cells: &CellGrid) {
        self.photos += 1;
        kernels::add(&cells.values, 1.0, &mut self.cells.values);
        for (sum, cell) in self.squared_norms.iter_mut().zip(cells.values.chunks(cells.channels)) {
            *sum += kernels::squared_norm(cell);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.photos += other.photos;
        kernels::add(&other.cells.values, 1.0, &mut self.cells.values);
        kernels::add(&other.squared_norms, 1.0, &mut self.squared_norms);
    }

    /// The variance of `count` cells with these sums.
    fn variance(sum: &[f32], squared_norms: f32, count: usize) -> f32 {
        (squared_norms - kernels::squared_norm(sum) / count as f32).max(0.0) / (count.max(2) - 1) as f32
    }

    fn variances(&self) -> Vec<f32> {
        let sums = self.cells.values.chunks(self.cells.channels).zip(&self.squared_norms);
        sums.map(|(sum, &squared_norms)| Self::variance(sum, squared_norms, self.photos)).collect()
    }

    fn mean_variance(&self) -> f32 {
        stats::total(&self.variances()) as f32 / self.cells.count() as f32
    }

    /// The share of the cells' variance that their places explain.
    pub fn explained_share(&self) -> f64 {
        let mut sum = vec![0.0; self.cells.channels];
        self.cells.values.chunks(self.cells.channels).for_each(|own| kernels::add(own, 1.0, &mut sum));
        let overall = Self::variance(&sum, stats::total(&self.squared_norms) as f32, self.photos * self.cells.count());
        f64::from(1.0 - self.mean_variance() / overall.max(MIN_VARIANCE)).max(0.0)
    }

    pub fn finish(self) -> Places {
        let count = self.photos as f32;
        let shared = SHARED_VARIANCE * self.mean_variance() + NOISE_VARIANCE;
        let variances = self.variances();
        let nearby = smoothed(&smoothed(&variances, self.cells.size), self.cells.size);
        // A new photo is also off by the mean's own error.
        let spread =
            |(own, nearby): (&f32, f32)| ((own + NEARBY_VARIANCE * nearby + shared) * (count + 1.0) / count).sqrt();
        let spreads = variances.iter().zip(nearby).map(spread).collect();
        Places { means: self.cells.values.into_iter().map(|sum| sum / count).collect(), spreads }
    }
}
