//! The layout of VisA (Zou and others, ECCV 2022): `PRODUCT/Data/Images/{Normal,Anomaly}` and `PRODUCT/Data/Masks`, with
//! the splits in `split_csv/1cls.csv` beside the products.

use crate::error::{At, ensure, quoted};
use crate::{Result, split_names, text};
use polycone_learn::Monitor;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const SPLITS: &str = "split_csv/1cls.csv";
/// From a product's folder to its photos.
const PHOTOS: [&str; 2] = ["Data", "Images"];

/// The folder of photos, if `given` is that of a product, or its `Data` or `Images`.
pub fn photo_folder(given: &Path) -> Option<PathBuf> {
    let mut below = (0..=PHOTOS.len())
        .map(|skipped| PHOTOS[skipped..].iter().fold(given.to_path_buf(), |path, name| path.join(name)));
    below.find(|folder| {
        folder.canonicalize().is_ok_and(|real| real.ends_with(PHOTOS.join("/"))) && folder.join("Normal").is_dir()
    })
}

/// Keeps those of the `files` in `folder` that the set's list puts in `split`. Says whether there is such a list.
pub fn keep_split(files: &mut Vec<PathBuf>, folder: &Path, split: &str, monitor: Monitor<'_>) -> Result<bool> {
    let real = folder.canonicalize().map_err(|cause| At::file(folder).io(cause))?;
    let Some(root) = real.ancestors().nth(PHOTOS.len() + 1).filter(|root| root.join(SPLITS).is_file()) else {
        return Ok(false);
    };
    let list = root.join(SPLITS);
    let at = At::file(&list);
    let content = text::read(&list, monitor)?;
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(content.as_bytes());
    let header = reader.headers().map_err(|cause| at.error(cause))?;
    let column = |name: &str| {
        let position = header.iter().position(|own| own.eq_ignore_ascii_case(name));
        position.ok_or_else(|| at.error(format!("it has no column {}", quoted(name))))
    };
    let [of_split, of_image] = [column("split")?, column("image")?];
    let mut wanted = HashSet::new();
    for row in reader.records() {
        let row = row.map_err(|cause| at.error(cause))?;
        if split_names::canonical(&row[of_split]) == split_names::canonical(split) {
            wanted.insert(root.join(row[of_image].replace('\\', "/")));
        }
    }
    files.retain(|file| wanted.contains(&real.join(file.strip_prefix(folder).unwrap_or(file))));
    ensure!(!files.is_empty(), at, "it puts no photo of {} in the split {}", folder.display(), quoted(split));
    Ok(true)
}
