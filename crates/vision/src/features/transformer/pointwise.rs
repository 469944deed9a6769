//! What a transformer does to each token alone, apart from its linear layers.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use polycone_learn::kernel;

const LANES: usize = 16;
/// What layer normalisation adds to a variance.
pub const NORM_EPSILON: f32 = 1e-6;
/// Within this of zero the normal distribution's function is `½ + x·p(x²)`, with the polynomial below. Beyond, it is 0
/// or 1. That makes GELU right to 0.0006.
pub const GELU_REACH: f32 = 3.75;
const GELU_POLYNOMIAL: [f32; 6] =
    [0.396_303_03, -0.062_383_34, 0.007_772_052_7, -6.052_148e-4, 2.600_867_8e-5, -4.668_144e-7];
/// It is taken at the nearest of so many steps a unit.
pub const GELU_STEPS: f32 = 4096.0;
/// Adding this to a float within reach, and taking it off again, rounds it to such a step.
const GELU_ROUNDER: f32 = (3 << 22) as f32 / GELU_STEPS;

/// Layer normalisation, of tokens whose width is a multiple of 16.
pub struct Norm {
    /// Each channel's factor,
    pub gains: Vec<f32>,
    /// and what is added to it.
    pub biases: Vec<f32>,
}

impl Norm {
    /// Makes `out` the normalised tokens.
    pub fn apply(&self, tokens: &[f32], out: &mut Vec<f32>) {
        out.resize(tokens.len(), 0.0);
        normalise(self, tokens, out);
    }
}

/// A token's mean, and one over its deviation. The sums are in doubles, so that their order does not show.
#[inline(always)]
fn standardising(token: &[f32]) -> (f32, f32) {
    let mut sums = [0.0; LANES];
    let mut squares = [0.0; LANES];
    for values in token.as_chunks::<LANES>().0 {
        for ((sum, square), &value) in sums.iter_mut().zip(&mut squares).zip(values) {
            *sum += f64::from(value);
            *square += f64::from(value) * f64::from(value);
        }
    }
    let [mean, mean_square] = [sums, squares].map(|lanes| lanes.iter().sum::<f64>() / token.len() as f64);
    let deviation = (mean_square - mean * mean + f64::from(NORM_EPSILON)).sqrt();
    (mean as f32, deviation.recip() as f32)
}

kernel! {
    fn normalise(norm: &Norm, tokens: &[f32], out: &mut [f32]) = |_simd| {
        let width = norm.gains.len();
        for (token, out) in tokens.chunks(width).zip(out.chunks_mut(width)) {
            let (mean, factor) = standardising(token);
            for (((out, value), gain), bias) in out.iter_mut().zip(token).zip(&norm.gains).zip(&norm.biases) {
                *out = (value - mean) * factor * gain + bias;
            }
        }
    }
}

/// The chance that a standard normal value is less.
#[inline(always)]
fn chance_below<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let near = (x.max(-GELU_REACH).min(GELU_REACH) + GELU_ROUNDER) - GELU_ROUNDER;
    let mut sum = f32x16::splat(simd, GELU_POLYNOMIAL[5]);
    for &coefficient in GELU_POLYNOMIAL[..5].iter().rev() {
        sum = sum.mul_add(near * near, coefficient);
    }
    near.mul_add(sum, 0.5)
}

kernel! {
    /// What GELU multiplies by at each step, from `−GELU_REACH` to `GELU_REACH`.
    pub fn gelu_table() -> Vec<f32> = |simd| {
        let last = (GELU_REACH * GELU_STEPS) as i32;
        (-last..=last).map(|step| chance_below(simd, f32x16::splat(simd, step as f32 / GELU_STEPS))[0]).collect()
    }
}

#[inline(always)]
fn gelu_of<S: Simd>(simd: S, values: &mut [f32; LANES]) {
    let x = f32x16::load_array_ref(simd, values);
    (x * chance_below(simd, x)).store_array(values);
}

kernel! {
    /// Multiplies each value by the chance that a standard normal one is less.
    pub fn gelu(values: &mut [f32]) = |simd| {
        let (whole, rest) = values.as_chunks_mut::<LANES>();
        for values in whole {
            gelu_of(simd, values);
        }
        let mut last = [0.0; LANES];
        last[..rest.len()].copy_from_slice(rest);
        gelu_of(simd, &mut last);
        rest.copy_from_slice(&last[..rest.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rten_simd::SimdUnaryOp;

    #[test]
    fn every_instruction_set_matches_the_definitions() {
        let values = Vec::from_iter((0..1001).map(|k| (k as f32 - 500.0) / 20.0));
        let mut exact = values.clone();
        rten_vecmath::Gelu {}.map_mut(&mut exact);
        let norm = Norm { gains: vec![2.0; 32], biases: vec![1.0; 32] };
        for level in crate::instruction_sets() {
            let mut fast = values.clone();
            gelu::at(level, &mut fast);
            assert!(fast.iter().zip(&exact).all(|(fast, exact)| (fast - exact).abs() < 6e-4));

            // Whole numbers from 0 to 31 have a variance of (32² − 1) / 12.
            normalise::at(level, &norm, &values[..64], &mut fast);
            let plain = |k: usize| 1.0 + 2.0 * ((k % 32) as f32 - 15.5) / (1023.0f32 / 12.0).sqrt();
            assert!((0..64).all(|k| (fast[k] - plain(k)).abs() < 1e-4));
        }
    }
}
