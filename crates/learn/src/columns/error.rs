//! Errors in a table's cells, and how messages quote a user's text.

use crate::{Error, Remedy};
use std::fmt;

/// What messages call a table that came from no file.
pub(super) const IN_MEMORY: &str = "the table";
/// A message shows at most this much of a user's text.
const MAX_QUOTED_CHARACTERS: usize = 60;

/// What is wrong with a table, or with one of its rows. A reader of files adds the file and the line.
#[derive(Debug)]
pub struct ColumnError {
    /// The row, from 0.
    pub row: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// The setting that would avoid the error, if there is one.
    pub remedy: Option<Remedy>,
}

impl ColumnError {
    /// The cause after its row's number, for a table that has no lines.
    pub fn with_row(&self) -> String {
        match self.row {
            Some(row) => format!("row {}: {}", row + 1, self.cause),
            None => self.cause.clone(),
        }
    }
}

impl fmt::Display for ColumnError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{IN_MEMORY}: {}", self.with_row())
    }
}

impl std::error::Error for ColumnError {}

impl From<String> for ColumnError {
    fn from(cause: String) -> Self {
        Self { row: None, cause, remedy: None }
    }
}

impl From<ColumnError> for Error {
    fn from(error: ColumnError) -> Self {
        Self::External(error.into())
    }
}

/// A user's text as a message shows it: quoted, with control characters escaped, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
