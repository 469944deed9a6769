//! Answering for each row of a table, or for each photo.

use super::error::Result;
use super::note::Note;
use super::reading::Reading;
use crate::io::Schema;
use crate::{Classifier, Monitor, Predictions, Remedy, Rows};
use polycone_io::At;
use polycone_learn::{refuse, require};
use serde::{Deserialize, Serialize, Serializer};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most features that an explanation lists.
const REASONS: usize = 5;

/// Classifying, ranking or tagging the rows of a table, or classifying photos.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Predict {
    /// One table; or images, and folders of them.
    pub data: Vec<PathBuf>,
    /// How to read it.
    pub reading: Reading,
    /// Give every row its best class, and reject none.
    pub closed_set: bool,
    /// Add each class's probability, given that the row is of a known class.
    pub probabilities: bool,
    /// Say why each rejected row was rejected.
    pub explain: bool,
    /// Also write the answers here, as a CSV file that is safe to open in a spreadsheet.
    pub output: Option<PathBuf>,
    /// The table's columns that start each row of that file. By default, those that the model knows as identifiers.
    pub keep: Vec<String>,
    /// What that file says for a rejected row, in place of `unknown`.
    pub unknown_label: Option<String>,
}

/// What a model says of one row or photo.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Answer {
    /// A classifier's.
    Class(Box<ClassAnswer>),
    /// A ranker's.
    #[non_exhaustive]
    Rank {
        /// Higher goes first.
        score: f32,
    },
    /// A tagger's.
    #[non_exhaustive]
    Tag {
        /// The tag.
        label: String,
    },
    /// None, because the photo could not be read.
    #[non_exhaustive]
    Failed {
        /// The photo's path.
        file: String,
        /// What is wrong with it.
        error: String,
    },
}

/// What a classifier says of one row or photo.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassAnswer {
    /// The photo's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The best class; `None` for "unknown".
    pub label: Option<String>,
    /// Every class that accepts it, if the model was trained with several classes per photo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Vec<String>>,
    /// Each class's score; 0 is its threshold.
    pub scores: ByClass<f32>,
    /// Each class's probability, if asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probabilities: Option<ByClass<f64>>,
    /// Why it was rejected, if asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

/// A value for each class.
#[derive(Clone, Debug)]
pub struct ByClass<T> {
    classes: Arc<[String]>,
    values: Vec<T>,
}

impl<T> ByClass<T> {
    /// Each class with its value, in the model's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.classes.iter().map(String::as_str).zip(&self.values)
    }
}

impl ByClass<f32> {
    /// The class with the highest value, and that value.
    pub fn best(&self) -> (&str, f32) {
        let best = polycone_learn::stats::argmax(&self.values);
        (&self.classes[best], self.values[best])
    }
}

impl<T: Serialize> Serialize for ByClass<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Why a row was rejected. It displays and serialises with the features that were to blame.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The class that came nearest to accepting it.
    pub nearest: String,
    /// The features that pushed it furthest outside that class, worst first.
    features: Vec<OddFeature>,
}

impl std::fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = |odd: &OddFeature| {
            let value = odd.text.clone().unwrap_or_else(|| odd.value.to_string());
            let usual = odd.usual_text.clone().unwrap_or_else(|| format!("{:.3}", odd.usual));
            format!("{} is {value} against {usual} (costs {:.2})", odd.feature, odd.cost)
        };
        write!(formatter, "nearest {}: {}", self.nearest, Vec::from_iter(self.features.iter().map(reason)).join(", "))
    }
}

/// A feature whose value is unusual for a class.
#[derive(Clone, Debug, Serialize)]
struct OddFeature {
    /// Its name.
    pub feature: String,
    /// The row's value.
    pub value: f32,
    /// The class's typical value.
    pub usual: f32,
    /// The row's value in words, if it is a category, a date or missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The same for the typical one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_text: Option<String>,
    /// What it takes off the score.
    pub cost: f32,
}

