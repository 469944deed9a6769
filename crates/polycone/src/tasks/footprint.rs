//! What a task reads and writes. Every task declares both here before it starts, so none can write over an input.

use super::error::{Error, Result};
use file_id::FileId;
use polycone_io::{At, atomic};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Where the system shows the file that standard input was redirected from.
const STANDARD_INPUT: &str = "/dev/stdin";

/// The files of one task. A folder that is read stands for a table's parts, or the images, in and below it.
#[derive(Clone, Default)]
pub(super) struct Footprint {
    reads: Vec<PathBuf>,
    writes: Vec<PathBuf>,
}

/// Fails now, and not after the work, if `output` cannot be written or is one of the `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    Footprint::default().reading(inputs).writing([output]).check()
}

/// What a file is, under any of its names. Devices and pipes have nothing to lose, and give `None`.
fn identity(path: &Path) -> Option<FileId> {
    let path = if path == Path::new("-") { Path::new(STANDARD_INPUT) } else { path };
    path.is_file().then(|| file_id::get_file_id(path).ok())?
}

fn files_of(input: &Path) -> Result<Vec<PathBuf>> {
    if let Some(parts) = input.is_dir().then(|| polycone_io::tables::parts_in(input)).flatten() {
        return Ok(parts);
    }
    #[cfg(feature = "images")]
    if input.is_dir() {
        return Ok(polycone_io::images::list(input)?);
    }
    Ok(vec![input.into()])
}

impl Footprint {
    pub fn reading(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.reads.extend(paths.into_iter().map(|path| path.as_ref().into()));
        self
    }

    pub fn writing(mut self, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.writes.extend(files.into_iter().map(|file| file.as_ref().into()));
        self
    }

    /// Refuses an output that is an input, that is another output too, or that cannot be written.
    pub fn check(&self) -> Result<()> {
        self.check_inputs_survive()?;
        let mut places = HashSet::new();
        let mut tried_folders = HashSet::new();
        for output in &self.writes {
            if output.exists() || tried_folders.insert(output.parent()) {
                atomic::check_writable(output)?;
            }
            if !places.insert(atomic::destination(output)) {
                return Err(At::file(output).error("two of the outputs would be written to it").into());
            }
        }
        Ok(())
    }

    fn check_inputs_survive(&self) -> Result<()> {
        let replaced: HashMap<FileId, &PathBuf> =
            self.writes.iter().filter_map(|output| Some((identity(output)?, output))).collect();
        if replaced.is_empty() {
            return Ok(());
        }
        for input in &self.reads {
            if let Some(&output) = files_of(input)?.iter().find_map(|file| replaced.get(&identity(file)?)) {
                return Err(Error::OverwritesInput { path: output.clone() });
            }
        }
        Ok(())
    }
}
