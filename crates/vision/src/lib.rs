//! Vision for polycone: pixels in, boxes out. No files.
//!
//! Programs should depend on the `polycone` crate, which re-exports the stable part of this one.

pub mod boxes;
pub mod detector;
pub mod embedder;
pub mod features;
pub mod image;
pub mod localizer;
pub mod metrics;
pub mod pose;
pub mod pyramid;
pub mod scan;
pub mod transforms;

pub use boxes::{Detection, Object, Photo, Rect};
pub use image::{Image, ImageSource};
pub use polycone_learn::{Error, Result};
