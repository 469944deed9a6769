//! The hand-made features, side by side in one cell.

use super::{CellGrid, FeatureMap, OUTSIDE_MARK, UNIT, colour, hog, lbp};
use crate::Result;
use crate::image::View;
use polycone_nn::onnx::Tensor;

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

    /// The cells of `image`, whose sides are whole numbers of cells.
    pub(crate) fn cells_of(&self, image: View<'_>) -> Result<Vec<u8>> {
        let [cols, rows] = image.size.map(|side| side / self.cell);
        let mut cells = vec![0; cols * rows * self.channels()];
        self.compute(image, &mut cells)?;
        Ok(cells)
    }

    /// The same as a grid, with the values that its bytes stand for.
    pub(crate) fn grid_of(&self, image: View<'_>) -> Result<CellGrid> {
        let values = self.cells_of(image)?.into_iter().map(|byte| f32::from(byte) / UNIT).collect();
        Ok(CellGrid { size: image.size.map(|side| side / self.cell), channels: self.channels(), values })
    }

    /// The bytes of [`Handcrafted::cells_of`] in a graph.
    pub(crate) fn in_graph<'g>(&self, image: Tensor<'g>) -> Tensor<'g> {
        image.graph.in_scope(&self.features.to_string(), || {
            let mut parts = vec![hog::in_graph(image, self.cell)];
            parts.extend(self.has_lbp().then(|| lbp::in_graph(image, self.cell)));
            parts.extend(self.has_colour().then(|| colour::in_graph(image, self.cell)));
            (Tensor::concat(1, &parts) * UNIT).round_half_up()
        })
    }

    /// Whether it has local binary patterns.
    fn has_lbp(&self) -> bool {
        matches!(self.features, Features::HogLbp | Features::HogLbpColour)
    }

    /// Whether it has colour.
    fn has_colour(&self) -> bool {
        matches!(self.features, Features::HogColour | Features::HogLbpColour)
    }
}

impl FeatureMap for Handcrafted {
    fn cell(&self) -> usize {
        self.cell
    }

    fn channels(&self) -> usize {
        let patterns = if self.has_lbp() { lbp::CHANNELS } else { 0 };
        let colours = if self.has_colour() { colour::CHANNELS } else { 0 };
        hog::CHANNELS + patterns + colours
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
        (0..self.channels()).map(|channel| if channel == hog::CHANNELS - 1 { OUTSIDE_MARK } else { 0 }).collect()
    }

    fn mirror(&self) -> Option<Vec<usize>> {
        let patterns = lbp::mirror().into_iter().filter(|_| self.has_lbp()).map(|bin| hog::CHANNELS + bin);
        let mut channels: Vec<usize> = (0..hog::CHANNELS).map(hog::mirror).chain(patterns).collect();
        channels.extend(channels.len()..self.channels());
        Some(channels)
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::*;
    use crate::features::{encoder::pixels, tests::noisy};
    use polycone_nn::onnx::{evaluate, max_difference};

    #[test]
    fn the_graph_gives_the_same_bytes() {
        let image = noisy(42, 30, 3);
        let map = Handcrafted::new(Features::HogLbpColour, 6);
        let native = map.grid_of(image.view()).unwrap().map(|value| value * UNIT);
        let found = evaluate(|graph| map.in_graph(graph.grid(&pixels(image.view()))));
        assert!(max_difference(&found, &native.to_planes()) < 1.01);
    }
}
