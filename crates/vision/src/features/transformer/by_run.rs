//! Products of bytes for AVX2, which sums them twice as fast in 16 bits as in 32.
//!
//! A token is cut into runs, each with a scale of its own. A lane sums half of a run's products, and that sum is at
//! most the length of its inputs times the length of its weights. The scale keeps this within 16 bits. Inputs are
//! stored plus [`ZERO`], so partial sums may wrap round, but a lane starts at minus all that this adds.

use super::weights::ByteWeights;
use fearless_simd::prelude::*;
use fearless_simd::{Avx2, f32x8, i8x32, i16x16, u8x32};
use std::arch::x86_64::*;

/// The inputs in a run.
const RUN: usize = 128;
/// The inputs that one instruction takes for each output: a pair for each of two lanes.
const QUAD: usize = 4;
const QUADS: usize = RUN / QUAD;
/// The outputs in a vector.
const ACROSS: usize = 8;
/// So many vectors of outputs, for so many tokens, fill the registers.
const VECTORS: usize = 2;
const TOKENS: usize = 6;
const PANEL: usize = VECTORS * ACROSS;
/// The byte that stands for an input of zero.
const ZERO: i16 = 128;
/// Rounding a lane's inputs lengthens them by at most `√(RUN / 2) / 2`.
const ROUNDING_LENGTH: f32 = 4.0;

/// A panel's weights for one run.
struct Weights {
    quads: [[i8x32<Avx2>; VECTORS]; QUADS],
    starts: [i16x16<Avx2>; VECTORS],
}

/// One run of some tokens.
#[derive(Clone)]
struct Inputs {
    bytes: [[u8; RUN]; TOKENS],
    scales: [f32; TOKENS],
}

pub struct ByRun {
    avx2: Avx2,
    /// Panel by panel, and run by run.
    weights: Vec<Weights>,
    lengths: Vec<f32>,
    scales: Vec<f32>,
    biases: Vec<f32>,
}

/// The weights of one of an output's two lanes.
fn lane(run: &[i8], lane: usize) -> impl Iterator<Item = i16> {
    run.as_chunks::<QUAD>().0.iter().flat_map(move |quad| [quad[2 * lane].into(), quad[2 * lane + 1].into()])
}

/// For each run, the most length that a lane's inputs may have, in steps.
pub fn lengths(steps: &[i8], inputs: usize) -> Vec<f32> {
    let mut lengths = vec![f32::from(i8::MAX); inputs / RUN];
    for row in steps.chunks(inputs) {
        for (run, length) in row.chunks(RUN).zip(&mut lengths) {
            for own in [lane(run, 0), lane(run, 1)] {
                let squares: i32 = own.map(|weight| i32::from(weight * weight)).sum();
                *length = length.min(f32::from(i16::MAX) / (squares as f32).sqrt() - ROUNDING_LENGTH);
            }
        }
    }
    lengths
}

impl ByRun {
    pub fn takes(inputs: usize, outputs: usize) -> bool {
        inputs.is_multiple_of(RUN) && outputs.is_multiple_of(PANEL)
    }

    pub fn new(avx2: Avx2, ByteWeights { steps, scales }: ByteWeights, biases: Vec<f32>) -> Self {
        let inputs = steps.len() / biases.len();
        let lengths = lengths(&steps, inputs);
        let mut weights = Vec::new();
        for panel in steps.chunks(PANEL * inputs) {
            for run in 0..lengths.len() {
                let rows: [&[i8]; PANEL] = std::array::from_fn(|output| &panel[output * inputs + run * RUN..][..RUN]);
                let rows = rows.as_chunks::<ACROSS>().0;
                let quad = |quad: usize, vector: usize| {
                    let own = rows[vector].map(|row| row.as_chunks::<QUAD>().0[quad]);
                    i8x32::from_slice(avx2, own.as_flattened())
                };
                let start = |vector: usize, k: usize| lane(rows[vector][k / 2], k % 2).sum::<i16>().wrapping_mul(-ZERO);
                weights.push(Weights {
                    quads: std::array::from_fn(|k| std::array::from_fn(|vector| quad(k, vector))),
                    starts: std::array::from_fn(|vector| i16x16::from_fn(avx2, |k| start(vector, k))),
                });
            }
        }
        Self { avx2, weights, lengths, scales, biases }
    }

    pub fn apply(&self, tokens: &[f32], out: &mut [f32]) {
        let runs = self.lengths.len();
        let blank = Inputs { bytes: [[0; RUN]; TOKENS], scales: [0.0; TOKENS] };
        let mut inputs = vec![blank; (tokens.len() / (runs * RUN)).div_ceil(TOKENS) * runs];
        for (tokens, group) in tokens.as_chunks::<RUN>().0.chunks(TOKENS * runs).zip(inputs.chunks_mut(runs)) {
            for (run, (own, &length)) in group.iter_mut().zip(&self.lengths).enumerate() {
                round_run(self.avx2, &tokens[run..], runs, length, own);
            }
        }
        multiply(self.avx2, self, &inputs, out);
    }
}

