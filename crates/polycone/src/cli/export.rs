//! `polycone export`.

use super::console::Console;
use super::output::{say, shown};
use crate::tasks::{Export, NamedModel};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write a model as one ONNX file, with all its steps inside
#[derive(Args)]
#[command(after_help = "Example:\n  polycone export flowers.polycone -o flowers.onnx")]
pub struct Command {
    /// A linear or cone classifier, a detector or a defect model
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "MODEL.onnx")]
    output: PathBuf,
    /// Detector: the least score of a box that it gives [default: low enough for a whole precision–recall curve]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f64>,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let model = NamedModel::open(&self.model, None)?;
        let mut job = Export::new(&self.output);
        job.threshold = self.threshold;
        model.export_with(&job, console.monitor())?;
        Ok(say!("wrote {}: {}", shown(&self.output), model.model().onnx_interface())?)
    }
}
