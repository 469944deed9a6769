//! The scheme of quantisation: symmetric, with a scale for each output's weights and for each run of a token.
//!
//! Activations are quantised as they come, in runs of [`RUN`] channels, so that an outlier coarsens only its own run.
//! The scale is set by what AVX2 needs, which sums int8 products twice as fast in 16 bits as in 32. There a run's
//! products are summed in two lanes, and by the Cauchy–Schwarz inequality a lane's sum is at most the length of its
//! activations times that of its weights. Each run is scaled up until this fills 16 bits, or a value fills 8.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16, u8x64};
use polycone_simd::kernel;

/// The channels of a token that share a scale.
pub const RUN: usize = 128;
/// The channels that one instruction takes for each output: the first two go to one lane, and the others to the other.
pub const QUAD: usize = 4;
/// The tokens that are multiplied together. Their sums fill the registers.
pub const TOKENS: usize = 6;
/// The byte that stands for an activation of zero.
pub const ZERO_POINT: u8 = 128;
/// Weights take seven bits. With eight, AVX2's sums of pairs of products would saturate.
const MAX_WEIGHT: f32 = 63.0;
/// No lane of weights is longer. Only the few evenly spread rows are, and they would coarsen every activation.
const MAX_WEIGHTS_LENGTH: f32 = 170.0;
/// Rounding a lane's activations lengthens them by at most `√(RUN / 2) / 2`.
const ROUNDING_LENGTH: f32 = 4.0;
const MAX_ACTIVATION: f32 = i8::MAX as f32;
const LANES: usize = 16;

/// A layer's weights in int8.
#[derive(Clone)]
pub struct QuantizedWeights {
    /// A row for each output.
    pub values: Vec<i8>,
    /// What 1 stands for in each row.
    pub scales: Vec<f32>,
}

impl QuantizedWeights {
    /// From rows of so many `inputs`.
    pub fn new(weights: &[f32], inputs: usize) -> Self {
        let mut quantized = Self { values: Vec::with_capacity(weights.len()), scales: Vec::new() };
        for row in weights.chunks(inputs) {
            let largest = row.iter().fold(f32::MIN_POSITIVE, |max, weight| max.max(weight.abs()));
            let longest = row.chunks(RUN).flat_map(lane_lengths).fold(0.0, f32::max);
            let scale = (largest / MAX_WEIGHT).max(longest / MAX_WEIGHTS_LENGTH);
            quantized.values.extend(row.iter().map(|weight| (weight / scale).round() as i8));
            quantized.scales.push(scale);
        }
        quantized
    }
}

fn lane_lengths(run: &[f32]) -> [f32; 2] {
    let mut squares = [0.0; 2];
    for (channel, weight) in run.iter().enumerate() {
        squares[channel % QUAD / 2] += weight * weight;
    }
    squares.map(f32::sqrt)
}

/// One output's weights, run by run.
pub type WeightRow<'a> = &'a [[i8; RUN]];

/// One run of a group of tokens. An activation is `scale · (byte − ZERO_POINT)`.
#[derive(Clone)]
pub struct Run {
    pub bytes: [[u8; RUN]; TOKENS],
    pub scales: [f32; TOKENS],
}

/// The weights that go to one of a run's two lanes.
pub fn lane(run: &[i8; RUN], lane: usize) -> impl Iterator<Item = i32> {
    run.as_chunks::<QUAD>().0.iter().flat_map(move |quad| [quad[2 * lane].into(), quad[2 * lane + 1].into()])
}

