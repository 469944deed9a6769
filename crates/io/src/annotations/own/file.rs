//! The file of labels, read and written so that no program overwrites what another has saved.

use super::labels::OwnLabels;
use super::photo_file::FileStamp;
use super::v1;
use crate::annotations::recognise::OWN_LABELS;
use crate::error::At;
use crate::{Result, atomic, text};
use polycone_learn::Monitor;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The number of times that the file has been saved is among its first so many bytes.
const HEAD_BYTES: u64 = 128;

/// The file's stamp and its first bytes, which change with every save however coarse the disk's clock is.
type Version = (FileStamp, Vec<u8>);

/// A folder's file of labels, which need not exist yet.
pub struct LabelFile {
    path: PathBuf,
    /// As it was when it was last read or written from here.
    known: Option<Version>,
    labels: Option<OwnLabels>,
    saves: u64,
}

impl LabelFile {
    /// The label file of this folder.
    pub fn of(folder: &Path) -> Self {
        Self { path: folder.join(OWN_LABELS), known: None, labels: None, saves: 0 }
    }

    fn version(&self) -> std::io::Result<Version> {
        let mut head = Vec::new();
        File::open(&self.path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok((FileStamp::of(&self.path)?, head))
    }

    /// What it held when it was last read or written from here. `None` if it did not exist.
    pub fn labels(&self) -> Option<&OwnLabels> {
        self.labels.as_ref()
    }

    /// Reads it again if it has been saved or removed from elsewhere, and says whether it has.
    pub fn catch_up(&mut self) -> Result<bool> {
        let version = match self.version() {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                self.known = None;
                return Ok(self.labels.take().is_some());
            }
            version => version.map_err(|cause| At::file(&self.path).io(cause))?,
        };
        if self.known.as_ref() == Some(&version) {
            return Ok(false);
        }
        let (labels, saves) = v1::read(&text::read(&self.path, Monitor::default())?, &self.path)?;
        self.known = Some(version);
        self.labels = Some(labels);
        self.saves = saves;
        Ok(true)
    }

    /// Returns once they are on disk. Other programs see only the photos for which `is_finished` holds.
    pub fn write(&mut self, labels: &OwnLabels, is_finished: impl Fn(&str) -> bool) -> Result<()> {
        let saves = self.saves.wrapping_add(1);
        atomic::write(&self.path, &v1::write(labels, saves, is_finished))?;
        self.known = self.version().ok();
        self.labels = Some(labels.clone());
        self.saves = saves;
        Ok(())
    }
}
