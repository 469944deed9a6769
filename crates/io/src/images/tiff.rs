//! TIFF, in strips or tiles, with any of the usual colours, depths and compressions. The first page is the image.

use super::{Header, MOST_DECODED_BYTES, check_size};
use crate::Result;
use crate::error::{At, ensure};
use image::{DynamicImage, ImageBuffer};
use oxiarc_tiff::{Decoder, ExtraSamples, ImageInfo, Limits, PhotometricInterpretation as Colours};
use oxiarc_tiff::{Samples, TiffError, colour};
use polycone_vision::tones;
use std::io::Cursor;

/// Ordinary and big files, in either byte order.
const SIGNATURES: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];

pub fn recognises(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

fn failure(at: At<'_>, error: TiffError) -> crate::Error {
    match error {
        TiffError::Io(_) => at.error("the image data ends early"),
        TiffError::Unsupported(cause) => at.error(format!(
            "this kind of TIFF is not read ({cause}); convert it first, as with `magick mogrify -format png FILE`"
        )),
        other => at.error(format!("the image cannot be decoded: {other}")),
    }
}

fn open(bytes: &[u8]) -> Result<Decoder<Cursor<&[u8]>>, TiffError> {
    let mut limits = Limits::default();
    limits.max_image_bytes = MOST_DECODED_BYTES;
    limits.decoding_buffer_size = MOST_DECODED_BYTES;
    limits.intermediate_buffer_size = MOST_DECODED_BYTES;
    limits.ifd_value_size = bytes.len();
    Ok(Decoder::new(Cursor::new(bytes))?.with_limits(limits))
}

pub fn has_more_pages(bytes: &[u8]) -> bool {
    open(bytes).and_then(|mut decoder| decoder.more_images()).unwrap_or(false)
}

pub fn header(bytes: &[u8], at: At<'_>) -> Result<Header> {
    let mut decoder = open(bytes).map_err(|error| failure(at, error))?;
    let info = decoder.info().map_err(|error| failure(at, error))?;
    let stored = [info.width, info.height].map(|side| side as usize);
    check_size(stored, at)?;
    let orientation = u8::try_from(info.orientation.to_u16()).ok().filter(|tag| (1..=8).contains(tag));
    Ok(Header { stored, orientation: orientation.unwrap_or(1) })
}

/// The image as it is stored, in bytes.
pub fn decode(bytes: &[u8], at: At<'_>) -> Result<(DynamicImage, Header)> {
    let header = header(bytes, at)?;
    let mut decoder = open(bytes).map_err(|error| failure(at, error))?;
    let samples = decoder.read_image().map_err(|error| failure(at, error))?;
    let info = decoder.info().map_err(|error| failure(at, error))?;
    let is_mosaic = matches!(info.photometric, Colours::ColorFilterArray | Colours::LinearRaw);
    ensure!(!is_mosaic, at, "it is a camera's raw file; develop it into a JPEG or a PNG first");

    let (width, height) = (info.width, info.height);
    let image = match shown_channels(info).filter(|_| !matches!(samples, Samples::U8(_))) {
        Some(channels) => {
            let pixels = deep_to_bytes(samples, info, channels);
            match channels {
                1 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLuma8),
                2 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLumaA8),
                3 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgb8),
                _ => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgba8),
            }
        }
        None => {
            let pixels = colour::to_rgba8(info, &samples).map_err(|error| failure(at, error))?;
            ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgba8)
        }
    };
    Ok((image.ok_or_else(|| at.error("the image data ends early"))?, header))
}

/// How many of a pixel's samples are its grey or its RGB, and its alpha. `None` for other kinds of colour.
fn shown_channels(info: &ImageInfo) -> Option<usize> {
    let colours = match info.photometric {
        Colours::BlackIsZero | Colours::WhiteIsZero => 1,
        Colours::Rgb => 3,
        _ => return None,
    };
    let stored = usize::from(info.samples_per_pixel);
    let is_alpha =
        |extra: &ExtraSamples| matches!(extra, ExtraSamples::AssociatedAlpha | ExtraSamples::UnassociatedAlpha);
    let has_alpha = stored == colours + 1 && info.extra_samples.first().is_some_and(is_alpha);
    (stored >= colours).then_some(colours + usize::from(has_alpha))
}

fn deep_to_bytes(samples: Samples, info: &ImageInfo, channels: usize) -> Vec<u8> {
    fn scaled<T: Copy + Into<f64>>(samples: &[T], stored: usize, channels: usize, full: f64) -> Vec<u8> {
        let shown: Vec<T> = samples.chunks(stored).flat_map(|pixel| pixel.iter().take(channels)).copied().collect();
        tones::to_bytes(&shown, channels, full)
    }
    let stored = info.samples_per_pixel.into();
    let full = 2f64.powi(info.bits_per_sample.first().map_or(0, |&bits| bits.into())) - 1.0;
    let mut bytes = match &samples {
        Samples::U8(values) => scaled(values, stored, channels, full),
        Samples::I8(values) => scaled(values, stored, channels, full),
        Samples::U16(values) => scaled(values, stored, channels, full),
        Samples::I16(values) => scaled(values, stored, channels, full),
        Samples::U32(values) => scaled(values, stored, channels, full),
        Samples::I32(values) => scaled(values, stored, channels, full),
        Samples::U64(values) => scaled(&Vec::from_iter(values.iter().map(|&v| v as f64)), stored, channels, full),
        Samples::I64(values) => scaled(&Vec::from_iter(values.iter().map(|&v| v as f64)), stored, channels, full),
        Samples::F32(values) => scaled(values, stored, channels, 1.0),
        Samples::F64(values) => scaled(values, stored, channels, 1.0),
        _ => scaled(&samples.f16_to_f32().unwrap_or_default(), stored, channels, 1.0),
    };
    if info.photometric == Colours::WhiteIsZero {
        bytes.iter_mut().step_by(channels).for_each(|grey| *grey = u8::MAX - *grey);
    }
    bytes
}
