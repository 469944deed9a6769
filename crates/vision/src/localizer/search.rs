//! Efficient subwindow search (Lampert, Blaschko and Hofmann, 2008): the best box by branch and bound.
//!
//! A set of boxes is an interval for each of the four edges. Each bin of the spatial pyramid can gain at most the
//! positive cells of its largest extent and must take the negative cells of its smallest. The loss `1 − IoU` is bounded
//! likewise.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

/// The pyramid's levels, in bins a side. Their 14 bins are padded to one vector.
const LEVELS: [usize; 3] = [1, 2, 3];
pub const BINS: usize = 16;

/// The left, top, right and bottom edges, in cells; the last two are exclusive.
pub type Edges = [usize; 4];

/// Each bin's edges. They rise with the box's, so the bins of a set's lowest and highest edges bound them all.
#[inline(always)]
pub fn bins([left, top, right, bottom]: Edges, mut visit: impl FnMut(usize, Edges)) {
    let mut bin = 0;
    for n in LEVELS {
        let between = |low: usize, high: usize, k: usize| (low * (n - k) + high * k + n / 2) / n;
        for (x, y) in (0..n * n).map(|k| (k % n, k / n)) {
            visit(
                bin,
                [
                    between(left, right, x),
                    between(top, bottom, y),
                    between(left, right, x + 1),
                    between(top, bottom, y + 1),
                ],
            );
            bin += 1;
        }
    }
}

fn area([left, top, right, bottom]: Edges) -> f32 {
    (right.saturating_sub(left) * bottom.saturating_sub(top)) as f32
}

fn shared(a: Edges, b: Edges) -> f32 {
    area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])])
}

/// At least `1 − IoU` with the nearest of the `truths`, for every box between `inner` and `outer`.
fn loss_between(inner: Edges, outer: Edges, truths: &[Edges]) -> f32 {
    1.0 - truths
        .iter()
        .map(|&truth| shared(inner, truth) / (area(outer) + area(truth) - shared(outer, truth)))
        .fold(0.0, f32::max)
}

/// `1 − IoU` with the nearest of the `truths`.
pub fn loss(edges: Edges, truths: &[Edges]) -> f32 {
    loss_between(edges, edges, truths)
}

/// Integral images of the cells' positive and negative scores, for each bin.
pub struct Sums {
    size: [usize; 2],
    gains: Vec<[f32; BINS]>,
    losses: Vec<[f32; BINS]>,
}

/// The boxes whose edges lie between `low` and `high`.
struct BoxSet {
    bound: f32,
    low: [u8; 4],
    high: [u8; 4],
}

impl Ord for BoxSet {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bound.total_cmp(&other.bound)
    }
}

impl PartialOrd for BoxSet {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for BoxSet {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for BoxSet {}

impl Sums {
    /// `cells` has what each cell scores in each bin, row by row. A side has at most 255 cells.
    pub fn new(cells: &[[f32; BINS]], size: [usize; 2]) -> Self {
        let stride = size[0] + 1;
        let table = |part: fn(f32, f32) -> f32| {
            let mut table = vec![[0.0; BINS]; stride * (size[1] + 1)];
            for (y, row) in cells.chunks(size[0]).enumerate() {
                let mut line = [0.0; BINS];
                for (x, cell) in row.iter().enumerate() {
                    line = std::array::from_fn(|bin| line[bin] + part(cell[bin], 0.0));
                    table[(y + 1) * stride + x + 1] =
                        std::array::from_fn(|bin| table[y * stride + x + 1][bin] + line[bin]);
                }
            }
            table
        };
        Self { size, gains: table(f32::max), losses: table(f32::min) }
    }

    #[inline(always)]
    fn sum(&self, table: &[[f32; BINS]], bin: usize, [left, top, right, bottom]: Edges) -> f32 {
        let at = |x: usize, y: usize| table[y * (self.size[0] + 1) + x][bin];
        if left < right && top < bottom {
            (at(right, bottom) - at(left, bottom)) - (at(right, top) - at(left, top))
        } else {
            0.0
        }
    }

