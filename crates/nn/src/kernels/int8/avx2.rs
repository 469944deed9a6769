//! Int8 products for AVX2, summed in 16 bits within a run.
//!
//! Activations include their zero point, so partial sums may wrap round. A lane starts at minus all that the zero point
//! adds, and so ends at the true sum.

use super::Kernel;
use super::quantize::{QUAD, RUN, Run, TOKENS, WeightRow, ZERO_POINT, lane};
use fearless_simd::prelude::*;
use fearless_simd::{Avx2, f32x8, i8x32, i16x16};
use std::arch::x86_64::{_mm256_maddubs_epi16, _mm256_set1_epi32};

/// The outputs in a vector.
const LANES: usize = 8;
/// The vectors of outputs in a panel.
const VECTORS: usize = 2;
const PANEL: usize = VECTORS * LANES;

/// A panel's weights for one run.
struct Block {
    quads: [[i8x32<Avx2>; VECTORS]; RUN / QUAD],
    starts: [i16x16<Avx2>; VECTORS],
}

pub struct Packed {
    avx2: Avx2,
    runs: usize,
    /// Panel by panel, and run by run.
    blocks: Vec<Block>,
}

impl Packed {
    pub fn new(avx2: Avx2, rows: &[WeightRow<'_>]) -> Self {
        let runs = rows[0].len();
        let mut blocks = Vec::new();
        for panel in rows.as_chunks::<LANES>().0.as_chunks::<VECTORS>().0 {
            for run in 0..runs {
                let quad = |quad: usize, rows: [WeightRow<'_>; LANES]| {
                    i8x32::from_slice(avx2, rows.map(|row| row[run].as_chunks::<QUAD>().0[quad]).as_flattened())
                };
                let start =
                    |row: WeightRow<'_>, k: usize| (lane(&row[run], k).sum::<i32>() * -i32::from(ZERO_POINT)) as i16;
                blocks.push(Block {
                    quads: std::array::from_fn(|k| panel.map(|rows| quad(k, rows))),
                    starts: panel.map(|rows| i16x16::from_fn(avx2, |k| start(rows[k / 2], k % 2))),
                });
            }
        }
        Self { avx2, runs, blocks }
    }
}

impl Kernel for Packed {
    fn multiply(&self, runs: &[Run], scales: &[f32], biases: &[f32], outputs: &mut [f32]) {
        multiply(self.avx2, self, runs, [scales, biases], outputs);
    }
}

fearless_simd::kernel!(
    /// Adds one run's products to the `totals`.
    #[inline]
    fn add_run(avx2: Avx2, block: &Block, run: &Run, totals: &mut [[f32x8<Avx2>; VECTORS]; TOKENS]) {
        let mut sums = [block.starts; TOKENS];
        for (pair, quads) in block.quads.as_chunks::<2>().0.iter().enumerate() {
            for (k, quad) in quads.iter().enumerate() {
                for (sums, bytes) in sums.iter_mut().zip(&run.bytes) {
                    let four = _mm256_set1_epi32(i32::from_ne_bytes(bytes.as_chunks().0[2 * pair + k]));
                    for (sum, &weights) in sums.iter_mut().zip(quad) {
                        *sum += i16x16::simd_from(avx2, _mm256_maddubs_epi16(four, weights.into()));
                    }
                }
            }
        }
        for token in 0..TOKENS {
            for vector in 0..VECTORS {
                let sum: f32x8<_> = sums[token][vector].pairwise_widening_add().to_float();
                totals[token][vector] = sum.mul_add(run.scales[token], totals[token][vector]);
            }
        }
    }
);

fearless_simd::kernel!(
    fn multiply(avx2: Avx2, packed: &Packed, runs: &[Run], scales_and_biases: [&[f32]; 2], outputs: &mut [f32]) {
        let width = scales_and_biases[0].len();
        for (panel, blocks) in packed.blocks.chunks(packed.runs).enumerate() {
            let own = panel * PANEL..(panel + 1) * PANEL;
            let [scales, biases] = scales_and_biases.map(|all| all[own.clone()].as_chunks::<LANES>().0);
            for (runs, outputs) in runs.chunks(packed.runs).zip(outputs.chunks_mut(TOKENS * width)) {
                let mut totals = [[f32x8::splat(avx2, 0.0); VECTORS]; TOKENS];
                for (block, run) in blocks.iter().zip(runs) {
                    add_run(avx2, block, run, &mut totals);
                }
                for (totals, outputs) in totals.iter().zip(outputs.chunks_mut(width)) {
                    let outputs = outputs[own.clone()].as_chunks_mut::<LANES>().0;
                    for k in 0..VECTORS {
                        let [scale, bias] = [&scales[k], &biases[k]].map(|values| f32x8::load_array_ref(avx2, values));
                        totals[k].mul_add(scale, bias).store_array(&mut outputs[k]);
                    }
                }
            }
        }
    }
);
