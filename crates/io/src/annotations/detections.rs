//! polycone's own detections as labels: a line of JSON for each photo, with its size and its boxes.

use super::coco::segmentation;
use super::entry::{Context, Entry};
use super::finder::as_path;
use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, text};
use polycone_vision::Object;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::path::Path;

#[derive(Deserialize)]
struct Line {
    file: String,
    frame: Option<usize>,
    /// Of a file with several, from 1.
    page: Option<usize>,
    size: Option<[f64; 2]>,
    boxes: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    label: Option<String>,
    #[serde(rename = "box")]
    rect: [f64; 4],
    score: Option<f64>,
    #[serde(default)]
    ignore: bool,
    #[serde(default)]
    parts: serde_json::Map<String, serde_json::Value>,
    mask: Option<Box<RawValue>>,
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let min_score = context.options.min_score;
    let mut entries = Vec::new();
    let mut low_scores = 0;
    for (number, line) in text::lines(&text::read(path, context.monitor)?) {
        let at = At::line(path, number);
        let Line { file, frame, page, size, boxes } =
            serde_json::from_str(line).map_err(|cause| at.error(format!("it is not a line of detections: {cause}")))?;
        ensure!(frame.is_none(), at, "it is about a frame of a video; save the frames as photos, and detect in those");
        // Labels belong to a file's first page.
        if page.is_some_and(|page| page > 1) {
            continue;
        }
        // A path is as it was given to the detector, and so starts where that was run.
        let image = context.finder.at(&as_path(&file)).or_else(|| context.finder.named(path, &file));
        let mut entry = Entry::new(at, &file, image);
        entry.size = size;
        for Found { label, rect, score, ignore, parts, mask } in boxes {
            if score.zip(min_score).is_some_and(|(score, least)| score < least) {
                continue;
            }
            low_scores += usize::from(score.is_some_and(|score| score < 0.0));
            let outline = mask.as_deref().map_or(Ok(None), segmentation::read);
            let outline = outline.map_err(|cause| at.error(format!("a box {cause}")))?;
            let mut object = Object::new(label, rect).ignored(ignore).outlined(outline);
            let part = |(name, point)| serde_json::from_value(point).map(|point| (name, point));
            let parts: Result<_, _> = parts.into_iter().map(part).collect();
            object.parts = parts.map_err(|_| at.error("a part's place is not two numbers"))?;
            entry.add(object, at.line, "a box");
        }
        entries.push(entry);
    }
    if low_scores > 0 && min_score.is_none() {
        At::file(path).note(context.monitor, Finding::LowScores { count: low_scores });
    }
    Ok(entries)
}
