//! Files of detections: polycone's JSON lines, those of COCO, VOC, FDDB and UIUC, a table, and crops.

mod coco_ids;
mod crops;
mod read;
mod table;
mod write;

pub use crops::Crops;
pub use read::read;
pub use table::{BoxTable, Column, Place};
pub use write::write;

/// A format that detections can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ResultFormat {
    /// One JSON array, with the data set's ids.
    Coco,
    /// A folder with a text file a class.
    Voc,
    /// One text file, in the data set's order.
    Fddb,
}
polycone_learn::impl_names!(ResultFormat, "result format");

/// A label as part of a file's name: whatever could leave the folder or trouble a file system is written as `%XX`.
fn file_safe(label: &str) -> String {
    label
        .chars()
        .map(|letter| {
            if letter.is_control() || "/\\:*?\"<>|%".contains(letter) {
                format!("%{:02X}", letter as u32)
            } else {
                letter.into()
            }
        })
        .collect()
}
