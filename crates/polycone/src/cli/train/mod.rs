//! `polycone train`: one file for each kind of model, and what they share.

mod classifier;
mod classifier_settings;
mod defects;
mod detector;
mod localizer;
mod other_kinds;
mod pose;
mod ranker;
mod tagger;

use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag, TableFlags};
use super::wording::print_summary;
use crate::Monitor;
use crate::tasks::{Recipe, Train};
use anyhow::Result;
use clap::{Args, Subcommand};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    WithFlags(KindWithFlags),
    #[command(flatten)]
    Other(other_kinds::Command),
}

#[derive(Subcommand)]
pub enum KindWithFlags {
    Classifier(Box<classifier::Command>),
    Detector(Box<detector::Command>),
    Defects(Box<defects::Command>),
    Ranker(Box<ranker::Command>),
    Tagger(Box<tagger::Command>),
    Localizer(Box<localizer::Command>),
    Pose(Box<pose::Command>),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        match self {
            Command::WithFlags(command) => command.run(console.monitor()),
            Command::Other(command) => command.run(console.monitor()),
        }
    }
}

impl KindWithFlags {
    fn run(self, monitor: Monitor<'_>) -> Result<()> {
        match self {
            KindWithFlags::Classifier(command) => command.run(monitor),
            KindWithFlags::Detector(command) => command.run(monitor),
            KindWithFlags::Defects(command) => command.run(monitor),
            KindWithFlags::Ranker(command) => command.run(monitor),
            KindWithFlags::Tagger(command) => command.run(monitor),
            KindWithFlags::Localizer(command) => command.run(monitor),
            KindWithFlags::Pose(command) => command.run(monitor),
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
    fn train(self, mut job: Train, recipe: &dyn Recipe, monitor: Monitor<'_>) -> Result<()> {
        job.output = Some(self.output);
        let summary = job.run(recipe, monitor)?.summary();
        Ok(print_summary(&summary, self.json)?)
    }
}

/// A flag that was given replaces the library's default.
fn set<T>(setting: &mut T, flag: Option<T>) {
    if let Some(value) = flag {
        *setting = value;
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
        *c = self.c;
        set(tolerance, self.tol);
        set(max_passes, self.max_passes);
        set(seed, self.seed);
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
    fn job(self) -> Train {
        let mut job = Train::new(self.data);
        job.reading = self.format.reading();
        self.table.apply(&mut job.reading);
        job
    }
}

/// Photos with boxes to train on.
#[derive(Args)]
struct LabelledPhotos {
    /// A data set's folder, or an annotation file
    data: PathBuf,
    /// Further data sets, in any format; classes are matched by name
    #[arg(value_name = "DATA")]
    more_data: Vec<PathBuf>,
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
    fn job(self) -> Train {
        let mut job = Train::new(self.data);
        job.reading = self.format.reading();
        self.boxes.apply(&mut job.reading);
        job.more_data = self.more_data;
        job.classes = self.classes;
        job.name = self.name;
        job.negatives = self.negatives;
        job
    }
}
