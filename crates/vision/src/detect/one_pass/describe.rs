//! From pixels to cells: one pass of the network, and HOG for the finer detail, each cut down to its principal axes.

use crate::features::{CellGrid, Features, Handcrafted, Layers, UNIT};
use crate::{Image, Result};
use polycone_learn::pca::Axes;
use polycone_learn::{Matrix, Monitor, require};
use rayon::prelude::*;
use std::ops::Range;

/// The values that are kept of the network's cell.
pub const CELL_CHANNELS: usize = 128;
/// Detail has this many of its own cells along one of the network's,
pub const FINENESS: usize = 2;
/// each with so many values,
pub const DETAIL_CHANNELS: usize = 12;
/// from HOG on so many pixels a side.
pub const HOG_CELL: usize = 8;
/// Images come with this many pixels along a cell.
pub const DETAIL_PIXELS: usize = FINENESS * HOG_CELL;

/// A cell's values have an RMS length of 1 together, and are kept as whole multiples of this.
pub const STEP: f32 = 1.0 / 127.0;
/// The most cells along a tile. A transformer's attention costs the square of their number.
pub const TILE: usize = 52;
/// The cells by which a tile reaches into its neighbours.
pub const CONTEXT: usize = 3;

/// A tile's cells along one axis.
pub struct Span {
    own: Range<usize>,
    pub with_context: Range<usize>,
}

/// The tiles along so many cells.
pub fn tiles_along(cells: usize) -> impl Iterator<Item = Span> {
    let tiles = cells.div_ceil(TILE);
    (0..tiles).map(move |tile| {
        let own = tile * cells / tiles..(tile + 1) * cells / tiles;
        Span { with_context: own.start.saturating_sub(CONTEXT)..(own.end + CONTEXT).min(cells), own }
    })
}

/// An image's cells.
pub struct Description<T = i8> {
    pub cells: CellGrid<T>,
    pub detail: CellGrid<T>,
}

impl Description {
    /// What one cell takes.
    pub const BYTES_PER_CELL: usize = CELL_CHANNELS + FINENESS * FINENESS * DETAIL_CHANNELS;

    pub fn to_floats(&self) -> Description<f32> {
        let convert = |steps: i8| f32::from(steps) * STEP;
        Description { cells: self.cells.map(convert), detail: self.detail.map(convert) }
    }
}

impl Description<f32> {
    /// Everything that the network and HOG say of one tile, before it is projected.
    pub fn in_full(network: &dyn Layers, image: &Image) -> Result<Self> {
        let size = image.size().map(|side| side / DETAIL_PIXELS);
        let stride = network.stride()?;
        let layers = network.layers(image.resized(size.map(|side| side * stride)).view())?;
        let cells = CellGrid::joined(layers, size);

        let bytes = Handcrafted::new(Features::HogColour, HOG_CELL).cells_of(image.view())?;
        let channels = bytes.len() / (FINENESS * FINENESS * cells.count());
        let detail = CellGrid { size: size.map(|side| side * FINENESS), channels, values: bytes };
        Ok(Self { cells, detail: detail.map(|byte| f32::from(byte) / UNIT) })
    }
}

/// Principal axes, partly whitened so that the lesser ones are heard.
#[derive(Clone, Debug)]
pub struct Projection {
    /// The axes.
    pub axes: Axes,
    /// The factor of each coordinate; zero past the axes' rank.
    pub gains: Vec<f32>,
}

impl Projection {
    /// To so many `channels`, for cells like those of the `sample`.
    pub(super) fn fit(sample: &[f32], width: usize, channels: usize, monitor: Monitor<'_>) -> Result<Self> {
        let axes = Axes::fit_plain(&Matrix::dense(sample, width)?, channels, monitor)?;
        let coordinates = axes.project_all(sample);
        let deviation = |axis: usize| {
            let squares: f32 = coordinates[axis..].iter().step_by(axes.stride()).map(|value| value * value).sum();
            (squares * width as f32 / sample.len() as f32).sqrt().max(f32::EPSILON)
        };
        // Dividing by the root of its deviation leaves an axis with that deviation as its variance.
        let deviations: Vec<f32> = (0..axes.rank).map(deviation).collect();
        let total: f32 = deviations.iter().sum();
        let mut gains: Vec<f32> = deviations.iter().map(|deviation| 1.0 / (deviation * total).sqrt()).collect();
        gains.resize(channels, 0.0);
        Ok(Self { axes, gains })
    }

