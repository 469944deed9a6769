//! Photos that are labelled as wholes: a folder a class, or PASCAL VOC's lists of each class.

use crate::error::{At, ensure, quoted};
use crate::{Result, images, text};
use polycone_learn::{Labels, Monitor, Remedy};
use polycone_vision::{Image, ImageSource};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const SPLITS: [&str; 6] = ["train", "trainval", "val", "valid", "validation", "test"];

/// What the photos of an [`Album`] show.
#[derive(Clone, Debug)]
pub enum AlbumLabels {
    /// One class a photo.
    Single(Labels),
    /// The classes, and for each of them whether each photo has it; `None` where that is marked as difficult or not
    /// stated.
    Several(Vec<String>, Vec<Vec<Option<bool>>>),
}

/// Image files with their classes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Album {
    /// The images.
    pub files: Vec<PathBuf>,
    /// Their classes.
    pub labels: AlbumLabels,
}

fn last_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Album {
    /// Opens a folder with a folder for each class, a folder of one class's photos, or a VOC folder. `split` names a
    /// folder inside it, or VOC's lists.
    pub fn open(folder: impl AsRef<Path>, split: Option<&str>, monitor: Monitor<'_>) -> Result<Self> {
        let given = folder.as_ref();
        let lists = folder.as_ref().join("ImageSets/Main");
        if lists.is_dir() {
            return Self::voc(given, &lists, split.unwrap_or("trainval"), monitor);
        }
        let folder = split.map_or(given.into(), |split| given.join(split));
        let at = At::file(&folder);
        ensure!(folder.is_dir(), at, "there is no such folder");
        let class = |file: &PathBuf| {
            let top_folder = file.strip_prefix(&folder).ok()?.parent()?.iter().next()?;
            Some(top_folder.to_string_lossy().to_string())
        };
        let (files, loose): (Vec<PathBuf>, Vec<PathBuf>) =
            images::list(&folder)?.into_iter().partition(|file| class(file).is_some());
        if files.is_empty() {
            ensure!(!loose.is_empty(), at, "it holds no images");
            let name = last_name(&given.canonicalize().map_err(|cause| at.io(cause))?);
            return Ok(Self { labels: AlbumLabels::Single(loose.iter().map(|_| &name).collect()), files: loose });
        }
        ensure!(
            loose.is_empty(),
            at,
            "{} lies outside the class folders; move it into one",
            loose.first().map_or(String::new(), |file| quoted(&last_name(file)))
        );
        let labels: Labels = files.iter().filter_map(class).collect();
        let are_splits = labels.classes().iter().all(|name| SPLITS.contains(&&name.to_lowercase()[..]));
        if are_splits {
            let cause = format!("its folders {:?} are splits, not classes", labels.classes());
            return Err(at.error_with_remedy(cause, Remedy::ChooseSplit));
        }
        Ok(Self { files, labels: AlbumLabels::Single(labels) })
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
        for list in images::files_under(lists)? {
            let Some(class) = last_name(&list).strip_suffix(&format!("_{split}.txt")).map(String::from) else {
                continue;
            };
            let mut column = HashMap::new();
            for (number, line) in text::lines(&text::read(&list, monitor)?) {
                let at = At::line(&list, number);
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
        Ok(Self { files, labels: AlbumLabels::Several(classes, truth) })
    }

    /// Keeps these classes alone, or all if there are none. With one class a photo, the other classes' photos go.
    pub fn select_classes(&mut self, wanted: &[String]) -> Result<()> {
        let known = match &self.labels {
            AlbumLabels::Single(labels) => labels.classes(),
            AlbumLabels::Several(classes, _) => classes,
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
            AlbumLabels::Single(labels) => {
                let picks: Vec<usize> = (0..self.files.len()).filter(|&k| keep(labels.get(k))).collect();
                self.files = polycone_learn::rows::gather(&self.files, &picks);
                *labels = labels.select(&picks);
            }
            AlbumLabels::Several(classes, truth) => {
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
