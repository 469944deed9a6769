//! Boxes, and what is labelled or found in them.

pub mod calibration;
pub mod regression;
pub mod suppression;

use crate::BoxFlaw;
use crate::geometry::{Ellipse, Rect};
use crate::masks::{Mask, Outline};
use serde::ser::{Serialize, SerializeMap, Serializer};
use std::sync::Arc;

/// A box with a side below this many pixels holds too little to learn from.
pub(crate) const MIN_SIDE: f64 = 5.0;
/// So does one with less than this share inside its photo.
const MIN_SHARE_INSIDE: f64 = 0.4;
/// Classes are exclusive if at most one box in so many lies on a box of another class.
const BOXES_PER_COINCIDENCE: usize = 20;
/// Scores are reported to five places.
const STEPS_OF_SCORE: f64 = 1e5;

/// The class of boxes that have no label.
pub const UNLABELLED: &str = "object";
/// What text and drawings call an object of no class.
pub const UNKNOWN: &str = "unknown";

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
    /// Its polygons or its mask.
    pub outline: Option<Arc<Outline>>,
}

impl Object {
    /// An ordinary box.
    pub fn new(label: Option<String>, rect: impl Into<Rect>) -> Self {
        Self { label, rect: rect.into(), ignore: false, parts: Vec::new(), ellipse: None, area: None, outline: None }
    }

    /// The same box, ignored or not.
    pub fn ignored(self, ignore: bool) -> Self {
        Self { ignore, ..self }
    }

    /// The same box with this outline, or with none.
    pub fn outlined(self, outline: Option<Outline>) -> Self {
        Self { outline: outline.map(Arc::new), ..self }
    }

    /// Whether it has an outline that says more than a box does.
    pub fn is_outlined(&self) -> bool {
        self.outline.as_ref().is_some_and(|outline| !outline.is_only_a_box())
    }

    /// Its label, or [`UNLABELLED`].
    pub fn class(&self) -> &str {
        self.label.as_deref().unwrap_or(UNLABELLED)
    }

    /// Whether it bears on `class`: it has that label, or is an ignored region without one.
    pub fn concerns(&self, class: &str) -> bool {
        self.class() == class || (self.ignore && self.label.is_none())
    }

    /// Whether it is ignored, and covers more than half of `rect`.
    pub(crate) fn hides(&self, rect: Rect) -> bool {
        self.ignore && rect.shared(self.rect) > 0.5 * rect.area()
    }

    /// Why it cannot be trained on in a photo of this size, whatever the model.
    pub(crate) fn flaw(&self, size: [usize; 2]) -> Option<BoxFlaw> {
        let is_finite = <[f64; 4]>::from(self.rect).iter().all(|value| value.is_finite());
        if !is_finite || self.rect.shorter() < MIN_SIDE {
            Some(BoxFlaw::TooSmall)
        } else if self.rect.clipped(size).area() < MIN_SHARE_INSIDE * self.rect.area() {
            Some(BoxFlaw::MostlyOutside)
        } else {
            None
        }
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
    /// The classes that nobody looked for in it. Objects of those may be anywhere, so it is no background to them.
    pub unlabelled_classes: Vec<String>,
    /// Whether it lacks boxes only because it has no label file, and so may just as well be unlabelled.
    pub is_presumed_empty: bool,
}

impl Photo {
    /// A photo with these boxes.
    pub fn new(name: impl Into<String>, size: [usize; 2], objects: Vec<Object>) -> Self {
        Self { name: name.into(), size, objects, unlabelled_classes: Vec::new(), is_presumed_empty: false }
    }

    /// Whether every object of `class` in it has a box.
    pub(crate) fn labels(&self, class: &str) -> bool {
        !self.unlabelled_classes.iter().any(|unlabelled| unlabelled == class)
    }

    /// Whether its labels say if `rect` is an object of `class`: they cover that class, or call it something else.
    pub(crate) fn can_judge(&self, class: &str, rect: Rect) -> bool {
        let is_there = |object: &Object| !object.ignore && object.rect.iou(rect) > suppression::SAME_PLACE;
        self.labels(class) || self.objects.iter().any(is_there)
    }

