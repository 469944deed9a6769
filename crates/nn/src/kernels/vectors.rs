//! Elementwise kernels, and those that normalise a vector.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use polycone_simd::kernel;

const LANES: usize = 16;

/// The sum of `value − centre`, or of its square.
#[inline(always)]
fn sum_about<S: Simd, const SQUARES: bool>(simd: S, values: &[f32], centre: f32) -> f32 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut sums = f32x16::splat(simd, 0.0);
    for values in whole {
        let offsets = f32x16::load_array_ref(simd, values) - centre;
        sums = if SQUARES { offsets.mul_add(offsets, sums) } else { offsets + sums };
    }
    let term = |value: &f32| if SQUARES { (value - centre) * (value - centre) } else { value - centre };
    sums.reduce_sum() + rest.iter().map(term).sum::<f32>()
}

kernel! {
    /// Adds `factor · values` to `sums`.
    pub fn add(values: &[f32], factor: f32, sums: &mut [f32]) = |_simd| {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum += factor * value;
        }
    }
}

kernel! {
    pub fn relu(values: &mut [f32]) = |_simd| {
        for value in values {
            *value = if *value < 0.0 { 0.0 } else { *value };
        }
    }
}

kernel! {
    /// Scales to unit length; zeros stay as they are.
    pub fn unit_length(values: &mut [f32]) = |simd| {
        let factor = 1.0 / sum_about::<S, true>(simd, values, 0.0).sqrt().max(1e-20);
        for value in values {
            *value *= factor;
        }
    }
}

kernel! {
    /// Standardises each token, and then applies each channel's gain and bias.
    pub fn layer_norm(tokens: &[f32], gains: &[f32], biases: &[f32], epsilon: f32, outputs: &mut [f32]) = |simd| {
        let width = gains.len();
        for (token, outputs) in tokens.chunks(width).zip(outputs.chunks_mut(width)) {
            let mean = sum_about::<S, false>(simd, token, 0.0) / width as f32;
            let variance = sum_about::<S, true>(simd, token, mean) / width as f32;
            let factor = 1.0 / (variance + epsilon).sqrt();
            for (((output, value), gain), bias) in outputs.iter_mut().zip(token).zip(gains).zip(biases) {
                *output = (value - mean) * factor * gain + bias;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_normalises_by_the_definition() {
        const WIDTH: usize = 37;
        let values = Vec::from_iter((0..2 * WIDTH).map(|k| k as f32 + 500.0));
        for level in crate::testing::instruction_sets() {
            let mut outputs = vec![0.0; values.len()];
            layer_norm::at(level, &values, &[2.0; WIDTH], &[1.0; WIDTH], 0.0, &mut outputs);
            // The whole numbers under 37 have a variance of (37² − 1) / 12.
            let plain = |k: usize| 1.0 + 2.0 * ((k % WIDTH) as f32 - 18.0) / 114.0f32.sqrt();
            assert!((0..values.len()).all(|k| (outputs[k] - plain(k)).abs() < 1e-4));

            let mut fours = [4.0; 25];
            unit_length::at(level, &mut fours);
            assert_eq!(fours, [0.2; 25]);
        }
    }
}
