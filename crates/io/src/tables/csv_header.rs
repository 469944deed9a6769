//! Telling a CSV file's header from its title lines and its data.

use super::TableOptions;
use crate::Result;
use crate::delimited::{Record, later};
use crate::error::{At, ensure};
use crate::note::{Finding, TableFinding};
use polycone_learn::Monitor;
use polycone_learn::columns::dates::is_date;
use polycone_learn::columns::frame::is_missing;
use polycone_learn::columns::numerals::is_number;
use polycone_learn::columns::units;
use polycone_learn::columns::value::Value;
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Header names that mark the label column.
pub const LABEL_NAMES: [&str; 5] = ["label", "labels", "class", "target", "category"];
/// pandas numbers its columns when they have no names. With fewer than this, 0, 1, 2 could well be data.
const MIN_NUMBERED_COLUMNS: usize = 4;

/// A file's first rows, divided.
pub struct Head<'a> {
    /// Each column's name; empty without a header.
    pub names: Vec<String>,
    /// The line of the header, or of the first row that looks like data.
    pub line: usize,
    pub data: &'a [Record],
}

/// Where files were joined, the header comes again, and would look like a row of data that recurs.
pub fn drop_repeated_headers(rows: &mut Vec<Record>) {
    let has_numbers = |row: &Record| row.cells.iter().any(|cell| is_number(cell));
    if let Some(first) = rows.first().filter(|first| !has_numbers(first) && rows.iter().any(has_numbers)) {
        let line = first.line;
        let names = first.cells.clone();
        rows.retain(|row| row.line == line || row.cells != names);
    }
}

/// R leaves the column of row names out of the header, which is then one name short.
pub fn name_the_row_names(rows: &mut [Record]) {
    let Some((header, data)) = rows.split_first_mut() else { return };
    let width = header.cells.len() + 1;
    let has_only_names = width > 2 && header.cells.iter().all(|cell| !cell.is_empty() && !is_number(cell));
    let row_names: HashSet<&str> = data.iter().map(|row| row.cell(0)).collect();
    let is_one_short =
        data.iter().all(|row| row.cells.len() == width) && data.iter().any(|row| !row.cell(width - 1).is_empty());
    // A title above the real header would be followed by more names.
    let data_follows = data.first().is_some_and(|row| row.cells.iter().any(|cell| is_number(cell)));
    if has_only_names && is_one_short && data_follows && row_names.len() == data.len() {
        header.cells.insert(0, String::new());
    }
}

/// What the rows are like once the data has begun.
struct Pattern<'a> {
    rows: &'a [Record],
    filled: Vec<usize>,
    numeric: Vec<usize>,
    /// The unit of each of those that has one.
    units: HashMap<usize, &'a str>,
    label_names: Vec<&'a str>,
    /// A model's own columns, in lower case.
    known_names: HashSet<String>,
    missing: &'a [String],
}

/// The unit that most of a column's cells have.
pub fn commonest_unit(column: usize, rows: &[Record]) -> Option<&str> {
    let words = || rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell, &[]) && !is_number(cell));
    let unit_of = |cell| Value::quantity_in(cell).map(|(_, unit)| unit);
    let unit = words().next_back().and_then(unit_of)?;
    (2 * words().filter(|&cell| unit_of(cell) == Some(unit)).count() > words().count()).then_some(unit)
}

/// Whether the cell is a plain number, or one in the `unit`.
pub fn is_amount(cell: &str, unit: Option<&str>) -> bool {
    let has_unit = |unit| Value::quantity_in(cell).is_some_and(|(_, own)| units::factor(own, unit).is_some());
    is_number(cell) || unit.is_some_and(has_unit)
}

