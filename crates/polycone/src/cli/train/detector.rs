//! `polycone train detector`.

use super::{LabelledPhotos, Output};
use crate::io::Model;
use crate::solver::Loss;
use crate::vision::{DetectorParams, Grouping, Mirror, Trainer, Transforms};
use crate::{Method, Monitor};
use anyhow::Result;
use clap::Args;

/// Train a detector on photos with boxes
///
/// A setting that is given is used as it stands; one that is not is chosen from the photos.
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train detector raccoons/ --split train -o raccoon.polycone")]
pub struct Command {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    photos: LabelledPhotos,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
struct Settings {
    /// epcc (the default), pcc, oc-epcc, svm, additive or bfhc
    #[arg(long)]
    method: Option<Method>,
    /// hog, hog+lbp, hog+colour, hog+lbp+colour, resnet18, resnet50, dinov2, or a file of weights [default: hog+colour, or hog
    /// for grey photos]
    #[arg(long)]
    features: Option<String>,
    /// mining (the default), or structured, which has every window of every photo in its objective
    #[arg(long)]
    trainer: Option<Trainer>,
    /// Equivariant training, as in rotate=45,flip: a photo's copies share one slack of the structured trainer
    #[arg(long, value_name = "LIST")]
    transforms: Option<Transforms>,
    /// The window in pixels, which the object fills
    #[arg(long, value_name = "WxH", value_parser = super::size)]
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
    /// The ratio between neighbouring scales [default: 1.15, or 1.26 for a network]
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

impl Settings {
    fn params(self) -> Result<DetectorParams> {
        let mut p = DetectorParams::default();
        self.features.iter().try_for_each(|name| crate::io::set_features(&mut p, name))?;
        p.transforms = self.transforms;
        (p.trainer, p.window, p.cell, p.components) = (self.trainer, self.window, self.cell, self.components);
        (p.c, p.overlap, p.time_limit, p.regression) = (self.c, self.overlap, self.time_limit, !self.no_regression);
        (p.method, p.loss) = (self.method.unwrap_or(p.method), self.loss.unwrap_or(p.loss));
        (p.grouping, p.mirror) = (self.grouping.unwrap_or(p.grouping), self.mirror.unwrap_or(p.mirror));
        (p.rotation, p.scale_step) = (self.rotation.unwrap_or(p.rotation), self.scale_step);
        (p.steps, p.rounds) = (self.steps.unwrap_or(p.steps), self.rounds.unwrap_or(p.rounds));
        (p.cache_mb, p.tolerance, p.seed) =
            (self.cache.unwrap_or(p.cache_mb), self.tol.unwrap_or(p.tolerance), self.seed.unwrap_or(p.seed));
        p.check()?;
        Ok(p)
    }
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let params = self.settings.params()?;
        self.photos
            .train(&self.output, monitor, |dataset| params.fit(dataset.photos(), dataset, monitor).map(Model::Detector))
    }
}
