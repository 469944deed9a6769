//! Tagging sequences: each row gets a tag, and neighbouring tags score too.

use super::chain::{self, Chain};
use super::emissions::{Emissions, LIFTS, affordable_cones};
use super::solver::{Effort, Solver};
use crate::Stage;
use crate::classifier::data::Data;
use crate::classifier::scaling::Scaling;
use crate::classifier::scorer::{Scorer, score_rows};
use crate::classifier::{ClassifierParams, MAX_WIDTH, Method, Scale};
use crate::labels::stratified_folds;
use crate::rows::{Subset, gather};
use crate::solver::Report;
use crate::{Error, Labels, Monitor, Result, Rows, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The most tags: the links grow with their square.
const MAX_TAGS: usize = 2000;

/// How to train a [`Tagger`]. What is left as `None` or `Auto` is chosen from the training sequences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TaggerParams {
    /// The emissions: `svm` (linear), `cone`, `epcc`, `pcc`, `ellipsoid` or `additive`. The choice is between the first two.
    pub method: Option<Method>,
    /// The cost of the sum of the sequences' slacks.
    pub c: Option<f64>,
    /// The most cones a tag, for `cone`.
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tagger {
    params: TaggerParams,
    width: usize,
    #[serde(with = "crate::tensor")]
    factors: Vec<f32>,
    tags: Vec<String>,
    scorers: Vec<Scorer>,
    #[serde(with = "crate::tensor")]
    links: Vec<f32>,
    report: Report,
    held_out_accuracy: Option<f64>,
}

#[doc(hidden)]
pub struct TaggerParts {
    pub params: TaggerParams,
    pub width: usize,
    pub factors: Vec<f32>,
    pub tags: Vec<String>,
    pub scorers: Vec<Scorer>,
    pub links: Vec<f32>,
    pub report: Report,
    pub held_out_accuracy: Option<f64>,
}

#[doc(hidden)]
impl Tagger {
    pub fn from_parts(parts: TaggerParts) -> Self {
        let TaggerParts { params, width, factors, tags, scorers, links, report, held_out_accuracy } = parts;
        Self { params, width, factors, tags, scorers, links, report, held_out_accuracy }
    }

    pub fn into_parts(self) -> TaggerParts {
        let Self { params, width, factors, tags, scorers, links, report, held_out_accuracy } = self;
        TaggerParts { params, width, factors, tags, scorers, links, report, held_out_accuracy }
    }
}

/// The rows of each sequence.
fn spans(lengths: &[usize], rows: usize) -> Result<Vec<Range<usize>>> {
    let total = lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length));
    require!(
        total == rows && !lengths.contains(&0),
        Data,
        "the sequences' lengths must be positive and add up to the {rows} rows, not to {total}"
    );
    Ok(lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect())
}

/// A chain for each C: its scorers, its links and its report.
type Path = Vec<(Vec<Scorer>, Vec<f32>, Report)>;

fn decode(
    scorers: &[Scorer],
    links: &[f32],
    rows: &dyn Rows,
    factors: &[f32],
    sequences: &[Range<usize>],
    monitor: Monitor<'_>,
) -> Result<Vec<usize>> {
    let (k, scores) = (scorers.len(), score_rows(&scorers.iter().collect::<Vec<_>>(), rows, factors, monitor)?);
    let scores: Vec<f32> = scores.into_iter().map(|score| score.max(-1e20)).collect();
    Ok(sequences
        .par_iter()
        .flat_map_iter(|span| chain::viterbi(&scores[span.start * k..span.end * k], links, k))
        .collect())
}

/// Some whole sequences of a table.
struct Corpus<'a> {
    rows: Subset<'a>,
    ids: Vec<usize>,
    sequences: Vec<Range<usize>>,
}

impl<'a> Corpus<'a> {
    fn new(rows: &'a dyn Rows, ids: &[usize], chosen: Vec<Range<usize>>) -> Result<Self> {
        let (lengths, picks): (Vec<usize>, Vec<usize>) =
            (chosen.iter().map(Range::len).collect(), chosen.into_iter().flatten().collect());
        Ok(Self { sequences: spans(&lengths, picks.len())?, ids: gather(ids, &picks), rows: Subset::new(rows, picks) })
    }

