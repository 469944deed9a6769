//! Finding which of some stored rows is nearest to a new one.

use crate::kernels::{self, LANES, ROWS_TOGETHER};
use crate::rows::for_each_row;
use crate::{Row, Rows, kernel, stats};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use std::sync::OnceLock;

/// Dense copies of some rows.
#[derive(Clone, Debug)]
pub struct StoredRows {
    width: usize,
    values: Vec<f32>,
    panels: OnceLock<Panels>,
}

/// The rows about their mean, which keeps the products exact enough far from the origin.
#[derive(Clone, Debug)]
struct Panels {
    mean: Vec<f32>,
    /// For each [`LANES`] rows: minus half of their squared norms, and then their values, a column at a time.
    values: Vec<f32>,
}

kernel! {
    /// For each row `u` of `rows`, the position of the stored row `p` with the highest `u·p − ½ p·p`.
    fn search_panels(rows: &[f32], panels: &[f32], width: usize, found: &mut [usize]) = |simd| {
        let panels = panels.as_chunks::<LANES>().0;
        for (group, found) in rows.chunks(ROWS_TOGETHER * width).zip(found.chunks_mut(ROWS_TOGETHER)) {
            // A short last group repeats its last row, so that the loop below has one shape.
            let mut rows = [&group[..width]; ROWS_TOGETHER];
            for (k, row) in rows.iter_mut().enumerate() {
                *row = &group[k.min(found.len() - 1) * width..][..width];
            }
            let mut highest = [f32x16::splat(simd, f32::MIN); ROWS_TOGETHER];
            let mut panel_of_highest = [f32x16::splat(simd, 0.0); ROWS_TOGETHER];
            for (number, panel) in panels.chunks_exact(width + 1).enumerate() {
                let columns = &panel[1..][..width];
                let mut sums = [f32x16::load_array_ref(simd, &panel[0]); ROWS_TOGETHER];
                for j in 0..width {
                    let column = f32x16::load_array_ref(simd, &columns[j]);
                    for k in 0..ROWS_TOGETHER {
                        sums[k] = column.mul_add(rows[k][j], sums[k]);
                    }
                }
                let number = f32x16::splat(simd, number as f32);
                for k in 0..ROWS_TOGETHER {
                    let is_higher = sums[k].simd_gt(highest[k]);
                    highest[k] = is_higher.select(sums[k], highest[k]);
                    panel_of_highest[k] = is_higher.select(number, panel_of_highest[k]);
                }
            }
            for (k, found) in found.iter_mut().enumerate() {
                let lane = stats::argmax(highest[k].as_slice());
                *found = panel_of_highest[k].as_slice()[lane] as usize * LANES + lane;
            }
        }
    }
}

impl StoredRows {
    /// Copies `rows`, of which there must be some.
    pub fn copy(rows: &dyn Rows) -> Self {
        let mut values = Vec::with_capacity(rows.len() * rows.width());
        for_each_row(rows, |_, x| values.extend(x.to_dense(rows.width())));
        Self::from_values(values, rows.width())
    }

    /// Takes one row after another.
    pub fn from_values(values: Vec<f32>, width: usize) -> Self {
        Self { width, values, panels: OnceLock::new() }
    }

    /// One row after another.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.values.len() / self.width
    }

    /// The rows' mean.
    pub fn mean(&self) -> &[f32] {
        &self.panels().mean
    }

    /// Whether there are whole rows of this width.
    pub fn fits(&self, width: usize) -> bool {
        self.width == width && !self.values.is_empty() && self.values.len().is_multiple_of(width)
    }

    fn row(&self, i: usize) -> &[f32] {
        &self.values[i * self.width..][..self.width]
    }

    fn panels(&self) -> &Panels {
        self.panels.get_or_init(|| self.lay_out())
    }

    /// The last panel is filled up with the last row.
    fn lay_out(&self) -> Panels {
        let count = self.count();
        let mut mean = vec![0.0; self.width];
        for i in 0..count {
            kernels::add(self.row(i), 1.0 / count as f32, &mut mean);
        }
        let panel_size = (self.width + 1) * LANES;
        let mut values = vec![0.0; count.div_ceil(LANES) * panel_size];
        for i in 0..count.next_multiple_of(LANES) {
            let row = self.row(i.min(count - 1));
            let lane = &mut values[i / LANES * panel_size + i % LANES..];
            lane[0] = -0.5 * kernels::squared_distance(row, &mean);
            for j in 0..self.width {
                lane[(j + 1) * LANES] = row[j] - mean[j];
            }
        }
        Panels { mean, values }
    }

    /// For each of a block of rows, the nearest stored row and the distance to it.
    pub fn nearest(&self, rows: &[Row<'_>]) -> Vec<(&[f32], f32)> {
        let Panels { mean, values: panels } = self.panels();
        let mut dense = vec![0.0; rows.len() * self.width];
        for (x, dense) in rows.iter().zip(dense.chunks_mut(self.width)) {
            x.add_to(1.0, dense);
        }
        let mut centred = dense.clone();
        centred.chunks_mut(self.width).for_each(|u| kernels::add(mean, -1.0, u));
        let mut found = vec![0; rows.len()];
        search_panels(&centred, panels, self.width, &mut found);

        let measure = |(x, i): (&[f32], usize)| {
            let nearest = self.row(i.min(self.count() - 1));
            (nearest, kernels::squared_distance(x, nearest).sqrt())
        };
        dense.chunks(self.width).zip(found).map(measure).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_agrees_with_a_plain_one_far_from_the_origin() {
        let mut rng = fastrand::Rng::with_seed(0);
        for (count, width, queries) in [(1, 1, 1), (15, 3, 7), (16, 17, 6), (131, 40, 13)] {
            let mut draw = |rows: usize| Vec::from_iter((0..rows * width).map(|_| 1000.0 + rng.f32()));
            let stored = StoredRows::from_values(draw(count), width);
            let values = draw(queries);
            let rows = Vec::from_iter(values.chunks(width).map(Row::Dense));
            for (x, (_, distance)) in values.chunks(width).zip(stored.nearest(&rows)) {
                let to_row = |row: &[f32]| x.iter().zip(row).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
                let least = stored.values().chunks(width).map(to_row).fold(f32::INFINITY, f32::min);
                assert!((distance - least).abs() < 1e-4, "{distance} against {least}");
            }
        }
    }
}