    /// The objects of `class` that can be trained on, with their positions.
    pub fn usable<'a>(&'a self, class: &'a str) -> impl Iterator<Item = (usize, &'a Object)> {
        let is_usable =
            move |object: &Object| !object.ignore && object.class() == class && object.flaw(self.size).is_none();
        self.objects.iter().enumerate().filter(move |(_, object)| is_usable(object))
    }
}

/// The classes that have a box which is not ignored, in sorted order.
pub fn classes<'a>(photos: impl IntoIterator<Item = &'a Photo>) -> Vec<String> {
    let used = photos.into_iter().flat_map(|photo| &photo.objects).filter(|object| !object.ignore);
    used.map(Object::class).collect::<polycone_learn::Labels>().classes().to_vec()
}

/// Whether the labels hardly ever put objects of two classes in one place.
pub(crate) fn are_exclusive<'a>(photos: impl IntoIterator<Item = &'a Photo>) -> bool {
    let coincide = |a: &Object, b: &Object| {
        !a.ignore && !b.ignore && a.label != b.label && a.rect.iou(b.rect) > suppression::SAME_PLACE
    };
    let mut coinciding = 0;
    let mut all = 0;
    for Photo { objects, .. } in photos {
        coinciding += objects.iter().filter(|a| objects.iter().any(|b| coincide(a, b))).count();
        all += objects.len();
    }
    coinciding * BOXES_PER_COINCIDENCE <= all
}

/// Something found in an image.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// Its class, or [`UNKNOWN`] if it has a `nearest` one.
    pub label: String,
    /// Where it is.
    pub rect: Rect,
    /// Higher for a better fit; a detector's default threshold is 0.
    pub score: f64,
    /// Named landmarks, from a pose model.
    pub parts: Vec<(String, [f64; 2])>,
    /// In a video whose objects are tracked, the number that this one keeps from frame to frame.
    pub track: Option<usize>,
    /// For an object that lies outside every class's border, the class that it comes nearest to.
    pub nearest: Option<String>,
    /// Its pixels, from a detector that was trained for masks. Those give its area and its turned box.
    pub mask: Option<Mask>,
    /// Where objects are counted in zones, the names of those that hold its centre.
    pub zones: Vec<String>,
}

/// An unknown object's label is null, and what a detection lacks is left out.
impl Serialize for Detection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("label", &self.nearest.is_none().then_some(&self.label))?;
        map.serialize_entry("box", &self.rect)?;
        map.serialize_entry("score", &self.score)?;
        if !self.parts.is_empty() {
            let point = |(name, point): &(String, [f64; 2])| (name.clone(), serde_json::json!(point));
            map.serialize_entry("parts", &serde_json::Map::from_iter(self.parts.iter().map(point)))?;
        }
        self.track.map_or(Ok(()), |track| map.serialize_entry("track", &track))?;
        self.nearest.as_ref().map_or(Ok(()), |nearest| map.serialize_entry("nearest", nearest))?;
        if !self.zones.is_empty() {
            map.serialize_entry("zones", &self.zones)?;
        }
        if let Some(mask) = &self.mask {
            map.serialize_entry("mask", mask)?;
            map.serialize_entry("area", &mask.area())?;
            map.serialize_entry("turned_box", &mask.turned_box())?;
        }
        map.end()
    }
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
        Self {
            label: label.into(),
            rect: rect.into(),
            score: score + 0.0,
            parts: Vec::new(),
            track: None,
            nearest: None,
            mask: None,
            zones: Vec::new(),
        }
    }

    /// The same box as an object of no class, whose nearest is the one that it had.
    pub fn into_unknown(self) -> Self {
        Self { nearest: Some(self.label), label: UNKNOWN.into(), ..self }
    }

    /// A detection with no more digits than mean anything.
    pub(crate) fn rounded(label: &str, rect: Rect, score: f32) -> Self {
        Self::new(label, rect.rounded(), rounded_score(score))
    }
}

/// A score with no more digits than mean anything.
pub(crate) fn rounded_score(score: f32) -> f64 {
    (f64::from(score) * STEPS_OF_SCORE).round() / STEPS_OF_SCORE
}
