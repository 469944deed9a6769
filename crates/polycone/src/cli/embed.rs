//! `polycone embed`.

use super::console::Console;
use super::output::{outln, shown};
use crate::tasks::{Embed, Embedded};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Write photos' features to a .npy file, and their names beside it
#[derive(Args)]
#[command(after_help = "Example:\n  polycone embed photos/ --features resnet18 -o X.npy")]
pub struct Command {
    /// Images, and folders of them
    #[arg(value_name = "IMAGE|FOLDER", required = true)]
    images: Vec<PathBuf>,
    /// resnet18, resnet50, dinov2, fisher, hog, hog+lbp, hog+colour, a file of weights, or a model to take them from
    #[arg(long)]
    features: String,
    /// The array, a row per photo; the names go to the same path with .txt
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
    /// Neither read nor write cached features
    #[arg(long)]
    no_cache: bool,
    /// Seeds the visual words of fisher
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let Self { images, features, output, no_cache, seed } = self;
        let job = Embed { images, features, output, no_cache, seed };
        let Embedded { rows, features, names } = job.run(console.monitor())?;
        let array = shown(&job.output);
        Ok(outln!("wrote {rows} rows of {features} features to {array}, and their files to {}", shown(&names))?)
    }
}
