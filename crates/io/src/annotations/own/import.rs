//! What other tools' files, and the names of folders, say of a folder's photos.

use super::labels::{Class, Record};
use super::listing::{Listing, name_in};
use super::notes::with_notes;
use super::photo_file::PhotoFile;
use crate::Result;
use crate::annotations::entry::{Context, Entry};
use crate::annotations::finder::normalize;
use crate::annotations::ignored::IGNORE_LABEL;
use crate::annotations::readers::{categories, find_entries, numbered_classes};
use crate::annotations::recognise::{Recognised, recognise_among};
use crate::annotations::{BoxFormat, DatasetOptions, duplicates, split};
use crate::error::At;
use crate::note::{Finding, LabelFinding};
use polycone_learn::{Monitor, Remedy};
use polycone_vision::boxes::UNLABELLED;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Default)]
pub struct Imported {
    pub classes: Vec<Class>,
    /// By the photos' names, each with its digest as its `source`.
    pub records: BTreeMap<String, Arc<Record>>,
    /// The splits of the photos that are in any, labelled or not.
    pub splits: HashMap<String, Vec<String>>,
    /// The files that were read.
    pub sources: Vec<PathBuf>,
    pub notes: Vec<String>,
}

/// Reads the `listing` of the absolute `folder`. Whatever cannot be read becomes a note, so only cancelling fails.
pub fn import(folder: &Path, listing: &Listing, monitor: Monitor<'_>) -> Result<Imported> {
    let others = listing.others.iter().map(|(path, _)| path);
    let mut files: Vec<PathBuf> = others.chain(listing.photos.iter().map(|photo| &photo.path)).cloned().collect();
    files.sort();
    let options = DatasetOptions { skip_bad: true, ..DatasetOptions::default() };
    let (imported, notes) = with_notes(monitor, |monitor| -> Result<Imported> {
        let mut context = Context::new(folder, files.clone(), &options, monitor);
        context.skips_bad_files = true;
        let (classes, entries) = context.tolerate(annotations(files, &context))?.unwrap_or_default();
        let (mut entries, outside): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|own| photo_of(own, folder, listing).is_some());
        let outside: Vec<Entry> = outside.into_iter().filter(|entry| entry.is_labelled).collect();
        if let Some(first) = outside.first() {
            context.note(Finding::PhotosOutside { count: outside.len(), first: first.pixels.path.clone() });
        }
        entries.par_iter_mut().filter(|entry| entry.is_labelled).for_each(|entry| {
            entry.known_header = photo_of(entry, folder, listing).and_then(|photo| photo.header());
        });
        let records = records(&entries, &classes, listing, &context)?;
        let splits = splits(entries, listing, &context)?;
        Ok(Imported { classes, records, splits, sources: context.file_usage.sources(), notes: Vec::new() })
    });
    let mut imported = Imported { notes, ..imported? };
    imported.notes.sort();
    Ok(imported)
}

fn photo_of<'a>(entry: &Entry, folder: &Path, listing: &'a Listing) -> Option<&'a Arc<PhotoFile>> {
    listing.photo(&name_in(folder, &normalize(&entry.pixels.path))?)
}

/// The classes, and an entry for each photo that an annotation names.
fn annotations(files: Vec<PathBuf>, context: &Context<'_>) -> Result<(Vec<Class>, Vec<Entry>)> {
    let Recognised { format, files, .. } = match recognise_among(context.input, files, None, context.monitor) {
        Err(error) if error.remedy() == Some(Remedy::NameFormat) => return Ok(Default::default()),
        // Folders called `positive` and `negative` do not say where in a photo its objects are.
        Ok(Recognised { format: BoxFormat::Crops, .. }) => return Ok(Default::default()),
        recognised => recognised?,
    };
    let mut entries = find_entries(format, &files, context)?;
    split::assign(&mut entries, context)?;
    let names = numbered_classes(&entries);
    let declared = categories(format, &entries, &names);
    let class = |name: String| Some(Class { id: declared.iter().find(|(_, own)| *own == name)?.0, name });
    let classes = names.into_iter().filter_map(class).collect();
    Ok((classes, duplicates::deduplicate(entries, context)?))
}

fn records(
    entries: &[Entry],
    classes: &[Class],
    listing: &Listing,
    context: &Context<'_>,
) -> Result<BTreeMap<String, Arc<Record>>> {
    // COCO has no region that is ignored for every class.
    let first_class =
        classes.iter().map(|class| &class.name).find(|name| ![UNLABELLED, IGNORE_LABEL].contains(&&name[..]));
    let record = |entry: &Entry| {
        let file = photo_of(entry, context.input, listing)?;
        let left_out = |cause: &crate::Error| context.note(Finding::PhotoLeftOut { cause: cause.to_string() });
        let mut photo = entry.photo(context).inspect_err(left_out).ok()?;
        for object in photo.objects.iter_mut().filter(|object| object.label.is_none()) {
            object.label = first_class.cloned().filter(|_| object.ignore).or(Some(UNLABELLED.into()));
        }
        let mut record = Record { size: photo.size, objects: photo.objects, ..Record::default() };
        // The object of a box that was skipped must not be taught as background.
        record.finished = !entry.has_bad_boxes();
        record.split = entry.written_split;
        record.source = Some(record.digest());
        Some((file.name.clone(), Arc::new(record)))
    };
    let records: BTreeMap<_, _> = entries.par_iter().filter(|entry| entry.is_labelled).filter_map(record).collect();
    context.monitor.check()?;
    let unfinished: Vec<&String> = records.iter().filter(|(_, own)| !own.finished).map(|(name, _)| name).collect();
    if let Some(&first) = unfinished.first() {
        context.note(LabelFinding::UnfinishedForBadBoxes { count: unfinished.len(), first: first.clone() });
    }
    Ok(records)
}

/// A photo without an annotation goes by the lists of images and the names of its folders, as one with an annotation does.
fn splits(entries: Vec<Entry>, listing: &Listing, context: &Context<'_>) -> Result<HashMap<String, Vec<String>>> {
    let mut splits = HashMap::new();
    let mut take = |entries: &[Entry]| -> Result<()> {
        for (entry, own) in entries.iter().zip(split::memberships(entries, context)?) {
            if let Some(photo) = photo_of(entry, context.input, listing) {
                splits.entry(photo.name.clone()).or_insert(own);
            }
        }
        Ok(())
    };
    take(&entries)?;
    let bare = |photo: &Arc<PhotoFile>| Entry::new(At::file(&photo.path), "", Some(photo.path.clone()));
    take(&Vec::from_iter(listing.photos.iter().map(bare)))?;
    splits.retain(|_, own| !own.is_empty());
    Ok(splits)
}
