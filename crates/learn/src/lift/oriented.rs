//! The oriented cone's lift, which is this project's own.
//!
//! The paper's cones are aligned with the features. This one is aligned with the class: `u = x − c` is projected on the
//! class's leading principal axes to give `p`, and
//!
//! ```text
//! φ(x) = −[p₊, p₋, ‖u − Pp‖, ‖u‖] / radius
//! ```
//!
//! has a few dozen values whatever the width of `x`. The residual rejects what no training negative showed, and weights that
//! are not negative, with a positive one on `‖u‖`, prove the accepted region bounded.

use crate::pca::Axes;
use crate::rows::for_each_row;
use crate::{Matrix, Monitor, Result, Row, Rows, kernels};
use serde::{Deserialize, Serialize};

/// Where a cone sits and which way it points.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// For a cone fitted to sparse rows, the only columns that its vertex and axes use; otherwise empty.
    #[serde(with = "crate::tensor")]
    columns: Vec<u32>,
    axes: Axes,
    radius: f32,
}

/// Buffers that lifting reuses from row to row.
#[derive(Default)]
pub struct Scratch {
    columns: Vec<u32>,
    values: Vec<f32>,
    offset: Vec<f32>,
    along: Vec<f32>,
    lifted: Vec<f32>,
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
        let fit = |rows: &dyn Rows| Axes::fit(rows, weights, vertex(rows, weights), rank, 4, monitor);
        if !members.is_sparse() {
            return Ok(Self { columns: Vec::new(), axes: fit(members)?, radius });
        }
        let (mut starts, mut stored, mut values) = (vec![0], Vec::new(), Vec::new());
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

    /// The length of φ, padded with zeros to a multiple of 8.
    pub fn dim(&self) -> usize {
        (2 * self.axes.rank() + 2).next_multiple_of(8)
    }

    /// The position of `‖u‖` in φ. The residual comes just before it and only padding after.
    pub fn distance_at(&self) -> usize {
        2 * self.axes.rank() + 1
    }

    /// Writes φ(x) to the [`Frame::dim`] zeros in `out`.
    #[inline]
    pub fn lift(&self, x: Row<'_>, scratch: &mut Scratch, out: &mut [f32]) {
        let Scratch { columns, values, offset, along, .. } = scratch;
        along.resize(self.axes.stride(), 0.0);
        let squared = if self.columns.is_empty() {
            self.axes.project(x, offset, along)
        } else {
            let mut elsewhere = 0.0;
            columns.clear();
            values.clear();
            for (j, value) in x.entries().filter(|entry| entry.1 != 0.0) {
                match self.columns.binary_search(&(j as u32)) {
                    Ok(place) => {
                        columns.push(place as u32);
                        values.push(value);
                    }
                    Err(_) => elsewhere += value * value,
                }
            }
            self.axes.project(Row::Sparse(columns, values), offset, along) + elsewhere
        };
        let (rank, scale) = (self.axes.rank(), -1.0 / self.radius);
        let (ahead, rest) = out.split_at_mut(rank);
        for ((ahead, behind), p) in ahead.iter_mut().zip(&mut *rest).zip(&*along) {
            (*ahead, *behind) = (scale * p.max(0.0), scale * (-p).max(0.0));
        }
        // What is left of the norm after subtracting nearly all of it is rounding noise, which the root would magnify.
        rest[rank] = scale * (squared * (1.0 - 1e-5) - kernels::dot(along, along)).max(0.0).sqrt();
        rest[rank + 1] = scale * squared.sqrt();
    }

    /// `w·φ(x)`.
    pub fn dot(&self, x: Row<'_>, w: &[f32], scratch: &mut Scratch) -> f32 {
        let mut lifted = std::mem::take(&mut scratch.lifted);
        lifted.clear();
        lifted.resize(self.dim(), 0.0);
        self.lift(x, scratch, &mut lifted);
        let score = kernels::dot(&lifted, w);
        scratch.lifted = lifted;
        score
    }

    /// Every φ(x), stored: it is much narrower than `x`, and costs a projection to compute.
    pub fn store(&self, rows: &dyn Rows) -> Matrix<'static> {
        let (dim, mut scratch) = (self.dim(), Scratch::default());
        let mut values = vec![0.0; rows.len() * dim];
        for_each_row(rows, |i, x| self.lift(x, &mut scratch, &mut values[i * dim..][..dim]));
        Matrix::computed(values, dim)
    }

    /// Whether a stored frame is whole and takes rows of this width.
    pub fn fits(&self, width: usize) -> bool {
        self.radius > 0.0 && self.axes.fits(if self.columns.is_empty() { width } else { self.columns.len() })
    }
}
