//! From a photo of any size to one fixed grid of a network's cells.

use super::region::Region;
use crate::features::{CellGrid, Encoder, Output};
use crate::masks::Mask;
use crate::{Image, Result, image};
use polycone_learn::{Monitor, require, stats};
use polycone_nn::onnx::{Filter, Tensor};
use rayon::prelude::*;

/// The side of a square photo that is seen at its own size. Others are brought half of the way there, in ratio.
const NATURAL_SIDE: f64 = 448.0;
/// Photos are not shrunk by more than this, which would erase fine scratches, except to keep to [`MAX_CHOSEN_CELLS`].
const MIN_SCALE: f64 = 0.5;
/// The most cells that a photo gets unless a size is given.
const MAX_CHOSEN_CELLS: f64 = 16_000.0;
/// No grid has more cells.
const MAX_CELLS: usize = 100_000;

/// The most cells in a tile. A transformer's attention costs the square of their number.
const TILE_CELLS: usize = 34 * 34;
/// Neighbouring tiles share at least this many cells.
const OVERLAP: usize = 4;

/// Overlapping tiles of one size, which cover a grid.
struct Tiling {
    /// The cells across and down each tile.
    tile: [usize; 2],
    /// The tiles' first columns, and their first rows.
    starts: [Vec<usize>; 2],
}

impl Tiling {
    fn new(grid: [usize; 2]) -> Self {
        let shorter = grid[0].min(grid[1]).min(TILE_CELLS.isqrt());
        let longest_side = TILE_CELLS / shorter;
        let counts = grid.map(|side| side.saturating_sub(OVERLAP).div_ceil(longest_side - OVERLAP).max(1));
        let tile = [0, 1].map(|axis| (grid[axis] + (counts[axis] - 1) * OVERLAP).div_ceil(counts[axis]));
        let starts = [0, 1].map(|axis| {
            let last_start = grid[axis] - tile[axis];
            (0..counts[axis]).map(|k| k * last_start / (counts[axis] - 1).max(1)).collect()
        });
        Self { tile, starts }
    }

    /// Each tile's first cell, row by row.
    fn corners(&self) -> Vec<[usize; 2]> {
        self.starts[1].iter().flat_map(|&y| self.starts[0].iter().map(move |&x| [x, y])).collect()
    }

    /// The tile whose middle is nearest to a place of the grid, and where that place is in it.
    fn source_of(&self, place: [usize; 2]) -> (usize, [usize; 2]) {
        let nearest = [0, 1].map(|axis| {
            let distance = |start: &usize| (2 * start + self.tile[axis]).abs_diff(2 * place[axis] + 1) as f32;
            stats::argmin(self.starts[axis].iter().map(distance)).unwrap_or(0)
        });
        let within = [0, 1].map(|axis| place[axis] - self.starts[axis][nearest[axis]]);
        (nearest[1] * self.starts[0].len() + nearest[0], within)
    }
}

/// A network, and the grid that every photo is stretched to.
#[derive(Clone)]
pub struct Describer {
    /// The network.
    pub encoder: Encoder,
    /// The cells across and down.
    pub grid: [usize; 2],
    /// What is taken from the network.
    pub output: Output,
    /// The cells that are looked at.
    pub region: Region,
}

/// The grid for photos of these sizes: of their usual shape and, if it is given, so many pixels on the longer side.
fn choose_grid(sizes: &[[usize; 2]], longer_side: Option<usize>, stride: usize) -> [usize; 2] {
    let median = |measure: fn(f32, f32) -> f32| {
        let values = sizes.iter().map(|&[width, height]| measure(width as f32, height as f32));
        f64::from(stats::plain_quantile(values, 0.5))
    };
    let side = median(|width, height| (width * height).sqrt());
    let widening = median(|width, height| (width / height).sqrt());
    let usual = [side * widening, side / widening];
    let scale = match longer_side {
        Some(pixels) => pixels as f64 / usual[0].max(usual[1]),
        None => (NATURAL_SIDE / side).sqrt().max(MIN_SCALE).min(MAX_CHOSEN_CELLS.sqrt() * stride as f64 / side),
    };
    usual.map(|pixels| (pixels * scale / stride as f64).round().max(1.0) as usize)
}

impl Describer {
    /// For photos of these sizes.
    pub fn new(
        encoder: Encoder,
        sizes: &[[usize; 2]],
        longer_side: Option<usize>,
        region: Option<&Mask>,
    ) -> Result<Self> {
        let grid = choose_grid(sizes, longer_side, encoder.stride()?);
        let describer = Self { encoder, grid, output: Output::Depths, region: Region::default() };
        require!(describer.is_whole(), Setting, "that size gives over {MAX_CELLS} cells a photo; choose a smaller one");
        let region = region.map(|mask| Region::new(mask, grid)).transpose()?.unwrap_or_default();
        Ok(Self { region, ..describer })
    }

