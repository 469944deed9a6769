//! LIBLINEAR's training: the same programs, solved by our solvers, giving its kind of model.

mod binary;
mod solver;

pub use binary::LiblinearSolve;
pub use polycone_learn::solver::NewtonStep;
pub use solver::LiblinearSolver;

use super::Model;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::io::{LiblinearModel, Schema, Table, TableFormat, TableOptions};
use crate::tasks::error::{InFile, Result};
use crate::tasks::reading::labels_of;
use crate::tasks::train::{CrossValidation, Train};
use crate::{ClassWeights, ClassifierParams, Evaluation, Labels, Method, Monitor, Rows, Scale};
use binary::BinaryProblem;
use polycone_learn::error::positive;
use polycone_learn::require;
use polycone_learn::rows::{Subset, map_rows};
use polycone_learn::select::Folds;
use polycone_learn::solver::DEFAULT_TOLERANCE;
use rayon::prelude::*;
use serde::Deserialize;
use std::path::Path;

pub(super) const RECIPE: RecipeKind =
    RecipeKind::new::<LiblinearRecipe>("liblinear", "A linear classifier as LIBLINEAR trains and saves it");

/// The search for C has LIBLINEAR's number of folds, and its upper limit.
const SEARCH_FOLDS: usize = 5;
const LARGEST_C: f64 = 1024.0;
/// The search ends early once this many values of C in a row give the same accuracy,
const STEADY_STEPS: usize = 5;
/// provided that C times the largest squared norm has passed this, so that the rows outweigh the penalty.
const STEADY_FROM: f64 = 100.0;
/// A duality gap this many times smaller than LIBLINEAR's epsilon stops about as near to the optimum.
const EPSILON_PER_GAP: f64 = 10.0;

/// Training on a LIBSVM file as LIBLINEAR does.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LiblinearRecipe {
    /// The program, and how it is solved.
    pub solver: LiblinearSolver,
    /// The cost of a margin error: 1 by default. In a search, the first value to try.
    pub c: Option<f64>,
    /// The tolerance: by default 0.01 for a primal solver, and 0.1 for a dual one.
    pub epsilon: Option<f64>,
    /// The value of a constant feature to append.
    pub bias: Option<f64>,
    /// Leave that feature's weight unpenalised.
    pub free_bias: bool,
    /// Labels, each with a factor for its class's C.
    pub class_weights: Vec<(String, f64)>,
    /// Cross-validate on this many folds.
    pub cv: Option<usize>,
    /// Choose C by cross-validation.
    pub search: bool,
    /// Train this polycone method, in place of a linear model.
    pub method: Option<Method>,
}

/// One fold of a cross-validation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LiblinearFold {
    /// How its training went.
    pub solves: Vec<LiblinearSolve>,
    /// The number of its held-out rows that were answered rightly.
    pub right: usize,
    /// Their figures.
    pub figures: Evaluation,
}

impl Recipe for LiblinearRecipe {
    fn check(&self) -> Result<()> {
        let solver = self.solver;
        let can_search = self.method.is_some() || solver.is_primal();
        require!(!self.search || can_search, Setting, "the search for C takes solver 0 or 2, not {solver}");
        require!(self.method.is_none() || !solver.is_logistic(), Setting, "a method takes a hinge loss, not {solver}");
        require!(!self.free_bias || self.bias == Some(1.0), Setting, "to not regularize bias, the bias must be 1");
        require!(self.bias.is_none_or(|bias| bias >= 0.0), Setting, "the bias must not be negative");
        require!(self.cv.is_none_or(|folds| folds >= 2), Setting, "n-fold cross validation: n must be at least 2");
        let are_weights = self.class_weights.iter().all(|(_, weight)| (0.0..f64::INFINITY).contains(weight));
        require!(are_weights, Setting, "a class's weight must be a number from 0 up");
        positive("C", self.c)?;
        Ok(positive("epsilon", self.epsilon)?)
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.refuse_classes()?;
        job.check_for_rows()?;
        let table = self.read(&job.data, monitor)?;
        let mut recipe = self.clone();
        if self.search {
            let (best, _) = self.search_for_c(&table, monitor, |_, _| Ok(())).in_file(&job.data)?;
            recipe.c = Some(best);
        }
        let mut trained = Trained::default();
        if let Some(folds) = self.cv {
            let folds = recipe.cross_validate(&table, folds, monitor).in_file(&job.data)?;
            let figures: Vec<Evaluation> = folds.into_iter().map(|fold| fold.figures).collect();
            trained.cross_validation = Some(CrossValidation::new(&figures));
        }
        if self.cv.is_none() || job.output.is_some() {
            let (model, _) = recipe.fit(&table, monitor).in_file(&job.data)?;
            trained.model = Some(model);
        }
        Ok(trained)
    }
}

