//! A frozen neural network as a feature map. The network itself comes from outside this crate.

use super::{FeatureMap, Features, Handcrafted, UNIT};
use crate::image::View;
use crate::{Error, Image, Result};
use polycone_learn::pca::Axes;
use polycone_learn::{Matrix, Monitor, Row, require, stats};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The bytes in a cell. The last one marks cells beyond the image's edge.
const CHANNELS: usize = 160;
/// A projected cell's leading coordinates reach about ½; this makes that fill a byte.
const GAIN: f32 = 0.6;
/// The weight of the hand-made features beside the network's.
const DETAIL: f32 = 1.4;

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
}

/// A pretrained network. A model keeps only its name and the SHA-256 of its weights.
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

    /// `resnet18`, `resnet50`, `dinov2`, or the name of the weights' file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The SHA-256 of the weights' file, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub(crate) fn network(&self, monitor: Monitor<'_>) -> Result<&dyn Network> {
        let missing = || {
            Error::Data(format!("the model needs the network {:?}, and this build of polycone runs none", self.name))
        };
        let network = self.network.as_deref().ok_or_else(missing)?;
        network.prepare(monitor).map(|()| network)
    }
}

/// A network's cells with any detail, projected on principal axes and rounded to bytes.
pub struct NetworkMap<'a> {
    network: &'a dyn Network,
    cell: usize,
    axes: &'a Axes,
}

/// The network's cells at unit length, and their channels.
fn unit_cells(network: &dyn Network, image: View<'_>, cell: usize) -> Result<(Vec<f32>, usize)> {
    let (mut values, count) = (network.cells(image)?, image.size[0] / cell * (image.size[1] / cell));
    require!(
        !values.is_empty() && values.len().is_multiple_of(count),
        Data,
        "the network did not give one cell for each {cell} pixels"
    );
    let channels = values.len() / count;
    values.chunks_mut(channels).for_each(super::unit_length);

    Ok((values, channels))
}

/// Adds to each cell the HOG and colour of its four quarters, or of the whole where it cannot be quartered. A network is
/// vague about small objects, and those are not; on large ones that vary they only distract.
fn with_detail((values, channels): (Vec<f32>, usize), image: View<'_>, cell: usize) -> Result<(Vec<f32>, usize)> {
    let count = values.len() / channels;
    let Some(fine) =
        [cell / 2, cell].into_iter().find(|&side| side >= 4 && side.is_multiple_of(2) && cell.is_multiple_of(side))
    else {
        return Ok((values, channels));
    };
    let (map, split, cols) = (Handcrafted::new(Features::HogColour, fine), cell / fine, image.size[0] / cell);
    let (run, gain) = (split * map.channels(), DETAIL / (split as f32 * UNIT));
    let (mut bytes, mut all) = (vec![0; count * split * run], Vec::with_capacity(count * (channels + split * run)));
    map.compute(image, &mut bytes)?;
    for (k, deep) in values.chunks(channels).enumerate() {
        all.extend_from_slice(deep);
        for line in k / cols * split..(k / cols + 1) * split {
            all.extend(bytes[(line * cols + k % cols) * run..][..run].iter().map(|&byte| gain * f32::from(byte)));
        }
    }
    Ok((all, channels + split * run))
}

impl<'a> NetworkMap<'a> {
    pub fn new(backbone: &'a Backbone, axes: &'a Axes, monitor: Monitor<'_>) -> Result<Self> {
        let network = backbone.network(monitor)?;
        Ok(Self { network, cell: network.stride()?, axes })
    }

    /// The axes of the cells of these images, `detailed` or not.
    pub fn axes(backbone: &Backbone, images: &[Image], detailed: bool, monitor: Monitor<'_>) -> Result<Axes> {
        let network = backbone.network(monitor)?;
        let cell = network.stride()?;
        let cells = |image: &Image| {
            monitor.check()?;
            let image = image.resized([14 * cell; 2]);
            let cells = unit_cells(network, image.view(), cell)?;
            if detailed { with_detail(cells, image.view(), cell) } else { Ok(cells) }
        };
        let (values, widths): (Vec<Vec<f32>>, Vec<usize>) = images.par_iter().map(cells).collect::<Result<_>>()?;
        let rows = Matrix::dense(values.concat(), widths.first().copied().unwrap_or(0))?;
        let ones = vec![1.0; polycone_learn::Rows::len(&rows)];
        Axes::fit(&rows, &ones, stats::mean(&rows, &ones), CHANNELS - 1, monitor)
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
        let (plain, stride) = (unit_cells(self.network, image, self.cell)?, self.axes.stride());
        // The axes' width tells whether they were learned with detail.
        let (values, channels) =
            if self.axes.centre.len() > plain.1 { with_detail(plain, image, self.cell)? } else { plain };
        require!(self.axes.centre.len() == channels, Model, "it was not trained on this network's {channels} channels");

        let (rows, mut scratch, mut along): (Vec<Row<'_>>, _, _) =
            (values.chunks(channels).map(Row::Dense).collect(), Vec::new(), vec![0.0; 24 * stride]);
        for (rows, cells) in rows.chunks(24).zip(cells.chunks_mut(24 * CHANNELS)) {
            self.axes.project_block(rows, &mut scratch, &mut along, &mut [0.0; 24]);
            for (k, cell) in cells.chunks_mut(CHANNELS).enumerate() {
                cell.iter_mut()
                    .zip(&along[k * stride..][..self.axes.rank])
                    .for_each(|(byte, p)| *byte = (128.5 + GAIN * UNIT * p) as u8);
            }
        }
        Ok(())
    }

    fn outside(&self) -> Vec<u8> {
        (0..CHANNELS).map(|channel| if channel < self.axes.rank || channel == CHANNELS - 1 { 128 } else { 0 }).collect()
    }

    /// No permutation mirrors these cells, so training mirrors the photos and never uses this one.
    fn mirror(&self) -> Vec<usize> {
        (0..CHANNELS).collect()
    }
}
