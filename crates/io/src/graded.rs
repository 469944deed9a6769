//! Photos of good and bad parts: a plain folder of good ones, `good` beside other folders, or the MVTec layout.
//!
//! That layout has `train/good`, `test/good`, `test/KIND` for each kind of defect, and `ground_truth/KIND` with masks.

use crate::albums::{folder_of_split, split_folders, top_folder};
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Result, images, split_names};
use polycone_learn::Monitor;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// What folders are called, in lower case and with letters only.
const GOOD: [&str; 13] = [
    "good",
    "ok",
    "okay",
    "normal",
    "nominal",
    "pass",
    "passed",
    "free",
    "defectfree",
    "nodefect",
    "nodefects",
    "nondefect",
    "nondefective",
];
const BAD: [&str; 14] = [
    "bad",
    "ng",
    "nok",
    "ko",
    "notok",
    "fail",
    "failed",
    "defect",
    "defects",
    "defective",
    "abnormal",
    "anomaly",
    "anomalies",
    "anomalous",
];
const MASKS: [&str; 4] = ["groundtruth", "gt", "mask", "masks"];
/// What may follow a photo's name in its mask's.
const MASK_ENDINGS: [&str; 4] = ["_mask", "-mask", "_gt", "_label"];

/// A photo of a good or a bad part.
#[derive(Clone, Debug)]
pub struct Graded {
    /// The image.
    pub file: PathBuf,
    /// Its path from the folder that was given, with `/` between the parts.
    pub name: String,
    /// The name of its folder, if it is bad.
    pub defect: Option<String>,
    /// An image that is not black where the defect is.
    pub mask: Option<PathBuf>,
}

/// What the photos are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Photos that are not sorted are good.
    Training,
    /// They must be sorted.
    Testing,
}

impl Purpose {
    /// The splits that serve it, the best first.
    fn splits(self) -> &'static [&'static str] {
        match self {
            Purpose::Training => &["train", "trainval"],
            Purpose::Testing => &["test", "val"],
        }
    }
}

fn is_among(name: impl AsRef<std::ffi::OsStr>, names: &[&str]) -> bool {
    let letters: String = name.as_ref().to_string_lossy().chars().filter(|letter| letter.is_alphabetic()).collect();
    names.contains(&letters.to_lowercase().as_str())
}

fn relative_name(file: &Path, folder: &Path) -> String {
    let parts = file.strip_prefix(folder).unwrap_or(file).iter().map(|part| part.to_string_lossy());
    Vec::from_iter(parts).join("/")
}

/// The folder of the `split`; without one, that of the usual split, or else the whole.
fn folder_for(given: &Path, split: Option<&str>, purpose: Purpose) -> Result<PathBuf> {
    ensure!(given.is_dir(), At::file(given), "there is no such folder");
    let present = split_folders(given);
    let usual = purpose.splits().iter().find(|&usual| present.iter().any(|(split, _)| split == usual));
    match split.or(usual.copied()) {
        Some(split) => folder_of_split(given, split),
        None if present.is_empty() => Ok(given.into()),
        None => folder_of_split(given, purpose.splits()[0]),
    }
}

/// Opens a folder. Bad photos get their masks only for testing.
pub fn open(given: &Path, split: Option<&str>, purpose: Purpose, monitor: Monitor<'_>) -> Result<Vec<Graded>> {
    let folder = folder_for(given, split, purpose)?;
    let at = At::file(&folder);
    let mut files = images::gather(&folder, monitor)?;
    files.retain(|file| top_folder(file, &folder).is_none_or(|name| !is_among(name, &MASKS)));
    ensure!(!files.is_empty(), at, "it holds only masks");
    let names: BTreeSet<String> = files.iter().filter_map(|file| top_folder(file, &folder)).collect();
    let is_sorted = names.iter().any(|name| is_among(name, &GOOD));
    if !is_sorted {
        check_all_good(&files, &folder, purpose)?;
    }

    let grade = |file: PathBuf| {
        let name = relative_name(&file, given);
        let kind = top_folder(&file, &folder);
        ensure!(kind.is_some() || !is_sorted, at, "{} lies outside the folders; move it into one", quoted(&name));
        Ok(Graded { file, name, defect: kind.filter(|kind| is_sorted && !is_among(kind, &GOOD)), mask: None })
    };
    let mut photos: Vec<Graded> = files.into_iter().map(grade).collect::<Result<_>>()?;
    let kinds: BTreeSet<String> = photos.iter().filter_map(|photo| photo.defect.clone()).collect();
    match purpose {
        Purpose::Testing => find_masks(&mut photos, &folder, monitor)?,
        Purpose::Training if kinds.is_empty() => {}
        Purpose::Training => at.note(monitor, Finding::FoldersTakenForBad { names: kinds.into_iter().collect() }),
    }
    Ok(photos)
}

