//! LIBSVM and SVMlight rows: `label [qid:n] index:value … [# comment]`, parsed in parallel.

use super::{Table, TableFormat, TableOptions};
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Result, text};
use polycone_learn::columns::frame::unusable;
use polycone_learn::columns::{Schema, dates, durations};
use polycone_learn::rows::MAX_WIDTH;
use polycone_learn::{Matrix, Monitor, Rows};
use rayon::prelude::*;
use std::borrow::Cow;
use std::path::Path;

/// The largest feature index, as in LIBLINEAR.
const MAX_INDEX: u64 = i32::MAX as u64;

/// The format is recognised from this many lines.
const SNIFFED_LINES: usize = 50;

/// Whether the line's only colons are those of times, and some word after its first has none.
fn has_time_among_cells(line: &str) -> bool {
    let words = || line.split('#').next().unwrap_or(line).split_whitespace();
    let is_time = |word: &str| dates::clock(word).is_some() || durations::parse(word).is_some();
    words().skip(1).any(|word| !word.contains(':')) && words().filter(|word| word.contains(':')).all(is_time)
}

/// Whether the first line is of names, one for each word of the next.
fn has_header(text: &str) -> bool {
    let mut lines = text::lines(text).map(|(_, line)| line);
    let (Some(first), Some(second)) = (lines.next(), lines.next()) else { return false };
    let count =
        |line: &str| if first.contains('\t') { line.split('\t').count() } else { line.split_whitespace().count() };
    first.starts_with(char::is_alphabetic) && !first.contains([':', '#']) && count(first) == count(second)
}

pub fn recognises(text: &str, path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let is_row = |line: &str| {
        let is_number = |word: &str| word.parse::<f64>().is_ok();
        let (label, rest) = first_word(line);
        // Cells that end in a date and a time look like a label and a pair.
        let has_cells = label.contains([',', ';', '|']) && !label.split(',').all(is_number);
        !has_cells
            && !has_time_among_cells(line)
            && [(label, false), (first_word(rest).0, is_number(label))].into_iter().any(|(word, labelled)| {
                let (index, value) = word.split_once(':').unwrap_or_default();
                (index.parse::<u64>().is_ok() || index.eq_ignore_ascii_case("qid")) && (labelled || is_number(value))
            })
    };
    // A title with a time of day in it must not decide, so most lines have to agree.
    let lines = text::lines(text).map(|(_, line)| line).filter(|line| !line.starts_with('#')).take(SNIFFED_LINES);
    let votes = lines.map(|line| if is_row(line) { 1 } else { -i32::from(line.contains([',', ';', '\t', ' '])) });
    (votes.sum::<i32>() > 0 && !has_header(text))
        || [".svm", ".libsvm", ".svmlight"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
}

/// The rows of one piece of the file.
#[derive(Default)]
struct Piece<'a> {
    ends: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
    labels: Vec<Cow<'a, str>>,
    queries: Vec<u64>,
    /// The offset in the piece of the first line with index 0.
    zero_at: Option<usize>,
    largest: u32,
}

/// One spelling for each number, so that `+1`, `1` and `1.0` are one class. Other labels stay as they are.
fn canonical(label: &str) -> Result<Cow<'_, str>, String> {
    let digits = label.strip_prefix('-').unwrap_or(label);
    if !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()) || label == "0" {
        return Ok(label.into());
    }
    match label.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((number + 0.0).to_string().into()),
        Ok(_) => Err(format!("the label {} is not a finite number", quoted(label))),
        Err(_) if label.contains(',') => {
            Err(format!("the row has several labels ({}), and one class a row is needed", quoted(label)))
        }
        Err(_) => Ok(label.into()),
    }
}

/// `index:value` at the start of `bytes`, and its length.
#[inline]
fn pair(bytes: &[u8]) -> Option<(u64, f32, usize)> {
    let mut index = 0u64;
    let mut digits = 0;
    while let Some(digit) = bytes.get(digits).map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10) {
        index = index.saturating_mul(10).saturating_add(digit.into());
        digits += 1;
    }
    let rest = bytes[digits..].strip_prefix(b":").filter(|_| digits > 0)?;
    let (value, length) = fast_float2::parse_partial(rest).ok()?;
    rest.get(length).is_none_or(u8::is_ascii_whitespace).then_some((index, value, digits + 1 + length))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_ascii_start()))
}

