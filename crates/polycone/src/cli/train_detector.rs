//! `polycone train detector`.

use super::console::{Console, say};
use super::inputs::{BoxFlags, FormatFlag, check_output};
use super::inspect;
use crate::Method;
use crate::io::Model;
use crate::solver::Loss;
use crate::vision::{DetectorParams, Features, Grouping, Mirror};
use anyhow::{Context, Result};
use clap::Args;
use std::path::{Path, PathBuf};

/// Train a detector on photos with boxes
///
/// A setting that is given is used as it stands; one that is not is chosen from the photos.
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train detector raccoons/ --split train -o raccoon.polycone")]
pub struct Command {
    /// A data set's folder, or an annotation file
    data: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Train these classes only; other boxes are background
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    classes: Vec<String>,
    /// Give every box this label, making one class
    #[arg(long, value_name = "LABEL")]
    name: Option<String>,
    /// A folder of extra photos without the objects; may be repeated
    #[arg(long, value_name = "FOLDER")]
    negatives: Vec<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
struct Settings {
    /// epcc (the default), pcc, oc-epcc, svm, additive or bfhc
    #[arg(long)]
    method: Option<Method>,
    /// hog, hog+lbp, hog+colour or hog+lbp+colour [default: hog+colour, or hog for grey photos]
    #[arg(long)]
    features: Option<Features>,
    /// How negatives are found
    #[arg(long, value_parser = ["mining"])]
    trainer: Option<String>,
    /// The window in pixels, which the object fills
    #[arg(long, value_name = "WxH", value_parser = window)]
    window: Option<[usize; 2]>,
    /// A cell's side in pixels
    #[arg(long, value_name = "PX")]
    cell: Option<usize>,
    /// Templates a class
    #[arg(long, value_name = "K")]
    components: Option<usize>,
    /// Split examples among the components by aspect or by appearance [default: aspect]
    #[arg(long)]
    grouping: Option<Grouping>,
    /// auto, none, symmetric or pair [default: auto]
    #[arg(long)]
    mirror: Option<Mirror>,
    /// Also train on the photos turned by up to this many degrees
    #[arg(long, value_name = "DEGREES")]
    rotation: Option<f64>,
    /// The ratio between neighbouring scales [default: 1.15]
    #[arg(long, value_name = "R")]
    scale_step: Option<f64>,
    /// Window positions a cell, across and down [default: 1]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// The cost of a margin error
    #[arg(short = 'C', value_name = "X", allow_negative_numbers = true)]
    c: Option<f64>,
    /// hinge or squared-hinge [default: hinge]
    #[arg(long)]
    loss: Option<Loss>,
    /// The most rounds of mining [default: 4]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// The IoU above which the weaker of two detections is dropped
    #[arg(long, value_name = "IOU")]
    overlap: Option<f64>,
    /// Leave boxes as the windows give them
    #[arg(long)]
    no_regression: bool,
    /// Megabytes for training windows and feature pyramids [default: 512]
    #[arg(long, value_name = "MB")]
    cache: Option<usize>,
    /// Return the best model so far after this long
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
    /// The relative duality gap at which to stop [default: 0.01]
    #[arg(long, value_name = "GAP")]
    tol: Option<f64>,
    /// Seeds the order of photos and the solver [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn window(text: &str) -> Result<[usize; 2], &'static str> {
    let sides = text.split_once(['x', 'X', '×']).and_then(|(w, h)| Some([w.parse().ok()?, h.parse().ok()?]));
    sides.ok_or("give a width and a height, as in 80x80")
}

impl Settings {
    fn params(self) -> DetectorParams {
        let mut p = DetectorParams::default();
        (p.features, p.window, p.cell, p.components) = (self.features, self.window, self.cell, self.components);
        (p.c, p.overlap, p.time_limit, p.regression) = (self.c, self.overlap, self.time_limit, !self.no_regression);
        (p.method, p.loss) = (self.method.unwrap_or(p.method), self.loss.unwrap_or(p.loss));
        (p.grouping, p.mirror) = (self.grouping.unwrap_or(p.grouping), self.mirror.unwrap_or(p.mirror));
        (p.rotation, p.scale_step) = (self.rotation.unwrap_or(p.rotation), self.scale_step.unwrap_or(p.scale_step));
        (p.steps, p.rounds) = (self.steps.unwrap_or(p.steps), self.rounds.unwrap_or(p.rounds));
        (p.cache_mb, p.tolerance, p.seed) =
            (self.cache.unwrap_or(p.cache_mb), self.tol.unwrap_or(p.tolerance), self.seed.unwrap_or(p.seed));
        p
    }
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, params) = (console.monitor(), self.settings.params());
        params.check()?;
        let mut dataset = self.boxes.open(&self.data, &self.format, monitor)?;
        check_output(
            &self.output,
            dataset
                .photos()
                .iter()
                .map(|photo| Path::new(&photo.name))
                .chain(dataset.annotation_files().iter().map(PathBuf::as_path)),
        )?;
        if self.boxes.split.is_none() && dataset.splits().len() > 1 {
            monitor.note(format!(
                "training on every split ({}); --split train keeps the others for testing",
                dataset.splits().join(", ")
            ));
        }
        dataset.select_classes(&self.classes, monitor)?;
        if let Some(name) = &self.name {
            let objects = dataset.photos_mut().iter_mut().flat_map(|photo| &mut photo.objects);
            objects.for_each(|object| object.label = Some(name.clone()));
        }
        self.negatives.iter().try_for_each(|folder| dataset.add_backgrounds(folder))?;

        let model = Model::from(
            params.fit(dataset.photos(), &dataset, monitor).with_context(|| self.data.display().to_string())?,
        );
        monitor.check()?;
        model.save(&self.output)?;
        Ok(if self.json { say!("{}", inspect::model_json(&model)) } else { inspect::print_model(&model) }?)
    }
}
