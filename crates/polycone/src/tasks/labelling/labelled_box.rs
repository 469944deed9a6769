//! A label or a suggestion, as labelling takes and gives it.

use crate::vision::{Detection, Mask, Object, Outline};
use polycone_vision::prompting::Shape;
use serde::{Deserialize, Serialize};

/// A label, or a suggestion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LabelledBox {
    /// Its class.
    pub label: String,
    /// The left edge, the top edge, the width and the height, in the upright photo's pixels.
    #[serde(rename = "box")]
    pub rect: [f64; 4],
    /// Whether it is neither an example nor background.
    #[serde(default)]
    pub ignore: bool,
    /// Named landmarks, from labels that had some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<(String, [f64; 2])>,
    /// The points of a polygon for each of its pieces. In an edit, an empty list means no outline, and `None` keeps that
    /// of the box that it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outline: Option<Vec<Vec<[f64; 2]>>>,
    /// The mask that the outline was traced from, which is kept for as long as the outline is not changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mask: Option<RunLengths>,
}

/// A mask, as COCO has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RunLengths {
    /// The height and the width.
    size: [usize; 2],
    counts: String,
}

impl LabelledBox {
    /// An ordinary one.
    pub fn new(label: impl Into<String>, rect: [f64; 4]) -> Self {
        Self { label: label.into(), rect, ignore: false, parts: Vec::new(), outline: None, mask: None }
    }

    pub(super) fn of_object(object: &Object) -> Self {
        let mask = match object.outline.as_deref() {
            Some(Outline::Mask(mask)) => {
                Some(RunLengths { size: [mask.size()[1], mask.size()[0]], counts: mask.counts() })
            }
            _ => None,
        };
        let outline = object.outline.as_deref().map(Outline::to_polygons);
        let plain = Self::new(object.class(), object.rect.into());
        Self { ignore: object.ignore, parts: object.parts.clone(), outline, mask, ..plain }
    }

    pub(super) fn of_detection(found: &Detection) -> Self {
        Self::new(&found.label, found.rect.into())
    }

    pub(super) fn of_shape(label: &str, Shape { rect, polygons }: Shape) -> Self {
        Self { outline: Some(polygons), ..Self::new(label, rect.into()) }
    }

    pub(super) fn into_object(self) -> Object {
        let mask = self.mask.and_then(|own| Mask::from_counts([own.size[1], own.size[0]], &own.counts));
        let unchanged = mask.map(Outline::Mask).filter(|mask| self.outline == Some(mask.to_polygons()));
        let outline = unchanged.or(self.outline.filter(|polygons| !polygons.is_empty()).map(Outline::Polygons));
        let mut object = Object::new(Some(self.label), self.rect).ignored(self.ignore).outlined(outline);
        object.parts = self.parts;
        object
    }
}
