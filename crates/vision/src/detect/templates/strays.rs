//! The boxes that training will not learn from, and that so must have no say in what it costs.

use super::scales::{ScaleRange, mean_side};
use crate::Rect;
use crate::template::Shape;

/// A box that no window overlaps by this much is not trained on.
pub const MIN_OVERLAP: f64 = 0.4;
/// At most one box in so many is a stray.
const BOXES_PER_STRAY: usize = 20;
/// Among more than so many boxes, one may be a stray.
const A_FEW: usize = 4;
/// Boxes are strays only if all the others are this many times as large.
const GAP: f64 = 3.0;

/// A box, and the size of its photo.
#[derive(Clone, Copy)]
pub struct Labelled {
    pub rect: Rect,
    pub size: [usize; 2],
}

/// Among so many boxes.
pub fn max_strays(boxes: usize) -> usize {
    (boxes / BOXES_PER_STRAY).max(usize::from(boxes > A_FEW))
}

/// The size under which a value is a stray among these.
fn least_usual(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    (1..=max_strays(sorted.len()))
        .rfind(|&count| sorted[count] > GAP * sorted[count - 1])
        .map_or(0.0, |count| sorted[count])
}

/// Takes out the few that are far smaller than the rest, both in pixels and beside their photos.
pub fn take_smallest(boxes: &mut Vec<Labelled>) -> Vec<Rect> {
    let side = |own: &Labelled| own.rect.shorter();
    let share = |own: &Labelled| own.rect.shorter() / mean_side(own.size);
    let least_side = least_usual(boxes.iter().map(side));
    let least_share = least_usual(boxes.iter().map(share));
    boxes.extract_if(.., |own| side(own) < least_side && share(own) < least_share).map(|own| own.rect).collect()
}

/// Whether a window of this shape, at the best of its sizes and places, would overlap `rect` enough.
pub fn could_frame(shape: &Shape, rect: Rect, scales: ScaleRange) -> bool {
    let [width, height] = shape.object;
    let pitch = (rect.area() / (width * height)).sqrt().max(scales.min_pitch / scales.step);
    Rect::around(rect.centre(), pitch * width, pitch * height).iou(rect) >= MIN_OVERLAP
}
