//! Numbers that are written with their unit, as in `40.6 mm`, `12%`, `-$1,200` and `(5 €)`.

use super::currencies::{self, is_currency};
use super::numerals::Mark;

/// The unit of percentages.
pub const PERCENT: &str = "%";
/// A fraction of 1, in percent.
pub const PERCENT_PER_UNIT: f64 = 100.0;
/// The unit of durations.
pub const DAYS: &str = "days";
/// The seconds in a day.
pub const SECONDS_PER_DAY: f64 = 86_400.0;

/// Other names of a unit, each with the usual one.
const ALIASES: [[&str; 2]; 8] =
    [["USD", "$"], ["US$", "$"], ["EUR", "€"], ["GBP", "£"], ["JPY", "¥"], ["￥", "¥"], ["INR", "₹"], ["％", PERCENT]];
/// The names of each unit of time, and its length in seconds.
const TIME_UNITS: [(&[&str], f64); 8] = [
    (&["w", "week", "weeks"], 7.0 * SECONDS_PER_DAY),
    (&["d", "day", DAYS], SECONDS_PER_DAY),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
    (&["m", "min", "mins", "minute", "minutes"], 60.0),
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms"], 1e-3),
    (&["us", "µs"], 1e-6),
    (&["ns"], 1e-9),
];
/// Suffixes that multiply the number before them, so they cannot be dropped as a unit can.
const MULTIPLIERS: [&str; 8] = ["k", "K", "M", "B", "bn", "mn", "million", "‰"];
/// The hyphen, the minus sign and the en dash.
const MINUS_SIGNS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
/// Right-to-left locales set these invisible marks around a sign.
const DIRECTION_MARKS: [char; 3] = ['\u{200e}', '\u{200f}', '\u{61c}'];
/// What is longer is more likely a word of a phrase.
const MAX_UNIT_LETTERS: usize = 8;

/// Whether the unit marks its number as a quantity beyond doubt, as a letter after a number does not.
pub fn is_money_or_percent(unit: &str) -> bool {
    unit == PERCENT || is_currency(unit)
}

/// Whether the unit is a multiplier, like the `k` of `12k`.
pub fn is_multiplier(unit: &str) -> bool {
    MULTIPLIERS.contains(&unit)
}

/// The length of a unit of time.
pub fn seconds_in(unit: &str) -> Option<f64> {
    TIME_UNITS.iter().find(|(names, _)| names.contains(&unit)).map(|&(_, seconds)| seconds)
}

/// What an amount in the unit `from` is multiplied by to be in the unit `to`, if it can be. Since `m` may be metres,
/// units of time are only converted to and from days.
pub fn factor(from: &str, to: &str) -> Option<f64> {
    let [from, to] =
        [from, to].map(|unit| ALIASES.iter().find(|[alias, _]| *alias == unit).map_or(unit, |[_, usual]| usual));
    if from == to {
        return Some(1.0);
    }
    [from, to].contains(&DAYS).then(|| Some(seconds_in(from)? / seconds_in(to)?))?
}

/// A cell, taken apart.
pub struct Parts<'a> {
    /// Whether it has a minus sign, or an accountant's parentheses.
    pub is_negative: bool,
    /// From the first digit to the last, with any marks.
    pub digits: &'a str,
    /// The unit, before or after the digits; it may be empty.
    pub unit: &'a str,
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || DIRECTION_MARKS.contains(&letter)
}

fn without_minus(text: &str) -> &str {
    text.trim_matches(|letter: char| is_blank(letter) || MINUS_SIGNS.contains(&letter))
}

/// The text before the cell's number, the number, and the text after it.
fn around_number(cell: &str) -> Option<[&str; 3]> {
    let first = cell.find(|letter: char| letter.is_ascii_digit())?;
    let end = cell.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    // The point of `$.50` is the number's, and that of `Rs.50` is not.
    let before_mark = cell[..first]
        .strip_suffix(['.', ','])
        .filter(|rest| !rest.ends_with(|last: char| last.is_alphabetic() || last == '/'));
    let start = before_mark.map_or(first, str::len);
    Some([&cell[..start], &cell[start..end], &cell[end..]])
}

