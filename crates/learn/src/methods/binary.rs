//! One class against the rest: what a method is given, and what it gives back.

use super::params::{ClassifierParams, Vertex};
use super::scorer::Scorer;
use crate::lift::{Lift, Linear};
use crate::rows::{Subset, gather};
use crate::solver::{Problem, Report, Solution};
use crate::{Monitor, Result, Rows, stats};

/// The reward of the one-class program where nothing chooses it.
pub(super) const DEFAULT_NU: f64 = 0.9;

/// One class's training problem.
#[derive(Clone, Copy)]
pub(crate) struct Binary<'a> {
    /// Already mapped, for a method that maps its rows.
    pub rows: &'a dyn Rows,
    /// The number of features before any such map.
    pub features: usize,
    pub positive: &'a [bool],
    pub weights: &'a [f32],
    /// Everything but `c` is settled.
    pub params: &'a ClassifierParams,
    /// The rows' mean squared distance from their class's mean.
    pub spread: f64,
    pub monitor: Monitor<'a>,
}

/// What a fit with one value of C leaves.
#[derive(Clone)]
pub(crate) struct Fitted {
    pub scorer: Scorer,
    pub report: Report,
}

/// A fit for each of some rising values of C.
pub(crate) type Path = Vec<Fitted>;

impl Binary<'_> {
    /// The positions of the class's own rows.
    pub fn members(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&i| self.positive[i]).collect()
    }

    /// The weighted mean of the class's own rows.
    pub fn own_mean(&self) -> Vec<f32> {
        let members = self.members();
        stats::mean(&Subset::new(self.rows, &members), &gather(self.weights, &members))
    }

    /// The vertex of a cone round the class's own rows.
    pub fn own_vertex(&self) -> Vec<f32> {
        let members = self.members();
        self.vertex_of(&Subset::new(self.rows, &members), &gather(self.weights, &members))
    }

    /// The vertex of a cone round these rows.
    pub fn vertex_of(&self, rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
        match self.params.vertex {
            Vertex::Mean | Vertex::Refined => stats::mean(rows, weights),
            Vertex::Median => stats::median(rows, weights),
            Vertex::Medoid => stats::medoid(rows, weights),
        }
    }

    /// The linear lift, centred on the class unless that would make sparse rows dense.
    pub fn linear_lift(&self) -> Linear {
        if self.rows.is_sparse() { Linear::new(self.rows.width()) } else { Linear::centred(self.own_mean()) }
    }

    /// Each row's `Cᵢ`.
    pub fn costs(&self, c: f64) -> Vec<f32> {
        let c_positive = self.params.c_positive.unwrap_or(c) as f32;
        let c_negative = self.params.c_negative.unwrap_or(c) as f32;
        let cost = |(&positive, weight): (&bool, &f32)| weight * if positive { c_positive } else { c_negative };
        self.positive.iter().zip(self.weights).map(cost).collect()
    }

    /// The max-margin program under `lift`.
    pub fn problem<'a>(&'a self, lift: &'a dyn Lift, costs: &'a [f32]) -> Problem<'a> {
        Problem {
            loss: self.params.loss(),
            tolerance: self.params.tolerance,
            max_passes: self.params.max_passes,
            seed: self.params.seed,
            ..Problem::new(self.rows, lift, self.positive, costs)
        }
    }

    /// Solves that program for each of `cs`, each time starting from the last solution.
    pub fn solve_path(
        &self,
        lift: &dyn Lift,
        cs: &[f64],
        solve: impl Fn(&Problem<'_>, Monitor<'_>) -> Result<Solution>,
        scorer: impl Fn(Vec<f32>, f32) -> Scorer,
    ) -> Result<Path> {
        let mut path = Path::new();
        let mut last_dual = None;
        for &c in cs {
            let costs = self.costs(c);
            let problem = Problem { start: last_dual.as_deref(), ..self.problem(lift, &costs) };
            let solution = solve(&problem, self.monitor)?;
            path.push(Fitted { scorer: scorer(solution.weights, solution.bias), report: solution.report });
            last_dual = Some(solution.dual);
        }
        Ok(path)
    }
}
