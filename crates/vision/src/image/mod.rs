//! Pixels in memory.

mod gentle;
pub(crate) mod graph;
mod tone_range;

pub use tone_range::Toned;

use crate::Result;
use crate::tones::{DeepSamples, ToneRange};
use fast_image_resize::images::{Image as Target, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use fearless_simd::prelude::*;
use fearless_simd::u8x16;
use polycone_learn::{kernel, require};
use rayon::prelude::*;
use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

/// The most pixels that an image may have.
pub const MAX_PIXELS: usize = 250_000_000;
/// The most along either side. Resizing a longer strip would take memory out of all proportion to its pixels.
pub const MAX_SIDE: usize = 100_000;

/// The pixels that are worth a thread of their own.
const STRIP: usize = 1 << 17;
/// A thinner strip would spend most of its time on the rows that it shares with its neighbours.
const MIN_STRIP_ROWS: usize = 16;
/// A region is sampled at most this many times as finely as its result.
const MAX_OVERSAMPLING: usize = 6;
/// Parts are cut this much short, or rounding could put their end just past the image's.
const SHORTENING: f64 = 1.0 - 1e3 * f64::EPSILON;

/// How exact the bilinear filter's weights are. On flat ground a pixel's last bit decides its gradient, so a model keeps
/// to the one that it was trained with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resizing {
    /// In about 15 bits.
    #[default]
    Fine,
    /// In 7, which is twice as fast.
    Quick,
}

/// An 8-bit RGB image.
#[derive(Clone, Debug)]
pub struct Image {
    size: [usize; 2],
    /// Red, green, blue and a spare zero, so that a pixel is one 32-bit lane.
    pixels: Vec<[u8; 4]>,
    grey: bool,
    /// What the pixels were scaled from, if that was deeper than 8 bits.
    deep: Option<Arc<DeepSamples>>,
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.pixels == other.pixels
    }
}

impl Eq for Image {}

/// A borrowed rectangle of an image.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pixels: &'a [[u8; 4]],
    stride: usize,
    pub(crate) size: [usize; 2],
    /// Whether the three colours are known to be equal everywhere.
    pub(crate) grey: bool,
}

impl<'a> View<'a> {
    /// The width and the height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The rectangle of `size` whose top left is `(x, y)`.
    pub fn part(&self, [x, y]: [usize; 2], size: [usize; 2]) -> View<'a> {
        View { pixels: &self.pixels[y * self.stride + x..], size, ..*self }
    }

    /// The pixels of row `y`: red, green, blue and a spare byte.
    #[inline]
    pub fn row(&self, y: usize) -> &'a [[u8; 4]] {
        &self.pixels[y * self.stride..][..self.size[0]]
    }
}

/// Gives training the pixels of a photo whenever it needs them, which may be several times.
pub trait ImageSource: Sync {
    /// The upright image of the photo at this position.
    fn image(&self, index: usize) -> Result<Image>;
}

impl ImageSource for Vec<Image> {
    fn image(&self, index: usize) -> Result<Image> {
        self.get(index).cloned().ok_or_else(|| crate::Error::Data(format!("photo {} has no image", index + 1)))
    }
}

/// Some of the images of a source.
pub(crate) struct Picked<'a> {
    pub all: &'a dyn ImageSource,
    pub picks: &'a [usize],
}

impl ImageSource for Picked<'_> {
    fn image(&self, index: usize) -> Result<Image> {
        self.all.image(self.picks[index])
    }
}

/// The bilinear blend at `point` of an image of `size`, whose pixel number `at` is `value(at)`. Edges are continued
/// outwards.
#[inline]
pub(crate) fn blend<const N: usize>(size: [usize; 2], point: [f64; 2], value: impl Fn(usize) -> [f32; N]) -> [f32; N] {
    let [x, y] = [0, 1].map(|axis| (point[axis] - 0.5).clamp(0.0, (size[axis] - 1) as f64));
    let mix = |[a, b]: [[f32; N]; 2], at: f64| {
        std::array::from_fn(|c| a[c] + (b[c] - a[c]) * (at - (at as usize) as f64) as f32)
    };
    let pair = |at: f64, side: usize| [at as usize, (at as usize + 1).min(side - 1)];
    mix(pair(y, size[1]).map(|row| mix(pair(x, size[0]).map(|col| value(row * size[0] + col)), x)), y)
}

kernel! {
    /// From three bytes a pixel to four.
    fn add_spare_bytes(bytes: &[u8], pixels: &mut [[u8; 4]]) = |simd| {
        let places = u8x16::from_fn(simd, |k| (k - k / 4) as u8);
        let is_colour = u8x16::from_fn(simd, |k| if k % 4 < 3 { u8::MAX } else { 0 });
        let mut done = 0;
        for (bytes, four) in bytes.windows(16).step_by(12).zip(pixels.as_chunks_mut::<4>().0) {
            (u8x16::from_slice(simd, bytes).swizzle_dyn_within_blocks(places) & is_colour).store_slice(four.as_flattened_mut());
            done += 4;
        }
        for (pixel, &[r, g, b]) in pixels.iter_mut().zip(bytes.as_chunks().0).skip(done) {
            *pixel = [r, g, b, 0];
        }
    }
}

