//! Reading images by their content, turned upright and brought to opaque 8-bit RGB.

mod listing;
mod names;
mod tiff;
mod unread;

pub use listing::{OUTPUT_FOLDER, account_for, files_under, gather, list};
pub(crate) use names::extension;
pub use names::is_image;
pub use unread::is_unread_picture;

use crate::error::{At, ensure};
use crate::{Result, atomic, text};
use image::codecs::{gif::GifDecoder, jpeg::JpegEncoder, png::PngDecoder, webp::WebPDecoder};
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use polycone_vision::Image;
use polycone_vision::image::{MAX_PIXELS, MAX_SIDE};
use std::io::{Cursor, Read};
use std::path::Path;

/// The most memory that a decoder may take: the most pixels, of four 16-bit channels.
const MOST_DECODED_BYTES: usize = 8 * MAX_PIXELS;
/// A JPEG's or a PNG's header usually ends within this many bytes: the first without a thumbnail, the second with one.
const USUAL_HEADER_BYTES: [u64; 2] = [4 << 10, 128 << 10];

/// What an image's header says.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub stored: [usize; 2],
    /// The EXIF orientation, from 1 to 8.
    pub orientation: u8,
}

impl Header {
    pub fn is_upright(self) -> bool {
        self.orientation == 1
    }

    /// Where a point of the stored image is in the upright one.
    pub fn upright_point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let from_right = self.stored[0] as f64 - x;
        let from_bottom = self.stored[1] as f64 - y;
        match self.orientation {
            2 => [from_right, y],
            3 => [from_right, from_bottom],
            4 => [x, from_bottom],
            5 => [y, x],
            6 => [from_bottom, x],
            7 => [from_bottom, from_right],
            8 => [y, from_right],
            _ => [x, y],
        }
    }

    /// The size. Orientations from 5 on swap the sides.
    pub fn upright(self) -> [usize; 2] {
        if self.orientation >= 5 { [self.stored[1], self.stored[0]] } else { self.stored }
    }
}

fn failure(at: At<'_>, error: ImageError) -> crate::Error {
    match error {
        ImageError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            at.error("the image data ends early")
        }
        other => at.error(format!("the image cannot be decoded: {}", other.to_string().trim())),
    }
}

fn check_size([width, height]: [usize; 2], at: At<'_>) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)) && width.max(height) <= MAX_SIDE,
        at,
        "it is {width}×{height}, and an image must have from 1 to {MAX_PIXELS} pixels, and at most {MAX_SIDE} a side"
    );
    Ok(())
}

/// Any format but TIFF.
fn open<'a>(bytes: &'a [u8], at: At<'_>) -> Result<(impl ImageDecoder + use<'a>, Header)> {
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or_else(|| at.error(unread::cause(bytes, at.path)))?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MOST_DECODED_BYTES as u64);
    reader.limits(limits);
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
    for length in USUAL_HEADER_BYTES {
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

/// The image as a JPEG that a browser shows as [`read`] gives it: the file itself if it is one.
pub fn as_jpeg(path: &Path) -> Result<Vec<u8>> {
    let bytes = text::read_bytes(path)?;
    if matches!(image::guess_format(&bytes), Ok(ImageFormat::Jpeg)) && jpeg_is_whole(&bytes) {
        return header(&bytes, path).map(|_| bytes);
    }
    to_jpeg(&decode(&bytes, path)?)
}

/// With little enough loss to judge edges by.
pub fn to_jpeg(image: &Image) -> Result<Vec<u8>> {
    const QUALITY: u8 = 90;
    let [width, height] = image.size().map(|side| side as u32);
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, QUALITY);
    let written = encoder.encode(&image.to_rgb(), width, height, image::ExtendedColorType::Rgb8);
    written.map_err(|cause| polycone_learn::Error::Data(format!("the image cannot be shown: {cause}")))?;
    Ok(bytes)
}

/// Whether it is an animation or has further pages, which [`decode`] passes over.
pub fn has_more_frames(bytes: &[u8]) -> bool {
    let content = Cursor::new(bytes);
    match image::guess_format(bytes) {
        Ok(ImageFormat::Gif) => GifDecoder::new(content).is_ok_and(|gif| gif.into_frames().nth(1).is_some()),
        Ok(ImageFormat::Png) => PngDecoder::new(content).and_then(|png| png.is_apng()).unwrap_or(false),
        Ok(ImageFormat::WebP) => WebPDecoder::new(content).is_ok_and(|webp| webp.has_animation()),
        _ => tiff::has_more_pages(bytes),
    }
}

/// Whether a JPEG reaches its end marker. The decoder would fill in the rest of one that does not.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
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

/// Decodes an image file's content; errors call it `name`.
pub fn decode(bytes: &[u8], name: impl AsRef<Path>) -> Result<Image> {
    let at = At::file(name.as_ref());
    ensure!(!bytes.starts_with(&[0xff, 0xd8]) || jpeg_is_whole(bytes), at, "the image data ends early");
    let (mut image, header) = if tiff::recognises(bytes) {
        tiff::decode(bytes, at)?
    } else {
        let (decoder, header) = open(bytes, at)?;
        (DynamicImage::from_decoder(decoder).map_err(|error| failure(at, error))?, header)
    };
    image.apply_orientation(Orientation::from_exif(header.orientation).unwrap_or(Orientation::NoTransforms));
    let [width, height] = header.upright();
    let channels = image.color().channel_count().into();
    Ok(match image.as_flat_samples_u16() {
        Some(deep) => Image::from_16_bits(width, height, channels, deep.samples),
        None => Image::new(width, height, channels, image.as_bytes()),
    }?)
}

/// Reads an image.
pub fn read(path: impl AsRef<Path>) -> Result<Image> {
    decode(&text::read_bytes(path.as_ref())?, path)
}

/// Writes an image atomically: as JPEG if the name says so, and as PNG otherwise.
pub fn write(image: &Image, path: impl AsRef<Path>) -> Result<()> {
    atomic::write(path.as_ref(), &encode(image, path.as_ref())?)
}

/// The content of the file that [`write`] would make.
pub(crate) fn encode(image: &Image, path: &Path) -> Result<Vec<u8>> {
    let [width, height] = image.size().map(|side| side as u32);
    let mut bytes = Cursor::new(Vec::new());
    let format = if ["jpg", "jpeg"].contains(&extension(path).as_str()) { ImageFormat::Jpeg } else { ImageFormat::Png };
    image::write_buffer_with_format(&mut bytes, &image.to_rgb(), width, height, image::ColorType::Rgb8, format)
        .map_err(|cause| At::file(path).error(cause))?;
    Ok(bytes.into_inner())
}

/// The content of the image at `path` in a format that every program reads, and an extension that says which.
pub(crate) fn in_common_format(bytes: Vec<u8>, path: &Path) -> Result<(Vec<u8>, String)> {
    const COMMON: [ImageFormat; 5] =
        [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Bmp, ImageFormat::WebP, ImageFormat::Tiff];
    const COMMON_EXTENSIONS: [&str; 7] = ["jpg", "jpeg", "png", "bmp", "webp", "tif", "tiff"];
    let own = extension(path);
    match image::guess_format(&bytes).ok().filter(|format| COMMON.contains(format)) {
        Some(_) if COMMON_EXTENSIONS.contains(&own.as_str()) => Ok((bytes, own)),
        Some(format) => Ok((bytes, format.extensions_str()[0].into())),
        None => Ok((encode(&decode(&bytes, path)?, &path.with_extension("png"))?, "png".into())),
    }
}
