//! Class names, and which of them each row has.

use std::collections::HashMap;

/// One text label a row. Classes are in sorted order: as numbers when all are, otherwise as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    classes: Vec<String>,
    ids: Vec<usize>,
}

/// Puts class names in their order: as numbers when all are, otherwise as text.
pub fn sort_classes<T>(items: &mut [T], name: impl Fn(&T) -> &str) {
    let number = |item: &T| name(item).parse::<f64>().ok().filter(|value| value.is_finite());
    let numeric = items.iter().all(|item| number(item).is_some());
    let key = |item: &T| if numeric { number(item).unwrap_or(0.0) } else { 0.0 };
    items.sort_by(|a, b| key(a).total_cmp(&key(b)).then_with(|| name(a).cmp(name(b))));
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(labels: I) -> Self {
        let mut seen = HashMap::<String, usize>::new();
        let mut arrival = |label: S| {
            let next = seen.len();
            seen.get(label.as_ref()).copied().unwrap_or_else(|| *seen.entry(label.as_ref().into()).or_insert(next))
        };
        let mut ids: Vec<usize> = labels.into_iter().map(&mut arrival).collect();
        let mut classes: Vec<(String, usize)> = seen.into_iter().collect();
        sort_classes(&mut classes, |class| &class.0);
        let mut place = vec![0; classes.len()];
        classes.iter().enumerate().for_each(|(sorted, class)| place[class.1] = sorted);
        ids.iter_mut().for_each(|id| *id = place[*id]);
        Self { classes: classes.into_iter().map(|class| class.0).collect(), ids }
    }
}

impl Labels {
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
        self.ids.iter().for_each(|&id| counts[id] += 1);
        counts
    }

    /// A sentence for each pair of classes that differ only in letter case, spacing or the spelling of a number.
    #[doc(hidden)]
    pub fn lookalikes(&self) -> Vec<String> {
        let mut seen = HashMap::new();
        let key = |class: &str| match class.parse::<f64>() {
            Ok(number) if number.abs() < 1e15 => number.to_string(),
            _ => class.to_lowercase().split_whitespace().collect(),
        };
        let twins = self.classes.iter().filter_map(|class| Some((seen.insert(key(class), class)?, class)));
        twins.map(|(first, second)| format!("{first:?} and {second:?} are different classes")).collect()
    }

    /// The labels of the chosen rows.
    #[doc(hidden)]
    pub fn select(&self, picks: &[usize]) -> Labels {
        picks.iter().map(|&i| self.get(i)).collect()
    }
}

/// Deals rows to `k` folds at random so that each class is spread evenly. Returns each row's fold.
pub fn stratified_folds(ids: &[usize], k: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..ids.len()).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    order.sort_by_key(|&i| ids[i]);
    let mut folds = vec![0; ids.len()];
    order.iter().enumerate().for_each(|(turn, &i)| folds[i] = turn % k);
    folds
}
