//! What architectures are made of. Each layer's `forward` has its native code and its ONNX operators side by side.
//!
//! A layer checks its shapes when it is loaded, so `forward` cannot fail.

mod arrangement;
mod attention;
mod conv;
mod layer_norm;
mod linear;
mod operations;
mod position_embedding;
mod projection;

pub use attention::Attention;
pub use conv::{Conv, Window};
pub use layer_norm::LayerNorm;
pub use linear::{Linear, Mlp};
pub use operations::{COLOURS, IMAGENET};
pub use position_embedding::{PositionEmbedding, PositionTable};
