//! Pages that show what a model does on labelled data.

mod classifier;
mod detector;
mod page;

pub use classifier::classifier;
pub use detector::detector;

/// The side of a thumbnail, and the most that a gallery has.
const THUMBNAIL: usize = 128;
const GALLERY: usize = 14;

fn file_name(path: &std::path::Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
