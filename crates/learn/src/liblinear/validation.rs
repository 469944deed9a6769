//! LIBLINEAR's cross-validation, and its search for C.

use super::binary::Solve;
use super::params::Params;
use crate::classifier::Evaluation;
use crate::rows::{Subset, map_rows};
use crate::select::{Folds, Split};
use crate::{Error, Labels, Monitor, Result, Rows, require};

/// The folds of LIBLINEAR's search for C.
const SEARCH_FOLDS: usize = 5;
/// The largest C that LIBLINEAR's search tries.
const MAX_C: f64 = 1024.0;
/// The search may end early once this many values of C in a row give the same accuracy.
const STEADY_STEPS: usize = 5;
/// The search ends early only once C times the largest squared norm exceeds this, so that rows outweigh the penalty.
const STEADY_FROM: f64 = 100.0;
/// Stands for the squared norm of rows that are all zero.
const MIN_SQUARED_NORM: f32 = 1e-9;

/// One fold of a cross-validation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fold {
    /// How its training went.
    pub solves: Vec<Solve>,
    /// The number of its held-out rows that were answered rightly.
    pub right: usize,
    /// Their figures.
    pub figures: Evaluation,
}

impl Params {
    /// Trains without each of `count` folds in turn, and measures on it.
    pub fn cross_validate(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        count: usize,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Fold>> {
        require!(rows.len() >= 2, Data, "cross-validation needs at least two rows");
        require!(labels.ids().len() == rows.len(), Data, "each of the {} rows needs one label", rows.len());
        require!(count >= 2, Setting, "n-fold cross validation: n must be at least 2");
        let count = count.min(rows.len());
        let folds = Folds::stratified(labels.ids(), count, 0);
        let measure = |fold: usize| {
            let Split { train, test } = folds.split(fold);
            let [training, held_out] = [&train, &test].map(|picks| Subset::new(rows, picks));
            let (answers, solves) = if self.method.is_some() {
                let (classifier, solves) = self.fit_method(&training, &labels.select(&train), monitor)?;
                (classifier.predict(&held_out, monitor)?, solves)
            } else {
                let (model, solves) = self.fit_linear(&training, &labels.select(&train), monitor)?;
                (model.predict(&held_out)?, solves)
            };
            let truth = labels.select(&test);
            let right = (0..test.len()).filter(|&row| answers.label(row) == Some(truth.get(row))).count();
            Ok(Fold { solves, right, figures: answers.evaluate(&truth)? })
        };
        (0..count).map(measure).collect()
    }

    /// The number of folds that [`search_for_c`](Self::search_for_c) uses.
    pub fn search_folds(&self) -> usize {
        self.cv.unwrap_or(SEARCH_FOLDS)
    }

    /// Doubles C, from a value small enough to leave every row inside the margin, until the accuracy has long stopped
    /// changing. `tried` gets each C with its accuracy, and the best pair is returned.
    pub fn search_for_c<E: From<Error>>(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        monitor: Monitor<'_>,
        mut tried: impl FnMut(f64, f64) -> Result<(), E>,
    ) -> Result<(f64, f64), E> {
        let row_count = rows.len() as f64;
        let squared_norms = map_rows(rows, |_, x| x.squared_norm());
        let largest_norm =
            f64::from(squared_norms.into_iter().fold(MIN_SQUARED_NORM, f32::max)) + self.bias.unwrap_or(0.0).powi(2);
        let smallest = if self.solver.is_logistic() { 1.0 } else { 0.5 } / (row_count * largest_norm);
        let first = self.c.unwrap_or(smallest.log2().floor().exp2());
        let mut best_c = first;
        let mut best_accuracy = -1.0;
        let mut accuracies = Vec::new();
        for c in std::iter::successors(Some(first), |c| Some(2.0 * c)).take_while(|&c| c <= first.max(MAX_C)) {
            let folds =
                Self { c: Some(c), ..self.clone() }.cross_validate(rows, labels, self.search_folds(), monitor)?;
            let accuracy = folds.iter().map(|fold| fold.right).sum::<usize>() as f64 / row_count;
            tried(c, accuracy)?;
            if accuracy > best_accuracy {
                best_c = c;
                best_accuracy = accuracy;
            }
            accuracies.push(accuracy);
            let is_steady = accuracies.last_chunk() == Some(&[accuracy; STEADY_STEPS]);
            if is_steady && c * largest_norm > STEADY_FROM {
                break;
            }
        }
        Ok((best_c, best_accuracy))
    }
}