    fn set(&self, low: [u8; 4], high: [u8; 4], truths: Option<&[Edges]>) -> BoxSet {
        let mut lows = [[0; 4]; BINS];
        let mut bound = 0.0;
        let extents =
            |low: Edges, high: Edges| ([high[0], high[1], low[2], low[3]], [low[0], low[1], high[2], high[3]]);
        bins(low.map(usize::from), |bin, edges| lows[bin] = edges);
        bins(high.map(usize::from), |bin, edges| {
            let (inner, outer) = extents(lows[bin], edges);
            bound += self.sum(&self.gains, bin, outer) + self.sum(&self.losses, bin, inner);
        });
        let (inner, outer) = extents(low.map(usize::from), high.map(usize::from));
        BoxSet { bound: bound + truths.map_or(0.0, |truths| loss_between(inner, outer, truths)), low, high }
    }

    /// The box with the highest score, and that score; given `truths`, with the loss added.
    pub fn best(&self, truths: Option<&[Edges]>) -> (Edges, f32) {
        let [cols, rows] = self.size.map(|side| side as u8);
        let mut heap = BinaryHeap::new();
        let mut set = self.set([0, 0, 1, 1], [cols - 1, rows - 1, cols, rows], truths);
        while let Some(edge) = (0..4).filter(|&k| set.high[k] > set.low[k]).max_by_key(|&k| set.high[k] - set.low[k]) {
            let mut lower = set.high;
            let mut upper = set.low;
            lower[edge] = set.low[edge].midpoint(set.high[edge]);
            upper[edge] = lower[edge] + 1;
            let halves = [(set.low, lower), (upper, set.high)]
                .into_iter()
                .filter(|(low, high)| low[0] < high[2] && low[1] < high[3]);
            heap.extend(halves.map(|(low, high)| self.set(low, high, truths)));
            set = heap.pop().expect("one half of a set of boxes holds a box");
        }
        (set.low.map(usize::from), set.bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branch_and_bound_equals_exhaustive_search_with_and_without_the_loss() {
        let mut rng = fastrand::Rng::with_seed(0);
        for trial in 0..60 {
            let cols = rng.usize(1..11);
            let rows = rng.usize(1..9);
            let lean = 0.3 + 0.4 * rng.f32();
            let cells: Vec<[f32; BINS]> =
                (0..cols * rows).map(|_| std::array::from_fn(|_| 0.1 * (rng.f32() - lean))).collect();
            let spans = |side: usize| (0..side).flat_map(move |low| (low + 1..=side).map(move |high| (low, high)));
            let boxes: Vec<Edges> = spans(cols).flat_map(|x| spans(rows).map(move |y| [x.0, y.0, x.1, y.1])).collect();
            let truths: Vec<Edges> = (0..trial % 4).map(|_| boxes[rng.usize(..boxes.len())]).collect();
            let value = |edges: Edges| {
                let mut sum = 0.0;
                bins(edges, |bin, [left, top, right, bottom]| {
                    (top..bottom).for_each(|y| (left..right).for_each(|x| sum += cells[y * cols + x][bin]))
                });
                let rect = |[l, t, r, b]: Edges| crate::Rect::from([l, t, r - l, b - t].map(|side| side as f64));
                sum + if trial % 2 == 0 {
                    0.0
                } else {
                    1.0 - truths.iter().map(|&truth| rect(truth).iou(rect(edges))).fold(0.0, f64::max) as f32
                }
            };
            let (found, score) = Sums::new(&cells, [cols, rows]).best((trial % 2 == 1).then_some(&truths));
            let best = boxes.iter().map(|&edges| value(edges)).fold(f32::MIN, f32::max);
            assert!((value(found) - best).abs() < 1e-4 && (score - best).abs() < 1e-4, "{score} against {best}");
        }
    }
}
