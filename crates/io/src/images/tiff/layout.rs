//! How a page's samples are laid out in its strips or tiles.

use super::page::Page;
use crate::Result;
use crate::error::ensure;
use crate::images::header::MAX_DECODED_BYTES;
use tiff::tags::{PlanarConfiguration, Tag};

/// The depths that the decoder reads as numbers. Any other is read as a row of bits, and unpacked here.
const WHOLE_DEPTHS: [usize; 4] = [8, 16, 32, 64];
const MAX_PACKED_BITS: usize = 32;
/// The most pixels by which a tile may be wider or taller than its page.
const MAX_TILE_PADDING: usize = 1 << 14;

/// How a page is cut into chunks, which are strips or tiles.
#[derive(Clone, Copy)]
pub struct Layout {
    pub size: [usize; 2],
    pub chunk: [usize; 2],
    /// Samples per pixel.
    pub bands: usize,
    pub bits: usize,
    /// Whether each band has chunks of its own.
    pub is_planar: bool,
}

impl Layout {
    pub fn of(page: &mut Page<'_>) -> Result<Self> {
        let size = page.header()?.stored;
        let chunk = match [Tag::TileWidth, Tag::TileLength].map(|tag| page.integer(tag)) {
            [Some(width), Some(height)] => [width, height],
            _ => [size[0], page.integer(Tag::RowsPerStrip).filter(|&rows| rows > 0).unwrap_or(size[1])],
        };
        let has_sound_tiles = (1..=size[0] + MAX_TILE_PADDING).contains(&chunk[0]) && chunk[1] > 0;
        let chunk = [chunk[0], chunk[1].min(size[1] + MAX_TILE_PADDING)];
        ensure!(has_sound_tiles, page.at, "its tiles of {}×{} pixels do not suit its size", chunk[0], chunk[1]);
        let is_planar = page.code(Tag::PlanarConfiguration) == Some(PlanarConfiguration::Planar.to_u16());
        let layout = Self { size, chunk, bands: page.samples_per_pixel(), bits: page.bits_per_sample(), is_planar };
        let depths = page.integers(Tag::BitsPerSample);
        let is_readable = !layout.is_packed() || (1..MAX_PACKED_BITS).contains(&layout.bits);
        if !is_readable || depths.iter().take(layout.bands).any(|&bits| bits != layout.bits) {
            return Err(page.unsupported(format!("samples of {depths:?} bits")));
        }
        let largest_chunk = [chunk[0], chunk[1].min(size[1])];
        let bytes = |area: [usize; 2]| layout.bands.saturating_mul(area[0] * area[1] * layout.sample_bytes());
        let fits = bytes(size).max(bytes(largest_chunk)) <= MAX_DECODED_BYTES;
        ensure!(fits, page.at, "it unpacks to more than {} MB", MAX_DECODED_BYTES >> 20);
        Ok(layout)
    }

    pub fn is_packed(self) -> bool {
        !WHOLE_DEPTHS.contains(&self.bits)
    }

    /// The bytes of an unpacked sample.
    pub fn sample_bytes(self) -> usize {
        self.bits.div_ceil(8).next_power_of_two()
    }

    pub fn bands_per_chunk(self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    /// The bytes of one of a chunk's rows, as it is stored without compression.
    pub fn row_bytes(self) -> usize {
        (self.chunk[0] * self.bands_per_chunk() * self.bits).div_ceil(8)
    }

    /// A row of packed samples, each widened to [`sample_bytes`](Self::sample_bytes) in the machine's byte order.
    pub fn unpack(self, row: &[u8], is_little_endian: bool) -> Vec<u8> {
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