    /// How many of so many `channels` come from each depth, the deepest last.
    pub(super) fn depths(&self, channels: usize) -> Result<Vec<usize>> {
        let each = self.encoder.spec()?.deepest_channels.unwrap_or(channels);
        let first = (channels - 1) % each + 1;
        Ok([vec![first], vec![each; (channels - first) / each]].concat())
    }

    /// The number of cells.
    pub fn count(&self) -> usize {
        self.grid[0] * self.grid[1]
    }

    /// A photo's cells.
    pub fn describe(&self, image: &Image, monitor: Monitor<'_>) -> Result<CellGrid> {
        let stride = self.encoder.stride()?;
        let in_pixels = |cells: [usize; 2]| cells.map(|side| side * stride);
        let resized = self.region.blanked(image.resized(in_pixels(self.grid)), stride)?;
        let tiling = Tiling::new(self.grid);
        let describe_tile = |&corner: &[usize; 2]| {
            monitor.check()?;
            self.encoder.cells(resized.crop(in_pixels(corner), in_pixels(tiling.tile)), self.output)
        };
        let tiles: Vec<CellGrid> = tiling.corners().par_iter().map(describe_tile).collect::<Result<_>>()?;

        let mut cells = CellGrid::zeros(self.grid, tiles[0].channels);
        for place in cells.places() {
            let (tile, within) = tiling.source_of(place);
            cells.at_mut(place).copy_from_slice(tiles[tile].at(within));
        }
        Ok(cells)
    }

    /// The same in a graph, with a row of so many `channels` for each cell.
    pub(super) fn describe_in_graph<'g>(&self, image: Tensor<'g>, channels: usize) -> Result<Tensor<'g>> {
        let graph = image.graph;
        let stride = self.encoder.stride()?;
        let in_pixels = |cells: [usize; 2]| cells.map(|side| (side * stride) as f32);
        let resized = image::graph::resized(image, graph.list(&in_pixels(self.grid)), Filter::PillowBicubic);
        let resized = self.region.blanked_in_graph(resized, self.grid, stride);
        let tiling = Tiling::new(self.grid);
        let corners = Vec::from_iter(tiling.corners().into_iter().map(in_pixels));
        let corners = graph.array(&[corners.len(), 2], corners.as_flattened());
        let cells = graph.collect(corners.length(0), channels, |tile| {
            let pixels = resized.crop(corners.row(tile), corners.row(tile) + graph.list(&in_pixels(tiling.tile)));
            self.encoder.cells_in_graph(pixels, self.output).map(Tensor::to_rows)
        })?;

        let [cols, rows] = tiling.tile;
        let source = |place: [usize; 2]| {
            let (tile, [x, y]) = tiling.source_of(place);
            (tile * rows + y) * cols + x
        };
        Ok(cells.gather(0, graph.positions(CellGrid::<u8>::zeros(self.grid, 0).places().map(source))))
    }

    pub(super) fn is_whole(&self) -> bool {
        let count = self.grid[0].saturating_mul(self.grid[1]);
        let region = &self.region.0;
        (1..=MAX_CELLS).contains(&count) && (region.is_empty() || (region.len() == count && region.contains(&true)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_comes_from_a_tile_that_gives_it_context() {
        let mut rng = fastrand::Rng::with_seed(0);
        let random = (0..40).map(|_| [rng.usize(1..130), rng.usize(1..130)]);
        for grid in random.chain([[1, 1], [34, 34], [35, 34], [1, 3000]]) {
            let tiling = Tiling::new(grid);
            let corners = tiling.corners();
            assert!(tiling.tile[0] * tiling.tile[1] <= TILE_CELLS);
            assert_eq!(corners.len() == 1, grid[0] * grid[1] <= TILE_CELLS);
            for place in CellGrid::<u8>::zeros(grid, 0).places() {
                let (tile, within) = tiling.source_of(place);
                for axis in 0..2 {
                    assert_eq!(corners[tile][axis] + within[axis], place[axis]);
                    let to_tile_edge = within[axis].min(tiling.tile[axis] - 1 - within[axis]);
                    let to_grid_edge = place[axis].min(grid[axis] - 1 - place[axis]);
                    assert!(to_tile_edge >= to_grid_edge.min(OVERLAP / 2), "{place:?} of {grid:?}");
                }
            }
        }
    }

    #[test]
    fn small_photos_grow_and_large_ones_keep_half_their_pixels_a_side() {
        assert_eq!(choose_grid(&[[112, 112]], None, 14), [16, 16]);
        assert_eq!(choose_grid(&[[448, 448], [448, 448], [9000, 30]], None, 14), [32, 32]);
        assert_eq!(choose_grid(&[[2800, 2100]], None, 14), [100, 75]);
        assert_eq!(choose_grid(&[[2800, 1400]], Some(280), 14), [20, 10]);
    }
}
