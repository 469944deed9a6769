//! Values on a grid of cells.

use crate::kernels::vectors;

/// Cells row by row, each a run of channels.
#[derive(Clone, Debug, PartialEq)]
pub struct CellGrid<T = f32> {
    /// The cells across and down.
    pub size: [usize; 2],
    /// The values in a cell.
    pub channels: usize,
    /// All the values.
    pub values: Vec<T>,
}

/// Every column and row of a grid of this size, in order.
pub fn places([cols, rows]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..rows).flat_map(move |y| (0..cols).map(move |x| [x, y]))
}

impl<T: Copy + Default> CellGrid<T> {
    /// With every value zero.
    pub fn zeros(size: [usize; 2], channels: usize) -> Self {
        Self { size, channels, values: vec![T::default(); size[0] * size[1] * channels] }
    }

    /// Of one cell.
    pub fn of_cell(values: Vec<T>) -> Self {
        Self { size: [1, 1], channels: values.len(), values }
    }

    /// The channels of some grids of one size, one after another in each cell.
    pub fn stacked(layers: &[&Self]) -> Self {
        let channels = layers.iter().map(|layer| layer.channels).sum();
        let mut values = Vec::with_capacity(layers[0].count() * channels);
        for place in layers[0].places() {
            layers.iter().for_each(|layer| values.extend_from_slice(layer.at(place)));
        }
        Self { size: layers[0].size, channels, values }
    }

    /// The number of cells.
    pub fn count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// Every cell's column and row, in order.
    pub fn places(&self) -> impl Iterator<Item = [usize; 2]> + use<T> {
        places(self.size)
    }

    /// The cell in this column and row.
    #[inline]
    pub fn at(&self, [x, y]: [usize; 2]) -> &[T] {
        &self.values[(y * self.size[0] + x) * self.channels..][..self.channels]
    }

    /// The same, to change.
    #[inline]
    pub fn at_mut(&mut self, [x, y]: [usize; 2]) -> &mut [T] {
        &mut self.values[(y * self.size[0] + x) * self.channels..][..self.channels]
    }

    /// The cell at `offset` from `place`, if the grid reaches there.
    #[inline]
    pub fn beside(&self, place: [usize; 2], offset: [isize; 2]) -> Option<&[T]> {
        let along = |axis: usize| place[axis].checked_add_signed(offset[axis]).filter(|&at| at < self.size[axis]);
        Some(self.at([along(0)?, along(1)?]))
    }

    /// Its cells from a `corner` on.
    pub fn cropped(&self, corner: [usize; 2], size: [usize; 2]) -> Self {
        let mut values = Vec::with_capacity(size[0] * size[1] * self.channels);
        for y in corner[1]..corner[1] + size[1] {
            values.extend_from_slice(
                &self.values[(y * self.size[0] + corner[0]) * self.channels..][..size[0] * self.channels],
            );
        }
        Self { size, channels: self.channels, values }
    }

    /// Copies the cells of `source` from one corner on `to` another of its own, as far as both reach.
    pub fn paste(&mut self, source: &Self, from: [usize; 2], to: [usize; 2]) {
        let [cols, rows] = [0, 1].map(|axis| (source.size[axis] - from[axis]).min(self.size[axis] - to[axis]));
        let length = cols * self.channels;
        for y in 0..rows {
            let line = &source.values[((from[1] + y) * source.size[0] + from[0]) * self.channels..][..length];
            self.values[((to[1] + y) * self.size[0] + to[0]) * self.channels..][..length].copy_from_slice(line);
        }
    }

    /// At twice the resolution, where each quarter of a cell has a quarter of its channels, row by row (Shi and others,
    /// 2016).
    pub fn depth_to_space(&self) -> Self {
        let half = self.channels / 2;
        let mut values = Vec::with_capacity(self.values.len());
        for row in self.values.chunks(self.size[0] * self.channels) {
            for start in [0, half] {
                row.chunks(self.channels).for_each(|cell| values.extend_from_slice(&cell[start..][..half]));
            }
        }
        Self { size: self.size.map(|side| 2 * side), channels: half / 2, values }
    }

    /// The inverse of [`CellGrid::depth_to_space`].
    pub fn space_to_depth(&self) -> Self {
        let mut values = Vec::with_capacity(self.values.len());
        for rows in self.values.chunks(2 * self.size[0] * self.channels) {
            let (upper, lower) = rows.split_at(rows.len() / 2);
            for (upper, lower) in upper.chunks(2 * self.channels).zip(lower.chunks(2 * self.channels)) {
                values.extend_from_slice(upper);
                values.extend_from_slice(lower);
            }
        }
        Self { size: self.size.map(|side| side / 2), channels: 4 * self.channels, values }
    }

    /// With every value converted.
    pub fn map<U>(&self, convert: impl Fn(T) -> U) -> CellGrid<U> {
        CellGrid { size: self.size, channels: self.channels, values: self.values.iter().map(|&v| convert(v)).collect() }
    }
}

impl CellGrid {
    /// From one channel's values after another, as ONNX has them.
    pub fn from_planes(planes: &[f32], size: [usize; 2]) -> Self {
        let count = size[0] * size[1];
        let values = (0..count).flat_map(|cell| planes[cell..].iter().step_by(count)).copied().collect();
        Self { size, channels: planes.len() / count, values }
    }

    /// One channel's values after another.
    pub fn to_planes(&self) -> Vec<f32> {
        (0..self.channels).flat_map(|channel| self.values[channel..].iter().step_by(self.channels)).copied().collect()
    }

    /// The mean cell, as a grid of one.
    pub fn mean_cell(&self) -> Self {
        let mut mean = Self::zeros([1, 1], self.channels);
        for cell in self.values.chunks(self.channels) {
            vectors::add(cell, 1.0 / self.count() as f32, &mut mean.values);
        }
        mean
    }

    /// The same area in cells of another size, by bilinear interpolation.
    pub fn resampled(self, size: [usize; 2]) -> Self {
        if size == self.size {
            return self;
        }
        let taps = |axis: usize, at: usize| {
            let last = self.size[axis] - 1;
            let centre = (at as f32 + 0.5) * self.size[axis] as f32 / size[axis] as f32;
            let source = (centre - 0.5).clamp(0.0, last as f32);
            [(source as usize, 1.0 - source.fract()), (last.min(source as usize + 1), source.fract())]
        };
        let mut resampled = Self::zeros(size, self.channels);
        for place @ [x, y] in resampled.places() {
            for (row, down) in taps(1, y) {
                for (col, across) in taps(0, x) {
                    vectors::add(self.at([col, row]), down * across, resampled.at_mut(place));
                }
            }
        }
        resampled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resampling_averages_finer_cells_and_blends_coarser_ones() {
        let ramp = CellGrid { size: [4, 1], channels: 1, values: vec![0.0, 2.0, 4.0, 6.0] };
        let halved = ramp.resampled([2, 1]);
        assert_eq!(halved.values, [1.0, 5.0]);
        assert_eq!(halved.resampled([4, 1]).values, [1.0, 2.0, 4.0, 5.0]);
    }
}
