//! LIBLINEAR's `predict`, for its models and for ours.

use super::c_numbers::general;
use crate::cli::output::outln;
use crate::cli::usage;
use crate::io::{Model, Table};
use crate::tasks::{NamedModel, Reading, check_output, one_line, write_file};
use crate::{Monitor, Predictions};
use anyhow::{Context, Result};
use std::path::Path;

pub const HELP: &str = "polycone compat liblinear-predict [options] test_file model_file output_file
  -b 0|1   also write probabilities; for logistic and calibrated polycone models (default 0)
  -q       print nothing

Example:
  polycone compat liblinear-predict heart_scale heart_scale.model out";

#[derive(Default)]
struct Flags<'a> {
    probabilities: bool,
    quiet: bool,
    files: Vec<&'a Path>,
}

impl<'a> Flags<'a> {
    fn parse(words: &'a [String]) -> Result<Self> {
        let mut flags = Self::default();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "-b" => {
                    let value = words.next().and_then(|value| value.parse::<u8>().ok());
                    flags.probabilities = value.ok_or_else(|| usage("-b needs 0 or 1"))? > 0;
                }
                "-q" => flags.quiet = true,
                _ if word.starts_with('-') && word != "-" => {
                    return Err(usage(format!("unknown option {word}; --help lists them")));
                }
                _ => flags.files.push(Path::new(word)),
            }
        }
        Ok(flags)
    }
}

pub fn run(words: &[String], monitor: Monitor<'_>) -> Result<()> {
    let flags = Flags::parse(words)?;
    let [data, model_file, output] = flags.files[..] else {
        return Err(usage("give a test file, a model file and an output file"));
    };
    check_output(output, [data, model_file])?;
    let model = NamedModel::open(model_file, None)?;
    let reading = Reading { format: Some("libsvm".into()), ..Reading::default() };
    let (table, predictions) = model.classify(data, &reading, monitor)?;
    let predictions = predictions.closed_set();
    let rows = predictions.len();

    let text = if flags.probabilities {
        let refusal =
            || format!("{}: probability output is only supported for logistic regression", model_file.display());
        with_probabilities(model.model(), &table, &predictions).with_context(refusal)?
    } else {
        (0..rows).map(|row| one_line(predictions.label(row).unwrap_or_default()) + "\n").collect()
    };
    write_file(output, text.as_bytes())?;
    if !flags.quiet {
        let truth = table.labels.context("the rows have no labels")?;
        let right = (0..rows).filter(|&row| predictions.label(row) == Some(truth.get(row))).count();
        outln!("Accuracy = {}% ({right}/{rows})", general(100.0 * right as f64 / rows as f64))?;
    }
    Ok(())
}

/// The output file, whose columns are in the model's own order. `None` if the model has no probabilities.
fn with_probabilities(model: &Model, table: &Table, predictions: &Predictions) -> Option<String> {
    let classes = if let Model::Liblinear(model) = model { model.labels() } else { predictions.classes() };
    let mut text = format!("labels {}\n", one_line(&classes.join(" ")));
    for row in 0..predictions.len() {
        let probabilities = match model {
            Model::Liblinear(model) => model.probabilities(&model.decision_values(table.rows.get(row)))?,
            _ => predictions.probabilities(row)?,
        };
        let fields: Vec<String> = probabilities.into_iter().map(general).collect();
        text += &format!("{} {}\n", one_line(predictions.label(row).unwrap_or_default()), fields.join(" "));
    }
    Some(text)
}
