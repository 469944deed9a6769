//! What to train on, whatever the kind of model.

use super::error::Result;
use super::footprint::Footprint;
use super::reading::Reading;
use crate::Evaluation;
use polycone_learn::require;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
#[cfg(feature = "images")]
use {crate::Monitor, polycone_io::annotations::Dataset};

/// What to train on, and where to save the model. A [`Recipe`](super::Recipe) says what to train.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Train {
    /// A table, a folder of photos for each class, or photos with boxes.
    pub data: PathBuf,
    /// Boxes: further data sets, whose classes are matched by name.
    pub more_data: Vec<PathBuf>,
    /// How to read it.
    pub reading: Reading,
    /// Where to save the model; without it, the model is only returned.
    pub output: Option<PathBuf>,
    /// Train these classes only.
    pub classes: Vec<String>,
    /// Boxes: give every one this label, making one class.
    pub name: Option<String>,
    /// Boxes: folders of extra photos without the objects.
    pub negatives: Vec<PathBuf>,
}

impl Train {
    /// On this data.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// Without the recipe's own files.
    pub(super) fn footprint(&self) -> Footprint {
        let footprint = Footprint::default().reading([&self.data]).reading(self.reading.files());
        footprint.reading(&self.more_data).reading(&self.negatives).writing(&self.output)
    }

    pub(super) fn check_for_rows(&self) -> Result<()> {
        require!(self.name.is_none() && self.negatives.is_empty(), Setting, "a name and negatives are for boxes");
        require!(self.more_data.is_empty(), Setting, "only photos with boxes can come in several data sets");
        Ok(())
    }

    pub(super) fn refuse_classes(&self) -> Result<()> {
        require!(self.classes.is_empty(), Setting, "this kind of model trains on every row, and takes no classes");
        Ok(())
    }

    #[cfg(feature = "images")]
    pub(super) fn labelled_photos(&self, monitor: Monitor<'_>) -> Result<Dataset> {
        let mut dataset = self.joined_sets(monitor)?;
        self.reading.note_every_split(&dataset, monitor);
        dataset.select_classes(&self.classes, monitor)?;
        if let Some(name) = &self.name {
            dataset.merge_classes(name);
        }
        for folder in &self.negatives {
            dataset.add_background_files(polycone_io::images::gather(folder, monitor)?)?;
        }
        dataset.note_further_pages(monitor);
        Ok(dataset)
    }

    #[cfg(feature = "images")]
    fn joined_sets(&self, monitor: Monitor<'_>) -> Result<Dataset> {
        let footprint = self.footprint();
        if self.more_data.is_empty() {
            return self.reading.dataset(&self.data, &footprint, monitor);
        }
        let mut options = self.reading.dataset_options()?;
        options.split_is_optional = true;
        let open = |path: &PathBuf| {
            let mut dataset = options.open(path, monitor)?;
            footprint.clone().reading(dataset.sources()).check()?;
            dataset.merge_poses(&self.classes, monitor);
            Ok(dataset)
        };
        let first = open(&self.data)?;
        Ok(first.joined(self.more_data.iter().map(open).collect::<Result<_>>()?, monitor))
    }
}

/// How a classifier did on folds that it was not trained on.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CrossValidation {
    /// The number of folds.
    pub folds: usize,
    /// The mean accuracy.
    pub accuracy: f64,
    /// Its standard deviation among the folds.
    pub accuracy_sd: f64,
    /// The mean of the classes' average precisions.
    pub mean_ap: f64,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

impl CrossValidation {
    pub(super) fn new(folds: &[Evaluation]) -> Self {
        let accuracies: Vec<f64> = folds.iter().filter_map(|fold| fold.accuracy).collect();
        let aps: Vec<f64> = folds.iter().filter_map(|fold| fold.mean_ap).collect();
        let accuracy = mean(&accuracies);
        let squares: f64 = accuracies.iter().map(|value| (value - accuracy).powi(2)).sum();
        let accuracy_sd = (squares / (accuracies.len().max(2) - 1) as f64).sqrt();
        Self { folds: folds.len(), accuracy, accuracy_sd, mean_ap: mean(&aps) }
    }
}
