//! The settings of a defect model.

use crate::Result;
use polycone_learn::require;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// The share of good photos that is accepted, unless it is given or bad photos suggest another.
pub(super) const DEFAULT_ACCEPT: f64 = 0.95;
const SIZES: RangeInclusive<usize> = 32..=4096;

/// How to train a [`DefectModel`](super::DefectModel). What is `None` is chosen from the photos.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DefectParams {
    /// The share of good photos to accept. It is 0.95 by default, or down to 0.92 where faint defects would hardly stand
    /// out, unless bad photos suggest another.
    pub accept: Option<f64>,
    /// The longer side in pixels at which the network sees a photo.
    pub size: Option<usize>,
    /// Whether each place of a photo must also look as it does in the good ones. By default it must where those are
    /// aligned.
    pub position: Option<bool>,
    /// Whether to learn from copies that are turned to any angle. By default it does where the parts lie so, and learns
    /// from mirrored copies where those look as good. `false` turns both off.
    pub turns: Option<bool>,
    /// Seeds which cells are learned from, and how they are grouped.
    pub seed: u64,
}

impl DefectParams {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.accept.map_or(Ok(()), check_accept)?;
        let is_in_range = self.size.is_none_or(|size| SIZES.contains(&size));
        require!(is_in_range, Setting, "the size must be from {} to {} pixels", SIZES.start(), SIZES.end());
        Ok(())
    }
}

pub(super) fn check_accept(share: f64) -> Result<()> {
    require!(share > 0.0 && share < 1.0, Setting, "the share to accept must lie between 0 and 1, not {share}");
    Ok(())
}
