//! The shapes that labelling tools draw.

use crate::error::At;
use crate::note::Finding;
use polycone_learn::Monitor;
use polycone_vision::image::MAX_SIDE;
use polycone_vision::masks::{Mask, Outline, Point};
use polycone_vision::{Object, Rect};
use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::Arc;

/// An ellipse becomes a polygon of so many points, which has 99.8% of its area.
const ELLIPSE_POINTS: u32 = 64;

/// Rounding to a millionth of a pixel only removes the noise of the arithmetic.
pub fn without_noise(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

pub fn rounded(rect: Rect) -> Rect {
    <[f64; 4]>::from(rect).map(without_noise).into()
}

pub fn from_corners([left, top, right, bottom]: [f64; 4]) -> Rect {
    Rect { x: left, y: top, w: right - left, h: bottom - top }
}

pub fn corners(Rect { x, y, w, h }: Rect) -> [Point; 4] {
    [[x, y], [x + w, y], [x + w, y + h], [x, y + h]]
}

/// Clockwise about `pivot`.
fn turned([x, y]: Point, degrees: f64, pivot: Point) -> Point {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let [across, down] = [x - pivot[0], y - pivot[1]];
    [pivot[0] + across * cosine - down * sine, pivot[1] + across * sine + down * cosine].map(without_noise)
}

/// Something that was drawn: its bounds and, unless it is an upright box, its outline.
#[derive(Clone)]
pub struct Shape {
    pub rect: Rect,
    pub outline: Option<Outline>,
}

impl From<Rect> for Shape {
    fn from(rect: Rect) -> Self {
        Self { rect, outline: None }
    }
}

/// Its bounds are empty if it has no points.
impl From<Outline> for Shape {
    fn from(outline: Outline) -> Self {
        Self { rect: outline.bounds().unwrap_or([0.0; 4].into()), outline: Some(outline) }
    }
}

impl Shape {
    pub fn polygon(points: impl IntoIterator<Item = Point>) -> Self {
        Outline::Polygons(vec![points.into_iter().collect()]).into()
    }

    /// A box that is turned clockwise about `pivot`. An inverted or empty one stays so.
    pub fn turned_box(rect: Rect, degrees: f64, pivot: Point) -> Self {
        if degrees == 0.0 || rect.shorter() <= 0.0 {
            return rect.into();
        }
        let shape = Self::polygon(corners(rect).map(|corner| turned(corner, degrees, pivot)));
        Self { rect: rounded(shape.rect), ..shape }
    }

    /// An ellipse that is turned about its centre.
    pub fn ellipse(centre: Point, [across, down]: [f64; 2], degrees: f64) -> Self {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let half_width = (across * cosine).hypot(down * sine);
        let half_height = (across * sine).hypot(down * cosine);
        let point = |k: u32| {
            let (sine, cosine) = (TAU * f64::from(k) / f64::from(ELLIPSE_POINTS)).sin_cos();
            turned([centre[0] + across * cosine, centre[1] + down * sine], degrees, centre)
        };
        Self {
            rect: rounded(Rect::around(centre, 2.0 * half_width, 2.0 * half_height)),
            ..Self::polygon((0..ELLIPSE_POINTS).map(point))
        }
    }

    /// A mask from the lengths of its `runs` along one row after another, in a rectangle from a `corner` on. `None` if
    /// they do not fit that.
    pub fn of_row_runs(corner: [usize; 2], [width, height]: [usize; 2], runs: &[u64]) -> Option<Self> {
        let transposed = Outline::Mask(Mask::from_runs([height, width], runs)?);
        let size = [corner[0].checked_add(width)?, corner[1].checked_add(height)?];
        let moved = || transposed.moved(size, |[y, x]| [x + corner[0] as f64, y + corner[1] as f64]).into();
        size.iter().all(|&side| side <= MAX_SIDE).then(moved)
    }

    pub fn into_object(self, label: Option<String>) -> Object {
        Object::new(label, self.rect).outlined(self.outline)
    }
}

/// A photo's objects, each with the place where it starts. Pieces that share a label and a group are one object.
#[derive(Default)]
pub struct Pieces {
    pub objects: Vec<(usize, Object)>,
    groups: HashMap<(Option<String>, String), usize>,
}

impl Pieces {
    pub fn add(&mut self, place: usize, piece: Object, group: Option<String>) {
        let new = self.objects.len();
        let position = group.map_or(new, |group| *self.groups.entry((piece.label.clone(), group)).or_insert(new));
        match self.objects.get_mut(position) {
            Some((_, whole)) => {
                whole.rect = Shape::polygon([whole.rect, piece.rect].into_iter().flat_map(corners)).rect;
                whole.ignore |= piece.ignore;
                let outlines = whole.outline.take().into_iter().chain(piece.outline);
                whole.outline = outlines.reduce(|first, second| Arc::new(first.union(&second)));
            }
            None => self.objects.push((place, piece)),
        }
    }
}

/// The shapes of a file that are no boxes.
#[derive(Default)]
pub struct Skipped {
    count: usize,
    /// The first one's kind and line.
    first: Option<(String, Option<usize>)>,
}

impl Skipped {
    pub fn add(&mut self, kind: &str, line: Option<usize>) {
        self.count += 1;
        self.first.get_or_insert_with(|| (kind.into(), line));
    }

    pub fn note(self, at: At<'_>, monitor: Monitor<'_>) {
        if let Some((kind, line)) = self.first {
            At { line, ..at }.note(monitor, Finding::ShapesSkipped { count: self.count, kind });
        }
    }
}
