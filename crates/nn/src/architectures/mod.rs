//! The networks that polycone runs natively. Each is one module, with its parts named as in its checkpoint.

mod dinov2;
mod resnet;
pub mod sam2;

use crate::checkpoint::Checkpoint;
use crate::value::Value;
use crate::{Error, Result};

/// Every architecture, in the order in which a checkpoint is tried.
const ARCHITECTURES: [Entry; 2] = [resnet::ENTRY, dinov2::ENTRY];

/// What is wanted of a network. A saved model depends on what each means for its architecture, so that cannot change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// One cell for the whole image.
    Embedding,
    /// One layer's cells, at unit length, for templates to scan.
    Cells,
    /// Cells that say what object lies there and which part of it: several layers, each at unit length.
    Objects,
    /// The same with earlier layers too, which know better where an object ends.
    Shapes,
    /// Cells that say what a surface looks like. No value lies outside ±1.
    Textures,
    /// Those, and after them deeper cells, which say what a part of it is. No value lies outside ±1.
    Depths,
}

/// How a publisher's preprocessing splits an odd margin round a centre crop.
#[derive(Clone, Copy, Debug)]
pub enum CropRounding {
    /// As transformers does.
    Down,
    /// As torchvision does.
    ToEven,
}

/// What a caller needs to know of a network.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// The side in pixels of a cell. `None` if it gives only an embedding.
    pub stride: Option<usize>,
    /// For an embedding, a photo is resized to just cover this width and height.
    pub resize: [usize; 2],
    /// The size of the centre crop that is then embedded.
    pub crop: [usize; 2],
    /// Where that crop starts.
    pub crop_rounding: CropRounding,
    /// The most cells along a side of the tiles in which templates' cells are computed.
    pub max_tile: usize,
    /// The last channels of [`Output::Objects`], [`Output::Shapes`] and [`Output::Depths`], which come from its deepest layer. `None` if they all do.
    pub deepest_channels: Option<usize>,
    /// Whether a model that holds it keeps it in int8.
    pub is_kept_in_int8: bool,
}

impl Spec {
    /// That of a convolutional network that was trained on ImageNet.
    pub(crate) const DEFAULT: Self = Self {
        stride: None,
        resize: [224; 2],
        crop: [224; 2],
        crop_rounding: CropRounding::ToEven,
        max_tile: 80,
        deepest_channels: None,
        is_kept_in_int8: false,
    };
}

/// A network, written once over the crate's layers.
pub trait Architecture: Send + Sync {
    fn spec(&self) -> Spec;

    /// `pixels` run from 0 to 255. Unless an embedding is wanted, their sides are multiples of the stride, and the
    /// result has one cell for each.
    fn forward<'v>(&self, pixels: Value<'v>, output: Output) -> Value<'v>;
}

/// How an architecture is recognised and loaded.
struct Entry {
    /// What an error message calls it.
    description: &'static str,
    /// A tensor that only its checkpoints have.
    marker: &'static str,
    load: fn(&Checkpoint) -> Result<Box<dyn Architecture>>,
}

/// The network in a checkpoint.
pub fn load(checkpoint: &Checkpoint) -> Result<Box<dyn Architecture>> {
    match ARCHITECTURES.iter().find(|entry| checkpoint.has(entry.marker)) {
        Some(entry) => (entry.load)(checkpoint),
        None => Err(Error(format!("it holds neither {}", ARCHITECTURES.map(|entry| entry.description).join(", nor ")))),
    }
}
