//! The inner loops of the lifts, on vector instructions.
//!
//! In each, `x` sets the length; other slices may be longer. `u` stands for `x − c`.

use crate::kernel;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};

/// Floats handled at a time.
pub const LANES: usize = 16;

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
        let (mut sum, mut other, mut rest) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0), 0.0);
        blocks!(simd, x, w => { (sum, other) = (other, x.mul_add(w, sum)) } else { rest += x * w });
        (sum + other).reduce_sum() + rest
    }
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
        let (mut sum, mut other, mut rest) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0), 0.0);
        blocks!(simd, x, c, w => { (sum, other) = (other, (x - c).mul_add(w, sum)) } else { rest += (x - c) * w });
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
        let (mut sum, mut other, mut rest) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0), 0.0);
        blocks!(simd, x, c => { (sum, other) = (other, (x - c).mul_add(x - c, sum)) } else { rest += (x - c) * (x - c) });
        (sum + other).reduce_sum() + rest
    }
}

kernel! {
    /// `‖u‖₁`.
    pub fn l1_distance(x: &[f32], c: &[f32]) -> f32 = |simd| {
        let (mut sum, mut rest) = (f32x16::splat(simd, 0.0), 0.0);
        blocks!(simd, x, c => { sum += (x - c).abs() } else { rest += (x - c).abs() });
        sum.reduce_sum() + rest
    }
}

kernel! {
    /// `tilt·u + slope·|u|`.
    pub fn cone_dot(x: &[f32], c: &[f32], tilt: &[f32], slope: &[f32]) -> f32 = |simd| {
        let (mut signed, mut absolute, mut rest) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0), 0.0);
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

kernel! {
    /// Sets `u` and `out = Σⱼ uⱼ·table[j]`, for a table of `x.len()` rows as long as `out`, a multiple of [`LANES`].
    /// Returns `u·u`.
    pub fn project(x: &[f32], c: &[f32], table: &[f32], u: &mut [f32], out: &mut [f32]) -> f32 = |simd| {
        let (mut norm, mut rest) = (f32x16::splat(simd, 0.0), 0.0);
        blocks!(simd, x, c; mut u => {
            *u = x - c;
            norm = u.mul_add(*u, norm);
        } else {
            *u = x - c;
            rest += *u * *u;
        });
        let (table, stride) = (table.as_chunks::<LANES>().0, out.len() / LANES);
        let (fours, last) = u[..x.len()].as_chunks::<4>();
        for (block, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for (j, u) in fours.iter().enumerate() {
                let rows = &table[4 * j * stride + block..][..3 * stride + 1];
                for k in 0..4 {
                    sums[k] = f32x16::load_array_ref(simd, &rows[k * stride]).mul_add(u[k], sums[k]);
                }
            }
            for (j, &u) in last.iter().enumerate() {
                let row = &table[(4 * fours.len() + j) * stride + block];
                sums[0] = f32x16::load_array_ref(simd, row).mul_add(u, sums[0]);
            }
            ((sums[0] + sums[1]) + (sums[2] + sums[3])).store_array(out);
        }
        norm.reduce_sum() + rest
    }
}

kernel! {
    /// `out = a·b` for row-major matrices: `a` has rows of `depth` values, and `b` has `depth` rows, each a multiple of
    /// [`LANES`] long. A row's result does not depend on the other rows.
    pub fn multiply(a: &[f32], b: &[f32], depth: usize, out: &mut [f32]) = |simd| {
        const ROWS: usize = 6;
        let (b, out) = (b.as_chunks::<LANES>().0, out.as_chunks_mut::<LANES>().0);
        let (count, stride) = (a.len() / depth, b.len() / depth);
        for (block, first) in (0..stride).flat_map(|block| (0..count).step_by(ROWS).map(move |first| (block, first))) {
            let mut rows = [&a[..depth]; ROWS];
            for (k, row) in rows.iter_mut().enumerate() { *row = &a[(first + k).min(count - 1) * depth..][..depth]; }
            let mut sums = [f32x16::splat(simd, 0.0); ROWS];
            for j in 0..depth {
                let column = f32x16::load_array_ref(simd, &b[j * stride + block]);
                for k in 0..ROWS { sums[k] = column.mul_add(rows[k][j], sums[k]); }
            }
            for k in 0..ROWS {
                if first + k < count { sums[k].store_array(&mut out[(first + k) * stride + block]); }
            }
        }
    }
}

