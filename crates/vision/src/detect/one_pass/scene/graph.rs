//! A [`Scene`](super::Scene) in a graph.

use super::{
    AGREEMENT_BINS, BORDER_FALL, LEADING_CHANNELS, MAX_MOVE, MIN_OBJECTNESS, MOVE_GAIN, NEAR_EDGE, NO_VOTES,
    TRACED_MAPS, VOTING_MARGIN,
};
use crate::detect::one_pass::dense_head::{GraphDenseOutput, MAPS};
use crate::detect::one_pass::describe::{CELL_CHANNELS, HOG_CELLS_PER_CELL, HOG_CHANNELS};
use crate::detect::one_pass::integral::{GraphIntegral, bin_weights};
use crate::geometry::graph::Boxes;
use polycone_nn::onnx::Tensor;

/// Maxima are tabled over runs of 1, 2, 4 … fine cells, up to this many lengths. Two runs cover any box of a usual grid.
const RUN_LENGTHS: usize = 9;
/// Boxes are taken so many at a time that they make about this many pairs with the cells, and no more than so many.
const PAIRS_AT_ONCE: f32 = 1e6;
const MAX_AT_ONCE: f32 = 1000.0;

pub struct GraphScene<'g> {
    pub size: Tensor<'g>,
    pub description: Tensor<'g>,
    pub dense: GraphDenseOutput<'g>,
    pub maps: GraphIntegral<'g>,
    pub leading: GraphIntegral<'g>,
    pub hog: GraphIntegral<'g>,
    /// For ridges along each axis: see [`running_maxima`].
    maxima: [Tensor<'g>; 2],
    /// A row with each cell's objectness, or 0 if it has no vote.
    voters: Tensor<'g>,
}

/// A sparse table for range maxima: for each length of run and each of the `lines`, the maxima over the run that
/// starts there, one line after another.
fn running_maxima(lines: Tensor<'_>) -> Tensor<'_> {
    let count = lines.length(0);
    let mut tables = vec![lines];
    for length in (0..RUN_LENGTHS - 1).map(|power| 1 << power) {
        let shorter = tables[tables.len() - 1];
        tables.push(shorter.max(shorter.gather(0, (count.range() + length as f32).min(count - 1.0).int())));
    }
    Tensor::concat(0, &tables)
}

/// How boxes lie on the columns, or on the rows. Each tensor has a row for each box, and a last axis for those lines.
struct Along<'g> {
    /// Whether a line is near enough to vote; then that times its squared nearness to the first edge, and to the second.
    nearness: Tensor<'g>,
    /// The share of the line that is covered, in each bin.
    cover: Tensor<'g>,
}

impl<'g> Along<'g> {
    fn new(boxes: Boxes<'g>, axis: i64, size: Tensor<'g>) -> Self {
        let lines = size.entry(axis).range();
        let [low, side] = [boxes.low(), boxes.size()].map(|pair| pair.entry(axis).unsqueeze(&[1]));
        let (high, margin) = (low + side, side * VOTING_MARGIN);
        let is_near = lines.at_least((low - margin).floor()).and((high + margin).at_least(lines)).float();
        let depth = (lines + 0.5 - low) / side;
        let [first, second] = [depth, 1.0 - depth].map(|depth| (1.0 - depth / NEAR_EDGE).clip(0.0, 1.0));
        let bins = AGREEMENT_BINS as f32;
        let in_bin =
            (depth * bins).floor().clip(0.0, bins - 1.0).equals(size.graph.list(&[bins]).range().unsqueeze(&[1]));
        Self {
            nearness: Tensor::concat(1, &[is_near, is_near * first * first, is_near * second * second]),
            cover: in_bin.float() * (high.min(lines + 1.0) - low.max(lines)).relu(),
        }
    }
}

impl<'g> GraphScene<'g> {
    pub fn new(description: Tensor<'g>, dense: GraphDenseOutput<'g>) -> Self {
        let size = description.grid_size();
        let traced = dense.maps.gather(1, size.graph.positions(TRACED_MAPS)).relu();
        let hog = description.slice(1, CELL_CHANNELS as i64..i64::MAX).depth_to_space(HOG_CELLS_PER_CELL);
        Self {
            size,
            description,
            maps: GraphIntegral::new(dense.maps, MAPS, HOG_CELLS_PER_CELL),
            leading: GraphIntegral::new(description, LEADING_CHANNELS, 1),
            hog: GraphIntegral::new(hog, HOG_CHANNELS, HOG_CELLS_PER_CELL),
            maxima: [[2, 3, 1, 0], [3, 2, 1, 0]].map(|order| running_maxima(traced.transpose(&order).reshape(&[0; 3]))),
            voters: (dense.objectness * dense.objectness.at_least(MIN_OBJECTNESS).float()).flipped(),
            dense,
        }
    }

