//! Changed copies of a good photo: turned ones to learn from, and others to try the model on.

use crate::Image;

/// Another shot of the same part lies off by up to this share of a side, and this many radians. Its size and its
/// brightness differ by up to these shares.
const SHIFT: f64 = 0.02;
const TILT: f64 = 0.05;
const ZOOM: f64 = 0.03;
const EXPOSURE: f64 = 0.08;

/// A painted defect goes to the busiest of so many places, so that it seldom misses the part.
const PLACES_TRIED: usize = 8;
/// The half length and half width, as shares of a side, of a blot, a scratch and a patch from elsewhere.
const BLOT: [f64; 2] = [0.025, 0.018];
const SCRATCH: [f64; 2] = [0.07, 0.003];
const PATCH: [f64; 2] = [0.05, 0.035];
/// Paint takes a pixel this share of the way to black or white.
const OPACITY: f64 = 0.5;

/// A mirroring, and then a turn about the middle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    /// In radians.
    pub angle: f64,
    pub is_mirrored: bool,
}

impl Turn {
    /// Where a point of the turned photo of this `size` came from.
    pub fn source(self, point: [f64; 2], size: [usize; 2]) -> [f64; 2] {
        let (sin, cos) = self.angle.sin_cos();
        let middle = size.map(|side| side as f64 / 2.0);
        let [dx, dy] = [point[0] - middle[0], point[1] - middle[1]];
        let sign = if self.is_mirrored { -1.0 } else { 1.0 };
        [middle[0] + sign * (dx * cos + dy * sin), middle[1] + dy * cos - dx * sin]
    }
}

/// What is done to a photo before the network sees it. The numbers are seeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    None,
    Turned(Turn),
    /// As if it were taken again.
    Retaken(u64),
    /// With a blot, a scratch or a patch from elsewhere painted on.
    Painted(u64),
}

impl Change {
    /// `is_looked_at` takes a point in shares of the photo's sides.
    pub fn apply(self, image: Image, is_looked_at: &dyn Fn([f64; 2]) -> bool) -> crate::Result<Image> {
        match self {
            Change::None => Ok(image),
            Change::Turned(Turn { angle, is_mirrored }) => Ok(image.turned(angle, is_mirrored, image.size())),
            Change::Retaken(seed) => retaken(&image, seed),
            Change::Painted(seed) => painted(&image, seed, is_looked_at),
        }
    }
}

fn retaken(image: &Image, seed: u64) -> crate::Result<Image> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut within = |reach: f64| reach * (2.0 * rng.f64() - 1.0);
    let size = image.size();
    let turn = Turn { angle: within(TILT), is_mirrored: false };
    let shift = size.map(|side| within(SHIFT) * side as f64);
    let zoom = within(ZOOM);
    let gain = 1.0 + within(EXPOSURE);
    let moved = |pixel: [usize; 2], axis: usize| {
        pixel[axis] as f64 + 0.5 + shift[axis] + zoom * (pixel[axis] as f64 - size[axis] as f64 / 2.0)
    };
    let mut bytes = image.warped(size, |pixel| turn.source([moved(pixel, 0), moved(pixel, 1)], size)).to_rgb();
    bytes.iter_mut().for_each(|value| *value = (gain * f64::from(*value)).round() as u8);
    Image::new(size[0], size[1], 3, &bytes)
}

fn painted(image: &Image, seed: u64, is_looked_at: &dyn Fn([f64; 2]) -> bool) -> crate::Result<Image> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let [width, height] = image.size();
    let side = ((width * height) as f64).sqrt();
    let colour_at = |[x, y]: [f64; 2]| image.pixel((x as usize).min(width - 1), (y as usize).min(height - 1));
    let contrast = |&[x, y]: &[f64; 2]| {
        let others = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]]
            .map(|[dx, dy]| [x + dx * BLOT[0] * side, y + dy * BLOT[0] * side]);
        others.map(|other| u32::from(colour_at(other)[1].abs_diff(colour_at([x, y])[1]))).iter().sum::<u32>()
    };
    let places = std::iter::repeat_with(|| [rng.f64(), rng.f64()]).filter(|&point| is_looked_at(point));
    let places = places.take(PLACES_TRIED).map(|[x, y]| [x * width as f64, y * height as f64]);
    let middle = places.max_by_key(contrast).unwrap_or_default();

    let (sin, cos) = (std::f64::consts::PI * rng.f64()).sin_cos();
    let extent = [BLOT, SCRATCH, PATCH][seed as usize % 3];
    let [length, breadth] = extent.map(|share| (share * side).max(1.0));
    let paint = if colour_at(middle)[1] > u8::MAX / 3 { 0.0 } else { f64::from(u8::MAX) };
    let mut bytes = image.to_rgb();
    for (at, pixel) in bytes.as_chunks_mut::<3>().0.iter_mut().enumerate() {
        let [dx, dy] = [(at % width) as f64 - middle[0], (at / width) as f64 - middle[1]];
        if ((dx * cos + dy * sin) / length).powi(2) + ((dy * cos - dx * sin) / breadth).powi(2) > 1.0 {
            continue;
        }
        *pixel = if extent == PATCH {
            colour_at([middle[0] + dy + length, middle[1] - dx])
        } else {
            pixel.map(|value| (f64::from(value) + OPACITY * (paint - f64::from(value))) as u8)
        };
    }
    Image::new(width, height, 3, &bytes)
}
