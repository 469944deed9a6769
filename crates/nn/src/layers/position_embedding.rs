//! A vision transformer's class token and learned position embeddings.

use crate::Result;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::kernels::vectors;
use crate::onnx::Tensor;
use crate::value::Value;
use std::ops::{Add, Mul, Sub};

/// The parameter of PyTorch's bicubic kernel.
const CUBIC: f32 = -0.75;

/// Turns a grid of patches into tokens. The embeddings are resized to that grid by PyTorch's bicubic interpolation.
pub struct PositionEmbedding {
    /// With its own position embedding added.
    class_token: Vec<f32>,
    /// `[side, side, channels]`
    table: Vec<f32>,
    side: usize,
}

/// A float, or a graph's tensor of them.
trait Number:
    Copy + Mul<Output = Self> + Mul<f32, Output = Self> + Add<f32, Output = Self> + Sub<f32, Output = Self>
{
}
impl Number for f32 {}
impl Number for Tensor<'_> {}

/// The four places round a point, as steps from the one just before it.
const TAPS: [f32; 4] = [-1.0, 0.0, 1.0, 2.0];

/// Their weights, for a point that lies so far `past` that one.
fn cubic_weights<T: Number>(past: T) -> [T; 4] {
    let near = |distance: T| (distance * (CUBIC + 2.0) - (CUBIC + 3.0)) * distance * distance + 1.0;
    let far = |distance: T| (((distance - 5.0) * distance + 8.0) * distance - 4.0) * CUBIC;
    let short = past * -1.0 + 1.0;
    [far(past + 1.0), near(past), near(short), far(short + 1.0)]
}

impl PositionEmbedding {
    /// `names` are those of the class token, and of a table with a row for that and then a square number of them.
    pub fn load(checkpoint: &Checkpoint, names: [&str; 2], width: usize) -> Result<Self> {
        let mut class_token = checkpoint.floats(names[0], 3)?;
        check_fit(class_token.len() == width, names[0])?;
        let table = checkpoint.floats(names[1], 3)?;
        let side = (table.len() / width).saturating_sub(1).isqrt();
        check_fit(side > 0 && table.len() == (side * side + 1) * width, names[1])?;
        vectors::add(&table[..width], 1.0, &mut class_token);
        Ok(Self { class_token, table: table[width..].to_vec(), side })
    }

    /// Adds to each of the `sums`, of which there are `count`, its interpolation of the `side` equal `parts`.
    fn add_interpolated(&self, parts: &[f32], count: usize, sums: &mut [f32]) {
        let length = parts.len() / self.side;
        for (at, sum) in sums.chunks_mut(length).enumerate() {
            let source = (at as f32 + 0.5) * self.side as f32 / count as f32 - 0.5;
            for (step, weight) in TAPS.into_iter().zip(cubic_weights(source - source.floor())) {
                let part = ((source.floor() + step).max(0.0) as usize).min(self.side - 1);
                vectors::add(&parts[part * length..][..length], weight, sum);
            }
        }
    }

    /// The same along a tensor's first axis, which then changes places with the second.
    fn interpolated<'g>(&self, parts: Tensor<'g>, count: Tensor<'g>) -> Tensor<'g> {
        let side = self.side as f32;
        let sources = (count.range() + 0.5) * side / count - 0.5;
        let weights = cubic_weights((sources - sources.floor()).unsqueeze(&[1, 2]));
        let places = TAPS.map(|step| (sources.floor() + step).clamp(0.0, side - 1.0).int());
        let term = |tap: usize| parts.gather(0, places[tap]) * weights[tap];
        (1..TAPS.len()).map(term).fold(term(0), Add::add).transpose(&[1, 0, 2])
    }

    /// The class token, and then each patch's.
    pub fn forward<'v>(&self, patches: &Value<'v>) -> Value<'v> {
        let width = self.class_token.len();
        match patches {
            Value::Native(patches) => {
                let [cols, rows] = patches.size;
                let mut tokens = patches.pool.array([1 + patches.count(), 1], width);
                let (class_token, patch_tokens) = tokens.values.split_at_mut(width);
                class_token.copy_from_slice(&self.class_token);
                patch_tokens.copy_from_slice(&patches.values);
                let mut lines = vec![0.0; rows * self.side * width];
                self.add_interpolated(&self.table, rows, &mut lines);
                for (line, tokens) in lines.chunks(self.side * width).zip(patch_tokens.chunks_mut(cols * width)) {
                    self.add_interpolated(line, cols, tokens);
                }
                Value::Native(tokens)
            }
            Value::Graph(patches) => {
                let patches = patches.channels_last();
                let graph = patches.graph;
                let table = graph.array(&[self.side, self.side, width], &self.table);
                let positions = self.interpolated(self.interpolated(table, patches.length(1)), patches.length(2));
                let patch_tokens = (patches + positions).reshape(&[1, 1, -1, width as i64]);
                let class_token = graph.array(&[1, 1, 1, width], &self.class_token);
                Value::channels_last(Tensor::concat(2, &[class_token, patch_tokens]))
            }
        }
    }
}
