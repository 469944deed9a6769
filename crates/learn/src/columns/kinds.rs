//! Working out what a column holds.

use super::currencies::is_currency;
use super::dates;
use super::frame::{Cells, Column, ColumnKind, Words};
use super::number_rule::{self, MAX_EXACT_SINGLE};
use super::numerals::Mark;
use super::quantities::{Quantities, amount_in};
use super::value::{ANSWERS, Value, is_long_integer, parse_bool};
use std::collections::HashSet;

/// What pandas and R call a column of row numbers.
pub const ROW_NUMBER_NAMES: [&str; 2] = ["", "Unnamed: 0"];
/// A first column that rises under a name that ends in one of these words numbers the rows, even with gaps.
const COUNTER_WORDS: [&str; 26] = [
    "#",
    "num",
    "number",
    "no",
    "nr",
    "sno",
    "row",
    "rownames",
    "line",
    "record",
    "entry",
    "serial",
    "key",
    "code",
    "idx",
    "obs",
    "observation",
    "sample",
    "case",
    "item",
    "order",
    "patient",
    "subject",
    "participant",
    "customer",
    "student",
];
/// Whole numbers that mostly differ are identifiers under a name that ends in one of these.
const ID_WORDS: [&str; 6] = ["id", "uid", "uuid", "guid", "sku", "userid"];
/// Shorter numbers with zeros in front may be bearings or months.
const MIN_PADDED_DIGITS: usize = 4;
/// A column under a name with one of these is a measurement, even if it rises by ones or has zeros in front.
const MEASURE_WORDS: [&str; 28] = [
    "wavelength",
    "frequency",
    "speed",
    "level",
    "age",
    "year",
    "years",
    "month",
    "months",
    "week",
    "weeks",
    "day",
    "days",
    "hour",
    "hours",
    "minutes",
    "time",
    "dose",
    "depth",
    "height",
    "weight",
    "length",
    "size",
    "distance",
    "temp",
    "temperature",
    "score",
    "price",
];
/// Under any other name, row numbers do not start at what could be an age or a year.
const MEASURE_STARTS: [std::ops::Range<f64>; 3] = [f64::NEG_INFINITY..0.0, 2.0..100.0, 1800.0..2100.0];
/// With more distinct numbers, those that single precision merges are no list of codes.
const MAX_CODES: usize = 64;

/// Words among numbers are typos if they fill a single cell, or no more than this share of the cells.
const MAX_TYPO_SHARE: f64 = 0.02;
/// Up to this many distinct words are typos too, beside [`MIN_DISTINCT_NUMBERS`] numbers.
const MAX_DISTINCT_TYPOS: usize = 3;
/// More distinct numbers than any list of codes has.
const MIN_DISTINCT_NUMBERS: usize = 20;
/// A column is of dates if this share of its first so many distinct cells are.
const DATE_SHARE: f64 = 0.8;
const DATES_TRIED: usize = 50;
/// Of a column with more distinct cells, this many are tried first for being numbers.
const NUMBERS_TRIED: usize = 1000;
/// With fewer cells, that all of them differ says nothing.
const MIN_UNIQUE_CELLS: usize = 6;
/// Categories repeat. Text does not if it has at least so many distinct cells, and those are over half of all.
const MANY_WORDS: usize = 20;
/// Sentences have this many words on average, and at least this share of them are different.
const WORDS_PER_SENTENCE: f64 = 3.5;
const DISTINCT_SENTENCES: f64 = 0.1;
/// With fewer rows, a column may count upwards by chance.
const MIN_ROWS_FOR_COUNTER: usize = 10;

