//! TIFF, in strips or tiles, with any of the usual colours, depths and compressions.

use super::header::{Header, MAX_DECODED_BYTES, check_size};
use super::raster::{Raster, Samples};
use crate::Result;
use crate::error::{At, ensure};
use oxiarc_tiff::{Decoder, ExtraSamples, ImageInfo, Limits, PhotometricInterpretation as Colours};
use oxiarc_tiff::{Samples as Stored, Tag, TiffError, colour};
use std::io::Cursor;

/// The tag in which GDAL names, as text, the value that fills the gaps of a map.
const GDAL_NODATA: u16 = 42113;
/// The bits of `NewSubfileType` that mark a smaller copy of a page, and its transparency mask.
const NO_PAGE_BITS: u32 = 0b101;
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
    limits.max_image_bytes = MAX_DECODED_BYTES;
    limits.decoding_buffer_size = MAX_DECODED_BYTES;
    limits.intermediate_buffer_size = MAX_DECODED_BYTES;
    limits.ifd_value_size = bytes.len();
    Ok(Decoder::new(Cursor::new(bytes))?.with_limits(limits))
}

/// The positions of the pages after the first, among the file's images. None for a file that is no TIFF.
pub fn further_pages(bytes: &[u8]) -> Vec<usize> {
    let mut pages = Vec::new();
    let Some(mut decoder) = recognises(bytes).then(|| open(bytes).ok()).flatten() else { return pages };
    while decoder.next_image().unwrap_or(false) {
        if decoder.get_tag_u32(Tag::NewSubfileType).ok().flatten().unwrap_or(0) & NO_PAGE_BITS == 0 {
            pages.push(decoder.current_image());
        }
    }
    pages
}

fn header_of(info: &ImageInfo, at: At<'_>) -> Result<Header> {
    let stored = [info.width, info.height].map(|side| side as usize);
    check_size(stored, at)?;
    let orientation = u8::try_from(info.orientation.to_u16()).ok().filter(|tag| (1..=8).contains(tag));
    Ok(Header { stored, orientation: orientation.unwrap_or(1) })
}

/// That of the first page.
pub fn header(bytes: &[u8], at: At<'_>) -> Result<Header> {
    let mut decoder = open(bytes).map_err(|error| failure(at, error))?;
    header_of(decoder.info().map_err(|error| failure(at, error))?, at)
}

/// The image at this position in the file.
pub fn decode(bytes: &[u8], page: usize, at: At<'_>) -> Result<Raster> {
    let failed = |error| failure(at, error);
    let mut decoder = open(bytes).map_err(failed)?;
    decoder.seek_to_image(page).map_err(failed)?;
    let header = header_of(decoder.info().map_err(failed)?, at)?;
    let stored = decoder.read_image().map_err(failed)?;
    let profile = decoder.icc_profile().ok().flatten();
    let no_data = decoder.get_tag_ascii(Tag::from_u16(GDAL_NODATA)).ok().flatten();
    let no_data = no_data.and_then(|text| text.trim_matches(['\0', ' ']).parse().ok());
    let info = decoder.info().map_err(failed)?;
    let is_mosaic = matches!(info.photometric, Colours::ColorFilterArray | Colours::LinearRaw);
    ensure!(!is_mosaic, at, "it is a camera's raw file; develop it into a JPEG or a PNG first");

    let size = header.upright();
    let is_whole = |length: usize, channels: usize| length == size[0] * size[1] * channels;
    let Some(channels) = shown_channels(info).filter(|_| !matches!(stored, Stored::U8(_))) else {
        let channels = 4;
        let pixels = colour::to_rgba8(info, &stored).map_err(failed)?;
        ensure!(is_whole(pixels.len(), channels), at, "the image data ends early");
        let samples = Samples::Bytes(header.upright_samples(pixels, channels));
        return Ok(Raster { size, channels, samples, full: u8::MAX.into(), is_inverted: false, profile });
    };
    let stored_channels = info.samples_per_pixel.into();
    ensure!(is_whole(stored.len(), stored_channels), at, "the image data ends early");
    let is_float = matches!(stored, Stored::F16(_) | Stored::F32(_) | Stored::F64(_));
    let full =
        if is_float { 1.0 } else { 2f64.powi(info.bits_per_sample.first().map_or(0, |&bits| bits.into())) - 1.0 };
    let samples = match stored {
        Stored::U16(words) if no_data.is_none() => {
            Samples::Words(header.upright_samples(leading(words, stored_channels, channels), channels))
        }
        other => {
            Samples::Reals(header.upright_samples(leading(reals(other, no_data), stored_channels, channels), channels))
        }
    };
    Ok(Raster { size, channels, samples, full, is_inverted: info.photometric == Colours::WhiteIsZero, profile })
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

/// The first `channels` of each pixel's `stored` ones.
fn leading<T: Copy>(samples: Vec<T>, stored: usize, channels: usize) -> Vec<T> {
    if stored == channels {
        samples
    } else {
        samples.chunks(stored).flat_map(|pixel| &pixel[..channels]).copied().collect()
    }
}

/// Samples of any type, of which those that equal `no_data` are not a number.
fn reals(stored: Stored, no_data: Option<f64>) -> Vec<f64> {
    fn widened<T: Into<f64>>(values: Vec<T>) -> Vec<f64> {
        values.into_iter().map(Into::into).collect()
    }
    // The tag's text is seldom exact in single precision.
    let no_data = no_data.map(|value| if matches!(stored, Stored::F32(_)) { (value as f32).into() } else { value });
    let mut reals = match stored {
        Stored::U8(values) => widened(values),
        Stored::I8(values) => widened(values),
        Stored::U16(values) => widened(values),
        Stored::I16(values) => widened(values),
        Stored::U32(values) => widened(values),
        Stored::I32(values) => widened(values),
        Stored::U64(values) => values.into_iter().map(|value| value as f64).collect(),
        Stored::I64(values) => values.into_iter().map(|value| value as f64).collect(),
        Stored::F32(values) => widened(values),
        Stored::F64(values) => values,
        halves => widened(halves.f16_to_f32().unwrap_or_default()),
    };
    reals.iter_mut().filter(|value| Some(**value) == no_data).for_each(|value| *value = f64::NAN);
    reals
}
