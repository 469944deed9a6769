//! A convolution and its gradients, as matrix products over windows (im2col).

use crate::CellGrid;
use crate::kernels::vectors;
use crate::onnx::{Attribute, Tensor};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;
use std::ops::Range;

/// Windows are copied out and multiplied this many at a time, which keeps them in the cache.
const WINDOWS_PER_CHUNK: usize = 256;

/// The shape of a convolution. It pads with zeros, so that it gives one cell for each stride.
///
/// Its weights are a row of outputs for each value of a window, and then a row of biases.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    /// The window's cells across and down. Each exceeds the stride by an even number.
    pub window: [usize; 2],
    /// The step between windows.
    pub stride: usize,
    /// The channels that it takes.
    pub inputs: usize,
    /// The channels that it gives.
    pub outputs: usize,
}

fn matrix(values: &[f32], columns: usize) -> NdTensorView<'_, f32, 2> {
    NdTensorView::from_data([values.len() / columns, columns], values)
}

fn multiply(
    a: NdTensorView<'_, f32, 2>,
    b: NdTensorView<'_, f32, 2>,
    options: GemmOptions<'_, f32, f32, f32>,
    out: &mut [f32],
) {
    GemmExecutor::<f32>::default()
        .gemm(out, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options)
        .expect("a layer's shapes fit its grids");
}

impl Conv {
    /// The values in a window.
    pub const fn fan_in(self) -> usize {
        self.window[0] * self.window[1] * self.inputs
    }

    /// The number of its weights.
    pub const fn weights(self) -> usize {
        (self.fan_in() + 1) * self.outputs
    }

    fn padding(self) -> [usize; 2] {
        self.window.map(|side| (side - self.stride) / 2)
    }

    /// Calls `visit` for each line of these windows that lies in a grid of `size`, with where its values are among the
    /// windows' and among the grid's.
    fn for_each_line(self, size: [usize; 2], windows: Range<usize>, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
        let padding = self.padding();
        let columns = size[0] / self.stride;
        for (row, window) in windows.enumerate() {
            let start = [window % columns, window / columns].map(|at| at * self.stride);
            let [across, down] = [0, 1].map(|axis| {
                start[axis].max(padding[axis])..(start[axis] + self.window[axis]).min(size[axis] + padding[axis])
            });
            let length = across.len() * self.inputs;
            for y in down {
                let in_windows =
                    row * self.fan_in() + ((y - start[1]) * self.window[0] + across.start - start[0]) * self.inputs;
                let in_grid = ((y - padding[1]) * size[0] + across.start - padding[0]) * self.inputs;
                visit(in_windows..in_windows + length, in_grid..in_grid + length);
            }
        }
    }

    fn windows(self, x: &CellGrid, windows: Range<usize>) -> Vec<f32> {
        let mut rows = vec![0.0; windows.len() * self.fan_in()];
        self.for_each_line(x.size, windows, |own, in_grid| rows[own].copy_from_slice(&x.values[in_grid]));
        rows
    }

    fn chunks(count: usize) -> impl Iterator<Item = Range<usize>> {
        (0..count).step_by(WINDOWS_PER_CHUNK).map(move |start| start..count.min(start + WINDOWS_PER_CHUNK))
    }

    /// Its output for a grid whose sides are multiples of the stride.
    pub fn forward(self, weights: &[f32], x: &CellGrid) -> CellGrid {
        let (weights, biases) = weights.split_at(self.fan_in() * self.outputs);
        let mut y = CellGrid::zeros(x.size.map(|side| side / self.stride), self.outputs);
        for (windows, out) in Self::chunks(y.count()).zip(y.values.chunks_mut(WINDOWS_PER_CHUNK * self.outputs)) {
            let options = GemmOptions { bias: Some(BiasVector::Row(biases)), ..Default::default() };
            multiply(matrix(&self.windows(x, windows), self.fan_in()), matrix(weights, self.outputs), options, out);
        }
        y
    }

