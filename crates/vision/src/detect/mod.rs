//! Detectors: training them from labelled photos, and running them.

mod adding;
mod choice;
mod deadline;
mod detector;
pub mod one_pass;
mod options;
mod params;
mod presumed_empty;
pub mod quick;
pub mod templates;

pub use detector::Detector;
pub use options::DetectOptions;
pub use params::{DetectorParams, Effort, Grouping, Mirror, Search, Trainer};
pub use presumed_empty::{MAX_USUAL_EMPTY_SHARE, are_unlabelled};
pub use templates::{DetectorClass, MapDetector, Sketch};
