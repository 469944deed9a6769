//! The photos of the folder that is being labelled: their positions, their pixels, and which of them cannot be opened.

use crate::io::Result;
use crate::vision::Image;
use polycone_io::annotations::own::{FolderState, PhotoFile};
use polycone_io::{At, images};
use polycone_learn::require;
use polycone_vision::active_learning::reduced;
use polycone_vision::recent::Recent;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

/// What is kept of the copies that the model works on.
const COPIES_BYTES: usize = 400 << 20;
/// The same of the photos at their own size, which SAM works on.
const ORIGINALS_BYTES: usize = 200 << 20;
const BYTES_PER_PIXEL: usize = 4;
const THUMBNAIL_PIXELS: f64 = 150_000.0;
const LINK_OUTSIDE: &str = "it is a link to a file outside the folder; copy that file in";

/// A name that a photo has, or has had since the folder was opened.
pub struct Slot {
    pub file: Arc<PhotoFile>,
    pub is_missing: bool,
    /// Rises when the file changes.
    pub version: u64,
    /// Set when it is first found to lead out of the folder.
    is_outside: AtomicBool,
}

impl Slot {
    /// Why it cannot be opened, if that has been found.
    pub fn problem(&self) -> Option<&str> {
        let outside = self.is_outside.load(Ordering::Relaxed).then_some(LINK_OUTSIDE);
        self.is_missing.then_some(FolderState::MISSING).or(outside).or(self.file.problem())
    }
}

#[derive(Default)]
struct Slots {
    all: Vec<Arc<Slot>>,
    positions: HashMap<String, usize>,
}

/// A position keeps its name for as long as the folder is open. Photos that come later get the next ones.
pub struct Photos {
    /// With every link followed.
    pub folder: PathBuf,
    slots: RwLock<Slots>,
    /// By the photo's position and version, and the copy's size.
    copies: Recent<(usize, u64, [usize; 2]), Image>,
    originals: Recent<(usize, u64), Image>,
}

impl Photos {
    /// None yet.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            slots: RwLock::default(),
            copies: Recent::new(COPIES_BYTES),
            originals: Recent::new(ORIGINALS_BYTES),
        }
    }

    /// Takes over the photos of `state`, and gives the positions whose files are not what they were.
    pub fn follow(&self, state: &FolderState) -> Vec<usize> {
        let Slots { all, positions } = &mut *self.slots.write().unwrap_or_else(PoisonError::into_inner);
        let slot = |file: &Arc<PhotoFile>, is_missing, version| {
            Arc::new(Slot { file: Arc::clone(file), is_missing, version, is_outside: AtomicBool::new(false) })
        };
        let mut changed = Vec::new();
        let mut present = 0;
        for (position, old) in all.iter_mut().enumerate() {
            let file = state.photo(&old.file.name).ok();
            present += usize::from(file.is_some());
            if file.map_or(!old.is_missing, |file| old.is_missing || !Arc::ptr_eq(file, &old.file)) {
                *old = slot(file.unwrap_or(&old.file), file.is_none(), old.version + 1);
                changed.push(position);
            }
        }
        for file in state.photos().iter().filter(|_| present < state.photos().len()) {
            positions.entry(file.name.clone()).or_insert_with(|| {
                all.push(slot(file, false, 0));
                all.len() - 1
            });
        }
        changed
    }

    fn slots(&self) -> RwLockReadGuard<'_, Slots> {
        self.slots.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn len(&self) -> usize {
        self.slots().all.len()
    }

    /// Refuses a position that no photo has. The other functions take that for granted.
    pub fn check(&self, photo: usize) -> crate::Result<()> {
        require!(photo < self.len(), Setting, "there is no photo {photo}; the folder has {}", self.len());
        Ok(())
    }

    pub fn slot(&self, photo: usize) -> Arc<Slot> {
        Arc::clone(&self.slots().all[photo])
    }

    pub fn name(&self, photo: usize) -> String {
        self.slot(photo).file.name.clone()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.slots().positions.get(name).copied()
    }

    pub fn has_problem(&self, photo: usize) -> bool {
        self.slot(photo).problem().is_some()
    }

    pub fn broken_count(&self) -> usize {
        self.slots().all.iter().filter(|slot| slot.problem().is_some()).count()
    }

    /// The one way to a photo's file. A photo that fails is marked.
    fn read<T>(&self, photo: usize, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let slot = self.slot(photo);
        if slot.file.path.canonicalize().is_ok_and(|real| !real.starts_with(&self.folder)) {
            slot.is_outside.store(true, Ordering::Relaxed);
        }
        match slot.problem() {
            Some(problem) => Err(At::file(Path::new(&slot.file.name)).error(problem)),
            None => slot.file.read(read),
        }
    }

    pub fn size(&self, photo: usize) -> Result<[usize; 2]> {
        self.read(photo, images::size_of_file)
    }

    pub fn jpeg(&self, photo: usize) -> Result<Vec<u8>> {
        self.read(photo, images::as_jpeg)
    }

    pub fn thumbnail(&self, photo: usize) -> Result<Vec<u8>> {
        let image = self.read(photo, |path| images::read(path))?;
        images::to_jpeg(&image.resized(reduced(image.size(), THUMBNAIL_PIXELS)))
    }

    pub fn in_full(&self, photo: usize) -> Result<Arc<Image>> {
        let bytes = |image: &Image| image.size()[0] * image.size()[1] * BYTES_PER_PIXEL;
        let make = || self.read(photo, |path| images::read(path));
        self.originals.get_or_make((photo, self.slot(photo).version), bytes, make)
    }

    /// The photo at this size.
    pub fn copy(&self, photo: usize, size: [usize; 2]) -> Result<Arc<Image>> {
        let make = || {
            let image = self.read(photo, |path| images::read(path))?;
            Ok(if image.size() == size { image } else { image.resized(size) })
        };
        self.copies.get_or_make((photo, self.slot(photo).version, size), |_| size[0] * size[1] * BYTES_PER_PIXEL, make)
    }
}
