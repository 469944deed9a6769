//! `polycone eval`.

use super::console::{Console, percent, say, table};
use super::detect::{SearchFlags, in_order};
use super::inputs::{BoxFlags, FormatFlag, TableFlags, classify};
use super::score::{self, Protocol};
use crate::Evaluation;
use crate::io::Model;
use anyhow::{Context, Result};
use clap::Args;
use std::path::PathBuf;

/// Measure a model on labelled data
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone eval flowers.polycone test.csv\n  polycone eval raccoon.polycone raccoons/ --split test"
)]
pub struct Command {
    /// A classifier or a detector
    model: PathBuf,
    /// A labelled table, or photos with boxes
    data: PathBuf,
    /// Classifier: give every row its best class
    #[arg(long)]
    closed_set: bool,
    /// Detector: the rules to score by
    #[arg(long, value_enum, default_value_t = Protocol::Voc)]
    protocol: Protocol,
    #[command(flatten)]
    search: SearchFlags,
    /// Print the figures as JSON, as shares of 1
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, model) = (console.monitor(), crate::io::open_model(&self.model)?);
        let Model::Detector(detector) = &model else {
            self.boxes.refuse_for_tables()?;
            let (table, predictions) =
                classify(&model, &self.model, &self.data, self.table.options(&self.format)?, monitor)?;
            let predictions = if self.closed_set { predictions.closed_set() } else { predictions };
            let figures = predictions.evaluate(&table.labels.context("the table has no labels")?)?;
            return Ok(if self.json {
                say!("{}", serde_json::to_string(&figures)?)
            } else {
                print(&figures, predictions.rejects())
            }?);
        };
        let (options, mut dataset) = (self.search.options(None)?, self.boxes.open(&self.data, &self.format, monitor)?);
        if self.boxes.split.is_none() && dataset.splits().len() > 1 {
            monitor.note(format!(
                "measuring on every split ({}); --split test leaves out the training photos",
                dataset.splits().join(", ")
            ));
        }
        let mut found = Vec::new();
        let work = |k: usize| -> Result<_> {
            monitor.check()?;
            Ok(detector.detect(&dataset.read_image(k)?, &options, monitor)?)
        };
        in_order(dataset.photos().len(), monitor, work, |_, result| result.map(|boxes| found.push(boxes)))?;
        let classes: Vec<String> = detector.classes().iter().map(|class| class.name().into()).collect();
        score::match_classes(&mut dataset, &classes, monitor);
        let others: Vec<String> = polycone_vision::boxes::classes(dataset.photos())
            .into_iter()
            .filter(|class| !classes.contains(class))
            .collect();
        if !others.is_empty() && !self.protocol.ignores_labels() {
            monitor.note(format!("classes that the model does not have are left out: {others:?}"));
            dataset.retain_classes(&classes);
        }
        score::report(&dataset, found, self.protocol, self.json).with_context(|| self.data.display().to_string())
    }
}

fn print(figures: &Evaluation, rejects: bool) -> std::io::Result<()> {
    let has_unknown = figures.unknown_rows > 0;
    let lines = [
        ("accuracy, if each known row takes its best class", figures.accuracy),
        (
            "accuracy, counting rejections and unknown rows",
            Some(figures.open_set_accuracy).filter(|_| rejects || has_unknown),
        ),
        ("known rows accepted", figures.known_accepted.filter(|_| rejects)),
        ("unknown rows accepted", figures.unknown_accepted),
        ("mean AP", figures.mean_ap),
        ("AUROC, known rows as positives", figures.auroc),
        ("OSCR", figures.oscr),
    ];
    let title = format!("{} rows, {} of them of classes that the model never saw", figures.rows, figures.unknown_rows);
    table(
        &[&title[..], ""],
        lines.iter().filter(|line| line.1.is_some()).map(|(name, share)| vec![name.to_string(), percent(*share)]),
    )?;
    say!("")?;
    // With many classes the matrix fits no screen; --json still has it.
    let k = figures.classes.len();
    let columns: Vec<usize> = (0..if k <= 40 { k } else { 0 }).chain(rejects.then_some(k)).collect();
    let name = |class: usize, other: &str| figures.classes.get(class).map_or(other.into(), String::clone);
    let header: Vec<String> = ["true \\ answer".into(), "AP".into()]
        .into_iter()
        .chain(columns.iter().map(|&class| name(class, "(rejected)")))
        .collect();
    let row = |class: usize| {
        let start = [name(class, "(never seen)"), percent(figures.ap.get(class).copied().flatten())];
        start.into_iter().chain(columns.iter().map(|&answer| figures.confusion[class][answer].to_string())).collect()
    };
    table(&header, (0..k + usize::from(has_unknown)).map(row))
}
