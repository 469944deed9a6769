//! What a model of tables has learned, for people to read.

use crate::Weights;
use crate::io::Schema;
use polycone_learn::SortByFloat;
use serde::Serialize;

/// A column's share in what a classifier learned.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// The column's position, from 0.
    pub feature: usize,
    /// Its name.
    pub column: String,
    /// Its share.
    pub importance: f32,
}

/// The columns that have any, from the `shares` of the features, the most important first.
pub(super) fn importances(schema: &Schema, shares: &[f32], most: usize) -> Vec<Importance> {
    let mut columns = schema.sum_by_column(shares);
    columns.retain(|&(_, share)| share > 0.0);
    columns.sort_falling(|&(_, share)| share);
    let named = |(position, importance): (usize, f32)| {
        Some(Importance { feature: schema.place_in_row(position)?, column: schema.describe(position), importance })
    };
    columns.into_iter().filter_map(named).take(most).collect()
}

/// The weights of a linear model, or of the paper's cones.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelWeights {
    /// What each weight is on. A category has a feature for each of its values.
    pub features: Vec<String>,
    /// For very wide sparse rows, the position of each feature among the columns, but for the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub positions: Vec<u32>,
    /// Whether a row is first divided by its length.
    pub unit_rows: bool,
    /// Each class's, or a ranker's one.
    pub classes: Vec<LabelledWeights>,
}

/// One class's weights.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LabelledWeights {
    /// The class; `None` for a ranker.
    pub label: Option<String>,
    /// Its weights.
    #[serde(flatten)]
    pub weights: Weights,
}

impl ModelWeights {
    pub(super) fn new<'a>(schema: &Schema, classes: impl IntoIterator<Item = (Option<&'a str>, Weights)>) -> Self {
        let class =
            |(label, weights): (Option<&str>, Weights)| LabelledWeights { label: label.map(String::from), weights };
        let classes = classes.into_iter().map(class).collect();
        Self { features: schema.feature_names(), positions: schema.used.clone(), unit_rows: false, classes }
    }
}
