//! Proposals: the dense head's boxes, and the best places for anchor shapes that k-means finds among the labels
//! (Redmon and Farhadi, 2017).

use super::dense_head::{MAPS, OBJECTNESS};
use super::describe::HOG_CELLS_PER_CELL;
use super::edges::{within, within_in_graph};
use super::integral::{Bins, bin_weights};
use super::scene::GraphScene;
use super::scene::{GEOMETRY, Scene};
use super::views::TrainingView;
use crate::boxes::suppression::{Hit, nms_by_iou, sort_by_score};
use crate::geometry::graph::{Boxes, SCORE};
use crate::{Rect, Result};
use polycone_learn::regression::{Block, CrossFitted, Examples, RandomFeatures, Regression};
use polycone_learn::{Matrix, Monitor, cluster, stats};
use polycone_nn::onnx::Tensor;
use std::sync::Arc;

/// The shapes that are tried. Refinement takes a box from one of them to any other.
const SHAPES: usize = 14;
/// A shape is tried at steps of this share of its side.
const STEP_SHARE: f64 = 0.25;
/// No step is shorter, in cells.
const MIN_STEP: f64 = 0.5;
/// A shape is scored only where the cells under it have this mean objectness.
const MIN_OBJECTNESS: f32 = 0.2;
/// This many places are scored even in an image that shows next to nothing.
const MIN_PLACES: usize = 200;
const WHOLE: Bins = Bins::square(&[0.0, 1.0]);
const BINS: Bins = Bins::square(&[-0.3, 0.0, 0.25, 0.5, 0.75, 1.0, 1.3]);
const BLOCKS: [Block; 2] = [Block::new(BINS.count() * MAPS, 1.0), Block::new(GEOMETRY, 0.2)];
const PENALTY: f32 = 0.02;
/// The score is fitted to the IoU above this, since a box that misses by less is no better than any other.
const USELESS_IOU: f64 = 0.2;
/// Places with more IoU than this are rare, and so many times as likely to become examples.
const CLOSE_IOU: f64 = 0.45;
const CLOSE_EMPHASIS: f64 = 3.0;
/// Votes that are proposed overlap each other by no more than this.
const VOTE_OVERLAP: f64 = 0.8;
/// The same for shapes. One overlaps itself a step on by exactly 0.6, where rounding would decide which are kept.
const SHAPE_OVERLAP: f64 = 0.61;
/// Places are scored this many at a time.
const CHUNK: usize = 256;

/// The widths and heights of typical targets, by k-means on their logarithms.
pub fn usual_shapes(views: &[&TrainingView], seed: u64, monitor: Monitor<'_>) -> Result<Vec<[f64; 2]>> {
    let rects: Vec<Rect> = views.iter().flat_map(|view| &view.targets).map(|target| target.rect).collect();
    let logarithms: Vec<f32> = rects.iter().flat_map(|rect| [rect.w.ln() as f32, rect.h.ln() as f32]).collect();
    let groups = cluster::k_means(&Matrix::dense(&logarithms, 2)?, &vec![1.0; rects.len()], SHAPES, seed, monitor)?;
    let typical_side = |group: &[usize], axis: usize| {
        stats::average(group.iter().map(|&k| f64::from(logarithms[2 * k + axis]))).unwrap_or(0.0).exp()
    };
    Ok(groups.iter().map(|group| [0, 1].map(|axis| typical_side(group, axis))).collect())
}

/// Each of the shapes wherever there may be an object.
fn likely_places(shapes: &[[f64; 2]], scene: &Scene<'_>) -> Vec<Rect> {
    let mut places = Vec::new();
    for shape in shapes {
        let [columns, rows] = [0, 1].map(|axis| {
            let (side, cells) = (shape[axis], scene.size[axis]);
            let step = (STEP_SHARE * side).max(MIN_STEP);
            let middles = (0..(cells as f64 / step).ceil() as usize).map(|k| MIN_STEP / 2.0 + k as f64 * step);
            let span = |middle: f64| within([middle - side / 2.0, 0.0, middle + side / 2.0, 1.0], [cells, 1]);
            Vec::from_iter(middles.map(span).map(|span| [span.x, span.x + span.w]))
        });
        let rect =
            |[left, right]: [f64; 2], [top, bottom]: [f64; 2]| Rect::from([left, top, right - left, bottom - top]);
        let rects = rows.iter().flat_map(|&row| columns.iter().map(move |&column| rect(column, row)));
        places.extend(rects.zip(scene.maps.means(OBJECTNESS, &columns, &rows)));
    }
    let likely = places.iter().filter(|&&(_, objectness)| objectness > MIN_OBJECTNESS).count().max(MIN_PLACES);
    if likely < places.len() {
        places.select_nth_unstable_by(likely, |a, b| b.1.total_cmp(&a.1));
    }
    places.into_iter().take(likely).map(|(rect, _)| rect).collect()
}

