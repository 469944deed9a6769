//! The max-margin program that every lift shares, and its solvers.
//!
//! ```text
//! minimise  ½‖w − w₀‖² + Σᵢ Cᵢ · loss(tᵢ − yᵢ(w·φ(xᵢ) + b))   over allowed w, and b
//! ```
//!
//! With `w₀ = 0`, margins `tᵢ = 1` and a free bias this is program (3) of Cevikalp and Triggs. `Cᵢ` multiplies the *sum* of
//! losses, as in LIBLINEAR, and carries class and sample weights. A score above 0 means positive.

mod bounded_newton;
mod certificate;
mod dual;
mod newton_cg;
pub mod one_class;
mod trail;

pub use bounded_newton::solve_bounded;
pub use newton_cg::{NewtonStep, Smooth, SmoothLoss};

use crate::lift::Lift;
use crate::{Result, Rows, error::positive, require};
use serde::{Deserialize, Serialize};

/// What a margin missed by `ξ` costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// `max(0, ξ)`.
    Hinge,
    /// `max(0, ξ)²`.
    SquaredHinge,
}
crate::impl_names!(Loss, "loss");

impl Loss {
    pub(crate) fn of(self, slack: f64) -> f64 {
        match self {
            Loss::Hinge => slack.max(0.0),
            Loss::SquaredHinge => slack.max(0.0).powi(2),
        }
    }
}

/// How the bias `b` is treated.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bias {
    /// Learned, and not penalised.
    Free,
    /// Held at this value.
    Fixed(f32),
    /// Learned as the weight of a constant feature of this size, and so penalised: LIBLINEAR's `-B`.
    Feature(f32),
}

/// One instance of the program. Make it with [`Problem::new`], adjust its fields, then [`Problem::solve`] it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Problem<'a> {
    /// The samples `xᵢ`.
    pub rows: &'a dyn Rows,
    /// The map φ and the allowed weights.
    pub lift: &'a dyn Lift,
    /// Whether `yᵢ` is +1.
    pub positive: &'a [bool],
    /// `Cᵢ`; a sample that costs 0 is left out.
    pub costs: &'a [f32],
    /// `tᵢ`; 1 by default.
    pub margins: Option<&'a [f32]>,
    /// `w₀`; 0 by default.
    pub prior: Option<&'a [f32]>,
    /// A constant added to the objective, which matters because the gap is relative to it.
    pub constant: f64,
    /// The hinge by default.
    pub loss: Loss,
    /// Free by default.
    pub bias: Bias,
    /// The relative duality gap at which to stop; 0.01 by default.
    pub tolerance: f64,
    /// The most work to do, in passes over all rows.
    pub max_passes: usize,
    /// Seeds the order in which rows are visited.
    pub seed: u64,
    /// [`Solution::dual`] of a similar problem, to start from.
    pub start: Option<&'a [f32]>,
}

/// How a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The objective at the returned weights.
    pub objective: f64,
    /// `(objective − lower bound) / |objective|`, where the solver has a bound.
    pub gap: Option<f64>,
    /// The work done, in passes over all rows.
    pub passes: f64,
    /// False if the limit on work came before the tolerance.
    pub converged: bool,
}

impl Report {
    #[doc(hidden)]
    pub fn from_parts(objective: f64, gap: Option<f64>, passes: f64, converged: bool) -> Self {
        Self { objective, gap, passes, converged }
    }

    /// Tells `monitor` if the solver stopped short.
    #[doc(hidden)]
    pub fn warn(&self, monitor: crate::Monitor<'_>) {
        self.warn_of("", monitor);
    }

    pub(crate) fn warn_of(&self, subject: &str, monitor: crate::Monitor<'_>) {
        if !self.converged {
            let gap = self.gap.map_or(String::new(), |gap| format!(" with a gap of {gap:.3}"));
            monitor.stopped_short(format!(
                "{subject}the solver stopped short{gap}; scale the features, lower C or allow more passes"
            ));
        }
    }

    /// The report of independent programs taken as one.
    #[doc(hidden)]
    pub fn sum(reports: impl IntoIterator<Item = Report>) -> Option<Report> {
        reports.into_iter().reduce(|a, b| {
            let size = (a.objective.abs() + b.objective.abs()).max(f64::MIN_POSITIVE);
            Report {
                objective: a.objective + b.objective,
                gap: a.gap.zip(b.gap).map(|(x, y)| (x * a.objective.abs() + y * b.objective.abs()) / size),
                passes: a.passes + b.passes,
                converged: a.converged && b.converged,
            }
        })
    }
}

/// The weights that a solver reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// `w`.
    pub weights: Vec<f32>,
    /// `b`.
    pub bias: f32,
    /// The multipliers `αᵢ`, above 0 for support vectors.
    pub dual: Vec<f32>,
    /// The objective, the gap and the reason for stopping.
    pub report: Report,
}

impl<'a> Problem<'a> {
    /// Program (3) with the hinge loss.
    pub fn new(rows: &'a dyn Rows, lift: &'a dyn Lift, positive: &'a [bool], costs: &'a [f32]) -> Self {
        Self {
            rows,
            lift,
            positive,
            costs,
            margins: None,
            prior: None,
            constant: 0.0,
            loss: Loss::Hinge,
            bias: Bias::Free,
            tolerance: 0.01,
            max_passes: 2000,
            seed: 0,
            start: None,
        }
    }

    fn sign(&self, i: usize) -> f64 {
        if self.positive[i] { 1.0 } else { -1.0 }
    }

    fn margin(&self, i: usize) -> f64 {
        self.margins.map_or(1.0, |margins| margins[i].into())
    }

    fn check(&self) -> Result<()> {
        let n = self.rows.len();
        let lengths = [Some(self.positive.len()), Some(self.costs.len()), self.margins.map(<[f32]>::len)];
        let matching = lengths.into_iter().chain([self.start.map(<[f32]>::len)]).flatten().all(|len| len == n);
        require!(matching, Data, "labels, costs, margins and the start need one entry for each of the {n} rows");
        let dim = self.lift.dim();
        require!(self.prior.is_none_or(|prior| prior.len() == dim), Setting, "the prior needs {dim} weights");
        require!(
            self.costs.iter().all(|c| *c >= 0.0 && c.is_finite()),
            Setting,
            "costs must be finite and not negative"
        );
        let has = |side: bool| self.positive.iter().zip(self.costs).any(|(&y, &cost)| y == side && cost > 0.0);
        require!(
            self.bias != Bias::Free || has(true) && has(false),
            Data,
            "both positive and negative rows are needed"
        );
        positive("the tolerance", self.tolerance)
    }
}
