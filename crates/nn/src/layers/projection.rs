//! The matrix product that linear and convolutional layers share, in float or int8.

use crate::Result;
use crate::checkpoint::{Checkpoint, StoredTensor};
use crate::kernels::float_matmul::FloatMatmul;
use crate::kernels::int8::{Int8Matmul, QuantizedWeights};
use crate::onnx::{Graph, Tensor};
use std::sync::OnceLock;

enum Kernel {
    Float(FloatMatmul),
    Int8(Int8Matmul),
}

/// `outputs = scales · (weights · inputs) + biases`.
pub struct Projection {
    /// That of its layer in the checkpoint.
    pub name: String,
    /// `[outputs, channels]`, or `[outputs, channels, rows, columns]`.
    weights: StoredTensor,
    /// Those of quantisation, times any that were folded in.
    scales: Vec<f32>,
    biases: Vec<f32>,
    /// The weights are packed on first use, since an export needs none and some passes stop early.
    kernel: OnceLock<Kernel>,
}

/// Each of the `blocks`, a matrix of so many `rows`, transposed.
fn transposed<T: Copy>(blocks: &[T], block_length: usize, rows: usize) -> Vec<T> {
    let cols = block_length / rows;
    let mut result = Vec::with_capacity(blocks.len());
    for block in blocks.chunks(block_length) {
        for col in 0..cols {
            result.extend(block[col..].iter().step_by(cols));
        }
    }
    result
}

impl Projection {
    /// Takes `NAME.weight`, with so many dimensions, and `NAME.bias` if the layer `has_bias`.
    pub fn load(
        checkpoint: &Checkpoint,
        name: &str,
        rank: usize,
        has_bias: bool,
        is_quantizable: bool,
    ) -> Result<Self> {
        let (weights, scales) = checkpoint.weights(name, rank, is_quantizable)?;
        let outputs = scales.len();
        let biases = if has_bias { checkpoint.vector(&format!("{name}.bias"), outputs)? } else { vec![0.0; outputs] };
        Ok(Self { name: name.into(), weights, scales, biases, kernel: OnceLock::new() })
    }

    /// In floats, from a row of `weights` for each of the `biases`.
    pub fn new(name: &str, weights: &[f32], biases: Vec<f32>) -> Self {
        let weights = StoredTensor::of(weights, vec![biases.len(), weights.len() / biases.len()]);
        Self { name: name.into(), weights, scales: vec![1.0; biases.len()], biases, kernel: OnceLock::new() }
    }

    pub fn shape(&self) -> &[usize] {
        &self.weights.shape
    }

    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// The values that make one row of input.
    pub fn inputs(&self) -> usize {
        self.shape()[1..].iter().product()
    }

    pub fn is_int8(&self) -> bool {
        self.weights.int8().is_some()
    }

    /// Makes one output `factor · output + shift`.
    pub fn fold(&mut self, output: usize, factor: f32, shift: f32) {
        self.scales[output] *= factor;
        self.biases[output] = self.biases[output] * factor + shift;
    }

    fn scaled_floats(&self) -> Vec<f32> {
        let mut weights = self.weights.floats();
        for (row, scale) in weights.chunks_mut(self.inputs()).zip(&self.scales) {
            row.iter_mut().for_each(|weight| *weight *= scale);
        }
        weights
    }

    fn pack(&self) -> Kernel {
        // A convolution's inputs come cell by cell, with the channels last.
        let (inputs, channels) = (self.inputs(), self.shape()[1]);
        let biases = self.biases.clone();
        match self.weights.int8() {
            Some(values) => {
                let values = transposed(values, inputs, channels);
                Kernel::Int8(Int8Matmul::new(QuantizedWeights { values, scales: self.scales.clone() }, biases))
            }
            None => Kernel::Float(FloatMatmul::new(&transposed(&self.scaled_floats(), inputs, channels), biases)),
        }
    }

    /// Writes each row's outputs.
    pub fn apply(&self, rows: &[f32], outputs: &mut [f32]) {
        match self.kernel.get_or_init(|| self.pack()) {
            Kernel::Float(kernel) => kernel.apply(rows, outputs),
            Kernel::Int8(kernel) => kernel.apply(rows, outputs),
        }
    }

    /// The scaled weights as floats, in the checkpoint's shape, and the biases. Int8 weights stay int8 in the file,
    /// and a runtime folds them into floats when it loads the graph.
    pub fn constants<'g>(&self, graph: &'g Graph) -> [Tensor<'g>; 2] {
        let mut per_output = vec![1; self.shape().len()];
        per_output[0] = self.outputs();
        let weights = match self.weights.int8() {
            Some(values) => graph.int8(self.shape(), values).float() * graph.array(&per_output, &self.scales),
            None => graph.array(self.shape(), &self.scaled_floats()),
        };
        [weights, graph.list(&self.biases)]
    }
}