impl<'a> Piece<'a> {
    fn add(&mut self, line: &'a str, needs_label: bool, limit: u64) -> Result<(), String> {
        let (first, after_first) = first_word(line);
        let has_label = !first.contains(':');
        let label = if has_label { canonical(first) } else { Err("the row has no label".into()) };
        let mut rest = if has_label { after_first } else { line };
        match label {
            Ok(label) => self.labels.push(label),
            Err(cause) if needs_label => return Err(cause),
            Err(_) => {}
        }
        if rest.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("qid:")) {
            let query;
            (query, rest) = first_word(rest);
            let number = query[4..].parse::<u64>().or_else(|_| query[4..].parse::<i64>().map(|number| number as u64));
            self.queries
                .push(number.map_err(|_| format!("{} is not a whole number of at most 64 bits", quoted(query)))?);
        }
        let start = self.indices.len();
        let mut ascending = true;
        while !rest.is_empty() {
            let (index, value, length) =
                pair(rest.as_bytes()).ok_or_else(|| format!("{} is not index:value", quoted(first_word(rest).0)))?;
            if index > limit {
                return Err(format!("the index of {} is beyond the limit of {limit}", quoted(&rest[..length])));
            }
            if let Some(cause) = unusable(value) {
                return Err(format!("feature {index} {cause}: {}", quoted(&rest[..length])));
            }
            ascending &= self.indices[start..].last().is_none_or(|&last| last < index as u32);
            self.indices.push(index as u32);
            self.values.push(value);
            rest = rest[length..].trim_ascii_start();
        }
        if !ascending {
            self.sort_from(start)?;
        }
        self.largest = self.indices[start..].last().map_or(self.largest, |&last| last.max(self.largest));
        self.ends.push(self.indices.len());
        Ok(())
    }

    /// Puts the entries from `start` on in order.
    fn sort_from(&mut self, start: usize) -> Result<(), String> {
        let mut entries: Vec<(u32, f32)> = self.indices.drain(start..).zip(self.values.drain(start..)).collect();
        entries.sort_by_key(|&(index, _)| index);
        for (index, value) in entries {
            if self.indices[start..].last() == Some(&index) {
                return Err(format!("feature {index} is repeated"));
            }
            self.indices.push(index);
            self.values.push(value);
        }
        Ok(())
    }

    /// Fails with the offset of the bad line and the cause.
    fn parse(text: &'a str, needs_label: bool, limit: u64) -> Result<Self, (usize, String)> {
        let entries = memchr::memchr_iter(b':', text.as_bytes()).count();
        let mut piece =
            Self { indices: Vec::with_capacity(entries), values: Vec::with_capacity(entries), ..Self::default() };
        let mut offset = 0;
        for line in text.split_inclusive('\n') {
            let content = line[..memchr::memchr(b'#', line.as_bytes()).unwrap_or(line.len())].trim();
            let start = piece.indices.len();
            if !content.is_empty() {
                piece.add(content, needs_label, limit).map_err(|cause| (offset, cause))?;
                piece.zero_at = piece.zero_at.or((piece.indices.get(start) == Some(&0)).then_some(offset));
            }
            offset += line.len();
        }
        Ok(piece)
    }

    /// Each row's entries with an index below `end`.
    fn rows(&self, end: usize) -> impl Iterator<Item = (&[u32], &[f32])> {
        [0].iter().chain(&self.ends).zip(&self.ends).map(move |(&from, &to)| {
            let kept = if (self.largest as usize) < end {
                to
            } else {
                from + self.indices[from..to].partition_point(|&index| (index as usize) < end)
            };
            (&self.indices[from..kept], &self.values[from..kept])
        })
    }
}

