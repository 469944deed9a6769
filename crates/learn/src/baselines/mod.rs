//! The methods that Cevikalp and Triggs compare cones with. The programs are stated in `docs/methods.md`.

pub(crate) mod kernel;
mod slab;
mod smo;

pub use kernel::{Kernel, Machine};
pub use slab::{Slab, best_fitting_hyperplane};
pub(crate) use slab::{gepsvm, one_vs_set};