impl<'a> Pattern<'a> {
    fn new(rows: &'a [Record], options: &'a TableOptions) -> Self {
        let width = rows[rows.len() / 2].cells.len();
        let units: HashMap<_, _> =
            (0..width).filter_map(|column| Some((column, commonest_unit(column, rows)?))).collect();
        let columns_mostly = |test: &dyn Fn(usize, &str) -> bool| {
            let passing = |column: usize| rows.iter().filter(|row| test(column, row.cell(column))).count();
            (0..width).filter(|&column| 2 * passing(column) > rows.len()).collect()
        };
        let expected = options.label.iter().chain(options.schema.iter().flat_map(|schema| &schema.label_name));
        let label_names = expected.map(String::as_str).filter(|name| !is_number(name)).chain(LABEL_NAMES).collect();
        let known_names = options.schema.iter().flat_map(|schema| &schema.names).filter(|name| !is_number(name));
        Self {
            rows,
            filled: columns_mostly(&|_, cell| !cell.is_empty()),
            numeric: columns_mostly(&|column, cell| is_amount(cell, units.get(&column).copied())),
            units,
            label_names,
            known_names: known_names.map(|name| name.to_lowercase()).collect(),
            missing: &options.missing,
        }
    }

    /// The first of several columns may be empty, as it is in the header above row numbers.
    fn is_full(&self, row: &Record) -> bool {
        let excused = usize::from(self.filled.len() > 1);
        self.filled.iter().skip(excused).all(|&column| !row.cell(column).is_empty())
    }

    fn has_number(&self, row: &Record, column: usize) -> bool {
        is_amount(row.cell(column), self.units.get(&column).copied())
    }

    fn has_word(&self, row: &Record, column: usize) -> bool {
        !is_missing(row.cell(column), self.missing) && !self.has_number(row, column)
    }

    /// Whether the row has units where the others have numbers, and nothing that is like their other cells. A name
    /// of the `header` comes again in it where the two cells are merged.
    fn has_units(&self, row: &Record, header: &Record) -> bool {
        let is_bracketed = |cell: &str| cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        let is_unit = |column: usize| {
            let cell = row.cell(column);
            let recurs = || self.rows.iter().any(|other| other.cell(column) == cell);
            let is_of_dates = || self.rows.last().is_some_and(|last| is_date(last.cell(column)));
            let may_have_unit = self.numeric.contains(&column) || is_bracketed(cell) || is_of_dates();
            let is_reciprocal = cell.strip_prefix("1/").is_some_and(|unit| unit.starts_with(char::is_alphabetic));
            let is_value = (Value::quantity_in(cell).is_some() && !is_reciprocal) || is_date(cell);
            cell == header.cell(column) || (may_have_unit && !is_value && !recurs())
        };
        let filled = Vec::from_iter((0..row.cells.len()).filter(|&column| !is_missing(row.cell(column), self.missing)));
        let words = Vec::from_iter(self.numeric.iter().filter(|&&column| self.has_word(row, column)));
        // A lone word is more likely a slip, unless its row also lacks the name or the label that the others have.
        let is_typo = match words[..] {
            [&only] => !is_bracketed(row.cell(only)) && self.filled.iter().all(|column| self.numeric.contains(column)),
            _ => false,
        };
        !words.is_empty() && !is_typo && filled.into_iter().all(is_unit)
    }

    fn has_words_for_numbers(&self, row: &Record) -> bool {
        let words = self.numeric.iter().filter(|&&column| self.has_word(row, column)).count();
        words > 0 && 2 * words >= self.numeric.len()
    }

    /// Categories come again further down, and their columns' names do not.
    fn has_categories_of_data(&self, row: &Record) -> Option<bool> {
        let cells_of = |column: usize| self.rows.iter().map(move |other| other.cell(column));
        let is_category = |&&column: &&usize| {
            !self.numeric.contains(&column) && 2 * cells_of(column).collect::<HashSet<_>>().len() <= self.rows.len()
        };
        let categories: Vec<usize> = self.filled.iter().filter(is_category).copied().collect();
        let recurring = categories.iter().filter(|&&column| cells_of(column).any(|cell| cell == row.cell(column)));
        (!categories.is_empty()).then(|| 2 * recurring.count() > categories.len())
    }

    fn names_the_models_columns(&self, row: &Record) -> bool {
        2 * row.cells.iter().filter(|cell| self.known_names.contains(&cell.to_lowercase())).count()
            > self.known_names.len()
    }

    fn numbers_the_columns(&self, row: &Record) -> bool {
        let mut numbers = row.cells.iter().filter(|cell| is_number(cell)).enumerate();
        self.numeric.len() >= MIN_NUMBERED_COLUMNS && numbers.all(|(k, cell)| *cell == k.to_string())
    }

