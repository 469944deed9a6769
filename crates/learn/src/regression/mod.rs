//! Ridge regression on rows and their random ReLU features, fitted with and without each fold.
//!
//! Rows are dense, and follow each other in one slice. A fit is one linear solve, whatever the number of outputs.

mod normal_equations;
mod random_features;

pub use random_features::{Block, Directions, RandomFeatures};

use crate::rows::thin;
use crate::{Monitor, Result, kernels, linalg};
use normal_equations::NormalEquations;
use rayon::prelude::*;
use std::sync::Arc;

/// The folds that examples are dealt to.
pub const FOLDS: usize = 4;
/// Rows are expanded this many at a time, which keeps them in the processor's cache.
const CHUNK: usize = 512;
/// So many rows show the columns' means and spreads.
const SAMPLE_ROWS: usize = 3000;

/// Rows with their targets.
#[derive(Clone, Debug, Default)]
pub struct Examples {
    /// The rows, one after another.
    pub rows: Vec<f32>,
    /// Each row's targets.
    pub targets: Vec<f32>,
    /// Each row's weight. Only their ratios matter.
    pub weights: Vec<f32>,
    /// Each row's fold.
    pub folds: Vec<usize>,
}

impl Examples {
    /// Adds one.
    pub fn push(&mut self, row: &[f32], targets: &[f32], weight: f32, fold: usize) {
        self.rows.extend_from_slice(row);
        self.targets.extend_from_slice(targets);
        self.weights.push(weight);
        self.folds.push(fold);
    }

    /// Adds all of `other`.
    pub fn append(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.targets.extend(other.targets);
        self.weights.extend(other.weights);
        self.folds.extend(other.folds);
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.folds.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.folds.is_empty()
    }

    /// The values in a row.
    pub fn width(&self) -> usize {
        self.rows.len() / self.len().max(1)
    }

    /// The targets of a row.
    pub fn outputs(&self) -> usize {
        self.targets.len() / self.len().max(1)
    }

    /// Row `i`.
    pub fn row(&self, i: usize) -> &[f32] {
        &self.rows[i * self.width()..][..self.width()]
    }

    /// The targets of row `i`.
    pub fn targets_of(&self, i: usize) -> &[f32] {
        &self.targets[i * self.outputs()..][..self.outputs()]
    }

    /// Rows from all over, enough to fit [`RandomFeatures`] to.
    pub fn sample(&self) -> Vec<f32> {
        let all = Vec::from_iter(0..self.len());
        thin(&all, SAMPLE_ROWS).flat_map(|&i| self.row(i)).copied().collect()
    }

    fn members_of(&self, fold: usize) -> Vec<usize> {
        (0..self.len()).filter(|&i| self.folds[i] == fold).collect()
    }

    fn rows_at(&self, picks: &[usize]) -> Vec<f32> {
        picks.iter().map(|&i| self.row(i)).collect::<Vec<_>>().concat()
    }
}

/// A model that was fitted to all the examples, and one for each fold that never saw it.
///
/// Where one model's answers are the next one's input, the next must learn from held-out answers. Answers on a
/// model's own training examples are too good, and it would trust them too far.
#[derive(Clone, Debug)]
pub struct CrossFitted<T> {
    /// The one to keep.
    pub all: T,
    /// By the fold that was left out.
    pub without: Vec<T>,
}

impl<T> CrossFitted<T> {
    /// Each model, converted.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> CrossFitted<U> {
        CrossFitted { all: convert(self.all), without: self.without.into_iter().map(convert).collect() }
    }

    /// Each model, with the one of `other` that saw the same folds.
    pub fn zip<U>(self, other: CrossFitted<U>) -> CrossFitted<(T, U)> {
        CrossFitted { all: (self.all, other.all), without: self.without.into_iter().zip(other.without).collect() }
    }
}

/// Linear functions of a row's random features.
#[derive(Clone, Debug)]
pub struct Regression {
    /// What the weights apply to.
    pub features: Arc<RandomFeatures>,
    /// For each feature, its weight in each function.
    pub weights: Vec<f32>,
}

impl Regression {
    /// Minimises the weighted mean of the squared errors, plus `penalty` times the squared weights.
    pub fn cross_fit(
        features: &Arc<RandomFeatures>,
        examples: &Examples,
        penalty: f32,
        monitor: Monitor<'_>,
    ) -> Result<CrossFitted<Self>> {
        let equations_of = |fold: usize| {
            let mut equations = NormalEquations::new(features.dim(), examples.outputs());
            for picks in examples.members_of(fold).chunks(CHUNK) {
                monitor.check()?;
                let targets = picks.iter().flat_map(|&i| examples.targets_of(i)).copied().collect();
                let weights: Vec<f32> = picks.iter().map(|&i| examples.weights[i]).collect();
                equations.add(features.expand(&examples.rows_at(picks)), targets, &weights);
            }
            Ok(equations)
        };
        let by_fold: Vec<NormalEquations> = (0..FOLDS).into_par_iter().map(equations_of).collect::<Result<_>>()?;
        let solve = |left_out: Option<usize>| {
            monitor.check()?;
            let folds = (0..FOLDS).filter(|&fold| Some(fold) != left_out);
            let parts: Vec<&NormalEquations> = folds.map(|fold| &by_fold[fold]).collect();
            Ok(Self { features: Arc::clone(features), weights: NormalEquations::solve(&parts, penalty)? })
        };
        let without = (0..FOLDS).into_par_iter().map(|fold| solve(Some(fold))).collect::<Result<_>>()?;
        Ok(CrossFitted { all: solve(None)?, without })
    }

