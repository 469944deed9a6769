//! A TIFF's pages, and their tags.

use super::overlay::Overlay;
use crate::error::At;
use crate::images::header::{Header, MAX_DECODED_BYTES, check_size};
use crate::{Error, Result};
use std::collections::HashSet;
use std::fmt::Display;
use tiff::decoder::{Decoder, Limits, ifd::Value};
use tiff::tags::{CompressionMethod, Tag};
use tiff::{TiffError, TiffResult, TiffUnsupportedError};

/// The bits of `NewSubfileType` that mark a smaller copy of a page, and its transparency mask.
const NO_PAGE_BITS: u32 = 0b101;
/// The tags with the offset and the length of an old-style JPEG stream (section 22).
const JPEG_OFFSET: Tag = Tag::Unknown(513);
const JPEG_LENGTH: Tag = Tag::Unknown(514);
const JPEG_END_MARKER: [u8; 2] = [0xff, 0xd9];

pub struct Page<'a> {
    pub file: &'a [u8],
    pub at: At<'a>,
    decoder: Decoder<Overlay<'a>>,
}

fn decoder(overlay: Overlay<'_>) -> TiffResult<Decoder<Overlay<'_>>> {
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = MAX_DECODED_BYTES;
    Ok(Decoder::new(overlay)?.with_limits(limits))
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
        TiffError::UnsupportedError(TiffUnsupportedError::UnknownInterpretation) => at
            .error("its colour space is not read; if it is a camera's raw file, develop it into a JPEG or a PNG first"),
        TiffError::UnsupportedError(kind) => unsupported(kind, at),
        other => damaged(other, at),
    }
}

/// The offsets of the directories after the first that are pages, as far as they can be read.
pub fn further_offsets(file: &[u8]) -> Option<Vec<u64>> {
    let mut decoder = decoder(Overlay::new(file)).ok()?;
    let first = decoder.ifd_pointer()?;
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
        let overlay = offset.map_or_else(|| Overlay::new(file), |offset| Overlay::of_page(file, offset, &[]));
        Ok(Self { file, at, decoder: decoder(overlay).map_err(|error| failure(error, at))? })
    }

    /// A decoder of this page that sees these values of its `tags`.
    pub fn decoder_with(&mut self, tags: &[(Tag, usize)]) -> Result<Decoder<Overlay<'a>>> {
        let offset = self.decoder.ifd_pointer().map_or(0, |pointer| pointer.0);
        decoder(Overlay::of_page(self.file, offset, tags)).map_err(|error| failure(error, self.at))
    }

    pub fn unsupported(&self, kind: impl Display) -> Error {
        unsupported(kind, self.at)
    }

    /// `None` if the tag is absent or damaged.
    pub fn value(&mut self, tag: Tag) -> Option<Value> {
        self.decoder.find_tag(tag).ok().flatten()
    }

    /// A tag's integers; empty if it is absent.
    pub fn integers(&mut self, tag: Tag) -> Vec<usize> {
        self.decoder.find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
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
