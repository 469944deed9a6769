//! What mistakes cost, and how a cost enters a structured SVM's constraints.

use crate::rows::MAX_VALUE;
use crate::{Result, require};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How the loss enters a constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Rescaling {
    /// An output must trail the truth by its loss.
    Margin,
    /// An output must trail the truth by 1, and a shortfall costs its loss times as much.
    Slack,
}
crate::impl_names!(Rescaling, "rescaling");

/// What each mistake costs. One that is not listed costs 1, so the default is the plain Crammer–Singer loss.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Costs(BTreeMap<String, BTreeMap<String, f64>>);

impl Costs {
    /// Sets the cost of giving `answer` for a row of class `truth`.
    pub fn set(&mut self, truth: impl Into<String>, answer: impl Into<String>, cost: f64) -> &mut Self {
        self.0.entry(truth.into()).or_default().insert(answer.into(), cost);
        self
    }

    /// The cost of giving `answer` for a row of class `truth`.
    pub fn get(&self, truth: &str, answer: &str) -> f64 {
        self.0.get(truth).and_then(|row| row.get(answer)).copied().unwrap_or(f64::from(truth != answer))
    }

    /// The costs by true class, and then by answer.
    pub fn from_table(table: BTreeMap<String, BTreeMap<String, f64>>) -> Self {
        Self(table)
    }

    /// The costs that were set, by true class and then by answer.
    pub fn into_table(self) -> BTreeMap<String, BTreeMap<String, f64>> {
        self.0
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (truth, row) in &self.0 {
            for (answer, &cost) in row {
                let is_usable = (0.0..f64::from(MAX_VALUE)).contains(&cost);
                let entry = format!("the cost of {answer:?} for {truth:?} is {cost}");
                require!(is_usable, Setting, "{entry}; it must be finite and not negative");
                if truth == answer {
                    require!(
                        cost == 0.0,
                        Setting,
                        "the cost of the right answer for {truth:?} is {cost}; it must be 0"
                    );
                }
            }
        }
        Ok(())
    }

    /// A class that is named here and is not among `classes`.
    pub(crate) fn class_not_among(&self, classes: &[String]) -> Option<&String> {
        let mut named = self.0.iter().flat_map(|(truth, row)| row.keys().chain([truth]));
        named.find(|name| !classes.contains(name))
    }

    /// The costs among `classes`, a row for each true one.
    pub(crate) fn matrix(&self, classes: &[&str]) -> Vec<f32> {
        classes.iter().flat_map(|truth| classes.iter().map(|answer| self.get(truth, answer) as f32)).collect()
    }
}
