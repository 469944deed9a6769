//! Labelling a folder of photos, while a detector learns from the finished ones and suggests boxes for the rest.

mod accuracy;
mod book;
mod facts;
mod learner;
mod model;
mod opening;
mod photos;

pub use facts::{
    Accuracy, Activity, ClassCount, Dispute, DisputeKind, Edit, Exported, LabelledBox, Learning, PhotoEntry,
    PhotoState, Sheet, Status,
};
pub use opening::Label;

use super::error::Result;
use crate::io::{BoxFormat, Model};
use crate::vision::{Detection, Rect};
use crate::{Event, Monitor};
use book::{Book, as_edit};
use learner::Learner;
use photos::Photos;
use polycone_io::At;
use polycone_io::annotations::own::{OwnLabels, Record};
use polycone_io::images::OUTPUT_FOLDER;
use polycone_learn::{refuse, require};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

const MODEL_FILE: &str = "detector.polycone";
/// A suggestion that overlaps a label, or one that was dropped, by more than this is about the same thing.
const SAME_THING: f64 = 0.5;

/// A folder that is being labelled. [`Label::open`] makes one, and the model learns until it is dropped.
///
/// Photos go by their positions in [`Labelling::photos`]. Every change is on disk when its call returns, and no call
/// waits for training unless it says so. Any number of threads and of programs may label one folder.
pub struct Labelling {
    book: Mutex<Book>,
    learner: Arc<Learner>,
    worker: Option<JoinHandle<()>>,
    /// For suggestions that are asked for, which must not queue behind training.
    pool: rayon::ThreadPool,
    notes: Vec<String>,
}

impl Drop for Labelling {
    fn drop(&mut self) {
        self.learner.stop();
        let _ = self.worker.take().map(JoinHandle::join);
    }
}

