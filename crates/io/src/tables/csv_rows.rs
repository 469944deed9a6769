//! The rows below a table's header, parsed in parallel.

use super::csv_layout::Layout;
use super::grid::Grid;
use crate::Result;
use crate::delimited::{self, each_record, each_row};
use crate::error::{At, quoted};
use crate::note::Finding;
use crate::text::{self, Piece};
use polycone_learn::columns::ColumnError;
use polycone_learn::columns::coding::is_missing_word;
use polycone_learn::columns::frame::{Cells, Words, number, unusable};
use polycone_learn::columns::numerals::{Evidence, LoneComma, Mark};
use polycone_learn::columns::value::{Notation, Value};
use polycone_learn::rows::{MAX_VALUE, gather};
use polycone_learn::{Monitor, Remedy};
use rayon::prelude::*;
use std::ops::ControlFlow;
use std::path::Path;

/// The rows of the file, or of a piece of it.
#[derive(Clone, Default)]
pub struct ParsedRows {
    /// Where each starts.
    pub offsets: Vec<usize>,
    pub features: Vec<Cells>,
    pub labels: Words,
    pub queries: Words,
    pub keys: Words,
    pub kept: Vec<Words>,
    pub weights: Vec<f32>,
    /// Where each of the rows starts that were skipped for having only empty cells.
    pub empty_offsets: Vec<usize>,
    pub repeated_headers: usize,
    /// The columns that started with plain numbers, and have some that are written otherwise.
    worded: Vec<usize>,
}

fn append_cells(cells: &mut Cells, more: Cells) {
    match (cells, more) {
        (Cells::Numbers(own), Cells::Numbers(more)) => own.extend(more),
        (Cells::Doubles(own), Cells::Doubles(more)) => own.extend(more),
        (Cells::Words(own), Cells::Words(more)) => own.append(&more),
        _ => unreachable!("every piece of a file reads a column the same way"),
    }
}

fn select_cells(cells: &Cells, rows: &[usize]) -> Cells {
    match cells {
        Cells::Numbers(values) => Cells::Numbers(gather(values, rows)),
        Cells::Doubles(values) => Cells::Doubles(gather(values, rows)),
        Cells::Words(words) => Cells::Words(rows.iter().map(|&row| words.get(row)).collect()),
    }
}

impl ParsedRows {
    fn append(&mut self, other: Self) {
        self.offsets.extend(other.offsets);
        self.features.iter_mut().zip(other.features).for_each(|(own, more)| append_cells(own, more));
        self.labels.append(&other.labels);
        self.queries.append(&other.queries);
        self.keys.append(&other.keys);
        self.kept.iter_mut().zip(&other.kept).for_each(|(own, more)| own.append(more));
        self.weights.extend(other.weights);
        self.empty_offsets.extend(other.empty_offsets);
        self.repeated_headers += other.repeated_headers;
        self.worded.extend(other.worded);
    }

    /// Only these rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let words = |all: &Words| rows.iter().filter(|_| !all.ids().is_empty()).map(|&row| all.get(row)).collect();
        Self {
            offsets: gather(&self.offsets, rows),
            features: self.features.iter().map(|cells| select_cells(cells, rows)).collect(),
            labels: words(&self.labels),
            queries: words(&self.queries),
            keys: words(&self.keys),
            kept: self.kept.iter().map(words).collect(),
            weights: if self.weights.is_empty() { Vec::new() } else { gather(&self.weights, rows) },
            ..Self::default()
        }
    }
}

/// The rows below the header.
pub struct Body<'a> {
    pub grid: &'a Grid,
    /// The part of the grid's text that has them, and where it starts.
    pub text: &'a str,
    pub start: usize,
    pub path: &'a Path,
    pub layout: Layout,
    /// The user's own words for a missing value.
    pub missing: &'a [String],
    /// Whether a row of empty cells is a row.
    pub keeps_empty_rows: bool,
    pub monitor: Monitor<'a>,
}

