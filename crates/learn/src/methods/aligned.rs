//! The paper's cones, which are aligned with the features: EPCC, PCC and the ellipsoid, by its program (3).

use super::AnyLift;
use super::binary::{Binary, Fitted, Path};
use super::definition::{Definition, JointPart, Setting};
use super::params::{ClassifierParams, Vertex};
use super::refine::{Placed, Slopes};
use super::scorer::Scorer;
use crate::lift::{ExtendedCone, Lift, Norm, NormCone};
use crate::solver::{Problem, Solution};
use crate::{Result, kernels};

/// What a compact cone's floor adds to the loss of a row at a typical distance: enough to close the cone, and too
/// little to move its boundary.
const LOSS_FROM_FLOOR: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aligned {
    Epcc,
    Pcc,
    Ellipsoid,
}

impl Aligned {
    fn lift(self, vertex: Vec<f32>, floor: Option<f32>) -> AnyLift {
        match self {
            Aligned::Epcc => AnyLift::ExtendedCone(ExtendedCone::new(vertex, floor)),
            Aligned::Pcc => AnyLift::NormCone(NormCone::new(Norm::L1, vertex, floor)),
            Aligned::Ellipsoid => AnyLift::NormCone(NormCone::new(Norm::L2, vertex, floor)),
        }
    }

    /// The cone at `vertex`, with a floor under its slopes if it is to be compact.
    pub fn lift_for(self, binary: &Binary<'_>, vertex: &[f32]) -> AnyLift {
        let terms = if self == Aligned::Ellipsoid { 1.0 } else { binary.rows.width() as f64 };
        let floor = (LOSS_FROM_FLOOR / (binary.spread * terms).sqrt()) as f32;
        self.lift(vertex.to_vec(), binary.params.compact.then_some(floor))
    }

    fn slopes(self, weights_after_tilt: &[f32]) -> Slopes<'_> {
        match self {
            Aligned::Epcc => Slopes::OfEachFeature(weights_after_tilt),
            Aligned::Pcc => Slopes::Shared(weights_after_tilt[0]),
            Aligned::Ellipsoid => Slopes::Round(weights_after_tilt[0]),
        }
    }

    /// Fits a cone at `vertex` from the multipliers `start`, and refines the vertex if that is asked for. Also gives
    /// the multipliers that it ends with.
    pub fn fit_one(
        self,
        binary: &Binary<'_>,
        vertex: &[f32],
        start: Option<&[f32]>,
        solve: impl Fn(&dyn Lift, Option<&[f32]>) -> Result<Solution>,
    ) -> Result<(Fitted, Vec<f32>)> {
        let solve_at = |vertex: Vec<f32>, start: Option<&[f32]>| -> Result<_> {
            let solution = solve(self.lift_for(binary, &vertex).get(), start)?;
            Ok(Placed { place: vertex, solution })
        };
        let moved = |Placed { place: vertex, solution }: &Placed<Vec<f32>>, reach: f32| {
            let slopes = self.slopes(&solution.weights[vertex.len()..]);
            let mut moved = binary.vertex_step(vertex, &solution.dual, slopes, reach);
            kernels::add(vertex, 1.0, &mut moved);
            solve_at(moved, Some(&solution.dual))
        };
        let Placed { place: vertex, solution } = binary.refine(solve_at(vertex.to_vec(), start)?, moved)?;
        let scorer = Scorer::lifted(self.lift_for(binary, &vertex), solution.weights, solution.bias);
        Ok((Fitted { scorer, report: solution.report }, solution.dual))
    }
}

impl Definition for Aligned {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let vertex = binary.own_vertex();
        let mut path = Path::new();
        let mut last_dual = None;
        for &c in cs {
            let costs = binary.costs(c);
            let solve = |lift: &dyn Lift, start: Option<&[f32]>| {
                Problem { start, ..binary.problem(lift, &costs) }.solve(binary.monitor)
            };
            let (fitted, dual) = self.fit_one(binary, &vertex, last_dual.as_deref(), solve)?;
            path.push(fitted);
            last_dual = Some(dual);
        }
        Ok(path)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::Compact, Setting::Vertex, Setting::Costs, Setting::SquaredHinge, Setting::CForEachSide]
    }

    fn sees_only_distances(&self, params: &ClassifierParams) -> bool {
        *self == Aligned::Ellipsoid && params.vertex != Vertex::Median
    }

    fn joint_parts(&self, binary: &Binary<'_>) -> Result<Vec<JointPart>> {
        Ok(JointPart::only(self.lift_for(binary, &binary.own_vertex()), binary))
    }

    fn sharded_lift(&self, mean: &[f32]) -> Option<AnyLift> {
        Some(self.lift(mean.to_vec(), None))
    }
}
