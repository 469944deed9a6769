//! The mask head: a small U-Net (Ronneberger and others, 2015) on the region round one box, as in Mask R-CNN (He and
//! others, 2017). As in the edge step's fine map, the detector's cells say what lies where, and the pixels where it ends.

use crate::detect::one_pass::CELL_CHANNELS;
use crate::features::{CellGrid, pixels};
use crate::geometry::graph::Boxes;
use crate::masks::patch::{self, Patch};
use crate::{Image, Rect, image};
use polycone_nn::onnx::{Filter, Tensor};
use polycone_nn::trainable::{Conv, Convs, InGraph, Layers, Recorded, Tape};

/// The cells along a region, and its pixels and logits.
pub const CELLS: usize = 12;
pub const SIDE: usize = 4 * CELLS;
/// A cell is followed by its distance from the middle of the box: along the further axis, and squared in a line.
const PLACE_CHANNELS: usize = 2;
const WIDE: usize = 32;
const NARROW: usize = 16;
/// These give the inputs a variance of about 1. A region's pixels are standardised by their own mean and deviation.
const MIN_DEVIATION: f32 = 8.0;
const PLACE_GAIN: f32 = 4.0;

const fn conv(side: usize, stride: usize, inputs: usize, outputs: usize) -> Conv {
    Conv { window: [side; 2], stride, inputs, outputs }
}

pub const CONVS: Convs<'_> = Convs(&[
    conv(4, 2, 3, NARROW),
    conv(4, 2, NARROW, WIDE),
    conv(1, 1, CELL_CHANNELS + PLACE_CHANNELS, WIDE),
    conv(4, 2, WIDE, WIDE),
    conv(3, 1, WIDE, WIDE),
    conv(3, 1, WIDE, 4 * WIDE),
    conv(3, 1, WIDE, WIDE),
    conv(3, 1, WIDE, 4 * NARROW),
    conv(3, 1, NARROW, 4),
]);

fn logits<L: Layers>(layers: &mut L, cells: L::Grid, pixels: L::Grid) -> L::Grid {
    let mut next = 0..;
    let mut conv = |layers: &mut L, x| layers.conv(next.next().unwrap_or_default(), x);
    let joined = |layers: &mut L, first, second| {
        let sums = layers.add(first, second);
        layers.relu(sums)
    };
    let stem = conv(layers, pixels);
    let stem = layers.relu(stem);
    let (of_pixels, of_cells) = (conv(layers, stem), conv(layers, cells));
    let map = joined(layers, of_pixels, of_cells);

    let mut coarse = map;
    for _ in 0..2 {
        coarse = conv(layers, coarse);
        coarse = layers.relu(coarse);
    }
    let coarse = conv(layers, coarse);
    let coarse = layers.depth_to_space(coarse);
    let map = joined(layers, map, coarse);
    let mixed = conv(layers, map);
    let map = joined(layers, map, mixed);

    let doubled = conv(layers, map);
    let doubled = layers.depth_to_space(doubled);
    let fine = joined(layers, stem, doubled);
    let quarters = conv(layers, fine);
    layers.depth_to_space(quarters)
}

/// What the head sees of a region.
pub struct Inputs {
    pub cells: CellGrid,
    pub pixels: CellGrid,
}

fn cell_gain() -> f32 {
    (CELL_CHANNELS as f32).sqrt()
}

impl Inputs {
    /// From the detector's `cells` and the `pixels` on the `region` round the box `rect`.
    pub fn new(cells: &CellGrid, mut pixels: CellGrid, rect: Rect, region: Rect) -> Self {
        let own = patch::in_frame(rect, region, [CELLS; 2]);
        let place = |cell: [usize; 2]| {
            let [across, down] =
                [0, 1].map(|k| ((cell[k] as f64 + 0.5 - own.centre()[k]) / [own.w, own.h][k]).abs().min(1.0) as f32);
            [across.max(down), across * across + down * down].map(|distance| PLACE_GAIN * distance - 1.0)
        };
        let places =
            CellGrid { size: cells.size, channels: PLACE_CHANNELS, values: cells.places().flat_map(place).collect() };

        let count = pixels.values.len() as f32;
        let mean = pixels.values.iter().sum::<f32>() / count;
        let variance = pixels.values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / count;
        let factor = variance.sqrt().max(MIN_DEVIATION).recip();
        pixels.values.iter_mut().for_each(|value| *value = (*value - mean) * factor);
        let gain = cell_gain();
        Self { cells: CellGrid::stacked(&[&cells.map(|value| value * gain), &places]), pixels }
    }
}

