//! A page's samples as numbers, gathered from its strips or tiles.

use super::codec::Codec;
use super::container::Flavour;
use super::layout::Layout;
use super::page::Page;
use crate::Result;
use crate::error::ensure;
use crate::images::raster::{Raster, Samples};
use std::borrow::Cow;
use tiff::tags::{CompressionMethod, PhotometricInterpretation, SampleFormat, Tag};

/// How many pixels share their chroma along each axis, unless a tag says otherwise.
const DEFAULT_SUBSAMPLING: [usize; 2] = [2, 2];
const SUBSAMPLING_FACTORS: [usize; 3] = [1, 2, 4];

/// The chosen `bands` of every pixel, interleaved, in the machine's byte order.
fn read_bands(page: &mut Page<'_>, layout: Layout, bands: &[usize]) -> Result<Vec<u8>> {
    let Layout { size: [width, height], chunk: [chunk_width, chunk_height], .. } = layout;
    let codec = Codec::of(page, layout)?;
    let is_little_endian = Flavour::of(page.file).is_little_endian;
    let offsets = [page.integers(Tag::TileOffsets), page.integers(Tag::StripOffsets)].concat();
    let lengths = [page.integers(Tag::TileByteCounts), page.integers(Tag::StripByteCounts)].concat();
    let [across, down] = [width.div_ceil(chunk_width), height.div_ceil(chunk_height)];
    let chunks = across * down * layout.bands / layout.bands_per_chunk();
    ensure!(offsets.len() >= chunks, page.at, "it has {} strips or tiles, and its size needs {chunks}", offsets.len());

    let sample_bytes = layout.sample_bytes();
    let [from_bytes, to_bytes] = [layout.bands_per_chunk(), bands.len()].map(|count| count * sample_bytes);
    let mut pixels = vec![0; width * height * to_bytes];
    for (index, &offset) in offsets[..chunks].iter().enumerate() {
        let plane = index / (across * down);
        let [left, top] = [index % across * chunk_width, index / across % down * chunk_height];
        let [columns, rows] = [chunk_width.min(width - left), chunk_height.min(height - top)];
        // For each chosen band that this chunk has, its place in a pixel here and in the result.
        let source = |band: usize| if layout.is_planar { (band == plane).then_some(0) } else { Some(band) };
        let moves = Vec::from_iter((0..bands.len()).filter_map(|to| Some((source(bands[to])?, to))));
        let length = lengths.get(index).copied();
        // A sparse map stores nothing for a tile of zeros.
        if moves.is_empty() || (offset, length) == (0, Some(0)) {
            continue;
        }
        for (y, row) in (top..).zip(codec.decode(page, offset, length, rows)?.chunks(layout.row_bytes())) {
            let row = if layout.is_packed() { layout.unpack(row, is_little_endian).into() } else { Cow::from(row) };
            let target = &mut pixels[(y * width + left) * to_bytes..][..columns * to_bytes];
            if from_bytes == to_bytes {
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
    let format = page.sample_format();
    let is_readable = match format {
        Uint => true,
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
