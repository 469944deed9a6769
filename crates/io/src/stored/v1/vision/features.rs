//! What turns photos into features.

use super::super::learn::{Axes, Mixture};
use crate::published_networks::portable;
use crate::stored::tensor;
use polycone_vision::embedder::{self, Kind};
use polycone_vision::features::{self, Encoder, Features, vocabulary};
use polycone_vision::tones;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct ToneRange {
    black: f64,
    white: f64,
    full: f64,
}

impl From<tones::ToneRange> for ToneRange {
    fn from(range: tones::ToneRange) -> Self {
        Self { black: range.black, white: range.white, full: range.full }
    }
}

impl From<ToneRange> for tones::ToneRange {
    fn from(stored: ToneRange) -> Self {
        Self { black: stored.black, white: stored.white, full: stored.full }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Backbone {
    name: String,
    sha256: String,
}

impl From<features::Backbone> for Backbone {
    fn from(backbone: features::Backbone) -> Self {
        Self { name: portable(backbone.name()).into(), sha256: backbone.sha256().into() }
    }
}

impl From<Backbone> for features::Backbone {
    fn from(stored: Backbone) -> Self {
        Self::new(stored.name, stored.sha256, None)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pixels: usize,
    scales: usize,
    rank: usize,
    words: usize,
}

impl From<vocabulary::Recipe> for Recipe {
    fn from(recipe: vocabulary::Recipe) -> Self {
        Self { pixels: recipe.pixels, scales: recipe.scales, rank: recipe.rank, words: recipe.words }
    }
}

impl From<Recipe> for vocabulary::Recipe {
    fn from(stored: Recipe) -> Self {
        Self { pixels: stored.pixels, scales: stored.scales, rank: stored.rank, words: stored.words }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Vocabulary {
    recipe: Recipe,
    axes: Axes,
    mixture: Mixture,
}

impl From<vocabulary::Vocabulary> for Vocabulary {
    fn from(vocabulary: vocabulary::Vocabulary) -> Self {
        Self { recipe: vocabulary.recipe.into(), axes: vocabulary.axes.into(), mixture: vocabulary.mixture.into() }
    }
}

impl From<Vocabulary> for vocabulary::Vocabulary {
    fn from(stored: Vocabulary) -> Self {
        Self { recipe: stored.recipe.into(), axes: stored.axes.into(), mixture: stored.mixture.into() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Embedder {
    Handcrafted(Features),
    Fisher(Vocabulary),
    Network(Backbone),
    Quantized {
        name: String,
        /// A whole safetensors file.
        #[serde(with = "tensor")]
        network: Vec<u8>,
    },
    Toned {
        tone_range: ToneRange,
        embedder: Box<Embedder>,
    },
}

impl From<embedder::Embedder> for Embedder {
    fn from(embedder: embedder::Embedder) -> Self {
        let plain = match embedder.kind().clone() {
            Kind::Handcrafted(features) => Self::Handcrafted(features),
            Kind::Fisher(words) => Self::Fisher((*words).into()),
            Kind::Network(backbone) => Self::Network(backbone.into()),
            Kind::Quantized { name, encoder } => Self::Quantized { name, network: encoder.weights().to_vec() },
        };
        match embedder.tone_range() {
            Some(range) => Self::Toned { tone_range: range.into(), embedder: plain.into() },
            None => plain,
        }
    }
}

impl From<Embedder> for embedder::Embedder {
    fn from(stored: Embedder) -> Self {
        match stored {
            Embedder::Handcrafted(features) => Kind::Handcrafted(features).into(),
            Embedder::Fisher(words) => Kind::Fisher(Box::new(words.into())).into(),
            Embedder::Network(backbone) => Kind::Network(backbone.into()).into(),
            Embedder::Quantized { name, network } => {
                Kind::Quantized { name, encoder: Encoder::new(network.into()) }.into()
            }
            Embedder::Toned { tone_range, embedder } => {
                Self::new(Self::from(*embedder).kind().clone(), Some(tone_range.into()))
            }
        }
    }
}
