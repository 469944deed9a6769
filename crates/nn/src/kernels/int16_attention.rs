//! Attention in 16-bit integers, of which x86 processors multiply twice as many at a time as of floats.

use super::HEAD_WIDTH;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16};
use polycone_simd::kernel;

const LANES: usize = 16;
/// The queries that are answered together. Their sums fill AVX2's registers.
const QUERIES: usize = 6;
const HEAD_PAIRS: usize = HEAD_WIDTH / 2;
/// The largest query or key, so that a head's sum of products stays within 32 bits.
const MAX_KEY: f32 = 5700.0;
/// The largest value, and the sum of a query's weights.
const FULL: f32 = i16::MAX as f32;
/// Adding this to a float of a far smaller size leaves it, rounded, in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;
/// `2^x` for `x` within ±½, to two parts in a thousand.
const POWER_OF_TWO: [f32; 3] = [1.000_443, 0.703_448, 0.238_429];
/// Keys that fall short of the best by more than so many halvings get a weight of next to nothing.
const MAX_HALVINGS: f32 = 30.0;
/// The halvings in a unit of a query's product with a key.
const HALVINGS_PER_UNIT: f32 = std::f32::consts::LOG2_E / HEAD_WIDTH.isqrt() as f32;

/// Two neighbouring terms of a sum.
type Pair = [i16; 2];

kernel! {
    /// The values as integers of a size up to `max`, and their scale.
    fn quantize(values: &[f32], max: f32) -> (Vec<i16>, f32) = |_simd| {
        // The bits of sizes are in the same order as the sizes.
        let largest = values.iter().fold(f32::EPSILON.to_bits(), |largest, value| largest.max(value.abs().to_bits()));
        let largest = f32::from_bits(largest);
        let factor = max / largest;
        let mut quantized = vec![0; values.len()];
        for (quantized, value) in quantized.iter_mut().zip(values) {
            *quantized = (value * factor + ROUNDER).to_bits() as i16;
        }
        (quantized, largest / max)
    }
}

/// Each row's product with each of the [`LANES`] columns of so many blocks.
#[inline(always)]
fn products<S: Simd, const BLOCKS: usize>(
    simd: S,
    mut rows: [&[Pair]; QUERIES],
    mut blocks: [&[[Pair; LANES]]; BLOCKS],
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
            let pair: i16x32<S> = i32x16::splat(simd, bytemuck::cast(row[j])).bitcast();
            for (sum, block) in sums.iter_mut().zip(blocks) {
                *sum += pair.pairwise_dot_product(i16x32::from_slice(simd, block[j].as_flattened()));
            }
        }
    }
    sums
}

/// Two to each `power`, which is not positive.
#[inline(always)]
fn exp2<S: Simd>(power: f32x16<S>) -> f32x16<S> {
    let power = power.max(-MAX_HALVINGS);
    let whole = power + ROUNDER;
    let part = power - (whole - ROUNDER);
    let of_part = part.mul_add(part.mul_add(POWER_OF_TWO[2], POWER_OF_TWO[1]), POWER_OF_TWO[0]);
    let exponent = whole.bitcast::<i32x16<S>>() << (f32::MANTISSA_DIGITS - 1);
    (of_part.bitcast::<i32x16<S>>() + exponent).bitcast()
}

/// Sets the `weights` of keys with these `scores`, which are overwritten, so that they add up to [`FULL`].
#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &mut [[f32; LANES]], weights: &mut [Pair]) {
    let mut best = f32x16::splat(simd, f32::MIN);
    for score in &*scores {
        best = best.max(f32x16::load_array_ref(simd, score));
    }
    let best = f32x16::splat(simd, best.reduce_max());
    let mut sums = f32x16::splat(simd, 0.0);
    for place in &mut *scores {
        let weight = exp2(f32x16::load_array_ref(simd, place) - best);
        weight.store_array(place);
        sums += weight;
    }
    let factor = (FULL - 1.0) / sums.reduce_sum();
    for (place, weights) in scores.iter().zip(weights.as_flattened_mut().as_chunks_mut::<LANES>().0) {
        let shares = f32x16::load_array_ref(simd, place) * factor;
        let (low, high) = shares.round_ties_even().to_int::<i32x16<S>>().split();
        low.saturating_narrow(high).store_array(weights);
    }
}

