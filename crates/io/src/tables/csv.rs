//! CSV and TSV as spreadsheets save them, parsed in parallel once the layout is known.

use super::csv_layout::Layout;
use super::{Table, TableFormat, TableOptions, unusable};
use crate::Result;
use crate::delimited::{self, each_record};
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::numerals::{Evidence, LoneComma, Mark};
use crate::text::{self, Piece};
use polycone_learn::{Matrix, Monitor, Remedy};
use rayon::prelude::*;
use std::ops::ControlFlow;
use std::path::Path;

/// The layout is worked out from this many rows.
const SAMPLE_ROWS: usize = 500;
/// What spreadsheets call a last row that sums up the others. In a very short table it may well be a class.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];
const LEAST_ROWS_FOR_SUMMARY: usize = 4;
/// With fewer rows, a column may count upwards by chance.
const LEAST_ROWS_FOR_ID: usize = 10;

/// The rows of one piece of the file.
#[derive(Default)]
struct ParsedRows {
    values: Vec<f32>,
    labels: Vec<String>,
    weights: Vec<f32>,
    count: usize,
}

/// What is wrong with a row.
struct Fault {
    cause: String,
    remedy: Option<Remedy>,
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self { cause, remedy: None }
    }
}

/// The rows below the header.
struct Body<'a> {
    file: &'a str,
    path: &'a Path,
    separator: u8,
    layout: Layout,
    needs_labels: bool,
}

