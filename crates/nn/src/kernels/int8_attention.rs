//! Attention in bytes, of which x86 processors multiply up to four times as many at a time as of floats.
//!
//! Keys are centred before they are quantised, which softmax cannot see, as in SageAttention (Zhang and others, 2025).
//! So are values. A query's weights are bytes up to that of its best key. Most of them are then under one, and they are
//! dithered, or their sum would be lost.

use super::HEAD_WIDTH;
use super::quads::{MAX_SIGNED, QUAD, add_products, interleaved};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i8x64, i16x32, i32x16};
use polycone_simd::kernel;

const LANES: usize = 16;
/// The queries that are answered together. Their sums fill AVX2's registers.
const QUERIES: usize = 6;
/// Keys are made up to whole chunks of so many, whose weights fill a vector.
const CHUNK: usize = QUAD * LANES;
const MAX_KEY: f32 = i8::MAX as f32;
/// Keys are unsigned, with this added. That adds the same to all of a query's scores.
const KEY_ZERO_POINT: u8 = 128;
/// Adding this to a float of a far smaller size leaves it, rounded, in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;
/// The weight of a query's best key.
const FULL: f32 = u8::MAX as f32;
/// Keys that fall short of the best by far get this weight, which no dither lifts to one.
const NO_WEIGHT: f32 = 1e-4;
/// Multiples of the golden ratio spread most evenly between two whole numbers.
const DITHER_STEP: f32 = 0.618_034;
const MAX_DITHER: f32 = 0.999;
/// The score of the keys that only fill a chunk.
const NO_SCORE: i32 = i32::MIN / 2;
/// Taking one from a float's exponent halves it. Taking a share of one gives that share of a halving, to within ±3%
/// (Schraudolph, 1999).
const BITS_PER_HALVING: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32;
/// The halvings in a unit of a query's product with a key.
const HALVINGS_PER_UNIT: f32 = std::f32::consts::LOG2_E / HEAD_WIDTH.isqrt() as f32;

/// Four neighbouring terms of a sum, as bytes.
type Quad = i32;
/// One head's channels.
type Channels<S> = [f32x16<S>; QUAD];

#[inline(always)]
fn channels<S: Simd>(simd: S, token: &[f32]) -> Channels<S> {
    let parts = token[..HEAD_WIDTH].as_chunks::<LANES>().0;
    std::array::from_fn(|k| f32x16::load_array_ref(simd, &parts[k]))
}

/// The middle of each channel's values, and how far they reach from it.
#[inline(always)]
fn ranges<S: Simd>(simd: S, tokens: &[f32], width: usize) -> [Channels<S>; 2] {
    let [mut low, mut high] = [channels(simd, tokens); 2];
    for token in tokens.chunks(width) {
        for (k, values) in channels(simd, token).into_iter().enumerate() {
            low[k] = low[k].min(values);
            high[k] = high[k].max(values);
        }
    }
    for (low, high) in low.iter_mut().zip(&mut high) {
        (*low, *high) = ((*high + *low) * 0.5, ((*high - *low) * 0.5).max(f32::EPSILON));
    }
    [low, high]
}

#[inline(always)]
fn largest<S: Simd>([a, b, c, d]: Channels<S>) -> f32 {
    a.abs().max(b.abs()).max(c.abs().max(d.abs())).reduce_max().max(f32::EPSILON)
}

/// The channels times a `factor`, as signed bytes.
#[inline(always)]
fn bytes<S: Simd>(simd: S, channels: Channels<S>, factor: f32) -> i8x64<S> {
    let mut rounded = [i32x16::splat(simd, 0); QUAD];
    for (rounded, values) in rounded.iter_mut().zip(channels) {
        *rounded = (values * factor).round_ties_even().to_int();
    }
    let low: i16x32<S> = rounded[0].saturating_narrow(rounded[1]);
    low.saturating_narrow(rounded[2].saturating_narrow(rounded[3]))
}

/// Each row's product with each of the [`LANES`] columns of so many blocks. Either the rows or the blocks are signed.
#[inline(always)]
fn products<S: Simd, const BLOCKS: usize, const SIGNED_ROWS: bool>(
    simd: S,
    mut rows: [&[Quad]; QUERIES],
    mut blocks: [&[i32x16<S>]; BLOCKS],
) -> [[i32x16<S>; BLOCKS]; QUERIES] {
    // Equal lengths spare the loop its checks.
    let depth = blocks[0].len();
    for row in &mut rows {
        *row = &row[..depth];
    }
    for block in &mut blocks {
        *block = &block[..depth];
    }
    let mut sums = [[i32x16::splat(simd, 0); BLOCKS]; QUERIES];
    for j in 0..depth {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let of_row = i32x16::splat(simd, row[j]);
            for (sum, block) in sums.iter_mut().zip(blocks) {
                let (unsigned, signed) = if SIGNED_ROWS { (block[j], of_row) } else { (of_row, block[j]) };
                *sum = add_products(simd, *sum, unsigned, signed);
            }
        }
    }
    sums
}

