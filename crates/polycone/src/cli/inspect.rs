//! `polycone inspect`.

use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag, TableFlags};
use super::output::print_json;
use super::wording::print_inspection;
use crate::tasks::{Inspect, Inspection};
use crate::{Event, Monitor};
use anyhow::Result;
use clap::Args;
use serde_json::Value;
use std::path::PathBuf;

/// Say what a model, a table or a set of labelled photos holds, and what looks wrong
#[derive(Args)]
#[command(after_help = "Example:\n  polycone inspect raccoons/ --draw check/")]
pub struct Command {
    /// A model, a table, an annotation file, a data set's folder, or a folder with a folder of photos for each class
    #[arg(value_name = "DATA|MODEL")]
    path: PathBuf,
    /// Write each photo with its labelled boxes to this folder
    #[arg(long, value_name = "FOLDER")]
    draw: Option<PathBuf>,
    /// Show the weights of a linear classifier or ranker, or w, gamma and the vertex of one of the paper's cones
    #[arg(long)]
    weights: bool,
    /// Print JSON; for photos, one object each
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
        let mut job = Inspect::new(self.path);
        job.reading = self.format.reading();
        self.table.apply(&mut job.reading);
        self.boxes.apply(&mut job.reading);
        job.draw = self.draw;
        job.weights = self.weights;
        let inspection = job.run(console.monitor())?;
        match inspection.as_boxes() {
            _ if !self.json => Ok(print_inspection(&inspection)?),
            Some(_) => print_photos(&inspection, console.monitor()),
            None => Ok(print_json(&inspection)?),
        }
    }
}

/// One object per photo. What looks wrong has no place among those, and becomes notes.
fn print_photos(inspection: &Inspection, monitor: Monitor<'_>) -> Result<()> {
    inspection.suspects().try_for_each(|suspect| monitor.send(Event::Notice(suspect)))?;
    let photos: Vec<Value> = serde_json::from_value(serde_json::to_value(inspection)?)?;
    Ok(photos.iter().try_for_each(print_json)?)
}