/// Every photo in and below a folder of bad ones.
pub fn all_bad(folder: &Path, monitor: Monitor<'_>) -> Result<Vec<Graded>> {
    let bad =
        |file: PathBuf| Graded { name: relative_name(&file, folder), file, defect: Some(BAD[0].into()), mask: None };
    Ok(images::gather(folder, monitor)?.into_iter().map(bad).collect())
}

/// Refuses a folder without a `good` one inside, if anything says that not all of it is good.
fn check_all_good(files: &[PathBuf], folder: &Path, purpose: Purpose) -> Result<()> {
    let at = At::file(folder);
    let is_test = |name: &str| split_names::of_folder(name).is_some_and(|split| split == "test");
    for inner in files.iter().filter_map(|file| file.parent()?.strip_prefix(folder).ok()) {
        let mut names = inner.iter().map(|name| name.to_string_lossy());
        ensure!(
            !names.any(|name| is_among(&*name, &BAD) || is_among(&*name, &MASKS) || is_test(&name)),
            at,
            "not all of it is good photos, since it holds {}; give the folder of one product, with its good photos \
             in a folder called good",
            quoted(&inner.to_string_lossy())
        );
    }
    let whole = std::path::absolute(folder).map_err(|cause| at.io(cause))?;
    let is_called_good = whole.file_name().is_some_and(|name| is_among(name, &GOOD));
    ensure!(
        purpose == Purpose::Training || is_called_good,
        at,
        "it does not say which photos are good; put those in a folder called good, and the bad ones in others beside it"
    );
    Ok(())
}

/// A file's path inside a folder, without its extension or the ending of a mask's name, in lower case.
fn mask_key(file: &Path, folder: &Path) -> String {
    let name = relative_name(&file.with_extension(""), folder).to_lowercase();
    MASK_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).into()
}

/// Masks are in a folder among those of the photos or, where those are a split, beside it.
fn find_masks(photos: &mut [Graded], folder: &Path, monitor: Monitor<'_>) -> Result<()> {
    let is_split = folder.file_name().is_some_and(|name| split_names::of_folder(&name.to_string_lossy()).is_some());
    let mut masks = HashMap::new();
    for parent in [folder.into()].into_iter().chain(is_split.then(|| folder.join(".."))) {
        let entries = std::fs::read_dir(&parent).map_err(|cause| At::file(&parent).io(cause))?;
        let mut places = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        places.retain(|place| place.is_dir() && place.file_name().is_some_and(|name| is_among(name, &MASKS)));
        places.sort();
        for place in places {
            masks.extend(images::list(&place)?.into_iter().map(|mask| (mask_key(&mask, &place), mask)));
        }
    }

    let mut bad: Vec<&mut Graded> = photos.iter_mut().filter(|photo| photo.defect.is_some()).collect();
    for photo in &mut bad {
        let key = mask_key(&photo.file, folder);
        let without_kind = key.split_once('/').map_or(&key[..], |(_, rest)| rest);
        photo.mask = masks.get(&key).or(masks.get(without_kind)).cloned();
    }
    bad.retain(|photo| photo.mask.is_none());
    if let Some(first) = bad.first().filter(|_| !masks.is_empty()) {
        At::file(folder).note(monitor, Finding::NoMasks { count: bad.len(), first: first.file.clone() });
    }
    Ok(())
}

/// For each pixel of a photo of this `size`, row by row, whether its mask marks it: by over half its brightest value.
pub fn read_mask(path: &Path, size: [usize; 2]) -> Result<Vec<bool>> {
    let mask = images::read(path)?;
    let [[width, height], [photo_width, photo_height]] = [mask.size(), size];
    ensure!(
        mask.size() == size,
        At::file(path),
        "it is {width}×{height}, and its photo is {photo_width}×{photo_height}"
    );
    let levels: Vec<u8> = mask.to_rgb().as_chunks().0.iter().map(|&[r, g, b]| r.max(g).max(b)).collect();
    let half = levels.iter().max().map_or(0, |brightest| brightest / 2);
    Ok(levels.into_iter().map(|level| level > half).collect())
}
