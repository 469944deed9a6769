//! The histograms of oriented gradients of Felzenszwalb, Girshick, McAllester and Ramanan (PAMI 2010).
//!
//! Each pixel votes the gradient of its strongest colour into the nearest of 18 directions, shared bilinearly among
//! four cells. A cell is normalised by each of the four 2×2 blocks that hold it and clipped at 0.2, which gives 18
//! signed directions, 9 unsigned ones and 4 energies; a 32nd channel stays zero. Four things differ from the original:
//! border cells are kept, by repeating their neighbours; the normalisation has a floor, so that the noise of flat areas
//! is not blown up; an exactly vertical gradient, which lies between two directions, alternates between them to keep
//! mirror symmetry; and of colours whose gradients are all longer than 255, the first counts as the strongest.

mod gradients;
mod graph;
mod votes;

pub use graph::in_graph;

use super::UNIT;
use crate::image::View;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16, i32x4, i32x16, u32x16};
use polycone_learn::kernel;

pub const CHANNELS: usize = 32;
/// The directions of gradient, without their sign and with it.
pub const DIRECTIONS: usize = 9;
const BINS: usize = 2 * DIRECTIONS;
/// The most that one direction counts for, once normalised.
const CLIP: f32 = 0.2;
/// `1/√18`.
const ENERGY_WEIGHT: f32 = 0.235_702_26;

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
fn floor(cell: usize) -> f32 {
    (cell as f32).powi(4)
}

/// Writes each cell's channels at the start of its `stride` bytes.
pub fn compute(image: View<'_>, cell: usize, stride: usize, out: &mut [u8]) {
    normalise(&histograms(image, cell), image.size[0] / cell, cell, stride, out);
}

kernel! {
    fn histograms(image: View<'_>, cell: usize) -> Vec<[f32; CHANNELS]> = |simd| {
        votes::histograms(simd, image, cell)
    }
}

/// The sums of neighbouring lanes, of one vector and then of the other.
#[inline(always)]
fn pair_sums<S: Simd>(a: f32x4<S>, b: f32x4<S>) -> f32x4<S> {
    let (even, odd) = a.deinterleave(b);
    even + odd
}

/// Adds a cell's directions, as one block normalises them, to the `sums`. Gives four parts of their energy.
#[inline(always)]
fn add_clipped<S: Simd>(simd: S, cell: &[f32; CHANNELS], scale: f32, sums: &mut [f32x16<S>; 2]) -> f32x4<S> {
    let first = (f32x16::from_slice(simd, &cell[..16]) * scale).min(CLIP);
    let second = (f32x16::from_slice(simd, &cell[16..]) * scale).min(CLIP);
    sums[0] += first;
    sums[1] += second;
    let is_signed = f32x8::from_fn(simd, |lane| f32::from(16 + lane < BINS));
    let (low, high) = second.split().0.mul_add(is_signed, first.split().0 + first.split().1).split();
    low + high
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
        for y in 0..rows {
            let above = &blocks[y * (cols + 1)..][..cols + 1];
            let below = &blocks[(y + 1) * (cols + 1)..][..cols + 1];
            for (x, cell) in cells[y * cols..][..cols].iter().enumerate() {
                let mut sums = [f32x16::splat(simd, -0.0); 2];
                let upper = pair_sums(add_clipped(simd, cell, above[x], &mut sums), add_clipped(simd, cell, above[x + 1], &mut sums));
                let lower = pair_sums(add_clipped(simd, cell, below[x], &mut sums), add_clipped(simd, cell, below[x + 1], &mut sums));
                let [low, high] = sums;
                let energies = pair_sums(upper, lower).mul_add(ENERGY_WEIGHT * UNIT, 0.5);
                let energies = <[i32; 4]>::from(energies.min(f32::from(u8::MAX)).to_int::<i32x4<S>>());
                let low: u32x16<S> = low.mul_add(0.5 * UNIT, 0.5).to_int::<i32x16<S>>().bitcast();
                let high: u32x16<S> = high.mul_add(0.5 * UNIT, 0.5).to_int::<i32x16<S>>().bitcast();
                let (low, high) = low.relaxed_narrow(high).split();
                let out = &mut out[(y * cols + x) * stride..][..CHANNELS];
                low.relaxed_narrow(high).store_slice(out);
                out[27..31].copy_from_slice(&energies.map(|energy| energy as u8));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Image;
    use crate::features::tests::noisy;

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
            let energy = |g: (f64, f64)| (g.0 * g.0 + g.1 * g.1).min(65_535.0);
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
        for (width, height, cell, channels) in
            [(40, 32, 8, 3), (42, 18, 6, 3), (20, 12, 4, 1), (8, 8, 8, 3), (130, 10, 10, 3), (102, 12, 6, 1)]
        {
            let image = noisy(width, height, channels);
            let expected = plain(&image, cell);
            for level in crate::instruction_sets() {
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
                        "{width}×{height}, value {k}: {fast} and {plain} with {level:?}"
                    );
                }
            }
        }
    }
}
