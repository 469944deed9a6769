//! LIBLINEAR's model files, for its classifiers.

use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use polycone_learn::classifier::Predictions;
use polycone_learn::rows::map_rows;
use polycone_learn::{Monitor, Row, Rows, labels::sort_classes};
use std::fmt::Write;
use std::path::Path;

/// The classifiers' names, by the number that `-s` gives them.
pub const SOLVERS: [&str; 8] = [
    "L2R_LR",
    "L2R_L2LOSS_SVC_DUAL",
    "L2R_L2LOSS_SVC",
    "L2R_L1LOSS_SVC_DUAL",
    "MCSVM_CS",
    "L1R_L2LOSS_SVC",
    "L1R_LR",
    "L2R_LR_DUAL",
];

/// The solver that keeps two columns for two classes, and those that give probabilities.
const CRAMMER_SINGER: usize = 4;
const LOGISTIC: [usize; 3] = [0, 6, 7];

/// A linear classifier as LIBLINEAR stores it.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    solver: usize,
    labels: Vec<String>,
    width: usize,
    /// The value of the constant feature; negative without one.
    bias: f64,
    /// One line a feature, then one for the bias; one column a class, or a single column for two classes.
    weights: Vec<f64>,
}

/// Whether a file that starts with these bytes is a LIBLINEAR model.
pub fn recognises(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start().starts_with(b"solver_type")
}

impl Model {
    /// From the weights of each column, with the bias's last if `bias` is not negative. `solver` is the number of `-s`.
    pub fn new(solver: usize, labels: Vec<String>, bias: f64, columns: &[Vec<f64>]) -> Self {
        let lines = columns[0].len();
        let weights = (0..lines).flat_map(|j| columns.iter().map(move |column| column[j])).collect();
        Self { solver, labels, width: lines - usize::from(bias >= 0.0), bias, weights }
    }

    /// The name of the solver that trained it.
    pub fn solver(&self) -> &'static str {
        SOLVERS[self.solver]
    }

    /// The labels, in LIBLINEAR's order.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    fn columns(&self) -> usize {
        if self.labels.len() == 2 && self.solver != CRAMMER_SINGER { 1 } else { self.labels.len() }
    }

    /// One decision value for each of [`Model::labels`]. Features beyond the model's are ignored.
    pub fn decision_values(&self, x: Row<'_>) -> Vec<f64> {
        let mut values = vec![0.0; self.columns()];
        let features = x.entries().filter(|&(j, _)| j < self.width).map(|(j, x)| (j, f64::from(x)));
        for (j, x) in features.chain((self.bias >= 0.0).then_some((self.width, self.bias))) {
            values.iter_mut().zip(&self.weights[j * self.columns()..]).for_each(|(value, w)| *value += w * x);
        }
        if self.labels.len() == 2 { vec![values[0], -values[0]] } else { values }
    }

    /// The position in [`Model::labels`] that LIBLINEAR answers for these decision values.
    fn choose(&self, values: &[f64]) -> usize {
        match values {
            [first, _] => usize::from(*first <= 0.0),
            _ => (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best }),
        }
    }

    /// Each label's probability, if this is a logistic model.
    pub fn probabilities(&self, values: &[f64]) -> Option<Vec<f64>> {
        let chances: Vec<f64> = values.iter().map(|value| 1.0 / (1.0 + (-value).exp())).collect();
        let total: f64 = chances.iter().sum();
        LOGISTIC.contains(&self.solver).then(|| chances.iter().map(|chance| chance / total).collect())
    }

    /// Closed-set predictions, with the classes in polycone's sorted order.
    pub fn predict(&self, rows: &dyn Rows) -> Result<Predictions> {
        let mut order: Vec<(&String, usize)> = self.labels.iter().zip(0..).collect();
        sort_classes(&mut order, |&(label, _)| label);
        let scores = map_rows(rows, |_, x| {
            let values = self.decision_values(x);
            let mut scores: Vec<f32> = values.iter().map(|&value| value as f32).collect();
            // Ties have to fall as they do in LIBLINEAR, whose order of classes is another.
            let best = self.choose(&values);
            if scores.iter().filter(|&&score| score == scores[best]).count() > 1 {
                scores[best] = scores[best].next_up();
            }
            order.iter().map(|&(_, column)| scores[column]).collect::<Vec<_>>()
        });
        Ok(Predictions::from_scores(order.iter().map(|&(label, _)| label.clone()).collect(), scores.concat())?)
    }

    /// The content of its file.
    pub fn to_text(&self) -> String {
        let solver = self.solver();
        let classes = self.labels.len();
        let labels = self.labels.join(" ");
        let mut text = format!(
            "solver_type {solver}\nnr_class {classes}\nlabel {labels}\nnr_feature {}\nbias {}\nw\n",
            self.width, self.bias
        );
        for line in self.weights.chunks(self.columns()) {
            line.iter().for_each(|w| {
                _ = if *w != 0.0 && w.abs() < 1e-4 { write!(text, "{w:e} ") } else { write!(text, "{w} ") }
            });
            text.push('\n');
        }
        text
    }

    /// Reads the content of a file; errors call it `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let content = text::decode(bytes, At::file(path), Monitor::default())?;
        let mut lines = text::lines(&content);
        let mut classes = None;
        let mut width = None;
        let mut model = Self { solver: 0, labels: Vec::new(), width: 0, bias: -1.0, weights: Vec::new() };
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
        model.width =
            width.filter(|&width| width > 0).ok_or_else(|| at.error("the header has no nr_feature above 0"))?;
        for (number, line) in lines {
            for word in line.split_whitespace() {
                model.weights.push(text::number(word, "a weight", At::line(path, number))?);
            }
        }
        let found = model.weights.len();
        let wanted = (model.width + usize::from(model.bias >= 0.0)).saturating_mul(model.columns());
        ensure!(
            found == wanted,
            at,
            "the model is cut short or damaged: it has {found} weights where its header needs {wanted}"
        );
        Ok(model)
    }
}
