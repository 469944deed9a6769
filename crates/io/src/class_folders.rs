//! Photos that are labelled as wholes: a folder a class, or PASCAL VOC's lists of each class.

use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Result, images, split_names, text};
use polycone_learn::{Labels, Monitor, Remedy};
use polycone_vision::{Image, ImageSource};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// What the photos of [`ClassFolders`] show.
#[derive(Clone, Debug)]
pub enum PhotoLabels {
    /// One class a photo.
    Single(Labels),
    /// The classes, and for each of them whether each photo has it; `None` where that is marked as difficult or not
    /// stated.
    Several(Vec<String>, Vec<Vec<Option<bool>>>),
}

/// Image files with their classes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClassFolders {
    /// The images.
    pub files: Vec<PathBuf>,
    /// Their classes.
    pub labels: PhotoLabels,
    lists: Vec<PathBuf>,
}

fn last_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The name of the folder directly under `root` that a file is in.
pub(crate) fn top_folder(file: &Path, root: &Path) -> Option<String> {
    Some(file.strip_prefix(root).ok()?.parent()?.iter().next()?.to_string_lossy().into())
}

/// The folders directly under `root` that hold any file.
fn top_folders(root: &Path) -> Result<BTreeSet<String>> {
    Ok(images::files_under(root)?.iter().filter_map(|file| top_folder(file, root)).collect())
}

/// Each split with its folder's name. One alone among other folders is more likely a class, such as `train` beside
/// `bus`.
pub(crate) fn split_folders(root: &Path) -> Vec<(String, String)> {
    let folders = top_folders(root).unwrap_or_default();
    let splits: Vec<_> =
        folders.iter().filter_map(|name| Some((split_names::of_folder(name)?, name.clone()))).collect();
    if splits.len() > 1 || splits.len() == folders.len() { splits } else { Vec::new() }
}

pub(crate) fn folder_of_split(root: &Path, split: &str) -> Result<PathBuf> {
    if root.join(split).is_dir() {
        return Ok(root.join(split));
    }
    let splits = split_folders(root);
    let wanted = split_names::canonical(split);
    match splits.iter().find(|(split, _)| *split == wanted) {
        Some((_, name)) => Ok(root.join(name)),
        None if splits.is_empty() => Err(At::file(&root.join(split)).error("there is no such folder")),
        None => {
            let names: Vec<String> = splits.into_iter().map(|(_, name)| name).collect();
            Err(At::file(root).error(format!("it has no split {}; it has {}", quoted(split), names.join(", "))))
        }
    }
}

/// The one folder that unpacking an archive has put round all the class folders.
fn wrapper(files: &[PathBuf], root: &Path) -> Option<PathBuf> {
    let inner = root.join(top_folder(files.first()?, root)?);
    let classes: Option<BTreeSet<String>> = files.iter().map(|file| top_folder(file, &inner)).collect();
    (classes?.len() > 1).then_some(inner)
}

impl ClassFolders {
    /// Opens a folder with a folder for each class, a folder of one class's photos, or a VOC folder. `split` names a
    /// folder inside it, or VOC's lists.
    pub fn open(folder: impl AsRef<Path>, split: Option<&str>, monitor: Monitor<'_>) -> Result<Self> {
        let given = folder.as_ref();
        let lists = given.join("ImageSets/Main");
        if lists.is_dir() {
            return Self::voc(given, &lists, split.unwrap_or("trainval"), monitor);
        }
        let mut folder = split.map_or(Ok(given.into()), |split| folder_of_split(given, split))?;
        ensure!(folder.is_dir(), At::file(&folder), "there is no such folder");
        let files = images::gather(&folder, monitor)?;
        if files.iter().all(|file| top_folder(file, &folder).is_none()) {
            let name = last_name(&given.canonicalize().map_err(|cause| At::file(given).io(cause))?);
            let labels = PhotoLabels::Single(files.iter().map(|_| &name).collect());
            return Ok(Self { files, labels, lists: Vec::new() });
        }
        if let Some(inner) = wrapper(&files, &folder).filter(|_| split_folders(&folder).is_empty() || split.is_some()) {
            At::file(&inner).note(monitor, Finding::ClassesOneLevelDown);
            folder = inner;
        }
        Self::of_class_folders(files, &folder, monitor)
    }

    /// The splits that a folder's own folders stand for, in their usual spelling: `train`, `val` and `test`.
    pub fn splits(folder: impl AsRef<Path>) -> Vec<String> {
        split_folders(folder.as_ref()).into_iter().map(|(split, _)| split).collect()
    }

    /// The files that it was read from, besides the images.
    pub fn lists(&self) -> &[PathBuf] {
        &self.lists
    }

