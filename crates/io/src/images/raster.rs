//! A decoded image's own samples, and what is made of them: an 8-bit sRGB image, or a mask.

use super::profile;
use crate::Result;
use image::DynamicImage;
use polycone_vision::Image;
use polycone_vision::tones::DeepSamples;

/// A mask with more levels than this has soft edges or the noise of compression, and not the ids of classes.
const MAX_MASK_IDS: usize = 32;

/// Interleaved samples.
pub enum Samples {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    /// Samples of any other type. A gap in a map is NaN.
    Reals(Vec<f64>),
}

/// An upright image as its file has it.
pub struct Raster {
    pub size: [usize; 2],
    /// Grey or RGB, perhaps followed by alpha.
    pub channels: usize,
    pub samples: Samples,
    /// The largest value that the samples' type stands for.
    pub full: f64,
    /// Whether higher values are darker.
    pub is_inverted: bool,
    /// Its ICC profile.
    pub profile: Option<Vec<u8>>,
}

impl Raster {
    /// From an upright image of 8 or 16 bits.
    pub fn new(image: DynamicImage, profile: Option<Vec<u8>>) -> Self {
        let size = [image.width(), image.height()].map(|side| side as usize);
        let channels = image.color().channel_count().into();
        let (samples, full) = match image.as_flat_samples_u16() {
            Some(deep) => (Samples::Words(deep.samples.to_vec()), u16::MAX.into()),
            None => (Samples::Bytes(image.into_bytes()), u8::MAX.into()),
        };
        Self { size, channels, samples, full, is_inverted: false, profile }
    }

    pub fn into_image(self) -> Result<Image> {
        let Self { size: size @ [width, height], channels, samples, full, is_inverted, profile } = self;
        let profile = profile.as_deref();
        let deep = match samples {
            Samples::Bytes(bytes) => {
                let converted = profile.and_then(|profile| profile::bytes_to_srgb(profile, &bytes, channels));
                return Ok(Image::new(width, height, channels, &converted.unwrap_or(bytes))?);
            }
            Samples::Words(words) => {
                let profile = profile.filter(|_| full == f64::from(u16::MAX));
                let converted = profile.and_then(|profile| profile::words_to_srgb(profile, &words, channels));
                DeepSamples::new(&converted.unwrap_or(words), channels, full)
            }
            Samples::Reals(reals) => DeepSamples::new(&reals, channels, full),
        };
        Ok(Image::from_deep(size, deep.inverted(is_inverted))?)
    }

    /// Each pixel's level, and its alpha as a share of 1. The level is its brightest colour or, in a picture that was
    /// painted on white and has no black, its distance from white.
    fn levels(&self) -> Vec<(f32, f32)> {
        fn of<T: Copy + Into<f64>>(samples: &[T], channels: usize, full: f64) -> Vec<(f32, f32)> {
            let colours = if channels < 3 { 1 } else { 3 };
            let count_of = |grey: f64| {
                samples
                    .chunks_exact(channels)
                    .filter(|pixel| pixel[..colours].iter().all(|&value| value.into() == grey))
                    .count()
            };
            let is_on_white = count_of(0.0) == 0 && (1..samples.len() / channels).contains(&count_of(full));
            let level = |pixel: &[T]| {
                let (colours, alpha) = pixel.split_at(colours);
                let from_ground =
                    colours.iter().map(|&value| if is_on_white { full - value.into() } else { value.into() });
                (from_ground.fold(0.0, f64::max) as f32, alpha.first().map_or(1.0, |&alpha| alpha.into() / full) as f32)
            };
            samples.chunks_exact(channels).map(level).collect()
        }
        match &self.samples {
            Samples::Bytes(bytes) => of(bytes, self.channels, self.full),
            Samples::Words(words) => of(words, self.channels, self.full),
            Samples::Reals(reals) => of(reals, self.channels, self.full),
        }
    }

    /// For each pixel, whether it is marked. On a transparent ground that is whatever was painted, in any colour.
    /// Otherwise it is every id but 0 or, if the file `is_lossy` or has soft edges, what is over half the highest level.
    pub fn to_mask(&self, is_lossy: bool) -> Vec<bool> {
        let pixels = self.levels();
        let is_painted_layer =
            pixels.iter().any(|&(_, alpha)| alpha == 0.0) && pixels.iter().any(|&(_, alpha)| alpha > 0.0);
        let is_blank_layer = pixels.iter().all(|&pixel| pixel.1 == 0.0 && pixel == pixels[0]);
        let level = |&(colour, alpha): &(f32, f32)| if is_painted_layer || is_blank_layer { alpha } else { colour };
        let mut distinct = Vec::new();
        for level in pixels.iter().map(level) {
            if distinct.len() <= MAX_MASK_IDS && !distinct.contains(&level) {
                distinct.push(level);
            }
        }
        let holds_ids = !is_lossy && !is_painted_layer && distinct.len() <= MAX_MASK_IDS;
        let threshold = if holds_ids { 0.0 } else { pixels.iter().map(level).fold(0.0, f32::max) / 2.0 };
        pixels.iter().map(|pixel| level(pixel) > threshold).collect()
    }

    /// Each pixel's level, or its three colours as one number. What is transparent is 0.
    pub fn to_numbers(&self) -> Vec<u32> {
        fn of<T: Copy + Into<f64>>(samples: &[T], channels: usize) -> Vec<u32> {
            let number = |pixel: &[T]| {
                let (colours, alpha) = pixel.split_at(if channels < 3 { 1 } else { 3 });
                let number = colours.iter().fold(0u32, |sum, &value| sum.rotate_left(u8::BITS) ^ value.into() as u32);
                if alpha.first().is_some_and(|&alpha| alpha.into() == 0.0) { 0 } else { number }
            };
            samples.chunks_exact(channels).map(number).collect()
        }
        match &self.samples {
            Samples::Bytes(bytes) => of(bytes, self.channels),
            Samples::Words(words) => of(words, self.channels),
            Samples::Reals(reals) => of(reals, self.channels),
        }
    }

    /// Whether it is mostly black or transparent, and otherwise mostly of one level, as masks are and photos are not.
    pub fn looks_like_mask(&self) -> bool {
        /// The share of the pixels that are black or at the highest level.
        const MIN_FLAT_SHARE: f64 = 0.9;
        let levels = Vec::from_iter(self.levels().into_iter().map(|(colour, alpha)| colour * alpha));
        let highest = levels.iter().copied().fold(0.0, f32::max);
        let flat = levels.iter().filter(|&&level| level == 0.0 || level == highest).count();
        flat as f64 >= MIN_FLAT_SHARE * levels.len() as f64
    }
}
