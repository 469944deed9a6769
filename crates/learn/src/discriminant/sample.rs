//! The rows that a discriminant learns from, and how their columns' values are spread.

use crate::group_means::MIN_GROUP_ROWS;
use crate::rows::{Subset, for_each_row, gather, thin};
use crate::{Rows, stats};
use rayon::prelude::*;

/// A column's spread is taken from at most so many rows, and all columns' from about so many values.
const MAX_ROWS_FOR_SPREAD: usize = 50_000;
const MAX_VALUES_FOR_SPREAD: usize = 1 << 24;

/// Labelled, weighted rows.
pub(crate) struct Sample<'a> {
    pub rows: Subset<'a>,
    /// Each row's class, from 0.
    pub truth: Vec<usize>,
    /// Their mean is about 1.
    pub weights: Vec<f32>,
    /// The number of classes.
    pub classes: usize,
}

impl Sample<'_> {
    pub(super) fn len(&self) -> usize {
        self.truth.len()
    }

    pub(super) fn subset(&self, picks: &[usize]) -> Sample<'_> {
        let rows = Subset::new(&self.rows, picks.to_vec());
        Sample { rows, truth: gather(&self.truth, picks), weights: gather(&self.weights, picks), classes: self.classes }
    }

    /// The positions of each class's rows.
    pub(super) fn by_class(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.classes];
        self.truth.iter().enumerate().for_each(|(i, &class)| members[class].push(i));
        members
    }

    /// The logarithm of each class's share of the weight.
    pub(super) fn log_priors(&self) -> Vec<f32> {
        let total = stats::total(&self.weights);
        let log_share = |members: &Vec<usize>| (stats::total(&gather(&self.weights, members)) / total).ln() as f32;
        self.by_class().iter().map(log_share).collect()
    }

    /// Each column's values in some of the rows, in rising order.
    pub(super) fn sorted_columns(&self) -> Vec<Vec<f32>> {
        let width = self.rows.width();
        let most = MAX_ROWS_FOR_SPREAD.min(MAX_VALUES_FOR_SPREAD / width);
        let picks = Vec::from_iter(thin(&Vec::from_iter(0..self.len()), most).copied());
        let mut columns = vec![vec![0.0; picks.len()]; width];
        for_each_row(&Subset::new(&self.rows, picks), |i, x| x.entries().for_each(|(j, value)| columns[j][i] = value));
        columns.par_iter_mut().for_each(|column| column.sort_unstable_by(f32::total_cmp));
        columns
    }
}

/// Cuts `sorted` values into at most `most` runs of about equal length. Equal values stay together, and no run is so
/// short that it would show a single row.
pub(super) fn runs(sorted: &[f32], most: usize) -> Vec<&[f32]> {
    let ties = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(<[f32]>::len));
    // A value that fills a run by itself, wherever it stands, leaves the other runs to the other values.
    let is_common = |&&count: &&usize| count * most > sorted.len();
    let common = Vec::from_iter(ties.iter().filter(is_common).copied());
    let runs_left = most.saturating_sub(2 * common.len()).max(1);
    let wanted = (sorted.len() - common.iter().sum::<usize>()).div_ceil(runs_left).max(MIN_GROUP_ROWS);

    let mut runs = Vec::new();
    let mut rest = sorted;
    let mut length = 0;
    for (count, next) in ties.iter().zip(&ties[1..]) {
        length += count;
        let is_full = length >= wanted || is_common(&count) || is_common(&next);
        if is_full && length.min(rest.len() - length) >= MIN_GROUP_ROWS && runs.len() + 1 < most {
            runs.extend(rest.split_off(..length));
            length = 0;
        }
    }
    runs.push(rest);
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_keep_ties_together_and_hide_single_values() {
        let mostly_zero = Vec::from_iter((0..1000).map(|i| (i.max(900) - 900) as f32));
        let lengths = |values: &[f32], most| Vec::from_iter(runs(values, most).iter().map(|run| run.len()));
        assert_eq!(lengths(&mostly_zero, 5), [901, 33, 33, 33]);
        assert_eq!(lengths(&[0.0, 0.0, 0.0, 0.0, 1.0, 1.0], 9), [6]);
        assert_eq!(lengths(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], 7), [3, 4]);
    }
}
