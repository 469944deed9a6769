//! Structured SVMs: any input, any output, one solver.

mod block;
mod chain;
mod custom;
mod cut;
pub(crate) mod emissions;
pub(crate) mod multiclass;
pub mod solver;
mod tagger;
#[cfg(test)]
mod tests;

pub use crate::costs::{Costs, Rescaling};
pub use custom::{Structure, StructuredModel, StructuredModelParts, StructuredParams};
pub use cut::Psi;
pub use tagger::{Tagger, TaggerParams, TaggerParts, sequence_lengths};
