//! A closed border round each class, which rejects what merely looks like an object (Cevikalp and Triggs, 2017).
//!
//! The head sees only the principal axes of its own photos' cells, and so not what tells a stranger from its class. The
//! border sees the mean of the network's whole deepest layer in a box. It is a one-class cone, and needs no negatives.

use super::edges::jittered;
use super::integral::{Bins, GraphIntegral, Integral};
use super::views::{Target, TrainingView};
use crate::boxes::suppression::{Hit, SAME_PLACE};
use crate::detect::class::ClassFit;
use crate::features::{CellGrid, unit_length};
use crate::geometry::graph::Boxes;
use crate::{Rect, Result, one_class};
use polycone_learn::pca::Axes;
use polycone_learn::regression::FOLDS;
use polycone_learn::rows::thin;
use polycone_learn::{Matrix, Monitor, SortByFloat, stats};
use polycone_nn::onnx::Tensor;
use std::collections::HashSet;

/// The share of a class's objects that its border lets through, unless the user gives another.
pub const DEFAULT_ACCEPT: f64 = 0.985;
/// The margin where there is no border. No score is as high.
pub const OPEN: f32 = 1e4;

const WHOLE: Bins = Bins::square(&[0.0, 1.0]);
/// What a step along an axis counts, beside one away from them all.
const SLOPE: f32 = 0.125;
const MAX_AXES: usize = 16;
const OBJECTS_PER_AXIS: usize = 4;
/// Labelled boxes have their edges moved by shares of this deviation, as those of found boxes are.
const JITTER: f64 = 0.05;
const MAX_PER_VIEW: usize = 48;
/// A cone is fitted to no more objects, and a model keeps no more of their held-out distances.
const MAX_FITTED: usize = 2000;
const MAX_KEPT: usize = 400;
/// With fewer held-out objects, there is no telling where a border belongs.
const MIN_HELD_OUT: usize = 5;

/// The farthest objects, which are this share, are taken to thin out exponentially (peaks over threshold: Pickands,
/// 1975). That places a far quantile more steadily than the few distances round it do.
const TAIL: f64 = 0.2;
/// The tail's scale is drawn to this share of where it starts, as if by so many objects.
const USUAL_TAIL_SCALE: f32 = 0.15;
const PRIOR_OBJECTS: f32 = 3.0;
/// Held-out photos share their setting, and in a new one objects move off by far more than a narrow class varies. So
/// the scale is at least this share of the way from the tail's start to a distance at which things are of another kind.
const SHIFT_SHARE: f32 = 0.28;
const OTHER_KIND: f32 = 1.0;
/// The depth of a box that lies one such scale inside the border.
const GAIN: f32 = 3.0;

/// The most that a box may score at this depth inside the border. It soon rises past any score, or the boxes that are
/// well inside would be ranked by how usual they look, and not by how well they fit.
fn margin(depth: f32) -> f32 {
    (depth + depth.max(0.0) * depth).min(OPEN)
}

/// The mean cell of each box, at unit length.
fn embeddings(deepest: &CellGrid, rects: impl Iterator<Item = Rect>) -> Vec<Vec<f32>> {
    let integral = Integral::new(deepest, deepest.channels, 1);
    let embed = |rect| {
        let mut mean = Vec::new();
        integral.pool(rect, WHOLE, &mut mean);
        mean.truncate(deepest.channels);
        unit_length(&mut mean);
        mean
    };
    rects.map(embed).collect()
}

/// A labelled object, as the network sees it.
pub struct Embedded {
    pub target: Target,
    embedding: Vec<f32>,
}

impl Embedded {
    /// Of a view's targets, from the cells of its `deepest` layer.
    pub fn of(view: &TrainingView, deepest: &CellGrid) -> Vec<Self> {
        let mut rng = fastrand::Rng::with_seed(view.source as u64);
        let targets = thin(&view.targets, MAX_PER_VIEW);
        let rects = targets.clone().map(|target| jittered(target.rect, JITTER, view.size, &mut rng));
        targets.zip(embeddings(deepest, rects)).map(|(&target, embedding)| Self { target, embedding }).collect()
    }
}

