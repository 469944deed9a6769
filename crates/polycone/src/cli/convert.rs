//! `polycone convert`.

use super::console::{Console, plain, say};
use super::inputs::{BoxFlags, FormatFlag, check_output};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write labelled photos in another format
#[derive(Args)]
#[command(after_help = "Example:\n  polycone convert raccoons/ --split train --to yolo -o raccoons-yolo/")]
pub struct Command {
    /// A data set's folder, or an annotation file
    data: PathBuf,
    /// The format to write
    #[arg(long, value_parser = ["coco", "voc", "yolo"])]
    to: String,
    /// A new folder, which gets copies of the images; for coco, a .json file refers to them where they are
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let dataset = self.boxes.open(&self.data, &self.format, console.monitor())?;
        if self.output.is_file() {
            check_output(&self.output, dataset.annotation_files().iter().map(PathBuf::as_path))?;
        }
        dataset.write(self.to.parse()?, &self.output, console.monitor())?;
        let boxes: usize = dataset.photos().iter().map(|photo| photo.objects.len()).sum();
        Ok(say!(
            "wrote {} photos and {boxes} boxes to {}",
            dataset.photos().len(),
            plain(&self.output.to_string_lossy())
        )?)
    }
}
