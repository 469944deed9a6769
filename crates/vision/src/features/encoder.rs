//! A frozen network that a model carries with it, and that gives several of its layers in one pass.

use super::grid::CellGrid;
use crate::image::View;
use crate::{Image, Result};
use polycone_learn::{refuse, require};
use std::sync::Arc;

/// Runs such a network.
pub trait Layers: Send + Sync {
    /// The side in pixels of a cell. The first call builds the network.
    fn stride(&self) -> Result<usize>;
    /// Some layers' outputs, for an image whose sides are multiples of the stride. Each covers the whole image, in
    /// cells of its own size.
    fn layers(&self, image: View<'_>) -> Result<Vec<CellGrid>>;
    /// One vector for a whole photo.
    fn embed(&self, image: &Image) -> Result<Vec<f32>>;
    /// One cell for each stride, which says more of what a surface looks like than of what thing it is. No value lies
    /// outside ±1.
    fn textures(&self, image: View<'_>) -> Result<CellGrid> {
        textures_of_layers(self, image)
    }
}

/// [`Layers::textures`] from those of the layers that are no coarser than the stride.
pub fn textures_of_layers(network: &(impl Layers + ?Sized), image: View<'_>) -> Result<CellGrid> {
    let stride = network.stride()?;
    let size = image.size().map(|side| side / stride);
    let mut layers = network.layers(image)?;
    layers.retain(|layer| layer.count() >= size[0] * size[1]);
    require!(!layers.is_empty(), Data, "the network did not give one cell for each {stride} pixels");
    Ok(CellGrid::joined(layers, size))
}

/// A network's weights, with the means to run them.
#[derive(Clone)]
pub struct Encoder {
    weights: Arc<[u8]>,
    network: Option<Arc<dyn Layers>>,
}

impl std::fmt::Debug for Encoder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Encoder({} bytes)", self.weights.len())
    }
}

impl Encoder {
    /// `weights` is the content of a file from which `network` can be built again.
    pub fn new(weights: Arc<[u8]>, network: Option<Arc<dyn Layers>>) -> Self {
        Self { weights, network }
    }

    /// The content of that file.
    pub fn weights(&self) -> &Arc<[u8]> {
        &self.weights
    }

    /// The network.
    pub fn network(&self) -> Result<&dyn Layers> {
        match self.network.as_deref() {
            Some(network) => Ok(network),
            None => refuse!(Data, "the model holds a network, and this build of polycone runs none"),
        }
    }
}
