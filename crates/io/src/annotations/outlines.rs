//! What can be wrong with an outline. None of it costs an object its box.

use polycone_vision::masks::{Outline, Point, has_area, self_crossing};
use std::sync::Arc;

/// No image is this many pixels wide.
pub const MAX_COORDINATE: f64 = 1e9;

/// What is wrong with one outline, in words, and the line that it is on.
pub struct Flaw {
    pub line: Option<usize>,
    pub cause: String,
    /// Whether it is used all the same.
    pub is_kept: bool,
}

/// What can be used of an outline and, if that is not all of it, why. That is to be said after its name.
pub fn usable(outline: Arc<Outline>) -> (Option<Arc<Outline>>, Option<&'static str>) {
    let polygons = match &*outline {
        Outline::Mask(mask) if mask.area() == 0 => return (None, Some("has an empty mask")),
        Outline::Mask(_) => return (Some(outline), None),
        Outline::Polygons(polygons) => polygons,
    };
    if !polygons.iter().flatten().flatten().all(|value| value.abs() <= MAX_COORDINATE) {
        return (None, Some("has a polygon that lies beyond any image"));
    }
    if polygons.iter().all(|polygon| has_area(polygon)) {
        return (Some(outline), None);
    }
    let rest = Vec::from_iter(polygons.iter().filter(|polygon| has_area(polygon)).cloned());
    let cause = "has an empty polygon, with under three points or with all in a line";
    ((!rest.is_empty()).then(|| Arc::new(Outline::Polygons(rest))), Some(cause))
}

/// A place where one of its polygons crosses itself.
pub fn crossing(outline: &Outline) -> Option<Point> {
    let Outline::Polygons(polygons) = outline else { return None };
    polygons.iter().find_map(|polygon| self_crossing(polygon))
}
