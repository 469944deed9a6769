//! Text in rows and cells, and the one guess at what separates the cells.

use crate::text;
use polycone_learn::columns::numerals::is_number;
use std::ops::ControlFlow;

/// Of two that do equally well, the later is chosen.
const SEPARATORS: [u8; 5] = *b" |,\t;";
/// The rows that the separator is guessed from.
const SNIFFED_ROWS: usize = 40;
/// A sample of very long rows stops after this many bytes, once it has the least number of rows.
const SAMPLE_BYTES: usize = 1 << 20;
const MIN_SAMPLE_ROWS: usize = 8;

/// A row that is not empty.
pub struct Record {
    /// Its physical line, from 1, and its first byte.
    pub line: usize,
    pub offset: usize,
    pub cells: Vec<String>,
}

impl Record {
    /// Empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Calls `visit` with the offset and the trimmed cells of each row that has any.
pub fn each_record<B>(
    text: &str,
    separator: u8,
    mut visit: impl FnMut(usize, &[&str]) -> ControlFlow<B>,
) -> ControlFlow<B> {
    each_row(
        text,
        separator,
        |offset, cells| {
            if is_empty(cells) { ControlFlow::Continue(()) } else { visit(offset, cells) }
        },
    )
}

pub fn is_empty(cells: &[&str]) -> bool {
    cells.iter().all(|cell| cell.is_empty())
}

/// Calls `visit` with the offset and the trimmed cells of each row, even if all are empty. A blank line is no row.
pub fn each_row<B>(
    text: &str,
    separator: u8,
    mut visit: impl FnMut(usize, &[&str]) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    // Reading valid text from memory, with rows of any length, cannot fail.
    while reader.read_record(&mut record).unwrap_or(false) {
        let position = record.position().map_or(0, |position| position.byte() as usize);
        let line_ends = text.as_bytes()[position..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        // A run of spaces is one separator.
        let cells: Vec<&str> =
            record.iter().map(trimmed).filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        visit(position + line_ends, &cells)?;
    }
    ControlFlow::Continue(())
}

/// After ", " the reader no longer takes a quote for one, so such quotes are still on the cell.
fn trimmed(raw: &str) -> &str {
    let unquoted = || raw.trim().strip_prefix('"')?.strip_suffix('"');
    raw.starts_with(' ').then(unquoted).flatten().unwrap_or(raw).trim()
}

fn records_until(text: &str, separator: u8, is_enough: impl Fn(usize, usize) -> bool) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::new();
    let _ = each_record(text, separator, |offset, cells| {
        let line = match records.last() {
            Some(last) => last.line + text::line_of(&text[last.offset..], offset - last.offset) - 1,
            None => text::line_of(text, offset),
        };
        records.push(Record { line, offset, cells: cells.iter().map(|cell| cell.to_string()).collect() });
        if is_enough(records.len(), offset) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    records
}

/// Every row of a small file.
pub fn records(text: &str) -> Vec<Record> {
    all_records(text, separator(text))
}

/// Every row of a small file whose separator is known.
pub fn all_records(text: &str, separator: u8) -> Vec<Record> {
    records_until(text, separator, |_, _| false)
}

/// The first rows.
pub fn sample(text: &str, separator: u8, rows: usize) -> Vec<Record> {
    records_until(text, separator, |count, offset| count >= rows || offset >= SAMPLE_BYTES && count >= MIN_SAMPLE_ROWS)
}

/// The separator that gives the largest share of cells that are numbers or, without any numbers, the most cells. One
/// that gives every row as many cells goes before any that does not.
pub fn separator(text: &str) -> u8 {
    let mut samples = Vec::from(SEPARATORS.map(|separator| (separator, sample(text, separator, SNIFFED_ROWS))));
    let is_even = |(_, rows): &(u8, Vec<Record>)| {
        rows.len() > 1 && rows.iter().all(|row| row.cells.len() > 1 && row.cells.len() == rows[0].cells.len())
    };
    if samples.iter().any(is_even) {
        samples.retain(is_even);
    }
    let by_numbers = samples.iter().filter_map(|(separator, rows)| Some((*separator, numbers_per_thousand(rows)?)));
    let splits_later_rows = |rows: &[Record]| later(rows).iter().all(|row| row.cells.len() > 1);
    let by_cells = || {
        let candidates = samples.iter().filter(|(separator, rows)| *separator != b' ' && splits_later_rows(rows));
        candidates.map(|(separator, rows)| (*separator, rows.iter().map(|row| row.cells.len()).sum()))
    };
    let merit = |&(_, merit): &(u8, usize)| merit;
    let best = by_numbers.max_by_key(merit).or_else(|| by_cells().max_by_key(merit));
    best.map_or(b',', |(separator, _)| separator)
}

/// The second half of a sample, which is past any title and header.
pub fn later(rows: &[Record]) -> &[Record] {
    &rows[rows.len() / 2..]
}

/// `None` unless the rows are split, and some cell is a number.
fn numbers_per_thousand(rows: &[Record]) -> Option<usize> {
    let cells = || later(rows).iter().flat_map(|row| &row.cells).filter(|cell| !cell.is_empty());
    let count = cells().count();
    let numbers = cells().filter(|cell| is_number(cell)).count();
    (count > later(rows).len() && numbers > 0).then(|| 1000 * numbers / count)
}
