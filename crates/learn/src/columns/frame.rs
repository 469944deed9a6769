//! A table's columns as they were read, before anything is made of them.

use super::error::{ColumnError, quoted};
use super::numerals::Mark;
use crate::rows::for_each_row;
use crate::{Remedy, Rows};
use std::collections::HashMap;

/// What programs and people write for a missing value, in any letter case.
pub const MISSING: [&str; 12] = ["", "na", "n/a", "nan", "null", "?", "-", ".", "#n/a", "<na>", "nat", "none"];

/// Whether a cell holds no value. `more` are further words for that.
pub fn is_missing(cell: &str, more: &[String]) -> bool {
    MISSING.into_iter().chain(more.iter().map(String::as_str)).any(|word| cell.eq_ignore_ascii_case(word))
}

/// A dictionary-encoded column of text: each distinct cell is kept once.
#[derive(Clone, Debug, Default)]
pub struct Words {
    /// The distinct cells, in the order in which they first appear.
    pub(super) distinct: Vec<String>,
    /// Each row's position among the distinct cells.
    pub(super) ids: Vec<u32>,
    positions: HashMap<String, u32>,
}

impl Words {
    fn id_of(&mut self, word: &str) -> u32 {
        if let Some(&id) = self.positions.get(word) {
            return id;
        }
        let id = self.distinct.len() as u32;
        self.distinct.push(word.into());
        self.positions.insert(word.into(), id);
        id
    }

    /// The distinct cells, in the order in which they first appear.
    pub fn distinct(&self) -> &[String] {
        &self.distinct
    }

    /// Each row's position among the distinct cells.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// Adds a row.
    pub fn push(&mut self, word: &str) {
        let id = self.id_of(word);
        self.ids.push(id);
    }

    /// Adds the rows of another piece of the column.
    pub fn append(&mut self, other: &Words) {
        let own_ids: Vec<u32> = other.distinct.iter().map(|word| self.id_of(word)).collect();
        self.ids.extend(other.ids.iter().map(|&id| own_ids[id as usize]));
    }

    /// A row's cell.
    pub fn get(&self, row: usize) -> &str {
        &self.distinct[self.ids[row] as usize]
    }

