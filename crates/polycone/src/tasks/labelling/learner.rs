//! Learning in the background: training whenever the finished photos change, and looking ahead between times.

use super::curve_file;
use super::facts::{Activity, Learning};
use super::photos::Photos;
use crate::tasks::model::embedder::DEFAULT_NETWORK;
use crate::vision::{DetectorParams, Photo};
use crate::{Event, Monitor, Result, io};
use polycone_io::annotations::own::{FolderState, Record};
use polycone_vision::active_learning::{Accuracy, Pool, Suggester, Suggestions};
use polycone_vision::detect::quick::QuickTrainer;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Training starts once this many finished photos have boxes.
const MIN_PHOTOS_WITH_BOXES: usize = 2;
/// After a round, this many of the best candidates get their suggestions even if there are new labels to learn.
const MIN_LOOK_AHEAD: usize = 4;
/// How often a wait for training asks whether it is cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long the worker sleeps when it has nothing to do and nothing wakes it.
const IDLE_INTERVAL: Duration = Duration::from_millis(500);

/// A finished photo's position, and its labels.
pub type Finished = (usize, Arc<Record>);

/// The model of one round, and the photos that it was given.
pub struct Model {
    pub suggester: Suggester,
    pub finished: Vec<Finished>,
}

#[derive(Default)]
pub struct State {
    pub learning: Learning,
    pub model: Option<Arc<Model>>,
    /// By the photo's position, with the round that it is from.
    pub suggestions: HashMap<usize, (u64, Arc<Suggestions>)>,
    /// Rises when the suggestions change.
    pub version: u64,
    finished: Vec<Finished>,
    /// Whether the finished photos have changed since training last started.
    needs_training: bool,
    pool: Pool,
    classes: Vec<String>,
    /// How often a class has been renamed: so far, and when the model started to learn.
    renames: usize,
    model_renames: usize,
}

impl State {
    /// The unfinished photos that the next one is chosen among, the most useful first.
    pub fn candidates(&self, photos: &Photos) -> Vec<usize> {
        let finished: HashSet<usize> = self.finished.iter().map(|&(photo, _)| photo).collect();
        let is_open = |photo: usize| !finished.contains(&photo) && !photos.has_problem(photo);
        let uncertainty = |photo: usize| self.suggestions.get(&photo).map(|(_, suggestions)| suggestions.uncertainty);
        self.pool.candidates(is_open, uncertainty)
    }

    fn has_suggestions(&self, photo: usize) -> bool {
        self.suggestions.get(&photo).is_some_and(|&(round, _)| round == self.learning.round)
    }

    /// A model whose class has been renamed would suggest it back.
    fn drop_outdated_model(&mut self) {
        let is_known = |name: &str| self.classes.iter().any(|class| class == name);
        self.model.take_if(|model| self.model_renames != self.renames || !model.suggester.classes().all(is_known));
        if self.model.is_none() {
            self.suggestions.clear();
        }
        self.learning.has_model = self.model.is_some();
    }

    fn is_settled(&self) -> bool {
        !self.needs_training && !matches!(self.learning.activity, Activity::Preparing | Activity::Training)
    }
}

pub struct Learner {
    pub photos: Photos,
    state: Mutex<State>,
    changed: Condvar,
    is_stopped: AtomicBool,
}

