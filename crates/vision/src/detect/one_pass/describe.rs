//! From pixels to cells: one pass of the network, and HOG for the finer detail, each cut down by PCA.

use crate::features::{CellGrid, Encoder, Features, Handcrafted, Output, UNIT, pca_graph, tiles};
use crate::{Image, Result, image};
use polycone_learn::pca::Axes;
use polycone_learn::{Matrix, Monitor, require};
use polycone_nn::onnx::{Filter, Tensor};
use rayon::prelude::*;

/// Channels kept of each network cell, after PCA.
pub const CELL_CHANNELS: usize = 128;
/// HOG cells per network cell, along each axis.
pub const HOG_CELLS_PER_CELL: usize = 2;
/// Channels kept of each HOG cell, after PCA.
pub const HOG_CHANNELS: usize = 12;
/// The side of a HOG cell in pixels.
const HOG_CELL: usize = 8;
/// The pixels along a network cell in the image that HOG is computed from.
pub const PIXELS_PER_CELL: usize = HOG_CELLS_PER_CELL * HOG_CELL;
/// The same in the image that the edge step sees.
pub const SMALL_PIXELS_PER_CELL: usize = 8;
/// The most cells along a tile. A transformer's attention costs the square of their number.
pub const MAX_TILE: usize = 52;
/// What 1 stands for in a cell's int8 values, which have an RMS length of 1 together.
const INT8_SCALE: f32 = 1.0 / 127.0;

fn hog_map() -> Handcrafted {
    Handcrafted::new(Features::HogColour, HOG_CELL)
}

/// The last `count` channels of each cell.
pub fn last_channels(grid: &CellGrid, count: usize) -> Result<CellGrid> {
    let channels = grid.channels;
    require!(count <= channels, Model, "its borders were not trained on cells of {channels} channels");
    let mut values = Vec::with_capacity(grid.count() * count);
    grid.values.chunks(channels).for_each(|cell| values.extend_from_slice(&cell[channels - count..]));
    Ok(CellGrid { size: grid.size, channels: count, values })
}

/// An image of a grid of `size`, as the edge step sees it.
pub fn small_image(image: &Image, size: [usize; 2]) -> CellGrid<u8> {
    let size = size.map(|side| side * SMALL_PIXELS_PER_CELL);
    CellGrid { size, channels: 3, values: image.resized(size).to_rgb() }
}

/// An image's cells.
pub struct Description<T = i8> {
    pub cells: CellGrid<T>,
    pub hog: CellGrid<T>,
}

impl Description {
    /// What one cell takes.
    pub const BYTES_PER_CELL: usize = CELL_CHANNELS + HOG_CELLS_PER_CELL * HOG_CELLS_PER_CELL * HOG_CHANNELS;

    /// What one of its values stands for.
    pub fn to_float(value: i8) -> f32 {
        f32::from(value) * INT8_SCALE
    }

    pub fn to_floats(&self) -> Description<f32> {
        Description { cells: self.cells.map(Self::to_float), hog: self.hog.map(Self::to_float) }
    }
}

impl Description<f32> {
    /// The network's and HOG's cells of one tile, before they are projected.
    pub fn in_full(encoder: &Encoder, layers: Output, image: &Image) -> Result<Self> {
        let stride = encoder.stride()?;
        let resized = image.resized(image.size().map(|side| side / PIXELS_PER_CELL * stride));
        Ok(Self { cells: encoder.cells(resized.view(), layers)?, hog: hog_map().grid_of(image.view())? })
    }
}

/// All that detection takes from an image.
pub struct Described {
    pub description: Description,
    /// The last channels of the network's cells, for the borders.
    pub deepest: CellGrid,
    /// For the edge step.
    pub pixels: CellGrid<u8>,
}

/// Principal axes, partly whitened so that the lesser ones count.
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
            for ((value, coordinate), gain) in cell.iter_mut().zip(coordinates).zip(&self.gains) {
                *value = (coordinate * gain / INT8_SCALE).round() as i8;
            }
        }
        Ok(projected)
    }

    /// The floats that those values stand for.
    fn apply_in_graph<'g>(&self, cells: Tensor<'g>) -> Tensor<'g> {
        let values = pca_graph::projected(cells, &self.axes, &self.gains) / INT8_SCALE;
        values.round().clamp(f32::from(i8::MIN), f32::from(i8::MAX)) * INT8_SCALE
    }

    fn fits(&self, channels: usize) -> bool {
        self.gains.len() == channels && !self.axes.centre.is_empty() && self.axes.fits(self.axes.centre.len())
    }
}

