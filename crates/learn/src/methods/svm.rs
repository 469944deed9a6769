//! The linear SVM.

use super::AnyLift;
use super::binary::{Binary, Path};
use super::definition::{Definition, JointPart, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use crate::Result;
use crate::lift::Linear;

pub(super) struct Svm;

impl Definition for Svm {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let lift = binary.linear_lift();
        let scorer = |weights, bias| Scorer::lifted(AnyLift::Linear(lift.clone()), weights, bias);
        binary.solve_path(&lift, cs, |problem, monitor| problem.solve(monitor), scorer)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::Costs, Setting::SquaredHinge, Setting::CForEachSide]
    }

    fn is_antisymmetric(&self) -> bool {
        true
    }

    fn sees_only_distances(&self, _: &ClassifierParams) -> bool {
        true
    }

    fn joint_parts(&self, binary: &Binary<'_>) -> Result<Vec<JointPart>> {
        Ok(JointPart::only(AnyLift::Linear(Linear::new(binary.rows.width())), binary))
    }

    fn sharded_lift(&self, mean: &[f32]) -> Option<AnyLift> {
        Some(AnyLift::Linear(Linear::centred(mean.to_vec())))
    }
}