fn rows(scene: &Scene<'_>, rects: &[Rect]) -> Vec<f32> {
    let mut rows = Vec::with_capacity(rects.len() * Block::total_width(&BLOCKS));
    for &rect in rects {
        scene.maps.pool(rect, BINS, &mut rows);
        scene.push_geometry(rect, &mut rows);
    }
    rows
}

/// Up to `count` of the boxes, by NMS.
fn best(mut hits: Vec<Hit>, overlap: f64, count: usize) -> Vec<Rect> {
    sort_by_score(&mut hits);
    nms_by_iou(&hits, |hit| hit.rect, overlap).take(count).map(|hit| hit.rect).collect()
}

/// Proposes boxes.
#[derive(Clone, Debug)]
pub struct Proposer {
    /// Widths and heights, in cells.
    pub shapes: Vec<[f64; 2]>,
    /// Scores a shape at a place.
    pub overlap: Regression,
    /// Shapes that are proposed overlap each other by no more than this.
    pub shape_overlap: f64,
}

impl Proposer {
    /// About `count` places of a view, with how well they frame an object.
    pub(super) fn examples(
        shapes: &[[f64; 2]],
        view: &TrainingView,
        scene: &Scene<'_>,
        count: f64,
        rng: &mut fastrand::Rng,
    ) -> Examples {
        let places = likely_places(shapes, scene);
        let chance = count / places.len() as f64;
        let mut examples = Examples::default();
        for rect in places {
            let draw = rng.f64();
            if draw >= CLOSE_EMPHASIS * chance || view.hides(rect) {
                continue;
            }
            let iou = view.nearest(rect).map_or(0.0, |(_, iou)| iou);
            if draw < chance || iou > CLOSE_IOU {
                examples.push(&rows(scene, &[rect]), &[(iou - USELESS_IOU).max(0.0) as f32], 1.0, view.fold);
            }
        }
        examples
    }

    pub(super) fn cross_fit(
        shapes: &[[f64; 2]],
        examples: &Examples,
        monitor: Monitor<'_>,
    ) -> Result<CrossFitted<Self>> {
        let features = Arc::new(RandomFeatures::fit(&examples.sample(), &BLOCKS, 0, 0));
        let fits = Regression::cross_fit(&features, examples, PENALTY, monitor)?;
        Ok(fits.map(|overlap| Self { shapes: shapes.to_vec(), overlap, shape_overlap: SHAPE_OVERLAP }))
    }

    /// Up to `count` votes, and as many placed shapes.
    pub(super) fn propose(&self, scene: &Scene<'_>, count: usize) -> Vec<Rect> {
        let votes = scene.dense.votes.iter().map(|vote| Hit { rect: vote.rect, score: vote.centerness });
        let mut proposals = best(votes.collect(), VOTE_OVERLAP, count);
        let places = likely_places(&self.shapes, scene);
        let scores = places.chunks(CHUNK).flat_map(|rects| self.overlap.predict(&rows(scene, rects)));
        let placed = places.iter().zip(scores).map(|(&rect, score)| Hit { rect, score });
        proposals.extend(best(placed.collect(), self.shape_overlap, count));
        proposals
    }

    pub(super) fn is_whole(&self) -> bool {
        let are_sides = self.shapes.as_flattened().iter().all(|side| side.is_finite() && *side > 0.0);
        let is_linear = self.overlap.features.offsets.is_empty();
        are_sides && is_linear && self.shapes.len() <= SHAPES && self.overlap.fits(Block::total_width(&BLOCKS), 1)
    }
}

