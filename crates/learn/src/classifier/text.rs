//! Sparse counts of words, and the like. Such rows have few columns in common, so cones along a class's own axes fit them
//! badly, and slowly.

use crate::Rows;
use crate::methods::{ClassifierParams, Data, Method};
use crate::scaling::{self, Scale};
use crate::solver::Loss;

/// Sparse rows of more columns than this are taken for text.
const MAX_SPARSE_TABLE_WIDTH: usize = 1000;
/// For rows of unit length, where a search would take many times as long as the fit, and gain little.
const C: f64 = 10.0;

/// Whether the rows are sparse and wide.
pub fn are_like_text(rows: &dyn Rows) -> bool {
    rows.is_sparse() && rows.width() > MAX_SPARSE_TABLE_WIDTH
}

/// A compact ellipsoid, if the rows are like text and the `given` settings do not ask for cones. The rows are brought to
/// length 1, unless some column is too wide to be the count of a word.
pub fn settings(given: &ClassifierParams, data: &Data<'_>) -> Option<ClassifierParams> {
    let asks_for_cones = given.nu.is_some() || given.uses_neighbours() || given.discriminant == Some(true);
    let is_open = given.method.is_none() && given.leaves_cones_open() && !asks_for_cones;
    if !is_open || !are_like_text(data.rows) || !data.has_negatives() {
        return None;
    }
    let has_unit_rows = given.scale == Scale::Auto && !scaling::has_measurements(data.rows);
    let scale = if has_unit_rows { Scale::Unit } else { given.scale };
    let c = (scale == Scale::Unit).then(|| C / data.mean_row_weight());
    let loss = given.loss.or(Some(Loss::SquaredHinge));
    Some(ClassifierParams {
        method: Some(Method::Ellipsoid),
        compact: true,
        scale,
        c,
        loss,
        neighbours: None,
        ..given.clone()
    })
}
