//! Whether parts lie alike in every photo.
//!
//! A transformer's cells differ from place to place even on a blank photo, so this looks at pixels.

use super::places::PlaceSums;
use crate::Image;
use crate::features::CellGrid;

/// Photos are shrunk to this many pixels a side, so that a shift by a fiftieth of a side hardly counts.
const SIDE: usize = 24;
/// A pixel's steps to its two neighbours, in each colour. Steps leave out slow changes of the light.
const CHANNELS: usize = 6;

/// What is compared of one photo.
pub fn outline(image: &Image) -> CellGrid {
    let small = image.resized([SIDE + 1; 2]);
    let mut steps = CellGrid { size: [SIDE; 2], channels: CHANNELS, values: Vec::new() };
    for [x, y] in steps.places() {
        for next in [small.pixel(x + 1, y), small.pixel(x, y + 1)] {
            steps
                .values
                .extend(next.into_iter().zip(small.pixel(x, y)).map(|(to, from)| f32::from(to) - f32::from(from)));
        }
    }
    steps
}

/// The share of the outlines' variance that their places explain: near 1 for aligned parts, and near 0 for a texture.
pub fn alignment(outlines: &[CellGrid]) -> f64 {
    let mut sums = PlaceSums::new([SIDE; 2], CHANNELS);
    outlines.iter().for_each(|outline| sums.add_photo(outline));
    sums.explained_share()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_that_stays_put_is_aligned_and_one_that_wanders_is_not() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut with_play = |play: usize| {
            let photo = |_| {
                let [left, top] = [(); 2].map(|()| 10 + rng.usize(..play));
                let is_piece =
                    |at: usize| (left..left + 50).contains(&(at % 200)) && (top..top + 30).contains(&(at / 200));
                let pixels = Vec::from_iter((0..200 * 200).map(|at| rng.u8(..100) + 100 * u8::from(is_piece(at))));
                outline(&Image::new(200, 200, 1, &pixels).unwrap())
            };
            alignment(&Vec::from_iter((0..12).map(photo)))
        };
        assert!(with_play(4) > 0.6);
        assert!(with_play(120) < 0.2);
    }
}
