//! A linear classifier in LIBLINEAR's layout.

use super::solver::SOLVERS;
use crate::classifier::Predictions;
use crate::labels::sort_classes;
use crate::rows::map_rows;
use crate::{Error, Result, Row, Rows, require};

/// The solver that keeps two columns of weights for two classes.
const CRAMMER_SINGER: usize = 4;
/// The solvers whose models give probabilities.
const LOGISTIC: [usize; 3] = [0, 6, 7];

/// A linear classifier as LIBLINEAR stores it.
#[derive(Clone, Debug, PartialEq)]
pub struct Model(ModelParts);

/// The fields of a [`Model`], as its file has them.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelParts {
    /// The solver's number, as `-s` gives it.
    pub solver: usize,
    /// The labels, in LIBLINEAR's order.
    pub labels: Vec<String>,
    /// The number of features.
    pub width: usize,
    /// The value of the constant feature; negative without one.
    pub bias: f64,
    /// A line for each feature and then one for any bias, each of [`columns`](Self::columns) weights.
    pub weights: Vec<f64>,
}

impl ModelParts {
    /// A model's fields.
    pub fn of(model: &Model) -> &Self {
        &model.0
    }

    /// The weights per feature: one per class, or a single one for two classes.
    pub fn columns(&self) -> usize {
        if self.labels.len() == 2 && self.solver != CRAMMER_SINGER { 1 } else { self.labels.len() }
    }
}

impl TryFrom<ModelParts> for Model {
    type Error = Error;

    fn try_from(parts: ModelParts) -> Result<Self> {
        require!(parts.solver < SOLVERS.len() && !parts.labels.is_empty(), Model, "it has no solver or no labels");
        let found = parts.weights.len();
        let wanted = (parts.width + usize::from(parts.bias >= 0.0)).saturating_mul(parts.columns());
        require!(
            found == wanted,
            Data,
            "the model is cut short or damaged: it has {found} weights where its header needs {wanted}"
        );
        Ok(Self(parts))
    }
}

impl Model {
    /// From the weights of each column, with the bias's last if `bias` is not negative. `solver` is the number of `-s`.
    pub(super) fn new(solver: usize, labels: Vec<String>, bias: f64, columns: &[Vec<f64>]) -> Self {
        let lines = columns[0].len();
        let weights = (0..lines).flat_map(|j| columns.iter().map(move |column| column[j])).collect();
        Self(ModelParts { solver, labels, width: lines - usize::from(bias >= 0.0), bias, weights })
    }

    /// The name of the solver that trained it.
    pub fn solver(&self) -> &'static str {
        SOLVERS[self.0.solver]
    }

    /// The labels, in LIBLINEAR's order.
    pub fn labels(&self) -> &[String] {
        &self.0.labels
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// One decision value for each of [`Model::labels`]. Features beyond the model's are ignored.
    pub fn decision_values(&self, x: Row<'_>) -> Vec<f64> {
        let mut values = vec![0.0; self.0.columns()];
        let features = x.entries().filter(|&(j, _)| j < self.0.width).map(|(j, x)| (j, f64::from(x)));
        for (j, x) in features.chain((self.0.bias >= 0.0).then_some((self.0.width, self.0.bias))) {
            values.iter_mut().zip(&self.0.weights[j * self.0.columns()..]).for_each(|(value, w)| *value += w * x);
        }
        if self.0.labels.len() == 2 { vec![values[0], -values[0]] } else { values }
    }

    /// The position in [`Model::labels`] that LIBLINEAR answers for these decision values.
    fn choose(&self, values: &[f64]) -> usize {
        match values {
            [first, _] => usize::from(*first <= 0.0),
            _ => (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best }),
        }
    }

    /// Each label's probability from its decision value, if this is a logistic model.
    pub fn probabilities(&self, values: &[f64]) -> Option<Vec<f64>> {
        let chances: Vec<f64> = values.iter().map(|value| 1.0 / (1.0 + (-value).exp())).collect();
        let total: f64 = chances.iter().sum();
        LOGISTIC.contains(&self.0.solver).then(|| chances.iter().map(|chance| chance / total).collect())
    }

    /// Closed-set predictions, with the classes in polycone's sorted order.
    pub fn predict(&self, rows: &dyn Rows) -> Result<Predictions> {
        let mut order: Vec<(&String, usize)> = self.0.labels.iter().zip(0..).collect();
        sort_classes(&mut order, |&(label, _)| label);
        let scores = map_rows(rows, |_, x| {
            let values = self.decision_values(x);
            let mut scores: Vec<f32> = values.iter().map(|&value| value as f32).collect();
            // Ties have to fall as they do in LIBLINEAR, whose order of classes is another.
            let best = self.choose(&values);
            if scores.iter().filter(|&&score| score == scores[best]).count() > 1 {
                scores[best] = scores[best].next_up();
            }
            order.iter().map(|&(_, column)| scores[column]).collect::<Vec<_>>()
        });
        Predictions::from_scores(order.iter().map(|&(label, _)| label.clone()).collect(), scores.concat())
    }
}
