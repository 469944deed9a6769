//! Scoring detections against labelled photos, by each benchmark's own rules.
//!
//! Every function takes the photos and, in the same order, each one's detections.

pub mod coco;
pub mod fddb;
pub mod parts;
pub mod uiuc;
pub mod voc;

use crate::Detection;
use serde::Serialize;

/// The detections that `keep` admits with their photo's position, by falling score; ties stay in input order.
fn ranked(found: &[Vec<Detection>], keep: impl Fn(&Detection) -> bool) -> Vec<(usize, &Detection)> {
    let all = found.iter().enumerate().flat_map(|(photo, found)| found.iter().map(move |detection| (photo, detection)));
    let mut all: Vec<_> = all.filter(|(_, detection)| keep(detection)).collect();
    all.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    all
}

/// Detections by falling score, each a hit or a false alarm; those on ignored boxes are left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Curve {
    /// `(score, is it a hit)`.
    pub outcomes: Vec<(f64, bool)>,
    /// The number of objects to find.
    pub positives: usize,
}

/// What a threshold lets through.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Objects found.
    pub hits: usize,
    /// Objects missed.
    pub misses: usize,
    /// Detections of nothing, or of something already found.
    pub false_alarms: usize,
}

impl Curve {
    /// `(recall, precision)` after each detection, where precision is the best at that recall or any higher one.
    pub fn envelope(&self) -> Vec<(f64, f64)> {
        let mut hits = 0.0;
        let point = |(k, &(_, hit)): (usize, &(f64, bool))| {
            hits += f64::from(hit);
            (hits / self.positives.max(1) as f64, hits / (k + 1) as f64)
        };
        let mut points: Vec<(f64, f64)> = self.outcomes.iter().enumerate().map(point).collect();
        (1..points.len()).rev().for_each(|k| points[k - 1].1 = points[k - 1].1.max(points[k].1));
        points
    }

    /// The exact area under the envelope: VOC's AP from 2010 on.
    pub fn ap(&self) -> f64 {
        let precisions = self.envelope().into_iter().zip(&self.outcomes).filter(|(_, outcome)| outcome.1);
        precisions.fold(0.0, |sum, (point, _)| sum + point.1) / self.positives.max(1) as f64
    }

    /// The envelope's mean at these recalls.
    pub fn ap_at(&self, recalls: impl ExactSizeIterator<Item = f64>) -> f64 {
        let (points, count) = (self.envelope(), recalls.len() as f64);
        recalls.map(|recall| points.get(points.partition_point(|p| p.0 < recall)).map_or(0.0, |p| p.1)).sum::<f64>()
            / count
    }

    /// The counts for scores of at least `threshold`.
    pub fn at(&self, threshold: f64) -> Counts {
        let passed = &self.outcomes[..self.outcomes.partition_point(|outcome| outcome.0 >= threshold)];
        let hits = passed.iter().filter(|outcome| outcome.1).count();
        Counts { hits, misses: self.positives - hits, false_alarms: passed.len() - hits }
    }
}
