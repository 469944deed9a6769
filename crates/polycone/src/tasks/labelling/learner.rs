//! Learning in the background: training whenever the finished photos change, and looking ahead between times.

use super::accuracy;
use super::facts::{Accuracy, Activity, Learning};
use super::model::{Advice, Finished, Model};
use super::photos::Photos;
use crate::tasks::model::detector::DEFAULT_NETWORK;
use crate::vision::DetectorParams;
use crate::{Event, Monitor, Result, io};
use polycone_io::annotations::own::FolderState;
use polycone_vision::detect::quick::QuickTrainer;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// It starts once so many finished photos have boxes.
const FIRST_PHOTOS: usize = 2;
/// The next photo is chosen among so many. After each round, so many of the least useful make room for others.
const CANDIDATES: usize = 48;
const RETIRED: usize = 4;
/// After a round, so many of the best get their suggestions even if there are new labels to learn.
const ALWAYS_ADVISED: usize = 4;
/// Its multiples spread evenly over the folder, whose neighbouring photos are often alike.
const GOLDEN_FRACTION: f64 = 0.618_033_988_75;
const GLANCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct State {
    pub learning: Learning,
    pub model: Option<Arc<Model>>,
    /// By the photo's position, with the round that it is from.
    pub advice: HashMap<usize, (u64, Arc<Advice>)>,
    /// Rises when the advice changes.
    pub version: u64,
    finished: Vec<Finished>,
    /// Whether those have changed since training last started.
    has_news: bool,
    /// Every photo, in the order in which they become candidates.
    order: Vec<usize>,
    classes: Vec<String>,
    /// How often a class has been renamed: so far, and when the model started to learn.
    renames: usize,
    model_renames: usize,
}

impl State {
    /// The unfinished photos that the next one is chosen among, the most useful first.
    pub fn candidates(&self, photos: &Photos) -> Vec<usize> {
        let finished: HashSet<usize> = self.finished.iter().map(|&(photo, _)| photo).collect();
        let is_open = |photo: &usize| !finished.contains(photo) && !photos.has_problem(*photo);
        let mut candidates: Vec<usize> = self.order.iter().copied().filter(is_open).take(CANDIDATES).collect();
        let doubt = |photo: &usize| self.advice.get(photo).map_or(-1.0, |(_, advice)| advice.doubt);
        candidates.sort_by(|a, b| doubt(b).total_cmp(&doubt(a)));
        candidates
    }

    fn is_advised(&self, photo: usize) -> bool {
        self.advice.get(&photo).is_some_and(|&(round, _)| round == self.learning.round)
    }

    /// A model whose class has been renamed would suggest it back.
    fn drop_outdated_model(&mut self) {
        let is_known = |name: &str| self.classes.iter().any(|class| class == name);
        self.model.take_if(|model| self.model_renames != self.renames || !model.classes().all(is_known));
        if self.model.is_none() {
            self.advice.clear();
        }
        self.learning.has_model = self.model.is_some();
    }

