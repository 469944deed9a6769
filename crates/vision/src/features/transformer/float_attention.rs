//! Attention with several heads.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::Softmax;

/// Queries are answered this many at a time, so that their weights stay in the cache.
const QUERIES_TOGETHER: usize = 96;
const SHAPES_FIT: &str = "queries, keys and values have the same shape, in whole heads";

/// Each token's mean of the `values`, weighted by how well their `keys` answer its query, head by head.
pub fn attend(queries: &[f32], keys: &[f32], values: &[f32], width: usize, head_width: usize) -> Vec<f32> {
    let count = queries.len() / width;
    let multiplier = GemmExecutor::<f32>::default();
    let part =
        |tokens, shape, strides| NdTensorView::from_slice_with_strides(shape, tokens, strides).expect(SHAPES_FIT);
    let mut attended = vec![0.0; queries.len()];
    let mut weights = vec![0.0; QUERIES_TOGETHER * count];
    let mut means = vec![0.0; QUERIES_TOGETHER * head_width];
    for head in (0..width).step_by(head_width) {
        let keys = multiplier.prepack_b(part(&keys[head..], [head_width, count], [1, width]));
        let values = multiplier.prepack_b(part(&values[head..], [count, head_width], [width, 1]));
        for first in (0..count).step_by(QUERIES_TOGETHER) {
            let rows = QUERIES_TOGETHER.min(count - first);
            let start = first * width + head;
            let queries = GemmInputA::Unpacked(part(&queries[start..], [rows, head_width], [width, 1]));
            let weights = &mut weights[..rows * count];
            let scaled = GemmOptions { alpha: 1.0 / (head_width as f32).sqrt(), ..Default::default() };
            multiplier.gemm(weights, queries, GemmInputB::Packed(&keys), scaled).expect(SHAPES_FIT);
            for row in weights.chunks_mut(count) {
                Softmax::new_mut(row).dispatch();
            }

            let weights = GemmInputA::Unpacked(NdTensorView::from_data([rows, count], &weights[..]));
            let means = &mut means[..rows * head_width];
            multiplier.gemm(means, weights, GemmInputB::Packed(&values), Default::default()).expect(SHAPES_FIT);
            for (token, mean) in attended[start..].chunks_mut(width).zip(means.chunks(head_width)) {
                token[..head_width].copy_from_slice(mean);
            }
        }
    }
    attended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_the_formula() {
        let mut rng = fastrand::Rng::with_seed(0);
        let [count, width, head_width] = [101, 12, 4];
        let [queries, keys, values] = [(); 3].map(|()| Vec::from_iter((0..count * width).map(|_| 3.0 * rng.f32())));
        for (at, found) in attend(&queries, &keys, &values, width, head_width).into_iter().enumerate() {
            let head = at % width / head_width * head_width;
            let weight = |other: usize| {
                let product = |k: usize| queries[at / width * width + k] * keys[other * width + k];
                ((head..head + head_width).map(product).sum::<f32>() / 2.0).exp()
            };
            let sum: f32 = (0..count).map(|other| weight(other) * values[other * width + at % width]).sum();
            assert!((found - sum / (0..count).map(weight).sum::<f32>()).abs() < 1e-4);
        }
    }
}
