//! Whether parts lie at any angle, or are mirrored, and which turned copies to learn from then.

use super::changes::Turn;
use crate::Image;
use polycone_learn::nearest::StoredRows;
use polycone_learn::{Row, SortByFloat, stats};
use std::f64::consts::{PI, TAU};

/// Directions are measured on a photo of about this many pixels a side.
const SIDE: f64 = 96.0;
/// Scharr's weights across a gradient, with which its direction hardly depends on the pixel grid.
const ACROSS: [f64; 3] = [3.0, 10.0, 3.0];
/// Edges have a direction if their moments are this strong, and share it from photo to photo if they are this coherent.
const MIN_STRENGTH: f64 = 0.12;
const MIN_COHERENCE: f64 = 0.5;

/// A flip is allowed if flipped photos are within this factor as near to other photos as they are unflipped.
const MAX_DISTANCE_RATIO: f32 = 1.02;
/// That is judged by the farthest cells, one in so many, since plain ground is near whichever way it lies.
const FARTHEST_ONE_IN: usize = 10;

/// Left for right, top for bottom, and both.
pub const FLIPS: [Turn; 3] = [
    Turn { angle: 0.0, is_mirrored: true },
    Turn { angle: PI, is_mirrored: true },
    Turn { angle: PI, is_mirrored: false },
];

/// How else a good part may lie.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Turns {
    /// Whether at any angle.
    pub any_angle: bool,
    /// Whether mirrored left for right, mirrored top for bottom, and upside down.
    pub flips: [bool; FLIPS.len()],
}

/// The circular moments of a photo's edges, as complex numbers: those that repeat after a half turn, and a quarter.
pub type Moments = [[f64; 2]; 2];

pub fn moments(image: &Image) -> Moments {
    let scale = SIDE / (image.size()[0] as f64 * image.size()[1] as f64).sqrt();
    let size = image.size().map(|side| ((side as f64 * scale).round() as usize).max(ACROSS.len()));
    let small = image.resized(size);
    let grey = |x: usize, y: usize| small.pixel(x, y).map(f64::from).iter().sum::<f64>();
    let mut sums = Moments::default();
    let mut all = f64::MIN_POSITIVE;
    for [x, y] in polycone_nn::places(size.map(|side| side - 2)) {
        let across = || ACROSS.iter().enumerate();
        let dx: f64 = across().map(|(k, weight)| weight * (grey(x + 2, y + k) - grey(x, y + k))).sum();
        let dy: f64 = across().map(|(k, weight)| weight * (grey(x + k, y + 2) - grey(x + k, y))).sum();
        let energy = dx * dx + dy * dy;
        all += energy;
        for ([real, imaginary], order) in sums.iter_mut().zip([2.0, 4.0]) {
            let (sin, cos) = (order * dy.atan2(dx)).sin_cos();
            *real += energy * cos;
            *imaginary += energy * sin;
        }
    }
    sums.map(|sum| sum.map(|part| part / all))
}

/// Whether the photos' edges have a direction, and it differs from one to the next.
pub fn lie_at_any_angle(photos: &[Moments]) -> bool {
    let count = photos.len() as f64;
    let parts = |k: usize| photos.iter().map(move |moments| moments.as_flattened()[k]);
    let own: f64 = (0..4).flat_map(parts).map(|part| part * part).sum();
    let together: f64 = (0..4).map(|k| parts(k).sum::<f64>().powi(2)).sum();
    photos.len() > 1 && own / count > MIN_STRENGTH.powi(2) && (together - own) / (count - 1.0) < MIN_COHERENCE * own
}

/// Whether some `flipped` cells are as near to those of each of the `other` photos as the `unflipped` are.
pub fn is_allowed(flipped: &StoredRows, unflipped: &StoredRows, others: &[Vec<f32>]) -> bool {
    let ratio = |cells: &Vec<f32>| {
        let rows = Vec::from_iter(cells.chunks(flipped.width()).map(Row::Dense));
        let [flipped, unflipped] = [flipped, unflipped].map(|known| {
            let mut distances = Vec::from_iter(known.nearest(&rows).into_iter().map(|(_, distance)| distance));
            distances.sort_falling(|&distance| distance);
            stats::total(&distances[..rows.len().div_ceil(FARTHEST_ONE_IN)])
        });
        flipped / unflipped.max(f64::MIN_POSITIVE)
    };
    stats::average(others.iter().map(ratio)).is_some_and(|ratio| ratio <= f64::from(MAX_DISTANCE_RATIO))
}

impl Turns {
    /// In words.
    pub fn names(self) -> Vec<&'static str> {
        let flips = ["mirrored", "mirrored top for bottom", "upside down"].into_iter().zip(self.flips);
        [("at any angle", self.any_angle)]
            .into_iter()
            .chain(flips)
            .filter_map(|(name, is_so)| is_so.then_some(name))
            .collect()
    }

    /// The turns for at most so many copies of the photo with this `number`. Each photo's angles lie between the others'.
    pub(super) fn copies(self, number: usize, most: usize) -> Vec<Turn> {
        const GOLDEN_SHARE: f64 = 0.618_033_988_75;
        if !self.any_angle {
            let mut allowed =
                Vec::from_iter(FLIPS.into_iter().zip(self.flips).filter_map(|(flip, is_so)| is_so.then_some(flip)));
            let first = number % allowed.len().max(1);
            allowed.rotate_left(first);
            allowed.truncate(most);
            return allowed;
        }
        let turn = |copy: usize| Turn {
            angle: TAU * (copy as f64 + 0.5 + (GOLDEN_SHARE * number as f64).fract()) / (most + 1) as f64,
            is_mirrored: self.flips[0] && (copy + number).is_multiple_of(2),
        };
        (0..most).map(turn).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_that_turns_lies_at_any_angle_and_noise_does_not() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut are_turned = |contrast: u8, play: f64| {
            let mut photo = |k: usize| {
                let is_bar = |at: usize| (40..160).contains(&(at % 200)) && (85..115).contains(&(at / 200));
                let pixels = Vec::from_iter((0..200 * 200).map(|at| rng.u8(..40) + contrast * u8::from(is_bar(at))));
                moments(&Image::new(200, 200, 1, &pixels).unwrap().turned(play * k as f64, false, [140; 2]))
            };
            lie_at_any_angle(&Vec::from_iter((0..8).map(&mut photo)))
        };
        assert_eq!([are_turned(150, 0.9), are_turned(150, 0.02), are_turned(0, 0.0)], [true, false, false]);
    }
}
