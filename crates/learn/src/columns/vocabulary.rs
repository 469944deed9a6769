//! Which of a column's words a model keeps. A model is made to be handed on, so it must not name what only a few rows
//! had, such as a patient.

use super::value::is_long_integer;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// A word is named if this many rows have it. In a small table, so is one that several rows have, and this share of all.
const MIN_ROWS: usize = 5;
const MIN_SHARE: f64 = 0.1;
/// This many of the commonest categories get a feature each, and the rest share one.
const MAX_LEVELS: usize = 64;
/// A new category is no surprise if more than so many share that feature, or more than this share of the rows have one
/// that is not named.
const MAX_RARE_LEVELS: usize = 1000;
const MAX_UNNAMED_SHARE: f64 = 0.02;

/// Categories match whatever their letter case, spacing, final full stop or way of composing accents, and numbers in any
/// spelling.
pub fn key(word: &str) -> String {
    let digits = word.trim_start_matches('0');
    match word.parse::<f64>() {
        Ok(_) if is_long_integer(digits) => digits.into(),
        Ok(value) if value.is_finite() => value.to_string(),
        _ => {
            let plain = word.nfkc().collect::<String>().to_lowercase();
            Vec::from_iter(plain.strip_suffix('.').unwrap_or(&plain).split_whitespace()).join(" ")
        }
    }
}

/// The categories that are too rare for a feature of their own.
#[derive(Clone, Debug, PartialEq)]
pub enum Rare {
    /// All that are not too rare to name, so that a new one can be told.
    Listed(Vec<String>),
    /// There were too many to list, or too many were too rare to name.
    Countless,
}

impl Rare {
    pub(super) fn exist(&self) -> bool {
        !matches!(self, Rare::Listed(levels) if levels.is_empty())
    }
}

/// A word in its first spelling, with its rows in all.
struct Entry<'a> {
    spelling: &'a str,
    rows: usize,
}

/// A column's words, the commonest first.
pub(super) struct Vocabulary<'a> {
    entries: Vec<Entry<'a>>,
    rows: usize,
}

/// What stands for a word that is not named: a hash of its [`key`], by 32-bit FNV-1a. It is part of the model format.
pub(super) fn stand_in(word: &str) -> String {
    const OFFSET_BASIS: u32 = 0x811c_9dc5;
    const PRIME: u32 = 0x0100_0193;
    let hash = key(word).bytes().fold(OFFSET_BASIS, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(PRIME));
    format!("#{hash:08x}")
}

impl<'a> Vocabulary<'a> {
    /// From each spelling and its rows.
    pub fn new(counted: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let mut by_key: HashMap<String, Entry<'a>> = HashMap::new();
        for (spelling, rows) in counted {
            let entry = by_key.entry(key(spelling)).or_insert(Entry { spelling, rows: 0 });
            entry.spelling = spelling.min(entry.spelling);
            entry.rows += rows;
        }
        let mut keyed = Vec::from_iter(by_key);
        keyed.sort_by(|(key_a, a), (key_b, b)| b.rows.cmp(&a.rows).then(key_a.cmp(key_b)));
        let entries = Vec::from_iter(keyed.into_iter().map(|(_, entry)| entry));
        Self { rows: entries.iter().map(|entry| entry.rows).sum(), entries }
    }

    fn is_named(&self, entry: &Entry<'_>) -> bool {
        entry.rows >= MIN_ROWS || (entry.rows > 1 && entry.rows as f64 >= MIN_SHARE * self.rows as f64)
    }

    /// The categories that get a feature each, and the rest; `None` if none can be named. A few rows whose words are not named get no feature, and later such rows count as new.
    pub fn categories(&self) -> Option<(Vec<String>, Rare)> {
        let (named, unnamed) = self.entries.split_at(self.entries.partition_point(|entry| self.is_named(entry)));
        if named.is_empty() && !unnamed.is_empty() {
            return None;
        }
        let mut levels = Vec::from_iter(named.iter().map(|entry| entry.spelling.to_string()));
        let rare = levels.split_off(levels.len().min(MAX_LEVELS));
        let unnamed_rows: usize = unnamed.iter().map(|entry| entry.rows).sum();
        let is_open = rare.len() > MAX_RARE_LEVELS || unnamed_rows as f64 > MAX_UNNAMED_SHARE * self.rows as f64;
        Some((levels, if is_open { Rare::Countless } else { Rare::Listed(rare) }))
    }

    /// The same for the words of sentences, each of which gets a feature.
    pub fn words(&self) -> (Vec<String>, Rare) {
        let level =
            |entry: &Entry<'_>| if self.is_named(entry) { entry.spelling.into() } else { stand_in(entry.spelling) };
        (self.entries.iter().map(level).collect(), Rare::Listed(Vec::new()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_is_the_published_hash_of_the_key() {
        assert_eq!(stand_in("Foobar"), "#bf9cf968");
    }
}
