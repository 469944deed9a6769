//! Dealing samples to folds, each of which is held out in turn.

use super::groups::Groups;

/// The fold of each sample.
#[derive(Clone, Debug)]
pub struct Folds {
    fold_of: Vec<usize>,
}

/// The samples to train on and those to test on, each in ascending order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The samples outside the fold.
    pub train: Vec<usize>,
    /// The samples in it.
    pub test: Vec<usize>,
}

impl Folds {
    /// Deals the samples in `order`, each with the rest of its group, to the emptiest of `count` folds. Without groups
    /// of several, the folds take turns.
    pub fn deal(order: impl IntoIterator<Item = usize>, groups: &Groups, count: usize) -> Self {
        let samples = 0..groups.samples();
        let mut group_sizes = vec![0; samples.len()];
        for sample in samples.clone() {
            group_sizes[groups.first(sample)] += 1;
        }
        let mut fold_sizes = vec![0; count];
        let mut fold_of_group = vec![None; samples.len()];
        for first in order.into_iter().map(|sample| groups.first(sample)) {
            fold_of_group[first].get_or_insert_with(|| {
                let emptiest = (0..count).min_by_key(|&fold| fold_sizes[fold]).unwrap_or(0);
                fold_sizes[emptiest] += group_sizes[first];
                emptiest
            });
        }
        Self { fold_of: samples.map(|sample| fold_of_group[groups.first(sample)].unwrap_or(0)).collect() }
    }

    /// Deals samples of these `classes` at random, so that each class is spread evenly.
    pub fn stratified(classes: &[usize], count: usize, seed: u64) -> Self {
        Self::stratified_groups(classes, &Groups::singletons(classes.len()), count, seed)
    }

    /// Like [`Folds::stratified`], with each group in one fold.
    pub fn stratified_groups(classes: &[usize], groups: &Groups, count: usize, seed: u64) -> Self {
        let mut order: Vec<usize> = (0..classes.len()).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        order.sort_by_key(|&sample| classes[sample]);
        Self::deal(order, groups, count)
    }

    /// Deals samples at random.
    pub fn random(samples: usize, count: usize, seed: u64) -> Self {
        Self::stratified(&vec![0; samples], count, seed)
    }

    /// The fold that `sample` is in.
    pub fn of(&self, sample: usize) -> usize {
        self.fold_of[sample]
    }

    /// Holds out `fold`.
    pub fn split(&self, fold: usize) -> Split {
        self.split_sparing(fold, |_| false)
    }

    /// Holds out `fold`, but for the samples that training cannot do without.
    pub fn split_sparing(&self, fold: usize, is_needed: impl Fn(usize) -> bool) -> Split {
        let is_held_out = |&sample: &usize| self.of(sample) == fold && !is_needed(sample);
        let (test, train) = (0..self.fold_of.len()).partition(is_held_out);
        Split { train, test }
    }
}

/// How many of `count` folds over `rows` it takes to hold out `enough` rows. Large sets need only one or two.
pub fn folds_to_run(count: usize, rows: usize, enough: usize) -> usize {
    (count * enough).div_ceil(rows).min(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stratified_folds_share_out_each_class() {
        let classes: Vec<usize> = (0..30).map(|i| usize::from(i >= 24)).collect();
        let folds = Folds::stratified(&classes, 3, 7);
        for fold in 0..3 {
            let Split { train, test } = folds.split(fold);
            assert_eq!(train.len(), 20);
            assert_eq!(test.iter().filter(|&&i| classes[i] == 1).count(), 2);
        }
    }

    #[test]
    fn a_needed_sample_is_never_held_out() {
        let folds = Folds::deal([3, 2, 1, 0], &Groups::singletons(4), 2);
        assert_eq!(folds.split(0), Split { train: vec![0, 2], test: vec![1, 3] });
        assert_eq!(folds.split_sparing(0, |sample| sample == 3), Split { train: vec![0, 2, 3], test: vec![1] });
    }

    #[test]
    fn a_group_stays_in_one_fold_and_the_folds_stay_even() {
        let groups = Groups { first: vec![0, 0, 0, 3, 4, 5] };
        let folds = Folds::deal(0..6, &groups, 2);
        assert_eq!(folds.split(0), Split { train: vec![3, 4, 5], test: vec![0, 1, 2] });
    }

    #[test]
    fn large_sets_run_fewer_folds() {
        assert_eq!([100, 5000, 1_000_000].map(|rows| folds_to_run(5, rows, 3000)), [5, 3, 1]);
    }
}
