//! The inner loops of the lifts, on vector instructions.
//!
//! In each, `x` sets the length; other slices may be longer. `u` stands for `x − c`.

use crate::kernel;
pub use crate::simd::prefetch;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};

/// Floats handled at a time.
pub const LANES: usize = 16;
/// The rows that [`multiply`] works on together. Their sums fill AVX2's registers, with room for one column.
pub const ROWS_TOGETHER: usize = 6;
/// Independent sums that a loop keeps, so that one multiply-add need not wait for the last.
const UNROLL: usize = 4;

/// Runs `$vector` on each whole block of the named slices and `$scalar` on each value left over. Inside, the names
/// stand for the loaded values; those after `mut` are written back.
macro_rules! blocks {
    ($simd:ident, $first:ident $(, $input:ident)* $(; mut $($output:ident),+)? => $vector:block else $scalar:block) => {{
        let n = $first.len();
        let $first = $first.as_chunks::<LANES>();
        $(let $input = $input[..n].as_chunks::<LANES>();)*
        $($(let $output = $output[..n].as_chunks_mut::<LANES>();)+)?
        for k in 0..n / LANES {
            let $first = f32x16::load_array_ref($simd, &$first.0[k]);
            $(let $input = f32x16::load_array_ref($simd, &$input.0[k]);)*
            $($(let mut $output = (f32x16::load_array_ref($simd, &$output.0[k]), &mut $output.0[k]);)+)?
            {
                $($(let $output = &mut $output.0;)+)?
                $vector
            }
            $($($output.0.store_array($output.1);)+)?
        }
        for k in 0..n % LANES {
            let $first = $first.1[k];
            $(let $input = $input.1[k];)*
            $($(let $output = &mut $output.1[k];)+)?
            $scalar
        }
    }};
}

kernel! {
    /// `x·w`.
    pub fn dot(x: &[f32], w: &[f32]) -> f32 = |simd| {
        // Two sums take turns, which hides the latency of the multiply-add.
        let mut sum = f32x16::splat(simd, 0.0);
        let mut other = sum;
        let mut rest = 0.0;
        blocks!(simd, x, w => {
            sum = x.mul_add(w, sum);
            std::mem::swap(&mut sum, &mut other);
        } else {
            rest += x * w;
        });
        (sum + other).reduce_sum() + rest
    }
}

/// `x·x`.
#[inline]
pub fn squared_norm(x: &[f32]) -> f32 {
    dot(x, x)
}

/// `‖x‖`.
#[inline]
pub fn norm(x: &[f32]) -> f32 {
    squared_norm(x).sqrt()
}

kernel! {
    /// `w += scale·x`.
    pub fn add(x: &[f32], scale: f32, w: &mut [f32]) = |simd| {
        blocks!(simd, x; mut w => { *w = x.mul_add(scale, *w) } else { *w += scale * x });
    }
}

kernel! {
    /// `u·w`.
    pub fn centred_dot(x: &[f32], c: &[f32], w: &[f32]) -> f32 = |simd| {
        let mut sum = f32x16::splat(simd, 0.0);
        let mut other = sum;
        let mut rest = 0.0;
        blocks!(simd, x, c, w => {
            sum = (x - c).mul_add(w, sum);
            std::mem::swap(&mut sum, &mut other);
        } else {
            rest += (x - c) * w;
        });
        (sum + other).reduce_sum() + rest
    }
}

kernel! {
    /// `w += scale·u`.
    pub fn centred_add(x: &[f32], c: &[f32], scale: f32, w: &mut [f32]) = |simd| {
        blocks!(simd, x, c; mut w => { *w = (x - c).mul_add(scale, *w) } else { *w += scale * (x - c) });
    }
}

kernel! {
    /// `u·u`.
    pub fn squared_distance(x: &[f32], c: &[f32]) -> f32 = |simd| {
        let mut sum = f32x16::splat(simd, 0.0);
        let mut other = sum;
        let mut rest = 0.0;
        blocks!(simd, x, c => {
            sum = (x - c).mul_add(x - c, sum);
            std::mem::swap(&mut sum, &mut other);
        } else {
            rest += (x - c) * (x - c);
        });
        (sum + other).reduce_sum() + rest
    }
}

