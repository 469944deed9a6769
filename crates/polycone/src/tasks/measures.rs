//! How well a model did.

#[cfg(feature = "images")]
use super::{box_measures::BoxMeasures, defect_measures::DefectMeasures};
use crate::Evaluation;
use serde::Serialize;

/// How well a model did. Shares are from 0 to 1. It serialises with every figure, as `polycone eval` prints them in JSON.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Measures(Figures);

#[derive(Clone, Debug, Serialize, strum::IntoStaticStr)]
#[serde(untagged)]
#[strum(serialize_all = "lowercase")]
#[allow(clippy::large_enum_variant, reason = "a job gives one")]
pub enum Figures {
    /// A classifier, with one class per row.
    Classes(Evaluation),
    /// A classifier, with several classes per photo.
    Labels(LabelMeasures),
    /// A ranker.
    Ranking(RankMeasures),
    /// A tagger.
    Tags(TagMeasures),
    /// Anything that finds boxes.
    #[cfg(feature = "images")]
    Boxes(BoxMeasures),
    /// A defect model.
    #[cfg(feature = "images")]
    Defects(DefectMeasures),
}

/// How well a classifier found each class, where a photo may have several.
#[derive(Clone, Debug, Serialize)]
pub struct LabelMeasures {
    /// The number of photos.
    pub rows: usize,
    /// The model's classes that some photo has.
    pub classes: Vec<String>,
    /// The average precision of each.
    pub ap: Vec<f64>,
    /// Their mean.
    pub mean_ap: f64,
}

/// How well a ranker did.
#[derive(Clone, Debug, Serialize)]
pub struct RankMeasures {
    /// The number of queries.
    pub queries: usize,
    /// The pairs of rows with a right order.
    pub pairs: u64,
    /// Those in the wrong order.
    pub swapped_pairs: u64,
    /// Their share, averaged over the queries.
    pub swapped_share: Option<f64>,
    /// Normalised discounted cumulative gain of the first row.
    #[serde(rename = "ndcg@1")]
    pub ndcg_at_1: Option<f64>,
    /// That of the first five.
    #[serde(rename = "ndcg@5")]
    pub ndcg_at_5: Option<f64>,
    /// That of the first ten.
    #[serde(rename = "ndcg@10")]
    pub ndcg_at_10: Option<f64>,
    /// Mean average precision.
    pub map: Option<f64>,
}

/// How well a tagger did.
#[derive(Clone, Debug, Serialize)]
pub struct TagMeasures {
    /// The number of rows.
    pub rows: usize,
    /// The number of sequences.
    pub sequences: usize,
    /// The share of rows that are tagged rightly.
    pub accuracy: f64,
    /// The share of sequences without a mistake.
    pub sequence_accuracy: f64,
}

impl From<Figures> for Measures {
    fn from(figures: Figures) -> Self {
        Self(figures)
    }
}

impl Measures {
    /// What was measured: `classes`, `labels` (several classes per photo), `ranking`, `tags`, `boxes` or `defects`.
    pub fn kind(&self) -> &'static str {
        (&self.0).into()
    }

    /// All the figures of a classifier that gives each row one class.
    pub fn as_evaluation(&self) -> Option<&Evaluation> {
        match &self.0 {
            Figures::Classes(figures) => Some(figures),
            _ => None,
        }
    }

    /// The share of rows that a classifier or a tagger answers rightly, among those of classes that it knows.
    pub fn accuracy(&self) -> Option<f64> {
        match &self.0 {
            Figures::Classes(figures) => figures.accuracy,
            Figures::Tags(figures) => Some(figures.accuracy),
            _ => None,
        }
    }

    /// The mean average precision of a classifier, a ranker or a detector. FDDB's protocol has none.
    pub fn mean_ap(&self) -> Option<f64> {
        match &self.0 {
            Figures::Classes(figures) => figures.mean_ap,
            Figures::Labels(figures) => Some(figures.mean_ap),
            Figures::Ranking(figures) => figures.map,
            #[cfg(feature = "images")]
            Figures::Boxes(figures) => figures.mean_ap(),
            _ => None,
        }
    }

    /// In a sentence, how a detector compares with the other that it was measured against.
    #[cfg(feature = "images")]
    pub fn verdict(&self) -> Option<String> {
        match &self.0 {
            Figures::Boxes(figures) => figures.against.as_ref().map(ToString::to_string),
            _ => None,
        }
    }

    /// The area under the ROC curve: of known rows against unknown ones, or of bad photos against good ones.
    pub fn auroc(&self) -> Option<f64> {
        match &self.0 {
            Figures::Classes(figures) => figures.auroc,
            #[cfg(feature = "images")]
            Figures::Defects(figures) => figures.auroc,
            _ => None,
        }
    }
}
