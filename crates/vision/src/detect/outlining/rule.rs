//! For one class: whose mask counts, and how far a box follows its mask's bounds.
//!
//! People draw boxes by different rules. Some take in every limb and some leave a margin, so that has to be learned.

use crate::Rect;
use crate::detect::one_pass::{edges, extents, move_between};
use crate::geometry::graph::Boxes;
use polycone_learn::stats::{average, plain_quantile};
use polycone_nn::onnx::Tensor;

/// What is tried.
const FOLLOWS: [f64; 4] = [0.25, 0.5, 0.75, 1.0];
const REACHES: [f64; 4] = [0.03, 0.06, 0.12, 0.3];
/// A class's own objects count beside so many that are like those of all classes together.
pub const PRIOR_OBJECTS: f64 = 20.0;
/// A box stays unless following adds this share of COCO's IoUs to those that it passes.
const MIN_GAIN: f64 = 0.01;
/// A margin beyond this share of a side says that the masks are of something else.
const MAX_MARGIN: f64 = 0.1;

/// How a mask's logits come from SAM's and the head's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mixture {
    /// The share of SAM's. The rest are the head's.
    pub sam_share: f32,
    /// What is added to them, since some people outline generously and some tightly.
    pub shift: f32,
}

/// How one class's boxes are outlined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    /// What its masks are made of.
    pub mixture: Mixture,
    /// What is added on each side of a mask's bounds, in shares of their width and height.
    pub margins: [f64; 2],
    /// No edge of a box is taken to be further from those than this share of its side.
    pub reach: f64,
    /// The share of that way that it moves.
    pub follow: f64,
}

/// A held-out box on an object.
#[derive(Clone, Copy)]
pub struct Trial {
    pub found: Rect,
    /// Those of its mask, or else the box again.
    pub bounds: Rect,
    pub labelled: Rect,
}

/// The share of COCO's IoUs, from 0.5 to 0.95, that an overlap passes, without the steps.
pub fn merit(iou: f64) -> f64 {
    (2.0 * (iou - 0.475)).clamp(0.0, 1.0)
}

/// The mean of a class's `own` values, drawn towards that of `all`.
pub fn pooled_mean(own: impl ExactSizeIterator<Item = f64>, all: impl Iterator<Item = f64>) -> f64 {
    let count = own.len() as f64;
    (own.sum::<f64>() + PRIOR_OBJECTS * average(all).unwrap_or_default()) / (count + PRIOR_OBJECTS)
}

impl Rule {
    /// One that leaves boxes where they are.
    pub(super) fn staying(mixture: Mixture) -> Self {
        Self { mixture, margins: [0.0; 2], reach: 0.0, follow: 0.0 }
    }

    /// The one that does best on a class's `own` trials and, where those are few, on `all`.
    pub(crate) fn fit(mixture: Mixture, own: &[Trial], all: &[Trial]) -> Self {
        let usual = if own.len() as f64 >= PRIOR_OBJECTS { own } else { all };
        let margins = [0, 1].map(|axis| {
            let of_trial =
                |trial: &Trial| ((extents(trial.labelled)[axis] / extents(trial.bounds)[axis] - 1.0) / 2.0) as f32;
            if usual.is_empty() {
                0.0
            } else {
                f64::from(plain_quantile(usual.iter().map(of_trial), 0.5)).clamp(-MAX_MARGIN, MAX_MARGIN)
            }
        });
        let quality = |rule: &Self| {
            let of_trial = |trial: &Trial| merit(rule.followed(trial.found, trial.bounds).iou(trial.labelled));
            pooled_mean(own.iter().map(of_trial), all.iter().map(of_trial))
        };
        let rules =
            FOLLOWS.into_iter().flat_map(|follow| REACHES.map(|reach| Self { mixture, margins, reach, follow }));
        let staying = Self::staying(mixture);
        let best = rules.max_by(|a, b| quality(a).total_cmp(&quality(b)));
        best.filter(|best| quality(best) >= quality(&staying) + MIN_GAIN).unwrap_or(staying)
    }

    /// A box that has followed its mask's `bounds`.
    pub(crate) fn followed(&self, rect: Rect, bounds: Rect) -> Rect {
        let [across, down] = self.margins.map(|margin| 1.0 + 2.0 * margin);
        let moves = move_between(rect, Rect::around(bounds.centre(), across * bounds.w, down * bounds.h));
        let edge = |k: usize| edges(rect)[k] + self.follow * moves[k].clamp(-self.reach, self.reach) * extents(rect)[k];
        Rect { x: edge(0), y: edge(1), w: edge(2) - edge(0), h: edge(3) - edge(1) }
    }

