//! From a grid of cells to a table: which of its rows count, and what is made of its columns.

use super::csv_layout::Layout;
use super::csv_rows::{Body, ParsedRows};
use super::grid::Grid;
use super::{RowStatus, Table, TableFormat, TableOptions};
use crate::Result;
use crate::delimited;
use crate::error::{At, ensure, quoted};
use crate::note::{Finding, TableFinding};
use polycone_learn::columns::ColumnError;
use polycone_learn::columns::dates::is_date;
use polycone_learn::columns::encoding::{Encoded, Encoding};
use polycone_learn::columns::frame::{Cells, Column, ColumnKind, Words, is_missing};
use polycone_learn::columns::numerals::{Mark, is_number};
use polycone_learn::columns::value::{Notation, Value, parse_bool};
use polycone_learn::columns::{Schema, kinds};
use polycone_learn::{Labels, Monitor, Remedy};
use std::path::Path;

/// The layout is worked out from this many rows.
const SAMPLE_ROWS: usize = 500;
/// What spreadsheets call a last row that sums up the others. In a very short table it may well be a class.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];
const MIN_ROWS_FOR_SUMMARY: usize = 4;

/// A table on its way from a grid.
struct Reader<'a> {
    body: Body<'a>,
    options: &'a TableOptions,
}

/// `key` is the name of a column whose cells the table is to keep as its [`Table::keys`].
pub fn table(
    mut grid: Grid,
    key: Option<&str>,
    path: &Path,
    options: &TableOptions,
    monitor: Monitor<'_>,
) -> Result<Table> {
    if options.answers_each_row() {
        grid.keep_blank_lines_of_one_column();
    }
    let sample = delimited::sample(&grid.text, grid.separator, SAMPLE_ROWS);
    let mut layout = Layout::new(sample, grid.format, path, options, monitor)?;
    layout.key = key.and_then(|name| layout.headed(name));
    refuse_unreadable(&grid, &layout, path, options.schema.as_ref())?;

    // In Parquet every record is a row. Elsewhere, an empty one is a spacer if the others have a name or a label.
    let is_parquet = grid.format == TableFormat::Parquet;
    let takes_empty_rows = |schema: &Schema| schema.encoding.is_some() && !layout.names_its_rows(schema);
    let has_spacers = !is_parquet && !options.schema.as_ref().is_some_and(takes_empty_rows);
    let keeps_empty_rows = options.answers_each_row() && !has_spacers;
    let empty_bytes = |text: &str| -> usize {
        text.split_inclusive('\n').rev().take_while(|line| grid.is_empty_line(line)).map(str::len).sum()
    };
    let mut start = layout.start.unwrap_or(grid.text.len());
    if layout.has_header() {
        start -= empty_bytes(&grid.text[..start]);
    }
    let mut text = &grid.text[start..];
    if keeps_empty_rows && !is_parquet {
        text = &text[..text.len() - empty_bytes(text)];
    }
    let missing = options.missing_words();
    let mut body = Body { grid: &grid, text, start, path, layout, missing, keeps_empty_rows, monitor };
    let mark = match grid.format {
        TableFormat::Csv => body.decimal_mark()?,
        format => (format == TableFormat::Xlsx).then_some(Mark::Point),
    };
    let mut parsed = body.parse(mark.unwrap_or(Mark::Point))?;
    ensure!(!parsed.offsets.is_empty(), At::file(path), "there are no rows below the header");
    let reader = Reader { body, options };
    reader.note_skipped_rows(&parsed);
    let statuses = reader.leave_out_unlabelled(&mut parsed)?;
    Ok(Table { statuses, ..reader.into_table(parsed, mark)? })
}

/// A cell without a value to give is no error in a column that nothing is done with.
fn refuse_unreadable(grid: &Grid, layout: &Layout, path: &Path, schema: Option<&Schema>) -> Result<()> {
    let Some(cell) = grid.unreadable.iter().find(|cell| layout.needs(cell.column, schema)) else { return Ok(()) };
    let cause = format!("column {} {}", layout.name(cell.column), cell.cause);
    Err(At { path, line: cell.line }.error_with_remedy(cause, schema.is_none().then_some(Remedy::IgnoreColumn)))
}

