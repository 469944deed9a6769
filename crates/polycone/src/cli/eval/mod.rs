//! `polycone eval`.

mod classes;
mod ordered;

use super::batches::in_order;
use super::console::{Console, say};
use super::detect::SearchFlags;
use super::inputs::{BoxFlags, FormatFlag, ModelFlags, TableFlags, check_output, classify};
use super::score::{self, Protocol};
use super::usage;
use crate::io::{Album, AlbumLabels, EmbedOptions, Model};
use crate::{Labels, Monitor, Predictions};
use anyhow::{Context, Result};
use clap::Args;
use polycone_io::report;
use std::path::PathBuf;

/// Measure a model on labelled data
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone eval flowers.polycone test.csv\n  polycone eval raccoon.polycone raccoons/ --split test --report report.html"
)]
pub struct Command {
    #[command(flatten)]
    model: ModelFlags,
    /// A labelled table, a folder of photos for each class, or photos with boxes
    data: PathBuf,
    /// Also write a page with charts and the worst mistakes
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Photos: neither read nor write cached features
    #[arg(long)]
    no_cache: bool,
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
        let (monitor, model, name) = (console.monitor(), self.model.open()?, || self.data.display().to_string());
        self.report.iter().try_for_each(|report| check_output(report, [self.data.as_path(), &self.model.model]))?;
        if let Some(classes) = model.box_classes() {
            return self.boxes(&model, &classes, monitor);
        }
        if let Model::PhotoClassifier { classifier, embedder, .. } = &model {
            let (album, mut options) =
                (Album::open(&self.data, self.boxes.split.as_deref(), monitor)?, EmbedOptions::default());
            options.no_cache = self.no_cache;
            let predictions = classifier.predict(&options.embed(embedder, &album.files, monitor)?, monitor)?;
            return match &album.labels {
                AlbumLabels::Single(labels) => self.classes(predictions, labels, &album.files, monitor),
                AlbumLabels::Several(names, truth) => {
                    self.refuse_report().and_then(|()| classes::print_several(&predictions, names, truth, self.json))
                }
            };
        }
        self.boxes.refuse_for_tables()?;
        let mut options = self.table.options(&self.format)?;
        let mut grouped = || {
            (options.schema, options.query) = (model.schema().cloned(), Some("qid".into()));
            self.refuse_report().and_then(|()| Ok(options.read(&self.data, monitor)?))
        };
        match &model {
            Model::Ranker { ranker, .. } => ordered::ranker(ranker, &grouped()?, self.json, monitor).with_context(name),
            Model::Tagger { tagger, .. } => ordered::tagger(tagger, &grouped()?, self.json, monitor).with_context(name),
            _ => {
                let (table, predictions) = classify(&model, &self.model.model, &self.data, options, monitor)?;
                self.classes(predictions, &table.labels.context("the table has no labels")?, &[], monitor)
            }
        }
    }

    fn refuse_report(&self) -> Result<()> {
        self.report
            .as_ref()
            .map_or(Ok(()), |_| Err(usage("--report is for detectors, and for classifiers with one class a row")))
    }

    fn write_report(&self, page: impl FnOnce(&str) -> crate::io::Result<String>) -> Result<()> {
        let [model, data] =
            [&self.model.model, &self.data].map(|path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
        let Some(path) = &self.report else { return Ok(()) };
        Ok(polycone_io::atomic::write(path, page(&format!("{model} on {data}"))?.as_bytes())?)
    }

    fn classes(
        &self,
        predictions: Predictions,
        labels: &Labels,
        files: &[PathBuf],
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let truth = predictions.truth(labels);
        let strangers = (0..truth.len()).filter(|&i| truth[i].is_none()).map(|i| labels.get(i));
        let all: Labels = predictions.classes().iter().map(String::as_str).chain(strangers).collect();
        all.warn_of_lookalikes(monitor);
        let predictions = if self.closed_set { predictions.closed_set() } else { predictions };
        let figures = predictions.evaluate(labels)?;
        self.write_report(|title| report::classifier(title, &predictions, labels, files))?;
        Ok(if self.json {
            say!("{}", serde_json::to_string(&figures)?)
        } else {
            classes::print(&figures, predictions.rejects())
        }?)
    }

    fn boxes(&self, detector: &Model, classes: &[String], monitor: Monitor<'_>) -> Result<()> {
        let (options, mut dataset) = (self.search.options(None)?, self.boxes.open(&self.data, &self.format, monitor)?);
        self.boxes.note_all_splits(&dataset, "measuring on", "test", monitor);
        let mut found = Vec::new();
        let work = |k: usize| -> Result<_> {
            monitor.check()?;
            Ok(detector.detect(&dataset.read_image(k)?, &options, monitor)?)
        };
        in_order(dataset.photos().len(), monitor, work, |_, result| result.map(|boxes| found.push(boxes)))?;
        score::match_classes(&mut dataset, classes, monitor);
        let others: Vec<String> = polycone_vision::boxes::classes(dataset.photos())
            .into_iter()
            .filter(|class| !classes.contains(class))
            .collect();
        if !others.is_empty() && !self.protocol.ignores_labels() {
            monitor.note(format!("classes that the model does not have are left out: {others:?}"));
            dataset.retain_classes(classes);
        }
        self.write_report(|title| report::detector(title, detector.as_detector(), &dataset, &found, monitor))?;
        score::report(&dataset, &found, self.protocol, self.json).with_context(|| self.data.display().to_string())
    }
}
