//! Which of a column's words a model keeps. A model is made to be handed on, so it must not name what only a few rows
//! had, such as a patient.

use super::coding::{Rare, Rule, key};
use std::collections::HashMap;

/// A word is named if this many rows have it. In a small table, so is one that several rows have, and this share of all.
const MIN_ROWS: usize = 5;
const MIN_SHARE: f64 = 0.1;
/// This many of the commonest categories get a feature each, and the rest share one.
const MAX_LEVELS: usize = 64;
/// A new category is no surprise if more than so many share that feature, or more than this share of the rows have one
/// that is not named.
const MAX_RARE_LEVELS: usize = 1000;
const MAX_UNNAMED_SHARE: f64 = 0.02;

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

    /// For a category. A few rows whose words are not named count as new, as such rows will later.
    pub fn category_rule(&self) -> Rule {
        let (named, unnamed) = self.entries.split_at(self.entries.partition_point(|entry| self.is_named(entry)));
        if named.is_empty() && !unnamed.is_empty() {
            return Rule::LeftOut;
        }
        let mut levels = Vec::from_iter(named.iter().map(|entry| entry.spelling.to_string()));
        let rare = levels.split_off(levels.len().min(MAX_LEVELS));
        let unnamed_rows: usize = unnamed.iter().map(|entry| entry.rows).sum();
        let is_open = rare.len() > MAX_RARE_LEVELS || unnamed_rows as f64 > MAX_UNNAMED_SHARE * self.rows as f64;
        Rule::Category { levels, rare: if is_open { Rare::Countless } else { Rare::Listed(rare) } }
    }

    /// For the words of sentences, each of which gets a feature.
    pub fn word_rule(&self) -> Rule {
        let level =
            |entry: &Entry<'_>| if self.is_named(entry) { entry.spelling.into() } else { stand_in(entry.spelling) };
        Rule::Category { levels: self.entries.iter().map(level).collect(), rare: Rare::Listed(Vec::new()) }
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