    fn classes(&self) -> Vec<usize> {
        self.ids.iter().copied().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn spread(&self) -> f64 {
        Data { rows: &self.rows, ids: &self.ids, weights: &vec![1.0; self.ids.len()], classes: &[], costs: None }
            .spread()
    }

    fn fit(&self, params: &TaggerParams, cs: &[f64], monitor: Monitor<'_>) -> Result<Path> {
        let (weights, classes) = (vec![1.0; self.ids.len()], self.classes());
        let data = Data { rows: &self.rows, ids: &self.ids, weights: &weights, classes: &classes, costs: None };
        let emissions = Emissions::new(data, &params.emissions(), monitor)?;
        let chain = Chain::new(&emissions, &self.sequences);
        let (mut solver, effort) =
            (Solver::new(&chain, params.seed), Effort::new(self.sequences.len(), params.tolerance, params.max_passes));
        let fit = |&c: &f64| {
            let outcome = solver.solve(|_| c, effort, Stage::training("the chain"), monitor)?;
            Ok((
                emissions.scorers(&outcome.weights),
                outcome.weights[emissions.prior().len()..].to_vec(),
                outcome.report,
            ))
        };
        cs.iter().map(fit).collect()
    }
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
        self.emissions().method().require_among(&LIFTS, "a tagger")?;
        self.emissions().check()
    }

    /// Trains on sequences whose rows lie one after another, and have these `lengths`.
    pub fn fit(&self, rows: &dyn Rows, labels: &Labels, lengths: &[usize], monitor: Monitor<'_>) -> Result<Tagger> {
        self.check()?;
        let (sequences, k) = (spans(lengths, rows.len())?, labels.classes().len());
        require!(
            labels.ids().len() == rows.len(),
            Data,
            "there are {} rows but {} tags",
            rows.len(),
            labels.ids().len()
        );
        require!((2..=MAX_TAGS).contains(&k), Data, "a tagger takes from 2 to {MAX_TAGS} different tags, not {k}");
        labels.lookalikes().iter().for_each(|text| monitor.note(text));
        let Scaling { scale, factors, rows } = Scaling::by_rule(rows, self.scale)?;
        let all = Corpus::new(&*rows, labels.ids(), sequences)?;
        let (params, held_out_accuracy) = Self { scale, ..self.clone() }.settle(&all, monitor)?;
        let (scorers, links, report) = all.fit(&params, &[params.c.unwrap_or(1.0)], monitor)?.swap_remove(0);
        report.warn(monitor);
        Ok(Tagger {
            params,
            width: rows.width(),
            factors,
            tags: labels.classes().to_vec(),
            scorers,
            links,
            report,
            held_out_accuracy,
        })
    }

    /// Tries linear emissions and then ever more cones, for as long as that helps on held-out sequences.
    fn settle(&self, all: &Corpus<'_>, monitor: Monitor<'_>) -> Result<(Self, Option<f64>)> {
        let with = |method, cones| Self { method: Some(method), cones, ..self.clone() };
        let affordable = |cones: &usize| {
            *cones <= affordable_cones(all.ids.len(), all.classes().len())
                && !(all.rows.is_sparse() && all.rows.width() > 5000)
        };
        let mut candidates: Vec<Self> = match (self.method, self.cones) {
            (_, Some(_)) => vec![with(Method::Cone, self.cones)],
            (Some(Method::Cone), _) => [1]
                .into_iter()
                .chain([2, 4, 8].into_iter().filter(affordable))
                .map(|k| with(Method::Cone, Some(k)))
                .collect(),
            (Some(method), _) => vec![with(method, None)],
            (None, _) => [with(Method::Svm, None)]
                .into_iter()
                .chain([1, 2, 4, 8].into_iter().filter(affordable).map(|k| with(Method::Cone, Some(k))))
                .collect(),
        };
        let path = |params: &Self| {
            let unit = if params.method == Some(Method::Cone) { 0.3 } else { 1.0 / all.spread() };
            self.c.map_or_else(
                || [0.3, 1.0, 3.0, 10.0].map(|step| crate::select::two_digits(step * unit)).to_vec(),
                |c| vec![c],
            )
        };
        if all.sequences.len() < 2 || candidates.len() == 1 && self.c.is_some() {
            let first = candidates.swap_remove(0);
            return Ok((Self { c: path(&first).iter().take(2).next_back().copied(), ..first }, None));
        }
        let mut best: Option<(Self, f64)> = None;
        for params in candidates {
            let cs = path(&params);
            let accuracies = params.hold_out(all, &cs, monitor)?;
            let step = (0..cs.len())
                .fold(0, |best, step| if accuracies[step] > accuracies[best] + 0.001 { step } else { best });
            if best.as_ref().is_none_or(|best| accuracies[step] > best.1 + 0.002) {
                best = Some((Self { c: Some(cs[step]), ..params }, accuracies[step]));
            } else if params.cones > Some(1) {
                break;
            }
        }
        Ok(best.map_or_else(|| (self.clone(), None), |(params, accuracy)| (params, Some(accuracy))))
    }

