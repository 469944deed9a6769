//! DINOv2 in bytes, as a part of an exported graph. It follows [`polycone_vision::features::transformer`] operation by
//! operation, and gives the very floats that an x86 processor does. Another order, however alike on paper, would not.
//!
//! Tokens are shaped (images, tokens, channels).

use super::builder::Built;
use super::byte_dinov2::Wanted;
use super::byte_parts::{LayerParts, Parts};
use super::exported_linear::through;
use crate::onnx::graph::{DataType, Graph};
use crate::onnx::tensor::Tensor;
use polycone_vision::features::transformer::{HEAD_WIDTH, Norm, recipe};
use std::convert::Infallible;

/// So many queries are answered together, which bounds the memory.
const QUERIES: f32 = 128.0;
/// Keys and values are split into a multiple of this and the rest. Floats hold each part's sums of products exactly.
const SPLIT: f32 = 128.0;

/// The normalised cells after each layer that is `wanted`, shaped (images, channels, rows, columns).
pub fn layers<'g>(weights: &[u8], images: Tensor<'g>, wanted: Wanted) -> Built<Vec<Tensor<'g>>> {
    let graph = images.graph;
    let (embeddings, parts) = Parts::open(weights)?;
    let grid = (images.grid_size() / embeddings.patch as f32).reversed().int();
    let shape = Tensor::concat(0, &[images.sides(0..1), graph.positions([embeddings.width()]), grid]);
    let tables =
        Tables { gelu: Table::new(graph, &recipe::gelu_table()), weights: Table::new(graph, &recipe::weight_table()) };
    let depths = wanted.depths(parts.layer_names.len());

    let mut tokens = embeddings.tokens_in_graph(images);
    let mut layers = Vec::new();
    for (depth, name) in (1..=depths.last().copied().unwrap_or(0)).zip(&parts.layer_names) {
        tokens = tables.layer(tokens, &parts.layer(name)?);
        if depths.contains(&depth) {
            let cells = normalised(tokens.slice(1, 1..i64::MAX), &parts.final_norm()?);
            layers.push(cells.transpose(&[0, 2, 1]).reshape_to(shape));
        }
    }
    Ok(layers)
}

struct Table<'g> {
    entries: Tensor<'g>,
    last: f32,
}

impl<'g> Table<'g> {
    fn new(graph: &'g Graph, entries: &[f32]) -> Self {
        Self { entries: graph.list(entries), last: (entries.len() - 1) as f32 }
    }

    /// The entries at the whole parts of these `places`, or the nearest that there are.
    fn at(&self, places: Tensor<'g>) -> Tensor<'g> {
        let ends = [0.0, self.last].map(|end| places.graph.array(&[], &[end]));
        let positions = places.apply("Clip", &ends, &[]).cast(DataType::Int32);
        // onnxruntime's `Gather` copies them one call at a time.
        self.entries.gather_each(0, positions.reshape(&[-1])).reshape_to(places.sides(0..i64::MAX))
    }
}

struct Tables<'g> {
    gelu: Table<'g>,
    weights: Table<'g>,
}

impl<'g> Tables<'g> {
    fn layer(&self, tokens: Tensor<'g>, parts: &LayerParts) -> Tensor<'g> {
        let input = normalised(tokens, &parts.attention_norm);
        let inputs = [&parts.query, &parts.key, &parts.value].map(|linear| through(input, linear));
        let tokens = tokens + through(self.attended(inputs), &parts.attention_output);

        let wide = through(normalised(tokens, &parts.perceptron_norm), &parts.widen);
        let steps = (wide * recipe::GELU_STEPS).round() + recipe::GELU_REACH * recipe::GELU_STEPS;
        tokens + through(wide * self.gelu.at(steps), &parts.narrow)
    }

    fn attended(&self, inputs: [Tensor<'g>; 3]) -> Tensor<'g> {
        let (queries, query_step) = in_heads(inputs[0], recipe::LARGEST_KEY);
        let (keys, key_step) = in_heads(inputs[1], recipe::LARGEST_KEY);
        let (values, value_step) = in_heads(inputs[2], recipe::FULL);
        let to_steps = query_step * key_step * recipe::STEPS_PER_UNIT;
        let [keys, values] = [keys.transpose(&[0, 1, 3, 2]), values].map(split);

        let answer = |group: Tensor<'g>, earlier: Tensor<'g>| {
            let scores =
                exact_products(queries.between(&[2], group * QUERIES, (group + 1.0) * QUERIES), keys) * to_steps;
            let weights = self.weights.at(scores.largest(-1) - scores);
            let factors = (recipe::FULL - 1.0) / weights.double().sum(-1).float();
            let sums = exact_products((weights * factors).round(), values);
            Ok::<_, Infallible>(Tensor::concat(2, &[earlier, sums]))
        };
        let Ok(sums) = queries.graph.repeat((queries.length(2) / QUERIES).ceil(), queries.slice(2, 0..0), answer);
        (sums * (value_step / recipe::FULL)).transpose(&[0, 2, 1, 3]).reshape(&[0, 0, -1])
    }
}

/// Each image's tokens as whole steps up to `largest`, shaped (images, heads, tokens, channels), and what a step is
/// worth.
fn in_heads(tokens: Tensor<'_>, largest: f32) -> (Tensor<'_>, Tensor<'_>) {
    let most = tokens.abs().reshape(&[0, 1, 1, -1]).largest(-1).max(f32::EPSILON);
    let heads = tokens.reshape(&[0, 0, -1, HEAD_WIDTH as i64]).transpose(&[0, 2, 1, 3]);
    ((heads * (largest / most)).round(), most / largest)
}

fn split(steps: Tensor<'_>) -> [Tensor<'_>; 2] {
    let coarse = (steps / SPLIT).round() * SPLIT;
    [coarse, steps - coarse]
}

/// Rounded once, as a sum in integers is when it becomes a float.
fn exact_products<'g>(rows: Tensor<'g>, [coarse, fine]: [Tensor<'g>; 2]) -> Tensor<'g> {
    rows.matmul(coarse) + rows.matmul(fine)
}

fn normalised<'g>(tokens: Tensor<'g>, norm: &Norm) -> Tensor<'g> {
    let graph = tokens.graph;
    let [one, width, epsilon] = [1.0, norm.gains.len() as f32, recipe::NORM_EPSILON].map(|value| graph.double(value));
    let values = tokens.double();
    let mean = values.sum(-1) / width;
    let deviation = (values.squared_norm(-1) / width - mean * mean + epsilon).sqrt();
    (tokens - mean.float()) * (one / deviation).float() * graph.list(&norm.gains) + graph.list(&norm.biases)
}
