//! How well a model did.

use super::outline::{Outline, decimals, percent, row};
#[cfg(feature = "images")]
use super::{box_measures::BoxMeasures, defect_measures::DefectMeasures};
use crate::Evaluation;
use serde::Serialize;

/// With more classes the confusion matrix fits no screen; the figures still have it.
const MAX_CLASSES_SHOWN: usize = 40;

/// How well a model did. Shares are from 0 to 1.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Measures {
    /// A classifier, with one class a row.
    Classes(ClassMeasures),
    /// A classifier, with several classes a photo.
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

/// How well a classifier did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassMeasures {
    /// The figures.
    #[serde(flatten)]
    pub figures: Evaluation,
    /// Whether it could answer "unknown".
    #[serde(skip)]
    pub rejects: bool,
}

/// How well a classifier found each class, where a photo may have several.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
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

impl Measures {
    /// The figures in words and tables.
    pub fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        match self {
            Measures::Classes(measures) => measures.write(&mut outline),
            Measures::Labels(measures) => measures.write(&mut outline),
            Measures::Ranking(measures) => measures.write(&mut outline),
            Measures::Tags(measures) => measures.write(&mut outline),
            #[cfg(feature = "images")]
            Measures::Boxes(measures) => measures.write(&mut outline),
            #[cfg(feature = "images")]
            Measures::Defects(measures) => measures.write(&mut outline),
        }
        outline
    }
}

impl ClassMeasures {
    fn write(&self, outline: &mut Outline) {
        let Evaluation { rows, unknown_rows, mean_cost, .. } = self.figures;
        let title = format!("{rows} rows, {unknown_rows} of them of classes that the model never saw");
        let shares = self.figures.summary().into_iter().map(|(name, share)| row![name, percent(share)]);
        let cost = mean_cost.map(|cost| row!["mean cost", decimals(cost, 4)]);
        outline.table(&[&title, ""], shares.chain(cost));
        outline.line("");
        self.write_confusion(outline);
    }

    /// The position after the last class stands for "never seen" among the rows, and "rejected" among the columns.
    fn write_confusion(&self, outline: &mut Outline) {
        let Evaluation { classes, ap, confusion, unknown_rows, .. } = &self.figures;
        let mut answers = Vec::new();
        if classes.len() <= MAX_CLASSES_SHOWN {
            answers.extend(0..classes.len());
        }
        if self.rejects {
            answers.push(classes.len());
        }
        let name = |class: usize, otherwise: &'static str| classes.get(class).map_or(otherwise, String::as_str);
        let mut header = vec!["true \\ answer", "AP"];
        header.extend(answers.iter().map(|&class| name(class, "(rejected)")));
        let cells = |class: usize| {
            let mut cells = row![name(class, "(never seen)"), percent(ap.get(class).copied().flatten())];
            cells.extend(answers.iter().map(|&answer| confusion[class][answer].to_string()));
            cells
        };
        let row_count = classes.len() + usize::from(*unknown_rows > 0);
        outline.table(&header, (0..row_count).map(cells));
    }
}

impl LabelMeasures {
    fn write(&self, outline: &mut Outline) {
        outline.line(format!("{} photos: mean AP {}", self.rows, percent(self.mean_ap)));
        outline.table(&["class", "AP"], self.classes.iter().zip(&self.ap).map(|(class, ap)| row![class, percent(*ap)]));
    }
}

impl RankMeasures {
    fn write(&self, outline: &mut Outline) {
        let rows = [
            row!["NDCG@1", decimals(self.ndcg_at_1, 4)],
            row!["NDCG@5", decimals(self.ndcg_at_5, 4)],
            row!["NDCG@10", decimals(self.ndcg_at_10, 4)],
            row!["MAP", decimals(self.map, 4)],
            row!["swapped pairs", self.swapped_pairs],
            row!["swapped, mean share of a query", percent(self.swapped_share)],
        ];
        outline.table(&[&format!("{} queries, {} pairs", self.queries, self.pairs), ""], rows);
    }
}

impl TagMeasures {
    fn write(&self, outline: &mut Outline) {
        outline.line(format!(
            "{} of {} rows are tagged rightly, and {} of {} sequences wholly so",
            percent(self.accuracy),
            self.rows,
            percent(self.sequence_accuracy),
            self.sequences
        ));
    }
}
