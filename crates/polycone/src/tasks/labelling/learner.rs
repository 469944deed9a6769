//! Learning in the background: training whenever the finished photos change, and looking ahead between times.

use super::facts::{Activity, Measures};
use super::learner_state::{Finished, Labels, Model, State};
use super::outliner::{Outliner, prompted};
use super::photos::Photos;
use super::side_files;
use crate::tasks::model::embedder::DEFAULT_NETWORK;
use crate::vision::{Detector, DetectorParams, Image, Photo};
use crate::{Event, Monitor, Result, Stage, io};
use polycone_io::annotations::own::FolderState;
use polycone_learn::refuse;
use polycone_vision::active_learning::{Advice, Estimate, Snapper, Snapping, Suggester, Suggestions};
use polycone_vision::detect::quick::QuickTrainer;
use rayon::prelude::*;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Training starts once this many finished photos have boxes.
const MIN_PHOTOS_WITH_BOXES: usize = 2;
/// After a round, this many of the next photos get their suggestions even if there are new labels to learn.
const MIN_LOOK_AHEAD: usize = 4;
/// How often a wait for training asks whether it is cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long the worker sleeps when it has nothing to do and nothing wakes it.
const IDLE_INTERVAL: Duration = Duration::from_millis(500);

pub struct Learner {
    pub photos: Photos,
    pub outliner: Outliner,
    state: Mutex<State>,
    changed: Condvar,
    is_stopped: AtomicBool,
}

impl Learner {
    pub fn new(photos: Photos) -> Self {
        let mut state = State::default();
        state.ask_for_training();
        let state = Mutex::new(state);
        Self {
            photos,
            outliner: Outliner::default(),
            state,
            changed: Condvar::new(),
            is_stopped: AtomicBool::new(false),
        }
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
        for photo in changed {
            state.suggestions.remove(&photo);
        }
        state.follow(folder, finished, &self.photos);
        self.changed.notify_all();
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.changed.notify_all();
    }

