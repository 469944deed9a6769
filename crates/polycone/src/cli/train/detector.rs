//! `polycone train detector`.

use super::{LabelledPhotos, Output, set};
use crate::solver::Loss;
use crate::tasks::{DetectorRecipe, NamedModel, Recipe};
use crate::vision::{DetectorParams, Effort, Grouping, Mirror, Search, Trainer, Transforms};
use crate::{Method, Monitor};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Train a detector on photos with boxes
///
/// With no flags it tries templates and a pretrained network, and keeps the better on held-out photos. A setting that is
/// given is used as it stands; one that is not is chosen from the photos.
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train detector raccoons/ --split train -o raccoon.polycone")]
pub struct Command {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    photos: LabelledPhotos,
    /// Add the data's new classes to this detector, with its settings; its own classes stay as they are
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["Settings", "TemplateSettings"])]
    add_to: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    templates: TemplateSettings,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
struct Settings {
    /// fast, normal or best: the time that a network spends for accuracy [default: normal]
    #[arg(long)]
    effort: Option<Effort>,
    /// Give each detection a mask, an area and a turned box, learned from the labels' outlines or else from SAM's
    #[arg(long)]
    masks: bool,
    /// The share of each class's objects that its border lets through; less rejects more strangers, and 1 rejects none
    /// [default: 0.985]
    #[arg(long, value_name = "SHARE")]
    accept: Option<f64>,
    /// hog, hog+lbp, hog+colour or hog+lbp+colour for templates; resnet18, resnet50, dinov2 or a file of weights for a
    /// network [default: the better of hog+colour and dinov2]
    #[arg(long)]
    features: Option<String>,
    /// templates or one-pass, whatever the other flags suggest
    #[arg(long)]
    search: Option<Search>,
    /// epcc (the default) or svm; templates also have pcc, oc-epcc, additive and bfhc
    #[arg(long)]
    method: Option<Method>,
    /// auto, none, symmetric or pair [default: auto]
    #[arg(long)]
    mirror: Option<Mirror>,
    /// The cost of a margin error
    #[arg(short = 'C', value_name = "X", allow_negative_numbers = true)]
    c: Option<f64>,
    /// The IoU above which the weaker of two detections is dropped
    #[arg(long, value_name = "IOU")]
    overlap: Option<f64>,
    /// Megabytes for the photos' features and the examples [default: 512]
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

#[derive(Args)]
#[command(next_help_heading = "Settings of templates, any of which chooses them")]
struct TemplateSettings {
    /// mining (the default), or structured, which has every window of every photo in its objective
    #[arg(long)]
    trainer: Option<Trainer>,
    /// Equivariant training, as in rotate=45,flip: a photo's copies share one slack of the structured trainer
    #[arg(long, value_name = "LIST")]
    transforms: Option<Transforms>,
    /// The window in pixels, which the object fills
    #[arg(long, value_name = "WxH", value_parser = crate::cli::inputs::size)]
    window: Option<[usize; 2]>,
    /// A cell's side in pixels
    #[arg(long, value_name = "PX")]
    cell: Option<usize>,
    /// Templates per class
    #[arg(long, value_name = "K")]
    components: Option<usize>,
    /// Split examples among the components by aspect or by appearance [default: aspect]
    #[arg(long)]
    grouping: Option<Grouping>,
    /// Also train on the photos turned by up to this many degrees
    #[arg(long, value_name = "DEGREES")]
    rotation: Option<f64>,
    /// The ratio between neighbouring scales [default: 1.15, or 1.26 for a network]
    #[arg(long, value_name = "R")]
    scale_step: Option<f64>,
    /// Window positions per cell, across and down [default: 1]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// hinge or squared-hinge [default: hinge]
    #[arg(long)]
    loss: Option<Loss>,
    /// The most rounds of mining [default: 4]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Leave boxes as the windows give them
    #[arg(long)]
    no_regression: bool,
}

impl Settings {
    fn recipe(self) -> DetectorRecipe {
        let mut recipe = DetectorRecipe::default();
        recipe.features = self.features;
        let params = &mut recipe.params;
        params.search = self.search;
        params.accept = self.accept;
        params.masks = self.masks;
        params.c = self.c;
        params.overlap = self.overlap;
        params.time_limit = self.time_limit;
        set(&mut params.effort, self.effort);
        set(&mut params.method, self.method);
        set(&mut params.mirror, self.mirror);
        set(&mut params.cache_mb, self.cache);
        params.tolerance = self.tol;
        set(&mut params.seed, self.seed);
        recipe
    }
}

impl TemplateSettings {
    fn apply(self, params: &mut DetectorParams) {
        params.trainer = self.trainer;
        params.transforms = self.transforms;
        params.window = self.window;
        params.cell = self.cell;
        params.components = self.components;
        params.scale_step = self.scale_step;
        params.grouping = self.grouping;
        params.rotation = self.rotation;
        params.steps = self.steps;
        params.loss = self.loss;
        params.rounds = self.rounds;
        params.regression = !self.no_regression;
    }
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut recipe = self.settings.recipe();
        self.templates.apply(&mut recipe.params);
        if let Some(model) = self.add_to {
            recipe.build_on(NamedModel::open(model, None)?)?;
        }
        self.output.train(self.photos.job(), &recipe, monitor)
    }
}
