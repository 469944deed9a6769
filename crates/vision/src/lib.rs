//! Vision for polycone: pixels in, boxes out. No files.
//!
//! Programs should depend on the `polycone` crate, which re-exports the stable part of this one.

pub mod active_learning;
mod aligned;
pub mod boxes;
mod byte_pairs;
pub mod copies;
pub mod counting;
pub mod defects;
pub mod detect;
pub mod draw;
pub mod embedder;
pub mod export;
pub mod features;
mod geometry;
pub mod holdout;
pub mod image;
mod joint_template;
pub mod localizer;
pub mod masks;
pub mod metrics;
mod note;
mod one_class;
pub mod pose;
pub mod prompting;
pub mod pyramid;
pub mod recent;
pub mod ridge;
pub mod scan;
mod search;
pub mod template;
pub mod tones;
pub mod tracking;
pub mod transforms;
pub mod windows;

pub use boxes::{Detection, Object, Photo};
pub use geometry::{Ellipse, Rect};
pub use image::{Image, ImageSource};
pub use note::{BoxFlaw, Note};
pub use polycone_learn::{Error, Result};

/// The instruction sets at which kernels are tested, from the best to plain code.
#[cfg(test)]
fn instruction_sets() -> [fearless_simd::Level; 4] {
    use fearless_simd::Level;
    [Level::new(), polycone_learn::simd::without_avx512(), Level::baseline(), Level::fallback()]
}
