//! The oriented cone's lift, which is this project's own.
//!
//! The paper's cones are aligned with the features. This one is aligned with the class: `u = x − c` is projected on the
//! class's leading principal axes to give `p`, and
//!
//! ```text
//! φ(x) = −[p₊, p₋, ‖u − Pp‖, ‖u‖] / radius
//! ```
//!
//! has a few dozen values whatever the width of `x`. The residual rejects what no training negative showed, and weights
//! that are not negative, with a positive one on `‖u‖`, prove the accepted region bounded.

use crate::kernels::ROWS_TOGETHER;
use crate::pca::Axes;
use crate::rows::for_each_row;
use crate::{Matrix, Monitor, Result, Row, Rows, kernel};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// Where a cone sits and which way it points.
#[derive(Clone, Debug)]
pub struct Frame {
    /// For a cone fitted to sparse rows, the only columns that its vertex and axes use; otherwise empty.
    pub columns: Vec<u32>,
    /// The vertex, and the axes through it.
    pub axes: Axes,
    /// The unit in which distances are measured.
    pub radius: f32,
}

/// Buffers that lifting reuses from row to row.
#[derive(Default)]
pub struct Scratch {
    columns: Vec<u32>,
    values: Vec<f32>,
    offset: Vec<f32>,
    along: Vec<f32>,
    norms: Vec<f32>,
}

/// The most axes that a frame has: one vector's worth.
pub const RANK: usize = 16;

/// φ is padded with zeros to a multiple of this, which is what the solver's kernels take at a time.
const PADDING: usize = 8;
/// The longest φ.
pub const MAX_DIM: usize = (2 * RANK + 2).next_multiple_of(PADDING);
/// This share of `‖u‖²` is rounding noise.
const NOISE: f32 = 1e-5;

/// How many rows of this width are lifted at a time, so that they stay in the cache.
pub fn block_rows(width: usize) -> usize {
    const VALUES_IN_CACHE: usize = 8192;
    const MAX_GROUPS: usize = 16;
    (VALUES_IN_CACHE / width / ROWS_TOGETHER).clamp(1, MAX_GROUPS) * ROWS_TOGETHER
}

/// What is left of `‖u‖² = squared` off the axes. The rest of a norm that was nearly all subtracted is rounding noise,
/// which the root would magnify.
#[inline(always)]
fn residual<S: Simd>(p: f32x16<S>, squared: f32) -> f32 {
    (squared * (1.0 - NOISE) - (p * p).reduce_sum()).max(0.0).sqrt()
}

kernel! {
    /// Writes φ of each projected row to `dim` zeros of `out`.
    fn expand(along: &[f32], norms: &[f32], rank: usize, scale: f32, dim: usize, out: &mut [f32]) = |simd| {
        for ((p, &squared), out) in along.as_chunks::<RANK>().0.iter().zip(norms).zip(out.chunks_exact_mut(dim)) {
            let p = f32x16::load_array_ref(simd, p);
            for (side, values) in [p.max(0.0) * scale, (-p).max(0.0) * scale].into_iter().enumerate() {
                if rank == RANK {
                    values.store_slice(&mut out[side * RANK..][..RANK]);
                } else {
                    out[side * rank..][..rank].copy_from_slice(&values.as_slice()[..rank]);
                }
            }
            out[2 * rank] = scale * residual(p, squared);
            out[2 * rank + 1] = scale * squared.sqrt();
        }
    }
}

kernel! {
    /// Sets each of `norms` to `w·φ` of its projected row.
    fn weigh(along: &[f32], norms: &mut [f32], rank: usize, scale: f32, w: &[f32]) = |simd| {
        let [ahead, behind] = [0, rank].map(|at| f32x16::from_fn(simd, |k| if k < rank { w[at + k] } else { 0.0 }));
        for (p, norm) in along.as_chunks::<RANK>().0.iter().zip(norms) {
            let p = f32x16::load_array_ref(simd, p);
            let sides = p.max(0.0).mul_add(ahead, (-p).max(0.0) * behind).reduce_sum();
            *norm = scale * (sides + w[2 * rank] * residual(p, *norm) + w[2 * rank + 1] * norm.sqrt());
        }
    }
}

impl Frame {
    /// The frame of `members` about the vertex that `vertex` picks for them.
    pub fn fit(
        members: &dyn Rows,
        weights: &[f32],
        vertex: impl Fn(&dyn Rows, &[f32]) -> Vec<f32>,
        rank: usize,
        radius: f32,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let fit = |rows: &dyn Rows| Axes::fit(rows, weights, vertex(rows, weights), rank, monitor);
        if !members.is_sparse() {
            return Ok(Self { columns: Vec::new(), axes: fit(members)?, radius });
        }
        let mut starts = vec![0];
        let mut stored = Vec::new();
        let mut values = Vec::new();
        for_each_row(members, |_, x| {
            stored.extend(x.entries().map(|(j, _)| j as u32));
            values.extend(x.values());
            starts.push(values.len());
        });
        let mut columns = if stored.is_empty() { vec![0] } else { stored.clone() };
        columns.sort_unstable();
        columns.dedup();
        stored.iter_mut().for_each(|j| *j = columns.partition_point(|column| column < j) as u32);
        Ok(Self { axes: fit(&Matrix::sparse(starts, stored, values, columns.len())?)?, columns, radius })
    }

