//! The leading eigenpairs of a symmetric matrix, by Householder tridiagonalisation and implicit QR steps with
//! Wilkinson's shift (Golub and Van Loan, *Matrix Computations*, §8.3).
//!
//! One departure: the reflections and rotations are recorded, and then applied backwards to the wanted vectors alone.
//! So a few vectors cost next to nothing beyond the eigenvalues.

use super::real::{axpy, dot};
use crate::{Result, SortByFloat, kernel, require};

/// QR steps take two or three per eigenvalue; this many mean that they have failed.
const MAX_STEPS_PER_VALUE: usize = 30;
/// An entry this small counts as zero, once the matrix's largest is 1.
const NEGLIGIBLE: f64 = f64::EPSILON;

/// An eigenvalue with its eigenvector.
pub struct Eigenpair {
    /// The eigenvalue.
    pub value: f64,
    /// The eigenvector, at unit length.
    pub vector: Vec<f64>,
}

/// A Givens rotation in the plane of coordinates `k` and `k + 1`.
struct Rotation {
    k: usize,
    cos: f64,
    sin: f64,
}

/// The `count` eigenpairs with the largest eigenvalues of a symmetric `n × n` matrix, largest first. Only its lower
/// triangle is used.
pub fn leading_eigenpairs(mut matrix: Vec<f64>, n: usize, count: usize) -> Result<Vec<Eigenpair>> {
    require!(matrix.iter().all(|value| value.is_finite()), Data, "an eigenproblem overflowed; scale the features");
    let count = count.min(n);
    if count == 0 {
        return Ok(Vec::new());
    }
    let scale = matrix.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    matrix.iter_mut().for_each(|value| *value /= scale);
    let mut off_diagonal = tridiagonalise(&mut matrix, n);
    let mut diagonal: Vec<f64> = matrix.iter().copied().step_by(n + 1).collect();
    let rotations = diagonalise(&mut diagonal, &mut off_diagonal)?;

    let mut order = Vec::from_iter(0..n);
    order.sort_falling(|&k| diagonal[k]);
    // [n, count]
    let mut vectors = vec![0.0; n * count];
    (0..count).for_each(|column| vectors[order[column] * count + column] = 1.0);
    rotate_back(&rotations, count, &mut vectors);
    let pair = |column: usize| {
        let mut vector: Vec<f64> = vectors[column..].iter().copied().step_by(count).collect();
        reflect_back(&matrix, &mut vector);
        Eigenpair { value: scale * diagonal[order[column]], vector }
    };
    Ok((0..count).map(pair).collect())
}

/// Reduces the lower triangle by reflections `I − vvᵀ`, from the last row up, and gives the sub-diagonal. Each row is
/// left with its `v` before the diagonal.
fn tridiagonalise(matrix: &mut [f64], n: usize) -> Vec<f64> {
    let mut off_diagonal = vec![0.0; n - 1];
    let mut scratch = vec![0.0; n];
    for i in (1..n).rev() {
        let (above, row) = matrix.split_at_mut(i * n);
        let v = &mut row[..i];
        let length = dot(v, v).sqrt();
        if length <= NEGLIGIBLE {
            v.fill(0.0);
            continue;
        }
        off_diagonal[i - 1] = -length.copysign(v[i - 1]);
        v[i - 1] -= off_diagonal[i - 1];
        let scale = (length * v[i - 1].abs()).sqrt().recip();
        v.iter_mut().for_each(|value| *value *= scale);
        reflect_both_sides(above, n, v, &mut scratch[..i]);
    }
    off_diagonal
}

kernel! {
    /// `A ← (I − vvᵀ) A (I − vvᵀ)` on a lower triangle whose rows are `stride` apart. That is `A − vwᵀ − wvᵀ`, with
    /// `w = Av − ½(vᵀAv)·v`.
    fn reflect_both_sides(lower: &mut [f64], stride: usize, v: &[f64], w: &mut [f64]) = |_simd| {
        for (i, row) in lower.chunks_exact(stride).enumerate() {
            w[i] = dot(&row[..=i], &v[..=i]);
            axpy(v[i], &row[..i], w);
        }
        axpy(-0.5 * dot(v, w), v, w);
        for (i, row) in lower.chunks_exact_mut(stride).enumerate() {
            let (v_i, w_i) = (v[i], w[i]);
            for ((entry, v_j), w_j) in row[..i + 1].iter_mut().zip(v).zip(&*w) {
                *entry -= v_i * w_j + w_i * v_j;
            }
        }
    }
}

