//! `polycone label`.

use super::console::Console;
use super::output::outln;
use crate::serve::Server;
use crate::tasks::Label;
use anyhow::{Context, Result};
use clap::Args;
use std::path::PathBuf;
use std::sync::Arc;

/// Click or draw round objects in the browser, while a detector learns from them and suggests the next
///
/// The labels are saved in the folder as you go, and `train detector FOLDER` reads them. Ctrl-C stops it.
#[derive(Args)]
#[command(after_help = "Example:\n  polycone label photos/")]
pub struct Command {
    /// The photos, with any labels that they already have
    folder: PathBuf,
    /// The port on 127.0.0.1; 0 takes the folder's last one, or any that is free
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// What the model learns on: hog or hog+colour for templates, or a network [default: dinov2]
    #[arg(long)]
    features: Option<String>,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let monitor = console.monitor();
        let server = Server::bind(&self.folder, self.port);
        let server = server.with_context(|| format!("port {} cannot be used", self.port))?;
        let mut job = Label::new(self.folder);
        job.features = self.features;
        let labelling = Arc::new(job.open(monitor)?);
        outln!("{}", server.address())?;
        if !self.no_open && open::that_detached(server.address()).is_err() {
            monitor.note("no browser could be started; open that address in one");
        }
        monitor.note("every edit is saved as you go; Ctrl-C stops the server");
        Ok(server.run(labelling, monitor)?)
    }
}
