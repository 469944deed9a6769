//! A TIFF's pages, and their tags.

use super::container::{self, Container};
use crate::error::At;
use crate::images::header::{Header, check_size};
use crate::{Error, Result};
use std::collections::HashSet;
use std::fmt::Display;
use tiff::decoder::{Decoder, IfdDecoder, ifd::Value};
use tiff::tags::{CompressionMethod, IfdPointer, SampleFormat, Tag};
use tiff::{Directory, TiffError};

/// The bits of `NewSubfileType` that mark a smaller copy of a page, and its transparency mask.
const NO_PAGE_BITS: u32 = 0b101;
/// The tags with the offset and the length of an old-style JPEG stream (section 22).
const JPEG_OFFSET: Tag = Tag::Unknown(513);
const JPEG_LENGTH: Tag = Tag::Unknown(514);
/// The tag with each band's codes for black and for white (section 20).
pub const REFERENCE_BLACK_WHITE: Tag = Tag::Unknown(532);
pub const JPEG_END_MARKER: [u8; 2] = [0xff, 0xd9];
/// The tags of several values on which the pixels depend. Their values lie outside the directory, and may be cut off.
const PIXEL_TAGS: [Tag; 10] = [
    Tag::BitsPerSample,
    Tag::SampleFormat,
    Tag::ExtraSamples,
    Tag::ColorMap,
    Tag::JPEGTables,
    Tag::StripOffsets,
    Tag::StripByteCounts,
    Tag::TileOffsets,
    Tag::TileByteCounts,
    REFERENCE_BLACK_WHITE,
];

pub struct Page<'a> {
    pub file: &'a [u8],
    pub at: At<'a>,
    decoder: Decoder<Container<'a>>,
    directory: Directory,
}

fn unsupported(kind: impl Display, at: At<'_>) -> Error {
    at.error(format!(
        "this kind of TIFF is not read ({kind}); convert it first, as with `magick mogrify -format png FILE`"
    ))
}

pub fn ends_early(at: At<'_>) -> Error {
    at.error("the image data ends early")
}

pub fn damaged(cause: impl Display, at: At<'_>) -> Error {
    at.error(format!("the image cannot be decoded: {cause}"))
}

pub fn failure(error: TiffError, at: At<'_>) -> Error {
    match error {
        TiffError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => ends_early(at),
        TiffError::UnsupportedError(kind) => unsupported(kind, at),
        other => damaged(other, at),
    }
}

/// The offsets of the directories after the first that are pages, as far as they can be read.
pub fn further_offsets(file: &[u8]) -> Option<Vec<u64>> {
    let (mut decoder, first) = container::open(file).ok()?;
    let mut seen = HashSet::from([first.0]);
    let mut next = decoder.read_directory(first).ok()?.next();
    let mut offsets = Vec::new();
    while let Some(pointer) = next.filter(|pointer| seen.insert(pointer.0))
        && let Ok(directory) = decoder.read_directory(pointer)
    {
        let kind = decoder.read_directory_tags(&directory).get_tag_u32(Tag::NewSubfileType);
        if kind.unwrap_or(0) & NO_PAGE_BITS == 0 {
            offsets.push(pointer.0);
        }
        next = directory.next();
    }
    Some(offsets)
}

impl<'a> Page<'a> {
    /// The page whose directory is at `offset`, or else the first.
    pub fn open(file: &'a [u8], offset: Option<u64>, at: At<'a>) -> Result<Self> {
        let (mut decoder, first) = container::open(file).map_err(|error| failure(error, at))?;
        let directory = decoder.read_directory(offset.map_or(first, IfdPointer)).map_err(|error| failure(error, at))?;
        let mut page = Self { file, at, decoder, directory };
        // A tag that cannot be read must not pass for one that is absent, if the pixels depend on it.
        for tag in PIXEL_TAGS {
            page.tags().find_tag(tag).map_err(|error| failure(error, at))?;
        }
        Ok(page)
    }

    fn tags(&mut self) -> IfdDecoder<'_> {
        self.decoder.read_directory_tags(&self.directory)
    }

    pub fn unsupported(&self, kind: impl Display) -> Error {
        unsupported(kind, self.at)
    }

    /// `None` if the tag is absent or damaged.
    pub fn value(&mut self, tag: Tag) -> Option<Value> {
        self.tags().find_tag(tag).ok().flatten()
    }

    /// A tag's integers; empty if it is absent.
    pub fn integers(&mut self, tag: Tag) -> Vec<usize> {
        self.tags().find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
    }

    /// A tag's first integer.
    pub fn integer(&mut self, tag: Tag) -> Option<usize> {
        self.integers(tag).first().copied()
    }

    /// A tag's value among those that the specification lists for it.
    pub fn code(&mut self, tag: Tag) -> Option<u16> {
        self.integer(tag)?.try_into().ok()
    }

    /// A tag's fractions, if it has `N` of them.
    pub fn fractions<const N: usize>(&mut self, tag: Tag) -> Option<[f64; N]> {
        let Value::List(values) = self.value(tag)? else { return None };
        let fraction = |value: Value| match value {
            Value::Rational(numerator, denominator @ 1..) => Some(f64::from(numerator) / f64::from(denominator)),
            _ => None,
        };
        values.into_iter().map(fraction).collect::<Option<Vec<f64>>>()?.try_into().ok()
    }

    pub fn compression(&mut self) -> CompressionMethod {
        self.code(Tag::Compression).map_or(CompressionMethod::None, CompressionMethod::from_u16_exhaustive)
    }

    pub fn bits_per_sample(&mut self) -> usize {
        self.integer(Tag::BitsPerSample).unwrap_or(1)
    }

    pub fn samples_per_pixel(&mut self) -> usize {
        self.integer(Tag::SamplesPerPixel).unwrap_or(1)
    }

    /// Samples of an unstated type are unsigned integers.
    pub fn sample_format(&mut self) -> SampleFormat {
        let stated = self.code(Tag::SampleFormat).map(SampleFormat::from_u16_exhaustive);
        stated.filter(|&format| format != SampleFormat::Void).unwrap_or(SampleFormat::Uint)
    }

    pub fn header(&mut self) -> Result<Header> {
        let stored = [Tag::ImageWidth, Tag::ImageLength].map(|tag| self.integer(tag).unwrap_or(0));
        check_size(stored, self.at)?;
        let orientation = self.integer(Tag::Orientation).filter(|tag| (1..=8).contains(tag));
        Ok(Header { stored, orientation: orientation.unwrap_or(1) as u8 })
    }

    /// The whole JPEG file that a page in the old style of JPEG compression may hold.
    pub fn embedded_jpeg(&mut self) -> Option<&'a [u8]> {
        let stream = self.file.get(self.integer(JPEG_OFFSET)?..)?.get(..self.integer(JPEG_LENGTH)?)?;
        let is_whole = memchr::memmem::rfind(stream, &JPEG_END_MARKER).is_some();
        (self.compression() == CompressionMethod::JPEG && is_whole).then_some(stream)
    }
}
