//! A frozen network's cells as a feature map for templates.

use super::encoder::Encoder;
use super::handcrafted::{Features, Handcrafted};
use super::{CellGrid, Cost, FeatureMap, Output, UNIT, pca_graph, tiles};
use crate::image::View;
use crate::{Image, Result};
use polycone_learn::pca::Axes;
use polycone_learn::{Matrix, Monitor, Row, require};
use polycone_nn::onnx::Tensor;
use rayon::prelude::*;

/// The bytes in a cell. The last one marks cells beyond the image's edge.
const CHANNELS: usize = 160;
/// The byte for a coordinate of zero.
const ZERO: u8 = 128;
/// A projected cell's leading coordinates reach about ½; this makes that fill a byte.
const GAIN: f32 = 0.6;
/// The weight of the hand-made features beside the network's.
const HOG_WEIGHT: f32 = 1.4;
/// The smallest cell of hand-made features beside a network's, in pixels.
const MIN_HOG_CELL: usize = 4;
/// The side, in cells, of the images that the axes are learned from.
const SAMPLE_CELLS: usize = 14;
/// The cells that are projected at a time.
const BLOCK: usize = 24;

/// The HOG and colour that go with a network's cells of so many pixels, and how many of those lie along one of these.
fn hog_for(cell: usize) -> Option<(Handcrafted, usize)> {
    let suits = |&side: &usize| side >= MIN_HOG_CELL && side.is_multiple_of(2) && cell.is_multiple_of(side);
    [cell / 2, cell].into_iter().find(suits).map(|side| (Handcrafted::new(Features::HogColour, side), cell / side))
}

/// The network's cells of an image, a tile at a time.
fn network_cells(encoder: &Encoder, image: View<'_>) -> Result<CellGrid> {
    let stride = encoder.stride()?;
    let size = image.size.map(|side| side / stride);
    let mut whole = None;
    for tile in tiles::tiles(size, encoder.spec()?.max_tile) {
        let [corner, extent] = [tile.corner(), tile.size()].map(|cells| cells.map(|count| count * stride));
        let part = encoder.cells(image.part(corner, extent), Output::Cells)?;
        let whole = whole.get_or_insert_with(|| CellGrid::zeros(size, part.channels));
        require!(whole.channels == part.channels, Data, "the network's channels change with the image's size");
        tile.paste(&part, whole);
    }
    Ok(whole.unwrap_or_else(|| CellGrid::zeros(size, 1)))
}

/// Adds to each of the network's `cells` the HOG and colour of its four quarters, or of the whole where it cannot be
/// quartered. A network is vague about small objects, and those are not; on large ones that vary they only distract.
fn with_hog(cells: CellGrid, image: View<'_>, cell: usize) -> Result<CellGrid> {
    let Some((map, per_side)) = hog_for(cell) else {
        return Ok(cells);
    };
    let hog = map.grid_of(image)?;
    let mut values = Vec::with_capacity(cells.values.len() + hog.values.len());
    for [x, y] in cells.places() {
        values.extend_from_slice(cells.at([x, y]));
        for k in 0..per_side * per_side {
            let quarter = hog.at([x * per_side + k % per_side, y * per_side + k / per_side]);
            values.extend(quarter.iter().map(|value| value * HOG_WEIGHT / per_side as f32));
        }
    }
    Ok(CellGrid { size: cells.size, channels: cells.channels + per_side * per_side * hog.channels, values })
}

/// A network's cells with any HOG, projected on principal axes and quantised to bytes.
pub struct NetworkMap<'a> {
    encoder: Encoder,
    cell: usize,
    axes: &'a Axes,
}

impl<'a> NetworkMap<'a> {
    pub const COST: Cost = Cost::High;

    pub fn new(encoder: Encoder, axes: &'a Axes) -> Result<Self> {
        Ok(Self { cell: encoder.stride()?, encoder, axes })
    }

