//! The settings of a classifier, their defaults and their checks.

use crate::baselines::Kernel;
use crate::error::positive;
use crate::solver::Loss;
use crate::structured::emissions::LIFTS;
use crate::structured::{Costs, Rescaling};
use crate::{Result, require};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The shape fitted to each class. `docs/methods.md` states each one's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// A union of compact cones along the class's own axes: the default.
    Cone,
    /// The extended polyhedral conic classifier.
    Epcc,
    /// The polyhedral conic classifier.
    Pcc,
    /// The cone of the Euclidean norm.
    Ellipsoid,
    /// One-class EPCC, which needs no negatives.
    OcEpcc,
    /// The linear SVM.
    Svm,
    /// A linear SVM on the explicit map of the χ² kernel.
    Additive,
    /// The kernel SVM.
    Ksvm,
    /// Support vector data description: a sphere round the positives.
    Svdd,
    /// The generalised eigenvalue proximal SVM.
    Gepsvm,
    /// The one-sided best-fitting hyperplane classifier.
    Bfhc,
    /// The 1-vs-Set machine: a linear SVM with two thresholds.
    #[strum(serialize = "1-vs-set")]
    OneVsSet,
}
crate::impl_names!(Method, "method");

/// How columns are brought to one scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Scale {
    /// Chosen from the training data.
    Auto,
    /// Used as they are.
    None,
    /// Each divided by its standard deviation.
    Standard,
}
crate::impl_names!(Scale, "scale");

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

/// How to train a [`Classifier`](super::Classifier). What is left as `None` or `Auto` is chosen on held-out folds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClassifierParams {
    /// The shape fitted to each class. Unless set it is `cone`; but where features outnumber rows, and neither `c`, `cones`
    /// nor `nu` is given, a compact `ellipsoid` is tried too.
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
    /// The share of known-class rows to accept. `None` gives a closed-set model with raw decision values.
    pub accept: Option<f64>,
    /// Calibrate probabilities even where nothing else needs held-out folds.
    pub probabilities: bool,
    /// The most cones a class, for `cone`.
    pub cones: Option<usize>,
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
    /// How `costs` enter. Slack rescaling, the default, weighs each mistake by its cost. Margin rescaling only widens its
    /// margin, which moves the borders much less.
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

impl Method {
    /// Refuses a method that `what` cannot use.
    #[doc(hidden)]
    pub fn require_among(self, methods: &[Method], what: &str) -> Result<()> {
        let names = methods.iter().map(Method::to_string).collect::<Vec<_>>().join(", ");
        require!(methods.contains(&self), Setting, "{what} cannot use {self}; choose from {names}");
        Ok(())
    }

    pub(super) fn works_without_negatives(self) -> bool {
        matches!(self, Method::Cone | Method::OcEpcc | Method::Svdd)
    }
}

impl ClassifierParams {
    /// Refuses settings that are out of range, or that the method would ignore.
    pub fn check(&self) -> Result<()> {
        use Method::*;
        let numbers = [("C", self.c), ("C for positives", self.c_positive), ("C for negatives", self.c_negative)];
        for (name, value) in
            numbers.into_iter().chain([("nu", self.nu), ("the reward", self.reward), ("gamma", self.gamma)])
        {
            positive(name, value)?;
            require!(
                value.is_none_or(|value| (1e-30..1e30).contains(&value)),
                Setting,
                "{name} must lie between 1e-30 and 1e30"
            );
        }
        positive("the tolerance", self.tolerance)?;
        require!(
            self.max_passes > 0 && self.cones != Some(0),
            Setting,
            "the numbers of passes and cones must be at least 1"
        );
        if let Some(share) = self.accept {
            require!(share > 0.0 && share < 1.0, Setting, "the share to accept must lie between 0 and 1, not {share}");
        }
        if let ClassWeights::Given(weights) = &self.class_weights {
            weights
                .iter()
                .try_for_each(|(class, &weight)| positive(&format!("the weight of class {class:?}"), weight))?;
        }
        require!(self.nu.is_none() || self.reward.is_none(), Setting, "give nu or the reward, not both");
        let cones = [Cone, Epcc, Pcc, Ellipsoid, OcEpcc];
        let sides = self.c_positive.or(self.c_negative).is_some();
        let uses: [(&str, bool, &[Method]); 9] = [
            ("the number of cones", self.cones.is_some(), &[Cone]),
            ("compactness", self.compact, &cones),
            ("the vertex", self.vertex != Vertex::Mean, &cones),
            ("a cost matrix, or a set of transformations,", self.costs.is_some(), &LIFTS),
            ("nu", self.nu.is_some(), &[Cone, OcEpcc]),
            (
                "the reward, the ridge or the stochastic solver",
                self.reward.is_some() || !self.ridge || self.stochastic,
                &[OcEpcc],
            ),
            ("the kernel", self.kernel.is_some() || self.gamma.is_some(), &[Ksvm, Svdd]),
            (
                "the squared hinge",
                self.loss == Some(Loss::SquaredHinge),
                &[Cone, Epcc, Pcc, Ellipsoid, Svm, Additive, Bfhc, OneVsSet],
            ),
            ("a separate C for each side", sides, &[Cone, Epcc, Pcc, Ellipsoid, Svm, Additive, Ksvm, Bfhc, OneVsSet]),
        ];
        let refined = self.vertex == Vertex::Refined;
        require!(
            !refined || !self.stochastic,
            Setting,
            "the stochastic solver gives no direction in which to refine the vertex"
        );
        if let Some(costs) = &self.costs {
            let plain = !sides
                && !refined
                && self.nu.is_none()
                && self.background.is_empty()
                && self.loss != Some(Loss::SquaredHinge);
            require!(
                plain,
                Setting,
                "joint training has one C, the hinge loss, and no nu, background or refined vertex"
            );
            costs.check()?;
        }
        for (what, given, methods) in uses {
            let names = methods.iter().map(Method::to_string).collect::<Vec<_>>().join(", ");
            require!(
                !given || methods.contains(&self.method()),
                Setting,
                "{what} applies to {names}, not to {}",
                self.method()
            );
        }
        Ok(())
    }

    /// The method and those of its main settings that are settled, in a few words.
    #[doc(hidden)]
    pub fn describe(&self) -> String {
        let number = |name: &str, value: Option<f64>| value.map(|value| format!("{name} {}", value as f32));
        let parts = [
            self.method.map(|method| method.to_string()),
            (self.scale != Scale::Auto).then(|| format!("scale {}", self.scale)),
            self.cones.map(|cones| format!("cones {cones}")),
            number("nu", self.nu),
            number("gamma", self.gamma),
            number("C", self.c.filter(|_| self.c_positive.and(self.c_negative).is_none())),
            number("C+", self.c_positive),
            number("C-", self.c_negative),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Whether turning and shifting all rows alike leaves the scores as they are.
    pub(super) fn sees_only_distances(&self) -> bool {
        use Method::*;
        [Cone, Svm, Ellipsoid, Bfhc, OneVsSet, Ksvm, Svdd].contains(&self.method())
            && self.vertex != Vertex::Median
            && self.kernel != Some(Kernel::Quadratic)
    }

    pub(crate) fn method(&self) -> Method {
        self.method.unwrap_or(Method::Cone)
    }

    pub(super) fn loss(&self) -> Loss {
        self.loss.unwrap_or(if self.method() == Method::Cone { Loss::SquaredHinge } else { Loss::Hinge })
    }

    pub(super) fn kernel(&self) -> Kernel {
        self.kernel.unwrap_or(if self.method() == Method::Svdd { Kernel::Linear } else { Kernel::Gaussian })
    }
}
