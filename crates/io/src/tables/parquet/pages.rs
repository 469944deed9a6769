//! What a file's pages unpack to, by their own headers. The library allocates that much, whatever the footer says.

use bytes::Bytes;
use parquet::column::page::PageReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// In Thrift's compact protocol, this starts a 32-bit integer that is the next field of its struct.
const NEXT_INTEGER_FIELD: u8 = 0x15;
/// Such an integer has seven bits in each of up to five bytes, and all but the last have the eighth bit set.
const VARINT_BITS: u32 = 7;
const MAX_VARINT_BYTES: usize = 5;
const MORE_BYTES: u8 = 0x80;

/// The field's value, if it is not negative, and the bytes after it.
fn integer_field(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let bytes = bytes.strip_prefix(&[NEXT_INTEGER_FIELD])?;
    let last = bytes.iter().take(MAX_VARINT_BYTES).position(|byte| byte & MORE_BYTES == 0)?;
    let (varint, rest) = bytes.split_at(last + 1);
    let zigzag = varint.iter().rev().fold(0, |high, byte| (high << VARINT_BITS) | u64::from(byte & !MORE_BYTES));
    (zigzag & 1 == 0).then_some((zigzag >> 1, rest))
}

/// A `PageHeader` starts with the page's type and its `uncompressed_page_size`.
fn stated_size(header: &[u8]) -> Option<u64> {
    let (_, rest) = integer_field(header)?;
    Some(integer_field(rest)?.0)
}

/// A file that adds up the sizes in the headers that are read from it, since the library does not tell them.
struct CountingReader {
    file: Bytes,
    total: AtomicU64,
}

impl Length for CountingReader {
    fn len(&self) -> u64 {
        Length::len(&self.file)
    }
}

impl ChunkReader for CountingReader {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let header = self.file.get_read(start)?;
        let size = stated_size(header.get_ref()).ok_or_else(|| ParquetError::General("a page has no size".into()))?;
        self.total.fetch_add(size, Ordering::Relaxed);
        Ok(header)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.file.get_bytes(start, length)
    }
}

/// The bytes that the pages of a column's `chunk` unpack to. None is unpacked.
pub fn unpacked_size(file: &Bytes, chunk: &ColumnChunkMetaData) -> Result<u64> {
    let reader = Arc::new(CountingReader { file: file.clone(), total: AtomicU64::new(0) });
    let mut pages = SerializedPageReader::new(Arc::clone(&reader), chunk, 0, None)?;
    while pages.peek_next_page()?.is_some() {
        pages.skip_next_page()?;
    }
    Ok(reader.total.load(Ordering::Relaxed))
}