impl Image {
    /// From rows of interleaved bytes, with 1 (grey), 2 (grey and alpha), 3 (RGB) or 4 (RGBA) `channels`. What is
    /// transparent is laid on white, or on black if the rest is nearly white.
    pub fn new(width: usize, height: usize, channels: usize, bytes: &[u8]) -> Result<Self> {
        let count = width.saturating_mul(height);
        require!(
            (1..=MAX_PIXELS).contains(&count),
            Data,
            "an image must have from 1 to {MAX_PIXELS} pixels, not {width}×{height}"
        );
        require!(width.max(height) <= MAX_SIDE, Data, "{width}×{height} has a side of over {MAX_SIDE} pixels");
        require!((1..=4).contains(&channels), Data, "an image must have from 1 to 4 channels, not {channels}");
        require!(
            bytes.len() == count * channels,
            Data,
            "{} bytes do not make {width}×{height}×{channels}",
            bytes.len()
        );
        if channels.is_multiple_of(2) {
            return Self::new(width, height, channels - 1, &crate::tones::on_a_ground(bytes, channels));
        }
        let mut pixels = vec![[0; 4]; count];
        let convert = |(out, bytes): (&mut [[u8; 4]], &[u8])| {
            match channels {
                1 => out.iter_mut().zip(bytes).for_each(|(out, &v)| *out = [v, v, v, 0]),
                _ => add_spare_bytes(bytes, out),
            }
            channels == 1 || out.iter().all(|p| p[0] == p[1] && p[1] == p[2])
        };
        // Only large images are split, so that making a small one never starts a thread pool.
        let grey = if count > 2 * STRIP {
            pixels
                .par_chunks_mut(STRIP)
                .zip(bytes.par_chunks(STRIP * channels))
                .map(convert)
                .reduce(|| true, |a, b| a && b)
        } else {
            convert((&mut pixels, bytes))
        };
        Ok(Self { size: [width, height], pixels, grey, deep: None })
    }

    /// Like [`Image::new`], from 16-bit samples. They are scaled by the depth that they use, which may be 10, 12 or 14
    /// bits, and stretched if they would still be nearly flat. A model that was trained on such images scales them as it
    /// did those.
    pub fn from_16_bits(width: usize, height: usize, channels: usize, samples: &[u16]) -> Result<Self> {
        require!(channels > 0, Data, "an image must have from 1 to 4 channels, not 0");
        Self::from_deep([width, height], DeepSamples::new(samples, channels, u16::MAX.into()))
    }

    /// Like [`Image::from_16_bits`], from samples of any type.
    pub fn from_deep([width, height]: [usize; 2], deep: DeepSamples) -> Result<Self> {
        let image = Self::new(width, height, deep.channels, &deep.to_bytes(deep.extent.tone_range(0.0)))?;
        Ok(Self { deep: Some(deep.into()), ..image })
    }

