//! Scoring any detector's results against labelled photos.

use super::box_measures::{BoxMeasures, Protocol, check_has_boxes};
use super::class_map::match_classes;
use super::error::{InFile, Result};
use super::measures::{Figures, Measures};
use super::note::Note;
use super::reading::Reading;
use crate::io::BoxFormat;
use crate::{Labels, Monitor};
use serde::Deserialize;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

/// Scoring a file of any detector's results against labelled photos.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Score {
    /// A data set's folder, or an annotation file.
    pub truth: PathBuf,
    /// polycone's detections as JSON lines, or COCO, VOC, FDDB or UIUC results.
    pub results: PathBuf,
    /// How to read the truth.
    pub reading: Reading,
    /// The rules to score by.
    pub protocol: Protocol,
    /// The least score of a box that is counted. AP does not depend on it.
    pub threshold: f64,
    /// Pairs of names that stand for one class, each of the data's with the detector's.
    pub class_map: BTreeMap<String, String>,
}

impl Score {
    /// By VOC's rules.
    pub fn new(truth: impl Into<PathBuf>, results: impl Into<PathBuf>) -> Self {
        Self { truth: truth.into(), results: results.into(), ..Self::default() }
    }

    /// Does it.
    pub fn run(&self, monitor: Monitor<'_>) -> Result<Measures> {
        polycone_learn::require!(self.threshold.is_finite(), Setting, "the threshold must be a finite number");
        let mut options = self.reading.dataset_options()?;
        // FDDB's overlaps are counted inside the image, whose size its lists do not state.
        options.without_pixels = self.protocol != Protocol::Fddb;
        let mut truth = options.open(&self.truth, monitor)?;
        self.reading.note_every_split(&truth, monitor);
        check_has_boxes(&truth).in_file(&self.truth)?;
        let found = polycone_io::results::read(&self.results, &truth, monitor)?;
        let labels: Labels = found.iter().flatten().map(|detection| &detection.label).collect();
        // COCO's results name their classes by the truth's own ids, so there is nothing to reconcile.
        if self.protocol != Protocol::Coco || truth.format() != BoxFormat::Coco || !self.class_map.is_empty() {
            match_classes(&mut truth, labels.classes(), &self.class_map, monitor)?;
        }
        if !self.protocol.ignores_labels() {
            note_unmatched(&polycone_vision::boxes::classes(truth.photos()), labels.classes(), monitor);
        }
        Ok(Figures::Boxes(BoxMeasures::new(&truth, &found, self.protocol, self.threshold, monitor)).into())
    }
}

fn note_unmatched(in_truth: &[String], in_results: &[String], monitor: Monitor<'_>) {
    let without = |some: &[String], others: &[String]| -> Vec<String> {
        let others: HashSet<&String> = others.iter().collect();
        some.iter().filter(|class| !others.contains(class)).cloned().collect()
    };
    let unscored = without(in_results, in_truth);
    if !unscored.is_empty() {
        monitor.notify(Note::ClassesNotInTruth { classes: unscored });
    }
    let absent = without(in_truth, in_results);
    if !absent.is_empty() {
        monitor.notify(Note::ClassesNotInResults { classes: absent });
    }
}
