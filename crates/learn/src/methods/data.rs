//! Labelled, weighted rows as training sees them.

use crate::rows::{Subset, gather, thin};
use crate::{Rows, stats};

/// This many rows of a class are enough for a figure that only sets scales.
const ROWS_FOR_SPREAD: usize = 300;
/// Below this share of the overall spread, each class is taken to be a single point.
const MIN_SHARE_WITHIN: f64 = 1e-6;
/// Below this, all rows are.
const MIN_SPREAD: f64 = 1e-30;

/// Rows with their classes and weights.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a> {
    pub rows: &'a dyn Rows,
    /// Each row's class.
    pub ids: &'a [usize],
    /// Each row's weight in the objective.
    pub weights: &'a [f32],
    /// The classes to fit. Rows of any other serve only as negatives.
    pub classes: &'a [usize],
    /// For joint training: the cost of each of those classes as an answer, in a row for each as the truth.
    pub costs: Option<&'a [f32]>,
}

impl Data<'_> {
    /// The rows' mean squared distance from their class's mean; from the overall mean where that is zero; else 1.
    pub fn spread(&self) -> f64 {
        let mut order: Vec<usize> = (0..self.ids.len()).collect();
        order.sort_by_key(|&i| self.ids[i]);
        let overall = self.share_of_spread(&order);
        if overall <= MIN_SPREAD {
            return 1.0;
        }
        let classes = order.chunk_by(|&a, &b| self.ids[a] == self.ids[b]);
        let within: f64 = classes.map(|class| self.share_of_spread(class)).sum();
        if within > MIN_SHARE_WITHIN * overall { within } else { overall }
    }

    /// The spread of some rows about their own mean, times their share of the weight.
    fn share_of_spread(&self, picks: &[usize]) -> f64 {
        let some: Vec<usize> = thin(picks, ROWS_FOR_SPREAD).copied().collect();
        let rows = Subset::new(self.rows, &some);
        let weights = gather(self.weights, &some);
        let share = stats::total(&gather(self.weights, picks)) / stats::total(self.weights);
        share * stats::spread(&rows, &weights, &stats::mean(&rows, &weights))
    }

    /// What an average row counts for. Transformed copies that share a slack count for less than they would apart.
    pub fn mean_row_weight(&self) -> f64 {
        stats::total(self.weights) / self.weights.len() as f64 / (self.rows.copies() as f64).sqrt()
    }

    /// Whether any class to fit has rows of another to be told from.
    pub fn has_negatives(&self) -> bool {
        self.ids.iter().any(|&id| id != self.ids[0])
    }

    /// The position of row `i`'s class among those to fit.
    pub fn class_of(&self, i: usize) -> Option<usize> {
        self.classes.binary_search(&self.ids[i]).ok()
    }

    /// How many rows each of those has.
    pub fn class_rows(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        (0..self.ids.len()).filter_map(|i| self.class_of(i)).for_each(|class| counts[class] += 1);
        counts
    }

    /// For each row, whether it is of `class`.
    pub fn positives(&self, class: usize) -> Vec<bool> {
        self.ids.iter().map(|&id| id == class).collect()
    }
}

/// [`Data::spread`] of rows that all weigh the same.
pub(crate) fn spread_of_classes(rows: &dyn Rows, ids: &[usize]) -> f64 {
    Data { rows, ids, weights: &vec![1.0; ids.len()], classes: &[], costs: None }.spread()
}
