//! Matrix products, after Goto and van de Geijn (2008): the right factor is packed one narrow panel at a time, which
//! stays in the cache while the left factor's rows pass through the micro-kernel.

use super::real::{Real, axpy};
use crate::kernels::{self, ROWS_TOGETHER};

/// The rows whose products with a panel are held at once.
const TILE_ROWS: usize = 16 * ROWS_TOGETHER;
/// A transposition reads this many rows together, so that it writes whole cache lines.
const TRANSPOSED_TOGETHER: usize = 16;

/// A part of a row-major matrix.
#[derive(Clone, Copy)]
pub struct Block<'a, T> {
    /// From the block's first entry on.
    pub values: &'a [T],
    pub rows: usize,
    pub columns: usize,
    /// From the start of one row to the start of the next.
    pub stride: usize,
}

impl<'a, T: Real> Block<'a, T> {
    fn whole(values: &'a [T], columns: usize) -> Self {
        Self { values, rows: values.len() / columns.max(1), columns, stride: columns }
    }

    fn row(self, i: usize) -> &'a [T] {
        &self.values[i * self.stride..][..self.columns]
    }

    pub fn transposed(self) -> Vec<T> {
        let mut out = vec![T::from(0.0); self.rows * self.columns];
        for first in (0..self.rows).step_by(TRANSPOSED_TOGETHER) {
            let rows: [_; TRANSPOSED_TOGETHER] = std::array::from_fn(|k| self.row((first + k).min(self.rows - 1)));
            for (j, line) in (0..self.columns).zip(out.chunks_exact_mut(self.rows)) {
                match line[first..].first_chunk_mut() {
                    Some(whole) => *whole = rows.map(|row| row[j]),
                    None => line[first..].iter_mut().zip(rows).for_each(|(value, row)| *value = row[j]),
                }
            }
        }
        out
    }
}

/// Which entries of a product are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Entries {
    All,
    /// Those on and above the diagonal. Some below it are changed too.
    Upper,
}

/// `out += scale·a·b`, where a row of `a` has a value for each row of `b`, and the rows of `out` are `stride` apart.
pub fn add_product<T: Real>(scale: T, a: &[T], b: Block<'_, T>, entries: Entries, out: &mut [T], stride: usize) {
    let depth = b.rows;
    if depth == 0 {
        return;
    }
    let mut scratch = vec![T::from(0.0); (depth + TILE_ROWS) * T::PANEL_WIDTH + T::LANES];
    // A vector that straddles two cache lines takes twice as long to load.
    let aligned = scratch.as_ptr().align_offset(T::LANES * size_of::<T>()).min(T::LANES);
    let (panel, tile) = scratch[aligned..].split_at_mut(depth * T::PANEL_WIDTH);
    for start in (0..b.columns).step_by(T::PANEL_WIDTH) {
        let width = T::PANEL_WIDTH.min(b.columns - start);
        // The products with whatever fills the panel's rows up to whole vectors are never read.
        let padded = width.next_multiple_of(T::LANES);
        let panel = &mut panel[..depth * padded];
        for (line, row) in panel.chunks_exact_mut(padded).zip(b.values[start..].chunks(b.stride)) {
            // A copy of a constant length is inlined.
            if width == T::PANEL_WIDTH {
                line[..T::PANEL_WIDTH].copy_from_slice(&row[..T::PANEL_WIDTH]);
            } else {
                line[..width].copy_from_slice(&row[..width]);
            }
        }
        let wanted = if entries == Entries::Upper { a.len().min((start + width) * depth) } else { a.len() };
        for (rows, out) in a[..wanted].chunks(TILE_ROWS * depth).zip(out.chunks_mut(TILE_ROWS * stride)) {
            let tile = &mut tile[..rows.len() / depth * padded];
            T::multiply(rows, panel, depth, tile);
            for (sums, out) in tile.chunks_exact(padded).zip(out.chunks_mut(stride)) {
                axpy(scale, &sums[..width], &mut out[start..]);
            }
        }
    }
}

/// `a·b`, where the rows of `a` have `depth` values and `b` has `depth` rows.
pub fn product(a: &[f32], b: &[f32], depth: usize) -> Vec<f32> {
    let columns = b.len() / depth;
    if columns == 1 {
        return a.chunks_exact(depth).map(|row| kernels::dot(row, b)).collect();
    }
    let mut out = vec![0.0; a.len() / depth * columns];
    add_product(1.0, a, Block::whole(b, columns), Entries::All, &mut out, columns);
    out
}

/// The transpose of a matrix with so many `columns`.
pub fn transposed<T: Real>(matrix: &[T], columns: usize) -> Vec<T> {
    Block::whole(matrix, columns).transposed()
}

/// `out += aᵀ·b`, where `a` and `b` each have so many `rows`.
pub fn add_transposed_product<T: Real>(a: &[T], b: &[T], rows: usize, out: &mut [T]) {
    let b = Block::whole(b, b.len() / rows);
    add_product(T::from(1.0), &transposed(a, a.len() / rows), b, Entries::All, out, b.columns);
}

/// Adds `xᵀ·x` to the upper triangle of `gram`, where `x` has so many `columns`. The lower triangle is left undefined.
pub fn add_gram<T: Real>(x: &[T], columns: usize, gram: &mut [T]) {
    add_product(T::from(1.0), &transposed(x, columns), Block::whole(x, columns), Entries::Upper, gram, columns);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, whose sums are exact.
    fn draw(count: usize) -> Vec<f32> {
        let mut rng = fastrand::Rng::with_seed(count as u64);
        (0..count).map(|_| f32::from(rng.i8(-9..=9))).collect()
    }

    #[test]
    fn products_of_any_shape_agree_with_the_formula() {
        for (rows, depth, columns) in [(0, 3, 2), (4, 3, 0), (1, 1, 1), (7, 19, 5), (101, 33, 64), (13, 70, 109)] {
            let [a, b] = [rows * depth, depth * columns].map(draw);
            let entry = |i: usize, j: usize| (0..depth).map(|k| a[i * depth + k] * b[k * columns + j]).sum();
            let plain: Vec<f32> = (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect();
            assert_eq!(product(&a, &b, depth), plain);
            let mut out = vec![0.0; plain.len()];
            add_transposed_product(&transposed(&a, depth), &b, depth, &mut out);
            assert_eq!(out, plain);
        }
    }

    #[test]
    fn a_gram_matrix_has_its_whole_upper_triangle() {
        let columns = 115;
        let x: Vec<f64> = draw(21 * columns).into_iter().map(f64::from).collect();
        let mut gram = vec![1.0; columns * columns];
        add_gram(&x, columns, &mut gram);
        for i in 0..columns {
            for j in i..columns {
                assert_eq!(gram[i * columns + j], 1.0 + x.chunks(columns).map(|row| row[i] * row[j]).sum::<f64>());
            }
        }
    }
}
