//! First guesses at the boxes: the cells' own votes, and the best places for each of the usual shapes.

use super::edges::{distinct, within};
use super::evidence::{INSIDE, MAPS};
use super::integral::Bins;
use super::scene::{GEOMETRY, Scene};
use super::views::TrainingView;
use crate::{Rect, Result};
use polycone_learn::regression::{Block, CrossFitted, Examples, RandomFeatures, Regression};
use polycone_learn::{Matrix, Monitor, cluster, stats};
use std::sync::Arc;

/// The shapes that are tried. Refinement takes a box from one of them to any other.
const SHAPES: usize = 14;
/// A shape is tried at steps of this share of its side, and of at least half a cell.
pub const STEP_SHARE: f64 = 0.25;
pub const MIN_STEP: f64 = 0.5;
/// It is scored only where the cells under it are this sure of an object on average,
pub const MIN_INSIDE: f32 = 0.2;
/// or at this many of the likeliest places, for an image that shows next to nothing.
pub const MIN_PLACES: usize = 200;
pub const WHOLE: Bins = Bins::square(&[0.0, 1.0]);
pub const BINS: Bins = Bins::square(&[-0.3, 0.0, 0.25, 0.5, 0.75, 1.0, 1.3]);
const BLOCKS: [Block; 2] = [Block::new(BINS.count() * MAPS, 1.0), Block::new(GEOMETRY, 0.2)];
const PENALTY: f32 = 0.02;
/// The score is fitted to the IoU above this, since a box that misses by less is no better than any other.
const USELESS_IOU: f64 = 0.2;
/// Places with more IoU than this are rare, and so many times as likely to become examples.
const CLOSE_IOU: f64 = 0.45;
const CLOSE_EMPHASIS: f64 = 3.0;
/// Votes that are proposed overlap each other by no more than this.
pub const VOTE_OVERLAP: f64 = 0.8;
/// Likewise for shapes. One overlaps itself a step on by exactly 0.6, where rounding would decide which are kept.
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
    let mut means = Vec::new();
    for &[w, h] in shapes {
        let middles = |side: f64, cells: usize| {
            let step = (STEP_SHARE * side).max(MIN_STEP);
            (0..(cells as f64 / step).ceil() as usize).map(move |k| MIN_STEP / 2.0 + k as f64 * step)
        };
        for y in middles(h, scene.size[1]) {
            for x in middles(w, scene.size[0]) {
                let rect = within([x - w / 2.0, y - h / 2.0, x + w / 2.0, y + h / 2.0], scene.size);
                means.clear();
                scene.maps.pool(rect, WHOLE, &mut means);
                places.push((rect, means[INSIDE]));
            }
        }
    }
    let likely = places.iter().filter(|&&(_, inside)| inside > MIN_INSIDE).count().max(MIN_PLACES);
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

fn best_first(mut scored: Vec<(Rect, f32)>) -> impl Iterator<Item = Rect> {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().map(|(rect, _)| rect)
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
        let expansion = Arc::new(RandomFeatures::fit(&examples.sample(), &BLOCKS, 0, 0));
        let fits = Regression::cross_fit(&expansion, examples, PENALTY, monitor)?;
        Ok(fits.map(|overlap| Self { shapes: shapes.to_vec(), overlap, shape_overlap: SHAPE_OVERLAP }))
    }

    /// Up to `count` votes, and as many placed shapes.
    pub(super) fn propose(&self, scene: &Scene<'_>, count: usize) -> Vec<Rect> {
        let votes = scene.evidence.votes.iter().map(|vote| (vote.rect, vote.central));
        let mut proposals = distinct(best_first(votes.collect()), VOTE_OVERLAP, count);
        let places = likely_places(&self.shapes, scene);
        let scores = places.chunks(CHUNK).flat_map(|rects| self.overlap.predict(&rows(scene, rects)));
        let ranked = best_first(places.iter().copied().zip(scores).collect());
        proposals.extend(distinct(ranked, self.shape_overlap, count));
        proposals
    }

    pub(super) fn is_whole(&self) -> bool {
        let are_sides = self.shapes.as_flattened().iter().all(|side| side.is_finite() && *side > 0.0);
        are_sides && self.shapes.len() <= SHAPES && self.overlap.fits(Block::total_width(&BLOCKS), 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_is_always_distinct_from_itself_a_step_on() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..100 {
            let rect = Rect::from([(); 4].map(|()| 2.0 + 10.0 * rng.f64()));
            let next = Rect { x: rect.x + STEP_SHARE * rect.w, ..rect };
            assert_eq!(distinct([rect, next], SHAPE_OVERLAP, 2), [rect, next]);
        }
    }
}
