//! Finding a photo among others by the name that a list or a file of results gives it.

use super::finder::{as_path, normalize};
use super::spelling::{self, stem};
use crate::error::quoted;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Finds photos by the end of their path, with or without the extension.
pub struct PhotoIndex {
    /// The positions of the photos under their stem, under that and their folder, and so on outwards.
    by_ending: HashMap<String, Vec<usize>>,
    paths: Vec<PathBuf>,
}

/// From the shortest.
fn endings(path: &Path) -> Vec<String> {
    let mut ending = stem(path);
    let mut endings = vec![ending.clone()];
    for folder in spelling::folders(path) {
        ending = format!("{folder}/{ending}");
        endings.push(ending.clone());
    }
    endings
}

impl PhotoIndex {
    pub fn new<'a>(paths: impl Iterator<Item = &'a Path>) -> Self {
        let paths: Vec<PathBuf> = paths.map(normalize).collect();
        let mut by_ending: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, path) in paths.iter().enumerate() {
            for ending in endings(path) {
                by_ending.entry(ending).or_default().push(position);
            }
        }
        Self { by_ending, paths }
    }

    /// The positions of the photos whose paths have the most in common with the end of `name`.
    pub fn candidates(&self, name: &str) -> &[usize] {
        let longest = |path: &Path| endings(path).iter().rev().find_map(|ending| self.by_ending.get(ending));
        // A backslash may be no separator but part of the name, or of an escaped control character.
        let as_written = name.contains('\\').then(|| longest(Path::new(name))).flatten();
        as_written.or_else(|| longest(&normalize(&as_path(name)))).map_or(&[], Vec::as_slice)
    }

    /// The positions of the one photo that `name` means, or why there is none.
    pub fn find(&self, name: &str) -> Result<Vec<usize>, String> {
        let candidates = match self.candidates(name) {
            [] => return Err(format!("{} is not among the labelled images", quoted(name))),
            [only] => return Ok(vec![*only]),
            several => several,
        };
        let path = normalize(&as_path(name));
        let likeness = |&k: &usize| {
            let own = &self.paths[k];
            let same_parts = own.iter().rev().zip(path.iter().rev()).filter(|(a, b)| a == b).count();
            (spelling::name(own) == spelling::name(&path), own.file_stem() == path.file_stem(), same_parts)
        };
        let best = candidates.iter().map(likeness).max();
        let found: Vec<usize> = candidates.iter().copied().filter(|k| Some(likeness(k)) == best).collect();
        let first = &self.paths[found[0]];
        match found.iter().map(|&k| &self.paths[k]).find(|other| *other != first) {
            Some(other) => Err(format!("{} could be {first:?} or {other:?}", quoted(name))),
            None => Ok(found),
        }
    }
}
