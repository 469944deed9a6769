//! `polycone convert`.

use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag};
use super::output::{outln, shown};
use crate::tasks::{Convert, Converted};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write labelled photos in another format
#[derive(Args)]
#[command(after_help = "Example:\n  polycone convert raccoons/ --split train --to yolo -o raccoons-yolo/")]
pub struct Command {
    /// A data set's folder, an annotation file, or what `detect --json` printed
    data: PathBuf,
    /// The format to write
    #[arg(long, value_parser = ["coco", "voc", "yolo"])]
    to: String,
    /// A new folder, which gets copies of the images; for coco, a .json file refers to them where they are
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Give each box without an outline the one that SAM finds in it
    #[arg(long)]
    masks: bool,
    /// Of detections, take only those with at least this score
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    min_score: Option<f64>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut job = Convert::new(self.data, self.to.parse()?, self.output);
        job.reading = self.format.reading();
        self.boxes.apply(&mut job.reading);
        job.reading.min_score = self.min_score;
        job.masks = self.masks;
        let Converted { photos, boxes, outlined } = job.run(console.monitor())?;
        let outlined = outlined.map(|count| format!("; SAM outlined {count} of the boxes")).unwrap_or_default();
        Ok(outln!("wrote {photos} photos and {boxes} boxes to {}{outlined}", shown(&job.output))?)
    }
}
