//! The little dense linear algebra that the solvers need, on row-major slices.

use crate::{Error, Result};
use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};

/// The eigenvalues of a symmetric `n × n` matrix with their eigenvectors, largest first.
pub fn symmetric_eigen(matrix: &[f64], n: usize) -> Result<Vec<(f64, Vec<f64>)>> {
    let failed = |_| Error::Data("an eigenproblem did not converge; scale the features".into());
    let eigen = MatRef::from_row_major_slice(matrix, n, n).self_adjoint_eigen(Side::Lower).map_err(failed)?;
    Ok((0..n).rev().map(|k| (eigen.S()[k], eigen.U().col(k).iter().copied().collect())).collect())
}

/// Solves `A x = b` for the positive definite `A` with these entries; `None` if it is not positive definite.
pub fn solve_positive(entry: impl Fn(usize, usize) -> f64, b: &[f64]) -> Option<Vec<f64>> {
    let factor = Mat::from_fn(b.len(), b.len(), entry).llt(Side::Lower).ok()?;
    Some(factor.solve(MatRef::from_column_major_slice(b, b.len(), 1)).col(0).iter().copied().collect())
}

/// The rows of the lower triangular `L` with `LLᵀ = A`, for the `n × n` matrix with these entries, if it is positive definite.
pub fn cholesky(entry: impl Fn(usize, usize) -> f64, n: usize) -> Option<Vec<f32>> {
    let factor = Mat::from_fn(n, n, entry).llt(Side::Lower).ok()?;
    Some((0..n * n).map(|at| if at % n <= at / n { factor.L()[(at / n, at % n)] as f32 } else { 0.0 }).collect())
}

/// Solves `A x = b` by conjugate gradients with a diagonal preconditioner, until the residual has shrunk to the share
/// `tolerance`. Returns `x` and the number of products with `A`.
pub fn conjugate_gradients(
    apply: impl Fn(&[f64]) -> Result<Vec<f64>>,
    b: &[f64],
    diagonal: &[f64],
    tolerance: f64,
    limit: usize,
) -> Result<(Vec<f64>, usize)> {
    let size = |residual: &[f64]| residual.iter().zip(diagonal).map(|(r, m)| r * r / m).sum::<f64>();
    let (mut x, mut residual, mut direction) = (vec![0.0; b.len()], b.to_vec(), vec![0.0; b.len()]);
    let (start, mut previous) = (size(b), f64::INFINITY);
    for done in 0..limit {
        let now = size(&residual);
        if now <= tolerance * tolerance * start {
            return Ok((x, done));
        }
        (0..b.len()).for_each(|j| direction[j] = residual[j] / diagonal[j] + now / previous * direction[j]);
        let product = apply(&direction)?;
        let curvature: f64 = direction.iter().zip(&product).map(|(a, b)| a * b).sum();
        if curvature <= 0.0 {
            return Ok((x, done + 1));
        }
        for j in 0..b.len() {
            x[j] += now / curvature * direction[j];
            residual[j] -= now / curvature * product[j];
        }
        previous = now;
    }
    Ok((x, limit))
}
