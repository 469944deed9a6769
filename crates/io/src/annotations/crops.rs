//! Positive crops, each of which is one box, and negative images: in `pos` and `neg` folders, or named `pos-1`,
//! `neg-1`.

use super::entry::{Context, Entry, Units};
use crate::error::At;
use crate::images::is_image;
use polycone_vision::Object;
use std::path::{Path, PathBuf};

/// Whether an image under `root` is a positive, going by the innermost part of its path that says.
pub fn side(file: &Path, root: &Path) -> Option<bool> {
    let said = |part: &std::ffi::OsStr| match part
        .to_string_lossy()
        .to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
        .next()?
    {
        "pos" | "positive" | "positives" => Some(true),
        "neg" | "negative" | "negatives" | "background" | "backgrounds" => Some(false),
        _ => None,
    };
    let inner = file.strip_prefix(root).ok().filter(|_| is_image(file))?;
    inner.parent()?.iter().rev().chain(inner.file_name()).find_map(said)
}

pub fn read(files: &[PathBuf], context: &Context<'_>, label: Option<&str>) -> Vec<Entry> {
    let entry = |file: &PathBuf| {
        let mut entry = Entry::new(At::file(file), "", Some(file.clone()));
        entry.units = Units::Fractions;
        if side(file, context.input)? {
            entry.add(Object::new(label.map(String::from), [0.0, 0.0, 1.0, 1.0]), None, "the crop");
        }
        Some(entry)
    };
    files.iter().filter_map(entry).collect()
}
