//! The kernel SVM, and support vector data description.

use super::binary::{Binary, Fitted, Path};
use super::data::Data;
use super::definition::{CRange, Definition, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use crate::baselines::{Design, Kernel, Machine};
use crate::lift::Linear;
use crate::{Result, stats};

/// The usual `γ` times the spread. Two rows of a class then have a Gaussian kernel of about a quarter.
const DEFAULT_GAMMA: f64 = 0.7;
/// Multiples of that to try.
const GAMMA_STEPS: [f64; 3] = [1.0, 0.25, 3.0];
/// A kernel SVM takes time quadratic in the rows.
const MAX_SEARCH_ROWS: usize = 3000;

fn fit(binary: &Binary<'_>, cs: &[f64], kernel: Kernel, sphere: bool) -> Result<Path> {
    let design = Design { kernel, gamma: binary.params.gamma.unwrap_or(1.0) as f32, sphere };
    let costs: Vec<Vec<f32>> = cs.iter().map(|&c| binary.costs(c)).collect();
    let unused_lift = Linear::new(binary.features);
    let machines = Machine::fit(&binary.problem(&unused_lift, binary.weights), &costs, design, binary.monitor)?;
    Ok(machines.into_iter().map(|(machine, report)| Fitted { scorer: Scorer::Kernel(machine), report }).collect())
}

fn gamma_candidates(params: &ClassifierParams, data: &Data<'_>) -> Vec<ClassifierParams> {
    let spread = data.spread();
    GAMMA_STEPS.map(|step| ClassifierParams { gamma: Some(step * DEFAULT_GAMMA / spread), ..params.clone() }).to_vec()
}

pub(super) struct KernelSvm;

impl KernelSvm {
    fn kernel(params: &ClassifierParams) -> Kernel {
        params.kernel.unwrap_or(Kernel::Gaussian)
    }
}

impl Definition for KernelSvm {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        fit(binary, cs, Self::kernel(binary.params), false)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::Kernel, Setting::CForEachSide]
    }

    fn sees_only_distances(&self, params: &ClassifierParams) -> bool {
        Self::kernel(params) != Kernel::Quadratic
    }

    fn c_range(&self, _: &ClassifierParams, data: &Data<'_>) -> CRange {
        CRange { steps: &[0.1, 1.0, 10.0, 100.0], unit: 1.0 / data.mean_row_weight(), preferred: 2 }
    }

    fn has_open_setting(&self, params: &ClassifierParams) -> bool {
        params.gamma.is_none() && Self::kernel(params) != Kernel::Linear
    }

    fn candidates(&self, params: &ClassifierParams, data: &Data<'_>) -> Vec<ClassifierParams> {
        gamma_candidates(params, data)
    }

    fn max_search_rows(&self) -> usize {
        MAX_SEARCH_ROWS
    }
}

pub(super) struct Svdd;

impl Svdd {
    fn kernel(params: &ClassifierParams) -> Kernel {
        params.kernel.unwrap_or(Kernel::Linear)
    }
}

impl Definition for Svdd {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        fit(binary, cs, Self::kernel(binary.params), true)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::Kernel]
    }

    fn learns_from_one_class(&self) -> bool {
        true
    }

    fn sees_only_distances(&self, params: &ClassifierParams) -> bool {
        Self::kernel(params) != Kernel::Quadratic
    }

    /// A step of `k` leaves about one in `k` of a class's rows outside its sphere.
    fn c_range(&self, _: &ClassifierParams, data: &Data<'_>) -> CRange {
        let unit = data.classes.len() as f64 / stats::total(data.weights);
        CRange { steps: &[1.5, 3.0, 10.0, 100.0], unit, preferred: 2 }
    }

    fn has_open_setting(&self, params: &ClassifierParams) -> bool {
        params.gamma.is_none() && Self::kernel(params) != Kernel::Linear
    }

    fn candidates(&self, params: &ClassifierParams, data: &Data<'_>) -> Vec<ClassifierParams> {
        gamma_candidates(params, data)
    }
}
