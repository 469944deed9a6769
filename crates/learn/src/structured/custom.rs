//! Structured problems of the user's own: their Ψ, Δ and maximisation.

use super::cut::Psi;
use super::solver::{Effort, Oracle, Solver};
use crate::costs::Rescaling;
use crate::error::positive;
use crate::solver::Report;
use crate::{Error, Monitor, Note, Result, Stage, require};
use serde::{Deserialize, Serialize};

/// The longest Ψ.
const MAX_DIM: usize = 1 << 30;
/// A user's oracle may be slow, so each call is followed by many sweeps over the cached constraints.
const SWEEPS: usize = 20;
/// Rounding may put a search's answer below the truth by this share of the terms that are compared.
const ROUNDING: f64 = 1e-3;

/// A prediction problem whose answer is the `y` with the highest `w·Ψ(x, y)`. See `examples/custom_structure.rs`.
pub trait Structure: Sync {
    /// `x`.
    type Input: Sync;
    /// `y`.
    type Output: Sync;

    /// The length of Ψ.
    fn dim(&self) -> usize;

    /// Adds `Ψ(x, y)` to `psi`.
    fn features(&self, x: &Self::Input, y: &Self::Output, psi: &mut Psi) -> Result<()>;

    /// `Δ(truth, y)`: never negative, and 0 for the truth itself.
    fn loss(&self, truth: &Self::Output, y: &Self::Output) -> Result<f64>;

    /// The `y` with the highest `w·Ψ(x, y)`.
    fn best(&self, x: &Self::Input, w: &[f32]) -> Result<Self::Output>;

    /// The `y` with the highest `Δ(truth, y) + w·Ψ(x, y)`.
    fn most_violated(&self, x: &Self::Input, truth: &Self::Output, w: &[f32]) -> Result<Self::Output>;

    /// For slack rescaling: the `y` with the highest `Δ(truth, y)·(1 + w·Ψ(x, y) − w·Ψ(x, truth))`.
    fn most_violated_slack(&self, _x: &Self::Input, _truth: &Self::Output, _w: &[f32]) -> Result<Self::Output> {
        Err(Error::Setting("slack rescaling needs a problem that has most_violated_slack".into()))
    }

    /// A lower bound for each weight, which may be minus infinity.
    fn lower_bounds(&self) -> Option<Vec<f32>> {
        None
    }

    /// False if the maximisation is greedy or otherwise inexact, which makes the reported gap approximate.
    fn is_exact(&self) -> bool {
        true
    }
}

/// How to solve `½‖w‖² + C·Σ max_y [Δ(yₙ, y) + w·(Ψ(xₙ, y) − Ψ(xₙ, yₙ))]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StructuredParams {
    /// The cost of the sum of slacks; 1 by default.
    pub c: f64,
    /// Margin rescaling by default.
    pub rescaling: Rescaling,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the samples.
    pub max_passes: usize,
    /// Seeds the order of the samples.
    pub seed: u64,
}

impl Default for StructuredParams {
    fn default() -> Self {
        Self { c: 1.0, rescaling: Rescaling::Margin, tolerance: 0.01, max_passes: 1000, seed: 0 }
    }
}

/// The weights of a [`Structure`]. Predicting takes the structure again: a model file holds no code.
#[derive(Clone, Debug)]
pub struct StructuredModel(StructuredModelParts);

/// The fields of a [`StructuredModel`], for saving it.
#[derive(Clone, Debug)]
pub struct StructuredModelParts {
    /// The settings that it was trained with.
    pub params: StructuredParams,
    /// `w`.
    pub weights: Vec<f32>,
    /// How the solver ended.
    pub report: Report,
    /// Whether the maximisation was exact.
    pub exact: bool,
    /// The number of active constraints.
    pub constraints: usize,
}

struct Samples<'a, S: Structure> {
    structure: &'a S,
    orbits: Vec<&'a [(S::Input, S::Output)]>,
    floors: Vec<f32>,
    rescaling: Rescaling,
}

impl<S: Structure> Samples<'_, S> {
    fn cut_of(&self, (x, truth): &(S::Input, S::Output), y: &S::Output, psi: &mut Psi) -> Result<f64> {
        let loss = self.structure.loss(truth, y)?;
        let scale = if self.rescaling == Rescaling::Slack && loss.is_finite() { loss as f32 } else { 1.0 };
        for (y, scale) in [(truth, scale), (y, -scale)] {
            psi.set_scale(scale);
            self.structure.features(x, y, psi)?;
        }
        Ok(loss)
    }
}

