//! `polycone predict`.

use super::console::{Console, plain};
use super::inputs::{FormatFlag, TableFlags, classify};
use super::usage;
use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use std::io::Write;
use std::path::PathBuf;

/// Classify the rows of a table: one line a row, in order
#[derive(Args)]
#[command(after_help = "Example:\n  polycone predict flowers.polycone new.csv")]
pub struct Command {
    /// A polycone classifier, or a LIBLINEAR model
    model: PathBuf,
    /// The table, or - for standard input
    data: PathBuf,
    /// Give every row its best class, never "unknown"
    #[arg(long)]
    closed_set: bool,
    /// Print one JSON object a row, with every class's score
    #[arg(long)]
    json: bool,
    /// With --json: add each class's probability, given that the row is of a known class
    #[arg(long, requires = "json")]
    probabilities: bool,
    /// What to print for a rejected row [default: unknown]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    unknown_label: Option<String>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut options = self.table.options(&self.format)?;
        options.unlabelled = true;
        let (_, mut predictions) =
            classify(&crate::io::open_model(&self.model)?, &self.model, &self.data, options, console.monitor())?;
        if self.closed_set {
            predictions = predictions.closed_set();
        }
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
            self.model.display()
        );

        let (mut out, shown) = (
            std::io::BufWriter::new(std::io::stdout().lock()),
            classes.iter().map(|class| plain(class)).collect::<Vec<_>>(),
        );
        for i in 0..predictions.len() {
            if !self.json {
                writeln!(out, "{}", predictions.class(i).map_or(unknown, |class| &shown[class]))?;
                continue;
            }
            // Through text, so that a score keeps the few digits of its single precision.
            let scores = predictions.scores(i).iter().map(|score| score.to_string().parse::<f64>().ok());
            let mut line =
                json!({ "label": predictions.label(i), "scores": classes.iter().zip(scores).collect::<Value>() });
            if let Some(chances) = predictions.probabilities(i).filter(|_| self.probabilities) {
                line["probabilities"] = classes.iter().zip(chances).collect();
            }
            writeln!(out, "{line}")?;
        }
        Ok(out.flush()?)
    }
}
