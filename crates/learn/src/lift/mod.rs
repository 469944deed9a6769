//! Lifts: the maps φ under which a cone, or any other shape, becomes a linear classifier.
//!
//! Every model scores `w·φ(x) + b`, higher for a better fit. The cones' lifts are the paper's, negated, so that their
//! weights are the paper's `w` and `γ` as they stand.

mod additive;
mod cones;
mod linear;
pub(crate) mod oriented;

pub use additive::Additive;
pub use cones::{ExtendedCone, Norm, NormCone};
pub use linear::Linear;
pub use oriented::Frame;

use crate::{Row, kernels};

/// A map φ that is never stored: solvers see it only through these operations.
///
/// Implement it for a norm or convex function of your own and hand it to [`Problem`](crate::solver::Problem).
pub trait Lift: Sync {
    /// The length of φ(x), which is the number of weights.
    fn dim(&self) -> usize;

    /// `w·φ(x)`.
    fn dot(&self, x: Row<'_>, w: &[f32]) -> f32;

    /// `w += scale·φ(x)`.
    fn add(&self, x: Row<'_>, scale: f32, w: &mut [f32]);

    /// `‖φ(x)‖²`.
    fn squared_norm(&self, x: Row<'_>) -> f32;

    /// A constant part of φ that the three operations above leave out *for sparse rows*, so that they only touch the
    /// stored entries. Solvers and [`Lift::sparse_shift`] put it back.
    fn omitted(&self) -> Option<Vec<f32>> {
        None
    }

    /// What to add to [`Lift::dot`] of a sparse row to get the whole `w·φ(x)`.
    fn sparse_shift(&self, w: &[f32]) -> f32 {
        self.omitted().map_or(0.0, |omitted| kernels::dot(&omitted, w))
    }

    /// Whether the weights must stay in a convex set, onto which [`Lift::project`] projects.
    fn is_constrained(&self) -> bool {
        false
    }

    /// Moves `w` to the nearest allowed weights in the Euclidean sense.
    fn project(&self, _w: &mut [f32]) {}

    /// The position of a feature that may vary far more than all the others together.
    fn outsize_feature(&self) -> Option<usize> {
        None
    }
}
