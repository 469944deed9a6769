//! `polycone train localizer`.

use super::{LabelledPhotos, Output, SolverFlags, set};
use crate::Monitor;
use crate::vision::{LocalizerParams, Training};
use anyhow::Result;
use clap::Args;

/// Train a localiser, which gives each photo one box per class, or none
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train localizer raccoons/ --split train -o where.polycone")]
pub struct Command {
    /// structured (the default), or the baseline, binary
    #[arg(long)]
    trainer: Option<Training>,
    /// The number of visual words [default: 512]
    #[arg(long, value_name = "K")]
    words: Option<usize>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    photos: LabelledPhotos,
    #[command(flatten)]
    solver: SolverFlags,
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut params = LocalizerParams::default();
        set(&mut params.trainer, self.trainer);
        set(&mut params.words, self.words);
        self.solver.apply(&mut params.c, &mut params.tolerance, &mut params.max_passes, &mut params.seed);
        self.output.train(self.photos.job(), &params, monitor)
    }
}
