//! A table that is saved as a folder of parts, as Spark, Dask, DuckDB and PyArrow save it.

use crate::error::{At, ensure};
use crate::{Result, split_names, text};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const PARQUET_ENDINGS: [&str; 3] = [".parquet", ".parq", ".pq"];
/// Hive's name for the folder of the rows that have no value.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// A Delta Lake table keeps its old parts too, and only this log tells them from the current ones.
const DELTA_LOG: &str = "_delta_log";
/// Numbers in names are sorted as if they had this many digits.
const SORTED_DIGITS: usize = 20;

/// One file of a table.
pub struct Part {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// The columns that its folders' names give, as in `year=2026`, with their values.
    pub partition: Vec<(String, String)>,
}

fn lower_case_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Like `_SUCCESS`, checksums and a README.
fn is_passed_over(entry: &DirEntry) -> bool {
    let name = lower_case_name(entry.path());
    let is_hidden = name.starts_with(['.', '_']) && !name.contains('=');
    entry.depth() > 0 && (is_hidden || name.starts_with("readme") || name.starts_with("license"))
}

fn is_parquet_name(name: &str) -> bool {
    PARQUET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Spark's `part-00000.csv`, or Dask's `0.part`.
fn is_text_part_name(name: &str) -> bool {
    let name = name.trim_end_matches(".gz");
    name.ends_with(".part") || (name.starts_with("part") && name.ends_with(".csv"))
}

/// A key that sorts `part.2` before `part.10`.
fn sort_key(path: &Path) -> String {
    let letters: Vec<char> = path.to_string_lossy().chars().collect();
    let padded = |run: &[char]| {
        let text = String::from_iter(run);
        if run[0].is_ascii_digit() { format!("{text:0>SORTED_DIGITS$}") } else { text }
    };
    letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(padded).collect()
}

/// A folder's files in order, if it has some Parquet files or parts of a CSV file, and nothing else that could be data.
pub fn parts_in(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut parquet = Vec::new();
    let mut text = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| !is_passed_over(entry)) {
        let entry = entry.ok()?;
        match lower_case_name(entry.path()) {
            _ if entry.file_type().is_dir() => {}
            name if is_parquet_name(&name) => parquet.push(entry.into_path()),
            name if is_text_part_name(&name) && entry.depth() == 1 => text.push(entry.into_path()),
            // A model or its answers may well have been saved beside the parts.
            name if name.ends_with(".polycone") || name.ends_with(".onnx") => {}
            _ => return None,
        }
    }
    let is_of_one_format = parquet.is_empty() != text.is_empty();
    parquet.extend(text);
    parquet.sort_by_cached_key(|path| sort_key(path));
    (folder.is_dir() && is_of_one_format).then_some(parquet)
}

/// Whether the path is a folder that holds one table, and not photos.
pub fn is_folder_of_parts(path: &Path) -> bool {
    path.is_dir() && parts_in(path).is_some()
}

fn partition_of(inside: &Path) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pair = |name: &std::ffi::OsStr| {
        let (key, value) = name.to_str()?.split_once('=')?;
        Some((decoded(key), if value == NULL_PARTITION { String::new() } else { decoded(value) }))
    };
    inside.parent().into_iter().flatten().filter_map(pair).collect()
}

pub fn read(folder: &Path) -> Result<Vec<Part>> {
    let at = At::file(folder);
    let paths = parts_in(folder);
    let paths = paths
        .ok_or_else(|| at.error("it is a folder, and a table is one file or a folder of nothing but its parts"))?;
    ensure!(!folder.join(DELTA_LOG).exists(), at, "it is a Delta Lake table; save its current rows as Parquet");
    let inside = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_path_buf();
    let splits_of = |path: &PathBuf| {
        let names = inside(path);
        let own = names.iter().map(|name| name.to_string_lossy()).filter(|name| !name.contains('='));
        Vec::from_iter(own.flat_map(|name| split_names::mentioned_in(&name)))
    };
    let splits: BTreeSet<String> = paths.iter().flat_map(splits_of).collect();
    ensure!(splits.len() <= 1, at, "its Parquet files are of the splits {splits:?}; give those of one");
    let part =
        |path: PathBuf| Ok(Part { bytes: text::read_bytes(&path)?, partition: partition_of(&inside(&path)), path });
    paths.into_iter().map(part).collect()
}
