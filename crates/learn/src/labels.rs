//! Class names, and which of them each row has.

use crate::{Monitor, Note};
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// Beyond this size, different whole numbers can parse to the same `f64`.
const MAX_EXACT_NUMBER: f64 = 1e15;

/// One text label per row. Classes are in sorted order: as numbers when all are, otherwise as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    classes: Vec<String>,
    ids: Vec<usize>,
}

/// Puts class names in their order: as numbers when all are, otherwise as text.
pub fn sort_classes<T>(items: &mut [T], name: impl Fn(&T) -> &str) {
    let number = |item: &T| name(item).parse::<f64>().ok().filter(|value| value.is_finite());
    let all_numbers = items.iter().all(|item| number(item).is_some());
    let key = |item: &T| if all_numbers { number(item).unwrap_or(0.0) } else { 0.0 };
    items.sort_by(|a, b| key(a).total_cmp(&key(b)).then_with(|| name(a).cmp(name(b))));
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(labels: I) -> Self {
        // Classes are first numbered as they arrive, and then renumbered in sorted order.
        let mut arrival_of = HashMap::<String, usize>::new();
        let mut arrivals = Vec::new();
        for label in labels {
            let next = arrival_of.len();
            let arrival = arrival_of.get(label.as_ref()).copied().unwrap_or(next);
            if arrival == next {
                arrival_of.insert(label.as_ref().into(), next);
            }
            arrivals.push(arrival);
        }

        let mut classes: Vec<String> = arrival_of.keys().cloned().collect();
        sort_classes(&mut classes, String::as_str);
        let mut id_of_arrival = vec![0; classes.len()];
        for (id, class) in classes.iter().enumerate() {
            id_of_arrival[arrival_of[class]] = id;
        }
        let ids = arrivals.into_iter().map(|arrival| id_of_arrival[arrival]).collect();
        Self { classes, ids }
    }
}

impl Labels {
    /// Refuses labels that are plainly a measurement, and notes those that may be. They are many different numbers, which
    /// do not simply count the classes, and have fractions or hardly repeat.
    pub(crate) fn check_for_measurement(&self, monitor: Monitor<'_>) -> crate::Result<()> {
        const MANY: usize = 20;
        const TOO_MANY_WHOLE: usize = 200;
        const MAX_RARE_ROWS: usize = 2;
        const RARE_SHARE: f64 = 0.25;
        let size_of = |name: &String| name.replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite());
        let Some(numbers) = self.classes().iter().map(size_of).collect::<Option<Vec<f64>>>() else { return Ok(()) };
        let values = numbers.len();
        let has_fractions = numbers.iter().any(|number| number.fract() != 0.0);
        let are_counted = !has_fractions && numbers.iter().all(|number| (0.0..=values as f64).contains(number));
        let rare = self.counts().into_iter().filter(|&rows| rows <= MAX_RARE_ROWS).count();
        let hardly_repeat = rare as f64 >= RARE_SHARE * values as f64;
        if values <= MANY || are_counted || !(has_fractions || hardly_repeat) {
            return Ok(());
        }
        crate::require!(
            !hardly_repeat || !(has_fractions || values > TOO_MANY_WHOLE),
            Data,
            "the label is a measurement, with {values} different numbers in {} rows. polycone predicts classes, not \
             amounts: put the numbers in a few ranges, or choose another label",
            self.ids().len()
        );
        monitor.notify(Note::LabelLikeMeasurement { values });
        Ok(())
    }

    /// The distinct labels, sorted.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Each row's position in [`Labels::classes`].
    pub fn ids(&self) -> &[usize] {
        &self.ids
    }

    /// Row `i`'s label.
    pub fn get(&self, i: usize) -> &str {
        &self.classes[self.ids[i]]
    }

    /// The number of rows in each class.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        for &id in &self.ids {
            counts[id] += 1;
        }
        counts
    }

    /// A note for each pair of classes that differ only in letter case, spacing, or the spelling of an accent or a
    /// number.
    pub fn lookalike_notes(&self) -> Vec<Note> {
        let mut seen = HashMap::new();
        let mut notes = Vec::new();
        for class in &self.classes {
            if let Some(earlier) = seen.insert(plain_spelling(class), class) {
                notes.push(Note::LookalikeLabels { first: earlier.clone(), second: class.clone() });
            }
        }
        notes
    }

    /// Sends [`Labels::lookalike_notes`] to `monitor`.
    pub fn warn_of_lookalikes(&self, monitor: Monitor<'_>) {
        for note in self.lookalike_notes() {
            monitor.notify(note);
        }
    }

    /// The labels of the chosen rows.
    pub fn select(&self, picks: &[usize]) -> Labels {
        picks.iter().map(|&i| self.get(i)).collect()
    }
}

/// One spelling for all the labels that a reader would take for the same.
fn plain_spelling(label: &str) -> String {
    match label.parse::<f64>() {
        Ok(number) if number.abs() < MAX_EXACT_NUMBER => number.to_string(),
        _ => label.to_lowercase().nfkc().filter(|letter| !letter.is_whitespace()).collect(),
    }
}
