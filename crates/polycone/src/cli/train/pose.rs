//! `polycone train pose`.

use super::{LabelledPhotos, Output, SolverFlags};
use crate::io::Model;
use crate::vision::{PoseParams, Training};
use crate::{Method, Monitor};
use anyhow::Context;
use clap::Args;
use std::path::PathBuf;

/// Train a detector that also places named parts, from imglab parts or COCO keypoints
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train pose faces.xml -o landmarks.polycone")]
pub struct Command {
    /// Find the objects with this model, such as builtin:face [default: train a detector too]
    #[arg(long, value_name = "MODEL")]
    detector: Option<PathBuf>,
    /// structured (the default), or the baseline, binary: a classifier a part, without springs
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
    pub fn run(self, monitor: Monitor<'_>) -> anyhow::Result<()> {
        let mut p = PoseParams::default();
        self.solver.apply(&mut p.c, &mut p.tolerance, &mut p.max_passes, &mut p.seed);
        (p.trainer, p.method, p.detector.seed) =
            (self.trainer.unwrap_or(p.trainer), self.method.unwrap_or(p.method), p.seed);
        p.check()?;
        let open = |name: &PathBuf| {
            crate::io::open_model(name)?
                .as_detector()
                .cloned()
                .with_context(|| format!("{}: it is not a detector", name.display()))
        };
        let detector = self.detector.as_ref().map(open).transpose()?;
        self.photos.train(&self.output, monitor, |dataset| {
            Ok(Model::Pose(match detector {
                Some(detector) => p.fit_parts(detector, dataset.photos(), dataset, monitor)?,
                None => p.fit(dataset.photos(), dataset, monitor)?,
            }))
        })
    }
}
