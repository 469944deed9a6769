//! Classifiers. What a model does not use is left out of its file.

use super::params::ClassifierParams;
use super::scorers::Scorer;
use super::shared::Report;
use polycone_learn::nearest::StoredRows;
use polycone_learn::{classifier, tensor};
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
    cohorts: Vec<Cohort>,
    #[serde(default, skip_serializing_if = "is_default")]
    rejects_blanks: bool,
}

impl From<classifier::Classifier> for Classifier {
    fn from(classifier: classifier::Classifier) -> Self {
        let classifier::Classifier {
            params,
            width,
            factors,
            classes,
            sharpness,
            held_out_accuracy,
            constraints,
            multilabel,
            length_limit,
            cohorts,
            rejects_blanks,
        } = classifier;
        Self {
            params: params.into(),
            width,
            factors,
            classes: classes.into_iter().map(Into::into).collect(),
            sharpness,
            held_out_accuracy,
            constraints,
            multilabel,
            length_limit,
            cohorts: cohorts.into_iter().map(Into::into).collect(),
            rejects_blanks,
        }
    }
}

impl From<Classifier> for classifier::Classifier {
    fn from(stored: Classifier) -> Self {
        let Classifier {
            params,
            width,
            factors,
            classes,
            sharpness,
            held_out_accuracy,
            constraints,
            multilabel,
            length_limit,
            cohorts,
            rejects_blanks,
        } = stored;
        Self {
            params: params.into(),
            width,
            factors,
            classes: classes.into_iter().map(Into::into).collect(),
            sharpness,
            held_out_accuracy,
            constraints,
            multilabel,
            length_limit,
            cohorts: cohorts.into_iter().map(Into::into).collect(),
            rejects_blanks,
        }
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

impl From<classifier::Class> for Class {
    fn from(class: classifier::Class) -> Self {
        let classifier::Class { name, rows, threshold, report, scorer, neighbours, offset, lean } = class;
        let neighbours = neighbours.map(Into::into);
        Self { name, rows, threshold, report: report.into(), scorer: scorer.into(), neighbours, offset, lean }
    }
}

impl From<Class> for classifier::Class {
    fn from(stored: Class) -> Self {
        let Class { name, rows, threshold, report, scorer, neighbours, offset, lean } = stored;
        let neighbours = neighbours.map(Into::into);
        Self { name, rows, threshold, report: report.into(), scorer: scorer.into(), neighbours, offset, lean }
    }
}

#[derive(Serialize, Deserialize)]
struct Neighbours {
    sets: Vec<Rows>,
    slope: f32,
}

#[derive(Serialize, Deserialize)]
struct Rows {
    width: usize,
    #[serde(with = "tensor")]
    values: Vec<f32>,
}

impl From<classifier::Neighbours> for Neighbours {
    fn from(classifier::Neighbours { sets, slope }: classifier::Neighbours) -> Self {
        let stored = |set: &StoredRows| Rows { width: set.width(), values: set.values().to_vec() };
        Self { sets: sets.iter().map(stored).collect(), slope }
    }
}

impl From<Neighbours> for classifier::Neighbours {
    fn from(Neighbours { sets, slope }: Neighbours) -> Self {
        let restored = |Rows { width, values }| StoredRows::from_values(values, width);
        Self { sets: sets.into_iter().map(restored).collect(), slope }
    }
}

#[derive(Serialize, Deserialize)]
struct Cohort {
    classes: Vec<String>,
    rows: Vec<Answered>,
}

#[derive(Serialize, Deserialize)]
struct Answered {
    #[serde(with = "tensor")]
    answers: Vec<u32>,
    #[serde(with = "tensor")]
    scores: Vec<f32>,
    #[serde(with = "tensor")]
    counts: Vec<f32>,
}

impl From<classifier::Cohort> for Cohort {
    fn from(classifier::Cohort { classes, rows }: classifier::Cohort) -> Self {
        let stored = |classifier::Answered { answers, scores, counts }| Answered { answers, scores, counts };
        Self { classes, rows: rows.into_iter().map(stored).collect() }
    }
}

impl From<Cohort> for classifier::Cohort {
    fn from(Cohort { classes, rows }: Cohort) -> Self {
        let restored = |Answered { answers, scores, counts }| classifier::Answered { answers, scores, counts };
        Self { classes, rows: rows.into_iter().map(restored).collect() }
    }
}