    /// Returns once it has learned the labels as they now are, or cannot.
    pub fn wait(&self, monitor: Monitor<'_>) -> Result<()> {
        self.outliner.wait(monitor).map(drop)?;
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

    /// The same, or an earlier model's if those are at hand.
    pub fn any_suggestions(&self, photo: usize) -> Result<Option<Arc<Suggestions>>> {
        let known = self.state().suggestions.get(&photo).map(|(_, suggestions)| Arc::clone(suggestions));
        known.map_or_else(|| self.suggest(photo, Monitor::default()), |known| Ok(Some(known)))
    }

    /// The model, as it is to be saved.
    pub fn detector(&self, monitor: Monitor<'_>) -> Result<Detector> {
        let Some(model) = self.state().model.clone() else {
            refuse!(Setting, "there is no model yet; finish a few photos first");
        };
        let sam = self.outliner.ready().map(|prompter| prompter.sam().clone());
        model.suggester.detector(&|index, size| self.copy(&model.finished[index], size), sam, monitor)
    }

    fn copy(&self, (photo, _): &Finished, size: [usize; 2]) -> Result<Image> {
        Ok(Arc::unwrap_or_clone(self.photos.copy(*photo, size)?))
    }

    /// Watches work in the background: it tells how a download is going, gives way to urgent work, and stops it.
    fn watcher(&self, tell: impl Fn(String) + Sync) -> impl Fn(Event<'_>) -> ControlFlow<()> + Sync {
        move |event| {
            if let Event::Progress { stage: Stage::Downloading { .. }, done, total, .. } = event {
                tell(format!("{done} of {total} MB"));
            }
            self.outliner.give_way();
            if self.is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }

    pub fn load_outliner(&self) {
        self.outliner.load(Monitor::new(&self.watcher(|progress| self.outliner.set_progress(progress))));
        let mut state = self.state();
        // A model that came sooner has not learned how far its boxes should follow their outlines.
        if state.model.is_some() && self.outliner.ready().is_some() {
            state.ask_for_training();
            self.changed.notify_all();
        }
    }

    /// Works until it is stopped, with the features or the backbone of `params`.
    pub fn run(&self, params: DetectorParams) {
        let tell = |progress| self.state().learning.detail = Some(format!("Fetching the network, once: {progress}"));
        let watch = self.watcher(tell);
        let monitor = Monitor::new(&watch);
        let trainer = self.trainer(params, monitor);
        let mut snapper = Snapper::default();
        while monitor.check().is_ok() {
            let mut state = self.state();
            if std::mem::take(&mut state.needs_training) {
                state.learning.activity = Activity::Training;
                let labels = state.labels.clone();
                drop(state);
                self.learn(&trainer, &mut snapper, labels, monitor);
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

    fn learn(&self, trainer: &QuickTrainer, snapper: &mut Snapper, mut labels: Labels, monitor: Monitor<'_>) {
        labels.finished.retain(|&(photo, _)| !self.photos.has_problem(photo));
        let has_boxes = |(_, record): &&Finished| record.objects.iter().any(|object| !object.ignore);
        let needed = MIN_PHOTOS_WITH_BOXES.saturating_sub(labels.finished.iter().filter(has_boxes).count());
        let broken = self.photos.broken_count();
        let outcome = (needed == 0).then(|| self.train(trainer, snapper, &labels.finished, monitor)).transpose();
        let model = outcome.as_ref().ok().and_then(Option::as_ref);
        let measures = model.map(|model| self.measure(model, &labels, &trainer.features()));

        let mut state = self.state();
        state.learning.photos_needed = needed;
        state.learning.detail = None;
        state.learning.measures = measures.unwrap_or_default();
        let activity = match outcome {
            // The photo that stopped it has been marked, and the rest go on.
            Err(_) if self.photos.broken_count() > broken => return state.ask_for_training(),
            Err(cause) => {
                state.learning.detail = Some(cause.to_string());
                Activity::Failed
            }
            Ok(model) => {
                let activity = if model.is_some() { Activity::Ready } else { Activity::Waiting };
                state.learning.photos = labels.finished.len();
                state.set_model(model.map(Arc::new), labels.renames, &self.photos);
                activity
            }
        };
        state.learning.activity = if state.needs_training { Activity::Training } else { activity };
        self.changed.notify_all();
    }

    fn train(
        &self,
        trainer: &QuickTrainer,
        snapper: &mut Snapper,
        finished: &[Finished],
        monitor: Monitor<'_>,
    ) -> Result<Model> {
        let as_photo =
            |(photo, record): &Finished| Photo::new(self.photos.name(*photo), record.size, record.objects.clone());
        let resize = |index: usize, size| self.copy(&finished[index], size);
        let suggester = Suggester::train(trainer, finished.iter().map(as_photo).collect(), &resize, monitor)?;
        let held_out = suggester.held_out();
        let snapping = self.outliner.ready().map(|prompter| {
            let of_photo = |&k: &usize| prompted(prompter, &self.photos, finished[k].0, finished[k].1.size);
            snapper.learn(&held_out, &Vec::from_iter(held_out.positions.iter().map(of_photo)), monitor)
        });
        let snapping = snapping.unwrap_or_else(|| Ok(Snapping::default()))?;
        Ok(Model { suggester, held_out, snapping, finished: finished.to_vec() })
    }

    /// Estimates the accuracy of a model that has learned these `labels` on these `features`.
    fn measure(&self, model: &Model, labels: &Labels, features: &str) -> Measures {
        let state = self.state();
        let (weights, unfinished) = (state.weights(model, &self.photos), state.unfinished(&self.photos));
        drop(state);
        let estimate = Estimate::new(&model.held_out, &weights);
        let mut curve = side_files::load_curve(&self.photos.folder);
        curve.record(features, &labels.checksums(&self.photos), estimate.as_ref().map(|estimate| estimate.mean));
        side_files::save_curve(&curve, &self.photos.folder);

        let classes = Vec::from_iter(model.suggester.classes());
        Measures {
            advice: Advice::new(estimate.as_ref(), &curve, &classes, unfinished),
            accuracy: curve.points().to_vec(),
            has_levelled_off: curve.has_levelled_off(),
            classes: estimate.map_or(Vec::new(), |estimate| estimate.classes),
        }
    }

    /// Works out suggestions for so many more of the next photos, or else of the candidates. Says whether there were any.
    fn look_ahead(&self, count: usize, monitor: Monitor<'_>) -> bool {
        let state = self.state();
        let mut waiting = state.queue(&self.photos);
        waiting.truncate(MIN_LOOK_AHEAD);
        waiting.extend(Vec::from_iter(state.candidates(&self.photos).into_iter().filter(|own| !waiting.contains(own))));
        let waiting = waiting.into_iter().filter(|&photo| !state.has_suggestions(photo));
        let batch: Vec<usize> = waiting.take(if state.model.is_some() { count } else { 0 }).collect();
        drop(state);
        // One that fails has been marked as broken, and is no candidate any more.
        let is_done = |&photo: &usize| self.suggest(photo, monitor).is_ok() || self.photos.has_problem(photo);
        batch.par_iter().with_max_len(1).filter(|photo| is_done(photo)).count() > 0
    }
}
