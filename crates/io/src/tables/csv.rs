//! CSV and TSV as spreadsheets save them, parsed in parallel once the layout is known.

use super::csv_layout::Layout;
use super::encoding::Encoding;
use super::frame::{Cells, Column, Fault, Words, is_missing, number};
use super::{Schema, Table, TableFormat, TableOptions, kinds};
use crate::Result;
use crate::delimited::{self, each_record};
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::numerals::{Evidence, LoneComma, Mark, is_number};
use crate::text::{self, Piece};
use polycone_learn::rows::gather;
use polycone_learn::{Labels, Monitor, Remedy};
use rayon::prelude::*;
use std::ops::ControlFlow;
use std::path::Path;

/// The layout is worked out from this many rows.
const SAMPLE_ROWS: usize = 500;
/// What spreadsheets call a last row that sums up the others. In a very short table it may well be a class.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];
const LEAST_ROWS_FOR_SUMMARY: usize = 4;

/// The rows of the file, or of a piece of it.
#[derive(Clone)]
struct ParsedRows {
    /// Where each starts.
    offsets: Vec<usize>,
    features: Vec<Cells>,
    labels: Words,
    queries: Words,
    kept: Vec<Words>,
    weights: Vec<f32>,
    repeated_headers: usize,
}

impl ParsedRows {
    fn append(&mut self, other: Self) {
        self.offsets.extend(other.offsets);
        self.features.iter_mut().zip(other.features).for_each(|(own, more)| own.append(more));
        self.labels.append(&other.labels);
        self.queries.append(&other.queries);
        self.kept.iter_mut().zip(&other.kept).for_each(|(own, more)| own.append(more));
        self.weights.extend(other.weights);
        self.repeated_headers += other.repeated_headers;
    }

    fn select(&self, rows: &[usize]) -> Self {
        let words = |all: &Words| rows.iter().filter(|_| !all.ids.is_empty()).map(|&row| all.get(row)).collect();
        Self {
            offsets: gather(&self.offsets, rows),
            features: self.features.iter().map(|cells| cells.select(rows)).collect(),
            labels: words(&self.labels),
            queries: words(&self.queries),
            kept: self.kept.iter().map(words).collect(),
            weights: if self.weights.is_empty() { Vec::new() } else { gather(&self.weights, rows) },
            repeated_headers: self.repeated_headers,
        }
    }
}

/// The rows below the header.
struct Body<'a> {
    file: &'a str,
    path: &'a Path,
    separator: u8,
    layout: Layout,
    options: &'a TableOptions,
    monitor: Monitor<'a>,
}

