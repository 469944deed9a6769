//! Localisation by structured regression (Blaschko and Lampert, 2008): one box a class in each photo, or "no object".
//!
//! "No object" has Ψ = 0, and so scores 0. The loss is `1 − IoU` between boxes, and 1 between a box and "no object".

mod bag;
mod search;
mod train;

use crate::boxes::Training;
use crate::detect::DetectOptions;
use crate::features::vocabulary::Vocabulary;
use crate::tones::ToneRange;
use crate::{Detection, Image, Result};
use bag::Bag;
use polycone_learn::error::positive;
use polycone_learn::solver::Report;
use polycone_learn::{Monitor, SortByFloat, require};
use serde::{Deserialize, Serialize};

/// The weights of a larger vocabulary would not fit the solver's memory.
const MAX_WORDS: usize = 8192;

/// How to train a [`Localizer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LocalizerParams {
    /// `Structured` by default. `Binary` is the baseline: an SVM on the true boxes against random ones.
    pub trainer: Training,
    /// The cost of the sum of slacks; chosen on held-out photos unless set.
    pub c: Option<f64>,
    /// The number of visual words.
    pub words: usize,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the photos.
    pub max_passes: usize,
    /// Seeds the words, the held-out photos and the solver.
    pub seed: u64,
}

impl Default for LocalizerParams {
    fn default() -> Self {
        Self { trainer: Training::Structured, c: None, words: 512, tolerance: 0.03, max_passes: 40, seed: 0 }
    }
}

/// A trained localiser. [`LocalizerParams::fit`] makes one.
#[derive(Clone, Debug)]
pub struct Localizer {
    params: LocalizerParams,
    words: Vocabulary,
    classes: Vec<LocalizerClass>,
    tone_range: Option<ToneRange>,
}

/// One class of a [`Localizer`].
#[derive(Clone, Debug)]
pub struct LocalizerClass {
    /// Its label.
    pub name: String,
    /// The C that it was trained with.
    pub c: f64,
    /// The loss on the photos that chose C, if any did: the mean of those with the object and those without.
    pub held_out_loss: Option<f64>,
    /// How the solver ended.
    pub report: Report,
    weights: Vec<f32>,
}

impl LocalizerClass {
    /// A class with these `weights` of the visual words.
    pub fn new(name: String, c: f64, held_out_loss: Option<f64>, report: Report, weights: Vec<f32>) -> Self {
        Self { name, c, held_out_loss, report, weights }
    }

    /// The weights of the visual words.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }
}

impl LocalizerParams {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        let are_counts = (2..=MAX_WORDS).contains(&self.words) && self.max_passes > 0;
        require!(are_counts, Setting, "there must be from 2 to {MAX_WORDS} words, and at least one pass");
        positive("C", self.c)?;
        positive("the tolerance", self.tolerance)
    }
}

impl Localizer {
    /// The localiser of these parts.
    pub fn new(
        params: LocalizerParams,
        words: Vocabulary,
        classes: Vec<LocalizerClass>,
        tone_range: Option<ToneRange>,
    ) -> Self {
        Self { params, words, classes, tone_range }
    }

    /// Its visual words.
    pub fn words(&self) -> &Vocabulary {
        &self.words
    }

    /// How deep images are scaled, if it was trained on such.
    pub fn tone_range(&self) -> Option<ToneRange> {
        self.tone_range
    }

    /// The settings it was trained with.
    pub fn params(&self) -> &LocalizerParams {
        &self.params
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[LocalizerClass] {
        &self.classes
    }

    /// Each class's best box, by falling score. One that scores below the threshold is "no object", and is left out.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        options.check()?;
        monitor.check()?;
        let bag = Bag::new(&*image.toned(self.tone_range)?, &self.words);
        let best = |class: &LocalizerClass| {
            let (edges, score) = bag.best(&class.weights, None);
            Detection::rounded(&class.name, bag.rect(edges, image.size()), score)
        };
        let wanted = |found: &Detection| {
            (options.all || found.score >= options.threshold) && found.rect.shorter() >= options.min_size.unwrap_or(0.0)
        };
        let mut found: Vec<Detection> = self.classes.iter().map(best).filter(wanted).collect();
        found.sort_falling(|detection| detection.score);
        Ok(found)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        let whole =
            self.words.is_whole() && self.classes.iter().all(|class| class.weights.len() == bag::dim(&self.words));
        require!(whole, Model, "its words or weights have the wrong shape");
        Ok(())
    }
}
