//! A carried network as a part of an exported graph. It takes any number of images of one size.

use super::builder::{Builder, Built};
use super::byte_dinov2::Wanted;
use super::pixels::{DEVIATION, LARGEST_BYTE, MEAN};
use super::resnet;

use crate::onnx::grids::Filter;
use crate::onnx::tensor::Tensor;

/// What the network with these `weights` gives for `images`, whose values run from 0 to 255 and whose sides are whole
/// cells. Layers are resampled to those cells, brought to unit length and joined. Both tensors are shaped (images,
/// channels, rows, columns).
pub fn cells_in_graph<'g>(weights: &[u8], images: Tensor<'g>, wanted: Wanted) -> Built<Tensor<'g>> {
    const REFUSAL: &str = "only a model on DINOv2 or a ResNet can be exported, and this one has a network of your own";
    let graph = images.graph;
    let mut builder = Builder::new(weights).map_err(|_| REFUSAL)?;
    builder.graph = graph.clone();
    let by_colour = |values: [f32; 3]| graph.array(&[3, 1, 1], &values.map(|value| LARGEST_BYTE * value));
    let pixels = (images - by_colour(MEAN)) / by_colour(DEVIATION);

    if !super::is_dinov2(weights) {
        let stages = resnet::stages(&mut builder, &pixels.name())?;
        let [finer, cells, coarser] = [1, 2, 3].map(|stage| graph.tensor(&stages[stage]));
        let resampled = |layer: Tensor<'g>| layer.resize_grid(cells.grid_size(), Filter::Bilinear);
        let mut layers = vec![cells];
        layers.extend((wanted != Wanted::Cells).then(|| resampled(finer)));
        layers.extend((wanted == Wanted::Layers).then(|| resampled(coarser)));
        return Ok(Tensor::concat(1, &Vec::from_iter(layers.iter().map(|layer| layer.unit_length(1)))));
    }
    let layers = dinov2_layers(&mut builder, pixels, wanted)?;
    let layers = Vec::from_iter(layers.iter().map(|layer| layer.unit_length(1)));
    Ok(match wanted {
        Wanted::Layers | Wanted::Cells => Tensor::concat(1, &layers),
        Wanted::Textures => layers[0].apply("Mean", &layers[1..], &[]),
    })
}

fn dinov2_layers<'g>(builder: &mut Builder<'_>, pixels: Tensor<'g>, wanted: Wanted) -> Built<Vec<Tensor<'g>>> {
    let graph = pixels.graph;
    let patches = graph.tensor(&builder.project_patches(&pixels.name())?.0);
    let ([_, count, width], table) = builder.tensor("embeddings.position_embeddings")?;
    let (_, class_token) = builder.tensor::<3>("embeddings.cls_token")?;
    let side = (count - 1).isqrt();
    let (class_position, positions) = table.split_at(width);
    let positions = graph.array(&[1, side, side, width], positions).transpose(&[0, 3, 1, 2]);
    let placed = patches + positions.resize_grid(patches.grid_size(), Filter::TorchBicubic);
    let one_an_image = Tensor::concat(0, &[patches.sides(0..1), graph.integers(&[1, 1])]);
    let class_tokens = (graph.list(&class_token) + graph.list(class_position)).expand(one_an_image);
    let mut tokens = Tensor::concat(1, &[class_tokens, placed.reshape(&[0, 0, -1]).transpose(&[0, 2, 1])]).name();

    let names = builder.layer_names();
    let depths = wanted.depths(names.len());
    let mut layers = Vec::new();
    for (depth, name) in (1..=depths.last().copied().unwrap_or(0)).zip(names) {
        tokens = builder.encode(&tokens, &name, width as i64)?;
        if depths.contains(&depth) {
            let cells = graph.tensor(&builder.normalise(&tokens, "layernorm")?).slice(1, 1..i64::MAX);
            layers.push(cells.transpose(&[0, 2, 1]).reshape_to(patches.sides(0..4)));
        }
    }
    Ok(layers)
}
