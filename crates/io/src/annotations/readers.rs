//! From the files of a format to their entries, and to the classes that those declare.

use super::dataset::sorted_classes;
use super::entry::{Context, Entry};
use super::{BoxFormat, duplicates};
use super::{
    coco, crops, cvat, detections, fddb, imglab, instance_masks, label_studio, labelme, pascal, tf_csv, uiuc, voc, yolo,
};
use crate::Result;
use crate::error::At;
use crate::note::Finding;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the files say of each image, with the image found if it can be.
pub fn find_entries(format: BoxFormat, files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    let mut entries = read_entries(format, files, context)?;
    duplicates::resolve_same_stem(&mut entries, context);
    context.file_usage.mark_used(entries.iter().flat_map(|entry| [&entry.file, &entry.pixels.path]));
    if matches!(format, BoxFormat::Coco | BoxFormat::Cvat | BoxFormat::Imglab) {
        demote_bare_lists(&mut entries, context);
    }
    duplicates::find_moved_photos(&mut entries, context);
    drop_unfound_duplicates(&mut entries);
    Ok(entries)
}

/// A file's name can be all that leads to its images. A bare list that lacks that hint adds nothing to the file that has it.
fn drop_unfound_duplicates(entries: &mut Vec<Entry>) {
    let is_unfound = |entry: &Entry| !entry.found && !entry.is_labelled;
    if entries.iter().any(is_unfound) {
        let found: HashSet<String> =
            entries.iter().filter(|entry| entry.found).map(|entry| entry.name.clone()).collect();
        entries.retain(|entry| !(is_unfound(entry) && found.contains(&entry.name)));
    }
}

/// A file that lists images and has no box at all does not say that they are empty. COCO's `image_info` is known to
/// list unlabelled ones, and is passed over where other files have boxes.
fn demote_bare_lists(entries: &mut Vec<Entry>, context: &Context<'_>) {
    let files = entries.chunk_by(|a, b| a.file == b.file);
    let is_bare = |own: &&[Entry]| !own.iter().any(Entry::has_boxes);
    let bare: Vec<PathBuf> = files.filter(is_bare).map(|own| own[0].file.clone()).collect();
    let has_boxes = entries.iter().any(Entry::has_boxes);
    for file in bare {
        if has_boxes && coco::is_named_as_boxless(&file) {
            At::file(&file).note(context.monitor, Finding::NotBoxes { content: "a list of images" });
            entries.retain(|entry| entry.file != file);
        }
        entries.iter_mut().filter(|entry| entry.file == file).for_each(|entry| entry.is_labelled = false);
    }
}

/// The classes that the files declare, in the order of their ids, and then any others.
pub fn numbered_classes(entries: &[Entry]) -> Vec<String> {
    let mut declarations: Vec<_> = entries.iter().filter_map(|entry| entry.categories.as_ref()).collect();
    declarations.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let mut known = HashSet::new();
    let mut classes = Vec::new();
    for declared in declarations {
        let mut new: Vec<_> = declared.iter().filter(|(_, name)| known.insert(name.as_str())).collect();
        new.sort();
        classes.extend(new.into_iter().map(|(_, name)| name.clone()));
    }
    let used = sorted_classes(entries.iter().flat_map(|entry| &entry.objects));
    classes.extend(used.into_iter().filter(|class| !known.contains(class.as_str())));
    classes
}

/// The `classes` with COCO's ids: those that the files give them, or else their positions from 1.
pub fn categories(format: BoxFormat, entries: &[Entry], classes: &[String]) -> Vec<(i64, String)> {
    match entries.iter().find_map(|entry| entry.categories.as_deref()) {
        Some(first) if format == BoxFormat::Coco => {
            let mut categories = first.to_vec();
            let mut others: Vec<_> = entries.iter().filter_map(|entry| entry.categories.as_ref()).collect();
            others.dedup_by(|a, b| Arc::ptr_eq(a, b));
            for (id, name) in others.into_iter().skip(1).flat_map(|declared| declared.iter()) {
                if categories.iter().all(|(known_id, known)| known_id != id && known != name) {
                    categories.push((*id, name.clone()));
                }
            }
            categories
        }
        _ => (1..).zip(classes.iter().cloned()).collect(),
    }
}

fn read_entries(format: BoxFormat, files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    context.file_usage.mark_used(files.iter().filter(|_| !format.goes_by_layout()));
    let each_file = |read: fn(&Path, &Context<'_>) -> Result<Vec<Entry>>| {
        let read_one = |file: &PathBuf| {
            context.monitor.check()?;
            Ok(context.tolerate(read(file, context))?.unwrap_or_default())
        };
        // All are read before any error is taken, so that it is always the first file's.
        let results: Vec<Result<Vec<Entry>>> = files.par_iter().map(read_one).collect();
        let entries: Vec<Vec<Entry>> = results.into_iter().collect::<Result<_>>()?;
        Ok(entries.into_iter().flatten().collect())
    };
    match format {
        BoxFormat::Yolo => yolo::read(files, context),
        BoxFormat::Voc => each_file(voc::read),
        BoxFormat::Coco => each_file(coco::read),
        BoxFormat::Imglab => each_file(imglab::read),
        BoxFormat::Labelme => each_file(labelme::read),
        BoxFormat::Fddb => each_file(fddb::read),
        BoxFormat::PascalText => each_file(pascal::read),
        BoxFormat::Uiuc => uiuc::with_crops(each_file(uiuc::read)?, context),
        BoxFormat::TfCsv => each_file(tf_csv::read),
        BoxFormat::Crops => Ok(crops::read(files, context, None)),
        BoxFormat::Cvat => each_file(cvat::read),
        BoxFormat::LabelStudio => each_file(label_studio::read),
        BoxFormat::InstanceMasks => instance_masks::read(files, context),
        BoxFormat::Detections => each_file(detections::read),
    }
}
