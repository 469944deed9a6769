//! A network that remembers its answers, for work that shows it the same images again.

use super::encoder::{Encoder, Layers};
use super::grid::CellGrid;
use crate::image::View;
use crate::recent::Recent;
use crate::{Image, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

struct Remembering {
    encoder: Encoder,
    /// By a hash of the pixels.
    answers: Recent<u64, Vec<CellGrid>>,
}

impl Layers for Remembering {
    fn stride(&self) -> Result<usize> {
        self.encoder.network()?.stride()
    }

    fn layers(&self, image: View<'_>) -> Result<Vec<CellGrid>> {
        let mut hasher = DefaultHasher::new();
        image.size().hash(&mut hasher);
        (0..image.size()[1]).for_each(|y| hasher.write(image.row(y).as_flattened()));
        let bytes = |layers: &Vec<CellGrid>| layers.iter().map(|layer| size_of_val(&layer.values[..])).sum();
        let layers = self.answers.get_or_make(hasher.finish(), bytes, || self.encoder.network()?.layers(image))?;
        Ok(Arc::unwrap_or_clone(layers))
    }

    fn embed(&self, image: &Image) -> Result<Vec<f32>> {
        self.encoder.network()?.embed(image)
    }

    fn textures(&self, image: View<'_>) -> Result<CellGrid> {
        self.encoder.network()?.textures(image)
    }
}

impl Encoder {
    /// The same network, keeping so many `bytes` of its latest answers.
    pub fn remembering(&self, bytes: usize) -> Self {
        let network = Remembering { encoder: self.clone(), answers: Recent::new(bytes) };
        Self::new(Arc::clone(self.weights()), Some(Arc::new(network)))
    }
}
