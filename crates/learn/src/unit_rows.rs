//! Rows brought to length 1. An embedding's meaning lies in its direction, and its length only blurs that.

use crate::orbits::{Copies, Orbits};
use crate::rows::{MAX_VALUE, Subset, for_each_row, map_rows, thin};
use crate::scaling::have_common_unit;
use crate::{MatrixBuilder, Result, Row, Rows};

/// A row is divided by no more than this many times the longest training row. One far longer then stays far away.
const MAX_LENGTH_RATIO: f32 = 2.0;
/// Stands for a length of zero.
pub const MIN_LENGTH: f32 = 1e-20;

// What a network's embeddings look like, in so many of the rows: they are wide, have nearly as many values under zero
// as over it, and hardly repeat a value in a row as pixels and counts do.
const SAMPLE_ROWS: usize = 100;
const MIN_EMBEDDING_WIDTH: usize = 192;
const NEGATIVE_SHARE: std::ops::Range<f64> = 0.35..0.65;
const MIN_DISTINCT_SHARE: f64 = 0.75;

/// The most that a model trained on `rows` divides a row by.
pub fn length_limit(rows: &dyn Rows) -> f32 {
    let longest_squared = map_rows(rows, |_, x| x.squared_norm()).into_iter().fold(0.0, f32::max);
    (MAX_LENGTH_RATIO * longest_squared.sqrt()).clamp(MIN_LENGTH, f32::MAX)
}

/// Whether the rows look like a network's embeddings.
pub fn are_embeddings(rows: &dyn Rows) -> bool {
    if rows.width() < MIN_EMBEDDING_WIDTH {
        return false;
    }
    let picks = Vec::from_iter(thin(&Vec::from_iter(0..rows.len()), SAMPLE_ROWS).copied());
    let mut negative = 0;
    let mut distinct = 0;
    for_each_row(&Subset::new(rows, &picks), |_, x| {
        let mut values = x.values().to_vec();
        negative += values.iter().filter(|&&value| value < 0.0).count();
        values.sort_unstable_by(f32::total_cmp);
        values.dedup();
        distinct += values.len();
    });
    let share = |count: usize| count as f64 / (picks.len() * rows.width()) as f64;
    NEGATIVE_SHARE.contains(&share(negative)) && share(distinct) >= MIN_DISTINCT_SHARE && have_common_unit(rows)
}

/// What `x` is divided by under `limit`.
pub fn divisor(x: Row<'_>, limit: f32) -> f32 {
    x.squared_norm().sqrt().min(limit).max(MIN_LENGTH)
}

/// A copy of `rows`, each divided by its length, or by `limit` if that is less.
pub fn unit_rows(rows: &dyn Rows, limit: f32) -> Result<Box<dyn Rows>> {
    let mut copy = MatrixBuilder::default();
    for_each_row(&Copies::all(rows), |_, x| {
        let divisor = divisor(x, limit);
        let values = Vec::from_iter(x.values().iter().map(|value| (value / divisor).clamp(-MAX_VALUE, MAX_VALUE)));
        copy.push(match x {
            Row::Dense(_) => Row::Dense(&values),
            Row::Sparse(columns, _) => Row::Sparse(columns, &values),
        });
    });
    Ok(Box::new(Orbits::new(copy.finish(rows.width())?, rows.copies())?))
}
