//! `polycone train localizer`.

use super::{LabelledPhotos, Output, SolverFlags};
use crate::Monitor;
use crate::io::Model;
use crate::vision::{LocalizerParams, Training};
use clap::Args;

/// Train a localiser, which gives each photo one box a class, or none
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
    pub fn run(self, monitor: Monitor<'_>) -> anyhow::Result<()> {
        let mut p = LocalizerParams::default();
        (p.trainer, p.words) = (self.trainer.unwrap_or(p.trainer), self.words.unwrap_or(p.words));
        self.solver.apply(&mut p.c, &mut p.tolerance, &mut p.max_passes, &mut p.seed);
        p.check()?;
        self.photos
            .train(&self.output, monitor, |dataset| p.fit(dataset.photos(), dataset, monitor).map(Model::Localizer))
    }
}
