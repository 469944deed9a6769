//! Structured SVMs: any input, any output, one solver.

mod block;
pub(crate) mod chain;
mod custom;
mod cut;
pub(crate) mod emissions;
pub(crate) mod multiclass;
pub mod solver;
mod tagger;

pub use custom::{Rescaling, Structure, StructuredModel, StructuredModelParts, StructuredParams};
pub use cut::Psi;
pub use multiclass::Costs;
pub use tagger::{Tagger, TaggerParams, TaggerParts};
