//! What turns photos into features.

use super::super::learn::{Axes, Mixture};
use polycone_vision::embedder::{self, Kind};
use polycone_vision::features::{self, Features, vocabulary};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Backbone {
    name: String,
    sha256: String,
}

impl From<features::Backbone> for Backbone {
    fn from(backbone: features::Backbone) -> Self {
        Self { name: backbone.name().into(), sha256: backbone.sha256().into() }
    }
}

impl From<Backbone> for features::Backbone {
    fn from(stored: Backbone) -> Self {
        Self::named(stored.name, stored.sha256)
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
}

impl From<embedder::Embedder> for Embedder {
    fn from(embedder: embedder::Embedder) -> Self {
        match embedder.kind {
            Kind::Handcrafted(features) => Self::Handcrafted(features),
            Kind::Fisher(words) => Self::Fisher((*words).into()),
            Kind::Network(backbone) => Self::Network(backbone.into()),
        }
    }
}

impl From<Embedder> for embedder::Embedder {
    fn from(stored: Embedder) -> Self {
        let kind = match stored {
            Embedder::Handcrafted(features) => Kind::Handcrafted(features),
            Embedder::Fisher(words) => Kind::Fisher(Box::new(words.into())),
            Embedder::Network(backbone) => Kind::Network(backbone.into()),
        };
        Self { kind }
    }
}
