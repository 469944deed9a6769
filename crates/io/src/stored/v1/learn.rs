//! Format 1 of the models that work on rows.

pub use polycone_learn::classifier::Classifier;
pub use polycone_learn::ranking::Ranker;
pub use polycone_learn::structured::{StructuredModel, Tagger};
