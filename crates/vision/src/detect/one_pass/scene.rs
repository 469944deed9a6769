//! One image's cells and dense predictions, laid out so that any box can be described quickly.

mod graph;

pub use graph::GraphScene;

use super::dense_head::{CENTERNESS, DenseOutput, MAPS, OBJECTNESS};
use super::describe::{Description, HOG_CELLS_PER_CELL, HOG_CHANNELS};
use super::edges::{edges, extents, move_between};
use super::integral::Integral;
use crate::Rect;
use polycone_learn::regression::Block;

/// The leading channels of the network's cells, which are pooled in many bins. The rest are pooled in one.
pub const LEADING_CHANNELS: usize = 12;

/// The maps whose ridges are traced along a box's sides.
const TRACED_MAPS: [usize; 2] = [OBJECTNESS, CENTERNESS];
/// Cells vote on a box up to this share of its side outside it.
const VOTING_MARGIN: f64 = 0.2;
/// Cells with less objectness have no vote.
const MIN_OBJECTNESS: f32 = 0.05;
/// A vote moves an edge by at most this share of its extent.
const MAX_MOVE: f64 = 0.7;
/// A cell counts as near an edge until it is this share of the extent inside it.
const NEAR_EDGE: f64 = 0.67;
/// Moves are small beside shares of agreement, and are scaled up by this.
const MOVE_GAIN: f64 = 3.0;
/// Agreement is pooled in this many bins a side.
const AGREEMENT_BINS: usize = 3;
/// The weight with which a mean of no votes is held at zero.
const NO_VOTES: f64 = 0.01;
/// Nearness to the image's border falls off by this much over a box's extent.
const BORDER_FALL: f64 = 4.0;

/// The values of [`Scene::push_geometry`].
pub const GEOMETRY: usize = 8;
const VOTING: usize = 2 * 4 + 2 * AGREEMENT_BINS * AGREEMENT_BINS + 2;

pub struct Scene<'a> {
    pub size: [usize; 2],
    pub description: &'a Description<f32>,
    pub dense: &'a DenseOutput,
    pub maps: Integral,
    pub leading: Integral,
    pub hog: Integral,
}

/// A weighted mean that is zero while it has next to no weight.
#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64) {
        self.sum += weight * value;
        self.weight += weight;
    }

    fn get(self) -> f64 {
        self.sum / (self.weight + NO_VOTES)
    }
}

impl<'a> Scene<'a> {
    pub fn new(description: &'a Description<f32>, dense: &'a DenseOutput) -> Self {
        Self {
            size: description.cells.size,
            description,
            dense,
            maps: Integral::new(&dense.maps, MAPS, HOG_CELLS_PER_CELL),
            leading: Integral::new(&description.cells, LEADING_CHANNELS, 1),
            hog: Integral::new(&description.hog, HOG_CHANNELS, HOG_CELLS_PER_CELL),
        }
    }

    /// The blocks of [`Scene::push_outline`] for these lines.
    pub fn outline_blocks(lines: &[f32]) -> [Block; 3] {
        let ridges = 2 * (lines.len() - 1) * TRACED_MAPS.len();
        [Block::new(ridges, 0.7), Block::new(VOTING, 0.9), Block::new(GEOMETRY, 0.3)]
    }

    /// Appends what tells whether a box frames one whole object, and that no mean of its cells would.
    pub fn push_outline(&self, rect: Rect, lines: &[f32], row: &mut Vec<f32>) {
        for axis in 0..2 {
            self.push_ridges(rect, axis, lines, row);
        }
        self.push_voting(rect, row);
        self.push_geometry(rect, row);
    }

    /// For each strip between the `lines` along an axis, the maps' highest values across the box. A tail or a leg
    /// decides where an edge is, and would vanish in a mean.
    fn push_ridges(&self, rect: Rect, axis: usize, lines: &[f32], row: &mut Vec<f32>) {
        let maps = &self.dense.maps;
        let fine = edges(rect).map(|edge| edge as f32 * HOG_CELLS_PER_CELL as f32);
        let other = 1 - axis;
        let first = (fine[other].round() as usize).min(maps.size[other] - 1);
        let crossing = first..(fine[other + 2].round() as usize).clamp(first + 1, maps.size[other]);
        let strides = [maps.channels, maps.size[0] * maps.channels];
        let mut last = None;
        let mut highest_at = |at: usize| {
            // Strips are often thinner than a cell, and so ask for the same one again.
            if let Some((_, highest)) = last.filter(|&(known, _)| known == at) {
                return highest;
            }
            let mut highest = [0.0f32; TRACED_MAPS.len()];
            for cross in crossing.clone() {
                let cell = &maps.values[at * strides[axis] + cross * strides[other]..][..MAPS];
                highest = std::array::from_fn(|k| {
                    if cell[TRACED_MAPS[k]] > highest[k] { cell[TRACED_MAPS[k]] } else { highest[k] }
                });
            }
            last = Some((at, highest));
            highest
        };
        for strip in lines.windows(2) {
            let [from, to] = [strip[0], strip[1]].map(|share| fine[axis] + share * (fine[axis + 2] - fine[axis]));
            let mut means = [0.0; TRACED_MAPS.len()];
            for at in from as usize..(to.ceil() as usize).min(maps.size[axis]) {
                let share = (to.min(at as f32 + 1.0) - from.max(at as f32)) / (to - from);
                means.iter_mut().zip(highest_at(at)).for_each(|(mean, highest)| *mean += share * highest);
            }
            row.extend(means);
        }
    }