/// One head's keys and values, as the columns of [`products`]. Tokens are made up to whole blocks with zeros.
struct Head {
    keys: Vec<[[Pair; LANES]; HEAD_PAIRS]>,
    values: [Vec<[Pair; LANES]>; HEAD_WIDTH / LANES],
}

impl Head {
    fn new(blocks: usize) -> Self {
        let values = std::array::from_fn(|_| vec![[[0; 2]; LANES]; blocks * LANES / 2]);
        Self { keys: vec![[[[0; 2]; LANES]; HEAD_PAIRS]; blocks], values }
    }

    #[inline(always)]
    fn fill(&mut self, keys: &[i16], values: &[i16], width: usize) {
        for (token, key) in keys.chunks(width).enumerate() {
            for (columns, &pair) in self.keys[token / LANES].iter_mut().zip(key[..HEAD_WIDTH].as_chunks().0) {
                columns[token % LANES] = pair;
            }
        }
        for (pair, tokens) in values.chunks(2 * width).enumerate() {
            let first = tokens[..HEAD_WIDTH].as_chunks::<LANES>().0;
            let second = tokens.get(width..width + HEAD_WIDTH).unwrap_or(&[0; HEAD_WIDTH]).as_chunks::<LANES>().0;
            for ((columns, first), second) in self.values.iter_mut().zip(first).zip(second) {
                columns[pair] = std::array::from_fn(|k| [first[k], second[k]]);
            }
        }
    }
}

/// Works on so many blocks of columns at a time.
#[inline(always)]
fn attend_by<S: Simd, const BLOCKS: usize>(simd: S, inputs: [&[f32]; 3], width: usize, attended: &mut [f32]) {
    let (queries, query_scale) = quantize(inputs[0], MAX_KEY);
    let (keys, key_scale) = quantize(inputs[1], MAX_KEY);
    let (values, value_scale) = quantize(inputs[2], FULL);
    let to_halvings = query_scale * key_scale * HALVINGS_PER_UNIT;
    let count = queries.len() / width;
    let used = count.div_ceil(LANES);
    let mut head = Head::new(used.next_multiple_of(BLOCKS));
    let mut scores: [_; QUERIES] = std::array::from_fn(|_| vec![[0.0; LANES]; head.keys.len()]);
    let mut weights: [_; QUERIES] = std::array::from_fn(|_| vec![[0; 2]; head.values[0].len()]);
    for start in (0..width).step_by(HEAD_WIDTH) {
        head.fill(&keys[start..], &values[start..], width);
        for (group, out) in attended.chunks_mut(QUERIES * width).enumerate() {
            // A short last group repeats its last query.
            let query = |k: usize| queries[(group * QUERIES + k).min(count - 1) * width + start..].as_chunks().0;
            let queries = std::array::from_fn(query);
            for (at, keys) in head.keys.as_chunks::<BLOCKS>().0.iter().enumerate() {
                let sums = products(simd, queries, keys.each_ref().map(|block| block.as_slice()));
                for (sums, scores) in sums.iter().zip(&mut scores) {
                    for (sum, scores) in sums.iter().zip(&mut scores.as_chunks_mut::<BLOCKS>().0[at]) {
                        (sum.to_float::<f32x16<S>>() * to_halvings).store_array(scores);
                    }
                }
            }
            for (scores, weights) in scores.iter_mut().zip(&mut weights) {
                scores[..used].as_flattened_mut()[count..].fill(f32::MIN);
                softmax(simd, &mut scores[..used], weights);
            }
            for (at, values) in head.values.as_chunks::<BLOCKS>().0.iter().enumerate() {
                let values = values.each_ref().map(|block| &block[..count.div_ceil(2)]);
                let sums = products(simd, weights.each_ref().map(Vec::as_slice), values);
                for (sums, out) in sums.iter().zip(out.chunks_mut(width)) {
                    let out = &mut out[start..].as_chunks_mut::<LANES>().0.as_chunks_mut::<BLOCKS>().0[at];
                    for (sum, out) in sums.iter().zip(out) {
                        (sum.to_float::<f32x16<S>>() * (value_scale / FULL)).store_array(out);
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
