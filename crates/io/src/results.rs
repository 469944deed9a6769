//! Files of detections: polycone's JSON lines, and those of COCO, VOC, FDDB and UIUC.

use crate::annotations::{Dataset, PhotoIndex, fddb_blocks, uiuc_locations, voc_corners, voc_rect};
use crate::error::{At, ensure, quoted};
use crate::{Result, atomic, images, json, text};
use polycone_learn::{Monitor, Remedy};
use polycone_vision::boxes::{self, UNLABELLED};
use polycone_vision::{Detection, Rect};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// A format that detections can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ResultFormat {
    /// One JSON array, with the data set's ids.
    Coco,
    /// A folder with a text file a class.
    Voc,
    /// One text file, in the data set's order.
    Fddb,
}
polycone_learn::impl_names!(ResultFormat, "result format");

#[derive(Deserialize)]
struct Line {
    file: String,
    boxes: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    label: Option<String>,
    #[serde(rename = "box")]
    rect: [f64; 4],
    score: f64,
}

#[derive(Deserialize)]
struct CocoResult {
    image_id: Value,
    category_id: Value,
    bbox: [json::Number; 4],
    score: json::Number,
}

struct Reader<'a> {
    truth: &'a Dataset,
    index: PhotoIndex,
    found: Vec<Vec<Detection>>,
}

