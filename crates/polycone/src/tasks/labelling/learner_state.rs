//! What the learner knows of the folder, and what it has learned.

use super::facts::{Activity, Learning, Measures};
use super::photos::Photos;
use polycone_io::annotations::own::{Class, FolderState, Record};
use polycone_learn::rows::gather;
use polycone_vision::active_learning::{HeldOut, Pool, Snapping, Suggester, Suggestions};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A finished photo's position, and its labels.
pub type Finished = (usize, Arc<Record>);

/// The model of one round, and the photos that it was given.
pub struct Model {
    pub suggester: Suggester,
    pub held_out: HeldOut,
    pub snapping: Snapping,
    pub finished: Vec<Finished>,
}

/// The labels that a round learns from.
#[derive(Clone, Default)]
pub struct Labels {
    pub finished: Vec<Finished>,
    pub classes: Vec<Class>,
    /// How often a class has been renamed.
    pub renames: usize,
}

impl Labels {
    /// One for each finished photo, which a renaming leaves alone and a merging does not.
    pub fn checksums(&self, photos: &Photos) -> Vec<u32> {
        let id_of = |name: &str| self.classes.iter().find(|class| class.name == name).map_or(0, |class| class.id);
        self.finished.iter().map(|(photo, record)| record.checksum(&photos.name(*photo), id_of)).collect()
    }
}

#[derive(Default)]
pub struct State {
    pub learning: Learning,
    pub model: Option<Arc<Model>>,
    /// By the photo's position, with the round that it is from.
    pub suggestions: HashMap<usize, (u64, Arc<Suggestions>)>,
    /// Rises when the suggestions change.
    pub version: u64,
    pub labels: Labels,
    /// Whether the finished photos have changed since training last started.
    pub needs_training: bool,
    pool: Pool,
    /// How often a class had been renamed when the model started to learn.
    model_renames: usize,
}

impl State {
    /// Takes in the labels as they now are.
    pub fn follow(&mut self, folder: &FolderState, finished: Vec<Finished>, photos: &Photos) {
        let renames = folder.labels.renames.len();
        self.pool.grow_to(photos.len(), |photo| photos.name(photo));
        if finished != self.labels.finished || renames != self.labels.renames {
            self.ask_for_training();
        }
        self.labels = Labels { finished, classes: folder.labels.classes.clone(), renames };
        self.drop_outdated_model();
    }

    pub fn ask_for_training(&mut self) {
        self.needs_training = true;
        if self.learning.activity != Activity::Preparing {
            self.learning.activity = Activity::Training;
        }
    }

    /// Takes in the model of a round, which started after so many `renames`.
    pub fn set_model(&mut self, model: Option<Arc<Model>>, renames: usize, photos: &Photos) {
        self.learning.round += 1;
        self.model = model;
        self.model_renames = renames;
        self.drop_outdated_model();
        let mut ranked = self.candidates(photos);
        ranked.retain(|photo| self.suggestions.contains_key(photo));
        self.pool.retire(&ranked);
    }

    fn is_open<'a>(&self, photos: &'a Photos) -> impl Fn(usize) -> bool + use<'a> {
        let finished: HashSet<usize> = self.labels.finished.iter().map(|&(photo, _)| photo).collect();
        move |photo: usize| !finished.contains(&photo) && !photos.has_problem(photo)
    }

    fn uncertainty(&self, photo: usize) -> Option<f64> {
        self.suggestions.get(&photo).map(|(_, suggestions)| suggestions.uncertainty)
    }

    pub fn candidates(&self, photos: &Photos) -> Vec<usize> {
        self.pool.candidates(self.is_open(photos), |photo| self.uncertainty(photo))
    }

    /// How much each photo that a model held out tells of a typical one.
    pub fn weights(&self, model: &Model, photos: &Photos) -> Vec<f64> {
        let finished = Vec::from_iter(model.finished.iter().map(|&(photo, _)| photo));
        let weights = self.pool.weights(&finished, self.is_open(photos));
        gather(&weights, &model.held_out.positions)
    }

    /// The number of all the unfinished photos.
    pub fn unfinished(&self, photos: &Photos) -> usize {
        let is_open = self.is_open(photos);
        (0..photos.len()).filter(|&photo| is_open(photo)).count()
    }

    /// Some unfinished photos, in the order to label them.
    pub fn queue(&self, photos: &Photos) -> Vec<usize> {
        self.pool.queue(&self.candidates(photos), self.is_open(photos), self.labels.finished.len())
    }

    pub fn has_suggestions(&self, photo: usize) -> bool {
        self.suggestions.get(&photo).is_some_and(|&(round, _)| round == self.learning.round)
    }

    /// A model whose class has been renamed would suggest it back.
    fn drop_outdated_model(&mut self) {
        let is_known = |name: &str| self.labels.classes.iter().any(|class| class.name == name);
        let is_renamed = self.model_renames != self.labels.renames;
        self.model.take_if(|model| is_renamed || !model.suggester.classes().all(is_known));
        if self.model.is_none() {
            self.suggestions.clear();
            self.learning.measures = Measures::default();
        }
        self.learning.has_model = self.model.is_some();
    }

    pub fn is_settled(&self) -> bool {
        !self.needs_training && !matches!(self.learning.activity, Activity::Preparing | Activity::Training)
    }
}
