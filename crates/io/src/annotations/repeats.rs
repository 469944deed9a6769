//! Entries whose photo is not where they say, and photos that several entries lead to.

use super::entry::{Context, Entry};
use super::finder::{as_path, tidy};
use super::index::PhotoIndex;
use super::spelling;
use crate::error::{At, quoted};
use crate::note::Finding;
use crate::{Result, images};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// Looks for the missing photos among those of the data set's folder that no other entry has taken.
pub fn find_strays(entries: &mut [Entry], context: &Context<'_>) {
    if entries.iter().all(|entry| entry.found) {
        return;
    }
    let free: Vec<PathBuf> = context.ledger.unused().into_iter().filter(|file| images::is_image(file)).collect();
    let index = PhotoIndex::new(free.iter().map(PathBuf::as_path));
    let mut strays = Vec::new();
    for entry in entries.iter_mut().filter(|entry| !entry.found) {
        if let Ok(found) = index.find(&entry.pixels.path.to_string_lossy()) {
            entry.pixels.path = tidy(&free[found[0]]);
            entry.found = true;
            strays.push(entry.pixels.path.clone());
        }
    }
    context.ledger.mark_used(&strays);
    if let Some(first) = strays.first() {
        context.note(Finding::FoundElsewhere { count: strays.len(), first: first.clone() });
    }
}

/// Leaves one entry a photo.
pub fn settle(mut entries: Vec<Entry>, context: &Context<'_>) -> Result<Vec<Entry>> {
    keep_first_files(&mut entries, context);
    merge_within_files(entries, context)
}

/// Where several files label one photo, the first counts.
fn keep_first_files(entries: &mut Vec<Entry>, context: &Context<'_>) {
    let mut first_files = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.is_labelled).chain(entries.iter()) {
        first_files.entry(entry.pixels.path.clone()).or_insert_with(|| entry.file.clone());
    }
    let mut noted_files = HashSet::new();
    entries.retain(|entry| {
        let earlier = &first_files[&entry.pixels.path];
        let is_repeat = *earlier != entry.file;
        if is_repeat && noted_files.insert(entry.file.clone()) {
            At::file(&entry.file).note(context.monitor, Finding::LabelledTwice { earlier: earlier.clone() });
        }
        !is_repeat
    });
}

/// Whether one of the names is the end of the other.
fn mean_one_photo(names: [&str; 2]) -> bool {
    let [a, b] = names.map(|name| tidy(&as_path(&spelling::folded(name))));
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
        } else if mean_one_photo([&first.name, &entry.name]) {
            first.absorb(entry);
        } else {
            return Err(At::file(&entry.file).error(format!(
                "it lists {} and {}, and only {} was found for the two; put each photo in the folder that it names",
                quoted(&first.name),
                quoted(&entry.name),
                entry.pixels.path.display()
            )));
        }
    }
    if let Some(first) = repeated.first() {
        let count = repeated.iter().collect::<HashSet<_>>().len();
        context.note(Finding::ListedTwice { count, first: first.clone() });
    }
    Ok(merged)
}
