//! How a task reads its data.

use super::error::Result;
use crate::io::{ColumnKind, Schema, Table, TableOptions};
use crate::{Labels, Monitor};
use polycone_learn::require;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
#[cfg(feature = "images")]
use {
    super::footprint::Footprint,
    super::note::Note,
    crate::Orbits,
    crate::io::BoxFrame,
    crate::vision::{Embedder, Transforms},
    polycone_io::annotations::{Dataset, DatasetOptions},
    polycone_io::cache::EmbedOptions,
    polycone_io::class_folders::ClassFolders,
};

/// The column of a CSV file that holds each row's query or sequence.
const QUERY_COLUMN: &str = "qid";

/// How to read a table or labelled photos. The default recognises everything that it can.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Reading {
    /// The name of a table's or an annotation's format, in place of recognising it.
    pub format: Option<String>,
    /// CSV: the label column's name, its position from 1, `first` or `last`.
    pub label: Option<String>,
    /// A file of labels: `.npy`, or text with one per line.
    pub labels: Option<PathBuf>,
    /// CSV: columns to leave out.
    pub ignore: Vec<String>,
    /// CSV: whether the first row is a header.
    pub header: Option<bool>,
    /// Tables with cells: what these columns hold, in place of working it out.
    pub kinds: BTreeMap<String, ColumnKind>,
    /// Tables with cells: further words for a missing value.
    pub missing: Vec<String>,
    /// Excel: the sheet, by name or by position from 1.
    pub sheet: Option<String>,
    /// LIBSVM: whether indices start at 0.
    pub zero_based: Option<bool>,
    /// Photos: a split's name, such as `train`, or the path of a list of images.
    pub split: Option<String>,
    /// Boxes: skip inverted and empty ones with a note, in place of refusing them.
    pub skip_bad: bool,
    /// Boxes: leave out the photos that have no label file, in place of taking them for background.
    pub labelled_only: bool,
    /// Detections as labels: take only those with at least this score.
    pub min_score: Option<f64>,
    /// Boxes: which way up photos with an EXIF orientation were labelled.
    #[cfg(feature = "images")]
    pub exif: Option<BoxFrame>,
    /// Photos: neither read nor write cached features.
    pub no_cache: bool,
}

impl Reading {
    /// The files that these settings may name.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        let list = self.split.as_deref().map(Path::new).filter(|path| path.is_file());
        self.labels.as_deref().into_iter().chain(list)
    }

    /// With the `schema` of a model, the columns are those that it was trained on.
    pub(super) fn table_options(&self, schema: Option<&Schema>) -> Result<TableOptions> {
        require!(self.split.is_none(), Setting, "a split chooses photos, and this is a table");
        let mut options = TableOptions::default();
        options.format = self.format.as_deref().map(str::parse).transpose()?;
        options.label = self.label.clone();
        options.labels = self.labels.clone();
        options.ignore = self.ignore.clone();
        options.header = self.header;
        options.kinds = self.kinds.clone();
        options.missing = self.missing.clone();
        options.sheet = self.sheet.clone();
        options.zero_based = self.zero_based;
        options.schema = schema.cloned();
        Ok(options)
    }

    /// For a table whose rows come in queries or sequences.
    pub(super) fn grouped_options(&self, schema: Option<&Schema>) -> Result<TableOptions> {
        let mut options = self.table_options(schema)?;
        options.query = Some(QUERY_COLUMN.into());
        Ok(options)
    }

    pub(super) fn unlabelled_table(&self, path: &Path, schema: Option<&Schema>, monitor: Monitor<'_>) -> Result<Table> {
        let mut options = self.table_options(schema)?;
        options.unlabelled = true;
        Ok(options.read(path, monitor)?)
    }
}

#[cfg(feature = "images")]
impl Reading {
    pub(super) fn dataset_options(&self) -> Result<DatasetOptions> {
        let mut options = DatasetOptions::default();
        options.format = self.format.as_deref().map(str::parse).transpose()?;
        options.split = self.split.clone();
        options.skip_bad = self.skip_bad;
        options.labelled_only = self.labelled_only;
        options.min_score = self.min_score;
        options.frame = self.exif;
        Ok(options)
    }

    /// Opens a data set, none of whose files may be among those that the task writes.
    pub(super) fn dataset(&self, path: &Path, footprint: &Footprint, monitor: Monitor<'_>) -> Result<Dataset> {
        let dataset = self.dataset_options()?.open(path, monitor)?;
        footprint.clone().reading(dataset.sources()).check()?;
        Ok(dataset)
    }

    /// Training or measuring on every split at once is usually a slip.
    pub(super) fn note_every_split(&self, dataset: &Dataset, monitor: Monitor<'_>) {
        if self.split.is_none() && dataset.splits().len() > 1 {
            monitor.notify(Note::EverySplit { splits: dataset.splits().to_vec() });
        }
    }

    /// Likewise for photos that are labelled as wholes. Where they come in splits and none was chosen, it takes the
    /// first of the `preferred` ones that there is.
    pub(super) fn class_folders(
        &self,
        folder: &Path,
        preferred: &[&str],
        footprint: &Footprint,
        monitor: Monitor<'_>,
    ) -> Result<ClassFolders> {
        let folders = ClassFolders::open(
            folder,
            self.split.as_deref().or_else(|| default_split(folder, preferred, monitor)),
            monitor,
        )?;
        footprint.clone().reading(folders.lists()).check()?;
        Ok(folders)
    }

    pub(super) fn embed_options(&self) -> EmbedOptions {
        let mut options = EmbedOptions::default();
        options.no_cache = self.no_cache;
        options
    }

    pub(super) fn embedded(
        &self,
        embedder: &Embedder,
        files: &[PathBuf],
        transforms: Option<Transforms>,
        monitor: Monitor<'_>,
    ) -> Result<Orbits<'static>> {
        let mut options = self.embed_options();
        options.transforms = transforms;
        Ok(options.embed(embedder, files, monitor)?)
    }
}

#[cfg(feature = "images")]
fn default_split<'a>(folder: &Path, preferred: &[&'a str], monitor: Monitor<'_>) -> Option<&'a str> {
    let splits = ClassFolders::splits(folder);
    let split = *preferred.iter().find(|&name| splits.iter().any(|split| split == name))?;
    monitor.notify(Note::SplitTaken { folder: folder.into(), split: split.into(), splits });
    Some(split)
}

/// The labels of a table that was read with them required.
pub(super) fn labels_of(table: &Table) -> Result<&Labels> {
    Ok(table.labels.as_ref().ok_or_else(|| crate::Error::Data("the table has no labels".into()))?)
}