/// A shape at all its places, with the mean objectness of each, and its pooled maps times the `weights`. The places form a
/// grid, so those are products of matrices.
fn placed_in_graph<'g>(shape: [f64; 2], weights: Tensor<'g>, scene: &GraphScene<'g>) -> [Tensor<'g>; 3] {
    let (graph, maps) = (scene.size.graph, scene.dense.maps);
    let steps = graph.pair(shape.map(|side| (STEP_SHARE * side).max(MIN_STEP)));
    let counts = (scene.size / steps).ceil();
    let placed = |places: Tensor<'g>| {
        within_in_graph(Boxes::around(places * steps + MIN_STEP / 2.0, graph.pair(shape)).edges(), scene.size)
    };
    let pooled = |values: Tensor<'g>, bins: Bins| {
        let [across, down] = [0, 1].map(|axis| {
            let spans = placed(counts.entry(axis).range().unsqueeze(&[1]));
            bin_weights(spans, axis, bins.across, maps.grid_size().entry(axis), HOG_CELLS_PER_CELL).reshape(&[0, -1])
        });
        down.matmul(values).matmul(across.flipped()).reshape(&[-1, 1])
    };
    [
        placed(counts.places()).0,
        pooled(maps.slice(1, OBJECTNESS as i64..OBJECTNESS as i64 + 1), WHOLE),
        pooled(weights, BINS),
    ]
}

impl Proposer {
    pub(super) fn propose_in_graph<'g>(&self, scene: &GraphScene<'g>, count: Tensor<'g>) -> Boxes<'g> {
        let (graph, maps) = (scene.size.graph, scene.dense.maps);
        let votes = scene.dense.votes.nms(scene.dense.centerness, VOTE_OVERLAP, count);
        if self.shapes.is_empty() {
            return votes;
        }
        // Only the order of the scores matters, so their constant is left out.
        let weights = Vec::from_iter(
            self.overlap.weights.iter().zip(&self.overlap.features.scales).map(|(own, scale)| own * scale),
        );
        let (of_maps, of_geometry) = weights.split_at(BINS.count() * MAPS);
        // What each fine cell adds in each bin, with the bins laid out as blocks of one matrix.
        let bins = graph.positions([BINS.across.len() - 1; 2]);
        let by_bin = graph.array(&[BINS.count(), MAPS], of_maps).matmul(maps.reshape(&[MAPS as i64, -1]));
        let blocks = by_bin.reshape_to(Tensor::concat(0, &[bins, maps.sides(2..4)])).transpose(&[0, 2, 1, 3]);
        let blocks = blocks.reshape_to(bins * maps.sides(2..4));
        let parts = Vec::from_iter(self.shapes.iter().map(|&shape| placed_in_graph(shape, blocks, scene)));
        let [places, objectness, scores] =
            [0, 1, 2].map(|k| Tensor::concat(0, &Vec::from_iter(parts.iter().map(|own| own[k]))));

        let least = objectness.gather(0, objectness.highest_first(places.length(0).min(MIN_PLACES as f32))).smallest(0);
        let is_likely = objectness.above(MIN_OBJECTNESS).or(objectness.at_least(least));
        let scores = scores + (scene.geometry(Boxes(places)) * graph.list(of_geometry)).sum(1);
        let places = Boxes(Tensor::concat(1, &[places, scores])).keep_hits(is_likely);
        Boxes(Tensor::concat(0, &[votes.0, places.nms(places.0.entry(SCORE), self.shape_overlap, count).bare()]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_never_suppresses_itself_a_step_on() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..100 {
            let rect = Rect::from([(); 4].map(|()| 2.0 + 10.0 * rng.f64()));
            let next = Rect { x: rect.x + STEP_SHARE * rect.w, ..rect };
            assert_eq!(best([rect, next].map(|rect| Hit { rect, score: 0.0 }).into(), SHAPE_OVERLAP, 2), [rect, next]);
        }
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{Sample, linear_regression, values};

    #[test]
    fn the_graph_proposes_the_same_boxes() {
        const COUNT: usize = 12;
        let sample = Sample::new();
        let shapes = vec![[2.3, 3.1], [5.2, 2.7]];
        // rten's NMS has another IoU, so this leaves it next to nothing to drop.
        let proposer = Proposer { shapes, overlap: linear_regression(&BLOCKS), shape_overlap: 0.99 };
        let proposals = proposer.propose(&sample.scene(), COUNT);
        assert_eq!(proposals.len(), 2 * COUNT);
        sample.assert_graph_gives(&values(&proposals), |scene| {
            proposer.propose_in_graph(scene, scene.size.graph.list(&[COUNT as f32])).0
        });
    }
}
