//! Frozen networks for polycone: tensors in, tensors out. No files.
//!
//! A [`Network`] is made from the bytes of a checkpoint. Its architecture is one module in `architectures`, written over
//! the types in `layers`. A layer takes either numbers or a symbol in an [`onnx`] graph, so the one definition both
//! runs the network and exports it. Whether it runs in float or int8 follows from the checkpoint's data types.
//!
//! Programs should depend on the `polycone` crate, which re-exports the stable part of this one.

mod architectures;
mod checkpoint;
mod grid;
mod kernels;
mod layers;
mod network;
pub mod onnx;
#[cfg(feature = "runtime")]
mod runtime;
mod segmenter;
#[cfg(test)]
mod testing;
pub mod trainable;
mod value;

pub use architectures::sam2::PointKind;
pub use architectures::{CropRounding, Output, Spec};
pub use checkpoint::is_safetensors;
pub use grid::{CellGrid, places};
pub use kernels::int8::{Int8Matmul, QuantizedWeights};
pub use kernels::int8_attention::attend as attend_in_int8;
pub use kernels::vectors::unit_length;
pub use network::Network;
pub use segmenter::{Embedding, Masks, Segmenter};

/// Why a network cannot be loaded, run or exported.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;
