//! A file beside a table with one value for each of its rows: a label or a weight.

use super::csv_header::LABEL_NAMES;
use super::{RowStatus, Table};
use crate::delimited::{self, Record};
use crate::error::{At, ensure, quoted};
use crate::note::{Finding, TableFinding};
use crate::{Result, text};
use polycone_learn::columns::kinds::{ROW_NUMBER_NAMES, is_named_as_id};
use polycone_learn::columns::numerals::is_number;
use polycone_learn::{Monitor, Rows};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// The separators of a file with several columns.
const SEPARATORS: [u8; 3] = *b",;\t";
/// Characters that are as often part of a value, and only separate cells after a row number.
const AMBIGUOUS_SEPARATORS: [u8; 2] = *b"| ";
const WEIGHT_NAMES: [&str; 3] = ["weight", "weights", "sample_weight"];

pub struct Sidecar<'a> {
    path: &'a Path,
    /// With a header that only the number of rows can tell from a value.
    values: Vec<String>,
    may_have_header: bool,
    /// The name of the column that identifies its rows, and its cells.
    keys: Option<(String, Vec<String>)>,
}

/// Its rows, if they are a header and an index or named columns. A comma may also be part of a label.
fn as_columns(text: &str) -> Option<Vec<Record>> {
    let rows_under = |separator| {
        let rows = delimited::all_records(text, separator);
        let [first, later @ ..] = &rows[..] else { return None };
        // R leaves the row names out of the header.
        let width = later.first()?.cells.len();
        let is_even = later.iter().all(|row| row.cells.len() == width) && width - first.cells.len().min(width) <= 1;
        let has_index = later.iter().map(|row| row.cell(0)).collect::<HashSet<_>>().len() == later.len();
        let names_values = first.cells.len() == width && first.cells.iter().any(|name| is_value_name(name));
        (width > 1 && is_even && (has_index || names_values)).then_some(rows)
    };
    let has_row_numbers = |rows: &Vec<Record>| rows[1..].iter().all(|row| row.cell(0).parse::<usize>().is_ok());
    let numbered_rows = || AMBIGUOUS_SEPARATORS.into_iter().filter_map(rows_under).find(has_row_numbers);
    SEPARATORS.into_iter().rev().find_map(rows_under).or_else(numbered_rows)
}

fn is_value_name(name: &str) -> bool {
    LABEL_NAMES.iter().chain(&WEIGHT_NAMES).any(|known| name.eq_ignore_ascii_case(known))
}

impl<'a> Sidecar<'a> {
    pub fn of_values(values: Vec<String>, path: &'a Path) -> Self {
        Self { path, values, may_have_header: false, keys: None }
    }

    pub fn of_text(text: &str, path: &'a Path) -> Result<Self> {
        let Some(mut rows) = as_columns(text) else {
            let unquoted = |line: &str| match line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
                Some(inside) => inside.replace("\"\"", "\""),
                None => line.into(),
            };
            let values = text::lines(text).map(|(_, line)| unquoted(line)).collect();
            return Ok(Self { path, values, may_have_header: true, keys: None });
        };
        let width = rows[1].cells.len();
        if rows[0].cells.len() < width {
            rows[0].cells.insert(0, String::new());
        }
        let header = &rows[0].cells;
        let is_key = |name: &String| ROW_NUMBER_NAMES.contains(&name.as_str()) || is_named_as_id(name);
        let others: Vec<usize> = (1..width).filter(|&column| !is_key(&header[column])).collect();
        let only_other = if width == 2 { Some(1) } else { others.first().copied().filter(|_| others.len() == 1) };
        let column = header.iter().position(|name| is_value_name(name)).or(only_other).ok_or_else(|| {
            At::line(path, rows[0].line)
                .error(format!("it has {width} columns; keep one, or call the right one \"label\""))
        })?;
        let cells = |column: usize, rows: &[Record]| rows.iter().map(|row| row.cell(column).to_string()).collect();
        let counts_rows = !is_number(&header[0]) && is_number(rows[1].cell(0));
        if !(counts_rows || is_value_name(&header[column]) || header.iter().any(is_key)) {
            return Ok(Self { path, values: cells(column, &rows), may_have_header: true, keys: None });
        }
        let named_key = (0..width).find(|&other| other != column && is_named_as_id(&header[other]));
        let key = named_key.or((column > 0).then_some(0)).map(|key| (header[key].clone(), cells(key, &rows[1..])));
        Ok(Self { path, values: cells(column, &rows[1..]), may_have_header: false, keys: key })
    }

    /// The name of the column that identifies its rows, which may be empty.
    pub fn key_name(&self) -> Option<&str> {
        self.keys.as_ref().map(|(name, _)| name.as_str())
    }

    /// The position in this file of each of the table's rows, if both identify their rows alike.
    fn matches(&self, table: &Table) -> Option<Vec<usize>> {
        let (_, keys) = self.keys.as_ref()?;
        let positions: HashMap<&String, usize> = keys.iter().zip(0..).collect();
        let is_usable = positions.len() == keys.len() && !table.keys.is_empty();
        is_usable.then(|| table.keys.iter().map(|key| positions.get(key).copied()).collect())?
    }

    /// One value for each of the table's rows.
    pub fn for_rows_of(mut self, table: &Table, monitor: Monitor<'_>) -> Result<Vec<String>> {
        let at = At::file(self.path);
        let all = table.rows.len().max(table.statuses.len());
        let filled = all - table.statuses.iter().filter(|&&status| status == RowStatus::Empty).count();
        let is_in_order = |matches: &Vec<usize>| matches.is_sorted() && [all, filled].contains(&self.values.len());
        if let Some(matches) = self.matches(table).filter(|matches| !is_in_order(matches)) {
            let name = self.key_name().unwrap_or_default();
            // One of two frames may have had its index reset after they were shuffled together.
            ensure!(!name.is_empty(), at, "its row numbers are the table's in another order; give both one order");
            at.note(monitor, TableFinding::RowsJoined { column: quoted(name) });
            return self.without_gaps(&matches);
        }
        if let [first, later @ ..] = &self.values[..]
            && self.may_have_header
            && [all, filled].contains(&later.len())
            // pandas calls a column without a name 0.
            && (!is_number(first) || !later.iter().any(|value| is_number(value)))
            && !later.contains(first)
        {
            at.note(monitor, Finding::HeaderSkipped { name: quoted(&self.values.remove(0)) });
        }
        let count = self.values.len();
        ensure!([all, filled].contains(&count), at, "it has {count} values, and the table has {filled} rows");
        let statuses = (0..all).map(|row| table.statuses.get(row).copied().unwrap_or(RowStatus::Kept));
        let counted = statuses.filter(|&status| count == all || status != RowStatus::Empty).enumerate();
        self.without_gaps(&Vec::from_iter(counted.filter(|&(_, status)| status == RowStatus::Kept).map(|(row, _)| row)))
    }

    fn without_gaps(&self, positions: &[usize]) -> Result<Vec<String>> {
        let value = |&position: &usize| {
            ensure!(!self.values[position].is_empty(), At::file(self.path), "its value {} is empty", position + 1);
            Ok(self.values[position].clone())
        };
        positions.iter().map(value).collect()
    }
}
