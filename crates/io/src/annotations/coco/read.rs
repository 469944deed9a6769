//! Reading COCO JSON.

use super::segmentation;
use crate::annotations::entry::{Categories, Context, Entry};
use crate::annotations::shapes::Shape;
use crate::annotations::{ignored, spelling};
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Error, Result, json, text};
use polycone_learn::Monitor;
use polycone_vision::Rect;
use polycone_vision::masks::Outline;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    images: Option<Vec<&'a RawValue>>,
    /// A file that only lists images has none.
    #[serde(borrow)]
    annotations: Option<Vec<&'a RawValue>>,
    #[serde(default, borrow)]
    categories: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Image {
    id: Value,
    file_name: String,
    width: Option<json::Number>,
    height: Option<json::Number>,
    polycone_split: Option<String>,
}

/// What is needed of an annotation to say whose box is bad.
#[derive(Deserialize)]
struct Owner {
    image_id: Value,
}

#[derive(Deserialize)]
struct Annotation<'a> {
    image_id: Value,
    category_id: Value,
    bbox: Option<Vec<json::Number>>,
    #[serde(borrow)]
    segmentation: Option<&'a RawValue>,
    #[serde(default)]
    iscrowd: Value,
    #[serde(default)]
    ignore: Value,
    #[serde(default)]
    difficult: Value,
    // Other spellings, which may stand beside those above.
    #[serde(default, alias = "isCrowd")]
    is_crowd: Value,
    #[serde(default, alias = "Ignore")]
    ignored: Value,
    #[serde(default, alias = "Difficult")]
    is_difficult: Value,
    area: Option<json::Number>,
    keypoints: Option<Vec<f64>>,
    #[serde(default)]
    attributes: Value,
}

#[derive(Deserialize)]
struct Category {
    id: json::Number,
    name: Value,
    #[serde(default)]
    supercategory: Value,
    keypoints: Option<Vec<String>>,
}

impl Annotation<'_> {
    /// With the `outline` that its segmentation has.
    fn shape(&self, outline: Option<Outline>) -> Result<Shape, String> {
        let of_outline = || outline.clone().filter(|own| own.bounds().is_some()).map(Shape::from);
        match self.bbox.as_deref().unwrap_or_default() {
            // Some tools fill in zeros where they have only an outline.
            [x, y, w, h] if w.0 == 0.0 && h.0 == 0.0 => {
                Ok(of_outline().unwrap_or(Rect::from([x.0, y.0, 0.0, 0.0]).into()))
            }
            [x, y, w, h] => {
                let rect = Rect::from([x.0, y.0, w.0, h.0]);
                // CVAT writes a box as it was before it was turned.
                let turned =
                    Shape::turned_box(rect, self.attributes["rotation"].as_f64().unwrap_or(0.0), rect.centre());
                Ok(Shape { outline: outline.or(turned.outline), ..turned })
            }
            [] => of_outline().ok_or("it has no bbox, nor a segmentation to bound".into()),
            values => Err(format!("its bbox has {} values, and needs x, y, width and height", values.len())),
        }
    }

    fn is_ignored(&self, at: At<'_>) -> Result<bool> {
        let own = [
            ("iscrowd", &self.iscrowd),
            ("ignore", &self.ignore),
            ("difficult", &self.difficult),
            ("is_crowd", &self.is_crowd),
            ("ignored", &self.ignored),
            ("is_difficult", &self.is_difficult),
        ];
        let own = own.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, json::text(value)));
        ignored::is_flagged(own.chain(ignored::json_fields(&self.attributes)), at)
    }

    fn parts(&self, category: &Category) -> Vec<(String, [f64; 2])> {
        let points = self.keypoints.iter().flat_map(|points| points.as_chunks().0);
        let named = category.keypoints.iter().flatten().zip(points);
        named.filter(|(_, [_, _, visible])| *visible > 0.0).map(|(name, &[x, y, _])| (name.clone(), [x, y])).collect()
    }
}