/// As in `id`, `user_id`, `id_user`, `Sample ID` and `PassengerId`.
pub fn is_named_as_id(name: &str) -> bool {
    let last_word = name.rsplit([' ', '_', '-', '.']).next().unwrap_or(name);
    let has_capital_suffix = ["Id", "ID"]
        .iter()
        .filter_map(|suffix| name.strip_suffix(suffix))
        .any(|stem| stem.ends_with(char::is_lowercase));
    let is_index = name.eq_ignore_ascii_case("index") || (!name.is_empty() && ROW_NUMBER_NAMES.contains(&name));
    let has_prefix = name.split_once('_').is_some_and(|(first, _)| first.eq_ignore_ascii_case("id"));
    let is_measure = || has_word_among(name, &MEASURE_WORDS);
    let has_id_word = ID_WORDS.iter().any(|word| last_word.eq_ignore_ascii_case(word));
    has_id_word || is_index || has_capital_suffix || (has_prefix && !is_measure())
}

/// Whether the cells are whole numbers of one length, some with zeros in front, as in `00158`.
pub fn are_padded<'a>(mut cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let Some(padded) = cells.clone().find(|cell| cell.starts_with('0')) else { return false };
    padded.len() >= MIN_PADDED_DIGITS
        && cells.all(|cell| cell.len() == padded.len() && cell.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether the numbers are whole, and rise from each row to the next.
fn rises(values: impl Iterator<Item = f64> + Clone) -> bool {
    values.clone().is_sorted_by(|a, b| a < b)
        && values.clone().all(|value| value.fract() == 0.0)
        && values.count() >= MIN_ROWS_FOR_COUNTER
}

/// Whether the column's numbers are whole and rise from each row to the next, and neither its name nor a given
/// kind says that it is a measurement.
pub fn counts_upwards(column: &Column) -> bool {
    let is_rising = match &column.cells {
        Cells::Numbers(values) => rises(values.iter().map(|&value| value.into())),
        Cells::Doubles(values) => rises(values.iter().copied()),
        Cells::Words(_) => false,
    };
    is_rising && column.kind.is_none() && !has_word_among(&column.name, &MEASURE_WORDS)
}

/// The words of a name like `Age (years)` or `ageYears`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let parts = letters.split(|letter| " _-.()".contains(*letter));
    let words = parts.flat_map(|part| part.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())));
    words.map(|word| String::from_iter(word).to_lowercase()).collect()
}

fn has_word_among(name: &str, words: &[&str]) -> bool {
    words_of(name).iter().any(|word| words.contains(&word.as_str()))
}

/// A table that is sorted by its first column rises there too, so rising is not enough.
fn numbers_the_rows(column: &Column, values: &[f64]) -> bool {
    if column.position > 0 || !rises(values.iter().copied()) || has_word_among(&column.name, &MEASURE_WORDS) {
        return false;
    }
    let has_no_gaps = values[values.len() - 1] - values[0] == (values.len() - 1) as f64;
    let starts_like_a_measure = MEASURE_STARTS.iter().any(|starts| starts.contains(&values[0]));
    let is_named_as_counter = words_of(&column.name).last().is_some_and(|word| COUNTER_WORDS.contains(&word.as_str()));
    is_named_as_counter || (has_no_gaps && !starts_like_a_measure)
}

/// Whether they are a few large whole numbers, some of which single precision merges even when they are counted from
/// their median.
fn are_far_codes(values: &[f64]) -> bool {
    let mut distinct = HashSet::new();
    for value in values.iter().filter(|value| !value.is_nan()) {
        distinct.insert(value.to_bits());
        if value.fract() != 0.0 || distinct.len() > MAX_CODES {
            return false;
        }
    }
    let codes = || distinct.iter().map(|&bits| f64::from_bits(bits));
    let Some(range) = number_rule::min_max(codes()) else { return false };
    let origin = if number_rule::needs_origin(range) { range[0] } else { 0.0 };
    let features: HashSet<u32> = codes().map(|code| ((code - origin) as f32).to_bits()).collect();
    features.len() < distinct.len() && 2 * distinct.len() <= values.len()
}

/// `values` are the column's numbers, with NaN for a missing one.
fn kind_of_numbers(column: &Column, values: &[f64]) -> ColumnKind {
    let known = || values.iter().filter(|value| !value.is_nan());
    let mostly_differ = || 2 * HashSet::<u64>::from_iter(known().map(|value| value.to_bits())).len() > known().count();
    let is_named_id = is_named_as_id(&column.name) && known().all(|value| value.fract() == 0.0) && mostly_differ();
    if is_named_id || numbers_the_rows(column, values) {
        ColumnKind::Identifier
    } else if known().any(|value| value.abs() >= MAX_EXACT_SINGLE) && are_far_codes(values) {
        ColumnKind::Category
    } else {
        ColumnKind::Number
    }
}

