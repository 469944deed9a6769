//! A linear SVM on the explicit map of the χ² kernel.

use super::AnyLift;
use super::binary::{Binary, Path};
use super::data::Data;
use super::definition::{CRange, Definition, JointPart, MappedRows, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use super::svm::Svm;
use crate::lift::{Additive, Linear};
use crate::{Result, Rows};

/// Wider rows get three values per feature in place of five, to save memory.
const MAX_FEATURES_AT_FULL_ORDER: usize = 1000;

pub(super) struct AdditiveSvm;

fn map_for(features: usize) -> Additive {
    let order = if features <= MAX_FEATURES_AT_FULL_ORDER { 2 } else { 1 };
    Additive::new(features, order)
}

impl Definition for AdditiveSvm {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let scorer = |weights, bias| Scorer::lifted(AnyLift::Additive(map_for(binary.features)), weights, bias);
        binary.solve_path(&Linear::new(binary.rows.width()), cs, |problem, monitor| problem.solve(monitor), scorer)
    }

    fn settings(&self) -> &'static [Setting] {
        Svm.settings()
    }

    fn is_antisymmetric(&self) -> bool {
        true
    }

    fn map_rows(&self, rows: &dyn Rows) -> Result<Option<MappedRows>> {
        let map = map_for(rows.width());
        Ok(Some(MappedRows { rows: map.store(rows)?, lift: AnyLift::Additive(map) }))
    }

    fn c_range(&self, params: &ClassifierParams, data: &Data<'_>) -> CRange {
        if data.costs.is_some() {
            return Svm.c_range(params, data);
        }
        // A mapped row's squared length is the sum of its absolute values, and not of their squares.
        let mapped_spread = (data.spread() * data.rows.width() as f64).sqrt();
        let unit = 1.0 / (mapped_spread * data.mean_row_weight());
        CRange { steps: &[0.03, 0.3, 3.0, 30.0, 300.0], unit, preferred: 2 }
    }

    fn joint_parts(&self, binary: &Binary<'_>) -> Result<Vec<JointPart>> {
        Svm.joint_parts(binary)
    }
}
