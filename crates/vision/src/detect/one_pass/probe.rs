//! Whether a photo with far more pixels than the training photos is a sharper view of a like scene, or a wider one.
//!
//! A wider view has to be searched at the training photos' pixels per cell, which can take fifty times as long. So one
//! part is searched like that first: the one round the likeliest small object. The rest is spared if the usual grid
//! found objects, and that part shows few that it missed.

use super::budget::pixels;
use super::head::EVEN_SCORE;
use super::scale::Scale;
use crate::Rect;
use crate::boxes::graph::{Boxes, SCORE, area};
use crate::boxes::suppression::{Hit, nms_by_iou, sort_by_score};
use polycone_nn::onnx::Tensor;

/// The part has this share of the usual grid's cells.
pub const PROBE_SHARE: f64 = 0.6;
/// It lies round a box of up to this many times a small object's side.
const NEARLY_SMALL: f64 = 1.5;
/// What the usual grid shows at under this share of that side does not count as found: it would miss most such objects.
const TOO_SMALL: f64 = 0.75;
/// Boxes that overlap by more than this are on one object.
const SAME_OBJECT: f64 = 0.3;
/// A box of which more than this share lies in a found object's is a part of that, or is that.
const PART_OF_OBJECT: f64 = 0.5;
/// Missing as many objects in the part as were found in the whole photo is worth so many passes of the usual grid.
const WORTH_IN_PASSES: f64 = 25.0;

/// The look at one part of a photo. Hits are in the photo's pixels, and lie within their borders.
pub struct Probe<T = f64> {
    /// The shorter side of an object that is small on the usual grid.
    small_side: T,
    /// The cells of the closer search, in times the usual grid's.
    cost: T,
}

/// One box for each object.
fn objects(hits: &[Hit]) -> Vec<Rect> {
    let mut likely = Vec::from_iter(hits.iter().copied().filter(|hit| hit.score >= EVEN_SCORE));
    sort_by_score(&mut likely);
    nms_by_iou(&likely, |hit| hit.rect, SAME_OBJECT).map(|hit| hit.rect).collect()
}

impl Probe {
    /// For a photo of this size, whose closer search would have so many `cells`.
    pub fn new(scale: &Scale, size: [usize; 2], cells: f64) -> Self {
        Self { small_side: scale.small_side * (pixels(size) / scale.cells).sqrt(), cost: cells / scale.cells }
    }

    /// The part's corner and size, from the usual grid's `hits`. Without a small one it is the middle.
    pub fn part(&self, size: [usize; 2], hits: &[Hit]) -> [[usize; 2]; 2] {
        let small = hits.iter().filter(|hit| hit.score > 0.0 && hit.rect.shorter() < NEARLY_SMALL * self.small_side);
        let likeliest = small.max_by(|a, b| a.score.total_cmp(&b.score));
        let middle = likeliest.map_or(size.map(|side| side as f64 / 2.0), |hit| hit.rect.centre());
        let own = size.map(|side| (side as f64 * (PROBE_SHARE / self.cost).sqrt()).ceil() as usize);
        [[0, 1].map(|axis| ((middle[axis] - own[axis] as f64 / 2.0) as usize).min(size[axis] - own[axis])), own]
    }

    /// Whether the whole photo needs the closer search, from the hits of the `usual` grid and those of the `part`.
    pub fn shows_wider_view(&self, usual: &[Hit], part: &[Hit]) -> bool {
        let mut found = objects(usual);
        found.retain(|rect| rect.shorter() >= TOO_SMALL * self.small_side);
        let is_missed = |rect: &&Rect| found.iter().all(|known| known.containment(**rect) <= PART_OF_OBJECT);
        let missed = objects(part).iter().filter(is_missed).count();
        missed as f64 * WORTH_IN_PASSES >= found.len() as f64 * self.cost
    }
}

/// The boxes that may be objects, each with 1 if it is one. To keep only those could leave no box at all.
fn objects_in_graph(hits: Boxes<'_>) -> (Boxes<'_>, Tensor<'_>) {
    let kept = hits.nms(hits.0.entry(SCORE), SAME_OBJECT, hits.0.length(0));
    (kept, kept.0.entry(SCORE).at_least(EVEN_SCORE).float())
}

/// The same in a graph, where the usual hits start with the whole photo at a score of 0.
impl<'g> Probe<Tensor<'g>> {
    pub fn in_graph(scale: &Scale, size: Tensor<'g>, cells: Tensor<'g>) -> Self {
        Self { small_side: (area(size) / scale.cells).sqrt() * scale.small_side, cost: cells / scale.cells }
    }

