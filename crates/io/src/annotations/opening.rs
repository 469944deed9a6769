//! From a file or a folder to a data set.

use super::dataset::{Dataset, Origin, sorted_classes};
use super::entry::{Context, Entry};
use super::recognise::{Recognised, recognise};
use super::{BoxFormat, DatasetOptions, repeats, split};
use super::{coco, crops, cvat, detections, fddb, imglab, label_studio, labelme, pascal, tf_csv, uiuc, voc, yolo};
use crate::Result;
use crate::error::{At, ensure};
use crate::note::Finding;
use polycone_learn::Monitor;
use polycone_vision::Photo;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Sets that have background photos on purpose seldom have more than this share of them.
const USUAL_BACKGROUND_SHARE: f64 = 0.1;

impl DatasetOptions {
    /// Opens an annotation file or a data set's folder. Anything skipped or assumed is told to `monitor`.
    pub fn open(&self, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Dataset> {
        let path = path.as_ref();
        let Recognised { format, files, seen } = recognise(path, self.format, monitor)?;
        let context = Context::new(path, seen, self, monitor);
        let mut entries = find_entries(format, &files, &context)?;
        let classes = numbered_classes(&entries);

        let splits = split::names(&entries, &context);
        split::assign(&mut entries, &context)?;
        match &self.split {
            Some(split) if self.split_is_optional && splits.is_empty() && !Path::new(split).is_file() => {
                context.note(Finding::TakenWhole)
            }
            Some(split) => entries = split::select(entries, split, &splits, &context)?,
            None => {}
        }
        context.ledger.account(path, monitor);
        ensure!(!entries.is_empty(), At::file(path), "it lists no images");
        let mut entries = repeats::settle(entries, &context)?;
        settle_unlabelled(&mut entries, &context)?;

        let photos: Vec<_> = entries.par_iter().map(|entry| entry.photo(&context)).collect();
        let photos: Vec<Photo> = photos.into_iter().collect::<Result<_>>()?;
        let count = entries.iter().filter(|entry| !entry.found && entry.size.is_none()).count();
        if count > 0 {
            context.note(Finding::SizesUnknown { count });
        }
        let categories = match entries.iter().find_map(|entry| entry.categories.as_deref()) {
            Some(categories) if format == BoxFormat::Coco => categories.to_vec(),
            _ => (1..).zip(classes.clone()).collect(),
        };
        let origins = entries.into_iter().zip(1..).map(origin).collect();
        let sources = context.ledger.sources();
        Ok(Dataset { path: path.into(), format, photos, origins, categories, classes, splits, sources })
    }
}

/// What the files say of each image, with the image found if it can be.
pub(super) fn find_entries(format: BoxFormat, files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    let mut entries = read_entries(format, files, context)?;
    context.ledger.mark_used(entries.iter().flat_map(|entry| [&entry.file, &entry.pixels.path]));
    repeats::find_strays(&mut entries, context);
    Ok(entries)
}

fn origin((entry, position): (Entry, usize)) -> Origin {
    let Entry { pixels, id, key, written_split, .. } = entry;
    Origin { pixels, id: id.unwrap_or(position.into()), key, split: written_split }
}

/// The classes that the files declare, in the order of their ids, and then any others.
pub(super) fn numbered_classes(entries: &[Entry]) -> Vec<String> {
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

fn read_entries(format: BoxFormat, files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    context.ledger.mark_used(files.iter().filter(|_| format != BoxFormat::Crops));
    let each_file = |read: fn(&Path, &Context<'_>) -> Result<Vec<Entry>>| {
        let read_one = |file: &PathBuf| {
            context.monitor.check()?;
            read(file, context)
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
        BoxFormat::Detections => each_file(detections::read),
    }
}

/// Leaves out the photos without a label file if that was asked for, and otherwise says when there are many.
fn settle_unlabelled(entries: &mut Vec<Entry>, context: &Context<'_>) -> Result<()> {
    let at = At::file(context.input);
    let photos = entries.len();
    let count = entries.iter().filter(|entry| !entry.is_labelled).count();
    if context.options.labelled_only && count > 0 {
        ensure!(count < photos, at, "none of its {photos} photos has a label file");
        entries.retain(|entry| entry.is_labelled);
        at.note(context.monitor, Finding::UnlabelledLeftOut { count });
    } else if count as f64 > USUAL_BACKGROUND_SHARE * photos as f64 {
        at.note(context.monitor, Finding::NoLabelFiles { count, photos });
    }
    Ok(())
}
