//! `polycone inspect`.

mod album;
mod boxes;
mod model;
mod model_json;
mod rows;

pub use model::show_model;
pub use model_json::model_json;

use super::console::Console;
use super::inputs::{BoxFlags, FormatFlag, TableFlags};
use super::usage;
use anyhow::Result;
use clap::Args;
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
        let monitor = console.monitor();
        let is_model =
            self.path.to_string_lossy().starts_with("builtin:") || polycone_io::model::looks_like_model(&self.path);
        if self.draw.is_none() && self.format.means_album(&self.path) {
            let album = crate::io::Album::open(&self.path, self.boxes.split.as_deref(), monitor);
            // One folder of photos is more likely a set of boxes whose labels were not recognised, which says so below.
            if let Some(classes) = album.ok().map(album::classes).filter(|classes| classes.len() > 1) {
                return Ok(album::inspect(classes, self.json)?);
            }
        }
        if !is_model && self.format.means_boxes(&self.path) {
            return boxes::inspect(
                &self.boxes.open(&self.path, &self.format, monitor)?,
                self.draw.as_deref(),
                self.json,
                monitor,
            );
        }
        if self.draw.is_some() || self.boxes.split.is_some() {
            return Err(usage(format!("{}: --draw and --split are for labelled photos", self.path.display())));
        }
        if is_model {
            let model = crate::io::open_model(&self.path)?;
            return Ok(show_model(&model, self.json)?);
        }
        let mut options = self.table.options(&self.format)?;
        options.unlabelled = true;
        rows::inspect(&options.read(&self.path, monitor)?, self.json)
    }
}
