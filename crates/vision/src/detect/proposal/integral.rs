//! Integral images, which give the mean of any rectangle in a few reads.

use crate::Rect;
use crate::features::CellGrid;

/// Channels are handled in groups of this many, which every processor has vectors for.
const GROUP: usize = 4;
type Group = [f32; GROUP];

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
    groups: usize,
    /// The grid's own cells along one unit of a box.
    fineness: f32,
    sums: Vec<Group>,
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
        Self { size: grid.size, groups: width / GROUP, fineness: fineness as f32, sums: sums.as_chunks().0.to_vec() }
    }

    fn between(&self, axis: usize, at: f32) -> Between {
        let at = at.clamp(0.0, self.size[axis] as f32);
        let before = (at as usize).min(self.size[axis] - 1);
        Between { before, past: at - before as f32 }
    }

    /// Appends the sums up to a point. Within a cell they are exactly bilinear.
    #[inline]
    fn push_sums(&self, x: Between, y: Between, out: &mut Vec<Group>) {
        let corners = |row: usize| {
            let first = (row * (self.size[0] + 1) + x.before) * self.groups;
            let (left, right) = self.sums[first..][..2 * self.groups].split_at(self.groups);
            left.iter().zip(right).map(|(left, right)| blend(*left, *right, x.past))
        };
        out.extend(corners(y.before).zip(corners(y.before + 1)).map(|(upper, lower)| blend(upper, lower, y.past)));
    }

    /// Appends each bin's means, row by row. What lies beyond the grid counts as zero.
    pub fn pool(&self, rect: Rect, bins: Bins, out: &mut Vec<f32>) {
        let [left, top, width, height] = <[f64; 4]>::from(rect).map(|value| value as f32 * self.fineness);
        let columns: Vec<Between> = bins.across.iter().map(|share| self.between(0, left + share * width)).collect();
        let line = columns.len() * self.groups;
        let mut sums = Vec::with_capacity(bins.down.len() * line);
        for share in bins.down {
            let row = self.between(1, top + share * height);
            columns.iter().for_each(|&column| self.push_sums(column, row, &mut sums));
        }

        for (y, down) in bins.down.windows(2).enumerate() {
            let (upper, lower) = sums[y * line..][..2 * line].split_at(line);
            for (x, across) in bins.across.windows(2).enumerate() {
                let inverse_area = 1.0 / ((across[1] - across[0]) * width * (down[1] - down[0]) * height);
                for near in x * self.groups..(x + 1) * self.groups {
                    let far = near + self.groups;
                    let sum = |k: usize| (lower[far][k] - upper[far][k]) - (lower[near][k] - upper[near][k]);
                    out.extend_from_slice(&std::array::from_fn::<f32, GROUP, _>(|k| sum(k) * inverse_area));
                }
            }
        }
    }
}

#[inline]
fn blend(from: Group, to: Group, share: f32) -> Group {
    std::array::from_fn(|k| from[k] + share * (to[k] - from[k]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_weighs_each_cell_by_the_area_that_it_shares() {
        let mut rng = fastrand::Rng::with_seed(0);
        let grid = CellGrid { size: [8, 6], channels: 6, values: (0..8 * 6 * 6).map(|_| rng.f32()).collect() };
        let integral = Integral::new(&grid, 5, 2);
        let bins = Bins { across: &[-0.5, 0.25, 1.5], down: &[0.0, 1.0] };
        for _ in 0..50 {
            let rect = Rect::from([3.0 * rng.f64(), 2.0 * rng.f64(), 0.3 + 2.0 * rng.f64(), 0.3 + 2.0 * rng.f64()]);
            let mut pooled = Vec::new();
            integral.pool(rect, bins, &mut pooled);
            assert_eq!(pooled.len(), bins.count() * padded(5));

            for (means, lines) in pooled.chunks(padded(5)).zip(bins.across.windows(2)) {
                let [from, to] = [lines[0], lines[1]].map(f64::from);
                let bin = Rect { x: rect.x + from * rect.w, w: (to - from) * rect.w, ..rect };
                let share = |[x, y]: [usize; 2]| bin.shared([x as f64 / 2.0, y as f64 / 2.0, 0.5, 0.5].into());
                let plain: f64 = grid.places().map(|place| share(place) * f64::from(grid.at(place)[4])).sum();
                assert!((f64::from(means[4]) - plain / bin.area()).abs() < 1e-4 && means[5] == 0.0);
            }
        }
    }
}