/// What a class's border learns from.
struct BorderExample<'a> {
    object: &'a Embedded,
    view: &'a TrainingView,
    /// Whether the head found it while it was held out. What it misses anyway should not widen the border.
    is_found: bool,
}

/// One class's cone, and how far from it the class's objects lie.
#[derive(Clone, Debug)]
pub struct Border {
    /// The cone's axes, through its vertex.
    pub cone: Axes,
    /// The distances of held-out objects, rising.
    pub distances: Vec<f32>,
}

fn fit_cone<'a>(examples: impl Iterator<Item = &'a BorderExample<'a>>, monitor: Monitor<'_>) -> Result<Option<Axes>> {
    let examples = Vec::from_iter(examples);
    let Some(first) = examples.first() else { return Ok(None) };
    let objects = examples.iter().filter(|example| example.view.is_plain).count();
    let values = Vec::from_iter(thin(&examples, MAX_FITTED).flat_map(|example| example.object.embedding.clone()));
    let rows = Matrix::dense(&values, first.object.embedding.len())?;
    Axes::fit_plain(&rows, (objects / OBJECTS_PER_AXIS).clamp(1, MAX_AXES), monitor).map(Some)
}

impl Border {
    /// `None` if too few objects can be held out.
    fn fit(examples: &[BorderExample<'_>], monitor: Monitor<'_>) -> Result<Option<Self>> {
        let folds: HashSet<usize> = examples.iter().map(|example| example.view.fold).collect();
        let found = examples.iter().filter(|example| example.is_found).count();
        let counts =
            |example: &&BorderExample<'_>| if found < MIN_HELD_OUT { example.view.is_plain } else { example.is_found };
        let mut distances = Vec::new();
        for fold in (0..FOLDS).filter(|fold| folds.contains(fold)) {
            if let Some(cone) = fit_cone(examples.iter().filter(|example| example.view.fold != fold), monitor)? {
                let held_out = examples.iter().filter(|example| example.view.fold == fold).filter(counts);
                distances.extend(one_class::distances(held_out.map(|own| &own.object.embedding[..]), &cone, SLOPE));
            }
        }
        distances.sort_rising(|&distance| distance);
        let distances = Vec::from_iter(thin(&distances, MAX_KEPT).copied());
        let cone = fit_cone(examples.iter(), monitor)?.filter(|_| distances.len() >= MIN_HELD_OUT);
        Ok(cone.map(|cone| Self { cone, distances }))
    }

    /// The distance within which at least this share of the class lies, and the depth for each unit of distance inside that.
    fn radius_and_gain(&self, accept: f64) -> (f32, f32) {
        let quantile = |share: f64| stats::plain_quantile(self.distances.iter().copied(), share);
        let start = quantile(1.0 - TAIL);
        let excesses = Vec::from_iter(self.distances.iter().map(|far| far - start).filter(|&excess| excess > 0.0));
        let total = excesses.iter().sum::<f32>() + PRIOR_OBJECTS * USUAL_TAIL_SCALE * start;
        let scale = (total / (excesses.len() as f32 + PRIOR_OBJECTS)).max(SHIFT_SHARE * (OTHER_KIND - start));
        let scales_out = (TAIL / (1.0 - accept)).ln() as f32;
        (if scales_out > 0.0 { start + scales_out * scale } else { quantile(accept) }, GAIN / scale)
    }

    pub(super) fn is_whole(&self, channels: usize) -> bool {
        let are_distances = self.distances.iter().all(|distance| distance.is_finite() && *distance >= 0.0);
        channels > 0 && self.cone.fits(channels) && are_distances && !self.distances.is_empty()
    }
}

/// Each class's border, if the class could be held out. `hits` are those of the plain views.
pub fn fit_all(
    views: &[TrainingView],
    embedded: &[Vec<Embedded>],
    hits: &[Vec<Vec<Hit>>],
    classes: &[ClassFit],
    monitor: Monitor<'_>,
) -> Result<Vec<Option<Border>>> {
    let mut by_class = Vec::from_iter(classes.iter().map(|_| Vec::new()));
    let mut hits = hits.iter();
    for (view, objects) in views.iter().zip(embedded) {
        let own_hits = if view.is_plain { hits.next() } else { None };
        for object in objects {
            let Target { class, rect } = object.target;
            let finds =
                |hit: &Hit| classes[class].calibration.score(hit.score) >= 0.0 && hit.rect.iou(rect) > SAME_PLACE;
            let is_found = own_hits.is_some_and(|hits| hits[class].iter().any(finds));
            by_class[class].push(BorderExample { object, view, is_found });
        }
    }
    let fit = |(class, examples): (&ClassFit, &Vec<_>)| {
        class.held_out_ap.map_or(Ok(None), |_| Border::fit(examples, monitor))
    };
    classes.iter().zip(&by_class).map(fit).collect()
}

/// The classes' borders, placed to let a share of each class through.
///
/// A box's *margin* is above 0 inside its class's border, and is on the scale of scores.
#[derive(Clone, Copy)]
pub struct Borders<'a> {
    each: &'a [Option<Border>],
    accept: f64,
}