fearless_simd::kernel!(
    /// The length of a run's longer lane. Half of the squares are added to the other half, over and over.
    #[inline]
    fn longer_lane(avx2: Avx2, run: &[f32; RUN]) -> f32 {
        let square =
            |k: usize| f32x8::from_slice(avx2, &run[8 * k..][..8]) * f32x8::from_slice(avx2, &run[8 * k..][..8]);
        let of_two = |k: usize| square(k) + square(k + 8);
        let of_four = |k: usize| of_two(k) + of_two(k + 4);
        let of_eight = |k: usize| of_four(k) + of_four(k + 2);
        let (low, high) = (of_eight(0) + of_eight(1)).split();
        let squares = low + high;
        (squares[0] + squares[1]).max(squares[2] + squares[3]).sqrt().max(f32::EPSILON)
    }
);

fearless_simd::kernel!(
    /// Rounds one run in every `stride`, so that its longer lane has this `length`.
    fn round_run(avx2: Avx2, runs: &[[f32; RUN]], stride: usize, length: f32, inputs: &mut Inputs) {
        let mut sizes = [length; TOKENS];
        for (values, size) in runs.iter().step_by(stride).zip(&mut sizes) {
            *size = longer_lane(avx2, values);
        }
        inputs.scales = sizes.map(|size| size / length);
        let factors = sizes.map(|size| length / size);
        for ((values, factor), bytes) in runs.iter().step_by(stride).zip(factors).zip(&mut inputs.bytes) {
            for (values, bytes) in values.as_chunks::<32>().0.iter().zip(bytes.as_chunks_mut::<32>().0) {
                let steps = |k: usize| {
                    let values = f32x8::from_slice(avx2, &values[8 * k..][..8]);
                    _mm256_cvtps_epi32((values * factor + f32::from(ZERO)).into())
                };
                let packed =
                    _mm256_packus_epi16(_mm256_packs_epi32(steps(0), steps(1)), _mm256_packs_epi32(steps(2), steps(3)));
                let in_order = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
                u8x32::simd_from(avx2, in_order).store_array(bytes);
            }
        }
    }
);

fearless_simd::kernel!(
    /// Adds one run's products to the `totals`.
    #[inline]
    fn add_run(avx2: Avx2, weights: &Weights, inputs: &Inputs, totals: &mut [[f32x8<Avx2>; VECTORS]; TOKENS]) {
        let mut sums = [weights.starts; TOKENS];
        for (pair, quads) in weights.quads.as_chunks::<2>().0.iter().enumerate() {
            for (k, quad) in quads.iter().enumerate() {
                for (sums, bytes) in sums.iter_mut().zip(&inputs.bytes) {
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
                totals[token][vector] += sum * inputs.scales[token];
            }
        }
    }
);

fearless_simd::kernel!(
    fn multiply(avx2: Avx2, layer: &ByRun, inputs: &[Inputs], out: &mut [f32]) {
        let runs = layer.lengths.len();
        let outputs = layer.biases.len();
        for (panel, weights) in layer.weights.chunks(runs).enumerate() {
            let own = panel * PANEL..(panel + 1) * PANEL;
            let [scales, biases] = [&layer.scales, &layer.biases].map(|all| all[own.clone()].as_chunks::<ACROSS>().0);
            for (inputs, out) in inputs.chunks(runs).zip(out.chunks_mut(TOKENS * outputs)) {
                let mut totals = [[f32x8::splat(avx2, 0.0); VECTORS]; TOKENS];
                for (weights, inputs) in weights.iter().zip(inputs) {
                    add_run(avx2, weights, inputs, &mut totals);
                }
                for (totals, out) in totals.iter().zip(out.chunks_mut(outputs)) {
                    let out = out[own.clone()].as_chunks_mut::<ACROSS>().0;
                    for k in 0..VECTORS {
                        let bias = f32x8::load_array_ref(avx2, &biases[k]);
                        (totals[k] * f32x8::load_array_ref(avx2, &scales[k]) + bias).store_array(&mut out[k]);
                    }
                }
            }
        }
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_near_the_plain_ones_even_for_tokens_that_match_the_weights() {
        let Some(avx2) = fearless_simd::Level::new().as_avx2() else {
            return eprintln!("skipped: no AVX2");
        };
        let mut rng = fastrand::Rng::with_seed(0);
        let [inputs, outputs] = [3 * RUN, 2 * PANEL];
        let mut steps = Vec::from_iter((0..outputs * inputs).map(|_| rng.i8(-63..=63)));
        steps[..inputs].fill(63);
        steps[inputs..2 * inputs].fill(-63);
        let mut tokens = Vec::from_iter(steps[..5 * inputs].iter().map(|&step| f32::from(step) / 63.0));
        tokens.extend((0..8 * inputs).map(|at| if at % 100 == 0 { 9.0 } else { rng.f32() - 0.5 }));
        tokens.extend(vec![0.0; inputs]);

        let layer =
            ByRun::new(avx2, ByteWeights { steps: steps.clone(), scales: vec![0.5; outputs] }, vec![3.0; outputs]);
        let mut out = vec![0.0; tokens.len() / inputs * outputs];
        layer.apply(&tokens, &mut out);
        for (token, out) in tokens.chunks(inputs).zip(out.chunks(outputs)) {
            for (weights, &found) in steps.chunks(inputs).zip(out) {
                let weights = Vec::from_iter(weights.iter().map(|&step| 0.5 * f32::from(step)));
                let plain = 3.0 + token.iter().zip(&weights).map(|(x, weight)| x * weight).sum::<f32>();
                let lengths = polycone_learn::kernels::norm(token) * polycone_learn::kernels::norm(&weights);
                assert!((found - plain).abs() <= 0.05 * lengths, "{found} and {plain}");
            }
        }
    }
}
