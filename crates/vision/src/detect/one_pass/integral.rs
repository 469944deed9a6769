//! Integral images, which give the mean of any rectangle in a few reads.

use crate::Rect;
use crate::features::CellGrid;
use crate::geometry::graph::Boxes;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};
use polycone_learn::kernel;
use polycone_nn::onnx::Tensor;

/// Channels are handled in groups of this many, which every processor has vectors for.
const GROUP: usize = 4;
/// The groups that are pooled at once.
const WIDEST: usize = 4;
/// No box is cut by more lines along one side.
const MAX_LINES: usize = 16;

/// The values that pooling gives for so many channels: whole groups, the last one filled up with zeros.
pub const fn padded(channels: usize) -> usize {
    channels.next_multiple_of(GROUP)
}

/// Lines that cut a box into bins, as shares of its sides. They may lie outside it.
#[derive(Clone, Copy)]
pub struct Bins {
    pub across: &'static [f32],
    pub down: &'static [f32],
}

impl Bins {
    pub const fn square(lines: &'static [f32]) -> Self {
        Self { across: lines, down: lines }
    }

    pub const fn transposed(self) -> Self {
        Self { across: self.down, down: self.across }
    }

    pub const fn count(self) -> usize {
        (self.across.len() - 1) * (self.down.len() - 1)
    }
}

/// The sums of a grid's values above and to the left of each corner.
pub struct Integral {
    size: [usize; 2],
    /// The channels, in whole groups.
    width: usize,
    /// The grid's own cells along one unit of a box.
    fineness: f32,
    sums: Vec<f32>,
}

/// A line's place: the last corner before it, and how far past that it is.
#[derive(Clone, Copy)]
struct Between {
    before: usize,
    past: f32,
}

impl Integral {
    /// Of the first `channels` of a grid that has `fineness` cells along one unit of a box.
    pub fn new(grid: &CellGrid, channels: usize, fineness: usize) -> Self {
        let [cols, rows] = grid.size;
        let width = padded(channels);
        let line = (cols + 1) * width;
        let mut sums = vec![0.0; (rows + 1) * line];
        for y in 0..rows {
            let (above, below) = sums[y * line..].split_at_mut(line);
            let mut along = vec![0.0; channels];
            for x in 0..cols {
                along.iter_mut().zip(grid.at([x, y])).for_each(|(sum, value)| *sum += value);
                let at = (x + 1) * width;
                for ((sum, above), along) in below[at..].iter_mut().zip(&above[at..]).zip(&along) {
                    *sum = above + along;
                }
            }
        }
        Self { size: grid.size, width, fineness: fineness as f32, sums }
    }

    #[inline(always)]
    fn between(&self, axis: usize, at: f32) -> Between {
        let at = at.clamp(0.0, self.size[axis] as f32);
        let before = (at as i32).min(self.size[axis] as i32 - 1);
        Between { before: before as usize, past: at - before as f32 }
    }

    /// One channel's mean in each of the boxes that lie between a pair of `columns` and a pair of `rows`, row by row.
    pub fn means(&self, channel: usize, columns: &[[f64; 2]], rows: &[[f64; 2]]) -> Vec<f32> {
        let line = (self.size[0] + 1) * self.width;
        let lines = |axis: usize, ends: [f64; 2]| {
            let [start, end] = ends.map(|at| at as f32 * self.fineness);
            ([start, end].map(|at| self.between(axis, at)), end - start)
        };
        let columns = Vec::from_iter(columns.iter().map(|&ends| lines(0, ends)));
        let at = |before: f32, after: f32, past: f32| before + (after - before) * past;
        let mut means = Vec::with_capacity(rows.len() * columns.len());
        for ([top, bottom], height) in rows.iter().map(|&ends| lines(1, ends)) {
            let down_to = |row: Between, x: usize| {
                let corner = row.before * line + x * self.width + channel;
                at(self.sums[corner], self.sums[corner + line], row.past)
            };
            let band = Vec::from_iter((0..=self.size[0]).map(|x| (down_to(bottom, x) - down_to(top, x)) / height));
            let up_to = |column: Between| at(band[column.before], band[column.before + 1], column.past);
            means.extend(columns.iter().map(|&([left, right], width)| (up_to(right) - up_to(left)) / width));
        }
        means
    }

    /// Appends each bin's means, row by row. What lies beyond the grid counts as zero.
    pub fn pool(&self, rect: Rect, bins: Bins, out: &mut Vec<f32>) {
        let start = out.len();
        out.resize(start + bins.count() * self.width, 0.0);
        pool(self, rect, bins, &mut out[start..]);
    }
}

