//! What the user has said of a folder's photos.

use polycone_vision::{Object, Rect};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What tells a photo's file from others, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// The file's length.
    pub bytes: u64,
    /// The CRC-32 of the end of a JPEG or a PNG, which a change of its metadata leaves alone, or of all of any other.
    pub crc: u32,
}

/// What has been said of one photo.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The upright photo's width and height.
    pub size: [usize; 2],
    /// Each has a label.
    pub objects: Vec<Object>,
    /// The suggestions that the user has dealt with, and that are not to come again.
    pub dropped: Vec<Rect>,
    /// Whether the user said that every object in the photo has its box.
    pub finished: bool,
    /// The split that an annotation, a list or a folder gave it. It counts once none of them names the photo any more.
    pub split: Option<&'static str>,
    /// When it was last edited, in milliseconds since 1970; 0 if never. Of the records that several files of labels
    /// have for a photo, the one that was edited last counts, and among those the one with the most `renamings`.
    pub edited: u64,
    /// How often a class of its boxes has been renamed.
    pub renamings: u64,
    /// The [digest](Record::digest) of the photo's annotation in another tool's file, when this record was made.
    pub source: Option<u32>,
    /// The fingerprint of the labelled photo.
    pub(super) fingerprint: Option<Fingerprint>,
    /// Whether the photo could not be used when the labels were saved, and so has to be decoded to be trusted.
    pub(super) was_unusable: bool,
}

impl Record {
    /// Whether it only repeats another tool's annotation.
    pub(super) fn is_copy(&self) -> bool {
        self.edited == 0 && self.source.is_some()
    }

    /// A checksum of its boxes and of whether it is finished, which saving and reading it does not change.
    pub fn digest(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for object in &self.objects {
            hasher.update(object.class().as_bytes());
            hasher.update(&[0, object.ignore.into()]);
            let points = object.parts.iter().flat_map(|(_, point)| *point);
            for value in <[f64; 4]>::from(object.rect).into_iter().chain(points) {
                hasher.update(&(value as f32).to_le_bytes());
            }
        }
        hasher.update(&[self.finished.into()]);
        hasher.finalize()
    }

    /// A checksum of its photo's `name` and of its boxes, in which a class counts by its id.
    pub fn checksum(&self, name: &str, id_of: impl Fn(&str) -> i64) -> u32 {
        let with_id = |object: &Object| Object::new(Some(id_of(object.class()).to_string()), object.rect);
        let boxes = Self { objects: self.objects.iter().map(with_id).collect(), ..Self::default() };
        boxes.digest() ^ crc32fast::hash(name.as_bytes())
    }
}

/// A class.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    /// Its category id in COCO, which it keeps for life.
    pub id: i64,
    /// Its name.
    pub name: String,
}

/// The labels of a folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnLabels {
    /// In the order in which they were added.
    pub classes: Vec<Class>,
    /// Each renaming or merging of a class so far, as its old name and its new one.
    pub renames: Vec<[String; 2]>,
    /// By the photos' names.
    pub records: BTreeMap<String, Arc<Record>>,
}

impl OwnLabels {
    /// Whether there is a class of this name.
    pub fn has_class(&self, name: &str) -> bool {
        self.classes.iter().any(|class| class.name == name)
    }

    /// Adds a class, unless there is one of that name. It gets the id that it `wants` if that is free.
    pub fn add_class(&mut self, name: &str, wants: Option<i64>) {
        if self.has_class(name) {
            return;
        }
        let ids = || self.classes.iter().map(|class| class.id);
        let id = wants.filter(|&wanted| ids().all(|id| id != wanted));
        let id = id.unwrap_or_else(|| ids().max().unwrap_or(0).saturating_add(1));
        self.classes.push(Class { id, name: name.into() });
    }

    /// Sets a photo's record, and adds any class that is new in it.
    pub fn insert(&mut self, name: String, record: Arc<Record>) {
        for object in &record.objects {
            self.add_class(object.class(), None);
        }
        self.records.insert(name, record);
    }

    /// Renames a class or, if there is one called `to`, merges it into that.
    pub fn rename_class(&mut self, name: &str, to: &str) {
        if name == to {
            return;
        }
        if self.has_class(to) {
            self.classes.retain(|class| class.name != name);
        }
        self.classes.iter_mut().filter(|class| class.name == name).for_each(|class| class.name = to.into());
        for record in self.records.values_mut().filter(|own| own.objects.iter().any(|own| own.class() == name)) {
            let record = Arc::make_mut(record);
            record.renamings = record.renamings.saturating_add(1);
            record.objects.iter_mut().filter(|own| own.class() == name).for_each(|own| own.label = Some(to.into()));
        }
        self.renames.push([name.into(), to.into()]);
    }

    /// What the class is now called that had this `name` after the first `known` renames.
    pub fn current_name<'a>(&'a self, name: &'a str, known: usize) -> &'a str {
        self.renames.iter().skip(known).fold(name, |name, [old, new]| if name == old { new } else { name })
    }
}
