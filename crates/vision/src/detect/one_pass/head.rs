//! The box head, on features pooled in bins as RoI pooling does (Girshick, 2015). For each class, an EPCC says whether
//! a box is of it, and a regression predicts the box's IoU (Jiang and others, 2018).

use super::budget::random_features;
use super::dense_head::MAPS;
use super::describe::{CELL_CHANNELS, HOG_CHANNELS};
use super::edges::jittered;
use super::integral::GraphIntegral;
use super::integral::{Bins, Integral, padded};
use super::refine::FINE_AT_EDGES;
use super::regression_graph::{predicted, standardised};
use super::scene::GraphScene;
use super::scene::{LEADING_CHANNELS, Scene};
use super::views::TrainingView;
use crate::boxes::suppression::Hit;
use crate::detect::DetectorParams;
use crate::geometry::graph::Boxes;
use crate::{Rect, Result};
use polycone_learn::classifier::Method;
use polycone_learn::lift::{ExtendedCone, Lift, Linear};
use polycone_learn::regression::{Block, CrossFitted, Examples, FOLDS, Regression};
use polycone_learn::rows::{Subset, thin};
use polycone_learn::solver::{Loss, Problem};
use polycone_learn::{Matrix, Monitor, SortByFloat, kernels, stats};
use polycone_nn::onnx::Tensor;
use rayon::prelude::*;

const CORE: Bins = Bins::square(&[0.1, 0.9]);
const THIRDS: Bins = Bins::square(&[0.0, 0.33, 0.67, 1.0]);
const FOURTHS: Bins = Bins::square(&[0.0, 0.25, 0.5, 0.75, 1.0]);
const WITH_SURROUNDINGS: Bins = Bins::square(&[-0.3, 0.0, 0.33, 0.67, 1.0, 1.3]);
const RANDOM_FEATURES: usize = 768;
const PENALTY: f32 = 0.02;

/// The regression's target rises from 0 to 1 between these IoUs.
const POOR_IOU: f64 = 0.3;
const PERFECT_IOU: f64 = 0.9;
/// A cone's positives overlap an object of its class by more than the first, and its negatives by less than the second.
const POSITIVE_IOU: f64 = 0.65;
const NEGATIVE_IOU: f64 = 0.45;
/// Besides the candidates, each labelled box gives this many with their edges moved by shares of this deviation.
pub const JITTERED: usize = 6;
const JITTER: f64 = 0.16;

/// A cone learns from the negatives that the regression scores highest, and from some of the others.
const HARD_NEGATIVES: usize = 3000;
const OTHER_NEGATIVES: usize = 2000;
const MAX_POSITIVES: usize = 5000;
pub const DEFAULT_C: f64 = 0.001;
/// Closer solves score no better.
const ROUGH_GAP: f64 = 0.05;
const MAX_PASSES: usize = 100;

/// A cone's decision value of 0 is worth this much of the regression's output, and each unit of it as much again.
pub const EVEN_SCORE: f32 = 0.4;
/// The cone's share in the score.
const CONE_SHARE: f32 = 0.4;

fn quality(iou: f64) -> f32 {
    ((iou - POOR_IOU) / (PERFECT_IOU - POOR_IOU)).clamp(0.0, 1.0) as f32
}

fn blocks(classes: usize) -> Vec<Block> {
    let pooled = [
        Block::new(CELL_CHANNELS, 1.0),
        Block::new(padded(classes), 0.5),
        Block::new(THIRDS.count() * LEADING_CHANNELS, 0.6),
        Block::new(FOURTHS.count() * HOG_CHANNELS, 0.4),
        Block::new(WITH_SURROUNDINGS.count() * MAPS, 1.0),
    ];
    [&pooled[..], &Scene::outline_blocks(FINE_AT_EDGES)].concat()
}

