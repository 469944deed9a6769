//! Int8 products for AVX-512, where one VNNI instruction adds four of them to each 32-bit sum.

use super::Kernel;
use super::quantize::{QUAD, RUN, Run, TOKENS, WeightRow, ZERO_POINT};
use fearless_simd::prelude::*;
use fearless_simd::{Avx512, f32x16, i8x64, i32x16};
use polycone_simd::prefetch;
use std::arch::x86_64::{__m512i, _mm512_dpbusd_epi32, _mm512_set1_epi32};

/// The outputs in a vector.
const LANES: usize = 16;
/// The vectors of outputs in a panel.
const VECTORS: usize = 4;
const PANEL: usize = VECTORS * LANES;

/// A panel's weights for one run.
struct Block {
    quads: [[i8x64<Avx512>; VECTORS]; RUN / QUAD],
    /// Minus all that the activations' zero point adds to each sum.
    starts: [i32x16<Avx512>; VECTORS],
}

pub struct Packed {
    avx512: Avx512,
    runs: usize,
    /// Panel by panel, and run by run.
    blocks: Vec<Block>,
}

impl Packed {
    pub fn new(avx512: Avx512, rows: &[WeightRow<'_>]) -> Self {
        let runs = rows[0].len();
        let mut blocks = Vec::new();
        for panel in rows.as_chunks::<LANES>().0.as_chunks::<VECTORS>().0 {
            for run in 0..runs {
                let quad = |quad: usize, rows: [WeightRow<'_>; LANES]| {
                    i8x64::from_slice(avx512, rows.map(|row| row[run].as_chunks::<QUAD>().0[quad]).as_flattened())
                };
                let start = |row: WeightRow<'_>| row[run].map(i32::from).iter().sum::<i32>() * -i32::from(ZERO_POINT);
                blocks.push(Block {
                    quads: std::array::from_fn(|k| panel.map(|rows| quad(k, rows))),
                    starts: panel.map(|rows| i32x16::load_array(avx512, rows.map(start))),
                });
            }
        }
        Self { avx512, runs, blocks }
    }
}

impl Kernel for Packed {
    fn multiply(&self, runs: &[Run], scales: &[f32], biases: &[f32], outputs: &mut [f32]) {
        multiply(self.avx512, self, runs, [scales, biases], outputs);
    }
}

fearless_simd::kernel!(
    /// Adds one run's products to the `totals`. It also prefetches one `part` of each quad of the block `ahead`.
    #[inline]
    fn add_run(
        avx512: Avx512,
        block: &Block,
        run: &Run,
        ahead: (&Block, usize),
        totals: &mut [[f32x16<Avx512>; VECTORS]; TOKENS],
    ) {
        let (ahead, part) = (ahead.0, ahead.1 % VECTORS);
        let mut sums: [[__m512i; VECTORS]; TOKENS] = [block.starts.map(Into::into); TOKENS];
        for (k, quad) in block.quads.iter().enumerate() {
            prefetch(ahead.quads[k][part].as_slice());
            for (sums, bytes) in sums.iter_mut().zip(&run.bytes) {
                let four = _mm512_set1_epi32(i32::from_ne_bytes(bytes.as_chunks().0[k]));
                for (sum, &weights) in sums.iter_mut().zip(quad) {
                    *sum = _mm512_dpbusd_epi32(*sum, four, weights.into());
                }
            }
        }
        for token in 0..TOKENS {
            for vector in 0..VECTORS {
                let sum: f32x16<_> = i32x16::simd_from(avx512, sums[token][vector]).to_float();
                totals[token][vector] = sum.mul_add(run.scales[token], totals[token][vector]);
            }
        }
    }
);

fearless_simd::kernel!(
    fn multiply(avx512: Avx512, packed: &Packed, runs: &[Run], scales_and_biases: [&[f32]; 2], outputs: &mut [f32]) {
        let width = scales_and_biases[0].len();
        let panels = packed.blocks.chunks(packed.runs);
        for (panel, (blocks, next)) in panels.clone().zip(panels.cycle().skip(1)).enumerate() {
            let own = panel * PANEL..(panel + 1) * PANEL;
            let [scales, biases] = scales_and_biases.map(|all| all[own.clone()].as_chunks::<LANES>().0);
            for (group, (runs, outputs)) in runs.chunks(packed.runs).zip(outputs.chunks_mut(TOKENS * width)).enumerate()
            {
                // The weights outgrow the cache, so the first groups each fetch a part of the next panel.
                let ahead = if group < VECTORS { next } else { blocks };
                let mut totals = [[f32x16::splat(avx512, 0.0); VECTORS]; TOKENS];
                for ((block, run), ahead) in blocks.iter().zip(runs).zip(ahead) {
                    add_run(avx512, block, run, (ahead, group), &mut totals);
                }
                for (totals, outputs) in totals.iter().zip(outputs.chunks_mut(width)) {
                    let outputs = outputs[own.clone()].as_chunks_mut::<LANES>().0;
                    for k in 0..VECTORS {
                        let [scale, bias] =
                            [&scales[k], &biases[k]].map(|values| f32x16::load_array_ref(avx512, values));
                        totals[k].mul_add(scale, bias).store_array(&mut outputs[k]);
                    }
                }
            }
        }
    }
);
