//! Pages that show what a model does on labelled data.

mod chart;
mod classifier;
mod comparison;
mod curves;
mod defects;
mod detector;
mod masks;
mod mistakes;
mod page;
mod templates;

pub use classifier::classifier;
pub use comparison::Rival;
pub use defects::defects;
pub use detector::DetectorReport;
