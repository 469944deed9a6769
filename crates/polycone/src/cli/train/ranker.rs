//! `polycone train ranker`.

use super::{GroupedRows, Output, SolverFlags};
use crate::io::Model;
use crate::ranking::RankerParams;
use crate::{Method, Monitor, Rows, Scale};
use anyhow::{Context, Result};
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
        let (mut p, name) = (RankerParams::default(), || self.rows.data.display().to_string());
        (p.method, p.scale, p.normalise) = (self.method, self.scale.unwrap_or(p.scale), !self.no_normalise);
        self.solver.apply(&mut p.c, &mut p.tolerance, &mut p.max_passes, &mut p.seed);
        p.check()?;
        crate::cli::inputs::check_output(&self.output.output, self.pairs.as_deref())?;
        let table = self.rows.read(&self.output, self.pairs.is_none(), monitor)?;
        let preferences = match &self.pairs {
            Some(file) => crate::io::read_pairs(file, table.rows.len(), monitor)?,
            None => table.preferences().with_context(name)?,
        };
        let ranker = p.fit(&table.rows, &preferences, monitor).with_context(name)?;
        self.output.save(&Model::ranker(table.schema, ranker), monitor)
    }
}
