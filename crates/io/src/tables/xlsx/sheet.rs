//! A sheet's filled cells, and how they become rows.

use super::formula::{self, Operand, Operands, Position};
use super::number_format::NumberFormat;
use crate::Result;
use crate::error::quoted;
use crate::tables::TableFormat;
use crate::tables::csv_writer::CsvText;
use crate::tables::grid::{BYTES_PER_CELL, Budget, Grid, Unreadable};
use calamine::{DataRef, Dimensions, ExcelDateTime};
use chrono::NaiveTime;
use polycone_learn::Monitor;
use polycone_learn::columns::dates::Timestamp;
use polycone_learn::columns::durations;
use polycone_learn::columns::value::Value;
use std::collections::{BTreeMap, BTreeSet};

/// A longer run of empty rows or columns is no part of the table, and is closed up.
const MAX_GAP: u32 = 64;
/// What a filled cell takes in memory while the sheet is read.
pub const BYTES_PER_FILLED_CELL: u64 = 64;
/// No sheet shows a longer duration, and a much longer one would overflow.
const MAX_DAYS: f64 = 3e6;

/// For each column that has one, the row and the text of its first formula that could not be calculated.
pub type FailedFormulas = BTreeMap<u32, (u32, String)>;

#[derive(Clone)]
pub struct Cell<'a> {
    pub value: DataRef<'a>,
    /// The position of its format.
    pub style: usize,
}

pub struct Sheet<'a> {
    pub cells: BTreeMap<Position, Cell<'a>>,
    /// The formulas that have no saved value. Their cells are empty.
    pub formulas: BTreeMap<Position, String>,
    pub formats: Vec<NumberFormat>,
    pub budget: Budget<'a>,
}

fn text_of_time(time: &ExcelDateTime, has_clock: bool) -> String {
    let days = time.as_f64();
    let text = || match time.as_datetime()? {
        _ if time.is_duration() => time.as_duration().map(durations::with_hours),
        local if days < 1.0 => Some(Value::Time(local.time()).to_string()),
        local if !has_clock && local.time() == NaiveTime::MIN => Some(local.date().to_string()),
        local => Some(Value::Timestamp(Timestamp { local, offset: None }).to_string()),
    };
    (days.abs() < MAX_DAYS).then(text).flatten().unwrap_or_else(|| days.to_string())
}

fn is_number(cell: &Cell<'_>) -> bool {
    matches!(cell.value, DataRef::Int(_) | DataRef::Float(_))
}

impl Operands for Sheet<'_> {
    fn at(&mut self, position: Position, depth: usize) -> Option<Operand> {
        self.budget.spend(1).ok()?;
        if self.formulas.contains_key(&position) {
            self.calculate(position, depth)?;
        }
        Some(match self.cells.get(&position).map(|cell| &cell.value) {
            None => Operand::Empty,
            Some(DataRef::Int(value)) => Operand::Number(*value as f64),
            Some(DataRef::Float(value)) => Operand::Number(*value),
            Some(DataRef::DateTime(time)) => Operand::Number(time.as_f64()),
            Some(DataRef::Error(_)) => Operand::Number(f64::NAN),
            Some(DataRef::Empty) => return None,
            Some(_) => Operand::Text,
        })
    }

    fn within(&mut self, [first, last]: [Position; 2]) -> Option<Vec<Position>> {
        let rows = (first <= last).then(|| self.cells.range(first..=last))?;
        let mut positions: Vec<Position> = rows.map(|(&position, _)| position).collect();
        self.budget.spend(positions.len() as u64).ok()?;
        positions.retain(|[_, column]| (first[1]..=last[1]).contains(column));
        (first[1] <= last[1]).then_some(positions)
    }
}