/// Each photo's detections, from a file in any of the formats or a folder of VOC files.
pub fn read(path: impl AsRef<Path>, truth: &Dataset, monitor: Monitor<'_>) -> Result<Vec<Vec<Detection>>> {
    let path = path.as_ref();
    let photos = truth.photos();
    let files = if path.is_dir() {
        images::files_under(path)?.into_iter().filter(|file| images::extension(file) == "txt").collect()
    } else {
        vec![path.into()]
    };
    ensure!(!files.is_empty(), At::file(path), "it holds no result files");
    let mut reader = Reader {
        truth,
        index: PhotoIndex::new(photos.iter().map(|photo| Path::new(&photo.name))),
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

impl Reader<'_> {
    fn photo(&self, name: &str, at: At<'_>) -> Result<usize> {
        self.index.find(name).map(|found| found[0]).map_err(|cause| at.error(cause))
    }

    fn add(&mut self, photo: usize, label: &str, rect: Rect, score: f64, at: At<'_>) -> Result<()> {
        ensure!(
            rect.w >= 0.0 && rect.h >= 0.0,
            at,
            "a box is inverted: its width is {} and its height {}",
            rect.w,
            rect.h
        );
        self.found[photo].push(Detection::new(label, rect, score));
        Ok(())
    }

    fn lines(&mut self, content: &str, path: &Path) -> Result<()> {
        for (number, line) in text::lines(content) {
            let at = At::line(path, number);
            let line: Line = serde_json::from_str(line)
                .map_err(|cause| at.error(format!("it is not a line of polycone's detections: {cause}")))?;
            let photo = self.photo(&line.file, at)?;
            line.boxes.into_iter().try_for_each(|found| {
                self.add(photo, found.label.as_deref().unwrap_or(UNLABELLED), found.rect.into(), found.score, at)
            })?;
        }
        Ok(())
    }

    fn coco(&mut self, content: &str, path: &Path) -> Result<()> {
        let at = At::file(path);
        let (ids, categories) = self.truth.ids();
        let photos: HashMap<String, usize> = ids.iter().map(json::text).zip(0..).collect();
        ensure!(
            photos.len() == ids.len(),
            at,
            "the truth joins several files whose image ids collide; give one file, or choose a split"
        );
        let labels: HashMap<String, &String> = categories.iter().map(|(id, name)| (id.to_string(), name)).collect();
        for (number, result) in
            (1..).zip(json::entries::<CocoResult>(&json::parse::<Vec<&RawValue>>(content, path)?, "entry", at)?)
        {
            let unknown = |what: &str, id: &Value| at.error(format!("entry {number}: {what} {id} is not in the truth"));
            let photo =
                photos.get(&json::text(&result.image_id)).ok_or_else(|| unknown("image_id", &result.image_id))?;
            let label = labels
                .get(&json::text(&result.category_id))
                .ok_or_else(|| unknown("category_id", &result.category_id))?;
            let rect = Rect::from(result.bbox.map(|value| value.0));
            ensure!(rect.shorter() >= 0.0, at, "entry {number}: its box is inverted");
            self.add(*photo, label, rect, result.score.0, at)?;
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
            rects.into_iter().try_for_each(|rect| self.add(photo, UNLABELLED, rect, 0.0, At::line(path, line)))?;
        }
        Ok(())
    }

    /// The class is what the file's name ends in, as in `comp4_det_test_car.txt`.
    fn voc(&mut self, content: &str, path: &Path) -> Result<()> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let named = boxes::classes(self.truth.photos())
            .into_iter()
            .filter(|class| stem == file_safe(class) || stem.ends_with(&format!("_{}", file_safe(class))));
        let label = named.max_by_key(String::len).unwrap_or_else(|| stem.rsplit('_').next().unwrap_or_default().into());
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

/// A label as part of a file's name: whatever could leave the folder or trouble a file system is written as `%XX`.
fn file_safe(label: &str) -> String {
    label
        .chars()
        .map(|letter| {
            if letter.is_control() || "/\\:*?\"<>|%".contains(letter) {
                format!("%{:02X}", letter as u32)
            } else {
                letter.into()
            }
        })
        .collect()
}

/// Writes the detections of the images called `names`, atomically. COCO needs the `dataset` that they are the photos
/// of.
pub fn write(
    path: impl AsRef<Path>,
    format: ResultFormat,
    names: &[String],
    found: &[Vec<Detection>],
    dataset: Option<&Dataset>,
) -> Result<()> {
    let path = path.as_ref();
    match format {
        ResultFormat::Coco => write_coco(path, found, dataset),
        ResultFormat::Fddb => write_fddb(path, names, found, dataset),
        ResultFormat::Voc => write_voc(path, names, found),
    }
}

fn write_coco(path: &Path, found: &[Vec<Detection>], dataset: Option<&Dataset>) -> Result<()> {
    let at = At::file(path);
    let lacking = || at.error_with_remedy("COCO results carry the ids of a data set", Remedy::GiveDataset);
    let (ids, categories) = dataset.ok_or_else(lacking)?.ids();
    let mut entries = Vec::new();
    for (image_id, found) in ids.iter().zip(found) {
        for Detection { label, rect, score, .. } in found {
            let category = categories.iter().find(|(_, name)| name == label || categories.len() == 1);
            let (id, _) =
                category.ok_or_else(|| at.error(format!("the data set has no category {}", quoted(label))))?;
            entries.push(json!({ "image_id": image_id, "category_id": id, "bbox": rect, "score": score }));
        }
    }
    atomic::write(path, Value::from(entries).to_string().as_bytes())
}

fn write_fddb(path: &Path, names: &[String], found: &[Vec<Detection>], dataset: Option<&Dataset>) -> Result<()> {
    let mut text = String::new();
    for (photo, found) in found.iter().enumerate() {
        let bare_name = Path::new(&names[photo]).with_extension("").to_string_lossy().into_owned();
        let key = dataset.and_then(|dataset| dataset.key(photo)).unwrap_or(&bare_name);
        text += &format!("{key}\n{}\n", found.len());
        for Detection { rect: Rect { x, y, w, h }, score, .. } in found {
            text += &format!("{x} {y} {w} {h} {score}\n");
        }
    }
    atomic::write(path, text.as_bytes())
}

/// Photos go by their stems, as in VOC's own files, unless two share one.
fn write_voc(path: &Path, names: &[String], found: &[Vec<Detection>]) -> Result<()> {
    let stem = |name: &String| Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let stems: Vec<String> = names.iter().map(stem).collect();
    let are_distinct = stems.iter().collect::<HashSet<_>>().len() == stems.len();
    let names = if are_distinct { &stems } else { names };
    let mut texts = HashMap::<&str, String>::new();
    for (name, found) in names.iter().zip(found) {
        for Detection { label, rect, score, .. } in found {
            let [xmin, ymin, xmax, ymax] = voc_corners(*rect);
            *texts.entry(label).or_default() += &format!("{name} {score} {xmin} {ymin} {xmax} {ymax}\n");
        }
    }
    if texts.is_empty() {
        texts.insert(UNLABELLED, String::new());
    }
    atomic::write_folder(path, |folder| {
        for (label, text) in &texts {
            atomic::write(&folder.join(format!("det_{}.txt", file_safe(label))), text.as_bytes())?;
        }
        Ok(())
    })
}
