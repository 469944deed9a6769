//! The one-pass detector: a frozen network runs once on a photo, and convex fits on its cells find the boxes.
//!
//! A photo goes through `describe`, `dense_head`, `propose`, `refine`, `head`, `edge_step`, `border` and `suppress`, as
//! `model` joins them. That is a two-stage detector, as Faster R-CNN (Ren and others, 2015) is, with these departures:
//!
//! - The network is frozen, and every regression is a ridge fit on random ReLU features (Rahimi and Recht, 2007). So
//!   finding objects is convex, takes seconds, and needs few photos. Only the edge step is trained by gradient descent.
//! - Each fit learns from what the one before gave on held-out folds (stacking: Wolpert, 1992).
//! - Boxes are classified by polyhedral cones (Cevikalp and Triggs, 2017).
//!
//! Training starts in `train`, runs the network in `read`, and learns each stage in `fits`. A stage's functions whose
//! names end in `in_graph` write it as ONNX, and its tests hold them to the native code. Boxes are in cells.

mod border;
mod budget;
mod dense_head;
mod describe;
mod detector;
mod edge_step;
mod edges;
mod fits;
mod handedness;
mod head;
mod integral;
mod model;
mod partial_labels;
mod probe;
mod propose;
mod read;
mod refine;
mod regression_graph;
mod scale;
mod scene;
mod suppress;
#[cfg(all(test, feature = "runtime"))]
mod testing;
mod train;
mod view_cells;
mod views;

pub use border::Border;
pub(super) use border::DEFAULT_ACCEPT;
pub(super) use budget::Budget;
pub use dense_head::DenseHead;
pub(super) use describe::CELL_CHANNELS;
pub use describe::{Describer, PIXELS_PER_CELL, Projection};
pub use detector::OnePassDetector;
pub use edge_step::EdgeStep;
pub(super) use edges::{edges, extents, jittered, move_between};
pub use head::{Cone, Head};
pub use model::OnePass;
pub use probe::Sizes;
pub use propose::Proposer;
pub use scale::Scale;
pub(super) use train::{Job, Trained};
pub(super) use view_cells::ViewCells;