kernel! {
    /// Sets `u` to each of the dense rows minus `c`, one after another, and `norms` to each one's `u·u`.
    pub fn centre_rows(rows: &[crate::Row<'_>], c: &[f32], u: &mut [f32], norms: &mut [f32]) = |simd| {
        for ((x, u), out) in rows.iter().zip(u.chunks_exact_mut(c.len())).zip(norms) {
            let (x, mut norm, mut rest) = (x.values(), f32x16::splat(simd, 0.0), 0.0);
            blocks!(simd, x, c; mut u => { *u = x - c; norm = u.mul_add(*u, norm); } else { *u = x - c; rest += *u * *u; });
            *out = norm.reduce_sum() + rest;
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

/// `Σₖ xₖ·w[columnsₖ]`. Gathers gain nothing from vector instructions, but four sums let the loads overlap.
#[inline]
pub fn sparse_dot(columns: &[u32], x: &[f32], w: &[f32]) -> f32 {
    let ((columns, last_columns), (x, last_x)) = (columns.as_chunks::<4>(), x.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (columns, x) in columns.iter().zip(x) {
        for k in 0..4 {
            sums[k] += x[k] * w[columns[k] as usize];
        }
    }
    let rest: f32 = last_columns.iter().zip(last_x).map(|(&j, x)| x * w[j as usize]).sum();
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}

/// Asks the processor to start loading the first page of `values`; its own prefetcher follows on from there.
#[inline]
#[allow(unsafe_code)]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(64 / size_of::<T>()).take(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of every x86-64 processor, and a prefetch neither reads nor writes observably.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::Level;

    fn assert_close(fast: &[f32], plain: impl IntoIterator<Item = f32>) {
        let plain: Vec<f32> = plain.into_iter().collect();
        assert_eq!(fast.len(), plain.len());
        assert!(fast.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + b.abs())), "{fast:?} {plain:?}");
    }

    #[test]
    fn every_instruction_set_matches_the_plain_formulas() {
        let mut rng = fastrand::Rng::with_seed(1);
        for level in [Level::new(), Level::baseline(), Level::fallback()] {
            for n in (1..70).chain([256, 621]) {
                let mut draw = |n: usize| (0..n).map(|_| rng.f32() * 2.0 - 1.0).collect::<Vec<_>>();
                let (x, c, w, g, table, y) = (draw(n), draw(n), draw(n), draw(n), draw(32 * n), draw(32));
                let u = |j: usize| x[j] - c[j];
                let sum = |f: &dyn Fn(usize) -> f32| [(0..n).map(f).sum::<f32>()];
                assert_close(&[dot::at(level, &x, &w)], sum(&|j| x[j] * w[j]));
                assert_close(&[centred_dot::at(level, &x, &c, &w)], sum(&|j| u(j) * w[j]));
                assert_close(&[squared_distance::at(level, &x, &c)], sum(&|j| u(j) * u(j)));
                assert_close(&[l1_distance::at(level, &x, &c)], sum(&|j| u(j).abs()));
                assert_close(&[cone_dot::at(level, &x, &c, &w, &g)], sum(&|j| u(j) * w[j] + u(j).abs() * g[j]));
                let columns: Vec<u32> = (0..n as u32).map(|j| 3 * j).collect();
                assert_close(&[sparse_dot(&columns, &x, &table)], sum(&|j| x[j] * table[3 * j]));

                let (mut a, mut b, mut tilt, mut slope) = (w.clone(), w.clone(), w.clone(), g.clone());
                add::at(level, &x, 0.5, &mut a);
                centred_add::at(level, &x, &c, 0.5, &mut b);
                cone_add::at(level, &x, &c, 0.5, &mut tilt, &mut slope);
                assert_close(&a, (0..n).map(|j| w[j] + 0.5 * x[j]));
                assert_close(&b, (0..n).map(|j| w[j] + 0.5 * u(j)));
                assert_close(&tilt, b);
                assert_close(&slope, (0..n).map(|j| g[j] + 0.5 * u(j).abs()));

                let (mut out, mut outer) = ([9.0; 32], table.clone());
                assert_close(&[project::at(level, &x, &c, &table, &mut a, &mut out)], sum(&|j| u(j) * u(j)));
                add_outer::at(level, &x, &y, &mut outer);
                assert_close(&out, (0..32).map(|k| sum(&|j| u(j) * table[32 * j + k])[0]));
                assert_close(&outer, (0..32 * n).map(|k| table[k] + x[k / 32] * y[k % 32]));
            }
        }
    }

    #[test]
    fn multiplying_matrices_equals_the_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(4);
        for (count, depth, width) in [(1, 1, 16), (7, 33, 16), (12, 5, 48)] {
            let [a, b] = [count * depth, depth * width].map(|n| (0..n).map(|_| rng.f32() - 0.5).collect::<Vec<_>>());
            for level in [crate::simd::level(), fearless_simd::Level::baseline()] {
                let mut out = vec![9.0; count * width];
                multiply::at(level, &a, &b, depth, &mut out);
                let plain =
                    |at: usize| (0..depth).map(|j| a[at / width * depth + j] * b[j * width + at % width]).sum::<f32>();
                assert!(out.iter().enumerate().all(|(at, value)| (value - plain(at)).abs() < 1e-5));
            }
        }
    }
}
