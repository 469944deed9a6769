//! From a file or a folder to a data set.

use super::dataset::{Dataset, Origin};
use super::entry::{Context, Entry};
use super::finder::nearest_ancestors;
use super::outlines::Flaw;
use super::own::{FolderState, LabelFolder, has_own_labels};
use super::readers::{categories, find_entries, numbered_classes};
use super::recognise::{OWN_LABELS, Recognised, recognise, recognise_among};
use super::{BoxFormat, DatasetOptions, duplicates, split};
use crate::atomic::folder_of;
use crate::error::{At, ensure};
use crate::note::{Finding, LabelFinding};
use crate::{Result, images};
use polycone_learn::Monitor;
use polycone_vision::Photo;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Sets that have background photos on purpose seldom have more than this share of them.
const MAX_BACKGROUND_SHARE: f64 = 0.1;

/// What is known of a data set from all its entries, before some are chosen.
struct DatasetSummary {
    format: BoxFormat,
    classes: Vec<String>,
    categories: Vec<(i64, String)>,
    splits: Vec<String>,
}

impl DatasetSummary {
    fn new(format: BoxFormat, entries: &[Entry], classes: Vec<String>, context: &Context<'_>) -> Self {
        Self {
            format,
            categories: categories(format, entries, &classes),
            classes,
            splits: split::names(entries, context),
        }
    }
}

