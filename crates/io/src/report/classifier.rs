//! A classifier's page.

use super::chart::{Axis, Chart, DIVISIONS, Line, Mark};
use super::page::{Cell, MAX_THUMBNAILS, THUMBNAIL_SIDE, document, file_name, percent, picture, table};
use crate::{Result, images};
use maud::{Markup, html};
use polycone_learn::classifier::{Evaluation, Predictions};
use polycone_learn::stats::{argmax, plain_quantile};
use polycone_learn::{Labels, SortByFloat};
use polycone_vision::Rect;
use std::path::{Path, PathBuf};

/// A matrix of more classes than this fits no screen.
const MAX_CLASSES: usize = 60;
/// The histogram of scores has this many bins, and leaves its range to the rows between these quantiles.
const BINS: usize = 40;
const SHOWN_QUANTILES: [f64; 2] = [0.01, 0.995];
const REJECTED: &str = "(rejected)";

/// The page for these predictions. `files` has each row's photo, or is empty for a table. `importances` has the name and
/// the share of each of a table's columns that is to be listed.
pub fn classifier(
    title: &str,
    predictions: &Predictions,
    labels: &Labels,
    files: &[PathBuf],
    importances: &[(&str, f64)],
) -> Result<String> {
    let importance =
        |&(column, share): &(&str, f64)| vec![Cell::plain(column), Cell { text: percent(share), shade: share }];
    let figures = predictions.evaluate(labels)?;
    let best_score = |row| predictions.scores(row)[argmax(predictions.scores(row))];
    let rows = ScoredRows {
        predictions,
        labels,
        files,
        truth: predictions.truth(labels),
        best: (0..predictions.len()).map(best_score).collect(),
    };
    let shares = figures.summary().into_iter().map(|(name, share)| (name, percent(share)));
    let losses = figures.losses().into_iter().map(|(name, loss)| (name, format!("{loss:.4}")));
    let measures = shares.chain(losses).map(|(name, figure)| vec![Cell::plain(name), Cell::plain(figure)]);
    let (answered, rejected): (Vec<usize>, Vec<usize>) =
        rows.mistakes().into_iter().partition(|&row| predictions.class(row).is_some());
    let body = html! {
        p { (figures.rows) " rows, " (figures.unknown_rows) " of them of classes that the model never saw." }
        (table(&["Measure", ""], measures))
        h2 { "Confusion matrix" }
        (confusion_matrix(predictions, &figures))
        h2 { "Known against unknown" }
        (rows.histograms().figure())
        @if !importances.is_empty() {
            h2 { "The columns that matter most" }
            (table(&["Column", "Importance"], importances.iter().map(importance)))
        }
        h2 { "The worst mistakes" }
        h3 { "Given a wrong class: " (answered.len()) }
        (rows.gallery(&answered)?)
        h3 { "Rejected, though known: " (rejected.len()) }
        (rows.gallery(&rejected)?)
    };
    Ok(document(title, body))
}

/// The position after the last class stands for "never seen" among the rows, and for "rejected" among the columns.
fn confusion_matrix(predictions: &Predictions, figures: &Evaluation) -> Markup {
    let classes = predictions.classes();
    let mut answers: Vec<usize> = if classes.len() <= MAX_CLASSES { (0..classes.len()).collect() } else { vec![] };
    if predictions.rejects() {
        answers.push(classes.len());
    }
    let name = |class: usize, otherwise: &'static str| classes.get(class).map_or(otherwise, |name| name);
    let mut header = vec!["true \\ answer", "AP"];
    header.extend(answers.iter().map(|&class| name(class, REJECTED)));

    let row = |class: usize| {
        let ap = figures.ap.get(class).copied().flatten();
        let total = figures.confusion[class].iter().sum::<usize>().max(1);
        let mut cells = vec![Cell::plain(name(class, "(never seen)")), Cell::plain(percent(ap))];
        for &answer in &answers {
            let count = figures.confusion[class][answer];
            let share = count as f64 / total as f64;
            cells.push(Cell {
                text: if count > 0 { count.to_string() } else { String::new() },
                shade: if answer == class { share } else { -share },
            });
        }
        cells
    };
    let row_count = classes.len() + usize::from(figures.unknown_rows > 0);
    table(&header, (0..row_count).map(row))
}

