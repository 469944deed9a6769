//! The shape of a labelled object, as it was drawn.

use super::polygons::area;
use super::tracing::bridged;
use super::{Mask, Point};
use crate::Rect;
use crate::image::MAX_SIDE;

/// Within so many pixels of a box's side, a point lies on it.
const ON_SIDE: f64 = 0.01;

/// What a labelled object covers.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// Whatever lies in any of these. A turned box is one of four points.
    Polygons(Vec<Vec<Point>>),
    /// These pixels.
    Mask(Mask),
}

impl Outline {
    /// Its pixels, in a photo of `size`.
    pub fn to_mask(&self, size: [usize; 2]) -> Mask {
        match self {
            Self::Polygons(polygons) => Mask::of_polygons(size, polygons),
            Self::Mask(mask) => mask.in_photo_of(size),
        }
    }

    /// As one polygon, in which pieces and holes are joined by bridges without width.
    pub fn to_polygon(&self) -> Vec<Point> {
        match self {
            Self::Polygons(polygons) => bridged(polygons),
            Self::Mask(mask) => bridged(&mask.rings()),
        }
    }

    /// As polygons that can be mended by hand. Those of a mask are within a pixel of it.
    pub fn to_polygons(&self) -> Vec<Vec<Point>> {
        match self {
            Self::Polygons(polygons) => polygons.clone(),
            Self::Mask(mask) => mask.to_polygons(0.0),
        }
    }

    /// Its area, without filling it. Where polygons overlap, each counts.
    pub fn area(&self) -> f64 {
        match self {
            Self::Polygons(polygons) => polygons.iter().map(|polygon| area(polygon)).sum(),
            Self::Mask(mask) => mask.area() as f64,
        }
    }

    /// The smallest box that holds it; `None` if it has no point.
    pub fn bounds(&self) -> Option<Rect> {
        match self {
            Self::Polygons(polygons) => Rect::bounding(polygons.iter().flatten().copied()),
            Self::Mask(mask) => mask.bounds(),
        }
    }

    /// With each point moved `to` its place in a photo of `size`.
    pub fn moved(&self, size: [usize; 2], to: impl Fn(Point) -> Point) -> Self {
        let move_all = |polygon: &Vec<Point>| Vec::from_iter(polygon.iter().copied().map(&to));
        match self {
            Self::Polygons(polygons) => Self::Polygons(polygons.iter().map(move_all).collect()),
            Self::Mask(_) => Self::Mask(Mask::of_polygons(size, &[move_all(&self.to_polygon())])),
        }
    }

    /// What either covers.
    pub fn union(&self, other: &Self) -> Self {
        let mask = |outline: &Self| {
            let ends = outline.bounds().map_or([0.0; 2], |Rect { x, y, w, h }| [x + w, y + h]);
            outline.to_mask(ends.map(|end| (end.ceil() as usize).min(MAX_SIDE)))
        };
        match (self, other) {
            (Self::Polygons(own), Self::Polygons(others)) => Self::Polygons([&own[..], others].concat()),
            _ => Self::Mask(mask(self).union(&mask(other))),
        }
    }

    /// Whether it is a polygon round an upright box, which is what many tools write for an object without an outline.
    pub fn is_only_a_box(&self) -> bool {
        let (Self::Polygons(polygons), Some(Rect { x, y, w, h })) = (self, self.bounds()) else { return false };
        let corners = [[x, y], [x + w, y], [x + w, y + h], [x, y + h]];
        let meet = |a: &Point, b: &Point| (a[0] - b[0]).abs() < ON_SIDE && (a[1] - b[1]).abs() < ON_SIDE;
        let are_all_in = |some: &[Point], others: &[Point]| some.iter().all(|a| others.iter().any(|b| meet(a, b)));
        matches!(&polygons[..], [polygon] if are_all_in(polygon, &corners) && are_all_in(&corners, polygon))
    }
}
