//! Labelled photos, once they are opened.

use super::BoxFormat;
use super::entry::Pixels;
use crate::error::At;
use crate::note::Finding;
use crate::{Result, images};
use polycone_learn::{Labels, Monitor, require};
use polycone_vision::{Image, ImageSource, Object, Photo, boxes};
use rayon::prelude::*;
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

/// What the classes of PASCAL 1.00 text start with.
const PASCAL_PREFIX: &str = "PAS";

/// Labelled photos, whose pixels stay on disk until they are asked for.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The file or folder that was opened.
    pub(super) path: PathBuf,
    pub(super) format: BoxFormat,
    pub(super) photos: Vec<Photo>,
    /// One for each photo.
    pub(super) origins: Vec<Origin>,
    /// The classes by COCO's ids, which are otherwise their positions from 1.
    pub(super) categories: Vec<(i64, String)>,
    /// The classes of every split, in the order that numbers them.
    pub(super) classes: Vec<String>,
    pub(super) splits: Vec<String>,
    pub(super) sources: Vec<PathBuf>,
}

/// Where a photo comes from, and what it goes by there.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub pixels: Pixels,
    /// COCO's id, or else the position from 1.
    pub id: serde_json::Value,
    /// What FDDB's lists call it.
    pub key: Option<String>,
    pub split: Option<&'static str>,
}

