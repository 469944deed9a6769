//! One-class EPCC, by the paper's program (4).

use super::aligned::Aligned;
use super::binary::{Binary, DEFAULT_NU, Path};
use super::data::Data;
use super::definition::{CRange, Definition, Setting};
use super::params::ClassifierParams;
use crate::Result;
use crate::lift::Lift;
use crate::solver::Problem;
use crate::solver::one_class::{self, OneClass};

/// The stochastic solver has no test for convergence, so it runs for all of its epochs.
const MAX_EPOCHS: usize = 300;
/// A tight cone, and a loose one.
const NU_CANDIDATES: [f64; 2] = [DEFAULT_NU, 0.5];

pub(super) struct OcEpcc;

/// The paper's `s`. It belongs to the first vertex, so that a refined one is judged by the same objective.
fn rewards(binary: &Binary<'_>, vertex: &[f32]) -> Vec<f32> {
    if let Some(reward) = binary.params.reward {
        return vec![reward as f32; vertex.len()];
    }
    let lift = Aligned::Epcc.lift_for(binary, vertex);
    let problem = binary.problem(lift.get(), binary.weights);
    one_class::rewards(&problem, vertex.len(), binary.params.nu.unwrap_or(DEFAULT_NU))
}

impl Definition for OcEpcc {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let params = binary.params;
        let vertex = binary.own_vertex();
        let rewards = rewards(binary, &vertex);
        let mut path = Path::new();
        let mut last: Option<(f64, Vec<f32>)> = None;
        for &c in cs {
            let solve = |lift: &dyn Lift, start: Option<&[f32]>| {
                let base = Problem { start, ..binary.problem(lift, binary.weights) };
                let program = OneClass { base, lambda: 1.0 / c, rewards: &rewards, ridge: params.ridge };
                if params.stochastic {
                    program.solve_stochastic(params.max_passes.min(MAX_EPOCHS), binary.monitor)
                } else {
                    program.solve(binary.monitor)
                }
            };
            // Most multipliers sit at their bound, which is in proportion to C.
            let start: Option<Vec<f32>> =
                last.map(|(last_c, dual)| dual.iter().map(|alpha| alpha * (c / last_c) as f32).collect());
            let (fitted, dual) = Aligned::Epcc.fit_one(binary, &vertex, start.as_deref(), solve)?;
            path.push(fitted);
            last = Some((c, dual));
        }
        Ok(path)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::Compact, Setting::Vertex, Setting::Nu, Setting::OneClassProgram]
    }

    fn learns_from_one_class(&self) -> bool {
        true
    }

    /// It stops low. A weaker ridge tells known classes apart better, which is all that folds can see, but lets
    /// unknown ones in.
    fn c_range(&self, _: &ClassifierParams, data: &Data<'_>) -> CRange {
        CRange { steps: &[0.3, 1.0, 3.0, 10.0], unit: 1.0 / data.spread(), preferred: 2 }
    }

    fn has_open_setting(&self, params: &ClassifierParams) -> bool {
        params.nu.is_none() && params.reward.is_none()
    }

    fn candidates(&self, params: &ClassifierParams, _: &Data<'_>) -> Vec<ClassifierParams> {
        NU_CANDIDATES.map(|nu| ClassifierParams { nu: Some(nu), ..params.clone() }).to_vec()
    }
}
