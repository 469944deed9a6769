//! How all of a table's columns become features.

use super::coding::{Coding, Values};
use super::error::ColumnError;
use super::frame::{Cells, Column, ColumnKind};
use super::kinds;
use super::note::ColumnFinding;
use crate::Matrix;
use rayon::prelude::*;
use std::ops::Range;

/// Rows are written this many at a time, so that each column is read in runs.
const ROWS_PER_BLOCK: usize = 64;
/// Where this share of the training rows has no value at all, such a row is an ordinary one.
const MAX_EMPTY_SHARE: f64 = 0.02;

/// A table's rows as features.
pub struct Encoded {
    /// The features.
    pub rows: Matrix<'static>,
    /// The rows without any value, if the model is to reject those.
    pub empty_rows: Vec<usize>,
    /// What was assumed of the cells, or is new to the model.
    pub notes: Vec<ColumnFinding>,
}

/// How each of a table's columns becomes features.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoding {
    /// A coding for each column.
    pub codings: Vec<Coding>,
    /// The user's own words for a missing value.
    pub missing: Vec<String>,
    /// Whether a row without any value is unknown. Filled with medians, it would look very ordinary.
    pub rejects_empty_rows: bool,
}

impl Encoding {
    /// Works out what to make of the `columns`, and gives their rows as features.
    pub fn fit(columns: &[Column], missing: &[String]) -> Result<(Self, Matrix<'static>), ColumnError> {
        let mut kinds: Vec<ColumnKind> = columns.par_iter().map(|column| kinds::kind_of(column, missing)).collect();
        // A table's only numbers are what there is to learn from, however they rise.
        if let [only] = columns
            && only.kind.is_none()
            && kinds[0] == ColumnKind::Identifier
            && !matches!(only.cells, Cells::Words(_))
        {
            kinds[0] = ColumnKind::Number;
        }
        let codings = columns.par_iter().zip(kinds).map(|(column, kind)| Coding::fit(column, kind, missing));
        let codings = all_or_first_error(codings.collect())?;
        let encoding = Self { codings, missing: missing.into(), rejects_empty_rows: true };
        if encoding.width() == 0 {
            return Err(nothing_to_learn(columns, &encoding.codings));
        }
        let Encoded { rows, empty_rows, .. } =
            encoding.encode(&Vec::from_iter(columns.iter().map(Some)), columns[0].cells.len(), 0.0)?;
        let rejects_empty_rows = (empty_rows.len() as f64) < MAX_EMPTY_SHARE * columns[0].cells.len() as f64;
        Ok((Self { rejects_empty_rows, ..encoding }, rows))
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.codings.iter().map(Coding::width).sum()
    }