    /// What `work` gives for the boxes, `width` values each, within a bounded memory.
    pub fn for_each(&self, boxes: Boxes<'g>, width: usize, work: impl Fn(Boxes<'g>) -> Tensor<'g>) -> Tensor<'g> {
        let at_once = (PAIRS_AT_ONCE / self.voters.length(1)).ceil().min(MAX_AT_ONCE);
        boxes.0.in_chunks(at_once, width, |chunk| work(Boxes(chunk)))
    }

    pub fn outline(&self, boxes: Boxes<'g>, lines: &[f32]) -> Tensor<'g> {
        let [across, down] = [0, 1].map(|axis| self.ridges(boxes, axis, lines));
        Tensor::concat(1, &[across, down, self.voting(boxes), self.geometry(boxes)])
    }

    fn ridges(&self, boxes: Boxes<'g>, axis: i64, lines: &[f32]) -> Tensor<'g> {
        let graph = self.size.graph;
        let fine = boxes.edges() * HOG_CELLS_PER_CELL as f32;
        let [along, crossing] = [axis, 1 - axis].map(|axis| self.size.entry(axis) * HOG_CELLS_PER_CELL as f32);
        let first = fine.entry(1 - axis).round_half_up().min(crossing - 1.0);
        let end = fine.entry(3 - axis).round_half_up().clamp(first + 1.0, crossing);
        let runs = graph.list(&Vec::from_iter((0..RUN_LENGTHS).map(|power| (1 << power) as f32)));
        let power = (end - first).at_least(runs).float().sum(1) - 1.0;
        let run_from =
            |start: Tensor<'g>| self.maxima[axis as usize].gather(0, (power * crossing + start).reshape(&[-1]).int());
        let highest = run_from(first).max(run_from(end - runs.gather(0, power.int())));

        let shares = bin_weights(boxes, axis, lines, along, HOG_CELLS_PER_CELL);
        shares.matmul(highest).reshape(&[0, -1])
    }

    /// Whatever depends only on a cell's column or on its row is a matrix that sums along that axis.
    fn voting(&self, boxes: Boxes<'g>) -> Tensor<'g> {
        let [across, down] = [0, 1].map(|axis| Along::new(boxes, axis, self.size));
        let grids = Tensor::concat(0, &[self.size.graph.integers(&[-1]), self.size.reversed().int()]);
        let summed = |values: Tensor<'g>, [across, down]: [Tensor<'g>; 2]| {
            down.matmul(values.reshape_to(grids)).matmul(across.transpose(&[0, 2, 1])).reshape(&[0, -1])
        };
        let [nearness, cover] = [[across.nearness, down.nearness], [across.cover, down.cover]];
        let iou = boxes.iou(self.dense.votes);
        let support = self.voters * iou;
        let weights = support * iou;

        let totals = summed(weights, nearness) + NO_VOTES;
        let mut moves = Vec::new();
        let mut moves_from_nearby = Vec::new();
        // Where each edge's sum of nearby cells lies among the nine.
        for (edge, nearby) in (0..).zip([1, 3, 2, 6]) {
            let gaps = self.dense.votes.edges().entry(edge).flipped() - boxes.edges().entry(edge);
            let shares = (gaps * (1.0 / boxes.extents().entry(edge))).clip(-MAX_MOVE as f32, MAX_MOVE as f32);
            let means = summed(shares * weights, nearness) / totals * MOVE_GAIN;
            moves.push(means.entry(0));
            moves_from_nearby.push(means.entry(nearby));
        }

        let [agreeing, covered] = [support, self.voters].map(|values| summed(values, cover));
        let bin_area = (boxes.area() / AGREEMENT_BINS.pow(2) as f32).max(1.0);
        let agreement = agreeing.sum(1) / (covered.sum(1) + NO_VOTES);
        let support_outside = (summed(support, nearness).entry(0) - agreeing.sum(1)) / (boxes.area() + 1.0);
        let rest = vec![agreeing / bin_area, (covered - agreeing) / bin_area, agreement * 2.0, support_outside * 2.0];
        Tensor::concat(1, &[moves, moves_from_nearby, rest].concat())
    }

    pub fn geometry(&self, boxes: Boxes<'g>) -> Tensor<'g> {
        let to_border = Tensor::concat(1, &[boxes.low(), self.size - boxes.high()]) / boxes.extents();
        Tensor::concat(1, &[boxes.size().ln(), 2.0 / (boxes.size() + 1.0), (to_border.abs() * -BORDER_FALL).exp()])
    }
}