    fn of_class_folders(files: Vec<PathBuf>, root: &Path, monitor: Monitor<'_>) -> Result<Self> {
        let at = At::file(root);
        let splits: Vec<String> = split_folders(root).into_iter().map(|(_, name)| name).collect();
        if !splits.is_empty() {
            let cause = format!("its folders {splits:?} are splits, not classes");
            return Err(at.error_with_remedy(cause, Remedy::ChooseSplit));
        }
        if let Some(loose) = files.iter().find(|file| top_folder(file, root).is_none()) {
            let name = quoted(&last_name(loose));
            return Err(at.error(format!("{name} lies outside the class folders; move it into one")));
        }
        let labels: Labels = files.iter().filter_map(|file| top_folder(file, root)).collect();
        for name in top_folders(root)?.iter().filter(|name| !labels.classes().contains(name)) {
            At::file(&root.join(name)).note(monitor, Finding::ClassWithoutPhotos);
        }
        let nested: Vec<&PathBuf> = files.iter().filter(|file| file.ancestors().nth(2) != Some(root)).collect();
        if let Some(&first) = nested.first() {
            at.note(monitor, Finding::NestedPhotos { count: nested.len(), first: first.clone() });
        }
        Ok(Self { files, labels: PhotoLabels::Single(labels), lists: Vec::new() })
    }

    /// Each line of `CLASS_SPLIT.txt` is an image's name and 1, −1, or 0 for difficult.
    fn voc(folder: &Path, lists: &Path, split: &str, monitor: Monitor<'_>) -> Result<Self> {
        let stem = |file: &PathBuf| file.file_stem().unwrap_or_default().to_string_lossy().to_string();
        let pictures: HashMap<String, PathBuf> =
            images::list(folder.join("JPEGImages"))?.into_iter().map(|file| (stem(&file), file)).collect();
        let mut files = Vec::new();
        let mut places = HashMap::new();
        let mut classes = Vec::new();
        let mut truth = Vec::new();
        let all_lists = images::files_under(lists)?;
        for list in &all_lists {
            let Some(class) = last_name(list).strip_suffix(&format!("_{split}.txt")).map(String::from) else {
                continue;
            };
            let mut column = HashMap::new();
            for (number, line) in text::lines(&text::read(list, monitor)?) {
                let at = At::line(list, number);
                let (name, mark) = line.rsplit_once([' ', '\t']).unwrap_or((line, ""));
                let has = match mark {
                    "1" | "+1" => Some(true),
                    "-1" => Some(false),
                    "0" => None,
                    _ => return Err(at.error(format!("{} is not a name and 1, -1 or 0", quoted(line)))),
                };
                let file = pictures
                    .get(name.trim())
                    .ok_or_else(|| at.error(format!("JPEGImages has no image {}", quoted(name.trim()))))?;
                let place = *places.entry(file).or_insert_with(|| {
                    files.push(file.clone());
                    files.len() - 1
                });
                ensure!(
                    column.insert(place, has).is_none_or(|before| before == has),
                    at,
                    "{} was listed before with another mark",
                    quoted(name.trim())
                );
            }
            classes.push(class);
            truth.push(column);
        }
        if files.is_empty() {
            let cause = format!("it has no class lists named CLASS_{split}.txt");
            return Err(At::file(lists).error_with_remedy(cause, Remedy::ChooseSplit));
        }
        let truth =
            truth.iter().map(|column| (0..files.len()).map(|k| column.get(&k).copied().flatten()).collect()).collect();
        Ok(Self { files, labels: PhotoLabels::Several(classes, truth), lists: all_lists })
    }

    /// Keeps these classes alone, or all if there are none. With one class a photo, the other classes' photos go.
    pub fn select_classes(&mut self, wanted: &[String]) -> Result<()> {
        let known = match &self.labels {
            PhotoLabels::Single(labels) => labels.classes(),
            PhotoLabels::Several(classes, _) => classes,
        };
        for class in wanted {
            polycone_learn::require!(
                known.contains(class),
                Setting,
                "the photos have no class {class:?}; they have {known:?}"
            );
        }
        let keep = |class: &str| wanted.is_empty() || wanted.iter().any(|name| name == class);
        match &mut self.labels {
            PhotoLabels::Single(labels) => {
                let picks: Vec<usize> = (0..self.files.len()).filter(|&k| keep(labels.get(k))).collect();
                self.files = polycone_learn::rows::gather(&self.files, &picks);
                *labels = labels.select(&picks);
            }
            PhotoLabels::Several(classes, truth) => {
                (*classes, *truth) = classes.drain(..).zip(truth.drain(..)).filter(|(class, _)| keep(class)).unzip()
            }
        }
        Ok(())
    }
}

/// Image files as a source of pixels.
pub struct Files<'a>(pub &'a [PathBuf]);

impl ImageSource for Files<'_> {
    fn image(&self, index: usize) -> polycone_learn::Result<Image> {
        Ok(images::read(&self.0[index])?)
    }
}