#[inline(always)]
fn blend<S: Simd, V: SimdFloat<S, Element = f32>>(from: V, to: V, share: f32) -> V {
    (to - from).mul_add(share, from)
}

/// Sets each bin's means of the channels from `first` on that fill so many `VECTORS`.
#[inline(always)]
fn pool_vectors<S: Simd, V: SimdFloat<S, Element = f32>, const VECTORS: usize>(
    simd: S,
    integral: &Integral,
    first: usize,
    cuts: &Cuts,
    out: &mut [f32],
) {
    let Integral { width, sums, size, .. } = integral;
    let line = (size[0] + 1) * width;
    let zeros = [V::splat(simd, 0.0); VECTORS];
    let bins_across = cuts.counts[0] - 1;
    // For each strip between two upright lines, its sums down to the last level line.
    let mut above = [zeros; MAX_LINES];
    for (y, row) in cuts.lines[1][..cuts.counts[1]].iter().enumerate() {
        let mut left = zeros;
        for (x, column) in cuts.lines[0][..cuts.counts[0]].iter().enumerate() {
            let corner = row.before * line + column.before * width + first;
            let corners = [corner, corner + width, corner + line, corner + line + width];
            let [a, b, c, d] = [0, 1, 2, 3].map(|k| &sums[corners[k]..corners[k] + VECTORS * V::LEN]);
            let mut strip = zeros;
            for k in 0..VECTORS {
                // Within a cell the sums are exactly bilinear.
                let own = || k * V::LEN..(k + 1) * V::LEN;
                let upper = blend(V::from_slice(simd, &a[own()]), V::from_slice(simd, &b[own()]), column.past);
                let lower = blend(V::from_slice(simd, &c[own()]), V::from_slice(simd, &d[own()]), column.past);
                let here = blend(upper, lower, row.past);
                strip[k] = here - left[k];
                left[k] = here;
            }
            if x > 0 && y > 0 {
                let out = &mut out[((y - 1) * bins_across + x - 1) * width + first..][..VECTORS * V::LEN];
                let inverse_area = cuts.inverse_gaps[0][x] * cuts.inverse_gaps[1][y];
                for (k, out) in out.chunks_exact_mut(V::LEN).enumerate() {
                    ((strip[k] - above[x][k]) * inverse_area).store_slice(out);
                }
            }
            above[x] = strip;
        }
    }
}

/// The lines through one box, across and down.
struct Cuts {
    counts: [usize; 2],
    lines: [[Between; MAX_LINES]; 2],
    /// One over each line's distance from the one before.
    inverse_gaps: [[f32; MAX_LINES]; 2],
}

kernel! {
    fn pool(integral: &Integral, rect: Rect, bins: Bins, out: &mut [f32]) = |simd| {
        let mut cuts = Cuts {
            counts: [bins.across.len(), bins.down.len()],
            lines: [[Between { before: 0, past: 0.0 }; MAX_LINES]; 2],
            inverse_gaps: [[0.0; MAX_LINES]; 2],
        };
        for (axis, (shares, start, side)) in [(bins.across, rect.x, rect.w), (bins.down, rect.y, rect.h)].into_iter().enumerate() {
            let [start, side] = [start as f32 * integral.fineness, side as f32 * integral.fineness];
            for (k, share) in shares.iter().enumerate() {
                cuts.lines[axis][k] = integral.between(axis, start + share * side);
                cuts.inverse_gaps[axis][k] = 1.0 / ((share - shares[k.saturating_sub(1)]) * side);
            }
        }
        for first in (0..integral.width).step_by(WIDEST * GROUP) {
            match (integral.width - first) / GROUP {
                1 => pool_vectors::<S, f32x4<S>, 1>(simd, integral, first, &cuts, out),
                2 => pool_vectors::<S, f32x8<S>, 1>(simd, integral, first, &cuts, out),
                3 => pool_vectors::<S, f32x4<S>, 3>(simd, integral, first, &cuts, out),
                _ => pool_vectors::<S, f32x16<S>, 1>(simd, integral, first, &cuts, out),
            }
        }
    }
}

/// For each box and each bin between these `lines` along one axis, the weight of each of so many `cells`, of which there are
/// `fineness` along a box's unit.
pub fn bin_weights<'g>(boxes: Boxes<'g>, axis: i64, lines: &[f32], cells: Tensor<'g>, fineness: usize) -> Tensor<'g> {
    let cuts = (boxes.low().entry(axis) + cells.graph.list(lines) * boxes.size().entry(axis)) * fineness as f32;
    let cuts = cuts.unsqueeze(&[2]);
    let ([from, to], [before_from, before_to]) =
        (cuts.neighbours(1), (cuts - cells.range()).clip(0.0, 1.0).neighbours(1));
    (before_to - before_from) * (1.0 / (to - from))
}

