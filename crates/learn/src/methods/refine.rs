//! Moving a cone's vertex for as long as the objective falls.

use super::binary::Binary;
use super::params::Vertex;
use crate::rows::for_each_row;
use crate::solver::Solution;
use crate::{Result, kernels};

/// Each try costs a solve, and the later ones gain little.
const TRIES: usize = 10;
/// The first move's length, as a share of the class's radius.
const FIRST_REACH: f32 = 0.25;
/// Stands for a length of zero.
const MIN_LENGTH: f32 = 1e-30;

/// A solution, with where its cone stood.
pub(super) struct Placed<T> {
    pub place: T,
    pub solution: Solution,
}

/// How a cone's score falls away from its vertex.
#[derive(Clone, Copy)]
pub(super) enum Slopes<'a> {
    /// By this much for each unit of Euclidean distance.
    Round(f32),
    /// By this much for each unit along any feature.
    Shared(f32),
    /// By each feature's own slope.
    OfEachFeature(&'a [f32]),
}

impl Binary<'_> {
    /// Where the vertex is to be refined, tries `moved` with ever shorter reaches. The objective is not convex in the
    /// vertex, so a move is kept only if the objective falls.
    pub(super) fn refine<T>(
        &self,
        mut best: Placed<T>,
        moved: impl Fn(&Placed<T>, f32) -> Result<Placed<T>>,
    ) -> Result<Placed<T>> {
        if self.params.vertex != Vertex::Refined {
            return Ok(best);
        }
        let mut reach = FIRST_REACH * self.spread.sqrt() as f32;
        for _ in 0..TRIES {
            let tried = moved(&best, reach)?;
            if tried.solution.report.objective < best.solution.report.objective {
                best = tried;
            } else {
                reach /= 2.0;
            }
        }
        Ok(best)
    }

    /// A step of length `reach` along `Σ αᵢyᵢ ∂fᵢ/∂c`, in which moving the vertex lowers the optimum fastest. The
    /// tilt's part is left out: with a free bias it cancels.
    pub(super) fn vertex_step(&self, vertex: &[f32], dual: &[f32], slopes: Slopes<'_>, reach: f32) -> Vec<f32> {
        let mut direction = vec![0.0; vertex.len()];
        for_each_row(self.rows, |i, x| {
            if dual[i] <= 0.0 {
                return;
            }
            let mut u = x.to_dense(vertex.len());
            kernels::add(vertex, -1.0, &mut u);
            let distance = kernels::norm(&u);
            let pull = if self.positive[i] { dual[i] } else { -dual[i] };
            for (j, (step, u)) in direction.iter_mut().zip(u).enumerate() {
                let (slope, length) = match slopes {
                    Slopes::Round(slope) => (slope, distance),
                    Slopes::Shared(slope) => (slope, u.abs()),
                    Slopes::OfEachFeature(slopes) => (slopes[j], u.abs()),
                };
                *step += pull * slope * u / length.max(MIN_LENGTH);
            }
        });
        let length = kernels::norm(&direction).max(MIN_LENGTH);
        direction.iter().map(|step| reach * step / length).collect()
    }
}
