//! The labels that are made with polycone: plain COCO JSON in the photos' folder, which several programs may be editing.
//!
//! The file holds what the user said. Which photos count as finished, and in which split, depends as well on the photos
//! and the other annotations as they now are. [`LabelFolder`] works that out on reading, for the page and for every task.

mod file;
mod folder;
mod import;
mod labels;
mod listing;
mod locate;
mod lock;
mod merge;
mod notes;
mod photo_file;
mod session;
mod state;
mod v1;

pub use folder::LabelFolder;
pub(super) use folder::has_own_labels;
pub use labels::{Class, OwnLabels, Record};
pub use lock::Lock;
pub use notes::with_notes;
pub use photo_file::PhotoFile;
pub use session::Session;
pub use state::FolderState;
