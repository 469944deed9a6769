//! COCO JSON. Ids are arbitrary, and crowds are ignored boxes.

use super::Dataset;
use super::entry::{Context, Entry};
use crate::error::{At, ensure};
use crate::{Result, json, text};
use polycone_vision::Object;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

/// The flag of a keypoint that is labelled and can be seen.
const VISIBLE: f64 = 2.0;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    images: Vec<&'a RawValue>,
    #[serde(default, borrow)]
    annotations: Vec<&'a RawValue>,
    #[serde(default, borrow)]
    categories: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Image {
    id: Value,
    file_name: String,
    width: Option<json::Number>,
    height: Option<json::Number>,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Value,
    category_id: Value,
    bbox: [json::Number; 4],
    #[serde(default)]
    iscrowd: Value,
    area: Option<json::Number>,
    keypoints: Option<Vec<f64>>,
}

#[derive(Deserialize)]
struct Category {
    id: json::Number,
    name: Value,
    keypoints: Option<Vec<String>>,
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = text::read(path, context.monitor)?;
    let at = At::file(path);
    let file: File<'_> = json::parse(&content, path)?;
    let categories: Vec<Category> = json::entries(&file.categories, "category", at)?;
    let names: Arc<[(i64, String)]> =
        categories.iter().map(|category| (category.id.0 as i64, json::text(&category.name))).collect();
    let mut entries = Vec::new();
    let mut places = HashMap::new();
    let mut classes = HashMap::new();
    for (k, (id, name)) in names.iter().enumerate() {
        ensure!(!name.is_empty(), at, "category {} has no name", k + 1);
        ensure!(classes.insert(id.to_string(), k).is_none(), at, "category {}: the id {id} is used twice", k + 1);
    }
    for (k, image) in json::entries::<Image>(&file.images, "image", at)?.into_iter().enumerate() {
        ensure!(
            places.insert(json::text(&image.id), k).is_none(),
            at,
            "image {}: the id {} is used twice",
            k + 1,
            image.id
        );
        let mut entry = Entry::new(at, &image.file_name, context.finder.named(path, &image.file_name));
        entry.size = image.width.zip(image.height).map(|(w, h)| [w.0, h.0]);
        entry.id = Some(image.id);
        entry.categories = Some(names.clone());
        entries.push(entry);
    }
    for (number, annotation) in (1..).zip(json::entries::<Annotation>(&file.annotations, "annotation", at)?) {
        let find = |known: &HashMap<String, usize>, what: &str, id: &Value| {
            known
                .get(&json::text(id))
                .copied()
                .ok_or_else(|| at.error(format!("annotation {number}: no {what} has the id {id}")))
        };
        let image = find(&places, "image", &annotation.image_id)?;
        let class = find(&classes, "category", &annotation.category_id)?;
        let crowd = text::flag(Some(&json::text(&annotation.iscrowd)), &format!("annotation {number}: iscrowd"), at)?;
        let mut object = Object::new(Some(names[class].1.clone()), annotation.bbox.map(|value| value.0)).ignored(crowd);
        object.area = annotation.area.map(|area| area.0);
        let points = categories[class]
            .keypoints
            .iter()
            .flatten()
            .zip(annotation.keypoints.iter().flat_map(|points| points.as_chunks().0));
        object.parts = points
            .filter(|(_, [_, _, visible])| *visible > 0.0)
            .map(|(name, &[x, y, _])| (name.clone(), [x, y]))
            .collect();
        entries[image].add(object, None, &format!("the box of annotation {number}"));
    }
    Ok(entries)
}

/// A category as it is written.
struct WrittenCategory<'a> {
    id: i64,
    name: &'a str,
    keypoints: Vec<&'a str>,
}

impl WrittenCategory<'_> {
    fn to_json(&self) -> Value {
        let mut category = json!({ "id": self.id, "name": self.name });
        if !self.keypoints.is_empty() {
            category["keypoints"] = json!(self.keypoints);
        }
        category
    }

    fn annotation(&self, id: usize, image_id: &Value, object: &Object) -> Value {
        let mut annotation = json!({
            "id": id,
            "image_id": image_id,
            "category_id": self.id,
            "bbox": object.rect,
            "area": object.area.unwrap_or(object.rect.area()),
            "iscrowd": u8::from(object.ignore),
        });
        if !self.keypoints.is_empty() {
            let keypoint = |wanted: &&str| match object.parts.iter().find(|(name, _)| name == wanted) {
                Some(&(_, [x, y])) => [x, y, VISIBLE],
                None => [0.0; 3],
            };
            annotation["keypoints"] = self.keypoints.iter().flat_map(keypoint).collect();
            annotation["num_keypoints"] = object.parts.len().into();
        }
        annotation
    }
}

/// Those that the data set came with, then any others that its boxes have.
fn categories(dataset: &Dataset) -> Vec<WrittenCategory<'_>> {
    let known = dataset.categories.iter().map(|(id, name)| WrittenCategory { id: *id, name, keypoints: Vec::new() });
    let mut categories: Vec<_> = known.collect();
    for object in dataset.photos().iter().flat_map(|photo| &photo.objects) {
        let position = categories.iter().position(|category| category.name == object.class()).unwrap_or_else(|| {
            let last_id = categories.iter().map(|category| category.id).max().unwrap_or(0);
            categories.push(WrittenCategory {
                id: last_id.saturating_add(1),
                name: object.class(),
                keypoints: Vec::new(),
            });
            categories.len() - 1
        });
        let keypoints = &mut categories[position].keypoints;
        for (name, _) in &object.parts {
            if !keypoints.contains(&name.as_str()) {
                keypoints.push(name);
            }
        }
    }
    categories
}

/// The data set as COCO, with these names for its images. Ids are kept unless several files' ids collide.
pub fn to_json(dataset: &Dataset, files: &[String]) -> Value {
    let distinct_ids: HashSet<String> = dataset.ids.iter().map(json::text).collect();
    let categories = categories(dataset);
    let mut images = Vec::new();
    let mut annotations = Vec::new();
    for (k, photo) in dataset.photos().iter().enumerate() {
        let id = if distinct_ids.len() == dataset.ids.len() { dataset.ids[k].clone() } else { json!(k + 1) };
        images.push(json!({ "id": id, "file_name": files[k], "width": photo.size[0], "height": photo.size[1] }));
        for object in &photo.objects {
            let category = categories.iter().find(|category| category.name == object.class());
            let category = category.expect("every box's class was given a category");
            annotations.push(category.annotation(annotations.len() + 1, &id, object));
        }
    }
    json!({
        "info": { "description": "converted by polycone" },
        "images": images,
        "annotations": annotations,
        "categories": categories.iter().map(WrittenCategory::to_json).collect::<Value>(),
    })
}
