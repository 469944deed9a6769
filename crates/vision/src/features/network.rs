//! A frozen neural network as a feature map. The network itself comes from outside this crate.

use super::encoder::Encoder;
use super::handcrafted::{Features, Handcrafted};
use super::{Cost, FeatureMap, UNIT, unit_length};
use crate::image::View;
use crate::{Image, Result};
use polycone_learn::pca::Axes;
use polycone_learn::{Matrix, Monitor, Row, refuse, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// The bytes in a cell. The last one marks cells beyond the image's edge.
const CHANNELS: usize = 160;
/// The byte for a coordinate of zero.
pub const ZERO: u8 = 128;
/// A projected cell's leading coordinates reach about ½; this makes that fill a byte.
pub const GAIN: f32 = 0.6;
/// The weight of the hand-made features beside the network's.
pub const DETAIL: f32 = 1.4;
/// The smallest cell of those features, in pixels.
const MIN_DETAIL_CELL: usize = 4;
/// The side, in cells, of the images that the axes are learned from.
const SAMPLE_CELLS: usize = 14;
/// The cells that are projected at a time.
const BLOCK: usize = 24;

/// Runs a network.
pub trait Network: Send + Sync {
    /// Makes it ready, fetching its weights if need be. Cheap once it has succeeded.
    fn prepare(&self, monitor: Monitor<'_>) -> Result<()>;
    /// The side in pixels of a cell of [`Network::cells`].
    fn stride(&self) -> Result<usize>;
    /// The cells of an image whose sides are multiples of the stride, row by row, each a run of channels.
    fn cells(&self, image: View<'_>) -> Result<Vec<f32>>;
    /// One vector for a whole photo.
    fn embed(&self, image: &Image) -> Result<Vec<f32>>;
    /// The same network as a model can carry it, fetching its weights if need be.
    fn encoder(&self, monitor: Monitor<'_>) -> Result<Encoder>;
    /// The files that its weights may be read from.
    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A pretrained network. A one-pass detector carries its weights; other models keep only its name and their SHA-256.
#[derive(Clone, Serialize, Deserialize)]
pub struct Backbone {
    name: String,
    sha256: String,
    #[serde(skip)]
    network: Option<Arc<dyn Network>>,
}

impl std::fmt::Debug for Backbone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Backbone({:?}, {})", self.name, self.sha256)
    }
}

impl PartialEq for Backbone {
    fn eq(&self, other: &Self) -> bool {
        self.sha256 == other.sha256
    }
}

impl Backbone {
    #[doc(hidden)]
    pub fn new(name: String, sha256: String, network: Arc<dyn Network>) -> Self {
        Self { name, sha256, network: Some(network) }
    }

    /// As a model file has it: named, but not yet found.
    #[doc(hidden)]
    pub fn named(name: String, sha256: String) -> Self {
        Self { name, sha256, network: None }
    }

    /// `resnet18`, `resnet50`, `dinov2`, or the name of the weights' file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The SHA-256 of the weights' file, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// The files that its weights may be read from.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        self.network.as_ref().map(|network| network.files()).unwrap_or_default()
    }

    /// The network, ready to run.
    #[doc(hidden)]
    pub fn network(&self, monitor: Monitor<'_>) -> Result<&dyn Network> {
        let network = self.runnable()?;
        network.prepare(monitor)?;
        Ok(network)
    }

    /// The network as a model can carry it.
    #[doc(hidden)]
    pub fn encoder(&self, monitor: Monitor<'_>) -> Result<Encoder> {
        self.runnable()?.encoder(monitor)
    }

    fn runnable(&self) -> Result<&dyn Network> {
        match self.network.as_deref() {
            Some(network) => Ok(network),
            None => refuse!(Data, "the model needs the network {:?}, and this build of polycone runs none", self.name),
        }
    }
}

/// The side of the hand-made cells that go with a network's.
pub fn detail_cell(cell: usize) -> Option<usize> {
    let suits = |&side: &usize| side >= MIN_DETAIL_CELL && side.is_multiple_of(2) && cell.is_multiple_of(side);
    [cell / 2, cell].into_iter().find(suits)
}

/// An image's cells before they are projected, row by row.
struct WideCells {
    values: Vec<f32>,
    channels: usize,
}

impl WideCells {
    /// The network's cells, each at unit length.
    fn new(network: &dyn Network, image: View<'_>, cell: usize) -> Result<Self> {
        let mut values = network.cells(image)?;
        let count = (image.size[0] / cell) * (image.size[1] / cell);
        let is_a_grid = !values.is_empty() && values.len().is_multiple_of(count);
        require!(is_a_grid, Data, "the network did not give one cell for each {cell} pixels");
        let channels = values.len() / count;
        values.chunks_mut(channels).for_each(unit_length);
        Ok(Self { values, channels })
    }

    /// Adds to each cell the HOG and colour of its four quarters, or of the whole where it cannot be quartered. A
    /// network is vague about small objects, and those are not; on large ones that vary they only distract.
    fn with_detail(self, image: View<'_>, cell: usize) -> Result<Self> {
        let Some(fine_cell) = detail_cell(cell) else {
            return Ok(self);
        };
        let map = Handcrafted::new(Features::HogColour, fine_cell);
        let fine = map.cells_of(image)?;
        let fine_per_side = cell / fine_cell;
        let bytes_per_line = fine_per_side * map.channels();
        let gain = DETAIL / (fine_per_side as f32 * UNIT);
        let cols = image.size[0] / cell;

        let mut values = Vec::with_capacity(self.values.len() + fine.len());
        for (k, own) in self.values.chunks(self.channels).enumerate() {
            values.extend_from_slice(own);
            let first_line = k / cols * fine_per_side;
            for line in first_line..first_line + fine_per_side {
                let bytes = &fine[(line * cols + k % cols) * bytes_per_line..][..bytes_per_line];
                values.extend(bytes.iter().map(|&byte| gain * f32::from(byte)));
            }
        }
        Ok(Self { values, channels: self.channels + fine_per_side * bytes_per_line })
    }
}

/// A network's cells with any detail, projected on principal axes and rounded to bytes.
pub struct NetworkMap<'a> {
    network: &'a dyn Network,
    cell: usize,
    axes: &'a Axes,
}

impl<'a> NetworkMap<'a> {
    pub const COST: Cost = Cost::High;

    pub fn new(backbone: &'a Backbone, axes: &'a Axes, monitor: Monitor<'_>) -> Result<Self> {
        let network = backbone.network(monitor)?;
        Ok(Self { network, cell: network.stride()?, axes })
    }

    /// The axes of the cells of these images, `detailed` or not.
    pub fn axes(backbone: &Backbone, images: &[Image], detailed: bool, monitor: Monitor<'_>) -> Result<Axes> {
        let network = backbone.network(monitor)?;
        let cell = network.stride()?;
        let cells_of = |image: &Image| {
            monitor.check()?;
            let image = image.resized([SAMPLE_CELLS * cell; 2]);
            let cells = WideCells::new(network, image.view(), cell)?;
            if detailed { cells.with_detail(image.view(), cell) } else { Ok(cells) }
        };
        let samples: Vec<WideCells> = images.par_iter().map(cells_of).collect::<Result<_>>()?;
        let channels = samples.first().map_or(0, |cells| cells.channels);
        let values: Vec<f32> = samples.into_iter().flat_map(|cells| cells.values).collect();
        Axes::fit_plain(&Matrix::dense(values, channels)?, CHANNELS - 1, monitor)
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

    /// Further pixels still have a say, but a faint one.
    fn reach(&self) -> usize {
        4
    }

    fn compute(&self, image: View<'_>, cells: &mut [u8]) -> Result<()> {
        let mut wide = WideCells::new(self.network, image, self.cell)?;
        // The axes' width tells whether they were learned with detail.
        if self.axes.centre.len() > wide.channels {
            wide = wide.with_detail(image, self.cell)?;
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
