//! A classifier taken apart for saving. The only way back to a [`Classifier`] validates the parts.

use super::{Class, Classifier, ClassifierParams, ConformalSet, Discrimination, Neighbours};
use crate::methods::Scorer;
use crate::solver::Report;
use crate::{Error, Result};

/// The fields of a [`Classifier`].
pub struct ClassifierParts {
    /// The settings that it was trained with.
    pub params: ClassifierParams,
    /// The number of features.
    pub width: usize,
    /// What each column is multiplied by; empty without scaling.
    pub factors: Vec<f32>,
    /// The classes, in sorted order.
    pub classes: Vec<ClassParts>,
    /// The factor on the scores inside the softmax, if probabilities are calibrated.
    pub inverse_temperature: Option<f64>,
    /// The accuracy on the folds that chose the settings.
    pub held_out_accuracy: Option<f64>,
    /// The number of active constraints, if the classes were trained jointly.
    pub constraints: Option<usize>,
    /// Whether a row may have several classes.
    pub multilabel: bool,
    /// The most that a row is divided by, if rows are brought to length 1.
    pub length_limit: Option<f32>,
    /// The held-out scores behind the thresholds. A class that is in none of them has a threshold that cannot move.
    pub conformal_sets: Vec<ConformalSet>,
    /// Whether a row of zeros is unknown, whatever the thresholds.
    pub rejects_blanks: bool,
    /// What names the class of a row, in place of the cones.
    pub discrimination: Option<Discrimination>,
    /// Each feature's share in what was learned; empty if that is not known.
    pub importances: Vec<f32>,
}

/// The fields of a [`Class`].
pub struct ClassParts {
    /// The label.
    pub name: String,
    /// The number of training rows, each counted by its sample weight.
    pub rows: f64,
    /// The least that a row must score, before any shift, where this is its best class.
    pub threshold: f32,
    /// How the solver ended.
    pub report: Report,
    /// The raw decision function.
    pub scorer: Scorer,
    /// The rows or means whose distance lowers the score.
    pub neighbours: Option<Neighbours>,
    /// Added to the raw decision value.
    pub offset: f32,
    /// The part of the offset that is left out of its probability. Training leaves it at 0.
    pub prior_shift: f32,
}

impl From<Classifier> for ClassifierParts {
    fn from(model: Classifier) -> Self {
        let parts = |Class { name, rows, threshold, report, scorer, neighbours, offset, prior_shift }| ClassParts {
            name,
            rows,
            threshold,
            report,
            scorer,
            neighbours,
            offset,
            prior_shift,
        };
        Self {
            params: model.params,
            width: model.width,
            factors: model.factors,
            classes: model.classes.into_iter().map(parts).collect(),
            inverse_temperature: model.inverse_temperature,
            held_out_accuracy: model.held_out_accuracy,
            constraints: model.constraints,
            multilabel: model.multilabel,
            length_limit: model.length_limit,
            conformal_sets: model.conformal_sets,
            rejects_blanks: model.rejects_blanks,
            discrimination: model.discrimination,
            importances: model.importances,
        }
    }
}

impl TryFrom<ClassifierParts> for Classifier {
    type Error = Error;

    fn try_from(parts: ClassifierParts) -> Result<Self> {
        let class = |ClassParts { name, rows, threshold, report, scorer, neighbours, offset, prior_shift }| Class {
            name,
            rows,
            threshold,
            report,
            scorer,
            neighbours,
            offset,
            prior_shift,
        };
        let model = Self {
            params: parts.params,
            width: parts.width,
            factors: parts.factors,
            classes: parts.classes.into_iter().map(class).collect(),
            inverse_temperature: parts.inverse_temperature,
            held_out_accuracy: parts.held_out_accuracy,
            constraints: parts.constraints,
            multilabel: parts.multilabel,
            length_limit: parts.length_limit,
            conformal_sets: parts.conformal_sets,
            rejects_blanks: parts.rejects_blanks,
            discrimination: parts.discrimination,
            importances: parts.importances,
        };
        model.validate()?;
        Ok(model)
    }
}
