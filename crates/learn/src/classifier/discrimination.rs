//! Whether a classifier gets a [`Discriminant`], and how its logits become scores.
//!
//! The cones alone decide whether a row is accepted: its best score stays theirs. The discriminant decides which class
//! gets that score, and how far behind the others are.

use super::calibrate::HeldOut;
use super::selection::Selection;
use super::{Classifier, text};
use crate::discriminant::{Discriminant, Sample, Trial};
use crate::methods::{ClassifierParams, Data, Method, NARROW};
use crate::rows::{Subset, gather, thin_each_class};
use crate::select::{self, Groups};
use crate::{Monitor, Result, Rows, Scale, kernels, require, stats};
use std::collections::{BTreeMap, BTreeSet};

/// A discriminant reads dense rows, of at most this many features.
const MAX_WIDTH: usize = 4096;
/// Fewer rows than this, of classes that have several, are not enough to learn one from.
const MIN_ROWS: usize = 30;
/// Wide rows need none where the cones make less than this share of the mistakes of always giving the largest class.
const SHARE_OF_MISTAKES_TO_SKIP: f64 = 0.05;
/// Embeddings have a learned space already.
const SHARE_TO_SKIP_FOR_EMBEDDINGS: f64 = 0.2;
/// No row weighs less than this share of the mean.
const MIN_WEIGHT: f32 = 1e-6;
/// Boosting holds a logit for each row and class, and gets no more rows than make this many (256 MB).
const MAX_LOGITS: usize = 1 << 26;
/// Rows repeat by nature if they come so many times on average, and no column has more than so many values.
const MIN_REPEATS: usize = 2;
const MAX_DISCRETE_VALUES: usize = 10;
/// They are then repeated for it too, up to about this many in all.
const MAX_REPEATED_ROWS: f64 = 20_000.0;

/// The cones overrule the discriminant where they give its class less than about e to minus this of the best one's odds.
const LOGITS_WITHIN_REACH: f32 = 12.0;

/// A row's best score is raised to this, so that single precision can still show which class has it.
pub const MIN_BEST_SCORE: f32 = -1000.0;

/// A discriminant among some of a classifier's classes.
#[derive(Clone, Debug)]
pub struct Discrimination {
    /// Their names, in the order of its logits.
    pub classes: Vec<String>,
    /// The discriminant.
    pub discriminant: Discriminant,
    /// The score that a unit of its logits is worth.
    pub temperature: f32,
}

/// A discriminant that did better than the cones.
pub(super) struct Learned {
    pub discriminant: Discriminant,
    pub importances: Vec<f32>,
    pub held_out_accuracy: Option<f64>,
}

/// Whether cones with these settled `params` and `held_out` scores leave anything for a discriminant to gain.
pub(super) fn is_worth_trying(params: &ClassifierParams, held_out: &HeldOut, width: usize) -> bool {
    let mistakes = 1.0 - held_out.accuracy().unwrap_or(0.0);
    let share = if params.scale == Scale::Unit { SHARE_TO_SKIP_FOR_EMBEDDINGS } else { SHARE_OF_MISTAKES_TO_SKIP };
    mistakes > if width <= NARROW { 0.0 } else { share * held_out.mistakes_of_guessing() }
}

/// The rows that a discriminant may learn from.
pub(super) struct Offer<'a> {
    /// Unscaled, and with the weights of their classes.
    data: Data<'a>,
    /// How many rows each stands for.
    counts: &'a [f32],
    /// Whether equal rows are no copies of one another. New rows then repeat them too.
    repeats_by_nature: bool,
    seed: u64,
}

/// Whether every column has so few values that equal rows come about by chance.
fn are_discrete(rows: &dyn Rows) -> bool {
    let mut seen = BTreeMap::<usize, BTreeSet<u32>>::new();
    let mut scratch = Vec::new();
    (0..rows.len()).all(|i| {
        rows.row(i, &mut scratch).entries().all(|(column, value)| {
            let values = seen.entry(column).or_default();
            values.insert(value.to_bits());
            values.len() <= MAX_DISCRETE_VALUES
        })
    })
}

impl<'a> Offer<'a> {
    /// Of the `data` that a `selection` gave.
    pub fn new(data: Data<'a>, selection: &'a Selection, seed: u64) -> Self {
        let repeat_often = selection.given >= MIN_REPEATS * selection.picks.len();
        let repeats_by_nature = selection.is_contested() || (repeat_often && are_discrete(data.rows));
        Self { data, counts: &selection.counts, repeats_by_nature, seed }
    }

    /// Whether a discriminant can be learned, and `params` allow one.
    pub fn suits(&self, params: &ClassifierParams) -> Result<bool> {
        let width = self.data.rows.width();
        let is_asked = params.discriminant == Some(true);
        require!(
            !is_asked || width <= MAX_WIDTH,
            Setting,
            "a discriminant takes at most {MAX_WIDTH} features, and there are {width}"
        );
        let is_table = width <= MAX_WIDTH && !text::are_like_text(self.data.rows);
        let is_wanted =
            params.discriminant.unwrap_or(is_table && params.leaves_cones_open() && params.method() == Method::Cone);
        if !is_wanted || self.data.classes.len() < 2 {
            return Ok(false);
        }
        let mut sizes = vec![0; self.data.classes.len()];
        self.picks().0.into_iter().filter_map(|i| self.data.class_of(i)).for_each(|class| sizes[class] += 1);
        Ok(sizes.into_iter().filter(|&rows| rows > 1).sum::<usize>() >= MIN_ROWS)
    }

