//! Pool-based active learning for boxes, by uncertainty sampling (Lewis and Gale, 1994).
//!
//! After each round of labelling, a [`Suggester`] is trained on the finished photos. It suggests boxes for the others
//! and says how uncertain it is of each photo, and the [`Pool`] offers the most uncertain in turn with random ones.
//! What it finds in photos that were [`HeldOut`] gives the rest: an [`Estimate`] of its accuracy, the [`Snapping`] of its
//! boxes to outlines, and [`disputes`], which point at likely errors in the labels.

mod advice;
mod audit;
pub mod disputes;
mod estimate;
mod held_out;
mod learning_curve;
mod pool;
mod snapping;
mod suggester;
mod uncertainty;

pub use advice::Advice;
pub use audit::Audit;
pub use disputes::DisputeKind;
pub use estimate::{ClassEstimate, Estimate, Interval};
pub use held_out::HeldOut;
pub use learning_curve::{Accuracy, LearningCurve};
pub use pool::Pool;
pub use snapping::{Snapper, Snapping};
pub use suggester::{Resize, Suggester, Suggestions, reduced};
