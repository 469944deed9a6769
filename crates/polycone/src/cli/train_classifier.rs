//! `polycone train classifier`.

use super::console::{Console, percent, say};
use super::inputs::{FormatFlag, TableFlags, check_output};
use super::{inspect, usage};
use crate::io::Model;
use crate::solver::Loss;
use crate::{ClassWeights, ClassifierParams, Evaluation, Kernel, Method, Rows, Scale, Vertex};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use polycone_learn::rows::{Subset, gather};
use std::path::PathBuf;

/// Train a classifier on a table: CSV, LIBSVM or .npy
///
/// A setting that is given is used as it stands; one that is not is chosen on held-out folds of the table.
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train classifier flowers.csv --label species -o flowers.polycone")]
pub struct Command {
    /// The table, or - for standard input
    data: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL", required_unless_present = "cv")]
    output: Option<PathBuf>,
    /// Train on these classes' rows only
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Vec<String>,
    /// Sample weights: a CSV column, or a file with one a row
    #[arg(long, value_name = "COLUMN|FILE")]
    weights: Option<String>,
    /// Report K-fold cross-validation
    #[arg(long, value_name = "K")]
    cv: Option<usize>,
    /// Add the table's new classes to this model, with its settings; its own classes stay as they are
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["Settings", "cv"])]
    add_to: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
struct Settings {
    /// cone (the default), epcc, pcc, ellipsoid, oc-epcc, svm, additive, ksvm, svdd, gepsvm, bfhc or 1-vs-set
    #[arg(long)]
    method: Option<Method>,
    /// The share of known-class rows to accept [default: 0.95]
    #[arg(long, value_name = "SHARE")]
    accept: Option<f64>,
    /// Never answer "unknown", and give raw decision values
    #[arg(long, conflicts_with = "accept")]
    closed_set: bool,
    /// The cost of a margin error
    #[arg(short = 'C', value_name = "X", allow_negative_numbers = true)]
    c: Option<f64>,
    /// C for a class's own rows
    #[arg(long, value_name = "X")]
    c_positive: Option<f64>,
    /// C for the other classes' rows
    #[arg(long, value_name = "X")]
    c_negative: Option<f64>,
    /// auto, none or standard [default: auto]
    #[arg(long)]
    scale: Option<Scale>,
    /// hinge or squared-hinge [default: squared-hinge for cone, else hinge]
    #[arg(long)]
    loss: Option<Loss>,
    /// `balanced`, or a list such as cat=2,dog=0.5
    #[arg(long, value_name = "WEIGHTS", value_parser = class_weights, allow_hyphen_values = true)]
    class_weights: Option<ClassWeights>,
    /// Calibrate probabilities even if nothing else needs held-out folds
    #[arg(long)]
    probabilities: bool,
    /// cone: the most cones a class
    #[arg(long, value_name = "K")]
    cones: Option<usize>,
    /// Force each class's region to be bounded; cone's always is
    #[arg(long)]
    compact: bool,
    /// mean, median, medoid or refined [default: mean]
    #[arg(long)]
    vertex: Option<Vertex>,
    /// One-class: the reward for steep slopes, as a share of the rows' mean distance from the vertex
    #[arg(long, value_name = "X")]
    nu: Option<f64>,
    /// oc-epcc: the paper's s, in place of --nu
    #[arg(long, value_name = "S")]
    reward: Option<f64>,
    /// oc-epcc: leave the slopes unpenalised, as the paper does
    #[arg(long)]
    no_ridge: bool,
    /// oc-epcc: solve by the paper's Algorithm 1
    #[arg(long)]
    stochastic: bool,
    /// ksvm and svdd: rbf, poly2 or linear
    #[arg(long)]
    kernel: Option<Kernel>,
    /// The kernel's gamma
    #[arg(long, value_name = "X")]
    gamma: Option<f64>,
    /// The relative duality gap at which to stop [default: 0.01]
    #[arg(long, value_name = "GAP")]
    tol: Option<f64>,
    /// The most work a solver does, in passes over the rows [default: 2000]
    #[arg(long, value_name = "N")]
    max_passes: Option<usize>,
    /// Seeds folds, clustering and the solvers [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn class_weights(text: &str) -> Result<ClassWeights, String> {
    let pair =
        |pair: &str| pair.rsplit_once('=').and_then(|(class, weight)| Some((class.to_string(), weight.parse().ok()?)));
    match text {
        "balanced" => Ok(ClassWeights::Balanced),
        _ => text
            .split(',')
            .map(pair)
            .collect::<Option<_>>()
            .map(ClassWeights::Given)
            .ok_or("give `balanced` or CLASS=WEIGHT,…".into()),
    }
}

