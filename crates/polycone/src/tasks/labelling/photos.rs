//! The photos of the folder that is being labelled: their names, their pixels, and which of them are broken.

use crate::io::Result;
use crate::vision::Image;
use polycone_io::annotations::own::name_in;
use polycone_io::{At, images};
use polycone_learn::require;
use polycone_vision::recent::Recent;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// What is kept of the copies that the model works on.
const COPIES_BYTES: usize = 400 << 20;
const BYTES_A_PIXEL: usize = 4;
const THUMBNAIL_PIXELS: f64 = 150_000.0;

struct PhotoFile {
    name: String,
    path: PathBuf,
    /// Set when it is first found to be broken.
    problem: OnceLock<String>,
}

pub struct Photos {
    /// With every link followed.
    pub folder: PathBuf,
    files: Vec<PhotoFile>,
    positions: HashMap<String, usize>,
    /// By the photo's position, and the copy's size.
    copies: Recent<(usize, [usize; 2]), Image>,
}

/// The size of a copy that has at most so many pixels.
pub fn reduced(size: [usize; 2], most_pixels: f64) -> [usize; 2] {
    let factor = (most_pixels / (size[0] as f64 * size[1] as f64)).sqrt().min(1.0);
    size.map(|side| (side as f64 * factor).round().max(1.0) as usize)
}

impl Photos {
    /// The images among the `files` of `folder`. None of them is opened yet.
    pub fn new(folder: PathBuf, files: &[PathBuf]) -> Self {
        let photo = |path: &PathBuf| {
            let name = name_in(&folder, path);
            let is_usable = name.as_ref().is_some_and(|name| !name.contains('\\'));
            let problem = OnceLock::new();
            if !is_usable {
                problem.get_or_init(|| "its name cannot be written in a file of labels; rename it".into());
            }
            PhotoFile { name: name.unwrap_or_else(|| path.to_string_lossy().into()), path: path.clone(), problem }
        };
        let files: Vec<PhotoFile> = files.iter().filter(|file| images::is_image(file)).map(photo).collect();
        let positions = files.iter().map(|file| file.name.clone()).zip(0..).collect();
        Self { folder, files, positions, copies: Recent::new(COPIES_BYTES) }
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    /// Refuses a position that no photo has. The other functions take that for granted.
    pub fn check(&self, photo: usize) -> crate::Result<()> {
        require!(photo < self.len(), Setting, "there is no photo {photo}; the folder has {}", self.len());
        Ok(())
    }

    pub fn name(&self, photo: usize) -> &str {
        &self.files[photo].name
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn problem(&self, photo: usize) -> Option<&str> {
        self.files[photo].problem.get().map(String::as_str)
    }

    pub fn broken_count(&self) -> usize {
        self.files.iter().filter(|file| file.problem.get().is_some()).count()
    }

    /// Whether there is such a photo, and it has not been found broken.
    pub fn is_usable(&self, name: &str) -> bool {
        self.position(name).is_some_and(|photo| self.problem(photo).is_none())
    }

    /// Whether the photo's file is in the folder, and not only a link to it.
    pub fn is_inside(&self, photo: usize) -> bool {
        self.read(photo, |_| Ok(())).is_ok()
    }

    /// The one way to a photo's file. A photo that fails is marked.
    fn read<T>(&self, photo: usize, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let PhotoFile { name, path, problem } = &self.files[photo];
        if let Some(problem) = problem.get() {
            return Err(At::file(Path::new(name)).error(problem));
        }
        let outcome = match path.canonicalize() {
            Ok(real) if real.starts_with(&self.folder) => read(path),
            Ok(_) => Err(At::file(path).error("it is a link to a file outside the folder; copy that file in")),
            Err(cause) => Err(At::file(path).io(cause)),
        };
        outcome.inspect_err(|error| {
            let message = error.to_string();
            problem.get_or_init(|| message.strip_prefix(&format!("{}: ", path.display())).unwrap_or(&message).into());
        })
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

    /// The photo at this size.
    pub fn copy(&self, photo: usize, size: [usize; 2]) -> Result<Arc<Image>> {
        let make = || {
            let image = self.read(photo, |path| images::read(path))?;
            Ok(if image.size() == size { image } else { image.resized(size) })
        };
        self.copies.get_or_make((photo, size), |_| size[0] * size[1] * BYTES_A_PIXEL, make)
    }
}
