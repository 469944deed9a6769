//! `polycone eval`.

use super::class_map::ClassMapFlag;
use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag, ModelFlags, SearchFlags, TableFlags, protocols};
use super::wording::print_measures;
use crate::tasks::{Evaluate, Protocol};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Measure a model on labelled data
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone eval flowers.polycone test.csv\n  polycone eval raccoon.polycone raccoons/ --split test --report report.html\n  polycone eval new.polycone raccoons/ --split test --against old.polycone"
)]
pub struct Command {
    #[command(flatten)]
    model: ModelFlags,
    /// A labelled table, a folder of photos for each class, photos with boxes, a folder of empty scenes, or good and bad photos
    data: PathBuf,
    /// Also write a page with charts and the worst mistakes
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Photos: neither read nor write cached features
    #[arg(long)]
    no_cache: bool,
    /// Classifier: give every row its best class
    #[arg(long)]
    closed_set: bool,
    /// The share of each known class's rows or objects, or of good photos, to accept [default: the model's]
    #[arg(long, value_name = "SHARE", conflicts_with = "closed_set")]
    accept: Option<f64>,
    /// Detector or defect model: the least score that is counted, in precision, recall and the other counts
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    threshold: f64,
    /// Detector: say whether it is really better than this other one, and in which photos they differ
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Detector: a folder of photos without any of its objects, to count false alarms on too; it can be repeated
    #[arg(long, value_name = "FOLDER")]
    negatives: Vec<PathBuf>,
    /// Detector: the rules to score by
    #[arg(long, value_parser = protocols(), default_value_t = Protocol::Voc)]
    protocol: Protocol,
    #[command(flatten)]
    class_map: ClassMapFlag,
    #[command(flatten)]
    search: SearchFlags,
    /// Print the figures as JSON, as shares of 1
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut job = Evaluate::new(self.data);
        job.reading = self.format.reading();
        self.table.apply(&mut job.reading);
        self.boxes.apply(&mut job.reading);
        job.reading.no_cache = self.no_cache;
        job.report = self.report;
        job.closed_set = self.closed_set;
        job.negatives = self.negatives;
        job.protocol = self.protocol;
        job.class_map = self.class_map.into_map();
        job.search = self.search.options();
        job.search.threshold = self.threshold;
        job.against = self.against;
        let model = self.model.open_accepting(self.accept, console.monitor())?;
        let measures = model.evaluate(&job, console.monitor())?;
        Ok(print_measures(&measures, self.json)?)
    }
}