fn rows(scene: &Scene<'_>, rects: &[Rect]) -> Vec<f32> {
    let cells = Integral::new(&scene.description.cells, CELL_CHANNELS, 1);
    let classes = Integral::new(&scene.dense.classes, scene.dense.classes.channels, 1);
    let mut rows = Vec::new();
    for &rect in rects {
        cells.pool(rect, CORE, &mut rows);
        classes.pool(rect, CORE, &mut rows);
        scene.leading.pool(rect, THIRDS, &mut rows);
        scene.hog.pool(rect, FOURTHS, &mut rows);
        scene.maps.pool(rect, WITH_SURROUNDINGS, &mut rows);
        scene.push_outline(rect, FINE_AT_EDGES, &mut rows);
    }
    rows
}

/// With `u = z − vertex`, the decision value is `bias − tilt·u − slope·|u|`. Without a slope it is a plane.
#[derive(Clone, Debug)]
pub struct Cone {
    /// The mean of the class's boxes.
    pub vertex: Vec<f32>,
    /// The weights of `u`.
    pub tilt: Vec<f32>,
    /// The weights of `|u|`.
    pub slope: Vec<f32>,
    /// The value at the vertex.
    pub bias: f32,
}

impl Cone {
    fn flat(vertex: &[f32], bias: f32) -> Self {
        Self { vertex: vertex.to_vec(), tilt: vec![0.0; vertex.len()], slope: vec![0.0; vertex.len()], bias }
    }

    fn value(&self, z: &[f32]) -> f32 {
        self.bias - kernels::cone_dot(z, &self.vertex, &self.tilt, &self.slope)
    }

    /// The mean of cones that share their vertex, which is a cone too.
    fn mean_of(vertex: &[f32], cones: &[&Cone]) -> Self {
        let share = 1.0 / cones.len() as f32;
        let mut mean = Self::flat(vertex, 0.0);
        for cone in cones {
            kernels::add(&cone.tilt, share, &mut mean.tilt);
            kernels::add(&cone.slope, share, &mut mean.slope);
            mean.bias += share * cone.bias;
        }
        mean
    }

    fn fits(&self, width: usize) -> bool {
        [&self.vertex, &self.tilt, &self.slope].iter().all(|values| values.len() == width)
    }
}

/// What the cones learn from.
struct ConeTraining<'a> {
    /// With standardised rows.
    examples: &'a Examples,
    /// The regression's held-out outputs.
    estimates: &'a [f32],
    params: &'a DetectorParams,
    monitor: Monitor<'a>,
}

impl ConeTraining<'_> {
    fn cross_fit(&self, class: usize) -> Result<CrossFitted<Cone>> {
        let Self { examples, estimates, .. } = self;
        let rows = Matrix::dense(&examples.rows, examples.width())?;
        let all = 0..examples.len();
        let target = |i: usize| examples.targets_of(i)[class];
        let positives: Vec<usize> = all.clone().filter(|&i| target(i) > quality(POSITIVE_IOU)).collect();
        let positives: Vec<usize> = thin(&positives, MAX_POSITIVES).copied().collect();
        let mut negatives: Vec<usize> = all.filter(|&i| target(i) < quality(NEGATIVE_IOU)).collect();
        let estimate = |i: usize| estimates[i * examples.outputs() + class];
        negatives.sort_falling(|&k| estimate(k));
        let (hard, others) = negatives.split_at(HARD_NEGATIVES.min(negatives.len()));

        let origin = vec![0.0; examples.width()];
        let vertex = if positives.is_empty() { origin } else { stats::plain_mean(&Subset::new(&rows, &positives)) };
        let picks: Vec<usize> = positives.iter().chain(hard).chain(thin(others, OTHER_NEGATIVES)).copied().collect();
        let without = |fold: usize| {
            let seen: Vec<usize> = picks.iter().copied().filter(|&i| examples.folds[i] != fold).collect();
            let is_positive: Vec<bool> = seen.iter().map(|&i| target(i) > quality(POSITIVE_IOU)).collect();
            self.solve(&Subset::new(&rows, seen), &is_positive, &vertex)
        };
        let fits: Vec<Option<Cone>> = (0..FOLDS).into_par_iter().map(without).collect::<Result<_>>()?;

        let undecided = Cone::flat(&vertex, 0.0);
        let fitted: Vec<&Cone> = fits.iter().flatten().collect();
        let all = if fitted.is_empty() { undecided.clone() } else { Cone::mean_of(&vertex, &fitted) };
        Ok(CrossFitted { all, without: fits.into_iter().map(|fit| fit.unwrap_or_else(|| undecided.clone())).collect() })
    }

    /// `None` without examples on both sides.
    fn solve(&self, rows: &Subset<'_>, is_positive: &[bool], vertex: &[f32]) -> Result<Option<Cone>> {
        if !(is_positive.contains(&true) && is_positive.contains(&false)) {
            return Ok(None);
        }
        let is_linear = self.params.method == Method::Svm;
        let lift: &dyn Lift =
            if is_linear { &Linear::new(vertex.len()) } else { &ExtendedCone::new(vertex.to_vec(), None) };
        let costs = vec![self.params.c.unwrap_or(DEFAULT_C) as f32; is_positive.len()];
        let mut problem = Problem::new(rows, lift, is_positive, &costs);
        problem.loss = Loss::SquaredHinge;
        problem.tolerance = self.params.tolerance().max(ROUGH_GAP);
        problem.max_passes = MAX_PASSES;
        problem.seed = self.params.seed;
        let solution = problem.solve(self.monitor)?;

        let mut cone = Cone::flat(vertex, solution.bias);
        if is_linear {
            cone.tilt = solution.weights.iter().map(|weight| -weight).collect();
            cone.bias += kernels::dot(vertex, &solution.weights);
        } else {
            let (tilt, slope) = solution.weights.split_at(vertex.len());
            cone.tilt = tilt.to_vec();
            cone.slope = slope.to_vec();
        }
        Ok(Some(cone))
    }
}