impl<S: Structure> Oracle for Samples<'_, S> {
    fn samples(&self) -> usize {
        self.orbits.len()
    }

    fn dim(&self) -> usize {
        self.structure.dim()
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let mut worst: Option<(f64, _, _)> = None;
        for pair @ (x, truth) in self.orbits[i] {
            let y = match self.rescaling {
                Rescaling::Margin => self.structure.most_violated(x, truth, w),
                Rescaling::Slack => self.structure.most_violated_slack(x, truth, w),
            }?;
            let loss = self.cut_of(pair, &y, psi)?;
            // The solver is the one to report a cut that cannot be used.
            if psi.fault().is_some() || !(0.0..f64::INFINITY).contains(&loss) {
                return Ok(loss);
            }
            let margin = psi.compact().dot(w);
            let violation = loss - margin;
            // The truth itself has a violation of 0, so no exact search finds less.
            require!(
                !self.structure.is_exact() || violation >= -ROUNDING * (1.0 + loss + margin.abs()),
                Data,
                "sample {}: the search for the most violated answer gave one that is worse than the truth, by {:.3}; \
                 it must maximise the loss and the score together, or else be declared inexact",
                i + 1,
                -violation
            );
            if self.orbits[i].len() == 1 {
                return Ok(loss);
            }
            psi.clear();
            if worst.as_ref().is_none_or(|(most, ..)| violation > *most) {
                worst = Some((violation, pair, y));
            }
        }
        worst.map_or(Ok(0.0), |(_, pair, y)| self.cut_of(pair, &y, psi))
    }

    fn is_constrained(&self) -> bool {
        !self.floors.is_empty()
    }

    fn project(&self, w: &mut [f32]) {
        w.iter_mut().zip(&self.floors).for_each(|(w, &floor)| *w = w.max(floor));
    }
}

impl StructuredParams {
    /// Trains on pairs of an input and its true output.
    pub fn fit<S: Structure>(
        &self,
        structure: &S,
        samples: &[(S::Input, S::Output)],
        monitor: Monitor<'_>,
    ) -> Result<StructuredModel> {
        self.solve(structure, samples.chunks(1).collect(), monitor)
    }

    /// Equivariant training (Vedaldi, Blaschko and Zisserman, 2011). Each orbit is one sample under every
    /// transformation of its input and output, and has a single slack: only its worst member counts.
    pub fn fit_equivariant<S: Structure>(
        &self,
        structure: &S,
        orbits: &[Vec<(S::Input, S::Output)>],
        monitor: Monitor<'_>,
    ) -> Result<StructuredModel> {
        self.solve(structure, orbits.iter().map(Vec::as_slice).collect(), monitor)
    }

    fn solve<S: Structure>(
        &self,
        structure: &S,
        orbits: Vec<&[(S::Input, S::Output)]>,
        monitor: Monitor<'_>,
    ) -> Result<StructuredModel> {
        positive("C", self.c)?;
        positive("the tolerance", self.tolerance)?;
        let dim = structure.dim();
        let floors = structure.lower_bounds();
        require!(self.max_passes > 0, Setting, "the number of passes must be at least 1");
        require!((1..=MAX_DIM).contains(&dim), Setting, "Ψ must have from 1 to 2³⁰ entries, not {dim}");
        require!(
            !orbits.is_empty() && orbits.iter().all(|orbit| !orbit.is_empty()),
            Data,
            "there are no samples, or an empty one"
        );
        let bounded = floors
            .as_ref()
            .is_none_or(|floors| floors.len() == dim && floors.iter().all(|floor| *floor < f32::INFINITY));
        require!(bounded, Setting, "the lower bounds must be {dim} numbers, each finite or minus infinity");
        for (number, orbit) in (1..).zip(&orbits) {
            for (_, truth) in *orbit {
                let loss = structure.loss(truth, truth)?;
                require!(loss == 0.0, Data, "sample {number}: the loss of the truth itself is {loss}; it must be 0");
            }
        }
        let oracle = Samples { structure, orbits, floors: floors.unwrap_or_default(), rescaling: self.rescaling };
        let effort = Effort { sweeps: SWEEPS, ..Effort::new(oracle.samples(), self.tolerance, self.max_passes) };
        let outcome =
            Solver::new(&oracle, self.seed).solve(|_| self.c, effort, Stage::training("the weights"), monitor)?;
        outcome.report.warn(monitor);
        if !structure.is_exact() {
            monitor.notify(Note::InexactMaximisation);
        }
        Ok(StructuredModel(StructuredModelParts {
            params: self.clone(),
            weights: outcome.weights,
            report: outcome.report,
            exact: structure.is_exact(),
            constraints: outcome.constraints,
        }))
    }
}

impl StructuredModel {
    /// The settings it was trained with.
    pub fn params(&self) -> &StructuredParams {
        &self.0.params
    }

    /// `w`.
    pub fn weights(&self) -> &[f32] {
        &self.0.weights
    }

    /// How the solver ended.
    pub fn report(&self) -> Report {
        self.0.report
    }

    /// Whether the maximisation was exact, and so the reported gap.
    pub fn is_exact(&self) -> bool {
        self.0.exact
    }

    /// The number of constraints that carry weight.
    pub fn constraints(&self) -> usize {
        self.0.constraints
    }

    /// The best output for `x`.
    pub fn predict<S: Structure>(&self, structure: &S, x: &S::Input) -> Result<S::Output> {
        Error::check_width(self.0.weights.len(), structure.dim())?;
        structure.best(x, &self.0.weights)
    }
}

impl From<StructuredModel> for StructuredModelParts {
    fn from(model: StructuredModel) -> Self {
        model.0
    }
}

impl TryFrom<StructuredModelParts> for StructuredModel {
    type Error = Error;

    /// Checks that the parts fit together, so that using the model cannot panic.
    fn try_from(parts: StructuredModelParts) -> Result<Self> {
        require!((1..=MAX_DIM).contains(&parts.weights.len()), Model, "its weights have the wrong shape");
        Ok(Self(parts))
    }
}
