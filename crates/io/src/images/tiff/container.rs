//! TIFF files that exist only for the decoder, which reads nothing of a file unless it accepts the first image whole.

use std::io::{self, Read, Seek, SeekFrom};
use tiff::TiffResult;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{IfdPointer, PhotometricInterpretation, Tag, Type};

const SHORT_BYTES: usize = 2;
const LONG_BYTES: usize = 4;
/// The bytes of an offset or a count in BigTIFF, whose signature has a `+`.
const BIG_BYTES: usize = 8;

/// A file's bytes, or some of them, between a header and a trailer of ours. They are not copied.
pub struct Container<'a> {
    header: Vec<u8>,
    body: &'a [u8],
    trailer: Vec<u8>,
    position: u64,
}

/// How a file writes its numbers.
#[derive(Clone, Copy)]
pub struct Flavour {
    pub is_little_endian: bool,
    /// The bytes of an offset. The header is the signature and the first directory's offset, each of this length.
    offset_bytes: usize,
}

impl Flavour {
    pub fn of(file: &[u8]) -> Self {
        let is_big = file.iter().take(LONG_BYTES).any(|&byte| byte == b'+');
        Self { is_little_endian: file.starts_with(b"II"), offset_bytes: if is_big { BIG_BYTES } else { LONG_BYTES } }
    }

    fn push(self, bytes: &mut Vec<u8>, value: usize, size: usize) {
        let value = value as u64;
        if self.is_little_endian {
            bytes.extend(&value.to_le_bytes()[..size]);
        } else {
            bytes.extend(&value.to_be_bytes()[BIG_BYTES - size..]);
        }
    }

    /// The last directory of a file, for one strip of plain bands. Each of the `tags` has one 32-bit value.
    fn directory(self, [width, height]: [usize; 2], strip: [usize; 2], tags: &[(Tag, usize)]) -> Vec<u8> {
        let required = [
            (Tag::ImageWidth, width),
            (Tag::ImageLength, height),
            (Tag::PhotometricInterpretation, PhotometricInterpretation::BlackIsZero.to_u16().into()),
            (Tag::StripOffsets, strip[0]),
            (Tag::StripByteCounts, strip[1].min(u32::MAX as usize)),
        ];
        let mut bytes = Vec::new();
        let count_bytes = if self.offset_bytes == BIG_BYTES { BIG_BYTES } else { SHORT_BYTES };
        self.push(&mut bytes, required.len() + tags.len(), count_bytes);
        for &(tag, value) in required.iter().chain(tags) {
            self.push(&mut bytes, tag.to_u16().into(), SHORT_BYTES);
            self.push(&mut bytes, Type::LONG.to_u16().into(), SHORT_BYTES);
            self.push(&mut bytes, 1, self.offset_bytes);
            self.push(&mut bytes, value, LONG_BYTES);
            self.push(&mut bytes, 0, self.offset_bytes - LONG_BYTES);
        }
        self.push(&mut bytes, 0, self.offset_bytes);
        bytes
    }

    /// The `file`'s signature, and the offset of a `directory`.
    fn header(self, file: &[u8], directory: usize) -> Vec<u8> {
        let mut header = Vec::from_iter(file.iter().copied().take(self.offset_bytes));
        self.push(&mut header, directory, self.offset_bytes);
        header
    }
}

/// A decoder that reads the tags of any of the `file`'s directories, and the offset of the first.
pub fn open(file: &[u8]) -> TiffResult<(Decoder<Container<'_>>, IfdPointer)> {
    let flavour = Flavour::of(file);
    let header = flavour.header(file, file.len());
    let (own_header, body) =
        file.split_at_checked(header.len()).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
    let trailer = flavour.directory([1, 1], [0, 0], &[]);
    let mut decoder = Decoder::new(Container { header, body, trailer, position: 0 })?;
    // From here on it sees the file as it is.
    *decoder.inner() = Container { header: own_header.to_vec(), body, trailer: Vec::new(), position: 0 };
    decoder.goto_offset_u64(flavour.offset_bytes as u64)?;
    let first = IfdPointer(decoder.read_ifd_offset()?);
    Ok((decoder, first))
}

/// Decodes the `data` of one of the `file`'s strips or tiles into `samples`, in the machine's byte order. The `tags` give
/// its bands, depth, compression and predictor.
pub fn decode_chunk(
    file: &[u8],
    data: &[u8],
    size: [usize; 2],
    tags: &[(Tag, usize)],
    samples: &mut [u8],
) -> TiffResult<()> {
    let flavour = Flavour::of(file);
    let mut header = flavour.header(file, 2 * flavour.offset_bytes);
    let start = header.len() + flavour.directory(size, [0, 0], tags).len();
    header.extend(flavour.directory(size, [start, data.len()], tags));
    let decoder = Decoder::new(Container { header, body: data, trailer: Vec::new(), position: 0 })?;
    decoder.with_limits(Limits::unlimited()).read_chunk_bytes(0, samples)
}

impl Read for Container<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut offset = self.position;
        for part in [&self.header, self.body, &self.trailer] {
            if offset < part.len() as u64 {
                let length = (&part[offset as usize..]).read(buffer)?;
                self.position += length as u64;
                return Ok(length);
            }
            offset -= part.len() as u64;
        }
        Ok(0)
    }
}

impl Seek for Container<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let length = self.header.len() + self.body.len() + self.trailer.len();
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => (length as u64).checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
