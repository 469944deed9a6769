//! What every exported model of photos starts with: the photo, resized, and a network's cells.

use crate::Result;
use crate::networks::{Wanted, cells_in_graph};
use crate::onnx::graph::{DataType, Graph, Side};
use crate::onnx::tensor::{Filter, Tensor};
use polycone_learn::Error;
use polycone_vision::features::Encoder;

/// Declares the input `image`, and gives it as floats shaped (1, colours, rows, columns).
pub fn input(graph: &Graph) -> Tensor<'_> {
    let image = graph.input_of("image", DataType::Byte, &[Side::Free("height"), Side::Free("width"), Side::Fixed(3)]);
    graph.tensor(&image).transpose(&[2, 0, 1]).unsqueeze(&[0]).float()
}

/// As [`Image::resized`](polycone_vision::Image::resized) gives it, for integer rows and columns.
pub fn resized<'g>(images: Tensor<'g>, sides: Tensor<'g>) -> Tensor<'g> {
    images.resize(sides, Filter::PillowBicubic).round().clamp(0.0, f32::from(u8::MAX))
}

/// See [`cells_in_graph`].
pub fn cells<'g>(encoder: &Encoder, images: Tensor<'g>, wanted: Wanted) -> Result<Tensor<'g>> {
    Ok(cells_in_graph(encoder.weights(), images, wanted).map_err(Error::Data)?)
}