impl Settings {
    fn params(self) -> ClassifierParams {
        let mut p = ClassifierParams::default();
        (p.method, p.scale, p.vertex) =
            (self.method.unwrap_or(p.method), self.scale.unwrap_or(p.scale), self.vertex.unwrap_or(p.vertex));
        (p.accept, p.probabilities) = (self.accept.or(p.accept).filter(|_| !self.closed_set), self.probabilities);
        (p.c, p.c_positive, p.c_negative, p.loss) = (self.c, self.c_positive, self.c_negative, self.loss);
        (p.cones, p.compact, p.kernel, p.gamma) = (self.cones, self.compact, self.kernel, self.gamma);
        (p.nu, p.reward, p.ridge, p.stochastic) = (self.nu, self.reward, !self.no_ridge, self.stochastic);
        (p.tolerance, p.max_passes) = (self.tol.unwrap_or(p.tolerance), self.max_passes.unwrap_or(p.max_passes));
        (p.class_weights, p.seed) = (self.class_weights.unwrap_or_default(), self.seed.unwrap_or(p.seed));
        p
    }
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, params, name) = (console.monitor(), self.settings.params(), || self.data.display().to_string());
        params.check()?;
        let mut options = self.table.options(&self.format)?;
        if let Some(output) = &self.output {
            check_output(output, [self.data.as_path()].into_iter().chain(options.labels.as_deref()))?;
        }
        let existing = match self.add_to.as_ref().map(crate::io::open_model).transpose()? {
            Some(Model::Classifier { classifier, schema, .. }) => Some((classifier, schema)),
            Some(_) => bail!("--add-to needs a polycone classifier"),
            None => None,
        };
        (options.weights, options.schema) = (self.weights, existing.as_ref().map(|model| model.1.clone()));
        let table = options.read(&self.data, monitor)?;
        let all = table.labels.as_ref().context("the table has no labels")?;

        if let Some(missing) = self.classes.iter().find(|class| !all.classes().contains(class)) {
            return Err(usage(format!(
                "{}: it has no class {missing:?}; the first are {:?}",
                name(),
                &all.classes()[..all.classes().len().min(12)]
            )));
        }
        let picks: Vec<usize> = (0..table.rows.len())
            .filter(|&i| self.classes.is_empty() || self.classes.iter().any(|class| class == all.get(i)))
            .collect();
        let (rows, labels) = (Subset::new(&table.rows, &picks), all.select(&picks));
        let weights = table.weights.as_ref().map(|weights| gather(weights, &picks));
        let classes = labels.classes().len();
        ensure!(
            classes <= 200 || 2 * classes <= picks.len(),
            "{}: its {} rows have {classes} different labels; is that the right column?",
            name(),
            picks.len()
        );

        let folds = self
            .cv
            .map(|k| params.cross_validate(&rows, &labels, weights.as_deref(), k, monitor))
            .transpose()
            .with_context(name)?;
        let mut summary = serde_json::json!({});
        if let Some(output) = &self.output {
            let classifier = match &existing {
                Some((classifier, _)) => classifier.with_classes(&rows, &labels, weights.as_deref(), monitor),
                None => params.fit(&rows, &labels, weights.as_deref(), monitor),
            };
            let model = Model::classifier(table.schema, classifier.with_context(name)?);
            monitor.check()?;
            model.save(output)?;
            summary = inspect::model_json(&model);
            if !self.json {
                inspect::print_model(&model)?;
            }
        }
        if let Some(folds) = folds {
            let [accuracy, ap] = [|fold: &Evaluation| fold.accuracy, |fold: &Evaluation| fold.mean_ap]
                .map(|of| spread(folds.iter().filter_map(of).collect()));
            summary["cross_validation"] = serde_json::json!({ "folds": folds.len(), "accuracy": accuracy.0, "accuracy_sd": accuracy.1, "mean_ap": ap.0 });
            if !self.json {
                say!(
                    "{}-fold cross-validation: accuracy {} ± {}, mean AP {}",
                    folds.len(),
                    percent(accuracy.0),
                    percent(accuracy.1),
                    percent(ap.0)
                )?;
            }
        }
        Ok(if self.json { say!("{summary}") } else { Ok(()) }?)
    }
}

/// The mean and the standard deviation.
fn spread(values: Vec<f64>) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len().max(1) as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64).sqrt())
}
