//! Lengths of time, as spreadsheets, pandas, Python, Polars, .NET and ISO 8601 write them.

use super::units::{self, SECONDS_PER_DAY};
use chrono::{NaiveTime, TimeDelta};

const SECONDS_PER_MINUTE: f64 = 60.0;
const NANOSECONDS_PER_SECOND: f64 = 1e9;

/// A duration in days, with their fraction.
pub fn in_days(duration: TimeDelta) -> f64 {
    duration.as_seconds_f64() / SECONDS_PER_DAY
}

fn of_seconds(seconds: f64) -> Option<TimeDelta> {
    let fraction = TimeDelta::nanoseconds((seconds.fract() * NANOSECONDS_PER_SECOND).round() as i64);
    TimeDelta::try_seconds(seconds as i64)?.checked_add(&fraction)
}

fn is_numeral(letter: char) -> bool {
    letter.is_ascii_digit() || letter == '.'
}

/// The seconds in `26:30`, `26:30:15.5` or `30:15.5`. Only seconds have a fraction, so the last has no hours.
fn clock_seconds(text: &str) -> Option<f64> {
    let text = text.replace(',', ".");
    let fields: Vec<&str> = text.split(':').collect();
    let mut total = 0.0;
    for (position, field) in fields.iter().enumerate() {
        let value: f64 = field.parse().ok().filter(|_| field.chars().all(is_numeral))?;
        let whole_digits = field.find('.').unwrap_or(field.len());
        let is_sexagesimal = position == 0 || (whole_digits == 2 && value < SECONDS_PER_MINUTE);
        let is_whole_or_last = whole_digits == field.len() || position + 1 == fields.len();
        total = (is_sexagesimal && is_whole_or_last).then_some(total * SECONDS_PER_MINUTE + value)?;
    }
    match fields.len() {
        2 if !text.contains('.') => Some(total * SECONDS_PER_MINUTE),
        2 | 3 => Some(total),
        _ => None,
    }
}

/// `1 days 02:00:00` or `-1 day, 23:00:00`. The time is added to the days, whatever their sign.
fn days_and_clock(cell: &str) -> Option<TimeDelta> {
    let (days, rest) = cell.split_once(" day")?;
    let clock = clock_seconds(rest.trim_start_matches(['s', ',', ' ', '+']))?;
    TimeDelta::try_days(days.parse().ok()?)?.checked_add(&of_seconds(clock)?)
}

/// The seconds in .NET's `1.02:30:00`, which starts with its days.
fn dotted_seconds(text: &str) -> Option<f64> {
    let (days, clock) = text.split_once('.').filter(|(_, clock)| clock.matches(':').count() == 2)?;
    Some(f64::from(days.parse::<u32>().ok()?) * SECONDS_PER_DAY + clock_seconds(clock)?)
}

/// The seconds in each term of `1h 30m`, whose units must get shorter.
fn terms(mut text: &str) -> Option<Vec<f64>> {
    let mut seconds = Vec::new();
    let mut last_unit = f64::INFINITY;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|letter| !is_numeral(letter))?);
        let (name, rest) = rest.split_at(rest.find(is_numeral).unwrap_or(rest.len()));
        last_unit = units::seconds_in(name.trim_matches([' ', ','])).filter(|&unit| unit < last_unit)?;
        seconds.push(number.parse::<f64>().ok()? * last_unit);
        text = rest;
    }
    Some(seconds)
}

/// The seconds in ISO 8601's `P1DT2H30M`. Months and years have no fixed length, and are not read.
fn iso_seconds(text: &str) -> Option<f64> {
    let text = text.strip_prefix('P')?;
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    let terms = terms(&format!("{date}{time}").to_lowercase())?;
    let is_valid = !terms.is_empty() && (date.is_empty() || date.ends_with(['D', 'W']));
    is_valid.then(|| terms.iter().sum())
}

/// A single term such as `90 min` is not read here: it is a number with a unit.
pub fn parse(cell: &str) -> Option<TimeDelta> {
    let size = cell.strip_prefix('-').unwrap_or(cell);
    if !size.starts_with(|letter: char| letter.is_ascii_digit() || letter == 'P') {
        return None;
    }
    let several_terms = || terms(size).filter(|terms| terms.len() > 1).map(|terms| terms.iter().sum());
    days_and_clock(cell).or_else(|| {
        let seconds = clock_seconds(size).or_else(|| dotted_seconds(size)).or_else(|| iso_seconds(size));
        let duration = of_seconds(seconds.or_else(several_terms)?)?;
        Some(if size.len() < cell.len() { -duration } else { duration })
    })
}

/// As pandas writes it: `1 days 02:00:00`, or `-1 days +23:00:00`.
pub fn with_days(duration: TimeDelta) -> String {
    let (time, seconds) = NaiveTime::MIN.overflowing_add_signed(duration);
    let days = seconds / SECONDS_PER_DAY as i64;
    format!("{days} days {}{time}", if days < 0 { "+" } else { "" })
}

/// As a spreadsheet shows it: `26:00:00`.
pub fn with_hours(duration: TimeDelta) -> String {
    let sign = if duration < TimeDelta::zero() { "-" } else { "" };
    let time = NaiveTime::MIN + duration.abs();
    format!("{sign}{}:{}", duration.abs().num_hours(), time.format("%M:%S%.f"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_give_one_length() {
        let length = TimeDelta::minutes(26 * 60 + 30);
        for cell in ["1 days 02:30:00", "1 day, 2:30:00", "26:30", "26:30:00", "P1DT2H30M", "PT95400.0S", "1d 2h 30m"] {
            assert_eq!(parse(cell), Some(length), "{cell}");
        }
        for cell in
            ["-2 days +21:30:00", "-2 days, 21:30:00", "-26:30:00", "-1.02:30:00", "-PT26.5H", "-26 hours, 30 minutes"]
        {
            assert_eq!(parse(cell), Some(-length), "{cell}");
        }
        assert_eq!([with_days(-length), with_hours(-length)], ["-2 days +21:30:00", "-26:30:00"]);
        assert_eq!(parse("01:23,5"), Some(TimeDelta::milliseconds(83_500)));
        for cell in ["P", "P12", "P1M", "PT", "90 min", "3m 2h", "16:9", "30:70", "1:02:03:04", "9e99:00", "12"] {
            assert_eq!(parse(cell), None, "{cell}");
        }
    }
}
