//! The one-sided best-fitting hyperplane classifier.

use super::AnyLift;
use super::binary::{Binary, Path};
use super::definition::{Definition, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use crate::Result;
use crate::baselines::{Slab, best_fitting_hyperplane};

pub(super) struct Bfhc;

impl Definition for Bfhc {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let lift = binary.linear_lift();
        let scorer = |weights, bias| Scorer::in_slab(AnyLift::Linear(lift.clone()), weights, bias, Slab::BEST_FITTING);
        binary.solve_path(&lift, cs, best_fitting_hyperplane, scorer)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::SquaredHinge, Setting::CForEachSide]
    }

    fn sees_only_distances(&self, _: &ClassifierParams) -> bool {
        true
    }
}
