//! `polycone export`.

use super::console::{plain, say};
use super::inputs::check_output;
use anyhow::{Context, Result};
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
    pub fn run(self, monitor: crate::Monitor<'_>) -> Result<()> {
        check_output(&self.output, [self.model.as_path()])?;
        let model = crate::io::open_model(&self.model)?;
        polycone_io::atomic::write(&self.output, &model.to_onnx().with_context(|| self.model.display().to_string())?)?;
        if model.embedder().is_some() {
            monitor.note("its input is the photos' features, as `polycone embed --features MODEL` writes them");
        }
        Ok(say!(
            "wrote {}: input X; outputs scores and label, which is -1 for a rejected row",
            plain(&self.output.to_string_lossy())
        )?)
    }
}
