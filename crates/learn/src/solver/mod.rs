//! The max-margin program that every lift shares, and its solvers.
//!
//! ```text
//! minimise  ½‖w − w₀‖² + Σᵢ Cᵢ · loss(tᵢ − yᵢ(w·φ(xᵢ) + b))   over allowed w, and b
//! ```
//!
//! With `w₀ = 0`, margins `tᵢ = 1` and a free bias this is program (3) of Cevikalp and Triggs. `Cᵢ` multiplies the
//! *sum* of losses, as in LIBLINEAR, and carries class and sample weights. A score above 0 means positive.

mod bounded_newton;
mod centre;
mod certificate;
mod damping;
mod descent;
mod dual;
mod newton_cg;
pub mod one_class;
mod problem;
mod report;
mod running_mean;

pub use bounded_newton::solve_bounded;
pub use newton_cg::{NewtonStep, Smooth, SmoothLoss};
pub use problem::{Bias, DEFAULT_MAX_PASSES, DEFAULT_TOLERANCE, Loss, Problem, Solution};
pub use report::Report;
pub(crate) use report::relative_gap;
