//! Describing a table.

use super::suspect::{MIN_ROWS, Suspect};
use crate::Rows;
use crate::io::{Table, TableFormat};
use crate::tasks::pairs::as_object;
use polycone_learn::columns::ColumnUse;
use polycone_learn::rows::for_each_row;
use polycone_learn::stats;
use serde::Serialize;
use std::collections::HashSet;

/// What a table holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "table")]
pub struct TableSummary {
    /// Its file's format.
    pub format: TableFormat,
    /// The number of rows.
    pub rows: usize,
    /// The number of features.
    pub features: usize,
    /// Their names, if they have any.
    pub columns: Vec<String>,
    /// What would be made of each column, if the table has cells.
    pub encoding: Vec<ColumnUse>,
    /// The number of values that are not zero.
    pub nonzero: usize,
    /// The least value and the greatest.
    pub range: [f32; 2],
    /// The number of queries or sequences, if the rows come in those.
    pub queries: Option<usize>,
    /// Each class, and its number of rows.
    #[serde(serialize_with = "as_object")]
    pub classes: Vec<(String, usize)>,
    /// What looks wrong.
    #[serde(rename = "suspect")]
    pub suspects: Vec<Suspect>,
}

impl TableSummary {
    pub(super) fn new(table: &Table) -> Self {
        let classes: Vec<(String, usize)> =
            table.labels.iter().flat_map(|labels| labels.classes().iter().cloned().zip(labels.counts())).collect();
        let encoding = table.schema.column_uses();
        let features = table.schema.width() - encoding.iter().filter(|column| !column.used).count();
        let mut nonzero = 0;
        let mut least = f32::INFINITY;
        let mut greatest = f32::NEG_INFINITY;
        for_each_row(&table.rows, |_, x| {
            nonzero += x.values().iter().filter(|value| **value != 0.0).count();
            let unstored_zero = (x.values().len() < features).then_some(&0.0);
            for &value in x.values().iter().chain(unstored_zero) {
                least = least.min(value);
                greatest = greatest.max(value);
            }
        });
        Self {
            format: table.format,
            rows: table.rows.len(),
            features,
            columns: table.schema.names().to_vec(),
            encoding,
            nonzero,
            range: [least, greatest],
            queries: table.queries.as_ref().map(|queries| queries.iter().collect::<HashSet<_>>().len()),
            suspects: suspects(table, &classes),
            classes,
        }
    }
}

fn suspects(table: &Table, classes: &[(String, usize)]) -> Vec<Suspect> {
    let mut found = Vec::from_iter(constant_features(table));
    match &table.labels {
        Some(labels) => found.extend(labels.lookalike_notes().into_iter().map(Suspect::LookalikeLabels)),
        None => found.push(Suspect::MissingLabels),
    }
    let rare: Vec<&String> = classes.iter().filter(|(_, rows)| *rows < MIN_ROWS).map(|(class, _)| class).collect();
    found.extend(rare.first().map(|&first| Suspect::RareClasses { count: rare.len(), first: first.clone() }));
    found
}

fn constant_features(table: &Table) -> Option<Suspect> {
    // In sparse rows and among the marks of an encoding, columns that are always zero are ordinary.
    if table.rows.is_sparse() || !table.schema.is_plain() {
        return None;
    }
    let weights = vec![1.0; table.rows.len()];
    let variances = stats::variances(&table.rows, &weights, &stats::mean(&table.rows, &weights));
    let constant: Vec<usize> = (0..variances.len()).filter(|&feature| variances[feature] == 0.0).collect();
    let first = *constant.first()?;
    let name = table.schema.names().get(first).map_or((first + 1).to_string(), |name| format!("{name:?}"));
    Some(Suspect::ConstantFeatures { count: constant.len(), first: name })
}