kernel! {
    /// `‖u‖₁`.
    pub fn l1_distance(x: &[f32], c: &[f32]) -> f32 = |simd| {
        let mut sum = f32x16::splat(simd, 0.0);
        let mut rest = 0.0;
        blocks!(simd, x, c => { sum += (x - c).abs() } else { rest += (x - c).abs() });
        sum.reduce_sum() + rest
    }
}

kernel! {
    /// `tilt·u + slope·|u|`.
    pub fn cone_dot(x: &[f32], c: &[f32], tilt: &[f32], slope: &[f32]) -> f32 = |simd| {
        let mut signed = f32x16::splat(simd, 0.0);
        let mut absolute = signed;
        let mut rest = 0.0;
        blocks!(simd, x, c, tilt, slope => {
            signed = (x - c).mul_add(tilt, signed);
            absolute = (x - c).abs().mul_add(slope, absolute);
        } else {
            rest += (x - c) * tilt + (x - c).abs() * slope
        });
        (signed + absolute).reduce_sum() + rest
    }
}

kernel! {
    /// `tilt += scale·u` and `slope += scale·|u|`.
    pub fn cone_add(x: &[f32], c: &[f32], scale: f32, tilt: &mut [f32], slope: &mut [f32]) = |simd| {
        blocks!(simd, x, c; mut tilt, slope => {
            *tilt = (x - c).mul_add(scale, *tilt);
            *slope = (x - c).abs().mul_add(scale, *slope);
        } else {
            *tilt += scale * (x - c);
            *slope += scale * (x - c).abs();
        });
    }
}

/// Sets `u` and returns `u·u`.
#[inline(always)]
pub(crate) fn centre<S: Simd>(simd: S, x: &[f32], c: &[f32], u: &mut [f32]) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    let mut rest = 0.0;
    blocks!(simd, x, c; mut u => {
        *u = x - c;
        sum = u.mul_add(*u, sum);
    } else {
        *u = x - c;
        rest += *u * *u;
    });
    sum.reduce_sum() + rest
}

kernel! {
    /// Sets `u` and `out = Σⱼ uⱼ·table[j]`, for a table of `x.len()` rows as long as `out`, a multiple of [`LANES`].
    /// Returns `u·u`.
    pub fn project(x: &[f32], c: &[f32], table: &[f32], u: &mut [f32], out: &mut [f32]) -> f32 = |simd| {
        let squared_norm = centre(simd, x, c, u);
        let table = table.as_chunks::<LANES>().0;
        let stride = out.len() / LANES;
        let (groups, rest) = u[..x.len()].as_chunks::<UNROLL>();
        for (block, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut sums = [f32x16::splat(simd, 0.0); UNROLL];
            for (j, u) in groups.iter().enumerate() {
                let rows = &table[UNROLL * j * stride + block..][..(UNROLL - 1) * stride + 1];
                for k in 0..UNROLL {
                    sums[k] = f32x16::load_array_ref(simd, &rows[k * stride]).mul_add(u[k], sums[k]);
                }
            }
            for (j, &u) in rest.iter().enumerate() {
                let row = &table[(UNROLL * groups.len() + j) * stride + block];
                sums[0] = f32x16::load_array_ref(simd, row).mul_add(u, sums[0]);
            }
            ((sums[0] + sums[1]) + (sums[2] + sums[3])).store_array(out);
        }
        squared_norm
    }
}

/// Does [`multiply`] for so many blocks of [`LANES`] columns, from the block `start` on.
#[inline(always)]
fn multiply_blocks<S: Simd, const BLOCKS: usize>(
    simd: S,
    [a, b]: [&[f32]; 2],
    depth: usize,
    start: usize,
    out: &mut [f32],
) {
    let b = b.as_chunks::<LANES>().0;
    let out = out.as_chunks_mut::<LANES>().0;
    let count = a.len() / depth;
    let stride = b.len() / depth;
    for first in (0..count).step_by(ROWS_TOGETHER) {
        // A short last group repeats its last row, so that the loop below has one shape.
        let mut rows = [&a[..depth]; ROWS_TOGETHER];
        for (k, row) in rows.iter_mut().enumerate() {
            *row = &a[(first + k).min(count - 1) * depth..][..depth];
        }
        let mut sums = [[f32x16::splat(simd, 0.0); BLOCKS]; ROWS_TOGETHER];
        for j in 0..depth {
            let blocks = &b[j * stride + start..][..BLOCKS];
            for (sums, row) in sums.iter_mut().zip(rows) {
                for (sum, block) in sums.iter_mut().zip(blocks) {
                    *sum = f32x16::load_array_ref(simd, block).mul_add(row[j], *sum);
                }
            }
        }
        for (row, sums) in (first..count).zip(sums) {
            for (sum, out) in sums.into_iter().zip(&mut out[row * stride + start..]) {
                sum.store_array(out);
            }
        }
    }
}