impl Learner {
    pub fn new(photos: Photos) -> Self {
        let mut state = State { needs_training: true, ..State::default() };
        state.learning.accuracy = curve_file::load(&photos.folder);
        Self { photos, state: Mutex::new(state), changed: Condvar::new(), is_stopped: AtomicBool::new(false) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells it the photos and the labels as they now are.
    pub fn update(&self, folder: &FolderState) {
        let changed = self.photos.follow(folder);
        let finished = folder.finished();
        let finished = finished.filter_map(|(name, record)| Some((self.photos.position(name)?, Arc::clone(record))));
        let finished: Vec<Finished> = finished.collect();
        let mut state = self.state();
        state.pool.grow_to(self.photos.len());
        for photo in changed {
            state.suggestions.remove(&photo);
        }
        let renames = folder.labels.renames.len();
        state.needs_training |= finished != state.finished || renames != state.renames;
        state.finished = finished;
        state.renames = renames;
        state.classes = folder.labels.classes.iter().map(|class| class.name.clone()).collect();
        state.drop_outdated_model();
        self.changed.notify_all();
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.changed.notify_all();
    }

    /// Returns once it has learned the labels as they now are, or cannot.
    pub fn wait(&self, monitor: Monitor<'_>) -> Result<()> {
        while !self.state().is_settled() {
            monitor.check()?;
            drop(self.changed.wait_timeout(self.state(), POLL_INTERVAL));
        }
        Ok(())
    }

    /// The current model's suggestions, which are worked out now unless they have been. `None` without a model.
    pub fn suggest(&self, photo: usize, monitor: Monitor<'_>) -> Result<Option<Arc<Suggestions>>> {
        let state = self.state();
        let Some(model) = state.model.clone().filter(|_| !state.has_suggestions(photo)) else {
            return Ok(state.suggestions.get(&photo).map(|(_, suggestions)| Arc::clone(suggestions)));
        };
        let round = state.learning.round;
        drop(state);
        let version = self.photos.slot(photo).version;
        let size = self.photos.size(photo)?;
        let copy = self.photos.copy(photo, model.suggester.copy_size(size))?;
        let suggestions = Arc::new(model.suggester.suggest(&copy, size, monitor)?);
        let mut state = self.state();
        let is_same_photo = self.photos.slot(photo).version == version;
        if is_same_photo && state.model.as_ref().is_some_and(|current| Arc::ptr_eq(current, &model)) {
            state.suggestions.insert(photo, (round, Arc::clone(&suggestions)));
            state.version += 1;
        }
        Ok(Some(suggestions))
    }

    /// Works until it is stopped, with the features or the backbone of `params`.
    pub fn run(&self, params: DetectorParams) {
        let watch = |event: Event<'_>| {
            if let Event::Progress { stage: crate::Stage::Downloading { .. }, done, total, .. } = event {
                self.state().learning.detail = Some(format!("Fetching the network, once: {done} of {total} MB"));
            }
            if self.is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let monitor = Monitor::new(&watch);
        let trainer = self.trainer(params, monitor);
        while monitor.check().is_ok() {
            let mut state = self.state();
            if std::mem::take(&mut state.needs_training) {
                state.learning.activity = Activity::Training;
                let finished = state.finished.clone();
                let renames = state.renames;
                drop(state);
                self.learn(&trainer, finished, renames, monitor);
                self.look_ahead(MIN_LOOK_AHEAD, monitor);
                continue;
            }
            drop(state);
            if !self.look_ahead(rayon::current_num_threads(), monitor) {
                let is_idle = |state: &mut State| !state.needs_training && !self.is_stopped.load(Ordering::Relaxed);
                drop(self.changed.wait_timeout_while(self.state(), IDLE_INTERVAL, is_idle));
            }
        }
    }

    fn trainer(&self, params: DetectorParams, monitor: Monitor<'_>) -> QuickTrainer {
        if params.features.is_some() {
            return QuickTrainer::of_templates(params.features);
        }
        let backbone = params.backbone.map_or_else(|| io::open_backbone(DEFAULT_NETWORK), Ok);
        let trainer = backbone.map_err(Into::into).and_then(|backbone| QuickTrainer::on_network(backbone, monitor));
        trainer.unwrap_or_else(|cause| {
            self.state().learning.no_network = Some(cause.to_string());
            QuickTrainer::of_templates(None)
        })
    }

    fn learn(&self, trainer: &QuickTrainer, mut finished: Vec<Finished>, renames: usize, monitor: Monitor<'_>) {
        finished.retain(|&(photo, _)| !self.photos.has_problem(photo));
        let with_boxes =
            finished.iter().filter(|(_, record)| record.objects.iter().any(|object| !object.ignore)).count();
        let needed = MIN_PHOTOS_WITH_BOXES.saturating_sub(with_boxes);
        let broken = self.photos.broken_count();
        let outcome = (needed == 0).then(|| self.train(trainer, &finished, monitor)).transpose();

        let mut guard = self.state();
        let state = &mut *guard;
        let learning = &mut state.learning;
        learning.photos_needed = needed;
        learning.detail = None;
        match outcome {
            // The photo that stopped it has been marked, and the rest go on.
            Err(_) if self.photos.broken_count() > broken => state.needs_training = true,
            Err(cause) => {
                learning.activity = Activity::Failed;
                learning.detail = Some(cause.to_string());
            }
            Ok(model) => {
                if let Some(ap) = model.as_ref().and_then(|model| model.suggester.held_out_ap()) {
                    learning.accuracy.record(Accuracy { photos: finished.len(), ap });
                    learning.has_levelled_off = learning.accuracy.has_levelled_off();
                    curve_file::save(&learning.accuracy, &self.photos.folder);
                }
                learning.activity = if model.is_some() { Activity::Ready } else { Activity::Waiting };
                learning.round += 1;
                learning.photos = finished.len();
                state.model = model.map(Arc::new);
                state.model_renames = renames;
                state.drop_outdated_model();
                let mut ranked = state.candidates(&self.photos);
                ranked.retain(|photo| state.suggestions.contains_key(photo));
                state.pool.retire(&ranked);
            }
        }
        self.changed.notify_all();
    }

    fn train(&self, trainer: &QuickTrainer, finished: &[Finished], monitor: Monitor<'_>) -> Result<Model> {
        let as_photo =
            |(photo, record): &Finished| Photo::new(self.photos.name(*photo), record.size, record.objects.clone());
        let resize = |index: usize, size| Ok(Arc::unwrap_or_clone(self.photos.copy(finished[index].0, size)?));
        let suggester = Suggester::train(trainer, finished.iter().map(as_photo).collect(), &resize, monitor)?;
        Ok(Model { suggester, finished: finished.to_vec() })
    }

    /// Works out suggestions for so many more of the candidates. Says whether there were any.
    fn look_ahead(&self, count: usize, monitor: Monitor<'_>) -> bool {
        let state = self.state();
        let waiting = state.candidates(&self.photos).into_iter().filter(|&photo| !state.has_suggestions(photo));
        let batch: Vec<usize> = waiting.take(if state.model.is_some() { count } else { 0 }).collect();
        drop(state);
        // One that fails has been marked as broken, and is no candidate any more.
        let is_done = |&photo: &usize| self.suggest(photo, monitor).is_ok() || self.photos.has_problem(photo);
        batch.par_iter().with_max_len(1).filter(|photo| is_done(photo)).count() > 0
    }
}
