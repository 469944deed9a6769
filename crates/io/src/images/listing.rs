//! The images in a folder, and an account of the files that are not used.

use super::names::{extension, is_image};
use super::unsupported;
use crate::Result;
use crate::error::At;
use crate::note::Finding;
use polycone_learn::Monitor;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What systems and network disks leave among people's files: thumbnails, wastebaskets and snapshots. In lower case.
const SYSTEM_FILES: [&str; 14] = [
    "__macosx",
    "@eadir",
    "@tmp",
    "@recycle",
    "@recently-snapshot",
    "@transcode",
    "#recycle",
    "#snapshot",
    "~snapshot",
    "$recycle.bin",
    "system volume information",
    "lost+found",
    "thumbs.db",
    "desktop.ini",
];

/// What is written while a folder is being labelled goes into this one inside it. Its copies are no further photos.
pub const OUTPUT_FOLDER: &str = "polycone-output";

/// Files whose names start so are for people, and nobody expects them to be read.
const DOCUMENTS: [&str; 4] = ["readme", "license", "licence", "citation"];

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Every file in and below `folder`, in order of name, without hidden ones and clutter.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = lower_name(entry.path());
        entry.depth() == 0 || !(name.starts_with('.') || SYSTEM_FILES.contains(&name.as_str()) || name == OUTPUT_FOLDER)
    };
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => {}
            // A dangling link is listed, so that it is reported by whoever tries to read it.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|path| !path.exists()) => {
                files.extend(error.path().map(PathBuf::from))
            }
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_path_buf();
                let cause = error.into_io_error().unwrap_or_else(|| std::io::ErrorKind::Other.into());
                return Err(At::file(&path).io(cause));
            }
        }
    }
    Ok(files)
}

/// The images in and below a folder, in order of name.
pub fn list(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    Ok(files_under(folder.as_ref())?.into_iter().filter(|path| is_image(path)).collect())
}

/// Like [`list`], for a folder that must hold some. The other files are told to `monitor`.
pub fn gather(folder: &Path, monitor: Monitor<'_>) -> Result<Vec<PathBuf>> {
    let (images, others): (Vec<PathBuf>, Vec<PathBuf>) = files_under(folder)?.into_iter().partition(|f| is_image(f));
    if images.is_empty() {
        let reasons: String = findings(&others).iter().map(|finding| format!("; {finding}")).collect();
        return Err(At::file(folder).error(format!("it holds no images{reasons}")));
    }
    account_for(&others, folder, monitor);
    Ok(images)
}

/// Says what the `unused` files of a folder are.
pub fn account_for(unused: &[PathBuf], folder: &Path, monitor: Monitor<'_>) {
    for finding in findings(unused) {
        At::file(folder).note(monitor, finding);
    }
}

fn findings(unused: &[PathBuf]) -> Vec<Finding> {
    let is_document = |file: &&PathBuf| DOCUMENTS.iter().any(|start| lower_name(file).starts_with(start));
    let mut rest: Vec<&PathBuf> = unused.iter().filter(|file| !is_document(file)).collect();
    let mut findings = Vec::new();
    for format in &unsupported::FORMATS {
        let own: Vec<&PathBuf> = rest.extract_if(.., |file| format.is_named_by(file)).collect();
        if let Some(&first) = own.first() {
            let (name, advice) = (format.name, format.advice);
            findings.push(Finding::FormatNotRead { count: own.len(), first: first.clone(), name, advice });
        }
    }
    if let Some(&first) = rest.first() {
        findings.push(Finding::OtherFiles { kinds: by_extension(&rest), first: first.clone() });
    }
    findings
}

/// The commonest extensions, with their counts, as in `3 .txt, 1 .zip`.
fn by_extension(files: &[&PathBuf]) -> String {
    const MAX_EXTENSIONS_SHOWN: usize = 5;
    let mut counts = BTreeMap::<String, usize>::new();
    for file in files {
        let kind = Some(extension(file)).filter(|ending| !ending.is_empty()).map(|ending| format!(".{ending}"));
        *counts.entry(kind.unwrap_or("without an ending".into())).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let unshown: usize = counts.iter().skip(MAX_EXTENSIONS_SHOWN).map(|(_, count)| count).sum();
    let mut parts: Vec<String> =
        counts.iter().take(MAX_EXTENSIONS_SHOWN).map(|(kind, count)| format!("{count} {kind}")).collect();
    parts.extend((unshown > 0).then(|| format!("{unshown} more")));
    parts.join(", ")
}
