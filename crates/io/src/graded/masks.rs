//! Finding the masks of defects, beside their photos or in folders of their own, and reading them.

use super::names::is_for_masks;
use crate::error::{At, ensure};
use crate::{Result, images};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What stands before or after a photo's name in its mask's, with one of the [`SEPARATORS`] between.
const AFFIXES: [&str; 5] = ["mask", "gt", "label", "seg", "groundtruth"];
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];

/// A path without its extension, with `/` between the parts and in lower case.
fn key(file: &Path) -> String {
    Vec::from_iter(file.with_extension("").iter().map(|part| part.to_string_lossy())).join("/").to_lowercase()
}

/// The key of the photo that a mask with this key is named after, if its name has one of the affixes.
fn without_affix(key: &str) -> Option<String> {
    let (folder, name) = key.split_at(key.rfind('/').map_or(0, |slash| slash + 1));
    let before = |affix: &&str| name.strip_suffix(affix)?.strip_suffix(SEPARATORS);
    let after = |affix: &&str| name.strip_prefix(affix)?.strip_prefix(SEPARATORS);
    AFFIXES.iter().find_map(before).or_else(|| AFFIXES.iter().find_map(after)).map(|name| format!("{folder}{name}"))
}

/// Takes out of `files` the masks that lie beside their photos, and gives them by the photo. Such a mask has the photo's
/// name with an affix, or is a PNG that looks like one and has the name of a photo in another format.
pub fn take_those_beside(files: &mut Vec<PathBuf>) -> HashMap<PathBuf, Vec<PathBuf>> {
    let mut by_key = HashMap::<String, Vec<PathBuf>>::new();
    for file in files.iter() {
        by_key.entry(key(file)).or_default().push(file.clone());
    }
    let photo_of = |file: &Path| {
        let own = key(file);
        let by_affix = without_affix(&own).and_then(|key| by_key.get(&key)?.first());
        let namesake = || by_key[&own].iter().find(|other| *other != file).filter(|_| images::extension(file) == "png");
        by_affix.or_else(|| namesake().filter(|_| images::looks_like_mask(file))).cloned()
    };
    let mut masks = HashMap::<PathBuf, Vec<PathBuf>>::new();
    files.retain(|file| photo_of(file).map(|photo| masks.entry(photo).or_default().push(file.clone())).is_none());
    masks
}

/// The masks in folders of their own.
#[derive(Default)]
pub struct MaskFolders(HashMap<String, Vec<PathBuf>>);

impl MaskFolders {
    /// Those directly inside the `parents`.
    pub fn inside(parents: &[PathBuf]) -> Result<Self> {
        let mut masks = Self::default();
        for parent in parents {
            let entries = std::fs::read_dir(parent).map_err(|cause| At::file(parent).io(cause))?;
            let mut folders = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
            folders.retain(|folder| folder.is_dir() && folder.file_name().is_some_and(is_for_masks));
            folders.sort();
            for folder in folders {
                images::list(&folder)?.into_iter().for_each(|mask| masks.add(mask, &folder));
            }
        }
        Ok(masks)
    }

    /// A mask is named after its photo or, as in MVTec LOCO, is one of several in a folder that is.
    fn add(&mut self, mask: PathBuf, folder: &Path) {
        let own = key(mask.strip_prefix(folder).unwrap_or(&mask));
        let by_folder = own.rsplit_once('/').map(|(folder, _)| format!("{folder}/"));
        for key in [Some(without_affix(&own).unwrap_or(own)), by_folder].into_iter().flatten() {
            self.0.entry(key).or_default().push(mask.clone());
        }
    }

    /// Those of the photo at this path from its split's folder, which is `split`. Their own folders may leave out that
    /// of its kind, or add that of the split.
    pub fn of(&self, photo: &Path, split: Option<&str>) -> Vec<PathBuf> {
        let own = key(photo);
        let without_kind = own.split_once('/').map(|(_, rest)| rest.to_string());
        let with_split = split.map(|split| format!("{}/{own}", split.to_lowercase()));
        let mut keys = [with_split, Some(own.clone()), Some(format!("{own}/")), without_kind].into_iter().flatten();
        keys.find_map(|key| self.0.get(&key)).cloned().unwrap_or_default()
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