    /// Where the cells that agree with a box would put its edges, and which of its parts belong to another object.
    /// This is what keeps touching objects apart.
    fn push_voting(&self, rect: Rect, row: &mut Vec<f32>) {
        let mut moves = [Mean::default(); 4];
        let mut moves_from_nearby = [Mean::default(); 4];
        let mut agreeing = [0.0; AGREEMENT_BINS * AGREEMENT_BINS];
        let mut dissenting = agreeing;
        let mut agreement = Mean::default();
        let mut support_outside = 0.0;
        let bin_area = rect.area() / agreeing.len() as f64;
        let [across, down] = [0, 1].map(|axis| {
            let margin = VOTING_MARGIN * extents(rect)[axis];
            (edges(rect)[axis] - margin) as usize..((edges(rect)[axis + 2] + margin) as usize + 1).min(self.size[axis])
        });
        for [x, y] in down.flat_map(|y| across.clone().map(move |x| [x, y])) {
            let vote = self.dense.votes[y * self.size[0] + x];
            if vote.objectness < MIN_OBJECTNESS {
                continue;
            }
            let objectness = f64::from(vote.objectness);
            let iou = vote.rect.iou(rect);
            let from_left = (x as f64 + 0.5 - rect.x) / rect.w;
            let from_top = (y as f64 + 0.5 - rect.y) / rect.h;
            let depths = [from_left, from_top, 1.0 - from_left, 1.0 - from_top];
            for (edge, share) in move_between(rect, vote.rect).into_iter().enumerate() {
                let share = share.clamp(-MAX_MOVE, MAX_MOVE);
                let nearness = (1.0 - depths[edge] / NEAR_EDGE).clamp(0.0, 1.0);
                moves[edge].add(share, objectness * iou * iou);
                moves_from_nearby[edge].add(share, objectness * (iou * nearness).powi(2));
            }

            let covered = rect.shared([x as f64, y as f64, 1.0, 1.0].into());
            let bin_along = |share: f64| ((share * AGREEMENT_BINS as f64) as usize).min(AGREEMENT_BINS - 1);
            let bin = bin_along(from_top) * AGREEMENT_BINS + bin_along(from_left);
            agreeing[bin] += covered * objectness * iou / bin_area.max(1.0);
            dissenting[bin] += covered * objectness * (1.0 - iou) / bin_area.max(1.0);
            agreement.add(iou, covered * objectness);
            support_outside += (1.0 - covered) * objectness * iou / (rect.area() + 1.0);
        }
        row.extend(moves.iter().chain(&moves_from_nearby).map(|mean| (MOVE_GAIN * mean.get()) as f32));
        row.extend(agreeing.iter().chain(&dissenting).map(|&share| share as f32));
        row.extend([agreement.get(), support_outside].map(|share| 2.0 * share as f32));
    }

    /// Appends a box's size, and how near each edge is to the image's border.
    pub fn push_geometry(&self, rect: Rect, row: &mut Vec<f32>) {
        row.extend([rect.w, rect.h].map(|side| (side as f32).ln()));
        row.extend([rect.w, rect.h].map(|side| 2.0 / (1.0 + side as f32)));
        let whole = Rect::from([0.0, 0.0, self.size[0] as f64, self.size[1] as f64]);
        row.extend(move_between(rect, whole).map(|share| ((-BORDER_FALL * share.abs()) as f32).exp()));
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use crate::detect::one_pass::testing::{Sample, boxes, rects};

    #[test]
    fn the_graph_describes_boxes_alike() {
        const LINES: &[f32] = &[-0.3, 0.0, 0.1, 0.6, 1.0, 1.4];
        let sample = Sample::new();
        let mut rows = Vec::new();
        rects().into_iter().for_each(|rect| sample.scene().push_outline(rect, LINES, &mut rows));
        sample.assert_graph_gives(&rows, |scene| scene.outline(boxes(scene.size.graph, &rects()), LINES));
    }
}
