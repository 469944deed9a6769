//! Open-set classification: one scorer a class, and a threshold below which the answer is "unknown".

mod calibrate;
mod evaluate;
mod explain;
mod fit;
mod predictions;
mod search;
mod selection;
pub mod sharded;
mod train;

pub use crate::methods::{ClassWeights, ClassifierParams, Direction, Formula, Method, Vertex};
pub use crate::scaling::Scale;
pub use evaluate::Evaluation;
pub use explain::{Form, Reason};
pub use predictions::Predictions;

use crate::methods::{Scorer, score_rows};
use crate::rows::MAX_WIDTH;
use crate::solver::Report;
use crate::{Error, Monitor, Result, Rows, require, scaling};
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
}

/// One class of a [`Classifier`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub rows: f64,
    /// Subtracted from the raw decision value.
    #[doc(hidden)]
    pub threshold: f32,
    #[doc(hidden)]
    pub report: Report,
    #[doc(hidden)]
    pub scorer: Scorer,
}

impl Class {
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

    /// Scores every row for every class, in parallel.
    pub fn predict(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Predictions> {
        Error::check_width(self.width, rows.width())?;
        let scorers = self.classes.iter().map(|class| &class.scorer);
        let mut scores = score_rows(scorers, rows, &self.factors, monitor)?;
        for (score, class) in scores.iter_mut().zip(self.classes.iter().cycle()) {
            *score = (*score - class.threshold).max(f32::MIN);
        }
        let classes = self.classes.iter().map(|class| class.name.clone()).collect();
        Ok(Predictions {
            classes,
            scores,
            rejects: self.params.accept.is_some(),
            sharpness: self.sharpness,
            costs: self.params.costs.clone(),
        })
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        require!(
            (1..=MAX_WIDTH).contains(&self.width) && !self.classes.is_empty(),
            Model,
            "it has no classes or no usable width"
        );
        require!(scaling::factors_fit(&self.factors, self.width), Model, "its scaling has the wrong length");
        for class in &self.classes {
            require!(
                class.scorer.fits(self.width),
                Model,
                "the weights of class {:?} have the wrong shape",
                class.name
            );
        }
        Ok(())
    }
}