    /// A deep image scaled by a model's `range`, if it has one for that type of sample. Any other stays as it is.
    pub(crate) fn toned(&self, range: Option<ToneRange>) -> Result<Cow<'_, Image>> {
        let [width, height] = self.size;
        match self.deep.as_ref().zip(range).filter(|(deep, range)| deep.extent.full == range.full) {
            Some((deep, range)) => Self::new(width, height, deep.channels, &deep.to_bytes(range)).map(Cow::Owned),
            None => Ok(Cow::Borrowed(self)),
        }
    }

    /// At half the size, by the filter of [`Image::resized_rows`], in parallel strips.
    pub(crate) fn halved(&self, resizing: Resizing) -> Image {
        let size = self.size.map(|side| side.div_ceil(2));
        if size[0] * size[1] <= STRIP {
            return self.resized_rows(size, 0..size[1], resizing);
        }
        let rows = (STRIP / 4 / size[0]).max(MIN_STRIP_ROWS);
        let mut pixels = vec![[0; 4]; size[0] * size[1]];
        pixels.par_chunks_mut(rows * size[0]).enumerate().for_each(|(k, out)| {
            out.copy_from_slice(&self.resized_rows(size, k * rows..k * rows + out.len() / size[0], resizing).pixels)
        });
        Image { size, pixels, grey: self.grey, deep: None }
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

    /// All of it, as a feature map takes it.
    pub fn view(&self) -> View<'_> {
        self.crop([0, 0], self.size)
    }

    /// A view of the pixels of this `size` from a corner on.
    pub fn crop(&self, [x, y]: [usize; 2], size: [usize; 2]) -> View<'_> {
        View { pixels: &self.pixels[y * self.size[0] + x..], stride: self.size[0], size, grey: self.grey }
    }

    /// The `rows` of this image as it would be if resized to `size`, by an antialiased bilinear filter.
    pub(crate) fn resized_rows(&self, size: [usize; 2], rows: std::ops::Range<usize>, resizing: Resizing) -> Image {
        if resizing == Resizing::Fine || !gentle::serves(self.size, size) {
            return self.filtered(size, rows, FilterType::Bilinear);
        }
        let size_of_rows = [size[0], rows.len()];
        Image {
            size: size_of_rows,
            pixels: gentle::resized_rows(&self.pixels, self.size, size, rows),
            grey: self.grey,
            deep: None,
        }
    }

    /// Resized by an antialiased bicubic filter, as Pillow's is.
    pub fn resized(&self, size: [usize; 2]) -> Image {
        self.filtered(size, 0..size[1], FilterType::CatmullRom)
    }

    /// What lies in `rect`, which is inside the image, resized likewise.
    pub(crate) fn resized_part(&self, rect: crate::Rect, size: [usize; 2]) -> Image {
        let crate::Rect { x, y, w, h } = rect.clipped(self.size);
        self.cut_and_filtered([x, y, w * SHORTENING, h * SHORTENING], size, FilterType::CatmullRom)
    }

    /// The pixels that `rect` touches; `None` if it lies beside the image.
    pub fn cut_out(&self, rect: crate::Rect) -> Option<Image> {
        let inside = Some(rect.clipped(self.size)).filter(|inside| inside.area() > 0.0)?;
        let [low, high] = inside.corners();
        let corner = low.map(|pixels| pixels as usize);
        let size = [0, 1].map(|axis| (high[axis].ceil() as usize).min(self.size[axis]) - corner[axis]);
        let part = self.crop(corner, size);
        Some(Image {
            size,
            pixels: (0..size[1]).flat_map(|y| part.row(y)).copied().collect(),
            grey: self.grey,
            deep: None,
        })
    }

    /// With left and right exchanged.
    pub(crate) fn mirrored(&self) -> Image {
        let mut mirrored = Image { deep: None, ..self.clone() };
        mirrored.pixels.chunks_mut(self.size[0]).for_each(|row| row.reverse());
        mirrored
    }

    fn filtered(&self, size: [usize; 2], rows: std::ops::Range<usize>, filter: FilterType) -> Image {
        let [width, height] = self.size.map(|side| side as f64);
        let [top, bottom] = [rows.start, rows.end].map(|y| (y as f64 * height / size[1] as f64).min(height));
        let shortening = if top > 0.0 { SHORTENING } else { 1.0 };
        self.cut_and_filtered([0.0, top, width, (bottom - top) * shortening], [size[0], rows.len()], filter)
    }

    fn cut_and_filtered(&self, [x, y, w, h]: [f64; 4], size: [usize; 2], filter: FilterType) -> Image {
        thread_local!(static RESIZER: RefCell<Resizer> = RefCell::new(Resizer::new()));
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)).use_alpha(false).crop(x, y, w, h);
        let mut pixels = vec![[0; 4]; size[0] * size[1]];
        let source =
            ImageRef::new(self.size[0] as u32, self.size[1] as u32, self.pixels.as_flattened(), PixelType::U8x4);
        let target = Target::from_slice_u8(size[0] as u32, size[1] as u32, pixels.as_flattened_mut(), PixelType::U8x4);
        let (source, mut target) = source.ok().zip(target.ok()).expect("each buffer has the size given for it");
        RESIZER
            .with_borrow_mut(|resizer| resizer.resize(&source, &mut target, &options))
            .expect("the crop is inside the image");
        Image { size, pixels, grey: self.grey, deep: None }
    }

    /// An image of `size`, each of whose pixels is this one's at the point that `source` gives.
    pub(crate) fn warped(&self, size: [usize; 2], source: impl Fn([usize; 2]) -> [f64; 2]) -> Image {
        let sample = |pixel| {
            blend(self.size, source(pixel), |at| self.pixels[at].map(f32::from)).map(|value| (value + 0.5) as u8)
        };
        Image {
            size,
            pixels: (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| [x, y])).map(sample).collect(),
            grey: self.grey,
            deep: None,
        }
    }

    /// Mirrored if `flip`, then turned about its middle by `angle` radians, from +x towards +y, on a canvas of `size`.
    pub(crate) fn turned(&self, angle: f64, flip: bool, size: [usize; 2]) -> Image {
        let (sin, cos) = angle.sin_cos();
        let sign = if flip { -1.0 } else { 1.0 };
        self.warped(size, |pixel| {
            let [dx, dy] = [0, 1].map(|axis| pixel[axis] as f64 + 0.5 - size[axis] as f64 / 2.0);
            [sign * (dx * cos + dy * sin) + self.size[0] as f64 / 2.0, dy * cos - dx * sin + self.size[1] as f64 / 2.0]
        })
    }

    /// What lies in `rect`, brought to `size`. Edges are continued outwards.
    pub fn region(&self, rect: crate::Rect, size: [usize; 2]) -> Image {
        // Sampling finely and then shrinking keeps a large region from aliasing.
        let fine = ((rect.w / size[0] as f64).round() as usize).clamp(1, MAX_OVERSAMPLING);
        let large = size.map(|side| side * fine);
        let source = |[x, y]: [usize; 2]| {
            [rect.x + (x as f64 + 0.5) / large[0] as f64 * rect.w, rect.y + (y as f64 + 0.5) / large[1] as f64 * rect.h]
        };
        self.warped(large, source).resized_rows(size, 0..size[1], Resizing::Fine)
    }
}
