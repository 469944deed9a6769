//! Tagging sequences: each row gets a tag, and neighbouring tags score too.

use super::chain::{self, Chain};
use super::emissions::Emissions;
use super::solver::{Effort, Solver};
use crate::methods::{ClassifierParams, Data, Method, Scorer, affordable_cones, score_rows, spread_of_classes};
use crate::rows::{MAX_WIDTH, Subset, gather};
use crate::scaling::{self, Scale, Scaling};
use crate::select::{self, Best, Folds, Margin, Split, Trial};
use crate::solver::Report;
use crate::{Error, Labels, Monitor, Result, Rows, Stage, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;

/// The most tags: the links grow with their square.
const MAX_TAGS: usize = 2000;
/// Scores are held above this, so that a sum along a sequence cannot overflow.
const MIN_SCORE: f32 = -1e20;

const FOLDS: usize = 5;
/// Folds stop being added once this many rows are held out.
const MIN_HELD_OUT_ROWS: usize = 2000;
/// Values of C, in units of one over the rows' spread.
const C_STEPS: [f64; 4] = [0.3, 1.0, 3.0, 10.0];
/// The unit for cones, whose lift has a fixed scale.
const C_UNIT_OF_CONES: f64 = 0.3;
const CONE_COUNTS: [usize; 4] = [1, 2, 4, 8];
/// Sparse rows that are wider hold words, which linear emissions serve as well and far faster.
const MAX_SPARSE_WIDTH_FOR_CONES: usize = 5000;
/// The gain in accuracy that justifies a higher C, and slower emissions.
const GAIN_FOR_C: Margin = Margin::amount(0.001);
const GAIN_FOR_EMISSIONS: Margin = Margin::amount(0.002);
/// Candidates are told apart long before their solvers converge.
const QUICK_TOLERANCE: f64 = 0.1;
const QUICK_PASSES: usize = 50;

/// How to train a [`Tagger`]. What is left as `None` or `Auto` is chosen from the training sequences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TaggerParams {
    /// The emissions: `svm` (linear), `cone`, `epcc`, `pcc`, `ellipsoid` or `additive`. The choice is between the first
    /// two.
    pub method: Option<Method>,
    /// The cost of the sum of the sequences' slacks.
    pub c: Option<f64>,
    /// The most cones per tag, for `cone`.
    pub cones: Option<usize>,
    /// Scaling of the columns.
    pub scale: Scale,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the sequences.
    pub max_passes: usize,
    /// Seeds folds, clustering and the solver.
    pub seed: u64,
}

impl Default for TaggerParams {
    fn default() -> Self {
        Self { method: None, c: None, cones: None, scale: Scale::Auto, tolerance: 0.01, max_passes: 500, seed: 0 }
    }
}

/// A trained chain. [`TaggerParams::fit`] makes one.
#[derive(Clone, Debug)]
pub struct Tagger(TaggerParts);

/// The fields of a [`Tagger`], for saving it.
#[derive(Clone, Debug)]
pub struct TaggerParts {
    /// The settings that it was trained with.
    pub params: TaggerParams,
    /// The number of features.
    pub width: usize,
    /// What each column is multiplied by; empty without scaling.
    pub factors: Vec<f32>,
    /// The tags, in sorted order.
    pub tags: Vec<String>,
    /// Each tag's emission score.
    pub scorers: Vec<Scorer>,
    /// The transition scores.
    pub links: Vec<f32>,
    /// How the solver ended.
    pub report: Report,
    /// The share of rows tagged rightly on the folds that chose the settings.
    pub held_out_accuracy: Option<f64>,
}

/// The rows of each sequence.
fn spans(lengths: &[usize], rows: usize) -> Result<Vec<Range<usize>>> {
    let total = lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length));
    require!(
        total == rows && !lengths.contains(&0),
        Data,
        "the sequences' lengths must be positive and add up to the {rows} rows, not to {total}"
    );
    let mut spans = Vec::with_capacity(lengths.len());
    let mut start = 0;
    for length in lengths {
        spans.push(start..start + length);
        start += length;
    }
    Ok(spans)
}

