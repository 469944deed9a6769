//! COCO JSON. Ids are arbitrary, and crowds are ignored boxes.

mod read;
pub mod segmentation;
mod write;

pub use read::{is_named_as_boxless, read};
pub use write::to_json;
