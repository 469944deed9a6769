//! The CSV of TensorFlow's detection tutorials: a row a box. Its corners count as VOC's do, whose files they come from.

use super::entry::{Context, Entry};
use super::{ignored, voc};
use crate::delimited::{self, Record};
use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, numerals, text};
use polycone_learn::columns::numerals::{LoneComma, Mark};
use polycone_vision::Object;
use std::collections::HashMap;
use std::path::Path;

const CORNERS: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// Where each column is.
struct Columns {
    file: usize,
    corners: [usize; 4],
    class: Option<usize>,
    size: [Option<usize>; 2],
    /// The columns that mark a box as ignored, with their names.
    flags: Vec<(usize, String)>,
    /// The number of cells in the header.
    count: usize,
}

impl Columns {
    /// `None` unless this row is the header.
    fn named_by(row: &Record) -> Option<Self> {
        let find = |name: &str| row.cells.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        let [xmin, ymin, xmax, ymax] = CORNERS.map(find);
        Some(Self {
            file: ["filename", "file", "image", "file_name", "path"].into_iter().find_map(find)?,
            corners: [xmin?, ymin?, xmax?, ymax?],
            class: ["class", "label", "name"].into_iter().find_map(find),
            size: ["width", "height"].map(find),
            flags: row.cells.iter().cloned().enumerate().filter(|(_, name)| ignored::is_flag(name)).collect(),
            count: row.cells.len(),
        })
    }

    fn fit(&self, row: &Record) -> bool {
        let optional = self.size.into_iter().chain([self.class]).flatten();
        let has_all = optional.chain(self.corners).chain([self.file]).all(|column| column < row.cells.len());
        has_all && row.cells.iter().skip(self.count).all(String::is_empty)
    }

    /// `None` for a row without corners, which lists an image without objects.
    fn object(&self, row: &Record, mark: Mark, at: At<'_>) -> Result<Option<Object>> {
        if self.corners.iter().all(|&column| row.cell(column).is_empty()) {
            return Ok(None);
        }
        let corner = |k: usize| numerals::number(mark, row.cell(self.corners[k]), CORNERS[k], at);
        let corners @ [_, _, xmax, _] = [corner(0)?, corner(1)?, corner(2)?, corner(3)?];
        let are_pixels = xmax > 1.0 || xmax.fract() == 0.0;
        ensure!(are_pixels, at, "its corners look like fractions of the image, and must be pixels");
        let label = self.class.map(|column| row.cell(column).to_string()).filter(|label| !label.is_empty());
        let flags = self.flags.iter().filter_map(|(column, name)| Some((name, row.cells.get(*column)?)));
        Ok(Some(Object::new(label, voc::rect(corners)).ignored(ignored::is_flagged(flags, at)?)))
    }
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let records = delimited::records(&text::read(path, context.monitor)?);
    let header = records.iter().enumerate().find_map(|(k, row)| Some((k, Columns::named_by(row)?)));
    let Some((lines_above, columns)) = header else {
        return Err(At::file(path).error("no row names the columns filename, xmin, ymin, xmax and ymax"));
    };
    if lines_above > 0 {
        At::file(path).note(context.monitor, Finding::LinesAboveHeader { count: lines_above });
    }
    let rows = &records[lines_above + 1..];
    let corners = rows.iter().flat_map(|row| columns.corners.map(|column| (row.line, row.cell(column))));
    let mark = numerals::decimal_mark(corners, LoneComma::IsRefused, path)?;

    let mut entries: Vec<Entry> = Vec::new();
    let mut positions = HashMap::new();
    for row in rows {
        let at = At::line(path, row.line);
        ensure!(columns.fit(row), at, "the row has {} cells, and the header has {}", row.cells.len(), columns.count);
        let name = row.cell(columns.file);
        let position = *positions.entry(name).or_insert_with(|| {
            let mut entry = Entry::new(at, name, context.finder.named(path, name));
            let [width, height] =
                columns.size.map(|column| numerals::number(mark, row.cell(column?), "a side", at).ok());
            entry.size = width.zip(height).map(Into::into);
            entries.push(entry);
            entries.len() - 1
        });
        if let Some(object) = entries[position].attempt(columns.object(row, mark, at))?.flatten() {
            entries[position].add(object, at.line, "the box");
        }
    }
    Ok(entries)
}
