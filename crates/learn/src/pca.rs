//! Leading principal axes by subspace iteration, without forming the covariance or densifying sparse rows.

use crate::kernels::{self, LANES};
use crate::rows::for_each_row;
use crate::{Matrix, Monitor, Result, Row, Rows, linalg};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A centre and orthonormal axes through it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Axes {
    pub rank: usize,
    #[serde(with = "crate::tensor")]
    pub centre: Vec<f32>,
    /// One row a feature, one column an axis, padded with zeros to whole vectors.
    #[serde(with = "crate::tensor")]
    pub table: Vec<f32>,
    /// The centre's own coordinates, which sparse rows subtract after projecting.
    #[serde(with = "crate::tensor")]
    pub shift: Vec<f32>,
    pub centre_norm: f32,
}

impl Axes {
    /// At most `rank` axes of greatest weighted spread about `centre`, widest first. Directions without spread are left
    /// out. Each of the `rounds` is one pass over the rows; one is exact where the rank reaches the width.
    pub fn fit(
        rows: &dyn Rows,
        weights: &[f32],
        centre: Vec<f32>,
        rank: usize,
        rounds: usize,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let (d, mut rng) = (rows.width(), fastrand::Rng::with_seed(0));
        let block = rank.next_multiple_of(LANES).min(d);
        let draw = |k: usize| (0..d).map(|j| if block == d { f32::from(j == k) } else { rng.f32() - 0.5 }).collect();
        let mut axes = Self::from_vectors(centre, &orthonormal((0..block).map(draw).collect()));
        for _ in 1..if block == d { 0 } else { rounds } {
            monitor.check()?;
            let images = axes.times_scatter(rows, weights);
            axes = Self::from_vectors(axes.centre, &orthonormal(images));
        }
        if axes.rank == 0 {
            return Ok(axes);
        }
        // Rayleigh–Ritz: turn the basis so that the scatter within its span is diagonal.
        let (basis, images, r) = (axes.vectors(&axes.table), axes.times_scatter(rows, weights), axes.rank);
        let small: Vec<f64> = (0..r * r).map(|at| kernels::dot(&basis[at / r], &images[at % r]).into()).collect();
        let modes = linalg::symmetric_eigen(&small, r)?;
        let turned =
            modes.iter().take(rank).filter(|mode| mode.0 > 1e-6 * modes[0].0 && mode.0 > 0.0).map(|(_, mix)| {
                let mut axis = vec![0.0; d];
                basis.iter().zip(mix).for_each(|(vector, &share)| kernels::add(vector, share as f32, &mut axis));
                axis
            });
        Ok(Self::from_vectors(axes.centre, &turned.collect::<Vec<_>>()))
    }

    fn from_vectors(centre: Vec<f32>, vectors: &[Vec<f32>]) -> Self {
        let stride = vectors.len().next_multiple_of(LANES);
        let (mut table, mut shift) = (vec![0.0; centre.len() * stride], vec![0.0; stride]);
        for (k, vector) in vectors.iter().enumerate() {
            vector.iter().enumerate().for_each(|(j, &value)| table[j * stride + k] = value);
            shift[k] = kernels::dot(vector, &centre);
        }
        Self { rank: vectors.len(), centre_norm: kernels::dot(&centre, &centre), centre, table, shift }
    }

    fn vectors(&self, table: &[f32]) -> Vec<Vec<f32>> {
        (0..self.rank).map(|k| table.iter().skip(k).step_by(self.stride()).copied().collect()).collect()
    }

