//! How well a defect model did.

use polycone_io::defect_sets::DefectPhoto;
use polycone_learn::metrics::auroc;
use serde::Serialize;
use std::collections::BTreeSet;

/// How well a defect model did. Shares are from 0 to 1, and are `None` without the photos that they need.
#[derive(Clone, Debug, Serialize)]
pub struct DefectMeasures {
    /// The number of good photos.
    pub good: usize,
    /// The number of bad ones.
    pub bad: usize,
    /// The chance that a bad photo scores higher than a good one.
    pub auroc: Option<f64>,
    /// The share of bad photos that are accepted.
    pub missed: Option<f64>,
    /// The share of good photos that are flagged.
    pub false_alarms: Option<f64>,
    /// AUROC over the pixels of the good photos, and of the bad ones that have masks.
    pub pixel_auroc: Option<f64>,
    /// Each folder of bad photos on its own.
    pub kinds: Vec<DefectKindMeasures>,
}

/// How well one kind of defect was found.
#[derive(Clone, Debug, Serialize)]
pub struct DefectKindMeasures {
    /// The name of its folder.
    pub kind: String,
    /// The number of its photos.
    pub photos: usize,
    /// Against all the good photos.
    pub auroc: Option<f64>,
    /// The share of them that are accepted.
    pub missed: Option<f64>,
}

fn share_flagged(scores: &[f64]) -> Option<f64> {
    (!scores.is_empty()).then(|| scores.iter().filter(|&&score| score > 0.0).count() as f64 / scores.len() as f64)
}

fn share_accepted(scores: &[f64]) -> Option<f64> {
    share_flagged(scores).map(|share| 1.0 - share)
}

/// The chance that one of the `bad` scores is above one of the `good`.
pub(super) fn auroc_of(good: &[f64], bad: &[f64]) -> Option<f64> {
    auroc(good.iter().map(|&score| (score as f32, false)).chain(bad.iter().map(|&score| (score as f32, true))))
}

impl DefectMeasures {
    pub(super) fn new(photos: &[DefectPhoto], scores: &[f64], pixel_auroc: Option<f64>) -> Self {
        let scores_where = |is_wanted: &dyn Fn(Option<&String>) -> bool| -> Vec<f64> {
            photos.iter().zip(scores).filter(|(photo, _)| is_wanted(photo.defect.as_ref())).map(|(_, &s)| s).collect()
        };
        let good = scores_where(&|defect| defect.is_none());
        let bad = scores_where(&|defect| defect.is_some());
        let of_kind = |kind: &String| {
            let own = scores_where(&|defect| defect == Some(kind));
            let auroc = auroc_of(&good, &own);
            DefectKindMeasures { kind: kind.clone(), photos: own.len(), auroc, missed: share_accepted(&own) }
        };
        let kinds: BTreeSet<&String> = photos.iter().flat_map(|photo| &photo.defect).collect();
        Self {
            good: good.len(),
            bad: bad.len(),
            auroc: auroc_of(&good, &bad),
            missed: share_accepted(&bad),
            false_alarms: share_flagged(&good),
            pixel_auroc,
            kinds: kinds.into_iter().map(of_kind).collect(),
        }
    }

    /// The main shares, with their names.
    pub(super) fn figures(&self) -> Vec<(&'static str, Option<f64>)> {
        let mut figures =
            vec![("AUROC", self.auroc), ("missed defects", self.missed), ("false alarms", self.false_alarms)];
        figures.extend(self.pixel_auroc.map(|auroc| ("pixel AUROC", Some(auroc))));
        figures
    }
}