    fn is_settled(&self) -> bool {
        !self.has_news && !matches!(self.learning.activity, Activity::Preparing | Activity::Training)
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
        let mut state = State { has_news: true, ..State::default() };
        state.learning.accuracy = accuracy::load(&photos.folder);
        Self { photos, state: Mutex::new(state), changed: Condvar::new(), is_stopped: AtomicBool::new(false) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells it the photos and the labels as they now are.
    pub fn teach(&self, folder: &FolderState) {
        let changed = self.photos.follow(folder);
        let finished = folder.finished();
        let finished = finished.filter_map(|(name, record)| Some((self.photos.position(name)?, Arc::clone(record))));
        let finished: Vec<Finished> = finished.collect();
        let mut state = self.state();
        let mut new = Vec::from_iter(state.order.len()..self.photos.len());
        let place = |photo: &usize| (*photo as f64 * GOLDEN_FRACTION).fract();
        new.sort_by(|a, b| place(a).total_cmp(&place(b)));
        state.order.extend(new);
        for photo in changed {
            state.advice.remove(&photo);
        }
        let renames = folder.labels.renames.len();
        state.has_news |= finished != state.finished || renames != state.renames;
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
            drop(self.changed.wait_timeout(self.state(), GLANCE));
        }
        Ok(())
    }

    /// The current model's advice, which is worked out now unless that has been done. `None` without a model.
    pub fn advise(&self, photo: usize, monitor: Monitor<'_>) -> Result<Option<Arc<Advice>>> {
        let state = self.state();
        let Some(model) = state.model.clone().filter(|_| !state.is_advised(photo)) else {
            return Ok(state.advice.get(&photo).map(|(_, advice)| Arc::clone(advice)));
        };
        let round = state.learning.round;
        drop(state);
        let version = self.photos.slot(photo).version;
        let advice = Arc::new(model.advise(&self.photos, photo, monitor)?);
        let mut state = self.state();
        let is_same_photo = self.photos.slot(photo).version == version;
        if is_same_photo && state.model.as_ref().is_some_and(|current| Arc::ptr_eq(current, &model)) {
            state.advice.insert(photo, (round, Arc::clone(&advice)));
            state.version += 1;
        }
        Ok(Some(advice))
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
            if std::mem::take(&mut state.has_news) {
                state.learning.activity = Activity::Training;
                let finished = state.finished.clone();
                let renames = state.renames;
                drop(state);
                self.learn(&trainer, finished, renames, monitor);
                self.look_ahead(ALWAYS_ADVISED, monitor);
                continue;
            }
            drop(state);
            if !self.look_ahead(rayon::current_num_threads(), monitor) {
                let is_idle = |state: &mut State| !state.has_news && !self.is_stopped.load(Ordering::Relaxed);
                drop(self.changed.wait_timeout_while(self.state(), 10 * GLANCE, is_idle));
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
        let with_boxes = finished.iter().filter(|(_, own)| own.objects.iter().any(|object| !object.ignore)).count();
        let needed = FIRST_PHOTOS.saturating_sub(with_boxes);
        let broken = self.photos.broken_count();
        let outcome = (needed == 0).then(|| Model::train(trainer, &self.photos, &finished, monitor)).transpose();

        let mut guard = self.state();
        let state = &mut *guard;
        let learning = &mut state.learning;
        learning.photos_needed = needed;
        learning.detail = None;
        match outcome {
            // The photo that stopped it has been marked, and the rest go on.
            Err(_) if self.photos.broken_count() > broken => state.has_news = true,
            Err(cause) => {
                learning.activity = Activity::Failed;
                learning.detail = Some(cause.to_string());
            }
            Ok(model) => {
                if let Some(ap) = model.as_ref().and_then(Model::held_out_ap) {
                    accuracy::record(
                        &mut learning.accuracy,
                        Accuracy { photos: finished.len(), ap },
                        &self.photos.folder,
                    );
                    learning.has_levelled_off = accuracy::has_levelled_off(&learning.accuracy);
                }
                learning.activity = if model.is_some() { Activity::Ready } else { Activity::Waiting };
                learning.round += 1;
                learning.photos = finished.len();
                state.model = model.map(Arc::new);
                state.model_renames = renames;
                state.drop_outdated_model();
                self.retire_candidates(state);
            }
        }
        self.changed.notify_all();
    }

    /// Otherwise the candidates would in time be only those that nobody needs.
    fn retire_candidates(&self, state: &mut State) {
        let advised: Vec<usize> =
            state.candidates(&self.photos).into_iter().filter(|own| state.advice.contains_key(own)).collect();
        let retired = advised.get(CANDIDATES - 2 * RETIRED..).unwrap_or_default();
        let retired = &retired[retired.len().saturating_sub(RETIRED)..];
        state.order.sort_by_key(|photo| retired.contains(photo));
    }

    /// Advises on so many more of the candidates. Says whether there were any.
    fn look_ahead(&self, count: usize, monitor: Monitor<'_>) -> bool {
        let state = self.state();
        let waiting = state.candidates(&self.photos).into_iter().filter(|&photo| !state.is_advised(photo));
        let batch: Vec<usize> = waiting.take(if state.model.is_some() { count } else { 0 }).collect();
        drop(state);
        // One that fails has been marked as broken, and is no candidate any more.
        let is_done = |&photo: &usize| self.advise(photo, monitor).is_ok() || self.photos.has_problem(photo);
        batch.par_iter().with_max_len(1).filter(|photo| is_done(photo)).count() > 0
    }
}
