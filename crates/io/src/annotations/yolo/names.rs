//! What the numbers of the classes stand for.

use super::description::Description;
use super::rows::{Names, numbered};
use crate::annotations::entry::{Categories, Context};
use crate::annotations::finder::normalize;
use crate::annotations::spelling;
use crate::atomic::folder_of;
use crate::error::At;
use crate::note::Finding;
use crate::{Result, images, text};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Besides files that end in `.names` or `.labels`.
const LIST_NAMES: [&str; 4] = ["classes.txt", "labels.txt", "_classes.txt", "predefined_classes.txt"];

pub fn is_list(file: &Path) -> bool {
    LIST_NAMES.contains(&spelling::name(file).as_str()) || ["names", "labels"].contains(&&images::extension(file)[..])
}

/// A description's names hold everywhere. Otherwise each list names the label files in and below its folder.
pub struct Naming {
    by_folder: HashMap<PathBuf, Names>,
    /// For files that have no list above them. `None` leaves the classes their numbers.
    general: Option<Names>,
    stated_count: Option<usize>,
}

impl Naming {
    /// `given` are the files that the format was recognised by.
    pub fn new(description: Option<&Description>, given: &[PathBuf], context: &Context<'_>) -> Result<Self> {
        let is_description = |file: &&PathBuf| images::extension(file).starts_with('y');
        let mut files: Vec<PathBuf> = given.iter().filter(|file| !is_description(file)).cloned().collect();
        files.extend(context.file_usage.unused().into_iter().filter(|file| is_list(file)));
        context.file_usage.mark_used(&files);
        let read = |file: &PathBuf| -> Result<Names> {
            Ok(text::lines(&text::read(file, context.monitor)?).map(|(_, name)| Some(name.into())).collect())
        };
        let lists: Vec<Names> = files.iter().map(read).collect::<Result<_>>()?;
        let stated_count = description.map(Description::class_count).transpose()?.flatten();

        let described = description.map(Description::names).transpose()?.flatten();
        let mut owners: HashMap<PathBuf, (&Path, &Names)> = HashMap::new();
        for (file, names) in files.iter().zip(&lists) {
            let overruling = description.map(|own| own.path.as_path()).zip(described.as_ref());
            let owner =
                overruling.unwrap_or_else(|| *owners.entry(normalize(folder_of(file))).or_insert((file, names)));
            if !owner.1.starts_with(names) {
                At::file(file).note(context.monitor, Finding::NamesDiffer { used: owner.0.into() });
            }
        }
        let by_folder = owners.into_iter().map(|(folder, (_, names))| (folder, names.clone())).collect();
        let general = described.or_else(|| lists.first().cloned());
        let general = general.or_else(|| stated_count.map(|count| (0..count).map(numbered).map(Some).collect()));
        Ok(Self { by_folder, general, stated_count })
    }

    /// The class names for the label file at `path`. A list among the photos also names the labels in the folder beside them.
    pub fn of(&self, path: &Path) -> Option<&Names> {
        let list_in = |folder: &Path| self.by_folder.get(folder).or_else(|| self.by_folder.get(&folder.join("images")));
        normalize(path).ancestors().skip(1).find_map(list_in).or(self.general.as_ref())
    }

    /// The classes in the order of their numbers, where the rows had `class_count` of them.
    pub fn categories(&self, class_count: usize, context: &Context<'_>) -> Categories {
        if self.general.is_none() && self.stated_count.is_none() && class_count > 0 {
            context.note(Finding::ClassesNumbered);
        }
        let names = self.general.clone().unwrap_or_else(|| vec![None; class_count]);
        let mut known = HashSet::new();
        if let Some(shared) = names.iter().flatten().find(|name| !known.insert(*name)) {
            context.note(Finding::SharedClassName { name: crate::error::quoted(shared) });
        }
        let named = names.iter().enumerate().map(|(number, name)| name.clone().unwrap_or_else(|| numbered(number)));
        (1..).zip(named).collect()
    }
}
