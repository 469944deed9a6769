//! Scoring every window of a level with a linear or conic template.
//!
//! A cone is no convolution, because each value has its own vertex. But `|x − c| = 2·max(x, c) − x − c`, so its score
//! is `a·x + g·max(x, c)` plus a constant: one maximum and two multiply-adds a value. Cells and vertices are integers,
//! and the weights are rounded to 16 bits, so the sums are exact and the same on every processor.

mod lattice;
mod rough;

use crate::pyramid::Level;
use crate::windows::ADDITIVE_TERMS;
use fearless_simd::prelude::*;
use fearless_simd::{i16x16, i32x8, u8x16};
use polycone_learn::kernel;

/// Windows scored at a time: each load of a weight serves this many.
const BLOCK: usize = 8;

/// A template in the scanner's form.
pub struct Filter {
    size: [usize; 2],
    linear: Vec<i16>,
    /// Empty for a linear template, as is `vertex`.
    bend: Vec<i16>,
    vertex: Vec<i16>,
    step: f64,
    constant: f64,
    rough: std::sync::OnceLock<rough::Rough>,
}

impl Filter {
    /// Scores `constant + linear·x + bend·max(x, vertex)` over windows of `size` cells, for values within ±255.
    pub fn new(size: [usize; 2], linear: &[f32], bend: &[f32], vertex: &[u8], constant: f64) -> Self {
        let sizes = || linear.iter().chain(bend).map(|&weight| f64::from(weight.abs()));
        // The step keeps each weight within 16 bits and, with room for rounding, any window's sum within 32.
        let room = (f64::from(i32::MAX) / 255.0 - sizes().count() as f64).max(1.0);
        let step = (sizes().fold(1e-30, f64::max) / f64::from(i16::MAX)).max(sizes().sum::<f64>() / room);
        let round = |weights: &[f32]| weights.iter().map(|&weight| (f64::from(weight) / step).round() as i16).collect();
        Self {
            size,
            linear: round(linear),
            bend: round(bend),
            vertex: vertex.iter().map(|&c| c.into()).collect(),
            step,
            constant,
            rough: Default::default(),
        }
    }
}

/// Which scores must be exact.
#[derive(Clone, Copy)]
pub enum Care {
    /// All of them.
    Exact,
    /// Those above this. The others may be rough.
    Above(f32),
    /// The same for `least`, but a window whose neighbours are all far below the `floor` is not scored at all.
    Peaks {
        /// The least score that may be reported now.
        least: f32,
        /// The least that may be reported at any threshold.
        floor: f32,
    },
}

/// A rectangle of a level, padded and widened for the scanner.
pub struct Sheet {
    values: Vec<i16>,
    corner: [isize; 2],
    cols: usize,
    channels: usize,
    /// Whether the values came through a table, and so are not bytes.
    mapped: bool,
    coarse: std::cell::OnceCell<Vec<u8>>,
}

impl Sheet {
    /// The `size` cells whose top left is `corner`. With a `table`, each byte becomes the values listed for it.
    pub fn new(
        level: &Level,
        corner: [isize; 2],
        size: [usize; 2],
        table: Option<&[[i16; ADDITIVE_TERMS]; 256]>,
    ) -> Self {
        let channels = level.outside.len() * if table.is_some() { ADDITIVE_TERMS } else { 1 };
        let mut values = Vec::with_capacity(size[0] * size[1] * channels);
        match table {
            None => widen(level, corner, size, &mut values),
            Some(table) => {
                level.read(corner, size, |run| values.extend(run.iter().flat_map(|&byte| table[usize::from(byte)])))
            }
        }

        Self { values, corner, cols: size[0], channels, mapped: table.is_some(), coarse: Default::default() }
    }

    /// Scores rows of `cols` windows. The first has its top-left cell at `corner`, in the level's coordinates.
    pub fn score(&self, filter: &Filter, corner: [isize; 2], cols: usize, care: Care, scores: &mut [f32]) {
        let first = (corner[1] - self.corner[1]) as usize * self.cols + (corner[0] - self.corner[0]) as usize;
        let size = [cols, scores.len() / cols];
        let every_window = || Vec::from_iter((0..size[1]).flat_map(|y| (0..cols).map(move |x| [x, y])));
        let put = |windows: &[[usize; 2]], rough: Option<&rough::Rough>, scores: &mut [f32]| {
            let firsts = Vec::from_iter(windows.iter().map(|[x, y]| first + y * self.cols + x));
            for ([x, y], score) in windows.iter().zip(self.scores_at(&firsts, filter, rough)) {
                scores[y * cols + x] = score;
            }
        };
        let least = match care {
            Care::Above(least) | Care::Peaks { least, .. } if !self.mapped => least,
            _ => return put(&every_window(), None, scores),
        };

        let rough = filter.rough.get_or_init(|| rough::Rough::new(filter));
        let cutoff = least - rough.margin;
        if let Care::Peaks { floor, .. } = care
            && lattice::suits(filter.size)
        {
            put(&lattice::windows(size), Some(rough), scores);
            put(&lattice::fill_in(size, floor - rough.margin, rough.fall, scores), Some(rough), scores);
        } else {
            put(&every_window(), Some(rough), scores);
        }
        let promising = (0..scores.len()).filter(|&at| scores[at] > cutoff).map(|at| [at % cols, at / cols]);
        put(&Vec::from_iter(promising), None, scores);
    }