/// A currency or `%` may stand on either side of the number, and any other unit after it. A negative amount has a minus sign
/// on either side, or brackets.
pub fn split(cell: &str) -> Option<Parts<'_>> {
    let Some([before, digits, after]) = around_number(cell) else {
        // Accounting formats show zero as a dash.
        let unit = without_minus(cell);
        let is_zero = unit != cell && is_currency(unit) && (cell.contains(is_blank) || !currencies::is_ambiguous(unit));
        return is_zero.then_some(Parts { is_negative: false, digits: "0", unit });
    };
    let is_bracketed = before.contains('(') && after.contains(')');
    let may_be_code = before.ends_with(char::is_alphabetic) && !digits.contains(['.', ',']);
    let is_trim = |letter: char| is_blank(letter) || (is_bracketed && "()".contains(letter));
    let [before, after] = [before, after].map(|side| side.trim_matches(is_trim));
    // `5,- €` is five euros and no cents.
    let no_cents = after.strip_prefix([',', '.']).and_then(|rest| rest.strip_prefix(MINUS_SIGNS));
    let after = no_cents.map_or(after, str::trim);

    let prefix = without_minus(before.trim_matches('+'));
    let suffix = without_minus(after);
    if may_be_code && currencies::is_ambiguous(prefix) {
        return None;
    }
    let is_money = is_currency(prefix) || is_currency(suffix);
    let has_minus_after = suffix != after;
    // Without a currency or a fraction, `5-` is more likely a grade.
    let may_have_minus_after = is_money || (suffix.is_empty() && digits.contains(['.', ',']));
    let negations = before.matches(MINUS_SIGNS).count() + usize::from(has_minus_after) + usize::from(is_bracketed);
    let is_unit = match (prefix, suffix) {
        ("", _) => suffix.chars().count() <= MAX_UNIT_LETTERS && !suffix.starts_with(['+', '.', ')']),
        (_, "") => is_money || prefix == PERCENT,
        _ => is_currency(prefix) && is_currency(suffix),
    };
    let unit = if prefix.is_empty() { suffix } else { prefix };
    let is_valid = is_unit && negations <= 1 && (may_have_minus_after || !has_minus_after);
    is_valid.then_some(Parts { is_negative: negations == 1, digits, unit })
}

/// The cell's amount and its unit, which may be empty.
pub fn parse(cell: &str, mark: Mark) -> Option<(f64, &str)> {
    let Parts { is_negative, digits, unit } = split(cell)?;
    let size: f64 = mark.parse(digits)?;
    Some((if is_negative { -size } else { size }, unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_debt_is_negative() {
        for cell in ["-$1,205.5", "$-1205.5", "($1,205.50)", "$ (1,205.50)", "−$1205.5", "– $ 1205.5", "$1205.5-"] {
            assert_eq!(parse(cell, Mark::Point), Some((-1205.5, "$")), "{cell}");
        }
        for cell in ["-1.205,5 €", "(1 205,50\u{a0}€)", "(1205,5) €", "€ −1205,5", "1205,50- €"] {
            assert_eq!(parse(cell, Mark::Comma), Some((-1205.5, "€")), "{cell}");
        }
        for (cell, amount, unit) in [
            ("(1,205)", -1205.0, ""),
            ("+$.50", 0.5, "$"),
            ("$ -", 0.0, "$"),
            ("5,- €", 5.0, "€"),
            ("Rs.1,20,000", 120_000.0, "Rs."),
            ("-R$ 5", -5.0, "R$"),
            ("CHF -1’205.50", -1205.5, "CHF"),
            ("TRY -5", -5.0, "TRY"),
            ("-R1,205", -1205.0, "R"),
            ("S/.5.50", 5.5, "S/."),
            ("\u{200f}-5 \u{200f}₪", -5.0, "₪"),
            ("-%12", -12.0, "%"),
            ("(12%)", -12.0, "%"),
            ("-1e-3 mm", -1e-3, "mm"),
        ] {
            assert_eq!(parse(cell, Mark::Point), Some((amount, unit)), "{cell}");
        }
    }

    #[test]
    fn codes_and_ranges_are_no_quantities() {
        for cell in [
            "T-5",
            "3+",
            "5-",
            "5-year",
            "10-20",
            "--$5",
            "(-$5)",
            "($5",
            "$5 million",
            "$",
            "<5",
            "5)",
            "R12",
            "PEN001",
            "R-",
        ] {
            assert_eq!(parse(cell, Mark::Point), None, "{cell}");
        }
    }
}
