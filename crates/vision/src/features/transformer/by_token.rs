//! Products of bytes on any processor, by `rten`'s kernels. Each token has one scale.

use super::byte_rows::ByteRows;
use super::weights::ByteWeights;
use polycone_learn::kernel;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_tensor::NdTensorView;

type Multiplier = GemmExecutor<u8, i8, i32>;

kernel! {
    /// Sets `out` to `sums·scale·scales + biases`.
    fn scale_sums(sums: &[i32], scale: f32, scales: &[f32], biases: &[f32], out: &mut [f32]) = |_simd| {
        for (((out, &sum), own_scale), bias) in out.iter_mut().zip(sums).zip(scales).zip(biases) {
            *out = sum as f32 * scale * own_scale + bias;
        }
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
