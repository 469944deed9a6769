//! The UIUC car set: crops to train on, and lines of `n: (row,column)` or `n: (row,column,width)` for the test scenes.

use super::crops;
use super::entry::{Context, Entry};
use crate::error::{At, quoted};
use crate::{Result, images, text};
use polycone_vision::{Object, Rect};
use std::path::Path;

const LABEL: &str = "car";

/// Each line's number, its image's name and its boxes. A car is 100 pixels wide unless stated, and 0.4 times as high.
pub fn locations(content: &str, path: &Path) -> Result<Vec<(usize, String, Vec<Rect>)>> {
    let line = |(number, line): (usize, &str)| {
        let at = At::line(path, number);
        let malformed = || at.error(format!("{} is not `n: (row,column)` or `n: (row,column,width)`", quoted(line)));
        let (image, places) =
            line.split_once(':').filter(|(image, _)| image.trim().parse::<u32>().is_ok()).ok_or_else(malformed)?;
        let place = |place: &str| {
            let values = place
                .trim()
                .strip_prefix('(')
                .and_then(|place| place.strip_suffix(')'))
                .ok_or_else(malformed)?
                .split(',');
            match values.map(|value| text::number(value, "a value", at)).collect::<Result<Vec<_>>>()?[..] {
                [y, x] => Ok(Rect { x, y, w: 100.0, h: 40.0 }),
                [y, x, w] => Ok(Rect { x, y, w, h: w * 2.0 / 5.0 }),
                _ => Err(malformed()),
            }
        };
        Ok((
            number,
            format!("test-{}.pgm", image.trim()),
            places.split_inclusive(')').map(place).collect::<Result<_>>()?,
        ))
    };
    text::lines(content).map(line).collect()
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let scaled = path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("scale"));
    let (folder, split) = if scaled { ("TestImages_Scale", "test-scale") } else { ("TestImages", "test") };
    let entry = |(line, name, rects): (usize, String, Vec<Rect>)| {
        let mut entry =
            Entry::new(At::line(path, line), &name, context.finder.named(path, &format!("{folder}/{name}")));
        entry.split = Some(split.into());
        rects.into_iter().for_each(|rect| entry.add(Object::new(Some(LABEL.into()), rect), Some(line), "the box"));
        entry
    };
    Ok(locations(&text::read(path, context.monitor)?, path)?.into_iter().map(entry).collect())
}

/// Adds the training crops, if the user gave the data set's folder.
pub fn with_crops(scenes: Vec<Entry>, context: &Context<'_>) -> Result<Vec<Entry>> {
    let mut entries = if context.input.is_dir() {
        crops::read(&images::list(context.input)?, context, Some(LABEL))
    } else {
        Vec::new()
    };
    entries.iter_mut().for_each(|entry| entry.split = Some("train".into()));
    entries.extend(scenes);
    Ok(entries)
}