/// Sets the `weights` of keys with these `scores`, a unit of which is so many `halvings`, and gives their sum.
#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &[i32x16<S>], halvings: f32, dither: &[f32], weights: &mut [Quad]) -> i32 {
    let scores = scores.as_chunks::<QUAD>().0;
    let mut best = [i32x16::splat(simd, NO_SCORE); QUAD];
    for chunk in scores {
        for (best, scores) in best.iter_mut().zip(chunk) {
            *best = best.max(*scores);
        }
    }
    let best = best[0].max(best[1]).max(best[2].max(best[3])).reduce_max();
    let slope = f32x16::splat(simd, halvings * BITS_PER_HALVING);
    let mut sums = i32x16::splat(simd, 0);
    let dither = dither.as_chunks::<LANES>().0.as_chunks::<QUAD>().0;
    for ((chunk, dither), weights) in scores.iter().zip(dither).zip(weights.as_chunks_mut::<LANES>().0) {
        let mut whole = [sums; QUAD];
        for k in 0..QUAD {
            let shortfall: f32x16<S> = (chunk[k] - best).to_float();
            let bits = shortfall.mul_add(slope, FULL.to_bits() as f32).max(NO_WEIGHT.to_bits() as f32);
            let weight: f32x16<S> = bits.to_int::<i32x16<S>>().bitcast();
            whole[k] = (weight + f32x16::load_array_ref(simd, &dither[k])).to_int();
        }
        sums += (whole[0] + whole[1]) + (whole[2] + whole[3]);
        interleaved(whole).store_array(weights);
    }
    sums.reduce_sum()
}

/// One head's keys and values, as the columns of [`products`].
struct Head<S: Simd> {
    keys: Vec<[i32x16<S>; HEAD_WIDTH / QUAD]>,
    /// A quad has the tokens that [`softmax`] puts together: those of a chunk that lie [`LANES`] apart.
    values: [Vec<i32x16<S>>; HEAD_WIDTH / LANES],
}

impl<S: Simd> Head<S> {
    fn new(zeros: i32x16<S>, tokens: usize) -> Self {
        let values = std::array::from_fn(|_| vec![zeros; tokens / QUAD]);
        Self { keys: vec![[zeros; HEAD_WIDTH / QUAD]; tokens / LANES], values }
    }

    /// Gives what 1 stands for.
    #[inline(always)]
    fn set_keys(&mut self, simd: S, keys: &[f32], width: usize) -> f32 {
        let [middles, reaches] = ranges(simd, keys, width);
        let factor = MAX_KEY / largest(reaches);
        for (token, key) in keys.chunks(width).enumerate() {
            let mut key = channels(simd, key);
            for (values, middles) in key.iter_mut().zip(middles) {
                *values -= middles;
            }
            let quads: i32x16<S> = (bytes(simd, key, factor) ^ KEY_ZERO_POINT as i8).bitcast();
            for (columns, &quad) in self.keys[token / LANES].iter_mut().zip(quads.as_slice()) {
                columns[token % LANES] = quad;
            }
        }
        factor.recip()
    }

    /// Gives what 0 stands for in each channel, and what 1 adds to that.
    #[inline(always)]
    fn set_values(&mut self, simd: S, values: &[f32], width: usize) -> [Channels<S>; 2] {
        let [middles, mut scales] = ranges(simd, values, width);
        let last = values.len().div_ceil(width) - 1;
        for (part, quads) in self.values.iter_mut().enumerate() {
            scales[part] /= MAX_SIGNED;
            let factors = f32x16::splat(simd, 1.0) / scales[part];
            for (at, quads) in quads.iter_mut().enumerate() {
                let mut rounded = [i32x16::splat(simd, 0); QUAD];
                for (k, rounded) in rounded.iter_mut().enumerate() {
                    let token = (at / LANES * CHUNK + k * LANES + at % LANES).min(last);
                    let own = f32x16::from_slice(simd, &values[token * width + part * LANES..][..LANES]);
                    *rounded = ((own - middles[part]) * factors + ROUNDER).bitcast();
                }
                *quads = interleaved(rounded);
            }
        }
        [middles, scales]
    }
}

