//! How one column becomes features.
//!
//! Its own features come first. A mark for a missing cell follows if training had any, and for words a mark for a new one.

use super::date_rule::DateRule;
use super::error::{ColumnError, quoted};
use super::frame::{Column, ColumnKind, is_missing};
use super::note::ColumnFinding;
use super::number_rule::NumberRule;
use super::value::parse_bool;
pub use super::vocabulary::{Rare, key};
use super::vocabulary::{Vocabulary, stand_in};
use crate::{Remedy, stats};
use std::collections::HashMap;

/// The most other spellings that a column keeps of its words.
const MAX_SPELLINGS: usize = 10_000;

/// The values that a column's cells can have.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// The column gives no feature.
    LeftOut,
    /// A number, perhaps with a unit.
    Number(NumberRule),
    /// 1 or 0, with the commoner for a missing one.
    YesNo {
        /// The value of a missing cell.
        fill: f32,
    },
    /// A feature of 0 or 1 for each of the `levels`, and one for all the `rare` ones if there are any.
    Category {
        /// The categories that have a feature each.
        levels: Vec<String>,
        /// The other categories that training saw.
        rare: Rare,
    },
    /// A date, perhaps with a time.
    Date(DateRule),
}

/// How one column becomes features.
#[derive(Clone, Debug, PartialEq)]
pub struct Coding {
    /// What the column holds.
    pub kind: ColumnKind,
    /// The cells that were missing in training.
    pub missing: usize,
    /// How its cells are encoded.
    pub rule: Rule,
    /// The other ways in which training wrote its words. An export needs them, since ONNX compares text exactly.
    pub spellings: Vec<String>,
}

/// What a word is to its column.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// The position of a feature of the column's own.
    Level(usize),
    /// Yes or no.
    Answer(bool),
    /// A missing value.
    Missing,
    /// A word that training never saw.
    New,
}

/// A column's cells, ready to be written as features.
pub enum Values<'a> {
    /// The column is not used.
    Nothing,
    /// Numbers; NaN where missing.
    Numbers(std::borrow::Cow<'a, [f32]>),
    /// Dates, in days; NaN where missing.
    Days(Vec<f64>),
    /// Words, as the column takes them.
    Meanings(Vec<Meaning>),
}

impl Values<'_> {
    /// A column that is not used has no value in any row.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Values::Nothing => true,
            Values::Numbers(values) => values[row].is_nan(),
            Values::Days(days) => days[row].is_nan(),
            Values::Meanings(meanings) => meanings[row] == Meaning::Missing,
        }
    }

    /// The number of rows without a value.
    pub fn count_missing(&self) -> usize {
        match self {
            Values::Nothing => 0,
            Values::Numbers(values) => values.iter().filter(|value| value.is_nan()).count(),
            Values::Days(days) => days.iter().filter(|day| day.is_nan()).count(),
            Values::Meanings(meanings) => meanings.iter().filter(|&&meaning| meaning == Meaning::Missing).count(),
        }
    }
}

/// "None" is as often a category as a missing value.
pub fn is_missing_word(word: &str, missing: &[String]) -> bool {
    is_missing(word, missing) && !word.eq_ignore_ascii_case("none")
}

/// Among the words of sentences, `NA`, `null` and `.` are words like any other.
fn is_missing_in(kind: ColumnKind, word: &str, missing: &[String]) -> bool {
    match kind {
        ColumnKind::Word => word.is_empty() || missing.iter().any(|own| word.eq_ignore_ascii_case(own)),
        _ => is_missing_word(word, missing),
    }
}

impl Coding {
    /// For numbers of which none was missing.
    pub fn plain(fill: f32) -> Self {
        let rule = Rule::Number(NumberRule { fill, ..NumberRule::default() });
        Self { kind: ColumnKind::Number, missing: 0, rule, spellings: Vec::new() }
    }

