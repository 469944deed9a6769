//! What training leaves for one class: a function from a row to a score.

use super::scaling::scale_row;
use crate::baselines::{Slab, kernel::Machine};
use crate::lift::oriented::{Frame, Scratch, block_rows};
use crate::lift::{Additive, ExtendedCone, Lift, Linear, NormCone};
use crate::{Monitor, Result, Row, Rows};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// One of the lifts that a model file can hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StoredLift {
    Linear(Linear),
    NormCone(NormCone),
    ExtendedCone(ExtendedCone),
    Additive(Additive),
}

impl StoredLift {
    pub fn get(&self) -> &dyn Lift {
        match self {
            StoredLift::Linear(lift) => lift,
            StoredLift::NormCone(lift) => lift,
            StoredLift::ExtendedCone(lift) => lift,
            StoredLift::Additive(lift) => lift,
        }
    }
}

/// `w·φ(x) + b`, or its distance inside a slab.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Lifted {
    pub lift: StoredLift,
    #[serde(with = "crate::tensor")]
    pub weights: Vec<f32>,
    pub bias: f32,
    /// What sparse rows add to the bias.
    pub sparse_shift: f32,
    pub slab: Option<Slab>,
}

/// One member of a union of oriented cones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrientedCone {
    /// Shared by the cones along a path of C.
    pub frame: std::sync::Arc<Frame>,
    #[serde(with = "crate::tensor")]
    pub weights: Vec<f32>,
    pub bias: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scorer {
    Lifted(Lifted),
    /// The best score among the cones.
    Cones(Vec<OrientedCone>),
    Kernel(Machine),
}

impl Scorer {
    pub fn lifted(lift: StoredLift, weights: Vec<f32>, bias: f32, slab: Option<Slab>) -> Self {
        Scorer::Lifted(Lifted { sparse_shift: lift.get().sparse_shift(&weights), lift, weights, bias, slab })
    }

    /// The same scorer with no constant added, as a ranker has it.
    pub fn without_bias(mut self) -> Self {
        if let Scorer::Lifted(lifted) = &mut self {
            lifted.bias = 0.0;
        }
        self
    }

    /// A linear scorer with the opposite sign.
    pub fn negated(mut self) -> Self {
        if let Scorer::Lifted(Lifted { weights, bias, sparse_shift, .. }) = &mut self {
            weights.iter_mut().chain([bias, sparse_shift]).for_each(|value| *value = -*value);
        }
        self
    }

    /// Raises each of `best` to the score of its row.
    fn raise(&self, rows: &[Row<'_>], best: &mut [f32], scratch: &mut Scratch) {
        let mut each = |score: &mut dyn FnMut(Row<'_>) -> f32| {
            // A row so far out that the sums overflow fits nothing.
            let finite = rows.iter().map(|&x| Some(score(x)).filter(|score| score.is_finite()).unwrap_or(f32::MIN));
            best.iter_mut().zip(finite).for_each(|(best, score)| *best = best.max(score));
        };
        match self {
            Scorer::Lifted(Lifted { lift, weights, bias, sparse_shift, slab }) => each(&mut |x| {
                let value =
                    lift.get().dot(x, weights) + bias + if matches!(x, Row::Sparse(..)) { *sparse_shift } else { 0.0 };
                slab.map_or(value, |slab| slab.score(value))
            }),
            Scorer::Cones(cones) => {
                for cone in cones {
                    let scores = cone.frame.scores(rows, &cone.weights, scratch).iter().map(|score| score + cone.bias);
                    best.iter_mut()
                        .zip(scores)
                        .filter(|(_, score)| score.is_finite())
                        .for_each(|(best, score)| *best = best.max(score));
                }
            }
            Scorer::Kernel(machine) => each(&mut |x| machine.score(x)),
        }
    }

    /// Whether the rows that score at least `threshold` provably lie in a bounded region.
    pub fn is_bounded(&self, threshold: f32) -> bool {
        match self {
            Scorer::Lifted(Lifted { lift: StoredLift::ExtendedCone(cone), weights, .. }) => cone.is_bounded(weights),
            Scorer::Lifted(Lifted { lift: StoredLift::NormCone(cone), weights, .. }) => cone.is_bounded(weights),
            Scorer::Lifted(_) => false,
            Scorer::Cones(cones) => cones
                .iter()
                .all(|cone| cone.weights.iter().all(|w| *w >= 0.0) && cone.weights[cone.frame.distance_at()] > 0.0),
            Scorer::Kernel(machine) => machine.is_bounded(threshold),
        }
    }

    pub fn cones(&self) -> usize {
        match self {
            Scorer::Cones(cones) => cones.len(),
            Scorer::Lifted(Lifted { lift: StoredLift::ExtendedCone(_) | StoredLift::NormCone(_), .. }) => 1,
            _ => 0,
        }
    }

    /// Whether a stored scorer is whole and takes rows of this width.
    pub fn fits(&self, width: usize) -> bool {
        match self {
            Scorer::Lifted(Lifted { lift, weights, .. }) => {
                let takes = match lift {
                    StoredLift::Linear(lift) => lift.fits(width),
                    StoredLift::NormCone(lift) => lift.vertex().len() == width,
                    StoredLift::ExtendedCone(lift) => lift.vertex().len() == width,
                    StoredLift::Additive(lift) => lift.fits(width),
                };
                takes && weights.len() == lift.get().dim()
            }
            Scorer::Cones(cones) => {
                cones.iter().all(|cone| cone.frame.fits(width) && cone.weights.len() == cone.frame.dim())
            }
            Scorer::Kernel(machine) => machine.fits(width),
        }
    }
}

/// Every scorer's score for every row, one row after another, with the columns multiplied by `factors` if there are any.
///
/// Rows go in blocks, so that each cone's axes stay in the nearest cache while a whole block passes through them.
pub fn score_rows(scorers: &[&Scorer], rows: &dyn Rows, factors: &[f32], monitor: Monitor<'_>) -> Result<Vec<f32>> {
    let size = block_rows(rows.width());
    let (k, mut scores) = (scorers.len(), vec![0.0; rows.len() * scorers.len()]);
    scores.par_chunks_mut(size * k).enumerate().try_for_each(|(block, scores)| {
        let (mut buffers, mut scratch) = (vec![(Vec::new(), Vec::new()); scores.len() / k], Scratch::default());
        let numbered = buffers.iter_mut().zip(block * size..);
        let block: Vec<Row<'_>> =
            numbered.map(|((read, scaled), i)| scale_row(rows.row(i, read), factors, scaled)).collect();
        for (column, scorer) in scorers.iter().enumerate() {
            let mut best = vec![f32::MIN; size];
            scorer.raise(&block, &mut best, &mut scratch);
            scores.chunks_mut(k).zip(best).for_each(|(row, best)| row[column] = best);
        }
        monitor.check()
    })?;
    Ok(scores)
}
