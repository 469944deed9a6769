//! Products of bytes for AVX-512, where one instruction adds four of them to each 32-bit sum. Each token has one scale.

use super::byte_rows::ByteRows;
use super::weights::ByteWeights;
use fearless_simd::prelude::*;
use fearless_simd::{Avx512, f32x16, i8x64, i32x16};
use polycone_learn::kernels;
use std::arch::x86_64::{__m512i, _mm512_dpbusd_epi32, _mm512_set1_epi32, _mm512_setzero_si512};

/// The inputs that one instruction takes for each output.
const QUAD: usize = 4;
/// The outputs in a vector.
const ACROSS: usize = 16;
/// So many vectors of outputs, for so many tokens, fill the registers.
const VECTORS: usize = 4;
const TOKENS: usize = 6;
const PANEL: usize = VECTORS * ACROSS;

/// A panel's weights for four inputs.
type Quad = [i8x64<Avx512>; VECTORS];

pub struct ByQuad {
    avx512: Avx512,
    inputs: usize,
    /// Panel by panel.
    quads: Vec<Quad>,
    /// The sum of each output's weights, in steps.
    totals: Vec<i32>,
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl ByQuad {
    pub fn takes(inputs: usize, outputs: usize) -> bool {
        inputs.is_multiple_of(QUAD) && outputs.is_multiple_of(PANEL)
    }

    pub fn new(avx512: Avx512, ByteWeights { steps, scales }: ByteWeights, biases: Vec<f32>) -> Self {
        let inputs = steps.len() / biases.len();
        let rows = Vec::from_iter(steps.chunks(inputs).map(|row| row.as_chunks::<QUAD>().0));
        let mut quads = Vec::new();
        for panel in rows.as_chunks::<ACROSS>().0.as_chunks::<VECTORS>().0 {
            for quad in 0..inputs / QUAD {
                quads.push(panel.map(|rows| i8x64::from_slice(avx512, rows.map(|row| row[quad]).as_flattened())));
            }
        }
        let totals = steps.chunks(inputs).map(|row| row.iter().copied().map(i32::from).sum()).collect();
        Self { avx512, inputs, quads, totals, scales, biases }
    }

    pub fn apply(&self, tokens: &[f32], out: &mut [f32]) {
        let mut rows = ByteRows::new(tokens, self.inputs);
        rows.bytes.resize(tokens.len().next_multiple_of(TOKENS * self.inputs), 0);
        multiply(self.avx512, self, &rows, out);
    }
}

fearless_simd::kernel!(
    /// The sums of a panel's products with so many tokens' bytes. It also prefetches a vector of `ahead` a quad.
    #[inline]
    fn products(avx512: Avx512, panel: &[Quad], bytes: &[u8], ahead: &[i8x64<Avx512>]) -> [[__m512i; VECTORS]; TOKENS] {
        let mut tokens = [&[][..]; TOKENS];
        for (k, token) in tokens.iter_mut().enumerate() {
            *token = &bytes.as_chunks::<QUAD>().0[k * panel.len()..][..panel.len()];
        }
        let mut sums = [[_mm512_setzero_si512(); VECTORS]; TOKENS];
        for (at, (quad, ahead)) in panel.iter().zip(&ahead[..panel.len()]).enumerate() {
            kernels::prefetch(ahead.as_slice());
            for (sums, token) in sums.iter_mut().zip(tokens) {
                let four = _mm512_set1_epi32(i32::from_ne_bytes(token[at]));
                for (sum, &weights) in sums.iter_mut().zip(quad) {
                    *sum = _mm512_dpbusd_epi32(*sum, four, weights.into());
                }
            }
        }
        sums
    }
);

fearless_simd::kernel!(
    fn multiply(avx512: Avx512, layer: &ByQuad, rows: &ByteRows, out: &mut [f32]) {
        let outputs = layer.biases.len();
        let panels = layer.quads.chunks(layer.inputs / QUAD);
        for (panel, (quads, next)) in panels.clone().zip(panels.cycle().skip(1)).enumerate() {
            let own = panel * PANEL..(panel + 1) * PANEL;
            let totals = layer.totals[own.clone()].as_chunks::<ACROSS>().0;
            let [scales, biases] = [&layer.scales, &layer.biases].map(|all| all[own.clone()].as_chunks::<ACROSS>().0);
            let groups = rows.bytes.chunks(TOKENS * layer.inputs).zip(out.chunks_mut(TOKENS * outputs));
            for (group, (bytes, out)) in groups.enumerate() {
                // The weights outgrow the cache, so the first groups each fetch a part of the next panel.
                let ahead = next.as_flattened().chunks(quads.len()).nth(group).unwrap_or(quads.as_flattened());
                let sums = products(avx512, quads, bytes, ahead);
                for (token, (sums, out)) in (group * TOKENS..).zip(sums.iter().zip(out.chunks_mut(outputs))) {
                    let out = out[own.clone()].as_chunks_mut::<ACROSS>().0;
                    for k in 0..VECTORS {
                        let of_zero = i32x16::load_array_ref(avx512, &totals[k]) * i32::from(rows.zeros[token]);
                        let sum: f32x16<_> = (i32x16::simd_from(avx512, sums[k]) - of_zero).to_float();
                        let scaled = sum * rows.scales[token] * f32x16::load_array_ref(avx512, &scales[k]);
                        (scaled + f32x16::load_array_ref(avx512, &biases[k])).store_array(&mut out[k]);
                    }
                }
            }
        }
    }
);

#[cfg(test)]
mod tests {
    use super::super::by_token::ByToken;
    use super::*;

    #[test]
    fn it_equals_the_general_products() {
        let Some(avx512) = fearless_simd::Level::new().as_avx512() else {
            return eprintln!("skipped: no AVX-512");
        };
        let mut rng = fastrand::Rng::with_seed(0);
        for [count, inputs, outputs] in [[1, QUAD, PANEL], [13, 100, 3 * PANEL], [TOKENS, 1536, PANEL]] {
            let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| rng.f32() - 0.3));
            let [tokens, weights, biases] = [count * inputs, outputs * inputs, outputs].map(&mut draw);
            let [mut found, mut general] = [(); 2].map(|()| vec![0.0; count * outputs]);
            ByQuad::new(avx512, ByteWeights::round(&weights, inputs), biases.clone()).apply(&tokens, &mut found);
            ByToken::new(ByteWeights::round(&weights, inputs), biases, inputs).apply(&tokens, &mut general);
            assert_eq!(found, general);
        }
    }
}
