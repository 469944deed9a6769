//! Format 1 of the models that work on rows, and of the parts that the models of photos share with them.

mod classifier;
mod discriminant;
mod models;
mod params;
mod scorers;
mod shared;

pub use classifier::Classifier;
pub use models::{Ranker, StructuredModel, Tagger};
#[cfg(feature = "images")]
pub use shared::{Axes, Mixture, Report};
