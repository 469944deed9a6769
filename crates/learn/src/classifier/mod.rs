//! Open-set classification: one scorer a class, and a threshold below which the answer is "unknown".

pub(crate) mod binary;
mod calibrate;
pub(crate) mod cones;
pub(crate) mod data;
mod evaluate;
mod form;
mod params;
pub(crate) mod scaling;
pub(crate) mod scorer;
mod search;
pub mod sharded;
mod train;

pub use evaluate::Evaluation;
pub use form::{Direction, Form, Formula, Reason};
pub use params::{ClassWeights, ClassifierParams, Method, Scale, Vertex};

use crate::solver::Report;
use crate::{Error, Monitor, Result, Rows, require, stats};

use scorer::Scorer;
use serde::{Deserialize, Serialize};

pub use crate::rows::MAX_WIDTH;

/// A trained classifier. [`ClassifierParams::fit`] makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classifier {
    params: ClassifierParams,
    width: usize,
    /// What each column is multiplied by; empty without scaling.
    #[serde(with = "crate::tensor")]
    factors: Vec<f32>,
    classes: Vec<Class>,
    /// The factor on the scores inside the softmax, if calibrated.
    sharpness: Option<f64>,
    held_out_accuracy: Option<f64>,
    #[serde(default)]
    constraints: Option<usize>,
    #[serde(default)]
    multilabel: bool,
}

#[doc(hidden)]
pub struct ClassifierParts {
    pub params: ClassifierParams,
    pub width: usize,
    pub factors: Vec<f32>,
    pub classes: Vec<Class>,
    pub sharpness: Option<f64>,
    pub held_out_accuracy: Option<f64>,
    pub constraints: Option<usize>,
    pub multilabel: bool,
}

#[doc(hidden)]
impl Classifier {
    pub fn from_parts(parts: ClassifierParts) -> Self {
        let ClassifierParts { params, width, factors, classes, sharpness, held_out_accuracy, constraints, multilabel } =
            parts;
        Self { params, width, factors, classes, sharpness, held_out_accuracy, constraints, multilabel }
    }

    pub fn into_parts(self) -> ClassifierParts {
        let Self { params, width, factors, classes, sharpness, held_out_accuracy, constraints, multilabel } = self;
        ClassifierParts { params, width, factors, classes, sharpness, held_out_accuracy, constraints, multilabel }
    }
}

/// One class of a [`Classifier`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    name: String,
    rows: f64,
    /// Subtracted from the raw decision value.
    threshold: f32,
    report: Report,
    scorer: Scorer,
}

#[doc(hidden)]
pub struct ClassParts {
    pub name: String,
    pub rows: f64,
    pub threshold: f32,
    pub report: Report,
    pub scorer: Scorer,
}

#[doc(hidden)]
impl Class {
    pub fn from_parts(parts: ClassParts) -> Self {
        let ClassParts { name, rows, threshold, report, scorer } = parts;
        Self { name, rows, threshold, report, scorer }
    }

    pub fn into_parts(self) -> ClassParts {
        let Self { name, rows, threshold, report, scorer } = self;
        ClassParts { name, rows, threshold, report, scorer }
    }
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
        model.validate().map(|()| model)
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
        let scorers: Vec<&Scorer> = self.classes.iter().map(|class| &class.scorer).collect();
        let mut scores = scorer::score_rows(&scorers, rows, &self.factors, monitor)?;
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
        require!([0, self.width].contains(&self.factors.len()), Model, "its scaling has the wrong length");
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

/// Every row's score for every class. Higher is a better fit, and 0 is the threshold of rejection.
#[derive(Clone, Debug)]
pub struct Predictions {
    classes: Vec<String>,
    scores: Vec<f32>,
    rejects: bool,
    sharpness: Option<f64>,
    costs: Option<crate::structured::Costs>,
}

impl Predictions {
    /// Closed-set predictions from the decision values of some other model, one row after another.
    #[doc(hidden)]
    pub fn from_scores(classes: Vec<String>, scores: Vec<f32>) -> Result<Self> {
        require!(
            !classes.is_empty() && scores.len().is_multiple_of(classes.len()),
            Data,
            "each row needs one score a class"
        );
        Ok(Self { classes, scores, rejects: false, sharpness: None, costs: None })
    }

    /// The same scores, but every row gets its best class.
    pub fn closed_set(self) -> Self {
        Self { rejects: false, ..self }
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
        Some(stats::argmax(self.scores(i))).filter(|&best| !self.rejects || self.scores(i)[best] >= 0.0)
    }

    /// The name of row `i`'s best class, or `None` if the row is rejected.
    pub fn label(&self, i: usize) -> Option<&str> {
        self.class(i).map(|class| self.classes[class].as_str())
    }

    /// The chance of each class, *given* that row `i` is of a known class. `None` if the model had no held-out folds.
    pub fn probabilities(&self, i: usize) -> Option<Vec<f64>> {
        self.sharpness.map(|sharpness| calibrate::softmax(self.scores(i), sharpness))
    }
}
