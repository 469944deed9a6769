//! The sums from which a ridge regression is solved. Those of several folds add up.

use crate::linalg::{self, Cholesky};
use crate::{Error, Result, kernels};

/// The last value of a row is the constant, which bears only this share of the penalty.
const CONSTANT_SHARE: f32 = 1e-3;

pub struct NormalEquations {
    dim: usize,
    outputs: usize,
    /// The upper triangle of `Σ w·x·xᵀ`: `[dim, dim]`.
    gram: Vec<f32>,
    /// `Σ w·y·xᵀ`: `[outputs, dim]`.
    moments: Vec<f32>,
    /// `Σ w`.
    weight: f64,
}

impl NormalEquations {
    pub fn new(dim: usize, outputs: usize) -> Self {
        Self { dim, outputs, gram: vec![0.0; dim * dim], moments: vec![0.0; outputs * dim], weight: 0.0 }
    }

    pub fn add(&mut self, mut rows: Vec<f32>, mut targets: Vec<f32>, weights: &[f32]) {
        let Self { dim, outputs, .. } = *self;
        for ((row, targets), &weight) in rows.chunks_mut(dim).zip(targets.chunks_mut(outputs)).zip(weights) {
            let root = weight.sqrt();
            row.iter_mut().for_each(|value| *value *= root);
            targets.iter_mut().for_each(|value| *value *= root);
            self.weight += f64::from(weight);
        }
        linalg::add_gram(&rows, dim, &mut self.gram);
        linalg::add_transposed_product(&targets, &rows, weights.len(), &mut self.moments);
    }

    /// The weights for the rows of all the `parts`: for each value of a row, one for each output.
    pub fn solve(parts: &[&Self], penalty: f32) -> Result<Vec<f32>> {
        let Self { dim, outputs, .. } = *parts[0];
        let weight: f64 = parts.iter().map(|part| part.weight).sum();
        if weight == 0.0 {
            return Ok(vec![0.0; dim * outputs]);
        }
        // The penalty keeps the matrix well conditioned, so single precision is enough.
        let mut gram = vec![0.0; dim * dim];
        let mut moments = vec![0.0; outputs * dim];
        for part in parts {
            kernels::add(&part.gram, 1.0 / weight as f32, &mut gram);
            kernels::add(&part.moments, 1.0 / weight as f32, &mut moments);
        }
        for j in 0..dim {
            gram[j * dim + j] += penalty * if j + 1 == dim { CONSTANT_SHARE } else { 1.0 };
        }
        let factor =
            Cholesky::new(gram, dim).ok_or_else(|| Error::Data("a regression's values are too large".into()))?;
        moments.chunks_mut(dim).for_each(|of_output| factor.solve(of_output));
        Ok(linalg::transposed(&moments, dim))
    }
}