/// What a file holds, if it is one of COCO's others, which lie beside those of boxes.
fn other_content(file: &File<'_>) -> Option<&'static str> {
    let keys = |raw: &RawValue| {
        serde_json::from_str::<HashMap<String, &RawValue>>(raw.get()).map(|fields| fields.into_keys().collect()).ok()
    };
    let Some(annotations) = &file.annotations else {
        return file.images.is_none().then_some("no images or annotations");
    };
    let first: HashSet<String> = keys(annotations.first()?)?;
    let has_no_place = |keys: HashSet<String>| !keys.contains("bbox") && !keys.contains("segmentation");
    let kinds = [("caption", "captions"), ("segments_info", "panoptic segments")];
    let kind = kinds.into_iter().find(|(key, _)| first.contains(*key)).map_or("labels of whole images", |kind| kind.1);
    annotations.iter().all(|raw| keys(raw).is_some_and(has_no_place)).then_some(kind)
}

/// Whether a file's name is that of one of COCO's that have no boxes.
pub fn is_named_as_boxless(path: &Path) -> bool {
    let name = spelling::name(path);
    ["image_info", "captions", "panoptic"].iter().any(|start| name.starts_with(start))
}

/// The classes of a file.
struct Classes {
    /// One for each category.
    names: Vec<String>,
    /// Of those that share a name, the one to write results with comes first.
    declared: Categories,
}

impl Classes {
    /// The categories at the positions in `used` have boxes.
    fn new(categories: &[Category], used: &HashSet<usize>, at: At<'_>, monitor: Monitor<'_>) -> Self {
        let mut names: Vec<String> = categories.iter().map(|category| json::text(&category.name)).collect();
        let above: Vec<String> = categories.iter().map(|category| json::text(&category.supercategory)).collect();
        let mut namesakes = BTreeMap::<String, Vec<usize>>::new();
        for (position, name) in names.iter().enumerate() {
            namesakes.entry(name.clone()).or_default().push(position);
        }
        let mut shadowed = HashSet::new();
        for (name, positions) in namesakes.into_iter().filter(|(_, positions)| positions.len() > 1) {
            // Roboflow lists the parent of a set's classes too, and it may be called as one of them is.
            let has_parent = positions.iter().any(|&k| above[k] == name);
            let parents: HashSet<&String> = positions.iter().map(|&k| &above[k]).collect();
            let are_kinds_apart = parents.len() == positions.len() && parents.iter().all(|own| is_parent_name(own));
            if are_kinds_apart && !has_parent {
                positions.iter().for_each(|&k| names[k] = format!("{name} ({})", above[k]));
                continue;
            }
            if positions.iter().filter(|k| used.contains(k)).count() > 1 {
                at.note(monitor, Finding::SharedClassName { name: quoted(&name) });
            }
            let chosen = positions.iter().min_by_key(|&&k| (!used.contains(&k), above[k] != name));
            shadowed.extend(positions.iter().copied().filter(|k| Some(k) != chosen));
        }
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_key(|position| shadowed.contains(position));
        let declared = order.into_iter().map(|k| (categories[k].id.0 as i64, names[k].clone())).collect();
        Self { names, declared }
    }
}

fn is_parent_name(supercategory: &str) -> bool {
    !["", "none"].contains(&supercategory.to_lowercase().as_str())
}

/// The position of each of these ids, which messages call `what`'s.
fn positions(ids: impl Iterator<Item = String>, what: &str, at: At<'_>) -> Result<HashMap<String, usize>> {
    let mut positions = HashMap::new();
    for (position, id) in ids.enumerate() {
        ensure!(!positions.contains_key(&id), at, "{what} {}: the id {id} is used twice", position + 1);
        positions.insert(id, position);
    }
    Ok(positions)
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = text::read(path, context.monitor)?;
    let at = At::file(path);
    let file: File<'_> = json::parse(&content, path)?;
    let raw_annotations = file.annotations.as_deref().unwrap_or_default();
    if let Some(content) = other_content(&file) {
        ensure!(context.input.is_dir(), at, "it holds {content}, not boxes; give the file of instances");
        at.note(context.monitor, Finding::NotBoxes { content });
        return Ok(Vec::new());
    }
    let categories: Vec<Category> = json::entries(&file.categories, "category", at)?;
    if let Some(nameless) = categories.iter().position(|category| json::text(&category.name).is_empty()) {
        return Err(at.error(format!("category {} has no name", nameless + 1)));
    }
    let class_positions = positions(categories.iter().map(|own| (own.id.0 as i64).to_string()), "category", at)?;
    let raw_images = file.images.as_deref().ok_or_else(|| at.error("it has annotations, and no list of images"))?;
    let images: Vec<Image> = json::entries(raw_images, "image", at)?;
    let image_positions = positions(images.iter().map(|image| json::text(&image.id)), "image", at)?;
    let annotations: Vec<serde_json::Result<Annotation<'_>>> =
        raw_annotations.iter().map(|raw| serde_json::from_str(raw.get())).collect();
    let used = annotations.iter().flatten().filter_map(|own| class_positions.get(&json::text(&own.category_id)));
    let classes = Classes::new(&categories, &used.copied().collect(), at, context.monitor);

    let entry = |image: Image| {
        let mut entry = Entry::new(at, &image.file_name, context.finder.named(path, &image.file_name));
        entry.size = image.width.zip(image.height).map(|(w, h)| [w.0, h.0]);
        entry.id = Some(image.id);
        entry.is_only_listed = file.annotations.is_none();
        entry.split = image.polycone_split;
        entry.categories = Some(classes.declared.clone());
        entry
    };
    let mut entries: Vec<Entry> = images.into_iter().map(entry).collect();
    let object = |annotation: serde_json::Result<Annotation<'_>>| {
        let annotation = annotation.map_err(|error| at.error(json::cause(&error)))?;
        let id = &annotation.category_id;
        let class = class_positions.get(&json::text(id));
        let class = *class.ok_or_else(|| at.error(format!("no category has the id {id}")))?;
        let outline = annotation.segmentation.map_or(Ok(None), segmentation::read);
        let flaw = outline.as_ref().err().copied();
        let shape = annotation.shape(outline.unwrap_or_default()).map_err(|cause| at.error(cause))?;
        let mut object = shape.into_object(Some(classes.names[class].clone())).ignored(annotation.is_ignored(at)?);
        object.area = annotation.area.map(|area| area.0);
        object.parts = annotation.parts(&categories[class]);
        Ok((object, flaw))
    };
    for ((number, annotation), raw) in (1..).zip(annotations).zip(raw_annotations) {
        let image_id = match &annotation {
            Ok(annotation) => annotation.image_id.clone(),
            Err(_) => serde_json::from_str(raw.get()).map_or(Value::Null, |owner: Owner| owner.image_id),
        };
        let Some(&image) = image_positions.get(&json::text(&image_id)) else {
            context.skip_box(at, format!("annotation {number}: no image has the id {image_id}"))?;
            continue;
        };
        match object(annotation) {
            Ok((object, flaw)) => {
                let what = format!("the box of annotation {number}");
                flaw.iter().for_each(|cause| entries[image].drop_outline(None, &what, cause));
                entries[image].add(object, None, &what);
            }
            Err(Error::Content { cause, .. }) => entries[image].refuse(None, format!("annotation {number}: {cause}")),
            Err(other) => return Err(other),
        }
    }
    Ok(entries)
}