/// The result of `work`, and its notes as text. They also go on to `monitor`.
fn with_notes<T>(monitor: Monitor<'_>, work: impl FnOnce(Monitor<'_>) -> T) -> (T, Vec<String>) {
    let notes = Mutex::new(Vec::new());
    let keep = |event: Event<'_>| {
        let note = match event {
            Event::Notice(notice) => Some(notice.to_string()),
            Event::Note(text) => Some(text.into()),
            _ => None,
        };
        notes.lock().unwrap_or_else(PoisonError::into_inner).extend(note);
        if monitor.send(event).is_ok() { std::ops::ControlFlow::Continue(()) } else { std::ops::ControlFlow::Break(()) }
    };
    let result = work(monitor.redirected(&keep));
    (result, notes.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// The suggestions that the user has not dealt with.
fn open_suggestions<'a>(all: &'a [Detection], record: &'a Record) -> impl Iterator<Item = &'a Detection> {
    let settled = || record.objects.iter().map(|object| object.rect).chain(record.dropped.iter().copied());
    all.iter().filter(move |found| !record.finished && settled().all(|rect: Rect| rect.iou(found.rect) <= SAME_THING))
}

impl Labelling {
    fn shelf(&self) -> &Photos {
        &self.learner.photos
    }

    /// Runs `work` on the book, and tells the learner if that changed it.
    fn in_book<T>(&self, work: impl FnOnce(&mut Book) -> Result<T>) -> Result<T> {
        let mut book = self.book.lock().unwrap_or_else(PoisonError::into_inner);
        let version = book.version;
        let outcome = work(&mut book);
        if book.version != version {
            self.learner.teach(&book.labels);
        }
        outcome
    }

    /// The labels as they are on disk, and their version.
    fn labels(&self) -> Result<(Arc<OwnLabels>, u64)> {
        self.in_book(|book| book.catch_up().map(|()| (Arc::clone(&book.labels), book.version)))
    }

    fn record(&self, photo: usize) -> Result<Arc<Record>> {
        self.shelf().check(photo)?;
        Ok(self.labels()?.0.records.get(self.shelf().name(photo)).cloned().unwrap_or_default())
    }

    /// Where the work stands.
    pub fn status(&self) -> Result<Status> {
        let (labels, version) = self.labels()?;
        let photos = self.shelf();
        let mut boxes = HashMap::<&str, usize>::new();
        for object in labels.records.values().flat_map(|record| &record.objects) {
            *boxes.entry(object.class()).or_default() += 1;
        }
        let count =
            |name: &String| ClassCount { name: name.clone(), boxes: boxes.get(&name[..]).copied().unwrap_or(0) };
        let state = self.learner.state();
        Ok(Status {
            version: version + state.version + photos.broken_count() as u64,
            folder: photos.folder.file_name().unwrap_or_default().to_string_lossy().into(),
            photos: photos.len(),
            finished: labels.records.iter().filter(|(name, own)| own.finished && photos.is_usable(name)).count(),
            classes: labels.classes.iter().map(count).collect(),
            learner: state.learning.clone(),
            notes: self.notes.clone(),
        })
    }

    /// Every photo, in order of name.
    pub fn photos(&self) -> Result<Vec<PhotoEntry>> {
        let (labels, _) = self.labels()?;
        let advice = self.learner.state().advice.clone();
        let blank = Arc::default();
        let entry = |photo: usize| {
            let name = self.shelf().name(photo);
            let record = labels.records.get(name).unwrap_or(&blank);
            let offered = advice.get(&photo).map_or(&[][..], |(_, advice)| &advice.suggestions);
            let mut classes: BTreeSet<&str> = record.objects.iter().map(|object| object.class()).collect();
            if classes.is_empty() {
                classes.extend(open_suggestions(offered, record).map(|found| found.label.as_str()));
            }
            let state = match (record.finished, record.objects.is_empty()) {
                _ if self.shelf().problem(photo).is_some() => PhotoState::Broken,
                (true, true) => PhotoState::Empty,
                (true, false) => PhotoState::Done,
                (false, false) => PhotoState::Started,
                (false, true) if classes.is_empty() => PhotoState::Unlabelled,
                (false, true) => PhotoState::Suggested,
            };
            PhotoEntry { name: name.into(), state, classes: classes.into_iter().map(String::from).collect() }
        };
        Ok((0..self.shelf().len()).map(entry).collect())
    }

    /// Some unfinished photos, with those that would teach the model most first.
    pub fn queue(&self) -> Result<Vec<usize>> {
        self.labels()?;
        Ok(self.learner.state().candidates(self.shelf()))
    }

    /// A photo's labels.
    pub fn sheet(&self, photo: usize) -> Result<Sheet> {
        let record = self.record(photo)?;
        let size = self.shelf().size(photo).unwrap_or_default();
        let problem = self.shelf().problem(photo).map(String::from);
        Ok(Sheet { name: self.shelf().name(photo).into(), size, problem, labels: as_edit(&record) })
    }

    /// Replaces a photo's labels, and gives them with their new revision. A class that is new is added.
    pub fn edit(&self, photo: usize, edit: Edit) -> Result<Sheet> {
        self.shelf().check(photo)?;
        let name = self.shelf().name(photo);
        let record = self.in_book(|book| {
            book.edit(self.shelf(), photo, edit)?;
            Ok(Arc::clone(&book.labels.records[name]))
        })?;
        Ok(Sheet { name: name.into(), size: record.size, problem: None, labels: as_edit(&record) })
    }

    /// What the latest model would add to an unfinished photo. None of it is a label until an edit makes it one.
    pub fn suggestions(&self, photo: usize) -> Result<Vec<LabelledBox>> {
        let record = self.record(photo)?;
        if record.finished {
            return Ok(Vec::new());
        }
        let advice = self.pool.install(|| self.learner.advise(photo, Monitor::default()))?;
        let offered = advice.as_ref().map_or(&[][..], |advice| &advice.suggestions);
        Ok(open_suggestions(offered, &record).map(LabelledBox::of_detection).collect())
    }

    /// The labels that the model disputes most.
    pub fn disputes(&self) -> Result<Vec<Dispute>> {
        let (labels, _) = self.labels()?;
        let model = self.learner.state().model.clone();
        let is_current =
            |(photo, record): &model::Finished| labels.records.get(self.shelf().name(*photo)) == Some(record);
        Ok(model.map(|model| model.disputes(self.shelf(), is_current)).unwrap_or_default())
    }

    /// A photo as a JPEG file, which a viewer shows upright.
    pub fn jpeg(&self, photo: usize) -> Result<Vec<u8>> {
        self.shelf().check(photo)?;
        Ok(self.shelf().jpeg(photo)?)
    }

    /// The same, small.
    pub fn thumbnail(&self, photo: usize) -> Result<Vec<u8>> {
        self.shelf().check(photo)?;
        Ok(self.shelf().thumbnail(photo)?)
    }

    /// Adds a class, unless there is one of that name.
    pub fn add_class(&self, name: &str) -> Result<()> {
        self.in_book(|book| book.add_class(self.shelf(), name))
    }

    /// Renames a class or, if there is one called `to`, merges it into that.
    pub fn rename_class(&self, name: &str, to: &str) -> Result<()> {
        self.in_book(|book| book.rename_class(self.shelf(), name, to))
    }

    /// Removes a class that has no boxes.
    pub fn remove_class(&self, name: &str) -> Result<()> {
        self.in_book(|book| book.remove_class(self.shelf(), name))
    }

    /// Waits until the model has learned the labels as they now are.
    pub fn wait(&self, monitor: Monitor<'_>) -> Result<()> {
        self.labels()?;
        Ok(self.learner.wait(monitor)?)
    }

    fn output_folder(&self) -> Result<PathBuf> {
        let folder = self.shelf().folder.join(OUTPUT_FOLDER);
        std::fs::create_dir_all(&folder).map_err(|cause| At::file(&folder).io(cause))?;
        Ok(folder)
    }

    /// [Waits](Self::wait), saves the model inside the folder, and gives its file.
    pub fn save_model(&self, monitor: Monitor<'_>) -> Result<PathBuf> {
        self.wait(monitor)?;
        let Some(model) = self.learner.state().model.clone() else {
            refuse!(Setting, "there is no model yet; finish a few photos first");
        };
        let path = self.output_folder()?.join(MODEL_FILE);
        Model::from(model.detector()).save(&path)?;
        Ok(path)
    }

    /// Writes the finished photos and their labels to a new folder inside this one.
    pub fn export(&self, to: BoxFormat, monitor: Monitor<'_>) -> Result<Exported> {
        let shelf = self.shelf();
        let is_usable = |name: &str| shelf.position(name).is_some_and(|photo| shelf.is_inside(photo));
        let dataset = self.labels()?.0.to_dataset(&shelf.folder, is_usable);
        require!(!dataset.photos().is_empty(), Setting, "no photo is finished yet");
        let folder = self.output_folder()?;
        let mut names = std::iter::once(to.to_string()).chain((2..).map(|number| format!("{to}-{number}")));
        let path = names.find_map(|name| Some(folder.join(name)).filter(|path| !path.exists())).unwrap_or_default();
        let (written, notes) = with_notes(monitor, |monitor| dataset.write(to, &path, monitor));
        written?;
        let boxes = dataset.photos().iter().map(|photo| photo.objects.len()).sum();
        Ok(Exported { path, photos: dataset.photos().len(), boxes, notes })
    }
}
