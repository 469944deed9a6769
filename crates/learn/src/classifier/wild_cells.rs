//! Training cells that lie so far out that they would set their column's scale alone, such as a 9999999 that was typed
//! for a missing value. No cone is drawn round their rows. Those are still held out, so the thresholds count them.

use crate::Rows;
use crate::methods::Data;
use crate::rows::{Subset, for_each_row, map_rows, thin};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Fewer rows do not show what is ordinary.
const MIN_ROWS: usize = 30;
/// A column's ordinary range leaves out one value in so many at each end, and at least one.
const ROWS_PER_EXTREME: usize = 200;
/// A wild cell lies beyond that range by this many times its length.
const RANGES_TO_FENCE: f32 = 4.0;
/// The ranges are taken from about this many values.
const MAX_VALUES: usize = 1 << 18;
const MIN_ROWS_TAKEN: usize = 400;

fn ordinary_ranges(rows: &dyn Rows) -> Vec<[f32; 2]> {
    let all = Vec::from_iter(0..rows.len());
    let picks = Vec::from_iter(thin(&all, (MAX_VALUES / rows.width()).max(MIN_ROWS_TAKEN)).copied());
    let extremes = picks.len().div_ceil(ROWS_PER_EXTREME);
    let mut columns = vec![Vec::new(); rows.width()];
    for_each_row(&Subset::new(rows, picks), |_, x| x.entries().for_each(|(j, value)| columns[j].push(value)));
    let range = |mut column: Vec<f32>| {
        [extremes, column.len() - 1 - extremes].map(|at| *column.select_nth_unstable_by(at, f32::total_cmp).1)
    };
    columns.into_par_iter().map(range).collect()
}

/// Whether each row has a wild cell. Where most of a class's rows have such a cell, they are what sets it apart, and stay.
pub fn wild_rows(data: &Data<'_>) -> Vec<bool> {
    let rows = data.rows;
    if rows.len() < MIN_ROWS || rows.is_sparse() || rows.copies() > 1 {
        return vec![false; rows.len()];
    }
    let ranges = ordinary_ranges(rows);
    let is_wild = |(&value, &[low, high]): (&f32, &[f32; 2])| {
        (high > low) & ((low - value).max(value - high) > RANGES_TO_FENCE * (high - low))
    };
    let has_wild = map_rows(rows, |_, x| x.values().iter().zip(&ranges).fold(false, |any, cell| any | is_wild(cell)));
    let mut wild_leads = BTreeMap::new();
    for (&id, &has_wild) in data.ids.iter().zip(&has_wild) {
        *wild_leads.entry(id).or_insert(0i64) += if has_wild { 1 } else { -1 };
    }
    has_wild.iter().zip(data.ids).map(|(&has_wild, id)| has_wild && wild_leads[id] < 0).collect()
}
