//! PASCAL 1.00 text, as INRIA and Penn-Fudan have it. A comment says what the top-left pixel is called.

use super::entry::{Context, Entry};
use crate::error::{At, ensure};
use crate::{Result, text};
use polycone_vision::Object;
use std::path::Path;

/// The numbers after the line's last colon.
fn numbers<const N: usize>(line: &str, at: At<'_>) -> Result<[f64; N]> {
    let values =
        line.rsplit(':').next().unwrap_or("").split(|letter: char| "(),xX".contains(letter) || letter.is_whitespace());
    let values = values
        .filter(|word| !["", "-"].contains(word))
        .map(|word| text::number(word, "a value", at))
        .collect::<Result<Vec<_>>>()?;
    values
        .try_into()
        .map_err(|found: Vec<f64>| at.error(format!("the line has {} numbers where {N} are needed", found.len())))
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    // Latin-1 is this format's usual encoding, and not worth a note a file.
    let content = text::read(path, context.monitor.muted())?;
    let starting = |start: &'static str| {
        text::lines(&content)
            .filter(move |(_, line)| line.trim_start_matches(['#', ' ']).to_lowercase().starts_with(start))
    };
    let name = starting("image filename").next().and_then(|(_, line)| line.split('"').nth(1));
    ensure!(
        name.is_some() || starting("bounding box").next().is_some(),
        At::file(path),
        "it names no image and has no boxes"
    );
    let image = name.and_then(|name| context.finder.named(path, name)).or_else(|| context.finder.beside(path));
    let mut entry = Entry::new(At::file(path), name.unwrap_or_default(), image);
    entry.size =
        starting("image size").next().and_then(|(_, line)| numbers(line, At::file(path)).ok()).map(|[w, h, _]| [w, h]);
    let [left, top] = starting("top left pixel")
        .next()
        .map_or(Ok([1.0; 2]), |(number, line)| numbers(line, At::line(path, number)))?;
    for (number, line) in starting("bounding box for object").filter(|(_, line)| !line.starts_with('#')) {
        let Some([xmin, ymin, xmax, ymax]) = entry.attempt(numbers(line, At::line(path, number)))? else { continue };
        let rect = [xmin - left, ymin - top, xmax - xmin + 1.0, ymax - ymin + 1.0];
        entry.add(Object::new(line.split('"').nth(1).map(String::from), rect), Some(number), "the box");
    }
    Ok(vec![entry])
}