    fn names_the_label(&self, row: &Record) -> bool {
        let is_label_name = |name: &str| self.label_names.iter().any(|known| name.eq_ignore_ascii_case(known));
        let recurs = |column: usize, name: &str| self.rows.iter().any(|other| other.cell(column) == name);
        row.cells.iter().enumerate().any(|(column, name)| is_label_name(name) && !recurs(column, name))
    }

    fn has_names(&self, row: &Record) -> bool {
        match self.has_categories_of_data(row) {
            // Then the words among the numbers are slips.
            Some(true) if self.numeric.len() <= 2 && self.filled.len() > 2 * self.numeric.len() => false,
            Some(is_data) if self.numeric.is_empty() => !is_data,
            _ => self.has_words_for_numbers(row),
        }
    }

    fn is_header(&self, row: &Record) -> bool {
        let has_names = self.has_names(row) || self.names_the_label(row) || self.numbers_the_columns(row);
        self.names_the_models_columns(row) || (has_names && self.is_full(row))
    }

    /// Whether the `upper` row names groups of columns and the `lower` the columns, as pandas writes two levels.
    fn names_groups(&self, upper: &Record, lower: &Record) -> bool {
        let has_repeats = |row: &Record| row.cells.windows(2).any(|pair| !pair[0].is_empty() && pair[0] == pair[1]);
        let has_only_words = |row: &Record| self.is_header(row) && !row.cells.iter().any(|cell| is_number(cell));
        has_repeats(upper)
            && !has_repeats(lower)
            && has_only_words(upper)
            && has_only_words(lower)
            && !self.numeric.is_empty()
            && !self.has_units(lower, upper)
    }

    fn is_data(&self, row: &Record) -> bool {
        let numbers = self.numeric.iter().filter(|&&column| self.has_number(row, column)).count();
        (2 * numbers > self.numeric.len() || self.numeric.is_empty()) && self.is_full(row)
    }
}

impl<'a> Head<'a> {
    /// For a format whose first row is always the names. The `data` is empty if no other row has a value.
    pub fn of_names(rows: &'a [Record], path: &Path) -> Result<Self> {
        let [header, data @ ..] = rows else { return Err(At::file(path).error("it has no rows")) };
        Ok(Self { names: header.cells.clone(), line: header.line, data })
    }

    pub fn new(rows: &'a [Record], path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Self> {
        ensure!(!rows.is_empty(), At::file(path), "it has no rows");
        let pattern = Pattern::new(later(rows), options);
        let is_one_row_of_words = rows.len() == 1 && pattern.numeric.is_empty() && options.schema.is_none();
        ensure!(!is_one_row_of_words, At::line(path, rows[0].line), "there is only a header");

        let mut first = rows.iter().position(|row| pattern.is_header(row) || pattern.is_data(row)).unwrap_or(0);
        if let [upper, lower, _, ..] = &rows[first..]
            && pattern.names_groups(upper, lower)
        {
            first += 1;
        }
        let line = rows[first].line;
        if !options.header.unwrap_or_else(|| pattern.is_header(&rows[first])) {
            return Ok(Self { names: Vec::new(), line, data: rows });
        }
        if first > 0 {
            At::line(path, rows[0].line).note(monitor, Finding::LinesAboveHeader { count: first });
        }
        let has_numbers = rows[first].cells.iter().any(|cell| is_number(cell));
        if options.header.is_none() && has_numbers && !pattern.has_words_for_numbers(&rows[first]) {
            At::line(path, line).note(monitor, Finding::HeaderWithNumbers);
        }
        let mut data = &rows[first + 1..];
        if let [units, later @ ..] = data
            && !later.is_empty()
            && !units.cells.iter().any(|cell| is_number(cell))
            && Pattern::new(later, options).has_units(units, &rows[first])
        {
            At::line(path, units.line).note(monitor, TableFinding::UnitsRow);
            data = later;
        }
        ensure!(!data.is_empty(), At::line(path, line), "there are no rows below the header");
        let mut names = rows[first].cells.clone();
        // NumPy's `savetxt` writes its header as a comment.
        if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.into();
        }
        Ok(Self { names, line, data })
    }
}
