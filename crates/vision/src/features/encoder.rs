//! A frozen network with its weights, run on images.

use super::CellGrid;
use crate::image::View;
use crate::recent::Recent;
use crate::{Error, Image, Result};
use polycone_nn::onnx::{Filter, Tensor};
use polycone_nn::{CropRounding, Network, Output, Spec};
use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

const COLOURS: usize = 3;
/// A longer photo is trimmed before it is resized, or resizing it could take any amount of memory.
const MAX_ELONGATION: usize = 8;

/// A network's file, which becomes a network when it is first needed. Its clones share that.
#[derive(Clone)]
pub struct Encoder {
    /// What errors call it.
    name: Arc<str>,
    weights: Arc<[u8]>,
    network: Arc<OnceLock<polycone_nn::Result<Network>>>,
    /// Its latest outputs, by a hash of the pixels.
    cache: Option<Arc<Recent<u64, CellGrid>>>,
}

impl std::fmt::Debug for Encoder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Encoder({} bytes)", self.weights.len())
    }
}

impl Encoder {
    /// The network that a model holds, as the content of a safetensors or an ONNX file.
    pub fn new(weights: Arc<[u8]>) -> Self {
        Self::named("the model's network", weights)
    }

    pub(super) fn named(name: &str, weights: Arc<[u8]>) -> Self {
        Self { name: name.into(), weights, network: Arc::default(), cache: None }
    }

    /// The same network, caching so many `bytes` of its latest outputs for work that shows it the same images again.
    pub(crate) fn with_cache(&self, bytes: usize) -> Self {
        Self { cache: Some(Arc::new(Recent::new(bytes))), ..self.clone() }
    }

    /// The content of its file.
    pub fn weights(&self) -> &[u8] {
        &self.weights
    }

    fn with_network<T>(&self, work: impl FnOnce(&Network) -> polycone_nn::Result<T>) -> Result<T> {
        let network = self.network.get_or_init(|| Network::new(Arc::clone(&self.weights)));
        network.as_ref().map_err(Clone::clone).and_then(work).map_err(|cause| failure(&self.name, &cause))
    }

    pub(crate) fn spec(&self) -> Result<Spec> {
        self.with_network(|network| Ok(network.spec()))
    }

    /// The side in pixels of a cell.
    pub fn stride(&self) -> Result<usize> {
        self.with_network(Network::stride)
    }

    fn run(&self, image: View<'_>, output: Output) -> Result<CellGrid> {
        self.with_network(|network| network.run(pixels(image), output))
    }

    /// One cell for each stride of an image whose sides are multiples of it.
    pub fn cells(&self, image: View<'_>, output: Output) -> Result<CellGrid> {
        let Some(cache) = &self.cache else {
            return self.run(image, output);
        };
        let mut hasher = DefaultHasher::new();
        (image.size(), output).hash(&mut hasher);
        (0..image.size()[1]).for_each(|y| hasher.write(image.row(y).as_flattened()));
        let bytes = |cells: &CellGrid| size_of_val(&cells.values[..]);
        Ok(Arc::unwrap_or_clone(cache.get_or_make(hasher.finish(), bytes, || self.run(image, output))?))
    }

    /// The same in a graph.
    pub(crate) fn cells_in_graph<'g>(&self, image: Tensor<'g>, output: Output) -> Result<Tensor<'g>> {
        image.graph.in_scope("network", || self.with_network(|network| network.in_graph(image, output)))
    }

    /// The size that the network's publisher brings a photo of this `size` to, and the corner and size of the centre crop.
    fn framing(&self, size: [usize; 2]) -> Result<[[usize; 2]; 3]> {
        let Spec { resize, crop, crop_rounding, .. } = self.spec()?;
        let tighter = usize::from(resize[0] * size[1] < resize[1] * size[0]);
        let resized = size.map(|side| side * resize[tighter] / size[tighter]);
        let start = [0, 1].map(|axis| {
            let margins = resized[axis] - crop[axis];
            match crop_rounding {
                CropRounding::Down => margins / 2,
                CropRounding::ToEven => (margins as f64 / 2.0).round_ties_even() as usize,
            }
        });
        Ok([resized, start, crop])
    }

    /// One vector for a whole photo, from that crop.
    pub fn embed(&self, image: &Image) -> Result<Vec<f32>> {
        let image = trimmed(image);
        let [resized, start, crop] = self.framing(image.size())?;
        Ok(self.run(image.resized(resized).crop(start, crop), Output::Embedding)?.values)
    }

    /// The same in a graph, for an `image` of this `size`.
    pub(crate) fn embed_in_graph<'g>(&self, image: Tensor<'g>, size: [usize; 2]) -> Result<Tensor<'g>> {
        let [resized, start, crop] = self.framing(size)?.map(|pair| image.graph.pair(pair.map(|pixels| pixels as f64)));
        let resized = crate::image::graph::resized(image, resized, Filter::PillowBicubic);
        self.cells_in_graph(resized.crop(start, start + crop), Output::Embedding)
    }
}

/// The error of the network of this name.
pub(crate) fn failure(name: &str, cause: &polycone_nn::Error) -> Error {
    Error::Data(format!("{name}: {cause}"))
}

/// An image's red, green and blue as floats.
pub(crate) fn pixels(image: View<'_>) -> CellGrid {
    let mut grid = CellGrid::zeros(image.size(), COLOURS);
    for (y, row) in grid.values.as_chunks_mut::<COLOURS>().0.chunks_mut(image.size()[0]).enumerate() {
        for (colours, &[red, green, blue, _]) in row.iter_mut().zip(image.row(y)) {
            *colours = [red.into(), green.into(), blue.into()];
        }
    }
    grid
}

fn trimmed(image: &Image) -> Cow<'_, Image> {
    let [width, height] = image.size();
    let size = image.size().map(|side| side.min(MAX_ELONGATION * width.min(height)));
    if size == image.size() {
        return Cow::Borrowed(image);
    }
    let middle = [(width - size[0]) / 2, (height - size[1]) / 2, size[0], size[1]];
    Cow::Owned(image.region(middle.map(|pixels| pixels as f64).into(), size))
}
