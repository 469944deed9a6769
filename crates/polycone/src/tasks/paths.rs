//! The files that a task reads and writes.

use super::error::{Error, Result};
use std::path::Path;
#[cfg(feature = "images")]
use {polycone_io::At, std::collections::HashSet, std::path::PathBuf};

/// Fails now, and not after the work, if `output` cannot be written or is one of the `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    if let Ok(target) = std::fs::canonicalize(output) {
        let is_target = |input: &Path| std::fs::canonicalize(input).is_ok_and(|input| input == target);
        if inputs.into_iter().any(is_target) {
            return Err(Error::OverwritesInput { path: output.into() });
        }
    }
    Ok(polycone_io::atomic::check_writable(output)?)
}

/// The images at these paths, and under those that are folders.
#[cfg(feature = "images")]
pub fn image_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { polycone_io::images::list(path)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(At::file(path).error("it holds no images").into());
        }
        files.extend(found);
    }
    Ok(files)
}

/// A distinct PNG in `folder`, which is made if need be, for each image. None of them is one of the images.
#[cfg(feature = "images")]
pub fn drawing_paths(folder: &Path, images: &[String]) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder).map_err(|cause| At::file(folder).io(cause))?;
    let stems = polycone_io::annotations::distinct_stems(images.iter().map(Path::new));
    let paths: Vec<PathBuf> = stems.iter().map(|stem| folder.join(format!("{stem}.png"))).collect();
    let inputs: HashSet<PathBuf> = images.iter().filter_map(|image| std::fs::canonicalize(image).ok()).collect();
    match paths.iter().find(|path| std::fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path))) {
        Some(path) => Err(Error::OverwritesInput { path: path.clone() }),
        None => Ok(paths),
    }
}

/// Text with its control characters escaped, so that a label or a name can neither break a line nor drive a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() {
            line.extend(letter.escape_default());
        } else {
            line.push(letter);
        }
    }
    line
}

/// Writes a file atomically: it has either its old content or all of the new.
pub fn write_file(path: impl AsRef<Path>, content: &[u8]) -> Result<()> {
    Ok(polycone_io::atomic::write(path.as_ref(), content)?)
}
