//! Dense SIFT (Lowe, 2004): 4×4 bins of 8 directions over 24×24 patches, every 4 pixels, at several scales.
//!
//! Votes are shared linearly between directions and between bins, and the window is flat. A descriptor is normalised,
//! clipped at 0.2, and square-rooted after L1 normalisation (Arandjelović and Zisserman, 2012). A flat patch gives
//! zeros.

use crate::Image;
use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use polycone_learn::{kernel, kernels};

/// The values in a descriptor.
pub const WIDTH: usize = 128;
/// The side of a bin, and of a patch of 4×4 bins, in pixels.
const BIN: usize = 6;
pub const PATCH: usize = 4 * BIN;
/// The pixels between neighbouring patches.
const STEP: usize = 4;
/// The most that one value counts for, as a share of the descriptor's length.
const CLIP: f32 = 0.2;
/// What red, green and blue count for in brightness (ITU-R BT.601).
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];
/// A patch whose gradients are typically below half a grey level is flat.
const FLAT: f32 = 0.5 * (4 * BIN * BIN) as f32;

/// Descriptors, one after another, and each one's centre as shares of the image's sides.
#[derive(Default)]
pub struct Descriptors {
    pub values: Vec<f32>,
    pub centres: Vec<[f32; 2]>,
}

/// Each pixel's gradient, shared between its two nearest directions.
fn votes(image: &Image) -> Vec<[f32; 8]> {
    let [width, height] = image.size();
    let grey: Vec<f32> = (0..height)
        .flat_map(|y| image.view().row(y))
        .map(|p| LUMA[0] * f32::from(p[0]) + LUMA[1] * f32::from(p[1]) + LUMA[2] * f32::from(p[2]))
        .collect();
    let vote = |(x, y): (usize, usize)| {
        let dx = 0.5 * (grey[y * width + (x + 1).min(width - 1)] - grey[y * width + x.saturating_sub(1)]);
        let dy = 0.5 * (grey[(y + 1).min(height - 1) * width + x] - grey[y.saturating_sub(1) * width + x]);
        let size = (dx * dx + dy * dy).sqrt();
        let direction = dy.atan2(dx) * (4.0 / std::f32::consts::PI) + 8.0;
        let mut votes = [0.0; 8];
        let low = direction as usize;
        let share = direction - (direction as usize) as f32;
        votes[low % 8] = size * (1.0 - share);
        votes[(low + 1) % 8] = size * share;
        votes
    };
    (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).map(vote).collect()
}

kernel! {
    /// Sums each row under a triangle at every odd position, where the bins' centres fall, and transposes.
    fn pool(votes: &[[f32; 8]], width: usize) -> Vec<[f32; 8]> = |simd| {
        let height = votes.len() / width;
        let mut out = vec![[0.0; 8]; width / 2 * height];
        for (y, row) in votes.chunks_exact(width).enumerate() {
            for centre in (1..width).step_by(2) {
                let mut sum = f32x8::splat(simd, 0.0);
                let first = centre.saturating_sub(BIN);
                for (x, votes) in (first..).zip(&row[first..(centre + BIN).min(width)]) {
                    let weight = 1.0 - (x as f32 + 0.5 - centre as f32).abs() * (1.0 / BIN as f32);
                    sum = f32x8::load_array_ref(simd, votes).mul_add(weight, sum);
                }
                sum.store_array(&mut out[centre / 2 * height + y]);
            }
        }
        out
    }
}

fn normalise(descriptor: &mut [f32]) {
    let norm = kernels::dot(descriptor, descriptor).sqrt();
    descriptor.iter_mut().for_each(|value| *value = if norm < FLAT { 0.0 } else { value.min(CLIP * norm) });
    let scale = 1.0 / kernels::dot(descriptor, &[1.0; WIDTH]).max(1e-20);
    descriptor.iter_mut().for_each(|value| *value = (*value * scale).sqrt());
}

/// The descriptors of the image at its own size and at `scales − 1` smaller ones, each √2 below the last.
pub fn dense(image: &Image, scales: usize) -> Descriptors {
    let mut all = Descriptors::default();
    let sizes =
        (0..scales).map(|k| image.size().map(|side| (side as f64 * 0.5f64.powf(k as f64 / 2.0)).round() as usize));
    for size @ [width, height] in sizes.filter(|size| size.iter().all(|&side| side >= PATCH)) {
        let bins = pool(&pool(&votes(&image.resized(size)), width), height);
        // Bins are pooled at every other pixel.
        let bin_at = |left: usize, top: usize| &bins[(top + BIN / 2) / 2 * (width / 2) + (left + BIN / 2) / 2];
        for top in (0..=height - PATCH).step_by(STEP) {
            for left in (0..=width - PATCH).step_by(STEP) {
                let start = all.values.len();
                for k in 0..16 {
                    all.values.extend_from_slice(bin_at(left + k % 4 * BIN, top + k / 4 * BIN));
                }
                normalise(&mut all.values[start..]);
                all.centres.push([(left + PATCH / 2) as f32 / width as f32, (top + PATCH / 2) as f32 / height as f32]);
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooled_descriptors_equal_voting_pixel_by_pixel() {
        let image = crate::features::tests::noisy(37, 31, 3);
        let found = dense(&image, 1);
        let votes = votes(&image);
        assert_eq!(found.centres.len(), 4 * 2);
        for (descriptor, centre) in found.values.chunks(WIDTH).zip(found.centres) {
            let mut plain = [0.0; WIDTH];
            for (at, k) in (0..37 * 31).flat_map(|at| (0..WIDTH).map(move |k| (at, k))) {
                let share = |pixel: usize, middle: f32, bin: usize| {
                    (1.0 - (pixel as f32 + 0.5 - middle - 6.0 * (bin as f32 - 1.5)).abs() / 6.0).max(0.0)
                };
                plain[k] += votes[at][k % 8]
                    * share(at % 37, 37.0 * centre[0], k / 8 % 4)
                    * share(at / 37, 31.0 * centre[1], k / 32);
            }
            normalise(&mut plain);
            assert!(
                descriptor.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-3)
                    && plain.iter().any(|value| *value > 0.0)
            );
        }
    }
}
