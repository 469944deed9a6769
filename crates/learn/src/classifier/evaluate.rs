//! Measuring a classifier on labelled rows, or its settings by cross-validation.

use super::predictions::Predictions;
use crate::methods::ClassifierParams;
use crate::rows::{Subset, gather};
use crate::select::{Folds, Split, near_copies};
use crate::{Labels, Monitor, Result, Rows, Stage, metrics, require};
use serde::Serialize;

/// How predictions compare with the true labels. *Known* rows are those of a class that the model has.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows.
    pub rows: usize,
    /// The number of rows whose label the model never saw.
    pub unknown_rows: usize,
    /// The share of known rows whose best class is right, whether or not they are rejected.
    pub accuracy: Option<f64>,
    /// The mean of that share over the classes that have rows.
    pub balanced_accuracy: Option<f64>,
    /// The mean F1 of those best classes, over the classes that have rows or are ever the best.
    pub macro_f1: Option<f64>,
    /// The mean of minus the logarithm of each known row's probability for its class, if the model has probabilities.
    pub log_loss: Option<f64>,
    /// The mean cost of those best classes, for a model that has a cost matrix.
    pub mean_cost: Option<f64>,
    /// The share of all rows answered rightly: known rows with their class, unknown rows with a rejection.
    pub open_set_accuracy: f64,
    /// The share of known rows that are not rejected.
    pub known_accepted: Option<f64>,
    /// The share of unknown rows that are not rejected.
    pub unknown_accepted: Option<f64>,
    /// The model's classes.
    pub classes: Vec<String>,
    /// Each class's average precision over all rows; `None` where it has no rows.
    pub ap: Vec<Option<f64>>,
    /// The mean of those.
    pub mean_ap: Option<f64>,
    /// How well the best score puts known rows (the positives) above unknown ones.
    pub auroc: Option<f64>,
    /// Like `auroc`, but a known row counts only if its best class is right.
    pub oscr: Option<f64>,
    /// Counts by true class (rows) and answer (columns). The last row is the unknown rows, the last column the
    /// rejections.
    pub confusion: Vec<Vec<usize>>,
    /// Whether the model could answer "unknown".
    #[serde(skip)]
    pub rejects: bool,
}

/// For one class, among the known rows.
#[derive(Clone, Default)]
struct Tally {
    rows: usize,
    /// The rows whose best class it is.
    answers: usize,
    /// The rows that are both.
    hits: usize,
}

/// The position of `label` in `classes`: by its text or, failing that, as the same number spelled another way.
fn find(classes: &[String], label: &str) -> Option<usize> {
    let same_number = |number: f64| classes.iter().position(|class| class.parse() == Ok(number));
    classes.iter().position(|class| class == label).or_else(|| same_number(label.parse().ok()?))
}

impl Evaluation {
    /// The shares that mean something for this model and these rows, each with its name.
    pub fn summary(&self) -> Vec<(&'static str, f64)> {
        let lines = [
            ("accuracy, if each known row takes its best class", self.accuracy),
            (
                "accuracy, counting rejections and unknown rows",
                Some(self.open_set_accuracy).filter(|_| self.rejects || self.unknown_rows > 0),
            ),
            ("known rows accepted", self.known_accepted.filter(|_| self.rejects)),
            ("unknown rows accepted", self.unknown_accepted),
            ("mean AP", self.mean_ap),
            ("AUROC, known rows as positives", self.auroc),
            ("OSCR", self.oscr),
            ("balanced accuracy of the best class", self.balanced_accuracy),
            ("F1 of the best class, mean over classes", self.macro_f1),
        ];
        lines.into_iter().filter_map(|(name, share)| Some((name, share?))).collect()
    }

    /// The same for the figures that are no shares, and are better the lower they are.
    pub fn losses(&self) -> Vec<(&'static str, f64)> {
        let lines = [("log loss", self.log_loss), ("mean cost", self.mean_cost)];
        lines.into_iter().filter_map(|(name, loss)| Some((name, loss?))).collect()
    }
}

impl Predictions {
    /// The position among the classes of each of `labels`, if it is one of them.
    pub fn truth(&self, labels: &Labels) -> Vec<Option<usize>> {
        let positions: Vec<_> = labels.classes().iter().map(|label| find(self.classes(), label)).collect();
        gather(&positions, labels.ids())
    }

    /// The average precision of `class` where rows may have several classes, over the rows for which `has` is stated.
    pub fn average_precision(&self, class: &str, has: &[Option<bool>]) -> Option<f64> {
        let class = find(self.classes(), class)?;
        let stated = (0..self.len()).zip(has).filter_map(|(i, has)| Some((self.scores(i)[class], (*has)?)));
        metrics::average_precision(stated)
    }

