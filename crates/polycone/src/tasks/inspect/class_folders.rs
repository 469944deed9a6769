//! Describing photos that are labelled as wholes.

use super::suspect::{MIN_ROWS, Suspect};
use crate::tasks::error::Result;
use crate::tasks::pairs::as_object;
use crate::{Labels, Monitor};
use polycone_io::class_folders::{ClassFolders, PhotoLabels};
use polycone_io::text::read_bytes;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// What a folder of photos without boxes holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "photos")]
pub struct ClassFoldersSummary {
    /// Each class, and the number of photos that have it.
    #[serde(serialize_with = "as_object")]
    pub classes: Vec<(String, usize)>,
    /// What looks wrong.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
}

impl ClassFoldersSummary {
    pub(super) fn new(folders: ClassFolders, monitor: Monitor<'_>) -> Result<Self> {
        let classes: Vec<(String, usize)> = match folders.labels {
            PhotoLabels::Single(labels) => labels.classes().iter().cloned().zip(labels.counts()).collect(),
            PhotoLabels::Several(classes, truth) => {
                let counts = truth.iter().map(|column| column.iter().filter(|has| **has == Some(true)).count());
                classes.into_iter().zip(counts).collect()
            }
        };
        let files: Vec<&Path> = folders.files.iter().map(PathBuf::as_path).collect();
        let mut suspects = super::pixels::suspects(&files, |photo| read_bytes(files[photo]), monitor)?;
        let names: Labels = classes.iter().map(|(class, _)| class).collect();
        suspects.extend(names.lookalike_notes().into_iter().map(Suspect::LookalikeLabels));
        let rare: Vec<&String> =
            classes.iter().filter(|(_, photos)| *photos < MIN_ROWS).map(|(class, _)| class).collect();
        suspects.extend(rare.first().map(|&first| Suspect::RareClasses { count: rare.len(), first: first.clone() }));
        Ok(Self { classes, suspects })
    }
}