/// Boxes with their scores.
pub struct Scored {
    pub rects: Vec<Rect>,
    /// A row for each box.
    pub scores: Vec<f32>,
    /// The scores in a row.
    pub classes: usize,
}

impl Scored {
    pub fn iter(&self) -> impl Iterator<Item = (Rect, &[f32])> {
        self.rects.iter().copied().zip(self.scores.chunks(self.classes))
    }

    /// Each box, with its score for one class.
    pub fn hits(&self, class: usize) -> impl Iterator<Item = Hit> {
        self.iter().map(move |(rect, scores)| Hit { rect, score: scores[class] })
    }
}

/// Scores boxes.
#[derive(Clone, Debug)]
pub struct Head {
    /// How well a box frames an object of each class.
    pub iou: Regression,
    /// One for each class, on the regression's standardised rows.
    pub cones: Vec<Cone>,
}

impl Head {
    /// What an example takes.
    pub(super) fn bytes_per_example(classes: usize) -> usize {
        (Block::total_width(&blocks(classes)) + 2 * classes) * size_of::<f32>()
    }

    /// Some of a view's `candidates` and of its jittered targets. `chance` says how likely one is to be taken, given
    /// the class of the object that it is near.
    pub(super) fn examples(
        view: &TrainingView,
        scene: &Scene<'_>,
        candidates: &[Rect],
        chance: impl Fn(Option<usize>) -> f64,
        rng: &mut fastrand::Rng,
    ) -> Examples {
        let mut rects = candidates.to_vec();
        for target in &view.targets {
            rects.push(target.rect);
            rects.extend((1..JITTERED).map(|_| jittered(target.rect, JITTER, view.size, rng)));
        }
        rects.retain(|&rect| {
            let near = view.nearest(rect).filter(|&(_, iou)| iou > NEGATIVE_IOU);
            rng.f64() < chance(near.map(|(target, _)| target.class)) && (near.is_some() || !view.hides(rect))
        });

        let classes = scene.dense.classes.channels;
        let mut examples = Examples::default();
        for (&rect, row) in rects.iter().zip(rows(scene, &rects).chunks(Block::total_width(&blocks(classes)))) {
            let mut qualities = vec![0.0f32; classes];
            for target in &view.targets {
                qualities[target.class] = qualities[target.class].max(quality(target.rect.iou(rect)));
            }
            examples.push(row, &qualities, 1.0, view.fold);
        }
        examples
    }

