//! The scan's first stage: the same sum over 6-bit cells and 8-bit weights, of which AVX2 takes twice as many at a
//! time.
//!
//! It only picks the windows to score exactly. Rounding errors are nearly independent, so theirs grows with the root of
//! the sum of squares, and the margin is about five times that.

use super::{BLOCK, Filter};
use fearless_simd::prelude::*;
use fearless_simd::{i8x32, i32x8, u8x32};
use std::arch::x86_64::*;

const LANES: usize = 32;
/// The vectors that are summed in 16 bits before the sum is widened.
const RUN: usize = 16;
/// What stands for the vertex of a linear template: the window that the first stage gets exactly right.
const USUAL: i16 = 64;
/// A cell's value lies about this far from the vertex,
const USUAL_OFFSET: f64 = 60.0;
/// and a coarse one has about this mean squared error.
const COARSE_VARIANCE: f64 = 1.5;
/// The margin, in standard deviations of the rough score's error.
const DEVIATIONS: f64 = 5.0;
/// The largest coarse value.
const MOST_COARSE: i16 = 63;

/// A value in units of 4.
#[inline(always)]
fn coarse(value: i16) -> u8 {
    ((value + 2) >> 2).min(MOST_COARSE) as u8
}

/// A [`Filter`] for coarse cells. Each row of the window is padded with zeros to whole vectors.
pub struct Rough {
    /// Vectors in a row.
    length: usize,
    linear: Vec<[i8; LANES]>,
    /// Empty for a linear template, as is `vertex`.
    bend: Vec<[i8; LANES]>,
    vertex: Vec<[u8; LANES]>,
    step: f32,
    constant: f32,
    /// How far below its exact score a window's rough one may be.
    pub margin: f32,
}

fn padded<T: Copy + Default>(values: &[i16], row: usize, convert: impl Fn(i16) -> T) -> Vec<[T; LANES]> {
    let vector = |values: &[i16]| std::array::from_fn(|k| values.get(k).map_or(T::default(), |&value| convert(value)));
    values.chunks(row).flat_map(|row| row.chunks(LANES)).map(vector).collect()
}

impl Rough {
    pub fn new(filter: &Filter) -> Self {
        let Filter { linear, bend, vertex, .. } = filter;
        let row = linear.len() / filter.size[1];
        let size = |j: usize| f64::from(linear[j]).abs() + bend.get(j).map_or(0.0, |&g| f64::from(g).abs());
        // A lane of the sum takes two neighbouring values of each vector in a run. Even with each weight rounded up,
        // and each cell at its largest, it must stay within 16 bits.
        let runs = (0..linear.len()).step_by(row).flat_map(|start| {
            (start..start + row).step_by(RUN * LANES).map(move |from| (from, (from + RUN * LANES).min(start + row)))
        });
        let lanes = runs.flat_map(|(from, to)| (0..LANES).step_by(2).map(move |lane| (from + lane..to).step_by(LANES)));
        let heaviest = lanes.map(|lane| lane.map(|j| size(j) + size(j + 1)).sum::<f64>()).fold(1.0, f64::max);
        let largest = linear.iter().chain(bend).map(|&w| f64::from(w).abs()).fold(0.0, f64::max);
        let unit =
            (heaviest / (f64::from(i16::MAX / MOST_COARSE) - 2.0 * RUN as f64)).max(largest / f64::from(i8::MAX));
        let round = |w: i16| (f64::from(w) / unit).round();

        let mut shift = 0.0;
        let mut errors = 0.0;
        let mut sizes = 0.0;
        for (j, &w) in linear.iter().enumerate().chain(bend.iter().enumerate()) {
            let c = vertex.get(j).copied().unwrap_or(USUAL);
            let rough = unit * round(w);
            shift += f64::from(w) * f64::from(c) - rough * 4.0 * f64::from(coarse(c));
            errors += (rough - f64::from(w)).powi(2);
            sizes += rough * rough;
        }
        let variance = USUAL_OFFSET * USUAL_OFFSET * errors + COARSE_VARIANCE * sizes;
        Self {
            length: row.div_ceil(LANES),
            linear: padded(linear, row, |w| round(w) as i8),
            bend: padded(bend, row, |w| round(w) as i8),
            vertex: padded(vertex, row, coarse),
            step: (4.0 * unit * filter.step) as f32,
            constant: (filter.constant + shift * filter.step) as f32,
            margin: (DEVIATIONS * variance.sqrt() * filter.step) as f32,
        }
    }
}

fearless_simd::kernel!(
    /// The coarse cells, and `spare` zeros for the windows and vectors that run past the end.
    pub fn coarsen(_avx2: Avx2, values: &[i16], spare: usize) -> Vec<u8> {
        let mut bytes = vec![0; values.len() + spare];
        bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = coarse(value));
        bytes
    }
);

