//! Data sets of boxes, in the formats that labelling tools and benchmarks use, opened as they lie on disk.

mod coco;
mod crops;
mod entry;
mod export;
mod fddb;
mod finder;
mod imglab;
mod labelme;
mod pascal;
mod recognise;
mod split;
mod tf_csv;
mod uiuc;
mod voc;
mod xml;
mod yaml;
mod yolo;

pub use export::distinct_stems;
pub(crate) use fddb::blocks as fddb_blocks;
pub(crate) use split::PhotoIndex;
pub(crate) use uiuc::locations as uiuc_locations;
pub(crate) use voc::{corners as voc_corners, rect as voc_rect};

use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, images};
use entry::{Context, Entry, Pixels};
use polycone_learn::{Monitor, require};
use polycone_vision::{Image, ImageSource, Photo, boxes};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// What the classes of PASCAL 1.00 text start with.
const PASCAL_PREFIX: &str = "PAS";
/// Sets that have background photos on purpose seldom have more than this share of them.
const USUAL_BACKGROUND_SHARE: f64 = 0.1;

/// A format for boxes. A folder that holds several is read as the first of them in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum BoxFormat {
    /// `data.yaml` or `classes.txt`, and a text file an image.
    Yolo,
    /// PASCAL VOC XML, a file an image.
    Voc,
    /// COCO JSON.
    Coco,
    /// dlib's imglab XML.
    Imglab,
    /// LabelMe JSON, a file an image.
    Labelme,
    /// FDDB's lists of ellipses.
    Fddb,
    /// PASCAL 1.00 text, as INRIA and Penn-Fudan have.
    PascalText,
    /// The UIUC car set's lists of locations and its crops.
    Uiuc,
    /// CSV with `filename`, `class`, `xmin`, `ymin`, `xmax` and `ymax`.
    TfCsv,
    /// Images in `pos` and `neg` folders; each positive is one box.
    Crops,
}
polycone_learn::impl_names!(BoxFormat, "annotation format");

/// Which way up an image with an EXIF orientation was when it was labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum BoxFrame {
    /// Upright, unless the annotation's size matches only the stored shape.
    Auto,
    /// As viewers show it.
    Upright,
    /// As the pixels are stored.
    Stored,
}
polycone_learn::impl_names!(BoxFrame, "frame");

/// How to open a data set. The default recognises the format and takes every photo.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DatasetOptions {
    /// The format, in place of recognising it.
    pub format: Option<BoxFormat>,
    /// A split's name, such as `train`, or the path of a list of images.
    pub split: Option<String>,
    /// Skip inverted and empty boxes with a note, in place of refusing them.
    pub skip_bad: bool,
    /// Which way up the images were labelled.
    pub frame: Option<BoxFrame>,
    /// Leave out the photos that have no label file, in place of taking them for background.
    pub labelled_only: bool,
}

/// Labelled photos, whose pixels stay on disk until they are asked for.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The file or folder that was opened.
    path: PathBuf,
    format: BoxFormat,
    photos: Vec<Photo>,
    pixels: Vec<Pixels>,
    /// COCO's ids, or else positions from 1.
    ids: Vec<serde_json::Value>,
    categories: Vec<(i64, String)>,
    /// What FDDB's lists call each photo.
    keys: Vec<Option<String>>,
    splits: Vec<String>,
    files: Vec<PathBuf>,
}