/// The best tag for each row, given each row's score for each of `k` tags.
fn decode(mut scores: Vec<f32>, links: &[f32], k: usize, sequences: &[Range<usize>]) -> Vec<usize> {
    for score in &mut scores {
        *score = score.max(MIN_SCORE);
    }
    let best_tags = |span: &Range<usize>| chain::viterbi(&scores[span.start * k..span.end * k], links, k);
    sequences.par_iter().flat_map_iter(best_tags).collect()
}

/// What a fit with one value of C leaves.
struct FittedChain {
    scorers: Vec<Scorer>,
    links: Vec<f32>,
    report: Report,
}

/// Some whole sequences of a table.
struct Corpus<'a> {
    rows: Subset<'a>,
    ids: Vec<usize>,
    sequences: Vec<Range<usize>>,
}

impl<'a> Corpus<'a> {
    fn new(rows: &'a dyn Rows, ids: &[usize], chosen: Vec<Range<usize>>) -> Result<Self> {
        let lengths: Vec<usize> = chosen.iter().map(Range::len).collect();
        let picks: Vec<usize> = chosen.into_iter().flatten().collect();
        Ok(Self { sequences: spans(&lengths, picks.len())?, ids: gather(ids, &picks), rows: Subset::new(rows, picks) })
    }

    /// The sequences with these numbers.
    fn only(&self, picks: &[usize]) -> Result<Corpus<'_>> {
        Corpus::new(&self.rows, &self.ids, gather(&self.sequences, picks))
    }

    fn classes(&self) -> Vec<usize> {
        BTreeSet::from_iter(self.ids.iter().copied()).into_iter().collect()
    }

    fn fit(&self, params: &TaggerParams, cs: &[f64], monitor: Monitor<'_>) -> Result<Vec<FittedChain>> {
        let weights = vec![1.0; self.ids.len()];
        let classes = self.classes();
        let data = Data { rows: &self.rows, ids: &self.ids, weights: &weights, classes: &classes, costs: None };
        let emissions = Emissions::new(data, &params.emissions(), monitor)?;
        let chain = Chain::new(&emissions, &self.sequences);
        let effort = Effort::new(self.sequences.len(), params.tolerance, params.max_passes);
        let mut solver = Solver::new(&chain, params.seed);
        let fit = |&c: &f64| {
            let outcome = solver.solve(|_| c, effort, Stage::training("the chain"), monitor)?;
            let links = outcome.weights[emissions.prior().len()..].to_vec();
            Ok(FittedChain { scorers: emissions.scorers(&outcome.weights), links, report: outcome.report })
        };
        cs.iter().map(fit).collect()
    }

    /// How many rows `chain`, which was fitted to these `classes`, tags rightly.
    fn rows_right(&self, chain: &FittedChain, classes: &[usize], monitor: Monitor<'_>) -> Result<usize> {
        let scores = score_rows(&chain.scorers, &self.rows, &[], monitor)?;
        let tags = decode(scores, &chain.links, classes.len(), &self.sequences);
        Ok(tags.into_iter().zip(&self.ids).filter(|&(tag, &id)| classes[tag] == id).count())
    }
}

/// The lengths of the runs of rows that have one of these `ids`. No id may come again after another.
pub fn sequence_lengths(ids: &[u64]) -> Result<Vec<usize>> {
    let mut seen = std::collections::HashSet::new();
    let mut lengths = Vec::new();
    for run in ids.chunk_by(|a, b| a == b) {
        require!(
            seen.insert(run[0]),
            Data,
            "row {}: its qid has come before; a sequence's rows must lie together",
            lengths.iter().sum::<usize>() + 1
        );
        lengths.push(run.len());
    }
    Ok(lengths)
}

