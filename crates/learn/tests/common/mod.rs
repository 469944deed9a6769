//! Seeded data, and an interior-point solver that shares nothing with ours.
#![allow(dead_code)]

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};
use polycone_learn::MatrixBuilder;
use polycone_learn::{Labels, Matrix, Row};

pub fn normal(rng: &mut fastrand::Rng) -> f32 {
    (0..12).map(|_| rng.f32()).sum::<f32>() - 6.0
}

/// `each` rows round each of `classes` centres that lie `apart` from the origin; about a third of the values are zero.
pub fn blobs(classes: usize, each: usize, width: usize, apart: f32, seed: u64) -> (Vec<Vec<f32>>, Labels) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let centre = |class: usize, j: usize| if j % classes == class { apart } else { 0.0 };
    let mut value =
        |class, j| if centre(class, j) == 0.0 && rng.f32() < 0.4 { 0.0 } else { centre(class, j) + normal(&mut rng) };
    let rows = (0..classes * each).map(|i| (0..width).map(|j| value(i % classes, j)).collect()).collect();
    (rows, (0..classes * each).map(|i| (i % classes).to_string()).collect())
}

pub fn matrix(rows: &[Vec<f32>], sparse: bool) -> Matrix<'static> {
    let mut builder = MatrixBuilder::default();
    for row in rows {
        let (columns, values): (Vec<u32>, Vec<f32>) =
            (0..).zip(row.iter().copied()).filter(|entry| entry.1 != 0.0).unzip();
        builder.push(if sparse { Row::Sparse(&columns, &values) } else { Row::Dense(row) });
    }
    builder.finish(rows[0].len()).unwrap()
}

/// Minimise `Σ ½·squareⱼ·zⱼ² + linearⱼ·zⱼ` under linear and second-order constraints.
#[derive(Default)]
pub struct Program {
    square: Vec<f64>,
    linear: Vec<f64>,
    rows: Vec<(Vec<(usize, f64)>, f64)>,
    cones: Vec<SupportedConeT<f64>>,
}

impl Program {
    pub fn variable(&mut self, square: f64, linear: f64) -> usize {
        self.square.push(square);
        self.linear.push(linear);
        self.square.len() - 1
    }

    /// `Σ coefficient·z ≥ least`.
    pub fn at_least(&mut self, terms: impl IntoIterator<Item = (usize, f64)>, least: f64) {
        self.rows.push((terms.into_iter().collect(), least));
        self.cones.push(SupportedConeT::NonnegativeConeT(1));
    }

    /// `z[top] − floor ≥ ‖z[rest]‖₂`.
    pub fn above_norm(&mut self, top: usize, floor: f64, rest: std::ops::Range<usize>) {
        self.cones.push(SupportedConeT::SecondOrderConeT(rest.len() + 1));
        self.rows.push((vec![(top, 1.0)], floor));
        self.rows.extend(rest.map(|j| (vec![(j, 1.0)], 0.0)));
    }

    /// Pays `square·ξ²/2 + linear·ξ` for the `ξ` by which `Σ coefficient·z` falls short of `least`.
    pub fn softly(&mut self, terms: impl IntoIterator<Item = (usize, f64)>, least: f64, square: f64, linear: f64) {
        let slack = self.variable(square, linear);
        self.at_least(terms.into_iter().chain([(slack, 1.0)]), least);
        self.at_least([(slack, 1.0)], 0.0);
    }

    /// The minimum and where it is; `None` if there is none.
    pub fn minimum(&self) -> Option<(f64, Vec<f64>)> {
        let n = self.square.len();
        let p = CscMatrix::new_from_triplets(n, n, (0..n).collect(), (0..n).collect(), self.square.clone());
        let entries =
            || self.rows.iter().enumerate().flat_map(|(i, row)| row.0.iter().map(move |&(j, value)| (i, j, -value)));
        let i = entries().map(|e| e.0).collect();
        let j = entries().map(|e| e.1).collect();
        let values = entries().map(|e| e.2).collect();
        let a = CscMatrix::new_from_triplets(self.rows.len(), n, i, j, values);
        let b: Vec<f64> = self.rows.iter().map(|row| -row.1).collect();
        let settings = DefaultSettings {
            verbose: false,
            tol_gap_abs: 1e-7,
            tol_gap_rel: 1e-7,
            tol_feas: 1e-7,
            ..Default::default()
        };
        let mut solver = DefaultSolver::new(&p, &self.linear, &a, &b, &self.cones, settings).unwrap();
        solver.solve();
        match solver.solution.status {
            SolverStatus::Solved | SolverStatus::AlmostSolved => Some((solver.solution.obj_val, solver.solution.x)),
            SolverStatus::DualInfeasible => None,
            other => panic!("the reference solver ended with {other:?}"),
        }
    }
}
