//! A page's samples as numbers, gathered from its strips or tiles.

use super::fax;
use super::overlay::is_little_endian;
use super::page::{Page, damaged, ends_early, failure};
use crate::Result;
use crate::error::ensure;
use crate::images::header::MAX_DECODED_BYTES;
use crate::images::raster::{Raster, Samples};
use std::borrow::Cow;
use std::io::{Cursor, Read};
use tiff::tags::{CompressionMethod, PhotometricInterpretation, PlanarConfiguration, SampleFormat, Tag};

/// The `FillOrder` in which a byte's lowest bit comes first.
const LOWEST_BIT_FIRST: u16 = 2;
/// The depths that the decoder reads as numbers. Any other is read as a row of bits, and unpacked here.
const WHOLE_DEPTHS: [usize; 4] = [8, 16, 32, 64];
const MAX_PACKED_BITS: usize = 32;
/// How many pixels share their chroma along each axis, unless a tag says otherwise.
const DEFAULT_SUBSAMPLING: [usize; 2] = [2, 2];
const SUBSAMPLING_FACTORS: [usize; 3] = [1, 2, 4];

/// How a page is cut into chunks, which are strips or tiles.
#[derive(Clone, Copy)]
struct Layout {
    size: [usize; 2],
    chunk: [usize; 2],
    /// Samples per pixel.
    bands: usize,
    bits: usize,
    /// Whether each band has chunks of its own.
    is_planar: bool,
}

impl Layout {
    fn of(page: &mut Page<'_>) -> Result<Self> {
        let size = page.header()?.stored;
        let chunk = match [Tag::TileOffsets, Tag::TileWidth, Tag::TileLength].map(|tag| page.integer(tag)) {
            [Some(_), Some(width), Some(height)] => [width, height],
            _ => [size[0], page.integer(Tag::RowsPerStrip).map_or(size[1], |rows| rows.min(size[1]))],
        };
        let is_planar = page.code(Tag::PlanarConfiguration) == Some(PlanarConfiguration::Planar.to_u16());
        Ok(Self { size, chunk, bands: page.samples_per_pixel(), bits: page.bits_per_sample(), is_planar })
    }

    fn is_packed(self) -> bool {
        !WHOLE_DEPTHS.contains(&self.bits)
    }

    /// The bytes of an unpacked sample.
    fn sample_bytes(self) -> usize {
        self.bits.div_ceil(8).next_power_of_two()
    }

