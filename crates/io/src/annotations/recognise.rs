//! Telling a data set's format from its files' names and first bytes.

use super::foreign::{self, UnsupportedFormat};
use super::{BoxFormat, coco, crops, instance_masks, spelling, yolo};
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

/// The file of the labels that are made with polycone.
pub const OWN_LABELS: &str = "polycone-labels.json";
const TEXT_KINDS: [&str; 8] = ["xml", "json", "ndjson", "yaml", "yml", "txt", "csv", "tsv"];

/// The extension that says what a file holds, under any `.gz`.
fn kind(path: &Path) -> String {
    Some(images::extension(path))
        .filter(|kind| kind != "gz")
        .unwrap_or_else(|| images::extension(&path.with_extension("")))
}

/// The format of a file of this `kind` and `name` that starts with `text`, all in lower case.
fn format_of(kind: &str, name: &str, text: &str) -> Option<BoxFormat> {
    if ["classes.txt", "obj.names"].contains(&name) {
        return Some(BoxFormat::Yolo);
    }
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_fddb = |block: &[&str]| {
        block[1].parse::<usize>().is_ok()
            && block[2].split_whitespace().filter(|word| word.parse::<f64>().is_ok()).count() == 6
    };
    let is_list = text.trim_start().starts_with('[');
    let has_regions =
        has(&["\"from_name\"", "\"rectanglelabels\"", "\"polygonlabels\"", "\"brushlabels\"", "\"annotation_id\""]);
    let has_tasks = has(&["\"annotations\"", "\"completions\""]) && has(&["\"data\""]);
    match kind {
        "xml" if has(&["<annotations>", "<annotations "]) && has(&["<meta", "<image ", "<track "]) => {
            Some(BoxFormat::Cvat)
        }
        "json" if is_list && (has_regions || has_tasks) => Some(BoxFormat::LabelStudio),
        "json" if has(&["\"from_name\""]) && has(&["\"result\""]) => Some(BoxFormat::LabelStudio),
        "xml" if has(&["<dataset"]) && has(&["<images"]) => Some(BoxFormat::Imglab),
        "xml" if has(&["<annotation>", "<annotation ", "<annotation\n"]) => Some(BoxFormat::Voc),
        "json" if has(&["\"shapes\"", "\"imagepath\"", "\"imagedata\""]) => Some(BoxFormat::Labelme),
        "json" if !is_list && has(&["\"images\"", "\"annotations\"", "\"categories\""]) => Some(BoxFormat::Coco),
        "yaml" | "yml" if has(&["names", "\nnc:"]) && has(&["train", "val", "test", "\n0:", " 0:"]) => {
            Some(BoxFormat::Yolo)
        }
        "txt" if name.starts_with("readme") => None,
        "txt" if has(&["pascal annotation version", "bounding box for object"]) => Some(BoxFormat::PascalText),
        "txt" if name.starts_with("truelocations") => Some(BoxFormat::Uiuc),
        "txt" if name.contains("ellipselist") || lines.windows(3).next().is_some_and(is_fddb) => Some(BoxFormat::Fddb),
        "csv" | "tsv" if has(&["xmin"]) && has(&["ymax"]) => Some(BoxFormat::TfCsv),
        _ => None,
    }
}

impl BoxFormat {
    /// Whether it has no annotation files, and only images in folders of certain names.
    pub(super) fn goes_by_layout(self) -> bool {
        matches!(self, Self::Crops | Self::InstanceMasks)
    }

    /// The format of a file that looks like an annotation, or of a folder that holds some.
    pub fn of(path: impl AsRef<Path>) -> Option<BoxFormat> {
        recognise(path.as_ref(), None, Monitor::default()).ok().map(|recognised| recognised.format)
    }
}

/// A file in a data set's folder, with what it looks like.
struct Candidate {
    file: PathBuf,
    format: Option<BoxFormat>,
    foreign: Option<UnsupportedFormat>,
    has_yolo_rows: bool,
}

impl Candidate {
    fn new(file: PathBuf) -> Self {
        let kind = kind(&file);
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let text = if TEXT_KINDS.contains(&kind.as_str()) { text::keywords(&file, SNIFFED_BYTES) } else { "".into() };
        let foreign = foreign::of(&kind, &name, &text);
        let format = format_of(&kind, &name, &text).filter(|_| foreign.is_none());
        Self { file, format, foreign, has_yolo_rows: kind == "txt" && yolo::starts_with_row(&text) }
    }
}

/// What a file or a folder holds.
pub struct Recognised {
    pub format: BoxFormat,
    /// The files to read the data set from.
    pub files: Vec<PathBuf>,
    /// All that are in the folder.
    pub seen: Vec<PathBuf>,
}

