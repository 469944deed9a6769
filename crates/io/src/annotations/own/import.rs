//! Starting from the labels that other tools have left in a folder.

use super::{OwnLabels, Record, name_in};
use crate::Result;
use crate::annotations::entry::{Context, Entry};
use crate::annotations::finder::tidy;
use crate::annotations::opening::{find_entries, numbered_classes};
use crate::annotations::recognise::{OWN_LABELS, Recognised, recognise_among};
use crate::annotations::{DatasetOptions, repeats, split};
use crate::note::Finding;
use polycone_learn::{Monitor, Remedy};
use polycone_vision::boxes::UNLABELLED;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the `files` of the absolute `folder` say of its photos, except those that are `known`. Each counts as finished.
pub fn import(
    folder: &Path,
    mut files: Vec<PathBuf>,
    known: impl Fn(&str) -> bool,
    monitor: Monitor<'_>,
) -> Result<OwnLabels> {
    files.retain(|file| *file != folder.join(OWN_LABELS));
    let Recognised { format, files, seen } = match recognise_among(folder, files, None, monitor) {
        Err(error) if error.remedy() == Some(Remedy::NameFormat) => return Ok(OwnLabels::default()),
        recognised => recognised?,
    };
    let options = DatasetOptions { skip_bad: true, ..DatasetOptions::default() };
    let context = Context::new(folder, seen, &options, monitor);
    let mut entries = find_entries(format, &files, &context)?;
    split::assign(&mut entries, &context)?;
    let mut labels = OwnLabels { classes: numbered_classes(&entries), ..OwnLabels::default() };

    let mut wanted: Vec<(String, Entry)> = Vec::new();
    let mut outside = Vec::new();
    for entry in repeats::settle(entries, &context)?.into_iter().filter(|entry| entry.is_labelled) {
        let file = tidy(&entry.pixels.path);
        match name_in(folder, &file).filter(|_| crate::images::is_image(&file)) {
            Some(name) if known(&name) => {}
            Some(name) => wanted.push((name, entry)),
            None => outside.push(file),
        }
    }
    if let Some(first) = outside.first() {
        context.note(Finding::PhotosOutside { count: outside.len(), first: first.clone() });
    }

    let photos: Vec<_> = wanted.par_iter().map(|(_, entry)| entry.photo(&context)).collect();
    monitor.check()?;
    // COCO has no region that is ignored for every class.
    let first_class = labels.classes.iter().find(|class| *class != UNLABELLED).cloned();
    for ((name, entry), photo) in wanted.into_iter().zip(photos) {
        match photo {
            Ok(mut photo) => {
                for object in photo.objects.iter_mut().filter(|object| object.label.is_none()) {
                    object.label = first_class.clone().filter(|_| object.ignore).or(Some(UNLABELLED.into()));
                }
                let split = entry.written_split;
                let record =
                    Record { size: photo.size, objects: photo.objects, finished: true, split, dropped: Vec::new() };
                labels.insert(name, Arc::new(record));
            }
            Err(cause) => context.note(Finding::PhotoLeftOut { cause: cause.to_string() }),
        }
    }
    Ok(labels)
}
