//! The edge step: a small trained network that moves each edge of a box to where its object ends.
//!
//! The cells and the pixels make a fine map, at half a cell. That is sampled on strips across each edge, and pooled
//! along them, as in BorderDet (Qiu and others, 2020). A softmax over the strips then says where the edge lies, and it
//! moves to the mean, as in Generalized Focal Loss (Li and others, 2020). A box whose softmax is spread out is seldom
//! a tight one, and its scores are lowered (Li and others, 2021).

mod fine_map;
mod strips;
mod train;

pub use train::EdgeTraining;

use super::describe::CELL_CHANNELS;
use super::edges::{moved, within_in_graph};
use super::head::Scored;
use super::suppress::MIN_SCORE;
use crate::Rect;
use crate::boxes::suppression::nms_by_iou;
use crate::features::CellGrid;
use crate::geometry::graph::Boxes;
use fine_map::{FINE_CHANNELS, FineMap, QUARTERS};
use polycone_learn::SortByFloat;
use polycone_nn::onnx::Tensor;
use polycone_nn::trainable::Conv;
use std::cell::LazyCell;
use std::ops::Range;
use strips::{STRIP_CHANNELS, Strips};

/// Boxes are tightened this many at a time, which bounds the memory.
const BOXES_AT_ONCE: usize = 64;
/// Candidates that overlap by more than this end up in the same place, so only the best is tightened.
const SAME_RESULT: f64 = 0.7;
/// A graph of fixed shapes tightens this share of the candidates.
const FIXED_SHARE: f32 = 0.55;
/// A box's scores stay as they are if its edges' softmax has this deviation, in shares of its sides. Their logarithm
/// falls by the gain for each unit more.
const USUAL_DEVIATION: f32 = 0.06;
const DOUBT_GAIN: f32 = 4.0;

const CELL_HIDDEN: usize = 96;
const STEM_HIDDEN: usize = 16;
const STRIP_HIDDEN: usize = 48;

/// The network's layers, in the order of their weights.
#[derive(Clone, Copy, strum::VariantArray)]
enum Layer {
    Cells,
    Upsampling,
    Stem,
    StemOutput,
    Mixing,
    Strips,
    StripsHidden,
    Logits,
}

impl Layer {
    fn conv(self) -> Conv {
        let (window, stride, inputs, outputs) = match self {
            Self::Cells => ([1, 1], 1, CELL_CHANNELS, CELL_HIDDEN),
            Self::Upsampling => ([1, 1], 1, CELL_HIDDEN, QUARTERS * FINE_CHANNELS),
            Self::Stem => ([4, 4], 2, 3, STEM_HIDDEN),
            Self::StemOutput => ([4, 4], 2, STEM_HIDDEN, FINE_CHANNELS),
            Self::Mixing => ([3, 3], 1, FINE_CHANNELS, FINE_CHANNELS),
            Self::Strips => ([3, 1], 1, STRIP_CHANNELS, STRIP_HIDDEN),
            Self::StripsHidden => ([3, 1], 1, STRIP_HIDDEN, STRIP_HIDDEN),
            Self::Logits => ([1, 1], 1, STRIP_HIDDEN, 1),
        };
        Conv { window, stride, inputs, outputs }
    }

    fn all() -> impl Iterator<Item = Conv> {
        <Self as strum::VariantArray>::VARIANTS.iter().map(|layer| layer.conv())
    }

    /// Where its weights are.
    fn range(self) -> Range<usize> {
        let start = Self::all().take(self as usize).map(Conv::weights).sum();
        start..start + self.conv().weights()
    }
}

/// The trained step.
#[derive(Clone, Debug)]
pub struct EdgeStep {
    /// Those of every layer.
    pub weights: Vec<f32>,
}

impl EdgeStep {
    /// Untrained, with PyTorch's initial weights.
    fn random(rng: &mut fastrand::Rng) -> Self {
        let mut weights = Vec::new();
        for conv in Layer::all() {
            weights.extend((0..conv.weights()).map(|_| (2.0 * rng.f32() - 1.0) / (conv.fan_in() as f32).sqrt()));
        }
        Self { weights }
    }

    fn forward(&self, layer: Layer, x: &CellGrid) -> CellGrid {
        layer.conv().forward(&self.weights[layer.range()], x)
    }