fearless_simd::kernel!(
    /// Scores the windows that run rightwards from the first cell of `bytes`, which has rows of `cols` cells.
    pub fn score_row(avx2: Avx2, bytes: &[u8], cols: usize, channels: usize, rough: &Rough, scores: &mut [f32]) {
        let cells = |values: &[u8; LANES]| __m256i::from(u8x32::load_array_ref(avx2, values));
        let weights = |values: &[i8; LANES]| __m256i::from(i8x32::load_array_ref(avx2, values));
        for (block, scores) in scores.chunks_mut(BLOCK).enumerate() {
            let mut totals = [_mm256_setzero_si256(); BLOCK];
            for (y, row) in rough.linear.chunks_exact(rough.length).enumerate() {
                for (run, linear) in row.chunks(RUN).enumerate() {
                    let count = linear.len();
                    let at = y * rough.length + run * RUN;
                    let mut sums = [_mm256_setzero_si256(); BLOCK];
                    let mut windows = [&[][..]; BLOCK];
                    for (k, window) in windows.iter_mut().enumerate() {
                        let start = (y * cols + block * BLOCK + k) * channels + run * RUN * LANES;
                        *window = &bytes[start..].as_chunks().0[..count];
                    }
                    if rough.bend.is_empty() {
                        for j in 0..count {
                            let a = weights(&linear[j]);
                            for k in 0..BLOCK {
                                sums[k] = _mm256_add_epi16(sums[k], _mm256_maddubs_epi16(cells(&windows[k][j]), a));
                            }
                        }
                    } else {
                        let bend = &rough.bend[at..][..count];
                        let vertex = &rough.vertex[at..][..count];
                        for j in 0..count {
                            let a = weights(&linear[j]);
                            let g = weights(&bend[j]);
                            let c = cells(&vertex[j]);
                            for k in 0..BLOCK {
                                let x = cells(&windows[k][j]);
                                let bent = _mm256_maddubs_epi16(_mm256_max_epu8(x, c), g);
                                sums[k] = _mm256_add_epi16(sums[k], _mm256_add_epi16(_mm256_maddubs_epi16(x, a), bent));
                            }
                        }
                    }
                    for k in 0..BLOCK {
                        totals[k] = _mm256_add_epi32(totals[k], _mm256_madd_epi16(sums[k], _mm256_set1_epi16(1)));
                    }
                }
            }
            for (score, total) in scores.iter_mut().zip(totals) {
                *score = i32x8::simd_from(avx2, total).reduce_sum() as f32 * rough.step + rough.constant;
            }
        }
    }
);

#[cfg(test)]
mod tests {
    use super::super::Sheet;
    use super::*;
    use crate::pyramid::{Grid, Level};

    #[test]
    fn rough_scores_stay_within_the_margin_and_promising_windows_are_exact() {
        let mut rng = fastrand::Rng::with_seed(7);
        // Rows of half a vector over, and of more than a run. Weights of one sign on full cells are the worst for
        // overflow.
        for (size, channels, conic, offset) in
            [([5, 4], 48, true, -0.5), ([5, 4], 48, false, -0.5), ([7, 2], 112, true, 9.0)]
        {
            let cells =
                (0..24 * 9 * channels).map(|_| if offset > 0.0 { rng.u8(240..) } else { rng.u8(..160) }).collect();
            let level = Level { grid: Grid::plain([24, 9]), cells, outside: vec![0; channels] };
            let mut draw = |n: usize| (0..n).map(|_| rng.f32() + offset).collect::<Vec<_>>();
            let count = size[0] * size[1] * channels;
            let linear = draw(count);
            let bend = draw(usize::from(conic) * count);
            let vertex: Vec<u8> =
                bend.iter().map(|_| if offset > 0.0 { rng.u8(240..) } else { rng.u8(40..120) }).collect();
            let filter = Filter::new(size, &linear, &bend, &vertex, 3.0);
            let sheet = Sheet::new(&level, [0, 0], [24, 9], None);
            for y in 0..=9 - size[1] {
                let [mut exact, mut rough, mut mixed] = [(); 3].map(|()| vec![0.0; 25 - size[0]]);
                sheet.score_row(&filter, [0, y as isize], None, &mut exact);
                let Some(margin) = sheet.score_roughly(&filter, 24 * y, &mut rough) else {
                    return eprintln!("skipped: no AVX2");
                };
                assert!(exact.iter().zip(&rough).all(|(a, b)| (a - b).abs() < margin), "{exact:?} {rough:?} {margin}");
                let least = polycone_learn::stats::plain_quantile(exact.iter().copied(), 0.7);
                sheet.score_row(&filter, [0, y as isize], Some(least), &mut mixed);
                assert!(exact.iter().zip(&mixed).all(|(&a, &b)| a == b || a.max(b) < least));
                assert!(offset > 0.0 || exact != mixed, "every window was scored exactly");
            }
        }
    }
}