impl LiblinearRecipe {
    /// Reads a file as LIBLINEAR would.
    pub fn read(&self, path: &Path, monitor: Monitor<'_>) -> Result<Table> {
        let mut options = TableOptions::default();
        options.format = Some(TableFormat::Libsvm);
        if self.method.is_none() {
            // LIBLINEAR's model file can record neither left-out columns nor indices from 0.
            options.keep_empty_columns = true;
            options.zero_based = Some(false);
        }
        Ok(options.read(path, monitor)?)
    }

    /// The model, and how each of its binary problems was solved.
    pub fn fit(&self, table: &Table, monitor: Monitor<'_>) -> Result<(Model, Vec<LiblinearSolve>)> {
        self.fit_rows(&table.rows, labels_of(table)?, &table.schema, monitor)
    }

    /// Trains without each of `count` folds in turn, and measures on it.
    pub fn cross_validate(&self, table: &Table, count: usize, monitor: Monitor<'_>) -> Result<Vec<LiblinearFold>> {
        let rows = &table.rows;
        let labels = labels_of(table)?;
        require!(rows.len() >= 2, Data, "cross-validation needs at least two rows");
        let count = count.min(rows.len());
        let folds = Folds::stratified(labels.ids(), count, 0);
        let measure = |fold: usize| {
            let (test, train): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(|&row| folds.of(row) == fold);
            let (model, solves) =
                self.fit_rows(&Subset::new(rows, &train), &labels.select(&train), &table.schema, monitor)?;
            let held_out = Subset::new(rows, &test);
            let answers = match &model {
                Model::Liblinear(model) => model.predict(&held_out)?,
                other => other.as_classifier().expect("a method gives a classifier").predict(&held_out, monitor)?,
            };
            let truth = labels.select(&test);
            let right = (0..test.len()).filter(|&row| answers.label(row) == Some(truth.get(row))).count();
            Ok(LiblinearFold { solves, right, figures: answers.evaluate(&truth)? })
        };
        (0..count).map(measure).collect()
    }

    /// The number of folds that [`search_for_c`](Self::search_for_c) uses.
    pub fn search_folds(&self) -> usize {
        self.cv.unwrap_or(SEARCH_FOLDS)
    }

