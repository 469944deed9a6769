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

impl<T: Copy + Default> CellGrid<T> {
    /// With every value zero.
    pub fn zeros(size: [usize; 2], channels: usize) -> Self {
        Self { size, channels, values: vec![T::default(); size[0] * size[1] * channels] }
    }

    /// The number of cells.
    pub fn count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// Every cell's column and row, in order.
    pub fn places(&self) -> impl Iterator<Item = [usize; 2]> + use<T> {
        let [cols, rows] = self.size;
        (0..rows).flat_map(move |y| (0..cols).map(move |x| [x, y]))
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
