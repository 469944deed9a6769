//! Writing photos' features to a NumPy file.

use super::error::Result;
use super::footprint::Footprint;
use super::model::Model;
use super::model::embedder::{feature_files, open_embedder};
use super::note::Note;
use super::paths::{image_files, one_line};
use crate::{Monitor, Rows};
use polycone_io::cache::EmbedOptions;
use polycone_io::{At, atomic, class_folders::Files, images, stored, tables};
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
    /// The array, with a row per photo. The names go to the same path with `.txt`.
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
        let files = image_files(&self.images, monitor)?;
        let names = self.output.with_extension("txt");
        if names == self.output {
            return Err(At::file(&names).error("the names go to that file; call the array something.npy").into());
        }
        let words = (self.features == "fisher").then(|| self.output.with_extension("words.polycone"));
        let footprint = Footprint::default().reading(&files).reading(feature_files(&self.features));
        footprint.writing([&self.output, &names]).writing(&words).check()?;
        self.check_companion(&names, lists_images)?;
        words.iter().try_for_each(|words| self.check_companion(words, stored::is_ours))?;

        let embedder = open_embedder(&self.features, &Files(&files), files.len(), self.seed, monitor)?;
        // A scale that these photos set is saved as their visual words are.
        let has_own_range =
            embedder.tone_range().is_some() && words.is_none() && !stored::is_ours(Path::new(&self.features));
        let toned = has_own_range.then(|| self.output.with_extension("features.polycone"));
        if let Some(toned) = &toned {
            Footprint::default().writing([toned]).check()?;
            self.check_companion(toned, stored::is_ours)?;
        }
        images::note_further_pages(&files, monitor);
        let mut options = EmbedOptions::default();
        options.no_cache = self.no_cache;
        let rows = options.embed(&embedder, &files, monitor)?;
        tables::write_npy(&rows, &self.output)?;
        let list: String = files.iter().map(|file| one_line(&file.to_string_lossy()) + "\n").collect();
        atomic::write(&names, list.as_bytes())?;
        if let Some(words) = words {
            Model::Embedder(embedder).save(&words)?;
            monitor.notify(Note::WordsSaved { words });
        } else if let Some(features) = toned {
            Model::Embedder(embedder).save(&features)?;
            monitor.notify(Note::ToneRangeSaved { features });
        }
        Ok(Embedded { rows: rows.len(), features: rows.width(), names })
    }

    /// The user never named the files beside the array, so one is replaced only if an earlier run wrote it.
    fn check_companion(&self, file: &Path, looks_like_ours: fn(&Path) -> bool) -> Result<()> {
        if file.exists() && !(self.output.exists() && looks_like_ours(file)) {
            let cause = "it would be overwritten by a file that goes beside the array; give the array another name";
            return Err(At::file(file).error(cause).into());
        }
        Ok(())
    }
}

fn lists_images(file: &Path) -> bool {
    std::fs::read_to_string(file).is_ok_and(|list| list.lines().all(|line| images::is_image(Path::new(line))))
}
