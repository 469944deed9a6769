//! The bounds of the shapes that labelling tools draw.

use crate::error::At;
use crate::note::Finding;
use polycone_learn::Monitor;
use polycone_vision::{Object, Rect};
use std::collections::HashMap;

/// Rounding to a millionth of a pixel only removes the noise of the arithmetic.
pub fn rounded(rect: Rect) -> Rect {
    <[f64; 4]>::from(rect).map(|value| (value * 1e6).round() / 1e6).into()
}

pub fn from_corners([left, top, right, bottom]: [f64; 4]) -> Rect {
    Rect { x: left, y: top, w: right - left, h: bottom - top }
}

fn corners(Rect { x, y, w, h }: Rect) -> [[f64; 2]; 4] {
    [[x, y], [x + w, y], [x + w, y + h], [x, y + h]]
}

/// The bounds of a box that is turned clockwise about `pivot`. An inverted or empty one stays so.
pub fn turned(rect: Rect, degrees: f64, pivot: [f64; 2]) -> Rect {
    if degrees == 0.0 || rect.shorter() <= 0.0 {
        return rect;
    }
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let turn = |[x, y]: [f64; 2]| {
        let [across, down] = [x - pivot[0], y - pivot[1]];
        [pivot[0] + across * cosine - down * sine, pivot[1] + across * sine + down * cosine]
    };
    Rect::bounding(corners(rect).map(turn)).map_or(rect, rounded)
}

/// The bounds of an ellipse that is turned about its centre.
pub fn ellipse(centre: [f64; 2], [across, down]: [f64; 2], degrees: f64) -> Rect {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let half_width = (across * cosine).hypot(down * sine);
    let half_height = (across * sine).hypot(down * cosine);
    rounded(Rect::around(centre, 2.0 * half_width, 2.0 * half_height))
}

/// The bounds of a polygon, which are empty if it has no points.
pub fn polygon(points: impl IntoIterator<Item = [f64; 2]>) -> Rect {
    Rect::bounding(points).unwrap_or([0.0; 4].into())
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
                whole.rect = polygon([whole.rect, piece.rect].into_iter().flat_map(corners));
                whole.ignore |= piece.ignore;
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
