//! The histograms of oriented gradients of Felzenszwalb, Girshick, McAllester and Ramanan (PAMI 2010).
//!
//! Each pixel votes the gradient of its strongest colour into the nearest of 18 directions, shared bilinearly among
//! four cells. A cell is normalised by each of the four 2×2 blocks that hold it and clipped at 0.2, which gives 18
//! signed directions, 9 unsigned ones and 4 energies; a 32nd channel stays zero. Three things differ from the original:
//! border cells are kept, by repeating their neighbours; the normalisation has a floor, so that the noise of flat areas
//! is not blown up; and an exactly vertical gradient, which lies between two directions, alternates between them to
//! keep mirror symmetry.

use super::UNIT;
use crate::image::View;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, i32x8, i32x16, u8x32, u32x16};
use polycone_learn::kernel;

pub const CHANNELS: usize = 32;
/// The directions of gradient, without their sign and with it.
pub const DIRECTIONS: usize = 9;
pub const BINS: usize = 2 * DIRECTIONS;
/// The most that one direction counts for, once normalised.
pub const CLIP: f32 = 0.2;
/// `1/√18`.
pub const ENERGY_WEIGHT: f32 = 0.235_702_26;
/// The tangents of 10°, 30°, 50° and 70°: the borders between directions in the first quadrant.
pub const BORDERS: [f32; 4] = [0.176_326_98, 0.577_350_26, 1.191_753_6, 2.747_477_4];

/// The channel that takes `channel`'s value in the mirrored image.
pub fn mirror(channel: usize) -> usize {
    match channel {
        0..18 => (27 - channel) % 18,
        18..27 => 18 + (27 - channel) % 9,
        27..31 => 27 + ((channel - 27) ^ 1),
        _ => channel,
    }
}

/// What is added to a block's energy: that of one cell whose gradients are all of one grey level.
pub fn floor(cell: usize) -> f32 {
    (cell as f32).powi(4)
}

/// Writes each cell's channels at the start of its `stride` bytes.
pub fn compute(image: View<'_>, cell: usize, stride: usize, out: &mut [u8]) {
    normalise(&histograms(image, cell), image.size[0] / cell, cell, stride, out);
}

/// One image row as a plane of floats a colour, with its end pixels repeated.
struct Planes {
    values: Vec<f32>,
    length: usize,
}

impl Planes {
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, row: &[[u8; 4]], colours: usize) {
        let (whole, rest) = row.as_flattened().as_chunks::<32>();
        let mut last = [0; 32];
        last[..rest.len()].copy_from_slice(rest);
        for (colour, plane) in self.values.chunks_exact_mut(self.length).take(colours).enumerate() {
            let out = plane[1..].as_chunks_mut::<8>().0;
            let shift = 8 * colour as u32;
            for (k, out) in out[..=whole.len()].iter_mut().enumerate() {
                let pixels: i32x8<S> = u8x32::load_array_ref(simd, whole.get(k).unwrap_or(&last)).bitcast();
                ((pixels >> shift) & 255).to_float::<f32x8<S>>().store_array(out);
            }
            plane[0] = plane[1];
            plane[row.len() + 1] = plane[row.len()];
        }
    }

    /// The `count` vectors of one colour that start `shift` pixels to the right of the left pad.
    #[inline(always)]
    fn vectors(&self, colour: usize, shift: usize, count: usize) -> &[[f32; 8]] {
        &self.values[colour * self.length + shift..].as_chunks().0[..count]
    }
}

/// The size and the direction of the gradient at each pixel of the middle row.
#[inline(always)]
fn gradients<S: Simd, const COLOURS: usize>(simd: S, rows: &[Planes; 3], sizes: &mut [f32], bins: &mut [i32]) {
    let sizes = sizes.as_chunks_mut::<8>().0;
    let bins = bins.as_chunks_mut::<8>().0;
    let count = sizes.len().min(bins.len());
    let mut planes = [[&[][..]; 4]; COLOURS];
    for (colour, sides) in planes.iter_mut().enumerate() {
        let middle = &rows[1];
        let above = rows[0].vectors(colour, 1, count);
        let below = rows[2].vectors(colour, 1, count);
        *sides = [middle.vectors(colour, 0, count), middle.vectors(colour, 2, count), above, below];
    }
    let zero = f32x8::splat(simd, 0.0);
    let tie = f32x8::load_array(simd, [0.5, -0.5, 0.5, -0.5, 0.5, -0.5, 0.5, -0.5]);
    for k in 0..count {
        let mut dx = zero;
        let mut dy = zero;
        let mut most = zero;
        for (colour, [left, right, above, below]) in planes.iter().enumerate() {
            let x = f32x8::load_array_ref(simd, &right[k]) - f32x8::load_array_ref(simd, &left[k]);
            let y = f32x8::load_array_ref(simd, &below[k]) - f32x8::load_array_ref(simd, &above[k]);
            let size = x.mul_add(x, y * y);
            let stronger = size.simd_gt(most);
            if colour == 0 {
                dx = x;
                dy = y;
                most = size;
            } else {
                dx = stronger.select(x, dx);
                dy = stronger.select(y, dy);
                most = size.max(most);
            }
        }
        let mut bin = i32x8::splat(simd, 0);
        for border in BORDERS {
            bin -= dy.abs().simd_gt(dx.abs() * border).to_vector();
        }
        bin = dx.simd_lt(tie).select(9 - bin, bin);
        bin = (dy.simd_lt(zero) & bin.simd_gt(0)).select(18 - bin, bin);
        most.sqrt().store_array(&mut sizes[k]);
        bin.store_array(&mut bins[k]);
    }
}

