//! LabelMe JSON: a file an image, which it may hold. Each shape with an area becomes its bounds.

use super::entry::{Context, Entry, Holder};
use super::shapes::{self, Pieces};
use crate::error::At;
use crate::note::Finding;
use crate::{Result, json, text};
use base64::Engine;
use polycone_learn::Monitor;
use polycone_vision::{Object, Rect};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::path::Path;

/// The labels that LabelMe reserves: for a region to leave out, and for one that holds no object.
const IGNORE: &str = "__ignore__";
const BACKGROUND: &str = "_background_";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    #[serde(borrow)]
    shapes: Vec<&'a RawValue>,
    image_path: Option<String>,
    image_data: Option<String>,
    image_width: Option<json::Number>,
    image_height: Option<json::Number>,
}

#[derive(Deserialize)]
struct Shape {
    label: Value,
    points: Vec<[json::Number; 2]>,
    shape_type: Option<String>,
    #[serde(default)]
    group_id: Value,
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = text::read(path, context.monitor)?;
    let at = At::file(path);
    let file: File<'_> = json::parse(&content, path)?;
    let name = file.image_path.unwrap_or_default();
    let embedded = file.image_data.is_some_and(|data| !data.is_empty());
    let image = context
        .finder
        .named(path, &name)
        .filter(|image| !embedded || image.file_stem() == path.file_stem())
        .or_else(|| context.finder.beside(path));
    let mut entry = Entry::new(at, &name, image.or_else(|| embedded.then(|| path.into()))).named_after_file();
    entry.pixels.inside = embedded.then(|| Holder { file: path.into(), extract: embedded_image });
    entry.size = file.image_width.zip(file.image_height).map(|(w, h)| [w.0, h.0]);
    let mut pieces = Pieces::default();
    for (number, shape) in (1..).zip(json::entries::<Shape>(&file.shapes, "shape", at)?) {
        let points: Vec<[f64; 2]> = shape.points.iter().map(|point| point.map(|value| value.0)).collect();
        let rect = match (shape.shape_type.unwrap_or_default().to_lowercase().as_str(), &points[..]) {
            (kind @ ("point" | "points" | "line" | "linestrip"), _) => {
                at.note(context.monitor, Finding::ShapeWithoutArea { number, kind: kind.into() });
                continue;
            }
            ("circle", &[centre, rim]) => {
                let diameter = 2.0 * (rim[0] - centre[0]).hypot(rim[1] - centre[1]);
                Rect::around(centre, diameter, diameter)
            }
            ("circle", _) => {
                return Err(at.error(format!("shape {number}: a circle needs its centre and one point of its rim")));
            }
            _ => shapes::polygon(points),
        };
        let object = match json::text(&shape.label).as_str() {
            BACKGROUND => continue,
            IGNORE => Object::new(None, rect).ignored(true),
            "" => Object::new(None, rect),
            label => Object::new(Some(label.into()), rect),
        };
        pieces.add(number, object, Some(json::text(&shape.group_id)).filter(|group| !group.is_empty()));
    }
    for (number, object) in pieces.objects {
        entry.add(object, None, &format!("shape {number}"));
    }
    Ok(vec![entry])
}

/// The image that a file holds.
fn embedded_image(path: &Path) -> Result<Vec<u8>> {
    let data = json::parse::<File<'_>>(&text::read(path, Monitor::default())?, path)?.image_data.unwrap_or_default();
    let decoded = base64::engine::general_purpose::STANDARD.decode(data.split_ascii_whitespace().collect::<String>());
    decoded.map_err(|cause| At::file(path).error(format!("imageData is not base64: {cause}")))
}
