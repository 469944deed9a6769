//! The localiser.

use super::super::learn::Report;
use super::features::{ToneRange, Vocabulary};
use crate::stored::tensor;
use polycone_vision::boxes::Training;
use polycone_vision::localizer;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Localizer {
    params: LocalizerParams,
    words: Vocabulary,
    classes: Vec<LocalizerClass>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tone_range: Option<ToneRange>,
}

impl From<localizer::Localizer> for Localizer {
    fn from(localizer: localizer::Localizer) -> Self {
        Self {
            params: localizer.params().clone().into(),
            words: localizer.words().clone().into(),
            classes: localizer.classes().iter().cloned().map(Into::into).collect(),
            tone_range: localizer.tone_range().map(Into::into),
        }
    }
}

impl From<Localizer> for localizer::Localizer {
    fn from(stored: Localizer) -> Self {
        let classes = stored.classes.into_iter().map(Into::into).collect();
        Self::new(stored.params.into(), stored.words.into(), classes, stored.tone_range.map(Into::into))
    }
}

#[derive(Serialize, Deserialize)]
pub struct LocalizerClass {
    name: String,
    c: f64,
    held_out_loss: Option<f64>,
    report: Report,
    #[serde(with = "tensor")]
    weights: Vec<f32>,
}

impl From<localizer::LocalizerClass> for LocalizerClass {
    fn from(class: localizer::LocalizerClass) -> Self {
        Self {
            weights: class.weights().into(),
            name: class.name,
            c: class.c,
            held_out_loss: class.held_out_loss,
            report: class.report.into(),
        }
    }
}

impl From<LocalizerClass> for localizer::LocalizerClass {
    fn from(stored: LocalizerClass) -> Self {
        Self::new(stored.name, stored.c, stored.held_out_loss, stored.report.into(), stored.weights)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LocalizerParams {
    trainer: Training,
    c: Option<f64>,
    words: usize,
    tolerance: f64,
    max_passes: usize,
    seed: u64,
}

impl From<localizer::LocalizerParams> for LocalizerParams {
    fn from(params: localizer::LocalizerParams) -> Self {
        Self {
            trainer: params.trainer,
            c: params.c,
            words: params.words,
            tolerance: params.tolerance,
            max_passes: params.max_passes,
            seed: params.seed,
        }
    }
}

impl From<LocalizerParams> for localizer::LocalizerParams {
    fn from(stored: LocalizerParams) -> Self {
        let mut params = Self::default();
        params.trainer = stored.trainer;
        params.c = stored.c;
        params.words = stored.words;
        params.tolerance = stored.tolerance;
        params.max_passes = stored.max_passes;
        params.seed = stored.seed;
        params
    }
}

impl Default for LocalizerParams {
    fn default() -> Self {
        Self { trainer: Training::Structured, c: None, words: 512, tolerance: 0.03, max_passes: 40, seed: 0 }
    }
}