/// Where answers go.
pub(super) trait Answers {
    /// The names and cells of the table's columns that were kept. They come before the first answer.
    fn keep(&mut self, columns: Vec<(String, Vec<String>)>);
    fn take(&mut self, answer: Answer) -> std::io::Result<()>;
}

/// Rows that a classifier has scored.
pub(super) struct Scored<'a> {
    pub rows: &'a dyn Rows,
    pub predictions: Predictions,
    /// Each row's photo; empty for a table.
    pub files: &'a [PathBuf],
    /// `None` for LIBLINEAR's models.
    pub classifier: Option<&'a Classifier>,
    pub schema: Option<&'a Schema>,
}

impl Predict {
    /// For this table, image or folder.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self { data: vec![data.into()], ..Self::default() }
    }

    pub(super) fn only_table(&self) -> Result<&Path> {
        let [table] = &self.data[..] else { refuse!(Setting, "give one table") };
        Ok(table)
    }

    /// What stands for a rejected row in text.
    pub fn unknown_word(&self) -> &str {
        self.unknown_label.as_deref().unwrap_or("unknown")
    }

    /// The columns that the table's reader has to hand back.
    pub(super) fn columns_to_keep(&self) -> Option<Vec<String>> {
        self.output.as_ref().map(|_| self.keep.clone())
    }

    pub(super) fn refuse_classifier_options(&self) -> Result<()> {
        require!(!self.explain && !self.probabilities, Setting, "explanations and probabilities are for classifiers");
        Ok(())
    }

    pub(super) fn answer_classes(
        &self,
        mut scored: Scored<'_>,
        model: &Path,
        monitor: Monitor<'_>,
        answers: &mut dyn Answers,
    ) -> Result<()> {
        if self.closed_set {
            scored.predictions = scored.predictions.closed_set();
        }
        if self.probabilities && scored.predictions.probabilities(0).is_none() {
            let cause = "it has no calibrated probabilities";
            return Err(At::file(model).error_with_remedy(cause, Remedy::CalibrateProbabilities).into());
        }
        if self.explain && !scored.predictions.rejects() {
            monitor.notify(Note::NothingToExplain);
        }
        let classes = scored.predictions.classes().into();
        for row in 0..scored.predictions.len() {
            answers.take(Answer::Class(Box::new(self.class_answer(&scored, &classes, row)?)))?;
        }
        Ok(())
    }

    fn class_answer(&self, scored: &Scored<'_>, classes: &Arc<[String]>, row: usize) -> Result<ClassAnswer> {
        let predictions = &scored.predictions;
        let scores = ByClass { classes: classes.clone(), values: predictions.scores(row).to_vec() };
        let accepting = || scores.iter().filter(|(_, score)| **score >= 0.0).map(|(class, _)| class.into()).collect();
        let probabilities = if self.probabilities { predictions.probabilities(row) } else { None };
        let to_explain = scored.classifier.filter(|_| self.explain && predictions.class(row).is_none());
        Ok(ClassAnswer {
            file: scored.files.get(row).map(|file| file.to_string_lossy().into()),
            label: predictions.label(row).map(String::from),
            labels: scored.classifier.is_some_and(Classifier::is_multilabel).then(accepting),
            probabilities: probabilities.map(|values| ByClass { classes: classes.clone(), values }),
            explanation: to_explain.map(|classifier| explanation(classifier, scored, row)).transpose()?,
            scores,
        })
    }
}

fn explanation(classifier: &Classifier, scored: &Scored<'_>, row: usize) -> Result<Explanation> {
    let (class, reasons) = classifier.explain(scored.rows, row, usize::MAX)?;
    let by_position = Schema::positional(classifier.width());
    let reasons = scored.schema.unwrap_or(&by_position).explain(reasons, REASONS);
    let features = reasons.into_iter().filter(|reason| reason.cost > 0.0).map(|reason| OddFeature {
        feature: reason.column,
        value: reason.value,
        usual: reason.usual,
        text: reason.text,
        usual_text: reason.usual_text,
        cost: reason.cost,
    });
    Ok(Explanation { nearest: classifier.classes()[class].name().into(), features: features.collect() })
}
