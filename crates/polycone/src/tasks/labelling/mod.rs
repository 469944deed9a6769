//! Labelling a folder of photos, while a detector learns from the finished ones and suggests boxes for the rest.

mod assistance;
mod facts;
mod label_store;
mod labelled_box;
mod learner;
mod learner_state;
mod opening;
mod outliner;
mod photos;
mod review;
mod side_files;

pub use facts::{Dispute, Edit, Exported, PhotoEntry, PhotoState, Prompt, Sheet, Status};
pub use labelled_box::LabelledBox;
pub use opening::Label;
pub use polycone_io::annotations::own::Session;
pub use polycone_vision::active_learning::DisputeKind;

use super::error::Result;
use crate::Monitor;
use crate::io::{BoxFormat, Model};
use crate::vision::Rect;
use facts::ClassCount;
use label_store::{Freshness, LabelStore, SAME_OBJECT_IOU, as_edit};
use learner::Learner;
use photos::Photos;
use polycone_io::At;
use polycone_io::annotations::DatasetOptions;
use polycone_io::annotations::own::{FolderState, Lock, Record, with_notes};
use polycone_io::images::OUTPUT_FOLDER;
use polycone_learn::require;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

const MODEL_STEM: &str = "detector";
const MODEL_ENDING: &str = ".polycone";
/// The page shows no more notes than this.
const MAX_NOTES: usize = 50;

/// A folder that is being labelled. [`Label::open`] makes one, and the model learns until it is dropped.
///
/// Photos go by their positions in [`Labelling::photos`]. Every change is on disk when its call returns, and no call
/// waits for training unless it says so. Any number of threads and of programs may label one folder, and what
/// happens to its photos and annotation files meanwhile is taken in.
pub struct Labelling {
    store: Mutex<LabelStore>,
    /// Rises whenever the folder's state changes.
    version: AtomicU64,
    /// Whether no finished photo had a box when it was opened.
    was_unlabelled: bool,
    learner: Arc<Learner>,
    workers: Vec<JoinHandle<()>>,
    /// For suggestions and outlines that are asked for, which must not queue behind training.
    pool: rayon::ThreadPool,
}

impl Drop for Labelling {
    fn drop(&mut self) {
        self.learner.stop();
        self.workers.drain(..).for_each(|worker| drop(worker.join()));
    }
}

/// A number that changes with any of the `counts`, and that JavaScript holds exactly.
fn version_of(counts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    counts.hash(&mut hasher);
    hasher.finish() >> (u64::BITS - f64::MANTISSA_DIGITS)
}

/// Whether the user has yet to deal with a suggestion.
fn is_open(suggested: Rect, record: &Record) -> bool {
    let mut settled = record.objects.iter().map(|object| object.rect).chain(record.dropped.iter().copied());
    settled.all(|rect| rect.iou(suggested) <= SAME_OBJECT_IOU)
}

impl Labelling {
    /// The folder's absolute path.
    pub fn folder(&self) -> &Path {
        &self.photo_files().folder
    }

    fn photo_files(&self) -> &Photos {
        &self.learner.photos
    }

    /// Runs `work` on the label store, and gives the folder's state after it. The learner is told if that has changed.
    fn with_store<T>(&self, work: impl FnOnce(&mut LabelStore) -> Result<T>) -> Result<Arc<FolderState>> {
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let before = store.folder.state();
        let outcome = work(&mut store);
        let state = store.folder.state();
        if !Arc::ptr_eq(&before, &state) {
            self.learner.update(&state);
            self.version.fetch_add(1, Ordering::SeqCst);
        }
        outcome.map(|_| state)
    }

    /// The folder as it is on disk.
    fn state(&self, freshness: Freshness) -> Result<Arc<FolderState>> {
        self.with_store(|store| store.catch_up(freshness))
    }

