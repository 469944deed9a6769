//! Measuring a model on labelled data, and writing its report.

use super::error::Result;
use super::footprint::Footprint;
use super::measures::{Figures, Measures};
use super::reading::Reading;
use crate::{Labels, Monitor, Predictions};
use polycone_learn::require;
use serde::Deserialize;
use std::path::{Path, PathBuf};
#[cfg(feature = "images")]
use {
    super::box_measures::Protocol, super::measures::LabelMeasures, crate::vision::DetectOptions, polycone_io::report,
    std::collections::BTreeMap,
};

/// Measuring a model on labelled data.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Evaluate {
    /// A labelled table, a folder of photos for each class, photos with boxes, a folder of empty scenes, or good and bad photos.
    pub data: PathBuf,
    /// How to read it.
    pub reading: Reading,
    /// Also write an HTML page here, with charts and the worst mistakes.
    pub report: Option<PathBuf>,
    /// Classifier: give every row its best class.
    pub closed_set: bool,
    /// Boxes: folders of photos without any of the objects, which are searched too.
    pub negatives: Vec<PathBuf>,
    /// Boxes: the rules to score by.
    #[cfg(feature = "images")]
    pub protocol: Protocol,
    /// Boxes: another model's file, to compare with on the same photos.
    #[cfg(feature = "images")]
    pub against: Option<PathBuf>,
    /// Boxes: what to look for. AP takes every box, whatever the threshold.
    #[cfg(feature = "images")]
    pub search: DetectOptions,
    /// Boxes: pairs of names that stand for one class, each of the data's with the detector's.
    #[cfg(feature = "images")]
    pub class_map: BTreeMap<String, String>,
}

impl Evaluate {
    /// On this data.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// Without the model's own files.
    pub(super) fn footprint(&self) -> Footprint {
        Footprint::default()
            .reading([&self.data])
            .reading(&self.negatives)
            .reading(self.reading.files())
            .writing(&self.report)
    }

    pub(super) fn refuse_report(&self) -> Result<()> {
        require!(
            self.report.is_none(),
            Setting,
            "a report is for detectors, and for classifiers with one class per row"
        );
        Ok(())
    }

    #[cfg_attr(not(feature = "images"), allow(unused_variables))]
    pub(super) fn classes(
        &self,
        predictions: Predictions,
        labels: &Labels,
        Shown { files, importances }: Shown<'_>,
        model: &Path,
        monitor: Monitor<'_>,
    ) -> Result<Measures> {
        let truth = predictions.truth(labels);
        let never_seen = (0..truth.len()).filter(|&row| truth[row].is_none()).map(|row| labels.get(row));
        let every_label: Labels = predictions.classes().iter().map(String::as_str).chain(never_seen).collect();
        every_label.warn_of_lookalikes(monitor);
        let predictions = if self.closed_set { predictions.closed_set() } else { predictions };
        let figures = predictions.evaluate(labels)?;
        #[cfg(feature = "images")]
        self.write_report(model, |title| {
            let shares = Vec::from_iter(importances.iter().map(|own| (own.column.as_str(), own.importance.into())));
            report::classifier(title, &predictions, labels, files, &shares)
        })?;
        #[cfg(not(feature = "images"))]
        require!(self.report.is_none(), Setting, "this build writes no reports");
        Ok(Figures::Classes(figures).into())
    }
}

#[cfg(feature = "images")]
impl Evaluate {
    pub(super) fn write_report(
        &self,
        model: &Path,
        page: impl FnOnce(&str) -> crate::io::Result<String>,
    ) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        let [model, data] = [model, &self.data].map(|path| path.file_name().unwrap_or(path.as_os_str()).display());
        Ok(polycone_io::atomic::write(path, page(&format!("{model} on {data}"))?.as_bytes())?)
    }

    /// `truth` says, for each class, whether each photo has it.
    pub(super) fn labels(
        &self,
        predictions: &Predictions,
        classes: &[String],
        truth: &[Vec<Option<bool>>],
    ) -> Result<Measures> {
        self.refuse_report()?;
        let scored =
            |(class, has): (&String, &Vec<_>)| Some((class.clone(), predictions.average_precision(class, has)?));
        let (classes, ap): (Vec<String>, Vec<f64>) = classes.iter().zip(truth).filter_map(scored).unzip();
        require!(!ap.is_empty(), Data, "no photo has any of the model's classes");
        let mean_ap = ap.iter().sum::<f64>() / ap.len() as f64;
        Ok(Figures::Labels(LabelMeasures { rows: predictions.len(), classes, ap, mean_ap }).into())
    }
}

/// What a classifier's report shows besides its answers.
#[derive(Default)]
pub(super) struct Shown<'a> {
    /// Each row's photo; empty for a table.
    pub files: &'a [PathBuf],
    pub importances: Vec<super::Importance>,
}
