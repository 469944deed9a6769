//! The rows that a classifier is trained on, and which classes it is to learn from them.

use super::Classifier;
use super::selection::Selection;
use crate::methods::{ClassWeights, Data};
use crate::rows::{Subset, gather};
use crate::{Labels, Monitor, Result, Rows};

/// Which classes to train.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    All,
    Only(&'a String),
    /// Those that this model lacks, under its scaling.
    NewTo(&'a Classifier),
}

impl Wanted<'_> {
    pub fn includes(self, name: &String) -> bool {
        match self {
            Wanted::All => true,
            Wanted::Only(only) => name == only,
            Wanted::NewTo(model) => model.classes.iter().all(|class| class.name != *name),
        }
    }
}

/// The rows, and which classes are to be learned from them.
pub struct Task<'a> {
    pub rows: &'a dyn Rows,
    pub labels: &'a Labels,
    pub classes: &'a [usize],
    pub costs: Option<&'a [f32]>,
    /// How many rows each label has.
    pub sizes: &'a [f64],
    pub wanted: Wanted<'a>,
    pub monitor: Monitor<'a>,
}

/// The rows of a selection, with their classes and weights.
pub struct Chosen<'a> {
    pub rows: Subset<'a>,
    ids: Vec<usize>,
    weights: Vec<f32>,
}

impl<'a> Task<'a> {
    pub fn chosen(&self, selection: &'a Selection, class_weights: &ClassWeights) -> Result<Chosen<'a>> {
        let ids = gather(self.labels.ids(), &selection.picks);
        Ok(Chosen {
            rows: Subset::new(self.rows, &selection.picks),
            ids,
            weights: selection.weights(self.labels, class_weights)?,
        })
    }

    pub fn data(&self, Chosen { rows, ids, weights }: &'a Chosen<'a>) -> Data<'a> {
        Data { rows, ids, weights, classes: self.classes, costs: self.costs }
    }

    /// Each class's name and size.
    pub fn described(&self) -> Vec<(String, f64)> {
        self.classes.iter().map(|&id| (self.labels.classes()[id].clone(), self.sizes[id])).collect()
    }
}
