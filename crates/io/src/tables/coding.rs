//! How one column becomes features.
//!
//! Its own features come first. A mark for a missing cell follows if training had any, and for words a mark for a new one.

use super::dates::{self, DateOrder};
use super::frame::{Cells, Column, ColumnKind, Fault, Words, is_missing, number, unusable};
use super::kinds::{answer, unit_of};
use super::units;
use polycone_learn::{Remedy, stats};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::f64::consts::TAU;
use unicode_normalization::UnicodeNormalization;

/// The commonest categories get a feature each, and the rest share one.
const MOST_LEVELS: usize = 64;
/// With more of those, a new one is no surprise, and they are not listed.
const MOST_RARE_LEVELS: usize = 1000;
/// Cycles in days. One is used if the dates cover it this many times.
const YEAR: f64 = 365.2425;
const WEEK: f64 = 7.0;
const DAY: f64 = 1.0;
const LEAST_CYCLES: f64 = 3.0;

/// The values that a column's cells can have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    LeftOut,
    /// The number itself, with the median for a missing one.
    Number {
        fill: f32,
        /// What may be written beside it.
        unit: String,
    },
    /// 1 or 0, with the commoner for a missing one.
    YesNo {
        fill: f32,
    },
    /// A feature of 0 or 1 for each of the `levels`, and one for all the `rare` ones if there are any.
    Category {
        levels: Vec<String>,
        rare: Rare,
    },
    /// The days since the start of the `range`, and the cosine and sine of each of the `cycles`. Dates beyond the
    /// range count as its ends, or every new row would soon be unknown.
    Date {
        order: Option<DateOrder>,
        range: [f64; 2],
        fill: f64,
        cycles: Vec<f64>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rare {
    Listed(Vec<String>),
    Countless,
}

impl Rare {
    fn exist(&self) -> bool {
        !matches!(self, Rare::Listed(levels) if levels.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coding {
    pub kind: ColumnKind,
    /// The cells that were missing in training.
    pub missing: usize,
    pub rule: Rule,
}

/// What a word is to its column.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// The position of a feature of the column's own.
    Level(usize),
    Answer(bool),
    Missing,
    New,
}

/// A column's cells, ready to be written as features.
pub enum Values<'a> {
    Nothing,
    Numbers(std::borrow::Cow<'a, [f32]>),
    Days(Vec<f64>),
    Meanings(Vec<Meaning>),
}

/// Categories match whatever their letter case, spacing, final full stop or way of composing accents, and numbers in any
/// spelling.
fn key(word: &str) -> String {
    match word.parse::<f64>() {
        Ok(value) if value.is_finite() => value.to_string(),
        _ => {
            let plain = word.nfkc().collect::<String>().to_lowercase();
            Vec::from_iter(plain.strip_suffix('.').unwrap_or(&plain).split_whitespace()).join(" ")
        }
    }
}

/// "None" is as often a category as a missing value.
pub fn is_missing_word(word: &str, missing: &[String]) -> bool {
    is_missing(word, missing) && !word.eq_ignore_ascii_case("none")
}

fn numbers<'a>(column: &'a Column, unit: &str, missing: &[String]) -> Result<std::borrow::Cow<'a, [f32]>, Fault> {
    match &column.cells {
        Cells::Numbers(values) => {
            let flaw = |(row, &value): (usize, &f32)| Some((row, unusable(value).filter(|_| !value.is_nan())?));
            match values.iter().enumerate().find_map(flaw) {
                Some((row, cause)) => Err(column.fault(row, cause, None)),
                None => Ok(values.into()),
            }
        }
        Cells::Words(words) => {
            let as_number = |cell: &str| number(units::without(cell, unit), column.mark, missing);
            let has_numbers = words.distinct.iter().any(|word| as_number(word).is_ok_and(f32::is_finite));
            // A column of ones and zeros may come back as True and False.
            let as_answer = |cell: &str| spelled_answer(cell).filter(|_| !has_numbers);
            let values = words.read(|cell| as_number(cell).or_else(|cause| as_answer(cell).ok_or(cause)));
            values.map(Into::into).map_err(|(row, cause)| column.fault(row, &cause, Remedy::GiveColumnKind))
        }
    }
}

fn spelled_answer(cell: &str) -> Option<f32> {
    answer(cell).filter(|_| cell.len() > 1).map(f32::from)
}

fn category_rule(words: &Words, missing: &[String]) -> Rule {
    let mut by_key: HashMap<String, (&str, usize)> = HashMap::new();
    for (word, count) in words.counted().into_iter().filter(|(word, _)| !is_missing_word(word, missing)) {
        let (spelling, total) = by_key.entry(key(word)).or_insert((word, 0));
        *spelling = word.min(spelling);
        *total += count;
    }
    let mut counted: Vec<(String, (&str, usize))> = by_key.into_iter().collect();
    counted.sort_by(|(a, (_, count_a)), (b, (_, count_b))| count_b.cmp(count_a).then(a.cmp(b)));
    let mut levels: Vec<String> = counted.into_iter().map(|(_, (spelling, _))| spelling.into()).collect();
    let rare = levels.split_off(levels.len().min(MOST_LEVELS));
    Rule::Category { levels, rare: if rare.len() > MOST_RARE_LEVELS { Rare::Countless } else { Rare::Listed(rare) } }
}

fn date_rule(days: &[f64], order: Option<DateOrder>) -> Rule {
    let mut known: Vec<f64> = days.iter().copied().filter(|day| !day.is_nan()).collect();
    known.sort_by(f64::total_cmp);
    let (Some(&first), Some(&last)) = (known.first(), known.last()) else { return Rule::LeftOut };
    let mut cycles: Vec<f64> = [YEAR, WEEK].into_iter().filter(|cycle| last - first >= LEAST_CYCLES * cycle).collect();
    if known.iter().any(|day| (day.fract() - first.fract()).abs() > f64::from(f32::EPSILON)) {
        cycles.push(DAY);
    }
    Rule::Date { order, range: [first, last], fill: known[known.len() / 2], cycles }
}

impl Coding {
    /// For numbers of which none was missing.
    pub fn plain(fill: f32) -> Self {
        Self { kind: ColumnKind::Number, missing: 0, rule: Rule::Number { fill, unit: String::new() } }
    }

    /// Learns from a column of this `kind`. `missing` are the user's own words for a missing value.
    pub fn fit(column: &Column, kind: ColumnKind, missing: &[String]) -> Result<Self, Fault> {
        let rule = match kind {
            ColumnKind::Identifier | ColumnKind::Text => Rule::LeftOut,
            ColumnKind::Number => {
                let unit = unit_of(column, missing).unwrap_or_default();
                let values = numbers(column, &unit, missing)?;
                let known: Vec<f32> = values.iter().copied().filter(|value| !value.is_nan()).collect();
                if known.is_empty() {
                    Rule::LeftOut
                } else {
                    Rule::Number { fill: stats::plain_quantile(known, 0.5), unit }
                }
            }
            ColumnKind::YesNo => {
                let words = column.cells.as_words();
                let count = |side: bool| words.iter().filter(|word| answer(word) == Some(side)).count();
                if let Some(row) = words.iter().position(|word| answer(word).is_none() && !is_missing(word, missing)) {
                    let cause = format!("is {}, which is neither yes nor no", crate::error::quoted(words.get(row)));
                    return Err(column.fault(row, &cause, Remedy::GiveColumnKind));
                }
                Rule::YesNo { fill: f32::from(count(true) > count(false)) }
            }
            ColumnKind::Category => category_rule(&column.cells.as_words(), missing),
            ColumnKind::Date | ColumnKind::DateDmy | ColumnKind::DateMdy => {
                let (days, order) = dates::read(column, None, missing)?;
                date_rule(&days, order)
            }
        };
        let kind = if matches!(kind, ColumnKind::DateDmy | ColumnKind::DateMdy) { ColumnKind::Date } else { kind };
        let coding = Self { kind, missing: 0, rule };
        let missing = match coding.read(column, missing)? {
            Values::Nothing => 0,
            Values::Numbers(values) => values.iter().filter(|value| value.is_nan()).count(),
            Values::Days(days) => days.iter().filter(|day| day.is_nan()).count(),
            Values::Meanings(meanings) => meanings.iter().filter(|&&meaning| meaning == Meaning::Missing).count(),
        };
        Ok(Self { missing, ..coding })
    }

    pub fn is_used(&self) -> bool {
        self.rule != Rule::LeftOut
    }

    pub fn is_number(&self) -> bool {
        matches!(self.rule, Rule::Number { .. })
    }

    pub fn is_of_words(&self) -> bool {
        matches!(self.rule, Rule::YesNo { .. } | Rule::Category { .. })
    }

    /// The features before the marks.
    pub fn own_width(&self) -> usize {
        match &self.rule {
            Rule::LeftOut => 0,
            Rule::Number { .. } | Rule::YesNo { .. } => 1,
            Rule::Category { levels, rare } => levels.len() + usize::from(rare.exist()),
            Rule::Date { cycles, .. } => 1 + 2 * cycles.len(),
        }
    }

    pub fn marks_missing(&self) -> bool {
        self.is_used() && self.missing > 0
    }

    pub fn width(&self) -> usize {
        self.own_width() + usize::from(self.marks_missing()) + usize::from(self.is_of_words())
    }

    /// What each word means to a column of words.
    pub fn interpreter<'a>(&'a self, missing: &'a [String]) -> impl Fn(&str) -> Meaning + 'a {
        let mut known = HashMap::new();
        let mut unlisted = Meaning::New;
        if let Rule::Category { levels, rare } = &self.rule {
            known.extend(levels.iter().enumerate().map(|(position, level)| (key(level), Meaning::Level(position))));
            match rare {
                Rare::Listed(rare) => known.extend(rare.iter().map(|level| (key(level), Meaning::Level(levels.len())))),
                Rare::Countless => unlisted = Meaning::Level(levels.len()),
            }
        }
        move |word| match self.rule {
            Rule::YesNo { .. } if is_missing(word, missing) => Meaning::Missing,
            Rule::YesNo { .. } => answer(&key(word)).map_or(Meaning::New, Meaning::Answer),
            _ if is_missing_word(word, missing) => Meaning::Missing,
            _ => known.get(&key(word)).copied().unwrap_or(unlisted),
        }
    }

    pub fn read<'a>(&self, column: &'a Column, missing: &[String]) -> Result<Values<'a>, Fault> {
        Ok(match &self.rule {
            Rule::LeftOut => Values::Nothing,
            Rule::Number { unit, .. } => Values::Numbers(numbers(column, unit, missing)?),
            Rule::Date { order, .. } => Values::Days(dates::read(column, *order, missing)?.0),
            Rule::YesNo { .. } | Rule::Category { .. } => {
                let words = column.cells.as_words();
                let meanings: Vec<Meaning> =
                    words.distinct.iter().map(String::as_str).map(self.interpreter(missing)).collect();
                Values::Meanings(words.ids.iter().map(|&id| meanings[id as usize]).collect())
            }
        })
    }

    /// Sets the `features`, which are zero, for a word. A new one's mark has the value `surprise`.
    pub fn write_word(&self, meaning: Meaning, surprise: f32, features: &mut [f32]) {
        if let Rule::YesNo { fill } = self.rule {
            features[0] = fill;
        }
        match meaning {
            Meaning::Level(position) => features[position] = 1.0,
            Meaning::Answer(is_yes) => features[0] = is_yes.into(),
            Meaning::Missing => self.mark_missing(features),
            Meaning::New => features[self.width() - 1] = surprise,
        }
    }

    fn mark_missing(&self, features: &mut [f32]) {
        if self.marks_missing() {
            features[self.own_width()] = 1.0;
        }
    }

    /// The same for a `row` of what [`read`](Self::read) gave.
    #[inline]
    pub fn write(&self, values: &Values<'_>, row: usize, surprise: f32, features: &mut [f32]) {
        match (values, &self.rule) {
            (Values::Numbers(values), &Rule::Number { fill, .. }) if values[row].is_nan() => {
                features[0] = fill;
                self.mark_missing(features);
            }
            (Values::Numbers(values), _) => features[0] = values[row],
            (Values::Days(days), Rule::Date { range: [first, last], fill, cycles, .. }) => {
                let day = if days[row].is_nan() { *fill } else { days[row] };
                features[0] = (day.max(*first).min(*last) - first) as f32;
                for (pair, cycle) in features[1..].chunks_mut(2).zip(cycles) {
                    let (sin, cos) = (TAU * day / cycle).sin_cos();
                    pair.copy_from_slice(&[cos as f32, sin as f32]);
                }
                if days[row].is_nan() {
                    self.mark_missing(features);
                }
            }
            (Values::Meanings(meanings), _) => self.write_word(meanings[row], surprise, features),
            _ => {}
        }
    }

    /// What these `features` stand for, in words, unless that is just their first number. They may be a mean of rows.
    pub fn spelled(&self, features: &[f32]) -> Option<String> {
        const HALF: f32 = 0.5;
        if self.marks_missing() && features[self.own_width()] > HALF {
            return Some("missing".into());
        }
        if self.is_of_words() && features[self.width() - 1] > HALF {
            return Some("a new value".into());
        }
        match &self.rule {
            Rule::LeftOut | Rule::Number { .. } => None,
            Rule::YesNo { .. } => Some(if features[0] > HALF { "yes" } else { "no" }.into()),
            Rule::Category { .. } if features[..self.own_width()].iter().all(|&share| share == 0.0) => {
                Some("missing".into())
            }
            Rule::Category { levels, .. } => Some(
                levels.get(stats::argmax(&features[..self.own_width()])).map_or("a rare value".into(), String::clone),
            ),
            Rule::Date { range: [first, _], cycles, .. } => {
                let day = first + f64::from(features[0]);
                Some(dates::spelled(if cycles.contains(&DAY) { day } else { day.floor() }))
            }
        }
    }

    /// What is done with the column, in a few words.
    pub fn treatment(&self) -> String {
        let own = match &self.rule {
            Rule::LeftOut if self.kind == ColumnKind::Number || self.kind == ColumnKind::Date => {
                "left out: it is empty".into()
            }
            Rule::LeftOut => "left out".into(),
            Rule::Number { unit, .. } if !unit.is_empty() => format!("used without its {unit:?}"),
            Rule::Number { .. } => "used as it is".into(),
            Rule::YesNo { .. } => "1 or 0".into(),
            Rule::Category { levels, rare } if rare.exist() => {
                format!("{} values, and the rare ones as one", levels.len())
            }
            Rule::Category { levels, .. } => format!("{} value(s)", levels.len()),
            Rule::Date { cycles, .. } => {
                let named = [(YEAR, ", season"), (WEEK, ", weekday"), (DAY, ", time of day")];
                let used = named.into_iter().filter(|(cycle, _)| cycles.contains(cycle)).map(|(_, name)| name);
                format!("days{}", used.collect::<String>())
            }
        };
        match self.rule {
            _ if !self.marks_missing() => own,
            Rule::Number { fill, .. } => format!("{} missing, marked and filled with {fill}", self.missing),
            _ => format!("{own}; {} missing, marked", self.missing),
        }
    }
}
