//! The one-pass detector: a frozen network runs once on a photo, and convex fits on top of it find the boxes.
//!
//! A photo goes through `describe`, `evidence`, `propose`, `refine`, `head` and `merge`, as `model` joins them.
//! Training starts in `train`, runs the network in `read`, and learns each step in `fits`.
//!
//! `polycone_io::exports` writes the same steps as a graph, with the constants that they make public.

#[doc(hidden)]
pub mod budget;
#[doc(hidden)]
pub mod describe;
#[doc(hidden)]
pub mod edges;
#[doc(hidden)]
pub mod evidence;
mod fits;
mod handedness;
#[doc(hidden)]
pub mod head;
#[doc(hidden)]
pub mod integral;
#[doc(hidden)]
pub mod merge;
#[doc(hidden)]
pub mod model;
mod partial_labels;
#[doc(hidden)]
pub mod propose;
mod read;
#[doc(hidden)]
pub mod refine;
#[doc(hidden)]
pub mod scene;
mod train;
mod views;

pub(super) use budget::Budget;
pub use describe::{Describer, Projection};
pub use evidence::CellReader;
pub use head::{Cone, Head};
pub use model::{OnePass, Scale};
pub use propose::Proposer;
pub(super) use train::{Job, Trained};
