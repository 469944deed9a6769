//! Training on some of the rows, and scoring the others.

use super::calibrate::HeldOut;
use super::fit::fit_classes;
use super::neighbours::{self, Neighbourhood};
use super::text;
use crate::methods::{ClassifierParams, Data, Path, score_rows};
use crate::orbits::Copies;
use crate::rows::{Subset, gather, thin_each_class};
use crate::select::{self, Folds, Groups, Split};
use crate::{Monitor, Result, Stage};
use rayon::prelude::*;

const FOLDS: usize = 5;
/// Candidates are compared on as many folds as it takes to hold out this many rows.
const ROWS_TO_COMPARE: usize = 1400;
/// Thresholds come from those, and from as many more as it takes to hold out this many rows of the smallest class.
const CLASS_ROWS_FOR_THRESHOLDS: usize = 75;
/// Sparse text gets no more folds than hold out so many rows, and so many of the smallest class.
const ROWS_OF_TEXT: usize = 1000;
const CLASS_ROWS_OF_TEXT: usize = 24;

// Candidates are told apart long before their solvers converge. Joint training is the slower, and stops the sooner.
const QUICK_TOLERANCE: f64 = 0.03;
const QUICK_PASSES: usize = 300;
const QUICK_JOINT_TOLERANCE: f64 = 0.1;
const QUICK_JOINT_PASSES: usize = 50;

/// The rows under one scaling, dealt to folds.
pub struct Trials<'a> {
    pub data: Data<'a>,
    /// How many rows each stands for.
    pub counts: &'a [f32],
    /// The rows that are held out together.
    pub groups: &'a Groups,
    /// Whether each row is only ever held out.
    pub outliers: &'a [bool],
    pub seed: u64,
    pub monitor: Monitor<'a>,
}

