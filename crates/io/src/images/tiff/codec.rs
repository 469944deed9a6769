//! Decompressing a strip or a tile.

use super::layout::Layout;
use super::page::{JPEG_END_MARKER, Page, damaged, ends_early, failure};
use super::{container, fax};
use crate::Result;
use crate::error::ensure;
use hayro_ccitt::DecodeSettings;
use std::borrow::Cow;
use std::io::Read;
use tiff::tags::{CompressionMethod, Predictor, Tag};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

/// The `FillOrder` in which a byte's lowest bit comes first.
const LOWEST_BIT_FIRST: u16 = 2;
const JPEG_START_MARKER: [u8; 2] = [0xff, 0xd8];

/// How a page's chunks are compressed.
pub struct Codec {
    layout: Layout,
    compression: CompressionMethod,
    fax: Option<DecodeSettings>,
    is_bit_reversed: bool,
    /// The JPEG tables that the chunks share, without their end marker.
    jpeg_tables: Option<Vec<u8>>,
    /// What the decoder is told of each chunk.
    tags: [(Tag, usize); 5],
}

impl Codec {
    pub fn of(page: &mut Page<'_>, layout: Layout) -> Result<Self> {
        let compression = page.compression();
        let fax = fax::settings(page);
        ensure!(
            fax.is_none() || layout.bits * layout.bands == 1,
            page.at,
            "it is a fax with more than a bit for each pixel"
        );
        let is_jpeg = compression == CompressionMethod::ModernJPEG;
        let is_bit_reversed = page.code(Tag::FillOrder) == Some(LOWEST_BIT_FIRST) && !is_jpeg;
        let tables = page.value(Tag::JPEGTables).filter(|_| is_jpeg).and_then(|tables| tables.into_u8_vec().ok());
        let jpeg_tables = tables.and_then(|tables| Some(tables.strip_suffix(&JPEG_END_MARKER)?.to_vec()));
        let is_ours = fax.is_some() || is_jpeg || compression == CompressionMethod::ZSTD;
        let tags = [
            (Tag::SamplesPerPixel, layout.bands_per_chunk()),
            (Tag::BitsPerSample, if layout.is_packed() { 1 } else { layout.bits }),
            (Tag::SampleFormat, page.sample_format().to_u16().into()),
            (Tag::Compression, if is_ours { CompressionMethod::None } else { compression }.to_u16().into()),
            (Tag::Predictor, page.integer(Tag::Predictor).unwrap_or(Predictor::None.to_u16().into())),
        ];
        Ok(Self { layout, compression, fax, is_bit_reversed, jpeg_tables, tags })
    }

    /// The first `rows` of the chunk at `offset`, which has this `length` if the page states one.
    pub fn decode(&self, page: &Page<'_>, offset: usize, length: Option<usize>, rows: usize) -> Result<Vec<u8>> {
        let (layout, at) = (self.layout, page.at);
        let mut decoded = vec![0; rows * layout.row_bytes()];
        // Some writers misstate the length of data that is not compressed.
        let length = if self.compression == CompressionMethod::None { Some(decoded.len()) } else { length };
        let data = page.file.get(offset..).and_then(|rest| rest.get(..length.unwrap_or(rest.len())));
        let mut data = Cow::Borrowed(data.ok_or_else(|| ends_early(at))?);
        if self.is_bit_reversed {
            data.to_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        if let Some(settings) = &self.fax {
            data =
                fax::decompress(&data, [layout.chunk[0], rows], settings).map_err(|cause| damaged(cause, at))?.into();
        } else if self.compression == CompressionMethod::ZSTD {
            data = unzstd(&data, decoded.len()).map_err(|cause| damaged(cause, at))?.into();
        } else if self.compression == CompressionMethod::ModernJPEG {
            if let Some(tables) = &self.jpeg_tables {
                data = [tables, data.strip_prefix(&JPEG_START_MARKER).unwrap_or(&data)].concat().into();
            }
            data = decode_jpeg(&data, layout).map_err(|cause| damaged(cause, at))?.into();
        }
        let width = layout.chunk[0] * if layout.is_packed() { layout.bits } else { 1 };
        container::decode_chunk(page.file, &data, [width, rows], &self.tags, &mut decoded)
            .map_err(|error| failure(error, at))?;
        Ok(decoded)
    }
}

/// A JPEG stream's components, in its own colour space. The decoder's own feature stops at 16,384 pixels a side.
fn decode_jpeg(data: &[u8], layout: Layout) -> Result<Vec<u8>, DecodeErrors> {
    let options = DecoderOptions::default().set_max_width(layout.chunk[0]).set_max_height(layout.chunk[1]);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(data), options);
    decoder.decode_headers()?;
    let stored = decoder.input_colorspace().filter(|space| space.num_components() == layout.bands_per_chunk());
    let stored = stored.filter(|_| decoder.dimensions().is_some_and(|(width, _)| width == layout.chunk[0]));
    decoder.set_options(options.jpeg_set_out_colorspace(stored.ok_or("a JPEG stream does not have its page's shape")?));
    decoder.decode()
}

/// The first `limit` bytes of a Zstandard stream. The decoder's own feature would build a second copy of the library.
fn unzstd(data: &[u8], limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zstd::Decoder::with_buffer(data)?.single_frame().take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
