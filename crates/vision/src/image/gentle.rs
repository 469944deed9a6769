//! The antialiased bilinear filter where it at most halves an image, as between a pyramid's levels.
//!
//! Four pixels then make each new one, which allows a loop twice as fast as the general one. It goes down and
//! then across, with whole bytes after each.

use crate::aligned::Aligned;
use crate::byte_pairs::{pair_products, paired, unpaired};
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, i8x32, i16x16, i32x4, u8x16, u8x32, u16x16};
use polycone_learn::kernel;
use std::ops::Range;

const TAPS: usize = 4;
/// The pixels in a vector.
const LANES: usize = 8;
/// Weights add up to minus two to this, which a signed byte just holds.
const BITS: u32 = 7;
/// An offset is a byte, and so reads no further than this.
const REACH: usize = (1 << u8::BITS) + 2 * TAPS;

/// Whether it can bring an image from one size to the other.
pub fn serves(from: [usize; 2], to: [usize; 2]) -> bool {
    from[0] >= LANES && (0..2).all(|axis| from[axis] <= 2 * to[axis])
}

/// How one axis is resized.
#[derive(Clone, Copy)]
struct Axis {
    from: usize,
    ratio: f64,
}

impl Axis {
    /// The first old pixel under a new one, and the weights from there on.
    #[inline(always)]
    fn taps<S: Simd>(self, simd: S, at: usize) -> (usize, [[i8; 2]; 2]) {
        let reach = self.ratio.max(1.0);
        let centre = (f64::from(at as i32) + 0.5) * self.ratio - 0.5;
        let first = ((centre - reach + 1.0) as i32).max(0);
        let past_first = (centre - f64::from(first)) as f32;
        let places = f32x4::from_fn(simd, |k| k as f32);
        let weights = (reach as f32 - (places - past_first).abs()).max(0.0);
        let is_inside = places.simd_lt((self.from as i32 - first) as f32);
        let mut sums: [f32; TAPS] = is_inside.select(weights, f32x4::splat(simd, 0.0)).into();
        for k in 1..TAPS {
            sums[k] += sums[k - 1];
        }
        let factor = (1 << BITS) as f32 / sums[TAPS - 1];
        let [a, b, c, d] = (f32x4::load_array(simd, sums) * factor + 0.5).to_int::<i32x4<S>>().into();
        (first as usize, [[-a as i8, (a - b) as i8], [(b - c) as i8, (c - d) as i8]])
    }
}

/// The bytes that weighted sums stand for.
#[inline(always)]
fn rounded<S: Simd>(sums: i16x16<S>) -> u16x16<S> {
    (((1 << (BITS - 1)) - sums) >> BITS).bitcast()
}

/// Blends so many `PAIRS` of rows.
#[inline(always)]
fn blend_rows<S: Simd, const PAIRS: usize>(
    simd: S,
    rows: [&[[u8; 4]]; TAPS],
    weights: [[i8; 2]; 2],
    out: &mut [[u8; 4]],
) {
    let weights: [i8x32<S>; 2] = [0, 1].map(|k| i16x16::splat(simd, bytemuck::cast(weights[k])).bitcast());
    // Whole vectors, and then the last pixels again, in a vector that ends with the row.
    for start in [0, rows[0].len() - LANES] {
        let count = (rows[0].len() - start) / LANES;
        let mut vectors = [&[][..]; TAPS];
        for (vectors, row) in vectors.iter_mut().zip(rows) {
            *vectors = &row[start..].as_flattened().as_chunks().0[..count];
        }
        let out = &mut out[start..].as_flattened_mut().as_chunks_mut().0[..count];
        for at in 0..count {
            let mut sums = [i16x16::splat(simd, 0); 2];
            for k in 0..PAIRS {
                let upper = u8x32::load_array_ref(simd, &vectors[2 * k][at]);
                let lower = u8x32::load_array_ref(simd, &vectors[2 * k + 1][at]);
                let [first, second] = paired(upper, lower);
                sums[0] += pair_products(first, weights[k]);
                sums[1] += pair_products(second, weights[k]);
            }
            unpaired([rounded(sums[0]), rounded(sums[1])]).store_array(&mut out[at]);
        }
    }
}

/// The taps of four new pixels. Two neighbours' first two taps lie within four old pixels, as do their last two.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Four {
    /// From the old pixels' bytes to pairs of taps.
    places: [u8; 32],
    /// For the first two taps, and for the last two.
    weights: [[i8; 32]; 2],
}

