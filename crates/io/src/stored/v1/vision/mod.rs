//! Format 1 of the models that work on photos.

mod defects;
mod detector;
mod features;
mod localizer;
mod one_pass;
mod outlining;
mod pose;
mod template;

pub use defects::DefectModel;
pub use detector::Detector;
pub use features::Embedder;
pub use localizer::Localizer;
pub use pose::PoseModel;
