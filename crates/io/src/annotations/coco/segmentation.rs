//! COCO's polygons and masks.

use crate::json::Number;
use polycone_vision::masks::{Mask, Outline, Point};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Runs {
    counts: Counts,
    /// The height and the width.
    size: [Number; 2],
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Counts {
    Plain(Vec<Number>),
    Packed(String),
}

fn points(polygon: Vec<Number>) -> Result<Vec<Point>, &'static str> {
    match polygon.as_chunks() {
        (pairs, []) => Ok(pairs.iter().map(|[x, y]| [x.0, y.0]).collect()),
        _ => Err("has a polygon with an odd number of values"),
    }
}

/// The outline in a `segmentation`, which has none if it is null or an empty list. The error goes after its name.
pub fn read(segmentation: &RawValue) -> Result<Option<Outline>, &'static str> {
    const UNKNOWN: &str = "has a segmentation that is neither polygons nor run lengths";
    let text = segmentation.get();
    if text.starts_with('{') {
        let Runs { counts, size: [height, width] } = serde_json::from_str(text).map_err(|_| UNKNOWN)?;
        let size = [width, height].map(|side| side.0 as usize);
        let whole = |run: &Number| Some(run.0 as u64).filter(|&length| length as f64 == run.0);
        let mask = match counts {
            Counts::Plain(runs) => {
                runs.iter().map(whole).collect::<Option<Vec<_>>>().and_then(|runs| Mask::from_runs(size, &runs))
            }
            Counts::Packed(counts) => Mask::from_counts(size, &counts),
        };
        return mask
            .map(|mask| Some(Outline::Mask(mask)))
            .ok_or("has run lengths that are damaged, or exceed their size");
    }
    let one = || serde_json::from_str(text).map(|polygon| Some(vec![polygon]));
    let polygons: Option<Vec<Vec<Number>>> = serde_json::from_str(text).or_else(|_| one()).map_err(|_| UNKNOWN)?;
    let polygons = polygons.into_iter().flatten().map(points).collect::<Result<Vec<_>, _>>()?;
    Ok((!polygons.is_empty()).then_some(Outline::Polygons(polygons)))
}

/// An outline as a `segmentation`.
pub fn to_json(outline: &Outline) -> Value {
    match outline {
        Outline::Polygons(polygons) => polygons.iter().map(|polygon| json!(polygon.as_flattened())).collect(),
        Outline::Mask(mask) => json!(mask),
    }
}
