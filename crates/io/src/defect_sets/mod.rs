//! Photos of good and bad parts: a plain folder of good ones, `good` beside other folders, or a benchmark's layout.
//!
//! MVTec AD has `train/good`, `test/good`, `test/KIND` for each kind of defect, and `ground_truth/KIND` with masks. LOCO
//! has a folder of masks for each photo. AD 2 calls its test split `test_public`, and keeps the masks inside that.

mod masks;
mod names;
mod visa;

pub use masks::read_masks;

use crate::class_folders::{folder_of_split, split_folders, top_folder};
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Result, images, split_names};
use masks::MaskFolders;
use names::{Condition, condition, is_ambiguous, mentioned_condition};
use polycone_learn::Monitor;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The kind of a defect whose folder does not name one.
const ANY_DEFECT: &str = "bad";

/// A photo of a good or a bad part.
#[derive(Clone, Debug)]
pub struct DefectPhoto {
    /// The image.
    pub file: PathBuf,
    /// Its path from the folder that was given, with `/` between the parts.
    pub name: String,
    /// The name of its folder, if it is bad.
    pub defect: Option<String>,
    /// Images that together mark where the defects are.
    pub masks: Vec<PathBuf>,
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

fn relative_name(file: &Path, folder: &Path) -> String {
    let parts = file.strip_prefix(folder).unwrap_or(file).iter().map(|part| part.to_string_lossy());
    Vec::from_iter(parts).join("/")
}

/// The folder of the `split`; without one, that of the usual split, or else the whole.
fn folder_for(given: &Path, split: Option<&str>, purpose: Purpose) -> Result<PathBuf> {
    let present = split_folders(given);
    let default = purpose.splits().iter().find(|&default| present.iter().any(|(split, _)| split == default));
    match split.or(default.copied()) {
        Some(split) => folder_of_split(given, split),
        None if present.is_empty() => Ok(given.into()),
        None => folder_of_split(given, purpose.splits()[0]),
    }
}

/// The photos among the `files` in and below `folder`, not yet labelled good or bad, with their masks. Those lie beside them, in folders
/// among theirs or, where `folder` is a split or VisA's, beside that.
fn unlabelled(mut files: Vec<PathBuf>, folder: &Path, given: &Path, monitor: Monitor<'_>) -> Result<Vec<DefectPhoto>> {
    let mut in_folders = MaskFolders::take(&mut files, folder);
    ensure!(!files.is_empty(), At::file(folder), "it holds only masks");
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let split = split_names::of_folder(&name).map(|_| &*name);
    if split.is_some() || visa::photo_folder(folder).is_some() {
        in_folders.add_inside(&folder.join(".."))?;
    }
    let mut beside = masks::take_those_beside(&mut files);
    images::note_further_pages(&files, monitor);
    let photo = |file: PathBuf| DefectPhoto {
        name: relative_name(&file, given),
        defect: None,
        masks: beside.remove(&file).unwrap_or_else(|| in_folders.of(file.strip_prefix(folder).unwrap_or(&file), split)),
        file,
    };
    Ok(files.into_iter().map(photo).collect())
}

/// Opens a folder.
pub fn open(given: &Path, split: Option<&str>, purpose: Purpose, monitor: Monitor<'_>) -> Result<Vec<DefectPhoto>> {
    ensure!(given.is_dir(), At::file(given), "there is no such folder");
    let of_visa = visa::photo_folder(given);
    let folder = of_visa.clone().map_or_else(|| folder_for(given, split, purpose), Ok)?;
    let at = At::file(&folder);
    let mut files = images::gather(&folder, monitor)?;
    if of_visa.is_some() && !visa::keep_split(&mut files, &folder, split.unwrap_or(purpose.splits()[0]), monitor)? {
        ensure!(
            split.is_none(),
            at,
            "its splits are in split_csv/1cls.csv beside the product's folder, which is not there"
        );
        at.note(monitor, Finding::TakenWhole);
    }
    let mut photos = unlabelled(files, &folder, given, monitor)?;

    let good_folders = good_folders(&photos, &folder);
    if !good_folders.is_empty() {
        label_by_folder(&mut photos, &folder, &good_folders)?;
    } else if photos.iter().all(|photo| !photo.masks.is_empty()) {
        label_by_mask(&mut photos)?;
    } else {
        check_all_good(&photos, &folder, purpose, monitor)?;
    }

    let bad = Vec::from_iter(photos.iter().filter(|photo| photo.defect.is_some()));
    let unmasked = Vec::from_iter(bad.iter().filter(|photo| photo.masks.is_empty()));
    match purpose {
        Purpose::Training if good_folders.is_empty() && !bad.is_empty() => {
            at.note(monitor, Finding::BadByMask { count: bad.len() });
        }
        Purpose::Training if !bad.is_empty() => {
            let kinds = BTreeSet::from_iter(bad.iter().filter_map(|photo| photo.defect.clone()));
            at.note(monitor, Finding::FoldersTakenForBad { names: kinds.into_iter().collect() });
        }
        Purpose::Testing if (1..bad.len()).contains(&unmasked.len()) => {
            at.note(monitor, Finding::NoMasks { count: unmasked.len(), first: unmasked[0].file.clone() });
        }
        _ => {}
    }
    Ok(photos)
}

/// Every photo in and below a folder of bad ones.
pub fn all_bad(folder: &Path, monitor: Monitor<'_>) -> Result<Vec<DefectPhoto>> {
    let photos = unlabelled(images::gather(folder, monitor)?, folder, folder, monitor)?;
    Ok(photos.into_iter().map(|photo| DefectPhoto { defect: Some(ANY_DEFECT.into()), ..photo }).collect())
}

/// The folders of good photos directly inside `folder`. A name that only mentions being good counts beside one that mentions being bad.
fn good_folders(photos: &[DefectPhoto], folder: &Path) -> BTreeSet<String> {
    let mut names: BTreeSet<String> = photos.iter().filter_map(|photo| top_folder(&photo.file, folder)).collect();
    let has_plain_good = names.iter().any(|name| condition(name) == Some(Condition::Good));
    let has_bad = names.iter().any(|name| mentioned_condition(name) == Some(Condition::Bad));
    let condition_of =
        |name: &String| if has_bad && !has_plain_good { mentioned_condition(name) } else { condition(name) };
    names.retain(|name| condition_of(name) == Some(Condition::Good));
    names
}

fn label_by_folder(photos: &mut [DefectPhoto], folder: &Path, good_folders: &BTreeSet<String>) -> Result<()> {
    for photo in photos {
        let kind = top_folder(&photo.file, folder);
        ensure!(kind.is_some(), At::file(folder), "{} lies outside the folders; move it into one", quoted(&photo.name));
        photo.defect = kind.filter(|kind| !good_folders.contains(kind));
        if photo.defect.is_none() {
            // A good photo may share its name with a bad one, whose mask has no folder of its kind.
            photo.masks.clear();
        }
    }
    Ok(())
}

/// Where every photo has a mask and no folder is called good, those with an empty one are good.
fn label_by_mask(photos: &mut [DefectPhoto]) -> Result<()> {
    for photo in photos {
        let marks = read_masks(&photo.masks, images::size_of_file(&photo.file)?)?;
        photo.defect = marks.contains(&true).then(|| ANY_DEFECT.into());
    }
    Ok(())
}

/// Refuses a folder without a `good` one inside, if anything says that not all of it is good.
fn check_all_good(photos: &[DefectPhoto], folder: &Path, purpose: Purpose, monitor: Monitor<'_>) -> Result<()> {
    let at = At::file(folder);
    let whole = std::path::absolute(folder).map_err(|cause| at.io(cause))?;
    let is_called_good = whole.file_name().is_some_and(|name| condition(name) == Some(Condition::Good));
    let is_test = |name: &str| split_names::of_folder(name).is_some_and(|split| split == "test");
    for DefectPhoto { file, masks, .. } in photos {
        let inner = file.parent().and_then(|parent| parent.strip_prefix(folder).ok()).unwrap_or(Path::new(""));
        let is_suspect = inner.iter().any(|name| {
            mentioned_condition(name) == Some(Condition::Bad) || is_ambiguous(name) || is_test(&name.to_string_lossy())
        });
        let has_mask = !masks.is_empty() && !is_called_good;
        ensure!(
            !is_suspect && !has_mask,
            at,
            "not all of it is good photos, since it holds {}; give the folder of one product, with its good photos \
             in a folder called good",
            quoted(&if is_suspect { inner.to_string_lossy().into() } else { relative_name(&masks[0], folder) })
        );
    }
    ensure!(
        purpose == Purpose::Training || is_called_good,
        at,
        "it does not say which photos are good; put those in a folder called good, and the bad ones in others beside it"
    );
    let names = BTreeSet::from_iter(photos.iter().filter_map(|photo| top_folder(&photo.file, folder)));
    if names.len() > 1 && !is_called_good {
        at.note(monitor, Finding::FoldersTakenForGood { names: names.into_iter().collect() });
    }
    Ok(())
}
