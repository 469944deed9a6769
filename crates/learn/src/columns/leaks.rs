//! Finding columns that give the label away (target leakage).

use super::encoding::Encoding;
use crate::{Labels, Matrix, Rows};
use rayon::prelude::*;
use std::collections::HashMap;
use std::ops::Range;

/// A column is suspect if it does away with this share of the mistakes that guessing the commonest class makes. That
/// share is Goodman and Kruskal's λ (JASA 49, 1954).
const MIN_LAMBDA: f64 = 0.95;
/// With more values a class, or fewer rows a value, a column may tell the classes apart by measuring them.
const MAX_VALUES_PER_CLASS: usize = 2;
const MIN_ROWS_PER_VALUE: usize = 5;
/// With fewer mistakes to do away with, a column may do so by chance.
const MIN_MISTAKES: usize = 10;

/// Whether the features in the `span` decide the label.
fn determines_label(rows: &Matrix<'_>, span: Range<usize>, labels: &Labels, mistakes: usize) -> bool {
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

/// The positions of the columns that give the `labels` of these training `rows` away.
pub(super) fn find(encoding: &Encoding, rows: &Matrix<'_>, labels: &Labels) -> Vec<usize> {
    let mistakes = labels.ids().len() - labels.counts().into_iter().max().unwrap_or(0);
    let is_own = !rows.is_sparse() && rows.len() == labels.ids().len() && rows.width() == encoding.width();
    if !is_own || mistakes < MIN_MISTAKES {
        return Vec::new();
    }
    let spans = encoding.spans().into_par_iter().enumerate();
    let leaks = spans.filter(|(_, span)| !span.is_empty() && determines_label(rows, span.clone(), labels, mistakes));
    leaks.map(|(position, _)| position).collect()
}
