//! Single or double precision, for the routines that serve both.

use crate::kernel;
use crate::kernels::{self, ROWS_TOGETHER};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg};

/// The doubles in one vector.
const DOUBLE_LANES: usize = 8;

/// `f32` or `f64`.
pub trait Real:
    Copy
    + PartialOrd
    + From<f32>
    + Into<f64>
    + Sum
    + Neg<Output = Self>
    + Add<Output = Self>
    + AddAssign
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The columns in one vector of [`multiply`](Real::multiply).
    const LANES: usize;
    /// The most columns that [`multiply`](Real::multiply) takes.
    const PANEL_WIDTH: usize;

    fn sqrt(self) -> Self;

    /// `out = a·panel`, where the rows of `a` have `depth` values, and the panel has `depth` rows of whole vectors.
    fn multiply(a: &[Self], panel: &[Self], depth: usize, out: &mut [Self]);
}

impl Real for f32 {
    const LANES: usize = kernels::LANES;
    const PANEL_WIDTH: usize = 4 * kernels::LANES;

    fn sqrt(self) -> Self {
        f32::sqrt(self)
    }

    fn multiply(a: &[f32], panel: &[f32], depth: usize, out: &mut [f32]) {
        kernels::multiply(a, panel, depth, out);
    }
}

impl Real for f64 {
    const LANES: usize = DOUBLE_LANES;
    const PANEL_WIDTH: usize = DOUBLE_LANES;

    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }

    fn multiply(a: &[f64], panel: &[f64], depth: usize, out: &mut [f64]) {
        multiply_doubles(a, panel, depth, out);
    }
}

kernel! {
    fn multiply_doubles(a: &[f64], panel: &[f64], depth: usize, out: &mut [f64]) = |simd| {
        let panel = &panel.as_chunks::<DOUBLE_LANES>().0[..depth];
        let out = out.as_chunks_mut::<DOUBLE_LANES>().0;
        for (group, out) in a.chunks(ROWS_TOGETHER * depth).zip(out.chunks_mut(ROWS_TOGETHER)) {
            // A short last group is filled up with its first row, so that the loop below has one shape.
            let mut rows = [&group[..depth]; ROWS_TOGETHER];
            for (slot, row) in rows.iter_mut().zip(group.chunks_exact(depth)) {
                *slot = row;
            }
            let mut sums = [f64x8::splat(simd, 0.0); ROWS_TOGETHER];
            for (j, line) in panel.iter().enumerate() {
                let line = f64x8::load_array_ref(simd, line);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = line.mul_add(row[j], *sum);
                }
            }
            for (sum, out) in sums.into_iter().zip(out) {
                sum.store_array(out);
            }
        }
    }
}

/// `y += scale·x`.
#[inline(always)]
pub fn axpy<T: Real>(scale: T, x: &[T], y: &mut [T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y += scale * x;
    }
}

/// `a·b` for slices of one length, in several sums at once so that the compiler can use vector instructions.
#[inline(always)]
pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    const SUMS: usize = 16;
    let (a, a_rest) = a.as_chunks::<SUMS>();
    let (b, b_rest) = b.as_chunks::<SUMS>();
    let mut sums = [T::from(0.0); SUMS];
    for (a, b) in a.iter().zip(b) {
        for k in 0..SUMS {
            sums[k] += a[k] * b[k];
        }
    }
    sums.into_iter().sum::<T>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::Level;

    #[test]
    fn doubles_multiply_alike_with_each_instruction_set() {
        let (rows, depth) = (ROWS_TOGETHER + 1, 5);
        let a = Vec::from_iter((0..rows * depth).map(|k| k as f64));
        let panel = Vec::from_iter((0..depth * DOUBLE_LANES).map(|k| (k % 7) as f64));
        let entry = |i: usize, j: usize| (0..depth).map(|k| a[i * depth + k] * panel[k * DOUBLE_LANES + j]).sum();
        let plain: Vec<f64> = (0..rows * DOUBLE_LANES).map(|at| entry(at / DOUBLE_LANES, at % DOUBLE_LANES)).collect();
        for level in [Level::new(), crate::simd::without_avx512(), Level::baseline(), Level::fallback()] {
            let mut out = vec![0.0; plain.len()];
            multiply_doubles::at(level, &a, &panel, depth, &mut out);
            assert_eq!(out, plain);
        }
    }
}