kernel! {
    /// Each cell's 18 raw directions, at the start of 32 floats.
    fn histograms(image: View<'_>, cell: usize) -> Vec<[f32; CHANNELS]> = |simd| {
        let [width, height] = image.size;
        let half = cell / 2;
        let colours = if image.grey { 1 } else { 3 };
        let cols = width / cell;
        let rows = height / cell;
        let length = width + 17;
        let mut cells = vec![[0.0; CHANNELS]; cols * rows];
        let mut ring: [Planes; 3] = std::array::from_fn(|_| Planes { values: vec![0.0; colours * length], length });
        ring[1].load(simd, image.row(0), colours);
        ring[2].load(simd, image.row(0), colours);
        // Pixels are grouped in tiles that lie between four cell centres, so that one vector holds a pixel's four
        // votes.
        let mut tiles = vec![[[0.0; 4]; BINS]; cols + 1];
        let mut sizes = vec![0.0; width + cell + 8];
        let mut bins = vec![0; width + cell + 8];
        let span = half..half + width.next_multiple_of(8);
        for y in 0..height {
            ring.rotate_left(1);
            ring[2].load(simd, image.row((y + 1).min(height - 1)), colours);
            if image.grey {
                gradients::<S, 1>(simd, &ring, &mut sizes[span.clone()], &mut bins[span.clone()]);
            } else {
                gradients::<S, 3>(simd, &ring, &mut sizes[span.clone()], &mut bins[span.clone()]);
            }
            sizes[half + width..].fill(0.0);
            let down = (((y + half) % cell) as f32 + 0.5) / cell as f32;
            // Neighbours often share a direction, so going across tiles keeps one vote from waiting for the last.
            for offset in 0..cell {
                let right = (offset as f32 + 0.5) / cell as f32;
                let shares = [(1.0 - right) * (1.0 - down), right * (1.0 - down), (1.0 - right) * down, right * down];
                let shares = f32x4::load_array(simd, shares);
                let pixels = sizes[offset..].chunks_exact(cell).zip(bins[offset..].chunks_exact(cell));
                for (tile, (size, bin)) in tiles.iter_mut().zip(pixels) {
                    let votes = &mut tile[bin[0] as usize];
                    shares.mul_add(size[0], f32x4::load_array_ref(simd, votes)).store_array(votes);
                }
            }
            if (y + half + 1).is_multiple_of(cell) || y + 1 == height {
                let below = (y + half) / cell;
                for (row, corner) in [(below.wrapping_sub(1), 0), (below, 2)].into_iter().filter(|&(row, _)| row < rows)
                {
                    for (cell, pair) in cells[row * cols..][..cols].iter_mut().zip(tiles.windows(2)) {
                        for bin in 0..BINS {
                            cell[bin] += pair[0][bin][corner + 1] + pair[1][bin][corner];
                        }
                    }
                }
                tiles.fill([[0.0; 4]; BINS]);
            }
        }
        for cell in &mut cells {
            for bin in 0..DIRECTIONS {
                cell[BINS + bin] = cell[bin] + cell[bin + DIRECTIONS];
            }
        }
        cells
    }
}