/// For each run, the greatest length that a lane of quantised activations may have.
pub fn max_lengths(rows: &[WeightRow<'_>]) -> Vec<f32> {
    let of_run = |run: usize| {
        let lanes = rows.iter().flat_map(|row| [lane(&row[run], 0), lane(&row[run], 1)]);
        let squares = lanes.map(|lane| lane.map(|weight| weight * weight).sum::<i32>()).max().unwrap_or(0);
        f32::from(i16::MAX) / (squares as f32).sqrt() - ROUNDING_LENGTH
    };
    (0..rows[0].len()).map(of_run).collect()
}

/// The finest scale at which a run's values fit 8 bits, and neither lane is longer than `max_length`.
#[inline(always)]
fn scale<S: Simd>(simd: S, run: &[f32; RUN], max_length: f32) -> f32 {
    let mut sums = f32x16::splat(simd, 0.0);
    let mut largest = sums;
    for values in run.as_chunks::<LANES>().0 {
        let values = f32x16::load_array_ref(simd, values);
        let squares = values * values;
        sums += squares;
        largest = largest.max(squares);
    }
    let (low, high) = sums.split();
    let (low, high) = (low + high).split();
    let quad = low + high;
    let for_length = (quad[0] + quad[1]).max(quad[2] + quad[3]) * max_length.powi(-2);
    let for_value = largest.reduce_max() * MAX_ACTIVATION.powi(-2);
    for_length.max(for_value).max(f32::MIN_POSITIVE).sqrt()
}

/// Writes `values · factor + ZERO_POINT`, rounded.
#[inline(always)]
fn round_run<S: Simd>(simd: S, values: &[f32; RUN], factor: f32, bytes: &mut [u8; RUN]) {
    for (values, bytes) in values.as_chunks::<LANES>().0.as_chunks::<4>().0.iter().zip(bytes.as_chunks_mut::<64>().0) {
        let mut rounded = [i32x16::splat(simd, 0); 4];
        for (rounded, values) in rounded.iter_mut().zip(values) {
            *rounded = (f32x16::load_array_ref(simd, values) * factor).round_ties_even().to_int();
        }
        let low: i16x32<S> = rounded[0].saturating_narrow(rounded[1]);
        let signed = low.saturating_narrow(rounded[2].saturating_narrow(rounded[3]));
        (signed.bitcast::<u8x64<S>>() ^ ZERO_POINT).store_array(bytes);
    }
}

kernel! {
    /// Quantises tokens of as many runs as there are `max_lengths`. The last group is filled up with zeros.
    pub fn tokens(tokens: &[[f32; RUN]], max_lengths: &[f32]) -> Vec<Run> = |simd| {
        let runs = max_lengths.len();
        let blank = Run { bytes: [[0; RUN]; TOKENS], scales: [0.0; TOKENS] };
        let mut quantized = vec![blank; (tokens.len() / runs).div_ceil(TOKENS) * runs];
        for (group, quantized) in tokens.chunks(TOKENS * runs).zip(quantized.chunks_mut(runs)) {
            for (run, (quantized, &max_length)) in quantized.iter_mut().zip(max_lengths).enumerate() {
                let values = group[run..].iter().step_by(runs);
                for (values, own_scale) in values.clone().zip(&mut quantized.scales) {
                    *own_scale = scale(simd, values, max_length);
                }
                for ((values, own_scale), bytes) in values.zip(quantized.scales).zip(&mut quantized.bytes) {
                    round_run(simd, values, own_scale.recip(), bytes);
                }
            }
        }
        quantized
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_rounds_to_the_nearest_value_within_the_length() {
        let mut rng = fastrand::Rng::with_seed(0);
        let max_lengths = [500.0, 60.0];
        let values = Vec::from_iter((0..7 * max_lengths.len()).map(|_| [(); RUN].map(|()| rng.f32().powi(5) - 0.1)));
        for level in crate::testing::instruction_sets() {
            let quantized = tokens::at(level, &values, &max_lengths);
            for (at, values) in values.iter().enumerate() {
                let (token, run) = (at / max_lengths.len(), at % max_lengths.len());
                let Run { bytes, scales } = &quantized[token / TOKENS * max_lengths.len() + run];
                let signed = bytes[token % TOKENS].map(|byte| (byte ^ ZERO_POINT) as i8);
                let errors = signed.iter().zip(values).map(|(&own, x)| f32::from(own) - x / scales[token % TOKENS]);
                assert!(errors.map(f32::abs).all(|error| error < 0.501));
                let [first, second] = [0, 1].map(|k| (lane(&signed, k).map(|x| x * x).sum::<i32>() as f32).sqrt());
                let spare_length = max_lengths[run] - first.max(second);
                assert!(spare_length > -ROUNDING_LENGTH);
                assert!(spare_length < ROUNDING_LENGTH || signed.contains(&i8::MAX));
            }
        }
    }
}