/// Why none of the files can be read.
fn refusal(path: &Path, candidates: &[Candidate]) -> crate::Error {
    let foreign = candidates.iter().find_map(|candidate| Some(At::file(&candidate.file).error(candidate.foreign?)));
    let is_empty =
        |file: &&PathBuf| TEXT_KINDS.contains(&kind(file).as_str()) && file.metadata().is_ok_and(|own| own.len() == 0);
    let empty = candidates.iter().map(|candidate| &candidate.file).find(is_empty);
    foreign.unwrap_or_else(|| {
        let names = BoxFormat::NAMES.join(", ");
        let hint = empty.map_or(String::new(), |file| format!(", and {} is empty", file.display()));
        let cause = format!(
            "no annotations were recognised{hint}; to see why, give the annotation file itself and its format: {names}"
        );
        At::file(path).error_with_remedy(cause, Remedy::NameFormat)
    })
}

pub fn recognise(path: &Path, given: Option<BoxFormat>, monitor: Monitor<'_>) -> Result<Recognised> {
    let at = At::file(path);
    if !std::fs::metadata(path).map_err(|cause| at.io(cause))?.is_dir() {
        let format = given.map_or_else(|| format_of_file(path), Ok)?;
        return Ok(Recognised { format, files: vec![path.into()], seen: Vec::new() });
    }
    let seen = images::files_under(path)?;
    // They take in whatever other labels the folder has.
    let own = path.join(OWN_LABELS);
    if given.is_none_or(|format| format == BoxFormat::Coco) && own.is_file() {
        return Ok(Recognised { format: BoxFormat::Coco, files: vec![own], seen });
    }
    recognise_among(path, seen, given, monitor)
}

/// From the files that were `seen` in the folder at `path`.
pub fn recognise_among(
    path: &Path,
    seen: Vec<PathBuf>,
    given: Option<BoxFormat>,
    monitor: Monitor<'_>,
) -> Result<Recognised> {
    let at = At::file(path);
    let candidates: Vec<Candidate> = seen.par_iter().cloned().map(Candidate::new).collect();
    let present = formats_present(&candidates);
    let has_masks = given.is_none() && instance_masks::are_among(&seen, path);
    let format = given.or(present.first().copied()).or_else(|| format_by_layout(&candidates, path));
    let format = format.or(has_masks.then_some(BoxFormat::InstanceMasks));
    let format = format.ok_or_else(|| refusal(path, &candidates))?;
    let masks =
        Some(BoxFormat::InstanceMasks).filter(|&masks| has_masks && masks != format && format != BoxFormat::Coco);
    if let (None, Some(other)) = (given, present.get(1).copied().or(masks)) {
        at.note(monitor, Finding::SeveralFormats { format: format.to_string(), other: other.to_string() });
    }
    let files = if format.goes_by_layout() { seen.clone() } else { files_of(format, &candidates) };
    let needs_files = format != BoxFormat::Yolo && !format.goes_by_layout();
    ensure!(!files.is_empty() || !needs_files, at, "it has no {format} annotations");
    Ok(Recognised { format, files, seen })
}

fn format_of_file(path: &Path) -> Result<BoxFormat> {
    // Detections are labels only if they are asked for by name, and never because they lie in a folder.
    let start = text::keywords(path, SNIFFED_BYTES).replace(char::is_whitespace, "");
    if start.starts_with("{\"file\":") && start.contains("\"boxes\":[") {
        return Ok(BoxFormat::Detections);
    }
    let candidate = Candidate::new(path.into());
    candidate.format.ok_or_else(|| refusal(path, &[candidate]))
}

/// In order of preference.
fn formats_present(candidates: &[Candidate]) -> Vec<BoxFormat> {
    let files_in = |format| candidates.iter().filter(move |candidate| candidate.format == Some(format));
    let mut present = BoxFormat::VARIANTS.to_vec();
    present.retain(|&format| files_in(format).next().is_some());
    let may_have_boxes = |format: BoxFormat| match format {
        // labelImg leaves a `classes.txt` behind whichever format it saves, so that file alone is the weakest of signs.
        BoxFormat::Yolo => {
            let has_yaml = files_in(format).any(|candidate| kind(&candidate.file).starts_with('y'));
            has_yaml && candidates.iter().any(|candidate| candidate.has_yolo_rows)
        }
        BoxFormat::Coco => files_in(format).any(|candidate| !coco::is_named_as_boxless(&candidate.file)),
        _ => true,
    };
    present.sort_by_cached_key(|&format| !may_have_boxes(format));
    present
}

/// What the folders' names say, when no file says anything.
fn format_by_layout(candidates: &[Candidate], root: &Path) -> Option<BoxFormat> {
    let files = || candidates.iter().map(|candidate| &candidate.file);
    let image_stems: HashSet<_> =
        files().filter(|file| images::is_image(file)).map(|file| spelling::stem(file)).collect();
    let is_label_file = |Candidate { file, foreign, has_yolo_rows, .. }: &Candidate| {
        let is_in_labels = kind(file) == "txt" && file.iter().any(|part| part == "labels");
        foreign.is_none() && (is_in_labels || *has_yolo_rows && image_stems.contains(&yolo::photo_stem(file)))
    };
    if candidates.iter().any(is_label_file) {
        return Some(BoxFormat::Yolo);
    }
    files().any(|file| crops::side(file, root) == Some(true)).then_some(BoxFormat::Crops)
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
