//! Box regression in a cascade (Cai and Vasconcelos, 2018): once from afar, and once more from close by.

use super::budget::random_features;
use super::dense_head::MAPS;
use super::describe::HOG_CHANNELS;
use super::edges::{jittered, move_between, moved, within_in_graph};
use super::integral::Bins;
use super::regression_graph::predicted;
use super::scene::GraphScene;
use super::scene::{LEADING_CHANNELS, Scene};
use super::views::TrainingView;
use crate::detect::DetectorParams;
use crate::geometry::graph::Boxes;
use crate::{Rect, Result};
use polycone_learn::regression::{Block, CrossFitted, Examples, Regression};
use polycone_learn::{Monitor, kernels, stats};
use polycone_nn::onnx::Tensor;

const RANDOM_FEATURES: usize = 512;
const PENALTY: f32 = 0.03;
/// An edge moves by at most this share of its extent.
const MAX_MOVE: f32 = 0.7;
/// In the second fit, errors above this share of the median count by their size and no longer by its square.
const QUADRATIC_SHARE: f32 = 0.5;

/// One step of refinement.
pub struct Step {
    /// Where a box is cut into strips, along each axis.
    lines: &'static [f32],
    /// It learns from labelled boxes whose edges are moved by shares with this deviation.
    jitter: f64,
    /// It learns only from boxes that overlap an object by this much.
    min_iou: f64,
}

pub const STEPS: [Step; 2] = [
    Step { lines: &[-0.6, -0.3, -0.1, 0.1, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.6], jitter: 0.18, min_iou: 0.35 },
    Step { lines: FINE_AT_EDGES, jitter: 0.08, min_iou: 0.55 },
];

pub const FINE_AT_EDGES: &[f32] =
    &[-0.3, -0.15, -0.06, 0.0, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 1.0, 1.06, 1.15, 1.3];

impl Step {
    /// Upright strips in thirds for the maps, and whole for the cells and HOG.
    fn strips(&self) -> [Bins; 2] {
        [Bins { across: self.lines, down: &[0.0, 0.33, 0.67, 1.0] }, Bins { across: self.lines, down: &[0.0, 1.0] }]
    }

    fn blocks(&self) -> Vec<Block> {
        let [thirds, whole] = self.strips();
        let pooled = [
            Block::new(2 * thirds.count() * MAPS, 1.0),
            Block::new(2 * whole.count() * LEADING_CHANNELS, 0.6),
            Block::new(2 * whole.count() * HOG_CHANNELS, 0.3),
        ];
        [pooled, Scene::outline_blocks(self.lines)].concat()
    }

    fn rows(&self, scene: &Scene<'_>, rects: &[Rect]) -> Vec<f32> {
        let [thirds, whole] = self.strips();
        let mut rows = Vec::new();
        for &rect in rects {
            for (integral, strips) in [(&scene.maps, thirds), (&scene.leading, whole), (&scene.hog, whole)] {
                integral.pool(rect, strips, &mut rows);
                integral.pool(rect, strips.transposed(), &mut rows);
            }
            scene.push_outline(rect, self.lines, &mut rows);
        }
        rows
    }

    /// About `count` boxes round each of a view's targets, with the moves that they need. Up to half are `proposals`.
    pub fn examples(
        &self,
        view: &TrainingView,
        scene: &Scene<'_>,
        proposals: &[Rect],
        count: f64,
        rng: &mut fastrand::Rng,
    ) -> Examples {
        let mut examples = Examples::default();
        for target in &view.targets {
            let of_each_kind = (count / 2.0 + rng.f64()) as usize;
            let near = proposals.iter().copied().filter(|rect| rect.iou(target.rect) > self.min_iou);
            let mut rects = rng.choose_multiple(near, of_each_kind);
            rects.extend((0..of_each_kind).map(|_| jittered(target.rect, self.jitter, view.size, rng)));
            for rect in rects {
                if let Some((nearest, _)) = view.nearest(rect).filter(|&(_, iou)| iou > self.min_iou) {
                    let shares = move_between(rect, nearest.rect).map(|share| share as f32);
                    examples.push(&self.rows(scene, &[rect]), &shares, 1.0, view.fold);
                }
            }
        }
        examples
    }

    /// Fits twice. The second fit gives less weight to what the first missed by far, which is mostly loose labels and
    /// boxes that lie between two objects.
    pub fn cross_fit(
        &self,
        mut examples: Examples,
        params: &DetectorParams,
        monitor: Monitor<'_>,
    ) -> Result<CrossFitted<Regression>> {
        if examples.is_empty() {
            // Boxes too thin for any to be jittered: nothing moves.
            examples.push(&vec![0.0; Block::total_width(&self.blocks())], &[0.0; 4], 1.0, 0);
        }
        let features = random_features(&examples, &self.blocks(), RANDOM_FEATURES, params);
        let answers = Regression::cross_fit(&features, &examples, PENALTY, monitor)?.held_out(&examples);
        let error = |(answer, target)| kernels::squared_distance(answer, target).sqrt();
        let errors: Vec<f32> = answers.chunks(4).zip(examples.targets.chunks(4)).map(error).collect();
        let small = (QUADRATIC_SHARE * stats::plain_quantile(errors.iter().copied(), 0.5)).max(f32::EPSILON);
        examples.weights = errors.iter().map(|error| small / error.max(small)).collect();
        Regression::cross_fit(&features, &examples, PENALTY, monitor)
    }

    pub fn refine(&self, regression: &Regression, scene: &Scene<'_>, rects: &[Rect]) -> Vec<Rect> {
        let moves = regression.predict(&self.rows(scene, rects));
        let refine_one = |(&rect, shares): (&Rect, &[f32; 4])| {
            moved(rect, shares.map(|share| share.clamp(-MAX_MOVE, MAX_MOVE).into()), scene.size)
        };
        rects.iter().zip(moves.as_chunks().0).map(refine_one).collect()
    }

    pub fn takes(&self, regression: &Regression) -> bool {
        regression.fits(Block::total_width(&self.blocks()), 4)
    }
}

impl Step {
    pub fn refine_in_graph<'g>(&self, regression: &Regression, scene: &GraphScene<'g>, boxes: Boxes<'g>) -> Boxes<'g> {
        let [thirds, whole] = self.strips();
        let mut parts = Vec::new();
        for (integral, strips) in [(scene.maps, thirds), (scene.leading, whole), (scene.hog, whole)] {
            parts.extend([strips, strips.transposed()].map(|bins| integral.pool(boxes, bins)));
        }
        parts.push(scene.outline(boxes, self.lines));
        let shares = predicted(Tensor::concat(1, &parts), regression).clamp(-MAX_MOVE, MAX_MOVE);
        within_in_graph(boxes.edges() + shares * boxes.extents(), scene.size)
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{Sample, boxes, rects, regression, values};

    #[test]
    fn the_graph_moves_boxes_alike() {
        let sample = Sample::new();
        for step in &STEPS {
            let fit = regression(&step.blocks(), 4);
            let refined = step.refine(&fit, &sample.scene(), &rects());
            assert_ne!(refined, rects());
            sample.assert_graph_gives(&values(&refined), |scene| {
                step.refine_in_graph(&fit, scene, boxes(scene.size.graph, &rects())).0
            });
        }
    }
}
