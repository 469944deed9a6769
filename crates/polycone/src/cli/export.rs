//! `polycone export`.

use super::console::Console;
use super::output::{outln, shown};
use crate::tasks::{Export, NamedModel};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write a model as one ONNX file, with all its steps inside
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone export flowers.polycone -o flowers.onnx\n  polycone export things.polycone --size 640x480 -o things.onnx"
)]
pub struct Command {
    /// A linear or cone classifier, a detector or a defect model
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "MODEL.onnx")]
    output: PathBuf,
    /// Detector: the least score of a box that it gives [default: low enough for a whole precision–recall curve]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Take only images of this size, with fixed shapes and no loops: for OpenVINO, OpenCV, browsers and the like
    #[arg(long, value_name = "WxH", value_parser = super::inputs::size)]
    size: Option<[usize; 2]>,
    /// Detector, with --size: the most boxes that it gives [default: 300; with masks 40, or 12 where SAM makes them]
    #[arg(long, value_name = "N", requires = "size")]
    max_boxes: Option<usize>,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let model = NamedModel::open(&self.model, None)?;
        let mut job = Export::new(&self.output);
        job.threshold = self.threshold;
        job.size = self.size;
        job.max_boxes = self.max_boxes;
        model.export(job, console.monitor())?;
        let rows = model
            .model()
            .as_detector()
            .filter(|_| self.size.is_some())
            .map(|own| self.max_boxes.unwrap_or(own.usual_rows()));
        let rows =
            rows.map(|rows| format!("; it has room for {rows} boxes, which --max-boxes changes")).unwrap_or_default();
        Ok(outln!("wrote {}: {}{rows}", shown(&self.output), interface(model.model().kind(), self.size.is_some()))?)
    }
}

/// The inputs and outputs of the file, by the kind of model.
fn interface(kind: &str, has_size: bool) -> &'static str {
    match kind {
        "detector" => {
            "input image; outputs boxes, scores and labels, of which those that score 0 or more are what detection reports"
        }
        "defect-model" => "input image; outputs score, which is above 0 for a defect, and heat_map",
        _ if has_size => "input image; outputs scores and label, which is -1 for a rejected photo",
        _ => "input X; outputs scores and label, which is -1 for a rejected row",
    }
}
