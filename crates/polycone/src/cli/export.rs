//! `polycone export`.

use super::console::Console;
use super::output::{say, shown};
use crate::tasks::NamedModel;
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write a linear or cone classifier as ONNX, with its scaling and rejection inside
#[derive(Args)]
#[command(after_help = "Example:\n  polycone export flowers.polycone -o flowers.onnx")]
pub struct Command {
    /// A classifier
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "MODEL.onnx")]
    output: PathBuf,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        NamedModel::open(&self.model, None)?.export(&self.output, console.monitor())?;
        Ok(say!("wrote {}: input X; outputs scores and label, which is -1 for a rejected row", shown(&self.output))?)
    }
}
