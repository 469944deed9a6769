//! Solvers for the methods that Cevikalp and Triggs compare cones with.
//!
//! The programs are stated in `docs/methods.md`.

mod kernel;
mod slab;
mod smo;

pub(crate) use kernel::Design;
pub use kernel::{Kernel, Machine};
pub use slab::{Slab, best_fitting_hyperplane};
