//! Reading and formatting a part of a result's JSON.

use serde_json::Value;
use std::fmt::{self, Display};

/// A part of a result. One that is missing is null, and shows as a dash.
#[derive(Clone, Copy)]
pub struct Fact<'a>(pub &'a Value);

impl<'a> Fact<'a> {
    pub fn get(self, key: &str) -> Self {
        Self(&self.0[key])
    }

    /// Itself, unless it is null.
    pub fn known(self) -> Option<Self> {
        (!self.0.is_null()).then_some(self)
    }

    pub fn is_true(self) -> bool {
        self.0.as_bool() == Some(true)
    }

    pub fn text(self) -> &'a str {
        self.0.as_str().unwrap_or_default()
    }

    pub fn number(self) -> Option<f64> {
        self.0.as_f64()
    }

    pub fn count(self) -> u64 {
        self.0.as_u64().unwrap_or(0)
    }

    /// A number that was held in single precision, which then shows no more digits than it had.
    pub fn single(self) -> f32 {
        self.number().map_or(f32::NAN, |number| number as f32)
    }

    /// The items of a list.
    pub fn items(self) -> Vec<Self> {
        self.0.as_array().into_iter().flatten().map(Self).collect()
    }

    /// The keys and values of an object, in their order.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), Self(value))).collect()
    }

    pub fn percent(self) -> String {
        percent(self.number())
    }

    pub fn decimals(self, digits: usize) -> String {
        self.number().map_or("-".into(), |number| format!("{number:.digits$}"))
    }
}

impl Display for Fact<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0, self.number()) {
            (Value::Null, _) => formatter.write_str("-"),
            (Value::String(text), _) => formatter.write_str(text),
            (_, Some(number)) => number.fmt(formatter),
            (other, None) => other.fmt(formatter),
        }
    }
}

/// A share as a percentage; a dash for none.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("-".into(), |share| format!("{:.2}%", 100.0 * share))
}
