//! `polycone train tagger`.

use super::{GroupedRows, Output, SolverFlags};
use crate::io::Model;
use crate::structured::TaggerParams;
use crate::{Method, Monitor, Scale};
use anyhow::{Context, Result};
use clap::Args;

/// Train a chain that tags sequences; the rows with one qid are a sequence
#[derive(Args)]
#[command(after_help = "Example:\n  polycone train tagger words.svm -o tagger.polycone")]
pub struct Command {
    /// The emissions: svm (linear), cone, epcc, pcc, ellipsoid or additive [default: the better of the first two]
    #[arg(long)]
    method: Option<Method>,
    /// cone: the most cones a tag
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
        let (mut p, name) = (TaggerParams::default(), || self.rows.data.display().to_string());
        (p.method, p.cones, p.scale) = (self.method, self.cones, self.scale.unwrap_or(p.scale));
        self.solver.apply(&mut p.c, &mut p.tolerance, &mut p.max_passes, &mut p.seed);
        p.check()?;
        let table = self.rows.read(&self.output, true, monitor)?;
        let (lengths, tags) = (table.sequences().with_context(name)?, table.labels.context("the rows have no tags")?);
        let tagger = p.fit(&table.rows, &tags, &lengths, monitor).with_context(name)?;
        self.output.save(&Model::tagger(table.schema, tagger), monitor)
    }
}
