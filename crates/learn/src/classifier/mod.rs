//! Open-set classification: one scorer a class, and a threshold below which the answer is "unknown".

mod borders;
mod calibrate;
mod evaluate;
mod explain;
mod fit;
mod levels;
mod neighbours;
mod predictions;
mod scoring;
mod search;
mod selection;
pub mod sharded;
mod train;
mod trials;
mod views;

pub use crate::methods::{ClassWeights, ClassifierParams, Direction, Formula, Method, Vertex};
pub use crate::scaling::Scale;
pub use borders::{Answered, Cohort};
pub use evaluate::Evaluation;
pub use explain::{Form, Reason};
pub use neighbours::Neighbours;
pub use predictions::Predictions;
pub use scoring::{BLANK_SCORE, BORDER_STEEPNESS, Rivals};

use crate::methods::Scorer;
use crate::rows::MAX_WIDTH;
use crate::solver::Report;
use crate::{Result, require, scaling};
use serde::{Deserialize, Serialize};

/// A trained classifier. [`ClassifierParams::fit`] makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classifier {
    #[doc(hidden)]
    pub params: ClassifierParams,
    #[doc(hidden)]
    pub width: usize,
    /// What each column is multiplied by; empty without scaling.
    #[serde(with = "crate::tensor")]
    #[doc(hidden)]
    pub factors: Vec<f32>,
    #[doc(hidden)]
    pub classes: Vec<Class>,
    /// The factor on the scores inside the softmax, if calibrated.
    #[doc(hidden)]
    pub sharpness: Option<f64>,
    #[doc(hidden)]
    pub held_out_accuracy: Option<f64>,
    #[serde(default)]
    #[doc(hidden)]
    pub constraints: Option<usize>,
    #[serde(default)]
    #[doc(hidden)]
    pub multilabel: bool,
    /// The most that a row is divided by, if rows are brought to length 1.
    #[serde(default)]
    #[doc(hidden)]
    pub length_limit: Option<f32>,
    /// A class that is in none of these meets its own threshold, which cannot be moved.
    #[serde(default)]
    #[doc(hidden)]
    pub cohorts: Vec<Cohort>,
    /// Whether a row of zeros is unknown, wherever the borders lie.
    #[serde(default)]
    #[doc(hidden)]
    pub rejects_blanks: bool,
}

/// One class of a [`Classifier`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub rows: f64,
    /// The least that a row must score, before any shift, where this is its best class.
    #[doc(hidden)]
    pub threshold: f32,
    #[doc(hidden)]
    pub report: Report,
    #[doc(hidden)]
    pub scorer: Scorer,
    #[serde(default)]
    #[doc(hidden)]
    pub neighbours: Option<Neighbours>,
    /// Added to the raw decision value.
    #[serde(default)]
    #[doc(hidden)]
    pub offset: f32,
    /// The part of the offset that is no part of its probability.
    #[serde(default)]
    #[doc(hidden)]
    pub lean: f32,
}

impl Class {
    /// A class whose score is the scorer's own.
    fn new(name: String, rows: f64, report: Report, scorer: Scorer) -> Self {
        Self { name, rows, threshold: 0.0, report, scorer, neighbours: None, offset: 0.0, lean: 0.0 }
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
        self.neighbours.iter().flat_map(|neighbours| &neighbours.sets).map(|set| set.count()).sum()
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
            sharpness: None,
            held_out_accuracy: None,
            constraints: None,
            multilabel: false,
            length_limit: None,
            cohorts: Vec::new(),
            rejects_blanks: false,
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

    /// Whether its predictions come with calibrated probabilities.
    pub fn has_probabilities(&self) -> bool {
        self.sharpness.is_some()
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

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        require!(
            (1..=MAX_WIDTH).contains(&self.width) && !self.classes.is_empty(),
            Model,
            "it has no classes or no usable width"
        );
        require!(scaling::factors_fit(&self.factors, self.width), Model, "its scaling has the wrong length");
        require!(self.length_limit.is_none_or(|limit| limit > 0.0), Model, "its limit on lengths is not positive");
        require!(self.cohorts_fit(), Model, "its held-out scores do not match its classes");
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
