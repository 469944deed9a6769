//! Classifiers. What a model does not use is left out of its file.

use super::discriminant::Discriminant;
use super::params::ClassifierParams;
use super::scorers::Scorer;
use super::shared::Report;
use crate::stored::tensor;
use polycone_learn::nearest::StoredRows;
use polycone_learn::{Error, Result, classifier};
use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
pub struct Classifier {
    params: ClassifierParams,
    width: usize,
    #[serde(with = "tensor")]
    factors: Vec<f32>,
    classes: Vec<Class>,
    sharpness: Option<f64>,
    held_out_accuracy: Option<f64>,
    #[serde(default)]
    constraints: Option<usize>,
    #[serde(default)]
    multilabel: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    length_limit: Option<f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cohorts: Vec<ConformalSet>,
    #[serde(default, skip_serializing_if = "is_default")]
    rejects_blanks: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    discriminant: Option<Discriminant>,
    #[serde(default, with = "tensor", skip_serializing_if = "Vec::is_empty")]
    importances: Vec<f32>,
}

impl From<classifier::Classifier> for Classifier {
    fn from(classifier: classifier::Classifier) -> Self {
        let parts = classifier::ClassifierParts::from(classifier);
        Self {
            params: parts.params.into(),
            width: parts.width,
            factors: parts.factors,
            classes: parts.classes.into_iter().map(Into::into).collect(),
            sharpness: parts.inverse_temperature,
            held_out_accuracy: parts.held_out_accuracy,
            constraints: parts.constraints,
            multilabel: parts.multilabel,
            length_limit: parts.length_limit,
            cohorts: parts.conformal_sets.into_iter().map(Into::into).collect(),
            rejects_blanks: parts.rejects_blanks,
            discriminant: parts.discrimination.map(Into::into),
            importances: parts.importances,
        }
    }
}

impl TryFrom<Classifier> for classifier::Classifier {
    type Error = Error;

    fn try_from(stored: Classifier) -> Result<Self> {
        Self::try_from(classifier::ClassifierParts {
            params: stored.params.into(),
            width: stored.width,
            factors: stored.factors,
            classes: stored.classes.into_iter().map(Into::into).collect(),
            inverse_temperature: stored.sharpness,
            held_out_accuracy: stored.held_out_accuracy,
            constraints: stored.constraints,
            multilabel: stored.multilabel,
            length_limit: stored.length_limit,
            conformal_sets: stored.cohorts.into_iter().map(Into::into).collect(),
            rejects_blanks: stored.rejects_blanks,
            discrimination: stored.discriminant.map(Into::into),
            importances: stored.importances,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Class {
    name: String,
    rows: f64,
    threshold: f32,
    report: Report,
    scorer: Scorer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    neighbours: Option<Neighbours>,
    #[serde(default, skip_serializing_if = "is_default")]
    offset: f32,
    #[serde(default, skip_serializing_if = "is_default")]
    lean: f32,
}

impl From<classifier::ClassParts> for Class {
    fn from(class: classifier::ClassParts) -> Self {
        let classifier::ClassParts { name, rows, threshold, report, scorer, neighbours, offset, prior_shift: lean } =
            class;
        let neighbours = neighbours.map(Into::into);
        Self { name, rows, threshold, report: report.into(), scorer: scorer.into(), neighbours, offset, lean }
    }
}

impl From<Class> for classifier::ClassParts {
    fn from(stored: Class) -> Self {
        let Class { name, rows, threshold, report, scorer, neighbours, offset, lean: prior_shift } = stored;
        let neighbours = neighbours.map(Into::into);
        Self { name, rows, threshold, report: report.into(), scorer: scorer.into(), neighbours, offset, prior_shift }
    }
}

#[derive(Serialize, Deserialize)]
struct Neighbours {
    sets: Vec<Rows>,
    slope: f32,
    #[serde(default, skip_serializing_if = "is_default")]
    are_means: bool,
    /// The larger of the distances to the sets counts, and not their sum.
    #[serde(default, skip_serializing_if = "is_default")]
    takes_larger: bool,
}

#[derive(Serialize, Deserialize)]
struct Rows {
    width: usize,
    #[serde(with = "tensor")]
    values: Vec<f32>,
}

impl From<classifier::Neighbours> for Neighbours {
    fn from(classifier::Neighbours { sets, slope, are_means, adds_sets }: classifier::Neighbours) -> Self {
        let stored = |set: &StoredRows| Rows { width: set.width(), values: set.values().to_vec() };
        Self { sets: sets.iter().map(stored).collect(), slope, are_means, takes_larger: !adds_sets }
    }
}

impl From<Neighbours> for classifier::Neighbours {
    fn from(Neighbours { sets, slope, are_means, takes_larger }: Neighbours) -> Self {
        let restored = |Rows { width, values }| StoredRows::from_values(values, width);
        Self { sets: sets.into_iter().map(restored).collect(), slope, are_means, adds_sets: !takes_larger }
    }
}

#[derive(Serialize, Deserialize)]
struct ConformalSet {
    classes: Vec<String>,
    rows: Vec<ClassScores>,
}

#[derive(Serialize, Deserialize)]
struct ClassScores {
    #[serde(with = "tensor")]
    answers: Vec<u32>,
    #[serde(with = "tensor")]
    scores: Vec<f32>,
    #[serde(with = "tensor")]
    counts: Vec<f32>,
}

impl From<classifier::ConformalSet> for ConformalSet {
    fn from(classifier::ConformalSet { classes, rows }: classifier::ConformalSet) -> Self {
        let stored = |classifier::ClassScores { answers, scores, counts }| ClassScores { answers, scores, counts };
        Self { classes, rows: rows.into_iter().map(stored).collect() }
    }
}

impl From<ConformalSet> for classifier::ConformalSet {
    fn from(ConformalSet { classes, rows }: ConformalSet) -> Self {
        let restored = |ClassScores { answers, scores, counts }| classifier::ClassScores { answers, scores, counts };
        Self { classes, rows: rows.into_iter().map(restored).collect() }
    }
}
