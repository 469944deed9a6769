//! LIBLINEAR's training (Fan et al., JMLR 2008): the same programs, solved by our solvers, giving its kind of model.

mod binary;
mod model;
mod params;
mod solver;
mod validation;

pub use crate::solver::NewtonStep;
pub use binary::Solve;
pub use model::{Model, ModelParts};
pub use params::Params;
pub use solver::{SOLVERS, Solver};
pub use validation::Fold;