    pub fn part(&self, size: Tensor<'g>, hits: Boxes<'g>) -> [Tensor<'g>; 2] {
        let scores = hits.0.entry(SCORE) * hits.shorter().below(self.small_side * NEARLY_SMALL).float();
        let likeliest = hits.best(scores, size.graph.list(&[1.0]));
        let middle = (likeliest.low() + likeliest.size() / 2.0).reshape(&[2]);
        let own = (size * (PROBE_SHARE as f32 / self.cost).sqrt()).ceil().min(size);
        [(middle - own / 2.0).floor().relu().min(size - own), own]
    }

    pub fn shows_wider_view(&self, usual: Boxes<'g>, part: Boxes<'g>) -> Tensor<'g> {
        let (found, is_found) = objects_in_graph(usual);
        let is_found = is_found * found.shorter().at_least(self.small_side * TOO_SMALL).float();
        let (closer, is_object) = objects_in_graph(part);
        let is_known = (closer.containment(found).above(PART_OF_OBJECT).float() * is_found.flipped()).largest(1);
        let missed = (is_object * (1.0 - is_known)).sum(0);
        (missed * WORTH_IN_PASSES).at_least(is_found.sum(0) * self.cost).reshape(&[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: [usize; 2] = [2000, 1000];
    /// Its cells have 100 pixels a side.
    const SCALE: Scale = Scale {
        cells: 200.0,
        proposals_per_cell: 1.0,
        proposals_per_object: 0.0,
        small_side: 1.0,
        pixels_per_cell: Some(625.0),
        probes: true,
        flips: false,
        small_object_cells: None,
    };
    const CLOSER_CELLS: f64 = 3200.0;

    /// All lie in one row, where rten's NMS measures their overlaps rightly.
    fn hit(x: f64, width: f64, score: f32) -> Hit {
        Hit { rect: [x, 800.0, width, 200.0].into(), score }
    }

    /// The usual hits, those of the part, and whether they show a wider view.
    fn cases() -> [(Vec<Hit>, Vec<Hit>, bool); 6] {
        let one = vec![hit(0.0, 300.0, 0.9), hit(10.0, 300.0, 0.8), hit(1950.0, 40.0, 0.2)];
        let many = (0..5).map(|k| hit(300.0 * f64::from(k), 200.0, 0.9)).collect();
        let missed = vec![hit(1950.0, 40.0, 0.7)];
        [
            (one.clone(), vec![hit(100.0, 50.0, 0.9), hit(1800.0, 40.0, 0.3)], false),
            (one, missed.clone(), true),
            (many, missed, false),
            (vec![hit(500.0, 300.0, 0.3)], vec![hit(500.0, 50.0, 0.1)], true),
            (vec![hit(500.0, 50.0, 0.9)], vec![hit(500.0, 50.0, 0.9)], true),
            (vec![], vec![hit(500.0, 50.0, 0.1)], true),
        ]
    }

    #[test]
    fn the_closer_search_is_spared_only_where_objects_were_found_and_few_missed() {
        let probe = Probe::new(&SCALE, SIZE, CLOSER_CELLS);
        for (usual, part, is_wider) in cases() {
            assert_eq!(probe.shows_wider_view(&usual, &part), is_wider, "{usual:?} and {part:?}");
        }
        assert_eq!(probe.part(SIZE, &cases()[0].0), [[1612, 803], [388, 194]]);
        assert_eq!(probe.part(SIZE, &cases()[2].0), [[806, 403], [388, 194]]);
    }

    #[test]
    #[cfg(feature = "runtime")]
    fn the_graph_looks_at_the_same_part_and_decides_alike() {
        use crate::detect::one_pass::testing::values;

        let whole = Hit { rect: [0.0, 0.0, SIZE[0] as f64, SIZE[1] as f64].into(), score: 0.0 };
        for (usual, part, is_wider) in cases() {
            let found = polycone_nn::onnx::evaluate(|graph| {
                let boxes = |hits: &[Hit]| {
                    let rows = hits.iter().flat_map(|hit| [values(&[hit.rect]), vec![hit.score]].concat());
                    Boxes(graph.array(&[hits.len(), 4 + 1], &Vec::from_iter(rows)))
                };
                let size = graph.pair(SIZE.map(|side| side as f64));
                let probe = Probe::in_graph(&SCALE, size, graph.list(&[CLOSER_CELLS as f32]));
                let usual = boxes(&[&[whole], &usual[..]].concat());
                let [corner, own] = probe.part(size, usual);
                Tensor::concat(0, &[corner, own, probe.shows_wider_view(usual, boxes(&part)).float()])
            });
            let expected = Probe::new(&SCALE, SIZE, CLOSER_CELLS).part(SIZE, &usual).concat().into_iter();
            assert_eq!(found, Vec::from_iter(expected.map(|pixels| pixels as f32).chain([is_wider.into()])));
        }
    }
}
