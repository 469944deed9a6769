//! Dates and times as people write them.

use super::units::SECONDS_PER_DAY;
use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Weekday};
use std::fmt;

/// Anything else is more likely a code than a year.
const YEARS: std::ops::RangeInclusive<i32> = 1000..=2999;

/// Spellings that can be read only one way, with any dot or slash as a dash. `%B` is a month's name, long or short.
const PLAIN: [&str; 7] = ["%Y-%m-%d", "%d %B %Y", "%d- %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"];
const DAY_FIRST: [&str; 2] = ["%d-%m-%Y", "%d-%m-%y"];
const MONTH_FIRST: [&str; 2] = ["%m-%d-%Y", "%m-%d-%y"];
const TWELVE_HOUR_CLOCKS: [&str; 2] = ["%I:%M:%S%.f %p", "%I:%M %p"];
const CLOCKS: [&str; 2] = ["%H:%M:%S%.f", "%H:%M"];
/// With dots, anything shorter than `01.02.03` is more likely a version.
const MIN_DOTTED_LENGTH: usize = 8;
/// No date is longer, with its time and its zone.
const MAX_LENGTH: usize = 80;
/// The letters of a zone's abbreviation, as in `CET` and `AKDT`.
const ZONE_LETTERS: std::ops::RangeInclusive<usize> = 3..=5;

/// Which comes first in a date like 03/04/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The 3rd of April.
    DayFirst,
    /// March the 4th.
    MonthFirst,
}

/// A date with its time on the local clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timestamp {
    /// The date and the time that the clock shows.
    pub local: NaiveDateTime,
    /// How far that clock is ahead of UTC, if it is known.
    pub offset: Option<FixedOffset>,
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.local)?;
        self.offset.map_or(Ok(()), |offset| write!(formatter, "{offset}"))
    }
}

/// The offset in `Z`, `UTC`, `+09:00`, `+0900` or `GMT+9`.
pub fn offset(zone: &str) -> Option<FixedOffset> {
    let shift = ["UTC", "GMT", "Z"].iter().find_map(|name| zone.strip_prefix(name));
    if shift == Some("") {
        return FixedOffset::east_opt(0);
    }
    let (sign, digits) = shift.unwrap_or(zone).split_at_checked(1)?;
    let (hours, minutes) = digits.split_once(':').or_else(|| digits.split_at_checked(2)).unwrap_or((digits, ""));
    format!("{sign}{hours:0>2}:{minutes:0<2}").parse().ok().filter(|_| !hours.is_empty())
}

/// A time of day, and its zone's offset if that is written as one.
pub fn clock(text: &str) -> Option<(NaiveTime, Option<FixedOffset>)> {
    if !text.contains(':') || text.len() > MAX_LENGTH {
        return None;
    }
    let text = text.replace(',', ".");
    let twelve_hour_clocks = if text.contains(['M', 'm']) { &TWELVE_HOUR_CLOCKS[..] } else { &[] };
    let (time, rest) = twelve_hour_clocks
        .iter()
        .chain(&CLOCKS)
        .find_map(|format| NaiveTime::parse_and_remainder(&text, format).ok())?;
    // RFC 9557 adds the zone's name in square brackets, and Go its abbreviation.
    let mut words = rest.split('[').next().unwrap_or(rest).split_whitespace();
    let is_name = |word: &str| ZONE_LETTERS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let Some(zone) = words.next() else { return Some((time, None)) };
    let offset = offset(zone);
    ((offset.is_some() || is_name(zone)) && words.all(is_name)).then_some((time, offset))
}

/// Whether the cell starts as `2026-03-13` does, which leaves no doubt of the order.
pub fn starts_with_year(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'1'..=b'2', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', ..])
}

/// A date, at midnight unless a time follows it. A weekday may come first, as in `Fri, 13 Mar 2026`.
pub fn timestamp(cell: &str, order: DateOrder) -> Option<Timestamp> {
    let is_weekday = |word: &str| word.trim_end_matches(',').parse::<Weekday>().is_ok();
    let cell = cell.split_once(' ').filter(|(first, _)| is_weekday(first)).map_or(cell, |(_, date)| date);
    let has_fields = cell.len() <= MAX_LENGTH && cell.contains(['-', '/', '.', ' ']);
    if !has_fields || (cell.contains('.') && cell.len() < MIN_DOTTED_LENGTH) {
        return None;
    }
    let dashed = cell.replace(['.', '/'], "-");
    let read = |format: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(&dashed, format).ok()?;
        let time = cell[cell.len() - rest.len()..].trim_start_matches(['T', ' ', ',']);
        let (time, offset) =
            if rest.is_empty() { (NaiveTime::MIN, None) } else { clock(time).filter(|_| time.len() < rest.len())? };
        YEARS.contains(&date.year()).then(|| Timestamp { local: date.and_time(time), offset })
    };
    let ordered = if order == DateOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST };
    PLAIN.iter().chain(&ordered).find_map(read)
}

/// Whether the cell is a date in either order, or a time of day.
pub fn is_date(cell: &str) -> bool {
    clock(cell).is_some()
        || timestamp(cell, DateOrder::DayFirst).or_else(|| timestamp(cell, DateOrder::MonthFirst)).is_some()
}

/// Days since 1970 in ISO's spelling, to the minute.
pub fn format_days(days: f64) -> String {
    let Some(timestamp) = chrono::DateTime::from_timestamp((days * SECONDS_PER_DAY).round() as i64, 0) else {
        return days.to_string();
    };
    timestamp.format(if days.fract() == 0.0 { "%Y-%m-%d" } else { "%Y-%m-%d %H:%M" }).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_give_one_moment() {
        let read = |cell, order| timestamp(cell, order).map(|timestamp| timestamp.to_string()).unwrap_or_default();
        for cell in ["2024-03-13", "2024/3/13", "13.03.2024", "13/3/24", "13 March 2024", "13-MAR-24", "Mar 13, 2024"] {
            assert_eq!(read(cell, DateOrder::DayFirst), "2024-03-13 00:00:00", "{cell}");
        }
        for (cell, end) in [
            ("2024-03-13T18:00:00.25Z", ".250+00:00"),
            ("3/13/2024 6:00 PM", ""),
            ("Wed, 13 Mar 2024 18:00:00 +0100", "+01:00"),
            ("Wednesday, March 13, 2024 6:00 pm", ""),
            ("3/13/2024 6:00:00.5 PM", ".500"),
            ("2024-03-13 18:00:00 +01:00", "+01:00"),
            ("2024-03-13T18:00:00,5-0330", ".500-03:30"),
            ("2024-03-13T18:00+09:00[Asia/Tokyo]", "+09:00"),
            ("2024-03-13 18:00 GMT+9", "+09:00"),
            ("2024-03-13 18:00:00+09", "+09:00"),
            ("2024-03-13 18:00:00 CET", ""),
        ] {
            assert_eq!(read(cell, DateOrder::MonthFirst), format!("2024-03-13 18:00:00{end}"), "{cell}");
        }
        assert_eq!(format_days(19_795.75), "2024-03-13 18:00");
        for cell in ["1.2.10", "10-20-300", "2024", "12", "2024-03-13x", "N1A1", "é/3/2024", "9:15é", "9:15 +"] {
            assert!(!is_date(cell), "{cell}");
        }
    }
}
