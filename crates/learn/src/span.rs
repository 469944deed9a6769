//! A few very wide rows, rewritten in a basis of their own span.

use crate::kernels::{self, LANES};
use crate::linalg::Cholesky;
use crate::rows::{dense_row, for_each_row};
use crate::{Matrix, Monitor, Result, Rows, linalg};
use rayon::prelude::*;

/// Inner products are summed over this many columns in single precision, and those sums in double precision.
const COLUMNS_TOGETHER: usize = 256;
/// The rows that one thread multiplies at a time.
const ROWS_PER_THREAD: usize = 16 * kernels::ROWS_TOGETHER;
/// This share of the mean is added to the diagonal, which covers rounding and rows that depend on the others.
const JITTER: f64 = 1e-5;

/// Dense rows with as many columns as there are rows, and the same distances between them; `None` if rounding defeats
/// the factorisation.
pub fn in_own_span(rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Option<Matrix<'static>>> {
    let n = rows.len();
    let stride = n.next_multiple_of(LANES);
    let gram = gram_matrix(rows, stride, monitor)?;
    let jitter = JITTER * (0..n).map(|i| gram[i * stride + i]).sum::<f64>() / n as f64;
    let jittered = linalg::square(n, |i, j| gram[i * stride + j] + if i == j { jitter } else { 0.0 });
    let Some(factor) = Cholesky::new(jittered, n) else { return Ok(None) };
    let values = linalg::transposed(factor.upper(), n).into_iter().map(|value| value as f32).collect();
    Ok(Some(Matrix::computed(values, n)))
}

/// The inner products of the rows, taken about the first, in rows of `stride` entries.
fn gram_matrix(rows: &dyn Rows, stride: usize, monitor: Monitor<'_>) -> Result<Vec<f64>> {
    let origin = dense_row(rows, 0);
    let mut gram = vec![0.0; rows.len() * stride];
    let mut block = Vec::new();
    let mut transposed = vec![0.0; COLUMNS_TOGETHER * stride];
    for (start, origin) in (0..).step_by(COLUMNS_TOGETHER).zip(origin.chunks(COLUMNS_TOGETHER)) {
        monitor.check()?;
        let depth = origin.len();
        block.clear();
        for_each_row(rows, |_, x| block.extend(x.values()[start..].iter().zip(origin).map(|(x, c)| x - c)));
        for (i, row) in block.chunks(depth).enumerate() {
            for (j, &value) in row.iter().enumerate() {
                transposed[j * stride + i] = value;
            }
        }
        let bands = gram.par_chunks_mut(ROWS_PER_THREAD * stride).zip(block.par_chunks(ROWS_PER_THREAD * depth));
        bands.for_each(|(sums, band)| {
            let mut products = vec![0.0; sums.len()];
            kernels::multiply(band, &transposed[..depth * stride], depth, &mut products);
            for (sum, product) in sums.iter_mut().zip(products) {
                *sum += f64::from(product);
            }
        });
    }
    Ok(gram)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_keep_their_distances_in_their_own_span() {
        let mut rng = fastrand::Rng::with_seed(0);
        let wide = Matrix::dense((0..7 * 600).map(|_| 50.0 + rng.f32()).collect::<Vec<_>>(), 600).unwrap();
        let narrow = in_own_span(&wide, Monitor::default()).unwrap().unwrap();
        for i in 0..7 {
            for j in 0..7 {
                let distance = |rows: &Matrix| kernels::squared_distance(rows.get(i).values(), rows.get(j).values());
                assert!((distance(&wide) - distance(&narrow)).abs() < 0.01, "rows {i} and {j}");
            }
        }
    }
}
