//! Training a [`Discriminant`]: held-out rows settle the number of trees, and what each part weighs.

use super::bins::Bins;
use super::boosting::Booster;
use super::forest::Forest;
use super::ranks::Ranks;
use super::sample::Sample;
use super::space_training;
use super::stacking::{Part, Stack, Truth};
use super::vertices::Vertices;
use super::{Discriminant, LearnedCones, map_dense_blocks};
use crate::rows::{Subset, gather, thin_each_class};
use crate::select::{self, Folds, Groups, Split};
use crate::{Monitor, Result, Rows, Stage, kernels, stats};
use rayon::prelude::*;

const FOLDS: usize = 5;
/// As many folds are run as it takes to hold out this many rows.
const ROWS_TO_HOLD_OUT: usize = 3000;
/// A large table is dealt to more folds, of about this many rows.
const MAX_FOLD_ROWS: usize = 10_000;
/// A model that lacks only one fold of so many is not trained again.
const FOLDS_TO_SPARE_ONE: usize = 10;
/// More rows than this hardly improve the learned cones.
const MAX_ROWS_FOR_CONES: usize = 100_000;

/// The held-out loss is measured after every so many trees. The first so many also guess the columns' relevance.
const TREES_PER_CHECK: usize = 20;
/// A forest has at most so many trees, and about so many values (16 MB) in its leaves.
const MAX_TREES: usize = 1000;
const MAX_LEAF_VALUES: usize = 1 << 22;
/// Boosting stops after this many trees that have not together saved a share of the loss, and an amount of it.
const PATIENCE: usize = 2 * TREES_PER_CHECK;
const MIN_SHARE_SAVED: f64 = 0.002;
const MIN_AMOUNT_SAVED: f64 = 0.0005;
/// A part that would weigh less is left out.
const MIN_WEIGHT: f64 = 0.02;

/// What all folds share.
struct Setup<'a> {
    bins: Bins,
    ranks: Ranks,
    log_priors: Vec<f32>,
    seed: u64,
    monitor: Monitor<'a>,
}

/// The parts that were trained on some of the rows.
struct Member {
    cones: LearnedCones,
    forest: Forest,
    /// Each column's share of the points' variance, and of the trees' gains.
    shares: [Vec<f32>; 2],
}

/// A member whose forest is still growing.
struct Growing<'a> {
    cones: LearnedCones,
    variances: Vec<f32>,
    booster: Booster<'a>,
}

impl Setup<'_> {
    fn start<'a>(&'a self, sample: &'a Sample<'a>, held_out: &dyn Rows, number: usize) -> Result<Growing<'a>> {
        let seed = self.seed.wrapping_add(number as u64);
        let mut booster = Booster::new(sample, &self.bins, held_out, &self.log_priors, seed);
        booster.add_trees(TREES_PER_CHECK, self.monitor)?;
        let some = sample.subset(&thin_each_class(Vec::from_iter(0..sample.len()), &sample.truth, MAX_ROWS_FOR_CONES));
        let relevance = booster.gains(TREES_PER_CHECK);
        let (space, variances) = space_training::learn(&some, &self.ranks, &relevance, seed, self.monitor)?;
        let points = map_dense_blocks(&some.rows, self.monitor, |block| space.embed(block))?;
        Ok(Growing { cones: LearnedCones { vertices: Vertices::fit(&points, &some), space }, variances, booster })
    }
}

impl Growing<'_> {
    fn with_trees(self, trees: usize) -> Member {
        let shares = [self.variances, self.booster.gains(trees)].map(stats::shares);
        Member { cones: self.cones, forest: self.booster.into_forest(trees), shares }
    }
}

/// What held-out rows have settled.
pub(crate) struct Trial<'a> {
    sample: &'a Sample<'a>,
    setup: Setup<'a>,
    /// The folds' members, if they are good enough to keep.
    members: Option<Vec<Member>>,
    trees: usize,
    /// Of the priors, the cones and the trees.
    weights: Vec<f64>,
    /// The positions of the held-out rows.
    pub tested: Vec<usize>,
    /// Their logits.
    pub logits: Vec<f32>,
}

impl<'a> Trial<'a> {
    /// The rows of each of the `groups` are held out together. Some class must have two rows.
    pub fn run(sample: &'a Sample<'a>, groups: &Groups, seed: u64, monitor: Monitor<'a>) -> Result<Self> {
        let sorted = sample.sorted_columns();
        let bins = Bins::new(&sorted, sample);
        let setup = Setup { bins, ranks: Ranks::new(&sorted), log_priors: sample.log_priors(), seed, monitor };
        let folds = FOLDS.max(sample.len() / MAX_FOLD_ROWS);
        let splits = splits(sample, groups, folds, seed);
        let progress = monitor.begin(Stage::trying("a learned space, and trees"), splits.len() + 1);

        let trainings = Vec::from_iter(splits.iter().map(|split| sample.subset(&split.train)));
        let start = |(fold, training)| {
            let Split { test, .. } = &splits[fold];
            let held_out = Subset::new(&sample.rows, test);
            let growing = setup.start(training, &held_out, fold)?;
            let logits = map_dense_blocks(&held_out, monitor, |block| growing.cones.logits(block))?;
            progress.step()?;
            Ok((growing, logits))
        };
        let started: Vec<_> = trainings.par_iter().enumerate().map(start).collect::<Result<_>>()?;
        let (mut growing, of_cones): (Vec<_>, Vec<_>) = started.into_iter().unzip();

        let tested = Vec::from_iter(splits.iter().flat_map(|split| &split.test).copied());
        let truth = Truth {
            classes: sample.classes,
            truth: gather(&sample.truth, &tested),
            weights: gather(&sample.weights, &tested),
        };
        let of_priors = setup.log_priors.repeat(tested.len());
        let (trees, Stack { weights, logits, .. }) =
            boost(&mut growing, &truth, [&of_priors, &of_cones.concat()], monitor)?;
        progress.step()?;
        let are_kept = splits.len() == FOLDS || folds >= FOLDS_TO_SPARE_ONE;
        let members = Vec::from_iter(growing.into_iter().map(|growing| growing.with_trees(trees)));
        Ok(Self { sample, setup, members: are_kept.then_some(members), trees, weights, tested, logits })
    }

