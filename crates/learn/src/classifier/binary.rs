//! Fitting one class against the rest, by any method, along a path of rising C.

use super::params::{ClassifierParams, Method, Vertex};
use super::scorer::{Scorer, StoredLift};
use crate::baselines::{self, kernel::Machine};
use crate::lift::{Additive, ExtendedCone, Lift, Linear, Norm, NormCone};
use crate::rows::{Subset, for_each_row, gather, map_rows};
use crate::solver::one_class::{self, OneClass};
use crate::solver::{Problem, Report, Solution};
use crate::{Monitor, Result, Rows, kernels, stats};

/// The reward of the one-class program where nothing chooses it.
pub const DEFAULT_NU: f64 = 0.9;

/// One class's training problem.
#[derive(Clone, Copy)]
pub struct Binary<'a> {
    pub rows: &'a dyn Rows,
    pub positive: &'a [bool],
    pub weights: &'a [f32],
    /// Everything but `c` is settled.
    pub params: &'a ClassifierParams,
    /// The rows' mean squared distance from their class's mean.
    pub spread: f64,
    pub monitor: Monitor<'a>,
}

/// A scorer and its report for each C.
pub type Path = Vec<(Scorer, Report)>;

/// The additive map that `method` uses on rows of this width: five values a feature, or three on very wide rows.
pub fn additive_map(width: usize) -> Additive {
    Additive::new(width, if width <= 1000 { 2 } else { 1 })
}

