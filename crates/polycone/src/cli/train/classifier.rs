//! `polycone train classifier`.

use super::classifier_settings::Settings;
use super::photos::{Examples, ImageFlags};
use crate::cli::console::{percent, say};
use crate::cli::inputs::{FormatFlag, TableFlags, check_output};
use crate::cli::{inspect, usage};
use crate::io::{AlbumLabels, Model};
use crate::{Evaluation, Monitor, Scale};
use anyhow::{Context, Result, ensure};
use clap::Args;
use polycone_learn::rows::Subset;
use std::path::PathBuf;

/// Train a classifier on a table (CSV, LIBSVM or .npy) or on folders of photos
///
/// A setting that is given is used as it stands; one that is not is chosen on held-out folds of the table.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone train classifier flowers.csv --label species -o flowers.polycone\n  polycone train classifier pets/ --features resnet18 -o pets.polycone"
)]
pub struct Command {
    /// The table, or - for standard input; or a folder with a folder of photos for each class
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
    /// A matrix of what each mistake costs; the classes are then trained together
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// Report K-fold cross-validation
    #[arg(long, value_name = "K")]
    cv: Option<usize>,
    /// Add the table's new classes to this model, with its settings; its own classes stay as they are
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["Settings", "cv", "costs", "transforms"])]
    add_to: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    images: ImageFlags,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
}

impl Command {
    fn examples(&self, existing: Option<&Model>, seed: u64, monitor: Monitor<'_>) -> Result<Examples> {
        let mut options = self.table.options(&self.format)?;
        let inputs = [self.data.as_path()].into_iter().chain(options.labels.as_deref()).chain(self.costs.as_deref());
        self.output.iter().try_for_each(|output| check_output(output, inputs.clone()))?;
        let suits = |model: &Model| model.as_classifier().is_some() && model.embedder().is_some() == self.data.is_dir();
        ensure!(
            existing.is_none_or(suits),
            "--add-to needs a polycone classifier that was trained on the same kind of data"
        );
        if self.data.is_dir() {
            if self.weights.is_some() {
                return Err(usage("--weights is for a table; for photos, there is --class-weights"));
            }
            return self.images.photos(&self.data, &self.classes, existing.and_then(Model::embedder), seed, monitor);
        }
        (options.weights, options.schema) = (self.weights.clone(), existing.and_then(Model::schema).cloned());
        self.images.table(options.read(&self.data, monitor)?, &self.classes, &self.data)
    }

    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let (mut params, name) = (self.settings.params(), || self.data.display().to_string());
        params.check()?;
        if params.scale == Scale::Auto && self.images.are_images(&self.data) {
            params.scale = Scale::None;
        }
        let existing = self.add_to.as_ref().map(crate::io::open_model).transpose()?;
        let Examples { rows: all, picks, labels, weights, origin } =
            self.examples(existing.as_ref(), params.seed, monitor)?;
        let (rows, mut folds) = (Subset::new(&*all, &picks), None);
        let classifier = match labels {
            AlbumLabels::Several(..) if self.cv.is_some() || self.costs.is_some() || existing.is_some() => {
                return Err(usage("--cv, --costs and --add-to need one class a photo"));
            }
            AlbumLabels::Several(classes, truth) => Some(params.fit_multilabel(&rows, &classes, &truth, monitor)),
            AlbumLabels::Single(labels) => {
                let (classes, weights) = (labels.classes().len(), weights.as_deref());
                ensure!(
                    classes <= 200 || 2 * classes <= picks.len(),
                    "{}: its {} rows have {classes} different labels; is that the right column?",
                    name(),
                    picks.len()
                );
                params.costs = self
                    .costs
                    .as_ref()
                    .map(|file| crate::io::read_costs(file, labels.classes(), monitor))
                    .transpose()?;
                folds = self
                    .cv
                    .map(|k| params.cross_validate(&rows, &labels, weights, k, monitor))
                    .transpose()
                    .with_context(name)?;
                self.output.as_ref().map(|_| match existing.as_ref().and_then(Model::as_classifier) {
                    Some(classifier) => classifier.with_classes(&rows, &labels, weights, monitor),
                    None => params.fit(&rows, &labels, weights, monitor),
                })
            }
        };
        // The rows may be most of the memory in use, and saving needs some of its own.
        drop(all);
        let mut summary = serde_json::json!({});
        if let Some((output, classifier)) = self.output.as_ref().zip(classifier) {
            let model = origin.model(classifier.with_context(name)?);
            monitor.check()?;
            model.save(output)?;
            summary = inspect::model_json(&model);
            if !self.json {
                inspect::show_model(&model, false)?;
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
