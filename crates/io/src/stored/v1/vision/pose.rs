//! The pose model.

use super::super::learn::Report;
use super::detector::{Detector, DetectorParams};
use super::template::{Regressor, Weights};
use polycone_learn::classifier::Method;
use polycone_vision::boxes::Training;
use polycone_vision::pose;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct PoseModel {
    params: PoseParams,
    detector: Detector,
    classes: Vec<PoseClass>,
}

impl From<pose::PoseModel> for PoseModel {
    fn from(model: pose::PoseModel) -> Self {
        Self {
            params: model.params().clone().into(),
            detector: model.detector().clone().into(),
            classes: model.classes().iter().cloned().map(Into::into).collect(),
        }
    }
}

impl From<PoseModel> for pose::PoseModel {
    fn from(stored: PoseModel) -> Self {
        Self::new(stored.params.into(), stored.detector.into(), stored.classes.into_iter().map(Into::into).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub struct PoseClass {
    name: String,
    parts: Vec<String>,
    c: f64,
    report: Report,
    span: [usize; 2],
    templates: Vec<Weights>,
    springs: Vec<Spring>,
    nudges: Vec<PartRegressor>,
}

impl From<pose::PoseClass> for PoseClass {
    fn from(class: pose::PoseClass) -> Self {
        let pose::PartModel { span, templates, springs, regressors } = class.model().clone();
        Self {
            name: class.name,
            parts: class.parts,
            c: class.c,
            report: class.report.into(),
            span,
            templates: templates.into_iter().map(Into::into).collect(),
            springs: springs.into_iter().map(Into::into).collect(),
            nudges: regressors.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<PoseClass> for pose::PoseClass {
    fn from(stored: PoseClass) -> Self {
        let model = pose::PartModel {
            span: stored.span,
            templates: stored.templates.into_iter().map(Into::into).collect(),
            springs: stored.springs.into_iter().map(Into::into).collect(),
            regressors: stored.nudges.into_iter().map(Into::into).collect(),
        };
        Self::new(stored.name, stored.parts, stored.c, stored.report.into(), model)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Spring {
    parent: Option<usize>,
    rest: [f32; 2],
    stiffness: [f32; 2],
    lean: [f32; 2],
}

impl From<pose::Spring> for Spring {
    fn from(spring: pose::Spring) -> Self {
        Self { parent: spring.parent, rest: spring.rest, stiffness: spring.stiffness, lean: spring.lean }
    }
}

impl From<Spring> for pose::Spring {
    fn from(stored: Spring) -> Self {
        Self { parent: stored.parent, rest: stored.rest, stiffness: stored.stiffness, lean: stored.lean }
    }
}

#[derive(Serialize, Deserialize)]
pub struct PartRegressor {
    parts: Vec<usize>,
    regressor: Regressor,
}

impl From<pose::PartRegressor> for PartRegressor {
    fn from(regressor: pose::PartRegressor) -> Self {
        Self { parts: regressor.parts, regressor: regressor.regressor.into() }
    }
}

impl From<PartRegressor> for pose::PartRegressor {
    fn from(stored: PartRegressor) -> Self {
        Self { parts: stored.parts, regressor: stored.regressor.into() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PoseParams {
    detector: DetectorParams,
    trainer: Training,
    method: Method,
    c: Option<f64>,
    tolerance: f64,
    max_passes: usize,
    seed: u64,
}

impl From<pose::PoseParams> for PoseParams {
    fn from(params: pose::PoseParams) -> Self {
        Self {
            detector: params.detector.into(),
            trainer: params.trainer,
            method: params.method,
            c: params.c,
            tolerance: params.tolerance,
            max_passes: params.max_passes,
            seed: params.seed,
        }
    }
}

impl From<PoseParams> for pose::PoseParams {
    fn from(stored: PoseParams) -> Self {
        let mut params = Self::default();
        params.detector = stored.detector.into();
        params.trainer = stored.trainer;
        params.method = stored.method;
        params.c = stored.c;
        params.tolerance = stored.tolerance;
        params.max_passes = stored.max_passes;
        params.seed = stored.seed;
        params
    }
}

impl Default for PoseParams {
    fn default() -> Self {
        Self {
            detector: DetectorParams::default(),
            trainer: Training::Structured,
            method: Method::Epcc,
            c: None,
            tolerance: 0.05,
            max_passes: 30,
            seed: 0,
        }
    }
}