/// What became of each row, given which of the `parsed` ones are labelled. It is empty if all are kept.
fn statuses(parsed: &ParsedRows, is_labelled: impl Fn(usize) -> bool) -> Vec<RowStatus> {
    let rows = 0..parsed.offsets.len();
    if parsed.empty_offsets.is_empty() && rows.clone().all(&is_labelled) {
        return Vec::new();
    }
    let filled =
        rows.map(|row| (parsed.offsets[row], if is_labelled(row) { RowStatus::Kept } else { RowStatus::Unlabelled }));
    let mut all: Vec<_> = filled.chain(parsed.empty_offsets.iter().map(|&offset| (offset, RowStatus::Empty))).collect();
    all.sort_by_key(|&(offset, _)| offset);
    all.into_iter().map(|(_, status)| status).collect()
}

impl Reader<'_> {
    /// Whether each row has a label. Among other words, `NA` and the like may well be classes.
    fn labelled(&self, labels: &Words) -> Vec<bool> {
        let is_plain = |label: &String| is_missing(label, &[]) || is_number(label) || parse_bool(label).is_some();
        let has_only_plain_labels = labels.distinct().iter().all(is_plain);
        let is_absent = |label: &str| {
            let is_given_as_missing = self.body.missing.iter().any(|word| label.eq_ignore_ascii_case(word));
            let is_usually_missing = is_missing(label, &[]) && !["-", ".", "none"].contains(&&label.to_lowercase()[..]);
            label.is_empty() || is_given_as_missing || (has_only_plain_labels && is_usually_missing)
        };
        let is_label: Vec<bool> = labels.distinct().iter().map(|label| !is_absent(label)).collect();
        labels.ids().iter().map(|&id| is_label[id as usize]).collect()
    }

    /// Returns what became of each row.
    fn leave_out_unlabelled(&self, parsed: &mut ParsedRows) -> Result<Vec<RowStatus>> {
        let Body { layout, monitor, .. } = &self.body;
        let label = layout.label.filter(|_| self.options.labels.is_none());
        let is_labelled = if label.is_some() { self.labelled(&parsed.labels) } else { Vec::new() };
        let (Some(column), Some(first)) = (label, is_labelled.iter().position(|is_labelled| !is_labelled)) else {
            return Ok(statuses(parsed, |_| true));
        };
        let rows: Vec<usize> = (0..is_labelled.len()).filter(|&row| is_labelled[row]).collect();
        if self.options.unlabelled && (!self.options.as_for_training || rows.is_empty()) {
            if !rows.is_empty() {
                self.blank_unread_cells(parsed, &is_labelled);
            }
            parsed.labels = Words::default();
            return Ok(statuses(parsed, |_| true));
        }
        let at = self.body.at(parsed.offsets[first]);
        // A query or a sequence would not be the same without one of its rows.
        let can_do_without = layout.query.is_none() && !rows.is_empty();
        ensure!(can_do_without, at, "the label, column {}, is empty", layout.name(column));
        at.note(*monitor, Finding::RowsWithoutLabel { count: is_labelled.len() - rows.len() });
        let statuses = statuses(parsed, |row| is_labelled[row]);
        *parsed = parsed.select(&rows);
        Ok(statuses)
    }

    /// Training passes over the rows without a label, such as a footnote, whatever they hold. So they do not keep the
    /// other rows from being answered either.
    fn blank_unread_cells(&self, parsed: &mut ParsedRows, is_labelled: &[bool]) {
        let Some(schema) = &self.options.schema else { return };
        let notation = Notation { missing: self.body.missing, ..Notation::default() };
        let mut unread = Vec::new();
        for (position, place) in self.body.layout.places.iter().enumerate() {
            let Some(Cells::Words(words)) = place.map(|place| &mut parsed.features[place]) else { continue };
            let Some(coding) = schema.coding(position).filter(|own| own.is_used() && !own.is_of_words()) else {
                continue;
            };
            let is_readable = |cell: &str| match Value::read(cell, notation) {
                Value::Missing | Value::Time(_) => true,
                _ if coding.is_number() => Value::quantity_in(cell).is_some(),
                _ => is_date(cell),
            };
            let is_unread = |row: usize| !is_labelled[row] && !is_readable(words.get(row));
            let rows: Vec<usize> = (0..is_labelled.len()).filter(|&row| is_unread(row)).collect();
            if !rows.is_empty() {
                unread.extend(rows.iter().map(|&row| (row, quoted(words.get(row)))));
                *words = (0..is_labelled.len()).map(|row| if is_unread(row) { "" } else { words.get(row) }).collect();
            }
        }
        if let Some((row, first)) = unread.iter().min().cloned() {
            let finding = TableFinding::UnreadCells { count: unread.len(), first };
            self.body.at(parsed.offsets[row]).note(self.body.monitor, finding);
        }
    }

    fn into_table(self, parsed: ParsedRows, mark: Option<Mark>) -> Result<Table> {
        let ParsedRows { offsets, features, labels, queries, keys, kept, weights, .. } = parsed;
        if !self.options.unlabelled && offsets.len() >= MIN_ROWS_FOR_SUMMARY {
            self.refuse_summary_row(&labels, offsets[offsets.len() - 1])?;
        }
        let Body { grid, layout, path, monitor, .. } = &self.body;
        let column = |(&position, cells): (&usize, Cells)| {
            let stated = grid.durations.contains(&position).then_some(ColumnKind::Number);
            let kind = layout.kinds.get(&position).copied().or(stated);
            Column::new(layout.heading(position), position, cells, kind)
                .with_decimal_mark(mark)
                .in_sequences(self.options.has_sequences)
        };
        let columns: Vec<Column> = layout.features.iter().zip(features).map(column).collect();
        let located = |error: ColumnError| {
            let at = error.row.map_or(At::file(path), |row| self.body.at(offsets[row]));
            at.error_with_remedy(error.cause, error.remedy)
        };
        let (schema, Encoded { rows, empty_rows, notes }) = match &self.options.schema {
            Some(schema) => {
                let in_order = Vec::from_iter(layout.places.iter().map(|&place| Some(&columns[place?])));
                (schema.clone(), schema.features(&in_order, offsets.len()).map_err(located)?)
            }
            None => self.new_schema(&columns).map_err(located)?,
        };
        notes.into_iter().for_each(|note| At::file(path).note(*monitor, note));

        let labels_of = |words: &Words| (!words.ids().is_empty()).then(|| words.iter().collect::<Labels>());
        let named =
            |(&column, words): (&usize, &Words)| (layout.title(column), words.iter().map(String::from).collect());
        Ok(Table {
            labels: labels_of(&labels),
            weights: layout.weight.map(|_| weights),
            queries: labels_of(&queries).map(|queries| queries.ids().iter().map(|&id| id as u64).collect()),
            kept: layout.kept.iter().zip(&kept).map(named).collect(),
            keys: keys.iter().map(String::from).collect(),
            empty_rows,
            ..Table::new(rows, schema, grid.format)
        })
    }

    fn new_schema(&self, columns: &[Column]) -> Result<(Schema, Encoded), ColumnError> {
        let Body { layout, path, monitor, .. } = &self.body;
        let (encoding, rows) = Encoding::fit(columns, &self.options.missing)?;
        for ((column, coding), &position) in columns.iter().zip(&encoding.codings).zip(&layout.features) {
            if coding.is_used() && columns.len() > 1 && kinds::counts_upwards(column) {
                At::file(path).note(*monitor, Finding::ColumnLikeId { column: layout.name(position) });
            }
        }
        let schema = Schema { encoding: Some(encoding), ..layout.schema(At::file(path), *monitor) };
        Ok((schema, Encoded { rows, empty_rows: Vec::new(), notes: Vec::new() }))
    }

    fn refuse_summary_row(&self, labels: &Words, offset: usize) -> Result<()> {
        if let Some(&(last, count)) = labels.counted().last()
            && labels.iter().last() == Some(last)
            && SUMMARY_LABELS.contains(&last.to_lowercase().as_str())
        {
            ensure!(
                count > 1,
                self.body.at(offset),
                "the last row, {last:?}, looks like a summary of the others; remove it"
            );
        }
        Ok(())
    }

    fn note_skipped_rows(&self, parsed: &ParsedRows) {
        let Body { grid, text, path, keeps_empty_rows, monitor, .. } = self.body;
        let is_skipped = |line: &&str| if keeps_empty_rows { line.trim().is_empty() } else { grid.is_empty_line(line) };
        let cut_off = grid.text[self.body.start + text.len()..].trim().lines().count();
        let count = text.trim().lines().filter(is_skipped).count() + cut_off;
        if count > 0 {
            At::file(path).note(monitor, Finding::EmptyRows { count });
        }
        if parsed.repeated_headers > 0 {
            At::file(path).note(monitor, Finding::RepeatedHeaders { count: parsed.repeated_headers });
        }
    }
}
