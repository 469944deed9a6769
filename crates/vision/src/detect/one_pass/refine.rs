//! Moving a box's edges onto its object's: once from afar, and once more from close by.

use super::budget::expansion;
use super::describe::DETAIL_CHANNELS;
use super::edges::{jittered, move_between, moved};
use super::evidence::MAPS;
use super::integral::Bins;
use super::scene::{LEADING_CHANNELS, Scene};
use super::views::TrainingView;
use crate::detect::DetectorParams;
use crate::{Rect, Result};
use polycone_learn::regression::{Block, CrossFitted, Examples, Regression};
use polycone_learn::{Monitor, kernels, stats};

const UNITS: usize = 512;
const PENALTY: f32 = 0.03;
/// An edge moves by at most this share of its extent.
pub const LARGEST_MOVE: f32 = 0.7;
/// In the second fit, errors above this share of the median count by their size and no longer by its square.
const QUADRATIC_SHARE: f32 = 0.5;

/// One step of refinement.
pub struct Step {
    /// Where a box is cut into strips, along each axis.
    pub lines: &'static [f32],
    /// It learns from labelled boxes whose edges are moved by shares with this deviation,
    jitter: f64,
    /// and from proposals, as long as they overlap an object by this much.
    least_iou: f64,
}

pub const STEPS: [Step; 2] = [
    Step { lines: &[-0.6, -0.3, -0.1, 0.1, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.6], jitter: 0.18, least_iou: 0.35 },
    Step { lines: FINE_AT_EDGES, jitter: 0.08, least_iou: 0.55 },
];

pub const FINE_AT_EDGES: &[f32] =
    &[-0.3, -0.15, -0.06, 0.0, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 1.0, 1.06, 1.15, 1.3];

impl Step {
    /// Upright strips in thirds for the maps, and whole for the cells and the detail.
    pub fn strips(&self) -> [Bins; 2] {
        [Bins { across: self.lines, down: &[0.0, 0.33, 0.67, 1.0] }, Bins { across: self.lines, down: &[0.0, 1.0] }]
    }

    fn blocks(&self) -> Vec<Block> {
        let [thirds, whole] = self.strips();
        let pooled = [
            Block::new(2 * thirds.count() * MAPS, 1.0),
            Block::new(2 * whole.count() * LEADING_CHANNELS, 0.6),
            Block::new(2 * whole.count() * DETAIL_CHANNELS, 0.3),
        ];
        [pooled, Scene::outline_blocks(self.lines)].concat()
    }

    fn rows(&self, scene: &Scene<'_>, rects: &[Rect]) -> Vec<f32> {
        let [thirds, whole] = self.strips();
        let mut rows = Vec::new();
        for &rect in rects {
            for (integral, strips) in [(&scene.maps, thirds), (&scene.leading, whole), (&scene.detail, whole)] {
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
            let near = proposals.iter().copied().filter(|rect| rect.iou(target.rect) > self.least_iou);
            let mut rects = rng.choose_multiple(near, of_each_kind);
            rects.extend((0..of_each_kind).map(|_| jittered(target.rect, self.jitter, view.size, rng)));
            for rect in rects {
                if let Some((nearest, _)) = view.nearest(rect).filter(|&(_, iou)| iou > self.least_iou) {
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
        let expansion = expansion(&examples, &self.blocks(), UNITS, params);
        let answers = Regression::cross_fit(&expansion, &examples, PENALTY, monitor)?.held_out(&examples);
        let error = |(answer, target)| kernels::squared_distance(answer, target).sqrt();
        let errors: Vec<f32> = answers.chunks(4).zip(examples.targets.chunks(4)).map(error).collect();
        let small = (QUADRATIC_SHARE * stats::plain_quantile(errors.iter().copied(), 0.5)).max(f32::EPSILON);
        examples.weights = errors.iter().map(|error| small / error.max(small)).collect();
        Regression::cross_fit(&expansion, &examples, PENALTY, monitor)
    }

    pub fn refine(&self, regression: &Regression, scene: &Scene<'_>, rects: &[Rect]) -> Vec<Rect> {
        let moves = regression.predict(&self.rows(scene, rects));
        let refine_one = |(&rect, shares): (&Rect, &[f32; 4])| {
            moved(rect, shares.map(|share| share.clamp(-LARGEST_MOVE, LARGEST_MOVE).into()), scene.size)
        };
        rects.iter().zip(moves.as_chunks().0).map(refine_one).collect()
    }

    pub fn takes(&self, regression: &Regression) -> bool {
        regression.fits(Block::total_width(&self.blocks()), 4)
    }
}