    /// Learns from a column of this `kind`. `missing` are the user's own words for a missing value.
    pub fn fit(column: &Column, kind: ColumnKind, missing: &[String]) -> Result<Self, ColumnError> {
        let rule = match kind {
            ColumnKind::Identifier | ColumnKind::Text => Rule::LeftOut,
            ColumnKind::Number => NumberRule::fit(column, missing)?.map_or(Rule::LeftOut, Rule::Number),
            ColumnKind::YesNo => {
                let words = column.cells.as_words();
                let count = |side: bool| words.iter().filter(|word| parse_bool(word) == Some(side)).count();
                if let Some(row) =
                    words.iter().position(|word| parse_bool(word).is_none() && !is_missing(word, missing))
                {
                    let cause = format!("is {}, which is neither yes nor no", quoted(words.get(row)));
                    return Err(column.error(row, &cause, Remedy::GiveColumnKind));
                }
                Rule::YesNo { fill: f32::from(count(true) > count(false)) }
            }
            ColumnKind::Category | ColumnKind::Word => {
                let words = column.cells.as_words();
                let present = words.counted().into_iter().filter(|(word, _)| !is_missing_in(kind, word, missing));
                let vocabulary = Vocabulary::new(present);
                let levels = if kind == ColumnKind::Word { Some(vocabulary.words()) } else { vocabulary.categories() };
                levels.map_or(Rule::LeftOut, |(levels, rare)| Rule::Category { levels, rare })
            }
            ColumnKind::Date | ColumnKind::DateDmy | ColumnKind::DateMdy => {
                DateRule::fit(column, missing)?.map_or(Rule::LeftOut, Rule::Date)
            }
        };
        let kind = if matches!(kind, ColumnKind::DateDmy | ColumnKind::DateMdy) { ColumnKind::Date } else { kind };
        let coding = Self { kind, missing: 0, rule, spellings: Vec::new() };
        let spellings = coding.other_spellings(column, missing);
        let missing = coding.read(column, missing, &mut Vec::new())?.count_missing();
        Ok(Self { missing, spellings, ..coding })
    }