pub fn table(text: String, path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Table> {
    let at = At::file(path);
    let parts = text::pieces(&text, false);
    let line = |offset: usize| At::line(path, text::line_of(&text, offset));
    let needs_label = !options.unlabelled && options.labels.is_none();
    let limit = if options.keep_empty_columns { MAX_WIDTH as u64 } else { MAX_INDEX };
    let parsed: Vec<_> = parts
        .par_iter()
        .map(|part| monitor.check().map(|()| Piece::parse(part.text, needs_label, limit)))
        .collect::<Result<_, _>>()?;
    let located = parsed
        .into_iter()
        .zip(&parts)
        .map(|(piece, part)| piece.map_err(|(offset, cause)| line(part.offset + offset).error(cause)));
    let pieces: Vec<Piece<'_>> = located.collect::<Result<_>>()?;
    let n: usize = pieces.iter().map(|piece| piece.ends.len()).sum();
    ensure!(n > 0, at, "it has no rows");

    let zero_at = pieces.iter().zip(&parts).find_map(|(piece, part)| Some(part.offset + piece.zero_at?));
    let given = options.zero_based.or(options.schema.as_ref().and_then(|schema| schema.zero_based));
    if let (Some(offset), Some(false)) = (zero_at, given) {
        return Err(line(offset).error_with_remedy(
            "it has index 0, but indices start at 1 here",
            polycone_learn::Remedy::ZeroBasedIndices,
        ));
    }
    if let (Some(offset), None) = (zero_at, given) {
        line(offset).note(monitor, Finding::ZeroBased);
    }
    let base = usize::from(!given.unwrap_or(zero_at.is_some()));
    let found = (pieces.iter().map(|piece| piece.largest).max().unwrap_or(0) as usize + 1).saturating_sub(base);
    let width = options.schema.as_ref().map_or(found, Schema::width);
    ensure!(width > 0, at, "no row has a feature");
    if found > width {
        at.note(monitor, Finding::FeaturesDropped { last: width + base - 1 });
    }

    let labels = pieces.iter().flat_map(|piece| &piece.labels);
    let labels = (labels.clone().count() == n).then(|| labels.collect());
    let queries = Some(pieces.iter().flat_map(|piece| &piece.queries).copied().collect::<Vec<_>>())
        .filter(|queries| queries.len() == n);
    let mut rows = assemble(pieces, n, width, base)?;
    let mut schema = Schema { width, zero_based: Some(base == 0), ..Schema::default() };
    if options.schema.is_none() && !options.keep_empty_columns {
        rows = schema.drop_empty_columns(rows)?;
        ensure!(rows.width() <= MAX_WIDTH, at, "it uses more than {MAX_WIDTH} features");
    }
    Ok(Table { labels, queries, ..Table::new(rows, schema, TableFormat::Libsvm) })
}

/// Joins the pieces: as dense rows where those take about as little memory, since they are faster.
fn assemble(pieces: Vec<Piece<'_>>, n: usize, width: usize, base: usize) -> Result<Matrix<'static>> {
    let entries: usize = pieces.iter().map(|piece| piece.values.len()).sum();
    if entries.saturating_mul(3) >= n.saturating_mul(width) {
        let mut values = vec![0.0; n * width];
        let mut rest = &mut values[..];
        let blocks: Vec<_> = pieces.iter().map(|piece| rest.split_off_mut(..piece.ends.len() * width)).collect();
        pieces.par_iter().zip(blocks).for_each(|(piece, block)| {
            for ((indices, values), row) in piece.rows(width + base).zip(block.unwrap_or_default().chunks_mut(width)) {
                indices.iter().zip(values).for_each(|(&index, &value)| row[index as usize - base] = value);
            }
        });
        return Ok(Matrix::dense(values, width)?);
    }
    let mut starts = vec![0];
    let mut columns = Vec::with_capacity(entries);
    let mut values = Vec::with_capacity(entries);
    for piece in pieces {
        for (row_indices, row_values) in piece.rows(width + base) {
            columns.extend(row_indices.iter().map(|index| index - base as u32));
            values.extend_from_slice(row_values);
            starts.push(values.len());
        }
    }
    Ok(Matrix::sparse(starts, columns, values, width)?)
}
