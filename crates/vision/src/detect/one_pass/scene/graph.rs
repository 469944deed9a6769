//! A [`Scene`](super::Scene) in a graph.

use super::{
    AGREEMENT_BINS, BORDER_FALL, LEADING_CHANNELS, MAX_MOVE, MIN_OBJECTNESS, MOVE_GAIN, NEAR_EDGE, NO_VOTES,
    TRACED_MAPS, VOTING_MARGIN,
};
use crate::detect::one_pass::dense_head::{GraphDenseOutput, MAPS};
use crate::detect::one_pass::describe::{CELL_CHANNELS, HOG_CELLS_PER_CELL, HOG_CHANNELS};
use crate::detect::one_pass::integral::GraphIntegral;
use crate::geometry::graph::Boxes;
use polycone_nn::onnx::Tensor;

/// Maxima are tabled over runs of 1, 2, 4 … fine cells, up to this many lengths. Two runs cover any box of a usual grid.
const RUN_LENGTHS: usize = 9;
/// Boxes are taken so many at a time that they make about this many pairs with the votes, and no more than so many.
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
    /// A row for each cell that has a vote: its box, its place, and its objectness.
    voters: Boxes<'g>,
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

/// The mean of each row, which is zero while it has next to no weight.
fn mean<'g>(values: Tensor<'g>, weights: Tensor<'g>) -> Tensor<'g> {
    (values * weights).sum(1) / (weights.sum(1) + NO_VOTES)
}

impl<'g> GraphScene<'g> {
    pub fn new(description: Tensor<'g>, dense: GraphDenseOutput<'g>) -> Self {
        let size = description.grid_size();
        let traced = dense.maps.gather(1, size.graph.positions(TRACED_MAPS)).relu();
        // The first cell always stays, if without weight, so that no tensor is empty.
        let has_vote = dense.objectness.at_least(MIN_OBJECTNESS);
        let is_first = size.places().sum(1).equals(0.0);
        let voters = Tensor::concat(1, &[dense.votes.0, size.places(), dense.objectness * has_vote.float()]);
        let hog = description.slice(1, CELL_CHANNELS as i64..i64::MAX).depth_to_space(HOG_CELLS_PER_CELL);
        Self {
            size,
            description,
            maps: GraphIntegral::new(dense.maps, MAPS, HOG_CELLS_PER_CELL),
            leading: GraphIntegral::new(description, LEADING_CHANNELS, 1),
            hog: GraphIntegral::new(hog, HOG_CHANNELS, HOG_CELLS_PER_CELL),
            maxima: [[2, 3, 1, 0], [3, 2, 1, 0]].map(|order| running_maxima(traced.transpose(&order).reshape(&[0; 3]))),
            voters: Boxes(voters).keep(has_vote.or(is_first)),
            dense,
        }
    }

    /// What `work` gives for the boxes, `width` values each, within a bounded memory.
    pub fn for_each(&self, boxes: Boxes<'g>, width: usize, work: impl FnOnce(Boxes<'g>) -> Tensor<'g>) -> Tensor<'g> {
        let at_once = (PAIRS_AT_ONCE / self.voters.0.length(0)).ceil().min(MAX_AT_ONCE);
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

        let cuts = (fine.entry(axis) + graph.list(lines) * (fine.entry(axis + 2) - fine.entry(axis))).unsqueeze(&[2]);
        let [from, to] = cuts.neighbours(1);
        let shares = (to.min(along.range() + 1.0) - from.max(along.range())).relu() / (to - from);
        shares.matmul(highest).reshape(&[0, -1])
    }

    /// Each tensor in here has a row for each box, and a column for each voter.
    fn voting(&self, boxes: Boxes<'g>) -> Tensor<'g> {
        let graph = self.size.graph;
        let of_voters = |values: Tensor<'g>, at: i64| values.entry(at).flipped();
        let places = self.voters.0.slice(1, 4..6);
        let margins = boxes.size() * VOTING_MARGIN;
        let is_near = |axis: i64| {
            let place = of_voters(places, axis);
            let is_past_start = place.at_least((boxes.low() - margins).floor().entry(axis));
            is_past_start.and((boxes.high() + margins).entry(axis).at_least(place))
        };
        let objectness = of_voters(self.voters.0, 6) * is_near(0).and(is_near(1)).float();
        let iou = boxes.iou(self.voters);
        let [from_left, from_top] =
            [0, 1].map(|axis| (of_voters(places, axis) + 0.5 - boxes.low().entry(axis)) / boxes.size().entry(axis));

        let weights = objectness * iou * iou;
        let mut moves = Vec::new();
        let mut moves_from_nearby = Vec::new();
        for (edge, depth) in (0..).zip([from_left, from_top, 1.0 - from_left, 1.0 - from_top]) {
            let share =
                (of_voters(self.voters.edges(), edge) - boxes.edges().entry(edge)) / boxes.extents().entry(edge);
            let share = share.clamp(-MAX_MOVE, MAX_MOVE);
            let nearness = (1.0 - depth / NEAR_EDGE).clamp(0.0, 1.0);
            moves.push(mean(share, weights) * MOVE_GAIN);
            moves_from_nearby.push(mean(share, weights * nearness * nearness) * MOVE_GAIN);
        }

        let covered = boxes.shared(Boxes::new(places, places.filled_with(1.0)));
        let bins = AGREEMENT_BINS as f32;
        let in_bin = |share: Tensor<'g>| {
            let bin = (share * bins).floor().clamp(0.0, bins - 1.0).unsqueeze(&[1]);
            bin.equals(graph.list(&[bins]).range().unsqueeze(&[1])).float()
        };
        let by_bin = |amounts: Tensor<'g>| {
            let sums = (in_bin(from_top) * amounts.unsqueeze(&[1])).matmul(in_bin(from_left).transpose(&[0, 2, 1]));
            sums.reshape(&[0, -1]) / (boxes.area() / bins.powi(2)).max(1.0)
        };
        let agreeing = by_bin(covered * objectness * iou);
        let dissenting = by_bin(covered * objectness * (1.0 - iou));
        let agreement = mean(iou, covered * objectness);
        let support_outside = ((1.0 - covered) * objectness * iou).sum(1) / (boxes.area() + 1.0);
        let rest = vec![agreeing, dissenting, agreement * 2.0, support_outside * 2.0];
        Tensor::concat(1, &[moves, moves_from_nearby, rest].concat())
    }

    pub fn geometry(&self, boxes: Boxes<'g>) -> Tensor<'g> {
        let to_border = Tensor::concat(1, &[boxes.low(), self.size - boxes.high()]) / boxes.extents();
        Tensor::concat(1, &[boxes.size().ln(), 2.0 / (boxes.size() + 1.0), (to_border.abs() * -BORDER_FALL).exp()])
    }
}
