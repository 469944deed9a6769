//! The matrix product that linear and convolutional layers share, in float or int8.

use crate::Result;
use crate::checkpoint::{Checkpoint, StoredTensor};
use crate::kernels::float_matmul::FloatMatmul;
use crate::kernels::int8::{Int8Matmul, QuantizedWeights};
use crate::onnx::{Attribute, DataType, Graph, Tensor};
use std::sync::OnceLock;

/// Stands for the largest value of a row of zeros.
const MIN_PEAK: f32 = 1e-4;
/// The unsigned byte that stands for 0.
const ZERO_POINT: u8 = 128;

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

    /// What each of some `layers` makes of the same `rows`, along their last axis.
    pub fn apply_in_graph<'g, const N: usize>(layers: [&Self; N], rows: Tensor<'g>) -> [Tensor<'g>; N] {
        let graph = rows.graph;
        if !graph.is_quantized || !layers.iter().all(|layer| layer.is_int8()) {
            return layers.map(|layer| {
                let [weights, biases] = layer.constants(graph);
                graph.in_scope(&layer.name, || rows.matmul(weights.flipped()) + biases)
            });
        }
        let all = graph.in_scope(&layers[0].name, || Self::in_int8(&layers, rows));
        let mut end = 0;
        layers.map(|layer| {
            let start = end;
            end += layer.outputs() as i64;
            if N == 1 { all } else { all.slice(-1, start..end) }
        })
    }

    /// The outputs of all the `layers`, side by side. Each row is scaled to ±1, so that rounding it takes only a constant.
    fn in_int8<'g>(layers: &[&Self], rows: Tensor<'g>) -> Tensor<'g> {
        let graph = rows.graph;
        let inputs = layers[0].inputs();
        let scales = Vec::from_iter(layers.iter().flat_map(|layer| layer.scales.iter().copied()));
        let by_output = layers.iter().flat_map(|layer| layer.weights.int8().unwrap_or_default().chunks(inputs));
        // A scale must be positive, so its sign goes to the weights.
        let signed = by_output
            .zip(&scales)
            .flat_map(|(row, scale)| row.iter().map(|own| own.saturating_mul(scale.signum() as i8)));
        let weights = transposed(&Vec::from_iter(signed), inputs * scales.len(), scales.len());
        let weights = graph.int8(&[inputs, scales.len()], &weights);
        let zeros = || graph.int8(&[scales.len()], &vec![0; scales.len()]);
        let scales = Vec::from_iter(scales.iter().map(|scale| scale.abs().max(f32::MIN_POSITIVE)));

        let peaks = rows.abs().largest(-1).max(MIN_PEAK);
        let (shares, step) = (rows * (1.0 / peaks), graph.array(&[], &[f32::from(i8::MAX).recip()]));
        let products = if graph.is_fixed() {
            // Every runtime knows this pattern, and many multiply it in int8.
            let rounding = [step, graph.int8(&[], &[0])];
            let rounded = shares.apply("QuantizeLinear", &rounding, &[]).apply("DequantizeLinear", &rounding, &[]);
            rounded.matmul(weights.apply(
                "DequantizeLinear",
                &[graph.list(&scales), zeros()],
                &[("axis", Attribute::Int(1))],
            ))
        } else {
            // Inside a loop, onnxruntime would not.
            let middle = graph.tensor(&graph.constant(DataType::Uint8, &[], vec![ZERO_POINT]));
            let sums =
                shares.apply("QuantizeLinear", &[step, middle], &[]).apply("MatMulInteger", &[weights, middle], &[]);
            sums.float() * graph.list(&Vec::from_iter(scales.iter().map(|scale| scale / f32::from(i8::MAX))))
        };
        products * peaks + graph.list(&Vec::from_iter(layers.iter().flat_map(|layer| layer.biases.iter().copied())))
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
