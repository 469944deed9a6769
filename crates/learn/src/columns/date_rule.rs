//! A column of dates, as days since 1970 on the local clock.

use super::dates::{self, DateOrder, Timestamp};
use super::durations;
use super::error::{ColumnError, quoted};
use super::frame::{Column, ColumnKind};
use super::note::ColumnFinding;
use super::units::SECONDS_PER_DAY;
use super::value::{Notation, Value};
use crate::Remedy;
use chrono::{NaiveDate, NaiveTime, TimeDelta, Timelike};
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// Cycles in days. One is used if the dates cover it this many times.
const YEAR: f64 = 365.2425;
const WEEK: f64 = 7.0;
const DAY: f64 = 1.0;
const MIN_CYCLES: f64 = 3.0;

/// The features are the days since the start of the `range`, and the cosine and sine of each of the `cycles`. Dates
/// beyond the range count as its ends, or every new row would soon be unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct DateRule {
    /// Whether the day or the month comes first, if training showed that.
    pub order: Option<DateOrder>,
    /// The first and the last date of training, in days.
    pub range: [f64; 2],
    /// The date of a missing cell, in days.
    pub fill: f64,
    /// The lengths of the cycles, in days.
    pub cycles: Vec<f64>,
    /// Whether training saw fractions of a second, and Parquet's times in their own zones. The first models did not.
    pub is_exact: bool,
    /// The seconds that training's clock was ahead of UTC: 0 if it was always UTC, and its commonest offset if it never was.
    pub offset: Option<i32>,
}

/// The order that the user gave, or that the column's own dates show, or else the `usual` one. `None` if it is of no
/// account.
fn order_of(column: &Column, usual: Option<DateOrder>) -> Result<Option<DateOrder>, ColumnError> {
    match column.kind {
        Some(ColumnKind::DateDmy) => return Ok(Some(DateOrder::DayFirst)),
        Some(ColumnKind::DateMdy) => return Ok(Some(DateOrder::MonthFirst)),
        _ => {}
    }
    let words = column.cells.as_words();
    let mut ambiguous = None;
    for word in words.distinct.iter().filter(|word| !dates::starts_with_year(word)) {
        match [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| dates::timestamp(word, order)) {
            [Some(_), None] => return Ok(Some(DateOrder::DayFirst)),
            [None, Some(_)] => return Ok(Some(DateOrder::MonthFirst)),
            [day_first, month_first] if day_first != month_first => _ = ambiguous.get_or_insert(word),
            _ => {}
        }
    }
    let Some(word) = ambiguous else { return Ok(None) };
    // Wherever dates are written with dots, the day comes first.
    let is_dotted = word.split(' ').next().is_some_and(|date| date.contains('.'));
    is_dotted.then_some(DateOrder::DayFirst).or(usual).map(Some).ok_or_else(|| {
        let row = words.iter().position(|cell| cell == word).unwrap_or(0);
        let cause = format!("is {}, and no date in it shows whether the day or the month comes first", quoted(word));
        column.error(row, &cause, Remedy::GiveDateOrder)
    })
}

/// Each row's moment, unless it is missing. A time without a date falls on day 0, and a duration counts from there.
fn timestamps(
    column: &Column,
    order: Option<DateOrder>,
    missing: &[String],
) -> Result<Vec<Option<Timestamp>>, ColumnError> {
    let notation = Notation { order: order.unwrap_or(DateOrder::DayFirst), missing, ..Notation::default() };
    let day_zero = NaiveDate::default();
    let read = |cell: &str| {
        let local = match Value::read(cell, notation) {
            Value::Missing => return Ok(None),
            Value::Timestamp(timestamp) => return Ok(Some(timestamp)),
            Value::Time(time) => Some(day_zero.and_time(time)),
            Value::Duration(duration) => day_zero.and_time(NaiveTime::MIN).checked_add_signed(duration),
            _ => None,
        };
        let local = local.ok_or_else(|| format!("is {}, which is not a date like the others", quoted(cell)))?;
        Ok(Some(Timestamp { local, offset: None }))
    };
    column.cells.as_words().read(read).map_err(|(row, cause)| column.error(row, &cause, Remedy::GiveColumnKind))
}

