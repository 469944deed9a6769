//! Leading principal axes by subspace iteration, without forming the covariance or densifying sparse rows.

use crate::kernels::{self, LANES};
use crate::rows::for_each_row;
use crate::{Monitor, Result, Row, Rows, kernel, linalg, stats};

/// Passes of subspace iteration. The axes serve as a basis, so they need not be the exact eigenvectors.
const PASSES: usize = 4;
/// An axis with less than this share of the widest one's variance is rounding noise.
const MIN_VARIANCE: f64 = 1e-6;
/// A vector that keeps less than this share of its squared length off the earlier ones adds nothing new.
const MIN_NOVELTY: f32 = 1e-10;

/// A centre and orthonormal axes through it.
#[derive(Clone, Debug)]
pub struct Axes {
    /// The number of axes.
    pub rank: usize,
    /// The point that they pass through.
    pub centre: Vec<f32>,
    /// One row per feature, one column per axis, padded with zeros to whole vectors.
    pub table: Vec<f32>,
    /// The centre's own coordinates, which sparse rows subtract after projecting.
    pub centre_coordinates: Vec<f32>,
    /// The centre's squared norm.
    pub centre_norm: f32,
}

kernel! {
    /// Sets `u` to each of the dense rows minus `c`, one after another, and `norms` to each one's `u·u`.
    fn centre_rows(rows: &[Row<'_>], c: &[f32], u: &mut [f32], norms: &mut [f32]) = |simd| {
        for ((x, u), norm) in rows.iter().zip(u.chunks_exact_mut(c.len())).zip(norms) {
            *norm = kernels::centre(simd, x.values(), c, u);
        }
    }
}

impl Axes {
    /// At most `rank` axes of greatest weighted spread about `centre`, widest first. Directions without spread are left
    /// out.
    pub fn fit(rows: &dyn Rows, weights: &[f32], centre: Vec<f32>, rank: usize, monitor: Monitor<'_>) -> Result<Self> {
        let width = rows.width();
        // A whole vector of axes costs no more than a part of one, and the spare ones speed up convergence.
        let count = rank.next_multiple_of(LANES).min(width);
        if count == width {
            let unit_vector = |k: usize| (0..width).map(|j| f32::from(j == k)).collect();
            let everything: Vec<Vec<f32>> = (0..width).map(unit_vector).collect();
            return Self::from_vectors(centre, &everything).widest(rows, weights, rank);
        }
        let mut rng = fastrand::Rng::with_seed(0);
        let random = (0..count).map(|_| (0..width).map(|_| rng.f32() - 0.5).collect()).collect();
        let mut axes = Self::from_vectors(centre, &orthonormal(random));
        for _ in 1..PASSES {
            monitor.check()?;
            let images = axes.times_scatter(rows, weights);
            axes = Self::from_vectors(axes.centre, &orthonormal(images));
        }
        axes.widest(rows, weights, rank)
    }

    /// [`Axes::fit`] for equally weighted rows, about their mean.
    pub fn fit_plain(rows: &dyn Rows, rank: usize, monitor: Monitor<'_>) -> Result<Self> {
        Self::fit(rows, &vec![1.0; rows.len()], stats::plain_mean(rows), rank, monitor)
    }

    /// Rayleigh–Ritz: turns the axes so that the scatter within their span is diagonal, and keeps the `rank` widest.
    fn widest(self, rows: &dyn Rows, weights: &[f32], rank: usize) -> Result<Self> {
        if self.rank == 0 {
            return Ok(self);
        }
        let basis = self.directions();
        let images = self.times_scatter(rows, weights);
        let scatter = linalg::square(self.rank, |j, k| kernels::dot(&basis[j], &images[k]).into());
        let modes = linalg::leading_eigenpairs(scatter, self.rank, rank.max(1))?;
        let least = (MIN_VARIANCE * modes[0].value).max(0.0);

        let mut turned = Vec::new();
        for mode in modes.iter().take(rank).filter(|mode| mode.value > least) {
            let mut axis = vec![0.0; rows.width()];
            for (vector, &share) in basis.iter().zip(&mode.vector) {
                kernels::add(vector, share as f32, &mut axis);
            }
            turned.push(axis);
        }
        Ok(Self::from_vectors(self.centre, &turned))
    }

    fn from_vectors(centre: Vec<f32>, vectors: &[Vec<f32>]) -> Self {
        let stride = vectors.len().next_multiple_of(LANES);
        let mut table = vec![0.0; centre.len() * stride];
        let mut centre_coordinates = vec![0.0; stride];
        for (k, vector) in vectors.iter().enumerate() {
            for (j, &value) in vector.iter().enumerate() {
                table[j * stride + k] = value;
            }
            centre_coordinates[k] = kernels::dot(vector, &centre);
        }
        Self { rank: vectors.len(), centre_norm: kernels::squared_norm(&centre), centre, table, centre_coordinates }
    }

    /// The columns of a table that is laid out as this one's is.
    fn columns_of(&self, table: &[f32]) -> Vec<Vec<f32>> {
        (0..self.rank).map(|k| table.iter().skip(k).step_by(self.stride()).copied().collect()).collect()
    }

    /// `Σ weightᵢ·uᵢuᵢᵀ` times each axis, up to a common factor that keeps the sums from overflowing.
    fn times_scatter(&self, rows: &dyn Rows, weights: &[f32]) -> Vec<Vec<f32>> {
        let stride = self.stride();
        if stride == 0 {
            return Vec::new();
        }
        let heaviest = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let mut table = vec![0.0; self.table.len()];
        let mut coordinates = vec![0.0; stride];
        let mut u = Vec::new();
        // Sparse rows leave out the `−centre` in `u`, which is added for all of them at the end.
        let mut centre_factors = vec![0.0; stride];
        for_each_row(rows, |i, x| {
            self.project(x, &mut u, &mut coordinates);
            let weight = weights[i] / heaviest / rows.len() as f32;
            coordinates.iter_mut().for_each(|coordinate| *coordinate *= weight);
            if x.is_sparse() {
                for (j, value) in x.entries() {
                    kernels::add(&coordinates, value, &mut table[j * stride..]);
                }
                kernels::add(&coordinates, -1.0, &mut centre_factors);
            } else {
                kernels::add_outer(&u, &coordinates, &mut table);
            }
        });
        kernels::add_outer(&self.centre, &centre_factors, &mut table);
        self.columns_of(&table)
    }

    /// The length that [`Axes::project`] writes: the rank, rounded up to whole vectors.
    pub fn stride(&self) -> usize {
        self.centre_coordinates.len()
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
                for (out, coordinate) in out.iter_mut().zip(&self.centre_coordinates) {
                    *out = -coordinate;
                }
                for (j, value) in x.entries() {
                    kernels::add(&self.table[j * stride..][..stride], value, out);
                }
                x.squared_distance(&self.centre, self.centre_norm)
            }
        }
    }

    /// [`Axes::project`] for a block of rows, which is several times faster where they are dense and fit the cache.
    pub fn project_block(&self, rows: &[Row<'_>], scratch: &mut Vec<f32>, out: &mut [f32], norms: &mut [f32]) {
        if matches!(rows.first(), Some(Row::Dense(_))) {
            let width = self.centre.len();
            scratch.resize(rows.len() * width, 0.0);
            centre_rows(rows, &self.centre, scratch, norms);
            kernels::multiply(scratch, &self.table, width, out);
            return;
        }
        let stride = self.stride();
        for (k, (&x, norm)) in rows.iter().zip(norms).enumerate() {
            *norm = self.project(x, scratch, &mut out[k * stride..][..stride]);
        }
    }

    /// The coordinates of the dense rows in `values`, [`Axes::stride`] for each.
    pub fn project_all(&self, values: &[f32]) -> Vec<f32> {
        /// So many rows of a few hundred values stay in the nearest cache.
        const BLOCK: usize = 4 * kernels::ROWS_TOGETHER;
        let rows: Vec<Row<'_>> = values.chunks(self.centre.len()).map(Row::Dense).collect();
        let mut coordinates = vec![0.0; rows.len() * self.stride()];
        let mut scratch = Vec::new();
        for (rows, out) in rows.chunks(BLOCK).zip(coordinates.chunks_mut(BLOCK * self.stride().max(1))) {
            self.project_block(rows, &mut scratch, out, &mut [0.0; BLOCK]);
        }
        coordinates
    }

    /// The same axes through another centre.
    pub fn through(&self, centre: Vec<f32>) -> Self {
        Self::from_vectors(centre, &self.directions())
    }

    /// The axes, each as long as the centre.
    pub fn directions(&self) -> Vec<Vec<f32>> {
        self.columns_of(&self.table)
    }

    /// Whether stored axes are whole and have this width.
    pub fn fits(&self, width: usize) -> bool {
        let stride = self.stride();
        let is_padded = self.rank <= stride && stride.is_multiple_of(LANES);
        is_padded && self.centre.len() == width && Some(self.table.len()) == width.checked_mul(stride)
    }
}

/// Gram–Schmidt, twice over for accuracy; vectors that add nothing new are dropped.
fn orthonormal(vectors: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let mut basis: Vec<Vec<f32>> = Vec::new();
    for mut vector in vectors {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |most, value| value.abs().max(most));
        vector.iter_mut().for_each(|value| *value /= largest);
        let before = kernels::squared_norm(&vector);
        for earlier in basis.iter().chain(&basis) {
            kernels::add(earlier, -kernels::dot(earlier, &vector), &mut vector);
        }
        let after = kernels::squared_norm(&vector);
        if after > MIN_NOVELTY * before {
            vector.iter_mut().for_each(|value| *value /= after.sqrt());
            basis.push(vector);
        }
    }
    basis
}
