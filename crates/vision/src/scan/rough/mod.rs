//! The scan's first stage: the same sum over 6-bit cells and 8-bit weights, of which AVX2, AVX-512 and NEON take
//! twice as many at a time. Its sums are the same on every processor.
//!
//! It only picks the windows to score exactly. Rounding errors are nearly independent, so theirs grows with the root of
//! the sum of squares, and the margin is about five times that.

#[cfg(target_arch = "x86_64")]
mod avx512;

use super::{BLOCK, Filter};
use crate::byte_pairs::pair_products;
use fearless_simd::prelude::*;
use fearless_simd::{i8x32, i16x16, i32x8, u8x32};
use polycone_learn::kernel;

const LANES: usize = 32;
/// The bytes in AVX-512's vectors.
const WIDE_LANES: usize = 2 * LANES;
/// The vectors that are summed in 16 bits before the sum is widened.
const RUN: usize = 16;
/// What stands for the vertex of a linear template: the window that the first stage gets exactly right.
const USUAL: i16 = 64;
/// A cell's value lies about this far from the vertex.
const USUAL_OFFSET: f64 = 60.0;
/// A coarse value has about this mean squared error.
const COARSE_VARIANCE: f64 = 1.5;
/// The margin, in standard deviations of the rough score's error.
const DEVIATIONS: f64 = 5.0;
/// The mean of a peak's neighbours is taken to be at most this many times the weights' unevenness below it.
const FALL: f64 = 300.0;
/// And at most this far, as a decision value. The weights of a class with thousands of examples are far more uneven than
/// its peaks are sharp.
const MAX_FALL: f64 = 3.0;
/// The largest coarse value.
const MAX_COARSE: i16 = 63;

/// A value in units of 4.
#[inline(always)]
fn coarse(value: i16) -> u8 {
    ((value + 2) >> 2).min(MAX_COARSE) as u8
}

/// A [`Filter`] for coarse cells. Each row of the window is padded with zeros to whole wide vectors.
pub struct Rough {
    /// The vectors in a row that are not all padding.
    length: usize,
    /// All the vectors in a row.
    stride: usize,
    linear: Vec<[i8; LANES]>,
    /// Empty for a linear template, as is `vertex`.
    bend: Vec<[i8; LANES]>,
    vertex: Vec<[u8; LANES]>,
    step: f32,
    constant: f32,
    /// How far below its exact score a window's rough one may be.
    pub margin: f32,
    /// How much lower than a peak the mean of its four diagonal neighbours may be.
    pub fall: f32,
}

fn padded<T: Copy + Default>(values: &[i16], row: usize, convert: impl Fn(i16) -> T) -> Vec<[T; LANES]> {
    let mut vectors = Vec::new();
    for row in values.chunks(row) {
        let mut row = Vec::from_iter(row.iter().map(|&value| convert(value)));
        row.resize(row.len().next_multiple_of(WIDE_LANES), T::default());
        vectors.extend_from_slice(row.as_chunks().0);
    }
    vectors
}

impl Rough {
    pub fn new(filter: &Filter) -> Self {
        let Filter { linear, bend, vertex, .. } = filter;
        let row = linear.len() / filter.size[1];
        let size = |j: usize| f64::from(linear[j]).abs() + bend.get(j).map_or(0.0, |&g| f64::from(g).abs());
        // A lane of the sum takes two values of each vector in a run. Even with each weight rounded up, and each cell
        // at its largest, it must stay within 16 bits.
        let mut heaviest: f64 = 1.0;
        for start in (0..linear.len()).step_by(row) {
            for from in (start..start + row).step_by(RUN * LANES) {
                let end = (from + RUN * LANES).min(start + row);
                let place = |k: usize| (from + k..end).step_by(LANES).map(size).sum::<f64>();
                for lane in 0..LANES / 2 {
                    let neighbours = place(2 * lane) + place(2 * lane + 1);
                    heaviest = heaviest.max(neighbours).max(place(lane) + place(lane + LANES / 2));
                }
            }
        }
        let largest = linear.iter().chain(bend).map(|&w| f64::from(w).abs()).fold(0.0, f64::max);
        let unit = (heaviest / (f64::from(i16::MAX / MAX_COARSE) - 2.0 * RUN as f64)).max(largest / f64::from(i8::MAX));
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
            stride: row.next_multiple_of(WIDE_LANES) / LANES,
            linear: padded(linear, row, |w| round(w) as i8),
            bend: padded(bend, row, |w| round(w) as i8),
            vertex: padded(vertex, row, coarse),
            step: (4.0 * unit * filter.step) as f32,
            constant: (filter.constant + shift * filter.step) as f32,
            margin: (DEVIATIONS * variance.sqrt() * filter.step) as f32,
            fall: (FALL * unevenness(filter)).min(MAX_FALL) as f32,
        }
    }
}

