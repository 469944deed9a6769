//! The Cholesky factorisation `A = UᵀU`, and solving by it (Golub and Van Loan, *Matrix Computations*, §4.2).
//!
//! It is blocked and left-looking: one matrix product takes all the finished rows off the next few.

use super::gemm::{Block, Entries, add_product};
use super::real::{Real, axpy, dot};
use crate::kernels::ROWS_TOGETHER;

/// The rows that are finished together.
const BLOCK_ROWS: usize = 8 * ROWS_TOGETHER;

/// The factor of a positive definite matrix.
pub struct Cholesky<T> {
    /// `U`, by rows, with zeros under the diagonal.
    upper: Vec<T>,
    n: usize,
}

/// The columns `first..first + count` of the finished rows above row `first` of `U`, each as a row.
fn columns_above<T: Real>(upper: &[T], n: usize, first: usize, count: usize) -> Vec<T> {
    Block { values: &upper[first..], rows: first, columns: count, stride: n }.transposed()
}

impl<T: Real> Cholesky<T> {
    /// Of the `n × n` matrix whose upper triangle is that of `upper`; `None` unless it is positive definite.
    pub fn new(mut upper: Vec<T>, n: usize) -> Option<Self> {
        for first in (0..n).step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(n - first);
            let (finished, rest) = upper.split_at_mut(first * n);
            let block = &mut rest[..count * n];
            let above = Block { values: &finished[first..], rows: first, columns: n - first, stride: n };
            let columns = columns_above(finished, n, first, count);
            add_product(T::from(-1.0), &columns, above, Entries::All, &mut block[first..], n);
            for i in first..first + count {
                let (row, below) = block[(i - first) * n..].split_at_mut(n);
                let pivot: f64 = row[i].into();
                if !(pivot > 0.0 && pivot.is_finite()) {
                    return None;
                }
                let scale = T::from(1.0) / row[i].sqrt();
                row[..i].fill(T::from(0.0));
                row[i..].iter_mut().for_each(|value| *value = *value * scale);
                for (j, later) in (i + 1..).zip(below.chunks_exact_mut(n)) {
                    axpy(-row[j], &row[j..], &mut later[j..]);
                }
            }
        }
        Some(Self { upper, n })
    }

    /// `U`, by rows.
    pub fn upper(&self) -> &[T] {
        &self.upper
    }

    fn row(&self, i: usize) -> &[T] {
        &self.upper[i * self.n..][..self.n]
    }

    /// Turns `b` into the `x` with `A x = b`.
    pub fn solve(&self, b: &mut [T]) {
        for i in 0..self.n {
            b[i] = b[i] / self.row(i)[i];
            axpy(-b[i], &self.row(i)[i + 1..], &mut b[i + 1..]);
        }
        self.back_substitute(b);
    }

    /// Turns `y` into the `x` with `U x = y`.
    pub fn back_substitute(&self, y: &mut [T]) {
        for i in (0..self.n).rev() {
            y[i] = (y[i] + -dot(&self.row(i)[i + 1..], &y[i + 1..])) / self.row(i)[i];
        }
    }

    /// Turns the `n × n` matrix `b` into the `Y` with `UᵀY = B`.
    pub fn forward_substitute(&self, b: &mut [T]) {
        let n = self.n;
        for first in (0..n).step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(n - first);
            let (finished, rest) = b.split_at_mut(first * n);
            let block = &mut rest[..count * n];
            let above = Block { values: finished, rows: first, columns: n, stride: n };
            add_product(T::from(-1.0), &columns_above(&self.upper, n, first, count), above, Entries::All, block, n);
            for i in first..first + count {
                let (row, below) = block[(i - first) * n..].split_at_mut(n);
                let scale = T::from(1.0) / self.row(i)[i];
                row.iter_mut().for_each(|value| *value = *value * scale);
                for (&factor, later) in self.row(i)[i + 1..].iter().zip(below.chunks_exact_mut(n)) {
                    axpy(-factor, row, later);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positive_definite(n: usize) -> Vec<f64> {
        let entry = |i: usize, j: usize| 0.9f64.powi(i.abs_diff(j) as i32) + if i == j { i as f64 } else { 0.0 };
        (0..n * n).map(|at| entry(at / n, at % n)).collect()
    }

    #[test]
    fn solutions_satisfy_their_equations() {
        for n in [0, 1, 5, BLOCK_ROWS, 2 * BLOCK_ROWS + 7] {
            let a = positive_definite(n);
            let factor = Cholesky::new(a.clone(), n).unwrap();
            let b = Vec::from_iter((0..n).map(|i| (i % 5) as f64));
            let mut x = b.clone();
            factor.solve(&mut x);
            assert!((0..n).all(|i| (dot(&a[i * n..][..n], &x) - b[i]).abs() < 1e-10), "{n}");
            // U⁻ᵀA is U itself.
            let mut y = a;
            factor.forward_substitute(&mut y);
            assert!(y.iter().zip(factor.upper()).all(|(y, u)| (y - u).abs() < 1e-10), "{n}");
        }
    }

    #[test]
    fn a_matrix_that_is_not_positive_definite_has_no_factor() {
        for corner in [1.0, 2.0, f32::NAN] {
            assert!(Cholesky::new(vec![1.0, corner, corner, 1.0], 2).is_none());
        }
    }
}