    /// The folder as it was when it was last read, for calls that come many times a second.
    fn known_state(&self) -> Arc<FolderState> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner).folder.state()
    }

    /// Where the work stands.
    pub fn status(&self) -> Result<Status> {
        let state = self.state(Freshness::Recent)?;
        let mut boxes = HashMap::<&str, usize>::new();
        for object in state.labels.records.values().flat_map(|record| &record.objects) {
            *boxes.entry(object.class()).or_default() += 1;
        }
        let count = |name: &str| ClassCount { name: name.into(), boxes: boxes.get(name).copied().unwrap_or(0) };
        let keeps_outlines = self.keeps_outlines(&state);
        let colours =
            polycone_vision::draw::class_colours(state.labels.classes.iter().map(|class| class.name.as_str()));
        let learner = self.learner.state();
        Ok(Status {
            version: version_of((
                self.version.load(Ordering::SeqCst),
                learner.version,
                self.photo_files().broken_count(),
            )),
            folder: self.folder().file_name().unwrap_or_default().to_string_lossy().into(),
            photos: state.photos().len(),
            finished: state.finished().count(),
            classes: state.labels.classes.iter().map(|class| count(&class.name)).collect(),
            colours: colours.into_iter().map(|(name, colour)| (name.into(), colour)).collect(),
            renames: state.labels.renames.clone(),
            learner: learner.learning.clone(),
            outlines: self.learner.outliner.status(keeps_outlines),
            notes: state.notes.iter().take(MAX_NOTES).cloned().collect(),
        })
    }

    /// Every photo, in order of name. Those that have come since the folder was opened follow the others.
    pub fn photos(&self) -> Result<Vec<PhotoEntry>> {
        let folder = self.state(Freshness::Recent)?;
        let suggestions = self.learner.state().suggestions.clone();
        let blank = Arc::default();
        let entry = |photo: usize| {
            let slot = self.photo_files().slot(photo);
            let name = &slot.file.name;
            let record = folder.labels.records.get(name).unwrap_or(&blank);
            let is_finished = folder.is_finished(name);
            let mut classes: BTreeSet<&str> = record.objects.iter().map(|object| object.class()).collect();
            if let Some((_, suggestions)) = suggestions.get(&photo).filter(|_| classes.is_empty() && !is_finished) {
                let open = suggestions.boxes().iter().filter(|found| is_open(found.rect, record));
                classes.extend(open.map(|found| found.label.as_str()));
            }
            let state = match (is_finished, record.objects.is_empty()) {
                (true, true) => PhotoState::Empty,
                (true, false) => PhotoState::Done,
                _ if slot.is_missing => PhotoState::Missing,
                _ if slot.problem().is_some() => PhotoState::Broken,
                (false, false) => PhotoState::Started,
                (false, true) if classes.is_empty() => PhotoState::Unlabelled,
                (false, true) => PhotoState::Suggested,
            };
            let classes = classes.into_iter().map(String::from).collect();
            PhotoEntry { name: name.clone(), state, classes, split: folder.split(name), version: slot.version }
        };
        Ok((0..self.photo_files().len()).map(entry).collect())
    }

    /// Some unfinished photos in the order to label them: those that would teach the model most, in turn with typical ones.
    pub fn queue(&self) -> Result<Vec<usize>> {
        self.state(Freshness::Recent)?;
        Ok(self.learner.state().queue(self.photo_files()))
    }

    /// A photo's labels.
    pub fn sheet(&self, photo: usize) -> Result<Sheet> {
        let state = self.state(Freshness::Labels)?;
        self.photo_files().check(photo)?;
        Ok(self.sheet_in(&state, photo))
    }

    fn sheet_in(&self, state: &FolderState, photo: usize) -> Sheet {
        let size = self.photo_files().size(photo).unwrap_or_default();
        let slot = self.photo_files().slot(photo);
        let name = slot.file.name.clone();
        let labels = as_edit(state, &slot.file);
        let problem = slot.problem().map(String::from);
        Sheet { size, problem, split: state.split(&name), renames: state.labels.renames.clone(), labels, name }
    }

    /// Replaces a photo's labels, and gives them with their new revision. A class that is new is added.
    pub fn edit(&self, photo: usize, edit: Edit) -> Result<Sheet> {
        self.photo_files().check(photo)?;
        self.photo_files().size(photo)?;
        let state = self.with_store(|store| store.edit(&self.photo_files().name(photo), edit))?;
        Ok(self.sheet_in(&state, photo))
    }

    /// A photo as a JPEG file, which a viewer shows upright.
    pub fn jpeg(&self, photo: usize) -> Result<Vec<u8>> {
        self.photo_files().check(photo)?;
        Ok(self.photo_files().jpeg(photo)?)
    }

    /// The same, small.
    pub fn thumbnail(&self, photo: usize) -> Result<Vec<u8>> {
        self.photo_files().check(photo)?;
        Ok(self.photo_files().thumbnail(photo)?)
    }

    /// Adds a class, unless there is one of that name.
    pub fn add_class(&self, name: &str) -> Result<()> {
        self.with_store(|store| store.add_class(name)).map(drop)
    }

    /// Renames a class or, if there is one called `to`, merges it into that.
    pub fn rename_class(&self, name: &str, to: &str) -> Result<()> {
        self.with_store(|store| store.rename_class(name, to)).map(drop)
    }

    /// Removes a class that has no boxes.
    pub fn remove_class(&self, name: &str) -> Result<()> {
        self.with_store(|store| store.remove_class(name)).map(drop)
    }

    /// Waits until the model has learned the labels as they now are.
    pub fn wait(&self, monitor: Monitor<'_>) -> Result<()> {
        self.state(Freshness::Exact)?;
        Ok(self.learner.wait(monitor)?)
    }

    /// The first of `STEM`, `STEM-2` and so on, with this `ending`, that the folder of outputs does not have.
    fn new_output(&self, stem: &str, ending: &str) -> Result<PathBuf> {
        let folder = self.folder().join(OUTPUT_FOLDER);
        std::fs::create_dir_all(&folder).map_err(|cause| At::file(&folder).io(cause))?;
        let stems = std::iter::once(stem.to_string()).chain((2..).map(|number| format!("{stem}-{number}")));
        Ok(stems.map(|stem| folder.join(stem + ending)).find(|path| !path.exists()).unwrap_or_default())
    }

    /// [Waits](Self::wait), saves the model to a new file inside the folder, and gives that. If most objects have
    /// outlines, the model first learns masks from them.
    pub fn save_model(&self, monitor: Monitor<'_>) -> Result<PathBuf> {
        self.wait(monitor)?;
        let detector = self.pool.install(|| self.learner.detector(monitor))?;
        // Another server may be choosing a name too.
        let _lock = Lock::on(self.folder())?;
        let path = self.new_output(MODEL_STEM, MODEL_ENDING)?;
        Model::from(detector).save(&path)?;
        Ok(path)
    }

    /// Writes the finished photos and their labels to a new folder inside this one, as converting the folder does.
    pub fn export(&self, to: BoxFormat, monitor: Monitor<'_>) -> Result<Exported> {
        let state = self.state(Freshness::Exact)?;
        require!(state.finished().next().is_some(), Setting, "no photo is finished yet");
        let path = self.new_output(&to.to_string(), "")?;
        let (dataset, notes) = with_notes(monitor, |monitor| -> Result<_> {
            let dataset = DatasetOptions::default().open_finished(self.folder(), &state, monitor.muted())?;
            dataset.write(to, &path, monitor)?;
            Ok(dataset)
        });
        notes.iter().for_each(|note| monitor.note(note));
        let dataset = dataset?;
        let boxes = dataset.photos().iter().map(|photo| photo.objects.len()).sum();
        Ok(Exported { path, photos: dataset.photos().len(), boxes, notes })
    }
}