    /// Doubles C, from a value small enough to leave every row inside the margin, until the accuracy has long stopped
    /// changing. `tried` gets each C with its accuracy, and the best pair is returned.
    pub fn search_for_c(
        &self,
        table: &Table,
        monitor: Monitor<'_>,
        mut tried: impl FnMut(f64, f64) -> std::io::Result<()>,
    ) -> Result<(f64, f64)> {
        let row_count = table.rows.len() as f64;
        let squared_norms = map_rows(&table.rows, |_, x| x.squared_norm());
        let largest_norm = f64::from(squared_norms.into_iter().fold(1e-9, f32::max)) + self.bias.unwrap_or(0.0).powi(2);
        let smallest = if self.solver.is_logistic() { 1.0 } else { 0.5 } / (row_count * largest_norm);
        let first = self.c.unwrap_or(smallest.log2().floor().exp2());
        let mut best_c = first;
        let mut best_accuracy = -1.0;
        let mut accuracies = Vec::new();
        for c in std::iter::successors(Some(first), |c| Some(2.0 * c)).take_while(|&c| c <= first.max(LARGEST_C)) {
            let folds = Self { c: Some(c), ..self.clone() }.cross_validate(table, self.search_folds(), monitor)?;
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

    fn epsilon(&self) -> f64 {
        self.epsilon.unwrap_or(self.solver.default_epsilon())
    }

    fn weight(&self, class: &str) -> f64 {
        self.class_weights.iter().filter(|(label, _)| label == class).map(|(_, weight)| weight).product()
    }

    fn fit_rows(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        schema: &Schema,
        monitor: Monitor<'_>,
    ) -> Result<(Model, Vec<LiblinearSolve>)> {
        if self.method.is_none() {
            return self.fit_linear(rows, labels, monitor);
        }
        let counts = |&class: &usize| f32::from(self.weight(&labels.classes()[class]) > 0.0);
        let counts: Vec<f32> = labels.ids().iter().map(counts).collect();
        let classifier = self.method_params(labels).fit(rows, labels, Some(&counts), monitor)?;
        let solves = classifier.classes().iter().map(|class| LiblinearSolve::of_method(class.report())).collect();
        Ok((Model::classifier(schema.clone(), classifier), solves))
    }

    fn method_params(&self, labels: &Labels) -> ClassifierParams {
        let mut params = ClassifierParams::default();
        params.method = self.method;
        params.c = Some(self.c.unwrap_or(1.0));
        params.scale = Scale::None;
        params.accept = None;
        params.tolerance = (self.epsilon() / EPSILON_PER_GAP).min(DEFAULT_TOLERANCE);
        let weights = labels.classes().iter().map(|class| (class.clone(), self.weight(class)));
        params.class_weights = ClassWeights::Given(weights.filter(|(_, weight)| *weight > 0.0).collect());
        params.loss = Some(self.solver.hinge());
        // Methods without a squared hinge take the loss that they have.
        if params.check().is_err() {
            params.loss = None;
        }
        params
    }

    fn fit_linear(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        monitor: Monitor<'_>,
    ) -> Result<(Model, Vec<LiblinearSolve>)> {
        let order = liblinear_order(labels);
        let names: Vec<String> = order.iter().map(|&class| labels.classes()[class].clone()).collect();
        let c = self.c.unwrap_or(1.0);
        // With two classes each has its own weight; with more, only the class that stands against the rest does.
        let negative_cost = if order.len() == 2 { c * self.weight(&names[1]) } else { c };
        let solve = |column: usize| {
            let positive: Vec<bool> = labels.ids().iter().map(|&class| class == order[column]).collect();
            let positive_cost = c * self.weight(&names[column]);
            let costs: Vec<f32> =
                positive.iter().map(|&y| if y { positive_cost } else { negative_cost } as f32).collect();
            let problem = BinaryProblem {
                rows,
                positive: &positive,
                costs: &costs,
                solver: self.solver,
                epsilon: self.epsilon(),
                bias: self.bias,
                free_bias: self.free_bias,
            };
            problem.solve(monitor)
        };
        let column_count = if order.len() == 2 { 1 } else { order.len() };
        let solved: Vec<_> = (0..column_count).into_par_iter().map(solve).collect::<crate::Result<_>>()?;
        let (columns, solves): (Vec<_>, Vec<_>) = solved.into_iter().unzip();
        let model = LiblinearModel::new(self.solver.number(), names, self.bias.unwrap_or(-1.0), &columns);
        Ok((Model::Liblinear(model), solves))
    }
}

/// The classes in the order in which they first appear, except that +1 goes before −1.
fn liblinear_order(labels: &Labels) -> Vec<usize> {
    if labels.classes() == ["-1", "1"] {
        return vec![1, 0];
    }
    let mut seen = vec![false; labels.classes().len()];
    labels.ids().iter().copied().filter(|&class| !std::mem::replace(&mut seen[class], true)).collect()
}
