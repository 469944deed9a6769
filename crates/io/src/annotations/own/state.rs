//! Which of a folder's photos are finished, and in which split. The page, every task and the export all ask here.

use super::import::Imported;
use super::labels::{OwnLabels, Record};
use super::listing::Listing;
use super::merge::Merged;
use super::photo_file::PhotoFile;
use crate::annotations::entry::{Categories, Entry};
use crate::annotations::finder::normalize;
use crate::annotations::recognise::OWN_LABELS;
use crate::annotations::split;
use crate::error::At;
use crate::images;
use crate::note::LabelFinding;
use polycone_learn::Monitor;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// The splits of a photo that nothing puts in one, as far as the set has them.
const DEFAULT_SPLITS: [&str; 2] = ["train", "trainval"];

/// A labelled folder, as it was when it was last read.
#[derive(Clone, Default)]
pub struct FolderState {
    /// The records of all its photos, and of those that are missing.
    pub labels: OwnLabels,
    /// What was skipped or assumed.
    pub notes: Arc<Vec<String>>,
    pub(super) listing: Arc<Listing>,
    pub(super) imported: Arc<Imported>,
    splits: Arc<HashMap<String, Vec<String>>>,
}

fn folder_part(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// In a set that has splits, a photo that is in none joins the one that all its neighbours are in, or else `train`.
fn splits(labels: &OwnLabels, imported: &Imported, listing: &Listing) -> HashMap<String, Vec<String>> {
    let stated = |photo: &Arc<PhotoFile>| {
        let saved = || Some(vec![labels.records.get(&photo.name)?.split?.to_string()]);
        Some((photo.name.clone(), imported.splits.get(&photo.name).cloned().or_else(saved)?))
    };
    let mut splits: HashMap<String, Vec<String>> = listing.photos.iter().filter_map(stated).collect();
    let all: BTreeSet<Vec<String>> = splits.values().cloned().collect();
    if all.iter().all(|own| split::written(own).is_none()) {
        return splits;
    }
    let mut by_folder = HashMap::<String, BTreeSet<Vec<String>>>::new();
    for (name, own) in &splits {
        by_folder.entry(folder_part(name).into()).or_default().insert(own.clone());
    }
    let mut default = DEFAULT_SPLITS.map(String::from).to_vec();
    default.retain(|name| name == DEFAULT_SPLITS[0] || all.iter().any(|own| own.contains(name)));
    for photo in &listing.photos {
        let neighbours = by_folder.get(folder_part(&photo.name)).filter(|own| own.len() == 1 && all.len() > 1);
        splits
            .entry(photo.name.clone())
            .or_insert_with(|| neighbours.and_then(BTreeSet::first).unwrap_or(&default).clone());
    }
    splits
}

impl FolderState {
    /// What is wrong with a photo that has left the folder.
    pub const MISSING: &str = "it is no longer in the folder";

    /// Checks the labelled photos of `folder`, and tells `monitor` what has become of them.
    pub(super) fn new(
        folder: &Path,
        Merged { labels, moved, overruled }: Merged,
        imported: Arc<Imported>,
        listing: Arc<Listing>,
        monitor: Monitor<'_>,
    ) -> Self {
        labels.records.par_iter().for_each(|(name, record)| drop(listing.photo(name).map(|own| own.check(record))));
        let [mut missing, mut broken, mut changed] = [const { BTreeSet::new() }; 3];
        for (name, record) in labels.records.iter().filter(|(_, own)| own.finished || !own.objects.is_empty()) {
            match listing.photo(name) {
                None => missing.insert(name.clone()),
                Some(_) if !record.finished => false,
                Some(photo) => match photo.problem() {
                    Some(problem) => broken.insert(format!("{name}: {problem}")),
                    None => !photo.fits(record) && changed.insert(name.clone()),
                },
            };
        }
        let note = |names: BTreeSet<String>, finding: fn(usize, String) -> LabelFinding| {
            if let Some(first) = names.first() {
                At::file(folder).note(monitor, finding(names.len(), first.clone()));
            }
        };
        note(missing, |count, first| LabelFinding::PhotosMissing { count, first });
        note(broken, |count, first| LabelFinding::PhotosBroken { count, first });
        note(changed, |count, first| LabelFinding::PhotosChanged { count, first });
        note(moved, |count, first| LabelFinding::PhotosMoved { count, first });
        note(overruled, |count, first| LabelFinding::AnnotationsOverruled { count, first });
        let others = listing.others.iter().map(|(path, _)| path);
        let unread: Vec<PathBuf> = others.filter(|file| images::is_unread_picture(file)).cloned().collect();
        images::account_for(&unread, folder, monitor);

        let splits = Arc::new(splits(&labels, &imported, &listing));
        Self { labels, notes: Arc::default(), listing, imported, splits }
    }

    /// The photos that are in the folder, in order of name.
    pub fn photos(&self) -> &[Arc<PhotoFile>] {
        &self.listing.photos
    }

    /// The photo of this name, which must be in the folder.
    pub fn photo(&self, name: &str) -> crate::Result<&Arc<PhotoFile>> {
        self.listing.photo(name).ok_or_else(|| At::file(Path::new(name)).error(Self::MISSING))
    }

    fn counts_as_finished(&self, name: &str, record: &Record) -> bool {
        record.finished && self.listing.photo(name).is_some_and(|photo| photo.problem().is_none() && photo.fits(record))
    }

    /// Whether the photo is trained on: the user has finished it, and it is there, whole, and the same picture.
    pub fn is_finished(&self, name: &str) -> bool {
        self.labels.records.get(name).is_some_and(|record| self.counts_as_finished(name, record))
    }

    /// The photos that [are finished](Self::is_finished), with their records.
    pub fn finished(&self) -> impl Iterator<Item = (&String, &Arc<Record>)> {
        self.labels.records.iter().filter(|(name, record)| self.counts_as_finished(name, record))
    }

    /// The photo's split: `train`, `val` or `test`. `None` in a folder that has none.
    pub fn split(&self, name: &str) -> Option<&'static str> {
        split::written(self.splits.get(name)?)
    }

    /// Makes `record` the user's word on a photo.
    pub fn edit(&mut self, photo: &PhotoFile, mut record: Record) {
        let old = self.labels.records.get(&photo.name).cloned().unwrap_or_default();
        let annotated = self.imported.records.get(&photo.name);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        // It is later than the edit that it replaces, even if that came from a machine whose clock is ahead.
        record.edited = now.max(old.edited.saturating_add(1));
        record.source = annotated.map_or(old.source, |annotated| annotated.source);
        record.split = self.imported.splits.get(&photo.name).map_or(old.split, |splits| split::written(splits));
        record.fingerprint = photo.fingerprint();
        self.labels.insert(photo.name.clone(), Arc::new(record));

        // Records that were saved without a fingerprint get one, so that their photos too can be renamed.
        for (name, record) in self.labels.records.iter_mut().filter(|(_, record)| record.fingerprint.is_none()) {
            if let Some(photo) = self.listing.photo(name).filter(|own| own.problem().is_none() && own.fits(record)) {
                Arc::make_mut(record).fingerprint = photo.fingerprint();
            }
        }
    }

    /// The files that it was worked out from, besides the folder's own labels and its photos.
    pub(in crate::annotations) fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.imported.sources.iter().chain(self.listing.label_files.iter().map(|(path, _)| path))
    }

    /// An entry for every photo and every record, of which only the finished ones are labelled. Paths start with `folder`.
    pub(in crate::annotations) fn entries(&self, folder: &Path) -> Vec<Entry> {
        let file = folder.join(OWN_LABELS);
        let categories: Categories = self.labels.classes.iter().map(|own| (own.id, own.name.clone())).collect();
        let entry = |name: &String| {
            let mut entry = Entry::new(At::file(&file), name, Some(normalize(&folder.join(name))));
            entry.is_labelled = false;
            entry.split = self.splits.get(name).map(|splits| splits.join(" "));
            entry.categories = Some(categories.clone());
            entry
        };
        let recorded = (1..).zip(&self.labels.records).map(|(id, (name, record)): (usize, _)| {
            let mut entry = entry(name);
            entry.is_labelled = self.counts_as_finished(name, record);
            entry.known_header = self.listing.photo(name).and_then(|photo| photo.header());
            entry.objects = record.objects.clone();
            entry.id = Some(id.into());
            entry
        });
        let names = self.listing.photos.iter().map(|photo| &photo.name);
        recorded.chain(names.filter(|name| !self.labels.records.contains_key(*name)).map(entry)).collect()
    }
}
