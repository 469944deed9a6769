//! The file of labels, read and written so that no program overwrites what another has saved.

use super::{OwnLabels, v1};
use crate::annotations::recognise::OWN_LABELS;
use crate::error::At;
use crate::{Result, atomic, text};
use polycone_learn::Monitor;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The labels are replaced whenever they are saved, so the lock is on a file that stays.
const LOCK: &str = ".polycone-labels.lock";
/// The number of times that the file has been saved is among its first so many bytes.
const HEAD_BYTES: u64 = 128;

/// What changes when the file does.
#[derive(PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    head: Vec<u8>,
}

/// A folder's file of labels, which need not exist yet.
pub struct LabelFile {
    path: PathBuf,
    /// As it was when it was last read or written from here.
    known: Option<Stamp>,
    saves: u64,
}

impl LabelFile {
    /// That of this folder.
    pub fn of(folder: &Path) -> Self {
        Self { path: folder.join(OWN_LABELS), known: None, saves: 0 }
    }

    fn stamp(&self) -> std::io::Result<Stamp> {
        let file = File::open(&self.path)?;
        let facts = file.metadata()?;
        let mut head = Vec::new();
        file.take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Stamp { modified: facts.modified().ok(), length: facts.len(), head })
    }

    /// Makes other programs wait until the result is dropped. A change is made under one lock, from reading to writing.
    pub fn lock(&self) -> Result<File> {
        let path = self.path.with_file_name(LOCK);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|file| file.lock().map(|()| file)).map_err(|cause| At::file(&path).io(cause))
    }

    /// The labels, if they have been saved from elsewhere since they were last read or written from here.
    pub fn read_if_changed(&mut self) -> Result<Option<OwnLabels>> {
        let stamp = match self.stamp() {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            stamp => stamp.map_err(|cause| At::file(&self.path).io(cause))?,
        };
        if self.known.as_ref() == Some(&stamp) {
            return Ok(None);
        }
        let (labels, saves) = v1::read(&text::read(&self.path, Monitor::default())?, &self.path)?;
        self.known = Some(stamp);
        self.saves = saves;
        Ok(Some(labels))
    }

    /// Returns once they are on disk. Finished photos that are not `usable` are kept where training will not see them.
    pub fn write(&mut self, labels: &OwnLabels, usable: impl Fn(&str) -> bool) -> Result<()> {
        atomic::write(&self.path, &v1::write(labels, self.saves + 1, usable))?;
        self.saves += 1;
        self.known = self.stamp().ok();
        Ok(())
    }
}
