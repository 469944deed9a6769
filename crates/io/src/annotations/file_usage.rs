//! The files that were seen while a data set was opened, and those of them that were used.

use crate::atomic::folder_of;
use crate::error::At;
use crate::note::Finding;
use crate::{Result, images};
use polycone_learn::Monitor;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct FileUsage {
    seen: Mutex<Vec<PathBuf>>,
    used: Mutex<Vec<PathBuf>>,
}

fn locked(files: &Mutex<Vec<PathBuf>>) -> MutexGuard<'_, Vec<PathBuf>> {
    files.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells when two paths lead to one entry of one folder.
#[derive(Default)]
struct RealFolders(HashMap<PathBuf, PathBuf>);

impl RealFolders {
    fn place_of(&mut self, file: &Path) -> PathBuf {
        let folder = folder_of(file);
        let real = self.0.entry(folder.into()).or_insert_with(|| folder.canonicalize().unwrap_or(folder.into()));
        real.join(file.file_name().unwrap_or_default())
    }
}

impl FileUsage {
    pub fn new(seen: Vec<PathBuf>) -> Self {
        Self { seen: Mutex::new(seen), used: Mutex::default() }
    }

    /// The files in and below a folder, which now have to be accounted for.
    pub fn walk(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let files = images::files_under(folder)?;
        locked(&self.seen).extend_from_slice(&files);
        Ok(files)
    }

    pub fn mark_used<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) {
        locked(&self.used).extend(files.into_iter().cloned());
    }

    /// The files that were seen and not used, each once.
    pub fn unused(&self) -> Vec<PathBuf> {
        let mut folders = RealFolders::default();
        let mut settled: HashSet<PathBuf> = locked(&self.used).iter().map(|file| folders.place_of(file)).collect();
        locked(&self.seen).iter().filter(|file| settled.insert(folders.place_of(file))).cloned().collect()
    }

    /// Says what became of the unused files of the data set at `input`.
    pub fn account(&self, input: &Path, monitor: Monitor<'_>) {
        let (photos, others): (Vec<PathBuf>, Vec<PathBuf>) =
            self.unused().into_iter().partition(|file| images::is_image(file));
        if let Some(first) = photos.first() {
            At::file(input).note(monitor, Finding::UnlistedImages { count: photos.len(), first: first.clone() });
        }
        images::account_for(&others, input, monitor);
    }

    /// The files that were used.
    pub fn sources(&self) -> Vec<PathBuf> {
        let mut sources = locked(&self.used).clone();
        sources.sort();
        sources.dedup();
        sources
    }
}
