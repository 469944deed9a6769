//! The one-pass detector: a frozen network runs once on a photo, and convex fits on top of it find the boxes.
//!
//! A photo goes through `describe`, `evidence`, `propose`, `refine`, `head` and `merge`, as `model` joins them.
//! Training starts in `train`, runs the network in `read`, and learns each step in `fits`.

mod budget;
mod describe;
mod edges;
mod evidence;
mod fits;
mod handedness;
mod head;
mod integral;
mod merge;
mod model;
mod propose;
mod read;
mod refine;
mod scene;
mod train;
mod views;

pub(super) use budget::Budget;
pub use describe::{Describer, Projection};
pub use evidence::CellReader;
pub use head::{Cone, Head};
pub use model::{OnePass, Scale};
pub use propose::Proposer;
pub(super) use train::{Job, Trained};
