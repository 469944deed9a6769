//! A table's cells as delimited text, with what its format knows besides.

use super::TableFormat;
use crate::error::{At, ensure};
use crate::{Result, delimited, text};

/// What a cell takes in memory once it is read, however short it is.
pub const BYTES_PER_CELL: u64 = 8;

/// A cell that has no value to give. It is an error unless its column is left out.
pub struct Unreadable {
    /// From 0.
    pub column: usize,
    pub line: Option<usize>,
    /// The end of a message that starts with "column N".
    pub cause: String,
}

pub struct Grid {
    pub text: String,
    pub separator: u8,
    pub format: TableFormat,
    pub unreadable: Vec<Unreadable>,
    /// The columns that the format says are durations, although `1:30:00` may look like a time of day.
    pub durations: Vec<usize>,
}

impl Grid {
    pub fn of_csv(text: String) -> Self {
        Self { separator: delimited::separator(&text), ..Self::converted(text, TableFormat::Csv) }
    }

    /// For the `text` that a `CsvText` made of another `format`.
    pub fn converted(text: String, format: TableFormat) -> Self {
        Self { text, separator: b',', format, unreadable: Vec::new(), durations: Vec::new() }
    }

    /// Whether a line has nothing but separators and empty cells.
    pub fn is_empty_line(&self, line: &str) -> bool {
        line.bytes().all(|byte| byte == self.separator || b" \"\r\n".contains(&byte))
    }

    /// In a table of one column, a blank line is an empty cell.
    pub fn keep_blank_lines_of_one_column(&mut self) {
        let has_one_column = self.format == TableFormat::Csv && !self.text.contains([self.separator as char, '"']);
        if has_one_column && self.text.lines().any(|line| line.is_empty()) {
            self.text =
                self.text.lines().flat_map(|line| [if line.is_empty() { "\"\"" } else { line }, "\n"]).collect();
        }
    }
}

/// How many more bytes a packed file may unpack to.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    limit: u64,
    spent: u64,
    at: At<'a>,
}

impl<'a> Budget<'a> {
    pub fn new(packed_bytes: usize, at: At<'a>) -> Self {
        Self { limit: text::unpacked_limit(packed_bytes), spent: 0, at }
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        let megabytes = self.limit >> 20;
        ensure!(
            self.spent <= self.limit,
            self.at,
            "it unpacks to more than {megabytes} MB; save it as CSV if that is right"
        );
        Ok(())
    }

    /// Fails if so many more bytes would pass the limit, and spends none.
    pub fn check(mut self, bytes: u64) -> Result<()> {
        self.spend(bytes)
    }
}
