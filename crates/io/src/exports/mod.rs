//! Models of photos as ONNX files. Each takes the photo itself, and holds its network.

mod defects;
mod photo;

pub use defects::defects;
