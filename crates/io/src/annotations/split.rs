//! Choosing a split: by a list of images, by the format's own splits, or by the names of files and folders.

use super::entry::{Context, Entry};
use super::finder::{nearest_ancestors, normalize};
use super::index::PhotoIndex;
use crate::error::{At, ensure, quoted};
use crate::split_names::{STANDARD, canonical, mentioned_in};
use crate::{Result, text};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The splits that a converted data set can have.
pub const WRITTEN: [&str; 3] = ["train", "val", "test"];

/// The list of images that the data set has for a split.
fn list_file(name: &str, context: &Context<'_>) -> Option<PathBuf> {
    let [root, above, _] = nearest_ancestors(context.root());
    let folders = [root.join("ImageSets/Main"), root, above.join("ImageSets/Main"), above];
    // The folder above belongs to the data set only if the user gave a folder of annotations, or a file in one.
    let inner = !context.input.is_dir()
        || context
            .input
            .file_name()
            .is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with("annotation"));
    let longer = if canonical(name) == "val" { "valid" } else { name };
    let names = [name, &canonical(name), longer].map(|name| format!("{name}.txt"));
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
    let root = normalize(context.root());
    let words =
        |path: &Path| mentioned_in(&normalize(path).strip_prefix(&root).unwrap_or(Path::new("")).to_string_lossy());
    // A file that is named after its image says nothing by its name: `test_3.xml` may be in any split.
    let shared = entry.file.file_stem() != entry.pixels.path.file_stem();
    let places = [shared.then_some(entry.file.as_path()), entry.file.parent(), entry.pixels.path.parent()];
    places.into_iter().flatten().map(words).find(|words| !words.is_empty()).unwrap_or_default()
}

/// The names of the data set's splits.
pub fn names(entries: &[Entry], context: &Context<'_>) -> Vec<String> {
    let mut names: BTreeSet<String> = entries.iter().flat_map(|entry| splits_of(entry, context)).collect();
    for name in STANDARD {
        if let Some(file) = list_file(name, context) {
            context.file_usage.mark_used([&file]);
            names.insert(name.into());
        }
    }
    names.into_iter().collect()
}

fn index_of(entries: &[Entry]) -> PhotoIndex {
    PhotoIndex::new(entries.iter().map(|entry| entry.pixels.path.as_path()))
}

/// For each line of a list of images, the positions of its photo or why there is none.
fn listed(content: &str, index: &PhotoIndex) -> impl Iterator<Item = (usize, Result<Vec<usize>, String>)> {
    let find = |line: &str| {
        // VOC's lists for one class put 1, 0 or −1 after each name.
        let flagged = line.rsplit_once([' ', '\t']).filter(|(_, flag)| ["1", "0", "-1"].contains(flag));
        index.find(line).or_else(|cause| flagged.and_then(|(name, _)| index.find(name.trim()).ok()).ok_or(cause))
    };
    text::lines(content).filter(|(_, line)| !line.starts_with('#')).map(move |(number, line)| (number, find(line)))
}

/// The one split that a photo in these `splits` is converted to: the first of them.
pub fn written(splits: &[String]) -> Option<&'static str> {
    let splits = mentioned_in(&splits.join(" "));
    let is_in = |name: &str| splits.iter().any(|split| split == name);
    WRITTEN.into_iter().find(|name| is_in(name)).or(is_in("trainval").then_some("train"))
}

/// Gives each entry the split that it is [`written`] to.
pub fn assign(entries: &mut [Entry], context: &Context<'_>) -> Result<()> {
    for (splits, entry) in memberships(entries, context)?.iter().zip(entries) {
        entry.written_split = written(splits);
    }
    Ok(())
}

/// The splits of each entry: its format's word, or else the lists that name it, or else the words in its path.
pub fn memberships(entries: &[Entry], context: &Context<'_>) -> Result<Vec<Vec<String>>> {
    let lists: Vec<_> = STANDARD.iter().filter_map(|&name| Some((name, list_file(name, context)?))).collect();
    let mut in_lists = vec![Vec::new(); entries.len()];
    let index = index_of(if lists.is_empty() { &[] } else { entries });
    for (name, file) in lists {
        let content = text::read(&file, context.monitor.muted()).unwrap_or_default();
        for position in listed(&content, &index).flat_map(|(_, found)| found.unwrap_or_default()) {
            in_lists[position].push(name.to_string());
        }
    }
    let splits = |(entry, in_lists): (&Entry, Vec<String>)| {
        context.monitor.check()?;
        Ok(if entry.split.is_none() && !in_lists.is_empty() { in_lists } else { splits_of(entry, context) })
    };
    entries.iter().zip(in_lists).map(splits).collect()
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
    context.file_usage.mark_used([&file]);
    let mut chosen = vec![false; entries.len()];
    for (number, found) in listed(&text::read(&file, context.monitor)?, &index_of(&entries)) {
        found.map_err(|cause| At::line(&file, number).error(cause))?.into_iter().for_each(|k| chosen[k] = true);
    }
    Ok(entries.into_iter().zip(chosen).filter_map(|(entry, chosen)| chosen.then_some(entry)).collect())
}
