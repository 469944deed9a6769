//! LabelMe JSON: a file an image, which it may hold.

use super::entry::{Context, EmbeddedImage, Entry};
use super::ignored;
use super::shapes::{Pieces, Shape};
use crate::error::At;
use crate::note::Finding;
use crate::{Result, images, json, text};
use base64::Engine;
use polycone_learn::Monitor;
use polycone_vision::Object;
use polycone_vision::image::MAX_SIDE;
use polycone_vision::masks::{Mask, Outline};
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
struct Drawn {
    label: Value,
    points: Vec<[json::Number; 2]>,
    shape_type: Option<String>,
    #[serde(default)]
    group_id: Value,
    /// A PNG of the pixels in its rectangle, in base64.
    mask: Option<String>,
    /// LabelMe's `flags`, and what the tools that are built on it add.
    #[serde(flatten)]
    others: Value,
}

fn from_base64(data: &str) -> Result<Vec<u8>, base64::DecodeError> {
    base64::engine::general_purpose::STANDARD.decode(data.split_ascii_whitespace().collect::<String>())
}

impl Drawn {
    /// Its mask, which starts at this `corner`.
    fn mask_from(&self, corner: [f64; 2], number: usize, at: At<'_>) -> Result<Outline> {
        let bytes = from_base64(self.mask.as_deref().unwrap_or_default()).ok();
        let decoded = bytes.and_then(|bytes| images::decode_numbers(&bytes, at.path).ok());
        let (extent, numbers) =
            decoded.ok_or_else(|| at.error(format!("shape {number}: its mask is not a PNG in base64")))?;
        let corner = corner.map(|value| (value as usize).min(MAX_SIDE));
        let size = [0, 1].map(|axis| corner[axis] + extent[axis]);
        Ok(Outline::Mask(Mask::from_fn(size, corner, extent, |[x, y]| numbers[y * extent[0] + x] != 0)))
    }

    /// `None` for a shape without an area.
    fn object(&self, number: usize, at: At<'_>, monitor: Monitor<'_>) -> Result<Option<Object>> {
        let points: Vec<[f64; 2]> = self.points.iter().map(|point| point.map(|value| value.0)).collect();
        let shape = match (self.shape_type.as_deref().unwrap_or_default().to_lowercase().as_str(), &points[..]) {
            (kind @ ("point" | "points" | "line" | "linestrip"), _) => {
                at.note(monitor, Finding::ShapeWithoutArea { number, kind: kind.into() });
                return Ok(None);
            }
            ("circle", &[centre, rim]) => {
                Shape::ellipse(centre, [(rim[0] - centre[0]).hypot(rim[1] - centre[1]); 2], 0.0)
            }
            ("circle", _) => {
                return Err(at.error(format!("shape {number}: a circle needs its centre and one point of its rim")));
            }
            ("mask", [_, _]) if self.mask.is_some() => {
                let rect = Shape::polygon(points).rect;
                Shape { rect, outline: Some(self.mask_from(rect.corners()[0], number, at)?) }
            }
            ("rectangle", _) | ("" | "mask", [_, _]) => Shape::polygon(points).rect.into(),
            _ => Shape::polygon(points),
        };
        let holders = [&self.others, &self.others["flags"], &self.others["attributes"]];
        let is_ignored = ignored::is_flagged(holders.into_iter().flat_map(ignored::json_fields), at)?;
        let label = Some(json::text(&self.label)).filter(|label| !label.is_empty());
        Ok(Some(shape.into_object(label).ignored(is_ignored)))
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
        let Some(shape): Option<Drawn> = entry.attempt(shape)? else { continue };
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
    from_base64(&data).map_err(|cause| At::file(path).error(format!("imageData is not base64: {cause}")))
}
