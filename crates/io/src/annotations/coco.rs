//! COCO JSON. Ids are arbitrary, and crowds are ignored boxes.

use super::Dataset;
use super::entry::{Context, Entry};
use crate::error::{At, ensure};
use crate::{Result, json, text};
use polycone_vision::Object;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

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
    let (content, at) = (text::read(path, context.monitor)?, At::file(path));
    let file: File<'_> = json::parse(&content, path)?;
    let categories: Vec<Category> = json::entries(&file.categories, "category", at)?;
    let names: Arc<[(i64, String)]> =
        categories.iter().map(|category| (category.id.0 as i64, json::text(&category.name))).collect();
    let (mut entries, mut places, mut classes) = (Vec::new(), HashMap::new(), HashMap::new());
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
        (entry.size, entry.id, entry.categories) =
            (image.width.zip(image.height).map(|(w, h)| [w.0, h.0]), Some(image.id), Some(names.clone()));
        entries.push(entry);
    }
    for (number, annotation) in (1..).zip(json::entries::<Annotation>(&file.annotations, "annotation", at)?) {
        let find = |known: &HashMap<String, usize>, what: &str, id: &Value| {
            known
                .get(&json::text(id))
                .copied()
                .ok_or_else(|| at.error(format!("annotation {number}: no {what} has the id {id}")))
        };
        let (image, class) =
            (find(&places, "image", &annotation.image_id)?, find(&classes, "category", &annotation.category_id)?);
        let crowd =
            super::xml::flag(Some(&json::text(&annotation.iscrowd)), &format!("annotation {number}: iscrowd"), at)?;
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

/// The data set as COCO, with these names for its images. Ids are kept unless several files' ids collide.
pub fn to_json(dataset: &Dataset, files: &[String]) -> Value {
    let (ids, known) = dataset.ids();
    let distinct = ids.iter().map(json::text).collect::<std::collections::HashSet<_>>().len() == ids.len();
    let id = |k: usize| if distinct { ids[k].clone() } else { json!(k + 1) };
    let mut categories: Vec<(i64, &str, Vec<&str>)> =
        known.iter().map(|(id, name)| (*id, name.as_str(), Vec::new())).collect();
    let objects = || {
        dataset.photos().iter().enumerate().flat_map(|(k, photo)| photo.objects.iter().map(move |object| (k, object)))
    };
    let mut places = Vec::new();
    for (_, object) in objects() {
        let place = categories.iter().position(|category| category.1 == object.class()).unwrap_or(categories.len());
        if place == categories.len() {
            categories.push((
                categories.iter().map(|category| category.0).max().unwrap_or(0).saturating_add(1),
                object.class(),
                Vec::new(),
            ));
        }
        let parts = &mut categories[place].2;
        object
            .parts
            .iter()
            .for_each(|(name, _)| parts.extend((!parts.contains(&name.as_str())).then_some(name.as_str())));
        places.push(place);
    }
    let annotation = |(number, ((k, object), place)): (usize, ((usize, &Object), usize))| {
        let (category, _, parts) = &categories[place];
        let area = object.area.unwrap_or(object.rect.area());
        let mut entry = json!({ "id": number, "image_id": id(k), "category_id": category, "bbox": object.rect, "area": area, "iscrowd": u8::from(object.ignore) });
        if !parts.is_empty() {
            let point = |name: &&str| {
                object.parts.iter().find(|part| part.0 == *name).map_or([0.0; 3], |(_, [x, y])| [*x, *y, 2.0])
            };
            (entry["keypoints"], entry["num_keypoints"]) =
                (parts.iter().flat_map(point).collect(), object.parts.len().into());
        }
        entry
    };
    let image = |(k, photo): (usize, &polycone_vision::Photo)| json!({ "id": id(k), "file_name": files[k], "width": photo.size[0], "height": photo.size[1] });
    let category = |(id, name, parts): &(i64, &str, Vec<&str>)| {
        if parts.is_empty() {
            json!({ "id": id, "name": name })
        } else {
            json!({ "id": id, "name": name, "keypoints": parts })
        }
    };
    json!({
        "info": { "description": "converted by polycone" },
        "images": dataset.photos().iter().enumerate().map(image).collect::<Value>(),
        "annotations": (1..).zip(objects().zip(places)).map(annotation).collect::<Value>(),
        "categories": categories.iter().map(category).collect::<Value>(),
    })
}
