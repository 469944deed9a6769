//! One vector for a whole photo, so that a classifier of rows can classify photos.

mod choice;

use crate::features::vocabulary::{Recipe, Vocabulary};
use crate::features::{Backbone, Encoder, Features, Handcrafted, unit_length};
use crate::image::Toned;
use crate::tones::ToneRange;
use crate::{Image, ImageSource, Result};

use polycone_learn::gmm::Components;
use polycone_learn::{Monitor, refuse, require};
use polycone_nn::onnx::{Filter, Tensor};

/// For the hand-made features a photo is brought to this many cells a side, each of this many pixels.
const CELLS: usize = 8;
const CELL: usize = 16;

/// What follows a network's name in that of its int8 form.
pub const QUANTIZED_SUFFIX: &str = "-int8";

/// What an [`Embedder`] computes.
#[derive(Clone, Debug)]
pub enum Kind {
    /// Cells of the whole photo.
    Handcrafted(Features),
    /// Fisher vectors over these visual words.
    Fisher(Box<Vocabulary>),
    /// A network's pooled output.
    Network(Backbone),
    /// The same from a network that the model carries, in int8.
    Quantized {
        /// The name that chooses it.
        name: String,
        /// The network.
        encoder: Encoder,
    },
}

/// Turns a photo into a vector of unit length.
#[derive(Clone, Debug)]
pub struct Embedder {
    kind: Kind,
    tone_range: Option<ToneRange>,
}

impl From<Kind> for Embedder {
    fn from(kind: Kind) -> Self {
        Self { kind, tone_range: None }
    }
}

impl From<Features> for Embedder {
    /// The cells of the photo squeezed to 128×128.
    fn from(features: Features) -> Self {
        Kind::Handcrafted(features).into()
    }
}

impl From<Backbone> for Embedder {
    /// The network's pooled output, after its publisher's preprocessing.
    fn from(backbone: Backbone) -> Self {
        Kind::Network(backbone).into()
    }
}

impl Embedder {
    /// One that computes `kind`, and scales deep images by `tone_range`.
    pub fn new(kind: Kind, tone_range: Option<ToneRange>) -> Self {
        Self { kind, tone_range }
    }

    /// What it computes.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// How deep images are scaled, if it was fitted to such.
    pub fn tone_range(&self) -> Option<ToneRange> {
        self.tone_range
    }

    /// Fisher vectors of 163,840 values, with visual words learned from some of the `count` photos.
    pub fn fisher(images: &dyn ImageSource, count: usize, seed: u64, monitor: Monitor<'_>) -> Result<Self> {
        let images = Toned::measure(images, count, monitor)?;
        let words = Vocabulary::fit(Recipe::FISHER, Components::Gaussian, count, |k| images.image(k), seed, monitor)?;
        Ok(Self { kind: Kind::Fisher(Box::new(words)), tone_range: images.range })
    }

    /// The pooled output of `backbone` in int8, whose weights this fetches if need be.
    pub fn quantized(backbone: &Backbone, monitor: Monitor<'_>) -> Result<Self> {
        let name = format!("{}{QUANTIZED_SUFFIX}", backbone.name());
        Ok(Kind::Quantized { name, encoder: backbone.encoder_to_keep(monitor)? }.into())
    }

    /// The same features, with one scale for the deep ones among the `count` photos and for all that come later.
    pub fn with_tone_range_of(self, images: &dyn ImageSource, count: usize, monitor: Monitor<'_>) -> Result<Self> {
        Ok(Self { tone_range: Toned::measure(images, count, monitor)?.range, ..self })
    }

    /// The name that chooses it, such as `hog` or `resnet18`.
    pub fn name(&self) -> String {
        match &self.kind {
            Kind::Handcrafted(features) => features.to_string(),
            Kind::Fisher(_) => "fisher".into(),
            Kind::Network(backbone) => backbone.name().into(),
            Kind::Quantized { name, .. } => name.clone(),
        }
    }

    /// Its network, if it has one.
    pub fn backbone(&self) -> Option<&Backbone> {
        if let Kind::Network(backbone) = &self.kind { Some(backbone) } else { None }
    }

    /// The same, so that a loaded model can be told where the weights are.
    pub fn backbone_mut(&mut self) -> Option<&mut Backbone> {
        if let Kind::Network(backbone) = &mut self.kind { Some(backbone) } else { None }
    }

    /// The photo in 8 bits, as its features see it.
    pub fn toned<'a>(&self, image: &'a Image) -> Result<std::borrow::Cow<'a, Image>> {
        image.toned(self.tone_range)
    }

    /// The photo's vector.
    pub fn embed(&self, image: &Image, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        let image = &*self.toned(image)?;
        let mut values = match &self.kind {
            Kind::Handcrafted(features) => {
                Handcrafted::new(*features, CELL).grid_of(image.resized([CELLS * CELL; 2]).view())?.values
            }
            Kind::Fisher(words) => return Ok(words.fisher(image)),
            Kind::Network(backbone) => backbone.encoder(monitor)?.embed(image)?,
            Kind::Quantized { encoder, .. } => encoder.embed(image)?,
        };
        unit_length(&mut values);
        Ok(values)
    }

    /// The same in a graph, as one row, for an `image` of this `size`.
    #[doc(hidden)]
    pub fn embed_in_graph<'g>(&self, image: Tensor<'g>, size: [usize; 2]) -> Result<Tensor<'g>> {
        let cells = match &self.kind {
            Kind::Handcrafted(features) => {
                let square = image.graph.pair([(CELLS * CELL) as f64; 2]);
                Handcrafted::new(*features, CELL).in_graph(crate::image::graph::resized(
                    image,
                    square,
                    Filter::PillowBicubic,
                ))
            }
            Kind::Fisher(_) => {
                refuse!(Data, "Fisher vectors cannot be part of an export; without a size, its input is those")
            }
            Kind::Network(backbone) => backbone.encoder(Monitor::default())?.embed_in_graph(image, size)?,
            Kind::Quantized { encoder, .. } => encoder.embed_in_graph(image, size)?,
        };
        Ok(cells.to_rows().reshape(&[1, -1]).unit_length(1))
    }

    /// Checks that a deserialised embedder is whole, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        if let Kind::Fisher(words) = &self.kind {
            require!(words.is_whole(), Model, "its visual words have the wrong shape");
        }
        Ok(())
    }
}
