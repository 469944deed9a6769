//! Feature maps: from an image to a grid of cells, each a run of 8-bit channels.

mod colour;
mod hog;
mod lbp;
mod network;
mod sift;
pub(crate) mod vocabulary;

pub(crate) use network::NetworkMap;
pub use network::{Backbone, Network};

use crate::Result;
use crate::image::View;

/// The byte that stands for a feature value of 1.
pub const UNIT: f32 = 500.0;

/// Turns images into cells. One pyramid and one scanner serve every such map.
pub trait FeatureMap: Sync {
    /// The side of a cell in pixels; even.
    fn cell(&self) -> usize;

    /// The bytes in a cell; a multiple of 16.
    fn channels(&self) -> usize;

    /// How many cells away a pixel can still change a cell.
    fn reach(&self) -> usize;

    /// Writes the cells of `image`, whose sides are whole numbers of cells, row by row.
    fn compute(&self, image: View<'_>, cells: &mut [u8]) -> Result<()>;

    /// The cell that stands for anything beyond the image's edge.
    fn outside(&self) -> Vec<u8>;

    /// For each channel, the one that takes its value when the image is mirrored left to right.
    fn mirror(&self) -> Vec<usize>;
}

/// What a cell describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Features {
    /// Felzenszwalb's 31 gradient channels.
    Hog,
    /// HOG and a histogram of uniform local binary patterns.
    #[strum(serialize = "hog+lbp")]
    HogLbp,
    /// HOG and the cell's hue and brightness.
    #[strum(serialize = "hog+colour")]
    HogColour,
    /// All three.
    #[strum(serialize = "hog+lbp+colour")]
    HogLbpColour,
}
polycone_learn::impl_names!(Features, "feature set");

/// The hand-made features at one cell size: HOG first, then LBP, then colour.
#[derive(Clone, Copy, Debug)]
pub struct Handcrafted {
    features: Features,
    cell: usize,
}

impl Handcrafted {
    /// The map with square cells of `cell` pixels, an even number.
    pub fn new(features: Features, cell: usize) -> Self {
        Self { features, cell }
    }

    fn has_lbp(&self) -> bool {
        matches!(self.features, Features::HogLbp | Features::HogLbpColour)
    }

    fn has_colour(&self) -> bool {
        matches!(self.features, Features::HogColour | Features::HogLbpColour)
    }
}

impl FeatureMap for Handcrafted {
    fn cell(&self) -> usize {
        self.cell
    }

    fn channels(&self) -> usize {
        hog::CHANNELS + usize::from(self.has_lbp()) * lbp::CHANNELS + usize::from(self.has_colour()) * colour::CHANNELS
    }

    fn reach(&self) -> usize {
        2
    }

    fn compute(&self, image: View<'_>, cells: &mut [u8]) -> Result<()> {
        let stride = self.channels();
        hog::compute(image, self.cell, stride, cells);
        if self.has_lbp() {
            lbp::compute(image, self.cell, stride, &mut cells[hog::CHANNELS..]);
        }
        if self.has_colour() {
            colour::compute(image, self.cell, stride, &mut cells[stride - colour::CHANNELS..]);
        }
        Ok(())
    }

    /// HOG's spare channel marks it, so that a template learns what being cut by the border costs.
    fn outside(&self) -> Vec<u8> {
        (0..self.channels()).map(|channel| if channel == hog::CHANNELS - 1 { 128 } else { 0 }).collect()
    }

    fn mirror(&self) -> Vec<usize> {
        let patterns = lbp::mirror().into_iter().filter(|_| self.has_lbp()).map(|bin| hog::CHANNELS + bin);
        let mut channels: Vec<usize> = (0..hog::CHANNELS).map(hog::mirror).chain(patterns).collect();
        channels.extend(channels.len()..self.channels());
        channels
    }
}

/// Scales to unit length; zeros stay as they are.
pub(crate) fn unit_length(values: &mut [f32]) {
    let scale = 1.0 / polycone_learn::kernels::dot(values, values).sqrt().max(1e-20);
    values.iter_mut().for_each(|value| *value *= scale);
}

/// A window of `cols` cells a row, as it would be in the mirrored image.
pub(crate) fn mirrored<T: Copy>(values: &[T], cols: usize, mirror: &[usize]) -> Vec<T> {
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
            let (x, y) = (at / channels % width, at / channels / width);
            (y / 5 * 37 % 120 + if x > width / 3 { x * y % 50 + rng.usize(..80) } else { 0 }) as u8
        };
        Image::new(width, height, channels, &(0..width * height * channels).map(&mut value).collect::<Vec<_>>())
            .unwrap()
    }

    #[test]
    fn mirroring_the_cells_equals_mirroring_the_image() {
        let (image, map) = (noisy(42, 30, 3), Handcrafted::new(Features::HogLbpColour, 6));
        let flipped = Image::new(42, 30, 3, &mirrored(&image.to_rgb(), 42, &[0, 1, 2])).unwrap();
        let [a, b] = [image, flipped].map(|image| {
            let mut cells = vec![0; 7 * 5 * map.channels()];
            map.compute(image.view(), &mut cells).unwrap();
            cells
        });
        assert!(mirrored(&a, 7, &map.mirror()).iter().zip(&b).all(|(a, b)| a.abs_diff(*b) <= 1));
        assert_ne!(a, b);
    }
}
