//! `polycone adjust`.

use super::console::Console;
use super::wording::print_summary;
use crate::tasks::NamedModel;
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Make a classifier, a detector or a defect model stricter or more lenient, without training it again
#[derive(Args)]
#[command(after_help = "Example:\n  polycone adjust flowers.polycone --accept 0.99 -o lenient.polycone")]
pub struct Command {
    /// A classifier, a detector or a defect model
    model: PathBuf,
    /// The share of each known class's rows or objects, or of good photos, to accept
    #[arg(long, value_name = "SHARE")]
    accept: f64,
    /// Where to save the new model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let model = NamedModel::open(&self.model, None)?.accepting(self.accept, console.monitor())?;
        model.save_as(&self.output)?;
        let summary = model.model().summary();
        Ok(print_summary(&summary, self.json)?)
    }
}
