//! Attention in floats.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::Softmax;

/// Queries are answered this many at a time, so that their weights stay in the cache.
const QUERIES_PER_CHUNK: usize = 96;
const SHAPES_FIT: &str = "queries, keys and values have the same width, in whole heads";

pub fn attend([queries, keys, values]: [&[f32]; 3], width: usize, head_width: usize, attended: &mut [f32]) {
    let [asked, count] = [queries, keys].map(|tokens| tokens.len() / width);
    let gemm = GemmExecutor::<f32>::default();
    let part =
        |tokens, shape, strides| NdTensorView::from_slice_with_strides(shape, tokens, strides).expect(SHAPES_FIT);
    let mut weights = vec![0.0; QUERIES_PER_CHUNK.min(asked) * count];
    let mut means = vec![0.0; QUERIES_PER_CHUNK.min(asked) * head_width];
    for head in (0..width).step_by(head_width) {
        let keys = gemm.prepack_b(part(&keys[head..], [head_width, count], [1, width]));
        let values = gemm.prepack_b(part(&values[head..], [count, head_width], [width, 1]));
        for first in (0..asked).step_by(QUERIES_PER_CHUNK) {
            let rows = QUERIES_PER_CHUNK.min(asked - first);
            let start = first * width + head;
            let queries = GemmInputA::Unpacked(part(&queries[start..], [rows, head_width], [width, 1]));
            let weights = &mut weights[..rows * count];
            let scaled = GemmOptions { alpha: 1.0 / (head_width as f32).sqrt(), ..Default::default() };
            gemm.gemm(weights, queries, GemmInputB::Packed(&keys), scaled).expect(SHAPES_FIT);
            for row in weights.chunks_mut(count) {
                Softmax::new_mut(row).dispatch();
            }

            let weights = GemmInputA::Unpacked(NdTensorView::from_data([rows, count], &weights[..]));
            let means = &mut means[..rows * head_width];
            gemm.gemm(means, weights, GemmInputB::Packed(&values), Default::default()).expect(SHAPES_FIT);
            for (token, mean) in attended[start..].chunks_mut(width).zip(means.chunks(head_width)) {
                token[..head_width].copy_from_slice(mean);
            }
        }
    }
}
