//! The options of LIBLINEAR's `train`, and fitting a model by them.

use super::binary::{BinaryProblem, Solve};
use super::model::Model;
use super::solver::Solver;
use crate::classifier::{ClassWeights, Classifier, ClassifierParams, Method, Scale};
use crate::error::positive;
use crate::solver::DEFAULT_TOLERANCE;
use crate::{Labels, Monitor, Result, Rows, require};
use rayon::prelude::*;
use serde::Deserialize;

/// A duality gap this many times smaller than LIBLINEAR's epsilon stops about as near to the optimum.
const EPSILON_PER_GAP: f64 = 10.0;

/// How to train as LIBLINEAR does.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Params {
    /// The program, and how it is solved.
    pub solver: Solver,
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

impl Params {
    /// Refuses settings that are out of range, or that do not go together.
    pub fn check(&self) -> Result<()> {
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
        positive("epsilon", self.epsilon)
    }

    fn epsilon(&self) -> f64 {
        self.epsilon.unwrap_or(self.solver.default_epsilon())
    }

    fn weight(&self, class: &str) -> f64 {
        self.class_weights.iter().filter(|(label, _)| label == class).map(|(_, weight)| weight).product()
    }

    /// Trains the polycone `method`, with C, the tolerance and the class weights taken as LIBLINEAR would.
    pub fn fit_method(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        monitor: Monitor<'_>,
    ) -> Result<(Classifier, Vec<Solve>)> {
        let counts = |&class: &usize| f32::from(self.weight(&labels.classes()[class]) > 0.0);
        let counts: Vec<f32> = labels.ids().iter().map(counts).collect();
        let classifier = self.method_params(labels).fit(rows, labels, Some(&counts), monitor)?;
        let solves = classifier.classes().iter().map(|class| Solve::of_method(class.report())).collect();
        Ok((classifier, solves))
    }

    fn method_params(&self, labels: &Labels) -> ClassifierParams {
        let weights = labels.classes().iter().map(|class| (class.clone(), self.weight(class)));
        let mut params = ClassifierParams {
            method: self.method,
            c: Some(self.c.unwrap_or(1.0)),
            loss: Some(self.solver.hinge()),
            scale: Scale::None,
            accept: None,
            class_weights: ClassWeights::Given(weights.filter(|(_, weight)| *weight > 0.0).collect()),
            tolerance: (self.epsilon() / EPSILON_PER_GAP).min(DEFAULT_TOLERANCE),
            ..ClassifierParams::default()
        };
        // Methods without a squared hinge take the loss that they have.
        if params.check().is_err() {
            params.loss = None;
        }
        params
    }

    /// Trains a linear model, and says how each of its two-class problems was solved.
    pub fn fit_linear(&self, rows: &dyn Rows, labels: &Labels, monitor: Monitor<'_>) -> Result<(Model, Vec<Solve>)> {
        self.check()?;
        let has_labels = !rows.is_empty() && labels.ids().len() == rows.len();
        require!(has_labels, Data, "there are {} rows and {} labels", rows.len(), labels.ids().len());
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
        let solved: Vec<_> = (0..column_count).into_par_iter().map(solve).collect::<Result<_>>()?;
        let (columns, solves): (Vec<_>, Vec<_>) = solved.into_iter().unzip();
        let model = Model::new(self.solver.number(), names, self.bias.unwrap_or(-1.0), &columns);
        Ok((model, solves))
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