    /// A discriminant, if its held-out log loss is under `loss_to_beat`.
    ///
    /// It learns without the weights of the classes, whose logarithms are then added to its logits (Menon and others,
    /// "Long-tail learning via logit adjustment", 2021).
    pub fn learn(&self, loss_to_beat: f64, monitor: Monitor<'_>) -> Result<Option<Learned>> {
        let (picks, mut weights) = self.picks();
        let mean_weight = (stats::total(&weights) / weights.len() as f64) as f32;
        weights.iter_mut().for_each(|weight| *weight = (*weight / mean_weight).max(MIN_WEIGHT));
        let truth = Vec::from_iter(picks.iter().filter_map(|&i| self.data.class_of(i)));
        let classes = self.data.classes.len();
        let mut class_weights = vec![1.0; classes];
        for (&i, &class) in picks.iter().zip(&truth) {
            class_weights[class] = self.data.weights[i] / self.counts[i];
        }
        let shifts = Vec::from_iter(class_weights.iter().map(|weight| weight.ln()));

        let rows = Subset::new(self.data.rows, picks);
        let groups =
            if self.repeats_by_nature { Groups::singletons(truth.len()) } else { select::near_copies(&rows, &truth) };
        let sample = Sample { rows, truth, weights, classes };
        let trial = Trial::run(&sample, &groups, self.seed, monitor)?;
        let counts = gather(&sample.weights, &trial.tested);
        let truth = gather(&sample.truth, &trial.tested);
        let weights = counts.iter().zip(&truth).map(|(count, &class)| count * class_weights[class]).collect();
        let truth = truth.into_iter().map(Some).collect();
        let mut held_out = HeldOut { classes, scores: trial.logits.clone(), truth, counts, weights };
        held_out.add(&shifts);
        if held_out.log_loss(1.0) >= loss_to_beat {
            return Ok(None);
        }
        let (mut discriminant, importances) = trial.finish()?;
        kernels::add(&shifts, 1.0, &mut discriminant.biases);
        Ok(Some(Learned { discriminant, importances, held_out_accuracy: held_out.accuracy() }))
    }

    /// The rows of the classes, and their weights. Where rows repeat by nature, each is shared out among copies,
    /// which fall in different folds.
    fn picks(&self) -> (Vec<usize>, Vec<f32>) {
        let counts = self.counts;
        let copies_per_count =
            if self.repeats_by_nature { (MAX_REPEATED_ROWS / stats::total(counts)).min(1.0) as f32 } else { 0.0 };
        let copies_of = |i: usize| {
            let copies = (counts[i] * copies_per_count).round().max(1.0);
            std::iter::repeat_n((i, counts[i] / copies), copies as usize)
        };
        let known = Vec::from_iter((0..counts.len()).filter(|&i| self.data.class_of(i).is_some()));
        let mut picks = thin_each_class(known, self.data.ids, MAX_LOGITS / self.data.classes.len());
        picks.sort_unstable();
        picks.into_iter().flat_map(copies_of).unzip()
    }
}

impl Discrimination {
    /// Its classes' positions in the `model`, leaving out any that it lacks.
    pub(super) fn members(&self, model: &Classifier) -> Vec<usize> {
        model.positions_of(&self.classes)
    }

    pub(super) fn fits(&self, model: &Classifier) -> bool {
        let count = self.classes.len();
        let is_whole = count > 0 && self.discriminant.biases.len() == count && self.discriminant.fits(model.width);
        is_whole && self.members(model).len() == count && self.temperature > 0.0
    }

    /// For a row that scores above minus this, a class whose cones are further behind the best loses the excess. Ranks
    /// hide a gap in the values, and a rare class may lie beyond one.
    pub fn reach(&self) -> f32 {
        LOGITS_WITHIN_REACH * self.temperature
    }

    /// Gives the best of its classes' `scores` to the likeliest of them, and puts the others behind by their logits.
    pub(super) fn share_out(
        &self,
        model: &Classifier,
        rows: &dyn Rows,
        scores: &mut [f32],
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let members = self.members(model);
        let reach = self.reach();
        let mut logits = self.discriminant.logits(rows, monitor)?;
        for (scores, logits) in scores.chunks_mut(model.classes.len()).zip(logits.chunks_mut(members.len())) {
            let best = members.iter().map(|&class| scores[class]).fold(MIN_BEST_SCORE, f32::max);
            if best > -reach {
                for (&class, logit) in members.iter().zip(&mut *logits) {
                    *logit -= (best - scores[class] - reach).clamp(0.0, -MIN_BEST_SCORE) / self.temperature;
                }
            }
            let highest = logits[stats::argmax(logits)];
            for (&class, logit) in members.iter().zip(&*logits) {
                scores[class] = best + self.temperature * (logit - highest);
            }
        }
        Ok(())
    }
}