/// Turns images into their descriptions.
#[derive(Clone, Debug)]
pub struct Describer {
    /// What it takes from the network.
    pub layers: Output,
    /// Of the network's cells.
    pub cells: Projection,
    /// Of HOG's.
    pub hog: Projection,
}

impl Describer {
    pub(super) fn project(&self, full: &Description<f32>) -> Result<Description> {
        Ok(Description { cells: self.cells.apply(&full.cells)?, hog: self.hog.apply(&full.hog)? })
    }

    /// A whole image on a grid of `size`, a tile at a time. The deepest layer is so many `last` channels.
    pub(super) fn describe(
        &self,
        encoder: &Encoder,
        image: &Image,
        size: [usize; 2],
        last: usize,
        monitor: Monitor<'_>,
    ) -> Result<Described> {
        let in_pixels = |axis: usize, cells: usize| (cells * image.size()[axis]) as f64 / size[axis] as f64;
        let describe_tile = |tile: &tiles::Tile| {
            monitor.check()?;
            let [[x, y], [w, h]] =
                [tile.corner(), tile.size()].map(|cells| [0, 1].map(|axis| in_pixels(axis, cells[axis])));
            let part = image.resized_part([x, y, w, h].into(), tile.size().map(|cells| cells * PIXELS_PER_CELL));
            let full = Description::in_full(encoder, self.layers, &part)?;
            let (deepest, pixels) = (last_channels(&full.cells, last)?, small_image(&part, tile.size()));
            Ok(Described { description: self.project(&full)?, deepest, pixels })
        };
        let tiles = tiles::tiles(size, MAX_TILE);
        let parts: Vec<Described> = tiles.par_iter().map(describe_tile).collect::<Result<_>>()?;

        let mut cells = CellGrid::zeros(size, CELL_CHANNELS);
        let mut hog = CellGrid::zeros(size.map(|side| side * HOG_CELLS_PER_CELL), HOG_CHANNELS);
        let mut deepest = CellGrid::zeros(size, last);
        let mut pixels = CellGrid::zeros(size.map(|side| side * SMALL_PIXELS_PER_CELL), parts[0].pixels.channels);
        for (tile, part) in tiles.iter().zip(parts) {
            tile.paste(&part.description.cells, &mut cells);
            tile.paste(&part.description.hog, &mut hog);
            tile.paste(&part.deepest, &mut deepest);
            tile.paste(&part.pixels, &mut pixels);
        }
        Ok(Described { description: Description { cells, hog }, deepest, pixels })
    }

    /// The same for an image of [`PIXELS_PER_CELL`] along each cell. A cell has its own channels, those of its
    /// quarters' HOG, and the `last` ones.
    pub(super) fn describe_in_graph<'g>(
        &self,
        encoder: &Encoder,
        image: Tensor<'g>,
        last: usize,
    ) -> Result<Tensor<'g>> {
        let stride = encoder.stride()? as f32;
        let side = PIXELS_PER_CELL as f32;
        tiles::in_graph(image.grid_size() / side, MAX_TILE, Description::BYTES_PER_CELL + last, |from, to| {
            let tile = image.crop(from * side, to * side);
            let resized = image::graph::resized(tile, (to - from) * stride, Filter::PillowBicubic);
            let full = encoder.cells_in_graph(resized, self.layers)?;
            let quarters = self.hog.apply_in_graph(hog_map().in_graph(tile) / UNIT).space_to_depth(HOG_CELLS_PER_CELL);
            let mut parts = vec![self.cells.apply_in_graph(full), quarters];
            parts.extend((last > 0).then(|| full.slice(1, -(last as i64)..i64::MAX)));
            Ok(Tensor::concat(1, &parts))
        })
    }

    pub(super) fn is_whole(&self) -> bool {
        self.cells.fits(CELL_CHANNELS) && self.hog.fits(HOG_CHANNELS)
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{SIZE, noise};
    use polycone_nn::onnx::{evaluate, max_difference};

    #[test]
    fn the_graph_projects_and_quantises_alike() {
        let cells = CellGrid { size: SIZE, channels: 20, values: noise(SIZE[0] * SIZE[1] * 20, 0.3, 0) };
        let projection = Projection::fit(&cells.values, cells.channels, HOG_CHANNELS, Monitor::default()).unwrap();
        let expected = projection.apply(&cells).unwrap().map(|value| f32::from(value) * INT8_SCALE);
        let found = evaluate(|graph| projection.apply_in_graph(graph.grid(&cells)));
        assert!(max_difference(&found, &expected.to_planes()) < 0.5 * INT8_SCALE);
    }
}
