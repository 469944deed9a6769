//! Images in a graph: floats from 0 to 255, shaped `[1, colours, rows, columns]`.

use polycone_nn::onnx::{DataType, Filter, Graph, Side, Tensor};

/// Declares the input `image`, which is bytes shaped `[height, width, 3]`.
pub fn input(graph: &Graph) -> Tensor<'_> {
    let image = graph.input_of("image", DataType::Uint8, &[Side::Free("height"), Side::Free("width"), Side::Fixed(3)]);
    graph.tensor(&image).transpose(&[2, 0, 1]).unsqueeze(&[0]).float()
}

/// Resized down and then across, and rounded to whole bytes after each, as the native code does. On flat ground a
/// pixel's last bit decides its gradient.
pub fn resized<'g>(image: Tensor<'g>, size: Tensor<'g>, filter: Filter) -> Tensor<'g> {
    let between = Tensor::concat(0, &[image.grid_size().entry(0), size.entry(1)]);
    let resize =
        |image: Tensor<'g>, size| image.resize_grid(size, filter).round_half_up().clamp(0.0, f32::from(u8::MAX));
    resize(resize(image, between), size)
}