/// Distinct cells, each with the number of its rows.
struct ValueCounts<'a>(Vec<(&'a str, usize)>);

impl ValueCounts<'_> {
    fn cells(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    fn distinct(&self) -> usize {
        self.0.len()
    }

    /// Whether these words are slips among the `numbers`.
    fn are_typos_among(&self, numbers: &Self) -> bool {
        let are_rare = self.cells() as f64 <= (MAX_TYPO_SHARE * numbers.cells() as f64).max(1.0);
        let stand_for_no_value = self.distinct() <= MAX_DISTINCT_TYPOS && numbers.distinct() > MIN_DISTINCT_NUMBERS;
        self.cells() <= numbers.cells() && (are_rare || stand_for_no_value)
    }

    /// Whether they are measurements like `5 kg` and `300 g`, too varied to be categories.
    fn are_in_mixed_units(&self) -> bool {
        let unit_of = |&(word, _): &(&str, usize)| {
            let (_, unit) = word.split_once(' ').filter(|_| !dates::is_date(word))?;
            Value::quantity_in(word).filter(|&(_, own)| own == unit).map(|_| unit.to_string())
        };
        let units = || self.0.iter().map(unit_of).collect::<Option<HashSet<String>>>();
        self.distinct() > MIN_DISTINCT_NUMBERS && units().is_some_and(|units| units.len() <= MAX_DISTINCT_TYPOS)
    }

    fn are_booleans(&self) -> bool {
        let is_in = |pair: &[&str; 2], word: &str| pair.iter().any(|known| word.eq_ignore_ascii_case(known));
        let are_from = |pair: &[&str; 2]| self.0.iter().all(|(word, _)| is_in(pair, word));
        // Single letters may be other things' initials, unless they make a pair.
        let are_spelled_out = self.0.iter().all(|(word, _)| word.len() > 1 && parse_bool(word).is_some());
        are_spelled_out || (self.distinct() > 1 && ANSWERS.iter().any(are_from))
    }

    fn are_dates(&self) -> bool {
        let tried = &self.0[..self.distinct().min(DATES_TRIED)];
        tried.iter().filter(|(word, _)| dates::is_date(word)).count() as f64 >= DATE_SHARE * tried.len() as f64
    }

    fn are_sentences(&self) -> bool {
        let words: usize = self.0.iter().map(|(cell, _)| cell.split_whitespace().count()).sum();
        let vary =
            self.distinct() >= MIN_UNIQUE_CELLS && self.distinct() as f64 >= DISTINCT_SENTENCES * self.cells() as f64;
        vary && words as f64 >= WORDS_PER_SENTENCE * self.distinct() as f64
    }

    fn all_differ(&self) -> bool {
        self.distinct() == self.cells() && self.cells() >= MIN_UNIQUE_CELLS
    }

    fn are_names(&self) -> bool {
        self.all_differ() || (self.distinct() >= MANY_WORDS && 2 * self.distinct() > self.cells())
    }

    /// For cells that are no numbers.
    fn kind_of_words(&self) -> ColumnKind {
        if self.are_booleans() {
            ColumnKind::YesNo
        } else if self.are_dates() {
            ColumnKind::Date
        } else if self.are_sentences() {
            ColumnKind::Text
        } else if self.are_names() {
            ColumnKind::Identifier
        } else {
            ColumnKind::Category
        }
    }
}

