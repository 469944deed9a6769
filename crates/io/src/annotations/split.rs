//! Choosing a split: by a list of images, by the format's own splits, or by the names of files and folders.

use super::entry::{Context, Entry};
use super::finder::{stem, tidy, upwards};
use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

const USUAL: [&str; 4] = ["train", "val", "test", "trainval"];

/// One spelling for each of the usual splits.
fn canonical(name: &str) -> String {
    match name.to_lowercase().trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        "train" | "training" => "train".into(),
        "val" | "valid" | "validation" => "val".into(),
        "test" | "testing" => "test".into(),
        "trainval" => "trainval".into(),
        _ => name.to_lowercase(),
    }
}

/// The list of images that the data set has for a split.
fn list_file(name: &str, context: &Context<'_>) -> Option<PathBuf> {
    let [root, above, _] = upwards(context.root());
    let folders = [root.join("ImageSets/Main"), root, above.join("ImageSets/Main"), above];
    // The folder above belongs to the data set only if the user gave a folder of annotations, or a file in one.
    let inner = !context.input.is_dir()
        || context
            .input
            .file_name()
            .is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with("annotation"));
    let names = [name.to_string(), canonical(name)].map(|name| format!("{name}.txt"));
    folders[..if inner { 4 } else { 2 }]
        .iter()
        .flat_map(|folder| names.clone().map(|name| folder.join(name)))
        .find(|file| file.is_file())
}

/// The splits that an entry is in: its format's word or, failing that, those in its annotation's path.
fn splits_of(entry: &Entry, context: &Context<'_>) -> Vec<String> {
    if let Some(splits) = &entry.split {
        return splits.split(' ').map(canonical).collect();
    }
    let words = |path: &Path| -> Vec<String> {
        let inner =
            tidy(path).strip_prefix(tidy(context.root())).unwrap_or(Path::new("")).to_string_lossy().into_owned();
        inner
            .split(|letter: char| !letter.is_alphanumeric())
            .map(canonical)
            .filter(|word| USUAL.contains(&word.as_str()))
            .collect()
    };
    // A file that is named after its image says nothing by its name: `test_3.xml` may be in any split.
    let shared = entry.file.file_stem() != entry.pixels.path.file_stem();
    let places = [shared.then_some(entry.file.as_path()), entry.file.parent(), entry.pixels.path.parent()];
    places.into_iter().flatten().map(words).find(|words| !words.is_empty()).unwrap_or_default()
}

/// The names of the data set's splits.
pub fn names(entries: &[Entry], context: &Context<'_>) -> Vec<String> {
    let listed = USUAL.iter().filter(|name| list_file(name, context).is_some()).map(|name| name.to_string());
    listed
        .chain(entries.iter().flat_map(|entry| splits_of(entry, context)))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// Finds photos by the end of their path, with or without the extension.
pub struct PhotoIndex {
    by_stem: HashMap<String, Vec<usize>>,
    paths: Vec<PathBuf>,
}

impl PhotoIndex {
    pub fn new<'a>(paths: impl Iterator<Item = &'a Path>) -> Self {
        let paths: Vec<PathBuf> = paths.map(tidy).collect();
        let mut by_stem: HashMap<String, Vec<usize>> = HashMap::new();
        paths.iter().enumerate().for_each(|(k, path)| by_stem.entry(stem(path)).or_default().push(k));
        Self { by_stem, paths }
    }

    /// The positions of the photo whose path has the most in common with the end of `name`, or why there is none.
    pub fn find(&self, name: &str) -> Result<Vec<usize>, String> {
        let path = tidy(Path::new(&name.replace('\\', "/")));
        let shared = |k: &usize| {
            let folders =
                self.paths[*k].iter().rev().zip(path.iter().rev()).skip(1).take_while(|(a, b)| a == b).count();
            (folders, self.paths[*k].file_name() == path.file_name())
        };
        let candidates = self
            .by_stem
            .get(&stem(&path))
            .ok_or_else(|| format!("{} is not among the labelled images", quoted(name)))?;
        let best = candidates.iter().map(shared).max();
        let found: Vec<usize> = candidates.iter().copied().filter(|k| Some(shared(k)) == best).collect();
        match found.iter().find(|&&k| self.paths[k] != self.paths[found[0]]) {
            Some(&other) => {
                Err(format!("{} could be {:?} or {:?}", quoted(name), self.paths[found[0]], self.paths[other]))
            }
            None => Ok(found),
        }
    }
}

pub fn select(entries: Vec<Entry>, split: &str, known: &[String], context: &Context<'_>) -> Result<Vec<Entry>> {
    let tagged = |entry: &Entry| splits_of(entry, context).contains(&canonical(split));
    let given = Some(PathBuf::from(split)).filter(|path| path.is_file());
    // A format's own splits come before a list that happens to lie there.
    let own = entries.iter().any(|entry| entry.split.is_some() && tagged(entry));
    let Some(file) = given.or_else(|| list_file(split, context).filter(|_| !own)) else {
        let has = if known.is_empty() { "it has no splits".into() } else { format!("it has {}", known.join(", ")) };
        ensure!(
            entries.iter().any(tagged),
            At::file(context.input),
            "{} is neither one of its splits nor a list of images; {has}",
            quoted(split)
        );
        return Ok(entries.into_iter().filter(tagged).collect());
    };
    let index = PhotoIndex::new(entries.iter().map(|entry| entry.pixels.path.as_path()));
    let mut chosen = vec![false; entries.len()];
    for (number, line) in text::lines(&text::read(&file, context.monitor)?).filter(|(_, line)| !line.starts_with('#')) {
        // VOC's lists for one class put 1, 0 or −1 after each name.
        let short = line
            .rsplit_once([' ', '\t'])
            .filter(|(_, flag)| ["1", "0", "-1"].contains(flag))
            .map(|(name, _)| name.trim());
        let found = index.find(line).or_else(|cause| short.and_then(|name| index.find(name).ok()).ok_or(cause));
        found.map_err(|cause| At::line(&file, number).error(cause))?.into_iter().for_each(|k| chosen[k] = true);
    }
    Ok(entries.into_iter().zip(chosen).filter_map(|(entry, chosen)| chosen.then_some(entry)).collect())
}
