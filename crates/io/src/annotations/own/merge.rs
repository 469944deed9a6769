//! One record a photo, from the folder's own labels, those of the folders above and inside it, and other tools' files.

use super::import::Imported;
use super::labels::{Class, OwnLabels, Record};
use super::listing::Listing;
use super::locate::{Located, Named, locate};
use super::photo_file::PhotoFile;
use crate::split_names::mentioned_in;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

/// Ends the name of a record whose photo is missing, where another photo has taken that name.
const DISPLACED: &str = " (displaced)";

/// The labels of a folder above or inside, with the names that this folder has for the photos.
pub struct RelatedLabels {
    pub classes: Vec<Class>,
    pub records: Vec<Named>,
}

#[derive(Default)]
pub struct Merged {
    pub labels: OwnLabels,
    /// The present names of the photos that were found under another.
    pub moved: BTreeSet<String>,
    /// The photos whose annotations have changed since they were edited here.
    pub overruled: BTreeSet<String>,
}

/// `own` is `None` until the folder's first edit.
pub fn merge(own: Option<&OwnLabels>, relatives: Vec<RelatedLabels>, imported: &Imported, listing: &Listing) -> Merged {
    let mut merged = Merged { labels: own.cloned().unwrap_or_default(), ..Merged::default() };
    let saved = std::mem::take(&mut merged.labels.records);
    let Located { found, lost } = locate(saved.into_iter().collect(), listing);
    merged.take_newer(found, listing);

    let mut offered: Vec<Class> = Vec::new();
    for RelatedLabels { classes, records } in relatives {
        let found = locate(records, listing).found;
        offered.extend(classes.into_iter().filter(|_| !found.is_empty()));
        merged.take_newer(found, listing);
    }
    let renamed = |class: &Class| Class { name: merged.labels.current_name(&class.name, 0).into(), ..*class };
    let declared: Vec<Class> = imported.classes.iter().map(renamed).collect();
    merged.follow_annotations(imported, listing);
    merged.add_classes(offered.iter().chain(&declared), own.is_none());

    let can_come_back = |(_, record): &Named| record.fingerprint.is_some() || !record.is_copy();
    for (mut name, record) in lost.into_iter().filter(can_come_back) {
        while listing.photo(&name).is_some() || merged.labels.records.contains_key(&name) {
            name += DISPLACED;
        }
        merged.labels.records.insert(name, record);
    }
    merged
}

impl Merged {
    fn take_newer(&mut self, found: impl IntoIterator<Item = (String, Named)>, listing: &Listing) {
        for (name, (saved_name, mut record)) in found {
            // A split that its folder gave it stays behind.
            let old_folder = Path::new(&saved_name).parent().unwrap_or(Path::new(""));
            if Path::new(&name).parent() != Some(old_folder) && !mentioned_in(&old_folder.to_string_lossy()).is_empty()
            {
                Arc::make_mut(&mut record).split = None;
            }
            let rank =
                |own: &Record| (listing.photo(&name).is_some_and(|photo| photo.fits(own)), own.edited, own.renamings);
            if self.labels.records.get(&name).is_none_or(|known| rank(&record) > rank(known)) {
                self.moved.extend((saved_name != name).then(|| name.clone()));
                self.labels.records.insert(name, record);
            }
        }
    }

    /// A photo has the labels of its annotation as that now is, until it is edited here.
    fn follow_annotations(&mut self, imported: &Imported, listing: &Listing) {
        let updated = |(name, annotated): (&String, &Arc<Record>)| {
            let record = self.updated(self.labels.records.get(name), annotated, listing.photo(name)?)?;
            Some((name.clone(), Arc::new(record)))
        };
        let updates: Vec<Named> = imported.records.par_iter().filter_map(updated).collect();
        self.labels.records.extend(updates);
        for (name, annotated) in &imported.records {
            let differs = |own: &Arc<Record>| own.source != annotated.source && Some(own.digest()) != annotated.source;
            if self.labels.records.get(name).is_some_and(|own| own.edited > 0 && differs(own)) {
                self.overruled.insert(name.clone());
            }
        }
    }

    /// What takes the place of the `known` record of a photo that is `annotated`. `None` if it stays.
    fn updated(&self, known: Option<&Arc<Record>>, annotated: &Record, photo: &PhotoFile) -> Option<Record> {
        if let Some(known) = known {
            // A record that has neither a source nor a time may have been edited, unless it equals the annotation.
            let is_copy = known.is_copy() || known.edited == 0 && Some(known.digest()) == annotated.source;
            let is_current = known.source == annotated.source && (photo.fits(known) || photo.check(known).is_err());
            if !is_copy || is_current {
                return None;
            }
        }
        let mut record = annotated.clone();
        for object in &mut record.objects {
            object.label = Some(self.labels.current_name(object.class(), 0).into());
        }
        record.renamings = known.map_or(0, |known| known.renamings);
        record.fingerprint = photo.check(&record).ok().and_then(|_| photo.fingerprint());
        Some(record)
    }

    /// Adds the classes that the records use, with their ids if they are `offered`. Those without boxes come only
    /// `with_unused`, since the user may have removed them.
    fn add_classes<'a>(&mut self, offered: impl Iterator<Item = &'a Class>, with_unused: bool) {
        let records = std::mem::take(&mut self.labels.records);
        let used = || records.values().flat_map(|record| &record.objects).map(|object| object.class());
        let used_names: HashSet<&str> = used().collect();
        for class in offered.filter(|class| with_unused || used_names.contains(&class.name[..])) {
            self.labels.add_class(&class.name, Some(class.id));
        }
        for name in BTreeSet::from_iter(used_names) {
            self.labels.add_class(name, None);
        }
        self.labels.records = records;
    }
}
