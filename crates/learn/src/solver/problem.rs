//! One instance of the max-margin program, and its solution.

use super::report::Report;
use crate::error::positive;
use crate::lift::Lift;
use crate::{Result, Rows, require};

/// The relative duality gap at which solvers stop unless told otherwise. Accuracy does not change below it.
pub const DEFAULT_TOLERANCE: f64 = 0.01;
/// Far more passes than a well-scaled problem takes.
pub const DEFAULT_MAX_PASSES: usize = 2000;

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
            tolerance: DEFAULT_TOLERANCE,
            max_passes: DEFAULT_MAX_PASSES,
            seed: 0,
            start: None,
        }
    }

    /// `yᵢ`.
    pub(super) fn sign(&self, i: usize) -> f64 {
        if self.positive[i] { 1.0 } else { -1.0 }
    }

    /// `tᵢ`.
    pub(super) fn margin(&self, i: usize) -> f64 {
        self.margins.map_or(1.0, |margins| margins[i].into())
    }

    /// Entry `j` of `w₀`.
    pub(super) fn prior_at(&self, j: usize) -> f64 {
        self.prior.map_or(0.0, |prior| prior[j].into())
    }

    /// The constant part of φ that the lift leaves out of these rows, if there is one.
    pub(super) fn omitted(&self) -> Option<Vec<f32>> {
        if self.rows.is_sparse() { self.lift.omitted() } else { None }
    }

    /// What that part adds to a score.
    pub(super) fn omitted_score(&self, w: &[f32]) -> f32 {
        if self.rows.is_sparse() { self.lift.sparse_shift(w) } else { 0.0 }
    }

    fn has_side(&self, side: bool) -> bool {
        self.positive.iter().zip(self.costs).any(|(&is_positive, &cost)| is_positive == side && cost > 0.0)
    }

    pub(super) fn check(&self) -> Result<()> {
        let n = self.rows.len();
        let has_length = |values: Option<&[f32]>, length: usize| values.is_none_or(|values| values.len() == length);
        let one_per_row = self.positive.len() == n
            && self.costs.len() == n
            && has_length(self.margins, n)
            && has_length(self.start, n);
        require!(one_per_row, Data, "labels, costs, margins and the start need one entry for each of the {n} rows");

        let dim = self.lift.dim();
        require!(has_length(self.prior, dim), Setting, "the prior needs {dim} weights");
        let are_costs = self.costs.iter().all(|cost| *cost >= 0.0 && cost.is_finite());
        require!(are_costs, Setting, "costs must be finite and not negative");
        if self.bias == Bias::Free {
            require!(self.has_side(true) && self.has_side(false), Data, "both positive and negative rows are needed");
        }
        positive("the tolerance", self.tolerance)
    }
}
