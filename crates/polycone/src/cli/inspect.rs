//! `polycone inspect`.

use super::console::Console;
use super::hints::with_hint;
use super::inputs::{BoxFlags, FormatFlag, TableFlags};
use super::output::{print_json, print_outline, say};
use crate::tasks::{BoxSummary, Inspect, Inspection, one_line};
use crate::{Monitor, Notice};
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
        match job.run(console.monitor())? {
            Inspection::Boxes(summary) if self.json => print_photos(&summary, console.monitor()),
            inspection if self.json => Ok(print_json(&inspection)?),
            inspection => print_in_words(&inspection),
        }
    }
}

/// One object a photo. What looks wrong has no place among those, and becomes notes.
fn print_photos(summary: &BoxSummary, monitor: Monitor<'_>) -> Result<()> {
    for suspect in &summary.suspects {
        monitor.notify(suspect.clone());
    }
    let photos: Vec<Value> = serde_json::from_value(serde_json::to_value(summary)?)?;
    Ok(photos.iter().try_for_each(print_json)?)
}

fn print_in_words(inspection: &Inspection) -> Result<()> {
    print_outline(&inspection.outline())?;
    for suspect in inspection.suspects() {
        say!("suspect: {}", one_line(&with_hint(suspect, suspect.remedy())))?;
    }
    Ok(())
}
