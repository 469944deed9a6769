//! A detector, and its templates.

use super::super::learn::Axes;
use super::features::{Backbone, ToneRange};
use super::one_pass::OnePass;
use super::template::{Regressor, Shape, Weights};
use polycone_learn::classifier::Method;
use polycone_learn::solver::Loss;
use polycone_vision::boxes::regression::BoxRegressor;
use polycone_vision::boxes::suppression;
use polycone_vision::detect::{self, Effort, Grouping, Mirror, Search, Trainer, templates};
use polycone_vision::features::Features;
use polycone_vision::image::Resizing;
use polycone_vision::transforms::Transforms;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Detector {
    params: DetectorParams,
    features: Features,
    cell: usize,
    #[serde(default)]
    axes: Option<Axes>,
    classes: Vec<DetectorClass>,
    exclusive: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    quick_resizing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tone_range: Option<ToneRange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    one_pass: Option<OnePass>,
    /// These hold no network, and use its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    added: Vec<Detector>,
}

impl From<detect::Detector> for Detector {
    fn from(detector: detect::Detector) -> Self {
        Self {
            params: detector.params.into(),
            features: detector.features,
            cell: detector.cell,
            axes: detector.axes.map(Into::into),
            classes: detector.classes.into_iter().map(Into::into).collect(),
            exclusive: detector.exclusive,
            quick_resizing: detector.resizing == Resizing::Quick,
            tone_range: detector.tone_range.map(Into::into),
            one_pass: detector.one_pass.map(|model| (*model).into()),
            added: detector.added.into_iter().map(|added| Self::from(added).without_network()).collect(),
        }
    }
}

impl Detector {
    fn without_network(self) -> Self {
        Self { one_pass: self.one_pass.map(OnePass::without_network), ..self }
    }
}

impl From<Detector> for detect::Detector {
    fn from(stored: Detector) -> Self {
        let classes = stored.classes.into_iter().map(Into::into).collect();
        let mut detector = Self::new(stored.params.into(), stored.features, stored.cell, classes, stored.exclusive);
        detector.resizing = if stored.quick_resizing { Resizing::Quick } else { Resizing::Fine };
        detector.tone_range = stored.tone_range.map(Into::into);
        detector.axes = stored.axes.map(Into::into);
        detector.one_pass = stored.one_pass.map(|model| Box::new(model.into()));
        detector.added = stored.added.into_iter().map(Into::into).collect();
        detector
    }
}

#[derive(Serialize, Deserialize)]
pub struct DetectorClass {
    name: String,
    templates: Vec<Template>,
    extent: Extent,
    suppression: Suppression,
    threshold: f32,
    gain: f32,
    c: f64,
    boxes: usize,
    held_out_ap: Option<f64>,
}

impl From<detect::DetectorClass> for DetectorClass {
    fn from(class: detect::DetectorClass) -> Self {
        Self {
            name: class.name,
            templates: class.templates.into_iter().map(Into::into).collect(),
            extent: class.extent.into(),
            suppression: class.suppression.into(),
            threshold: class.threshold,
            gain: class.gain,
            c: class.c,
            boxes: class.boxes,
            held_out_ap: class.held_out_ap,
        }
    }
}

