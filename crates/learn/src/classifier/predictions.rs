//! A classifier's answers.

use super::calibrate;
use crate::costs::Costs;
use crate::{Result, require, stats};

/// The most that a blank row scores.
pub const BLANK_SCORE: f32 = -1.0;

/// A blank row's scores go down together, so that its best class stays the same.
pub(super) fn lower_as_blank(scores: &mut [f32]) {
    let excess = (scores[stats::argmax(scores)] - BLANK_SCORE).max(0.0);
    scores.iter_mut().for_each(|score| *score -= excess);
}

/// Every row's score for every class. Higher is a better fit, and 0 is the threshold of rejection.
#[derive(Clone, Debug)]
pub struct Predictions {
    pub(super) classes: Vec<String>,
    pub(super) scores: Vec<f32>,
    pub(super) rejects: bool,
    pub(super) inverse_temperature: Option<f64>,
    /// What each class's score has that its probability has not.
    pub(super) prior_shifts: Vec<f32>,
    pub(super) costs: Option<Costs>,
}

impl Predictions {
    /// Closed-set predictions from the decision values of some other model, one row after another.
    pub fn from_scores(classes: Vec<String>, scores: Vec<f32>) -> Result<Self> {
        require!(
            !classes.is_empty() && scores.len().is_multiple_of(classes.len()),
            Data,
            "each row needs one score per class"
        );
        Ok(Self {
            prior_shifts: vec![0.0; classes.len()],
            classes,
            scores,
            rejects: false,
            inverse_temperature: None,
            costs: None,
        })
    }

    /// The same scores, but every row gets its best class.
    pub fn closed_set(self) -> Self {
        Self { rejects: false, ..self }
    }

    /// The same, with these `rows` rejected if any can be. They had no values, and were scored on filled ones.
    pub fn rejecting(mut self, rows: &[usize]) -> Self {
        let classes = self.classes.len();
        for &row in rows.iter().filter(|_| self.rejects) {
            self.scores.chunks_mut(classes).nth(row).into_iter().for_each(lower_as_blank);
        }
        self
    }

    /// Whether rows can be rejected.
    pub fn rejects(&self) -> bool {
        self.rejects
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.scores.len() / self.classes.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// The class names, in the order of the scores.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Row `i`'s scores.
    pub fn scores(&self, i: usize) -> &[f32] {
        &self.scores[i * self.classes.len()..][..self.classes.len()]
    }

    /// The position of row `i`'s best class, or `None` if the row is rejected.
    pub fn class(&self, i: usize) -> Option<usize> {
        let best = self.best_class(i);
        let is_rejected = self.rejects && self.scores(i)[best] < 0.0;
        (!is_rejected).then_some(best)
    }

    /// The position of row `i`'s best class, whether or not the row is rejected.
    pub fn best_class(&self, i: usize) -> usize {
        stats::argmax(self.scores(i))
    }

    /// The name of row `i`'s best class, or `None` if the row is rejected.
    pub fn label(&self, i: usize) -> Option<&str> {
        self.class(i).map(|class| self.classes[class].as_str())
    }

    /// The chance of each class, *given* that row `i` is of a known class. `None` if the model had no held-out folds.
    pub fn probabilities(&self, i: usize) -> Option<Vec<f64>> {
        let scores = Vec::from_iter(
            self.scores(i).iter().zip(&self.prior_shifts).map(|(score, prior_shift)| score - prior_shift),
        );
        self.inverse_temperature.map(|inverse_temperature| calibrate::softmax(&scores, inverse_temperature))
    }
}