impl<'a> Borders<'a> {
    /// A share of 1 leaves them all open.
    pub fn new(each: &'a [Option<Border>], accept: f64) -> Self {
        Self { each, accept }
    }

    fn closed(self) -> impl Iterator<Item = Option<&'a Border>> {
        self.each.iter().map(move |border| border.as_ref().filter(|_| self.accept < 1.0))
    }

    /// The channels of the deepest layer, or 0 if no border needs them.
    pub fn channels(self) -> usize {
        self.closed().flatten().next().map_or(0, |border| border.cone.centre.len())
    }

    /// For each class, the margin of each box.
    pub fn margins(self, deepest: &CellGrid, rects: &[Rect]) -> Vec<Vec<f32>> {
        let embeddings = if self.channels() > 0 { embeddings(deepest, rects.iter().copied()) } else { Vec::new() };
        let of_class = |border: &Border| {
            let (radius, gain) = border.radius_and_gain(self.accept);
            let distances = one_class::distances(embeddings.iter().map(Vec::as_slice), &border.cone, SLOPE);
            distances.iter().map(|distance| margin(gain * (radius - distance))).collect()
        };
        self.closed().map(|border| border.map_or_else(|| vec![OPEN; rects.len()], of_class)).collect()
    }

    /// The same in a graph, with a row for each box. The deepest layer is the last channels of the `cells`.
    pub fn margins_in_graph<'g>(self, cells: Tensor<'g>, boxes: Boxes<'g>) -> Tensor<'g> {
        let channels = self.channels();
        let embeddings = (channels > 0).then(|| {
            let deepest = cells.slice(1, -(channels as i64)..i64::MAX);
            GraphIntegral::new(deepest, channels, 1).pool(boxes, WHOLE).slice(1, 0..channels as i64).unit_length(1)
        });
        let of_class = |border: Option<&Border>| match border.zip(embeddings) {
            Some((border, embeddings)) => {
                let (radius, gain) = border.radius_and_gain(self.accept);
                let [distances, _] =
                    one_class::distances_in_graph(embeddings, std::slice::from_ref(&border.cone), SLOPE);
                let depths = (radius - distances) * gain;
                (depths + depths.relu() * depths).min(OPEN)
            }
            None => boxes.0.entry(0).filled_with(OPEN),
        };
        Tensor::concat(1, &Vec::from_iter(self.closed().map(of_class)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Photo;
    use crate::detect::Effort;
    use crate::detect::one_pass::budget::Budget;
    use crate::detect::one_pass::views::ViewPlan;

    const CHANNELS: usize = 42;
    const CELL: Rect = Rect { x: 0.0, y: 0.0, w: 1.0, h: 1.0 };

    /// One cell of a class that varies much in its first channels, and little in the others. A stranger has the last.
    fn cell(strangeness: f32, rng: &mut fastrand::Rng) -> CellGrid {
        let mut value = |k: usize| if k < 6 { 0.5 + rng.f32() } else { 0.2 * (rng.f32() + rng.f32() - 1.0) };
        let mut values = Vec::from_iter((0..CHANNELS).map(&mut value));
        values[CHANNELS - 1] += strangeness;
        CellGrid { size: [1, 1], channels: CHANNELS, values }
    }

    /// From so many objects, which take turns in so many folds.
    fn fitted(count: usize, folds: usize, rng: &mut fastrand::Rng) -> Option<Border> {
        let photos = [Photo::new("", [1, 1], Vec::new())];
        let budget = Budget::of(Effort::Fast);
        let plan = ViewPlan { photos: &photos, classes: &[], cells_per_photo: 1.0, may_mirror: false, budget, seed: 0 };
        let mut views = vec![plan.views().remove(0); folds];
        for (fold, view) in views.iter_mut().enumerate() {
            view.fold = fold;
            view.targets = vec![Target { class: 0, rect: CELL }];
        }
        let objects = Vec::from_iter((0..count).flat_map(|_| Embedded::of(&views[0], &cell(0.0, rng))));
        let example = |(object, view)| BorderExample { object, view, is_found: true };
        Border::fit(&Vec::from_iter(objects.iter().zip(views.iter().cycle()).map(example)), Monitor::default()).unwrap()
    }

    #[test]
    fn new_objects_pass_at_the_rate_and_strangers_do_not() {
        const TRIALS: usize = 2000;
        let mut rng = fastrand::Rng::with_seed(0);
        let each = [fitted(600, FOLDS, &mut rng)];
        let mut passing = |accept: f64, strangeness: f32| {
            let margin = |_| Borders::new(&each, accept).margins(&cell(strangeness, &mut rng), &[CELL])[0][0];
            (0..TRIALS).map(margin).filter(|&margin| margin > 0.0).count() as f64 / TRIALS as f64
        };
        assert!([0.5, 0.8].into_iter().all(|accept| (passing(accept, 0.0) - accept).abs() < 0.07));
        assert!([0.9, DEFAULT_ACCEPT, 1.0].into_iter().all(|accept| passing(accept, 0.0) >= accept));
        assert_eq!([DEFAULT_ACCEPT, 1.0].map(|accept| passing(accept, 8.0)), [0.0, 1.0]);
    }

    #[test]
    fn a_class_that_cannot_be_held_out_gets_no_border() {
        let mut rng = fastrand::Rng::with_seed(0);
        let has_border = [(4, FOLDS), (50, 1), (5, 2)].map(|(count, folds)| fitted(count, folds, &mut rng).is_some());
        assert_eq!(has_border, [false, false, true]);
    }

    #[test]
    #[cfg(feature = "runtime")]
    fn the_graph_gives_the_same_margins() {
        use crate::detect::one_pass::describe::last_channels;
        use crate::detect::one_pass::testing::{SIZE, boxes, noise, rects};
        use polycone_nn::onnx::{evaluate, max_difference};

        let channels = CHANNELS + 3;
        let cells = CellGrid { size: SIZE, channels, values: noise(SIZE[0] * SIZE[1] * channels, 1.0, 0) };
        let each = [None, fitted(50, FOLDS, &mut fastrand::Rng::with_seed(0))];
        for accept in [0.9, 1.0] {
            let borders = Borders::new(&each, accept);
            let expected = borders.margins(&last_channels(&cells, borders.channels()).unwrap(), &rects()).concat();
            let found =
                evaluate(|graph| borders.margins_in_graph(graph.grid(&cells), boxes(graph, &rects())).flipped());
            assert!(max_difference(&found, &expected) < 0.01, "{found:?} and {expected:?}");
        }
    }
}