    /// The words that it lists by name.
    pub fn listed_words(&self) -> Vec<&str> {
        match &self.rule {
            Rule::Category { levels, rare: Rare::Listed(rare) } => {
                levels.iter().chain(rare).map(String::as_str).collect()
            }
            Rule::Category { levels, .. } => levels.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// What a word means that is neither listed nor missing.
    pub fn unlisted_meaning(&self) -> Meaning {
        match &self.rule {
            Rule::Category { levels, rare: Rare::Countless } => Meaning::Level(levels.len()),
            _ => Meaning::New,
        }
    }

    fn other_spellings(&self, column: &Column, missing: &[String]) -> Vec<String> {
        if !self.is_of_words() || self.kind == ColumnKind::Word {
            return Vec::new();
        }
        let meaning_of = self.interpreter(missing);
        let listed = self.listed_words();
        let is_other = |word: &&String| meaning_of(word) != self.unlisted_meaning() && !listed.contains(&word.as_str());
        let mut spellings: Vec<String> = column.cells.as_words().distinct.iter().filter(is_other).cloned().collect();
        spellings.sort_unstable();
        spellings.truncate(MAX_SPELLINGS);
        spellings
    }

    /// Whether the column gives any feature.
    pub fn is_used(&self) -> bool {
        self.rule != Rule::LeftOut
    }

    /// Whether the column is encoded as a number.
    pub fn is_number(&self) -> bool {
        matches!(self.rule, Rule::Number(_))
    }

    /// What is taken off its numbers.
    pub fn origin(&self) -> f64 {
        if let Rule::Number(rule) = &self.rule { rule.origin } else { 0.0 }
    }

    /// What its numbers are counted in; empty if that is not known.
    pub fn unit(&self) -> &str {
        if let Rule::Number(rule) = &self.rule { &rule.unit } else { "" }
    }

    /// Whether it is from one of the first models, which took Parquet's times in UTC, and its durations as bare counts.
    pub fn takes_times_as_stored(&self) -> bool {
        match &self.rule {
            Rule::Number(rule) => rule.range.is_none() && rule.unit.is_empty(),
            Rule::Date(rule) => !rule.is_exact,
            _ => false,
        }
    }

    /// Whether the column is of categories, or of yes and no.
    pub fn is_of_words(&self) -> bool {
        matches!(self.rule, Rule::YesNo { .. } | Rule::Category { .. })
    }

    /// The number of its features before the indicators.
    pub fn own_width(&self) -> usize {
        match &self.rule {
            Rule::LeftOut => 0,
            Rule::Number(_) | Rule::YesNo { .. } => 1,
            Rule::Category { levels, rare } => levels.len() + usize::from(rare.exist()),
            Rule::Date(rule) => rule.width(),
        }
    }

    /// Whether it has a missing indicator: a feature that is 1 for a missing cell.
    pub fn marks_missing(&self) -> bool {
        self.is_used() && self.missing > 0
    }

    /// The number of its features, with the indicators of a missing cell and of a new word.
    pub fn width(&self) -> usize {
        self.own_width() + usize::from(self.marks_missing()) + usize::from(self.is_of_words())
    }

    /// What each word means to a column of words.
    pub fn interpreter<'a>(&'a self, missing: &'a [String]) -> impl Fn(&str) -> Meaning + 'a {
        let mut known = HashMap::new();
        let unlisted = self.unlisted_meaning();
        if let Rule::Category { levels, rare } = &self.rule {
            known.extend(levels.iter().enumerate().map(|(position, level)| (key(level), Meaning::Level(position))));
            if let Rare::Listed(rare) = rare {
                known.extend(rare.iter().map(|level| (key(level), Meaning::Level(levels.len()))));
            }
        }
        move |word| match self.rule {
            Rule::YesNo { .. } if is_missing(word, missing) => Meaning::Missing,
            Rule::YesNo { .. } => parse_bool(&key(word)).map_or(Meaning::New, Meaning::Answer),
            _ if is_missing_in(self.kind, word, missing) => Meaning::Missing,
            _ => {
                let unnamed = || (self.kind == ColumnKind::Word).then(|| known.get(&stand_in(word))).flatten();
                known.get(&key(word)).or_else(unnamed).copied().unwrap_or(unlisted)
            }
        }
    }

    /// Whatever is assumed of the cells, or is new to the model, is added to the `notes`.
    pub fn read<'a>(
        &self,
        column: &'a Column,
        missing: &[String],
        notes: &mut Vec<ColumnFinding>,
    ) -> Result<Values<'a>, ColumnError> {
        Ok(match &self.rule {
            Rule::LeftOut => Values::Nothing,
            Rule::Number(rule) => Values::Numbers(rule.read(column, missing, notes)?),
            Rule::Date(rule) => Values::Days(rule.read(column, missing, notes)?),
            Rule::YesNo { .. } | Rule::Category { .. } => {
                let words = column.cells.as_words();
                let distinct: Vec<Meaning> =
                    words.distinct.iter().map(String::as_str).map(self.interpreter(missing)).collect();
                let meanings: Vec<Meaning> = words.ids.iter().map(|&id| distinct[id as usize]).collect();
                let first_new = meanings.iter().position(|&meaning| meaning == Meaning::New);
                if let Some(row) = first_new.filter(|_| self.kind != ColumnKind::Word) {
                    let count = meanings.iter().filter(|&&meaning| meaning == Meaning::New).count();
                    notes.push(ColumnFinding::NewValues {
                        column: column.title(),
                        count,
                        first: quoted(words.get(row)),
                    });
                }
                Values::Meanings(meanings)
            }
        })
    }

    /// Sets the `features`, which are zero, for a word. A new one's mark has the value `unseen_weight`.
    pub fn write_word(&self, meaning: Meaning, unseen_weight: f32, features: &mut [f32]) {
        if let Rule::YesNo { fill } = self.rule {
            features[0] = fill;
        }
        if let Some((feature, value)) = self.entry_of_word(meaning, unseen_weight) {
            features[feature] = value;
        }
    }

    /// The one feature that a word sets, if any, and its value.
    pub(super) fn entry_of_word(&self, meaning: Meaning, unseen_weight: f32) -> Option<(usize, f32)> {
        match meaning {
            Meaning::Level(position) => Some((position, 1.0)),
            Meaning::Answer(is_yes) => Some((0, is_yes.into())),
            Meaning::Missing => self.marks_missing().then(|| (self.own_width(), 1.0)),
            Meaning::New => Some((self.width() - 1, unseen_weight)),
        }
    }

