//! Saying what a model, a table or a set of labelled photos holds, and what looks wrong.

#[cfg(feature = "images")]
mod boxes;
#[cfg(feature = "images")]
mod class_folders;
#[cfg(feature = "images")]
mod pixels;
mod suspect;
mod table;

use table::TableSummary;
#[cfg(feature = "images")]
use {crate::vision::Photo, boxes::BoxSummary, class_folders::ClassFoldersSummary};

use super::error::Result;
use super::model::file::{BUILT_IN, open_model};
use super::reading::Reading;
use super::summary::Summary;
use crate::{Monitor, Notice};
use polycone_learn::require;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
#[cfg(feature = "images")]
use {
    super::footprint::Footprint,
    crate::io::{BoxFormat, TableFormat},
};

/// Saying what a file or a folder holds.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Inspect {
    /// A model, a table, an annotation file, a data set's folder, or a folder with a folder of photos for each class.
    pub path: PathBuf,
    /// How to read it.
    pub reading: Reading,
    /// A folder to write each photo to, with its labelled boxes.
    pub draw: Option<PathBuf>,
    /// Add the model's [`weights`](crate::io::Model::weights), which it must have.
    pub weights: bool,
}

/// What a file or a folder holds. It serialises as `polycone inspect` prints it in JSON.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Inspection(Content);

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Content {
    /// A model.
    Model(Summary),
    /// A table.
    Table(TableSummary),
    /// Photos that are labelled as wholes.
    #[cfg(feature = "images")]
    ClassFolders(ClassFoldersSummary),
    /// Photos with boxes.
    #[cfg(feature = "images")]
    Boxes(BoxSummary),
}

impl Inspection {
    /// For photos with boxes: the annotations' format, the names of the splits, and the photos.
    #[cfg(feature = "images")]
    pub fn as_boxes(&self) -> Option<(BoxFormat, &[String], &[Photo])> {
        match &self.0 {
            Content::Boxes(summary) => Some((summary.format, &summary.splits, &summary.photos)),
            _ => None,
        }
    }

    /// What looks wrong.
    pub fn suspects(&self) -> impl Iterator<Item = &dyn Notice> {
        let suspects = match &self.0 {
            Content::Model(_) => &[][..],
            Content::Table(summary) => &summary.suspects,
            #[cfg(feature = "images")]
            Content::ClassFolders(summary) => &summary.suspects,
            #[cfg(feature = "images")]
            Content::Boxes(summary) => &summary.suspects,
        };
        suspects.iter().map(|suspect| suspect as &dyn Notice)
    }
}

impl Inspect {
    /// For this file or folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Does it.
    pub fn run(&self, monitor: Monitor<'_>) -> Result<Inspection> {
        self.content(monitor).map(Inspection)
    }

    fn content(&self, monitor: Monitor<'_>) -> Result<Content> {
        let is_model =
            self.path.to_string_lossy().starts_with(BUILT_IN) || polycone_io::stored::looks_like_model(&self.path);
        if self.weights {
            let model = open_model(&self.path)?;
            let weights = model.weights();
            let able = "a classifier of tables or a ranker whose method is svm, epcc, pcc, ellipsoid or oc-epcc";
            require!(weights.is_some(), Setting, "{}: weights can be read from {able}", self.path.display());
            let mut summary = model.summary();
            summary.set("weights", weights);
            return Ok(Content::Model(summary));
        }
        #[cfg(feature = "images")]
        let is_table = polycone_io::tables::is_folder_of_parts(&self.path);
        #[cfg(feature = "images")]
        if !is_table && self.means_class_folders() {
            let preferred = ["train", "trainval", "val", "test"];
            let folders = self.reading.class_folders(&self.path, &preferred, &Footprint::default(), monitor)?;
            return Ok(Content::ClassFolders(ClassFoldersSummary::new(folders, monitor)?));
        }
        #[cfg(feature = "images")]
        if !is_model && !is_table && self.means_boxes() {
            let dataset = self.reading.dataset(&self.path, &Footprint::default(), monitor)?;
            if let Some(folder) = &self.draw {
                boxes::draw(&dataset, folder, monitor)?;
            }
            return Ok(Content::Boxes(BoxSummary::new(&dataset, monitor)?));
        }
        let has_photo_settings = self.draw.is_some() || self.reading.split.is_some();
        require!(!has_photo_settings, Setting, "{}: drawings and splits are for labelled photos", self.path.display());
        if is_model {
            return Ok(Content::Model(open_model(&self.path)?.summary()));
        }
        let mut options = self.reading.table_options(None)?;
        options.unlabelled = true;
        options.as_for_training = true;
        Ok(Content::Table(TableSummary::new(&options.read(&self.path, monitor)?)))
    }
}

#[cfg(feature = "images")]
impl Inspect {
    /// One folder of photos is more likely a set of boxes whose labels were not recognised. Reading it so says why.
    fn means_class_folders(&self) -> bool {
        let expects_boxes = self.draw.is_some() || self.reading.format.is_some();
        if expects_boxes || !self.path.is_dir() || BoxFormat::of(&self.path).is_some() {
            return false;
        }
        let photos = polycone_io::images::list(&self.path).unwrap_or_default();
        let is_in_one_folder = photos.iter().all(|photo| photo.parent() == photos[0].parent());
        !is_in_one_folder || self.path.join("ImageSets/Main").is_dir()
    }

    fn means_boxes(&self) -> bool {
        if let Some(format) = &self.reading.format {
            return format.parse::<TableFormat>().is_err();
        }
        let ending = self.path.extension().unwrap_or_default();
        let is_named_so = ["xml", "json", "yaml", "yml"].iter().any(|known| ending.eq_ignore_ascii_case(known));
        self.path.is_dir() || is_named_so || self.path.is_file() && BoxFormat::of(&self.path).is_some()
    }
}
