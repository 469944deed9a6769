//! Drawing captioned boxes and heat maps on an image.

mod canvas;
mod text;

pub use text::{FontFallback, Glyph};

use crate::defects::HeatMap;
use crate::masks::Mask;
use crate::{Detection, Image, Object, Rect};
use canvas::Canvas;

const COLOURS: [[u8; 3]; 8] = [
    [0, 230, 90],
    [255, 200, 0],
    [0, 200, 255],
    [255, 110, 200],
    [255, 130, 40],
    [180, 160, 255],
    [190, 255, 60],
    [255, 255, 255],
];
const IGNORED: [u8; 3] = [160; 3];
const WHITE: [u8; 3] = [255; 3];
const LABELLED: [u8; 3] = [86, 180, 233];
const FOUND: [u8; 3] = [230, 159, 0];
const PADDING: [u8; 3] = [225; 3];

/// A heat map is clear up to this score. Its yellow tint deepens from here to the threshold, which is 0.
const CLEAR_SCORE: f32 = -0.25;
/// From the threshold to this score, a heat map turns from yellow to red.
const RED_SCORE: f32 = 1.0;
const YELLOW: [f32; 3] = [255.0, 220.0, 0.0];
const RED: [f32; 3] = [230.0, 0.0, 0.0];
const MAX_OPACITY: f32 = 0.45;

fn caption(detection: &Detection) -> String {
    match detection.track {
        Some(track) => format!("{} #{track}", detection.label),
        None => format!("{} {:.1}", detection.label, detection.score),
    }
}

fn colour(classes: &[String], label: &str) -> [u8; 3] {
    COLOURS[classes.iter().position(|class| class == label).unwrap_or(0) % COLOURS.len()]
}

/// A crop with a labelled box, a found one or both, and no caption. What lies outside `photo`, the place of the photo
/// that it was cut from, turns grey.
pub fn outlined(crop: &Image, label: Option<Rect>, found: Option<Rect>, photo: Rect) -> Image {
    let mut canvas = Canvas::new(crop);
    let far = 1e4; // Beyond any crop.
    for side in [
        [photo.x - far, 0.0, far, far],
        [0.0, photo.y - far, far, far],
        [photo.x + photo.w, 0.0, far, far],
        [0.0, photo.y + photo.h, far, far],
    ] {
        canvas.fill(side, PADDING);
    }
    label.into_iter().for_each(|rect| canvas.outline(rect, LABELLED));
    found.into_iter().for_each(|rect| canvas.outline(rect, FOUND));
    canvas.finish()
}

/// A crop with a found mask, and the edge of any labelled one.
pub fn compared_masks(crop: &Image, label: Option<&Mask>, found: &Mask) -> Image {
    let mut canvas = Canvas::new(crop);
    canvas.mask(found, FOUND);
    label.into_iter().for_each(|mask| canvas.edge(mask, LABELLED));
    canvas.finish()
}

/// The image with each detection, its label, its score, its mask and its parts. `classes` gives each label its colour, and
/// unknown objects are grey.
pub fn detections(image: &Image, found: &[Detection], classes: &[String], fallback: FontFallback) -> Image {
    let mut canvas = Canvas::new(image);
    let colour =
        |detection: &Detection| if detection.nearest.is_some() { IGNORED } else { colour(classes, &detection.label) };
    for detection in found.iter().rev() {
        detection.mask.iter().for_each(|mask| canvas.mask(mask, colour(detection)));
    }
    for detection in found.iter().rev() {
        let colour = colour(detection);
        canvas.captioned_box(detection.rect, &caption(detection), colour, fallback);
        canvas.dots(&detection.parts, colour);
    }
    canvas.finish()
}

/// The image with each labelled box, its outline and its parts; ignored boxes are grey.
pub fn objects(image: &Image, objects: &[Object], classes: &[String], fallback: FontFallback) -> Image {
    let mut canvas = Canvas::new(image);
    let colour = |object: &Object| if object.ignore { IGNORED } else { colour(classes, object.class()) };
    for object in objects.iter().filter(|object| object.is_outlined()) {
        object.outline.iter().for_each(|outline| canvas.mask(&outline.to_mask(image.size()), colour(object)));
    }
    for object in objects {
        let colour = colour(object);
        canvas.captioned_box(object.rect, if object.ignore { "ignored" } else { object.class() }, colour, fallback);
        canvas.dots(&object.parts, colour);
    }
    canvas.finish()
}

/// The image, tinted where its scores come near the threshold or pass it, and with the boxes in white. The scale is
/// the same in every picture.
pub fn heat_map(image: &Image, map: &HeatMap, boxes: &[Detection], fallback: FontFallback) -> Image {
    let mut canvas = Canvas::new(image);
    for (pixel, score) in canvas.pixels.chunks_mut(3).zip(map.pixels(image.size())) {
        let opacity = MAX_OPACITY * (1.0 - score / CLEAR_SCORE).clamp(0.0, 1.0).powi(2);
        let redness = (score / RED_SCORE).clamp(0.0, 1.0);
        for (channel, value) in pixel.iter_mut().enumerate() {
            let tint = YELLOW[channel] + redness * (RED[channel] - YELLOW[channel]);
            *value = (f32::from(*value) + opacity * (tint - f32::from(*value))).round() as u8;
        }
    }
    boxes.iter().rev().for_each(|found| canvas.captioned_box(found.rect, &caption(found), WHITE, fallback));
    canvas.finish()
}

/// The image with the edge of a mask, which has an entry for each pixel.
pub fn mask_edge(image: &Image, mask: &[bool]) -> Image {
    let mut canvas = Canvas::new(image);
    let [width, height] = image.size();
    let line = 2.0 * canvas.pen;
    for (at, &is_inside) in mask.iter().enumerate() {
        let [x, y] = [at % width, at / width];
        if x + 1 < width && mask[at + 1] != is_inside || y + 1 < height && mask[at + width] != is_inside {
            canvas.fill([x as f64, y as f64, line, line], LABELLED);
        }
    }
    canvas.finish()
}
