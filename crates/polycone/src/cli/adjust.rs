//! `polycone adjust`.

use super::console::Console;
use super::wording::print_summary;
use crate::tasks::{NamedModel, Thresholds};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Make a classifier, a detector or a defect model stricter or more lenient, without training it again
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone adjust flowers.polycone --accept 0.99 -o lenient.polycone\n  polycone adjust site.polycone --threshold head=-1,helmet=0.5 -o tuned.polycone"
)]
pub struct Command {
    /// A classifier, a detector or a defect model
    model: PathBuf,
    /// The share of each known class's rows or objects, or of good photos, to accept
    #[arg(long, value_name = "SHARE", required_unless_present = "threshold")]
    accept: Option<f64>,
    /// Detector: the score that is to become 0, for all classes or for each of some
    #[arg(long, value_name = "T|CLASS=T,...", allow_hyphen_values = true)]
    threshold: Option<Thresholds>,
    /// Where to save the new model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut model = NamedModel::open(&self.model, None)?;
        if let Some(share) = self.accept {
            model = model.accepting(share, console.monitor())?;
        }
        if let Some(thresholds) = &self.threshold {
            model = model.with_thresholds(thresholds)?;
        }
        model.save_as(&self.output)?;
        let summary = model.model().summary();
        Ok(print_summary(&summary, self.json)?)
    }
}
