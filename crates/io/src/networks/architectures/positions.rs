//! A transformer's position embeddings.

use crate::onnx::tensor::Tensor;
use std::ops::{Add, Mul, Sub};

/// The parameter of PyTorch's bicubic kernel.
const CUBIC: f32 = -0.75;

/// The class token's position embedding, and then a square grid of them.
pub struct Positions {
    table: Vec<f32>,
    side: usize,
    pub width: usize,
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

impl Positions {
    /// `None` unless the table has one row of `width` values and then a square number of them.
    pub fn new(table: Vec<f32>, width: usize) -> Option<Self> {
        let side = (table.len() / width).checked_sub(1)?.isqrt();
        (side > 0 && table.len() == (side * side + 1) * width).then_some(Self { table, side, width })
    }

    /// Adds `count` parts to `resized`, interpolated from those that make up one side of the table.
    fn interpolate(&self, parts: &[f32], count: usize, resized: &mut Vec<f32>) {
        let length = parts.len() / self.side;
        for at in 0..count {
            let source = (at as f32 + 0.5) * self.side as f32 / count as f32 - 0.5;
            let start = resized.len();
            resized.resize(start + length, 0.0);
            for (step, weight) in TAPS.into_iter().zip(cubic_weights(source - source.floor())) {
                let place = ((source.floor() + step).max(0.0) as usize).min(self.side - 1);
                let pairs = resized[start..].iter_mut().zip(&parts[place * length..]);
                pairs.for_each(|(sum, value)| *sum += value * weight);
            }
        }
    }

    /// The embeddings for a grid of another size, by PyTorch's bicubic interpolation.
    pub fn resized(&self, [cols, rows]: [usize; 2]) -> Vec<f32> {
        let (of_class, grid) = self.table.split_at(self.width);
        let mut lines = Vec::with_capacity(rows * self.side * self.width);
        self.interpolate(grid, rows, &mut lines);
        let mut resized = Vec::with_capacity((1 + cols * rows) * self.width);
        resized.extend_from_slice(of_class);
        for line in lines.chunks(self.side * self.width) {
            self.interpolate(line, cols, &mut resized);
        }
        resized
    }

    /// The same in a graph, with a row for each token.
    pub fn resized_in_graph<'g>(&self, size: Tensor<'g>) -> Tensor<'g> {
        let graph = size.graph;
        let side = self.side as f32;
        let interpolate = |parts: Tensor<'g>, count: Tensor<'g>| {
            let sources = (count.range() + 0.5) * side / count - 0.5;
            let weights = cubic_weights((sources - sources.floor()).unsqueeze(&[1, 2]));
            let places = TAPS.map(|step| (sources.floor() + step).clamp(0.0, side - 1.0).int());
            let term = |tap: usize| parts.gather(0, places[tap]) * weights[tap];
            (1..TAPS.len()).map(term).fold(term(0), Add::add).transpose(&[1, 0, 2])
        };
        let (of_class, grid) = self.table.split_at(self.width);
        let columns = interpolate(graph.array(&[self.side, self.side, self.width], grid), size.entry(1));
        let cells = interpolate(columns, size.entry(0)).reshape(&[-1, self.width as i64]);
        Tensor::concat(0, &[graph.array(&[1, self.width], of_class), cells])
    }
}
