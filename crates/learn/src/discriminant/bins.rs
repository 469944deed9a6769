//! Rows whose values have been replaced by the numbers of their bins, as trees read them.

use super::sample::{Sample, runs};
use crate::Rows;
use rayon::prelude::*;

/// A column gets a bin for each so many rows, within these limits.
const ROWS_PER_BIN: usize = 16;
const BINS: std::ops::RangeInclusive<usize> = 16..=255;

/// The borders between each column's bins. Each lies halfway between two values.
pub(super) struct Bins(pub Vec<Vec<f32>>);

impl Bins {
    pub fn new(sorted_columns: &[Vec<f32>], sample: &Sample<'_>) -> Self {
        let most = (sample.len() / ROWS_PER_BIN).clamp(*BINS.start(), *BINS.end());
        let border = |pair: &[&[f32]]| {
            let [below, above] = [pair[0][pair[0].len() - 1], pair[1][0]];
            below.midpoint(above).min(above.next_down())
        };
        Self(sorted_columns.iter().map(|column| runs(column, most).windows(2).map(border).collect()).collect())
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// Every row's bins, one row after another.
    pub fn of_rows(&self, rows: &dyn Rows) -> Vec<u8> {
        let bin = |column: usize, value: f32| self.0[column].partition_point(|&border| border < value) as u8;
        let of_zeros = Vec::from_iter((0..self.width()).map(|column| bin(column, 0.0)));
        let mut bins = of_zeros.repeat(rows.len());
        bins.par_chunks_mut(self.width()).enumerate().for_each_init(Vec::new, |scratch, (i, bins)| {
            rows.row(i, scratch).entries().for_each(|(column, value)| bins[column] = bin(column, value));
        });
        bins
    }
}
