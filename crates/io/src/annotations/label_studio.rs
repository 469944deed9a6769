//! Label Studio's JSON: tasks with their labellings or, in its minimal form, a labelling a row. Regions are in
//! percent of the image.

use super::entry::{Context, Entry, Units};
use super::shapes::{Shape, Skipped};
use super::{brush, ignored};
use crate::error::At;
use crate::note::Finding;
use crate::{Result, images, json, text};
use percent_encoding::percent_decode_str;
use polycone_vision::Rect;
use polycone_vision::masks::Outline;
use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;

const PERCENT: f64 = 100.0;
/// Where a file of the user's own disk is served, its path follows this.
const LOCAL_FILE: &str = "?d=";

/// One thing that was drawn. A shape and its labels may come as several results with one id.
struct Region<'a> {
    kind: &'a str,
    values: Vec<&'a Value>,
    size: Option<[f64; 2]>,
}

/// One labelling of a task.
struct Labelling<'a> {
    regions: Vec<Region<'a>>,
    is_ground_truth: bool,
}

struct Task<'a> {
    /// Its place in the file, from 1.
    number: usize,
    data: &'a Value,
    labellings: Vec<Labelling<'a>>,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn original_size(holder: &Value) -> Option<[f64; 2]> {
    let size = [json::number(&holder["original_width"])?, json::number(&holder["original_height"])?];
    size.iter().all(|&side| side > 0.0).then_some(size)
}

impl<'a> Labelling<'a> {
    fn whole(annotation: &'a Value) -> Self {
        let mut regions: Vec<Region<'a>> = Vec::new();
        let mut positions = HashMap::new();
        for result in items(&annotation["result"]) {
            let new = regions.len();
            let position = result["id"].as_str().map_or(new, |id| *positions.entry(id).or_insert(new));
            if position == new {
                let kind = result["type"].as_str().unwrap_or("region");
                regions.push(Region { kind, values: Vec::new(), size: original_size(result) });
            }
            regions[position].values.push(&result["value"]);
        }
        Self { regions, is_ground_truth: annotation["ground_truth"] == true }
    }

    /// `None` for a task that was skipped, or that nobody has labelled. Then its `annotation_id` is empty, or missing
    /// where other rows have one.
    fn minimal(row: &'a Value, file_has_ids: bool) -> Option<Self> {
        let values = fields(row).flat_map(|(_, field)| items(field)).filter(|value| value.is_object());
        let region = |value| Region { kind: "region", values: vec![value], size: original_size(value) };
        let regions: Vec<Region<'a>> = values.map(region).collect();
        // The task's own data may hold lists of objects too.
        let has_shapes = regions.iter().any(|region| !matches!(region.shape(), Ok(None)));
        let is_untouched = file_has_ids && json::text(&row["annotation_id"]).is_empty() && !has_shapes;
        (!is_untouched && row["was_cancelled"] != true).then_some(Self { regions, is_ground_truth: false })
    }
}

fn tasks(file: &Value) -> Vec<Task<'_>> {
    let mut tasks: Vec<Task<'_>> = Vec::new();
    let mut positions = HashMap::new();
    let rows = if file.is_array() { items(file) } else { std::slice::from_ref(file) };
    let file_has_ids = rows.iter().any(|row| row.get("annotation_id").is_some());
    for (number, item) in (1..).zip(rows) {
        let is_finished = |annotation: &&Value| annotation["was_cancelled"] != true;
        let (task, data, labellings) = if item["task"].is_object() {
            // Storage that is kept in step gets a file for each labelling.
            (
                &item["task"],
                &item["task"]["data"],
                [item].into_iter().filter(is_finished).map(Labelling::whole).collect(),
            )
        } else if item["data"].is_object() {
            let annotations = items(&item["annotations"]).iter().chain(items(&item["completions"]));
            (item, &item["data"], annotations.filter(is_finished).map(Labelling::whole).collect())
        } else {
            (item, item, Vec::from_iter(Labelling::minimal(item, file_has_ids)))
        };
        let new = tasks.len();
        let position = task["id"].as_u64().map_or(new, |id| *positions.entry((id, image_name(data))).or_insert(new));
        match tasks.get_mut(position) {
            Some(earlier) => earlier.labellings.extend(labellings),
            None => tasks.push(Task { number, data, labellings }),
        }
    }
    tasks
}

/// The path in the address of a task's image.
fn image_name(data: &Value) -> Option<String> {
    let path = |address: &str| match address.split_once(LOCAL_FILE) {
        Some((_, path)) => path.to_string(),
        None => address.split('?').next().unwrap_or(address).rsplit("://").next().unwrap_or(address).to_string(),
    };
    let mut paths = fields(data).filter_map(|(_, field)| field.as_str()).map(path);
    let found = data["image"].as_str().map(path).or_else(|| paths.find(|path| images::is_image(Path::new(path))))?;
    Some(percent_decode_str(&found).decode_utf8_lossy().into_owned())
}

