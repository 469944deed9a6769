//! Feature maps: from an image to a grid of cells, each a run of 8-bit channels.

mod backbone;
mod colour;
mod encoder;
mod handcrafted;
mod hog;
mod lbp;
mod network;
pub(crate) mod pca_graph;
mod sift;
pub(crate) mod tiles;
pub mod vocabulary;
mod votes_graph;

pub use backbone::{Backbone, WeightSource};
pub use encoder::Encoder;
pub(crate) use encoder::{failure as network_failure, pixels};
pub use handcrafted::{Features, Handcrafted};
pub(crate) use hog::{CHANNELS as HOG_CHANNELS, DIRECTIONS as HOG_DIRECTIONS};
pub(crate) use network::NetworkMap;
pub use polycone_nn::{CellGrid, Output, unit_length};

use crate::Result;
use crate::image::View;

/// The byte that stands for a feature value of 1.
pub const UNIT: f32 = 500.0;
/// The byte in the spare channel that marks a cell beyond the image's edge.
const OUTSIDE_MARK: u8 = 128;

/// What a feature map's cells cost, which sets how finely a detector searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cost {
    /// A few operations a pixel, as for HOG. A cell sees little beyond itself.
    Low,
    /// Thousands of operations a pixel, as for a neural network. A cell sees far beyond itself.
    High,
}

/// Turns images into cells. One pyramid and one scanner serve every such map.
///
/// A byte of 250 stands for a value of ½, and the default C suits cells whose values have a length of about 1.
pub trait FeatureMap: Sync {
    /// The side of a cell in pixels; even.
    fn cell(&self) -> usize;

    /// The bytes in a cell; a multiple of 16, which the scanner takes at a time.
    fn channels(&self) -> usize;

    /// How many cells away a pixel can still change a cell.
    fn reach(&self) -> usize;

    /// Writes the cells of `image`, whose sides are whole numbers of cells, row by row.
    fn compute(&self, image: View<'_>, cells: &mut [u8]) -> Result<()>;

    /// The cell that stands for anything beyond the image's edge; zeros by default.
    fn outside(&self) -> Vec<u8> {
        vec![0; self.channels()]
    }

    /// For each channel, the one that takes its value when the image is mirrored left to right. By default there is
    /// no such permutation, and training mirrors the photos where it wants to.
    fn mirror(&self) -> Option<Vec<usize>> {
        None
    }

    /// What its cells cost; little by default.
    fn cost(&self) -> Cost {
        Cost::Low
    }
}

/// A map's permutation under mirroring. The identity stands in where it has none, and no template is then mirrored.
pub(crate) fn mirror_or_identity(map: &dyn FeatureMap) -> Vec<usize> {
    map.mirror().unwrap_or_else(|| (0..map.channels()).collect())
}

/// A window of `cols` cells a row, as it would be in the mirrored image.
pub fn mirrored<T: Copy>(values: &[T], cols: usize, mirror: &[usize]) -> Vec<T> {
    let mut out = Vec::with_capacity(values.len());
    for cell in values.chunks(cols * mirror.len()).flat_map(|row| row.rchunks(mirror.len())) {
        out.extend(mirror.iter().map(|&channel| cell[channel]));
    }
    out
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::Image;

    /// Noise over a pattern with flat and purely vertical or horizontal stretches.
    pub fn noisy(width: usize, height: usize, channels: usize) -> Image {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut value = |at: usize| {
            let x = at / channels % width;
            let y = at / channels / width;
            (y / 5 * 37 % 120 + if x > width / 3 { x * y % 50 + rng.usize(..80) } else { 0 }) as u8
        };
        Image::new(width, height, channels, &(0..width * height * channels).map(&mut value).collect::<Vec<_>>())
            .unwrap()
    }

    #[test]
    fn mirroring_the_cells_equals_mirroring_the_image() {
        let image = noisy(42, 30, 3);
        let map = Handcrafted::new(Features::HogLbpColour, 6);
        let flipped = Image::new(42, 30, 3, &mirrored(&image.to_rgb(), 42, &[0, 1, 2])).unwrap();
        let [a, b] = [image, flipped].map(|image| {
            let mut cells = vec![0; 7 * 5 * map.channels()];
            map.compute(image.view(), &mut cells).unwrap();
            cells
        });
        assert!(mirrored(&a, 7, &map.mirror().unwrap()).iter().zip(&b).all(|(a, b)| a.abs_diff(*b) <= 1));
        assert_ne!(a, b);
    }
}
