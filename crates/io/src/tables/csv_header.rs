//! Telling a CSV file's header from its title lines and its data.

use super::TableOptions;
use crate::Result;
use crate::delimited::{Record, later};
use crate::error::{At, ensure};
use crate::note::Finding;
use crate::numerals::is_number;
use polycone_learn::Monitor;
use std::path::Path;

/// Header names that mark the label column.
pub const LABEL_NAMES: [&str; 5] = ["label", "labels", "class", "target", "category"];
/// pandas numbers its columns when they have no names. With fewer than this, 0, 1, 2 could well be data.
const LEAST_NUMBERED_COLUMNS: usize = 4;

/// A file's first rows, divided.
pub struct Head<'a> {
    /// Each column's name; empty without a header.
    pub names: Vec<String>,
    /// The line of the header, or of the first row that looks like data.
    pub line: usize,
    pub data: &'a [Record],
    /// The columns that mostly hold numbers, in order.
    pub numeric: Vec<usize>,
}

/// What the rows are like once the data has begun.
struct Pattern<'a> {
    rows: &'a [Record],
    filled: Vec<usize>,
    numeric: Vec<usize>,
    label_names: Vec<&'a str>,
}

impl<'a> Pattern<'a> {
    fn new(rows: &'a [Record], options: &'a TableOptions) -> Self {
        let columns_mostly = |test: fn(&str) -> bool| {
            let passing = |column: usize| rows.iter().filter(|row| test(row.cell(column))).count();
            let width = rows[rows.len() / 2].cells.len();
            (0..width).filter(|&column| 2 * passing(column) > rows.len()).collect()
        };
        let expected = options.label.iter().chain(options.schema.iter().flat_map(|schema| &schema.label_name));
        let label_names = expected.map(String::as_str).filter(|name| !is_number(name)).chain(LABEL_NAMES).collect();
        Self { rows, filled: columns_mostly(|cell| !cell.is_empty()), numeric: columns_mostly(is_number), label_names }
    }

    /// The first of several columns may be empty, as it is in the header above row numbers.
    fn is_full(&self, row: &Record) -> bool {
        let excused = usize::from(self.filled.len() > 1);
        self.filled.iter().skip(excused).all(|&column| !row.cell(column).is_empty())
    }

    fn has_words_for_numbers(&self, row: &Record) -> bool {
        let is_word = |cell: &str| !cell.is_empty() && !is_number(cell);
        let words = self.numeric.iter().filter(|&&column| is_word(row.cell(column))).count();
        2 * words >= self.numeric.len()
    }

    fn numbers_the_columns(&self, row: &Record) -> bool {
        let mut numbers = row.cells.iter().filter(|cell| is_number(cell)).enumerate();
        self.numeric.len() >= LEAST_NUMBERED_COLUMNS && numbers.all(|(k, cell)| *cell == k.to_string())
    }

    fn names_the_label(&self, row: &Record) -> bool {
        let is_label_name = |name: &str| self.label_names.iter().any(|known| name.eq_ignore_ascii_case(known));
        let recurs = |column: usize, name: &str| self.rows.iter().any(|other| other.cell(column) == name);
        row.cells.iter().enumerate().any(|(column, name)| is_label_name(name) && !recurs(column, name))
    }

    fn is_header(&self, row: &Record) -> bool {
        let has_names = self.has_words_for_numbers(row) || self.names_the_label(row) || self.numbers_the_columns(row);
        has_names && self.is_full(row)
    }

    fn is_data(&self, row: &Record) -> bool {
        let numbers = self.numeric.iter().filter(|&&column| is_number(row.cell(column))).count();
        2 * numbers > self.numeric.len() && self.is_full(row)
    }
}

impl<'a> Head<'a> {
    pub fn new(rows: &'a [Record], path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Self> {
        ensure!(!rows.is_empty(), At::file(path), "it has no rows");
        let pattern = Pattern::new(later(rows), options);
        let middle = At::line(path, later(rows)[0].line);
        ensure!(!pattern.numeric.is_empty(), middle, "no column holds numbers, or there is only a header");

        let first = rows.iter().position(|row| pattern.is_header(row) || pattern.is_data(row)).unwrap_or(0);
        let line = rows[first].line;
        if !options.header.unwrap_or_else(|| pattern.is_header(&rows[first])) {
            return Ok(Self { names: Vec::new(), line, data: rows, numeric: pattern.numeric });
        }
        if first > 0 {
            At::line(path, rows[0].line).note(monitor, Finding::LinesAboveHeader { count: first });
        }
        if options.header.is_none() && !pattern.has_words_for_numbers(&rows[first]) {
            At::line(path, line).note(monitor, Finding::HeaderWithNumbers);
        }
        let data = &rows[first + 1..];
        ensure!(!data.is_empty(), At::line(path, line), "there are no rows below the header");
        let mut names = rows[first].cells.clone();
        // NumPy's `savetxt` writes its header as a comment.
        if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.into();
        }
        Ok(Self { names, line, data, numeric: pattern.numeric })
    }
}
