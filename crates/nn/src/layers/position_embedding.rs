//! A vision transformer's class token, and learned position embeddings.

use crate::checkpoint::{Checkpoint, check_fit};
use crate::kernels::vectors;
use crate::onnx::Tensor;
use crate::value::Value;
use crate::{CellGrid, Result};
use std::ops::{Add, Mul, Sub};

/// The parameter of PyTorch's bicubic kernel.
const CUBIC: f32 = -0.75;

/// A square grid of embeddings, which is resized to any other by PyTorch's bicubic interpolation.
pub struct PositionTable(pub CellGrid);

/// Turns a grid of patches into tokens.
pub struct PositionEmbedding {
    /// With its own position embedding added.
    class_token: Vec<f32>,
    table: PositionTable,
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
        let table = PositionTable(CellGrid { size: [side; 2], channels: width, values: table[width..].to_vec() });
        Ok(Self { class_token, table })
    }

    /// The class token, and then each patch's.
    pub fn forward<'v>(&self, patches: &Value<'v>) -> Value<'v> {
        let placed = match self.table.added_to(patches.clone()) {
            Value::Graph(x) => Value::channels_last(x.channels_last().reshape(&[1, 1, -1, 0])),
            native => native,
        };
        Value::in_a_row(&[patches.constant(CellGrid::of_cell(self.class_token.clone())), placed])
    }
}

impl PositionTable {
    fn side(&self) -> usize {
        self.0.size[0]
    }

    /// Adds to each of the `sums`, of which there are `count`, its interpolation of the `side` equal `parts`.
    fn add_interpolated(&self, parts: &[f32], count: usize, sums: &mut [f32]) {
        let length = parts.len() / self.side();
        for (at, sum) in sums.chunks_mut(length).enumerate() {
            let source = (at as f32 + 0.5) * self.side() as f32 / count as f32 - 0.5;
            for (step, weight) in TAPS.into_iter().zip(cubic_weights(source - source.floor())) {
                let part = ((source.floor() + step).max(0.0) as usize).min(self.side() - 1);
                vectors::add(&parts[part * length..][..length], weight, sum);
            }
        }
    }

    /// The same along a tensor's first axis, which then changes places with the second.
    fn interpolated<'g>(&self, parts: Tensor<'g>, count: Tensor<'g>) -> Tensor<'g> {
        let side = self.side() as f32;
        let sources = (count.range() + 0.5) * side / count - 0.5;
        let weights = cubic_weights((sources - sources.floor()).unsqueeze(&[1, 2]));
        let places = TAPS.map(|step| (sources.floor() + step).clamp(0.0, side - 1.0).int());
        let term = |tap: usize| parts.gather(0, places[tap]) * weights[tap];
        (1..TAPS.len()).map(term).fold(term(0), Add::add).transpose(&[1, 0, 2])
    }

    /// The `patches`, each with the embedding of its position added.
    pub fn added_to<'v>(&self, patches: Value<'v>) -> Value<'v> {
        let CellGrid { channels, values: table, .. } = &self.0;
        match patches {
            Value::Native(mut patches) => {
                let [cols, rows] = patches.size;
                let mut lines = vec![0.0; rows * self.side() * channels];
                self.add_interpolated(table, rows, &mut lines);
                for (line, row) in lines.chunks(self.side() * channels).zip(patches.values.chunks_mut(cols * channels))
                {
                    self.add_interpolated(line, cols, row);
                }
                Value::Native(patches)
            }
            Value::Graph(patches) => {
                let patches = patches.channels_last();
                let table = patches.graph.array(&[self.side(), self.side(), *channels], table);
                let positions = self.interpolated(self.interpolated(table, patches.length(1)), patches.length(2));
                Value::channels_last(patches + positions)
            }
        }
    }
}
