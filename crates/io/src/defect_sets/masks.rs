//! Finding the masks of defects, beside their photos or in folders of their own, and reading them.

use super::names::{is_filler, is_for_masks, may_be_for_masks};
use crate::error::{At, ensure};
use crate::{Result, images};
use polycone_learn::rows::thin;
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What stands before or after a photo's name in its mask's, with one of the [`SEPARATORS`] between.
const AFFIXES: [&str; 5] = ["mask", "gt", "label", "seg", "groundtruth"];
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];
/// The images by which a folder is known to hold masks.
const SAMPLED_MASKS: usize = 3;

/// A path without its extension, with `/` between the parts and in lower case.
fn key(file: &Path) -> String {
    Vec::from_iter(file.with_extension("").iter().map(|part| part.to_string_lossy())).join("/").to_lowercase()
}

/// A key's folder, with its last `/`, and its name.
fn split_key(key: &str) -> (&str, &str) {
    key.split_at(key.rfind('/').map_or(0, |slash| slash + 1))
}

/// The key of the photo that a mask with this key is named after, if its name has one of the affixes.
fn without_affix(key: &str) -> Option<String> {
    let (folder, name) = split_key(key);
    let before = |affix: &&str| name.strip_suffix(affix)?.strip_suffix(SEPARATORS);
    let after = |affix: &&str| name.strip_prefix(affix)?.strip_prefix(SEPARATORS);
    AFFIXES.iter().find_map(before).or_else(|| AFFIXES.iter().find_map(after)).map(|name| format!("{folder}{name}"))
}

/// The starts and the ends of a key's name that may be another file's whole name, the longest first. No number is cut.
fn shorter_keys(key: &str) -> Vec<String> {
    let (folder, name) = split_key(key);
    let cuts = name.char_indices().skip(1).map(|(at, _)| name.split_at(at));
    let is_in_number =
        |(start, end): &(&str, &str)| start.ends_with(char::is_numeric) && end.starts_with(char::is_numeric);
    let mut parts = Vec::from_iter(cuts.filter(|cut| !is_in_number(cut)).flat_map(<[&str; 2]>::from));
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts.into_iter().map(|part| format!("{folder}{part}")).collect()
}

/// Takes out of `files` the masks that lie beside their photos, and gives them by the photo. Such a mask has the photo's
/// name with one of the [`AFFIXES`]. Or it looks like a mask, and its name holds that of a photo which does not.
pub fn take_those_beside(files: &mut Vec<PathBuf>) -> HashMap<PathBuf, Vec<PathBuf>> {
    let mut by_key = HashMap::<String, Vec<PathBuf>>::new();
    for file in files.iter() {
        by_key.entry(key(file)).or_default().push(file.clone());
    }
    let photo_of = |file: &PathBuf| {
        let own = key(file);
        let by_affix = without_affix(&own).and_then(|key| by_key.get(&key)?.first());
        let by_look = || {
            let keys = [vec![own.clone()], shorter_keys(&own)].concat();
            let mut namesakes =
                keys.iter().filter_map(|key| by_key.get(key)).flatten().filter(|other| *other != file).peekable();
            namesakes.peek().filter(|_| images::looks_like_mask(file))?;
            namesakes.find(|other| !images::looks_like_mask(other))
        };
        by_affix.or_else(by_look).cloned()
    };
    let photos: Vec<Option<PathBuf>> = files.par_iter().map(photo_of).collect();
    let mut masks = HashMap::<PathBuf, Vec<PathBuf>>::new();
    for (file, photo) in std::mem::take(files).into_iter().zip(photos) {
        match photo {
            Some(photo) => masks.entry(photo).or_default().push(file),
            None => files.push(file),
        }
    }
    masks
}

fn holds_masks(folder: &Path) -> bool {
    let look_like_masks = || {
        images::list(folder).is_ok_and(|files| thin(&files, SAMPLED_MASKS).all(|file| images::looks_like_mask(file)))
    };
    folder.file_name().is_some_and(|name| is_for_masks(name) || may_be_for_masks(name) && look_like_masks())
}

/// The masks in folders of their own, by the keys of their photos.
#[derive(Default)]
pub struct MaskFolders(HashMap<String, Vec<PathBuf>>);

impl MaskFolders {
    /// Takes out of `files` those in a folder of masks at any depth below `root`.
    pub fn take(files: &mut Vec<PathBuf>, root: &Path) -> Self {
        let mut masks = Self::default();
        let mut known = HashMap::<PathBuf, bool>::new();
        files.retain(|file| {
            let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != root);
            let own = folders.find(|&folder| *known.entry(folder.into()).or_insert_with(|| holds_masks(folder)));
            own.map(|own| masks.add(file, own, own.parent().and_then(|above| above.strip_prefix(root).ok()))).is_none()
        });
        masks
    }

    /// Adds those in the folders of masks directly inside `parent`.
    pub fn add_inside(&mut self, parent: &Path) -> Result<()> {
        let entries = std::fs::read_dir(parent).map_err(|cause| At::file(parent).io(cause))?;
        let mut folders = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        folders.retain(|folder| folder.is_dir() && holds_masks(folder));
        folders.sort();
        for folder in folders {
            images::list(&folder)?.iter().for_each(|mask| self.add(mask, &folder, None));
        }
        Ok(())
    }

    /// A mask is named after its photo or, as in MVTec LOCO, is one of several in a folder that is. `above` leads from the
    /// photos' root to the masks' `folder`.
    fn add(&mut self, mask: &Path, folder: &Path, above: Option<&Path>) {
        let own = key(&above.unwrap_or(Path::new("")).join(mask.strip_prefix(folder).unwrap_or(mask)));
        let by_folder = split_key(&own).0.to_string();
        for key in [without_affix(&own).unwrap_or(own), by_folder] {
            self.0.entry(key).or_default().push(mask.into());
        }
    }

    /// The masks of the photo at this path from its split's folder, which is `split`. Their own folders may leave out that
    /// of its kind or one such as `images`, or add that of the split.
    pub fn of(&self, photo: &Path, split: Option<&str>) -> Vec<PathBuf> {
        let own = key(photo);
        let with_split = split.map(|split| format!("{}/{own}", split.to_lowercase()));
        let without_fillers = key(&PathBuf::from_iter(photo.iter().filter(|name| !is_filler(name))));
        let without_kind = own.split_once('/').map(|(_, rest)| rest.to_string());
        let keys = [with_split, Some(own.clone()), Some(format!("{own}/")), Some(without_fillers), without_kind];
        keys.into_iter().flatten().find_map(|key| self.0.get(&key)).cloned().unwrap_or_default()
    }
}

/// For each pixel of a photo of this `size`, row by row, whether any of its `masks` marks it.
pub fn read_masks(masks: &[PathBuf], size: [usize; 2]) -> Result<Vec<bool>> {
    let mut union = vec![false; size[0] * size[1]];
    for path in masks {
        let ([width, height], marks) = images::read_mask(path)?;
        ensure!(
            [width, height] == size,
            At::file(path),
            "it is {width}×{height}, and its photo is {}×{}",
            size[0],
            size[1]
        );
        union.iter_mut().zip(marks).for_each(|(any, is_marked)| *any |= is_marked);
    }
    Ok(union)
}