/// Works on so many blocks of columns at a time.
#[inline(always)]
fn attend_by<S: Simd, const BLOCKS: usize>(simd: S, inputs: [&[f32]; 3], width: usize, attended: &mut [f32]) {
    let [queries, keys, values] = inputs;
    let count = queries.len() / width;
    let padded = count.next_multiple_of(CHUNK);
    let dither = Vec::from_iter((0..padded).map(|key| MAX_DITHER * (key as f32 * DITHER_STEP).fract()));
    let zeros = i32x16::splat(simd, 0);
    let mut head = Head::new(zeros, padded);
    let mut scores: [_; QUERIES] = std::array::from_fn(|_| vec![zeros; padded / LANES]);
    let mut weights: [_; QUERIES] = std::array::from_fn(|_| vec![0; padded / QUAD]);
    let is_padding = |block: usize| i32x16::from_fn(simd, |k| (block * LANES + k) as i32).simd_ge(count as i32);
    let padding = Vec::from_iter((count / LANES..padded / LANES).map(is_padding));
    for start in (0..width).step_by(HEAD_WIDTH) {
        let key_scale = head.set_keys(simd, &keys[start..], width);
        let [middles, value_scales] = head.set_values(simd, &values[start..], width);
        for (queries, out) in queries.chunks(QUERIES * width).zip(attended.chunks_mut(QUERIES * width)) {
            let mut quantized = [[0; HEAD_WIDTH / QUAD]; QUERIES];
            let mut halvings = [0.0; QUERIES];
            for (k, query) in queries.chunks(width).enumerate() {
                let query = channels(simd, &query[start..]);
                let factor = MAX_SIGNED / largest(query);
                bytes(simd, query, factor).bitcast::<i32x16<S>>().store_array(&mut quantized[k]);
                halvings[k] = key_scale * HALVINGS_PER_UNIT / factor;
            }
            let queries = quantized.each_ref().map(|query| query.as_slice());
            for (at, keys) in head.keys.as_chunks::<BLOCKS>().0.iter().enumerate() {
                let sums = products::<S, BLOCKS, true>(simd, queries, keys.each_ref().map(|block| block.as_slice()));
                for (sums, scores) in sums.iter().zip(&mut scores) {
                    scores.as_chunks_mut::<BLOCKS>().0[at] = *sums;
                }
            }
            let mut shares = [0.0; QUERIES];
            for k in 0..QUERIES {
                for (scores, &is_padding) in scores[k][count / LANES..].iter_mut().zip(&padding) {
                    *scores = is_padding.select(i32x16::splat(simd, NO_SCORE), *scores);
                }
                shares[k] = (softmax(simd, &scores[k], halvings[k], &dither, &mut weights[k]) as f32).recip();
            }
            let weights = weights.each_ref().map(Vec::as_slice);
            for (at, values) in head.values.as_chunks::<BLOCKS>().0.iter().enumerate() {
                let sums = products::<S, BLOCKS, false>(simd, weights, values.each_ref().map(Vec::as_slice));
                for ((sums, share), out) in sums.iter().zip(shares).zip(out.chunks_mut(width)) {
                    for (part, sum) in (at * BLOCKS..).zip(sums) {
                        let mean = sum.to_float::<f32x16<S>>() * share;
                        mean.mul_add(value_scales[part], middles[part])
                            .store_array(&mut out[start..].as_chunks_mut().0[part]);
                    }
                }
            }
        }
    }
}

kernel! {
    /// Writes each token's mean of the values, weighted by softmax over its query's products with the keys, head by
    /// head. The `inputs` are the queries, the keys and the values, each with rows of `width` channels.
    pub fn attend(inputs: [&[f32]; 3], width: usize, attended: &mut [f32]) = |simd| {
        if polycone_simd::has_wide_registers(simd) {
            attend_by::<S, { HEAD_WIDTH / LANES }>(simd, inputs, width, attended);
        } else {
            attend_by::<S, 1>(simd, inputs, width, attended);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_same_means() {
        let mut rng = fastrand::Rng::with_seed(0);
        let width = 2 * HEAD_WIDTH;
        for count in [1, 17, 64, 101] {
            let inputs = [(); 3].map(|()| Vec::from_iter((0..count * width).map(|_| 3.0 * (rng.f32() - 0.4))));
            let means = crate::testing::instruction_sets().map(|level| {
                let mut means = vec![0.0; count * width];
                attend::at(level, inputs.each_ref().map(Vec::as_slice), width, &mut means);
                means
            });
            for other in &means[1..] {
                assert!(other.iter().zip(&means[0]).all(|(other, first)| (other - first).abs() < 1e-3));
            }
        }
    }
}