    /// The discriminant, and each column's share in it. It is the mean of the folds' members where those together saw
    /// nearly all the rows (Breiman, "Bagging predictors", 1996), and else is trained again.
    pub fn finish(mut self) -> Result<(Discriminant, Vec<f32>)> {
        let members = match self.members.take() {
            Some(members) => members,
            None => vec![self.member_of_all_rows()?],
        };
        let [of_priors, of_cones, of_trees] = [0, 1, 2].map(|part| self.weights[part] as f32);
        let share = 1.0 / members.len() as f32;
        let mut importances = vec![0.0; self.sample.rows.width()];
        let mut discriminant = Discriminant {
            biases: self.setup.log_priors.iter().map(|prior| prior * (of_priors + of_trees)).collect(),
            cones: Vec::new(),
            cones_weight: share * of_cones,
            forests: Vec::new(),
        };
        for Member { cones, mut forest, shares } in members {
            forest.leaves.iter_mut().for_each(|leaf| *leaf *= share * of_trees);
            discriminant.cones.extend((of_cones > 0.0).then_some(cones));
            discriminant.forests.extend((of_trees > 0.0).then_some(forest));
            kernels::add(&shares[0], of_cones, &mut importances);
            kernels::add(&shares[1], of_trees, &mut importances);
        }
        Ok((discriminant, stats::shares(importances)))
    }

    fn member_of_all_rows(&self) -> Result<Member> {
        let monitor = self.setup.monitor;
        let progress = monitor.begin(Stage::training("a learned space, and trees"), self.trees / TREES_PER_CHECK);
        let mut growing = self.setup.start(self.sample, &Subset::new(&self.sample.rows, Vec::new()), 0)?;
        progress.step()?;
        for _ in 1..self.trees / TREES_PER_CHECK {
            growing.booster.add_trees(TREES_PER_CHECK, monitor)?;
            progress.step()?;
        }
        Ok(growing.with_trees(self.trees))
    }
}

/// Enough of so many `folds`. A class's only row is never held out.
fn splits(sample: &Sample<'_>, groups: &Groups, folds: usize, seed: u64) -> Vec<Split> {
    let sizes = Vec::from_iter(sample.by_class().iter().map(Vec::len));
    let dealt = Folds::stratified_groups(&sample.truth, groups, folds, seed);
    let split = |fold| dealt.split_sparing(fold, |i| sizes[sample.truth[i]] == 1);
    (0..select::folds_to_run(folds, sample.len(), ROWS_TO_HOLD_OUT)).map(split).collect()
}

/// Adds trees to every fold for as long as they help the stack of priors, cones and trees. Gives the best number of
/// them, and its stack.
fn boost(
    folds: &mut [Growing<'_>],
    truth: &Truth,
    [of_priors, of_cones]: [&[f32]; 2],
    monitor: Monitor<'_>,
) -> Result<(usize, Stack)> {
    let stack_of = |folds: &[Growing<'_>], start: &[f64]| {
        let of_trees = Vec::from_iter(folds.iter().flat_map(|fold| fold.booster.held_out_logits()).copied());
        let of_model = |logits| Part { logits, usual: 0.5, least: MIN_WEIGHT };
        let priors = Part { logits: of_priors, usual: 0.0, least: f64::MIN };
        truth.stack(&[priors, of_model(of_cones), of_model(&of_trees)], start)
    };
    let most = MAX_TREES.min(MAX_LEAF_VALUES / folds[0].booster.values_per_tree());
    let mut trees = TREES_PER_CHECK;
    let mut best = (trees, stack_of(folds, &[0.0, 0.5, 0.5]));
    let mut last_saving = (trees, best.1.loss);
    while trees < most.min(last_saving.0 + PATIENCE) {
        folds.par_iter_mut().try_for_each(|fold| fold.booster.add_trees(TREES_PER_CHECK, monitor))?;
        trees += TREES_PER_CHECK;
        let stack = stack_of(folds, &best.1.weights);
        if stack.loss < last_saving.1 * (1.0 - MIN_SHARE_SAVED) - MIN_AMOUNT_SAVED {
            last_saving = (trees, stack.loss);
        }
        if stack.loss < best.1.loss {
            best = (trees, stack);
        }
    }
    Ok(best)
}
