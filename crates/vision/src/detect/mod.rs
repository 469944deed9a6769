//! Detectors: training them from labelled photos, and running them.

mod options;
mod params;
pub mod sliding;

pub use options::DetectOptions;
pub use params::{DetectorParams, Grouping, Mirror, Trainer};
pub use sliding::{Detector, DetectorClass, MapDetector, Sketch};
