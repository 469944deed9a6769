//! What is kept beside the labels from one run to the next. Losing any of it loses no label.

use super::facts::Dispute;
use crate::io::Result;
use polycone_io::annotations::own::Lock;
use polycone_io::{At, atomic};
use polycone_vision::active_learning::{DisputeKind, LearningCurve};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

const CURVE: &str = ".polycone-accuracy.json";
const CHOICES: &str = ".polycone-choices.json";
/// The model's box moves from round to round. A dispute that overlaps a dismissed one by more than this is the same.
const SAME_DISPUTE_IOU: f64 = 0.5;

fn load<T: DeserializeOwned + Default>(file: &Path) -> T {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn save(content: &impl Serialize, file: &Path) -> Result<()> {
    atomic::write(file, &serde_json::to_vec(content).map_err(|cause| At::file(file).error(cause.to_string()))?)
}

pub fn load_curve(folder: &Path) -> LearningCurve {
    load(&folder.join(CURVE))
}

/// It is only for show, so a failure is no error.
pub fn save_curve(curve: &LearningCurve, folder: &Path) {
    let _ = save(curve, &folder.join(CURVE));
}

/// What the user has decided about a folder.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Whether new objects get outlines, if the user has said.
    pub keeps_outlines: Option<bool>,
    /// The photo, the kind and the box of each dispute in which the labels are right.
    dismissed: Vec<(String, DisputeKind, [f64; 4])>,
}

impl Choices {
    pub fn of(folder: &Path) -> Self {
        load(&folder.join(CHOICES))
    }

    /// Changes those on disk, which another program may be changing too.
    pub fn change(folder: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Lock::on(folder)?;
        let mut choices = Self::of(folder);
        change(&mut choices);
        save(&choices, &folder.join(CHOICES))
    }

    pub fn dismiss(&mut self, dispute: &Dispute) {
        self.dismissed.extend(dispute.rect().map(|rect| (dispute.name.clone(), dispute.kind, rect.into())));
    }

    pub fn has_dismissed(&self, dispute: &Dispute) -> bool {
        let is_there = |rect: [f64; 4]| dispute.rect().is_some_and(|own| own.iou(rect.into()) > SAME_DISPUTE_IOU);
        self.dismissed
            .iter()
            .any(|(name, kind, rect)| *name == dispute.name && *kind == dispute.kind && is_there(*rect))
    }
}