    /// The scores of the windows that start at these cells: the `rough` ones, or else the exact ones.
    fn scores_at(&self, firsts: &[usize], filter: &Filter, rough: Option<&rough::Rough>) -> Vec<f32> {
        let mut scores = vec![0.0; firsts.len()];
        match rough {
            None => score_windows(&self.values, self.cols, self.channels, filter, firsts, &mut scores),
            Some(rough) => {
                let bytes = self.coarse.get_or_init(|| rough::coarsen(&self.values));
                rough::score_windows(bytes, self.cols, self.channels, rough, firsts, &mut scores);
            }
        }
        scores
    }
}

kernel! {
    fn widen(level: &Level, corner: [isize; 2], size: [usize; 2], values: &mut Vec<i16>) = |simd| {
        level.read(
            corner,
            size,
            #[inline(always)]
            |run| {
                for bytes in run.as_chunks::<16>().0 {
                    let (low, high) = u8x16::load_array_ref(simd, bytes).widen();
                    values.extend_from_slice(low.combine(high).bitcast::<i16x16<S>>().as_slice());
                }
            },
        );
    }
}

kernel! {
    fn score_windows(
        values: &[i16], cols: usize, channels: usize, filter: &Filter, lefts: &[usize], scores: &mut [f32]
    ) = |simd| {
        let values = values.as_chunks::<16>().0;
        let depth = channels / 16;
        let length = filter.size[0] * depth;
        let [linear, bend, vertex] =
            [&filter.linear, &filter.bend, &filter.vertex].map(|weights| weights.as_chunks::<16>().0);
        for (lefts, scores) in lefts.chunks(BLOCK).zip(scores.chunks_mut(BLOCK)) {
            let mut starts = [0; BLOCK];
            for (start, &left) in starts.iter_mut().zip(lefts) {
                *start = left;
            }
            let mut sums = [i32x8::splat(simd, 0); BLOCK];
            for y in 0..filter.size[1] {
                let linear = &linear[y * length..][..length];
                let mut windows = [&values[..0]; BLOCK];
                for (k, window) in windows.iter_mut().enumerate() {
                    *window = &values[(y * cols + starts[k]) * depth..][..length];
                }
                if bend.is_empty() {
                    for j in 0..length {
                        let a = i16x16::load_array_ref(simd, &linear[j]);
                        for k in 0..BLOCK {
                            sums[k] += i16x16::load_array_ref(simd, &windows[k][j]).pairwise_dot_product(a);
                        }
                    }
                    continue;
                }
                let bend = &bend[y * length..][..length];
                let vertex = &vertex[y * length..][..length];
                for j in 0..length {
                    let a = i16x16::load_array_ref(simd, &linear[j]);
                    let g = i16x16::load_array_ref(simd, &bend[j]);
                    let c = i16x16::load_array_ref(simd, &vertex[j]);
                    for k in 0..BLOCK {
                        let x = i16x16::load_array_ref(simd, &windows[k][j]);
                        sums[k] += x.pairwise_dot_product(a) + x.max(c).pairwise_dot_product(g);
                    }
                }
            }
            let mut totals = [0; BLOCK];
            for k in 0..BLOCK {
                totals[k] = sums[k].reduce_sum();
            }
            for (score, total) in scores.iter_mut().zip(totals) {
                *score = (f64::from(total) * filter.step + filter.constant) as f32;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pyramid::Grid;

    #[test]
    fn every_instruction_set_matches_a_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(5);
        let grid = Grid::levels([104, 56], 8, 8.0, 1.2, 1, |_| true)[0];
        let level = Level { grid, cells: (0..13 * 7 * 48).map(|_| rng.u8(..)).collect(), outside: vec![255; 48] };
        let sheet = Sheet::new(&level, [-2, -2], [17, 11], None);
        // Weights of one sign and size, on the saturated cells outside, are the worst case for overflow.
        for (conic, offset) in [(false, -0.5), (true, -0.5), (true, 50.0)] {
            let mut draw = |n: usize| (0..n).map(|_| rng.f32() + offset).collect::<Vec<_>>();
            let linear = draw(5 * 4 * 48);
            let bend = draw(usize::from(conic) * 5 * 4 * 48);
            let vertex: Vec<u8> = bend.iter().map(|_| rng.u8(..)).collect();
            let filter = Filter::new([5, 4], &linear, &bend, &vertex, 3.0);
            for (instructions, y) in crate::instruction_sets().into_iter().zip([0, 3, 5, 7]) {
                let mut scores = [0.0; 13];
                let lefts = Vec::from_iter(y * 17..y * 17 + 13);
                score_windows::at(instructions, &sheet.values, 17, 48, &filter, &lefts, &mut scores);
                for (x, score) in scores.into_iter().enumerate() {
                    let window = level.window([x as isize - 2, y as isize - 2], [5, 4]);
                    let straight = window.iter().zip(&linear).map(|(&x, a)| f32::from(x) * a);
                    let bent = (0..bend.len()).map(|j| f32::from(window[j].max(vertex[j])) * bend[j]);
                    let terms: Vec<f64> = straight.chain(bent).map(f64::from).collect();
                    let allowed = 2e-5 * terms.iter().map(|term| term.abs()).sum::<f64>();
                    assert!((f64::from(score) - 3.0 - terms.iter().sum::<f64>()).abs() < allowed);
                }
            }
        }
    }
}
