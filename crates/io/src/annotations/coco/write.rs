//! Writing a data set as COCO JSON.

use super::segmentation;
use crate::annotations::Dataset;
use crate::json;
use polycone_vision::Object;
use serde_json::{Value, json};
use std::collections::HashSet;

/// The flag of a keypoint that is labelled and can be seen.
const VISIBLE: f64 = 2.0;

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

    fn annotation(&self, id: usize, image_id: &Value, object: &Object, size: [usize; 2]) -> Value {
        let of_outline = object.outline.as_ref().map(|outline| outline.to_mask(size).area() as f64);
        let mut annotation = json!({
            "id": id,
            "image_id": image_id,
            "category_id": self.id,
            "bbox": object.rect,
            "area": of_outline.or(object.area).unwrap_or(object.rect.area()),
            "iscrowd": u8::from(object.ignore),
        });
        if let Some(outline) = &object.outline {
            annotation["segmentation"] = segmentation::to_json(outline);
        }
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

/// The categories that the data set came with, then any others that its boxes have.
fn categories(dataset: &Dataset) -> Vec<WrittenCategory<'_>> {
    let known = dataset.categories.iter().map(|(id, name)| WrittenCategory { id: *id, name, keypoints: Vec::new() });
    let mut categories: Vec<_> = known.collect();
    for object in dataset.objects() {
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
    let distinct_ids: HashSet<String> = dataset.ids().map(json::text).collect();
    let categories = categories(dataset);
    // Photos that are all of one split get no folder that would name it.
    let first_split = dataset.origins.first().and_then(|origin| origin.split);
    let only_split = first_split.filter(|_| dataset.origins.iter().all(|origin| origin.split == first_split));
    let mut images = Vec::new();
    let mut annotations = Vec::new();
    for (k, photo) in dataset.photos().iter().enumerate() {
        let id = if distinct_ids.len() == files.len() { dataset.origins[k].id.clone() } else { json!(k + 1) };
        let mut image = json!({ "id": id, "file_name": files[k], "width": photo.size[0], "height": photo.size[1] });
        if let Some(split) = only_split {
            image["polycone_split"] = split.into();
        }
        images.push(image);
        for object in &photo.objects {
            let category = categories.iter().find(|category| category.name == object.class());
            let category = category.expect("every box's class was given a category");
            annotations.push(category.annotation(annotations.len() + 1, &id, object, photo.size));
        }
    }
    json!({
        "info": { "description": "converted by polycone" },
        "images": images,
        "annotations": annotations,
        "categories": categories.iter().map(WrittenCategory::to_json).collect::<Value>(),
    })
}