/// For a column whose words are numbers, but for a few slips.
fn kind_of_numerals(column: &Column, words: &Words, values: &[Value<'_>], filled: &ValueCounts<'_>) -> ColumnKind {
    let plain = |value: &Value<'_>| match *value {
        Value::Missing => Ok(f64::NAN),
        Value::Number { amount, unit: "" } => Ok(amount),
        _ => Err(String::new()),
    };
    let is_padded =
        || are_padded(filled.0.iter().map(|&(word, _)| word)) && !has_word_among(&column.name, &MEASURE_WORDS);
    if (is_named_as_id(&column.name) && filled.are_names()) || (filled.all_differ() && is_padded()) {
        ColumnKind::Identifier
    } else if filled.0.iter().any(|(word, _)| is_long_integer(word)) && 2 * filled.distinct() <= filled.cells() {
        ColumnKind::Category
    } else {
        let numbers = words.by_row(&Vec::from_iter(values.iter().map(plain)));
        numbers.map_or(ColumnKind::Number, |numbers| kind_of_numbers(column, &numbers))
    }
}

/// Whether there are many distinct cells, and an even sample of them has nothing that could be a quantity.
fn lacks_numbers(words: &Words) -> bool {
    let may_be_quantity = |word: &String| Value::quantity_in(word).is_some() || dates::clock(word).is_some();
    let step = words.distinct.len() / NUMBERS_TRIED;
    step > 0 && !words.distinct.iter().step_by(step).any(may_be_quantity)
}

/// The column's given kind, or else what its cells suggest. `missing` are the user's own words for a missing value.
pub(super) fn kind_of(column: &Column, missing: &[String]) -> ColumnKind {
    let kind = column.kind.unwrap_or_else(|| guess(column, missing));
    let repeats = || matches!(&column.cells, Cells::Words(words) if words.distinct.len() < words.ids.len());
    let are_varied_words = || column.kind.is_none() && repeats() && !is_named_as_id(&column.name);
    match kind {
        ColumnKind::Category if column.is_in_sequences => ColumnKind::Word,
        ColumnKind::Identifier if column.is_in_sequences && are_varied_words() => ColumnKind::Word,
        _ => kind,
    }
}

