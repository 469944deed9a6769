//! Pixels to paint rectangles, dots and captions on.

use super::text::{FontFallback, Line};
use crate::masks::Mask;
use crate::{Image, Rect};

const BLACK: [u8; 3] = [0; 3];
/// The opacity of a mask.
const TINT: f32 = 0.35;
/// The pen is a pixel wider for each this many of the image's longer side, so that captions stay legible on screen.
const PIXELS_PER_PEN: f64 = 700.0;
/// A caption's font size, in widths of the pen.
const FONT_SIZE: f64 = 12.0;
/// A caption's height, in widths of the pen.
const CAPTION_HEIGHT: f64 = 15.0;
/// From a caption's top to its baseline, in widths of the pen.
const BASELINE: f64 = 12.0;
/// The space at each end of a caption, in widths of the pen.
const MARGIN: f64 = 2.0;

pub struct Canvas {
    size: [usize; 2],
    /// RGB, row by row.
    pub pixels: Vec<u8>,
    /// The unit of line widths and of captions, in pixels.
    pub pen: f64,
}

impl Canvas {
    pub fn new(image: &Image) -> Self {
        let size = image.size();
        Self { size, pixels: image.to_rgb(), pen: (size[0].max(size[1]) as f64 / PIXELS_PER_PEN).round().max(1.0) }
    }

    pub fn fill(&mut self, rect: [f64; 4], colour: [u8; 3]) {
        let Rect { x, y, w, h } = Rect::from(rect.map(f64::round)).clipped(self.size);
        for row in y as usize..(y + h) as usize {
            (x as usize..(x + w) as usize)
                .for_each(|col| self.pixels.as_chunks_mut().0[row * self.size[0] + col] = colour);
        }
    }

    pub fn outline(&mut self, rect: Rect, colour: [u8; 3]) {
        let Rect { x, y, w, h } = rect.clipped(self.size);
        let line = 2.0 * self.pen;
        for side in [[x, y, w, line], [x, y + h - line, w, line], [x, y, line, h], [x + w - line, y, line, h]] {
            self.fill(side, colour);
        }
    }

    /// Tints a mask's pixels, and draws its edge.
    pub fn mask(&mut self, mask: &Mask, colour: [u8; 3]) {
        for [x, y] in mask.pixels().filter(|&[x, y]| x < self.size[0] && y < self.size[1]) {
            let pixel: &mut [u8; 3] = &mut self.pixels.as_chunks_mut().0[y * self.size[0] + x];
            *pixel = std::array::from_fn(|k| {
                (f32::from(pixel[k]) + TINT * (f32::from(colour[k]) - f32::from(pixel[k]))).round() as u8
            });
        }
        self.edge(mask, colour);
    }

    pub fn edge(&mut self, mask: &Mask, colour: [u8; 3]) {
        for ring in mask.rings() {
            for line in
                ring.iter().zip(ring.iter().cycle().skip(1)).filter_map(|(&from, &to)| Rect::bounding([from, to]))
            {
                self.fill(Rect::around(line.centre(), line.w + self.pen, line.h + self.pen).into(), colour);
            }
        }
    }

    pub fn dots(&mut self, parts: &[(String, [f64; 2])], colour: [u8; 3]) {
        for (side, colour) in [(5.0 * self.pen, BLACK), (3.0 * self.pen, colour)] {
            parts.iter().for_each(|(_, point)| self.fill(Rect::around(*point, side, side).into(), colour));
        }
    }

    /// A box with a caption above it, or inside it at the image's top.
    pub fn captioned_box(&mut self, rect: Rect, caption: &str, colour: [u8; 3], fallback: FontFallback) {
        self.outline(rect, colour);
        let Rect { x, y, .. } = rect.clipped(self.size);
        let line = Line::new(caption, (FONT_SIZE * self.pen) as f32, fallback);
        let width = f64::from(line.width()).ceil() + 2.0 * MARGIN * self.pen;
        let height = CAPTION_HEIGHT * self.pen;
        let left = x.min(self.size[0] as f64 - width).max(0.0).round();
        let top = (y - height).max(0.0).round();
        self.fill([left, top, width, height], colour);
        let [start, baseline] = [left + MARGIN * self.pen, top + BASELINE * self.pen];
        line.draw(start as f32, baseline as f32, &mut |point, coverage| self.darken(point, coverage));
    }

    /// Blends a pixel with black, if it lies on the canvas.
    fn darken(&mut self, [x, y]: [f32; 2], opacity: f32) {
        if (0.0..self.size[0] as f32).contains(&x) && (0.0..self.size[1] as f32).contains(&y) {
            let pixel: &mut [u8; 3] = &mut self.pixels.as_chunks_mut().0[y as usize * self.size[0] + x as usize];
            *pixel = pixel.map(|value| (f32::from(value) * (1.0 - opacity)).round() as u8);
        }
    }

    pub fn finish(self) -> Image {
        Image::new(self.size[0], self.size[1], 3, &self.pixels).expect("the canvas has the size of an image")
    }
}
