//! `polycone score`.

use super::class_map::ClassMapFlag;
use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag, protocols};
use super::wording::print_measures;
use crate::tasks::{Protocol, Score};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Score any detector's results against labelled photos
#[derive(Args)]
#[command(after_help = "Example:\n  polycone score instances_val.json results.json --protocol coco")]
pub struct Command {
    /// A data set's folder, or an annotation file
    truth: PathBuf,
    /// The output of `detect --json`, or COCO, VOC, FDDB or UIUC results
    results: PathBuf,
    /// The rules to score by
    #[arg(long, value_parser = protocols(), default_value_t = Protocol::Voc)]
    protocol: Protocol,
    /// The least score that is counted, in precision, recall and the other counts
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    threshold: f64,
    #[command(flatten)]
    class_map: ClassMapFlag,
    /// Print the figures as JSON, as shares of 1
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut job = Score::new(self.truth, self.results);
        job.reading = self.format.reading();
        self.boxes.apply(&mut job.reading);
        job.protocol = self.protocol;
        job.threshold = self.threshold;
        job.class_map = self.class_map.into_map();
        let measures = job.run(console.monitor())?;
        Ok(print_measures(&measures, self.json)?)
    }
}
