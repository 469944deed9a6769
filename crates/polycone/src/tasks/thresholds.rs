//! A detector's thresholds, as a user gives them.

use super::error::Result;
use super::selection::class_called;
use crate::Error;
use crate::vision::Detector;
use polycone_learn::require;
use serde::Deserialize;
use std::collections::BTreeMap;

/// The scores that are to become 0.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a threshold is a number, or a number for each of some classes")]
pub enum Thresholds {
    /// For every class.
    All(f64),
    /// For these classes. The others stay as they are.
    ByClass(BTreeMap<String, f64>),
}

/// `T`, or `CLASS=T,CLASS=T…`.
impl std::str::FromStr for Thresholds {
    type Err = Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        if let Ok(threshold) = text.trim().parse() {
            return Ok(Self::All(threshold));
        }
        let mut by_class = BTreeMap::new();
        for pair in text.split(',') {
            let parsed =
                pair.rsplit_once('=').and_then(|(class, value)| Some((class.trim(), value.trim().parse().ok()?)));
            let (class, value) =
                parsed.ok_or_else(|| Error::Setting(format!("{pair:?} is neither a number nor CLASS=NUMBER")))?;
            require!(by_class.insert(class.into(), value).is_none(), Setting, "{class:?} has two thresholds");
        }
        Ok(Self::ByClass(by_class))
    }
}

impl Thresholds {
    pub(super) fn applied_to(&self, detector: &Detector) -> Result<Detector> {
        let given = match self {
            Self::All(threshold) => return Ok(detector.with_thresholds(|_| *threshold)?),
            Self::ByClass(given) => given,
        };
        let classes = Vec::from_iter(detector.classes().iter().map(|class| class.name().to_string()));
        let named = given.iter().map(|(name, &threshold)| Ok((class_called(name, &classes)?.as_str(), threshold)));
        let by_class = named.collect::<Result<BTreeMap<_, _>>>()?;
        Ok(detector.with_thresholds(|class| by_class.get(class).copied().unwrap_or(0.0))?)
    }
}
