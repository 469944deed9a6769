//! Pixels in memory.

use crate::Result;
use fast_image_resize::images::{Image as Target, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use polycone_learn::require;
use std::cell::RefCell;

/// The most pixels that an image may have.
pub const MAX_PIXELS: usize = 250_000_000;

/// An 8-bit RGB image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    size: [usize; 2],
    /// Red, green, blue and a spare zero, so that a pixel is one 32-bit lane.
    pixels: Vec<[u8; 4]>,
    grey: bool,
}

/// A borrowed rectangle of an image.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pixels: &'a [[u8; 4]],
    stride: usize,
    /// The width and the height.
    pub size: [usize; 2],
    /// Whether the three colours are known to be equal everywhere.
    pub grey: bool,
}

impl<'a> View<'a> {
    /// The pixels of row `y`: red, green, blue and a spare byte.
    #[inline]
    pub fn row(&self, y: usize) -> &'a [[u8; 4]] {
        &self.pixels[y * self.stride..][..self.size[0]]
    }
}

impl Image {
    /// From rows of interleaved bytes, with 1 (grey), 3 (RGB) or 4 (RGBA; alpha is dropped) `channels`.
    pub fn new(width: usize, height: usize, channels: usize, bytes: &[u8]) -> Result<Self> {
        let count = width.saturating_mul(height);
        require!(
            (1..=MAX_PIXELS).contains(&count),
            Data,
            "an image must have from 1 to {MAX_PIXELS} pixels, not {width}×{height}"
        );
        require!([1, 3, 4].contains(&channels), Data, "an image must have 1, 3 or 4 channels, not {channels}");
        require!(
            bytes.len() == count * channels,
            Data,
            "{} bytes do not make {width}×{height}×{channels}",
            bytes.len()
        );
        let pixels = match channels {
            1 => bytes.iter().map(|&v| [v, v, v, 0]).collect(),
            3 => bytes.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 0]).collect(),
            _ => bytes.as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b, 0]).collect(),
        };
        Ok(Self::from_pixels([width, height], pixels))
    }

    fn from_pixels(size: [usize; 2], pixels: Vec<[u8; 4]>) -> Self {
        Self { size, grey: pixels.iter().all(|p| p[0] == p[1] && p[1] == p[2]), pixels }
    }

    /// The width and the height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The colour at `(x, y)`.
    pub fn pixel(&self, x: usize, y: usize) -> [u8; 3] {
        let [r, g, b, _] = self.view().row(y)[x];
        [r, g, b]
    }

    /// Rows of interleaved red, green and blue.
    pub fn to_rgb(&self) -> Vec<u8> {
        self.pixels.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect()
    }

    /// Whether it has no colour.
    pub fn is_grey(&self) -> bool {
        self.grey
    }

    pub(crate) fn view(&self) -> View<'_> {
        self.crop([0, 0], self.size)
    }

    pub(crate) fn crop(&self, [x, y]: [usize; 2], size: [usize; 2]) -> View<'_> {
        View { pixels: &self.pixels[y * self.size[0] + x..], stride: self.size[0], size, grey: self.grey }
    }

    /// The `rows` of this image as it would be if resized to `size`, by an antialiased bilinear filter.
    pub(crate) fn resized_rows(&self, size: [usize; 2], rows: std::ops::Range<usize>) -> Image {
        thread_local!(static RESIZER: RefCell<Resizer> = RefCell::new(Resizer::new()));
        let [width, height] = self.size.map(|side| side as f64);
        let [top, bottom] = [rows.start, rows.end].map(|y| (y as f64 * height / size[1] as f64).min(height));
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).use_alpha(false);
        let options = options.crop(0.0, top, width, (bottom - top) * (1.0 - f64::EPSILON * f64::from(top > 0.0) * 1e3));
        let mut pixels = vec![[0; 4]; size[0] * rows.len()];
        let source =
            ImageRef::new(self.size[0] as u32, self.size[1] as u32, self.pixels.as_flattened(), PixelType::U8x4);
        let target =
            Target::from_slice_u8(size[0] as u32, rows.len() as u32, pixels.as_flattened_mut(), PixelType::U8x4);
        let (source, mut target) = source.ok().zip(target.ok()).expect("each buffer has the size given for it");
        RESIZER
            .with_borrow_mut(|resizer| resizer.resize(&source, &mut target, &options))
            .expect("the crop is inside the image");
        Image { size: [size[0], rows.len()], pixels, grey: self.grey }
    }

    /// Turned about its middle by `angle` radians, from +x towards +y, on a canvas of `size`. Edges are continued outwards.
    pub(crate) fn rotated(&self, angle: f64, size: [usize; 2]) -> Image {
        let ((sin, cos), [width, height]) = (angle.sin_cos(), self.size);
        let sample = |at: usize| {
            let (dx, dy) = (
                (at % size[0]) as f64 + 0.5 - size[0] as f64 / 2.0,
                (at / size[0]) as f64 + 0.5 - size[1] as f64 / 2.0,
            );
            let x = (dx * cos + dy * sin + width as f64 / 2.0 - 0.5).clamp(0.0, (width - 1) as f64);
            let y = (dy * cos - dx * sin + height as f64 / 2.0 - 0.5).clamp(0.0, (height - 1) as f64);
            let (xs, ys) =
                ([x as usize, (x as usize + 1).min(width - 1)], [y as usize, (y as usize + 1).min(height - 1)]);
            let blend = |[a, b]: [f64; 2], share: f64| a + (b - a) * share.fract();
            let channel =
                |c: usize| blend(ys.map(|row| blend(xs.map(|col| self.pixels[row * width + col][c].into()), x)), y);
            std::array::from_fn(|c| (channel(c) + 0.5) as u8)
        };
        Self::from_pixels(size, (0..size[0] * size[1]).map(sample).collect())
    }
}