    fn apply(&self, grid: &CellGrid) -> Result<CellGrid<i8>> {
        let channels = grid.channels;
        require!(self.axes.centre.len() == channels, Model, "it was not trained on cells of {channels} channels");
        let coordinates = self.axes.project_all(&grid.values);
        let mut projected = CellGrid::zeros(grid.size, self.gains.len());
        let cells = projected.values.chunks_mut(self.gains.len());
        for (cell, coordinates) in cells.zip(coordinates.chunks(self.axes.stride().max(1))) {
            for ((steps, coordinate), gain) in cell.iter_mut().zip(coordinates).zip(&self.gains) {
                *steps = (coordinate * gain / STEP).round() as i8;
            }
        }
        Ok(projected)
    }

    fn fits(&self, channels: usize) -> bool {
        self.gains.len() == channels && !self.axes.centre.is_empty() && self.axes.fits(self.axes.centre.len())
    }
}

/// Turns images into their descriptions.
#[derive(Clone, Debug)]
pub struct Describer {
    /// Of the network's cells.
    pub cells: Projection,
    /// Of HOG's.
    pub detail: Projection,
}

impl Describer {
    pub(super) fn project(&self, full: &Description<f32>) -> Result<Description> {
        Ok(Description { cells: self.cells.apply(&full.cells)?, detail: self.detail.apply(&full.detail)? })
    }

    /// A whole image on a grid of `size`, a tile at a time.
    pub(super) fn describe(
        &self,
        network: &dyn Layers,
        image: &Image,
        size: [usize; 2],
        monitor: Monitor<'_>,
    ) -> Result<Description> {
        let in_pixels = |axis: usize, cells: usize| (cells * image.size()[axis]) as f64 / size[axis] as f64;
        let describe_tile = |[across, down]: &[Span; 2]| {
            monitor.check()?;
            let [across, down] = [&across.with_context, &down.with_context];
            let [x, w] = [across.start, across.len()].map(|cells| in_pixels(0, cells));
            let [y, h] = [down.start, down.len()].map(|cells| in_pixels(1, cells));
            let tile_pixels = [across.len(), down.len()].map(|cells| cells * DETAIL_PIXELS);
            self.project(&Description::in_full(network, &image.resized_part([x, y, w, h].into(), tile_pixels))?)
        };
        let mut tiles = Vec::new();
        for row in 0..tiles_along(size[1]).count() {
            tiles.extend(tiles_along(size[0]).filter_map(|across| Some([across, tiles_along(size[1]).nth(row)?])));
        }
        let parts: Vec<Description> = tiles.par_iter().map(describe_tile).collect::<Result<_>>()?;

        let mut cells = CellGrid::zeros(size, CELL_CHANNELS);
        let mut detail = CellGrid::zeros(size.map(|side| side * FINENESS), DETAIL_CHANNELS);
        for (tile, part) in tiles.iter().zip(parts) {
            paste(&part.cells, tile, 1, &mut cells);
            paste(&part.detail, tile, FINENESS, &mut detail);
        }
        Ok(Description { cells, detail })
    }

    pub(super) fn is_whole(&self) -> bool {
        self.cells.fits(CELL_CHANNELS) && self.detail.fits(DETAIL_CHANNELS)
    }
}

/// Copies a tile's own cells into the whole.
fn paste(part: &CellGrid<i8>, [across, down]: &[Span; 2], fineness: usize, whole: &mut CellGrid<i8>) {
    let [left, top] = [across, down].map(|span| span.with_context.start * fineness);
    for y in down.own.start * fineness..down.own.end * fineness {
        for x in across.own.start * fineness..across.own.end * fineness {
            whole.at_mut([x, y]).copy_from_slice(part.at([x - left, y - top]));
        }
    }
}