fn days(timestamp: Timestamp, is_exact: bool) -> f64 {
    let whole_days = (timestamp.local.date() - NaiveDate::default()).num_days() as f64;
    let time = timestamp.local.time();
    let whole_seconds = TimeDelta::seconds(time.num_seconds_from_midnight().into());
    whole_days + durations::in_days(if is_exact { time - NaiveTime::MIN } else { whole_seconds })
}

fn commonest_offset(timestamps: &[Option<Timestamp>]) -> Option<i32> {
    let mut counts = BTreeMap::<i32, usize>::new();
    for timestamp in timestamps.iter().flatten() {
        *counts.entry(timestamp.offset?.local_minus_utc()).or_default() += 1;
    }
    let is_partly_utc = counts.len() > 1 && counts.contains_key(&0);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(offset, _)| offset).filter(|_| !is_partly_utc)
}

impl DateRule {
    /// `None` if the column is empty.
    pub fn fit(column: &Column, missing: &[String]) -> Result<Option<Self>, ColumnError> {
        let order = order_of(column, None)?;
        let timestamps = timestamps(column, order, missing)?;
        let mut known: Vec<f64> = timestamps.iter().flatten().map(|&timestamp| days(timestamp, true)).collect();
        known.sort_by(f64::total_cmp);
        let (Some(&first), Some(&last)) = (known.first(), known.last()) else { return Ok(None) };
        let mut cycles: Vec<f64> =
            [YEAR, WEEK].into_iter().filter(|cycle| last - first >= MIN_CYCLES * cycle).collect();
        if known.iter().any(|day| (day.fract() - first.fract()).abs() > f64::from(f32::EPSILON)) {
            cycles.push(DAY);
        }
        let fill = known[known.len() / 2];
        Ok(Some(Self {
            order,
            range: [first, last],
            fill,
            cycles,
            is_exact: true,
            offset: commonest_offset(&timestamps),
        }))
    }

    /// The seconds that bring a moment to training's clock. Many programs turn times into UTC as they save them, so
    /// UTC on just one side is the same clock written another way. Two other zones are two places, each with its own.
    fn shift(&self, timestamp: Timestamp) -> i32 {
        match (self.offset, timestamp.offset.map(|offset| offset.local_minus_utc())) {
            (Some(usual), Some(own)) if usual == 0 || own == 0 => usual - own,
            _ => 0,
        }
    }

    /// Each row's days, with NaN for a missing date.
    pub fn read(
        &self,
        column: &Column,
        missing: &[String],
        notes: &mut Vec<ColumnFinding>,
    ) -> Result<Vec<f64>, ColumnError> {
        let timestamps = timestamps(column, order_of(column, self.order)?, missing)?;
        if timestamps.iter().flatten().any(|&timestamp| self.shift(timestamp) != 0) {
            notes.push(ColumnFinding::ZoneConverted { column: column.title() });
        }
        let shifted = |timestamp| days(timestamp, self.is_exact) + f64::from(self.shift(timestamp)) / SECONDS_PER_DAY;
        Ok(timestamps.into_iter().map(|timestamp| timestamp.map_or(f64::NAN, shifted)).collect())
    }

    /// The number of its features.
    pub fn width(&self) -> usize {
        1 + 2 * self.cycles.len()
    }

    /// Sets the first [`width`](Self::width) of the `features`. A `day` of NaN is missing.
    pub fn write(&self, day: f64, features: &mut [f32]) {
        let day = if day.is_nan() { self.fill } else { day };
        let [first, last] = self.range;
        features[0] = (day.max(first).min(last) - first) as f32;
        for (pair, cycle) in features[1..].chunks_mut(2).zip(&self.cycles) {
            let (sin, cos) = (TAU * day / cycle).sin_cos();
            pair.copy_from_slice(&[cos as f32, sin as f32]);
        }
    }

    /// The date that a first `feature` stands for.
    pub fn format_value(&self, feature: f32) -> String {
        let day = self.range[0] + f64::from(feature);
        dates::format_days(if self.cycles.contains(&DAY) { day } else { day.floor() })
    }

    /// What is done with the column, in a few words.
    pub fn treatment(&self) -> String {
        let named = [(YEAR, ", season"), (WEEK, ", weekday"), (DAY, ", time of day")];
        let used = named.into_iter().filter(|(cycle, _)| self.cycles.contains(cycle)).map(|(_, name)| name);
        format!("days{}", used.collect::<String>())
    }
}
