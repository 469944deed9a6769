//! A linear layer whose products are of bytes. Each output's weights and each token have a scale of their own.

use polycone_learn::kernel;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

/// Weights take seven bits. With eight, AVX2's sums of pairs of products would overflow.
const LARGEST_WEIGHT: f32 = 63.0;
const LARGEST_INPUT: f32 = u8::MAX as f32;
/// Adding this to a float from 0 to 255 leaves it, rounded, in the lowest byte.
const ROUNDER: f32 = (1 << 23) as f32;

type Multiplier = GemmExecutor<u8, i8, i32>;

/// A layer's weights, rounded.
pub struct ByteWeights {
    /// For each output, one for each input.
    pub steps: Vec<i8>,
    /// What a step is worth, for each output.
    pub scales: Vec<f32>,
}

impl ByteWeights {
    /// From each output's weights for so many `inputs`.
    pub fn round(weights: &[f32], inputs: usize) -> Self {
        let mut rounded = Self { steps: Vec::with_capacity(weights.len()), scales: Vec::new() };
        for row in weights.chunks(inputs) {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |most, weight| most.max(weight.abs())) / LARGEST_WEIGHT;
            rounded.steps.extend(row.iter().map(|weight| (weight / scale).round() as i8));
            rounded.scales.push(scale);
        }
        rounded
    }
}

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
pub struct ByteRows {
    bytes: Vec<u8>,
    width: usize,
    scales: Vec<f32>,
    zeros: Vec<u8>,
}

impl ByteRows {
    pub fn new(values: &[f32], width: usize) -> Self {
        let mut rows = Self { bytes: vec![0; values.len()], width, scales: Vec::new(), zeros: Vec::new() };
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

/// The layer, ready to run.
pub struct ByteLinear {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl ByteLinear {
    /// `None` unless the parts fit each other, and take so many `inputs`.
    pub fn new(weights: ByteWeights, biases: Vec<f32>, inputs: usize) -> Option<Self> {
        let outputs = biases.len();
        if outputs == 0 || weights.scales.len() != outputs {
            return None;
        }
        let matrix = NdTensorView::try_from_data([outputs, inputs], &weights.steps[..]).ok()?;
        Some(Self { weights: Multiplier::default().prepack_b(matrix.transposed()), scales: weights.scales, biases })
    }

    /// The values that it gives for a token.
    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    pub(super) fn apply(&self, rows: &ByteRows) -> Vec<f32> {
        let count = rows.scales.len();
        let tokens = GemmInputA::Unpacked(NdTensorView::from_data([count, rows.width], &rows.bytes[..]));
        let options = GemmOptions { a_quant: Some(QuantParams { zero_point: &rows.zeros }), ..Default::default() };
        let mut sums = vec![0; count * self.outputs()];
        Multiplier::default()
            .gemm(&mut sums, tokens, GemmInputB::Packed(&self.weights), options)
            .expect("a layer is built for its tokens' width");

        let mut outputs = vec![0.0; sums.len()];
        let by_token = sums.chunks(self.outputs()).zip(outputs.chunks_mut(self.outputs()));
        for ((sums, out), &scale) in by_token.zip(&rows.scales) {
            scale_sums(sums, scale, &self.scales, &self.biases, out);
        }
        outputs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_bytes_are_near_those_of_floats() {
        let mut rng = fastrand::Rng::with_seed(0);
        for [tokens, inputs, outputs] in [[1, 64, 5], [37, 1536, 70], [200, 100, 33]] {
            let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| rng.f32() - 0.3));
            let [x, weights, biases] = [tokens * inputs, outputs * inputs, outputs].map(&mut draw);
            let layer = ByteLinear::new(ByteWeights::round(&weights, inputs), biases.clone(), inputs).unwrap();
            for (at, found) in layer.apply(&ByteRows::new(&x, inputs)).into_iter().enumerate() {
                let pairs = x[at / outputs * inputs..].iter().zip(&weights[at % outputs * inputs..][..inputs]);
                let plain = pairs.map(|(x, weight)| x * weight).sum::<f32>() + biases[at % outputs];
                assert!((found - plain).abs() < 0.007 * (inputs as f32).sqrt(), "{found} and {plain}");
            }
        }
    }
}
