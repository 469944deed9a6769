//! The little dense linear algebra that the solvers need, on row-major slices.

mod cholesky;
mod eigen;
mod gemm;
mod real;

pub(crate) use cholesky::Cholesky;
pub use eigen::{Eigenpair, leading_eigenpairs};
pub use gemm::product;
pub(crate) use gemm::{add_gram, add_transposed_product, transposed};

use crate::Result;

/// `a·b`.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `y += scale·x`.
pub fn add(x: &[f64], scale: f64, y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += scale * x;
    }
}

/// The `n × n` matrix with these entries.
pub fn square(n: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mut matrix = Vec::with_capacity(n * n);
    (0..n).for_each(|i| matrix.extend((0..n).map(|j| entry(i, j))));
    matrix
}

/// Solves `A x = b` by conjugate gradients with a diagonal preconditioner, until the residual has shrunk to the share
/// `tolerance`. Returns `x` and the number of products with `A`.
pub fn conjugate_gradients(
    times_a: impl Fn(&[f64]) -> Result<Vec<f64>>,
    b: &[f64],
    diagonal: &[f64],
    tolerance: f64,
    max_iterations: usize,
) -> Result<(Vec<f64>, usize)> {
    let size_of = |residual: &[f64]| residual.iter().zip(diagonal).map(|(r, m)| r * r / m).sum::<f64>();
    let small_enough = tolerance * tolerance * size_of(b);
    let mut x = vec![0.0; b.len()];
    let mut residual = b.to_vec();
    let mut direction = vec![0.0; b.len()];
    let mut previous_size = f64::INFINITY;
    for done in 0..max_iterations {
        let size = size_of(&residual);
        if size <= small_enough {
            return Ok((x, done));
        }
        for j in 0..b.len() {
            direction[j] = residual[j] / diagonal[j] + size / previous_size * direction[j];
        }
        let product = times_a(&direction)?;
        let curvature = dot(&direction, &product);
        if curvature <= 0.0 {
            return Ok((x, done + 1));
        }
        let step = size / curvature;
        add(&direction, step, &mut x);
        add(&product, -step, &mut residual);
        previous_size = size;
    }
    Ok((x, max_iterations))
}

/// The longest of the steps 1, ½, ¼, … that is `acceptable`, trying at most `tries`.
pub fn backtrack(tries: i32, acceptable: impl Fn(f64) -> bool) -> Option<f64> {
    (0..tries).map(|halvings| 0.5f64.powi(halvings)).find(|&step| acceptable(step))
}
