//! The sums from which a ridge regression is solved. Those of several folds add up.

use crate::{Error, Result};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};

/// The last value of a row is the constant, which bears only this share of the penalty.
const CONSTANT_SHARE: f32 = 1e-3;

pub struct NormalEquations {
    /// The lower triangle of `Σ w·x·xᵀ`.
    gram: Mat<f32>,
    /// `Σ w·x·yᵀ`.
    moments: Mat<f32>,
    /// `Σ w`.
    weight: f64,
}

impl NormalEquations {
    pub fn new(dim: usize, outputs: usize) -> Self {
        Self { gram: Mat::zeros(dim, dim), moments: Mat::zeros(dim, outputs), weight: 0.0 }
    }

    pub fn add(&mut self, mut rows: Vec<f32>, mut targets: Vec<f32>, weights: &[f32]) {
        let (dim, outputs) = self.moments.shape();
        for ((row, targets), &weight) in rows.chunks_mut(dim).zip(targets.chunks_mut(outputs)).zip(weights) {
            let root = weight.sqrt();
            row.iter_mut().for_each(|value| *value *= root);
            targets.iter_mut().for_each(|value| *value *= root);
            self.weight += f64::from(weight);
        }
        let x = MatRef::from_row_major_slice(&rows, weights.len(), dim);
        let y = MatRef::from_row_major_slice(&targets, weights.len(), outputs);
        let whole = BlockStructure::Rectangular;
        let lower = BlockStructure::TriangularLower;
        triangular::matmul(&mut self.gram, lower, Accum::Add, x.transpose(), whole, x, whole, 1.0, Par::Seq);
        faer::linalg::matmul::matmul(&mut self.moments, Accum::Add, x.transpose(), y, 1.0, Par::Seq);
    }

    /// The weights for the rows of all the `parts`: for each value of a row, one for each output.
    pub fn solve(parts: &[&Self], penalty: f32) -> Result<Vec<f32>> {
        let (dim, outputs) = parts[0].moments.shape();
        let weight: f64 = parts.iter().map(|part| part.weight).sum();
        if weight == 0.0 {
            return Ok(vec![0.0; dim * outputs]);
        }
        // The penalty keeps the matrix well conditioned, so single precision is enough.
        let mean = |entry: &dyn Fn(&Self) -> f32| parts.iter().map(|part| entry(part)).sum::<f32>() / weight as f32;
        let mut gram = Mat::from_fn(dim, dim, |j, k| if j < k { 0.0 } else { mean(&|part| part.gram[(j, k)]) });
        for j in 0..dim {
            gram[(j, j)] += penalty * if j + 1 == dim { CONSTANT_SHARE } else { 1.0 };
        }
        let moments = Mat::from_fn(dim, outputs, |j, k| mean(&|part| part.moments[(j, k)]));
        let factor = gram.llt(Side::Lower).map_err(|_| Error::Data("a regression's values are too large".into()))?;
        let weights = factor.solve(moments.as_ref());
        Ok((0..dim * outputs).map(|at| weights[(at / outputs, at % outputs)]).collect())
    }
}
