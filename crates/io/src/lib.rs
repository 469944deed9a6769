//! Every file format that polycone reads and writes. `docs/formats.md` gives the conventions and limits.
//!
//! Programs should depend on the `polycone` crate, which re-exports the stable part of this one.

#[cfg(feature = "images")]
pub mod annotations;
pub mod atomic;
#[cfg(feature = "images")]
pub mod cache;
#[cfg(feature = "images")]
mod cache_places;
#[cfg(feature = "images")]
pub mod class_folders;
#[cfg(feature = "images")]
pub mod defect_sets;
mod delimited;
mod error;
#[cfg(feature = "images")]
pub mod fonts;
#[cfg(feature = "images")]
pub mod images;
#[cfg(feature = "images")]
mod json;
pub mod liblinear;
#[cfg(feature = "networks")]
pub mod networks;
mod note;
mod numerals;
pub mod onnx;
#[cfg(feature = "images")]
pub mod published_networks;
#[cfg(feature = "images")]
pub mod report;
#[cfg(feature = "images")]
pub mod results;
mod signatures;
#[cfg_attr(not(feature = "images"), allow(dead_code, reason = "tables use only a part of it"))]
mod split_names;
pub mod stored;
pub mod tables;
pub mod text;
#[cfg(feature = "images")]
pub mod video;

pub use error::{At, Error, Result};
pub use note::{Finding, LabelFinding, Note, TableFinding};
