//! Which label file belongs to which photo.

use super::names::is_list;
use super::rows::starts_with_row;
use crate::annotations::entry::Context;
use crate::annotations::spelling;
use crate::atomic::folder_of;
use crate::error::{At, ensure};
use crate::note::{Finding, LabelFinding};
use crate::split_names::mentioned_in;
use crate::{Result, images, text};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const ENDINGS: [&str; 3] = ["txt", "TXT", "txt.gz"];
/// A label file shows its first row within this many bytes.
const SNIFFED_BYTES: u64 = 4096;

/// The label files of a folder that no photo has taken, by the stems or the whole names of their photos.
type UnpairedLabels<'a> = HashMap<String, &'a PathBuf>;

/// The stem of the photo that a label file is named after: `dock` for `Dock.txt` and for `dock.png.txt`.
pub fn photo_stem(label_file: &Path) -> String {
    let name = spelling::name(label_file);
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    spelling::stem(Path::new(name.strip_suffix(".txt").unwrap_or(name)))
}

/// `folder` with its last `images` swapped for `labels`.
fn labels_folder(folder: &Path) -> Option<PathBuf> {
    let swapped = |folder: &Path| {
        let mut parts: Vec<&OsStr> = folder.iter().collect();
        *parts.iter_mut().rfind(|part| part.eq_ignore_ascii_case("images"))? = "labels".as_ref();
        Some(PathBuf::from_iter(parts))
    };
    swapped(folder).or_else(|| swapped(&std::path::absolute(folder).ok()?))
}

/// Where Ultralytics and Darknet look: among the labels, or else beside the photo. With `keeps_extension`, the file has
/// the photo's whole name, as `dock.png.txt` has.
fn default_file(photo: &Path, keeps_extension: bool) -> Option<PathBuf> {
    let among_labels = labels_folder(folder_of(photo)).zip(photo.file_name()).map(|(folder, name)| folder.join(name));
    let places = [among_labels, Some(photo.into())].into_iter().flatten();
    let with_ending = if keeps_extension { Path::with_added_extension::<&str> } else { Path::with_extension::<&str> };
    places.flat_map(|place| ENDINGS.map(|ending| with_ending(&place, ending))).find(|file| file.is_file())
}

/// Photos that differ only in their extensions lead to one label file. Each that has a file of its whole name takes
/// that instead. Nothing says which of the rest is meant, so they share it, as they do in Ultralytics.
fn separate_same_stem(photos: &[PathBuf], files: &mut [Option<PathBuf>], context: &Context<'_>) {
    let mut claimants = BTreeMap::<PathBuf, Vec<usize>>::new();
    for (position, file) in files.iter().enumerate().filter_map(|(position, file)| Some((position, file.clone()?))) {
        claimants.entry(file).or_default().push(position);
    }
    let mut shared = Vec::new();
    for (file, mut positions) in claimants.into_iter().filter(|(_, positions)| positions.len() > 1) {
        positions.retain(|&k| default_file(&photos[k], true).map(|own| files[k] = Some(own)).is_none());
        shared.extend((positions.len() > 1).then_some(file));
    }
    if let Some(first) = shared.first() {
        context.note(LabelFinding::LabelFileShared { count: shared.len(), first: first.clone() });
    }
}

/// Each photo's label file. Those that are left over are noted, and refused if no photo has one.
pub fn label_files(photos: &[PathBuf], context: &Context<'_>) -> Result<Vec<Option<PathBuf>>> {
    let mut files: Vec<Option<PathBuf>> = photos.par_iter().map(|photo| default_file(photo, false)).collect();
    separate_same_stem(photos, &mut files, context);
    context.file_usage.mark_used(files.iter().flatten());
    if !context.input.is_dir() {
        let folders: BTreeSet<&Path> = photos.iter().map(|photo| folder_of(photo)).collect();
        for folder in folders.into_iter().filter_map(labels_folder).filter(|folder| folder.is_dir()) {
            context.file_usage.walk(&folder)?;
        }
    }
    let unused = context.file_usage.unused();
    let spare: Vec<PathBuf> = unused.par_iter().filter(|file| may_be_labels(file)).cloned().collect();
    pair_by_name(photos, &mut files, &spare);
    context.file_usage.mark_used(&spare);

    let taken: HashSet<&PathBuf> = files.iter().flatten().collect();
    // The labels of a photo that no split lists are left out with it.
    let unlisted: HashSet<String> =
        unused.iter().filter(|file| images::is_image(file)).map(|photo| spelling::stem(photo)).collect();
    let is_orphan = |file: &&PathBuf| !taken.contains(file) && !unlisted.contains(&photo_stem(file));
    let orphans: Vec<&PathBuf> = spare.iter().filter(is_orphan).collect();
    if let Some(&first) = orphans.first() {
        let finding = Finding::LabelsWithoutPhoto { count: orphans.len(), first: first.clone() };
        if taken.is_empty() {
            context.file_usage.account(context.input, context.monitor);
        }
        ensure!(!taken.is_empty(), At::file(context.input), "{finding}; each needs a photo of the same name");
        context.note(finding);
    }
    Ok(files)
}

