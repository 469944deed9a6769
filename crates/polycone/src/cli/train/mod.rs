//! `polycone train`: one file for each kind of model, and what they share.

mod classifier;
mod classifier_settings;
mod detector;
mod localizer;
mod photos;
mod pose;
mod ranker;
mod tagger;

use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag, TableFlags, check_output};
use super::inspect;
use crate::Monitor;
use crate::io::{Dataset, Model, Table};
use anyhow::Result;
use clap::{Args, Subcommand};
use std::path::{Path, PathBuf};

#[derive(Subcommand)]
pub enum Command {
    Classifier(Box<classifier::Command>),
    Detector(Box<detector::Command>),
    Ranker(Box<ranker::Command>),
    Tagger(Box<tagger::Command>),
    Localizer(Box<localizer::Command>),
    Pose(Box<pose::Command>),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let monitor = console.monitor();
        match self {
            Command::Classifier(command) => command.run(monitor),
            Command::Detector(command) => command.run(monitor),
            Command::Ranker(command) => command.run(monitor),
            Command::Tagger(command) => command.run(monitor),
            Command::Localizer(command) => command.run(monitor),
            Command::Pose(command) => command.run(monitor),
        }
    }
}

#[derive(Args)]
struct Output {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Output {
    fn save(&self, model: &Model, monitor: Monitor<'_>) -> Result<()> {
        monitor.check()?;
        model.save(&self.output)?;
        Ok(inspect::show_model(model, self.json)?)
    }
}

/// The structured solver's settings.
#[derive(Args)]
#[command(next_help_heading = "Settings")]
struct SolverFlags {
    /// The cost of a margin error [default: chosen on held-out data]
    #[arg(short = 'C', value_name = "X", allow_negative_numbers = true)]
    c: Option<f64>,
    /// The relative duality gap at which to stop
    #[arg(long, value_name = "GAP")]
    tol: Option<f64>,
    /// The most passes over the data
    #[arg(long, value_name = "N")]
    max_passes: Option<usize>,
    /// Seeds what is held out, and the solver [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SolverFlags {
    fn apply(&self, c: &mut Option<f64>, tolerance: &mut f64, max_passes: &mut usize, seed: &mut u64) {
        (*c, *tolerance) = (self.c, self.tol.unwrap_or(*tolerance));
        (*max_passes, *seed) = (self.max_passes.unwrap_or(*max_passes), self.seed.unwrap_or(*seed));
    }
}

/// A table whose rows come in groups.
#[derive(Args)]
struct GroupedRows {
    /// Rows as `target qid:N index:value …`, or a CSV file with a `qid` column; - for standard input
    data: PathBuf,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
}

impl GroupedRows {
    /// Without `grouped`, neither groups nor labels are needed.
    fn read(&self, output: &Output, grouped: bool, monitor: Monitor<'_>) -> Result<Table> {
        let mut options = self.table.options(&self.format)?;
        check_output(&output.output, [self.data.as_path()].into_iter().chain(options.labels.as_deref()))?;
        (options.query, options.unlabelled) = (grouped.then(|| "qid".into()), !grouped);
        Ok(options.read(&self.data, monitor)?)
    }
}

/// Photos with boxes to train on.
#[derive(Args)]
struct LabelledPhotos {
    /// A data set's folder, or an annotation file
    data: PathBuf,
    /// Train these classes only; other boxes are background
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    classes: Vec<String>,
    /// Give every box this label, making one class
    #[arg(long, value_name = "LABEL")]
    name: Option<String>,
    /// A folder of extra photos without the objects; may be repeated
    #[arg(long, value_name = "FOLDER")]
    negatives: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl LabelledPhotos {
    /// Opens the photos, has `fit` train on them, and saves the model.
    fn train(
        &self,
        output: &Output,
        monitor: Monitor<'_>,
        fit: impl FnOnce(&Dataset) -> crate::Result<Model>,
    ) -> Result<()> {
        let mut dataset = self.boxes.open(&self.data, &self.format, monitor)?;
        let images = dataset.photos().iter().map(|photo| Path::new(&photo.name));
        check_output(&output.output, images.chain(dataset.annotation_files().iter().map(PathBuf::as_path)))?;
        self.boxes.note_all_splits(&dataset, "training on", "train", monitor);
        dataset.select_classes(&self.classes, monitor)?;
        if let Some(name) = &self.name {
            dataset
                .photos_mut()
                .iter_mut()
                .flat_map(|photo| &mut photo.objects)
                .for_each(|object| object.label = Some(name.clone()));
        }
        self.negatives.iter().try_for_each(|folder| dataset.add_backgrounds(folder))?;
        output.save(&anyhow::Context::with_context(fit(&dataset), || self.data.display().to_string())?, monitor)
    }
}

fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let sides = text.split_once(['x', 'X', '×']).and_then(|(w, h)| Some([w.parse().ok()?, h.parse().ok()?]));
    sides.ok_or("give a width and a height, as in 80x80")
}