    /// `Σ weightᵢ·uᵢuᵢᵀ` times each axis.
    fn times_scatter(&self, rows: &dyn Rows, weights: &[f32]) -> Vec<Vec<f32>> {
        let stride = self.stride();
        if stride == 0 {
            return Vec::new();
        }
        let (mut table, mut p, mut owed, mut u) =
            (vec![0.0; self.table.len()], vec![0.0; stride], vec![0.0; stride], Vec::new());
        let heaviest = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for_each_row(rows, |i, x| {
            self.project(x, &mut u, &mut p);
            p.iter_mut().for_each(|p| *p *= weights[i] / heaviest / rows.len() as f32);
            match x {
                Row::Dense(_) => kernels::add_outer(&u, &p, &mut table),
                Row::Sparse(..) => {
                    x.entries().for_each(|(j, x)| kernels::add(&p, x, &mut table[j * stride..]));
                    kernels::add(&p, -1.0, &mut owed);
                }
            }
        });
        kernels::add_outer(&self.centre, &owed, &mut table);
        self.vectors(&table)
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The length that [`Axes::project`] writes: the rank, rounded up to whole vectors.
    pub fn stride(&self) -> usize {
        self.shift.len()
    }

    /// The point that the axes pass through.
    pub fn centre(&self) -> &[f32] {
        &self.centre
    }

    /// Writes the coordinates of `x − centre` to `out` and returns its squared norm. For a dense row, `scratch` is left
    /// holding `x − centre`.
    #[inline]
    pub fn project(&self, x: Row<'_>, scratch: &mut Vec<f32>, out: &mut [f32]) -> f32 {
        let stride = self.stride();
        match x {
            Row::Dense(x) => {
                scratch.resize(x.len(), 0.0);
                kernels::project(x, &self.centre, &self.table, scratch, &mut out[..stride])
            }
            Row::Sparse(..) => {
                out.iter_mut().zip(&self.shift).for_each(|(out, shift)| *out = -shift);
                x.entries().for_each(|(j, x)| kernels::add(&self.table[j * stride..][..stride], x, out));
                x.squared_distance(&self.centre, self.centre_norm)
            }
        }
    }

    /// [`Axes::project`] for a block of rows, which is several times faster where they are dense and fit the cache.
    pub fn project_block(&self, rows: &[Row<'_>], scratch: &mut Vec<f32>, out: &mut [f32], norms: &mut [f32]) {
        let (width, stride) = (self.centre.len(), self.stride());
        if matches!(rows.first(), Some(Row::Dense(_))) {
            scratch.resize(rows.len() * width, 0.0);
            kernels::centre_rows(rows, &self.centre, scratch, norms);
            kernels::multiply(scratch, &self.table, width, out);
        } else {
            rows.iter()
                .zip(norms)
                .enumerate()
                .for_each(|(k, (&x, norm))| *norm = self.project(x, scratch, &mut out[k * stride..][..stride]));
        }
    }

    /// The same axes through another centre.
    pub fn through(&self, centre: Vec<f32>) -> Self {
        Self::from_vectors(centre, &self.directions())
    }

    /// The axes, each as long as the centre.
    pub fn directions(&self) -> Vec<Vec<f32>> {
        self.vectors(&self.table)
    }

    /// Whether stored axes are whole and have this width.
    pub fn fits(&self, width: usize) -> bool {
        let stride = self.stride();
        let shaped = self.rank <= stride && stride.is_multiple_of(LANES);
        shaped && self.centre.len() == width && Some(self.table.len()) == width.checked_mul(stride)
    }
}

/// Dense rows in a basis of their own span: as many columns as there are rows, and the same distances between them.
pub fn in_own_span(rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Option<Matrix<'static>>> {
    const DEPTH: usize = 256;
    let (n, centre) = (rows.len(), rows.row(0, &mut Vec::new()).values().to_vec());
    let stride = n.next_multiple_of(LANES);
    let (mut products, mut block, mut transposed) = (vec![0.0f64; n * stride], Vec::new(), vec![0.0; DEPTH * stride]);
    for (start, centre) in (0..).step_by(DEPTH).zip(centre.chunks(DEPTH)) {
        monitor.check()?;
        let depth = centre.len();
        block.clear();
        for_each_row(rows, |_, x| block.extend(x.values()[start..].iter().zip(centre).map(|(x, c)| x - c)));
        block
            .chunks(depth)
            .enumerate()
            .for_each(|(i, row)| row.iter().enumerate().for_each(|(j, &value)| transposed[j * stride + i] = value));
        products.par_chunks_mut(96 * stride).zip(block.par_chunks(96 * depth)).for_each(|(sums, some)| {
            let mut part = vec![0.0; sums.len()];
            kernels::multiply(some, &transposed[..depth * stride], depth, &mut part);
            sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += f64::from(part));
        });
    }
    // A little on the diagonal covers rounding, and rows that depend on the others.
    let extra = 1e-5 * (0..n).map(|i| products[i * stride + i]).sum::<f64>() / n as f64;
    Ok(linalg::cholesky(|i, j| products[i * stride + j] + if i == j { extra } else { 0.0 }, n)
        .map(|values| Matrix::computed(values, n)))
}

/// Gram–Schmidt, twice over for accuracy; vectors that add nothing new are dropped.
fn orthonormal(vectors: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let mut basis: Vec<Vec<f32>> = Vec::new();
    for mut vector in vectors {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |most, value| value.abs().max(most));
        vector.iter_mut().for_each(|value| *value /= largest);
        let before = kernels::dot(&vector, &vector);
        for earlier in basis.iter().chain(&basis) {
            kernels::add(earlier, -kernels::dot(earlier, &vector), &mut vector);
        }
        let after = kernels::dot(&vector, &vector);
        if after > 1e-10 * before {
            vector.iter_mut().for_each(|value| *value /= after.sqrt());
            basis.push(vector);
        }
    }
    basis
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_keep_their_distances_in_their_own_span() {
        let mut rng = fastrand::Rng::with_seed(0);
        let rows = Matrix::dense((0..7 * 600).map(|_| 50.0 + rng.f32()).collect::<Vec<_>>(), 600).unwrap();
        let narrow = in_own_span(&rows, Monitor::default()).unwrap().unwrap();
        for (i, j) in (0..49).map(|at| (at / 7, at % 7)) {
            let [a, b] =
                [&rows, &narrow].map(|rows| kernels::squared_distance(rows.get(i).values(), rows.get(j).values()));
            assert!((a - b).abs() < 0.01, "{a} against {b}");
        }
    }
}
