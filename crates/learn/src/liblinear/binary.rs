//! One of LIBLINEAR's two-class problems.

use super::solver::Solver;
use crate::lift::Linear;
use crate::rows::{Subset, gather};
use crate::solver::{Bias, DEFAULT_MAX_PASSES, NewtonStep, Problem, Report, Smooth, SmoothLoss};
use crate::{Monitor, Result, Rows};

/// A dual solver's epsilon is on another scale than ours, and stops about this much nearer to the optimum.
const DUAL_STRICTNESS: f64 = 100.0;
/// Single precision cannot show a smaller duality gap.
const MIN_GAP: f64 = 1e-6;
/// After this many passes on the squared hinge's dual, LIBLINEAR turns to the primal.
const PASSES_BEFORE_SWITCHING: usize = 300;

/// How a two-class problem was solved, in the terms that LIBLINEAR reports.
#[derive(Clone, Debug)]
pub enum Solve {
    /// By its dual.
    Dual {
        /// Passes over the rows.
        passes: f64,
        /// The dual's objective, which is minimised.
        objective: f64,
        /// Whether it met its tolerance.
        converged: bool,
        /// The number of support vectors, where there are any.
        support_vectors: Option<usize>,
    },
    /// By Newton's method.
    Primal {
        /// The start, and each step.
        steps: Vec<NewtonStep>,
        /// Whether the dual was tried first, and was too slow.
        switched: bool,
    },
}

impl Solve {
    pub(super) fn of_method(report: Report) -> Self {
        let Report { passes, objective, converged, .. } = report;
        Self::Dual { passes, objective: -objective, converged, support_vectors: None }
    }
}

pub(super) struct BinaryProblem<'a> {
    pub rows: &'a dyn Rows,
    pub positive: &'a [bool],
    pub costs: &'a [f32],
    pub solver: Solver,
    pub epsilon: f64,
    pub bias: Option<f64>,
    pub free_bias: bool,
}

type Solved = (Vec<f64>, Solve);

impl BinaryProblem<'_> {
    /// One column of weights.
    pub fn solve(&self, monitor: Monitor<'_>) -> Result<Solved> {
        // A row that costs nothing has no effect, and the solvers divide by costs.
        let picks: Vec<usize> = (0..self.costs.len()).filter(|&row| self.costs[row] > 0.0).collect();
        if picks.is_empty() {
            let solve = Solve::Primal { steps: Vec::new(), switched: false };
            return Ok((self.column(vec![0.0; self.rows.width()], 0.0), solve));
        }
        if picks.len() < self.costs.len() {
            let (positive, costs) = (&gather(self.positive, &picks), &gather(self.costs, &picks));
            return BinaryProblem { rows: &Subset::new(self.rows, &picks), positive, costs, ..*self }.solve(monitor);
        }
        let tries_dual = matches!(self.solver, Solver::SquaredHingeDual | Solver::HingeDual);
        if tries_dual && let Some(solved) = self.solve_dual(monitor)? {
            return Ok(solved);
        }
        self.solve_primal(tries_dual, monitor)
    }

    fn rarer_class_size(&self) -> usize {
        let positives = self.positive.iter().filter(|&&y| y).count();
        positives.min(self.positive.len() - positives)
    }

    fn bias_term(&self) -> Bias {
        if self.free_bias && self.rarer_class_size() > 0 {
            Bias::Free
        } else {
            Bias::Feature(self.bias.unwrap_or(0.0) as f32)
        }
    }

    /// LIBLINEAR keeps the offset as the weight of its constant feature.
    fn column(&self, mut weights: Vec<f64>, offset: f64) -> Vec<f64> {
        weights.extend(self.bias.map(|feature| if feature > 0.0 { offset / feature } else { 0.0 }));
        weights
    }

    /// `None` if it is too slow, and the primal can take over.
    fn solve_dual(&self, monitor: Monitor<'_>) -> Result<Option<Solved>> {
        let can_switch = self.solver == Solver::SquaredHingeDual;
        let lift = Linear::new(self.rows.width());
        let mut problem = Problem::new(self.rows, &lift, self.positive, self.costs);
        problem.loss = self.solver.hinge();
        problem.bias = self.bias_term();
        problem.tolerance = (self.epsilon / DUAL_STRICTNESS).max(MIN_GAP);
        problem.max_passes = if can_switch { PASSES_BEFORE_SWITCHING } else { DEFAULT_MAX_PASSES };
        let solution = problem.solve(monitor)?;
        let report = solution.report;
        if can_switch && !report.converged {
            return Ok(None);
        }
        let solve = Solve::Dual {
            passes: report.passes,
            objective: -report.objective * (1.0 - report.gap.unwrap_or(0.0)),
            converged: report.converged,
            support_vectors: Some(solution.dual.iter().filter(|alpha| **alpha > 0.0).count()),
        };
        let weights = solution.weights.iter().map(|&weight| weight.into()).collect();
        Ok(Some((self.column(weights, solution.bias.into()), solve)))
    }

    fn solve_primal(&self, switched: bool, monitor: Monitor<'_>) -> Result<Solved> {
        let loss = if self.solver.is_logistic() { SmoothLoss::Logistic } else { SmoothLoss::SquaredHinge };
        let epsilon = if self.solver.is_primal() { self.epsilon } else { self.epsilon / DUAL_STRICTNESS };
        let mut problem = Smooth::new(self.rows, self.positive, self.costs, loss);
        problem.bias = self.bias_term();
        problem.tolerance = epsilon * self.rarer_class_size().max(1) as f64 / self.rows.len() as f64;
        let (weights, offset, steps) = problem.solve(monitor)?;
        let solve = match steps.last() {
            Some(last) if self.solver == Solver::LogisticDual => {
                // At the optimum, the dual's value is the primal's negated, plus Σ C·ln C.
                let constant: f64 = self.costs.iter().map(|&c| f64::from(c) * f64::from(c).ln()).sum();
                let objective = constant - last.objective;
                Solve::Dual { passes: steps.len() as f64, objective, converged: true, support_vectors: None }
            }
            _ => Solve::Primal { steps, switched },
        };
        Ok((self.column(weights, offset), solve))
    }
}
