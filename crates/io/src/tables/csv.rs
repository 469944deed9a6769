//! CSV and TSV as spreadsheets save them, parsed in parallel once the layout is known.

use super::csv_layout::{Layout, each_record, separator};
use super::numerals::{self, Evidence, Mark};
use super::{Table, TableFormat, TableOptions, unusable};
use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use polycone_learn::{Matrix, Monitor};
use rayon::prelude::*;
use std::path::Path;

/// The rows of one piece of the file.
#[derive(Default)]
struct Piece {
    values: Vec<f32>,
    labels: Vec<String>,
    weights: Vec<f32>,
    rows: usize,
}

impl Piece {
    fn add(&mut self, cells: &[&str], layout: &Layout, mark: Mark, needs_label: bool) -> Result<(), String> {
        let cell = |column: usize| cells.get(column).copied().unwrap_or("");
        let needed = (0..layout.width).rfind(|column| !layout.empty.contains(column)).map_or(0, |last| last + 1);
        if cells.len() < needed || cells.iter().skip(layout.width).any(|cell| !cell.is_empty()) {
            return Err(format!("the row has {} cells, and the others have {}", cells.len(), layout.width));
        }
        if let Some(&column) = layout.empty.iter().find(|&&column| !cell(column).is_empty()) {
            return Err(format!("column {} has a value here, but is empty in the first rows", layout.name(column)));
        }
        let number = |column: usize| match numerals::parse(cell(column), mark) {
            Some(value) => unusable(value).map_or(Ok(value), |cause| {
                Err(format!("column {} {cause}: {}", layout.name(column), quoted(cell(column))))
            }),
            None if cell(column).is_empty() => Err(format!("column {} is empty", layout.name(column))),
            None => Err(format!(
                "column {} is {}, which is not a number; mend the cell, or leave the column out with --ignore",
                layout.name(column),
                quoted(cell(column))
            )),
        };
        for &column in &layout.features {
            self.values.push(number(column)?);
        }
        self.weights.extend(layout.weight.map(number).transpose()?);
        match layout.label {
            Some(column) if !cell(column).is_empty() => self.labels.push(cell(column).into()),
            Some(column) if needs_label => return Err(format!("the label, column {}, is empty", layout.name(column))),
            _ => {}
        }
        self.rows += 1;
        Ok(())
    }
}

pub fn table(text: &str, path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Table> {
    let (separator, sample) = separator(text);
    let layout = Layout::new(text, &sample, path, options, monitor)?;
    let (body, line) =
        (&text[layout.start..], |offset: usize| At::line(path, text::line_of(text, layout.start + offset)));
    let parts = text::pieces(body, true);

    let mut evidence = Evidence::default();
    if body.contains(if separator == b',' { '"' } else { ',' }) {
        let gather = |&(start, part): &(usize, &str)| {
            let mut evidence = Evidence::default();
            each_record(part, separator, |offset, cells| {
                layout
                    .features
                    .iter()
                    .chain(&layout.weight)
                    .filter_map(|&column| cells.get(column))
                    .for_each(|cell| evidence.add(cell, start + offset));
                true
            });
            evidence
        };
        evidence = parts.par_iter().map(gather).reduce(Evidence::default, Evidence::and);
    }
    let mark = evidence.mark(separator == b';').map_err(|(offset, cause)| line(offset).error(cause))?;
    if let Some((offset, cell)) = &evidence.either[usize::from(mark == Mark::Point)] {
        line(*offset)
            .note(monitor, format!("{} was read as thousands, going by the file's other numbers", quoted(cell)));
    }

    let parse = |&(start, part): &(usize, &str)| {
        monitor.check()?;
        let (mut piece, mut failure) = (Piece::default(), None);
        each_record(part, separator, |offset, cells| {
            failure = piece
                .add(cells, &layout, mark, !options.unlabelled)
                .err()
                .map(|cause| line(start + offset).error(cause));
            failure.is_none()
        });
        failure.map_or(Ok(piece), Err)
    };
    let pieces: Vec<Piece> = parts.par_iter().map(parse).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
    let n: usize = pieces.iter().map(|piece| piece.rows).sum();
    let labels = pieces.iter().flat_map(|piece| &piece.labels);
    let is_summary = |label: &&String| {
        ["total", "totals", "grand total", "sum", "mean", "average"].contains(&label.to_lowercase().as_str())
    };
    if let Some(last) = labels.clone().next_back().filter(is_summary).filter(|_| !options.unlabelled && n > 3) {
        let at =
            line(body.trim_end_matches(|letter: char| letter.is_whitespace() || letter == char::from(separator)).len());
        ensure!(
            labels.clone().filter(|label| *label == last).count() > 1,
            at,
            "the last row, {last:?}, looks like a summary of the others; remove it"
        );
    }
    let blank = body
        .trim_end()
        .lines()
        .filter(|line| line.bytes().all(|byte| byte == separator || b" \"\r".contains(&byte)))
        .count();
    if blank > 0 {
        At::file(path).note(monitor, format!("{blank} empty row(s) were skipped"));
    }
    let width = layout.features.len();
    for (j, &column) in layout.features.iter().enumerate().filter(|_| options.schema.is_none() && n >= 10 && width > 1)
    {
        let values = || pieces.iter().flat_map(|piece| piece.values.iter().skip(j).step_by(width));
        if values().is_sorted_by(|a, b| a < b) && values().all(|value| value.fract() == 0.0) {
            let name = layout.name(column);
            At::file(path).note(
                monitor,
                format!("column {name} only counts upwards; if it is an id, leave it out with --ignore"),
            );
        }
    }
    Ok(Table {
        labels: (labels.clone().count() == n).then(|| labels.collect()),
        weights: layout.weight.map(|_| pieces.iter().flat_map(|piece| &piece.weights).copied().collect()),
        rows: Matrix::dense(
            pieces.into_iter().flat_map(|piece| piece.values).collect::<Vec<_>>(),
            layout.features.len(),
        )?,
        queries: None,
        schema: layout.schema(At::file(path), if options.schema.is_some() { monitor.muted() } else { monitor }),
        format: TableFormat::Csv,
    })
}
