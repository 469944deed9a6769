//! Boxes and ellipses.

pub(crate) mod graph;

use serde::Serialize;

/// What is found is reported to a hundredth of a pixel.
const STEPS_PER_PIXEL: f64 = 100.0;

/// A coordinate with no more digits than mean anything.
pub(crate) fn rounded_coordinate(value: f64) -> f64 {
    (value * STEPS_PER_PIXEL).round() / STEPS_PER_PIXEL
}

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

    /// The top left one, and the bottom right one.
    pub fn corners(self) -> [[f64; 2]; 2] {
        [[self.x, self.y], [self.x + self.w, self.y + self.h]]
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

    /// The share of the smaller of the two that lies inside the other.
    pub fn containment(self, other: Rect) -> f64 {
        self.shared(other) / self.area().min(other.area())
    }

    /// With no more digits than mean anything.
    pub(crate) fn rounded(self) -> Rect {
        <[f64; 4]>::from(self).map(rounded_coordinate).into()
    }

    /// Where it lies in the mirror image of an image of this `width`.
    pub(crate) fn mirrored(self, width: usize) -> Rect {
        Rect { x: width as f64 - self.x - self.w, ..self }
    }

    /// As a key to sort or to hash by.
    pub(crate) fn to_bits(self) -> [u64; 4] {
        <[f64; 4]>::from(self).map(f64::to_bits)
    }

    /// The part inside an image of this size.
    pub fn clipped(self, [width, height]: [usize; 2]) -> Rect {
        let x = self.x.max(0.0);
        let y = self.y.max(0.0);
        let right = (self.x + self.w).min(width as f64);
        let bottom = (self.y + self.h).min(height as f64);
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
        let [a, b] = self.radii;
        let (sin, cos) = self.angle.sin_cos();
        Rect::around(self.centre, 2.0 * (a * cos).hypot(b * sin), 2.0 * (b * cos).hypot(a * sin))
    }

    /// Whether the point is inside.
    pub fn contains(self, [x, y]: [f64; 2]) -> bool {
        let (sin, cos) = self.angle.sin_cos();
        let dx = x - self.centre[0];
        let dy = y - self.centre[1];
        ((dx * cos + dy * sin) / self.radii[0]).powi(2) + ((dy * cos - dx * sin) / self.radii[1]).powi(2) <= 1.0
    }
}
