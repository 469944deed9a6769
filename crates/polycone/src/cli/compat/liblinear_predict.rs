//! LIBLINEAR's `predict`, for its models and for ours.

use super::general;
use crate::Monitor;
use crate::cli::console::say;
use crate::cli::inputs::{check_output, classify};
use crate::cli::usage;
use crate::io::{Model, TableFormat, TableOptions};
use anyhow::{Context, Result};
use std::path::Path;

pub const HELP: &str = "polycone compat liblinear-predict [options] test_file model_file output_file
  -b 0|1   also write probabilities; for logistic and calibrated polycone models (default 0)
  -q       print nothing

Example:
  polycone compat liblinear-predict heart_scale heart_scale.model out";

pub fn run(words: &[String], monitor: Monitor<'_>) -> Result<()> {
    let (mut words, mut files, mut chances, mut quiet) = (words.iter().map(String::as_str), Vec::new(), false, false);
    while let Some(word) = words.next() {
        match word {
            "-b" => {
                chances =
                    words.next().and_then(|value| value.parse::<u8>().ok()).ok_or_else(|| usage("-b needs 0 or 1"))? > 0
            }
            "-q" => quiet = true,
            _ if word.starts_with('-') && word != "-" => {
                return Err(usage(format!("unknown option {word}; --help lists them")));
            }
            _ => files.push(Path::new(word)),
        }
    }
    let [data, name, output] = files[..] else {
        return Err(usage("give a test file, a model file and an output file"));
    };
    check_output(output, [data, name])?;
    let (model, mut options) = (crate::io::open_model(name)?, TableOptions::default());
    options.format = Some(TableFormat::Libsvm);
    let (table, predictions) = classify(&model, name, data, options, monitor)?;
    let (predictions, truth) = (predictions.closed_set(), table.labels.context("the rows have no labels")?);

    let order = if let Model::Liblinear(model) = &model { model.labels() } else { predictions.classes() };
    let mut text = if chances { format!("labels {}\n", order.join(" ")) } else { String::new() };
    for i in 0..predictions.len() {
        text += predictions.label(i).unwrap_or_default();
        if chances {
            let row = match &model {
                Model::Liblinear(model) => model.probabilities(&model.decision_values(table.rows.get(i))),
                _ => predictions.probabilities(i),
            };
            let row = row.with_context(|| {
                format!("{}: probability output is only supported for logistic regression", name.display())
            })?;
            text.extend(row.into_iter().map(|chance| format!(" {}", general(chance))));
        }
        text.push('\n');
    }
    polycone_io::atomic::write(output, text.as_bytes())?;
    let (right, n) =
        ((0..predictions.len()).filter(|&i| predictions.label(i) == Some(truth.get(i))).count(), predictions.len());
    Ok(if quiet { Ok(()) } else { say!("Accuracy = {}% ({right}/{n})", general(100.0 * right as f64 / n as f64)) }?)
}
