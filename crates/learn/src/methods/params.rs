//! The settings of a classifier, and their defaults.

use super::Method;
use crate::baselines::Kernel;
use crate::costs::{Costs, Rescaling};
use crate::scaling::Scale;
use crate::solver::{DEFAULT_MAX_PASSES, DEFAULT_TOLERANCE, Loss};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where a cone's vertex goes among its positives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Vertex {
    /// Their mean, as in the paper.
    Mean,
    /// The median of each column.
    Median,
    /// The row nearest to all the others.
    Medoid,
    /// The mean, then moved for as long as the objective falls.
    Refined,
}
crate::impl_names!(Vertex, "vertex");

/// Weights that multiply those of each class's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ClassWeights {
    /// All 1.
    #[default]
    Equal,
    /// Each class weighs the same in total.
    Balanced,
    /// By class name; 1 for the others.
    Given(BTreeMap<String, f64>),
}

/// How to train a [`Classifier`](crate::classifier::Classifier). What is left as `None` or `Auto` is chosen on held-out
/// folds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClassifierParams {
    /// The shape fitted to each class. Unless set it is `cone`; but where features outnumber rows, and neither `c`,
    /// `cones` nor `nu` is given, a compact `ellipsoid` is tried too.
    pub method: Option<Method>,
    /// The cost of a margin error. For the one-class program it is `1/λ`, and for GEPSVM `1/δ`.
    pub c: Option<f64>,
    /// `C₊`, used in place of `c` for a class's own rows.
    pub c_positive: Option<f64>,
    /// `C₋`, used in place of `c` for the other rows.
    pub c_negative: Option<f64>,
    /// The squared hinge for `cone` and the hinge otherwise, unless set.
    pub loss: Option<Loss>,
    /// Scaling of the columns.
    pub scale: Scale,
    /// The share of each known class's rows to accept. `None` gives a closed-set model with raw decision values.
    pub accept: Option<f64>,
    /// Calibrate probabilities even where nothing else needs held-out folds.
    pub probabilities: bool,
    /// The most cones per class, for `cone`.
    pub cones: Option<usize>,
    /// For `cone`: what a score loses where the class's nearest neighbour is as far away as is usual. Given, it makes the
    /// model keep training rows as its neighbours. With 0 there are none, as by default where `cones` or `costs` are given.
    pub neighbours: Option<f64>,
    /// The neighbours are means of groups of rows, and not the rows. That is always so unless `neighbours` is given.
    pub means: bool,
    /// For `cone`: whether a learned space and boosted trees say which class a row is of, while the cones say whether it
    /// is of any. Unless set they are tried, if none of `c`, `cones` and `costs` is given.
    pub discriminant: Option<bool>,
    /// Force the paper's cones to accept a bounded region. `cone` always does.
    pub compact: bool,
    /// Where the vertex goes.
    pub vertex: Vertex,
    /// For the one-class program: the reward for steep slopes, as a share of the positives' mean distance.
    pub nu: Option<f64>,
    /// For `oc-epcc`: the paper's `s`, the same for every feature, in place of `nu`.
    pub reward: Option<f64>,
    /// For `oc-epcc`: penalise the slopes like the tilt. Without it the program is the paper's (4).
    pub ridge: bool,
    /// For `oc-epcc`: solve by the paper's Algorithm 1.
    pub stochastic: bool,
    /// For `ksvm` (Gaussian unless set) and `svdd` (linear unless set).
    pub kernel: Option<Kernel>,
    /// The kernel's `γ`.
    pub gamma: Option<f64>,
    /// Train all classes together by Crammer and Singer's program, with these costs for mistakes.
    pub costs: Option<Costs>,
    /// How `costs` enter. Slack rescaling, the default, weighs each mistake by its cost. Margin rescaling only widens
    /// its margin, which moves the boundaries much less.
    pub rescaling: Rescaling,
    /// Labels whose rows serve only as negatives: they get no class, and should come out as unknown.
    pub background: Vec<String>,
    /// Weights of the classes.
    pub class_weights: ClassWeights,
    /// The relative duality gap at which solvers stop.
    pub tolerance: f64,
    /// The most work a solver does, in passes over the rows.
    pub max_passes: usize,
    /// Seeds folds, clustering and the solvers' order.
    pub seed: u64,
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
            tolerance: DEFAULT_TOLERANCE,
            max_passes: DEFAULT_MAX_PASSES,
            seed: 0,
        }
    }
}

impl ClassifierParams {
    /// The method and those of its main settings that are settled, in a few words.
    pub fn describe(&self) -> String {
        let number = |name: &str, value: Option<f64>| value.map(|value| format!("{name} {}", value as f32));
        let parts = [
            self.method.map(|method| method.to_string()),
            (self.scale != Scale::Auto).then(|| format!("scale {}", self.scale)),
            self.cones.map(|cones| format!("cones {cones}")),
            number("neighbours", self.neighbours),
            self.means.then(|| "means".into()),
            (self.discriminant == Some(true)).then(|| "discriminant".into()),
            number("nu", self.nu),
            number("gamma", self.gamma),
            number("C", self.c.filter(|_| self.c_positive.and(self.c_negative).is_none())),
            number("C+", self.c_positive),
            number("C-", self.c_negative),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn method(&self) -> Method {
        self.method.unwrap_or(Method::Cone)
    }

    pub(crate) fn loss(&self) -> Loss {
        self.loss.unwrap_or(self.method().definition().default_loss())
    }

    pub(crate) fn uses_neighbours(&self) -> bool {
        self.neighbours.is_some_and(|weight| weight > 0.0)
    }

    /// Whether nothing was said of how many cones there are, or of how closely they fit.
    pub(crate) fn leaves_cones_open(&self) -> bool {
        [self.c, self.c_positive, self.c_negative].iter().all(Option::is_none)
            && self.cones.is_none()
            && self.costs.is_none()
    }

    /// Whether C is given, for all rows or for each side.
    pub(crate) fn has_c(&self) -> bool {
        self.c.is_some() || (self.c_positive.is_some() && self.c_negative.is_some())
    }

    /// The C to solve with once the search is over. It has no effect where each side has its own.
    pub(crate) fn settled_c(&self) -> f64 {
        self.c.unwrap_or(1.0)
    }
}
