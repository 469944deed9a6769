//! The labels that are made with polycone: plain COCO JSON in the photos' folder, which several programs may be editing.

mod file;
mod import;
mod v1;

pub use file::LabelFile;
pub use import::import;

use super::dataset::Origin;
use super::entry::Pixels;
use super::{BoxFormat, Dataset};
use polycone_vision::{Object, Photo, Rect};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// What has been said of one photo.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The upright photo's width and height.
    pub size: [usize; 2],
    /// Each has a label.
    pub objects: Vec<Object>,
    /// The suggestions that the user has dealt with, and that are not to come again.
    pub dropped: Vec<Rect>,
    /// Whether every object in the photo has its box.
    pub finished: bool,
    /// The split that its labels came from.
    pub split: Option<&'static str>,
}

/// The labels of a folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnLabels {
    /// In the order in which they were added.
    pub classes: Vec<String>,
    /// By the photos' names.
    pub records: BTreeMap<String, Arc<Record>>,
}

/// What the labels call a file in `folder`: its path from there, with `/`. `None` if it is elsewhere, or not Unicode.
pub fn name_in(folder: &Path, file: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = file.strip_prefix(folder).ok()?.iter().map(|part| part.to_str()).collect();
    parts.filter(|parts| !parts.contains(&"..")).map(|parts| parts.join("/"))
}

impl OwnLabels {
    /// Sets a photo's record, and adds any class that is new in it.
    pub fn insert(&mut self, name: String, record: Arc<Record>) {
        for object in &record.objects {
            if !self.classes.iter().any(|class| class == object.class()) {
                self.classes.push(object.class().into());
            }
        }
        self.records.insert(name, record);
    }

    /// The finished photos of `folder` that are `usable`.
    pub fn to_dataset(&self, folder: &Path, usable: impl Fn(&str) -> bool) -> Dataset {
        let mut photos = Vec::new();
        let mut origins = Vec::new();
        for (name, record) in self.records.iter().filter(|(name, record)| record.finished && usable(name)) {
            let file = folder.join(name);
            photos.push(Photo::new(file.to_string_lossy(), record.size, record.objects.clone()));
            origins.push(Origin {
                pixels: Pixels::file(file),
                id: photos.len().into(),
                key: None,
                split: record.split,
            });
        }
        Dataset {
            path: folder.into(),
            format: BoxFormat::Coco,
            photos,
            origins,
            categories: (1..).zip(self.classes.clone()).collect(),
            classes: self.classes.clone(),
            splits: Vec::new(),
            sources: Vec::new(),
        }
    }
}