    fn mark_missing(&self, features: &mut [f32]) {
        if self.marks_missing() {
            features[self.own_width()] = 1.0;
        }
    }

    /// Sets the `features` for a `row` of what [`read`](Self::read) gave.
    #[inline]
    pub fn write(&self, values: &Values<'_>, row: usize, unseen_weight: f32, features: &mut [f32]) {
        match (values, &self.rule) {
            (Values::Numbers(values), Rule::Number(rule)) if values[row].is_nan() => {
                features[0] = rule.fill;
                self.mark_missing(features);
            }
            (Values::Numbers(values), _) => features[0] = values[row],
            (Values::Days(days), Rule::Date(rule)) => {
                rule.write(days[row], features);
                if days[row].is_nan() {
                    self.mark_missing(features);
                }
            }
            (Values::Meanings(meanings), _) => self.write_word(meanings[row], unseen_weight, features),
            _ => {}
        }
    }

    /// What these `features` stand for, in words, unless that is just their first number. They may be a mean of rows.
    pub fn format_value(&self, features: &[f32]) -> Option<String> {
        const HALF: f32 = 0.5;
        if self.marks_missing() && features[self.own_width()] > HALF {
            return Some("missing".into());
        }
        if self.is_of_words() && features[self.width() - 1] > HALF {
            return Some("a new value".into());
        }
        match &self.rule {
            Rule::LeftOut => None,
            Rule::Number(rule) => (rule.origin != 0.0).then(|| rule.format_value(features[0])),
            Rule::YesNo { .. } => Some(if features[0] > HALF { "yes" } else { "no" }.into()),
            Rule::Category { .. } if features[..self.own_width()].iter().all(|&share| share == 0.0) => {
                Some("missing".into())
            }
            Rule::Category { levels, .. } => Some(
                levels.get(stats::argmax(&features[..self.own_width()])).map_or("a rare value".into(), String::clone),
            ),
            Rule::Date(rule) => Some(rule.format_value(features[0])),
        }
    }

    /// What to call each of its features, if the column has this `name`.
    pub fn feature_names(&self, name: &str) -> Vec<String> {
        let mut names = match &self.rule {
            Rule::LeftOut => Vec::new(),
            Rule::Number(rule) if rule.origin != 0.0 => vec![format!("{name} − {}", rule.origin)],
            Rule::Number(_) | Rule::YesNo { .. } => vec![name.into()],
            Rule::Category { levels, rare } => {
                let levels = levels.iter().map(|level| format!("{name} = {level}"));
                levels.chain(rare.exist().then(|| format!("{name} is rare"))).collect()
            }
            Rule::Date(rule) => {
                let waves = |days: &f64| ["cosine", "sine"].map(|wave| format!("{name}, {wave} over {days} days"));
                std::iter::once(format!("{name}, in days")).chain(rule.cycles.iter().flat_map(waves)).collect()
            }
        };
        names.extend(self.marks_missing().then(|| format!("{name} is missing")));
        names.extend(self.is_of_words().then(|| format!("{name} is new")));
        names
    }

    /// What is done with the column, in a few words.
    pub fn treatment(&self) -> String {
        let own = match &self.rule {
            Rule::LeftOut if self.kind == ColumnKind::Number || self.kind == ColumnKind::Date => {
                "left out: it is empty".into()
            }
            Rule::LeftOut if self.kind == ColumnKind::Category => "left out: each value is in only a few rows".into(),
            Rule::LeftOut => "left out".into(),
            Rule::Number(rule) => rule.treatment(),
            Rule::YesNo { .. } => "1 or 0".into(),
            Rule::Category { levels, rare } if rare.exist() => {
                format!("{} values, and the rare ones as one", levels.len())
            }
            Rule::Category { levels, .. } => format!("{} value(s)", levels.len()),
            Rule::Date(rule) => rule.treatment(),
        };
        match &self.rule {
            _ if !self.marks_missing() => own,
            Rule::Number(rule) => {
                format!("{} missing, marked and filled with {}", self.missing, rule.format_value(rule.fill))
            }
            _ => format!("{own}; {} missing, marked", self.missing),
        }
    }
}
