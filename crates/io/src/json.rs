//! What the JSON formats share: errors that name the line or the entry, and numbers that tools write as text.

use crate::Result;
use crate::error::At;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use std::path::Path;

/// The parser's message, without its own account of the place.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause).chars().take(200).collect()
}

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str, path: &Path) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| At::line(path, error.line()).error(format!("{} (column {})", cause(&error), error.column())))
}

/// Parses each entry of a list; errors call one `what`, with its number from 1.
pub fn entries<'a, T: Deserialize<'a>>(list: &[&'a RawValue], what: &str, at: At<'_>) -> Result<Vec<T>> {
    let entry = |(number, raw): (usize, &&'a RawValue)| {
        serde_json::from_str(raw.get()).map_err(|error| at.error(format!("{what} {number}: {}", cause(&error))))
    };
    (1..).zip(list).map(entry).collect()
}

/// A name or an id as text, so that `7`, `7.0` and `"7"` are one. `null` is empty.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// A finite number, written as one or as text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}

/// A field that must be a [`number`].
#[derive(Clone, Copy)]
pub struct Number(pub f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        number(&value).map(Number).ok_or_else(|| D::Error::custom(format!("{value} is not a finite number")))
    }
}
