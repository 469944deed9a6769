//! The labels, in step with their file. A change is on disk before it is anywhere else.

use super::facts::{Edit, LabelledBox};
use super::photos::Photos;
use crate::Monitor;
use crate::tasks::error::{Error, Result};
use polycone_io::annotations::own::{LabelFile, OwnLabels, Record, import};
use polycone_learn::require;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

const MOST_NAME_CHARACTERS: usize = 200;
/// No photo has a side of more pixels.
const FARTHEST: f64 = 1e6;

pub struct Book {
    file: LabelFile,
    pub labels: Arc<OwnLabels>,
    /// Rises with every change.
    pub version: u64,
}

/// A record as an edit starts from it.
pub fn as_edit(record: &Record) -> Edit {
    let mut edit = Edit {
        revision: String::new(),
        boxes: record.objects.iter().map(LabelledBox::of_object).collect(),
        dropped: record.dropped.iter().map(|&rect| rect.into()).collect(),
        finished: record.finished,
    };
    let mut hasher = DefaultHasher::new();
    format!("{edit:?}").hash(&mut hasher);
    edit.revision = format!("{:016x}", hasher.finish());
    edit
}

fn check_name(name: &str) -> Result<()> {
    let fits = !name.trim().is_empty() && name.chars().count() <= MOST_NAME_CHARACTERS;
    require!(fits, Setting, "a class's name must have from 1 to {MOST_NAME_CHARACTERS} characters");
    Ok(())
}

fn check_known(labels: &OwnLabels, name: &str) -> Result<()> {
    require!(labels.classes.iter().any(|class| class == name), Setting, "there is no class {name:?}");
    Ok(())
}

impl Book {
    /// The folder's own labels and, for photos that those do not mention, any that other tools left among its `files`.
    pub fn open(photos: &Photos, files: Vec<PathBuf>, monitor: Monitor<'_>) -> Result<Self> {
        let mut file = LabelFile::of(&photos.folder);
        let labels = match file.read_if_changed()? {
            None => import(&photos.folder, files, |_| false, monitor)?,
            Some(mut own) => {
                match import(&photos.folder, files, |name| own.records.contains_key(name), monitor) {
                    Ok(others) => others.records.into_iter().for_each(|(name, record)| own.insert(name, record)),
                    Err(error) => monitor.note(error.to_string()),
                }
                own
            }
        };
        Ok(Self { file, labels: Arc::new(labels), version: 0 })
    }

    /// Takes in what another program has saved.
    pub fn catch_up(&mut self) -> Result<()> {
        if let Some(labels) = self.file.read_if_changed()? {
            self.labels = Arc::new(labels);
            self.version += 1;
        }
        Ok(())
    }

    fn change(&mut self, photos: &Photos, change: impl FnOnce(&mut OwnLabels) -> Result<()>) -> Result<()> {
        let _lock = self.file.lock()?;
        self.catch_up()?;
        let mut labels = OwnLabels::clone(&self.labels);
        change(&mut labels)?;
        self.file.write(&labels, |name| photos.is_usable(name))?;
        self.labels = Arc::new(labels);
        self.version += 1;
        Ok(())
    }

    pub fn edit(&mut self, photos: &Photos, photo: usize, edit: Edit) -> Result<()> {
        let name = photos.name(photo);
        let size = photos.size(photo)?;
        let Edit { revision, boxes, dropped, finished } = edit;
        for rect @ [_, _, width, height] in boxes.iter().map(|own| own.rect).chain(dropped.iter().copied()) {
            let is_box = rect.iter().all(|value| value.abs() <= FARTHEST) && width >= 0.0 && height >= 0.0;
            require!(is_box, Setting, "{name}: {rect:?} is not a box");
        }
        let is_empty = |own: &LabelledBox| own.rect[2] == 0.0 || own.rect[3] == 0.0;
        require!(!boxes.iter().any(is_empty), Setting, "{name}: a box has no area");
        let are_parts_finite = boxes.iter().flat_map(|own| &own.parts).flat_map(|part| part.1).all(f64::is_finite);
        require!(are_parts_finite, Setting, "{name}: a landmark's place is not finite");

        self.change(photos, |labels| {
            let old = labels.records.get(name).cloned().unwrap_or_default();
            for new_class in boxes.iter().filter(|own| !labels.classes.contains(&own.label)) {
                check_name(&new_class.label)?;
            }
            let record = Record {
                size,
                objects: boxes.into_iter().map(LabelledBox::into_object).collect(),
                dropped: dropped.into_iter().filter(|_| !finished).map(Into::into).collect(),
                finished,
                split: old.split,
            };
            // An edit whose answer was lost may come again, and then changes nothing.
            if ![&revision, &as_edit(&record).revision].contains(&&as_edit(&old).revision) {
                return Err(Error::EditConflict { name: name.into() });
            }
            labels.insert(name.into(), Arc::new(record));
            Ok(())
        })
    }

    pub fn add_class(&mut self, photos: &Photos, name: &str) -> Result<()> {
        check_name(name)?;
        self.change(photos, |labels| {
            if !labels.classes.iter().any(|class| class == name) {
                labels.classes.push(name.into());
            }
            Ok(())
        })
    }

    pub fn rename_class(&mut self, photos: &Photos, name: &str, to: &str) -> Result<()> {
        check_name(to)?;
        self.change(photos, |labels| {
            check_known(labels, name)?;
            if name != to && labels.classes.iter().any(|class| class == to) {
                labels.classes.retain(|class| class != name);
            }
            labels.classes.iter_mut().filter(|class| *class == name).for_each(|class| *class = to.into());
            for record in labels.records.values_mut().filter(|own| own.objects.iter().any(|own| own.class() == name)) {
                let objects = Arc::make_mut(record).objects.iter_mut().filter(|object| object.class() == name);
                objects.for_each(|object| object.label = Some(to.into()));
            }
            Ok(())
        })
    }

    pub fn remove_class(&mut self, photos: &Photos, name: &str) -> Result<()> {
        self.change(photos, |labels| {
            check_known(labels, name)?;
            let is_used = labels.records.values().flat_map(|own| &own.objects).any(|object| object.class() == name);
            require!(!is_used, Setting, "the class {name:?} has boxes; merge it into another");
            labels.classes.retain(|class| class != name);
            Ok(())
        })
    }
}