struct ScoredRows<'a> {
    predictions: &'a Predictions,
    labels: &'a Labels,
    files: &'a [PathBuf],
    /// Each row's class, if the model knows it.
    truth: Vec<Option<usize>>,
    /// Each row's best score.
    best: Vec<f32>,
}

impl ScoredRows<'_> {
    fn histograms(&self) -> Chart {
        let [low, high] = SHOWN_QUANTILES.map(|q| f64::from(plain_quantile(self.best.iter().copied(), q)));
        // The axis ends on halves, and always shows the threshold.
        let x_axis = Axis {
            name: "best score",
            low: (2.0 * low).floor().min(-1.0) / 2.0,
            high: (2.0 * high).ceil().max(1.0) / 2.0,
        };
        let mut lines = Vec::new();
        for (name, known) in [("known classes", true), ("classes never seen", false)] {
            let rows = (0..self.best.len()).filter(|&row| self.truth[row].is_some() == known);
            let scores: Vec<f32> = rows.map(|row| self.best[row]).collect();
            if !scores.is_empty() {
                lines.push(Line { name: name.into(), points: histogram(&scores, &x_axis) });
            }
        }
        let tallest = lines.iter().flat_map(|line| &line.points).map(|&[_, height]| height).fold(0.0, f64::max);
        let high = (tallest.ceil() as usize).next_multiple_of(DIVISIONS) as f64;
        let y_axis = Axis { name: "% of rows", low: 0.0, high };
        Chart { x_axis, y_axis, lines, mark: self.predictions.rejects().then_some(Mark::Threshold(0.0)) }
    }

    /// A wrong class is the worse the more it leads the right one, or the threshold. A wrong rejection is the worse
    /// the lower it scores.
    fn severity(&self, row: usize) -> f32 {
        match (self.predictions.class(row), self.truth[row]) {
            (None, _) => -self.best[row],
            (_, None) => self.best[row],
            (_, Some(class)) => self.best[row] - self.predictions.scores(row)[class].max(0.0),
        }
    }

    /// The rows that are answered wrongly, worst first.
    fn mistakes(&self) -> Vec<usize> {
        let is_wrong = |&row: &usize| self.predictions.class(row) != self.truth[row];
        let mut wrong: Vec<usize> = (0..self.best.len()).filter(is_wrong).collect();
        wrong.sort_falling(|&k| self.severity(k));
        wrong
    }

    fn gallery(&self, rows: &[usize]) -> Result<Markup> {
        let shown = &rows[..rows.len().min(MAX_THUMBNAILS)];
        let answer = |row: usize| self.predictions.label(row).unwrap_or(REJECTED);
        if self.files.is_empty() && !shown.is_empty() {
            let cells = |&row: &usize| {
                let score = format!("{:.2}", self.best[row]);
                vec![
                    Cell::plain(row + 1),
                    Cell::plain(self.labels.get(row)),
                    Cell::plain(answer(row)),
                    Cell::plain(score),
                ]
            };
            return Ok(table(&["Row", "True class", "Answer", "Score"], shown.iter().map(cells)));
        }
        let caption = |row: usize| {
            let file = file_name(&self.files[row]);
            format!("{} as {} ({:.2}), {file}", self.labels.get(row), answer(row), self.best[row])
        };
        Ok(html! { @for &row in shown { (thumbnail(&self.files[row], &caption(row))?) } })
    }
}

/// The outline of the bars, in percent. Scores beyond the axis count in the bins at its ends.
fn histogram(scores: &[f32], axis: &Axis) -> Vec<[f64; 2]> {
    let width = (axis.high - axis.low) / BINS as f64;
    let mut heights = [0.0; BINS];
    for &score in scores {
        let bin = ((f64::from(score) - axis.low) / width) as usize;
        heights[bin.min(BINS - 1)] += 100.0 / scores.len() as f64;
    }
    let top_of_bar = |bin: usize| [bin, bin + 1].map(|edge| [axis.low + width * edge as f64, heights[bin]]);
    (0..BINS).flat_map(top_of_bar).collect()
}

/// The largest square in the photo's middle.
fn thumbnail(file: &Path, caption: &str) -> Result<Markup> {
    let image = images::read(file)?;
    let [width, height] = image.size().map(|side| side as f64);
    let side = width.min(height);
    let square = Rect::around([width / 2.0, height / 2.0], side, side);
    picture(&image.region(square, [THUMBNAIL_SIDE; 2]), caption)
}
