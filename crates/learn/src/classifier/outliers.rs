//! The training rows of a lone class that its cones are not drawn round. Nobody has said that all of them are normal,
//! and a few anomalies that are alike would vouch for one another. They are still held out, so the threshold counts them.

use crate::rows::{Subset, map_rows, thin};
use crate::{Row, Rows, SortByFloat, stats};

/// Fewer rows are all kept.
const MIN_ROWS: usize = 100;
/// A row's isolation is its distance from the nearest this share of some reference rows.
const SHARE_NEAR: f64 = 0.05;
const MAX_REFERENCES: usize = 300;
/// An outlier is this many times as isolated as the median row.
const MIN_ISOLATION: f32 = 1.5;
/// At most this share of the rows are outliers.
const MAX_SHARE: f64 = 0.05;

/// Whether each of the dense `rows`, which stands for so many, is one.
pub fn outliers(rows: &dyn Rows, counts: &[f32]) -> Vec<bool> {
    let mut is_outlier = vec![false; rows.len()];
    if rows.len() < MIN_ROWS || rows.is_sparse() {
        return is_outlier;
    }
    let mut order = Vec::from_iter(0..rows.len());
    let references = Subset::new(rows, Vec::from_iter(thin(&order, MAX_REFERENCES).copied()));
    let references = map_rows(&references, |_, x| x.values().to_vec());
    let rank = (SHARE_NEAR * references.len() as f64) as usize;
    let isolation = |_, x: Row<'_>| {
        let mut distances = Vec::from_iter(references.iter().map(|reference| x.squared_distance(reference, 0.0)));
        distances.select_nth_unstable_by(rank, f32::total_cmp).1.sqrt()
    };
    let isolations = map_rows(rows, isolation);
    let fence = MIN_ISOLATION * stats::plain_quantile(isolations.iter().copied(), 0.5);
    order.sort_falling(|&i| isolations[i]);
    let mut allowance = MAX_SHARE * stats::total(counts);
    for i in order.into_iter().take_while(|&i| isolations[i] > fence) {
        allowance -= f64::from(counts[i]);
        is_outlier[i] = allowance >= 0.0;
    }
    is_outlier
}