impl Four {
    #[inline(always)]
    fn blend<S: Simd>(&self, simd: S, offsets: [u8; 2], line: &[[u8; 4]; REACH]) -> u16x16<S> {
        let mut sums = i16x16::splat(simd, 0);
        for (k, weights) in self.weights.iter().enumerate() {
            let [left, right] = offsets.map(|offset| line[usize::from(offset) + 2 * k..][..TAPS].as_flattened());
            let pixels = u8x16::from_slice(simd, left).combine(u8x16::from_slice(simd, right));
            let pairs = pixels.swizzle_dyn_within_blocks(u8x32::load_array_ref(simd, &self.places));
            sums += pair_products(pairs, i8x32::load_array_ref(simd, weights));
        }
        rounded(sums)
    }
}

/// The taps of a vector of new pixels.
struct Columns {
    /// The old pixel from which offsets count.
    start: usize,
    /// Where each two neighbours' taps begin.
    offsets: [[u8; 2]; 2],
    halves: [Four; 2],
}

impl Columns {
    #[inline(always)]
    fn new<S: Simd>(simd: S, axis: Axis, pixels: Range<usize>) -> Self {
        let mut columns = Self { start: 0, offsets: Default::default(), halves: Default::default() };
        for (lane, at) in pixels.enumerate() {
            let (first, weights) = axis.taps(simd, at);
            columns.start = if lane == 0 { first } else { columns.start };
            let four = &mut columns.halves[lane / 4];
            let offset = &mut columns.offsets[lane / 4][lane % 4 / 2];
            *offset = if lane % 2 == 0 { (first - columns.start) as u8 } else { *offset };
            let skipped = 4 * ((first - columns.start) as u8 - *offset);
            four.places.as_chunks_mut().0[lane % 4] = [0, 4, 1, 5, 2, 6, 3, 7].map(|place| place + skipped);
            for (all, pair) in four.weights.iter_mut().zip(weights) {
                all.as_chunks_mut::<8>().0[lane % 4] = bytemuck::cast([pair; 4]);
            }
        }
        columns
    }
}

kernel! {
    /// The `rows` of an image as it would be at another size.
    pub fn resized_rows(
        pixels: &[[u8; 4]], from: [usize; 2], to: [usize; 2], rows: Range<usize>
    ) -> Vec<[u8; 4]> = |simd| {
        let [across, down] = [0, 1].map(|axis| Axis { from: from[axis], ratio: from[axis] as f64 / to[axis] as f64 });
        let mut columns = Vec::with_capacity(to[0].div_ceil(LANES));
        for x in (0..to[0]).step_by(LANES) {
            columns.push(Columns::new(simd, across, x..to[0].min(x + LANES)));
        }
        let mut line = Aligned::zeros(from[0] + REACH, 0);
        let line = &mut *line;
        let mut resized = Vec::with_capacity(to[0] * rows.len() + LANES);
        for (done, y) in rows.enumerate() {
            let (first, weights) = down.taps(simd, y);
            let rows = std::array::from_fn(|k| &pixels[(first + k).min(from[1] - 1) * from[0]..][..from[0]]);
            match weights {
                [_, [0, 0]] => blend_rows::<S, 1>(simd, rows, weights, line),
                _ => blend_rows::<S, 2>(simd, rows, weights, line),
            }
            resized.resize(done * to[0] + columns.len() * LANES, [0; 4]);
            let vectors = resized[done * to[0]..].as_flattened_mut().as_chunks_mut().0;
            for (Columns { start, offsets, halves }, out) in columns.iter().zip(vectors) {
                let line = &line[*start..].as_chunks().0[0];
                let left = halves[0].blend(simd, offsets[0], line);
                let right = halves[1].blend(simd, offsets[1], line);
                left.relaxed_narrow(right).store_array(out);
            }
            resized.truncate((done + 1) * to[0]);
        }
        resized
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::tests::noisy;
    use fast_image_resize::FilterType;

    #[test]
    fn every_instruction_set_is_near_the_general_filter() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..60 {
            let from = [rng.usize(LANES..70), rng.usize(1..30)];
            let to = from.map(|side| rng.usize(side.div_ceil(2)..=2 * side));
            let image = noisy(from[0], from[1], 3);
            let general = image.filtered(to, 0..to[1], FilterType::Bilinear).pixels;
            let top = rng.usize(..to[1]);
            let [best, others @ ..] =
                crate::instruction_sets().map(|level| resized_rows::at(level, &image.pixels, from, to, top..to[1]));
            assert!(best.len() == general.len() - top * to[0] && others.iter().all(|other| *other == best));
            let mut pairs = best.as_flattened().iter().zip(general[top * to[0]..].as_flattened());
            assert!(pairs.all(|(ours, theirs)| ours.abs_diff(*theirs) <= 2), "{from:?} to {to:?}");
        }
    }
}
