//! Training, whatever the kind of model.

use super::Model;
use super::named::NamedModel;
use crate::Monitor;
use crate::tasks::error::Result;
use crate::tasks::summary::Summary;
use crate::tasks::train::{CrossValidation, Train};
use polycone_learn::refuse;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::path::PathBuf;
#[cfg(feature = "images")]
use {
    crate::tasks::error::InFile,
    crate::vision::{Backbone, ImageSource, Photo},
    polycone_vision::detect::are_unlabelled,
};

/// What to train: a kind of model, and its settings. [`Train::run`] takes one.
pub trait Recipe: Send + Sync {
    /// Refuses settings that cannot work, before any data is read.
    fn check(&self) -> Result<()>;

    /// The files that it reads besides the job's, which the model must not be saved over.
    fn inputs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Reads the job's data, and trains on it.
    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained>;

    /// Starts from a trained model: a classifier to add classes to, or the detector under a pose model.
    fn build_on(&mut self, _model: NamedModel) -> Result<()> {
        refuse!(Setting, "this kind of model builds on no other")
    }

    /// Trains a model of boxes on photos that are already at hand.
    #[cfg(feature = "images")]
    fn fit_photos(&self, _photos: &[Photo], _images: &dyn ImageSource, _monitor: Monitor<'_>) -> Result<Model> {
        refuse!(Setting, "this kind of model does not train on boxes")
    }
}

/// A kind of model that can be trained.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RecipeKind {
    /// Its name, such as `detector`.
    pub name: &'static str,
    /// What it does, in a line.
    pub about: &'static str,
    parse: fn(Value) -> serde_json::Result<Box<dyn Recipe>>,
}

impl RecipeKind {
    pub(super) const fn new<R: Recipe + DeserializeOwned + 'static>(name: &'static str, about: &'static str) -> Self {
        Self { name, about, parse: |settings| Ok(Box::new(serde_json::from_value::<R>(settings)?)) }
    }

    /// All that can be trained, for front ends that take a kind's name and its settings from the user.
    pub fn all() -> &'static [Self] {
        super::recipe_kinds()
    }

    /// The one of this name.
    pub fn named(name: &str) -> Result<Self> {
        let kinds = Self::all();
        let Some(kind) = kinds.iter().find(|kind| kind.name == name) else {
            let names: Vec<&str> = kinds.iter().map(|kind| kind.name).collect();
            refuse!(Setting, "{name:?} is not a kind of model; there are {}", names.join(", "));
        };
        Ok(*kind)
    }

    /// Its recipe, from settings that are named as the fields of the recipe and of its `params` are.
    pub fn recipe(&self, settings: Map<String, Value>) -> Result<Box<dyn Recipe>> {
        match (self.parse)(settings.into()) {
            Ok(recipe) => Ok(recipe),
            Err(cause) => refuse!(Setting, "a setting is not valid: {cause}"),
        }
    }
}

/// What training gave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trained {
    /// The model. There is none if cross-validation was asked for, and no output.
    pub model: Option<Model>,
    /// The cross-validation, if it was asked for. The summary shows it.
    pub(super) cross_validation: Option<CrossValidation>,
}

impl From<Model> for Trained {
    fn from(model: Model) -> Self {
        Self { model: Some(model), cross_validation: None }
    }
}

impl Trained {
    /// The model's summary, and the cross-validation.
    pub fn summary(&self) -> Summary {
        let mut summary = self.model.as_ref().map(Model::summary).unwrap_or_default();
        if let Some(folds) = self.cross_validation {
            summary.set("cross_validation", folds);
        }
        summary
    }
}

impl Train {
    /// Trains, and saves the model if there is an `output`.
    pub fn run(&self, recipe: &dyn Recipe, monitor: Monitor<'_>) -> Result<Trained> {
        recipe.check()?;
        self.footprint().reading(recipe.inputs()).check()?;
        let trained = recipe.train(self, monitor)?;
        monitor.check()?;
        if let Some((model, output)) = trained.model.as_ref().zip(self.output.as_ref()) {
            model.save(output)?;
        }
        Ok(trained)
    }

    /// [`Recipe::train`] for a model of boxes. `network` may be used to find out whether photos without a label file are
    /// empty.
    #[cfg(feature = "images")]
    pub(super) fn on_boxes(
        &self,
        recipe: &dyn Recipe,
        network: Option<&Backbone>,
        monitor: Monitor<'_>,
    ) -> Result<Trained> {
        let mut dataset = self.labelled_photos(monitor)?;
        if are_unlabelled(dataset.photos(), &dataset, network, monitor)? {
            dataset.drop_presumed_empty();
        }
        Ok(recipe.fit_photos(dataset.photos(), &dataset, monitor).in_file(&self.data)?.into())
    }
}
