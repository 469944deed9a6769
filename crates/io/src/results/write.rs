//! Writing files of detections.

use super::{ResultFormat, file_safe};
use crate::annotations::{Dataset, voc_corners};
use crate::error::{At, quoted};
use crate::{Result, atomic, text};
use polycone_learn::Remedy;
use polycone_vision::boxes::{self, UNLABELLED};
use polycone_vision::{Detection, Rect};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::path::Path;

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
    let dataset = dataset.ok_or_else(lacking)?;
    // Of the categories that share a name, the first counts.
    let categories: HashMap<&str, i64> = dataset.categories().iter().rev().map(|(id, name)| (&name[..], *id)).collect();
    let only_category = categories.values().next().filter(|_| categories.len() == 1);
    let labels: HashSet<&String> = found.iter().flatten().map(|detection| &detection.label).collect();
    // Where each side has one class, the two are the same whatever they are called.
    let stand_in = match &boxes::classes(dataset.photos())[..] {
        [class] if labels.len() == 1 => categories.get(class.as_str()),
        _ => only_category,
    };
    let mut entries = Vec::new();
    for (image_id, found) in dataset.ids().zip(found) {
        for Detection { label, rect, score, mask, .. } in found {
            let unknown = || at.error(format!("the data set has no category {}", quoted(label)));
            let id = categories.get(label.as_str()).or(stand_in).ok_or_else(unknown)?;
            let mut entry = json!({ "image_id": image_id, "category_id": id, "bbox": rect, "score": score });
            if let Some(mask) = mask {
                entry["segmentation"] = json!(mask);
            }
            entries.push(entry);
        }
    }
    atomic::write(path, Value::from(entries).to_string().as_bytes())
}

fn write_fddb(path: &Path, names: &[String], found: &[Vec<Detection>], dataset: Option<&Dataset>) -> Result<()> {
    let mut text = String::new();
    for (photo, found) in found.iter().enumerate() {
        let bare_name = Path::new(&names[photo]).with_extension("").to_string_lossy().into_owned();
        let key = dataset.and_then(|dataset| dataset.key(photo)).unwrap_or(&bare_name);
        text += &format!("{}\n{}\n", text::one_line(key), found.len());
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
    for (name, found) in names.iter().map(|name| text::one_line(name)).zip(found) {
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
