//! A cell's typed value, whatever file or frame it came from.
//!
//! [`Value::read`] is the one place where a cell gets its meaning. Formats that have types of their own hand their cells
//! over as a [`Value`] spells itself, so a table means the same in all of them.

use super::dates::{self, DateOrder, Timestamp};
use super::frame::is_missing;
use super::numerals::Mark;
use super::{durations, units};
use crate::Labels;
use chrono::{NaiveTime, TimeDelta};
use std::fmt;

/// The spellings of booleans, each as true and then false.
pub const ANSWERS: [[&str; 2]; 5] = [["true", "false"], ["yes", "no"], ["y", "n"], ["t", "f"], ["1", "0"]];
/// How a spreadsheet saves a formula's error as text.
const FORMULA_ERRORS: [&str; 6] = ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"];
/// Whole numbers with more digits than this may not survive double precision.
pub const MAX_EXACT_DIGITS: usize = 15;

/// Whether the word is a yes or a no, if it is either.
pub fn parse_bool(word: &str) -> Option<bool> {
    let side = |pair: &[&str; 2]| pair.iter().position(|known| word.eq_ignore_ascii_case(known));
    ANSWERS.iter().find_map(side).map(|side| side == 0)
}

/// Whether the cell is a whole number with more digits than double precision is sure to keep.
pub fn is_long_integer(cell: &str) -> bool {
    cell.len() > MAX_EXACT_DIGITS && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// An empty cell, or a word for one.
    Missing,
    /// True, false, yes or no, spelled out.
    Bool(bool),
    /// The `unit` may be empty. `12%` has the amount 12.
    Number {
        /// The number, as it is written.
        amount: f64,
        /// Its unit.
        unit: &'a str,
    },
    /// A length of time.
    Duration(TimeDelta),
    /// A time of day, or a duration under a day that is written like one.
    Time(NaiveTime),
    /// A date, perhaps with a time.
    Timestamp(Timestamp),
    /// Anything else.
    Text(&'a str),
}

/// What a cell cannot show by itself, and its column has to settle.
#[derive(Clone, Copy)]
pub struct Notation<'a> {
    /// The decimal mark.
    pub mark: Mark,
    /// Whether the day or the month comes first.
    pub order: DateOrder,
    /// The user's own words for a missing value.
    pub missing: &'a [String],
}

impl Default for Notation<'_> {
    fn default() -> Self {
        Self { mark: Mark::Point, order: DateOrder::DayFirst, missing: &[] }
    }
}

impl<'a> Value<'a> {
    /// The meaning of a trimmed cell.
    pub fn read(cell: &'a str, notation: Notation<'_>) -> Self {
        if Self::is_missing(cell, notation.missing) {
            Self::Missing
        } else if dates::starts_with_year(cell)
            && let Some(timestamp) = dates::timestamp(cell, notation.order)
        {
            // The commonest dates are spared the other attempts.
            Self::Timestamp(timestamp)
        } else if let Some(amount) = notation.mark.parse(cell) {
            Self::Number { amount, unit: "" }
        } else if let Some(is_yes) = parse_bool(cell).filter(|_| cell.len() > 1) {
            Self::Bool(is_yes)
        } else if let Some((time, _)) = dates::clock(cell) {
            Self::Time(time)
        } else if let Some(duration) = durations::parse(cell) {
            Self::Duration(duration)
        } else if let Some((amount, unit)) = units::parse(cell, notation.mark) {
            Self::Number { amount, unit }
        } else {
            dates::timestamp(cell, notation.order).map_or(Self::Text(cell), Self::Timestamp)
        }
    }

    /// Whether a trimmed cell is read as [`Value::Missing`]. `missing` are the user's own words for that.
    pub fn is_missing(cell: &str, missing: &[String]) -> bool {
        is_missing(cell, missing) || FORMULA_ERRORS.contains(&cell)
    }

