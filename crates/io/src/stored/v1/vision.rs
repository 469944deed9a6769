//! Format 1 of the models that work on photos.

pub use polycone_vision::detector::Detector;
pub use polycone_vision::embedder::Embedder;
pub use polycone_vision::localizer::Localizer;
pub use polycone_vision::pose::PoseModel;