fn guess(column: &Column, missing: &[String]) -> ColumnKind {
    let words = match &column.cells {
        Cells::Words(words) => words,
        Cells::Numbers(_) if column.position > 0 && !is_named_as_id(&column.name) => return ColumnKind::Number,
        numbers => return kind_of_numbers(column, &numbers.to_doubles()),
    };
    if lacks_numbers(words) {
        let filled = words.counted().into_iter().filter(|(word, _)| !Value::is_missing(word, missing));
        return ValueCounts(filled.collect()).kind_of_words();
    }
    let quantities = Quantities::new(column, words, Mark::Point, missing);
    let unit = quantities.shared_unit().unwrap_or_default();
    // Another currency is a number too: one to refuse, and no reason to leave the column out.
    let is_number = |value: Value<'_>| {
        let is_money = value.quantity().is_some_and(|(_, own)| is_currency(own) && is_currency(unit));
        is_money || amount_in(value, unit).or(amount_in(value, "")).is_some()
    };
    let value_counts = |is_wanted: &dyn Fn(Value<'_>) -> bool| {
        let cells = words.counted().into_iter().zip(&quantities.values);
        ValueCounts(
            cells.filter(|&(_, &value)| value != Value::Missing && is_wanted(value)).map(|(cell, _)| cell).collect(),
        )
    };
    let filled = value_counts(&|_| true);
    if value_counts(&|value| !is_number(value)).are_typos_among(&value_counts(&is_number))
        || filled.are_in_mixed_units()
    {
        kind_of_numerals(column, words, &quantities.values, &filled)
    } else {
        filled.kind_of_words()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(name: &str, cell: impl Fn(usize) -> String) -> ColumnKind {
        guess(&Column::new(name, 1, Cells::Words((0..100).map(cell).collect()), None), &[])
    }

    #[test]
    fn each_kind_is_told_by_its_cells() {
        let cycle = |cells: &'static [&'static str]| move |row: usize| cells[row % cells.len()].to_string();
        assert_eq!(kind("a", cycle(&["1.5", "NA", "", "?", "3"])), ColumnKind::Number);
        assert_eq!(kind("a", |row| if row == 40 { "oops".into() } else { (row % 3).to_string() }), ColumnKind::Number);
        assert_eq!(kind("a", |row| if row % 5 == 0 { "n.d.".into() } else { row.to_string() }), ColumnKind::Number);
        assert_eq!(kind("a", |row| format!("{row}.5 mm")), ColumnKind::Number);
        assert_eq!(kind("a", cycle(&["9th", "10th", "11th", "HS-grad", "Masters"])), ColumnKind::Category);
        assert_eq!(kind("a", cycle(&["0", "1", "2", "3+"])), ColumnKind::Category);
        assert_eq!(kind("a", cycle(&["TRUE", "false", ""])), ColumnKind::YesNo);
        assert_eq!(kind("a", cycle(&["T", "N", "F"])), ColumnKind::Category);
        assert_eq!(kind("a", |row| format!("2024-03-{}", 1 + row % 28)), ColumnKind::Date);
        assert_eq!(kind("a", |row| format!("S{row}")), ColumnKind::Identifier);
        assert_eq!(kind("PassengerId", |row| (row * 7).to_string()), ColumnKind::Identifier);
        assert_eq!(kind("id_cliente", |row| (row * 7).to_string()), ColumnKind::Identifier);
        assert_eq!(kind("account", |row| format!("{:05}", row * 7)), ColumnKind::Identifier);
        assert_eq!(kind("time", |row| format!("{:04}", row * 7)), ColumnKind::Number);
        assert_eq!(kind("acid", |row| (row * 7).to_string()), ColumnKind::Number);
        assert_eq!(kind("a", |row| format!("seen near the gate {}", row % 20)), ColumnKind::Text);
        assert_eq!(kind("a", |row| format!("{}${row}.50", ["", "-"][row % 2])), ColumnKind::Number);
        assert_eq!(kind("a", |row| format!("{row} {}", ["kg", "g"][row % 2])), ColumnKind::Number);
        assert_eq!(kind("a", |row| format!("{row}:30:00")), ColumnKind::Number);
        assert_eq!(kind("a", |row| format!("{}:30:00", row % 24)), ColumnKind::Date);
        assert_eq!(kind("a", cycle(&["4000000001", "4000000002"])), ColumnKind::Number);
        assert_eq!(kind("a", cycle(&["4000000001", "4000000002", "5000000001"])), ColumnKind::Category);
        assert_eq!(kind("a", cycle(&["9000000000000000001", "9000000000000000002"])), ColumnKind::Category);
    }

    #[test]
    fn a_long_column_is_told_as_a_short_one_is() {
        let kind = |cell: fn(usize) -> String| {
            guess(&Column::new("a", 1, Cells::Words((0..2 * NUMBERS_TRIED).map(cell).collect()), None), &[])
        };
        assert_eq!(kind(|row| format!("S{row}")), ColumnKind::Identifier);
        assert_eq!(kind(|row| format!("{}-03-13", 1000 + row)), ColumnKind::Date);
        assert_eq!(kind(|row| format!("${row}")), ColumnKind::Number);
    }

    #[test]
    fn a_sorted_first_column_is_an_identifier_only_if_it_numbers_the_rows() {
        for (name, first, step, wanted) in [
            ("", 1, 1, ColumnKind::Identifier),
            ("tree", 1001, 1, ColumnKind::Identifier),
            ("Sample No.", 17, 3, ColumnKind::Identifier),
            ("orderNumber", 17, 3, ColumnKind::Identifier),
            ("order_value", 17, 3, ColumnKind::Number),
            ("ageYears", 0, 1, ColumnKind::Number),
            ("age", 1, 1, ColumnKind::Number),
            ("Alter", 18, 1, ColumnKind::Number),
            ("", 1961, 1, ColumnKind::Number),
            ("income", 1000, 50, ColumnKind::Number),
        ] {
            let values = || (0..40_u16).map(|row| first + step * row);
            let words = values().map(|value| value.to_string()).collect();
            for cells in [Cells::Numbers(values().map(f32::from).collect()), Cells::Words(words)] {
                assert_eq!(guess(&Column::new(name, 0, cells, None), &[]), wanted, "{name}");
            }
        }
    }
}
