//! Telling a data set's format from its files' names and first bytes.

use super::{BoxFormat, crops};
use crate::error::{At, ensure};
use crate::{Result, images};
use polycone_learn::Monitor;
use rayon::prelude::*;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The start of a file as text, however it is packed or encoded; empty if it cannot be read.
fn start_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(1 << 14).read_to_end(&mut bytes));
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        let _ = flate2::read::GzDecoder::new(&packed[..]).take(1 << 14).read_to_end(&mut bytes);
    }
    encoding_rs::UTF_8.decode(&bytes).0.to_lowercase()
}

/// The extension that says what a file holds, under any `.gz`.
fn kind(path: &Path) -> String {
    Some(images::extension(path))
        .filter(|kind| kind != "gz")
        .unwrap_or_else(|| images::extension(&path.with_extension("")))
}

/// The format that a file belongs to, if it looks like an annotation.
fn format_of(path: &Path) -> Option<BoxFormat> {
    let (kind, name) = (kind(path), path.file_name()?.to_string_lossy().to_lowercase());
    if ["classes.txt", "obj.names"].contains(&name.as_str()) {
        return Some(BoxFormat::Yolo);
    }
    let text = ["xml", "json", "yaml", "yml", "txt", "csv", "tsv"].contains(&kind.as_str()).then(|| start_of(path))?;
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_fddb = |block: &[&str]| {
        block[1].parse::<usize>().is_ok()
            && block[2].split_whitespace().filter(|word| word.parse::<f64>().is_ok()).count() == 6
    };
    match kind.as_str() {
        "xml" if has(&["<dataset"]) && has(&["<images"]) => Some(BoxFormat::Imglab),
        "xml" if has(&["<annotation>", "<annotation ", "<annotation\n"]) => Some(BoxFormat::Voc),
        "json" if has(&["\"shapes\"", "\"imagepath\"", "\"imagedata\""]) => Some(BoxFormat::Labelme),
        "json" if text.trim_start().starts_with('{') && has(&["\"images\"", "\"annotations\"", "\"categories\""]) => {
            Some(BoxFormat::Coco)
        }
        "yaml" | "yml" if has(&["names"]) && has(&["train", "val", "test"]) => Some(BoxFormat::Yolo),
        "txt" if name.starts_with("readme") => None,
        "txt" if has(&["pascal annotation version", "bounding box for object"]) => Some(BoxFormat::PascalText),
        "txt" if name.starts_with("truelocations") => Some(BoxFormat::Uiuc),
        "txt" if name.contains("ellipselist") || lines.windows(3).next().is_some_and(is_fddb) => Some(BoxFormat::Fddb),
        "csv" | "tsv" if has(&["xmin"]) && has(&["ymax"]) => Some(BoxFormat::TfCsv),
        _ => None,
    }
}

impl BoxFormat {
    /// The format of a file that looks like an annotation, or of a folder that holds some.
    pub fn of(path: impl AsRef<Path>) -> Option<BoxFormat> {
        recognise(path.as_ref(), None, Monitor::default()).ok().map(|found| found.0)
    }
}

/// The format of a file or folder, and the files to read it from.
pub fn recognise(path: &Path, given: Option<BoxFormat>, monitor: Monitor<'_>) -> Result<(BoxFormat, Vec<PathBuf>)> {
    let at = At::file(path);
    let unknown = || {
        at.error(format!(
            "no annotations were recognised; to see why, give the annotation file itself and its --format: {}",
            BoxFormat::NAMES.join(", ")
        ))
    };
    if !std::fs::metadata(path).map_err(|cause| at.io(cause))?.is_dir() {
        return Ok((given.or_else(|| format_of(path)).ok_or_else(unknown)?, vec![path.into()]));
    }
    let files = images::files_under(path)?;
    let formats: Vec<Option<BoxFormat>> = files.par_iter().map(|file| format_of(file)).collect();
    let mut present: Vec<BoxFormat> = BoxFormat::NAMES
        .iter()
        .filter_map(|name| name.parse().ok())
        .filter(|&format| formats.contains(&Some(format)))
        .collect();
    // labelImg leaves a `classes.txt` behind whichever format it saves, so that file alone is the weakest of signs.
    let has_yaml = files
        .iter()
        .zip(&formats)
        .any(|(file, format)| *format == Some(BoxFormat::Yolo) && kind(file).starts_with('y'));
    if !has_yaml && present.first() == Some(&BoxFormat::Yolo) {
        present.rotate_left(1);
    }
    let has_labels = || files.iter().any(|file| kind(file) == "txt" && file.iter().any(|part| part == "labels"));
    let fallback = || {
        files
            .iter()
            .any(|file| crops::side(file, path) == Some(true))
            .then_some(BoxFormat::Crops)
            .or(has_labels().then_some(BoxFormat::Yolo))
    };
    let format = given.or(present.first().copied()).or_else(fallback).ok_or_else(unknown)?;
    if let (None, Some(other)) = (given, present.get(1)) {
        at.note(monitor, format!("it was read as {format}; it also has {other}, which --format chooses"));
    }
    if format == BoxFormat::Crops {
        return Ok((format, files));
    }
    // A broken file among a format's own must be refused, not passed over, so its unrecognised siblings are read too.
    let own: Vec<&PathBuf> =
        files.iter().zip(&formats).filter(|(_, found)| **found == Some(format)).map(|(file, _)| file).collect();
    let homes: std::collections::HashSet<_> = own.iter().map(|file| (file.parent(), kind(file))).collect();
    let stems: std::collections::HashSet<_> =
        files.iter().filter(|file| images::is_image(file)).filter_map(|file| file.file_stem()).collect();
    let is_sibling = |file: &PathBuf| {
        format != BoxFormat::Yolo
            && homes.contains(&(file.parent(), kind(file)))
            && (format == BoxFormat::Voc || file.file_stem().is_some_and(|stem| stems.contains(stem)))
    };
    let chosen = files
        .iter()
        .zip(&formats)
        .filter(|(file, found)| found.map_or_else(|| is_sibling(file), |found| found == format));
    let chosen: Vec<PathBuf> = chosen.map(|(file, _)| file.clone()).collect();
    ensure!(!chosen.is_empty() || format == BoxFormat::Yolo, at, "it has no {format} annotations");
    Ok((format, chosen))
}
