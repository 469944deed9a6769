//! From a template's examples to its weights and its box regressor, by any of the methods.

use super::examples::{Example, Pupil, Windows};

use super::params::{DetectorParams, Mirror};
use super::regressor::Regressor;
use super::template::Weights;
use crate::Result;

use polycone_learn::baselines::best_fitting_hyperplane;
use polycone_learn::classifier::Method;

use polycone_learn::solver::one_class::{OneClass, rewards};
use polycone_learn::solver::{Problem, Solution};
use polycone_learn::{Monitor, Rows, stats};

/// `C₊ / C₋`.
const POSITIVE_WEIGHT: f32 = 2.0;
/// The one-class program's reward, as a share of the positives' mean distance from the vertex.
const NU: f64 = 0.1;
/// The ridge of box regression, in units of the windows' variance: for hand-made features, and for a network's.
const RIDGES: [f32; 2] = [4.0, 2.0];

/// What fitting needs besides the examples.
#[derive(Clone, Copy)]
pub struct Fitter<'a> {
    pub params: &'a DetectorParams,
    /// The feature map's permutation of channels under mirroring.
    pub mirror: &'a [usize],
    pub monitor: Monitor<'a>,
}

/// The decision value that a method pushes negatives below.
pub fn negative_margin(method: Method) -> f32 {
    if method == Method::Bfhc { -1.5 } else { -1.0 }
}

impl Fitter<'_> {
    /// Trains on the examples that `keep` admits. Returns the weights and the solution, whose multipliers are those of the
    /// positives and then the negatives; `None` without examples on both sides.
    pub fn weights(
        &self,
        pupil: &Pupil,
        keep: impl Fn(&Example) -> bool,
        c: f64,
        tolerance: f64,
    ) -> Result<Option<(Weights, Solution)>> {
        let method = self.params.method;
        let own = Windows::of(pupil.positives.iter().filter(|example| keep(example)));
        let examples: Vec<&Example> =
            own.examples.iter().copied().chain(pupil.negatives.iter().filter(|example| keep(example))).collect();
        if own.is_empty() || examples.len() == own.len() {
            return Ok(None);
        }
        let positive: Vec<bool> = (0..examples.len()).map(|i| i < own.len()).collect();

        let costs: Vec<f32> = examples
            .iter()
            .zip(&positive)
            .map(|(example, &y)| c as f32 * example.weight * if y { POSITIVE_WEIGHT } else { 1.0 })
            .collect();
        let mut start: Vec<f32> = examples.iter().map(|example| example.alpha).collect();
        let rows = Windows { examples, additive: method == Method::Additive };
        let (vertex, lift) = super::slot::lift(method, &own, &costs[..own.len()], rows.width());
        let mut problem = Problem::new(&rows, &*lift, &positive, &costs);
        (problem.loss, problem.tolerance, problem.max_passes, problem.seed) =
            (self.params.loss, tolerance, 400, self.params.seed);
        if method == Method::Bfhc {
            start.resize(rows.len() + own.len(), 0.0);
        }
        problem.start = Some(&start);
        let solution = match method {
            Method::Bfhc => best_fitting_hyperplane(&problem, self.monitor)?,
            // Program (4) averages each side's losses; this λ gives the positives the weight that C does elsewhere.
            Method::OcEpcc => {
                OneClass::new(problem, 1.0 / stats::total(&costs[..own.len()]), &rewards(&problem, rows.width(), NU))
                    .solve(self.monitor)?
            }
            _ => problem.solve(self.monitor)?,
        };

        let mut weights = Weights::new(vertex, &solution.weights, solution.bias);
        if pupil.mirror == Mirror::Symmetric {
            // The mean with its mirror image is what training on the mirrored negatives too would roughly give.
            let image = weights.mirrored(&pupil.shape, self.mirror);
            let pairs = weights.tilt.iter_mut().zip(image.tilt).chain(weights.slope.iter_mut().zip(image.slope));
            pairs.for_each(|(weight, other)| *weight = 0.5 * (*weight + other));
        }
        Ok(Some((weights, solution)))
    }

    /// The box regressor of the neighbours that `keep` admits.
    pub fn regressor(&self, pupil: &Pupil, keep: impl Fn(&Example) -> bool) -> Result<Regressor> {
        let rows = Windows::of(pupil.neighbours.iter().filter(|example| self.params.regression && keep(example)));
        let ridge = RIDGES[usize::from(self.params.backbone.is_some())];
        let mut regressor = Regressor::fit(&rows, 4, ridge, self.params.seed, self.monitor)?;
        if pupil.mirror == Mirror::Symmetric {
            regressor.symmetrise(pupil.shape.window[0], self.mirror);
        }
        Ok(regressor)
    }
}
