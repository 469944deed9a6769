//! `polycone export`.

use super::console::Console;
use super::output::{outln, shown};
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
        model.export(job, console.monitor())?;
        Ok(outln!("wrote {}: {}", shown(&self.output), interface(model.model().kind()))?)
    }
}

/// The inputs and outputs of the file, by the kind of model.
fn interface(kind: &str) -> &'static str {
    match kind {
        "detector" => {
            "input image; outputs boxes, scores and labels, of which those that score 0 or more are what detection reports"
        }
        "defect-model" => "input image; outputs score, which is above 0 for a defect, and heat_map",
        _ => "input X; outputs scores and label, which is -1 for a rejected row",
    }
}
