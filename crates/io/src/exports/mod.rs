//! Models of photos as ONNX files. Each takes the photo itself, and holds its network.

mod bicubic;
mod boxes;
mod defects;
mod detector;
mod handcrafted;
mod level_cells;
mod one_pass;
mod photo;
mod templates;

pub use defects::defects;
pub use detector::detector;