    /// Whether the features are the columns themselves.
    pub fn is_plain(&self) -> bool {
        self.codings.iter().all(|coding| coding.is_number() && !coding.marks_missing() && coding.origin() == 0.0)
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
    pub fn unseen_weight(&self) -> f32 {
        (self.codings.iter().filter(|coding| coding.is_used()).count() as f32).sqrt()
    }

    /// The features of so many `rows`. A column that is not used may be `None`.
    pub fn apply(&self, columns: &[Option<&Column>], rows: usize) -> Result<Encoded, ColumnError> {
        self.encode(columns, rows, self.unseen_weight())
    }

    /// In training the `unseen_weight` is 0, so that a word too rare to name does not make new ones ordinary.
    fn encode(&self, columns: &[Option<&Column>], rows: usize, unseen_weight: f32) -> Result<Encoded, ColumnError> {
        let read = |k: usize| {
            let mut notes = Vec::new();
            let values = columns[k].map(|column| self.codings[k].read(column, &self.missing, &mut notes));
            Ok((values.unwrap_or(Ok(Values::Nothing))?, notes))
        };
        let read = all_or_first_error((0..columns.len()).into_par_iter().map(read).collect())?;
        let (values, notes): (Vec<Values<'_>>, Vec<_>) = read.into_iter().unzip();
        let mut notes = notes.concat();
        notes.extend(self.filled_cells(columns, &values));
        let mut empty_rows: Vec<usize> =
            (0..rows).filter(|&row| values.iter().all(|own| own.is_missing(row))).collect();
        if !empty_rows.is_empty() {
            notes.push(ColumnFinding::RowsWithoutValues { count: empty_rows.len() });
        }
        if !self.rejects_empty_rows {
            empty_rows.clear();
        }
        Ok(Encoded { rows: self.features(&values, rows, unseen_weight)?, empty_rows, notes })
    }

    /// The note on missing cells that the model has no mark for.
    fn filled_cells(&self, columns: &[Option<&Column>], values: &[Values<'_>]) -> Option<ColumnFinding> {
        let unmarked = |k: usize| if self.codings[k].marks_missing() { 0 } else { values[k].count_missing() };
        let counts: Vec<usize> = (0..columns.len()).into_par_iter().map(unmarked).collect();
        let first = columns[counts.iter().position(|&count| count > 0)?]?;
        Some(ColumnFinding::CellsFilled { column: first.title(), count: counts.iter().sum() })
    }

    /// Whether it has a column of the kind `word`. Its features are then sparse.
    pub fn has_words_of_sentences(&self) -> bool {
        self.codings.iter().any(|coding| coding.kind == ColumnKind::Word)
    }

    fn sparse_features(
        &self,
        values: &[Values<'_>],
        rows: usize,
        unseen_weight: f32,
    ) -> Result<Matrix<'static>, ColumnError> {
        let spans = self.spans();
        let mut starts = vec![0];
        let mut entries = Vec::new();
        for row in 0..rows {
            for ((coding, values), span) in self.codings.iter().zip(values).zip(&spans) {
                if let (Values::Meanings(meanings), ColumnKind::Word) = (values, coding.kind) {
                    let entry = coding.entry_of_word(meanings[row], unseen_weight);
                    entries.extend(entry.map(|(feature, value)| ((span.start + feature) as u32, value)));
                    continue;
                }
                let mut features = vec![0.0; span.len()];
                coding.write(values, row, unseen_weight, &mut features);
                entries.extend((span.start as u32..).zip(features).filter(|&(_, value)| value != 0.0));
            }
            starts.push(entries.len());
        }
        let (columns, values): (Vec<u32>, Vec<f32>) = entries.into_iter().unzip();
        Matrix::sparse(starts, columns, values, self.width()).map_err(|error| error.to_string().into())
    }

    fn features(&self, values: &[Values<'_>], rows: usize, unseen_weight: f32) -> Result<Matrix<'static>, ColumnError> {
        if self.has_words_of_sentences() {
            return self.sparse_features(values, rows, unseen_weight);
        }
        let width = self.width();
        let spans = self.spans();
        let mut features = vec![0.0; rows * width];
        features.par_chunks_mut(ROWS_PER_BLOCK * width).enumerate().for_each(|(block, features)| {
            for ((coding, values), span) in self.codings.iter().zip(values).zip(&spans) {
                for (features, row) in features.chunks_mut(width).zip(block * ROWS_PER_BLOCK..) {
                    coding.write(values, row, unseen_weight, &mut features[span.clone()]);
                }
            }
        });
        Matrix::dense(features, width).map_err(|error| error.to_string().into())
    }
}

/// The error for a table that gives no feature.
fn nothing_to_learn(columns: &[Column], codings: &[Coding]) -> ColumnError {
    let Some(text) = codings.iter().position(|coding| coding.kind == ColumnKind::Text) else {
        let cause = "every column is an identifier, free text or empty, which leaves nothing to learn from".into();
        return ColumnError { row: None, cause, remedy: Some(crate::Remedy::GiveColumnKind) };
    };
    let cause = format!(
        "its only content is free text, in column {}, which leaves nothing to learn from. polycone does not read text: \
         turn it into word counts or embeddings first, and train on those",
        columns[text].title()
    );
    ColumnError { row: None, cause, remedy: None }
}

/// All the values, or else the error that is nearest to the top of the table.
fn all_or_first_error<T>(results: Vec<Result<T, ColumnError>>) -> Result<Vec<T>, ColumnError> {
    let mut all = Vec::new();
    let mut errors = Vec::new();
    for result in results {
        result.map_or_else(|error| errors.push(error), |value| all.push(value));
    }
    errors.into_iter().min_by_key(|error| error.row).map_or(Ok(all), Err)
}