impl From<DetectorClass> for detect::DetectorClass {
    fn from(stored: DetectorClass) -> Self {
        Self {
            name: stored.name,
            templates: stored.templates.into_iter().map(Into::into).collect(),
            extent: stored.extent.into(),
            suppression: stored.suppression.into(),
            threshold: stored.threshold,
            gain: stored.gain,
            c: stored.c,
            boxes: stored.boxes,
            held_out_ap: stored.held_out_ap,
            held_out_tight_ap: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Template {
    shape: Shape,
    paired: bool,
    weights: Weights,
    regressor: Regressor,
}

impl From<templates::Template> for Template {
    fn from(template: templates::Template) -> Self {
        Self {
            shape: template.shape.into(),
            paired: template.paired,
            weights: template.weights.into(),
            regressor: template.regressor.ridge.into(),
        }
    }
}

impl From<Template> for templates::Template {
    fn from(stored: Template) -> Self {
        Self {
            shape: stored.shape.into(),
            paired: stored.paired,
            weights: stored.weights.into(),
            regressor: BoxRegressor { ridge: stored.regressor.into() },
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Extent {
    smallest: f64,
    smallest_share: f64,
    clipped: bool,
}

impl From<templates::Extent> for Extent {
    fn from(extent: templates::Extent) -> Self {
        Self { smallest: extent.smallest, smallest_share: extent.smallest_share, clipped: extent.clipped }
    }
}

impl From<Extent> for templates::Extent {
    fn from(stored: Extent) -> Self {
        Self { smallest: stored.smallest, smallest_share: stored.smallest_share, clipped: stored.clipped }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Suppression {
    overlap: f64,
    inside: f64,
    #[serde(default)]
    vote: bool,
}

impl From<suppression::Suppression> for Suppression {
    fn from(suppression: suppression::Suppression) -> Self {
        Self { overlap: suppression.overlap, inside: suppression.inside, vote: suppression.vote }
    }
}

impl From<Suppression> for suppression::Suppression {
    fn from(stored: Suppression) -> Self {
        Self { overlap: stored.overlap, inside: stored.inside, vote: stored.vote }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DetectorParams {
    method: Method,
    features: Option<Features>,
    backbone: Option<Backbone>,
    trainer: Option<Trainer>,
    transforms: Option<Transforms>,
    window: Option<[usize; 2]>,
    cell: Option<usize>,
    components: Option<usize>,
    grouping: Grouping,
    mirror: Mirror,
    rotation: f64,
    scale_step: Option<f64>,
    steps: usize,
    c: Option<f64>,
    loss: Loss,
    rounds: usize,
    overlap: Option<f64>,
    regression: bool,
    cache_mb: usize,
    time_limit: Option<f64>,
    tolerance: f64,
    seed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    search: Option<Search>,
    #[serde(skip_serializing_if = "is_normal")]
    effort: Effort,
}

fn is_normal(effort: &Effort) -> bool {
    *effort == Effort::Normal
}

impl From<detect::DetectorParams> for DetectorParams {
    fn from(params: detect::DetectorParams) -> Self {
        Self {
            method: params.method,
            features: params.features,
            backbone: params.backbone.map(Into::into),
            trainer: params.trainer,
            transforms: params.transforms,
            window: params.window,
            cell: params.cell,
            components: params.components,
            grouping: params.grouping,
            mirror: params.mirror,
            rotation: params.rotation,
            scale_step: params.scale_step,
            steps: params.steps,
            c: params.c,
            loss: params.loss,
            rounds: params.rounds,
            overlap: params.overlap,
            regression: params.regression,
            cache_mb: params.cache_mb,
            time_limit: params.time_limit,
            tolerance: params.tolerance,
            seed: params.seed,
            search: params.search,
            effort: params.effort,
        }
    }
}

impl From<DetectorParams> for detect::DetectorParams {
    fn from(stored: DetectorParams) -> Self {
        let mut params = Self::default();
        params.method = stored.method;
        params.features = stored.features;
        params.backbone = stored.backbone.map(Into::into);
        params.trainer = stored.trainer;
        params.transforms = stored.transforms;
        params.window = stored.window;
        params.cell = stored.cell;
        params.components = stored.components;
        params.grouping = stored.grouping;
        params.mirror = stored.mirror;
        params.rotation = stored.rotation;
        params.scale_step = stored.scale_step;
        params.steps = stored.steps;
        params.c = stored.c;
        params.loss = stored.loss;
        params.rounds = stored.rounds;
        params.overlap = stored.overlap;
        params.regression = stored.regression;
        params.cache_mb = stored.cache_mb;
        params.time_limit = stored.time_limit;
        params.tolerance = stored.tolerance;
        params.seed = stored.seed;
        params.search = stored.search;
        params.effort = stored.effort;
        params
    }
}

impl Default for DetectorParams {
    fn default() -> Self {
        Self {
            method: Method::Epcc,
            features: None,
            backbone: None,
            trainer: None,
            transforms: None,
            window: None,
            cell: None,
            components: None,
            grouping: Grouping::Aspect,
            mirror: Mirror::Auto,
            rotation: 0.0,
            scale_step: None,
            steps: 1,
            c: None,
            loss: Loss::Hinge,
            rounds: 4,
            overlap: None,
            regression: true,
            cache_mb: 512,
            time_limit: None,
            tolerance: 0.01,
            seed: 0,
            search: None,
            effort: Effort::Normal,
        }
    }
}
