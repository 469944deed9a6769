//! Boxes, and what is labelled or found in them.

use serde::Serialize;

/// A box in pixels from the top-left corner of the upright image. It may overhang the image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "[f64; 4]")]
pub struct Rect {
    /// The left edge.
    pub x: f64,
    /// The top edge.
    pub y: f64,
    /// The width.
    pub w: f64,
    /// The height.
    pub h: f64,
}

impl From<Rect> for [f64; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x, rect.y, rect.w, rect.h]
    }
}

impl From<[f64; 4]> for Rect {
    fn from([x, y, w, h]: [f64; 4]) -> Self {
        Self { x, y, w, h }
    }
}

impl Rect {
    /// The box of this size about a centre.
    pub fn around([x, y]: [f64; 2], w: f64, h: f64) -> Self {
        Self { x: x - w / 2.0, y: y - h / 2.0, w, h }
    }

    /// The smallest box that holds the points; `None` without any.
    pub fn bounding(points: impl IntoIterator<Item = [f64; 2]>) -> Option<Self> {
        let ends = points.into_iter().map(|[x, y]| [x, y, x, y]);
        let [x, y, right, bottom] =
            ends.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])?;
        Some(Self { x, y, w: right - x, h: bottom - y })
    }

    /// The middle.
    pub fn centre(self) -> [f64; 2] {
        [self.x + self.w / 2.0, self.y + self.h / 2.0]
    }

    /// `w·h`.
    pub fn area(self) -> f64 {
        self.w * self.h
    }

    /// The shorter side.
    pub fn shorter(self) -> f64 {
        self.w.min(self.h)
    }

    /// The area shared with `other`.
    #[inline]
    pub fn shared(self, other: Rect) -> f64 {
        let w = (self.x + self.w).min(other.x + other.w) - self.x.max(other.x);
        let h = (self.y + self.h).min(other.y + other.h) - self.y.max(other.y);
        w.max(0.0) * h.max(0.0)
    }

    /// Intersection over union.
    #[inline]
    pub fn iou(self, other: Rect) -> f64 {
        let shared = self.shared(other);
        if shared > 0.0 { shared / (self.area() + other.area() - shared) } else { 0.0 }
    }

    /// The part inside an image of this size.
    pub fn clipped(self, [width, height]: [usize; 2]) -> Rect {
        let (x, y) = (self.x.max(0.0), self.y.max(0.0));
        let (right, bottom) = ((self.x + self.w).min(width as f64), (self.y + self.h).min(height as f64));
        Rect { x, y, w: (right - x).max(0.0), h: (bottom - y).max(0.0) }
    }
}

/// An ellipse, as FDDB marks faces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipse {
    /// The middle.
    pub centre: [f64; 2],
    /// The two radii.
    pub radii: [f64; 2],
    /// Radians from +x towards +y of the first radius.
    pub angle: f64,
}

impl Ellipse {
    /// The smallest box that holds it.
    pub fn bounds(self) -> Rect {
        let ([a, b], (sin, cos)) = (self.radii, self.angle.sin_cos());
        Rect::around(self.centre, 2.0 * (a * cos).hypot(b * sin), 2.0 * (b * cos).hypot(a * sin))
    }

    /// Whether the point is inside.
    pub fn contains(self, [x, y]: [f64; 2]) -> bool {
        let ((sin, cos), dx, dy) = (self.angle.sin_cos(), x - self.centre[0], y - self.centre[1]);
        ((dx * cos + dy * sin) / self.radii[0]).powi(2) + ((dy * cos - dx * sin) / self.radii[1]).powi(2) <= 1.0
    }
}

/// The class of boxes that have no label.
pub const UNLABELLED: &str = "object";

/// A labelled box.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// Its class, if the format has one.
    pub label: Option<String>,
    /// Where it is.
    pub rect: Rect,
    /// An ignored box is neither a positive nor a source of negatives.
    pub ignore: bool,
    /// Named landmarks.
    pub parts: Vec<(String, [f64; 2])>,
    /// The ellipse that the box was computed from.
    pub ellipse: Option<Ellipse>,
    /// The area of its mask, where that differs from the box's.
    pub area: Option<f64>,
}

impl Object {
    /// An ordinary box.
    pub fn new(label: Option<String>, rect: impl Into<Rect>) -> Self {
        Self { label, rect: rect.into(), ignore: false, parts: Vec::new(), ellipse: None, area: None }
    }

    /// The same box, ignored or not.
    pub fn ignored(self, ignore: bool) -> Self {
        Self { ignore, ..self }
    }

    /// Its label, or [`UNLABELLED`].
    pub fn class(&self) -> &str {
        self.label.as_deref().unwrap_or(UNLABELLED)
    }

    /// Whether it bears on `class`: it has that label, or is an ignored region without one.
    pub fn concerns(&self, class: &str) -> bool {
        self.class() == class || self.ignore && self.label.is_none()
    }
}

/// What is known of a photo without decoding it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Photo {
    /// What messages call it.
    pub name: String,
    /// Its upright width and height.
    pub size: [usize; 2],
    /// Its boxes. A photo without any is all background.
    pub objects: Vec<Object>,
}

impl Photo {
    /// A photo with these boxes.
    pub fn new(name: impl Into<String>, size: [usize; 2], objects: Vec<Object>) -> Self {
        Self { name: name.into(), size, objects }
    }
}

/// The classes that have a box which is not ignored, in sorted order.
pub fn classes(photos: &[Photo]) -> Vec<String> {
    let used = photos.iter().flat_map(|photo| &photo.objects).filter(|object| !object.ignore);
    used.map(Object::class).collect::<polycone_learn::Labels>().classes().to_vec()
}

/// Something found in an image.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Detection {
    /// Its class.
    pub label: String,
    /// Where it is.
    #[serde(rename = "box")]
    pub rect: Rect,
    /// Higher is surer; a detector's default threshold is 0.
    pub score: f64,
    /// Named landmarks, from a pose model.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    pub parts: Vec<(String, [f64; 2])>,
}

fn as_map<S: serde::Serializer>(parts: &[(String, [f64; 2])], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(parts.iter().map(|(name, point)| (name, point)))
}

/// How a localiser or a pose model learns from boxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Training {
    /// Every possible answer is in the objective, with its loss.
    Structured,
    /// The baseline: a binary SVM on right answers against a sample of wrong ones.
    Binary,
}
polycone_learn::impl_names!(Training, "trainer");

impl Detection {
    /// A detection, as read from a file of results.
    pub fn new(label: impl Into<String>, rect: impl Into<Rect>, score: f64) -> Self {
        // Adding zero turns −0 into 0, so that the two sort as the tie that they are.
        Self { label: label.into(), rect: rect.into(), score: score + 0.0, parts: Vec::new() }
    }

    /// A detection with no more digits than mean anything.
    pub(crate) fn rounded(label: &str, rect: Rect, score: f32) -> Self {
        Self::new(
            label,
            <[f64; 4]>::from(rect).map(|value| (value * 100.0).round() / 100.0),
            (f64::from(score) * 1e5).round() / 1e5,
        )
    }
}