    pub(super) fn cross_fit(
        mut examples: Examples,
        params: &DetectorParams,
        monitor: Monitor<'_>,
    ) -> Result<CrossFitted<Self>> {
        let classes = examples.outputs();
        let features = random_features(&examples, &blocks(classes), RANDOM_FEATURES, params);
        let iou = Regression::cross_fit(&features, &examples, PENALTY, monitor)?;
        let estimates = iou.held_out(&examples);
        features.standardise(&mut examples.rows);

        let training = ConeTraining { examples: &examples, estimates: &estimates, params, monitor: monitor.muted() };
        let mut heads = iou.map(|iou| Self { iou, cones: Vec::new() });
        for class in 0..classes {
            let cones = training.cross_fit(class)?;
            heads.all.cones.push(cones.all);
            heads.without.iter_mut().zip(cones.without).for_each(|(head, cone)| head.cones.push(cone));
        }
        Ok(heads)
    }

    /// For each box, its score for each class: about 0 for the background, and about 1 for a well framed object.
    pub(super) fn score(&self, scene: &Scene<'_>, rects: &[Rect]) -> Scored {
        let mut rows = rows(scene, rects);
        let mut scores = self.iou.predict(&rows);
        let features = &self.iou.features;
        features.standardise(&mut rows);
        for (z, scores) in rows.chunks(features.width()).zip(scores.chunks_mut(self.cones.len())) {
            for (score, cone) in scores.iter_mut().zip(&self.cones) {
                let blend = CONE_SHARE * EVEN_SCORE * (1.0 + cone.value(z)) + (1.0 - CONE_SHARE) * *score;
                *score = if blend.is_finite() { blend } else { 0.0 };
            }
        }
        Scored { rects: rects.to_vec(), scores, classes: self.cones.len() }
    }

    pub(super) fn fits(&self, classes: usize) -> bool {
        let width = Block::total_width(&blocks(classes));
        let cones_fit = self.cones.len() == classes && self.cones.iter().all(|cone| cone.fits(width));
        cones_fit && self.iou.fits(width, classes)
    }
}

impl Head {
    pub(super) fn score_in_graph<'g>(&self, scene: &GraphScene<'g>, boxes: Boxes<'g>) -> Tensor<'g> {
        let graph = scene.size.graph;
        let pooled = [
            (GraphIntegral::new(scene.description, CELL_CHANNELS, 1), CORE),
            (GraphIntegral::new(scene.dense.classes, self.cones.len(), 1), CORE),
            (scene.leading, THIRDS),
            (scene.hog, FOURTHS),
            (scene.maps, WITH_SURROUNDINGS),
        ];
        scene.for_each(boxes, self.cones.len(), |boxes| {
            let mut parts = pooled.map(|(integral, bins)| integral.pool(boxes, bins)).to_vec();
            parts.push(scene.outline(boxes, FINE_AT_EDGES));
            let rows = Tensor::concat(1, &parts);
            let z = standardised(rows, &self.iou.features);
            let value = |cone: &Cone| {
                let u = z - graph.list(&cone.vertex);
                (cone.bias - u.matmul(graph.list(&cone.tilt)) - u.abs().matmul(graph.list(&cone.slope))).unsqueeze(&[1])
            };
            let values = Tensor::concat(1, &Vec::from_iter(self.cones.iter().map(value)));
            (values + 1.0) * (CONE_SHARE * EVEN_SCORE) + predicted(rows, &self.iou) * (1.0 - CONE_SHARE)
        })
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{CLASSES, Sample, boxes, noise, rects, regression};

    #[test]
    fn the_graph_scores_boxes_alike() {
        let sample = Sample::new();
        let iou = regression(&blocks(CLASSES), CLASSES);
        let random = |seed: u64| noise(iou.features.width(), 0.1, seed);
        let cone = |k: u64| Cone { vertex: random(k), tilt: random(k + 10), slope: random(k + 20), bias: 0.5 };
        let head = Head { cones: (0..CLASSES as u64).map(cone).collect(), iou };
        let scores = head.score(&sample.scene(), &rects()).scores;
        sample.assert_graph_gives(&scores, |scene| head.score_in_graph(scene, boxes(scene.size.graph, &rects())));
    }
}