/// The trained head.
#[derive(Clone, Debug)]
pub struct MaskHead {
    /// Those of every layer.
    pub weights: Vec<f32>,
}

impl MaskHead {
    /// The tape of one pass, and the logits on it.
    pub(super) fn run(&self, Inputs { cells, pixels }: Inputs) -> (Tape<'_>, Recorded) {
        let mut tape = Tape::new(CONVS, &self.weights);
        let [cells, pixels] = [cells, pixels].map(|grid| tape.input(grid));
        let output = logits(&mut tape, cells, pixels);
        (tape, output)
    }

    /// The patch of a box. The detector's `cells` lie on this `frame` of the image.
    pub(super) fn patch(&self, image: &Image, cells: &CellGrid, frame: Rect, rect: Rect) -> Patch {
        let region = patch::region(rect, image.size());
        let cells = patch::sampled(cells, patch::in_frame(region, frame, cells.size), [CELLS; 2]);
        let pixels = pixels(image.resized_part(region, [SIDE; 2]).view());
        let (tape, logits) = self.run(Inputs::new(&cells, pixels, rect, region));
        Patch { region, logits: tape.get(logits).clone() }
    }

    /// Its logits in a graph, for a box in one row, where the `cells` lie on the whole image.
    pub(super) fn logits_in_graph<'g>(&self, image: Tensor<'g>, cells: Tensor<'g>, rect: Boxes<'g>) -> Tensor<'g> {
        let region = patch::region_in_graph(rect, image.grid_size());
        let pixels =
            image::graph::resized_part(image, region, image.graph.pair([SIDE as f64; 2]), Filter::PillowBicubic);
        self.run_in_graph(pixels, cells, rect, image.grid_size())
    }

    /// The same from the `pixels` of its region, in an image of `size`.
    fn run_in_graph<'g>(&self, pixels: Tensor<'g>, cells: Tensor<'g>, rect: Boxes<'g>, size: Tensor<'g>) -> Tensor<'g> {
        let region = patch::region_in_graph(rect, size);
        let in_cells = patch::in_frame_in_graph(region, Boxes::new(size * 0.0, size), cells.grid_size());
        let cells = patch::sampled_in_graph(cells, in_cells, CELLS) * cell_gain();
        let own = patch::in_frame_in_graph(rect, region, cells.grid_size());
        let offsets = ((cells.grid_size().places() + 0.5 - own.low()) / own.size() - 0.5).abs().min(1.0);
        let places = Tensor::concat(1, &[offsets.largest(1), offsets.squared_norm(1)]) * PLACE_GAIN - 1.0;
        let cells = Tensor::concat(1, &[cells, places.to_grid(cells.grid_size())]);

        let mean = |values: Tensor<'g>| values.reshape(&[-1]).sum(0) / (3 * SIDE * SIDE) as f32;
        let centred = pixels - mean(pixels);
        let pixels = centred / mean(centred * centred).sqrt().max(MIN_DEVIATION);
        logits(&mut InGraph::new(CONVS, &self.weights), cells, pixels)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.weights.len() == CONVS.weights()
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::*;

    #[test]
    fn the_graph_gives_the_same_logits() {
        let mut rng = fastrand::Rng::with_seed(0);
        let head = MaskHead { weights: CONVS.random(&mut rng).iter().map(|weight| 2.0 * weight).collect() };
        let mut cells = CellGrid::zeros([9, 7], CELL_CHANNELS);
        cells.values.fill_with(|| 0.3 * (rng.f32() - 0.5));
        let waves = Vec::from_iter(
            (0..90 * 70 * 3).map(|k| (128.0 + 90.0 * ((k % 270) as f32 / 40.0 + (k / 270) as f32 / 9.0).sin()) as u8),
        );
        let image = Image::new(90, 70, 3, &waves).unwrap();
        let rect = [40.5, 3.0, 45.0, 38.2];
        let expected = head.patch(&image, &cells, [0.0, 0.0, 90.0, 70.0].into(), rect.into()).logits.values;
        let part = pixels(image.resized_part(patch::region(rect.into(), image.size()), [SIDE; 2]).view());
        let found = polycone_nn::onnx::evaluate(|graph| {
            let rect = Boxes(graph.array(&[1, 4], &rect.map(|at| at as f32)));
            head.run_in_graph(graph.grid(&part), graph.grid(&cells), rect, graph.pair([90.0, 70.0]))
        });
        let difference = polycone_nn::onnx::max_difference(&found, &expected);
        let largest = expected.iter().fold(0.0f32, |largest, logit| largest.max(logit.abs()));
        assert!(difference < 1e-3 * largest, "{difference} of {largest}");
    }
}
