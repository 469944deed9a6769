//! A carried network as a part of an exported graph. It takes any number of images of one size.

use super::builder::{Builder, Built};
use super::byte_dinov2::Wanted;
use super::pixels::{DEVIATION, LARGEST_BYTE, MEAN};
use super::{exported_dinov2, resnet};
use crate::onnx::grids::Filter;
use crate::onnx::tensor::Tensor;

/// What the network with these `weights` gives for `images`, whose values run from 0 to 255 and whose sides are whole
/// cells. Layers are resampled to those cells, brought to unit length and joined. Both tensors are shaped (images,
/// channels, rows, columns).
pub fn cells_in_graph<'g>(weights: &[u8], images: Tensor<'g>, wanted: Wanted) -> Built<Tensor<'g>> {
    const REFUSAL: &str = "only a model on DINOv2 or a ResNet can be exported, and this one has a network of your own";
    let builder = Builder::new(weights).map_err(|_| REFUSAL)?;
    let is_dinov2 = super::is_dinov2(weights);
    let layers = if is_dinov2 {
        exported_dinov2::layers(weights, images, wanted)?
    } else {
        resnet_layers(builder, images, wanted)?
    };
    let layers = Vec::from_iter(layers.iter().map(|layer| layer.unit_length(1)));
    Ok(if is_dinov2 && wanted == Wanted::Textures {
        layers[0].apply("Mean", &layers[1..], &[])
    } else {
        Tensor::concat(1, &layers)
    })
}

fn resnet_layers<'g>(mut builder: Builder<'_>, images: Tensor<'g>, wanted: Wanted) -> Built<Vec<Tensor<'g>>> {
    let graph = images.graph;
    builder.graph = graph.clone();
    let by_colour = |values: [f32; 3]| graph.array(&[3, 1, 1], &values.map(|value| LARGEST_BYTE * value));
    let pixels = (images - by_colour(MEAN)) / by_colour(DEVIATION);
    let stages = resnet::stages(&mut builder, &pixels.name())?;
    let [finer, cells, coarser] = [1, 2, 3].map(|stage| graph.tensor(&stages[stage]));
    let resampled = |layer: Tensor<'g>| layer.resize_grid(cells.grid_size(), Filter::Bilinear);
    let mut layers = vec![cells];
    layers.extend((wanted != Wanted::Cells).then(|| resampled(finer)));
    layers.extend((wanted == Wanted::Layers).then(|| resampled(coarser)));
    Ok(layers)
}
