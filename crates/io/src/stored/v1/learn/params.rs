//! The settings that a model was trained with.
//!
//! Each `Default` here is what a file means by leaving a key out, and stays as it is when the library's defaults
//! change.

use polycone_learn::baselines::Kernel;
use polycone_learn::classifier::{self, Method, Scale, Vertex};
use polycone_learn::ranking;
use polycone_learn::solver::Loss;
use polycone_learn::structured::{self, Rescaling};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierParams {
    method: Option<Method>,
    c: Option<f64>,
    c_positive: Option<f64>,
    c_negative: Option<f64>,
    loss: Option<Loss>,
    scale: Scale,
    accept: Option<f64>,
    probabilities: bool,
    cones: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    neighbours: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    means: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    discriminant: Option<bool>,
    compact: bool,
    vertex: Vertex,
    nu: Option<f64>,
    reward: Option<f64>,
    ridge: bool,
    stochastic: bool,
    kernel: Option<Kernel>,
    gamma: Option<f64>,
    costs: Option<Costs>,
    rescaling: Rescaling,
    background: Vec<String>,
    class_weights: ClassWeights,
    tolerance: f64,
    max_passes: usize,
    seed: u64,
}

impl Default for ClassifierParams {
    fn default() -> Self {
        Self {
            method: None,
            c: None,
            c_positive: None,
            c_negative: None,
            loss: None,
            scale: Scale::Auto,
            accept: Some(0.95),
            probabilities: false,
            cones: None,
            neighbours: None,
            means: false,
            discriminant: None,
            compact: false,
            vertex: Vertex::Mean,
            nu: None,
            reward: None,
            ridge: true,
            stochastic: false,
            kernel: None,
            gamma: None,
            costs: None,
            rescaling: Rescaling::Slack,
            background: Vec::new(),
            class_weights: ClassWeights::Equal,
            tolerance: 0.01,
            max_passes: 2000,
            seed: 0,
        }
    }
}

impl From<classifier::ClassifierParams> for ClassifierParams {
    fn from(params: classifier::ClassifierParams) -> Self {
        Self {
            method: params.method,
            c: params.c,
            c_positive: params.c_positive,
            c_negative: params.c_negative,
            loss: params.loss,
            scale: params.scale,
            accept: params.accept,
            probabilities: params.probabilities,
            cones: params.cones,
            neighbours: params.neighbours,
            means: params.means,
            discriminant: params.discriminant,
            compact: params.compact,
            vertex: params.vertex,
            nu: params.nu,
            reward: params.reward,
            ridge: params.ridge,
            stochastic: params.stochastic,
            kernel: params.kernel,
            gamma: params.gamma,
            costs: params.costs.map(Into::into),
            rescaling: params.rescaling,
            background: params.background,
            class_weights: params.class_weights.into(),
            tolerance: params.tolerance,
            max_passes: params.max_passes,
            seed: params.seed,
        }
    }
}

impl From<ClassifierParams> for classifier::ClassifierParams {
    fn from(stored: ClassifierParams) -> Self {
        let mut params = Self::default();
        params.method = stored.method;
        params.c = stored.c;
        params.c_positive = stored.c_positive;
        params.c_negative = stored.c_negative;
        params.loss = stored.loss;
        params.scale = stored.scale;
        params.accept = stored.accept;
        params.probabilities = stored.probabilities;
        params.cones = stored.cones;
        params.neighbours = stored.neighbours;
        params.means = stored.means;
        params.discriminant = stored.discriminant;
        params.compact = stored.compact;
        params.vertex = stored.vertex;
        params.nu = stored.nu;
        params.reward = stored.reward;
        params.ridge = stored.ridge;
        params.stochastic = stored.stochastic;
        params.kernel = stored.kernel;
        params.gamma = stored.gamma;
        params.costs = stored.costs.map(Into::into);
        params.rescaling = stored.rescaling;
        params.background = stored.background;
        params.class_weights = stored.class_weights.into();
        params.tolerance = stored.tolerance;
        params.max_passes = stored.max_passes;
        params.seed = stored.seed;
        params
    }
}

/// By true class, and then by answer.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Costs(BTreeMap<String, BTreeMap<String, f64>>);

impl From<structured::Costs> for Costs {
    fn from(costs: structured::Costs) -> Self {
        Self(costs.into_table())
    }
}

