//! Products of bytes on any processor, by `rten`'s kernels. Each token has one scale.

use super::weights::ByteWeights;
use polycone_learn::kernel;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

const LARGEST_INPUT: f32 = u8::MAX as f32;
/// Adding this to a float from 0 to 255 leaves it, rounded, in the lowest byte.
const ROUNDER: f32 = (1 << 23) as f32;

type Multiplier = GemmExecutor<u8, i8, i32>;

kernel! {
    /// Sets `bytes` to `values·factor + zero`, rounded.
    fn round_to_bytes(values: &[f32], factor: f32, zero: f32, bytes: &mut [u8]) = |_simd| {
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = ((value * factor + zero).clamp(0.0, LARGEST_INPUT) + ROUNDER).to_bits() as u8;
        }
    }
}

kernel! {
    /// Sets `out` to `sums·scale·scales + biases`.
    fn scale_sums(sums: &[i32], scale: f32, scales: &[f32], biases: &[f32], out: &mut [f32]) = |_simd| {
        for (((out, &sum), own_scale), bias) in out.iter_mut().zip(sums).zip(scales).zip(biases) {
            *out = sum as f32 * scale * own_scale + bias;
        }
    }
}

/// Tokens as bytes: a value is `scale·(byte − zero)`.
struct ByteRows {
    bytes: Vec<u8>,
    scales: Vec<f32>,
    zeros: Vec<u8>,
}

impl ByteRows {
    fn new(values: &[f32], width: usize) -> Self {
        let mut rows = Self { bytes: vec![0; values.len()], scales: Vec::new(), zeros: Vec::new() };
        for (values, bytes) in values.chunks(width).zip(rows.bytes.chunks_mut(width)) {
            let (least, most) = MinMax::new(values).dispatch();
            let least = least.min(0.0);
            let scale = (most.max(0.0) - least).max(f32::EPSILON) / LARGEST_INPUT;
            let zero = (-least / scale).round();
            round_to_bytes(values, 1.0 / scale, zero, bytes);
            rows.scales.push(scale);
            rows.zeros.push(zero as u8);
        }
        rows
    }
}

pub struct ByToken {
    weights: PackedBMatrix<i8>,
    inputs: usize,
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl ByToken {
    pub fn new(weights: ByteWeights, biases: Vec<f32>, inputs: usize) -> Self {
        let matrix = NdTensorView::from_data([biases.len(), inputs], &weights.steps[..]);
        Self { weights: Multiplier::default().prepack_b(matrix.transposed()), inputs, scales: weights.scales, biases }
    }

    pub fn apply(&self, tokens: &[f32], out: &mut [f32]) {
        let rows = ByteRows::new(tokens, self.inputs);
        let tokens = GemmInputA::Unpacked(NdTensorView::from_data([rows.scales.len(), self.inputs], &rows.bytes[..]));
        let options = GemmOptions { a_quant: Some(QuantParams { zero_point: &rows.zeros }), ..Default::default() };
        let mut sums = vec![0; out.len()];
        Multiplier::default()
            .gemm(&mut sums, tokens, GemmInputB::Packed(&self.weights), options)
            .expect("a layer is built for its tokens' width");

        let by_token = sums.chunks(self.biases.len()).zip(out.chunks_mut(self.biases.len()));
        for ((sums, out), &scale) in by_token.zip(&rows.scales) {
            scale_sums(sums, scale, &self.scales, &self.biases, out);
        }
    }
}