kernel! {
    /// `out = a·b` for row-major matrices: `a` has rows of `depth` values, and `b` has `depth` rows, each a multiple of
    /// [`LANES`] long. A row's result does not depend on the other rows.
    pub fn multiply(a: &[f32], b: &[f32], depth: usize, out: &mut [f32]) = |simd| {
        let blocks = b.len() / depth / LANES;
        let mut done = 0;
        if crate::simd::has_wide_registers(simd) {
            while done + 4 <= blocks {
                multiply_blocks::<S, 4>(simd, [a, b], depth, done, out);
                done += 4;
            }
            if done + 2 <= blocks {
                multiply_blocks::<S, 2>(simd, [a, b], depth, done, out);
                done += 2;
            }
        }
        for block in done..blocks {
            multiply_blocks::<S, 1>(simd, [a, b], depth, block, out);
        }
    }
}

kernel! {
    /// `table[j] += xⱼ·y`, for a table of `x.len()` rows as long as `y`, a multiple of 8.
    pub fn add_outer(x: &[f32], y: &[f32], table: &mut [f32]) = |simd| {
        for (&x, row) in x.iter().zip(table.chunks_exact_mut(y.len())) {
            for (y, row) in y.as_chunks::<8>().0.iter().zip(row.as_chunks_mut::<8>().0) {
                f32x8::load_array_ref(simd, y).mul_add(x, f32x8::load_array_ref(simd, row)).store_array(row);
            }
        }
    }
}

/// `Σₖ xₖ·w[columnsₖ]`. Gathers gain nothing from vector instructions, but several sums let the loads overlap.
#[inline]
pub fn sparse_dot(columns: &[u32], x: &[f32], w: &[f32]) -> f32 {
    sparse_dots(columns, x, [w])[0]
}

