//! A TIFF file as the decoder is to see it: starting at a chosen page, and with some tags replaced. It is not copied.

use std::borrow::Cow;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use tiff::tags::{Tag, Type};

/// The bytes of a tag's number, and of its type.
const SHORT_BYTES: usize = 2;
const LONG_BYTES: usize = 4;
/// The bytes of an offset or a count in BigTIFF, whose signature has a `+`.
const BIG_BYTES: usize = 8;

pub struct Overlay<'a> {
    file: Cursor<&'a [u8]>,
    /// Offsets, each with the bytes that are read there in place of the file's.
    patches: Vec<(usize, Vec<u8>)>,
    /// The strip or tile that is being decoded. Once it is set, every read is from it.
    pub chunk: Option<Cursor<Cow<'a, [u8]>>>,
}

pub fn is_little_endian(file: &[u8]) -> bool {
    file.starts_with(b"II")
}

impl<'a> Overlay<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file: Cursor::new(file), patches: Vec::new(), chunk: None }
    }

    /// The file with the directory at `page` as its first. Each of the `tags` that it has gets the single value given.
    pub fn of_page(file: &'a [u8], page: u64, tags: &[(Tag, usize)]) -> Self {
        let in_file_order = |mut bytes: Vec<u8>| {
            if !is_little_endian(file) {
                bytes.reverse();
            }
            bytes
        };
        let encode = |value: u64, size: usize| in_file_order(value.to_le_bytes()[..size].to_vec());
        let decode = |offset: usize, size: usize| {
            let bytes = in_file_order(file.get(offset..)?.get(..size)?.to_vec());
            Some(bytes.iter().rev().fold(0, |high, &byte| high << u8::BITS | u64::from(byte)))
        };
        let is_big = file.iter().take(LONG_BYTES).any(|&byte| byte == b'+');
        let (offset_bytes, count_bytes) = if is_big { (BIG_BYTES, BIG_BYTES) } else { (LONG_BYTES, SHORT_BYTES) };
        // The header ends with the first directory's offset, and is twice as long as that.
        let mut patches = vec![(offset_bytes, encode(page, offset_bytes))];

        // A directory is a count, and then entries of a tag, a type, a count and a value.
        let count = decode(page as usize, count_bytes).unwrap_or(0) as usize;
        let entries =
            ((page as usize).saturating_add(count_bytes)..file.len()).step_by(2 * (SHORT_BYTES + offset_bytes));
        for entry in entries.take(count) {
            let number = decode(entry, SHORT_BYTES);
            if let Some(&(_, value)) = tags.iter().find(|(tag, _)| Some(tag.to_u16().into()) == number) {
                let long = encode(Type::LONG.to_u16().into(), SHORT_BYTES);
                let field = [long, encode(1, offset_bytes), encode(value as u64, LONG_BYTES)];
                patches.push((entry + SHORT_BYTES, field.concat()));
            }
        }
        patches.sort();
        Self { patches, ..Self::new(file) }
    }
}

impl Read for Overlay<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(chunk) = &mut self.chunk {
            return chunk.read(buffer);
        }
        let start = self.file.position() as usize;
        let length = self.file.read(buffer)?;
        let first = self.patches.partition_point(|(offset, patch)| offset + patch.len() <= start);
        for (offset, patch) in self.patches[first..].iter().take_while(|(offset, _)| *offset < start + length) {
            for position in start.max(*offset)..(start + length).min(offset + patch.len()) {
                buffer[position - start] = patch[position - offset];
            }
        }
        Ok(length)
    }
}

impl Seek for Overlay<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