kernel! {
    fn normalise(cells: &[[f32; CHANNELS]], cols: usize, cell: usize, stride: usize, out: &mut [u8]) = |simd| {
        let rows = cells.len() / cols;
        let mut energies = vec![0.0; (cols + 2) * rows];
        for (line, cells) in energies.chunks_exact_mut(cols + 2).zip(cells.chunks_exact(cols)) {
            for (energy, cell) in line[1..].iter_mut().zip(cells) {
                let unsigned = f32x8::from_slice(simd, &cell[BINS..BINS + 8]);
                *energy = (unsigned * unsigned).reduce_sum() + cell[26] * cell[26];
            }
            line[0] = line[1];
            line[cols + 1] = line[cols];
        }
        // Block (x, y) has the cell (x, y) at its bottom right.
        let mut blocks = vec![0.0; (cols + 1) * (rows + 1)];
        for (y, line) in blocks.chunks_exact_mut(cols + 1).enumerate() {
            let [above, below] =
                [y.saturating_sub(1), y.min(rows - 1)].map(|y| &energies[y * (cols + 2)..][..cols + 2]);
            for x in 0..=cols {
                line[x] = 1.0 / ((above[x] + above[x + 1]) + (below[x] + below[x + 1]) + floor(cell)).sqrt();
            }
        }
        let signed = f32x16::from_fn(simd, |lane| f32::from(lane < 2));
        for y in 0..rows {
            let above = &blocks[y * (cols + 1)..][..cols + 1];
            let below = &blocks[(y + 1) * (cols + 1)..][..cols + 1];
            for (x, cell) in cells[y * cols..][..cols].iter().enumerate() {
                let first = f32x16::from_slice(simd, &cell[..16]);
                let second = f32x16::from_slice(simd, &cell[16..]);
                let mut low = f32x16::splat(simd, 0.0);
                let mut high = f32x16::splat(simd, 0.0);
                let mut energies = [0; 4];
                for (energy, scale) in energies.iter_mut().zip([above[x], above[x + 1], below[x], below[x + 1]]) {
                    let a = (first * scale).min(CLIP);
                    let b = (second * scale).min(CLIP);
                    low += a;
                    high += b;
                    *energy = (b.mul_add(signed, a).reduce_sum() * (ENERGY_WEIGHT * UNIT) + 0.5) as u8;
                }
                let low: u32x16<S> = low.mul_add(0.5 * UNIT, 0.5).to_int::<i32x16<S>>().bitcast();
                let high: u32x16<S> = high.mul_add(0.5 * UNIT, 0.5).to_int::<i32x16<S>>().bitcast();
                let (low, high) = low.relaxed_narrow(high).split();
                let out = &mut out[(y * cols + x) * stride..][..CHANNELS];
                low.relaxed_narrow(high).store_slice(out);
                out[27..31].copy_from_slice(&energies);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Image;
    use crate::features::tests::noisy;
    use fearless_simd::Level;

    fn plain(image: &Image, cell: usize) -> Vec<f64> {
        let [width, height] = image.size();
        let side = cell as f64;
        let cols = width / cell;
        let rows = height / cell;
        let mut votes = vec![[0.0; 18]; cols * rows];
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let at = |x: usize, y: usize, c: usize| f64::from(image.pixel(x.min(width - 1), y.min(height - 1))[c]);
            let gradient =
                |c| (at(x + 1, y, c) - at(x.saturating_sub(1), y, c), at(x, y + 1, c) - at(x, y.saturating_sub(1), c));
            let energy = |g: (f64, f64)| g.0 * g.0 + g.1 * g.1;
            let (dx, dy) = (0..3).map(gradient).reduce(|a, b| if energy(b) > energy(a) { b } else { a }).unwrap();
            let nudge = if dx == 0.0 { [-1e-6, 1e-6][x % 2] } else { 0.0 };
            let bin = (dy.atan2(dx + nudge).to_degrees() / 20.0).round().rem_euclid(18.0) as usize;
            let share =
                |pixel: usize, cell: usize| (1.0 - ((pixel as f64 + 0.5) / side - 0.5 - cell as f64).abs()).max(0.0);
            (0..cols * rows).for_each(|k| votes[k][bin] += dx.hypot(dy) * share(x, k % cols) * share(y, k / cols));
        }
        let energy = |x: isize, y: isize| -> f64 {
            let cell = votes[y.clamp(0, rows as isize - 1) as usize * cols + x.clamp(0, cols as isize - 1) as usize];
            (0..9).map(|bin| (cell[bin] + cell[bin + 9]).powi(2)).sum()
        };
        let mut out = vec![0.0; cols * rows * 32];
        for (k, (cell, out)) in votes.iter().zip(out.chunks_mut(32)).enumerate() {
            for block in 0..4 {
                let x = (k % cols + block % 2) as isize;
                let y = (k / cols + block / 2) as isize;
                let norm =
                    (energy(x - 1, y - 1) + energy(x, y - 1) + energy(x - 1, y) + energy(x, y) + side.powi(4)).sqrt();
                for bin in 0..18 {
                    out[bin] += 0.5 * (cell[bin] / norm).min(0.2);
                    out[18 + bin % 9] += 0.25 * ((cell[bin] + cell[(bin + 9) % 18]) / norm).min(0.2);
                    out[27 + block] += (cell[bin] / norm).min(0.2) / 18f64.sqrt();
                }
            }
        }
        out
    }

    #[test]
    fn every_instruction_set_matches_the_plain_definition() {
        for (width, height, cell, channels) in [(40, 32, 8, 3), (42, 18, 6, 3), (20, 12, 4, 1), (8, 8, 8, 3)] {
            let image = noisy(width, height, channels);
            let expected = plain(&image, cell);
            for level in [Level::new(), Level::baseline(), Level::fallback()] {
                let mut fast = vec![0; expected.len()];
                normalise::at(
                    level,
                    &histograms::at(level, image.view(), cell),
                    width / cell,
                    cell,
                    CHANNELS,
                    &mut fast,
                );
                for (k, (&fast, plain)) in fast.iter().zip(&expected).enumerate() {
                    assert!(
                        (f64::from(fast) - (plain * f64::from(UNIT)).min(255.0)).abs() < 0.51,
                        "{width}×{height}, value {k}"
                    );
                }
            }
        }
    }
}
