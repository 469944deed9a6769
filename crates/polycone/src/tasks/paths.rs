//! The names of a task's photos and drawings, and its ways out: files, and lines of text.

use super::error::Result;
use std::io::ErrorKind;
use std::path::Path;
#[cfg(feature = "images")]
use {super::footprint::Footprint, crate::Monitor, polycone_io::At, std::path::PathBuf};

pub use polycone_io::text::one_line;

/// The images at these paths, and under those that are folders.
#[cfg(feature = "images")]
pub fn image_files(paths: &[PathBuf], monitor: Monitor<'_>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(polycone_io::images::gather(path, monitor)?);
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

/// A distinct PNG in `folder`, which is made if need be, for each image. They join the task's `footprint`.
#[cfg(feature = "images")]
pub(super) fn drawing_paths(
    folder: &Path,
    images: &[String],
    footprint: Footprint,
    monitor: Monitor<'_>,
) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder).map_err(|cause| At::file(folder).io(cause))?;
    let stems = polycone_io::annotations::distinct_stems(images.iter().map(Path::new));
    let paths: Vec<PathBuf> = stems.iter().map(|stem| folder.join(format!("{stem}.png"))).collect();
    places_for_drawings(paths, footprint.reading(images), monitor)
}

/// The `wanted` paths, but for those that hold a file of the user's. One that is among the task's inputs is refused.
#[cfg(feature = "images")]
pub(super) fn places_for_drawings(
    wanted: Vec<PathBuf>,
    footprint: Footprint,
    monitor: Monitor<'_>,
) -> Result<Vec<PathBuf>> {
    footprint.clone().writing(&wanted).check()?;
    let places = Vec::from_iter(wanted.iter().map(|path| polycone_io::images::place_for_drawing(path, monitor)));
    if places != wanted {
        footprint.writing(&places).check()?;
    }
    Ok(places)
}

/// What handing on a result came to. A reader that has gone, as `head` does, stops no task that has files to write.
pub(super) fn ignore_closed_pipe(outcome: std::io::Result<()>, has_files_to_write: bool) -> std::io::Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::BrokenPipe && has_files_to_write => Ok(()),
        other => other,
    }
}

/// Writes a file atomically: it has either its old content or all of the new.
pub fn write_file(path: impl AsRef<Path>, content: &[u8]) -> Result<()> {
    Ok(polycone_io::atomic::write(path.as_ref(), content)?)
}