    /// Compares with the true `labels`, one per row.
    pub fn evaluate(&self, labels: &Labels) -> Result<Evaluation> {
        let rows = self.len();
        let label_count = labels.ids().len();
        require!(rows > 0 && label_count == rows, Data, "there are {rows} rows and {label_count} labels");
        let truth = self.truth(labels);

        // The last row of the confusion matrix is for unknown classes, and the last column for rejections.
        let other = self.classes().len();
        let mut confusion = vec![vec![0; other + 1]; other + 1];
        // Each row's best score; for a known row, with whether its best class is right.
        let mut known = Vec::new();
        let mut unknown = Vec::new();
        for (i, truth) in truth.iter().enumerate() {
            confusion[truth.unwrap_or(other)][self.class(i).unwrap_or(other)] += 1;
            let best = self.best_class(i);
            match *truth {
                Some(class) => known.push((self.scores(i)[best], best == class)),
                None => unknown.push(self.scores(i)[best]),
            }
        }

        let accepted = |rows: &[Vec<usize>]| rows.iter().flat_map(|row| &row[..other]).sum();
        let answered_rightly: usize = (0..=other).map(|class| confusion[class][class]).sum();
        let precision =
            |class| metrics::average_precision((0..rows).map(|i| (self.scores(i)[class], truth[i] == Some(class))));
        let ap: Vec<Option<f64>> = (0..other).map(precision).collect();
        let as_positives = known.iter().map(|&(score, _)| (score, true));
        let as_negatives = unknown.iter().map(|&score| (score, false));
        let tallies = self.tallies(&truth);
        Ok(Evaluation {
            rows,
            unknown_rows: unknown.len(),
            accuracy: share(known.iter().filter(|(_, is_right)| *is_right).count(), known.len()),
            balanced_accuracy: mean(tallies.iter().filter_map(|own| share(own.hits, own.rows)).collect()),
            macro_f1: mean(tallies.iter().filter_map(|own| share(2 * own.hits, own.rows + own.answers)).collect()),
            log_loss: self.log_loss(&truth),
            mean_cost: self.mean_cost(&truth),
            open_set_accuracy: answered_rightly as f64 / rows as f64,
            known_accepted: share(accepted(&confusion[..other]), known.len()),
            unknown_accepted: share(accepted(&confusion[other..]), unknown.len()),
            classes: self.classes().to_vec(),
            mean_ap: mean(ap.iter().flatten().copied().collect()),
            ap,
            auroc: metrics::auroc(as_positives.chain(as_negatives)),
            oscr: metrics::oscr(&known, &unknown),
            confusion,
            rejects: self.rejects(),
        })
    }

    fn tallies(&self, truth: &[Option<usize>]) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.classes().len()];
        for (best, class) in truth.iter().enumerate().filter_map(|(i, class)| Some((self.best_class(i), (*class)?))) {
            tallies[class].rows += 1;
            tallies[best].answers += 1;
            tallies[class].hits += usize::from(best == class);
        }
        tallies
    }

    fn log_loss(&self, truth: &[Option<usize>]) -> Option<f64> {
        let loss = |i: usize| truth[i].and_then(|class| Some(-self.probabilities(i)?[class].max(f64::EPSILON).ln()));
        mean((0..self.len()).filter_map(loss).collect())
    }

    fn mean_cost(&self, truth: &[Option<usize>]) -> Option<f64> {
        let costs = self.costs.as_ref()?;
        let cost = |i: usize| Some(costs.get(&self.classes()[truth[i]?], &self.classes()[self.best_class(i)]));
        mean((0..self.len()).filter_map(cost).collect())
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn mean(values: Vec<f64>) -> Option<f64> {
    Some(share(1, values.len())? * values.iter().sum::<f64>())
}

impl ClassifierParams {
    /// Trains on all but one of `k` stratified folds and measures on that one, for each fold. Whatever is left open is
    /// chosen afresh inside each, so the figures are not flattered by the search.
    pub fn cross_validate(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        k: usize,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Evaluation>> {
        let n = rows.len();
        require!(
            labels.ids().len() == n && weights.is_none_or(|w| w.len() == n),
            Data,
            "each of the {n} rows needs one label and weight"
        );
        let groups = near_copies(rows, labels.ids());
        let most = groups.firsts().len();
        require!((2..=most).contains(&k), Setting, "cross-validation takes from 2 to {most} folds here, not {k}");
        let folds = Folds::stratified_groups(labels.ids(), &groups, k, self.seed);
        let progress = monitor.begin(Stage::CrossValidating, k);
        let run = |fold: usize| {
            let Split { train, test } = folds.split(fold);
            let weights = weights.map(|weights| gather(weights, &train));
            let model =
                self.fit(&Subset::new(rows, &train), &labels.select(&train), weights.as_deref(), monitor.muted())?;
            progress.step()?;
            model.predict(&Subset::new(rows, &test), monitor.muted())?.evaluate(&labels.select(&test))
        };
        (0..k).map(run).collect()
    }
}
