//! What can be wrong with an outline. None of it costs an object its box.

use polycone_vision::masks::{Outline, Point, self_crossing};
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

fn has_area(polygon: &[Point]) -> bool {
    let Some(&[x, y]) = polygon.first() else { return false };
    let Some(&[u, v]) = polygon.iter().find(|&&point| point != [x, y]) else { return false };
    polygon.iter().any(|point| (u - x) * (point[1] - y) != (v - y) * (point[0] - x))
}

/// What can be used of an outline, and what is to be said after its name: why not all of it, or where it crosses itself.
pub fn checked(outline: Arc<Outline>) -> (Option<Arc<Outline>>, Option<Result<Point, &'static str>>) {
    let polygons = match &*outline {
        Outline::Mask(mask) if mask.area() == 0 => return (None, Some(Err("has an empty mask"))),
        Outline::Mask(_) => return (Some(outline), None),
        Outline::Polygons(polygons) => polygons,
    };
    if !polygons.iter().flatten().flatten().all(|value| value.abs() <= MAX_COORDINATE) {
        return (None, Some(Err("has a polygon that lies beyond any image")));
    }
    if !polygons.iter().all(|polygon| has_area(polygon)) {
        let rest = Vec::from_iter(polygons.iter().filter(|polygon| has_area(polygon)).cloned());
        let cause = "has an empty polygon, with under three points or with all in a line";
        return ((!rest.is_empty()).then(|| Arc::new(Outline::Polygons(rest))), Some(Err(cause)));
    }
    let crossing = polygons.iter().find_map(|polygon| self_crossing(polygon));
    (Some(outline), crossing.map(Ok))
}