fn may_be_labels(file: &Path) -> bool {
    let name = spelling::name(file);
    let is_text = name.ends_with(".txt") || name.ends_with(".txt.gz");
    let holds_rows = |start: String| start.trim().is_empty() || starts_with_row(&start);
    is_text && !is_list(file) && holds_rows(text::keywords(file, SNIFFED_BYTES))
}

/// Gives the photos that have no label file one of the `spare` ones, whose names or folders are not the usual.
fn pair_by_name(photos: &[PathBuf], files: &mut [Option<PathBuf>], spare: &[PathBuf]) {
    if spare.is_empty() {
        return;
    }
    let photo_names: HashSet<String> = photos.iter().map(|photo| spelling::name(photo)).collect();
    let mut spare_by_folder = BTreeMap::<&Path, UnpairedLabels<'_>>::new();
    for file in spare {
        let stems = spare_by_folder.entry(folder_of(file)).or_default();
        let stem = photo_stem(file);
        // A file that has a photo's whole name is for that photo, and not for another with its stem.
        let photo = file.with_extension("");
        if images::is_image(&photo) && photo_names.contains(&spelling::name(&photo)) {
            stems.insert(spelling::name(&photo), file);
            continue;
        }
        if let Some(original) = spelling::before_upload(&stem) {
            stems.entry(original.into()).or_insert(file);
        }
        stems.insert(stem, file);
    }
    let mut photos_by_folder = BTreeMap::<&Path, Vec<usize>>::new();
    for (position, photo) in photos.iter().enumerate() {
        photos_by_folder.entry(folder_of(photo)).or_default().push(position);
    }

    let mut claims = HashMap::<&PathBuf, Vec<usize>>::new();
    for (folder, positions) in photos_by_folder {
        let keys: Vec<[String; 2]> =
            positions.iter().map(|&k| [spelling::name(&photos[k]), spelling::stem(&photos[k])]).collect();
        // Where some photos have found their labels, a file in any other folder is something else, such as a prediction.
        let offered = match positions.iter().find_map(|&k| files[k].as_deref()) {
            Some(found) => {
                spare_by_folder.iter().find(|(own, _)| is_same_folder(own, folder_of(found))).map(|own| own.1)
            }
            None => best_match(folder, keys.as_flattened(), &spare_by_folder),
        };
        for (&position, keys) in positions.iter().zip(&keys).filter(|&(&k, _)| files[k].is_none()) {
            if let Some(file) = offered.and_then(|offered| keys.iter().find_map(|key| offered.get(key))) {
                claims.entry(file).or_default().push(position);
            }
        }
    }
    for (file, claimants) in claims {
        if let [position] = claimants[..] {
            files[position] = Some(file.clone());
        }
    }
}

fn is_same_folder(a: &Path, b: &Path) -> bool {
    a.file_name() == b.file_name() && a.canonicalize().ok() == b.canonicalize().ok() || a == b
}

/// Of the folders that have labels for some of these `stems`, the one whose path is most like that of their `folder`.
fn best_match<'a, 'b>(
    folder: &Path,
    stems: &[String],
    offers: &'a BTreeMap<&Path, UnpairedLabels<'b>>,
) -> Option<&'a UnpairedLabels<'b>> {
    let likeness = |other: &Path| folder.iter().filter(|part| other.iter().any(|own| own == *part)).count();
    let split = |folder: &Path| mentioned_in(&folder.to_string_lossy()).pop();
    let is_of_other_split = |other: &Path| {
        let shared = folder.iter().zip(other).take_while(|(a, b)| a == b).count();
        let [own, others] = [folder, other].map(|path| split(&PathBuf::from_iter(path.iter().skip(shared))));
        own.zip(others).is_some_and(|(own, others)| own != others)
    };
    let fits = |other: &Path, spare: &UnpairedLabels<'_>| {
        !is_of_other_split(other) && stems.iter().any(|own| spare.contains_key(own))
    };
    let mut fitting: Vec<_> = offers.iter().filter(|(other, spare)| fits(other, spare)).collect();
    fitting.sort_by_cached_key(|(other, _)| std::cmp::Reverse(likeness(other)));
    match fitting[..] {
        [(best, _), (next, _), ..] if likeness(best) == likeness(next) => None,
        _ => fitting.first().map(|(_, spare)| *spare),
    }
}