    /// The share of held-out rows that each of `cs` tags rightly.
    fn hold_out(&self, all: &Corpus<'_>, cs: &[f64], monitor: Monitor<'_>) -> Result<Vec<f64>> {
        const FOLDS: usize = 5;
        let fold_of = stratified_folds(&vec![0; all.sequences.len()], FOLDS, self.seed);
        let folds = (FOLDS * 2000).div_ceil(all.ids.len()).min(FOLDS).min(all.sequences.len());
        let task = monitor.begin(Stage::trying(self.emissions().describe()), folds);
        let quick = Self { tolerance: self.tolerance.max(0.1), max_passes: self.max_passes.min(50), ..self.clone() };
        let run = |fold: usize| {
            let side = |held: bool| {
                let chosen = all.sequences.iter().zip(&fold_of).filter(|(_, of)| (**of == fold) == held);
                Corpus::new(&all.rows, &all.ids, chosen.map(|(span, _)| span.clone()).collect())
            };
            let (train, test) = (side(false)?, side(true)?);
            let classes = train.classes();
            let right = |(scorers, links, _): &(Vec<Scorer>, Vec<f32>, Report)| {
                let tags = decode(scorers, links, &test.rows, &[], &test.sequences, monitor)?;
                Ok(tags.iter().zip(&test.ids).filter(|(tag, id)| classes[**tag] == **id).count())
            };
            let counts = train.fit(&quick, cs, monitor.muted())?.iter().map(right).collect::<Result<Vec<_>>>()?;
            task.step().map(|()| (counts, test.ids.len()))
        };
        let results = (0..folds).into_par_iter().map(run).collect::<Result<Vec<_>>>()?;
        let tested: usize = results.iter().map(|fold| fold.1).sum();
        Ok((0..cs.len())
            .map(|step| results.iter().map(|fold| fold.0[step]).sum::<usize>() as f64 / tested as f64)
            .collect())
    }
}

impl Tagger {
    /// The settings it was trained with, including those that were chosen.
    pub fn params(&self) -> &TaggerParams {
        &self.params
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The tags, in sorted order.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// How the solver ended.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The share of rows tagged rightly on the folds that chose the settings, if there were any.
    pub fn held_out_accuracy(&self) -> Option<f64> {
        self.held_out_accuracy
    }

    /// Each row's position in [`Tagger::tags`], for sequences of these `lengths`.
    pub fn predict(&self, rows: &dyn Rows, lengths: &[usize], monitor: Monitor<'_>) -> Result<Vec<usize>> {
        Error::check_width(self.width, rows.width())?;
        decode(&self.scorers, &self.links, rows, &self.factors, &spans(lengths, rows.len())?, monitor)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        let k = self.tags.len();
        let counted = k > 0
            && self.scorers.len() == k
            && self.links.len() == chain::links(k)
            && [0, self.width].contains(&self.factors.len());
        require!(
            counted
                && (1..=MAX_WIDTH).contains(&self.width)
                && self.scorers.iter().all(|scorer| scorer.fits(self.width)),
            Model,
            "its weights have the wrong shape"
        );
        Ok(())
    }
}
