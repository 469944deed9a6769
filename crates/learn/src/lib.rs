//! Max-margin learning for polycone: numbers in, models out. No files, no pixels, no printing.
//!
//! Programs should depend on the `polycone` crate, which re-exports the stable part of this one.

mod adamw;
pub mod baselines;
pub mod classifier;
pub mod cluster;
pub mod columns;
mod costs;
pub mod discriminant;
pub mod error;
pub mod gmm;
mod group_means;
pub mod kernels;
pub mod labels;
pub mod liblinear;
pub mod lift;
pub mod linalg;
mod matrix;
pub mod methods;
pub mod metrics;
pub mod names;
pub mod nearest;
mod note;
pub mod orbits;
pub mod pca;
pub mod progress;
pub mod ranking;
pub mod regression;
pub mod rows;
mod scaling;
pub mod select;
pub mod solver;
mod sorting;
mod span;
pub mod stats;
pub mod structured;
pub mod unit_rows;

pub use adamw::AdamW;
pub use error::{Error, Result};
pub use labels::Labels;
pub use matrix::{Matrix, MatrixBuilder};
pub use note::Note;
pub use polycone_simd::{self as simd, kernel};
pub use progress::{Event, Monitor, Notice, Remedy, Stage};
pub use rows::{Row, Rows};
pub(crate) use scaling::Scale;
pub use sorting::SortByFloat;