impl From<Costs> for structured::Costs {
    fn from(Costs(table): Costs) -> Self {
        Self::from_table(table)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ClassWeights {
    Equal,
    Balanced,
    Given(BTreeMap<String, f64>),
}

impl From<classifier::ClassWeights> for ClassWeights {
    fn from(weights: classifier::ClassWeights) -> Self {
        match weights {
            classifier::ClassWeights::Equal => Self::Equal,
            classifier::ClassWeights::Balanced => Self::Balanced,
            classifier::ClassWeights::Given(by_class) => Self::Given(by_class),
            other => unreachable!("{other:?} was added to the library without a stored form"),
        }
    }
}

impl From<ClassWeights> for classifier::ClassWeights {
    fn from(stored: ClassWeights) -> Self {
        match stored {
            ClassWeights::Equal => Self::Equal,
            ClassWeights::Balanced => Self::Balanced,
            ClassWeights::Given(by_class) => Self::Given(by_class),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RankerParams {
    method: Option<Method>,
    c: Option<f64>,
    normalise: bool,
    scale: Scale,
    tolerance: f64,
    max_passes: usize,
    seed: u64,
}

impl Default for RankerParams {
    fn default() -> Self {
        Self { method: None, c: None, normalise: true, scale: Scale::Auto, tolerance: 0.01, max_passes: 1000, seed: 0 }
    }
}

impl From<ranking::RankerParams> for RankerParams {
    fn from(params: ranking::RankerParams) -> Self {
        Self {
            method: params.method,
            c: params.c,
            normalise: params.normalise,
            scale: params.scale,
            tolerance: params.tolerance,
            max_passes: params.max_passes,
            seed: params.seed,
        }
    }
}

impl From<RankerParams> for ranking::RankerParams {
    fn from(stored: RankerParams) -> Self {
        let mut params = Self::default();
        params.method = stored.method;
        params.c = stored.c;
        params.normalise = stored.normalise;
        params.scale = stored.scale;
        params.tolerance = stored.tolerance;
        params.max_passes = stored.max_passes;
        params.seed = stored.seed;
        params
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaggerParams {
    method: Option<Method>,
    c: Option<f64>,
    cones: Option<usize>,
    scale: Scale,
    tolerance: f64,
    max_passes: usize,
    seed: u64,
}

impl Default for TaggerParams {
    fn default() -> Self {
        Self { method: None, c: None, cones: None, scale: Scale::Auto, tolerance: 0.01, max_passes: 500, seed: 0 }
    }
}

impl From<structured::TaggerParams> for TaggerParams {
    fn from(params: structured::TaggerParams) -> Self {
        Self {
            method: params.method,
            c: params.c,
            cones: params.cones,
            scale: params.scale,
            tolerance: params.tolerance,
            max_passes: params.max_passes,
            seed: params.seed,
        }
    }
}

impl From<TaggerParams> for structured::TaggerParams {
    fn from(stored: TaggerParams) -> Self {
        let mut params = Self::default();
        params.method = stored.method;
        params.c = stored.c;
        params.cones = stored.cones;
        params.scale = stored.scale;
        params.tolerance = stored.tolerance;
        params.max_passes = stored.max_passes;
        params.seed = stored.seed;
        params
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StructuredParams {
    c: f64,
    rescaling: Rescaling,
    tolerance: f64,
    max_passes: usize,
    seed: u64,
}

impl Default for StructuredParams {
    fn default() -> Self {
        Self { c: 1.0, rescaling: Rescaling::Margin, tolerance: 0.01, max_passes: 1000, seed: 0 }
    }
}

impl From<structured::StructuredParams> for StructuredParams {
    fn from(params: structured::StructuredParams) -> Self {
        Self {
            c: params.c,
            rescaling: params.rescaling,
            tolerance: params.tolerance,
            max_passes: params.max_passes,
            seed: params.seed,
        }
    }
}

impl From<StructuredParams> for structured::StructuredParams {
    fn from(stored: StructuredParams) -> Self {
        let mut params = Self::default();
        params.c = stored.c;
        params.rescaling = stored.rescaling;
        params.tolerance = stored.tolerance;
        params.max_passes = stored.max_passes;
        params.seed = stored.seed;
        params
    }
}
