//! A union of one-class cones round the cells of good photos.

use crate::{Result, one_class};
use polycone_learn::pca::Axes;
use polycone_learn::rows::{Subset, thin};
use polycone_learn::{Matrix, Monitor, Rows, cluster, kernels, linalg, stats};
use polycone_nn::onnx::Tensor;
use rayon::prelude::*;

/// What a step along an axis counts, beside one away from them all.
const SLOPE: f32 = 0.03;
const MAX_CONES: usize = 256;
const MAX_AXES: usize = 16;
/// There is a cone for every so many cells, and an axis for every so many of a cone's own.
const CELLS_PER_CONE: usize = 40;
const CELLS_PER_AXIS: usize = 4;
/// A group with fewer cells is an accident, and gets no cone.
const MIN_MEMBERS: usize = 4;
/// The cells that k-means sees.
const CLUSTERED: usize = 8000;
/// The cones that measure a cell. With the nearest vertex's alone, a rare good cell that lies between two is flagged
/// or not by a rounding error.
const CONSULTED: usize = 8;

/// The cones. A cell's distance is the least from those whose vertices are nearest to it.
#[derive(Clone, Debug)]
pub struct Cones {
    /// Each as its axes through its vertex.
    pub axes: Vec<Axes>,
    /// How many of them measure a cell.
    pub consulted: usize,
}

/// For each vertex, the cells that have it among their `count` nearest.
fn nearest_to_each(cells: &[f32], vertices: &[&[f32]], count: usize) -> Vec<Vec<usize>> {
    let width = vertices[0].len();
    let columns: Vec<f32> = (0..width).flat_map(|j| vertices.iter().map(move |vertex| vertex[j])).collect();
    let half_norms: Vec<f32> = vertices.iter().map(|vertex| kernels::squared_norm(vertex) / 2.0).collect();
    let mut groups = vec![Vec::new(); vertices.len()];
    for (cell, products) in linalg::product(cells, &columns, width).chunks(vertices.len()).enumerate() {
        let mut distances = Vec::from_iter(half_norms.iter().zip(products).map(|(half, product)| half - product));
        for _ in 0..count.min(vertices.len()) {
            let nearest = stats::argmin(distances.iter().copied()).unwrap_or(0);
            groups[nearest].push(cell);
            distances[nearest] = f32::INFINITY;
        }
    }
    groups
}

/// The parts of some `cells` that come from each depth of the network, which has so many channels.
pub(super) fn by_depth(cells: &[f32], depths: &[usize]) -> Vec<Vec<f32>> {
    let channels = depths.iter().sum();
    let mut first = 0;
    let part = |&width: &usize| {
        first += width;
        cells.chunks(channels).flat_map(|cell| &cell[first - width..first]).copied().collect()
    };
    depths.iter().map(part).collect()
}

impl Cones {
    /// Cuts cells of so many `channels` into the groups that get a cone each.
    pub(super) fn groups(cells: &[f32], channels: usize, seed: u64, monitor: Monitor<'_>) -> Result<Vec<Vec<usize>>> {
        let rows = Matrix::dense(cells, channels)?;
        let picks: Vec<usize> = thin(&Vec::from_iter(0..rows.len()), CLUSTERED).copied().collect();
        let clustered = Subset::new(&rows, &picks);
        let count = (rows.len() / CELLS_PER_CONE).clamp(1, MAX_CONES);
        let clusters = cluster::k_means(&clustered, &vec![1.0; picks.len()], count, seed, monitor)?;
        let means: Vec<Vec<f32>> =
            clusters.iter().map(|own| stats::plain_mean(&Subset::new(&clustered, own))).collect();
        Ok(nearest_to_each(cells, &Vec::from_iter(means.iter().map(Vec::as_slice)), 1))
    }

    /// A cone for each group of cells that is large enough. They must not all be empty.
    pub(super) fn fit(cells: &[f32], channels: usize, groups: &[Vec<usize>], monitor: Monitor<'_>) -> Result<Self> {
        let rows = Matrix::dense(cells, channels)?;
        let least = groups.iter().map(Vec::len).max().unwrap_or(0).min(MIN_MEMBERS);
        let fit_one = |members: &Vec<usize>| {
            let rank = MAX_AXES.min(members.len() / CELLS_PER_AXIS).min(channels / 2);
            Axes::fit_plain(&Subset::new(&rows, members), rank, monitor)
        };
        let axes = groups.par_iter().filter(|members| members.len() >= least).map(fit_one).collect::<Result<_>>()?;
        Ok(Self { axes, consulted: CONSULTED })
    }

    /// The values in a cell.
    pub fn channels(&self) -> usize {
        self.axes.first().map_or(0, |axes| axes.centre.len())
    }

    /// Each cell's distance.
    pub(super) fn distances(&self, cells: &[f32]) -> Vec<f32> {
        let channels = self.channels();
        let vertices: Vec<&[f32]> = self.axes.iter().map(|axes| &axes.centre[..]).collect();
        let mut distances = vec![f32::INFINITY; cells.len() / channels];
        for (cone, members) in self.axes.iter().zip(nearest_to_each(cells, &vertices, self.consulted)) {
            let rows = members.iter().map(|&cell| &cells[cell * channels..][..channels]);
            for (&cell, own) in members.iter().zip(one_class::distances(rows, cone, SLOPE)) {
                distances[cell] = distances[cell].min(own);
            }
        }
        distances
    }

    pub(super) fn is_whole(&self) -> bool {
        self.channels() > 0 && self.consulted > 0 && self.axes.iter().all(|axes| axes.fits(self.channels()))
    }

    /// [`Cones::distances`] for rows of cells. Every cone's is computed, and the nearest ones' are kept.
    pub(super) fn distances_in_graph<'g>(&self, cells: Tensor<'g>) -> Tensor<'g> {
        let [distances, to_vertices] = one_class::distances_in_graph(cells, &self.axes, SLOPE);
        let consulted = cells.graph.positions([self.consulted.min(self.axes.len())]);
        let [_, nearest] = (0.0 - to_vertices).apply_for("TopK", &[consulted], &[]);
        distances.gather_each(1, nearest).smallest(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_equal_the_plain_formula() {
        const CHANNELS: usize = 21;
        let mut rng = fastrand::Rng::with_seed(0);
        let cells: Vec<f32> = (0..180 * CHANNELS).map(|_| rng.f32()).collect();
        let groups = Cones::groups(&cells, CHANNELS, 0, Monitor::default()).unwrap();
        let cones = Cones::fit(&cells, CHANNELS, &groups, Monitor::default()).unwrap();
        assert_eq!(cones.axes.len(), 4);

        let plain = |cell: &[f32], cone: &Axes| {
            let mut residual: Vec<f32> = cell.iter().zip(&cone.centre).map(|(x, c)| x - c).collect();
            let mut along = 0.0;
            for axis in cone.directions() {
                let coordinate = kernels::dot(&residual, &axis);
                kernels::add(&axis, -coordinate, &mut residual);
                along += coordinate.abs();
            }
            kernels::norm(&residual) + SLOPE * along
        };
        for consulted in [1, 2, 9] {
            for (cell, found) in cells.chunks(CHANNELS).zip(Cones { consulted, ..cones.clone() }.distances(&cells)) {
                let mut nearest = Vec::from_iter(&cones.axes);
                nearest.sort_by_key(|cone| kernels::squared_distance(cell, &cone.centre).to_bits());
                let least = nearest.iter().take(consulted).map(|cone| plain(cell, cone)).fold(f32::MAX, f32::min);
                assert!((found - least).abs() < 1e-4);
            }
        }
    }
}
