//! Working out what a column holds.

use super::frame::{Cells, Column, ColumnKind, is_missing};
use super::{dates, units};
use std::collections::HashSet;

/// Each pair is yes and no.
pub const ANSWERS: [[&str; 2]; 5] = [["true", "false"], ["yes", "no"], ["y", "n"], ["t", "f"], ["1", "0"]];

/// Words among numbers are slips if they fill no more than this share of the cells, or a single one,
const STRAY_SHARE: f64 = 0.02;
/// or if there are no more than so many different ones, beside more numbers than any list of codes has.
const FEW_WORDS: usize = 3;
const MANY_NUMBERS: usize = 20;
/// A column is of dates if this share of its first so many distinct cells are.
const DATE_SHARE: f64 = 0.8;
const DATES_TRIED: usize = 50;
/// With fewer cells, that all of them differ says nothing.
const LEAST_UNIQUE_CELLS: usize = 6;
/// Categories repeat. Text does not if it has at least so many distinct cells, and those are over half of all.
const MANY_WORDS: usize = 20;
/// Sentences have this many words on average, and at least this share of them are different.
const WORDS_A_SENTENCE: f64 = 3.5;
const DISTINCT_SENTENCES: f64 = 0.1;
/// With fewer rows, a column may count upwards by chance.
const LEAST_ROWS_FOR_COUNTER: usize = 10;

/// Whether the word is a yes or a no, if it is either.
pub fn answer(word: &str) -> Option<bool> {
    let side = |pair: &[&str; 2]| pair.iter().position(|known| word.eq_ignore_ascii_case(known));
    ANSWERS.iter().find_map(side).map(|side| side == 0)
}

/// As in `id`, `user_id`, `Sample ID` and `PassengerId`.
pub fn is_named_as_id(name: &str) -> bool {
    let last_word = name.rsplit([' ', '_', '-', '.']).next().unwrap_or(name);
    let has_capital_suffix = ["Id", "ID"]
        .iter()
        .filter_map(|suffix| name.strip_suffix(suffix))
        .any(|stem| stem.ends_with(char::is_lowercase));
    last_word.eq_ignore_ascii_case("id") || name.eq_ignore_ascii_case("index") || has_capital_suffix
}

/// Whether the numbers are whole, and rise from each row to the next.
pub fn counts_upwards(values: &[f32]) -> bool {
    let are_whole = || values.iter().all(|value| value.fract() == 0.0);
    values.len() >= LEAST_ROWS_FOR_COUNTER && values.is_sorted_by(|a, b| a < b) && are_whole()
}

fn kind_of_numbers(column: &Column, values: &[f32]) -> ColumnKind {
    let mostly_differ =
        || 2 * HashSet::<u32>::from_iter(values.iter().map(|value| value.to_bits())).len() > values.len();
    let is_named_id =
        is_named_as_id(&column.name) && values.iter().all(|value| value.fract() == 0.0) && mostly_differ();
    let numbers_the_rows = column.position == 0 && counts_upwards(values);
    if is_named_id || numbers_the_rows { ColumnKind::Identifier } else { ColumnKind::Number }
}

/// Distinct cells, each with the number of its rows.
struct Tally<'a>(Vec<(&'a str, usize)>);

impl Tally<'_> {
    fn cells(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    fn distinct(&self) -> usize {
        self.0.len()
    }

    /// Whether these words are slips among the `numbers`.
    fn are_strays_among(&self, numbers: &Self) -> bool {
        let are_rare = self.cells() as f64 <= (STRAY_SHARE * numbers.cells() as f64).max(1.0);
        let stand_for_no_value = self.distinct() <= FEW_WORDS && numbers.distinct() > MANY_NUMBERS;
        self.cells() <= numbers.cells() && (are_rare || stand_for_no_value)
    }

    fn are_answers(&self) -> bool {
        let is_in = |pair: &[&str; 2], word: &str| pair.iter().any(|known| word.eq_ignore_ascii_case(known));
        let are_from = |pair: &[&str; 2]| self.0.iter().all(|(word, _)| is_in(pair, word));
        // Single letters may be other things' initials, unless they make a pair.
        let are_spelled_out = self.0.iter().all(|(word, _)| word.len() > 1 && answer(word).is_some());
        are_spelled_out || (self.distinct() > 1 && ANSWERS.iter().any(are_from))
    }

    fn are_dates(&self) -> bool {
        let tried = &self.0[..self.distinct().min(DATES_TRIED)];
        tried.iter().filter(|(word, _)| dates::is_date(word)).count() as f64 >= DATE_SHARE * tried.len() as f64
    }

    fn are_sentences(&self) -> bool {
        let words: usize = self.0.iter().map(|(cell, _)| cell.split_whitespace().count()).sum();
        let vary =
            self.distinct() >= LEAST_UNIQUE_CELLS && self.distinct() as f64 >= DISTINCT_SENTENCES * self.cells() as f64;
        vary && words as f64 >= WORDS_A_SENTENCE * self.distinct() as f64
    }

    fn are_names(&self) -> bool {
        let all_differ = self.distinct() == self.cells() && self.cells() >= LEAST_UNIQUE_CELLS;
        all_differ || (self.distinct() >= MANY_WORDS && 2 * self.distinct() > self.cells())
    }
}

/// The unit that the column's numbers are written with.
pub fn unit_of(column: &Column, missing: &[String]) -> Option<String> {
    let Cells::Words(words) = &column.cells else { return None };
    let filled: Vec<&str> =
        words.distinct.iter().map(String::as_str).filter(|word| !is_missing(word, missing)).collect();
    units::shared_by(&filled, column.mark).map(String::from)
}

/// What the column's cells suggest. `missing` are the user's own words for a missing value.
pub fn guess(column: &Column, missing: &[String]) -> ColumnKind {
    let words = match &column.cells {
        Cells::Numbers(values) => return kind_of_numbers(column, values),
        Cells::Words(words) => words,
    };
    let filled = Tally(words.counted().into_iter().filter(|(word, _)| !is_missing(word, missing)).collect());
    let unit = unit_of(column, missing).unwrap_or_default();
    let (numbers, others) =
        filled.0.iter().copied().partition(|(word, _)| column.mark.parse::<f32>(units::without(word, &unit)).is_some());
    if Tally(others).are_strays_among(&Tally(numbers)) {
        if is_named_as_id(&column.name) && filled.are_names() { ColumnKind::Identifier } else { ColumnKind::Number }
    } else if filled.are_answers() {
        ColumnKind::YesNo
    } else if filled.are_dates() {
        ColumnKind::Date
    } else if filled.are_sentences() {
        ColumnKind::Text
    } else if filled.are_names() {
        ColumnKind::Identifier
    } else {
        ColumnKind::Category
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
        assert_eq!(kind("acid", |row| (row * 7).to_string()), ColumnKind::Number);
        assert_eq!(kind("a", |row| format!("seen near the gate {}", row % 20)), ColumnKind::Text);
    }
}
