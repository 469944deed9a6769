//! Telling a data set's format from its files' names and first bytes.

use super::{BoxFormat, crops};
use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, images, text};
use polycone_learn::{Monitor, Remedy};
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use strum::VariantArray;

/// A format's keywords are looked for in this many bytes at the start of a file.
const SNIFFED_BYTES: u64 = 16 << 10;

/// The extension that says what a file holds, under any `.gz`.
fn kind(path: &Path) -> String {
    Some(images::extension(path))
        .filter(|kind| kind != "gz")
        .unwrap_or_else(|| images::extension(&path.with_extension("")))
}

/// The format that a file belongs to, if it looks like an annotation.
fn format_of(path: &Path) -> Option<BoxFormat> {
    let kind = kind(path);
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    if ["classes.txt", "obj.names"].contains(&name.as_str()) {
        return Some(BoxFormat::Yolo);
    }
    let text = ["xml", "json", "yaml", "yml", "txt", "csv", "tsv"]
        .contains(&kind.as_str())
        .then(|| text::keywords(path, SNIFFED_BYTES))?;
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
        recognise(path.as_ref(), None, Monitor::default()).ok().map(|(format, _)| format)
    }
}

/// A file in a data set's folder, with the format that it looks like.
struct Candidate {
    file: PathBuf,
    format: Option<BoxFormat>,
}

/// The format of a file or folder, and the files to read it from.
pub fn recognise(path: &Path, given: Option<BoxFormat>, monitor: Monitor<'_>) -> Result<(BoxFormat, Vec<PathBuf>)> {
    let at = At::file(path);
    let unknown = || {
        let names = BoxFormat::NAMES.join(", ");
        let cause = format!(
            "no annotations were recognised; to see why, give the annotation file itself and its format: {names}"
        );
        at.error_with_remedy(cause, Remedy::NameFormat)
    };
    if !std::fs::metadata(path).map_err(|cause| at.io(cause))?.is_dir() {
        let format = given.or_else(|| format_of(path)).ok_or_else(unknown)?;
        return Ok((format, vec![path.into()]));
    }
    let candidate = |file: PathBuf| Candidate { format: format_of(&file), file };
    let candidates: Vec<Candidate> = images::files_under(path)?.into_par_iter().map(candidate).collect();
    let present = formats_present(&candidates);
    let format =
        given.or(present.first().copied()).or_else(|| format_by_layout(&candidates, path)).ok_or_else(unknown)?;
    if let (None, Some(other)) = (given, present.get(1)) {
        at.note(monitor, Finding::SeveralFormats { format: format.to_string(), other: other.to_string() });
    }
    if format == BoxFormat::Crops {
        return Ok((format, candidates.into_iter().map(|candidate| candidate.file).collect()));
    }
    let files = files_of(format, &candidates);
    ensure!(!files.is_empty() || format == BoxFormat::Yolo, at, "it has no {format} annotations");
    Ok((format, files))
}

/// In order of preference.
fn formats_present(candidates: &[Candidate]) -> Vec<BoxFormat> {
    let files_in = |format| candidates.iter().filter(move |candidate| candidate.format == Some(format));
    let mut present = BoxFormat::VARIANTS.to_vec();
    present.retain(|&format| files_in(format).next().is_some());
    // labelImg leaves a `classes.txt` behind whichever format it saves, so that file alone is the weakest of signs.
    let has_yaml = files_in(BoxFormat::Yolo).any(|candidate| kind(&candidate.file).starts_with('y'));
    if !has_yaml && present.first() == Some(&BoxFormat::Yolo) {
        present.rotate_left(1);
    }
    present
}

/// What the folders' names say, when no file says anything.
fn format_by_layout(candidates: &[Candidate], root: &Path) -> Option<BoxFormat> {
    let files = || candidates.iter().map(|candidate| &candidate.file);
    if files().any(|file| crops::side(file, root) == Some(true)) {
        return Some(BoxFormat::Crops);
    }
    let has_labels = files().any(|file| kind(file) == "txt" && file.iter().any(|part| part == "labels"));
    has_labels.then_some(BoxFormat::Yolo)
}

/// A broken file among a format's own must be refused, not passed over, so its unrecognised siblings are read too.
fn files_of(format: BoxFormat, candidates: &[Candidate]) -> Vec<PathBuf> {
    let recognised = candidates.iter().filter(|candidate| candidate.format == Some(format));
    let homes: HashSet<_> = recognised.map(|candidate| (candidate.file.parent(), kind(&candidate.file))).collect();
    let images = candidates.iter().filter(|candidate| images::is_image(&candidate.file));
    let image_stems: HashSet<_> = images.map(|image| image.file.file_stem()).collect();
    let is_sibling = |file: &Path| {
        let may_be_annotation = match format {
            BoxFormat::Yolo => false,
            BoxFormat::Voc => true,
            _ => image_stems.contains(&file.file_stem()),
        };
        may_be_annotation && homes.contains(&(file.parent(), kind(file)))
    };
    let belongs = |candidate: &&Candidate| match candidate.format {
        Some(found) => found == format,
        None => is_sibling(&candidate.file),
    };
    candidates.iter().filter(belongs).map(|candidate| candidate.file.clone()).collect()
}
