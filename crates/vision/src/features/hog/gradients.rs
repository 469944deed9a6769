//! Each pixel's gradient, a row at a time.

use super::{BINS, DIRECTIONS};
use crate::aligned::Aligned;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i16x16, u8x64, u32x16};

/// The gradients in the widest vector.
pub const LANES: usize = 32;
/// The pixels that are parted into their colours at a time.
const PARTED: usize = 16;
/// The tangents of 10°, 30°, 50° and 70°, which part the directions of the first quadrant. No ratio of bytes lies
/// between a tangent and the one given here.
pub const BORDERS: [[u16; 2]; 4] = [[43, 244], [56, 97], [230, 193], [250, 91]];

/// One image row as a plane for each colour, with its end pixels repeated.
pub struct Planes {
    values: [Aligned<i16>; 3],
}

impl Planes {
    pub fn new(width: usize) -> Self {
        Self { values: std::array::from_fn(|_| Aligned::zeros(width.next_multiple_of(LANES) + 2, 1)) }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, row: &[[u8; 4]]) {
        let (whole, rest) = row.as_chunks::<PARTED>();
        let [reds, greens, blues] = self.values.each_mut().map(|plane| plane[1..].as_chunks_mut::<PARTED>().0);
        for (((pixels, red), green), blue) in whole.iter().zip(reds).zip(greens).zip(blues) {
            let pixels: u32x16<S> = u8x64::from_slice(simd, pixels.as_flattened()).bitcast();
            let [red_green, blue_alone] = [(pixels & 0xffff).split(), (pixels >> 16).split()];
            let red_green = red_green.0.relaxed_narrow(red_green.1);
            (red_green & 0xff).bitcast::<i16x16<S>>().store_array(red);
            (red_green >> 8).bitcast::<i16x16<S>>().store_array(green);
            blue_alone.0.relaxed_narrow(blue_alone.1).bitcast::<i16x16<S>>().store_array(blue);
        }
        for (colour, plane) in self.values.iter_mut().enumerate() {
            for (value, pixel) in plane[1 + whole.len() * PARTED..].iter_mut().zip(rest) {
                *value = pixel[colour].into();
            }
            plane[0] = row[0][colour].into();
            plane[row.len() + 1] = row[row.len() - 1][colour].into();
        }
    }

    /// The `count` vectors of one colour that start `shift` pixels to the right of the left pad.
    #[inline(always)]
    fn vectors(&self, colour: usize, shift: usize, count: usize) -> &[[i16; LANES]] {
        &self.values[colour][shift..].as_chunks().0[..count]
    }
}

/// The direction nearest to each gradient. Vertical ones at even places lean left.
#[inline(always)]
fn direction<S: Simd>(simd: S, dx: S::i16s, dy: S::i16s) -> S::i16s {
    let [across, down] = [dx.unsigned_abs(), dy.unsigned_abs()];
    let mut bin = S::i16s::splat(simd, BORDERS.len() as i16);
    for [rise, run] in BORDERS {
        bin += (down * run).simd_le(across * rise).to_vector();
    }
    let least_rightward = S::i16s::from_fn(simd, |lane| i16::from(lane % 2 == 0));
    bin = dx.simd_lt(least_rightward).select(-bin + DIRECTIONS as i16, bin);
    (dy.simd_lt(0) & bin.simd_gt(0)).select(-bin + BINS as i16, bin)
}

/// Sets the length of each gradient.
#[inline(always)]
fn lengths<S: Simd>(simd: S, dx: S::i16s, dy: S::i16s, out: &mut [f32]) {
    let (low, high) = dx.interleave(dy);
    let mut squares = [0.0; LANES];
    let (first, second) = squares[..S::i16s::LEN].split_at_mut(S::f32s::LEN);
    low.pairwise_dot_product(low).to_float::<S::f32s>().store_slice(first);
    high.pairwise_dot_product(high).to_float::<S::f32s>().store_slice(second);
    // Intel's processors take two square roots of eight floats faster than one of sixteen.
    for (squares, out) in squares.as_chunks().0.iter().zip(out.as_chunks_mut().0) {
        f32x8::load_array_ref(simd, squares).sqrt().store_array(out);
    }
}

/// For each pixel of the middle row, the size of its gradient, and its direction plus its entry in `firsts`.
#[inline(always)]
pub fn gradients<S: Simd, const COLOURS: usize>(
    simd: S,
    [above, middle, below]: &[Planes; 3],
    firsts: &[[i16; LANES]],
    sizes: &mut [f32],
    bins: &mut [i16],
) {
    let count = firsts.len();
    let sizes = &mut sizes.as_chunks_mut::<LANES>().0[..count];
    let bins = &mut bins.as_chunks_mut::<LANES>().0[..count];
    let mut planes = [[&[][..]; 4]; COLOURS];
    for (colour, sides) in planes.iter_mut().enumerate() {
        let [left, right] = [middle.vectors(colour, 0, count), middle.vectors(colour, 2, count)];
        *sides = [left, right, above.vectors(colour, 1, count), below.vectors(colour, 1, count)];
    }
    let lanes = S::i16s::LEN;
    for k in 0..count {
        for part in 0..LANES / lanes {
            let own = part * lanes..(part + 1) * lanes;
            let mut dx = S::i16s::splat(simd, 0);
            let mut dy = dx;
            let mut most = S::u16s::splat(simd, 0);
            for (colour, [left, right, above, below]) in planes.iter().enumerate() {
                let x = vector(simd, &right[k], part) - vector(simd, &left[k], part);
                let y = vector(simd, &below[k], part) - vector(simd, &above[k], part);
                let size = (x * x).cast_unsigned().saturating_add((y * y).cast_unsigned());
                let is_no_stronger = size.simd_le(most);
                dx = if colour == 0 { x } else { is_no_stronger.select(dx, x) };
                dy = if colour == 0 { y } else { is_no_stronger.select(dy, y) };
                most = size.max(most);
            }
            lengths(simd, dx, dy, &mut sizes[k][own.clone()]);
            (direction(simd, dx, dy) + vector(simd, &firsts[k], part)).store_slice(&mut bins[k][own]);
        }
    }
}

/// So much of the values as the processor's own vector holds.
#[inline(always)]
fn vector<S: Simd>(simd: S, values: &[i16; LANES], part: usize) -> S::i16s {
    S::i16s::from_slice(simd, &values[part * S::i16s::LEN..][..S::i16s::LEN])
}
