//! Drawing captioned boxes and heat maps on an image.

use font8x8::{BASIC_FONTS, GREEK_FONTS, LATIN_FONTS, UnicodeFonts};
use polycone_vision::defects::HeatMap;
use polycone_vision::{Detection, Image, Object, Rect};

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
const BLACK: [u8; 3] = [0; 3];
const LABELLED: [u8; 3] = [86, 180, 233];
const FOUND: [u8; 3] = [230, 159, 0];
const BEYOND_THE_PHOTO: [u8; 3] = [225; 3];

/// A heat map is clear up to this score. Its tint deepens to the threshold, and then turns from yellow to red.
const CLEAR_SCORE: f32 = -0.25;
const RED_SCORE: f32 = 1.0;
const YELLOW: [f32; 3] = [255.0, 220.0, 0.0];
const RED: [f32; 3] = [230.0, 0.0, 0.0];
const DEEPEST_TINT: f32 = 0.45;

/// The pen is a pixel wider for each this many of the image's longer side, so that captions stay legible on screen.
const PIXELS_PER_PEN: f64 = 700.0;
/// A glyph's side, and a caption's margin round its glyphs, in widths of the pen.
const GLYPH: usize = 8;
const MARGIN: usize = 1;

struct Canvas {
    size: [usize; 2],
    pixels: Vec<u8>,
    /// The width of lines and of the font's pixels.
    pen: f64,
}

impl Canvas {
    fn new(image: &Image) -> Self {
        let size = image.size();
        Self { size, pixels: image.to_rgb(), pen: (size[0].max(size[1]) as f64 / PIXELS_PER_PEN).round().max(1.0) }
    }

    fn fill(&mut self, rect: [f64; 4], colour: [u8; 3]) {
        let Rect { x, y, w, h } = Rect::from(rect.map(f64::round)).clipped(self.size);
        for row in y as usize..(y + h) as usize {
            (x as usize..(x + w) as usize)
                .for_each(|col| self.pixels.as_chunks_mut().0[row * self.size[0] + col] = colour);
        }
    }

    fn outline(&mut self, rect: Rect, colour: [u8; 3]) {
        let Rect { x, y, w, h } = rect.clipped(self.size);
        let line = 2.0 * self.pen;
        for side in [[x, y, w, line], [x, y + h - line, w, line], [x, y, line, h], [x + w - line, y, line, h]] {
            self.fill(side, colour);
        }
    }

    fn dots(&mut self, parts: &[(String, [f64; 2])], colour: [u8; 3]) {
        for (side, colour) in [(5.0 * self.pen, BLACK), (3.0 * self.pen, colour)] {
            parts.iter().for_each(|(_, point)| self.fill(Rect::around(*point, side, side).into(), colour));
        }
    }

    fn frame(&mut self, rect: Rect, caption: &str, colour: [u8; 3]) {
        self.outline(rect, colour);
        let Rect { x, y, .. } = rect.clipped(self.size);
        let width = (GLYPH * caption.chars().count() + 2 * MARGIN) as f64 * self.pen;
        let height = (GLYPH + 2 * MARGIN) as f64 * self.pen;
        let left = x.min(self.size[0] as f64 - width).max(0.0).round();
        let top = (y - height).max(0.0).round();
        self.fill([left, top, width, height], colour);
        for (place, letter) in caption.chars().enumerate() {
            self.letter(letter, left + (GLYPH * place + MARGIN) as f64 * self.pen, top + MARGIN as f64 * self.pen);
        }
    }

    fn letter(&mut self, letter: char, left: f64, top: f64) {
        let glyph = BASIC_FONTS.get(letter).or(LATIN_FONTS.get(letter)).or(GREEK_FONTS.get(letter));
        let glyph = glyph.or(BASIC_FONTS.get('?')).unwrap_or_default();
        let pen = self.pen;
        for (row, bits) in glyph.into_iter().enumerate() {
            for col in (0..GLYPH).filter(|col| bits >> col & 1 == 1) {
                self.fill([left + col as f64 * pen, top + row as f64 * pen, pen, pen], BLACK);
            }
        }
    }

    fn finish(self) -> Image {
        Image::new(self.size[0], self.size[1], 3, &self.pixels).expect("the canvas has the size of an image")
    }
}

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
pub(crate) fn outlined(crop: &Image, label: Option<Rect>, found: Option<Rect>, photo: Rect) -> Image {
    let mut canvas = Canvas::new(crop);
    let far = 1e4; // Beyond any crop.
    for side in [
        [photo.x - far, 0.0, far, far],
        [0.0, photo.y - far, far, far],
        [photo.x + photo.w, 0.0, far, far],
        [0.0, photo.y + photo.h, far, far],
    ] {
        canvas.fill(side, BEYOND_THE_PHOTO);
    }
    label.into_iter().for_each(|rect| canvas.outline(rect, LABELLED));
    found.into_iter().for_each(|rect| canvas.outline(rect, FOUND));
    canvas.finish()
}

/// The image with each detection, its label, its score and its parts. `classes` gives each label its colour.
pub fn detections(image: &Image, found: &[Detection], classes: &[String]) -> Image {
    let mut canvas = Canvas::new(image);
    for detection in found.iter().rev() {
        canvas.frame(detection.rect, &caption(detection), colour(classes, &detection.label));
        canvas.dots(&detection.parts, colour(classes, &detection.label));
    }
    canvas.finish()
}

/// The image with each labelled box and its parts; ignored boxes are grey.
pub fn objects(image: &Image, objects: &[Object], classes: &[String]) -> Image {
    let mut canvas = Canvas::new(image);
    for object in objects {
        let colour = if object.ignore { IGNORED } else { colour(classes, object.class()) };
        canvas.frame(object.rect, if object.ignore { "ignored" } else { object.class() }, colour);
        canvas.dots(&object.parts, colour);
    }
    canvas.finish()
}

/// The image, tinted where its scores come near the threshold or pass it, and with the boxes in white. The scale is
/// the same in every picture.
pub fn heat_map(image: &Image, map: &HeatMap, boxes: &[Detection]) -> Image {
    let mut canvas = Canvas::new(image);
    for (pixel, score) in canvas.pixels.chunks_mut(3).zip(map.pixels(image.size())) {
        let opacity = DEEPEST_TINT * (1.0 - score / CLEAR_SCORE).clamp(0.0, 1.0).powi(2);
        let redness = (score / RED_SCORE).clamp(0.0, 1.0);
        for (channel, value) in pixel.iter_mut().enumerate() {
            let tint = YELLOW[channel] + redness * (RED[channel] - YELLOW[channel]);
            *value = (f32::from(*value) + opacity * (tint - f32::from(*value))).round() as u8;
        }
    }
    boxes.iter().rev().for_each(|found| canvas.frame(found.rect, &caption(found), WHITE));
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