/// Every label in sorted order, those of ignored boxes too.
pub(super) fn sorted_classes<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<String> {
    objects.map(Object::class).collect::<Labels>().classes().to_vec()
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

    /// The files that it was read from, and those of its other splits.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// The content of a photo's file.
    pub fn image_bytes(&self, index: usize) -> Result<Vec<u8>> {
        self.origins[index].pixels.bytes()
    }

    /// Says which photos have further pages, which have no labels and are passed over.
    pub fn note_further_pages(&self, monitor: Monitor<'_>) {
        images::note_further_pages(&Vec::from_iter(self.origins.iter().map(|origin| &origin.pixels.path)), monitor);
    }

    /// Decodes the photo at this position.
    pub fn read_image(&self, index: usize) -> Result<Image> {
        images::decode(&self.image_bytes(index)?, &self.origins[index].pixels.path)
    }

    /// The images of a folder as photos without objects, if it holds some and nothing else.
    pub fn of_bare_images(folder: &Path) -> Result<Option<Self>> {
        let files = images::files_under(folder)?;
        if !folder.is_dir() || files.is_empty() || !files.iter().all(|file| images::is_image(file)) {
            return Ok(None);
        }
        let (photos, origins, categories, classes, splits, sources) = Default::default();
        let format = BoxFormat::Coco;
        let mut dataset = Self { path: folder.into(), format, photos, origins, categories, classes, splits, sources };
        dataset.add_background_files(files)?;
        Ok(Some(dataset))
    }

    /// Adds these images as photos without objects.
    pub fn add_background_files(&mut self, files: Vec<PathBuf>) -> Result<()> {
        let headers: Vec<_> = files.par_iter().map(|file| images::header_of_file(file)).collect();
        let headers: Vec<_> = headers.into_iter().collect::<Result<_>>()?;
        for (file, header) in files.into_iter().zip(headers) {
            self.photos.push(Photo::new(file.to_string_lossy(), header.upright(), Vec::new()));
            self.sources.push(file.clone());
            let id = self.photos.len().into();
            self.origins.push(Origin { pixels: Pixels::file(file), id, key: None, split: None });
        }
        Ok(())
    }

    /// With the photos of the `others` after its own. A photo that several have keeps the labels of the first.
    ///
    /// A set with boxes is taken not to label the classes that it has no box of.
    pub fn joined(mut self, mut others: Vec<Dataset>, monitor: Monitor<'_>) -> Self {
        let everywhere = boxes::classes([&self].into_iter().chain(&others).flat_map(|set| &set.photos));
        for set in [&mut self].into_iter().chain(&mut others) {
            let own = boxes::classes(&set.photos);
            let lacking: Vec<String> = everywhere.iter().filter(|class| !own.contains(class)).cloned().collect();
            if !lacking.is_empty() && !own.is_empty() {
                set.photos.iter_mut().for_each(|photo| photo.unlabelled_classes = lacking.clone());
                At::file(&set.path).note(monitor, Finding::ClassesElsewhere { classes: lacking });
            }
        }
        let place = |origin: &Origin| origin.pixels.path.canonicalize().unwrap_or(origin.pixels.path.clone());
        let mut owners: HashMap<PathBuf, PathBuf> =
            self.origins.iter().map(|own| (place(own), self.path.clone())).collect();
        for other in others {
            let mut earlier = None;
            for (photo, origin) in other.photos.into_iter().zip(other.origins) {
                match owners.entry(place(&origin)) {
                    Entry::Occupied(owner) => earlier = Some(owner.get().clone()),
                    Entry::Vacant(vacancy) => {
                        vacancy.insert(other.path.clone());
                        self.photos.push(photo);
                        self.origins.push(origin);
                    }
                }
            }
            if let Some(earlier) = earlier {
                At::file(&other.path).note(monitor, Finding::LabelledTwice { earlier });
            }
            self.sources.extend(other.sources);
            self.splits.extend(other.splits);
        }
        self.splits.sort();
        self.splits.dedup();
        self.origins.iter_mut().zip(1usize..).for_each(|(origin, position)| origin.id = position.into());
        self.classes = sorted_classes(self.objects());
        self.categories = (1..).zip(self.classes.clone()).collect();
        self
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

    /// Gives every box this label, which makes one class of them all.
    pub fn merge_classes(&mut self, name: &str) {
        let classes = boxes::classes(&self.photos);
        for photo in &mut self.photos {
            let labels_none =
                !classes.is_empty() && classes.iter().all(|class| photo.unlabelled_classes.contains(class));
            photo.unlabelled_classes = Vec::from_iter(labels_none.then(|| name.into()));
            photo.objects.iter_mut().for_each(|object| object.label = Some(name.into()));
        }
    }

    /// Leaves out the photos that have no label file.
    pub fn drop_presumed_empty(&mut self) {
        let all = std::mem::take(&mut self.photos).into_iter().zip(std::mem::take(&mut self.origins));
        (self.photos, self.origins) = all.filter(|(photo, _)| !photo.is_presumed_empty).unzip();
    }

    /// Drops every box that does not bear on one of these classes.
    pub fn retain_classes(&mut self, classes: &[String]) {
        for photo in &mut self.photos {
            photo.objects.retain(|object| classes.iter().any(|class| object.concerns(class)));
        }
    }

    /// PASCAL 1.00 text appends a pose to each class, as in `PASpersonWalking`. This drops the poses of such a set, and
    /// says so, unless one of `wanted` is a label with its pose.
    pub fn merge_poses(&mut self, wanted: &[String], monitor: Monitor<'_>) {
        if self.format != BoxFormat::PascalText
            || boxes::classes(&self.photos).iter().any(|class| wanted.contains(class))
        {
            return;
        }
        let mut merged = std::collections::BTreeSet::new();
        let labels =
            self.photos.iter_mut().flat_map(|photo| &mut photo.objects).filter_map(|object| object.label.as_mut());
        for label in labels.filter(|label| label.starts_with(PASCAL_PREFIX)) {
            if let Some(pose) =
                label[PASCAL_PREFIX.len()..].find(|letter: char| letter.is_uppercase()).filter(|&pose| pose > 0)
            {
                merged.insert(format!("{label:?} as {:?}", &label[..PASCAL_PREFIX.len() + pose]));
                label.truncate(PASCAL_PREFIX.len() + pose);
            }
        }
        if !merged.is_empty() {
            At::file(&self.path).note(monitor, Finding::PosesMerged { merged: Vec::from_iter(merged) });
            self.classes = sorted_classes(self.objects());
            self.categories = (1..).zip(self.classes.clone()).collect();
        }
    }

    /// The photo's id, unless that is text: COCO's own, or else its position from 1.
    pub fn image_id(&self, index: usize) -> Option<i64> {
        self.origins[index].id.as_i64()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &serde_json::Value> {
        self.origins.iter().map(|origin| &origin.id)
    }

    pub(crate) fn categories(&self) -> &[(i64, String)] {
        &self.categories
    }

    pub(crate) fn key(&self, index: usize) -> Option<&str> {
        self.origins[index].key.as_deref()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.photos.iter().flat_map(|photo| &photo.objects)
    }
}

impl ImageSource for Dataset {
    fn image(&self, index: usize) -> polycone_learn::Result<Image> {
        Ok(self.read_image(index)?)
    }
}