    /// Adds the gradient at its weights to `sums`, from its input `x` and the `gradient` at its output.
    pub fn add_weight_gradient(self, x: &CellGrid, gradient: &CellGrid, sums: &mut [f32]) {
        let (of_weights, of_biases) = sums.split_at_mut(self.fan_in() * self.outputs);
        let slopes = gradient.values.chunks(WINDOWS_PER_CHUNK * self.outputs);
        for (windows, slopes) in Self::chunks(gradient.count()).zip(slopes) {
            let windows = self.windows(x, windows);
            let options = GemmOptions { beta: 1.0, ..Default::default() };
            multiply(matrix(&windows, self.fan_in()).transposed(), matrix(slopes, self.outputs), options, of_weights);
        }
        gradient.values.chunks(self.outputs).for_each(|slopes| vectors::add(slopes, 1.0, of_biases));
    }

    /// The gradient at its input, from the `gradient` at its output.
    pub fn input_gradient(self, weights: &[f32], gradient: &CellGrid) -> CellGrid {
        let weights = matrix(&weights[..self.fan_in() * self.outputs], self.outputs).transposed();
        let mut sums = CellGrid::zeros(gradient.size.map(|side| side * self.stride), self.inputs);
        let slopes = gradient.values.chunks(WINDOWS_PER_CHUNK * self.outputs);
        for (windows, slopes) in Self::chunks(gradient.count()).zip(slopes) {
            let mut rows = vec![0.0; windows.len() * self.fan_in()];
            multiply(matrix(slopes, self.outputs), weights, GemmOptions::default(), &mut rows);
            self.for_each_line(sums.size, windows, |own, in_grid| {
                vectors::add(&rows[own], 1.0, &mut sums.values[in_grid])
            });
        }
        sums
    }

    /// [`Conv::forward`] in a graph.
    pub fn in_graph<'g>(self, weights: &[f32], x: Tensor<'g>) -> Tensor<'g> {
        let (weights, biases) = weights.split_at(self.fan_in() * self.outputs);
        let kernel = x.graph.array(&[self.window[1], self.window[0], self.inputs, self.outputs], weights);
        let [across, down] = self.padding().map(|cells| cells as i64);
        let attributes = [
            ("kernel_shape", Attribute::Ints(&[self.window[1] as i64, self.window[0] as i64])),
            ("strides", Attribute::Ints(&[self.stride as i64; 2])),
            ("pads", Attribute::Ints(&[down, across, down, across])),
        ];
        x.apply("Conv", &[kernel.transpose(&[3, 2, 0, 1]), x.graph.list(biases)], &attributes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(size: [usize; 2], channels: usize, seed: u64) -> CellGrid {
        let mut rng = fastrand::Rng::with_seed(seed);
        CellGrid { size, channels, values: (0..size[0] * size[1] * channels).map(|_| rng.f32() - 0.5).collect() }
    }

    #[test]
    fn gradients_equal_differences_and_the_graph_agrees() {
        for (window, stride) in [([1, 1], 1), ([3, 1], 1), ([3, 3], 1), ([4, 4], 2)] {
            let conv = Conv { window, stride, inputs: 3, outputs: 5 };
            let weights = noise([1, 1], conv.weights(), 0).values;
            let x = noise([38, 28], conv.inputs, 1);
            let y = conv.forward(&weights, &x);
            let gradient = noise(y.size, y.channels, 2);
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
            let plus = |a: &[f32], b: &[f32]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + b));
            let change = |moved: CellGrid| dot(&moved.values, &gradient.values) - dot(&y.values, &gradient.values);

            // It is linear in each, so a whole step is exact.
            let step = noise([1, 1], conv.weights(), 3).values;
            let mut sums = vec![0.0; conv.weights()];
            conv.add_weight_gradient(&x, &gradient, &mut sums);
            assert!((change(conv.forward(&plus(&weights, &step), &x)) - dot(&sums, &step)).abs() < 1e-3);
            let step = noise(x.size, x.channels, 4).values;
            let moved = CellGrid { values: plus(&x.values, &step), ..x };
            let slopes = conv.input_gradient(&weights, &gradient);
            assert!((change(conv.forward(&weights, &moved)) - dot(&slopes.values, &step)).abs() < 1e-3);

            #[cfg(feature = "runtime")]
            {
                let found = crate::onnx::evaluate(|graph| conv.in_graph(&weights, graph.grid(&x)));
                assert!(crate::onnx::max_difference(&found, &y.to_planes()) < 1e-5);
            }
        }
    }
}
