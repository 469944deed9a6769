//! Format 1 of the labels.
//!
//! **The name and meaning of every field here are the file format.** It is COCO, whose `images` and `annotations` are
//! those of the finished photos. All the others are in the same form under `set_aside`, where no other reader looks.

use super::labels::{Class, Fingerprint, OwnLabels, Record};
use crate::annotations::coco::segmentation;
use crate::annotations::outlines;
use crate::annotations::split::WRITTEN;
use crate::error::{At, ensure};
use crate::{Result, json};
use polycone_vision::Object;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

const FORMAT: u32 = 1;
/// The flag of a keypoint that is labelled.
const VISIBLE: f64 = 2.0;

#[derive(Default, Serialize, Deserialize)]
struct Info {
    #[serde(default)]
    polycone_labels: u32,
    #[serde(default)]
    saves: u64,
}

#[derive(Deserialize)]
struct Head {
    #[serde(default)]
    info: Info,
}

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(default)]
    info: Info,
    categories: Vec<Category>,
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    #[serde(default)]
    set_aside: Section,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    polycone_renames: Vec<[String; 2]>,
}

#[derive(Default, Serialize, Deserialize)]
struct Section {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
}

#[derive(Serialize, Deserialize)]
struct Category {
    id: i64,
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keypoints: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Image {
    id: usize,
    file_name: String,
    width: usize,
    height: usize,
    /// Only for one that is set aside, which may be finished if its file was missing, broken or changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    finished: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dropped: Vec<[f64; 4]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    polycone_split: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    polycone_file: Option<ImageFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    polycone_source: Option<u32>,
    #[serde(default, skip_serializing_if = "is_zero")]
    polycone_edited: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    polycone_renamings: u64,
}

/// A photo's [`Fingerprint`].
#[derive(Serialize, Deserialize)]
struct ImageFile {
    bytes: u64,
    crc: u32,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Serialize, Deserialize)]
struct Annotation {
    id: usize,
    image_id: usize,
    category_id: i64,
    bbox: [f64; 4],
    #[serde(default)]
    area: f64,
    #[serde(default)]
    iscrowd: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keypoints: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    segmentation: Option<Box<RawValue>>,
}

fn categories(labels: &OwnLabels) -> Vec<Category> {
    let category = |class: &Class| Category { id: class.id, name: class.name.clone(), keypoints: Vec::new() };
    let mut categories: Vec<Category> = labels.classes.iter().map(category).collect();
    for object in labels.records.values().flat_map(|record| &record.objects) {
        for (part, _) in &object.parts {
            let own = categories.iter_mut().find(|category| category.name == object.class());
            if let Some(own) = own.filter(|own| !own.keypoints.contains(part)) {
                own.keypoints.push(part.clone());
            }
        }
    }
    categories
}

fn annotation(id: usize, image_id: usize, category: &Category, object: &Object) -> Annotation {
    let keypoint = |wanted: &String| match object.parts.iter().find(|(name, _)| name == wanted) {
        Some(&(_, [x, y])) => [x, y, VISIBLE],
        None => [0.0; 3],
    };
    Annotation {
        id,
        image_id,
        category_id: category.id,
        bbox: object.rect.into(),
        area: object.outline.as_ref().map_or(object.rect.area(), |outline| outline.area()),
        iscrowd: object.ignore.into(),
        keypoints: category.keypoints.iter().flat_map(keypoint).collect(),
        segmentation: object.outline.as_ref().and_then(|outline| to_raw_value(&segmentation::to_json(outline)).ok()),
    }
}

