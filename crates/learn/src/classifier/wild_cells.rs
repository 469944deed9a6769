//! Training cells that lie so far out that they would set their column's scale alone, such as a 9999999 that was typed
//! for a missing value. They are winsorised: moved in to the last ordinary value. New rows are never changed.

use crate::methods::Data;
use crate::rows::{for_each_row, map_rows, thin};
use crate::{Row, Rows};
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

/// Dense rows, of which some have been replaced.
pub struct Tamed<'a> {
    rows: &'a dyn Rows,
    replaced: BTreeMap<usize, Vec<f32>>,
}

fn ordinary_ranges(rows: &dyn Rows) -> Vec<[f32; 2]> {
    let all = Vec::from_iter(0..rows.len());
    let picks = Vec::from_iter(thin(&all, (MAX_VALUES / rows.width()).max(MIN_ROWS_TAKEN)).copied());
    let extremes = picks.len().div_ceil(ROWS_PER_EXTREME);
    let mut columns = vec![Vec::new(); rows.width()];
    for_each_row(&crate::rows::Subset::new(rows, picks), |_, x| {
        x.entries().for_each(|(j, value)| columns[j].push(value))
    });
    let range = |mut column: Vec<f32>| {
        [extremes, column.len() - 1 - extremes].map(|at| *column.select_nth_unstable_by(at, f32::total_cmp).1)
    };
    columns.into_par_iter().map(range).collect()
}

/// `None` if no cell is wild. Where most of a class's rows have such a cell, they are what sets it apart, and stay.
pub fn tame<'a>(data: &Data<'a>) -> Option<Tamed<'a>> {
    let rows = data.rows;
    if rows.len() < MIN_ROWS || rows.is_sparse() || rows.copies() > 1 {
        return None;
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
    let tamed = |i: usize| {
        let tame = |cell @ (&value, &[low, high]): (&f32, &[f32; 2])| {
            if is_wild(cell) { value.clamp(low, high) } else { value }
        };
        (i, rows.row(i, &mut Vec::new()).values().iter().zip(&ranges).map(tame).collect())
    };
    let replaced =
        BTreeMap::from_iter((0..rows.len()).filter(|&i| has_wild[i] && wild_leads[&data.ids[i]] < 0).map(tamed));
    (!replaced.is_empty()).then_some(Tamed { rows, replaced })
}

impl Rows for Tamed<'_> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn width(&self) -> usize {
        self.rows.width()
    }

    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        match self.replaced.get(&i) {
            Some(values) => Row::Dense(values),
            None => self.rows.row(i, scratch),
        }
    }

    fn prefetch(&self, i: usize) {
        self.rows.prefetch(i);
    }
}
