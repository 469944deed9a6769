//! `polycone train pose`.

use super::{LabelledPhotos, Output, SolverFlags, set};
use crate::tasks::{NamedModel, PoseRecipe, Recipe};
use crate::vision::Training;
use crate::{Method, Monitor};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Train a detector that also places named parts, from imglab parts or COCO keypoints
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train pose faces.xml -o landmarks.polycone")]
pub struct Command {
    /// Find the objects with this model, such as builtin:face [default: train a detector too]
    #[arg(long, value_name = "MODEL")]
    detector: Option<PathBuf>,
    /// structured (the default), or the baseline, binary: a classifier per part, without springs
    #[arg(long)]
    trainer: Option<Training>,
    /// The parts' templates: epcc (the default), pcc or svm
    #[arg(long)]
    method: Option<Method>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    photos: LabelledPhotos,
    #[command(flatten)]
    solver: SolverFlags,
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut recipe = PoseRecipe::default();
        let params = &mut recipe.params;
        set(&mut params.trainer, self.trainer);
        set(&mut params.method, self.method);
        self.solver.apply(&mut params.c, &mut params.tolerance, &mut params.max_passes, &mut params.seed);
        if let Some(detector) = self.detector {
            recipe.build_on(NamedModel::open(detector, None)?)?;
        }
        self.output.train(self.photos.job(), &recipe, monitor)
    }
}