impl Region<'_> {
    /// The words in the lists whose keys are wanted.
    fn words(&self, is_wanted: fn(&str) -> bool) -> Vec<String> {
        let lists = self.values.iter().flat_map(|value| fields(value)).filter(|(key, _)| is_wanted(key));
        lists.flat_map(|(_, list)| items(list)).map(json::text).collect()
    }

    /// Its classes, and whether it is ignored: a choice such as `difficult` beside a class is a flag.
    fn labels(&self) -> (Vec<String>, bool) {
        let labels = self.words(|key| key.ends_with("labels"));
        let choices = self.words(|key| key == "choices");
        let (flags, others): (Vec<String>, Vec<String>) = choices.into_iter().partition(|own| ignored::is_flag(own));
        match [labels, others].into_iter().find(|classes| !classes.is_empty()) {
            Some(classes) => (classes, !flags.is_empty()),
            None => (flags, false),
        }
    }

    /// In fractions of the image, except for a mask. `None` for a region without an area.
    fn shape(&self) -> Result<Option<Shape>, String> {
        let field = |key: &str| self.values.iter().find_map(|value| value.get(key));
        let number = |key: &str| field(key).and_then(json::number).ok_or(format!("a region's {key} is not a number"));
        let degrees = number("rotation").unwrap_or(0.0);
        // Turning keeps lengths in pixels, not in percent.
        let size = self.size.or((degrees == 0.0).then_some([PERCENT; 2]));
        let [width, height] = size.ok_or("a region is turned, and has no original_width and original_height")?;
        let pair = |[x, y]: [&str; 2]| Ok::<_, String>([number(x)? * width / PERCENT, number(y)? * height / PERCENT]);
        let Shape { rect, outline } = if field("height").is_some() {
            let corner @ [x, y] = pair(["x", "y"])?;
            let [w, h] = pair(["width", "height"])?;
            Shape::turned_box(Rect { x, y, w, h }, degrees, corner)
        } else if field("radiusX").is_some() {
            Shape::ellipse(pair(["x", "y"])?, pair(["radiusX", "radiusY"])?, degrees)
        } else if let Some(points) = field("points") {
            let point = |point: &Value| {
                Some([json::number(&point[0])? * width / PERCENT, json::number(&point[1])? * height / PERCENT])
            };
            let points: Option<Vec<_>> = items(points).iter().map(point).collect();
            Shape::polygon(points.ok_or("a polygon's point is not two numbers")?)
        } else if let Some(stream) = field("rle") {
            let size = self
                .size
                .ok_or("a brush's region has no original_width and original_height")?
                .map(|side| side as usize);
            let bytes: Option<Vec<u8>> = items(stream).iter().map(|byte| byte.as_u64()?.try_into().ok()).collect();
            let runs = bytes.and_then(|bytes| brush::runs(&bytes, size[0].saturating_mul(size[1]) as u64));
            let mask = runs.and_then(|runs| Shape::of_row_runs([0, 0], size, &runs));
            mask.ok_or("a brush's rle is damaged, or is for an image of another size")?
        } else {
            return Ok(None);
        };
        let in_fractions = |outline: Outline| match outline {
            Outline::Mask(_) => outline,
            polygons => polygons.moved([1, 1], |[x, y]| [x / width, y / height]),
        };
        let rect = [rect.x / width, rect.y / height, rect.w / width, rect.h / height].into();
        Ok(Some(Shape { rect, outline: outline.map(in_fractions) }))
    }
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let at = At::file(path);
    let file: Value = json::parse(&text::read(path, context.monitor)?, path)?;
    let tasks = tasks(&file);
    let mut skipped = Skipped::default();
    let mut entries = Vec::new();
    for Task { number, data, labellings } in &tasks {
        let name = image_name(data).ok_or_else(|| at.error(format!("task {number} names no image")))?;
        let image = context.finder.named(path, &name);
        let Some(labelling) = labellings.iter().max_by_key(|labelling| labelling.is_ground_truth) else {
            context.file_usage.mark_used(&image);
            continue;
        };
        let mut entry = Entry::new(at, &name, image);
        entry.units = Units::Fractions;
        entry.size = labelling.regions.iter().find_map(|region| region.size);
        for region in &labelling.regions {
            let shape = region.shape().map_err(|cause| at.error(format!("task {number}: {cause}")));
            let Some(shape) = entry.attempt(shape)? else { continue };
            let Some(shape) = shape else {
                skipped.add(region.kind, None);
                continue;
            };
            let (labels, is_ignored) = region.labels();
            let mut labels: Vec<Option<String>> = labels.into_iter().map(Some).collect();
            labels.resize(labels.len().max(1), None);
            for label in labels {
                entry.add(
                    shape.clone().into_object(label).ignored(is_ignored),
                    None,
                    &format!("a region of task {number}"),
                );
            }
        }
        entries.push(entry);
    }
    skipped.note(at, context.monitor);
    note_tasks(&tasks, at, context);
    Ok(entries)
}

fn note_tasks(tasks: &[Task<'_>], at: At<'_>, context: &Context<'_>) {
    let unfinished = tasks.iter().filter(|task| task.labellings.is_empty()).count();
    if unfinished > 0 {
        at.note(context.monitor, Finding::TasksUnfinished { count: unfinished });
    }
    let repeated = tasks.iter().filter(|task| task.labellings.len() > 1).count();
    if repeated > 0 {
        at.note(context.monitor, Finding::TasksLabelledTwice { count: repeated });
    }
}
