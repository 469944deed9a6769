//! Open-set classification: one scorer per class, and a threshold below which the answer is "unknown".

mod borders;
mod calibrate;
mod conformal;
mod discrimination;
mod evaluate;
mod explain;
mod fit;
mod importance;
mod neighbours;
mod offsets;
mod outliers;
mod parts;
mod predictions;
mod scoring;
mod search;
mod selection;
pub mod sharded;
mod task;
mod text;
mod train;
mod trials;
mod views;
mod wild_cells;

pub use crate::methods::{ClassWeights, ClassifierParams, Direction, Formula, Method, Union, Vertex, Weights};
pub use crate::scaling::Scale;
pub use conformal::{ClassScores, ConformalSet};
pub use discrimination::{Discrimination, MIN_BEST_SCORE};
pub use evaluate::Evaluation;
pub use explain::{Form, Reason};
pub use neighbours::Neighbours;
pub use parts::{ClassParts, ClassifierParts};
pub use predictions::Predictions;
pub use scoring::{BLANK_SCORE, THRESHOLD_STEEPNESS, ThresholdGroup};

use crate::methods::Scorer;
use crate::rows::MAX_WIDTH;
use crate::solver::Report;
use crate::{Result, require, scaling};
use std::collections::BTreeMap;

/// A trained classifier. [`ClassifierParams::fit`] makes one.
#[derive(Clone, Debug)]
pub struct Classifier {
    // `ClassifierParts` documents the fields.
    params: ClassifierParams,
    width: usize,
    factors: Vec<f32>,
    classes: Vec<Class>,
    inverse_temperature: Option<f64>,
    held_out_accuracy: Option<f64>,
    constraints: Option<usize>,
    multilabel: bool,
    length_limit: Option<f32>,
    conformal_sets: Vec<ConformalSet>,
    rejects_blanks: bool,
    discrimination: Option<Discrimination>,
    importances: Vec<f32>,
}

/// One class of a [`Classifier`].
#[derive(Clone, Debug)]
pub struct Class {
    // `ClassParts` documents the fields.
    name: String,
    rows: f64,
    threshold: f32,
    report: Report,
    scorer: Scorer,
    neighbours: Option<Neighbours>,
    offset: f32,
    prior_shift: f32,
}

impl Class {
    /// A class whose score is the scorer's own.
    fn new(name: String, rows: f64, report: Report, scorer: Scorer) -> Self {
        Self { name, rows, threshold: 0.0, report, scorer, neighbours: None, offset: 0.0, prior_shift: 0.0 }
    }

    /// Its label.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of its training rows, each counted by its sample weight.
    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// How its solver ended; summed over the cones of a union.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The number of its cones; 0 for the methods that have none.
    pub fn cones(&self) -> usize {
        self.scorer.cones()
    }

    /// The number of copies of its training rows that the model holds, as neighbours.
    pub fn kept_rows(&self) -> usize {
        self.count_neighbours(false)
    }

    /// The number of means of groups of its rows that the model holds, as neighbours.
    pub fn kept_means(&self) -> usize {
        self.count_neighbours(true)
    }

    fn count_neighbours(&self, are_means: bool) -> usize {
        let neighbours = self.neighbours.iter().filter(|neighbours| neighbours.are_means == are_means);
        neighbours.flat_map(|neighbours| &neighbours.sets).map(|set| set.count()).sum()
    }

    /// Whether the rows that it accepts provably lie in a bounded region.
    pub fn is_bounded(&self) -> bool {
        self.scorer.is_bounded(self.threshold)
    }
}

impl Classifier {
    /// A model of these classes, of which nothing was held out.
    fn new(params: ClassifierParams, width: usize, factors: Vec<f32>, mut classes: Vec<Class>) -> Result<Self> {
        crate::labels::sort_classes(&mut classes, |class| &class.name);
        let model = Self {
            params,
            width,
            factors,
            classes,
            inverse_temperature: None,
            held_out_accuracy: None,
            constraints: None,
            multilabel: false,
            length_limit: None,
            conformal_sets: Vec::new(),
            rejects_blanks: false,
            discrimination: None,
            importances: Vec::new(),
        };
        model.validate()?;
        Ok(model)
    }

    /// The settings it was trained with, including those that were chosen.
    pub fn params(&self) -> &ClassifierParams {
        &self.params
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// Each feature's share in what it learned; `None` for a model that was saved without them.
    pub fn importances(&self) -> Option<&[f32]> {
        (!self.importances.is_empty()).then_some(&self.importances)
    }

    /// Each class's weights, if its method is linear or one of the paper's cones.
    pub fn weights(&self) -> Option<Vec<Weights>> {
        self.classes.iter().map(|class| Weights::of(&class.scorer, &self.factors)).collect()
    }

    /// The positions of the classes that have these `names`, leaving out any that it lacks.
    fn positions_of(&self, names: &[String]) -> Vec<usize> {
        let positions: BTreeMap<&String, usize> = self.classes.iter().map(|class| &class.name).zip(0..).collect();
        names.iter().filter_map(|name| positions.get(name).copied()).collect()
    }

    /// Whether its predictions come with calibrated probabilities.
    pub fn has_probabilities(&self) -> bool {
        self.inverse_temperature.is_some()
    }

    /// The accuracy on the folds that chose the settings, if there were any. The choice flatters it slightly.
    pub fn held_out_accuracy(&self) -> Option<f64> {
        self.held_out_accuracy
    }

    /// The number of constraints that carry weight, if the classes were trained jointly.
    pub fn constraints(&self) -> Option<usize> {
        self.constraints
    }

    /// Whether a row may have several classes: then each class whose score is at least 0 applies.
    pub fn is_multilabel(&self) -> bool {
        self.multilabel
    }

    /// Checks that the parts fit together, so that using it cannot panic.
    fn validate(&self) -> Result<()> {
        require!(
            (1..=MAX_WIDTH).contains(&self.width) && !self.classes.is_empty(),
            Model,
            "it has no classes or no usable width"
        );
        require!(scaling::factors_fit(&self.factors, self.width), Model, "its scaling has the wrong length");
        require!(self.length_limit.is_none_or(|limit| limit > 0.0), Model, "its limit on lengths is not positive");
        require!(self.conformal_sets_fit(), Model, "its held-out scores do not match its classes");
        let discriminant_fits = self.discrimination.as_ref().is_none_or(|own| own.fits(self));
        require!(discriminant_fits, Model, "its discriminant has the wrong shape");
        require!(
            self.importances().is_none_or(|own| own.len() == self.width),
            Model,
            "its importances have the wrong length"
        );
        for class in &self.classes {
            let neighbours_fit = class.neighbours.as_ref().is_none_or(|neighbours| neighbours.fits(self.width));
            require!(
                class.scorer.fits(self.width) && neighbours_fit,
                Model,
                "the weights of class {:?} have the wrong shape",
                class.name
            );
        }
        Ok(())
    }
}
