//! What was counted.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A number for each class.
pub type ByClass = BTreeMap<String, usize>;

/// The counts of one photo or frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// Its boxes.
    pub counts: ByClass,
    /// In a video, the different objects so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<ByClass>,
    /// The same for each zone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<ZoneTally>,
    /// The crossings of each line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<LineTally>,
}

/// The counts of one zone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ZoneTally {
    /// What it is called.
    pub name: String,
    /// Its corners, in pixels.
    pub points: Vec<[f64; 2]>,
    /// The boxes whose centre it holds.
    pub counts: ByClass,
    /// In a video, the different objects that have been in it so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<ByClass>,
}

/// The counts of one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LineTally {
    /// What it is called.
    pub name: String,
    /// Its ends, in pixels.
    pub points: Vec<[f64; 2]>,
    /// Its crossings so far, by the way that they went: `left` and `right` for a steep line, and `up` and `down` for any other.
    pub totals: BTreeMap<String, ByClass>,
}

/// As in `3 car, 1 van`, without the classes that have none.
pub fn listed(counts: &ByClass) -> String {
    let each =
        Vec::from_iter(counts.iter().filter(|(_, count)| **count > 0).map(|(label, count)| format!("{count} {label}")));
    if each.is_empty() { "none".into() } else { each.join(", ") }
}

impl Tally {
    /// Each set of counts of this photo or frame, after the zone that it is of, if there are any.
    pub fn present(&self) -> Vec<(Option<String>, &ByClass)> {
        let of_zones = self.zones.iter().map(|zone| (Some(format!("zone {}", zone.name)), &zone.counts));
        of_zones.chain(self.zones.is_empty().then_some((None, &self.counts))).collect()
    }

    /// The same for a video so far, and then the crossings of each line in each direction.
    pub fn so_far(&self) -> Vec<(Option<String>, &ByClass)> {
        let of_zones =
            self.zones.iter().filter_map(|zone| Some((Some(format!("zone {}", zone.name)), zone.totals.as_ref()?)));
        let of_all = self.totals.as_ref().filter(|_| self.zones.is_empty()).map(|totals| (None, totals));
        let of_lines = self.lines.iter().flat_map(|LineTally { name, totals, .. }| {
            totals.iter().map(move |(direction, counts)| (Some(format!("line {name} {direction}")), counts))
        });
        of_zones.chain(of_all).chain(of_lines).collect()
    }
}
