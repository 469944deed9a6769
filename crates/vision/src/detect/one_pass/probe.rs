//! Whether a photo with far more pixels than the training photos is a sharper view of a like scene, or a wider one.
//!
//! A wider view has to be searched at the training photos' pixels per cell, which can take fifty times as long. So one
//! part is searched like that first: the one round the likeliest small object. The rest is spared if that part shows
//! little that the usual grid missed, and what the usual grid found is not small for its classes.

use super::budget::pixels;
use super::head::EVEN_SCORE;
use super::scale::Scale;
use crate::Rect;
use crate::boxes::suppression::{Hit, nms_by_iou};
use crate::geometry::graph::{Boxes, CLASS, SCORE, area};
use polycone_learn::{SortByFloat, stats};
use polycone_nn::onnx::Tensor;

/// The part has this share of the usual grid's cells.
pub const PROBE_SHARE: f64 = 0.6;
/// It lies round a box of up to this many times a small object's side, and only such boxes count as missed.
const NEARLY_SMALL: f64 = 1.5;
/// What the usual grid shows at under this share of that side does not count as found: it would miss most such objects.
const TOO_SMALL: f64 = 0.75;
/// Boxes that overlap by more than this are on one object.
const SAME_OBJECT: f64 = 0.3;
/// A box of which more than this share lies in a found object's is a part of that, or is that.
const PART_OF_OBJECT: f64 = 0.5;
/// A box weighs the cube of its score. So much counts as missed anyway, which settles a photo that shows next to nothing.
const DOUBT: f64 = 0.008;
/// The part may show this share of the usual grid's weight, where objects have their usual sizes. That rises e-fold for
/// each standard deviation by which they are larger.
const MISSED_SHARE: f64 = 0.32;
/// A class's few objects may have had more like sizes than others will.
const MIN_DEVIATION: f64 = 0.2;

/// How large a class's objects are on the usual grid: the normal distribution of the logarithm of their side in cells.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub deviation: f64,
}

impl Sizes {
    pub(super) fn of(rects: impl Iterator<Item = Rect> + Clone) -> Self {
        let logarithms = rects.map(|rect| rect.area().sqrt().ln());
        let mean = stats::average(logarithms.clone()).unwrap_or_default();
        let variance = stats::average(logarithms.map(|own| (own - mean).powi(2))).unwrap_or_default();
        Self { mean, deviation: variance.sqrt().max(MIN_DEVIATION) }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.mean.is_finite() && self.deviation > 0.0
    }
}

/// A box within its class's border, in the photo's pixels, with the position of that class.
pub type Sighting = (Hit, usize);

/// The look at one part of a photo.
pub struct Probe<'a, T = f64> {
    sizes: &'a [Sizes],
    /// The pixels along a cell of the usual grid.
    cell_side: T,
    /// The shorter side of an object that is small on that grid.
    small_side: T,
    /// The cells of the closer search, in times the usual grid's.
    cost: T,
}

/// One box for each object.
fn objects(sightings: &[Sighting]) -> Vec<Sighting> {
    let mut sorted = sightings.to_vec();
    sorted.sort_falling(|(hit, _)| hit.score);
    nms_by_iou(&sorted, |(hit, _)| hit.rect, SAME_OBJECT).copied().collect()
}

fn weight(hit: Hit) -> f64 {
    f64::from(hit.score).max(0.0).powi(3)
}

impl<'a> Probe<'a> {
    /// For a photo of this size, whose closer search would have so many `cells`.
    pub fn new(scale: &Scale, sizes: &'a [Sizes], size: [usize; 2], cells: f64) -> Self {
        let cell_side = (pixels(size) / scale.cells).sqrt();
        Self { sizes, cell_side, small_side: scale.small_side * cell_side, cost: cells / scale.cells }
    }

    fn is_nearly_small(&self, hit: &Hit) -> bool {
        hit.rect.shorter() < NEARLY_SMALL * self.small_side
    }