pub fn write(labels: &OwnLabels, saves: u64, is_finished: impl Fn(&str) -> bool) -> Vec<u8> {
    let categories = categories(labels);
    let by_name: HashMap<&str, &Category> = categories.iter().map(|own| (own.name.as_str(), own)).collect();
    let [mut main, mut set_aside] = [(); 2].map(|()| Section::default());
    let mut boxes = 0;
    for (id, (name, record)) in (1..).zip(&labels.records) {
        let is_main = is_finished(name);
        let section = if is_main { &mut main } else { &mut set_aside };
        section.images.push(Image {
            id,
            file_name: name.clone(),
            width: record.size[0],
            height: record.size[1],
            finished: (!is_main).then_some(record.finished),
            dropped: record.dropped.iter().map(|&rect| rect.into()).collect(),
            polycone_split: record.split.map(String::from),
            polycone_file: record.fingerprint.map(|Fingerprint { bytes, crc }| ImageFile { bytes, crc }),
            polycone_source: record.source,
            polycone_edited: record.edited,
            polycone_renamings: record.renamings,
        });
        for object in &record.objects {
            boxes += 1;
            section.annotations.push(annotation(boxes, id, by_name[object.class()], object));
        }
    }
    let Section { images, annotations } = main;
    let info = Info { polycone_labels: FORMAT, saves };
    let file = File { info, categories, images, annotations, set_aside, polycone_renames: labels.renames.clone() };
    serde_json::to_vec(&file).expect("every key is text")
}

/// The labels, and how often they have been saved.
pub fn read(content: &str, path: &Path) -> Result<(OwnLabels, u64)> {
    let at = At::file(path);
    let format = json::parse::<Head>(content, path)?.info.polycone_labels;
    ensure!(format <= FORMAT, at, "these labels are in format {format}, and this polycone knows {FORMAT}; upgrade it");
    let File { info, categories, images, annotations, set_aside, polycone_renames: renames } =
        json::parse(content, path)?;

    let mut records = HashMap::new();
    for image in images.into_iter().chain(set_aside.images) {
        let record = Record {
            size: [image.width, image.height],
            objects: Vec::new(),
            dropped: image.dropped.into_iter().map(Into::into).collect(),
            finished: image.finished.unwrap_or(true),
            split: WRITTEN.into_iter().find(|&split| Some(split) == image.polycone_split.as_deref()),
            edited: image.polycone_edited,
            renamings: image.polycone_renamings,
            source: image.polycone_source,
            fingerprint: image.polycone_file.map(|ImageFile { bytes, crc }| Fingerprint { bytes, crc }),
            was_unusable: image.finished == Some(true),
        };
        let id = image.id;
        ensure!(records.insert(id, (image.file_name, record)).is_none(), at, "the image id {id} is used twice");
    }
    let by_id: HashMap<i64, &Category> = categories.iter().map(|own| (own.id, own)).collect();
    for Annotation { id, image_id, category_id, bbox, iscrowd, keypoints, segmentation, .. } in
        annotations.into_iter().chain(set_aside.annotations)
    {
        let Some(((_, record), category)) = records.get_mut(&image_id).zip(by_id.get(&category_id)) else {
            return Err(at.error(format!("the annotation with the id {id} has an unknown image or category")));
        };
        let outline = segmentation.as_deref().map_or(Ok(None), segmentation::read);
        let outline = outline.map_err(|cause| at.error(format!("the annotation with the id {id} {cause}")))?;
        let outline = outline.and_then(|outline| outlines::usable(outline.into()).0);
        let mut object = Object::new(Some(category.name.clone()), bbox).ignored(iscrowd != 0);
        object.outline = outline;
        let points = category.keypoints.iter().zip(keypoints.as_chunks().0).filter(|(_, [_, _, flag])| *flag > 0.0);
        object.parts = points.map(|(name, &[x, y, _])| (name.clone(), [x, y])).collect();
        record.objects.push(object);
    }

    let classes = categories.into_iter().map(|Category { id, name, .. }| Class { id, name }).collect();
    let mut labels = OwnLabels { classes, renames, ..OwnLabels::default() };
    for (name, record) in records.into_values() {
        ensure!(!labels.records.contains_key(&name), at, "the photo {name:?} is listed twice");
        labels.records.insert(name, Arc::new(record));
    }
    Ok((labels, info.saves))
}
