//! Drawing captioned boxes, counts and heat maps on an image.

mod canvas;
mod palette;
mod text;

pub use palette::class_colours;
pub use text::{FontFallback, Glyph};

use crate::counting::{Tally, listed};
use crate::defects::HeatMap;
use crate::masks::Mask;
use crate::{Detection, Image, Object, Rect};
use canvas::Canvas;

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

/// In full, and for where there is little room.
fn captions(detection: &Detection) -> [String; 2] {
    let short = detection.track.map_or(format!("{:.1}", detection.score), |track| format!("#{track}"));
    [format!("{} {short}", detection.label), short]
}

/// The zones and the lines, and the counts beside them. Those of the whole image are in its corner.
fn add_counts(canvas: &mut Canvas, tally: &Tally, fallback: FontFallback) {
    tally
        .zones
        .iter()
        .for_each(|zone| canvas.path(&[&zone.points[..], &zone.points[..1.min(zone.points.len())]].concat(), WHITE));
    tally.lines.iter().for_each(|line| canvas.path(&line.points, WHITE));
    let mut sign = |points: &[[f64; 2]], text: String| {
        let highest = points.iter().copied().min_by(|a, b| a[1].total_cmp(&b[1]).then(a[0].total_cmp(&b[0])));
        canvas.sign(highest.unwrap_or_default(), &text, WHITE, fallback);
    };
    let so_far =
        |totals: &Option<_>| totals.as_ref().map(|totals| format!("; so far {}", listed(totals))).unwrap_or_default();
    if tally.zones.is_empty() {
        sign(&[], format!("{}{}", listed(&tally.counts), so_far(&tally.totals)));
    }
    for zone in &tally.zones {
        sign(&zone.points, format!("zone {}: {}{}", zone.name, listed(&zone.counts), so_far(&zone.totals)));
    }
    for line in &tally.lines {
        line.totals
            .iter()
            .for_each(|(way, totals)| sign(&line.points, format!("line {} {way}: {}", line.name, listed(totals))));
    }
}

/// Boxes lie under any counts. The strongest detections choose their captions' places first.
fn add_detections(
    canvas: &mut Canvas,
    found: &[Detection],
    colour: impl Fn(&Detection) -> [u8; 3],
    tally: Option<&Tally>,
    fallback: FontFallback,
) {
    for detection in found.iter().rev() {
        canvas.outline(detection.rect, colour(detection));
        canvas.dots(&detection.parts, colour(detection));
    }
    tally.into_iter().for_each(|tally| add_counts(canvas, tally, fallback));
    found
        .iter()
        .for_each(|detection| canvas.caption(detection.rect, &captions(detection), colour(detection), fallback));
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

/// The image with each detection, its label, its score, its mask and its parts, and with any counts. Each of a model's
/// `classes` has [its colour](class_colours), and unknown objects are grey.
pub fn detections(
    image: &Image,
    found: &[Detection],
    classes: &[String],
    tally: Option<&Tally>,
    fallback: FontFallback,
) -> Image {
    let mut canvas = Canvas::new(image);
    let labels = found.iter().filter(|own| own.nearest.is_none()).map(|own| &own.label);
    let colours = class_colours(classes.iter().chain(labels).map(String::as_str));
    let colour = |own: &Detection| if own.nearest.is_some() { IGNORED } else { colours[own.label.as_str()] };
    for detection in found.iter().rev() {
        detection.mask.iter().for_each(|mask| canvas.mask(mask, colour(detection)));
    }
    add_detections(&mut canvas, found, colour, tally, fallback);
    canvas.finish()
}

/// The image with each labelled box, its outline and its parts; ignored boxes are grey.
pub fn objects(image: &Image, objects: &[Object], classes: &[String], fallback: FontFallback) -> Image {
    let mut canvas = Canvas::new(image);
    let labels = objects.iter().filter(|object| !object.ignore).map(Object::class);
    let colours = class_colours(classes.iter().map(String::as_str).chain(labels));
    let colour = |object: &Object| if object.ignore { IGNORED } else { colours[object.class()] };
    for object in objects.iter().filter(|object| object.is_outlined()) {
        object.outline.iter().for_each(|outline| canvas.mask(&outline.to_mask(image.size()), colour(object)));
    }
    for object in objects {
        canvas.outline(object.rect, colour(object));
        canvas.dots(&object.parts, colour(object));
    }
    for object in objects {
        let text = if object.ignore { "ignored" } else { object.class() };
        canvas.caption(object.rect, &[text.into()], colour(object), fallback);
    }
    canvas.finish()
}

/// The image, tinted where its scores come near the threshold or pass it, and with the boxes in white. The scale is
/// the same in every picture.
pub fn heat_map(
    image: &Image,
    map: &HeatMap,
    boxes: &[Detection],
    tally: Option<&Tally>,
    fallback: FontFallback,
) -> Image {
    let mut canvas = Canvas::new(image);
    for (pixel, score) in canvas.pixels.chunks_mut(3).zip(map.pixels(image.size())) {
        let opacity = MAX_OPACITY * (1.0 - score / CLEAR_SCORE).clamp(0.0, 1.0).powi(2);
        let redness = (score / RED_SCORE).clamp(0.0, 1.0);
        for (channel, value) in pixel.iter_mut().enumerate() {
            let tint = YELLOW[channel] + redness * (RED[channel] - YELLOW[channel]);
            *value = (f32::from(*value) + opacity * (tint - f32::from(*value))).round() as u8;
        }
    }
    add_detections(&mut canvas, boxes, |_| WHITE, tally, fallback);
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