impl Sheet<'_> {
    fn format_of(&self, cell: &Cell<'_>) -> Option<&NumberFormat> {
        self.formats.get(cell.style)
    }

    /// A formula is tried once, so one that refers to itself finds an empty cell, and fails.
    fn calculate(&mut self, position: Position, depth: usize) -> Option<()> {
        let formula = self.formulas.remove(&position)?;
        let value = formula::calculate(&formula, self, depth)?;
        let is_of_time = self.format_of(self.cells.get(&position)?).is_some_and(|format| format.is_of_time);
        (!is_of_time).then_some(self.cells.get_mut(&position)?).map(|cell| cell.value = DataRef::Float(value))
    }

    /// Gives the formulas their values. Returns how many got one, and the first in each column that did not.
    pub fn calculate_formulas(&mut self, monitor: Monitor<'_>) -> Result<(usize, FailedFormulas)> {
        let mut calculated = 0;
        let mut failed = BTreeMap::new();
        for (position @ [row, column], formula) in self.formulas.clone() {
            monitor.check()?;
            self.calculate(position, 0);
            match self.cells.get(&position).map(|cell| &cell.value) {
                Some(DataRef::Float(_)) => calculated += 1,
                _ => _ = failed.entry(column).or_insert((row, formula)),
            }
        }
        Ok((calculated, failed))
    }

    /// The row above the first that has a number, if that one has a cell under each of its own. A second row of
    /// headings, such as years, has none under those that are merged down.
    fn row_above_data(&self) -> Option<u32> {
        let (&[first, _], _) = self.cells.iter().find(|(_, cell)| is_number(cell))?;
        let above = first.checked_sub(1)?;
        let mut columns = self.cells.range([above, 0]..[first, 0]).map(|(&[_, column], _)| column);
        columns.all(|column| self.cells.contains_key(&[first, column])).then_some(above)
    }

    /// A merged cell's value holds for all its rows. It holds for all its columns beside some number. Right above the data
    /// it is their heading, which is numbered from its second column on. Otherwise it is a title. A column that has no
    /// cell of its own is only there for the layout, and stays empty.
    pub fn fill_merged(&mut self, merged: &[Dimensions]) -> Result<()> {
        let last_row = self.cells.keys().next_back().map_or(0, |&[row, _]| row);
        let filled_columns: BTreeSet<u32> = self.cells.keys().map(|&[_, column]| column).collect();
        let header_end = self.row_above_data();
        for &Dimensions { start: (top, left), end: (bottom, right) } in merged {
            let Some(cell) = self.cells.get(&[top, left]).cloned() else { continue };
            let row = || self.cells.range([top, 0]..=[top, u32::MAX]);
            let is_wide = right > left && row().nth(1).is_some();
            let is_data = is_wide && row().any(|(_, cell)| is_number(cell));
            let is_heading = is_wide && header_end == Some(bottom);
            let rows = top..=bottom.min(last_row);
            let columns = Vec::from_iter(filled_columns.range(left..=if is_data || is_heading { right } else { left }));
            let area = rows.size_hint().0 as u64 * columns.len() as u64;
            self.budget.spend(area * bytes_of(&cell))?;
            for (count, &column) in (1..).zip(columns) {
                let mut copy = cell.clone();
                if is_heading && count > 1 {
                    copy.value = DataRef::String(format!("{} {count}", self.text_of(&cell)));
                }
                for row in rows.clone() {
                    self.cells.entry([row, column]).or_insert_with(|| copy.clone());
                }
            }
        }
        Ok(())
    }

    /// A formula's error, such as a division by zero, is a missing value.
    fn text_of(&self, cell: &Cell<'_>) -> String {
        let format = self.format_of(cell);
        let shown = |value: f64| format.map_or_else(|| value.to_string(), |format| format.show(value));
        match &cell.value {
            DataRef::Empty | DataRef::Error(_) => Value::Missing.to_string(),
            DataRef::Float(value) if value.is_nan() => Value::Missing.to_string(),
            DataRef::Int(value) => shown(*value as f64),
            DataRef::Float(value) => shown(*value),
            DataRef::Bool(is_yes) => Value::Bool(*is_yes).to_string(),
            DataRef::SharedString(text) => text.to_string(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
            DataRef::DateTime(time) => text_of_time(time, format.is_some_and(|format| format.has_clock)),
        }
    }

    /// Each filled column's position in the table.
    fn places(&self) -> BTreeMap<u32, usize> {
        let mut places = BTreeMap::new();
        let [mut next_column, mut next_place] = [0, 0];
        for column in self.cells.keys().map(|&[_, column]| column).collect::<BTreeSet<_>>() {
            let place = next_place + Some(column - next_column).filter(|&gap| gap <= MAX_GAP).unwrap_or(0);
            places.insert(column, place as usize);
            [next_column, next_place] = [column + 1, place + 1];
        }
        places
    }

    /// Its rows keep their numbers as lines.
    pub fn into_grid(mut self, failed: FailedFormulas, monitor: Monitor<'_>) -> Result<Grid> {
        let places = self.places();
        let width = places.values().next_back().map_or(0, |last| last + 1);
        let filled_rows: BTreeSet<u32> = self.cells.keys().map(|&[row, _]| row).collect();
        let mut rows = Vec::new();
        for &row in &filled_rows {
            let next = rows.last().map_or(0, |last| last + 1);
            rows.extend(if row - next <= MAX_GAP { next } else { row }..=row);
        }
        self.budget.spend(rows.len() as u64 * width as u64 * BYTES_PER_CELL)?;

        let mut csv = CsvText::default();
        let mut durations = BTreeSet::new();
        let mut next_row = 0;
        for row in rows {
            monitor.check()?;
            let mut texts = vec![String::new(); width];
            for ([_, column], cell) in self.cells.range([row, 0]..=[row, u32::MAX]) {
                texts[places[column]] = self.text_of(cell);
                if matches!(cell.value, DataRef::DateTime(time) if time.is_duration()) {
                    durations.insert(places[column]);
                }
            }
            csv.add_blank_lines((row - next_row) as usize);
            csv.add_line(&texts);
            next_row = row + 1;
        }
        let unreadable = |(column, (row, formula)): (u32, (u32, String))| {
            let formula = quoted(&formula);
            let cause = format!("has the formula {formula} without its value; open the workbook and save it again");
            Some(Unreadable { column: *places.get(&column)?, line: Some(row as usize + 1), cause })
        };
        Ok(Grid {
            unreadable: failed.into_iter().filter_map(unreadable).collect(),
            durations: durations.into_iter().collect(),
            ..Grid::converted(csv.finish(), TableFormat::Xlsx)
        })
    }
}

/// What a cell will take in memory.
pub fn bytes_of(cell: &Cell<'_>) -> u64 {
    let text = match &cell.value {
        DataRef::SharedString(text) => text.len(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.len(),
        _ => 0,
    };
    BYTES_PER_FILLED_CELL + text as u64
}
