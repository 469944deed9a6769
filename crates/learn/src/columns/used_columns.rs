//! Leaving out the columns of sparse rows that no row uses, so that time and memory follow the data and not its width.

use crate::Result;
use crate::rows::for_each_row;
use crate::{Matrix, MatrixBuilder, Row, Rows};

/// Up to this width, the columns cost too little to matter.
const MAX_NARROW_WIDTH: usize = 1 << 12;

/// The columns to keep, unless that would save less than half.
pub fn worth_keeping(rows: &Matrix<'_>) -> Option<Vec<u32>> {
    let used = (rows.is_sparse() && rows.width() > MAX_NARROW_WIDTH).then(|| used_columns(rows))?;
    (!used.is_empty() && 2 * used.len() < rows.width()).then_some(used)
}

/// The columns that some row has an entry in. One bit a column keeps this small even at the largest width.
fn used_columns(rows: &Matrix<'_>) -> Vec<u32> {
    const BITS: usize = u64::BITS as usize;
    let mut seen = vec![0u64; rows.width().div_ceil(BITS)];
    for_each_row(rows, |_, x| x.entries().for_each(|(j, _)| seen[j / BITS] |= 1 << (j % BITS)));
    let mut used = Vec::new();
    for (k, word) in seen.iter().enumerate().filter(|(_, word)| **word != 0) {
        used.extend((0..BITS).filter(|bit| word >> bit & 1 == 1).map(|bit| (k * BITS + bit) as u32));
    }
    used
}

/// Only the `used` columns, and after them the norm of all others: a cone needs no more to see that a row is unusual.
pub fn keep_columns(rows: &Matrix<'_>, used: &[u32]) -> Result<Matrix<'static>> {
    let mut kept = MatrixBuilder::default();
    for_each_row(rows, |_, x| {
        let mut columns = Vec::new();
        let mut values = Vec::new();
        let mut elsewhere = 0.0f32;
        for (j, value) in x.entries() {
            match used.binary_search(&(j as u32)) {
                Ok(place) => {
                    columns.push(place as u32);
                    values.push(value);
                }
                Err(_) => elsewhere = elsewhere.hypot(value).min(crate::rows::MAX_VALUE),
            }
        }
        if elsewhere > 0.0 {
            columns.push(used.len() as u32);
            values.push(elsewhere);
        }
        kept.push(Row::Sparse(&columns, &values));
    });
    kept.finish(used.len() + 1)
}