impl DatasetOptions {
    /// Opens an annotation file or a data set's folder. Anything skipped or assumed is told to `monitor`.
    pub fn open(&self, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Dataset> {
        let path = path.as_ref();
        let open_own =
            |folder: &Path| self.open_finished(folder, &LabelFolder::open(folder, monitor)?.state(), monitor);
        let recognised = if path.is_dir() {
            let seen = images::files_under(path)?;
            let is_only_for_scoring = self.without_pixels && !seen.iter().any(|file| images::is_image(file));
            let may_be_own = self.format.is_none_or(|format| format == BoxFormat::Coco) && !is_only_for_scoring;
            if may_be_own && has_own_labels(path, &seen) {
                return open_own(path);
            }
            recognise_among(path, seen, self.format, monitor)?
        } else if path.ends_with(OWN_LABELS) && path.is_file() && self.format.is_none() && !self.without_pixels {
            return open_own(folder_of(path));
        } else {
            recognise(path, self.format, monitor)?
        };

        let Recognised { format, files, seen } = recognised;
        let context = Context::new(path, seen, self, monitor);
        let entries = find_entries(format, &files, &context)?;
        if self.format.is_none() && !files.iter().any(|file| file.ends_with(OWN_LABELS)) {
            note_own_labels(&entries, &context);
        }
        let outline = DatasetSummary::new(format, &entries, numbered_classes(&entries), &context);
        let mut entries = self.select(entries, &outline.splits, &context)?;
        drop_only_listed(&mut entries, &context);
        context.file_usage.account(path, monitor);
        ensure!(!entries.is_empty(), At::file(path), "it lists no images");
        let mut entries = duplicates::deduplicate(entries, &context)?;
        handle_unlabelled(&mut entries, &context)?;
        outline.into_dataset(entries, &context)
    }

    /// The finished photos of the labelled `folder`, whose `state` has been read.
    pub fn open_finished(&self, folder: &Path, state: &FolderState, monitor: Monitor<'_>) -> Result<Dataset> {
        let context = Context::new(folder, Vec::new(), self, monitor);
        let entries = state.entries(folder);
        context.file_usage.mark_used(entries.iter().flat_map(|entry| [&entry.file, &entry.pixels.path]));
        context.file_usage.mark_used(state.sources());
        let classes = state.labels.classes.iter().map(|class| class.name.clone()).collect();
        let outline = DatasetSummary::new(BoxFormat::Coco, &entries, classes, &context);
        let mut entries = self.select(entries, &outline.splits, &context)?;

        // The others that are left out are missing, broken or changed, which the state's own notes say.
        let is_open = |entry: &&Entry| {
            entry.pixels.path.is_file() && state.labels.records.get(&entry.name).is_none_or(|own| !own.finished)
        };
        let open: Vec<&Entry> = entries.iter().filter(|entry| !entry.is_labelled).filter(is_open).collect();
        // A photo that has boxes is the likelier to have been forgotten.
        if let Some(first) = open.iter().min_by_key(|entry| entry.objects.is_empty()) {
            context.note(LabelFinding::Unfinished { count: open.len(), first: first.name.clone() });
        }
        entries.retain(|entry| entry.is_labelled);
        let which = self.split.as_ref().map_or(String::new(), |split| format!(" in the split {split:?}"));
        ensure!(!entries.is_empty(), At::file(folder), "none of its photos{which} is finished");
        outline.into_dataset(entries, &context)
    }

    /// The entries of the chosen split.
    fn select(&self, mut entries: Vec<Entry>, splits: &[String], context: &Context<'_>) -> Result<Vec<Entry>> {
        split::assign(&mut entries, context)?;
        match &self.split {
            Some(split) if self.split_is_optional && splits.is_empty() && !Path::new(split).is_file() => {
                context.note(Finding::TakenWhole);
                Ok(entries)
            }
            Some(split) => split::select(entries, split, splits, context),
            None => Ok(entries),
        }
    }
}

/// Beside photos that have boxes, those that are merely listed, as a contest's test photos are, would pass for background.
fn drop_only_listed(entries: &mut Vec<Entry>, context: &Context<'_>) {
    if !entries.iter().any(Entry::has_boxes) {
        return;
    }
    let lists: BTreeSet<PathBuf> =
        entries.extract_if(.., |entry| entry.is_only_listed).map(|entry| entry.file).collect();
    for file in lists {
        At::file(&file).note(context.monitor, Finding::NotBoxes { content: "a list of images" });
    }
}

/// Says so if another tool's file was given, where its photos have since been labelled on the page.
fn note_own_labels(entries: &[Entry], context: &Context<'_>) {
    let Some(photo) = entries.iter().find_map(|entry| entry.pixels.path.canonicalize().ok()) else { return };
    let holds_photo = |folder: &Path| folder.canonicalize().is_ok_and(|folder| photo.starts_with(folder));
    let is_output = photo.iter().any(|part| part == images::OUTPUT_FOLDER);
    let near = nearest_ancestors(context.root()).into_iter().take(2);
    if let Some(folder) = near.filter(|_| !is_output).find(|own| own.join(OWN_LABELS).is_file() && holds_photo(own)) {
        context.note(LabelFinding::OwnLabelsUnread { folder });
    }
}

impl DatasetSummary {
    fn into_dataset(self, entries: Vec<Entry>, context: &Context<'_>) -> Result<Dataset> {
        let Self { format, classes, categories, splits } = self;
        let photos: Vec<_> = entries.par_iter().map(|entry| entry.photo(context)).collect();
        let photos: Vec<Photo> = photos.into_iter().collect::<Result<_>>()?;
        let count = entries.iter().filter(|entry| !entry.found && entry.size.is_none()).count();
        if count > 0 {
            context.note(Finding::SizesUnknown { count });
        }
        note_outline_flaws(&entries, context);
        let origins = entries.into_iter().zip(1..).map(origin).collect();
        let sources = context.file_usage.sources();
        Ok(Dataset { path: context.input.into(), format, photos, origins, categories, classes, splits, sources })
    }
}

fn origin((entry, position): (Entry, usize)) -> Origin {
    let Entry { pixels, id, key, written_split, .. } = entry;
    Origin { pixels, id: id.unwrap_or(position.into()), key, split: written_split }
}

/// Leaves out the photos without a label file if that was asked for, and otherwise says when there are many.
fn handle_unlabelled(entries: &mut Vec<Entry>, context: &Context<'_>) -> Result<()> {
    let at = At::file(context.input);
    let photos = entries.len();
    let count = entries.iter().filter(|entry| !entry.is_labelled).count();
    if context.options.labelled_only && count > 0 {
        ensure!(count < photos, at, "none of its {photos} photos has a label file");
        entries.retain(|entry| entry.is_labelled);
        at.note(context.monitor, Finding::UnlabelledLeftOut { count });
    } else if count as f64 > MAX_BACKGROUND_SHARE * photos as f64 {
        at.note(context.monitor, Finding::NoLabelFiles { count, photos });
    }
    Ok(())
}

/// Says how many outlines of these entries have each kind of flaw, and where the first is.
fn note_outline_flaws(entries: &[Entry], context: &Context<'_>) {
    for is_kept in [false, true] {
        let all = entries.iter().flat_map(|entry| entry.outline_flaws.iter().map(move |flaw| (entry, flaw)));
        let flaws = Vec::from_iter(all.filter(|(_, flaw)| flaw.is_kept == is_kept));
        let Some((entry, Flaw { line, cause, .. })) = flaws.first() else { continue };
        let (cause, count) = (cause.clone(), flaws.len());
        let finding = if is_kept {
            LabelFinding::PolygonsCross { cause, count }
        } else {
            LabelFinding::OutlinesUnusable { cause, count }
        };
        At { path: &entry.file, line: *line }.note(context.monitor, finding);
    }
}
