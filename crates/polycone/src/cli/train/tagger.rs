//! `polycone train tagger`.

use super::{GroupedRows, Output, SolverFlags, set};
use crate::structured::TaggerParams;
use crate::{Method, Monitor, Scale};
use anyhow::Result;
use clap::Args;

/// Train a chain that tags sequences; the rows with one qid are a sequence
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train tagger words.svm -o tagger.polycone")]
pub struct Command {
    /// The emissions: svm (linear), cone, epcc, pcc, ellipsoid or additive [default: the better of the first two]
    #[arg(long)]
    method: Option<Method>,
    /// cone: the most cones per tag
    #[arg(long, value_name = "K")]
    cones: Option<usize>,
    /// auto, none or standard [default: auto]
    #[arg(long)]
    scale: Option<Scale>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    rows: GroupedRows,
    #[command(flatten)]
    solver: SolverFlags,
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut params = TaggerParams::default();
        params.method = self.method;
        params.cones = self.cones;
        set(&mut params.scale, self.scale);
        self.solver.apply(&mut params.c, &mut params.tolerance, &mut params.max_passes, &mut params.seed);
        self.output.train(self.rows.job(), &params, monitor)
    }
}
