//! Detectors: training them from labelled photos, and running them.

mod adding;
mod choice;
mod class;
mod comparison;
mod deadline;
mod detector;
mod graph;
pub mod one_pass;
mod options;
pub mod outlining;
mod params;
mod presumed_empty;
pub mod quick;
pub mod templates;
mod training;

pub use class::{ClassFit, DetectorClass};
pub use detector::{Detector, Engine};
pub use options::DetectOptions;
pub use params::{DetectorParams, Effort, Grouping, Mirror, Search, Trainer};
pub use presumed_empty::{MAX_USUAL_EMPTY_SHARE, are_unlabelled};
pub use templates::Sketch;
