//! Pool-based active learning for boxes, by uncertainty sampling (Lewis and Gale, 1994).
//!
//! After each round of labelling, a [`Suggester`] is trained on the finished photos. It suggests boxes for the others
//! and says how uncertain it is of each photo, and the [`Pool`] offers the most uncertain first. Its mistakes on
//! held-out photos become [`Dispute`]s, which point at likely errors in the labels.

mod disputes;
mod learning_curve;
mod pool;
mod suggester;
mod uncertainty;

pub use disputes::{Dispute, DisputeKind};
pub use learning_curve::{Accuracy, LearningCurve};
pub use pool::Pool;
pub use suggester::{Resize, Suggester, Suggestions, reduced};
