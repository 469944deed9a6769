//! LabelMe JSON: a file an image, which it may hold. Each shape with an area becomes its bounds.

use super::entry::{Context, EmbeddedImage, Entry};
use super::ignored;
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
    /// LabelMe's `flags`, and what the tools that are built on it add.
    #[serde(flatten)]
    others: Value,
}

impl Shape {
    /// `None` for a shape without an area.
    fn object(&self, number: usize, at: At<'_>, monitor: Monitor<'_>) -> Result<Option<Object>> {
        let points: Vec<[f64; 2]> = self.points.iter().map(|point| point.map(|value| value.0)).collect();
        let rect = match (self.shape_type.as_deref().unwrap_or_default().to_lowercase().as_str(), &points[..]) {
            (kind @ ("point" | "points" | "line" | "linestrip"), _) => {
                at.note(monitor, Finding::ShapeWithoutArea { number, kind: kind.into() });
                return Ok(None);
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
        let holders = [&self.others, &self.others["flags"], &self.others["attributes"]];
        let is_ignored = ignored::is_flagged(holders.into_iter().flat_map(ignored::json_fields), at)?;
        let label = Some(json::text(&self.label)).filter(|label| !label.is_empty());
        Ok(Some(Object::new(label, rect).ignored(is_ignored)))
    }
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
    entry.pixels.inside = embedded.then(|| EmbeddedImage { file: path.into(), extract: embedded_image });
    entry.size = file.image_width.zip(file.image_height).map(|(w, h)| [w.0, h.0]);
    let mut pieces = Pieces::default();
    for (number, raw) in (1..).zip(&file.shapes) {
        let shape = serde_json::from_str(raw.get());
        let shape = shape.map_err(|error| at.error(format!("shape {number}: {}", json::cause(&error))));
        let Some(shape): Option<Shape> = entry.attempt(shape)? else { continue };
        if let Some(object) = entry.attempt(shape.object(number, at, context.monitor))?.flatten() {
            pieces.add(number, object, Some(json::text(&shape.group_id)).filter(|group| !group.is_empty()));
        }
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