    /// The amount and the unit of a cell that is a quantity under either decimal mark.
    pub fn quantity_in(cell: &'a str) -> Option<(f64, &'a str)> {
        let read = |mark| Self::read(cell, Notation { mark, ..Notation::default() }).quantity();
        read(Mark::Point).or_else(|| cell.contains(',').then(|| read(Mark::Comma))?)
    }

    /// The size of a weight or a grade, which may be money or a percentage.
    pub fn size(self) -> Option<f64> {
        let (amount, unit) =
            self.quantity().filter(|&(_, unit)| unit.is_empty() || units::is_money_or_percent(unit))?;
        Some(if unit == units::PERCENT { amount / units::PERCENT_PER_UNIT } else { amount })
    }

    /// The amount and the unit of a number, or of a duration in days.
    pub fn quantity(self) -> Option<(f64, &'a str)> {
        match self {
            Self::Number { amount, unit } => Some((amount, unit)),
            Self::Duration(duration) => Some((durations::in_days(duration), units::DAYS)),
            _ => None,
        }
    }
}

/// As pandas writes it to a CSV file.
impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Missing => Ok(()),
            Self::Bool(is_yes) => write!(formatter, "{is_yes}"),
            Self::Number { amount, .. } if amount.is_nan() => Ok(()),
            Self::Number { amount, unit } => write!(formatter, "{amount}{unit}"),
            Self::Duration(duration) => formatter.write_str(&durations::with_days(duration)),
            Self::Time(time) => write!(formatter, "{time}"),
            Self::Timestamp(timestamp) => write!(formatter, "{timestamp}"),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}

/// The `labels`, with each that is another format's spelling of one of the `classes` replaced by that class: `TRUE` by
/// `True`, or `1.0` by `1`.
pub fn respelled(labels: &Labels, classes: &[String]) -> Labels {
    let read = |cell| Value::read(cell, Notation::default());
    let classes: Vec<(&str, Value<'_>)> = classes.iter().map(|class| (&class[..], read(class))).collect();
    let spelling = |label: &String| {
        let value = Value::read(label, Notation::default());
        let is_same = |&&(class, own): &&(&str, Value<'_>)| match value {
            Value::Bool(_) => class.eq_ignore_ascii_case(label),
            Value::Number { .. } => own == value && !is_long_integer(label),
            Value::Missing | Value::Text(_) => false,
            _ => own == value,
        };
        match Vec::from_iter(classes.iter().filter(is_same))[..] {
            [(class, _)] => class.to_string(),
            _ => label.clone(),
        }
    };
    let names: Vec<String> = labels.classes().iter().map(spelling).collect();
    labels.ids().iter().map(|&id| &names[id]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use chrono::{DateTime, FixedOffset};

    #[test]
    fn a_value_is_read_back_from_its_own_spelling() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..200 {
            let nanoseconds = rng.i64(-1 << 55..1 << 61) / 1000 * 1000;
            let local = DateTime::from_timestamp_nanos(nanoseconds).naive_utc();
            let offset = FixedOffset::east_opt(900 * rng.i32(-48..56)).filter(|_| rng.bool());
            for value in [
                Value::Missing,
                Value::Bool(rng.bool()),
                Value::Number { amount: 1e6 * (rng.f64() - 0.5), unit: ["", "%", "€", "mm"][rng.usize(..4)] },
                Value::Duration(TimeDelta::microseconds(rng.i64(-1 << 42..1 << 42))),
                Value::Time(local.time()),
                Value::Timestamp(Timestamp { local, offset }),
            ] {
                assert_eq!(Value::read(&value.to_string(), Notation::default()), value);
            }
        }
    }

    #[test]
    fn labels_take_the_spelling_of_their_class() {
        let labels: Labels = ["TRUE", "1.0", "yes", "2", "ASH"].into_iter().collect();
        let wanted: Labels = ["True", "1", "yes", "2", "ASH"].into_iter().collect();
        assert_eq!(respelled(&labels, &["True", "1", "ash"].map(String::from)), wanted);
    }
}
