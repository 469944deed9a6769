//! Entries whose photo is not where they say, and photos that several entries lead to.

use super::entry::{Context, Entry};
use super::finder::{as_path, have_one_name, normalize};
use super::index::PhotoIndex;
use super::spelling;
use crate::error::{At, quoted};
use crate::note::{Finding, LabelFinding};
use crate::{Result, images};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Words in the names of COCO's files that have boxes, but not those of all the objects.
const PARTIAL_FILES: [&str; 3] = ["keypoints", "densepose", "stuff"];

/// Where an annotation does not say which of several images with one stem it means, goes by the size that it states.
pub fn resolve_same_stem(entries: &mut [Entry], context: &Context<'_>) {
    let mut guessed = Vec::new();
    for entry in entries.iter_mut().filter(|entry| entry.found && entry.pixels.inside.is_none()) {
        let image = &entry.pixels.path;
        let names = [as_path(&entry.name), entry.file.with_extension("")];
        if entry.name.is_empty() && entry.size.is_none() || names.iter().any(|name| have_one_name(name, image)) {
            continue;
        }
        let mut same_stem = context.finder.same_stem(image);
        if same_stem.len() < 2 {
            continue;
        }
        let has_size = |size: [usize; 2]| entry.size == Some(size.map(|side| side as f64));
        same_stem
            .retain(|own| images::header_of_file(own).is_ok_and(|own| has_size(own.stored) || has_size(own.upright())));
        if !same_stem.is_empty() && !same_stem.contains(image) {
            entry.pixels.path = same_stem[0].clone();
        }
        guessed.extend((same_stem.len() != 1).then(|| entry.pixels.path.clone()));
    }
    if let Some(first) = guessed.first() {
        context.note(LabelFinding::NamesakeGuessed { count: guessed.len(), first: first.clone() });
    }
}

/// Looks for the missing photos among those of the data set's folder that no other entry has taken.
pub fn find_moved_photos(entries: &mut [Entry], context: &Context<'_>) {
    if entries.iter().all(|entry| entry.found) {
        return;
    }
    let free: Vec<PathBuf> = context.file_usage.unused().into_iter().filter(|file| images::is_image(file)).collect();
    let index = PhotoIndex::new(free.iter().map(PathBuf::as_path));
    let mut moved = Vec::new();
    for entry in entries.iter_mut().filter(|entry| !entry.found) {
        if let Ok(found) = index.find(&entry.pixels.path.to_string_lossy()) {
            entry.pixels.path = normalize(&free[found[0]]);
            entry.found = true;
            moved.push(entry.pixels.path.clone());
        }
    }
    context.file_usage.mark_used(&moved);
    if let Some(first) = moved.first() {
        context.note(Finding::FoundElsewhere { count: moved.len(), first: first.clone() });
    }
}

/// Leaves one entry a photo.
pub fn deduplicate(mut entries: Vec<Entry>, context: &Context<'_>) -> Result<Vec<Entry>> {
    keep_best_files(&mut entries, context);
    merge_within_files(entries, context)
}

/// Where several files label one photo, one counts: a file that is named after the photo, has boxes, names it exactly
/// or holds COCO's instances comes before one that does not, then one that is not [partial](PARTIAL_FILES), and otherwise the first.
fn keep_best_files(entries: &mut Vec<Entry>, context: &Context<'_>) {
    let with_boxes: HashSet<&Path> = entries.iter().filter(|own| own.has_boxes()).map(|own| &*own.file).collect();
    let priority = |entry: &Entry| {
        let image = &entry.pixels.path;
        let is_named_after_it = spelling::stem(&entry.file.with_extension("")) == spelling::stem(image);
        let names_it = have_one_name(&as_path(&entry.name), image);
        let file_name = spelling::name(&entry.file);
        let holds_instances = file_name.contains("instances");
        let is_complete = !PARTIAL_FILES.iter().any(|word| file_name.contains(word));
        [
            entry.is_labelled,
            is_named_after_it,
            with_boxes.contains(&*entry.file),
            names_it,
            holds_instances,
            is_complete,
        ]
    };
    let mut best: HashMap<&Path, &Entry> = HashMap::new();
    for entry in entries.iter() {
        let holder = best.entry(&entry.pixels.path).or_insert(entry);
        if holder.file != entry.file && priority(entry) > priority(holder) {
            *holder = entry;
        }
    }
    let best_files: HashMap<PathBuf, PathBuf> =
        best.into_iter().map(|(image, entry)| (image.into(), entry.file.clone())).collect();
    let mut noted_files = HashSet::new();
    entries.retain(|entry| {
        let earlier = &best_files[&entry.pixels.path];
        let is_repeat = *earlier != entry.file;
        if is_repeat && noted_files.insert(entry.file.clone()) {
            At::file(&entry.file).note(context.monitor, Finding::LabelledTwice { earlier: earlier.clone() });
        }
        !is_repeat
    });
}

/// Whether one of the names is the end of the other.
fn are_same_photo(names: [&str; 2]) -> bool {
    let [a, b] = names.map(|name| normalize(&as_path(&spelling::folded(name))));
    a.ends_with(&b) || b.ends_with(&a)
}

/// A photo that one file lists twice has the boxes of both entries.
fn merge_within_files(entries: Vec<Entry>, context: &Context<'_>) -> Result<Vec<Entry>> {
    let mut merged: Vec<Entry> = Vec::with_capacity(entries.len());
    let mut positions = HashMap::new();
    let mut repeated = Vec::new();
    for entry in entries {
        let position = *positions.entry(entry.pixels.path.clone()).or_insert(merged.len());
        let Some(first) = merged.get_mut(position) else {
            merged.push(entry);
            continue;
        };
        repeated.push(entry.pixels.path.clone());
        // Results go by the ids of the entries, so for scoring each stays.
        if context.options.without_pixels {
            merged.push(entry);
        } else if are_same_photo([&first.name, &entry.name]) {
            first.absorb(entry);
        } else {
            first.is_labelled = false;
            context.tolerate::<()>(Err(At::file(&entry.file).error(format!(
                "it lists {} and {}, and only {} was found for the two; put each photo in the folder that it names",
                quoted(&first.name),
                quoted(&entry.name),
                entry.pixels.path.display()
            ))))?;
        }
    }
    if let Some(first) = repeated.first() {
        let count = repeated.iter().collect::<HashSet<_>>().len();
        context.note(Finding::ListedTwice { count, first: first.clone() });
    }
    Ok(merged)
}
