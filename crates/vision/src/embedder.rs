//! One vector for a whole photo, so that a classifier of rows can classify photos.

use crate::features::vocabulary::{Recipe, Vocabulary};
use crate::features::{Backbone, Features, Handcrafted, UNIT, unit_length};
use crate::{Image, ImageSource, Result};

use polycone_learn::gmm::Components;
use polycone_learn::{Monitor, require};
use serde::{Deserialize, Serialize};

/// For the hand-made features a photo is brought to this many cells a side, each of this many pixels.
const CELLS: usize = 8;
const CELL: usize = 16;

/// What an [`Embedder`] computes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Cells of the whole photo.
    Handcrafted(Features),
    /// Fisher vectors over these visual words.
    Fisher(Box<Vocabulary>),
    /// A network's pooled output.
    Network(Backbone),
}

/// Turns a photo into a vector of unit length.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Embedder {
    #[doc(hidden)]
    pub kind: Kind,
}

impl From<Features> for Embedder {
    /// The cells of the photo squeezed to 128×128.
    fn from(features: Features) -> Self {
        Self { kind: Kind::Handcrafted(features) }
    }
}

impl From<Backbone> for Embedder {
    /// The network's pooled output, after its publisher's preprocessing.
    fn from(backbone: Backbone) -> Self {
        Self { kind: Kind::Network(backbone) }
    }
}

impl Embedder {
    /// Fisher vectors of 163,840 values, with visual words learned from some of the `count` photos.
    pub fn fisher(images: &dyn ImageSource, count: usize, seed: u64, monitor: Monitor<'_>) -> Result<Self> {
        let words = Vocabulary::fit(Recipe::FISHER, Components::Gaussian, count, |k| images.image(k), seed, monitor)?;
        Ok(Self { kind: Kind::Fisher(Box::new(words)) })
    }

    /// The name that chooses it, such as `hog` or `resnet18`.
    pub fn name(&self) -> String {
        match &self.kind {
            Kind::Handcrafted(features) => features.to_string(),
            Kind::Fisher(_) => "fisher".into(),
            Kind::Network(backbone) => backbone.name().into(),
        }
    }

    /// Its network, if it has one.
    pub fn backbone(&self) -> Option<&Backbone> {
        if let Kind::Network(backbone) = &self.kind { Some(backbone) } else { None }
    }

    #[doc(hidden)]
    pub fn backbone_mut(&mut self) -> Option<&mut Backbone> {
        if let Kind::Network(backbone) = &mut self.kind { Some(backbone) } else { None }
    }

    /// The photo's vector.
    pub fn embed(&self, image: &Image, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        let mut values = match &self.kind {
            Kind::Handcrafted(features) => {
                let cells = Handcrafted::new(*features, CELL).cells_of(image.resized([CELLS * CELL; 2]).view())?;
                cells.into_iter().map(|byte| f32::from(byte) / UNIT).collect()
            }
            Kind::Fisher(words) => return Ok(words.fisher(image)),
            Kind::Network(backbone) => backbone.network(monitor)?.embed(image)?,
        };
        unit_length(&mut values);
        Ok(values)
    }

    /// Checks that a deserialised embedder is whole, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        if let Kind::Fisher(words) = &self.kind {
            require!(words.is_whole(), Model, "its visual words have the wrong shape");
        }
        Ok(())
    }
}