    /// Its values in a graph's table.
    pub(super) fn to_row(self) -> [f32; 6] {
        [
            self.mixture.sam_share,
            self.mixture.shift,
            self.margins[0] as f32,
            self.margins[1] as f32,
            self.reach as f32,
            self.follow as f32,
        ]
    }

    pub(super) fn is_whole(&self) -> bool {
        let are_shares = (0.0..=1.0).contains(&self.mixture.sam_share) && (0.0..=1.0).contains(&self.follow);
        let moves_little = (0.0..0.5).contains(&self.reach) && self.margins.iter().all(|own| own.abs() <= MAX_MARGIN);
        are_shares && moves_little && self.mixture.shift.is_finite()
    }
}

/// Rules as the rows of a graph's table.
#[derive(Clone, Copy)]
pub struct GraphRule<'g>(pub Tensor<'g>);

impl<'g> GraphRule<'g> {
    pub fn sam_share(self) -> Tensor<'g> {
        self.0.entry(0)
    }

    pub fn shift(self) -> Tensor<'g> {
        self.0.entry(1)
    }

    /// The edges of [`Rule::followed`].
    pub fn followed(self, rect: Boxes<'g>, bounds: Boxes<'g>) -> Tensor<'g> {
        let (margins, reach, follow) = (self.0.slice(-1, 2..4) * bounds.size(), self.0.entry(4), self.0.entry(5));
        let wanted = Tensor::concat(1, &[bounds.low() - margins, bounds.high() + margins]);
        rect.edges() + ((wanted - rect.edges()) / rect.extents()).clamp(0.0 - reach, reach) * follow * rect.extents()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::one_pass::jittered;

    /// Boxes and bounds that are off by shares with these deviations. Labels leave a margin of 5% round the bounds.
    fn fitted(of_boxes: f64, of_bounds: f64) -> Rule {
        let mut rng = fastrand::Rng::with_seed(0);
        let [labelled, tight] = [1.1, 1.0].map(|factor| Rect::around([200.0; 2], 100.0 * factor, 60.0 * factor));
        let mut near = |rect, deviation| jittered(rect, deviation, [400; 2], &mut rng);
        let trials = Vec::from_iter((0..300).map(|_| Trial {
            found: near(labelled, of_boxes),
            bounds: near(tight, of_bounds),
            labelled,
        }));
        Rule::fit(Mixture::default(), &trials, &trials)
    }

    #[test]
    fn boxes_follow_masks_as_far_as_those_are_the_better_guide() {
        let rules = [0.005, 0.06, 0.3].map(|of_bounds| fitted(0.06, of_bounds));
        assert_eq!(rules.map(|rule| rule.follow * rule.reach > 0.025), [true, true, false], "{rules:?}");
        assert_eq!([rules[0].follow, rules[1].follow], [1.0, 0.5]);
        assert!(rules[0].margins.iter().all(|margin| (margin - 0.05).abs() < 0.005));
        assert_eq!(fitted(0.0, 0.05), Rule::staying(Mixture::default()));
        assert_eq!(Rule::fit(Mixture::default(), &[], &[]), Rule::staying(Mixture::default()));
    }

    #[test]
    #[cfg(feature = "runtime")]
    fn the_graph_moves_boxes_alike() {
        let rule = Rule { mixture: Mixture::default(), margins: [0.02, -0.01], reach: 0.12, follow: 0.75 };
        let [rect, bounds] = [[10.0, 20.0, 100.0, 50.0], [40.0, 18.0, 72.0, 49.0]];
        let found = polycone_nn::onnx::evaluate(|graph| {
            let [rect, bounds] = [rect, bounds].map(|own| Boxes(graph.array(&[1, 4], &own.map(|at| at as f32))));
            GraphRule(graph.array(&[1, 6], &rule.to_row())).followed(rect, bounds)
        });
        let expected = edges(rule.followed(rect.into(), bounds.into())).map(|at| at as f32);
        assert!(polycone_nn::onnx::max_difference(&found, &expected) < 1e-3, "{found:?} and {expected:?}");
    }
}