impl Body<'_> {
    pub fn at(&self, offset: usize) -> At<'_> {
        At::line(self.path, text::line_of(&self.grid.text, self.start + offset))
    }

    /// The decimal mark that the file's plain numbers show, if they show one.
    pub fn decimal_mark(&self) -> Result<Option<Mark>> {
        let separator = self.grid.separator;
        let cells_may_hold_commas = self.text.contains(if separator == b',' { '"' } else { ',' });
        if !cells_may_hold_commas {
            return Ok(None);
        }
        let pieces = text::pieces(self.text, true);
        let evidence = pieces.par_iter().map(|piece| self.evidence(piece)).reduce(Evidence::default, Evidence::and);
        let lone = if separator == b';' { LoneComma::IsDecimal } else { LoneComma::IsRefused };
        let mark = evidence.mark(lone).map_err(|ambiguity| self.at(ambiguity.place).error(ambiguity.cause))?;
        if let Some(example) = evidence.thousands(mark) {
            self.at(example.place).note(self.monitor, Finding::Thousands { cell: quoted(&example.cell) });
        }
        Ok((mark == Mark::Comma || evidence.proven().is_some()).then_some(mark))
    }

    fn evidence(&self, piece: &Piece<'_>) -> Evidence {
        let layout = &self.layout;
        let features = layout.features.iter().copied().filter(|&column| layout.may_hold_numbers(column));
        let columns: Vec<usize> = features.chain(layout.weight).collect();
        let mut evidence = Evidence::default();
        let _ = each_record::<()>(piece.text, self.grid.separator, |offset, cells| {
            for cell in columns.iter().filter_map(|&column| cells.get(column)) {
                evidence.add(cell, piece.offset + offset);
            }
            ControlFlow::Continue(())
        });
        evidence
    }

    /// A column that turns out to hold more than plain numbers is read again, as words.
    pub fn parse(&mut self, mark: Mark) -> Result<ParsedRows> {
        let mut parsed = self.no_rows();
        let pieces = text::pieces(self.text, true);
        for piece in pieces.par_iter().map(|piece| self.parse_piece(piece, mark)).collect::<Vec<_>>() {
            parsed.append(piece?);
        }
        if parsed.worded.is_empty() {
            return Ok(parsed);
        }
        std::mem::take(&mut parsed).worded.into_iter().for_each(|column| self.layout.read_as_words(column));
        self.parse(mark)
    }

    fn no_rows(&self) -> ParsedRows {
        ParsedRows {
            features: self.layout.features.iter().map(|&column| self.layout.no_cells(column)).collect(),
            kept: vec![Words::default(); self.layout.kept.len()],
            ..ParsedRows::default()
        }
    }

    fn parse_piece(&self, piece: &Piece<'_>, mark: Mark) -> Result<ParsedRows> {
        self.monitor.check()?;
        let mut rows = self.no_rows();
        let end = each_row(piece.text, self.grid.separator, |offset, cells| {
            let offset = piece.offset + offset;
            let is_whole = cells.len() >= self.layout.min_width;
            if delimited::is_empty(cells) && !(is_whole && self.keeps_empty_rows) {
                rows.empty_offsets.extend(is_whole.then_some(offset));
            } else if self.layout.is_header(cells) {
                rows.repeated_headers += 1;
            } else if let Err(error) = self.add_row(cells, mark, &mut rows) {
                return ControlFlow::Break(self.at(offset).error_with_remedy(error.cause, error.remedy));
            } else {
                rows.offsets.push(offset);
            }
            ControlFlow::Continue(())
        });
        end.break_value().map_or(Ok(rows), Err)
    }

    /// Adds a plain number to the `cells`, or says why the `cell` is none.
    #[inline]
    fn add_feature(&self, cell: &str, mark: Mark, cells: &mut Cells) -> Result<(), String> {
        let size = match cells {
            Cells::Numbers(values) => {
                let value: f32 = number(cell, mark, self.missing)?;
                values.push(value);
                value
            }
            Cells::Doubles(values) => {
                let value: f64 = number(cell, mark, self.missing)?;
                values.push(value);
                value as f32
            }
            Cells::Words(words) => {
                words.push(cell);
                0.0
            }
        };
        if size.abs() > MAX_VALUE {
            return Err(format!("{}: {}", unusable(size).unwrap_or_default(), quoted(cell)));
        }
        Ok(())
    }

    fn add_row(&self, cells: &[&str], mark: Mark, rows: &mut ParsedRows) -> Result<(), ColumnError> {
        let layout = &self.layout;
        let cell = |column: usize| cells.get(column).copied().unwrap_or("");
        if cells.len() < layout.min_width || cells.iter().skip(layout.width).any(|cell| !cell.is_empty()) {
            return Err(format!("the row has {} cells, and the others have {}", cells.len(), layout.width).into());
        }
        if let Some(&column) = layout.empty.iter().find(|&&column| !cell(column).is_empty()) {
            let name = layout.name(column);
            return Err(format!("column {name} has a value here, but no name, and is empty in the first rows").into());
        }
        let error = |column: usize, cause: String, remedy: Option<Remedy>| ColumnError {
            row: None,
            cause: format!("column {} {cause}", layout.name(column)),
            remedy,
        };
        for (&column, cells) in layout.features.iter().zip(&mut rows.features) {
            if let Err(cause) = self.add_feature(cell(column), mark, cells) {
                if !self.may_be_read_as_words(cell(column), layout.label.is_some_and(|label| cell(label).is_empty())) {
                    return Err(error(column, cause, Some(Remedy::GiveColumnKind)));
                }
                if !rows.worded.contains(&column) {
                    rows.worded.push(column);
                }
            }
        }
        if let Some(column) = layout.weight {
            let size = || Value::read(cell(column), Notation { mark, ..Notation::default() }).size();
            let weight = number(cell(column), mark, self.missing).or_else(|cause| Ok(size().ok_or(cause)? as f32));
            let weight = weight.map_err(|cause| error(column, cause, None))?;
            if let Some(cause) = unusable(weight) {
                return Err(error(column, if weight.is_nan() { "has no weight" } else { cause }.into(), None));
            }
            rows.weights.push(weight);
        }
        if let Some(column) = layout.query {
            if is_missing_word(cell(column), self.missing) {
                return Err(error(column, "is empty".into(), None));
            }
            rows.queries.push(cell(column));
        }
        layout.label.into_iter().for_each(|column| rows.labels.push(cell(column)));
        layout.key.into_iter().for_each(|column| rows.keys.push(cell(column)));
        layout.kept.iter().zip(&mut rows.kept).for_each(|(&column, words)| words.push(cell(column)));
        Ok(())
    }

    /// Whether a `cell` that is no plain number may still do no harm in a column of them.
    fn may_be_read_as_words(&self, cell: &str, is_unlabelled: bool) -> bool {
        let is_quantity = Value::quantity_in(cell).is_some_and(|(amount, _)| amount.is_finite());
        is_quantity || is_unlabelled || Value::read(cell, Notation::default()) == Value::Missing
    }
}
