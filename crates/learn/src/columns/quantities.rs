//! What a column of written numbers has in common: its decimal mark and its unit.

use super::currencies::is_currency;
use super::frame::{Column, Words};
use super::numerals::{Evidence, Mark};
use super::units::{self, DAYS};
use super::value::{Notation, Value};
use std::collections::BTreeMap;

/// Where only some of a column's numbers have a unit, it takes this many different ones, and this many letters. With
/// fewer they are more likely codes, like `3a`.
const MIN_CELLS_WITH_UNIT: usize = 3;
const MIN_UNIT_LETTERS: usize = 2;
/// Amounts of these are never written with a point between the thousands.
const POINT_CURRENCIES: [&str; 2] = ["$", "£"];

/// The value of each of a column's distinct cells.
pub struct Quantities<'a> {
    pub mark: Mark,
    pub values: Vec<Value<'a>>,
}

/// The mark that the column's own numbers prove, or else its file's, or else the `usual` one of numbers with a unit.
fn mark_of(column: &Column, words: &Words, usual: Mark) -> Mark {
    let mut evidence = Evidence::default();
    let mut has_unit = false;
    let mut has_whole_money = false;
    for word in &words.distinct {
        // Once a point is proven, only a comma can speak against it.
        let may_add_evidence = evidence.proven() != Some(Mark::Point) || word.contains(',');
        let Some(parts) = may_add_evidence.then(|| units::split(word)).flatten() else { continue };
        evidence.add(parts.digits, 0);
        has_unit |= !parts.unit.is_empty();
        let may_group_by_points = is_currency(parts.unit) && !POINT_CURRENCIES.contains(&parts.unit);
        has_whole_money |= may_group_by_points && !parts.digits.contains(['.', ',']);
    }
    // Money has a fixed number of decimals, so beside `950 €`, `1.200 €` is over a thousand.
    let groups_by_points = has_whole_money && evidence.thousands(Mark::Comma).is_some();
    let likely = groups_by_points.then_some(Mark::Comma).or(has_unit.then_some(usual));
    evidence.proven().or(column.mark).or(likely).unwrap_or(Mark::Point)
}

impl<'a> Quantities<'a> {
    /// `words` are the `column`'s cells. `usual` is the decimal mark that it had in training.
    pub fn new(column: &Column, words: &'a Words, usual: Mark, missing: &[String]) -> Self {
        let mark = mark_of(column, words, usual);
        let notation = Notation { mark, missing, ..Notation::default() };
        Self { mark, values: words.distinct.iter().map(|word| Value::read(word, notation)).collect() }
    }

    pub fn filled(&self) -> impl Iterator<Item = Value<'a>> {
        self.values.iter().copied().filter(|&value| value != Value::Missing)
    }

    /// The unit that most of the cells with one have.
    pub fn commonest_unit(&self) -> Option<&'a str> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for value in self.filled() {
            match value {
                Value::Duration(_) => return Some(DAYS),
                Value::Number { unit, .. } if !unit.is_empty() => *counts.entry(unit).or_default() += 1,
                _ => {}
            }
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map(|(unit, _)| unit)
    }

    /// The [commonest unit](Self::commonest_unit), or days if there are only times.
    pub fn likeliest_unit(&self) -> Option<&'a str> {
        let has_times = || self.filled().any(|value| matches!(value, Value::Time(_)));
        self.commonest_unit().or_else(|| has_times().then_some(DAYS))
    }

    /// The unit that the column is written in, if enough of its cells have one.
    pub fn shared_unit(&self) -> Option<&'a str> {
        let unit = self.commonest_unit()?;
        let cells = self.filled().count();
        let count = self.filled().filter(|&value| amount_in(value, unit).is_some()).count();
        let plain = self.filled().filter(|&value| amount_in(value, "").is_some()).count();
        let is_certain = unit == DAYS || units::is_money_or_percent(unit);
        let is_partial = count + plain == cells && count >= MIN_CELLS_WITH_UNIT && unit.len() >= MIN_UNIT_LETTERS;
        let is_shared = if is_certain { count > 1 || count == cells } else { count > 1 && 2 * count > cells };
        (is_shared || is_partial).then_some(unit)
    }
}

/// The `value` in this `unit`, if it is written with that or with one that converts to it.
pub fn amount_in(value: Value<'_>, unit: &str) -> Option<f64> {
    let (amount, own) = match value {
        Value::Time(time) => Value::Duration(time - chrono::NaiveTime::MIN).quantity()?,
        _ => value.quantity()?,
    };
    Some(amount * units::factor(own, unit)?)
}
