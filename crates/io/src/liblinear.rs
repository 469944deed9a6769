//! LIBLINEAR's model files, for its classifiers.

use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use polycone_learn::Monitor;
use polycone_learn::liblinear::{Model, ModelParts, SOLVERS};
use std::fmt::Write;
use std::path::Path;

/// A weight under this size is written with an exponent.
const MIN_PLAIN_WEIGHT: f64 = 1e-4;

/// Whether a file that starts with these bytes is a LIBLINEAR model.
pub fn recognises(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start().starts_with(b"solver_type")
}

/// The content of a model's file.
pub fn to_text(model: &Model) -> String {
    let parts @ ModelParts { labels, width, bias, weights, .. } = ModelParts::of(model);
    let solver = model.solver();
    let classes = labels.len();
    let labels = labels.join(" ");
    let mut text =
        format!("solver_type {solver}\nnr_class {classes}\nlabel {labels}\nnr_feature {width}\nbias {bias}\nw\n");
    for line in weights.chunks(parts.columns()) {
        for w in line {
            let is_tiny = *w != 0.0 && w.abs() < MIN_PLAIN_WEIGHT;
            _ = if is_tiny { write!(text, "{w:e} ") } else { write!(text, "{w} ") };
        }
        text.push('\n');
    }
    text
}

/// Reads the content of a file; errors call it `path`.
pub fn parse(bytes: &[u8], path: &Path) -> Result<Model> {
    let content = text::decode(bytes, At::file(path), Monitor::default())?;
    let mut lines = text::lines(&content);
    let mut classes = None;
    let mut width = None;
    let mut model = ModelParts { solver: 0, labels: Vec::new(), width: 0, bias: -1.0, weights: Vec::new() };
    for (number, line) in lines.by_ref().take_while(|(_, line)| *line != "w") {
        let at = At::line(path, number);
        let (key, value) = line.split_once([' ', '\t']).map_or((line, ""), |(key, value)| (key, value.trim()));
        let count = || {
            value
                .parse::<u32>()
                .map(|count| count as usize)
                .map_err(|_| at.error(format!("{key} is {}, not a count", quoted(value))))
        };
        match key {
            "solver_type" => {
                let known = SOLVERS.iter().position(|name| *name == value);
                model.solver = known.ok_or_else(|| {
                    at.error(format!("solver {} is not a classifier that polycone reads", quoted(value)))
                })?;
            }
            "nr_class" => classes = Some(count()?),
            "nr_feature" => width = Some(count()?),
            "label" => model.labels = value.split_whitespace().map(String::from).collect(),
            "bias" => model.bias = text::number(value, "the bias", at)?,
            _ => return Err(at.error(format!("{} is not part of a LIBLINEAR classifier's header", quoted(key)))),
        }
    }
    let at = At::file(path);
    ensure!(
        classes == Some(model.labels.len()) && classes > Some(0),
        at,
        "the header's nr_class and labels are missing or disagree"
    );
    model.width = width.filter(|&width| width > 0).ok_or_else(|| at.error("the header has no nr_feature above 0"))?;
    for (number, line) in lines {
        for word in line.split_whitespace() {
            model.weights.push(text::number(word, "a weight", At::line(path, number))?);
        }
    }
    Model::try_from(model).map_err(|cause| at.error(cause))
}