/// How far the weights are from those one cell across and down. A window's score changes in proportion as it moves.
fn unevenness(filter: &Filter) -> f64 {
    let Filter { linear, bend, size, step, .. } = filter;
    let channels = linear.len() / (size[0] * size[1]);
    let slope = |j: usize| bend.get(j).map_or(0.0, |&g| f64::from(g) / 2.0);
    let tilt = |j: usize| linear.get(j).map_or(0.0, |&a| f64::from(a)) + slope(j);
    let shift = (size[0] + 1) * channels;
    let change = |j: usize| {
        let earlier = j.wrapping_sub(shift);
        (tilt(j) - tilt(earlier)).powi(2) + (slope(j) - slope(earlier)).powi(2)
    };
    (0..linear.len() + shift).map(change).sum::<f64>().sqrt() * step
}

kernel! {
    /// The coarse cells, and a vector of zeros for the rows that run past the end.
    pub fn coarsen(values: &[i16]) -> Vec<u8> = |_simd| {
        let mut bytes = vec![0; values.len() + WIDE_LANES];
        for (byte, &value) in bytes.iter_mut().zip(values) {
            *byte = coarse(value);
        }
        bytes
    }
}

/// Each lane is the sum of two products: of neighbours on x86, and elsewhere of one from each half.
#[inline(always)]
fn products<S: Simd>(cells: u8x32<S>, weights: i8x32<S>) -> i16x16<S> {
    if cfg!(target_arch = "x86_64") {
        return pair_products(cells, weights);
    }
    let (low, high) = cells.bitcast::<i8x32<S>>().widening_mul(weights);
    low + high
}

kernel! {
    /// Scores the windows that start at these cells of `bytes`, which has rows of `cols` cells.
    pub fn score_windows(
        bytes: &[u8], cols: usize, channels: usize, rough: &Rough, firsts: &[usize], scores: &mut [f32]
    ) = |simd| {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = simd.level().as_avx512() {
            return avx512::score_windows(avx512, bytes, cols, channels, rough, firsts, scores);
        }
        for (firsts, scores) in firsts.chunks(BLOCK).zip(scores.chunks_mut(BLOCK)) {
            let mut starts = [0; BLOCK];
            for (start, &first) in starts.iter_mut().zip(firsts) {
                *start = first * channels;
            }
            let mut totals = [i32x8::splat(simd, 0); BLOCK];
            for (y, row) in rough.linear.chunks_exact(rough.stride).enumerate() {
                for (run, linear) in row[..rough.length].chunks(RUN).enumerate() {
                    let count = linear.len();
                    let at = y * rough.stride + run * RUN;
                    let bytes = &bytes[y * cols * channels + run * RUN * LANES..];
                    let mut sums = [i16x16::splat(simd, 0); BLOCK];
                    let mut windows = [&[][..]; BLOCK];
                    for (window, start) in windows.iter_mut().zip(starts) {
                        *window = &bytes[start..start + count * LANES].as_chunks().0[..count];
                    }
                    if rough.bend.is_empty() {
                        for j in 0..count {
                            let a = i8x32::load_array_ref(simd, &linear[j]);
                            for k in 0..BLOCK {
                                sums[k] += products(u8x32::load_array_ref(simd, &windows[k][j]), a);
                            }
                        }
                    } else {
                        let bend = &rough.bend[at..][..count];
                        let vertex = &rough.vertex[at..][..count];
                        for j in 0..count {
                            let a = i8x32::load_array_ref(simd, &linear[j]);
                            let g = i8x32::load_array_ref(simd, &bend[j]);
                            let c = u8x32::load_array_ref(simd, &vertex[j]);
                            for k in 0..BLOCK {
                                let x = u8x32::load_array_ref(simd, &windows[k][j]);
                                sums[k] += products(x, a) + products(x.max(c), g);
                            }
                        }
                    }
                    for k in 0..BLOCK {
                        totals[k] += sums[k].pairwise_widening_add();
                    }
                }
            }
            for (score, total) in scores.iter_mut().zip(totals) {
                *score = total.reduce_sum() as f32 * rough.step + rough.constant;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Care, Sheet};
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
            let cols = 25 - size[0];
            let firsts = Vec::from_iter((0..=9 - size[1]).flat_map(|y| 24 * y..24 * y + cols));
            let [mut exact, mut mixed] = [(); 2].map(|()| vec![0.0; firsts.len()]);
            sheet.score(&filter, [0, 0], cols, Care::Exact, &mut exact);
            let rough = Rough::new(&filter);
            let [scores, others @ ..] = crate::instruction_sets().map(|level| {
                let mut scores = vec![0.0; firsts.len()];
                score_windows::at(
                    level,
                    &coarsen::at(level, &sheet.values),
                    24,
                    channels,
                    &rough,
                    &firsts,
                    &mut scores,
                );
                scores
            });
            assert!(others.iter().all(|other| *other == scores));
            assert!(exact.iter().zip(&scores).all(|(a, b)| (a - b).abs() < rough.margin), "{exact:?} {scores:?}");
            let least = polycone_learn::stats::plain_quantile(exact.iter().copied(), 0.7);
            sheet.score(&filter, [0, 0], cols, Care::Above(least), &mut mixed);
            assert!(exact.iter().zip(&mixed).all(|(&a, &b)| a == b || a.max(b) < least));
            assert!(offset > 0.0 || exact != mixed, "every window was scored exactly");
        }
    }
}