    /// The number of functions.
    pub fn outputs(&self) -> usize {
        self.weights.len() / self.features.dim()
    }

    /// Each row's outputs.
    pub fn predict(&self, rows: &[f32]) -> Vec<f32> {
        let chunks = rows.chunks(CHUNK * self.features.width());
        chunks.flat_map(|rows| self.predict_chunk(rows)).collect()
    }

    /// The parts of the features are multiplied where they lie, which saves joining them.
    fn predict_chunk(&self, rows: &[f32]) -> Vec<f32> {
        let [standardised, relus] = self.features.parts(rows);
        let (of_row, rest) = self.weights.split_at(self.features.width() * self.outputs());
        let (of_relus, constants) = rest.split_at(rest.len() - self.outputs());
        let mut outputs = linalg::product(&standardised, of_row, self.features.width());
        if !relus.is_empty() {
            kernels::add(&linalg::product(&relus, of_relus, self.features.offsets.len()), 1.0, &mut outputs);
        }
        outputs.chunks_mut(self.outputs()).for_each(|own| kernels::add(constants, 1.0, own));
        finite(outputs)
    }

    /// The same, for rows that are expanded already.
    pub fn predict_expanded(&self, expanded: &[f32]) -> Vec<f32> {
        finite(linalg::product(expanded, &self.weights, self.features.dim()))
    }

    /// Whether a stored one is whole, takes rows of this width and has so many outputs.
    pub fn fits(&self, width: usize, outputs: usize) -> bool {
        self.features.fits(width) && self.weights.len() == self.features.dim() * outputs
    }
}

/// Only a damaged model's weights can overflow.
fn finite(mut outputs: Vec<f32>) -> Vec<f32> {
    outputs.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
    outputs
}

impl CrossFitted<Regression> {
    /// Each example's outputs, by the regression that did not see it.
    pub fn held_out(&self, examples: &Examples) -> Vec<f32> {
        let outputs = self.all.outputs();
        let of_fold = |fold: usize| {
            let members = examples.members_of(fold);
            let predict = |picks| self.without[fold].predict(&examples.rows_at(picks));
            let answers: Vec<f32> = members.chunks(CHUNK).flat_map(predict).collect();
            (members, answers)
        };
        let mut in_order = vec![0.0; examples.len() * outputs];
        for (members, answers) in (0..FOLDS).into_par_iter().map(of_fold).collect::<Vec<_>>() {
            for (i, answer) in members.into_iter().zip(answers.chunks(outputs)) {
                in_order[i * outputs..][..outputs].copy_from_slice(answer);
            }
        }
        in_order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: usize = 3;

    fn examples(count: usize, target: impl Fn(&[f32]) -> f32) -> Examples {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut examples = Examples::default();
        for i in 0..count {
            let row = [(); WIDTH].map(|()| 2.0 * rng.f32() - 1.0);
            examples.push(&row, &[target(&row)], 0.5 + rng.f32(), i % FOLDS);
        }
        examples
    }

    fn fit(examples: &Examples, relus: usize, penalty: f32) -> CrossFitted<Regression> {
        let features = Arc::new(RandomFeatures::fit(&examples.sample(), &[Block::new(WIDTH, 1.0)], relus, 0));
        Regression::cross_fit(&features, examples, penalty, Monitor::default()).unwrap()
    }

    #[test]
    fn the_objective_is_flat_at_the_fit() {
        let examples = examples(700, |row| row[0] * row[1] + row[2]);
        let penalty = 0.5;
        let regression = fit(&examples, 8, penalty).all;
        let expanded = regression.features.expand(&examples.rows);
        let answers = regression.predict(&examples.rows);
        let total: f32 = examples.weights.iter().sum();
        let dim = regression.features.dim();
        for j in 0..dim - 1 {
            let pull = |i: usize| examples.weights[i] * (examples.targets[i] - answers[i]) * expanded[i * dim + j];
            let gradient = (0..examples.len()).map(pull).sum::<f32>() / total - penalty * regression.weights[j];
            assert!(gradient.abs() < 1e-4, "weight {j}: {gradient}");
        }
    }

    #[test]
    fn random_relus_learn_what_no_plane_can() {
        let examples = examples(900, |row| row[0] * row[1]);
        let error = |relus| {
            let answers = fit(&examples, relus, 0.01).held_out(&examples);
            crate::kernels::squared_distance(&answers, &examples.targets) / examples.len() as f32
        };
        assert!(error(0) > 0.1 && error(64) < 0.005, "{} and {}", error(0), error(64));
    }

    #[test]
    fn a_fold_has_no_effect_on_the_fit_without_it() {
        let clean = examples(200, |row| row[0]);
        let mut spoiled = clean.clone();
        spoiled.targets.iter_mut().step_by(FOLDS).for_each(|target| *target = 9.0);
        let [clean, spoiled] = [clean, spoiled].map(|examples| fit(&examples, 4, 0.01));
        assert_eq!(clean.without[0].weights, spoiled.without[0].weights);
        assert_ne!(clean.without[1].weights, spoiled.without[1].weights);
    }
}
