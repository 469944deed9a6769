//! The little dense linear algebra that the solvers need, on row-major slices.

use crate::{Error, Result};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

/// An eigenvalue with its eigenvector.
pub struct Eigenpair {
    /// The eigenvalue.
    pub value: f64,
    /// At unit length.
    pub vector: Vec<f64>,
}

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

/// `a·b`, where the rows of `a` have `depth` values and `b` has `depth` rows.
pub fn product(a: &[f32], b: &[f32], depth: usize) -> Vec<f32> {
    let rows = a.len() / depth;
    let columns = b.len() / depth;
    let mut product = vec![0.0; rows * columns];
    let out = MatMut::from_row_major_slice_mut(&mut product, rows, columns);
    let a = MatRef::from_row_major_slice(a, rows, depth);
    let b = MatRef::from_row_major_slice(b, depth, columns);
    faer::linalg::matmul::matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
    product
}

/// The `n × n` matrix with these entries.
pub fn square(n: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..n * n).map(|at| entry(at / n, at % n)).collect()
}

/// The eigenpairs of a symmetric `n × n` matrix, largest first.
pub fn symmetric_eigen(matrix: &[f64], n: usize) -> Result<Vec<Eigenpair>> {
    let failed = |_| Error::Data("an eigenproblem did not converge; scale the features".into());
    let eigen = MatRef::from_row_major_slice(matrix, n, n).self_adjoint_eigen(Side::Lower).map_err(failed)?;
    let pair = |k| Eigenpair { value: eigen.S()[k], vector: eigen.U().col(k).iter().copied().collect() };
    Ok((0..n).rev().map(pair).collect())
}

/// Solves `A x = b` for the positive definite `A` with these entries; `None` if it is not positive definite.
pub fn solve_positive(entry: impl Fn(usize, usize) -> f64, b: &[f64]) -> Option<Vec<f64>> {
    let factor = Mat::from_fn(b.len(), b.len(), entry).llt(Side::Lower).ok()?;
    let x = factor.solve(MatRef::from_column_major_slice(b, b.len(), 1));
    Some(x.col(0).iter().copied().collect())
}

/// The rows of the lower triangular `L` with `LLᵀ = A`, for the `n × n` matrix with these entries, if it is positive
/// definite.
pub fn cholesky(entry: impl Fn(usize, usize) -> f64, n: usize) -> Option<Vec<f32>> {
    let factor = Mat::from_fn(n, n, entry).llt(Side::Lower).ok()?;
    let lower = |row: usize, column: usize| if column <= row { factor.L()[(row, column)] as f32 } else { 0.0 };
    Some((0..n * n).map(|at| lower(at / n, at % n)).collect())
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
