//! `polycone export`.

use super::console::Console;
use super::output::{say, shown};
use crate::tasks::NamedModel;
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write a model as one ONNX file, with all its steps inside
#[derive(Args)]
#[command(after_help = "Example:\n  polycone export flowers.polycone -o flowers.onnx")]
pub struct Command {
    /// A linear or cone classifier, or a defect model
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "MODEL.onnx")]
    output: PathBuf,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let model = NamedModel::open(&self.model, None)?;
        model.export(&self.output, console.monitor())?;
        Ok(say!("wrote {}: {}", shown(&self.output), model.model().onnx_interface())?)
    }
}
