//! The rows that a classifier learns from: a table's, or those made of a folder of photos.

use super::Model;
use crate::io::{Schema, Table};
use crate::tasks::error::Result;
use crate::tasks::reading::labels_of;
use crate::{Classifier, Labels, Rows};
use polycone_learn::refuse;
use polycone_learn::rows::gather;
use std::path::Path;
#[cfg(feature = "images")]
use {
    super::embedder::{choose_embedder, open_embedder},
    crate::Monitor,
    crate::io::BoxFormat,
    crate::tasks::note::Note,
    crate::tasks::train::Train,
    crate::vision::{Embedder, Transforms},
    polycone_io::class_folders::Files,
    polycone_io::class_folders::{ClassFolders, PhotoLabels},
};

/// The most classes that an error lists.
const CLASSES_SHOWN: usize = 12;

/// Rows, and which of them to train on.
pub(super) struct Examples {
    pub rows: Box<dyn Rows>,
    pub chosen: Vec<usize>,
    /// Those of the chosen rows.
    pub targets: Targets,
    pub origin: Origin,
}

pub(super) enum Targets {
    OneClassEach {
        labels: Labels,
        weights: Option<Vec<f32>>,
    },
    /// For each class, whether each photo has it.
    #[cfg(feature = "images")]
    SeveralClassesEach {
        classes: Vec<String>,
        truth: Vec<Vec<Option<bool>>>,
    },
}

/// Where the rows came from.
pub(super) enum Origin {
    Table(Schema),
    #[cfg(feature = "images")]
    Photos(Embedder),
}

impl Origin {
    pub fn model(self, classifier: Classifier) -> Model {
        match self {
            Origin::Table(schema) => Model::classifier(schema, classifier),
            #[cfg(feature = "images")]
            Origin::Photos(embedder) => Model::photo_classifier(embedder, classifier),
        }
    }
}

impl Examples {
    /// The rows of `classes`, or all of them if it is empty.
    pub fn of_table(table: Table, classes: &[String], path: &Path) -> Result<Self> {
        let labels = labels_of(&table)?;
        if let Some(missing) = classes.iter().find(|class| !labels.classes().contains(class)) {
            let first = &labels.classes()[..labels.classes().len().min(CLASSES_SHOWN)];
            refuse!(Setting, "{}: it has no class {missing:?}; the first are {first:?}", path.display());
        }
        let is_chosen = |&row: &usize| classes.is_empty() || classes.iter().any(|class| class == labels.get(row));
        let chosen: Vec<usize> = (0..table.rows.len()).filter(is_chosen).collect();
        let weights = table.weights.as_ref().map(|weights| gather(weights, &chosen));
        let targets = Targets::OneClassEach { labels: labels.select(&chosen), weights };
        Ok(Self { rows: Box::new(table.rows), chosen, targets, origin: Origin::Table(table.schema) })
    }

    #[cfg(feature = "images")]
    pub fn of_class_folders(
        folders: ClassFolders,
        embedder: Embedder,
        transforms: Option<Transforms>,
        job: &Train,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let rows = job.reading.embedded(&embedder, &folders.files, transforms, monitor)?;
        let targets = match folders.labels {
            PhotoLabels::Single(labels) => Targets::OneClassEach { labels, weights: None },
            PhotoLabels::Several(classes, truth) => Targets::SeveralClassesEach { classes, truth },
        };
        Ok(Self { chosen: (0..rows.len()).collect(), rows: Box::new(rows), targets, origin: Origin::Photos(embedder) })
    }
}

/// The photos of the job's classes.
#[cfg(feature = "images")]
pub(super) fn open_class_folders(job: &Train, monitor: Monitor<'_>) -> Result<ClassFolders> {
    // Crops come in a folder per class, and VOC's `ImageSets` label whole photos: a classifier uses both.
    if let Some(format) = BoxFormat::of(&job.data)
        && format != BoxFormat::Crops
        && !job.data.join("ImageSets").is_dir()
    {
        monitor.notify(Note::BoxesUnused { folder: job.data.clone(), format: format.to_string() });
    }
    let mut folders = job.reading.class_folders(&job.data, &["train", "trainval"], &job.footprint(), monitor)?;
    folders.select_classes(&job.classes)?;
    polycone_io::images::note_further_pages(&folders.files, monitor);
    Ok(folders)
}

#[cfg(feature = "images")]
pub(super) fn new_embedder(
    features: Option<&str>,
    folders: &ClassFolders,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Embedder> {
    let photos = &Files(&folders.files);
    Ok(match (features, &folders.labels) {
        (Some(name), _) => open_embedder(name, photos, folders.files.len(), seed, monitor)?,
        (None, PhotoLabels::Single(labels)) => choose_embedder(labels.ids(), photos, seed, monitor)?,
        // Photos of several classes each give no classes to compare features on.
        (None, PhotoLabels::Several(..)) => choose_embedder(&vec![0; folders.files.len()], photos, seed, monitor)?,
    })
}
