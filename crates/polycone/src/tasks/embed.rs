//! Writing photos' features to a NumPy file.

use super::error::Result;
use super::model::Model;
use super::model::embedder::open_embedder;
use super::note::Note;
use super::paths::{check_output, image_files, one_line};
use crate::io::EmbedOptions;
use crate::{Monitor, Rows};
use polycone_io::{At, albums::Files, atomic, tables};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Writing photos' features to a `.npy` file, and their names beside it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Embed {
    /// Images, and folders of them.
    pub images: Vec<PathBuf>,
    /// The features' name, a file of weights, or a model to take them from.
    pub features: String,
    /// The array, with a row a photo. The names go to the same path with `.txt`.
    pub output: PathBuf,
    /// Neither read nor write cached features.
    pub no_cache: bool,
    /// Seeds the visual words of Fisher vectors.
    pub seed: u64,
}

/// What was written.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Embedded {
    /// The number of photos.
    pub rows: usize,
    /// The length of each one's row.
    pub features: usize,
    /// The file that lists them.
    pub names: PathBuf,
}

impl Embed {
    /// For this image or folder.
    pub fn new(images: impl Into<PathBuf>, features: impl Into<String>, output: impl Into<PathBuf>) -> Self {
        Self { images: vec![images.into()], features: features.into(), output: output.into(), ..Self::default() }
    }

    /// Does it.
    pub fn run(&self, monitor: Monitor<'_>) -> Result<Embedded> {
        let files = image_files(&self.images)?;
        let names = self.output.with_extension("txt");
        if names == self.output {
            return Err(At::file(&names).error("the names go to that file; call the array something.npy").into());
        }
        let words = (self.features == "fisher").then(|| self.output.with_extension("words.polycone"));
        for output in [&self.output, &names].into_iter().chain(&words) {
            check_output(output, files.iter().map(PathBuf::as_path).chain([Path::new(&self.features)]))?;
        }
        let embedder = open_embedder(&self.features, &Files(&files), files.len(), self.seed, monitor)?;
        let mut options = EmbedOptions::default();
        options.no_cache = self.no_cache;
        let rows = options.embed(&embedder, &files, monitor)?;
        tables::write_npy(&rows, &self.output)?;
        let list: String = files.iter().map(|file| one_line(&file.to_string_lossy()) + "\n").collect();
        atomic::write(&names, list.as_bytes())?;
        if let Some(words) = words {
            Model::Embedder(embedder).save(&words)?;
            monitor.notify(Note::WordsSaved { words });
        }
        Ok(Embedded { rows: rows.len(), features: rows.width(), names })
    }
}
