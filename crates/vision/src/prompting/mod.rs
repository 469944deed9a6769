//! Outlining for someone who labels: what a click or a rough box points at, and what looks like a labelled object.
//!
//! SAM (Ravi and others, 2025) encodes a photo once, and then answers each prompt in a few milliseconds.

mod candidate;
mod clicks;
mod look;
mod look_alikes;
mod photo;

pub use candidate::Shape;
pub use clicks::{Expectation, Prompt};
pub use photo::{Pixels, PromptedPhoto, Prompter};
