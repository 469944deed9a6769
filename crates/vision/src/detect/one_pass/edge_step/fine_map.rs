//! The fine map: the cells doubled in resolution by sub-pixel convolution (Shi and others, 2016), plus a stem over the
//! pixels, and one residual convolution over both.

use super::{EdgeStep, Layer};
use crate::detect::one_pass::describe::CELL_CHANNELS;
use crate::features::CellGrid;
use polycone_learn::kernels;
use polycone_nn::onnx::Tensor;
use polycone_nn::trainable::{relu, relu_backward};

/// The map's cells along one of the network's, and in one.
pub const FINENESS: usize = 2;
pub const QUARTERS: usize = FINENESS * FINENESS;
pub const FINE_CHANNELS: usize = 32;
/// These give the inputs a variance of about 1. A cell's values have an RMS length of 1 together.
const MEAN_PIXEL: f32 = 115.0;
const PIXEL_DEVIATION: f32 = 60.0;

fn cell_gain() -> f32 {
    (CELL_CHANNELS as f32).sqrt()
}

/// The map, and what each layer gave on the way to it.
pub struct FineMap {
    cells: CellGrid,
    hidden: CellGrid,
    pixels: CellGrid,
    stem: CellGrid,
    joined: CellGrid,
    mixed: CellGrid,
    pub output: CellGrid,
}

impl FineMap {
    pub fn new(step: &EdgeStep, cells: &CellGrid, pixels: &CellGrid<u8>) -> Self {
        let gain = cell_gain();
        let cells = cells.map(|value| value * gain);
        let hidden = relu(step.forward(Layer::Cells, &cells));
        let quarters = step.forward(Layer::Upsampling, &hidden);
        let pixels = pixels.map(|value| (f32::from(value) - MEAN_PIXEL) * PIXEL_DEVIATION.recip());
        let stem = relu(step.forward(Layer::Stem, &pixels));
        let mut sums = step.forward(Layer::StemOutput, &stem);
        kernels::add(&quarters.depth_to_space().values, 1.0, &mut sums.values);
        let joined = relu(sums);
        let mixed = relu(step.forward(Layer::Mixing, &joined));
        let mut output = joined.clone();
        kernels::add(&mixed.values, 1.0, &mut output.values);
        Self { cells, hidden, pixels, stem, joined, mixed, output }
    }

    /// Adds its layers' parts to the `sums` of the gradient, from the `gradient` at its output.
    pub fn backward(&self, step: &EdgeStep, gradient: &CellGrid, sums: &mut [f32]) {
        let at_mixed = relu_backward(&self.mixed, gradient.clone());
        let mut at_joined = step.backward(Layer::Mixing, &self.joined, &at_mixed, sums);
        kernels::add(&gradient.values, 1.0, &mut at_joined.values);
        let at_sums = relu_backward(&self.joined, at_joined);
        let at_stem = relu_backward(&self.stem, step.backward(Layer::StemOutput, &self.stem, &at_sums, sums));
        Layer::Stem.conv().add_weight_gradient(&self.pixels, &at_stem, &mut sums[Layer::Stem.range()]);

        let at_quarters = at_sums.space_to_depth();
        let at_hidden = relu_backward(&self.hidden, step.backward(Layer::Upsampling, &self.hidden, &at_quarters, sums));
        Layer::Cells.conv().add_weight_gradient(&self.cells, &at_hidden, &mut sums[Layer::Cells.range()]);
    }
}

/// The map's output in a graph.
pub fn in_graph<'g>(step: &EdgeStep, cells: Tensor<'g>, pixels: Tensor<'g>) -> Tensor<'g> {
    let quarters = step.in_graph(Layer::Upsampling, step.in_graph(Layer::Cells, cells * cell_gain()).relu());
    let stem = step.in_graph(Layer::Stem, (pixels - MEAN_PIXEL) / PIXEL_DEVIATION).relu();
    let joined = (step.in_graph(Layer::StemOutput, stem) + quarters.depth_to_space(FINENESS)).relu();
    joined + step.in_graph(Layer::Mixing, joined).relu()
}