    /// Adds a layer's part to the `sums` of the gradient, and gives the gradient at its input `x`.
    fn backward(&self, layer: Layer, x: &CellGrid, gradient: &CellGrid, sums: &mut [f32]) -> CellGrid {
        layer.conv().add_weight_gradient(x, gradient, &mut sums[layer.range()]);
        layer.conv().input_gradient(&self.weights[layer.range()], gradient)
    }

    fn in_graph<'g>(&self, layer: Layer, x: Tensor<'g>) -> Tensor<'g> {
        layer.conv().in_graph(&self.weights[layer.range()], x)
    }

    /// The boxes with their edges moved, each with the factor for its scores.
    fn tighten(&self, cells: &CellGrid, pixels: &CellGrid<u8>, rects: &[Rect]) -> Vec<(Rect, f32)> {
        let map = LazyCell::new(|| FineMap::new(self, cells, pixels).output);
        let mut tightened = Vec::new();
        for rects in rects.chunks(BOXES_AT_ONCE) {
            let strips = Strips::new(self, &map, rects);
            for ((&rect, shares), deviation) in rects.iter().zip(strips.moves().chunks(4)).zip(strips.deviations()) {
                let shares = std::array::from_fn(|k| f64::from(shares[k]));
                let factor = (DOUBT_GAIN * (USUAL_DEVIATION - deviation)).exp();
                tightened.push(if factor.is_finite() {
                    (moved(rect, shares, cells.size), factor)
                } else {
                    (rect, 1.0)
                });
            }
        }
        tightened
    }

    /// The same in a graph, where each box is followed by its factor.
    fn tighten_in_graph<'g>(&self, cells: Tensor<'g>, pixels: Tensor<'g>, boxes: Boxes<'g>) -> Boxes<'g> {
        let map = fine_map::in_graph(self, cells, pixels);
        let size = cells.grid_size();
        let tighten = |chunk| {
            let boxes = Boxes(chunk);
            let [moves, deviations] = strips::in_graph(self, map, boxes);
            let factors = ((USUAL_DEVIATION - deviations) * DOUBT_GAIN).exp();
            Tensor::concat(1, &[within_in_graph(boxes.edges() + moves * boxes.extents(), size).0, factors])
        };
        Boxes(boxes.bare().in_chunks(cells.graph.list(&[BOXES_AT_ONCE as f32]), 4 + 1, tighten))
    }

    /// The best of each group of like candidates, tightened and scored again.
    pub(super) fn apply(&self, cells: &CellGrid, pixels: &CellGrid<u8>, candidates: &Scored) -> Scored {
        self.apply_from(cells, pixels, candidates).1
    }

    /// The same, after where those boxes were.
    fn apply_from(&self, cells: &CellGrid, pixels: &CellGrid<u8>, candidates: &Scored) -> (Vec<Rect>, Scored) {
        let best = |scores: &[f32]| scores.iter().copied().fold(f32::MIN, f32::max);
        let mut likely = Vec::from_iter(candidates.iter().filter(|(_, scores)| best(scores) >= MIN_SCORE));
        likely.sort_falling(|(_, scores)| best(scores));
        let (rects, scores): (Vec<Rect>, Vec<&[f32]>) =
            nms_by_iou(&likely, |&(rect, _)| rect, SAME_RESULT).copied().unzip();
        let mut tightened = Scored { rects: Vec::new(), scores: Vec::new(), classes: candidates.classes };
        for ((rect, factor), scores) in self.tighten(cells, pixels, &rects).into_iter().zip(scores) {
            tightened.rects.push(rect);
            tightened.scores.extend(scores.iter().map(|score| score * factor));
        }
        (rects, tightened)
    }

    /// [`EdgeStep::apply`] in a graph, where each box is followed by its scores. Unlikely ones stay, and score nothing: leaving
    /// them out could leave no box at all.
    pub(super) fn apply_in_graph<'g>(&self, cells: Tensor<'g>, pixels: Tensor<'g>, candidates: Boxes<'g>) -> Boxes<'g> {
        let count = candidates.0.length(0);
        let count = if count.graph.is_fixed() { (count * FIXED_SHARE).ceil() } else { count };
        let kept = candidates.nms(candidates.further().largest(1), SAME_RESULT, count);
        let tightened = self.tighten_in_graph(cells, pixels, kept);
        let factors = tightened.further() * kept.further().largest(1).at_least(MIN_SCORE).float();
        Boxes(Tensor::concat(1, &[tightened.bare(), kept.further() * factors]))
    }

    pub(super) fn is_whole(&self) -> bool {
        self.weights.len() == Layer::Logits.range().end
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::*;
    use crate::detect::one_pass::describe::SMALL_PIXELS_PER_CELL;
    use crate::detect::one_pass::testing::{SIZE, noise, rects, values};
    use polycone_nn::onnx::{evaluate, max_difference};

    /// Weights that are large enough to move edges, with cells and pixels.
    fn sample() -> (EdgeStep, CellGrid, CellGrid<u8>) {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut step = EdgeStep::random(&mut rng);
        step.weights.iter_mut().for_each(|weight| *weight *= 2.5);
        let cells =
            CellGrid { size: SIZE, channels: CELL_CHANNELS, values: noise(SIZE[0] * SIZE[1] * CELL_CHANNELS, 0.15, 0) };
        let mut pixels = CellGrid::zeros(SIZE.map(|side| side * SMALL_PIXELS_PER_CELL), 3);
        rng.fill(&mut pixels.values);
        (step, cells, pixels)
    }

    #[test]
    fn the_graph_thins_moves_and_scores_boxes_alike() {
        let (step, cells, pixels) = sample();
        // rten's NMS divides by the area round both boxes, which is their union only if they lie in one row.
        let apart = rects().into_iter().map(|rect| Rect { y: 1.0, h: 2.0, ..rect });
        let rects = Vec::from_iter(apart.flat_map(|rect| [rect, Rect { w: 0.9 * rect.w, ..rect }]));
        // And it is greedy only if they come by falling score.
        let scores = Vec::from_iter((0..2 * rects.len()).map(|k| [0.9, 0.1, 0.2, 0.9][k % 4] - 0.001 * k as f32));
        let candidates = Scored { rects, scores, classes: 2 };
        let tightened = step.apply(&cells, &pixels, &candidates);
        assert!((2..=candidates.rects.len() / 2).contains(&tightened.rects.len()));
        assert!(tightened.rects.iter().any(|rect| (rect.h - 2.0).abs() > 0.1));
        assert!(tightened.scores.iter().all(|score| !candidates.scores.contains(score)));

        let rows = |boxes: &Scored| {
            Vec::from_iter(boxes.iter().flat_map(|(rect, scores)| [values(&[rect]), scores.to_vec()].concat()))
        };
        let found = evaluate(|graph| {
            let boxes = Boxes(graph.array(&[candidates.rects.len(), 4 + 2], &rows(&candidates)));
            step.apply_in_graph(graph.grid(&cells), graph.grid(&pixels.map(f32::from)), boxes).0
        });
        assert!(max_difference(&found, &rows(&tightened)) < 1e-3, "{found:?} and {:?}", rows(&tightened));
    }

    #[test]
    fn each_layers_gradient_equals_the_numerical_one() {
        const STEP: f32 = 2e-3;
        let (step, cells, pixels) = sample();
        let pairs = Vec::from_iter(rects().into_iter().map(|rect| (rect, Rect { x: rect.x + 0.1 * rect.w, ..rect })));
        let (_, gradient) = train::loss_and_gradient(&step, &cells, &pixels, &pairs);
        for layer in <Layer as strum::VariantArray>::VARIANTS {
            // Along the gradient itself, the slope is its length. Any wrong part would make that too long.
            let own = &gradient[layer.range()];
            let length = polycone_learn::kernels::norm(own);
            let loss_at = |distance: f32| {
                let mut moved = step.clone();
                polycone_learn::kernels::add(own, distance / length, &mut moved.weights[layer.range()]);
                train::loss_and_gradient(&moved, &cells, &pixels, &pairs).0
            };
            let slope = (loss_at(STEP) - loss_at(-STEP)) / (2.0 * STEP);
            assert!((slope / length - 1.0).abs() < 0.02, "layer {}: {slope} and {length}", *layer as usize);
        }
    }
}
