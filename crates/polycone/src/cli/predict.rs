//! `polycone predict`.

use super::console::Console;
use super::inputs::{FormatFlag, ModelFlags, TableFlags};
use super::usage;
use crate::io::Model;
use crate::tasks::{Answer, ClassAnswer, Predict, one_line};
use anyhow::Result;
use clap::Args;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

/// Classify, rank or tag the rows of a table, or classify photos: one line each, in order
#[derive(Args)]
#[command(
    group = clap::ArgGroup::new("detailed").args(["json", "output"]).multiple(true),
    after_help = "Examples:\n  polycone predict flowers.polycone new.csv --explain\n  polycone predict churn.polycone new.xlsx -o answers.csv\n  polycone predict pets.polycone photos/ --json"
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
    /// The share of each known class's rows to accept [default: the model's]
    #[arg(long, value_name = "SHARE", conflicts_with = "closed_set")]
    accept: Option<f64>,
    /// Print one JSON object per row, with every class's score
    #[arg(long)]
    json: bool,
    /// Write a CSV file with each row's label, score and nearest class, in place of printing the labels
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// The table's columns to copy to that file [default: its identifiers]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "output")]
    keep: Vec<String>,
    /// With --json or -o: add each class's probability, given that the row is of a known class
    #[arg(long, requires = "detailed")]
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

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let model = self.model.open_accepting(self.accept, console.monitor())?;
        let mut reading = self.format.reading();
        self.table.apply(&mut reading);
        reading.no_cache = self.no_cache;
        let Self { data, closed_set, probabilities, explain, output, keep, unknown_label, .. } = self;
        let job = Predict { data, reading, closed_set, probabilities, explain, output, keep, unknown_label };
        let unknown = job.unknown_word();
        if (!self.json || job.output.is_some()) && !closed_set {
            check_unknown_label(model.model(), unknown)?;
        }

        let mut output = BufWriter::new(std::io::stdout());
        model.predict(&job, console.monitor(), |answer| {
            if let Answer::Failed { error, .. } = &answer {
                console.error(error);
            }
            match (self.json, &job.output) {
                (true, _) => writeln!(output, "{}", serde_json::to_string(&answer)?),
                (false, None) => writeln!(output, "{}", in_words(&answer, unknown)),
                (false, Some(_)) => Ok(()),
            }
        })?;
        Ok(output.flush()?)
    }
}

/// In plain output, a rejected row must not look like one of a class.
fn check_unknown_label(model: &Model, unknown: &str) -> Result<()> {
    if let Some(classifier) = model.as_classifier()
        && classifier.params().accept.is_some()
        && classifier.classes().iter().any(|class| class.name() == unknown)
    {
        return Err(usage(format!(
            "a class is called {unknown:?}; choose another word for rejected rows with --unknown-label, or use --json"
        )));
    }
    Ok(())
}

fn in_words(answer: &Answer, unknown: &str) -> String {
    match answer {
        Answer::Class(answer) => class_fields(answer, unknown).join("\t"),
        Answer::Rank { score } => score.to_string(),
        Answer::Tag { label } => one_line(label),
        // An empty line keeps the later answers beside their photos.
        Answer::Failed { .. } => String::new(),
    }
}

fn class_fields(answer: &ClassAnswer, unknown: &str) -> Vec<String> {
    let mut fields = match (&answer.label, &answer.labels) {
        (None, _) => vec![one_line(unknown)],
        (_, Some(labels)) if labels.len() > 1 => labels.iter().map(|label| one_line(label)).collect(),
        (Some(label), _) => vec![one_line(label)],
    };
    fields.extend(answer.explanation.as_ref().map(|why| one_line(&why.to_string())));
    fields
}