impl Binary<'_> {
    /// For [`Method::Additive`], the rows must already be mapped by [`additive_map`] from `width` columns.
    pub fn fit(&self, cs: &[f64], width: usize) -> Result<Path> {
        let members = self.members();
        let (own, own_weights) = (Subset::new(self.rows, &members), gather(self.weights, &members));
        let mean = || {
            if self.rows.is_sparse() { Linear::new(width) } else { Linear::centred(stats::mean(&own, &own_weights)) }
        };
        match self.params.method() {
            Method::Cone => self.fit_cones(cs),
            Method::Epcc | Method::Pcc | Method::Ellipsoid | Method::OcEpcc => {
                self.fit_aligned(self.vertex(&own, &own_weights), cs)
            }

            Method::Svm | Method::OneVsSet | Method::Bfhc => self.fit_linear(&mean(), StoredLift::Linear, cs),
            Method::Additive => {
                self.fit_linear(&Linear::new(self.rows.width()), |_| StoredLift::Additive(additive_map(width)), cs)
            }
            Method::Ksvm | Method::Svdd => {
                let costs: Vec<Vec<f32>> = cs.iter().map(|&c| self.costs(c)).collect();
                let kernel = (self.params.kernel(), self.params.gamma.unwrap_or(1.0) as f32);
                let (lift, sphere) = (Linear::new(width), self.params.method() == Method::Svdd);
                let machines = Machine::fit(&self.problem(&lift, self.weights), &costs, kernel, sphere, self.monitor)?;
                Ok(machines.into_iter().map(|(machine, report)| (Scorer::Kernel(machine), report)).collect())
            }
            Method::Gepsvm => {
                let centre = stats::mean(&own, &own_weights);
                let fit = |c: &f64| {
                    let (w, b, slab, report) =
                        baselines::gepsvm(self.rows, &centre, self.positive, self.weights, 1.0 / c, self.monitor)?;
                    Ok((Scorer::lifted(StoredLift::Linear(Linear::centred(centre.clone())), w, b, Some(slab)), report))
                };
                cs.iter().map(fit).collect()
            }
        }
    }

    pub fn members(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&i| self.positive[i]).collect()
    }

    pub fn vertex(&self, rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
        match self.params.vertex {
            Vertex::Mean | Vertex::Refined => stats::mean(rows, weights),
            Vertex::Median => stats::median(rows, weights),
            Vertex::Medoid => stats::medoid(rows, weights),
        }
    }

    pub fn costs(&self, c: f64) -> Vec<f32> {
        let sides = [self.params.c_negative, self.params.c_positive].map(|side| side.unwrap_or(c) as f32);
        self.positive.iter().zip(self.weights).map(|(&y, weight)| sides[usize::from(y)] * weight).collect()
    }

    pub fn problem<'a>(&'a self, lift: &'a dyn Lift, costs: &'a [f32]) -> Problem<'a> {
        let ClassifierParams { tolerance, max_passes, seed, .. } = *self.params;
        Problem {
            loss: self.params.loss(),
            tolerance,
            max_passes,
            seed,
            ..Problem::new(self.rows, lift, self.positive, costs)
        }
    }

    fn fit_linear(&self, lift: &Linear, store: impl Fn(Linear) -> StoredLift, cs: &[f64]) -> Result<Path> {
        let mut dual = None;
        let fit = |&c: &f64| {
            let costs = self.costs(c);
            let problem = Problem { start: dual.as_deref(), ..self.problem(lift, &costs) };
            let (solution, mut slab) = match self.params.method() {
                Method::Bfhc => {
                    baselines::best_fitting_hyperplane(&problem, self.monitor).map(|(fit, slab)| (fit, Some(slab)))?
                }
                _ => (problem.solve(self.monitor)?, None),
            };
            if self.params.method() == Method::OneVsSet {
                let scores = map_rows(self.rows, |_, x| lift.dot(x, &solution.weights) + solution.bias);
                slab = Some(baselines::one_vs_set(&scores, self.positive, self.weights));
            }
            dual = Some(solution.dual);
            Ok((Scorer::lifted(store(lift.clone()), solution.weights, solution.bias, slab), solution.report))
        };
        cs.iter().map(fit).collect()
    }

    /// The least excess of slope over tilt in a compact cone: at a typical row's distance it adds about 0.01 to the loss.
    fn floor(&self) -> Option<f32> {
        let terms = if self.params.method() == Method::Ellipsoid { 1.0 } else { self.rows.width() as f64 };
        self.params.compact.then(|| (0.01 / (self.spread * terms).sqrt()) as f32)
    }

    fn aligned_cone(&self, vertex: Vec<f32>) -> StoredLift {
        match self.params.method() {
            Method::Pcc => StoredLift::NormCone(NormCone::new(Norm::L1, vertex, self.floor())),
            Method::Ellipsoid => StoredLift::NormCone(NormCone::new(Norm::L2, vertex, self.floor())),
            _ => StoredLift::ExtendedCone(ExtendedCone::new(vertex, self.floor())),
        }
    }

    /// The lift of a method that has a fixed one. Additive rows must already be mapped.
    pub fn lift(&self) -> StoredLift {
        let members = self.members();
        match self.params.method() {
            Method::Svm | Method::Additive => StoredLift::Linear(Linear::new(self.rows.width())),
            _ => self.aligned_cone(self.vertex(&Subset::new(self.rows, &members), &gather(self.weights, &members))),
        }
    }

    /// Where the vertex is to be refined, tries `moved` with ever shorter reaches. The objective is not convex in the vertex,
    /// so a move is kept only if the objective falls.
    pub fn refine<T>(
        &self,
        mut best: (Solution, T),
        moved: impl Fn(&T, &Solution, f32) -> Result<(Solution, T)>,
    ) -> Result<(Solution, T)> {
        let mut reach = 0.25 * self.spread.sqrt() as f32;
        for _ in 0..if self.params.vertex == Vertex::Refined { 10 } else { 0 } {
            let tried = moved(&best.1, &best.0, reach)?;
            if tried.0.report.objective < best.0.report.objective { best = tried } else { reach /= 2.0 }
        }
        Ok(best)
    }

    /// A step of length `reach` along `Σ αᵢyᵢ ∂fᵢ/∂c`, in which moving the vertex lowers the optimum fastest. The tilt's part
    /// is left out: with a free bias it cancels. Without `slopes` the cone is taken to be round.
    pub fn vertex_step(&self, vertex: &[f32], dual: &[f32], slopes: Option<&[f32]>, reach: f32) -> Vec<f32> {
        let (d, mut direction) = (vertex.len(), vec![0.0; vertex.len()]);
        for_each_row(self.rows, |i, x| {
            if dual[i] > 0.0 {
                let mut u = x.to_dense(d);
                kernels::add(vertex, -1.0, &mut u);
                let round = (slopes.is_none() || self.params.method() == Method::Ellipsoid)
                    .then(|| kernels::dot(&u, &u).sqrt());
                let (pull, slopes) = (if self.positive[i] { dual[i] } else { -dual[i] }, slopes.unwrap_or(&[1.0]));
                for j in 0..d {
                    direction[j] += pull * slopes[j % slopes.len()] * u[j] / round.unwrap_or(u[j].abs()).max(1e-30);
                }
            }
        });
        let length = kernels::dot(&direction, &direction).sqrt().max(1e-30);
        direction.iter().map(|step| reach * step / length).collect()
    }

    /// One of the paper's cones, by program (3) or, for `oc-epcc`, by (4).
    fn fit_aligned(&self, vertex: Vec<f32>, cs: &[f64]) -> Result<Path> {
        let (d, one_class) = (vertex.len(), self.params.method() == Method::OcEpcc);
        // The rewards belong to the first vertex, so that a refined one is judged by the same objective.
        let rewards = match self.params.reward {
            _ if !one_class => Vec::new(),
            Some(reward) => vec![reward as f32; d],
            None => one_class::rewards(
                &self.problem(self.aligned_cone(vertex.clone()).get(), self.weights),
                d,
                self.params.nu.unwrap_or(DEFAULT_NU),
            ),
        };
        let mut last: Option<(f64, Vec<f32>)> = None;
        let fit = |&c: &f64| {
            let costs = if one_class { self.weights.to_vec() } else { self.costs(c) };
            let solve = |vertex: Vec<f32>, start: Option<&[f32]>| {
                let lift = self.aligned_cone(vertex.clone());
                let base = Problem { start, ..self.problem(lift.get(), &costs) };
                let program = OneClass { base, lambda: 1.0 / c, rewards: &rewards, ridge: self.params.ridge };
                let solution = match (one_class, self.params.stochastic) {
                    (false, _) => base.solve(self.monitor),
                    (true, false) => program.solve(self.monitor),
                    (true, true) => program.solve_stochastic(self.params.max_passes.min(300), self.monitor),
                };
                Ok((solution?, vertex))
            };
            // Most of the one-class program's multipliers sit at their bound, which is in proportion to C.
            let growth = |before: f64| if one_class { (c / before) as f32 } else { 1.0 };
            let start =
                last.take().map(|(before, dual)| dual.iter().map(|alpha| alpha * growth(before)).collect::<Vec<_>>());
            let moved = |vertex: &Vec<f32>, solution: &Solution, reach: f32| {
                let mut moved = self.vertex_step(vertex, &solution.dual, Some(&solution.weights[d..]), reach);
                kernels::add(vertex, 1.0, &mut moved);
                solve(moved, Some(&solution.dual))
            };
            let (solution, vertex) = self.refine(solve(vertex.clone(), start.as_deref())?, moved)?;
            last = Some((c, solution.dual));
            Ok((Scorer::lifted(self.aligned_cone(vertex), solution.weights, solution.bias, None), solution.report))
        };
        cs.iter().map(fit).collect()
    }
}
