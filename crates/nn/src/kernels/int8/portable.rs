//! Int8 products on any processor, by rten's GEMM, one run at a time.

use super::Kernel;
use super::quantize::{RUN, Run, TOKENS, WeightRow, ZERO_POINT};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_tensor::NdTensorView;

type Gemm = GemmExecutor<u8, i8, i32>;

/// So many groups of tokens are multiplied together, which keeps their sums in the cache.
const GROUPS_PER_CHUNK: usize = 8;

/// The weights of each run.
pub struct Packed(Vec<PackedBMatrix<i8>>);

impl Packed {
    pub fn new(rows: &[WeightRow<'_>]) -> Self {
        let pack = |run: usize| {
            let weights = Vec::from_iter(rows.iter().flat_map(|row| row[run]));
            Gemm::default().prepack_b(NdTensorView::from_data([rows.len(), RUN], &weights[..]).transposed())
        };
        Self((0..rows[0].len()).map(pack).collect())
    }
}

impl Kernel for Packed {
    fn multiply(&self, runs: &[Run], scales: &[f32], biases: &[f32], outputs: &mut [f32]) {
        let gemm = Gemm::default();
        let width = biases.len();
        let mut sums = vec![0; GROUPS_PER_CHUNK * TOKENS * width];
        for (runs, outputs) in runs.chunks(GROUPS_PER_CHUNK * self.0.len()).zip(outputs.chunks_mut(sums.len())) {
            outputs.chunks_mut(width).for_each(|outputs| outputs.copy_from_slice(biases));
            for (run, weights) in self.0.iter().enumerate() {
                let groups = runs[run..].iter().step_by(self.0.len());
                let bytes = Vec::from_iter(groups.clone().map(|group| group.bytes));
                let count = bytes.len() * TOKENS;
                let tokens = NdTensorView::from_data([count, RUN], bytes.as_flattened().as_flattened());
                let zero_point = &[ZERO_POINT; GROUPS_PER_CHUNK * TOKENS][..count];
                let options = GemmOptions { a_quant: Some(QuantParams { zero_point }), ..Default::default() };
                gemm.gemm(
                    &mut sums[..count * width],
                    GemmInputA::Unpacked(tokens),
                    GemmInputB::Packed(weights),
                    options,
                )
                .expect("weights are packed for whole runs");

                let by_token = outputs.chunks_mut(width).zip(sums.chunks(width));
                for ((outputs, sums), run_scale) in by_token.zip(groups.flat_map(|group| group.scales)) {
                    for ((output, &sum), scale) in outputs.iter_mut().zip(sums).zip(scales) {
                        *output += sum as f32 * run_scale * scale;
                    }
                }
            }
        }
    }
}