impl Trials<'_> {
    fn class_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.data.ids.iter().max().map_or(0, |id| id + 1)];
        for &id in self.data.ids {
            sizes[id] += 1;
        }
        sizes
    }

    /// How many folds candidates are compared on.
    pub fn folds_to_compare(&self) -> usize {
        select::folds_to_run(FOLDS, self.data.ids.len(), ROWS_TO_COMPARE).min(self.most_folds())
    }

    /// How many folds the thresholds come from. There are at least as many.
    pub fn folds_for_thresholds(&self) -> usize {
        let sizes = self.class_sizes();
        let for_class = |&class: &usize| select::folds_to_run(FOLDS, sizes[class], CLASS_ROWS_FOR_THRESHOLDS);
        self.data.classes.iter().map(for_class).fold(self.folds_to_compare(), usize::max).min(self.most_folds())
    }

    /// Each fold of text costs a fit for each of its many classes, which share much of their thresholds anyway.
    fn most_folds(&self) -> usize {
        if !text::are_like_text(self.data.rows) {
            return FOLDS;
        }
        let smallest = self.data.class_rows().into_iter().min().unwrap_or(1);
        let for_each_class = select::folds_to_run(FOLDS, smallest, CLASS_ROWS_OF_TEXT);
        for_each_class.max(select::folds_to_run(FOLDS, self.data.ids.len(), ROWS_OF_TEXT))
    }

    /// These `folds`, each training on at most about `max_rows`.
    pub fn splits(&self, folds: std::ops::Range<usize>, max_rows: usize) -> Vec<Split> {
        let ids = self.data.ids;
        let sizes = self.class_sizes();
        let dealt = Folds::stratified_groups(ids, self.groups, FOLDS, self.seed);
        let split = |fold: usize| {
            let is_alone_in_its_class = |i: usize| sizes[ids[i]] == 1;
            let Split { mut train, test } = dealt.split_sparing(fold, is_alone_in_its_class);
            train.retain(|&i| !self.outliers[i]);
            Split { train: thin_each_class(train, ids, max_rows), test }
        };
        folds.map(split).collect()
    }

    fn quick(&self, params: &ClassifierParams) -> ClassifierParams {
        let is_joint = self.data.costs.is_some();
        ClassifierParams {
            tolerance: params.tolerance.max(if is_joint { QUICK_JOINT_TOLERANCE } else { QUICK_TOLERANCE }),
            max_passes: params.max_passes.min(if is_joint { QUICK_JOINT_PASSES } else { QUICK_PASSES }),
            ..params.clone()
        }
    }

    /// Held-out scores for each of `cs`, without what neighbours take off them.
    pub fn hold_out(&self, params: &ClassifierParams, cs: &[f64], splits: &[Split]) -> Result<Vec<HeldOut>> {
        let data = self.data;
        let quick = self.quick(params);
        let progress = self.monitor.begin(Stage::trying(params.describe()), splits.len() * data.classes.len());
        // For each class, the scores of each test row under each C.
        let run = |split: &Split| {
            let test_rows = Subset::new(data.rows, &split.test);
            let score = |path: Path| {
                score_rows(path.iter().map(|fitted| &fitted.scorer), &Copies::in_turn(&test_rows), &[], self.monitor)
            };
            let fit = |training: Data<'_>| fit_classes(training, &quick, cs, &progress, self.monitor, score);
            Ok(with_rows(data, &split.train, fit)?.by_class)
        };
        let by_fold: Vec<Vec<Vec<f32>>> = splits.par_iter().map(run).collect::<Result<_>>()?;

        let tested: Vec<usize> = splits.iter().flat_map(|split| &split.test).copied().collect();
        let has_negatives = data.has_negatives();
        let held_out_at = |step: usize| {
            let mut scores = Vec::with_capacity(tested.len() * data.classes.len());
            for (split, by_class) in splits.iter().zip(&by_fold) {
                for row in 0..split.test.len() {
                    scores.extend(by_class.iter().map(|class| class[row * cs.len() + step]));
                }
            }
            HeldOut {
                classes: data.classes.len(),
                scores,
                truth: tested.iter().map(|&i| data.class_of(i)).collect(),
                counts: gather(self.counts, &tested),
                weights: tested
                    .iter()
                    .map(|&i| if self.outliers[i] && has_negatives { 0.0 } else { data.weights[i] })
                    .collect(),
            }
        };
        Ok((0..cs.len()).map(held_out_at).collect())
    }

    /// What neighbours of weight 1 take off those scores, as they would if no rows were held out.
    pub fn neighbour_costs(&self, neighbourhood: Neighbourhood, splits: &[Split]) -> Result<Vec<f32>> {
        let mut costs = Vec::new();
        for split in splits {
            let of_classes = |training: Data<'_>| {
                training.classes.par_iter().map(|&class| neighbourhood.of_class(&training, class, 1.0)).collect()
            };
            let classes: Vec<_> = with_rows(self.data, &split.train, of_classes);
            let classes = Vec::from_iter(classes.iter().map(Some));
            costs.extend(neighbours::costs(&classes, &Subset::new(self.data.rows, &split.test), &[], self.monitor)?);
        }
        let gain = neighbourhood.gain_from_all_rows(1.0 - 1.0 / FOLDS as f32);
        Ok(costs.into_iter().map(|cost| (cost - gain).max(0.0)).collect())
    }

    /// For each of `cs`, one minus the mean AP where each fold's training lacks a class, which stands in for the
    /// classes that nobody has seen.
    pub fn errors_with_a_class_hidden(
        &self,
        params: &ClassifierParams,
        cs: &[f64],
        splits: &[Split],
    ) -> Result<Vec<f64>> {
        let mut errors = vec![0.0; cs.len()];
        for (fold, split) in splits.iter().enumerate() {
            let mut classes = self.data.classes.to_vec();
            let hidden = classes.remove(fold % classes.len());
            let train = split.train.iter().copied().filter(|&i| self.data.ids[i] != hidden).collect();
            let trials = Trials { data: Data { classes: &classes, ..self.data }, ..*self };
            let path = trials.hold_out(params, cs, &[Split { train, test: split.test.clone() }])?;
            for (error, held_out) in errors.iter_mut().zip(path) {
                *error += (1.0 - held_out.mean_average_precision()) / splits.len() as f64;
            }
        }
        Ok(errors)
    }
}

/// Does `work` on the `picks` of `data`.
pub fn with_rows<T>(data: Data<'_>, picks: &[usize], work: impl FnOnce(Data<'_>) -> T) -> T {
    let rows = Subset::new(data.rows, picks);
    let ids = gather(data.ids, picks);
    let weights = gather(data.weights, picks);
    work(Data { rows: &rows, ids: &ids, weights: &weights, ..data })
}
