//! LIBLINEAR's numbered solvers.

use crate::refuse;
use crate::solver::Loss;
use serde::Deserialize;
use std::fmt;

/// The classifiers' names, by the number that `-s` gives them.
pub const SOLVERS: [&str; 8] = [
    "L2R_LR",
    "L2R_L2LOSS_SVC_DUAL",
    "L2R_L2LOSS_SVC",
    "L2R_L1LOSS_SVC_DUAL",
    "MCSVM_CS",
    "L1R_L2LOSS_SVC",
    "L1R_LR",
    "L2R_LR_DUAL",
];

/// Those of LIBLINEAR's solvers that polycone has. Each converts from its number there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "usize")]
#[non_exhaustive]
pub enum Solver {
    /// Logistic regression.
    Logistic = 0,
    /// The squared hinge, by its dual.
    #[default]
    SquaredHingeDual = 1,
    /// The squared hinge.
    SquaredHinge = 2,
    /// The hinge, by its dual.
    HingeDual = 3,
    /// Logistic regression, by its dual.
    LogisticDual = 7,
}

fn liblinear_name(number: usize) -> &'static str {
    match number {
        11 => "L2R_L2LOSS_SVR",
        12 => "L2R_L2LOSS_SVR_DUAL",
        13 => "L2R_L1LOSS_SVR_DUAL",
        21 => "ONECLASS_SVM",
        _ => SOLVERS.get(number).unwrap_or(&"no LIBLINEAR solver"),
    }
}

impl TryFrom<usize> for Solver {
    type Error = crate::Error;

    fn try_from(number: usize) -> crate::Result<Self> {
        Ok(match number {
            0 => Self::Logistic,
            1 => Self::SquaredHingeDual,
            2 => Self::SquaredHinge,
            3 => Self::HingeDual,
            7 => Self::LogisticDual,
            _ => refuse!(Setting, "solver {number} ({}) is not supported; use 0, 1, 2, 3 or 7", liblinear_name(number)),
        })
    }
}

impl fmt::Display for Solver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.number(), liblinear_name(self.number()))
    }
}

impl Solver {
    pub(super) fn number(self) -> usize {
        self as usize
    }

    pub(super) fn is_primal(self) -> bool {
        matches!(self, Self::Logistic | Self::SquaredHinge)
    }

    pub(super) fn is_logistic(self) -> bool {
        matches!(self, Self::Logistic | Self::LogisticDual)
    }

    pub(super) fn hinge(self) -> Loss {
        if self == Self::HingeDual { Loss::Hinge } else { Loss::SquaredHinge }
    }

    /// LIBLINEAR's default tolerance.
    pub(super) fn default_epsilon(self) -> f64 {
        if self.is_primal() { 0.01 } else { 0.1 }
    }
}