impl DatasetOptions {
    /// Opens an annotation file or a data set's folder. Anything skipped or assumed is told to `monitor`.
    pub fn open(&self, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Dataset> {
        let path = path.as_ref();
        let at = At::file(path);
        let (format, files) = recognise::recognise(path, self.format, monitor)?;
        let context = Context::new(path, self, monitor);
        let mut entries = read_entries(format, &files, &context)?;
        let splits = split::names(&entries, &context);
        match &self.split {
            Some(split) => entries = split::select(entries, split, &splits, &context)?,
            None if path.is_dir() => note_unlisted(&entries, &context)?,
            None => {}
        }
        ensure!(!entries.is_empty(), at, "it lists no images");
        settle_unlabelled(&mut entries, &context)?;

        drop_repeats(&mut entries, monitor);
        let photos: Vec<_> = entries.par_iter().map(|entry| entry.photo(&context)).collect();
        let photos: Vec<Photo> = photos.into_iter().collect::<Result<_>>()?;
        let categories = match entries.iter().find_map(|entry| entry.categories.as_deref()) {
            Some(categories) => categories.to_vec(),
            None => (1..).zip(all_classes(&photos)).collect(),
        };
        let ids = entries
            .iter()
            .zip(1..)
            .map(|(entry, position)| entry.id.clone().unwrap_or(serde_json::json!(position)))
            .collect();
        let (pixels, keys) = entries.into_iter().map(|entry| (entry.pixels, entry.key)).unzip();
        Ok(Dataset { path: path.into(), format, photos, pixels, ids, categories, keys, splits, files })
    }
}

fn read_entries(format: BoxFormat, files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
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

/// Where several files label one photo, the first counts.
fn drop_repeats(entries: &mut Vec<Entry>, monitor: Monitor<'_>) {
    let mut first_files = HashMap::new();
    let mut noted_files = HashSet::new();
    entries.retain(|entry| {
        let earlier = first_files.entry(entry.pixels.path.clone()).or_insert_with(|| entry.file.clone());
        let is_repeat = *earlier != entry.file;
        if is_repeat && noted_files.insert(entry.file.clone()) {
            At::file(&entry.file).note(monitor, Finding::LabelledTwice { earlier: earlier.clone() });
        }
        !is_repeat
    });
}

/// Every label in sorted order, those of ignored boxes too.
fn all_classes(photos: &[Photo]) -> Vec<String> {
    photos
        .iter()
        .flat_map(|photo| &photo.objects)
        .map(|object| object.class())
        .collect::<polycone_learn::Labels>()
        .classes()
        .to_vec()
}

fn note_unlisted(entries: &[Entry], context: &Context<'_>) -> Result<()> {
    let listed: HashSet<PathBuf> = entries.iter().map(|entry| finder::tidy(&entry.pixels.path)).collect();
    let others: Vec<PathBuf> =
        images::list(context.input)?.into_iter().filter(|image| !listed.contains(&finder::tidy(image))).collect();
    if let Some(first) = others.first() {
        At::file(context.input)
            .note(context.monitor, Finding::UnlistedImages { count: others.len(), first: first.clone() });
    }
    Ok(())
}

impl Dataset {
    /// The format that it was read as.
    pub fn format(&self) -> BoxFormat {
        self.format
    }

    /// The photos, each named by its image's path.
    pub fn photos(&self) -> &[Photo] {
        &self.photos
    }

    /// The photos, to relabel or ignore boxes before training or scoring.
    pub fn photos_mut(&mut self) -> &mut [Photo] {
        &mut self.photos
    }

    /// The names of the splits that the data set has.
    pub fn splits(&self) -> &[String] {
        &self.splits
    }

    /// The files that it was read from.
    #[doc(hidden)]
    pub fn annotation_files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Decodes the photo at this position.
    pub fn read_image(&self, index: usize) -> Result<Image> {
        images::decode(&self.pixels[index].bytes()?, &self.pixels[index].path)
    }

    /// Adds the images in and below `folder` as photos without objects.
    pub fn add_backgrounds(&mut self, folder: impl AsRef<Path>) -> Result<()> {
        let paths = images::list(&folder)?;
        ensure!(!paths.is_empty(), At::file(folder.as_ref()), "it holds no images");
        let pixels: Vec<Pixels> = paths.into_iter().map(Pixels::file).collect();
        let photo = |pixels: &Pixels| {
            Ok(Photo::new(
                pixels.path.to_string_lossy(),
                images::header(&pixels.bytes()?, &pixels.path)?.upright(),
                Vec::new(),
            ))
        };
        self.photos.extend(pixels.par_iter().map(photo).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?);
        self.pixels.extend(pixels);
        self.ids.extend((self.ids.len() + 1..=self.photos.len()).map(serde_json::Value::from));
        self.keys.resize(self.photos.len(), None);
        Ok(())
    }

    /// Keeps only the boxes of these classes, or all if there are none; poses are merged as by
    /// [`Dataset::merge_poses`].
    pub fn select_classes(&mut self, classes: &[String], monitor: Monitor<'_>) -> Result<()> {
        self.merge_poses(classes, monitor);
        let known = boxes::classes(&self.photos);
        for class in classes {
            require!(known.contains(class), Setting, "the data has no class {class:?}; it has {known:?}");
        }
        if !classes.is_empty() {
            self.retain_classes(classes);
        }
        Ok(())
    }

    /// Drops every box that does not bear on one of these classes.
    #[doc(hidden)]
    pub fn retain_classes(&mut self, classes: &[String]) {
        for photo in &mut self.photos {
            photo.objects.retain(|object| classes.iter().any(|class| object.concerns(class)));
        }
    }

    /// PASCAL 1.00 text appends a pose to each class, as in `PASpersonWalking`. This drops the poses of such a set, and
    /// says so, unless one of `wanted` is a label with its pose.
    pub fn merge_poses(&mut self, wanted: &[String], monitor: Monitor<'_>) {
        if boxes::classes(&self.photos).iter().any(|class| wanted.contains(class)) {
            return;
        }
        let mut merged = std::collections::BTreeSet::new();
        let labels =
            self.photos.iter_mut().flat_map(|photo| &mut photo.objects).filter_map(|object| object.label.as_mut());
        for label in labels.filter(|label| self.format == BoxFormat::PascalText && label.starts_with(PASCAL_PREFIX)) {
            if let Some(pose) =
                label[PASCAL_PREFIX.len()..].find(|letter: char| letter.is_uppercase()).filter(|&pose| pose > 0)
            {
                merged.insert(format!("{label:?} as {:?}", &label[..PASCAL_PREFIX.len() + pose]));
                label.truncate(PASCAL_PREFIX.len() + pose);
            }
        }
        if !merged.is_empty() {
            At::file(&self.path).note(monitor, Finding::PosesMerged { merged: Vec::from_iter(merged) });
            self.categories = (1..).zip(all_classes(&self.photos)).collect();
        }
    }

    /// The photo's id, unless that is text: COCO's own, or else its position from 1.
    #[doc(hidden)]
    pub fn image_id(&self, index: usize) -> Option<i64> {
        self.ids[index].as_i64()
    }

    pub(crate) fn ids(&self) -> (&[serde_json::Value], &[(i64, String)]) {
        (&self.ids, &self.categories)
    }

    pub(crate) fn key(&self, index: usize) -> Option<&str> {
        self.keys[index].as_deref()
    }
}

impl ImageSource for Dataset {
    fn image(&self, index: usize) -> polycone_learn::Result<Image> {
        Ok(self.read_image(index)?)
    }
}
