//! A detector, and its templates.

use super::super::learn::Axes;
use super::features::{Backbone, ToneRange};
use super::one_pass::OnePass;
use super::outlining::Outliner;
use super::template::{Regressor, Shape, Weights};
use polycone_learn::classifier::Method;
use polycone_learn::solver::Loss;
use polycone_vision::boxes::calibration::Calibration;
use polycone_vision::boxes::regression::BoxRegressor;
use polycone_vision::boxes::suppression;
use polycone_vision::detect::templates::{self, TemplateClass};
use polycone_vision::detect::{self, ClassFit, Effort, Engine, Grouping, Mirror, Search, Trainer, one_pass};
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outliner: Option<Outliner>,
}

impl From<detect::Detector> for Detector {
    fn from(detector: detect::Detector) -> Self {
        let engine = |engine: &Engine| Self::from(engine.clone());
        let added = detector.engines()[1..].iter().map(engine).map(Self::without_network).collect();
        let outliner = detector.outliner().cloned().map(Into::into);
        Self { tone_range: detector.tone_range().map(Into::into), added, outliner, ..engine(&detector.engines()[0]) }
    }
}

impl From<Detector> for detect::Detector {
    fn from(mut stored: Detector) -> Self {
        let added = std::mem::take(&mut stored.added).into_iter().map(Into::into).collect();
        let tone_range = stored.tone_range.take().map(Into::into);
        let outliner = stored.outliner.take().map(Into::into);
        Self::new(stored.into(), added, tone_range).with_outliner(outliner)
    }
}

impl Detector {
    fn without_network(self) -> Self {
        Self { one_pass: self.one_pass.map(OnePass::without_network), ..self }
    }
}

impl From<Engine> for Detector {
    fn from(engine: Engine) -> Self {
        match engine {
            Engine::Templates(own) => Self {
                params: own.params.into(),
                features: own.features,
                cell: own.cell,
                axes: own.axes.map(Into::into),
                classes: own.classes.into_iter().map(Into::into).collect(),
                exclusive: own.exclusive,
                quick_resizing: own.resizing == Resizing::Quick,
                tone_range: None,
                one_pass: None,
                added: Vec::new(),
                outliner: None,
            },
            // The format has the fields of templates for this engine too.
            Engine::OnePass(own) => {
                let extent = templates::Extent { smallest: own.min_size, smallest_share: 0.0, clipped: true };
                let suppression = suppression::Suppression { overlap: own.overlap(), inside: 1.0, vote: false };
                let class = |fit| TemplateClass { fit, templates: Vec::new(), extent, suppression }.into();
                Self {
                    params: own.params.into(),
                    features: Features::HogColour,
                    cell: one_pass::PIXELS_PER_CELL,
                    axes: None,
                    classes: own.classes.into_iter().map(class).collect(),
                    exclusive: own.exclusive,
                    quick_resizing: false,
                    tone_range: None,
                    one_pass: Some((*own.model).into()),
                    added: Vec::new(),
                    outliner: None,
                }
            }
        }
    }
}

impl From<Detector> for Engine {
    fn from(stored: Detector) -> Self {
        let Detector { params, features, cell, axes, classes, exclusive, quick_resizing, one_pass, .. } = stored;
        let params = params.into();
        let classes = Vec::from_iter(classes.into_iter().map(TemplateClass::from));
        match one_pass {
            Some(model) => Self::OnePass(one_pass::OnePassDetector {
                params,
                model: Box::new(model.into()),
                min_size: classes.first().map_or(0.0, |class| class.extent.smallest),
                classes: classes.into_iter().map(|class| class.fit).collect(),
                exclusive,
            }),
            None => Self::Templates(templates::TemplateDetector {
                params,
                features,
                cell,
                axes: axes.map(Into::into),
                classes,
                exclusive,
                resizing: if quick_resizing { Resizing::Quick } else { Resizing::Fine },
                scanner: Default::default(),
            }),
        }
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
    /// The same as the `gain`, unless it is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gain_below: Option<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shift: Option<f32>,
    c: f64,
    boxes: usize,
    held_out_ap: Option<f64>,
}

impl From<TemplateClass> for DetectorClass {
    fn from(TemplateClass { fit, templates, extent, suppression }: TemplateClass) -> Self {
        Self {
            name: fit.name,
            templates: templates.into_iter().map(Into::into).collect(),
            extent: extent.into(),
            suppression: suppression.into(),
            threshold: fit.calibration.threshold,
            gain: fit.calibration.gain,
            gain_below: Some(fit.calibration.gain_below).filter(|&below| below != fit.calibration.gain),
            shift: Some(fit.calibration.shift).filter(|&shift| shift != 0.0),
            c: fit.c,
            boxes: fit.boxes,
            held_out_ap: fit.held_out_ap,
        }
    }
}

impl From<DetectorClass> for TemplateClass {
    fn from(stored: DetectorClass) -> Self {
        let DetectorClass { name, threshold, gain, gain_below, shift, c, boxes, held_out_ap, .. } = stored;
        let calibration =
            Calibration { threshold, gain, gain_below: gain_below.unwrap_or(gain), shift: shift.unwrap_or(0.0) };
        Self {
            fit: ClassFit { name, calibration, c, boxes, held_out_ap, held_out_hits: Default::default() },
            templates: stored.templates.into_iter().map(Into::into).collect(),
            extent: stored.extent.into(),
            suppression: stored.suppression.into(),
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
    #[serde(skip_serializing_if = "Option::is_none")]
    accept: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    masks: bool,
}

fn is_normal(effort: &Effort) -> bool {
    *effort == Effort::Normal
}

impl From<detect::DetectorParams> for DetectorParams {
    fn from(params: detect::DetectorParams) -> Self {
        let defaults = Self::default();
        Self {
            method: params.method,
            features: params.features,
            backbone: params.backbone.map(Into::into),
            trainer: params.trainer,
            transforms: params.transforms,
            window: params.window,
            cell: params.cell,
            components: params.components,
            grouping: params.grouping.unwrap_or(defaults.grouping),
            mirror: params.mirror,
            rotation: params.rotation.unwrap_or(defaults.rotation),
            scale_step: params.scale_step,
            steps: params.steps.unwrap_or(defaults.steps),
            c: params.c,
            loss: params.loss.unwrap_or(defaults.loss),
            rounds: params.rounds.unwrap_or(defaults.rounds),
            overlap: params.overlap,
            regression: params.regression,
            cache_mb: params.cache_mb,
            time_limit: params.time_limit,
            tolerance: params.tolerance.unwrap_or(defaults.tolerance),
            seed: params.seed,
            search: params.search,
            effort: params.effort,
            accept: params.accept,
            masks: params.masks,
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
        params.mirror = stored.mirror;
        params.scale_step = stored.scale_step;
        params.c = stored.c;
        params.overlap = stored.overlap;
        params.regression = stored.regression;
        params.cache_mb = stored.cache_mb;
        params.time_limit = stored.time_limit;
        params.tolerance = Some(stored.tolerance);
        params.seed = stored.seed;
        params.search = stored.search;
        params.effort = stored.effort;
        params.accept = stored.accept;
        params.masks = stored.masks;
        if stored.search != Some(Search::OnePass) {
            params.grouping = Some(stored.grouping);
            params.rotation = Some(stored.rotation);
            params.steps = Some(stored.steps);
            params.loss = Some(stored.loss);
            params.rounds = Some(stored.rounds);
        }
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
            accept: None,
            masks: false,
        }
    }
}
