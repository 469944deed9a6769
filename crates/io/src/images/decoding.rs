//! Reading images by their content, turned upright and brought to opaque 8-bit sRGB.

use super::header::{Header, MAX_DECODED_BYTES, check_size};
use super::raster::Raster;
use super::{tiff, unsupported};
use crate::error::{At, ensure};
use crate::{Result, text};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use polycone_vision::Image;
use std::io::{Cursor, Read};
use std::path::Path;

const JPEG_SIGNATURE: [u8; 2] = [0xff, 0xd8];
/// A JPEG's or a PNG's header usually ends within this many bytes: the first without a thumbnail, the second with one.
const HEADER_PREFIX_BYTES: [u64; 2] = [4 << 10, 128 << 10];

pub(super) fn failure(at: At<'_>, error: ImageError) -> crate::Error {
    match error {
        ImageError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            at.error("the image data ends early")
        }
        other => at.error(format!("the image cannot be decoded: {}", other.to_string().trim())),
    }
}

pub(super) fn limits() -> image::Limits {
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES as u64);
    limits
}

/// Any format but TIFF.
fn open<'a>(bytes: &'a [u8], at: At<'_>) -> Result<(impl ImageDecoder + use<'a>, Header)> {
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or_else(|| at.error(unsupported::cause(bytes, at.path)))?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits());
    let mut decoder = reader.into_decoder().map_err(|error| failure(at, error))?;
    let stored = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
    check_size(stored, at)?;
    // This format stores each pixel, so a short file that claims many can be refused before any memory is spent.
    ensure!(format != ImageFormat::Pnm || stored[0] * stored[1] / 8 <= bytes.len(), at, "the image data ends early");
    let orientation = decoder.orientation().map_or(1, |orientation| orientation.to_exif());
    Ok((decoder, Header { stored, orientation }))
}

pub(crate) fn header(bytes: &[u8], path: &Path) -> Result<Header> {
    let at = At::file(path);
    if tiff::recognises(bytes) { tiff::header(bytes, at) } else { Ok(open(bytes, at)?.1) }
}

/// Reads no more of a large photo than it has to.
pub(crate) fn header_of_file(path: &Path) -> Result<Header> {
    for length in HEADER_PREFIX_BYTES {
        let mut start = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(length).read_to_end(&mut start));
        read.map_err(|cause| At::file(path).io(cause))?;
        let leads_with_header = matches!(image::guess_format(&start), Ok(ImageFormat::Jpeg | ImageFormat::Png));
        if let Some(header) = header(&start, path).ok().filter(|_| leads_with_header) {
            return Ok(header);
        }
    }
    header(&text::read_bytes(path)?, path)
}

/// An image's width and height when it is upright.
pub fn size_of_file(path: &Path) -> Result<[usize; 2]> {
    Ok(header_of_file(path)?.upright())
}

/// Whether a JPEG reaches its end marker. The decoder would fill in the rest of one that does not.
pub(super) fn jpeg_is_whole(bytes: &[u8]) -> bool {
    let mut at = 2;
    while let Some(skip) = bytes.get(at..).and_then(|rest| memchr::memchr(0xff, rest)) {
        at += skip + 1;
        match bytes.get(at..) {
            Some([0xd9, ..]) => return true,
            // A segment is skipped whole, since it may hold a thumbnail with an end marker of its own.
            Some([0xc0..=0xcf | 0xda..=0xfe, high, low, ..]) => {
                at += 1 + usize::from(u16::from_be_bytes([*high, *low]))
            }
            _ => {}
        }
    }
    false
}

fn raster(bytes: &[u8], at: At<'_>) -> Result<Raster> {
    ensure!(!bytes.starts_with(&JPEG_SIGNATURE) || jpeg_is_whole(bytes), at, "the image data ends early");
    if tiff::recognises(bytes) {
        return tiff::decode(bytes, None, at);
    }
    let (mut decoder, header) = open(bytes, at)?;
    let profile = decoder.icc_profile().ok().flatten();
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| failure(at, error))?;
    image.apply_orientation(Orientation::from_exif(header.orientation).unwrap_or(Orientation::NoTransforms));
    Ok(Raster::new(image, profile))
}

/// Decodes an image file's content; errors call it `name`.
pub fn decode(bytes: &[u8], name: impl AsRef<Path>) -> Result<Image> {
    raster(bytes, At::file(name.as_ref()))?.into_image()
}

/// Reads an image.
pub fn read(path: impl AsRef<Path>) -> Result<Image> {
    decode(&text::read_bytes(path.as_ref())?, path)
}

/// Reads a mask: its width and height, and whether each pixel is marked, row by row.
pub(crate) fn read_mask(path: &Path) -> Result<([usize; 2], Vec<bool>)> {
    let bytes = text::read_bytes(path)?;
    let raster = raster(&bytes, At::file(path))?;
    Ok((raster.size, raster.to_mask(bytes.starts_with(&JPEG_SIGNATURE))))
}

/// The width and the height of an image of ids, and each pixel's id, row by row.
pub(crate) fn decode_numbers(bytes: &[u8], name: &Path) -> Result<([usize; 2], Vec<u32>)> {
    let raster = raster(bytes, At::file(name))?;
    Ok((raster.size, raster.to_numbers()))
}

/// The same from a file.
pub(crate) fn read_numbers(path: &Path) -> Result<([usize; 2], Vec<u32>)> {
    decode_numbers(&text::read_bytes(path)?, path)
}

/// Whether a file's pixels are more like a mask's than a photo's.
pub(crate) fn looks_like_mask(path: &Path) -> bool {
    text::read_bytes(path).and_then(|bytes| raster(&bytes, At::file(path))).is_ok_and(|raster| raster.looks_like_mask())
}
