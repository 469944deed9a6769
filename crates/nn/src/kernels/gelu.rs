//! GELU: each value times the chance that a standard normal one is less.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use polycone_simd::kernel;
use rten_simd::SimdUnaryOp;

const LANES: usize = 16;
/// Beyond this distance from zero, the chance is taken to be 0 or 1.
const REACH: f32 = 3.75;
/// Within [`REACH`] the chance is `½ + x·p(x²)`, for the polynomial with these coefficients.
const POLYNOMIAL: [f32; 6] =
    [0.396_303_03, -0.062_383_34, 0.007_772_052_7, -6.052_148e-4, 2.600_867_8e-5, -4.668_144e-7];

/// GELU to a float's precision.
pub fn exact(values: &mut [f32]) {
    rten_vecmath::Gelu {}.map_mut(values);
}

#[inline(always)]
fn approximate_lanes<S: Simd>(simd: S, values: &mut [f32; LANES]) {
    let x = f32x16::load_array_ref(simd, values);
    let near = x.max(-REACH).min(REACH);
    let mut sum = f32x16::splat(simd, POLYNOMIAL[5]);
    for &coefficient in POLYNOMIAL[..5].iter().rev() {
        sum = sum.mul_add(near * near, coefficient);
    }
    (x * near.mul_add(sum, 0.5)).store_array(values);
}

kernel! {
    /// GELU to within 0.0006, which is far less than int8 rounds away.
    pub fn approximate(values: &mut [f32]) = |simd| {
        let (whole, rest) = values.as_chunks_mut::<LANES>();
        for values in whole {
            approximate_lanes(simd, values);
        }
        let mut last = [0.0; LANES];
        last[..rest.len()].copy_from_slice(rest);
        approximate_lanes(simd, &mut last);
        rest.copy_from_slice(&last[..rest.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_approximates_the_exact_function() {
        let values = Vec::from_iter((0..1001).map(|k| (k as f32 - 500.0) / 20.0));
        let mut expected = values.clone();
        exact(&mut expected);
        for level in crate::testing::instruction_sets() {
            let mut fast = values.clone();
            approximate::at(level, &mut fast);
            assert!(fast.iter().zip(&expected).all(|(fast, exact)| (fast - exact).abs() < 6e-4));
        }
    }
}