    /// The part's corner and size, from what the `usual` grid shows. Without a small box it is the middle.
    pub fn part(&self, size: [usize; 2], usual: &[Sighting]) -> [[usize; 2]; 2] {
        let small = usual.iter().map(|(hit, _)| hit).filter(|hit| hit.score > 0.0 && self.is_nearly_small(hit));
        let likeliest = small.max_by(|a, b| a.score.total_cmp(&b.score));
        let middle = likeliest.map_or(size.map(|side| side as f64 / 2.0), |hit| hit.rect.centre());
        let own = size.map(|side| (side as f64 * (PROBE_SHARE / self.cost).sqrt()).ceil() as usize);
        [[0, 1].map(|axis| ((middle[axis] - own[axis] as f64 / 2.0) as usize).min(size[axis] - own[axis])), own]
    }

    /// Whether the whole photo needs the closer search, from what the `usual` grid and the `part` show.
    pub fn shows_wider_view(&self, usual: &[Sighting], part: &[Sighting]) -> bool {
        let usual = objects(usual);
        let is_found = |hit: &Hit| hit.score >= EVEN_SCORE && hit.rect.shorter() >= TOO_SMALL * self.small_side;
        let found = Vec::from_iter(usual.iter().map(|&(hit, _)| hit).filter(is_found));
        let is_new = |hit: &Hit| found.iter().all(|known| known.rect.containment(hit.rect) <= PART_OF_OBJECT);
        let closer = objects(part).into_iter().map(|(hit, _)| hit);
        let missed: f64 = closer.filter(|hit| self.is_nearly_small(hit) && is_new(hit)).map(weight).sum();

        let seen: f64 = usual.iter().map(|&(hit, _)| weight(hit)).sum();
        let excess = |&(hit, class): &Sighting| {
            let Sizes { mean, deviation } = self.sizes[class];
            weight(hit) * ((hit.rect.area().sqrt() / self.cell_side).ln() - mean) / deviation
        };
        let mean_excess = usual.iter().map(excess).sum::<f64>() / (seen + DOUBT);
        missed + DOUBT >= MISSED_SHARE * seen * mean_excess.exp()
    }
}

fn objects_in_graph(sightings: Boxes<'_>) -> (Boxes<'_>, Tensor<'_>) {
    let kept = sightings.nms(sightings.0.entry(SCORE), SAME_OBJECT, sightings.0.length(0));
    let scores = kept.0.entry(SCORE).relu();
    (kept, scores * scores * scores)
}

/// The same in a graph, where a box is followed by its score and its class, and the usual ones start with the whole
/// photo at a score of 0.
impl<'a, 'g> Probe<'a, Tensor<'g>> {
    pub fn in_graph(scale: &Scale, sizes: &'a [Sizes], size: Tensor<'g>, cells: Tensor<'g>) -> Self {
        let cell_side = (area(size) / scale.cells).sqrt();
        Self { sizes, cell_side, small_side: cell_side * scale.small_side, cost: cells / scale.cells }
    }

