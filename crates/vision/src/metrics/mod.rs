//! Scoring detections against labelled photos, by each benchmark's own rules.
//!
//! Every function takes the photos and, in the same order, each one's detections.

pub mod coco;
pub mod comparison;
pub mod empty_scenes;
pub mod fddb;
pub mod mistakes;
pub mod parts;
pub mod pixels;
pub(crate) mod scenes;
pub mod uiuc;
pub mod voc;

pub use crate::boxes::calibration::Outcome;

use crate::Detection;
use polycone_learn::{SortByFloat, stats};
use serde::Serialize;

/// The IoU from which a detection finds an object, where a benchmark uses only one.
const FINDING_IOU: f64 = 0.5;

/// The detections with their photo's position, by falling score; ties stay in input order.
fn ranked(found: &[Vec<Detection>]) -> Vec<(usize, &Detection)> {
    let all = found.iter().enumerate().flat_map(|(photo, found)| found.iter().map(move |detection| (photo, detection)));
    let mut all: Vec<_> = all.collect();
    all.sort_falling(|(_, own)| own.score);
    all
}

/// Detections by falling score, each a hit or a false alarm; those on ignored boxes are left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Curve {
    /// The detections.
    pub outcomes: Vec<Outcome>,
    /// The number of objects to find.
    pub positives: usize,
}

/// What a threshold lets through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Objects found.
    pub hits: usize,
    /// Objects missed.
    pub misses: usize,
    /// Detections of nothing, or of something already found.
    pub false_alarms: usize,
}

impl Counts {
    /// The share of the detections that are right; `None` without any.
    pub fn precision(self) -> Option<f64> {
        (self.hits + self.false_alarms > 0).then(|| self.hits as f64 / (self.hits + self.false_alarms) as f64)
    }

    /// The share of the objects that are found; `None` without any.
    pub fn recall(self) -> Option<f64> {
        (self.hits + self.misses > 0).then(|| self.hits as f64 / (self.hits + self.misses) as f64)
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, own| Self {
            hits: sum.hits + own.hits,
            misses: sum.misses + own.misses,
            false_alarms: sum.false_alarms + own.false_alarms,
        })
    }
}

/// How good the answers at a threshold are.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Rates {
    /// The share of the detections that are right.
    pub precision: Option<f64>,
    /// The share of the objects that are found.
    pub recall: Option<f64>,
    /// By how many objects the count of a photo is off, on average.
    pub count_error: f64,
    /// The same with its sign: above 0 where too many are counted.
    pub count_bias: f64,
}

impl Rates {
    /// From the counts of each photo.
    pub fn of(by_photo: &[Counts]) -> Self {
        let all: Counts = by_photo.iter().copied().sum();
        let surpluses = by_photo.iter().map(|own| own.false_alarms as f64 - own.misses as f64);
        Self {
            precision: all.precision(),
            recall: all.recall(),
            count_error: stats::average(surpluses.clone().map(f64::abs)).unwrap_or(0.0),
            count_bias: stats::average(surpluses).unwrap_or(0.0),
        }
    }
}

/// A point of a precision–recall curve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The share of objects found.
    pub recall: f64,
    /// The share of detections that are right.
    pub precision: f64,
}

fn hits(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|outcome| outcome.is_hit).count()
}

impl Curve {
    /// The point after each detection, where precision is the best at that recall or any higher one.
    pub fn envelope(&self) -> Vec<Point> {
        let mut points = Vec::with_capacity(self.outcomes.len());
        let mut hits = 0.0;
        for (k, outcome) in self.outcomes.iter().enumerate() {
            hits += f64::from(outcome.is_hit);
            points.push(Point { recall: hits / self.positives.max(1) as f64, precision: hits / (k + 1) as f64 });
        }
        for k in (1..points.len()).rev() {
            points[k - 1].precision = points[k - 1].precision.max(points[k].precision);
        }
        points
    }

    /// The exact area under the envelope: VOC's AP from 2010 on.
    pub fn ap(&self) -> f64 {
        let mut sum = 0.0;
        for (point, outcome) in self.envelope().iter().zip(&self.outcomes) {
            if outcome.is_hit {
                sum += point.precision;
            }
        }
        sum / self.positives.max(1) as f64
    }

    /// The envelope's mean at these recalls.
    pub fn ap_at(&self, recalls: impl ExactSizeIterator<Item = f64>) -> f64 {
        let points = self.envelope();
        let precision_at = |recall: f64| {
            let first_to_reach = points.partition_point(|point| point.recall < recall);
            points.get(first_to_reach).map_or(0.0, |point| point.precision)
        };
        let count = recalls.len() as f64;
        recalls.map(precision_at).sum::<f64>() / count
    }

    /// The counts for scores of at least `threshold`.
    pub fn at(&self, threshold: f64) -> Counts {
        let passed = &self.outcomes[..self.outcomes.partition_point(|outcome| outcome.score >= threshold)];
        let hits = hits(passed);
        Counts { hits, misses: self.positives - hits, false_alarms: passed.len() - hits }
    }
}
