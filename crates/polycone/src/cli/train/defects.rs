//! `polycone train defects`.

use super::{Output, set};
use crate::Monitor;
use crate::tasks::{DefectRecipe, Train};
use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use std::path::PathBuf;

/// Train a model that finds defects, from photos of good parts
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone train defects good-parts/ -o parts.polycone\n  polycone train defects good-parts/ --bad rejects/ -o parts.polycone"
)]
pub struct Command {
    /// A folder of good photos, one with `good` beside folders of bad ones, or one in the MVTec layout
    #[arg(value_name = "GOOD")]
    data: PathBuf,
    /// Further such folders
    #[arg(value_name = "GOOD")]
    more_data: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// The share of good photos to accept [default: 0.95, down to 0.92 on a hard material, or chosen by any bad photos]
    #[arg(long, value_name = "RATE")]
    accept: Option<f64>,
    /// A folder of bad photos, which help to choose the settings and the threshold; may be repeated
    #[arg(long, value_name = "FOLDER")]
    bad: Vec<PathBuf>,
    /// The split to train on [default: train, if there is one]
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// The network: dinov2 (the default), resnet18, resnet50, or a file of weights
    #[arg(long, value_name = "NAME|FILE")]
    features: Option<String>,
    /// The longer side at which the network sees a photo; more finds finer scratches [default: by the photos' size]
    #[arg(long, value_name = "PIXELS")]
    size: Option<usize>,
    /// Whether each place must look as it does in the good photos [default: yes if they are aligned]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    position: Option<bool>,
    /// Learn from copies that are turned to any angle: auto, yes or no. With no, mirrored copies are not tried either
    #[arg(long, value_name = "auto|yes|no", default_value = "auto", value_parser = turns, hide_default_value = true)]
    turns: Choice,
    /// A mask of the photos' shape, white where defects count
    #[arg(long, value_name = "MASK.png")]
    region: Option<PathBuf>,
    /// Seeds which cells are learned from [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

/// `None` leaves it to training.
type Choice = Option<bool>;

fn turns(word: &str) -> Result<Choice, &'static str> {
    match word.to_lowercase().as_str() {
        "auto" => Ok(None),
        "yes" => Ok(Some(true)),
        "no" => Ok(Some(false)),
        _ => Err("give auto, yes or no"),
    }
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut recipe =
            DefectRecipe { features: self.features, bad: self.bad, region: self.region, ..DefectRecipe::default() };
        recipe.params.accept = self.accept;
        recipe.params.size = self.size;
        recipe.params.position = self.position;
        recipe.params.turns = self.turns;
        set(&mut recipe.params.seed, self.seed);
        let mut job = Train::new(self.data);
        job.more_data = self.more_data;
        job.reading.split = self.split;
        self.output.train(job, &recipe, monitor)
    }
}
