//! Labelled photos, each with what a detector that had not seen it finds there.

use crate::{Detection, Photo};

/// Each list but the classes has an entry for each photo.
#[derive(Clone, Default)]
pub struct HeldOut {
    /// Among the photos that training was given.
    pub positions: Vec<usize>,
    /// With their labels.
    pub photos: Vec<Photo>,
    /// By falling score.
    pub found: Vec<Vec<Detection>>,
    /// The classes that were in enough photos to be held out. Nothing is found of the others.
    pub classes: Vec<String>,
}