pub fn table(text: &str, path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Table> {
    let separator = delimited::separator(text);
    let layout = Layout::new(&delimited::sample(text, separator, SAMPLE_ROWS), path, options, monitor)?;
    let body = Body { file: text, path, separator, layout, needs_labels: !options.unlabelled };
    let pieces = text::pieces(body.text(), true);
    let mark = body.decimal_mark(&pieces, monitor)?;
    let parsed: Vec<_> = pieces.par_iter().map(|piece| body.parse(piece, mark, monitor)).collect();
    let parsed: Vec<ParsedRows> = parsed.into_iter().collect::<Result<_>>()?;

    let row_count: usize = parsed.iter().map(|rows| rows.count).sum();
    let labels: Vec<&String> = parsed.iter().flat_map(|rows| &rows.labels).collect();
    if body.needs_labels && row_count >= LEAST_ROWS_FOR_SUMMARY {
        body.refuse_summary_row(&labels)?;
    }
    body.note_empty_rows(monitor);
    let is_for_training = options.schema.is_none();
    if is_for_training && row_count >= LEAST_ROWS_FOR_ID {
        body.note_ids(&parsed, monitor);
    }
    let labels = (labels.len() == row_count).then(|| labels.into_iter().collect());
    let weights = body.layout.weight.map(|_| parsed.iter().flat_map(|rows| &rows.weights).copied().collect());
    let values: Vec<f32> = parsed.into_iter().flat_map(|rows| rows.values).collect();
    Ok(Table {
        rows: Matrix::dense(values, body.layout.features.len())?,
        labels,
        weights,
        queries: None,
        schema: body.layout.schema(At::file(path), if is_for_training { monitor } else { monitor.muted() }),
        format: TableFormat::Csv,
    })
}

impl Body<'_> {
    fn text(&self) -> &str {
        &self.file[self.layout.start..]
    }

    fn at(&self, offset: usize) -> At<'_> {
        At::line(self.path, text::line_of(self.file, self.layout.start + offset))
    }

    fn decimal_mark(&self, pieces: &[Piece<'_>], monitor: Monitor<'_>) -> Result<Mark> {
        let cells_may_hold_commas = self.text().contains(if self.separator == b',' { '"' } else { ',' });
        if !cells_may_hold_commas {
            return Ok(Mark::Point);
        }
        let evidence = pieces.par_iter().map(|piece| self.evidence(piece)).reduce(Evidence::default, Evidence::and);
        let lone = if self.separator == b';' { LoneComma::IsDecimal } else { LoneComma::IsRefused };
        let mark = evidence.mark(lone).map_err(|doubt| self.at(doubt.place).error(doubt.cause))?;
        if let Some(witness) = evidence.thousands(mark) {
            self.at(witness.place).note(monitor, Finding::Thousands { cell: quoted(&witness.cell) });
        }
        Ok(mark)
    }

    fn evidence(&self, piece: &Piece<'_>) -> Evidence {
        let mut evidence = Evidence::default();
        let _ = each_record::<()>(piece.text, self.separator, |offset, cells| {
            let columns = self.layout.features.iter().chain(&self.layout.weight);
            for cell in columns.filter_map(|&column| cells.get(column)) {
                evidence.add(cell, piece.offset + offset);
            }
            ControlFlow::Continue(())
        });
        evidence
    }

    fn parse(&self, piece: &Piece<'_>, mark: Mark, monitor: Monitor<'_>) -> Result<ParsedRows> {
        monitor.check()?;
        let mut rows = ParsedRows::default();
        let end = each_record(piece.text, self.separator, |offset, cells| match self.add_row(cells, mark, &mut rows) {
            Ok(()) => ControlFlow::Continue(()),
            Err(fault) => {
                ControlFlow::Break(self.at(piece.offset + offset).error_with_remedy(fault.cause, fault.remedy))
            }
        });
        end.break_value().map_or(Ok(rows), Err)
    }

    fn add_row(&self, cells: &[&str], mark: Mark, rows: &mut ParsedRows) -> Result<(), Fault> {
        let layout = &self.layout;
        let cell = |column: usize| cells.get(column).copied().unwrap_or("");
        let last_needed = (0..layout.width).rfind(|column| !layout.empty.contains(column));
        let is_short = last_needed.is_some_and(|last| cells.len() <= last);
        if is_short || cells.iter().skip(layout.width).any(|cell| !cell.is_empty()) {
            return Err(format!("the row has {} cells, and the others have {}", cells.len(), layout.width).into());
        }
        if let Some(&column) = layout.empty.iter().find(|&&column| !cell(column).is_empty()) {
            let name = layout.name(column);
            return Err(format!("column {name} has a value here, but is empty in the first rows").into());
        }
        for &column in &layout.features {
            rows.values.push(self.number(cell(column), column, mark)?);
        }
        if let Some(column) = layout.weight {
            rows.weights.push(self.number(cell(column), column, mark)?);
        }
        if let Some(column) = layout.label {
            if !cell(column).is_empty() {
                rows.labels.push(cell(column).into());
            } else if self.needs_labels {
                return Err(format!("the label, column {}, is empty", layout.name(column)).into());
            }
        }
        rows.count += 1;
        Ok(())
    }

    #[inline]
    fn number(&self, cell: &str, column: usize, mark: Mark) -> Result<f32, Fault> {
        let name = || self.layout.name(column);
        match mark.parse(cell) {
            Some(value) => match unusable(value) {
                Some(cause) => Err(format!("column {} {cause}: {}", name(), quoted(cell)).into()),
                None => Ok(value),
            },
            None if cell.is_empty() => Err(format!("column {} is empty", name()).into()),
            None => Err(Fault {
                cause: format!("column {} is {}, which is not a number", name(), quoted(cell)),
                remedy: Some(Remedy::IgnoreColumn),
            }),
        }
    }

    fn refuse_summary_row(&self, labels: &[&String]) -> Result<()> {
        let Some((last, others)) = labels.split_last() else { return Ok(()) };
        if SUMMARY_LABELS.contains(&last.to_lowercase().as_str()) {
            let is_filler = |letter: char| letter.is_whitespace() || letter == char::from(self.separator);
            let at = self.at(self.text().trim_end_matches(is_filler).len());
            ensure!(others.contains(last), at, "the last row, {last:?}, looks like a summary of the others; remove it");
        }
        Ok(())
    }

    fn note_empty_rows(&self, monitor: Monitor<'_>) {
        let is_empty = |line: &&str| line.bytes().all(|byte| byte == self.separator || b" \"\r".contains(&byte));
        let count = self.text().trim_end().lines().filter(is_empty).count();
        if count > 0 {
            At::file(self.path).note(monitor, Finding::EmptyRows { count });
        }
    }

    fn note_ids(&self, parsed: &[ParsedRows], monitor: Monitor<'_>) {
        let width = self.layout.features.len();
        if width == 1 {
            return;
        }
        for (j, &column) in self.layout.features.iter().enumerate() {
            let values = || parsed.iter().flat_map(|rows| rows.values.iter().skip(j).step_by(width));
            if values().is_sorted_by(|a, b| a < b) && values().all(|value| value.fract() == 0.0) {
                At::file(self.path).note(monitor, Finding::ColumnLikeId { column: self.layout.name(column) });
            }
        }
    }
}
