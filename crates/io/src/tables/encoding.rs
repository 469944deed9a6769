//! How all of a table's columns become features.

use super::coding::{Coding, Values};
use super::frame::{Column, ColumnKind, Fault};
use super::kinds;
use polycone_learn::Matrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Rows are written this many at a time, so that each column is read in runs.
const ROWS_TOGETHER: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    /// One for each column.
    pub codings: Vec<Coding>,
    /// The user's own words for a missing value.
    pub missing: Vec<String>,
}

impl Encoding {
    pub fn fit(columns: &[Column], missing: &[String]) -> Result<Self, Fault> {
        let mut kinds: Vec<ColumnKind> =
            columns.par_iter().map(|column| column.kind.unwrap_or_else(|| kinds::guess(column, missing))).collect();
        // A table's only numbers are what there is to learn from, however they rise.
        if let [only] = columns
            && only.kind.is_none()
            && matches!(only.cells, super::frame::Cells::Numbers(_))
        {
            kinds[0] = ColumnKind::Number;
        }
        let codings = columns.par_iter().zip(kinds).map(|(column, kind)| Coding::fit(column, kind, missing));
        let encoding = Self { codings: first_fault_or_all(codings.collect())?, missing: missing.into() };
        if encoding.width() == 0 {
            let cause = "every column is an identifier, free text or empty, which leaves nothing to learn from".into();
            return Err(Fault { row: None, cause, remedy: Some(polycone_learn::Remedy::GiveColumnKind) });
        }
        Ok(encoding)
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.codings.iter().map(Coding::width).sum()
    }

    /// Whether the features are the columns themselves.
    pub fn is_plain(&self) -> bool {
        self.codings.iter().all(|coding| coding.is_number() && !coding.marks_missing())
    }

    /// Each column's features.
    pub fn spans(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let span = |coding: &Coding| {
            end += coding.width();
            end - coding.width()..end
        };
        self.codings.iter().map(span).collect()
    }

    /// The mark of a new category. No training row has it, so it adds to the row's distance from every class: about as
    /// much as an ordinary row has from all of its standardised columns.
    pub fn surprise(&self) -> f32 {
        (self.codings.iter().filter(|coding| coding.is_used()).count() as f32).sqrt()
    }

    /// The features of so many `rows`. A column that is not used may be `None`.
    pub fn apply(&self, columns: &[Option<&Column>], rows: usize) -> Result<Matrix<'static>, Fault> {
        let read =
            |k: usize| columns[k].map_or(Ok(Values::Nothing), |column| self.codings[k].read(column, &self.missing));
        let values: Vec<Values<'_>> = first_fault_or_all((0..columns.len()).into_par_iter().map(read).collect())?;
        let width = self.width();
        let spans = self.spans();
        let surprise = self.surprise();
        let mut features = vec![0.0; rows * width];
        features.par_chunks_mut(ROWS_TOGETHER * width).enumerate().for_each(|(block, features)| {
            for ((coding, values), span) in self.codings.iter().zip(&values).zip(&spans) {
                for (features, row) in features.chunks_mut(width).zip(block * ROWS_TOGETHER..) {
                    coding.write(values, row, surprise, &mut features[span.clone()]);
                }
            }
        });
        Matrix::dense(features, width).map_err(|error| error.to_string().into())
    }
}

/// The fault is the one nearest to the top of the table.
fn first_fault_or_all<T>(results: Vec<Result<T, Fault>>) -> Result<Vec<T>, Fault> {
    let mut all = Vec::new();
    let mut faults = Vec::new();
    for result in results {
        result.map_or_else(|fault| faults.push(fault), |value| all.push(value));
    }
    faults.into_iter().min_by_key(|fault| fault.row).map_or(Ok(all), Err)
}
