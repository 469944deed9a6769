//! From an image to DINOv2's first tokens, here and in a graph, with the same result to the last bit.
//!
//! Pixels and weights are whole numbers, and so small that floats hold every partial sum of their products.

use super::builder::{Builder, Built};
use super::pixels::{DEVIATION, LARGEST_BYTE, MEAN};
use super::positions::Positions;
use crate::onnx::graph::Attribute;
use crate::onnx::tensor::Tensor;
use polycone_learn::kernels;
use polycone_vision::features::transformer::HEAD_WIDTH;
use polycone_vision::image::View;

const PATCHES: &str = "embeddings.patch_embeddings.projection";
const PATCH_SIDES: std::ops::RangeInclusive<usize> = 4..=64;
const COLOURS: usize = 3;
/// This is taken off each pixel's bytes.
const GREY: f32 = 128.0;
/// The sizes of a channel's weights add up to no more than so many steps.
const MAX_STEPS: f32 = (1 << f32::MANTISSA_DIGITS) as f32 / GREY;

pub struct Embeddings {
    /// The pixels along a patch's side.
    pub patch: usize,
    /// For each value of a patch, its weight in each channel.
    steps: Vec<f32>,
    /// What a step is worth, for each channel.
    scales: Vec<f32>,
    biases: Vec<f32>,
    class_token: Vec<f32>,
    positions: Positions,
}

impl Embeddings {
    pub fn read(builder: &Builder<'_>) -> Built<Self> {
        let ([width, colours, patch, patch_down], weights) = builder.tensor(&format!("{PATCHES}.weight"))?;
        let (_, mut biases) = builder.tensor::<1>(&format!("{PATCHES}.bias"))?;
        let (_, table) = builder.tensor::<3>("embeddings.position_embeddings")?;
        let (_, class_token) = builder.tensor::<3>("embeddings.cls_token")?;
        let takes_squares = colours == COLOURS && patch == patch_down && PATCH_SIDES.contains(&patch);
        let are_as_wide = class_token.len() == width && biases.len() == width;
        let is_whole = takes_squares && are_as_wide && width.is_multiple_of(HEAD_WIDTH);
        let positions =
            Positions::new(table, width).filter(|_| is_whole).ok_or("its embeddings do not fit each other")?;

        // The published weights are for standardised pixels.
        let inputs = weights.len() / width;
        let colour = |at: usize| at / (patch * patch);
        let mut steps = vec![0.0; weights.len()];
        let mut scales = Vec::new();
        for (channel, (row, bias)) in weights.chunks(inputs).zip(&mut biases).enumerate() {
            let row = Vec::from_iter((0..inputs).map(|at| row[at] / (LARGEST_BYTE * DEVIATION[colour(at)])));
            let size = row.iter().map(|weight| weight.abs()).sum::<f32>().max(f32::EPSILON);
            let scale = size / (MAX_STEPS - inputs as f32);
            for (at, weight) in row.into_iter().enumerate() {
                steps[at * width + channel] = (weight / scale).round();
                *bias += weight * (GREY - LARGEST_BYTE * MEAN[colour(at)]);
            }
            scales.push(scale);
        }
        Ok(Self { patch, steps, scales, biases, class_token, positions })
    }

    /// A token's channels.
    pub fn width(&self) -> usize {
        self.positions.width
    }

    /// The class token and then each patch's.
    pub fn tokens(&self, image: View<'_>) -> Vec<f32> {
        let [cols, rows] = image.size().map(|side| side / self.patch);
        let width = self.width();
        let inputs = self.steps.len() / width;
        let mut patches = Vec::with_capacity(cols * rows * inputs);
        for cell in 0..cols * rows {
            let [left, top] = [cell % cols, cell / cols].map(|cells| cells * self.patch);
            for colour in 0..COLOURS {
                for y in top..top + self.patch {
                    let line = &image.row(y)[left..][..self.patch];
                    patches.extend(line.iter().map(|pixel| f32::from(pixel[colour]) - GREY));
                }
            }
        }

        let mut tokens = self.class_token.clone();
        tokens.resize((1 + cols * rows) * width, 0.0);
        kernels::multiply(&patches, &self.steps, inputs, &mut tokens[width..]);
        for token in tokens[width..].chunks_mut(width) {
            for ((value, scale), bias) in token.iter_mut().zip(&self.scales).zip(&self.biases) {
                *value = *value * scale + bias;
            }
        }
        kernels::add(&self.positions.resized([cols, rows]), 1.0, &mut tokens);
        tokens
    }

    /// The same in a graph, shaped (images, tokens, channels).
    pub fn tokens_in_graph<'g>(&self, images: Tensor<'g>) -> Tensor<'g> {
        let graph = images.graph;
        let filters = graph.array(&[COLOURS, self.patch, self.patch, self.width()], &self.steps);
        let strides = ("strides", Attribute::Ints(&[self.patch as i64; 2]));
        let sums = (images - GREY).apply("Conv", &[filters.transpose(&[3, 0, 1, 2])], &[strides]);
        let in_rows = sums.reshape(&[0, 0, -1]).transpose(&[0, 2, 1]);
        let patches = in_rows * graph.list(&self.scales) + graph.list(&self.biases);

        let one_an_image = Tensor::concat(0, &[images.sides(0..1), graph.integers(&[1, 1])]);
        let class_tokens = graph.list(&self.class_token).expand(one_an_image);
        Tensor::concat(1, &[class_tokens, patches]) + self.positions.resized_in_graph(sums.grid_size())
    }
}