pub fn table(text: &str, separator: u8, path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Table> {
    let layout = Layout::new(delimited::sample(text, separator, SAMPLE_ROWS), path, options, monitor)?;
    let body = Body { file: text, path, separator, layout, options, monitor };
    let pieces = text::pieces(body.text(), true);
    let mark = body.decimal_mark(&pieces)?;
    let mut parsed = body.no_rows();
    for piece in pieces.par_iter().map(|piece| body.parse(piece, mark)).collect::<Vec<_>>() {
        parsed.append(piece?);
    }
    ensure!(!parsed.offsets.is_empty(), At::file(path), "there are no rows below the header");
    body.note_skipped_rows(&parsed);
    let is_present = body.leave_out_unlabelled(&mut parsed)?;
    Ok(Table { is_present, ..body.into_table(parsed, mark)? })
}

impl Body<'_> {
    fn text(&self) -> &str {
        &self.file[self.layout.start..]
    }

    fn at(&self, offset: usize) -> At<'_> {
        At::line(self.path, text::line_of(self.file, self.layout.start + offset))
    }

    fn missing_words(&self) -> &[String] {
        let encoding = self.options.schema.as_ref().and_then(|schema| schema.encoding.as_ref());
        encoding.filter(|_| self.options.missing.is_empty()).map_or(&self.options.missing, |encoding| &encoding.missing)
    }

    fn decimal_mark(&self, pieces: &[Piece<'_>]) -> Result<Mark> {
        let cells_may_hold_commas = self.text().contains(if self.separator == b',' { '"' } else { ',' });
        if !cells_may_hold_commas {
            return Ok(Mark::Point);
        }
        let evidence = pieces.par_iter().map(|piece| self.evidence(piece)).reduce(Evidence::default, Evidence::and);
        let lone = if self.separator == b';' { LoneComma::IsDecimal } else { LoneComma::IsRefused };
        let mark = evidence.mark(lone).map_err(|doubt| self.at(doubt.place).error(doubt.cause))?;
        if let Some(witness) = evidence.thousands(mark) {
            self.at(witness.place).note(self.monitor, Finding::Thousands { cell: quoted(&witness.cell) });
        }
        Ok(mark)
    }

    fn evidence(&self, piece: &Piece<'_>) -> Evidence {
        let layout = &self.layout;
        let features = layout.features.iter().copied().filter(|&column| layout.may_hold_numbers(column));
        let columns: Vec<usize> = features.chain(layout.weight).collect();
        let mut evidence = Evidence::default();
        let _ = each_record::<()>(piece.text, self.separator, |offset, cells| {
            for cell in columns.iter().filter_map(|&column| cells.get(column)) {
                evidence.add(cell, piece.offset + offset);
            }
            ControlFlow::Continue(())
        });
        evidence
    }

    fn no_rows(&self) -> ParsedRows {
        let no_cells = |&column: &usize| {
            if self.layout.holds_only_numbers(column) {
                Cells::Numbers(Vec::new())
            } else {
                Cells::Words(Words::default())
            }
        };
        ParsedRows {
            offsets: Vec::new(),
            features: self.layout.features.iter().map(no_cells).collect(),
            labels: Words::default(),
            queries: Words::default(),
            kept: vec![Words::default(); self.layout.kept.len()],
            weights: Vec::new(),
            repeated_headers: 0,
        }
    }

    fn parse(&self, piece: &Piece<'_>, mark: Mark) -> Result<ParsedRows> {
        self.monitor.check()?;
        let mut rows = self.no_rows();
        let end = each_record(piece.text, self.separator, |offset, cells| {
            if self.layout.is_header(cells) {
                rows.repeated_headers += 1;
                return ControlFlow::Continue(());
            }
            rows.offsets.push(piece.offset + offset);
            match self.add_row(cells, mark, &mut rows) {
                Ok(()) => ControlFlow::Continue(()),
                Err(fault) => {
                    ControlFlow::Break(self.at(piece.offset + offset).error_with_remedy(fault.cause, fault.remedy))
                }
            }
        });
        end.break_value().map_or(Ok(rows), Err)
    }

    fn add_row(&self, cells: &[&str], mark: Mark, rows: &mut ParsedRows) -> Result<(), Fault> {
        let layout = &self.layout;
        let cell = |column: usize| cells.get(column).copied().unwrap_or("");
        if cells.len() < layout.least_width || cells.iter().skip(layout.width).any(|cell| !cell.is_empty()) {
            return Err(format!("the row has {} cells, and the others have {}", cells.len(), layout.width).into());
        }
        if let Some(&column) = layout.empty.iter().find(|&&column| !cell(column).is_empty()) {
            let name = layout.name(column);
            return Err(format!("column {name} has a value here, but no name, and is empty in the first rows").into());
        }
        let missing = self.missing_words();
        let fault = |column: usize, cause: String, remedy: Option<Remedy>| Fault {
            row: None,
            cause: format!("column {} {cause}", layout.name(column)),
            remedy,
        };
        for (&column, cells) in layout.features.iter().zip(&mut rows.features) {
            match cells {
                Cells::Numbers(values) => {
                    let value = number(cell(column), mark, missing);
                    values.push(value.map_err(|cause| fault(column, cause, Some(Remedy::GiveColumnKind)))?);
                }
                Cells::Words(words) => words.push(cell(column)),
            }
        }
        if let Some(column) = layout.weight {
            let weight = number(cell(column), mark, missing).map_err(|cause| fault(column, cause, None))?;
            if weight.is_nan() {
                return Err(fault(column, "has no weight".into(), None));
            }
            rows.weights.push(weight);
        }
        if let Some(column) = layout.query {
            if cell(column).is_empty() {
                return Err(fault(column, "is empty".into(), None));
            }
            rows.queries.push(cell(column));
        }
        if let Some(column) = layout.label {
            rows.labels.push(cell(column));
        }
        layout.kept.iter().zip(&mut rows.kept).for_each(|(&column, words)| words.push(cell(column)));
        Ok(())
    }

    /// Whether each row has a label. Among other words, `NA` and the like may well be classes.
    fn labelled(&self, labels: &Words) -> Vec<bool> {
        let is_plain = |label: &String| is_missing(label, &[]) || is_number(label) || kinds::answer(label).is_some();
        let has_only_plain_labels = labels.distinct.iter().all(is_plain);
        let is_absent = |label: &str| {
            let is_given_as_missing = self.missing_words().iter().any(|word| label.eq_ignore_ascii_case(word));
            let is_usually_missing = is_missing(label, &[]) && !["-", ".", "none"].contains(&&label.to_lowercase()[..]);
            label.is_empty() || is_given_as_missing || (has_only_plain_labels && is_usually_missing)
        };
        let is_label: Vec<bool> = labels.distinct.iter().map(|label| !is_absent(label)).collect();
        labels.ids.iter().map(|&id| is_label[id as usize]).collect()
    }

    /// Returns whether each row is still there, or nothing if all are.
    fn leave_out_unlabelled(&self, parsed: &mut ParsedRows) -> Result<Vec<bool>> {
        let Some(column) = self.layout.label.filter(|_| self.options.labels.is_none()) else { return Ok(Vec::new()) };
        let is_labelled = self.labelled(&parsed.labels);
        let Some(first) = is_labelled.iter().position(|is_labelled| !is_labelled) else { return Ok(Vec::new()) };
        let rows: Vec<usize> = (0..is_labelled.len()).filter(|&row| is_labelled[row]).collect();
        if self.options.unlabelled && (!self.options.as_for_training || rows.is_empty()) {
            parsed.labels = Words::default();
            return Ok(Vec::new());
        }
        let at = self.at(parsed.offsets[first]);
        // A query or a sequence would not be the same without one of its rows.
        let can_do_without = self.layout.query.is_none() && !rows.is_empty();
        ensure!(can_do_without, at, "the label, column {}, is empty", self.layout.name(column));
        at.note(self.monitor, Finding::RowsWithoutLabel { count: is_labelled.len() - rows.len() });
        *parsed = parsed.select(&rows);
        Ok(is_labelled)
    }

    fn into_table(self, parsed: ParsedRows, mark: Mark) -> Result<Table> {
        let ParsedRows { offsets, features, labels, queries, kept, weights, .. } = parsed;
        if !self.options.unlabelled && offsets.len() >= LEAST_ROWS_FOR_SUMMARY {
            self.refuse_summary_row(&labels, offsets[offsets.len() - 1])?;
        }
        let layout = &self.layout;
        let column = |(&position, cells): (&usize, Cells)| Column {
            mark,
            ..Column::new(layout.heading(position), position, cells, layout.kinds.get(&position).copied())
        };
        let columns: Vec<Column> = layout.features.iter().zip(features).map(column).collect();
        let located = |fault: Fault| {
            let at = fault.row.map_or(At::file(self.path), |row| self.at(offsets[row]));
            at.error_with_remedy(fault.cause, fault.remedy)
        };
        let schema = match &self.options.schema {
            Some(schema) => schema.clone(),
            None => self.new_schema(&columns).map_err(located)?,
        };
        let in_order: Vec<Option<&Column>> = layout.places.iter().map(|&place| Some(&columns[place?])).collect();
        let rows = schema.features(&in_order, offsets.len()).map_err(located)?;

        let labels_of = |words: &Words| (!words.ids.is_empty()).then(|| words.iter().collect::<Labels>());
        let named =
            |(&column, words): (&usize, &Words)| (layout.title(column), words.iter().map(String::from).collect());
        Ok(Table {
            labels: labels_of(&labels),
            weights: layout.weight.map(|_| weights),
            queries: labels_of(&queries).map(|queries| queries.ids().iter().map(|&id| id as u64).collect()),
            kept: layout.kept.iter().zip(&kept).map(named).collect(),
            ..Table::new(rows, schema, TableFormat::Csv)
        })
    }

    fn new_schema(&self, columns: &[Column]) -> Result<Schema, Fault> {
        let encoding = Encoding::fit(columns, &self.options.missing)?;
        for (column, coding) in columns.iter().zip(&encoding.codings) {
            let may_be_id = matches!(&column.cells, Cells::Numbers(values) if kinds::counts_upwards(values));
            if may_be_id && coding.is_used() && column.kind.is_none() && columns.len() > 1 {
                At::file(self.path)
                    .note(self.monitor, Finding::ColumnLikeId { column: self.layout.name(column.position) });
            }
        }
        Ok(Schema { encoding: Some(encoding), ..self.layout.schema(At::file(self.path), self.monitor) })
    }

    fn refuse_summary_row(&self, labels: &Words, offset: usize) -> Result<()> {
        if let Some(&(last, count)) = labels.counted().last()
            && labels.iter().last() == Some(last)
            && SUMMARY_LABELS.contains(&last.to_lowercase().as_str())
        {
            ensure!(
                count > 1,
                self.at(offset),
                "the last row, {last:?}, looks like a summary of the others; remove it"
            );
        }
        Ok(())
    }

    fn note_skipped_rows(&self, parsed: &ParsedRows) {
        let is_empty = |line: &&str| line.bytes().all(|byte| byte == self.separator || b" \"\r".contains(&byte));
        let count = self.text().trim_end().lines().filter(is_empty).count();
        if count > 0 {
            At::file(self.path).note(self.monitor, Finding::EmptyRows { count });
        }
        if parsed.repeated_headers > 0 {
            At::file(self.path).note(self.monitor, Finding::RepeatedHeaders { count: parsed.repeated_headers });
        }
    }
}