    /// The length of φ, with its padding.
    pub fn dim(&self) -> usize {
        (2 * self.axes.rank + 2).next_multiple_of(PADDING)
    }

    /// The position of the residual in φ.
    pub fn residual_at(&self) -> usize {
        2 * self.axes.rank
    }

    /// Weights on the residual and on the whole distance, and none on the axes.
    pub fn ball(&self, residual: f32, distance: f32) -> Vec<f32> {
        let mut weights = vec![0.0; self.dim()];
        weights[self.residual_at()] = residual;
        weights[self.distance_at()] = distance;
        weights
    }

    /// The position of `‖u‖` in φ. Only padding comes after it.
    pub fn distance_at(&self) -> usize {
        2 * self.axes.rank + 1
    }

    /// Leaves each row's `p` and `‖u‖²` in `scratch`.
    fn project(&self, rows: &[Row<'_>], scratch: &mut Scratch) {
        let Scratch { columns, values, offset, along, norms } = scratch;
        along.resize(rows.len() * RANK, 0.0);
        norms.resize(rows.len(), 0.0);
        if self.axes.rank == 0 {
            along.fill(0.0);
        }
        if self.columns.is_empty() {
            return self.axes.project_block(rows, offset, along, norms);
        }
        for ((x, along), norm) in rows.iter().zip(along.chunks_mut(RANK)).zip(norms) {
            let mut elsewhere = 0.0;
            columns.clear();
            values.clear();
            for (j, value) in x.nonzero_entries() {
                match self.columns.binary_search(&(j as u32)) {
                    Ok(place) => {
                        columns.push(place as u32);
                        values.push(value);
                    }
                    Err(_) => elsewhere += value * value,
                }
            }
            *norm = self.axes.project(Row::Sparse(columns, values), offset, along) + elsewhere;
        }
    }

    /// `w·φ(x)` for each of a block of rows.
    pub fn scores<'a>(&self, rows: &[Row<'_>], w: &[f32], scratch: &'a mut Scratch) -> &'a [f32] {
        self.project(rows, scratch);
        weigh(&scratch.along, &mut scratch.norms, self.axes.rank, -1.0 / self.radius, w);
        &scratch.norms
    }

    /// Every φ(x), stored: it is much narrower than `x`, and costs a projection to compute.
    pub fn store(&self, rows: &dyn Rows) -> Matrix<'static> {
        let dim = self.dim();
        let block = block_rows(rows.width());
        let mut scratch = Scratch::default();
        let mut values = vec![0.0; rows.len() * dim];
        let mut buffers = vec![Vec::new(); block];
        for (k, out) in values.chunks_mut(block * dim).enumerate() {
            let some: Vec<Row<'_>> =
                buffers.iter_mut().zip(k * block..rows.len()).map(|(buffer, i)| rows.row(i, buffer)).collect();
            self.project(&some, &mut scratch);
            expand(&scratch.along, &scratch.norms, self.axes.rank, -1.0 / self.radius, dim, out);
        }
        Matrix::computed(values, dim)
    }

    /// Values over the frame's own columns, as a whole row.
    fn widened(&self, values: &[f32], width: usize) -> Vec<f32> {
        if self.columns.is_empty() { values.to_vec() } else { Row::Sparse(&self.columns, values).to_dense(width) }
    }

    /// The vertex, as a row of `width` columns.
    pub fn vertex(&self, width: usize) -> Vec<f32> {
        self.widened(&self.axes.centre, width)
    }

    /// The axes, as rows of `width` columns.
    pub fn directions(&self, width: usize) -> Vec<Vec<f32>> {
        self.axes.directions().iter().map(|axis| self.widened(axis, width)).collect()
    }

    /// The same frame with its vertex moved by `step`, a whole row; along the frame's own columns only, if it has any.
    pub fn moved(&self, step: &[f32]) -> Self {
        let along = |j: usize| step[self.columns.get(j).map_or(j, |&column| column as usize)];
        Self {
            axes: self.axes.through(self.axes.centre.iter().enumerate().map(|(j, c)| c + along(j)).collect()),
            ..self.clone()
        }
    }

    /// Whether a stored frame is whole and takes rows of this width.
    pub fn fits(&self, width: usize) -> bool {
        self.radius > 0.0
            && self.axes.stride() == self.axes.rank.next_multiple_of(RANK)
            && self.axes.rank <= RANK
            && self.columns.iter().all(|&j| (j as usize) < width)
            && self.axes.fits(if self.columns.is_empty() { width } else { self.columns.len() })
    }
}
