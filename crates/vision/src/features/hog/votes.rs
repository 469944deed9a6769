//! Sharing out the gradients among the cells.
//!
//! Pixels are grouped in tiles that lie between four cells' centres, so that one vector holds a pixel's four votes.

use super::gradients::{LANES, Planes, gradients};
use super::{BINS, CHANNELS, DIRECTIONS};
use crate::aligned::Aligned;
use crate::image::View;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

/// Neighbouring pixels often share a direction, so votes go across so many tiles in turn, and none waits for the last.
const STRIP: usize = 8;
/// A byte names a direction of one of a strip's tiles, and so can reach no further than this.
const REACH: usize = 1 << u8::BITS;

/// For one direction of a tile, the votes for the cells at its top left, top right, bottom left and bottom right.
type Votes = [f32; 4];

/// Adds a row's votes. `shares` has those of each column of a tile. Each place's bin must be one of its own tile's.
#[inline(always)]
fn vote<S: Simd>(simd: S, cell: usize, shares: &[Votes], sizes: &[f32], bins: &[i16], tiles: &mut [Votes]) {
    let shares = &shares[..cell];
    for (strip, (sizes, bins)) in sizes.chunks_exact(STRIP * cell).zip(bins.chunks_exact(STRIP * cell)).enumerate() {
        let tiles = &mut tiles[strip * STRIP * BINS..][..REACH];
        for (column, shares) in shares.iter().enumerate() {
            let shares = f32x4::load_array_ref(simd, shares);
            // All loads come before all stores, so the processor need not guess which of them meet.
            let mut sums = [(0, shares); STRIP];
            for (tile, (bin, sum)) in sums.iter_mut().enumerate() {
                let pixel = tile * cell + column;
                *bin = usize::from(bins[pixel] as u8);
                *sum = shares.mul_add(sizes[pixel], f32x4::load_array_ref(simd, &tiles[*bin]));
            }
            for (bin, sum) in sums {
                sum.store_array(&mut tiles[bin]);
            }
        }
    }
}

/// Sets the directions of the cell between the tops of two neighbouring tiles.
#[inline(always)]
fn collect<S: Simd>(simd: S, pair: &[Votes], cell: &mut [f32; CHANNELS]) {
    let pair = &pair.as_flattened()[..2 * BINS * 4];
    let [first, second] = [eight_bins(simd, pair, 0), eight_bins(simd, pair, 8)];
    first.combine(second).store_slice(&mut cell[..16]);
    for bin in 16..BINS {
        cell[bin] = pair[4 * bin + 1] + pair[4 * (BINS + bin)];
    }
}

/// Sets a cell's directions without their sign, from those with it.
#[inline(always)]
fn add_opposites<S: Simd>(simd: S, cell: &mut [f32; CHANNELS]) {
    let (signed, unsigned) = cell.split_at_mut(BINS);
    let sums = f32x8::from_slice(simd, &signed[..8]) + f32x8::from_slice(simd, &signed[DIRECTIONS..][..8]);
    sums.store_slice(&mut unsigned[..8]);
    unsigned[8] = signed[8] + signed[DIRECTIONS + 8];
}

/// For eight directions, the left tile's top right corner plus the right tile's top left one.
#[inline(always)]
fn eight_bins<S: Simd>(simd: S, pair: &[f32], first: usize) -> f32x8<S> {
    let [left, right] = [&pair[4 * first + 1..], &pair[4 * (BINS + first)..]];
    let low = f32x16::from_slice(simd, &left[..16]) + f32x16::from_slice(simd, &right[..16]);
    let high = f32x16::from_slice(simd, &left[16..32]) + f32x16::from_slice(simd, &right[16..32]);
    let (low, high) = low.unzip_low(high).split();
    low.unzip_low(high)
}

/// Makes the tiles those of the next row, whose top corners are these bottom ones.
#[inline(always)]
fn move_down<S: Simd>(simd: S, tiles: &mut [Votes]) {
    for two in tiles.as_flattened_mut().as_chunks_mut::<8>().0 {
        f32x8::load_array_ref(simd, two).slide_within_blocks::<2>(f32x8::splat(simd, 0.0)).store_array(two);
    }
}

/// Each cell's raw directions, with their sign and then without, at the start of 32 floats.
#[inline(always)]
pub fn histograms<S: Simd>(simd: S, image: View<'_>, cell: usize) -> Vec<[f32; CHANNELS]> {
    let [width, height] = image.size;
    let half = cell / 2;
    let cols = width / cell;
    let strips = (cols + 1).div_ceil(STRIP);
    let mut cells: Vec<[f32; CHANNELS]> = Vec::with_capacity(cols * (height / cell));
    let mut tiles = Aligned::zeros(4 * (strips * STRIP * BINS + REACH), 0);
    let tiles: &mut [Votes] = tiles.as_chunks_mut().0;
    // Places beyond the image keep their tile's first bin, and a size of zero.
    let mut sizes = Aligned::zeros(strips * STRIP * cell + LANES, half);
    let mut bins = Aligned::zeros(sizes.len(), half);
    for (tile, bins) in bins.chunks_mut(cell).enumerate() {
        bins.fill((tile % STRIP * BINS) as i16);
    }
    let firsts = bins[half..][..width.next_multiple_of(LANES)].to_vec();
    let shares_at = |at: usize| {
        let [right, down] = [at % cell, at / cell].map(|offset| (offset as f32 + 0.5) / cell as f32);
        [(1.0 - right) * (1.0 - down), right * (1.0 - down), (1.0 - right) * down, right * down]
    };
    let shares = Vec::from_iter((0..cell * cell).map(shares_at));

    let mut ring: [Planes; 3] = std::array::from_fn(|_| Planes::new(width));
    ring[1].load(simd, image.row(0));
    ring[2].load(simd, image.row(0));
    for y in 0..height {
        ring.swap(0, 1);
        ring.swap(1, 2);
        ring[2].load(simd, image.row((y + 1).min(height - 1)));
        if image.grey {
            gradients::<S, 1>(simd, &ring, firsts.as_chunks().0, &mut sizes[half..], &mut bins[half..]);
        } else {
            gradients::<S, 3>(simd, &ring, firsts.as_chunks().0, &mut sizes[half..], &mut bins[half..]);
        }
        sizes[half + width..half + firsts.len()].fill(0.0);
        let shares = &shares[(y + half) % cell * cell..];
        let sizes = &sizes[..strips * STRIP * cell];
        // The usual sizes get loops of their own, which need no counters.
        match cell {
            6 => vote(simd, 6, shares, sizes, &bins, tiles),
            8 => vote(simd, 8, shares, sizes, &bins, tiles),
            _ => vote(simd, cell, shares, sizes, &bins, tiles),
        }
        if !(y + half + 1).is_multiple_of(cell) && y + 1 < height {
            continue;
        }

        if y >= half {
            let done = cells.len();
            cells.resize(done + cols, [0.0; CHANNELS]);
            for (x, cell) in cells[done..].iter_mut().enumerate() {
                collect(simd, &tiles[x * BINS..][..2 * BINS], cell);
            }
            for cell in &mut cells[done..] {
                add_opposites(simd, cell);
            }
        }
        move_down(simd, &mut tiles[..(cols + 1) * BINS]);
    }
    cells
}
