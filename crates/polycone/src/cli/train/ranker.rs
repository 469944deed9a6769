//! `polycone train ranker`.

use super::{GroupedRows, Output, SolverFlags, set};
use crate::tasks::RankerRecipe;
use crate::{Method, Monitor, Scale};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Train a score that orders rows, from grades within queries or from pairs
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train ranker clicks.svm -o ranker.polycone")]
pub struct Command {
    /// A file of pairs, in place of grades: on each line, the better row's number and the worse one's, from 1
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// svm (linear), epcc, cone, pcc, ellipsoid or additive [default: the better of the first two]
    #[arg(long)]
    method: Option<Method>,
    /// auto, none or standard [default: auto]
    #[arg(long)]
    scale: Option<Scale>,
    /// Count every pair alike, in place of every query
    #[arg(long)]
    no_normalise: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    rows: GroupedRows,
    #[command(flatten)]
    solver: SolverFlags,
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut recipe = RankerRecipe { pairs: self.pairs, ..RankerRecipe::default() };
        let params = &mut recipe.params;
        params.method = self.method;
        params.normalise = !self.no_normalise;
        set(&mut params.scale, self.scale);
        self.solver.apply(&mut params.c, &mut params.tolerance, &mut params.max_passes, &mut params.seed);
        self.output.train(self.rows.job(), &recipe, monitor)
    }
}
