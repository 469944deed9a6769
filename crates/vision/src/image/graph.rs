//! Images in a graph: floats from 0 to 255, shaped `[1, colours, rows, columns]`.

use crate::geometry::graph::Boxes;
use polycone_nn::onnx::{Filter, Tensor};

fn in_bytes(image: Tensor<'_>) -> Tensor<'_> {
    image.round_half_up().clip(0.0, u8::MAX.into())
}

/// Resized down and then across, and rounded to whole bytes after each, as the native code does. On flat ground a
/// pixel's last bit decides its gradient.
pub fn resized<'g>(image: Tensor<'g>, size: Tensor<'g>, filter: Filter) -> Tensor<'g> {
    if image.graph.is_fixed() {
        return resized_part(image, Boxes::new(size * 0.0, image.grid_size()), size, filter);
    }
    let between = Tensor::concat(0, &[image.grid_size().entry(0), size.entry(1)]);
    in_bytes(in_bytes(image.resize_grid(between, filter)).resize_grid(size, filter))
}

/// The same for the whole pixels of one box.
pub fn resized_part<'g>(image: Tensor<'g>, part: Boxes<'g>, size: Tensor<'g>, filter: Filter) -> Tensor<'g> {
    let [low, high] = [part.low(), part.high()].map(|corner| corner.reshape(&[2]));
    if !image.graph.is_fixed() {
        return resized(image.crop(low, high), size, filter);
    }
    // Few runtimes antialias when they resize, and every one multiplies matrices.
    let [across, down] =
        [0, 1].map(|axis| filter.matrix([low, high, image.grid_size(), size].map(|pair| pair.entry(axis))));
    in_bytes(in_bytes(image.mixed_along(2, down)).mixed_along(3, across))
}
