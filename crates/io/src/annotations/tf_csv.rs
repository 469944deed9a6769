//! The CSV of TensorFlow's detection tutorials: a row a box. Its corners are copied from VOC files, and count as theirs do.

use super::entry::{Context, Entry};
use super::voc;
use crate::error::{At, ensure};
use crate::tables::csv_layout::each_record;
use crate::{Result, text};
use polycone_vision::Object;
use std::collections::HashMap;
use std::path::Path;

/// The columns, each with the other names that it goes by. The first five are required.
const COLUMNS: [&[&str]; 8] = [
    &["filename", "file", "image", "file_name", "path"],
    &["xmin"],
    &["ymin"],
    &["xmax"],
    &["ymax"],
    &["class", "label", "name"],
    &["width"],
    &["height"],
];

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = text::read(path, context.monitor)?;
    let header = content.lines().find(|line| line.to_lowercase().contains("xmin")).unwrap_or("");
    let separator = b",;\t|"
        .iter()
        .copied()
        .max_by_key(|&mark| header.bytes().filter(|&byte| byte == mark).count())
        .unwrap_or(b',');
    let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
    each_record(&content, separator, |offset, cells| {
        (line, counted) = (line + text::line_of(&content[counted..], offset - counted) - 1, offset);
        rows.push((line, cells.iter().map(|cell| cell.to_string()).collect::<Vec<_>>()));
        true
    });
    let find = |cells: &[String]| {
        COLUMNS.map(|names| names.iter().find_map(|name| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name))))
    };
    let start = rows.iter().position(|row| find(&row.1)[..5].iter().all(Option::is_some));
    let start =
        start.ok_or_else(|| At::file(path).error("no row names the columns filename, xmin, ymin, xmax and ymax"))?;
    if start > 0 {
        At::file(path).note(context.monitor, format!("{start} line(s) above the header were skipped"));
    }
    let (columns, width) = (find(&rows[start].1), rows[start].1.len());
    let (mut entries, mut places) = (Vec::<Entry>::new(), HashMap::new());
    for (line, cells) in &rows[start + 1..] {
        let at = At::line(path, *line);
        let ragged = columns.iter().flatten().any(|&column| column >= cells.len())
            || cells.iter().skip(width).any(|cell| !cell.is_empty());
        ensure!(!ragged, at, "the row has {} cells, and the header has {width}", cells.len());
        let cell = |k: usize| columns[k].map_or("", |column| cells[column].as_str());
        // A comma is a decimal mark unless three digits follow it; that could be thousands, and is refused.
        let number = |k: usize| {
            text::number(
                &if cell(k).rsplit_once(',').is_some_and(|(_, end)| end.len() != 3) {
                    cell(k).replace(',', ".")
                } else {
                    cell(k).into()
                },
                COLUMNS[k][0],
                at,
            )
        };
        let place = *places.entry(cell(0)).or_insert(entries.len());
        if place == entries.len() {
            entries.push(Entry::new(at, cell(0), context.finder.named(path, cell(0))));
            entries[place].size = number(6).ok().zip(number(7).ok()).map(Into::into);
        }
        // A row without corners lists an image without objects.
        if (1..5).any(|k| !cell(k).is_empty()) {
            let corners = [number(1)?, number(2)?, number(3)?, number(4)?];
            ensure!(
                corners[2] > 1.0 || corners[2].fract() == 0.0,
                at,
                "its corners look like fractions of the image, and must be pixels"
            );
            entries[place].add(
                Object::new(Some(cell(5).to_string()).filter(|label| !label.is_empty()), voc::rect(corners)),
                at.1,
                "the box",
            );
        }
    }
    Ok(entries)
}
