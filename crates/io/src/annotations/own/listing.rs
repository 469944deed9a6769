//! The files of a folder that is being labelled, as they are at one time.

use super::photo_file::{FileStamp, PhotoFile};
use crate::annotations::recognise::OWN_LABELS;
use crate::{Result, images};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the labels call a file in `folder`: its path from there, with `/`. `None` if it is elsewhere, or not Unicode.
pub fn name_in(folder: &Path, file: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = file.strip_prefix(folder).ok()?.iter().map(|part| part.to_str()).collect();
    parts.filter(|parts| !parts.contains(&"..")).map(|parts| parts.join("/"))
}

/// The files of labels in the folders that hold the absolute `folder`, from the nearest. An export is no part
/// of the folder that it came from.
pub fn label_files_above(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let inner = folder.ancestors().take_while(|own| !own.ends_with(images::OUTPUT_FOLDER));
    inner.filter_map(|own| Some(own.parent()?.join(OWN_LABELS))).filter(|file| file.is_file())
}

type Stamped = Vec<(PathBuf, Option<FileStamp>)>;

#[derive(Default)]
pub struct Listing {
    /// In order of name.
    pub photos: Vec<Arc<PhotoFile>>,
    positions: HashMap<String, usize>,
    /// The files that are neither photos nor labels made with polycone.
    pub others: Stamped,
    /// The files of labels in the folders above it and inside it.
    pub label_files: Stamped,
}

impl Listing {
    /// Lists the absolute `folder`. Photos that are as they were in the `earlier` listing are shared with it.
    pub fn new(folder: &Path, earlier: &Listing) -> Result<Self> {
        let mut listing = Self::default();
        let own = folder.join(OWN_LABELS);
        for path in label_files_above(folder).chain(images::files_under(folder)?).filter(|path| *path != own) {
            let stamp = FileStamp::of(&path).ok();
            if path.ends_with(OWN_LABELS) {
                listing.label_files.push((path, stamp));
            } else if images::is_image(&path) {
                let photo = PhotoFile::new(name_in(folder, &path), path, stamp);
                let known = earlier.photo(&photo.name).filter(|known| known.is_current(stamp)).cloned();
                listing.positions.insert(photo.name.clone(), listing.photos.len());
                listing.photos.push(known.unwrap_or_else(|| Arc::new(photo)));
            } else {
                listing.others.push((path, stamp));
            }
        }
        Ok(listing)
    }

    pub fn photo(&self, name: &str) -> Option<&Arc<PhotoFile>> {
        self.positions.get(name).map(|&position| &self.photos[position])
    }

    /// Whether its photos and other tools' files are as in `other`.
    pub fn has_files_of(&self, other: &Listing) -> bool {
        self.others == other.others && self.photos.iter().map(Arc::as_ptr).eq(other.photos.iter().map(Arc::as_ptr))
    }
}