/// What stands for an [`Integral`] in a graph. Pooling is a product with a matrix along each axis, which runtimes do far
/// sooner than they sample.
#[derive(Clone, Copy)]
pub struct GraphIntegral<'g> {
    /// A row for each column of cells, and one for each row.
    lines: [Tensor<'g>; 2],
    size: Tensor<'g>,
    channels: usize,
    fineness: usize,
}

impl<'g> GraphIntegral<'g> {
    /// Of the first `channels` of a grid.
    pub fn new(grid: Tensor<'g>, channels: usize, fineness: usize) -> Self {
        let own = grid.slice(1, 0..channels as i64).with_spare_channels(padded(channels) - channels);
        let lines = [[3, 2, 1, 0], [2, 3, 1, 0]].map(|order| own.transpose(&order).reshape(&[0, -1]));
        Self { lines, size: grid.grid_size(), channels: padded(channels), fineness }
    }

    /// A row for each box, with each bin's means.
    pub fn pool(self, boxes: Boxes<'g>, bins: Bins) -> Tensor<'g> {
        let lines = [bins.across, bins.down];
        // The axis with fewer bins goes first, since that product takes every cell.
        let first = usize::from(bins.down.len() <= bins.across.len());
        let [first_weights, second_weights] = [first, 1 - first]
            .map(|axis| bin_weights(boxes, axis as i64, lines[axis], self.size.entry(axis as i64), self.fineness));
        let strips = first_weights.matmul(self.lines[first]).reshape(&[0, 0, -1, self.channels as i64]);
        let means = second_weights.unsqueeze(&[1]).matmul(strips);
        if first == 1 { means } else { means.transpose(&[0, 2, 1, 3]) }.reshape(&[0, -1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_weighs_each_cell_by_the_area_that_it_shares() {
        let mut rng = fastrand::Rng::with_seed(0);
        let grid = CellGrid { size: [8, 6], channels: 18, values: (0..8 * 6 * 18).map(|_| rng.f32()).collect() };
        let bins = Bins { across: &[-0.5, 0.25, 1.5], down: &[0.0, 1.0] };
        for channels in [5, 9, 13, 17].repeat(15) {
            let rect = Rect::from([3.0 * rng.f64(), 2.0 * rng.f64(), 0.3 + 2.0 * rng.f64(), 0.3 + 2.0 * rng.f64()]);
            let mut pooled = Vec::new();
            Integral::new(&grid, channels, 2).pool(rect, bins, &mut pooled);
            assert_eq!(pooled.len(), bins.count() * padded(channels));

            let last = channels - 1;
            for (means, lines) in pooled.chunks(padded(channels)).zip(bins.across.windows(2)) {
                let [from, to] = [lines[0], lines[1]].map(f64::from);
                let bin = Rect { x: rect.x + from * rect.w, w: (to - from) * rect.w, ..rect };
                let share = |[x, y]: [usize; 2]| bin.shared([x as f64 / 2.0, y as f64 / 2.0, 0.5, 0.5].into());
                let plain: f64 = grid.places().map(|place| share(place) * f64::from(grid.at(place)[last])).sum();
                assert!((f64::from(means[last]) - plain / bin.area()).abs() < 1e-4 && means[channels] == 0.0);
            }

            let integral = Integral::new(&grid, channels, 2);
            let columns =
                [[rect.x - 0.5 * rect.w, rect.x + 0.25 * rect.w], [rect.x + 0.25 * rect.w, rect.x + 1.5 * rect.w]];
            let means = integral.means(last, &columns, &[[rect.y, rect.y + rect.h]]);
            assert!((0..2).all(|bin| (means[bin] - pooled[bin * padded(channels) + last]).abs() < 1e-4));
        }
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{Sample, boxes, rects};

    #[test]
    fn the_graph_pools_alike() {
        let bins = Bins { across: &[-0.5, 0.25, 1.5], down: &[0.0, 0.3, 0.9, 1.0] };
        let sample = Sample::new();
        let mut rows = Vec::new();
        rects().into_iter().for_each(|rect| sample.scene().hog.pool(rect, bins, &mut rows));
        sample.assert_graph_gives(&rows, |scene| scene.hog.pool(boxes(scene.size.graph, &rects()), bins));
    }
}
