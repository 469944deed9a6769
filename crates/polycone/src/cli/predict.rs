//! `polycone predict`.

use super::console::{Console, plain};
use super::inputs::{FormatFlag, ModelFlags, TableFlags, classify, image_files};
use super::usage;
use crate::io::{EmbedOptions, Model, Table};
use crate::{Monitor, Predictions, Rows};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use std::io::Write;
use std::path::PathBuf;

/// The features that --explain lists.
const REASONS: usize = 5;

/// Classify, rank or tag the rows of a table, or classify photos: one line each, in order
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone predict flowers.polycone new.csv --explain\n  polycone predict pets.polycone photos/ --json"
)]
pub struct Command {
    #[command(flatten)]
    model: ModelFlags,
    /// The table, or - for standard input; or images, and folders of them
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Give every row its best class, never "unknown"
    #[arg(long)]
    closed_set: bool,
    /// Print one JSON object a row, with every class's score
    #[arg(long)]
    json: bool,
    /// With --json: add each class's probability, given that the row is of a known class
    #[arg(long, requires = "json")]
    probabilities: bool,
    /// For each rejected row, list the features that pushed it furthest outside its nearest cone
    #[arg(long, conflicts_with = "closed_set")]
    explain: bool,
    /// What to print for a rejected row [default: unknown]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    unknown_label: Option<String>,
    /// Photos: neither read nor write cached features
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
}

/// Through text, so that a value keeps the few digits of its single precision.
fn short(value: f32) -> Value {
    json!(value.to_string().parse::<f64>().ok())
}

fn print(mut lines: impl Iterator<Item = Result<String>>) -> Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    lines.try_for_each(|line| anyhow::Ok(writeln!(out, "{}", line?)?))?;
    Ok(out.flush()?)
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, model) = (console.monitor(), self.model.open()?);
        if let Model::PhotoClassifier { classifier, embedder, .. } = &model {
            let (files, mut options) = (image_files(&self.data)?, EmbedOptions::default());
            options.no_cache = self.no_cache;
            // In batches, so that a large folder's features are never all in memory.
            return files.chunks(256).try_for_each(|files| {
                let rows = options.embed(embedder, files, monitor)?;
                self.print_classes(&model, &rows, classifier.predict(&rows, monitor)?, files, monitor)
            });
        }
        let [data] = &self.data[..] else { return Err(usage("give one table")) };
        let mut options = self.table.options(&self.format)?;
        (options.unlabelled, options.schema) = (true, model.schema().cloned());
        if matches!(model, Model::Ranker { .. } | Model::Tagger { .. }) && (self.explain || self.probabilities) {
            return Err(usage("--explain and --probabilities are for classifiers"));
        }
        match &model {
            Model::Ranker { ranker, .. } => {
                let scores = ranker.predict(&options.read(data, monitor)?.rows, monitor)?;
                print(scores.into_iter().map(|score| {
                    Ok(if self.json { json!({ "score": short(score) }).to_string() } else { score.to_string() })
                }))
            }
            Model::Tagger { tagger, .. } => {
                options.query = Some("qid".into());
                let table = options.read(data, monitor)?;
                let tags = tagger.predict(
                    &table.rows,
                    &table.sequences().with_context(|| data.display().to_string())?,
                    monitor,
                )?;
                print(
                    tags.into_iter()
                        .map(|tag| &tagger.tags()[tag])
                        .map(|tag| Ok(if self.json { json!({ "label": tag }).to_string() } else { plain(tag) })),
                )
            }
            _ => {
                let (Table { rows, .. }, predictions) = classify(&model, &self.model.model, data, options, monitor)?;
                self.print_classes(&model, &rows, predictions, &[], monitor)
            }
        }
    }

    /// Why row `i` was rejected, as JSON and as text.
    fn explanation(&self, model: &Model, rows: &dyn Rows, i: usize) -> Result<(Value, String)> {
        let classifier = model.as_classifier().context("--explain needs a polycone classifier")?;
        let (class, reasons) = classifier.explain(rows, i, REASONS).context("--explain")?;
        let name = |j: usize| model.schema().map_or_else(|| format!("feature {}", j + 1), |schema| schema.describe(j));
        let (nearest, reasons) =
            (classifier.classes()[class].name(), reasons.iter().filter(|reason| reason.cost > 0.0));
        let words: Vec<String> = reasons
            .clone()
            .map(|reason| {
                format!(
                    "{} is {} against {:.3} (costs {:.2})",
                    name(reason.feature),
                    reason.value,
                    reason.usual,
                    reason.cost
                )
            })
            .collect();
        let features: Value = reasons.map(|reason| json!({ "feature": name(reason.feature), "value": short(reason.value), "usual": short(reason.usual), "cost": short(reason.cost) })).collect();
        Ok((
            json!({ "nearest": nearest, "features": features }),
            plain(&format!("nearest {nearest}: {}", words.join(", "))),
        ))
    }

    fn print_classes(
        &self,
        model: &Model,
        rows: &dyn Rows,
        predictions: Predictions,
        files: &[PathBuf],
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let predictions = if self.closed_set { predictions.closed_set() } else { predictions };
        let (classes, unknown) = (predictions.classes(), self.unknown_label.as_deref().unwrap_or("unknown"));
        if predictions.rejects() && !self.json && classes.iter().any(|class| class == unknown) {
            return Err(usage(format!(
                "a class is called {unknown:?}; choose another word for rejected rows with --unknown-label, or use --json"
            )));
        }
        let calibrated = !self.probabilities || predictions.probabilities(0).is_some();
        ensure!(
            calibrated,
            "{}: it has no calibrated probabilities; train it with --probabilities",
            self.model.model.display()
        );
        if self.explain && !predictions.rejects() {
            monitor.note("the model rejects no rows, so there is nothing to explain");
        }
        let (several, shown) = (
            model.as_classifier().is_some_and(|model| model.is_multilabel()),
            classes.iter().map(|class| plain(class)).collect::<Vec<_>>(),
        );
        print((0..predictions.len()).map(|i| {
            let why = (self.explain && predictions.class(i).is_none())
                .then(|| self.explanation(model, rows, i))
                .transpose()?;
            let accepted = || (0..classes.len()).filter(|&class| predictions.scores(i)[class] >= 0.0);
            if !self.json {
                let label = match predictions.class(i) {
                    Some(_) if several && accepted().count() > 1 => {
                        accepted().map(|class| &shown[class][..]).collect::<Vec<_>>().join("\t")
                    }
                    class => class.map_or(unknown, |class| &shown[class]).into(),
                };
                return Ok(label + &why.map_or(String::new(), |why| format!("\t{}", why.1)));
            }
            let scores = classes.iter().zip(predictions.scores(i).iter().map(|&score| short(score)));
            let fields = [
                ("file", files.get(i).map(|file| json!(file.to_string_lossy()))),
                ("label", Some(json!(predictions.label(i)))),
                ("labels", several.then(|| accepted().map(|class| &classes[class][..]).collect())),
                ("scores", Some(scores.collect())),
                (
                    "probabilities",
                    self.probabilities
                        .then(|| predictions.probabilities(i))
                        .flatten()
                        .map(|chances| classes.iter().zip(chances).collect()),
                ),
                ("explanation", why.map(|why| why.0)),
            ];
            Ok(fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect::<Value>().to_string())
        }))
    }
}
