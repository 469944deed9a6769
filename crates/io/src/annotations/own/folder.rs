//! A labelled folder, kept in step with the disk.

use super::file::LabelFile;
use super::import::import;
use super::labels::{Fingerprint, OwnLabels};
use super::listing::{Listing, label_files_above, name_in};
use super::locate::{Named, locate};
use super::merge::{RelatedLabels, merge};
use super::notes::with_notes;
use super::state::FolderState;
use super::v1;
use crate::annotations::recognise::OWN_LABELS;
use crate::atomic::folder_of;
use crate::error::At;
use crate::note::LabelFinding;
use crate::{Result, text};
use polycone_learn::Monitor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Whether polycone's own labels say anything of a folder that has these `files`: from in it, below it or above it.
pub fn has_own_labels(folder: &Path, files: &[PathBuf]) -> bool {
    let is_labelled_from_above = |folder: PathBuf| {
        let finds_photos = |RelatedLabels { records, .. }: RelatedLabels| {
            let listing = || Listing::new(&folder, &Listing::default()).unwrap_or_default();
            !records.is_empty() && !locate(records, &listing()).found.is_empty()
        };
        label_files_above(&folder).any(|file| relative(&file, &folder).is_ok_and(finds_photos))
    };
    files.iter().any(|file| file.ends_with(OWN_LABELS)) || folder.canonicalize().is_ok_and(is_labelled_from_above)
}

/// What the labels in `file` may say of the absolute `folder`: the records of its photos, and of those that have left
/// their places elsewhere and may have come here.
fn relative(file: &Path, folder: &Path) -> Result<RelatedLabels> {
    let (OwnLabels { classes, records, .. }, _) = v1::read(&text::read(file, Monitor::default())?, file)?;
    let renamed = |(name, record): Named| {
        let path = folder_of(file).join(name);
        let has_left = |own: Fingerprint| !path.metadata().is_ok_and(|facts| facts.len() == own.bytes);
        let elsewhere = || record.fingerprint.is_some_and(has_left).then(|| path.to_string_lossy().into());
        Some((name_in(folder, &path).or_else(elsewhere)?, record))
    };
    Ok(RelatedLabels { classes, records: records.into_iter().filter_map(renamed).collect() })
}

/// A folder of photos, with the labels that were made of them here and any that other tools left.
pub struct LabelFolder {
    /// With every link followed.
    path: PathBuf,
    file: LabelFile,
    /// `None` until it has been read.
    state: Option<Arc<FolderState>>,
    /// Whether the file has been read anew since the state was worked out.
    is_behind_file: bool,
}

impl LabelFolder {
    /// Reads the folder at `path`.
    pub fn open(path: &Path, monitor: Monitor<'_>) -> Result<Self> {
        let at = At::file(path);
        let path = path.canonicalize().map_err(|cause| at.io(cause))?;
        if !path.is_dir() {
            return Err(at.error("it is not a folder; give the one that has the photos"));
        }
        let mut folder = Self { file: LabelFile::of(&path), path, state: None, is_behind_file: false };
        folder.refresh(monitor)?;
        folder.state().notes.iter().for_each(|note| monitor.note(note));
        Ok(folder)
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As it was last read or saved. It is another `Arc` whenever anything has changed.
    pub fn state(&self) -> Arc<FolderState> {
        self.state.clone().unwrap_or_default()
    }

    /// Takes in what another program has saved to its labels. If none has, this costs a look at one file.
    pub fn catch_up(&mut self, monitor: Monitor<'_>) -> Result<()> {
        self.is_behind_file |= self.file.catch_up()?;
        if self.is_behind_file { self.refresh(monitor) } else { Ok(()) }
    }

    /// Takes in every change to the folder: to its photos, its annotation files and any labels.
    pub fn refresh(&mut self, monitor: Monitor<'_>) -> Result<()> {
        self.is_behind_file |= self.file.catch_up()?;
        let old = self.state();
        let listing = Listing::new(&self.path, &old.listing)?;
        let has_same_files = self.state.is_some() && listing.has_files_of(&old.listing);
        if has_same_files && listing.label_files == old.listing.label_files && !self.is_behind_file {
            return Ok(());
        }
        let imported =
            if has_same_files { Arc::clone(&old.imported) } else { Arc::new(import(&self.path, &listing, monitor)?) };
        let (mut state, mut notes) = with_notes(monitor, |monitor| {
            let read = |(file, _): &(PathBuf, _)| {
                let skip = |cause: &crate::Error| {
                    At::file(&self.path).note(monitor, LabelFinding::FileSkipped { cause: cause.to_string() });
                };
                relative(file, &self.path).inspect_err(skip).ok()
            };
            let relatives = listing.label_files.iter().filter_map(read).collect();
            let merged = merge(self.file.labels(), relatives, &imported, &listing);
            FolderState::new(&self.path, merged, Arc::clone(&imported), Arc::new(listing), monitor)
        });
        notes.extend_from_slice(&imported.notes);
        state.notes = Arc::new(notes);
        self.state = Some(Arc::new(state));
        self.is_behind_file = false;
        Ok(())
    }

    /// Returns once the labels of `state` are on disk. A change is made under one [`Lock`](super::Lock), from reading to saving.
    pub fn save(&mut self, state: FolderState) -> Result<()> {
        self.file.write(&state.labels, |name| state.is_finished(name))?;
        self.state = Some(Arc::new(state));
        Ok(())
    }
}
