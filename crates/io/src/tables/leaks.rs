//! Finding columns that give the label away (target leakage).

use super::Schema;
use super::frame::title;
use crate::error::At;
use crate::note::TableFinding;
use polycone_learn::{Labels, Matrix, Monitor, Rows};
use rayon::prelude::*;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

/// A column is suspect if it does away with this share of the mistakes that guessing the commonest class makes. That
/// share is Goodman and Kruskal's λ (JASA 49, 1954).
const MIN_LAMBDA: f64 = 0.95;
/// With more values a class, or fewer rows a value, a column may tell the classes apart by measuring them.
const MAX_VALUES_PER_CLASS: usize = 2;
const MIN_ROWS_PER_VALUE: usize = 5;
/// With fewer mistakes to do away with, a column may do so by chance.
const MIN_MISTAKES: usize = 10;

/// Whether the features in the `span` decide the label.
fn decides(rows: &Matrix<'_>, span: Range<usize>, labels: &Labels, mistakes: usize) -> bool {
    let max_values = (MAX_VALUES_PER_CLASS * labels.classes().len()).min(rows.len() / MIN_ROWS_PER_VALUE);
    let mut counts = HashMap::<&[u32], HashMap<usize, usize>>::new();
    for (row, &class) in labels.ids().iter().enumerate() {
        let value = bytemuck::cast_slice(&rows.get(row).values()[span.clone()]);
        *counts.entry(value).or_default().entry(class).or_default() += 1;
        if counts.len() > max_values {
            return false;
        }
        // Few columns are leaks, and most show that within a few rows.
        if row.is_power_of_two() && wrong(&counts) as f64 > (1.0 - MIN_LAMBDA) * mistakes as f64 {
            return false;
        }
    }
    wrong(&counts) as f64 <= (1.0 - MIN_LAMBDA) * mistakes as f64
}

/// The rows that do not have the commonest class of their value.
fn wrong(counts: &HashMap<&[u32], HashMap<usize, usize>>) -> usize {
    counts.values().map(|classes| classes.values().sum::<usize>() - classes.values().max().unwrap_or(&0)).sum()
}

impl Schema {
    /// Tells the `monitor` of each column that gives the `labels` of these training `rows` away. `name` is the table's.
    pub(super) fn note_leaks(&self, rows: &Matrix<'_>, labels: &Labels, name: &Path, monitor: Monitor<'_>) {
        let Some(encoding) = &self.encoding else { return };
        let mistakes = labels.ids().len() - labels.counts().into_iter().max().unwrap_or(0);
        let is_own = !rows.is_sparse() && rows.len() == labels.ids().len() && rows.width() == encoding.width();
        if !is_own || mistakes < MIN_MISTAKES {
            return;
        }
        let spans = encoding.spans().into_par_iter().enumerate();
        let leaks = spans.filter(|(_, span)| !span.is_empty() && decides(rows, span.clone(), labels, mistakes));
        for position in leaks.map(|(position, _)| position).collect::<Vec<_>>() {
            let column = title(self.names.get(position).map_or("", String::as_str), self.number_in_file(position) - 1);
            At::file(name).note(monitor, TableFinding::GivesLabelAway { column });
        }
    }
}