impl TaggerParams {
    fn emissions(&self) -> ClassifierParams {
        ClassifierParams {
            method: self.method,
            c: self.c,
            cones: self.cones,
            tolerance: self.tolerance,
            max_passes: self.max_passes,
            seed: self.seed,
            ..Default::default()
        }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.emissions().method().require_among(&Method::joint(), "a tagger")?;
        self.emissions().check()
    }

    /// Trains on sequences whose rows lie one after another, and have these `lengths`.
    pub fn fit(&self, rows: &dyn Rows, labels: &Labels, lengths: &[usize], monitor: Monitor<'_>) -> Result<Tagger> {
        self.check()?;
        let sequences = spans(lengths, rows.len())?;
        let k = labels.classes().len();
        require!(
            labels.ids().len() == rows.len(),
            Data,
            "there are {} rows but {} tags",
            rows.len(),
            labels.ids().len()
        );
        require!((2..=MAX_TAGS).contains(&k), Data, "a tagger takes from 2 to {MAX_TAGS} different tags, not {k}");
        labels.warn_of_lookalikes(monitor);
        let Scaling { scale, factors, rows } = Scaling::by_rule(rows, self.scale)?;
        let all = Corpus::new(&*rows, labels.ids(), sequences)?;
        let (params, held_out_accuracy) = Self { scale, ..self.clone() }.settle(&all, monitor)?;
        let cs = [params.emissions().settled_c()];
        let FittedChain { scorers, links, report } = all.fit(&params, &cs, monitor)?.swap_remove(0);
        report.warn(monitor);
        Ok(Tagger(TaggerParts {
            params,
            width: rows.width(),
            factors,
            tags: labels.classes().to_vec(),
            scorers,
            links,
            report,
            held_out_accuracy,
        }))
    }

    /// Linear emissions and then ever more cones, as far as the settings and the memory allow.
    fn candidates(&self, all: &Corpus<'_>) -> Vec<Self> {
        let with = |method, cones| Self { method: Some(method), cones, ..self.clone() };
        let holds_words = all.rows.is_sparse() && all.rows.width() > MAX_SPARSE_WIDTH_FOR_CONES;
        let affordable = if holds_words { 0 } else { affordable_cones(all.ids.len(), all.classes().len()) };
        let cones_up_to = |most: usize| {
            let counts = CONE_COUNTS.into_iter().filter(move |&count| count <= most);
            counts.map(|count| with(Method::Cone, Some(count)))
        };
        if self.cones.is_some() {
            return vec![with(Method::Cone, self.cones)];
        }
        match self.method {
            Some(Method::Cone) => cones_up_to(affordable.max(1)).collect(),
            Some(method) => vec![with(method, None)],
            None => [with(Method::Svm, None)].into_iter().chain(cones_up_to(affordable)).collect(),
        }
    }

    fn c_path(&self, all: &Corpus<'_>) -> Vec<f64> {
        let has_cones = self.cones.is_some();
        let unit = if has_cones { C_UNIT_OF_CONES } else { 1.0 / spread_of_classes(&all.rows, &all.ids) };
        select::c_path(self.c, C_STEPS.map(|step| step * unit))
    }

    /// Tries the candidates for as long as that helps on held-out sequences. Also gives the winner's accuracy there.
    fn settle(&self, all: &Corpus<'_>, monitor: Monitor<'_>) -> Result<(Self, Option<f64>)> {
        let mut others = self.candidates(all);
        let first = others.remove(0);
        let is_settled = others.is_empty() && self.c.is_some();
        if is_settled || all.sequences.len() < 2 {
            let c = self.c.unwrap_or_else(|| first.c_path(all)[1]);
            return Ok((Self { c: Some(c), ..first }, None));
        }

        let mut best = Best::new(first.try_path(all, monitor)?);
        for candidate in others {
            let wins = best.challenge(candidate.try_path(all, monitor)?, GAIN_FOR_EMISSIONS);
            if !wins && candidate.cones > Some(1) {
                break;
            }
        }
        let best = best.into_trial();
        Ok((best.candidate, Some(-best.error)))
    }