    /// The axes of the cells of these images, with HOG or without.
    pub fn axes(encoder: &Encoder, images: &[Image], has_hog: bool, monitor: Monitor<'_>) -> Result<Axes> {
        let cell = encoder.stride()?;
        let cells_of = |image: &Image| {
            monitor.check()?;
            let image = image.resized([SAMPLE_CELLS * cell; 2]);
            let cells = network_cells(encoder, image.view())?;
            if has_hog { with_hog(cells, image.view(), cell) } else { Ok(cells) }
        };
        let samples: Vec<CellGrid> = images.par_iter().map(cells_of).collect::<Result<_>>()?;
        let channels = samples.first().map_or(0, |cells| cells.channels);
        let values: Vec<f32> = samples.into_iter().flat_map(|cells| cells.values).collect();
        Axes::fit_plain(&Matrix::dense(values, channels)?, CHANNELS - 1, monitor)
    }

    /// The bytes of [`FeatureMap::compute`] in a graph.
    pub fn in_graph<'g>(&self, image: Tensor<'g>) -> Result<Tensor<'g>> {
        let Self { encoder, cell, axes } = self;
        let one_cell = Image::new(1, 1, 1, &[0])?.resized([*cell; 2]);
        let channels = encoder.cells(one_cell.view(), Output::Cells)?.channels;
        let side = *cell as f32;
        let mut wide = tiles::in_graph(image.grid_size() / side, encoder.spec()?.max_tile, channels, |from, to| {
            encoder.cells_in_graph(image.crop(from * side, to * side), Output::Cells)
        })?;
        if let Some((map, per_side)) = hog_for(*cell).filter(|_| axes.centre.len() > channels) {
            let quarters = map.in_graph(image).space_to_depth(per_side);
            wide = Tensor::concat(1, &[wide, quarters * (HOG_WEIGHT / (per_side as f32 * UNIT))]);
        }
        let bytes = pca_graph::projected(wide, axes, &vec![GAIN * UNIT; axes.rank]) + f32::from(ZERO);
        Ok(bytes.round_half_up().clamp(0.0, f32::from(u8::MAX)).with_spare_channels(CHANNELS - axes.rank))
    }

    /// The bytes in a cell, if stored axes are whole.
    pub fn channels_of(axes: &Axes) -> Option<usize> {
        (axes.fits(axes.centre.len()) && axes.rank < CHANNELS).then_some(CHANNELS)
    }
}

impl FeatureMap for NetworkMap<'_> {
    fn cell(&self) -> usize {
        self.cell
    }

    fn channels(&self) -> usize {
        CHANNELS
    }

    /// Further pixels still count, but faintly.
    fn reach(&self) -> usize {
        4
    }

    fn compute(&self, image: View<'_>, cells: &mut [u8]) -> Result<()> {
        let mut wide = network_cells(&self.encoder, image)?;
        // The axes' width tells whether they were learned with HOG.
        if self.axes.centre.len() > wide.channels {
            wide = with_hog(wide, image, self.cell)?;
        }
        let channels = wide.channels;
        require!(self.axes.centre.len() == channels, Model, "it was not trained on this network's {channels} channels");

        let rows: Vec<Row<'_>> = wide.values.chunks(channels).map(Row::Dense).collect();
        let stride = self.axes.stride();
        let mut scratch = Vec::new();
        let mut coordinates = vec![0.0; BLOCK * stride];
        for (rows, cells) in rows.chunks(BLOCK).zip(cells.chunks_mut(BLOCK * CHANNELS)) {
            self.axes.project_block(rows, &mut scratch, &mut coordinates, &mut [0.0; BLOCK]);
            for (k, cell) in cells.chunks_mut(CHANNELS).enumerate() {
                for (byte, coordinate) in cell.iter_mut().zip(&coordinates[k * stride..][..self.axes.rank]) {
                    *byte = (f32::from(ZERO) + 0.5 + GAIN * UNIT * coordinate) as u8;
                }
            }
        }
        Ok(())
    }

    fn outside(&self) -> Vec<u8> {
        let mut cell = vec![0; CHANNELS];
        cell[..self.axes.rank].fill(ZERO);
        cell[CHANNELS - 1] = super::OUTSIDE_MARK;
        cell
    }

    fn cost(&self) -> Cost {
        Self::COST
    }
}