    /// Every row's cell.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ids.len()).map(|row| self.get(row))
    }

    /// Each distinct cell, with the number of its rows.
    pub fn counted(&self) -> Vec<(&str, usize)> {
        let mut counted: Vec<(&str, usize)> = self.distinct.iter().map(|word| (word.as_str(), 0)).collect();
        self.ids.iter().for_each(|&id| counted[id as usize].1 += 1);
        counted
    }

    /// What `read` makes of each row. It sees each distinct cell once. Fails with the first row that it refuses.
    pub(super) fn read<T: Copy>(&self, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, (usize, String)> {
        self.by_row(&Vec::from_iter(self.distinct.iter().map(|word| read(word))))
    }

    /// Each row's value, from those of the distinct cells. Fails with the first row that has none.
    pub(super) fn by_row<T: Copy>(&self, values: &[Result<T, String>]) -> Result<Vec<T>, (usize, String)> {
        let value = |(row, &id): (usize, &u32)| values[id as usize].clone().map_err(|cause| (row, cause));
        self.ids.iter().enumerate().map(value).collect()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Words {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut words = Self::default();
        cells.into_iter().for_each(|cell| words.push(cell.as_ref().trim()));
        words
    }
}

/// A column's cells.
#[derive(Clone, Debug)]
pub enum Cells {
    /// Numbers in single precision, with NaN for a missing one.
    Numbers(Vec<f32>),
    /// Numbers in double precision, for those such as Unix times, which differ by little for their size.
    Doubles(Vec<f64>),
    /// Anything else, as it is written. Collect it from strings.
    Words(Words),
}

impl Cells {
    pub(super) fn len(&self) -> usize {
        match self {
            Cells::Numbers(values) => values.len(),
            Cells::Doubles(values) => values.len(),
            Cells::Words(words) => words.ids.len(),
        }
    }

    pub(super) fn as_words(&self) -> std::borrow::Cow<'_, Words> {
        match self {
            Cells::Numbers(values) => std::borrow::Cow::Owned(values.iter().map(f32::to_string).collect()),
            Cells::Doubles(values) => std::borrow::Cow::Owned(values.iter().map(f64::to_string).collect()),
            Cells::Words(words) => std::borrow::Cow::Borrowed(words),
        }
    }

    /// The numbers; none if the cells are words.
    pub(super) fn to_doubles(&self) -> Vec<f64> {
        match self {
            Cells::Numbers(values) => values.iter().map(|&value| value.into()).collect(),
            Cells::Doubles(values) => values.clone(),
            Cells::Words(_) => Vec::new(),
        }
    }
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ColumnKind {
    /// Measurements or counts.
    Number,
    /// One of a few words or codes.
    Category,
    /// True or false, yes or no.
    YesNo,
    /// Dates, times of day, or both.
    Date,
    /// Dates in which 03/04/2026 is the third of April.
    DateDmy,
    /// Dates in which 03/04/2026 is the fourth of March.
    DateMdy,
    /// A word of a sentence. Each different one gets a feature, and only an empty cell is missing.
    Word,
    /// Names for the rows. It is left out.
    Identifier,
    /// Free text. It is left out.
    Text,
}
crate::impl_names!(ColumnKind, "kind of column");

/// A column of a table in memory.
#[derive(Clone, Debug)]
pub struct Column {
    pub(super) name: String,
    /// Its position in its file, from 0.
    pub(super) position: usize,
    pub(super) cells: Cells,
    pub(super) kind: Option<ColumnKind>,
    /// The decimal mark of its file, if that shows one.
    pub(super) mark: Option<Mark>,
    /// Whether the rows are the steps of sequences.
    pub(super) is_in_sequences: bool,
}

impl Column {
    /// The column at this `position` in its table, from 0. Its `name` may be empty. Without a `kind`, that is worked out.
    pub fn new(name: impl Into<String>, position: usize, cells: Cells, kind: Option<ColumnKind>) -> Self {
        Self { name: name.into(), position, cells, kind, mark: None, is_in_sequences: false }
    }

    /// The columns of rows of numbers.
    pub fn all_of(rows: &dyn Rows) -> Vec<Self> {
        let mut columns = vec![vec![0.0; rows.len()]; rows.width()];
        for_each_row(rows, |i, x| x.entries().for_each(|(j, value)| columns[j][i] = value));
        let column = |(position, values)| Self::new("", position, Cells::Numbers(values), None);
        columns.into_iter().enumerate().map(column).collect()
    }

    /// The same column, from a file whose numbers show this decimal mark.
    pub fn with_decimal_mark(self, mark: Option<Mark>) -> Self {
        Self { mark, ..self }
    }

    /// The same column, of a table whose rows may be the steps of sequences. Its words are then those of sentences.
    pub fn in_sequences(self, is_in_sequences: bool) -> Self {
        Self { is_in_sequences, ..self }
    }

    /// The column as messages call it.
    pub(super) fn title(&self) -> String {
        title(&self.name, self.position)
    }

    pub(super) fn error(&self, row: usize, cause: &str, remedy: impl Into<Option<Remedy>>) -> ColumnError {
        ColumnError { row: Some(row), cause: format!("column {} {cause}", self.title()), remedy: remedy.into() }
    }
}

/// A column as messages call it.
pub fn title(name: &str, position: usize) -> String {
    if name.is_empty() { (position + 1).to_string() } else { quoted(name) }
}

/// Why `value` cannot be a feature, if it cannot.
pub fn unusable(value: f32) -> Option<&'static str> {
    if value.abs() <= crate::rows::MAX_VALUE {
        None
    } else if value.is_finite() {
        Some("is beyond the limit of ±1e15")
    } else {
        Some("is not a finite number")
    }
}

/// A cell that is a plain number; NaN if it is missing. The error goes on from "column N".
#[inline]
pub fn number<F: fast_float2::FastFloat + From<f32>>(
    cell: &str,
    mark: Mark,
    more_missing: &[String],
) -> Result<F, String> {
    match mark.parse::<F>(cell) {
        Some(value) if more_missing.is_empty() => Ok(value),
        _ if is_missing(cell, more_missing) => Ok(f32::NAN.into()),
        value => value.ok_or_else(|| format!("is {}, which is not a number", quoted(cell))),
    }
}
