//! Pixels to paint rectangles, lines, dots and captions on.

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
    /// Where the captions so far lie.
    captions: Vec<Rect>,
}

impl Canvas {
    pub fn new(image: &Image) -> Self {
        let size = image.size();
        let pen = (size[0].max(size[1]) as f64 / PIXELS_PER_PEN).round().max(1.0);
        Self { size, pixels: image.to_rgb(), pen, captions: Vec::new() }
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

    /// Straight lines through the `points`, with a dark rim that shows on any ground.
    pub fn path(&mut self, points: &[[f64; 2]], colour: [u8; 3]) {
        for (side, colour) in [(4.0 * self.pen, BLACK), (2.0 * self.pen, colour)] {
            for pair in points.windows(2) {
                // A step for each pixel of the canvas along the longer axis, however far beyond it the line goes.
                let spans = [0, 1].map(|axis| pair[1][axis] - pair[0][axis]);
                let axis = usize::from(spans[1].abs() > spans[0].abs());
                let shares = (0..=self.size[axis]).map(|pixel| (pixel as f64 - pair[0][axis]) / spans[axis]);
                for share in shares.filter(|share| (0.0..=1.0).contains(share)) {
                    self.fill(Rect::around([0, 1].map(|k| pair[0][k] + share * spans[k]), side, side).into(), colour);
                }
            }
        }
    }

    /// The first of the texts for which there is a free place at a corner of `rect`. A crowd may leave none.
    pub fn caption(&mut self, rect: Rect, texts: &[String], colour: [u8; 3], fallback: FontFallback) {
        let [[x, y], [right, bottom]] = rect.clipped(self.size).corners();
        for text in texts {
            let (line, [width, height]) = self.set(text, fallback);
            let tops = [y - height, y, bottom, bottom - height];
            let corners = [x, right - width].into_iter().flat_map(|left| tops.map(|top| [left, top]));
            if self.place(&line, [width, height], corners, colour) {
                return;
            }
        }
    }

    /// A text at the first free place from a `corner` down, or else up.
    pub fn sign(&mut self, [x, y]: [f64; 2], text: &str, colour: [u8; 3], fallback: FontFallback) {
        let (line, [width, height]) = self.set(text, fallback);
        let rows = (self.size[1] as f64 / height) as i32;
        let corners = (0..rows).chain((-rows..0).rev()).map(|row| [x, y + f64::from(row) * height]);
        self.place(&line, [width, height], corners, colour);
    }

    /// A text's line, and the size of its caption.
    fn set(&self, text: &str, fallback: FontFallback) -> (Line, [f64; 2]) {
        let line = Line::new(text, (FONT_SIZE * self.pen) as f32, fallback);
        let width = f64::from(line.width()).ceil() + 2.0 * MARGIN * self.pen;
        (line, [width, CAPTION_HEIGHT * self.pen])
    }

    /// Draws a caption of this `size` at the first of the `corners` where it covers no other, if there is one.
    fn place(&mut self, line: &Line, size: [f64; 2], corners: impl Iterator<Item = [f64; 2]>, colour: [u8; 3]) -> bool {
        let on_canvas = |corner: [f64; 2]| {
            let [x, y] = [0, 1].map(|axis| corner[axis].min(self.size[axis] as f64 - size[axis]).max(0.0).round());
            Rect { x, y, w: size[0], h: size[1] }
        };
        let is_free = |place: &Rect| self.captions.iter().all(|other| other.shared(*place) == 0.0);
        let Some(place) = corners.map(on_canvas).find(is_free) else { return false };
        self.captions.push(place);
        self.fill(place.into(), colour);
        let [start, baseline] = [place.x + MARGIN * self.pen, place.y + BASELINE * self.pen];
        line.draw(start as f32, baseline as f32, &mut |point, coverage| self.darken(point, coverage));
        true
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captions_make_way_for_each_other_and_stay_on_the_canvas() {
        let mut canvas = Canvas::new(&Image::new(200, 100, 1, &[0; 200 * 100]).unwrap());
        let mut rng = fastrand::Rng::with_seed(0);
        for count in 1..200 {
            let rect = Rect::from([60.0 * rng.f64() - 10.0, 30.0 * rng.f64() - 10.0, 150.0, 80.0]);
            canvas.caption(rect, &["helmet 3.5".into(), "3.5".into()], [255; 3], |_| None);
            assert!(count > 3 || canvas.captions.len() == count);
        }
        let area: f64 = canvas.captions.iter().map(|own| own.area()).sum();
        let covered = |[x, y]: [usize; 2]| {
            canvas.captions.iter().any(|own| own.shared([x as f64, y as f64, 1.0, 1.0].into()) > 0.0)
        };
        assert_eq!(polycone_nn::places(canvas.size).filter(|&place| covered(place)).count() as f64, area);
    }
}