    /// These settings with their best C. The error is the negated share of held-out rows that are tagged rightly.
    fn try_path(&self, all: &Corpus<'_>, monitor: Monitor<'_>) -> Result<Trial<Self>> {
        let cs = self.c_path(all);
        let folds = Folds::random(all.sequences.len(), FOLDS, self.seed);
        let fold_count = select::folds_to_run(FOLDS, all.ids.len(), MIN_HELD_OUT_ROWS).min(all.sequences.len());
        let progress = monitor.begin(Stage::trying(self.emissions().describe()), fold_count);
        let quick = Self {
            tolerance: self.tolerance.max(QUICK_TOLERANCE),
            max_passes: self.max_passes.min(QUICK_PASSES),
            ..self.clone()
        };
        // The rows tagged rightly under each C, and the rows tested.
        let run = |fold: usize| {
            let Split { train, test } = folds.split(fold);
            let train = all.only(&train)?;
            let test = all.only(&test)?;
            let classes = train.classes();
            let chains = train.fit(&quick, &cs, monitor.muted())?;
            let right = chains.iter().map(|chain| test.rows_right(chain, &classes, monitor)).collect::<Result<_>>()?;
            progress.step()?;
            Ok((right, test.ids.len()))
        };
        let by_fold: Vec<(Vec<usize>, usize)> = (0..fold_count).into_par_iter().map(run).collect::<Result<_>>()?;

        let tested: usize = by_fold.iter().map(|(_, tested)| tested).sum();
        let trial = |step: usize| {
            let right: usize = by_fold.iter().map(|(right, _)| right[step]).sum();
            Trial { candidate: Self { c: Some(cs[step]), ..self.clone() }, error: -(right as f64 / tested as f64) }
        };
        let mut best = Best::new(trial(0));
        for step in 1..cs.len() {
            best.challenge(trial(step), GAIN_FOR_C);
        }
        Ok(best.into_trial())
    }
}

impl Tagger {
    /// The settings it was trained with, including those that were chosen.
    pub fn params(&self) -> &TaggerParams {
        &self.0.params
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// The tags, in sorted order.
    pub fn tags(&self) -> &[String] {
        &self.0.tags
    }

    /// How the solver ended.
    pub fn report(&self) -> Report {
        self.0.report
    }

    /// The share of rows tagged rightly on the folds that chose the settings, if there were any.
    pub fn held_out_accuracy(&self) -> Option<f64> {
        self.0.held_out_accuracy
    }

    /// Each row's position in [`Tagger::tags`], for sequences of these `lengths`.
    pub fn predict(&self, rows: &dyn Rows, lengths: &[usize], monitor: Monitor<'_>) -> Result<Vec<usize>> {
        Error::check_width(self.0.width, rows.width())?;
        let sequences = spans(lengths, rows.len())?;
        let scores = score_rows(&self.0.scorers, rows, &self.0.factors, monitor)?;
        Ok(decode(scores, &self.0.links, self.0.tags.len(), &sequences))
    }
}

impl From<Tagger> for TaggerParts {
    fn from(model: Tagger) -> Self {
        model.0
    }
}

impl TryFrom<TaggerParts> for Tagger {
    type Error = Error;

    /// Checks that the parts fit together, so that using the model cannot panic.
    fn try_from(parts: TaggerParts) -> Result<Self> {
        let TaggerParts { width, factors, tags, scorers, links, .. } = &parts;
        let takes_rows = (1..=MAX_WIDTH).contains(width) && scaling::factors_fit(factors, *width);
        let covers_tags = !tags.is_empty() && scorers.len() == tags.len() && links.len() == chain::links(tags.len());
        let scorers_fit = || scorers.iter().all(|scorer| scorer.fits(*width));
        require!(takes_rows && covers_tags && scorers_fit(), Model, "its weights have the wrong shape");
        Ok(Self(parts))
    }
}
