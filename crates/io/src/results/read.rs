//! Reading any detector's results.

use super::coco_ids::{self, Named};
use super::file_safe;
use crate::annotations::{Dataset, PhotoIndex, fddb_blocks, segmentation, uiuc_locations, voc_rect};
use crate::error::{At, ensure, quoted};
use crate::{Result, images, json, text};
use polycone_learn::Monitor;
use polycone_vision::boxes::{self, UNLABELLED};
use polycone_vision::masks::Mask;
use polycone_vision::{Detection, Rect};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
struct Line {
    file: String,
    page: Option<usize>,
    boxes: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    label: Option<String>,
    #[serde(rename = "box")]
    rect: [f64; 4],
    score: f64,
    mask: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct CocoResult {
    #[serde(default)]
    image_id: Value,
    file_name: Option<String>,
    category_id: Value,
    bbox: Option<[json::Number; 4]>,
    segmentation: Option<Box<RawValue>>,
    score: json::Number,
}

struct Reader<'a> {
    truth: &'a Dataset,
    index: PhotoIndex,
    /// The truth's classes, as the names of files spell them.
    classes: HashMap<String, String>,
    monitor: Monitor<'a>,
    found: Vec<Vec<Detection>>,
}

/// Each photo's detections, from a file in any of the formats or a folder of VOC files.
pub fn read(path: impl AsRef<Path>, truth: &Dataset, monitor: Monitor<'_>) -> Result<Vec<Vec<Detection>>> {
    let path = path.as_ref();
    let photos = truth.photos();
    let files = if path.is_dir() { result_files(path, monitor)? } else { vec![path.into()] };
    ensure!(!files.is_empty(), At::file(path), "it holds no result files");
    let mut reader = Reader {
        truth,
        index: PhotoIndex::new(photos.iter().map(|photo| Path::new(&photo.name))),
        classes: boxes::classes(photos).into_iter().map(|class| (file_safe(&class), class)).collect(),
        monitor,
        found: vec![Vec::new(); photos.len()],
    };
    for file in &files {
        let content = text::read(file, monitor)?;
        let mut lines = text::lines(&content).map(|(_, line)| line);
        match (lines.next().unwrap_or("[]"), lines.next().unwrap_or("")) {
            _ if content.trim().is_empty() => {}
            (first, _) if first.starts_with('[') => reader.coco(&content, file)?,
            (first, _) if first.starts_with('{') => reader.lines(&content, file)?,
            (_, second) if second.parse::<usize>().is_ok() => reader.fddb(&content, file)?,
            (first, _) if first.split_once(':').is_some_and(|(image, _)| image.trim().parse::<u32>().is_ok()) => {
                reader.uiuc(&content, file)?
            }
            _ => reader.voc(&content, file)?,
        }
    }
    Ok(reader.found)
}

fn result_files(folder: &Path, monitor: Monitor<'_>) -> Result<Vec<PathBuf>> {
    let (files, others): (_, Vec<PathBuf>) =
        images::files_under(folder)?.into_iter().partition(|file| images::extension(file) == "txt");
    images::account_for(&others, folder, monitor);
    Ok(files)
}

