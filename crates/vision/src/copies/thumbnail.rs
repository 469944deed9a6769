//! Small grey squares that stand for photos, the views of them that a copy may show, and how alike two of them are.

use crate::Image;
use crate::features::unit_length;
use crate::image::blend;
use polycone_learn::kernels;

/// The side of a thumbnail, in pixels.
const SIDE: usize = 64;
/// The side of the tiny thumbnail that candidates are found by.
const COARSE_SIDE: usize = 8;
pub const COARSE_PIXELS: usize = COARSE_SIDE * COARSE_SIDE;
/// The quarter turns, each plain and mirrored.
const ORIENTATIONS: usize = 8;
/// A cropped or shifted copy is sought only plain and mirrored across.
const CROP_ORIENTATIONS: usize = 2;
/// The sides of such a copy's window, each with the step between its three places along an axis, as shares of the photo.
const WINDOWS: [[f64; 2]; 3] = [[1.0, 0.1], [0.9, 0.05], [0.8, 0.1]];
/// The radius of the box blur that the high-pass filter subtracts.
const BLUR_RADIUS: usize = 2;
/// The side of a block that is matched, and how far it may move along each axis.
const BLOCK: usize = 14;
const MAX_SHIFT: usize = 4;
const SHIFTS: usize = 2 * MAX_SHIFT + 1;

/// A part of a photo, in one orientation.
#[derive(Clone, Copy)]
pub struct View {
    /// How far its middle is from the photo's, as shares of the photo's sides.
    offset: [f64; 2],
    /// Its sides, as a share of the photo's.
    side: f64,
    /// Whether it is mirrored across, mirrored down and transposed, in three bits.
    orientation: usize,
}

impl View {
    pub const WHOLE: Self = Self { offset: [0.0; 2], side: 1.0, orientation: 0 };

    /// Those that are tried.
    pub fn all() -> Vec<Self> {
        let mut views = Vec::from_iter((0..ORIENTATIONS).map(|orientation| Self { orientation, ..Self::WHOLE }));
        for [side, step] in WINDOWS {
            let offsets = [-step, 0.0, step].into_iter().flat_map(|x| [-step, 0.0, step].map(|y| [x, y]));
            for offset in offsets.filter(|&offset| side < 1.0 || offset != [0.0; 2]) {
                views.extend((0..CROP_ORIENTATIONS).map(|orientation| Self { offset, side, orientation }));
            }
        }
        views
    }

    /// Where a point of it lies in the photo. Both are in shares of the sides.
    fn source(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let signed = |at: f64, bit: usize| if self.orientation & bit == 0 { at - 0.5 } else { 0.5 - at };
        let [x, y] = [signed(x, 1), signed(y, 2)];
        let turned = if self.orientation & 4 == 0 { [x, y] } else { [y, x] };
        [0, 1].map(|axis| 0.5 + self.offset[axis] + self.side * turned[axis])
    }

    /// A square of `side` pixels, sampled from the square of `values`.
    fn sample(self, values: &[f32], side: usize) -> Vec<f32> {
        let source_side = values.len().isqrt();
        let value = |at: usize| {
            let point = self.source([at % side, at / side].map(|place| (place as f64 + 0.5) / side as f64));
            blend([source_side; 2], point.map(|share| share * source_side as f64), |at| [values[at]])[0]
        };
        (0..side * side).map(value).collect()
    }
}

/// Each pixel's mean over those within `radius` of it.
fn box_blurred(values: &[f32], radius: usize) -> Vec<f32> {
    // Along the rows, giving the transpose.
    let pass = |values: &[f32]| {
        let mean = |at: usize| {
            let [row, middle] = [at % SIDE, at / SIDE];
            let near = &values[row * SIDE..][middle.saturating_sub(radius)..(middle + radius + 1).min(SIDE)];
            near.iter().sum::<f32>() / near.len() as f32
        };
        Vec::from_iter((0..SIDE * SIDE).map(mean))
    };
    pass(&pass(values))
}

/// A photo squeezed to a grey square.
#[derive(PartialEq, Eq, Hash)]
pub struct Thumbnail(Vec<u8>);

impl Thumbnail {
    pub fn of(image: &Image) -> Self {
        let grey = |pixel: &[u8; 3]| (pixel.iter().map(|&value| u16::from(value)).sum::<u16>() / 3) as u8;
        Self(image.resized([SIDE; 2]).to_rgb().as_chunks().0.iter().map(grey).collect())
    }

    fn values(&self) -> Vec<f32> {
        self.0.iter().map(|&grey| grey.into()).collect()
    }

    /// The tiny thumbnail of each of the `views`, centred and at unit length, one after another.
    pub fn coarse(&self, views: &[View]) -> Vec<f32> {
        let blurred = box_blurred(&self.values(), SIDE / COARSE_SIDE / 2);
        let of_view = |view: &View| {
            let mut pixels = view.sample(&blurred, COARSE_SIDE);
            let mean = pixels.iter().sum::<f32>() / COARSE_PIXELS as f32;
            pixels.iter_mut().for_each(|pixel| *pixel -= mean);
            unit_length(&mut pixels);
            pixels
        };
        views.iter().flat_map(of_view).collect()
    }

    /// Each pixel of a view, less the mean of those round it.
    pub fn detail(&self, view: View) -> Vec<f32> {
        let pixels = view.sample(&self.values(), SIDE);
        pixels.iter().zip(box_blurred(&pixels, BLUR_RADIUS)).map(|(pixel, mean)| pixel - mean).collect()
    }
}

/// The normalised cross-correlation of each block of `a` with its best match in `b`, weighted by the block's contrast.
pub fn similarity(a: &[f32], b: &[f32]) -> f32 {
    let corners = || (MAX_SHIFT..=SIDE - MAX_SHIFT - BLOCK).step_by(BLOCK);
    let mut matched = 0.0;
    let mut contrast = 0.0;
    for (top, left) in corners().flat_map(|top| corners().map(move |left| (top, left))) {
        let mut best = 0.0f32;
        for down in 0..SHIFTS {
            let mut products = [0.0f32; SHIFTS];
            let mut squares = [0.0f32; SHIFTS];
            for y in top..top + BLOCK {
                let others = b[(y + down - MAX_SHIFT) * SIDE + left - MAX_SHIFT..].array_windows::<SHIFTS>();
                for (own, others) in a[y * SIDE + left..][..BLOCK].iter().zip(others) {
                    for across in 0..SHIFTS {
                        products[across] += own * others[across];
                        squares[across] += others[across] * others[across];
                    }
                }
            }
            let projections = products.iter().zip(squares).map(|(dot, square)| dot / square.sqrt().max(f32::EPSILON));
            best = projections.fold(best, f32::max);
        }
        matched += best;
        contrast +=
            (top..top + BLOCK).map(|y| kernels::squared_norm(&a[y * SIDE + left..][..BLOCK])).sum::<f32>().sqrt();
    }
    matched / contrast.max(f32::EPSILON)
}