    fn is_nearly_small(&self, boxes: Boxes<'g>) -> Tensor<'g> {
        boxes.shorter().below(self.small_side * NEARLY_SMALL).float()
    }

    pub fn part(&self, size: Tensor<'g>, usual: Boxes<'g>) -> [Tensor<'g>; 2] {
        let likeliest = usual.best(usual.0.entry(SCORE) * self.is_nearly_small(usual), size.graph.list(&[1.0]));
        let middle = (likeliest.low() + likeliest.size() / 2.0).reshape(&[2]);
        let own = (size * (PROBE_SHARE as f32 / self.cost).sqrt()).ceil().min(size);
        [(middle - own / 2.0).floor().relu().min(size - own), own]
    }

    pub fn shows_wider_view(&self, usual: Boxes<'g>, part: Boxes<'g>) -> Tensor<'g> {
        let (usual, weights) = objects_in_graph(usual);
        let is_found =
            usual.0.entry(SCORE).at_least(EVEN_SCORE).and(usual.shorter().at_least(self.small_side * TOO_SMALL));
        let (closer, closer_weights) = objects_in_graph(part);
        let is_within = closer.containment(usual).above(PART_OF_OBJECT).float();
        let is_new = 1.0 - (is_within * is_found.float().flipped()).largest(1);
        let missed = (closer_weights * self.is_nearly_small(closer) * is_new).sum(0);

        let of_class = |value: fn(&Sizes) -> f64| {
            let values = Vec::from_iter(self.sizes.iter().map(|sizes| value(sizes) as f32));
            weights.graph.list(&values).gather(0, usual.0.entry(CLASS).int())
        };
        let logarithms = (usual.area().sqrt() / self.cell_side).ln();
        let excesses = weights * (logarithms - of_class(|sizes| sizes.mean)) / of_class(|sizes| sizes.deviation);
        let seen = weights.sum(0);
        let mean_excess = excesses.sum(0) / (seen + DOUBT);
        (missed + DOUBT).at_least(seen * mean_excess.exp() * MISSED_SHARE).reshape(&[1])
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
    /// Objects of two cells a side, and of seven.
    const SIZES: [Sizes; 2] = [Sizes { mean: 0.7, deviation: 0.3 }, Sizes { mean: 2.0, deviation: 0.3 }];

    /// All lie in one row, where rten's NMS measures their overlaps rightly.
    fn hit(x: f64, width: f64, score: f32) -> Sighting {
        (Hit { rect: [x, 800.0, width, 200.0].into(), score }, 0)
    }

    /// What the usual grid and the part show, and whether that is a wider view.
    fn cases() -> [(Vec<Sighting>, Vec<Sighting>, bool); 7] {
        let one = vec![hit(0.0, 200.0, 0.9), hit(10.0, 200.0, 0.8), hit(1950.0, 40.0, 0.2)];
        let many = Vec::from_iter((0..5).map(|k| hit(300.0 * f64::from(k), 200.0, 0.9)));
        let shrunken = many.iter().map(|&(hit, _)| (hit, 1)).collect();
        let missed = vec![hit(1950.0, 40.0, 0.7)];
        [
            (one.clone(), vec![hit(100.0, 50.0, 0.9), hit(1800.0, 40.0, 0.3)], false),
            (one, missed.clone(), true),
            (many, missed.clone(), false),
            (shrunken, missed, true),
            (vec![hit(500.0, 200.0, 0.2)], vec![hit(500.0, 50.0, 0.1)], true),
            (vec![hit(500.0, 50.0, 0.9)], vec![hit(500.0, 50.0, 0.9)], true),
            (vec![], vec![hit(500.0, 50.0, 0.1)], true),
        ]
    }

    #[test]
    fn the_closer_search_is_spared_only_where_objects_have_their_usual_size_and_few_were_missed() {
        let probe = Probe::new(&SCALE, &SIZES, SIZE, CLOSER_CELLS);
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
                let boxes = |sightings: &[Sighting]| {
                    let row = |&(hit, class): &Sighting| [values(&[hit.rect]), vec![hit.score, class as f32]].concat();
                    Boxes(graph.array(&[sightings.len(), 4 + 2], &Vec::from_iter(sightings.iter().flat_map(row))))
                };
                let size = graph.pair(SIZE.map(|side| side as f64));
                let probe = Probe::in_graph(&SCALE, &SIZES, size, graph.list(&[CLOSER_CELLS as f32]));
                let usual = boxes(&[&[(whole, 0)], &usual[..]].concat());
                let [corner, own] = probe.part(size, usual);
                Tensor::concat(0, &[corner, own, probe.shows_wider_view(usual, boxes(&part)).float()])
            });
            let expected = Probe::new(&SCALE, &SIZES, SIZE, CLOSER_CELLS).part(SIZE, &usual).concat().into_iter();
            assert_eq!(found, Vec::from_iter(expected.map(|pixels| pixels as f32).chain([is_wider.into()])));
        }
    }
}