impl Reader<'_> {
    fn photo(&self, name: &str, at: At<'_>) -> Result<usize> {
        self.index.find(name).map(|found| found[0]).map_err(|cause| at.error(cause))
    }

    fn add(&mut self, photo: usize, label: &str, rect: Rect, score: f64, at: At<'_>) -> Result<&mut Detection> {
        ensure!(
            rect.w >= 0.0 && rect.h >= 0.0,
            at,
            "a box is inverted: its width is {} and its height {}",
            rect.w,
            rect.h
        );
        self.found[photo].push(Detection::new(label, rect, score));
        Ok(self.found[photo].last_mut().expect("one was added"))
    }

    /// The mask in a result's `segmentation`, if it has any.
    fn mask(&self, photo: usize, segmentation: Option<&RawValue>) -> Result<Option<Mask>, &'static str> {
        let outline = segmentation.map_or(Ok(None), segmentation::read)?;
        Ok(outline.map(|outline| outline.to_mask(self.truth.photos()[photo].size)))
    }

    fn lines(&mut self, content: &str, path: &Path) -> Result<()> {
        for (number, line) in text::lines(content) {
            let at = At::line(path, number);
            let line: Line = serde_json::from_str(line)
                .map_err(|cause| at.error(format!("it is not a line of polycone's detections: {cause}")))?;
            // The truth is that of a file's first page.
            if line.page > Some(1) {
                continue;
            }
            let photo = self.photo(&line.file, at)?;
            for Found { label, rect, score, mask } in line.boxes {
                let mask = self.mask(photo, mask.as_deref()).map_err(|cause| at.error(format!("a box {cause}")))?;
                self.add(photo, label.as_deref().unwrap_or(UNLABELLED), rect.into(), score, at)?.mask = mask;
            }
        }
        Ok(())
    }

    fn coco(&mut self, content: &str, path: &Path) -> Result<()> {
        let at = At::file(path);
        let results: Vec<CocoResult> = json::entries(&json::parse::<Vec<&RawValue>>(content, path)?, "entry", at)?;
        let named = results.iter().map(|own| Named { id: &own.image_id, file_name: own.file_name.as_deref() });
        let photos = coco_ids::photos(&named.collect::<Vec<_>>(), self.truth, &self.index, at, self.monitor)?;
        let labels: HashMap<String, &String> =
            self.truth.categories().iter().map(|(id, name)| (id.to_string(), name)).collect();
        for ((number, result), photo) in (1..).zip(results).zip(photos) {
            let unknown = |what: &str, id: &Value| at.error(format!("entry {number}: {what} {id} is not in the truth"));
            let label = labels
                .get(&json::text(&result.category_id))
                .ok_or_else(|| unknown("category_id", &result.category_id))?;
            let mask = self.mask(photo, result.segmentation.as_deref());
            let mask = mask.map_err(|cause| at.error(format!("entry {number} {cause}")))?;
            let of_mask = || mask.as_ref().map(|mask| mask.bounds().unwrap_or([0.0; 4].into()));
            let rect = result.bbox.map(|bbox| Rect::from(bbox.map(|value| value.0))).or_else(of_mask);
            let rect = rect.ok_or_else(|| at.error(format!("entry {number} has no bbox, nor a segmentation")))?;
            ensure!(rect.shorter() >= 0.0, at, "entry {number}: its box is inverted");
            self.add(photo, label, rect, result.score.0, at)?.mask = mask;
        }
        Ok(())
    }

    fn fddb(&mut self, content: &str, path: &Path) -> Result<()> {
        for ((line, name), rows) in fddb_blocks(content, path)? {
            let photo = self.photo(name, At::line(path, line))?;
            for (line, row) in rows {
                let [x, y, w, h, score] = row[..] else {
                    return Err(At::line(path, line).error("a detection needs left, top, width, height and a score"));
                };
                self.add(photo, UNLABELLED, Rect { x, y, w, h }, score, At::line(path, line))?;
            }
        }
        Ok(())
    }

    fn uiuc(&mut self, content: &str, path: &Path) -> Result<()> {
        for (line, name, rects) in uiuc_locations(content, path)? {
            let photo = self.photo(&name, At::line(path, line))?;
            rects
                .into_iter()
                .try_for_each(|rect| self.add(photo, UNLABELLED, rect, 0.0, At::line(path, line)).map(drop))?;
        }
        Ok(())
    }

    /// The class is what the file's name ends in, as in `comp4_det_test_car.txt`.
    fn voc(&mut self, content: &str, path: &Path) -> Result<()> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut endings = [0].into_iter().chain(stem.match_indices('_').map(|(at, _)| at + 1)).map(|at| &stem[at..]);
        let named = endings.find_map(|ending| self.classes.get(ending)).cloned();
        let label = named.unwrap_or_else(|| stem.rsplit('_').next().unwrap_or_default().into());
        for (number, line) in text::lines(content) {
            let at = At::line(path, number);
            let mut name = line;
            let mut values = [0.0; 5];
            for value in values.iter_mut().rev() {
                let (rest, word) = name
                    .rsplit_once([' ', '\t'])
                    .ok_or_else(|| at.error(format!("{} is not `image score xmin ymin xmax ymax`", quoted(line))))?;
                name = rest.trim_end();
                *value = text::number(word, "a value", at)?;
            }
            let [score, corners @ ..] = values;
            self.add(self.photo(name, at)?, &label, voc_rect(corners), score, at)?;
        }
        Ok(())
    }
}
