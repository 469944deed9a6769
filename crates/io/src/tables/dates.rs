//! Dates and times as people write them, as days since 1970.

use super::frame::{Column, ColumnKind, Fault, is_missing};
use crate::error::quoted;
use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};
use polycone_learn::Remedy;
use serde::{Deserialize, Serialize};

const SECONDS_A_DAY: f64 = 86_400.0;
/// Anything else is more likely a code than a year.
const YEARS: std::ops::RangeInclusive<i32> = 1000..=2999;

/// Spellings that can be read only one way, with any dot or slash as a dash. `%B` is a month's name, long or short.
const PLAIN: [&str; 7] = ["%Y-%m-%d", "%d %B %Y", "%d- %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"];
const DAY_FIRST: [&str; 2] = ["%d-%m-%Y", "%d-%m-%y"];
const MONTH_FIRST: [&str; 2] = ["%m-%d-%Y", "%m-%d-%y"];
const CLOCKS: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// With dots, anything shorter than `01.02.03` is more likely a version.
const SHORTEST_DOTTED: usize = 8;

/// Which comes first in a date like 03/04/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A time of day as a share of the day. The clock on the wall is what counts, so a zone is passed over.
fn clock(text: &str) -> Option<f64> {
    let (time, zone) = CLOCKS.iter().find_map(|format| NaiveTime::parse_and_remainder(text, format).ok())?;
    let offset = zone.trim().strip_prefix(['+', '-']);
    let is_offset = offset.is_some_and(|offset| offset.bytes().all(|byte| byte.is_ascii_digit() || byte == b':'));
    let is_zone = is_offset || ["", "Z", "UTC", "GMT"].contains(&zone.trim());
    is_zone.then(|| f64::from(time.num_seconds_from_midnight()) / SECONDS_A_DAY)
}

/// A time without a date falls on day 0.
pub fn days(cell: &str, order: DateOrder) -> Option<f64> {
    if let Some(share) = clock(cell) {
        return Some(share);
    }
    if cell.contains('.') && cell.len() < SHORTEST_DOTTED {
        return None;
    }
    let dashed = cell.replace(['.', '/'], "-");
    let read = |format: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(&dashed, format).ok()?;
        let time = cell[cell.len() - rest.len()..].trim_start_matches(['T', ' ', ',']);
        let share = if rest.is_empty() { 0.0 } else { clock(time).filter(|_| time.len() < rest.len())? };
        YEARS.contains(&date.year()).then(|| (date - NaiveDate::default()).num_days() as f64 + share)
    };
    let ordered = if order == DateOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST };
    PLAIN.iter().chain(&ordered).find_map(read)
}

pub fn is_date(cell: &str) -> bool {
    days(cell, DateOrder::DayFirst).or_else(|| days(cell, DateOrder::MonthFirst)).is_some()
}

/// In ISO's spelling, to the minute.
pub fn spelled(days: f64) -> String {
    let Some(moment) = chrono::DateTime::from_timestamp((days * SECONDS_A_DAY).round() as i64, 0) else {
        return days.to_string();
    };
    moment.format(if days.fract() == 0.0 { "%Y-%m-%d" } else { "%Y-%m-%d %H:%M" }).to_string()
}

/// The order that the user gave, or that the column's own dates show, or else the `usual` one. `None` if it is of no
/// account.
fn order_of(column: &Column, usual: Option<DateOrder>) -> Result<Option<DateOrder>, Fault> {
    match column.kind {
        Some(ColumnKind::DateDmy) => return Ok(Some(DateOrder::DayFirst)),
        Some(ColumnKind::DateMdy) => return Ok(Some(DateOrder::MonthFirst)),
        _ => {}
    }
    let words = column.cells.as_words();
    let mut doubtful = None;
    for word in &words.distinct {
        match [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| days(word, order)) {
            [Some(_), None] => return Ok(Some(DateOrder::DayFirst)),
            [None, Some(_)] => return Ok(Some(DateOrder::MonthFirst)),
            [day_first, month_first] if day_first != month_first => _ = doubtful.get_or_insert(word),
            _ => {}
        }
    }
    let Some(word) = doubtful else { return Ok(None) };
    // Wherever dates are written with dots, the day comes first.
    let is_dotted = word.split(' ').next().is_some_and(|date| date.contains('.'));
    is_dotted.then_some(DateOrder::DayFirst).or(usual).map(Some).ok_or_else(|| {
        let row = words.iter().position(|cell| cell == word).unwrap_or(0);
        let cause = format!("is {}, and no date in it shows whether the day or the month comes first", quoted(word));
        column.fault(row, &cause, Remedy::GiveDateOrder)
    })
}

/// Each row's days, with NaN for a missing date, and the order that they were read in.
pub fn read(
    column: &Column,
    usual: Option<DateOrder>,
    missing: &[String],
) -> Result<(Vec<f64>, Option<DateOrder>), Fault> {
    let order = order_of(column, usual)?;
    let read = |cell: &str| match days(cell, order.unwrap_or(DateOrder::DayFirst)) {
        _ if is_missing(cell, missing) => Ok(f64::NAN),
        Some(days) => Ok(days),
        None => Err(format!("is {}, which is not a date like the others", quoted(cell))),
    };
    let days = column.cells.as_words().read(read);
    Ok((days.map_err(|(row, cause)| column.fault(row, &cause, Remedy::GiveColumnKind))?, order))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_give_one_day() {
        let day = 19_795.0;
        for cell in ["2024-03-13", "2024/3/13", "13.03.2024", "13/3/24", "13 March 2024", "13-MAR-24", "Mar 13, 2024"] {
            assert_eq!(days(cell, DateOrder::DayFirst), Some(day), "{cell}");
        }
        for cell in ["2024-03-13T18:00:00.25Z", "3/13/2024 6:00 PM", "2024-03-13 18:00:00 +01:00"] {
            assert_eq!(days(cell, DateOrder::MonthFirst), Some(day + 0.75), "{cell}");
        }
        assert_eq!(spelled(day + 0.75), "2024-03-13 18:00");
        for cell in ["1.2.10", "10-20-300", "2024", "12", "2024-03-13x", "N1A1", "é/3/2024"] {
            assert!(!is_date(cell), "{cell}");
        }
    }
}
