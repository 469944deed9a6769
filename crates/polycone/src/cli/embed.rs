//! `polycone embed`.

use super::console::{Console, plain, say};
use super::inputs::{check_output, image_files};
use crate::Rows;
use crate::io::{EmbedOptions, Model};
use anyhow::{Result, ensure};
use clap::Args;
use std::path::PathBuf;

/// Write photos' features to a .npy file, and their names beside it
#[derive(Args)]
#[command(after_help = "Example:\n  polycone embed photos/ --features resnet18 -o X.npy")]
pub struct Command {
    /// Images, and folders of them
    #[arg(value_name = "IMAGE|FOLDER", required = true)]
    images: Vec<PathBuf>,
    /// resnet18, resnet50, dinov2, fisher, hog, hog+lbp, hog+colour, a file of weights, or a model to take them from
    #[arg(long)]
    features: String,
    /// The array, a row a photo; the names go to the same path with .txt
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
    /// Neither read nor write cached features
    #[arg(long)]
    no_cache: bool,
    /// Seeds the visual words of fisher
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, files, list) = (console.monitor(), image_files(&self.images)?, self.output.with_extension("txt"));
        ensure!(list != self.output, "{}: the names go to that file; call the array something.npy", list.display());
        let words = (self.features == "fisher").then(|| self.output.with_extension("words.polycone"));
        for output in [&self.output, &list].into_iter().chain(&words) {
            check_output(output, files.iter().map(PathBuf::as_path).chain([self.features.as_ref()]))?;
        }
        let embedder = crate::io::open_embedder(
            &self.features,
            &polycone_io::albums::Files(&files),
            files.len(),
            self.seed,
            monitor,
        )?;
        let mut options = EmbedOptions::default();
        options.no_cache = self.no_cache;
        let rows = options.embed(&embedder, &files, monitor)?;
        polycone_io::tables::write_npy(&rows, &self.output)?;
        polycone_io::atomic::write(
            &list,
            files.iter().map(|file| plain(&file.to_string_lossy()) + "\n").collect::<String>().as_bytes(),
        )?;
        if let Some(words) = words {
            Model::Embedder(embedder).save(&words)?;
            monitor.note(format!(
                "the visual words were learned from these photos; describe others alike with --features {}",
                words.display()
            ));
        }
        let [array, list] = [&self.output, &list].map(|path| plain(&path.to_string_lossy()));
        Ok(say!("wrote {} rows of {} features to {array}, and their files to {list}", rows.len(), rows.width())?)
    }
}