/// The same for several `w`, in one pass over the columns. None may be shorter than the first.
#[inline]
pub fn sparse_dots<const N: usize>(columns: &[u32], x: &[f32], w: [&[f32]; N]) -> [f32; N] {
    // With one length, one check of a column does for all.
    let w = w.map(|own| &own[..w[0].len()]);
    let (columns, last_columns) = columns.as_chunks::<UNROLL>();
    let (x, last_x) = x.as_chunks::<UNROLL>();
    let mut sums = [[0.0; UNROLL]; N];
    for (columns, x) in columns.iter().zip(x) {
        for n in 0..N {
            for k in 0..UNROLL {
                sums[n][k] += x[k] * w[n][columns[k] as usize];
            }
        }
    }
    std::array::from_fn(|n| {
        let rest: f32 = last_columns.iter().zip(last_x).map(|(&j, x)| x * w[n][j as usize]).sum();
        (sums[n][0] + sums[n][1]) + (sums[n][2] + sums[n][3]) + rest
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::Level;

    const COLUMNS: usize = 2 * LANES;

    fn draw(rng: &mut fastrand::Rng, count: usize) -> Vec<f32> {
        (0..count).map(|_| rng.f32() * 2.0 - 1.0).collect()
    }

    #[track_caller]
    fn assert_close(fast: &[f32], plain: impl IntoIterator<Item = f32>) {
        let plain: Vec<f32> = plain.into_iter().collect();
        assert_eq!(fast.len(), plain.len());
        assert!(fast.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + b.abs())), "{fast:?} {plain:?}");
    }

    /// Runs `check` with every instruction set, on lengths that leave every kind of remainder.
    fn for_each_level_and_length(mut check: impl FnMut(Level, usize, &mut fastrand::Rng)) {
        let mut rng = fastrand::Rng::with_seed(1);
        for level in [Level::new(), crate::simd::without_avx512(), Level::baseline(), Level::fallback()] {
            for n in (1..70).chain([256, 621]) {
                check(level, n, &mut rng);
            }
        }
    }

    #[test]
    fn sums_match_the_plain_formulas() {
        for_each_level_and_length(|level, n, rng| {
            let [x, c, w, slope] = [(); 4].map(|()| draw(rng, n));
            let u = |j: usize| x[j] - c[j];
            let sum = |term: &dyn Fn(usize) -> f32| [(0..n).map(term).sum::<f32>()];
            assert_close(&[dot::at(level, &x, &w)], sum(&|j| x[j] * w[j]));
            assert_close(&[centred_dot::at(level, &x, &c, &w)], sum(&|j| u(j) * w[j]));
            assert_close(&[squared_distance::at(level, &x, &c)], sum(&|j| u(j) * u(j)));
            assert_close(&[l1_distance::at(level, &x, &c)], sum(&|j| u(j).abs()));
            assert_close(&[cone_dot::at(level, &x, &c, &w, &slope)], sum(&|j| u(j) * w[j] + u(j).abs() * slope[j]));

            let columns: Vec<u32> = (0..n as u32).map(|j| 3 * j).collect();
            let wide = draw(rng, 3 * n);
            assert_close(&[sparse_dot(&columns, &x, &wide)], sum(&|j| x[j] * wide[3 * j]));
            let reversed = Vec::from_iter(wide.iter().rev().copied());
            let apart = [&wide, &reversed].map(|w| sparse_dot(&columns, &x, w));
            assert_eq!(sparse_dots(&columns, &x, [&wide, &reversed]), apart);
        });
    }

    #[test]
    fn updates_match_the_plain_formulas() {
        for_each_level_and_length(|level, n, rng| {
            let [x, c, w, first_slope] = [(); 4].map(|()| draw(rng, n));
            let u = |j: usize| x[j] - c[j];

            let mut plain = w.clone();
            add::at(level, &x, 0.5, &mut plain);
            assert_close(&plain, (0..n).map(|j| w[j] + 0.5 * x[j]));

            let mut centred = w.clone();
            centred_add::at(level, &x, &c, 0.5, &mut centred);
            assert_close(&centred, (0..n).map(|j| w[j] + 0.5 * u(j)));

            let mut tilt = w.clone();
            let mut slope = first_slope.clone();
            cone_add::at(level, &x, &c, 0.5, &mut tilt, &mut slope);
            assert_close(&tilt, centred);
            assert_close(&slope, (0..n).map(|j| first_slope[j] + 0.5 * u(j).abs()));
        });
    }

    #[test]
    fn projections_and_outer_products_match_the_plain_formulas() {
        for_each_level_and_length(|level, n, rng| {
            let [x, c] = [(); 2].map(|()| draw(rng, n));
            let table = draw(rng, COLUMNS * n);
            let u = |j: usize| x[j] - c[j];

            let mut out = [9.0; COLUMNS];
            let squared_norm = project::at(level, &x, &c, &table, &mut vec![0.0; n], &mut out);
            assert_close(&[squared_norm], [(0..n).map(|j| u(j) * u(j)).sum()]);
            assert_close(&out, (0..COLUMNS).map(|k| (0..n).map(|j| u(j) * table[COLUMNS * j + k]).sum()));

            let y = draw(rng, COLUMNS);
            let mut outer = table.clone();
            add_outer::at(level, &x, &y, &mut outer);
            assert_close(&outer, (0..COLUMNS * n).map(|k| table[k] + x[k / COLUMNS] * y[k % COLUMNS]));
        });
    }

    #[test]
    fn multiplying_matrices_equals_the_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(4);
        for (count, depth, width) in [(1, 1, 16), (7, 33, 16), (12, 5, 48)] {
            let [a, b] = [count * depth, depth * width].map(|n| (0..n).map(|_| rng.f32() - 0.5).collect::<Vec<_>>());
            let plain = |row: usize, column: usize| -> f32 {
                (0..depth).map(|j| a[row * depth + j] * b[j * width + column]).sum()
            };
            for level in [Level::new(), crate::simd::without_avx512(), Level::baseline()] {
                let mut out = vec![9.0; count * width];
                multiply::at(level, &a, &b, depth, &mut out);
                assert!(out.iter().enumerate().all(|(at, value)| (value - plain(at / width, at % width)).abs() < 1e-5));
            }
        }
    }
}