/// Leaves a tridiagonal matrix's eigenvalues on its diagonal, and gives the rotations that did it.
fn diagonalise(diagonal: &mut [f64], off_diagonal: &mut [f64]) -> Result<Vec<Rotation>> {
    let mut rotations = Vec::new();
    let mut steps = 0;
    while let Some(last) = off_diagonal.iter().rposition(|value| value.abs() > NEGLIGIBLE) {
        steps += 1;
        let is_in_time = steps <= MAX_STEPS_PER_VALUE * diagonal.len();
        require!(is_in_time, Data, "an eigenproblem did not converge; scale the features");
        let first = off_diagonal[..last].iter().rposition(|value| value.abs() <= NEGLIGIBLE).map_or(0, |k| k + 1);
        let half_gap = 0.5 * (diagonal[last] - diagonal[last + 1]);
        let corner = off_diagonal[last];
        let shift = diagonal[last + 1] - corner * corner / (half_gap + half_gap.hypot(corner).copysign(half_gap));

        // Each rotation moves the bulge one place down the band.
        let mut kept = diagonal[first] - shift;
        let mut bulge = off_diagonal[first];
        for k in first..=last {
            let length = (kept * kept + bulge * bulge).sqrt();
            let (cos, sin) = if length > 0.0 { (kept / length, bulge / length) } else { (1.0, 0.0) };
            if k > first {
                off_diagonal[k - 1] = length;
            }
            let gap = diagonal[k + 1] - diagonal[k];
            let moved = sin * (sin * gap + 2.0 * cos * off_diagonal[k]);
            diagonal[k] += moved;
            diagonal[k + 1] -= moved;
            off_diagonal[k] = cos * sin * gap + (cos * cos - sin * sin) * off_diagonal[k];
            kept = off_diagonal[k];
            if k < last {
                bulge = sin * off_diagonal[k + 1];
                off_diagonal[k + 1] *= cos;
            }
            rotations.push(Rotation { k, cos, sin });
        }
    }
    Ok(rotations)
}

kernel! {
    /// Undoes the rotations on a matrix with so many `columns`.
    fn rotate_back(rotations: &[Rotation], columns: usize, matrix: &mut [f64]) = |_simd| {
        for &Rotation { k, cos, sin } in rotations.iter().rev() {
            let (upper, lower) = matrix[k * columns..].split_at_mut(columns);
            for (x, y) in upper.iter_mut().zip(lower) {
                (*x, *y) = (cos * *x - sin * *y, sin * *x + cos * *y);
            }
        }
    }
}

kernel! {
    /// Undoes the reflections that [`tridiagonalise`] left in a matrix's rows.
    fn reflect_back(reflections: &[f64], vector: &mut [f64]) = |_simd| {
        for (i, row) in reflections.chunks_exact(vector.len()).enumerate() {
            axpy(-dot(&row[..i], &vector[..i]), &row[..i], vector);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All the eigenvalues, once the pairs have been shown to be an orthonormal decomposition.
    fn checked_values(n: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let matrix: Vec<f64> = (0..n * n).map(|at| entry(at / n, at % n)).collect();
        let tolerance = 1e-11 * matrix.iter().fold(0.0, |largest: f64, value| value.abs().max(largest));
        let pairs = leading_eigenpairs(matrix.clone(), n, n).unwrap();
        for (k, Eigenpair { value, vector }) in pairs.iter().enumerate() {
            assert!(matrix.chunks(n).zip(vector).all(|(row, x)| (dot(row, vector) - value * x).abs() <= tolerance));
            assert!((0..n).all(|j| (dot(vector, &pairs[j].vector) - f64::from(j == k)).abs() < 1e-11));
        }
        let few = leading_eigenpairs(matrix, n, 2).unwrap();
        assert!(few.iter().zip(&pairs).all(|(a, b)| a.value == b.value && a.vector == b.vector));
        let values = Vec::from_iter(pairs.iter().map(|pair| pair.value));
        assert!(values.is_sorted_by(|a, b| a >= b));
        values
    }

    #[test]
    fn random_matrices_of_any_scale_are_decomposed() {
        for (n, scale) in [(1, 1.0), (2, 1.0), (3, 1e200), (17, 1e-200), (70, 1.0)] {
            let draw = |i: usize, j: usize| fastrand::Rng::with_seed((i.min(j) * n + i.max(j)) as u64).f64() - 0.5;
            checked_values(n, |i, j| scale * draw(i, j));
        }
    }

    #[test]
    fn repeated_zero_and_graded_eigenvalues_are_found() {
        let three_cliques = checked_values(30, |i, j| f64::from(i % 3 == j % 3));
        assert!(
            three_cliques.iter().enumerate().all(|(k, value)| (value - if k < 3 { 10.0 } else { 0.0 }).abs() < 1e-12)
        );
        assert_eq!(checked_values(4, |_, _| 0.0), [0.0; 4]);
        checked_values(40, |i, j| 1.0 / (i + j + 1) as f64);
        checked_values(40, |i, j| 0.01f64.powi((i + j) as i32));
        checked_values(40, |i, j| f64::from(i.abs_diff(j) == 1));
    }

    #[test]
    fn a_matrix_that_is_not_finite_is_refused() {
        assert!(leading_eigenpairs(vec![1.0, f64::NAN, f64::NAN, 1.0], 2, 1).is_err());
    }
}