    fn bands_per_chunk(self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    /// The bytes that so many `bands` of an area take, if that is within the limit.
    fn bytes_of(self, [width, height]: [usize; 2], bands: usize, page: &Page<'_>) -> Result<usize> {
        let bytes = [width, height, bands].into_iter().fold(self.sample_bytes(), usize::saturating_mul);
        ensure!(bytes <= MAX_DECODED_BYTES, page.at, "it unpacks to more than {} MB", MAX_DECODED_BYTES >> 20);
        Ok(bytes)
    }

    /// The tags under which the decoder gives the stored numbers unchanged.
    fn tags(self) -> Vec<(Tag, usize)> {
        let (stretch, bits) = if self.is_packed() { (self.bits, 1) } else { (1, self.bits) };
        vec![
            (Tag::PhotometricInterpretation, PhotometricInterpretation::BlackIsZero.to_u16().into()),
            (Tag::ImageWidth, self.size[0] * stretch),
            (Tag::ImageLength, self.size[1]),
            (Tag::TileWidth, self.chunk[0] * stretch),
            (Tag::TileLength, self.chunk[1]),
            (Tag::RowsPerStrip, self.chunk[1]),
            (Tag::SamplesPerPixel, self.bands),
            (Tag::BitsPerSample, bits),
        ]
    }

    /// A row of packed samples, each widened to [`sample_bytes`](Self::sample_bytes) in the machine's byte order.
    fn unpack(self, row: &[u8], is_little_endian: bool) -> Vec<u8> {
        let mut samples = Vec::with_capacity(row.len() * 8 / self.bits * self.sample_bytes());
        let (mut pending, mut pending_bits) = (0_u64, 0);
        for &byte in row {
            pending = pending << 8 | u64::from(byte);
            pending_bits += 8;
            while pending_bits >= self.bits {
                pending_bits -= self.bits;
                let value = (pending >> pending_bits & ((1 << self.bits) - 1)) as u32;
                match self.bits {
                    ..8 => samples.push(value as u8),
                    8..16 => samples.extend((value as u16).to_ne_bytes()),
                    // Samples of whole bytes have the file's byte order.
                    24 if is_little_endian => samples.extend((value.swap_bytes() >> 8).to_ne_bytes()),
                    _ => samples.extend(value.to_ne_bytes()),
                }
            }
        }
        samples
    }
}

/// The chosen `bands` of every pixel, interleaved, in the machine's byte order.
fn read_bands(page: &mut Page<'_>, layout: Layout, bands: &[usize]) -> Result<Vec<u8>> {
    let Layout { size: [width, height], chunk: [chunk_width, chunk_height], .. } = layout;
    let Page { file, at, .. } = *page;
    let chunk_bytes = layout.bytes_of(layout.chunk, layout.bands_per_chunk(), page)?;
    let mut pixels = vec![0; layout.bytes_of(layout.size, bands.len(), page)?];

    let compression = page.compression();
    let fax = fax::settings(page);
    ensure!(fax.is_none() || layout.bits * layout.bands == 1, at, "it is a fax with more than a bit for each pixel");
    let is_reversed =
        page.code(Tag::FillOrder) == Some(LOWEST_BIT_FIRST) && compression != CompressionMethod::ModernJPEG;
    let mut tags = layout.tags();
    if fax.is_some() || compression == CompressionMethod::ZSTD {
        tags.push((Tag::Compression, CompressionMethod::None.to_u16().into()));
    }
    let mut decoder = page.decoder_with(&tags)?;

    let offsets = [page.integers(Tag::StripOffsets), page.integers(Tag::TileOffsets)].concat();
    let lengths = [page.integers(Tag::StripByteCounts), page.integers(Tag::TileByteCounts)].concat();
    let [across, down] = [width.div_ceil(chunk_width), height.div_ceil(chunk_height)];
    let sample_bytes = layout.sample_bytes();
    let mut decoded = Vec::new();
    for (index, (offset, length)) in offsets.into_iter().zip(lengths).enumerate() {
        let plane = index / (across * down);
        let [left, top] = [index % across * chunk_width, index / across % down * chunk_height];
        let [columns, rows] = [chunk_width.min(width - left), chunk_height.min(height - top)];
        // For each chosen band that this chunk has, its place in a pixel here and in the result.
        let source = |band: usize| if layout.is_planar { (band == plane).then_some(0) } else { Some(band) };
        let moves = Vec::from_iter((0..bands.len()).filter_map(|to| Some((source(bands[to])?, to))));
        // A sparse map stores nothing for a tile of zeros.
        if moves.is_empty() || (offset, length) == (0, 0) {
            continue;
        }

        // Some writers misstate the length of data that is not compressed.
        let end = if compression == CompressionMethod::None && !is_reversed {
            file.len()
        } else {
            offset.saturating_add(length)
        };
        let mut data = Cow::Borrowed(file.get(offset..end).ok_or_else(|| ends_early(at))?);
        if is_reversed {
            data.to_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        if let Some(settings) = &fax {
            let size = [chunk_width, decoder.chunk_data_dimensions(index as u32).1 as usize];
            data = fax::decompress(&data, size, settings).map_err(|cause| damaged(cause, at))?.into();
        } else if compression == CompressionMethod::ZSTD {
            data = unzstd(&data, chunk_bytes).map_err(|cause| damaged(cause, at))?.into();
        }
        decoder.inner().chunk = Some(Cursor::new(data));
        let buffer = decoder.image_chunk_buffer_layout(index as u32).map_err(|error| failure(error, at))?;
        decoded.resize(buffer.len, 0);
        decoder.read_chunk_bytes(index as u32, &mut decoded).map_err(|error| failure(error, at))?;

        let [from_bytes, to_bytes] = [layout.bands_per_chunk(), bands.len()].map(|count| count * sample_bytes);
        let is_verbatim = from_bytes == to_bytes && moves.len() == bands.len();
        for (y, row) in (top..top + rows).zip(decoded.chunks(buffer.row_stride.map_or(1, usize::from))) {
            let row =
                if layout.is_packed() { layout.unpack(row, is_little_endian(file)).into() } else { Cow::from(row) };
            let target = &mut pixels[(y * width + left) * to_bytes..][..columns * to_bytes];
            if is_verbatim {
                target.copy_from_slice(&row[..target.len()]);
                continue;
            }
            for (source, target) in row.chunks_exact(from_bytes).zip(target.chunks_exact_mut(to_bytes)) {
                for (from, to) in &moves {
                    target[to * sample_bytes..][..sample_bytes]
                        .copy_from_slice(&source[from * sample_bytes..][..sample_bytes]);
                }
            }
        }
    }
    Ok(pixels)
}

/// The first `limit` bytes of a Zstandard stream. The decoder's own feature would build a second copy of the library.
fn unzstd(data: &[u8], limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zstd::Decoder::with_buffer(data)?.single_frame().take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How many pixels share their chroma along each axis. `None` if none do, or if the JPEG decoder sees to it.
fn subsampling(page: &mut Page<'_>) -> Option<[usize; 2]> {
    let is_ycbcr = page.code(Tag::PhotometricInterpretation) == Some(PhotometricInterpretation::YCbCr.to_u16());
    let factors = page.integers(Tag::ChromaSubsampling).try_into().unwrap_or(DEFAULT_SUBSAMPLING);
    (is_ycbcr && factors != [1, 1] && page.compression() != CompressionMethod::ModernJPEG).then_some(factors)
}

/// Y, Cb and Cr of every pixel, from blocks that hold the luma of several pixels and then their chroma (section 21).
fn read_subsampled(page: &mut Page<'_>, layout: Layout, factors @ [across, down]: [usize; 2]) -> Result<Vec<u8>> {
    if layout.is_planar || layout.bits != 8 || !factors.iter().all(|factor| SUBSAMPLING_FACTORS.contains(factor)) {
        return Err(page.unsupported("its chroma subsampling"));
    }
    let in_blocks = |[width, height]: [usize; 2]| [width.div_ceil(across), height.div_ceil(down)];
    let lumas = across * down;
    let blocks = Layout { size: in_blocks(layout.size), chunk: in_blocks(layout.chunk), bands: lumas + 2, ..layout };
    let stored = read_bands(page, blocks, &Vec::from_iter(0..blocks.bands))?;
    let pixel = |x: usize, y: usize| {
        let block = &stored[(y / down * blocks.size[0] + x / across) * blocks.bands..];
        [block[y % down * across + x % across], block[lumas], block[lumas + 1]]
    };
    Ok((0..layout.size[1]).flat_map(|y| (0..layout.size[0]).flat_map(move |x| pixel(x, y))).collect())
}

fn widen<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f64) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(number).collect()
}

/// The chosen `bands` of the page as they are stored, in ascending order. Samples that equal the page's `GDAL_NODATA`
/// value are NaN, unless they are bytes.
pub fn read(page: &mut Page<'_>, bands: &[usize]) -> Result<Raster> {
    use SampleFormat::{IEEEFP, Int, Uint};
    let layout = Layout::of(page)?;
    let format = page.code(Tag::SampleFormat).map_or(Uint, SampleFormat::from_u16_exhaustive);
    let is_readable = match format {
        Uint => !layout.is_packed() || layout.bits < MAX_PACKED_BITS,
        Int => !layout.is_packed(),
        IEEEFP => !layout.is_packed() && layout.bits > 8,
        _ => false,
    };
    if !is_readable {
        return Err(page.unsupported(format!("samples of {} bits, of type {format:?}", layout.bits)));
    }
    let (bytes, channels) = match subsampling(page) {
        Some(factors) => (read_subsampled(page, layout, factors)?, 3),
        None => (read_bands(page, layout, bands)?, bands.len()),
    };

    let no_data = page.value(Tag::GdalNodata).and_then(|text| text.into_string().ok()?.trim().parse::<f64>().ok());
    // The tag's text is seldom exact in single precision.
    let no_data =
        no_data.map(|value| if (format, layout.bits) == (IEEEFP, 32) { (value as f32).into() } else { value });
    let samples = match (format, layout.sample_bytes()) {
        (Uint, 1) => Samples::Bytes(bytes),
        (Uint, 2) if no_data.is_none() => {
            Samples::Words(bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect())
        }
        kind => {
            let mut reals = match kind {
                (Uint, 2) => widen(&bytes, |sample| u16::from_ne_bytes(sample).into()),
                (Uint, 4) => widen(&bytes, |sample| u32::from_ne_bytes(sample).into()),
                (Uint, _) => widen(&bytes, |sample| u64::from_ne_bytes(sample) as f64),
                (Int, 1) => widen(&bytes, |sample| i8::from_ne_bytes(sample).into()),
                (Int, 2) => widen(&bytes, |sample| i16::from_ne_bytes(sample).into()),
                (Int, 4) => widen(&bytes, |sample| i32::from_ne_bytes(sample).into()),
                (Int, _) => widen(&bytes, |sample| i64::from_ne_bytes(sample) as f64),
                (_, 2) => widen(&bytes, |sample| half::f16::from_ne_bytes(sample).into()),
                (_, 4) => widen(&bytes, |sample| f32::from_ne_bytes(sample).into()),
                _ => widen(&bytes, f64::from_ne_bytes),
            };
            reals.iter_mut().filter(|value| Some(**value) == no_data).for_each(|value| *value = f64::NAN);
            Samples::Reals(reals)
        }
    };
    let full = if format == IEEEFP { 1.0 } else { 2f64.powi(layout.bits as i32) - 1.0 };
    Ok(Raster { size: layout.size, channels, samples, full, is_inverted: false, profile: None })
}
