//! FDDB's lists: a path without its extension, a count, and that many lines of numbers.

use super::entry::{Context, Entry};
use crate::error::{At, quoted};
use crate::{Result, text};
use polycone_vision::Ellipse;
use polycone_vision::Object;
use std::path::Path;

/// One image's name, with its line, and each of its rows of numbers, with theirs.
pub type Block<'a> = ((usize, &'a str), Vec<(usize, Vec<f64>)>);

pub fn blocks<'a>(content: &'a str, path: &Path) -> Result<Vec<Block<'a>>> {
    let mut lines = text::lines(content);
    let mut blocks = Vec::new();
    while let Some(name) = lines.next() {
        let mut next = || {
            lines.next().ok_or_else(|| {
                At::line(path, name.0).error(format!("the file ends before the rows of {} do", quoted(name.1)))
            })
        };
        let (line, count) = next()?;
        let count: usize = count
            .parse()
            .map_err(|_| At::line(path, line).error(format!("{} is not a count of faces", quoted(count))))?;
        let row = |_| {
            let (line, row) = next()?;
            Ok((
                line,
                row.split_whitespace()
                    .map(|word| text::number(word, "a value", At::line(path, line)))
                    .collect::<Result<_>>()?,
            ))
        };
        blocks.push((name, (0..count).map(row).collect::<Result<_>>()?));
    }
    Ok(blocks)
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let entry = |((line, name), rows): Block<'_>| {
        let mut entry = Entry::new(
            At::line(path, line),
            name,
            context.finder.named(path, &format!("{name}.jpg")).or_else(|| context.finder.named(path, name)),
        );
        entry.key = Some(name.into());
        for (line, row) in rows {
            if !(5..=6).contains(&row.len()) {
                entry.refuse(Some(line), "an ellipse needs two radii, an angle and a centre".into());
                continue;
            }
            let ellipse = Ellipse { radii: [row[0], row[1]], angle: row[2], centre: [row[3], row[4]] };
            let mut object = Object::new(None, ellipse.bounds());
            object.ellipse = Some(ellipse);
            if row[0].min(row[1]) > 0.0 {
                entry.add(object, Some(line), "the ellipse")
            } else {
                entry.refuse(Some(line), "the ellipse is empty: its radii must be positive".into())
            }
        }
        entry
    };
    Ok(blocks(&text::read(path, context.monitor)?, path)?.into_iter().map(entry).collect())
}
