//! Refusing settings that are out of range, or that the method would ignore.

use super::Method;
use super::definition::Setting;
use super::params::{ClassWeights, ClassifierParams, Vertex};
use crate::error::positive;
use crate::solver::Loss;
use crate::{Result, require};
use strum::VariantArray;

/// Solvers hold these settings in single precision.
const SINGLE_PRECISION: std::ops::Range<f64> = 1e-30..1e30;
/// Well before this, the cones have stopped mattering.
const MAX_NEIGHBOUR_WEIGHT: f64 = 1000.0;

impl Method {
    /// The methods that pass `test`.
    pub(crate) fn all_that(test: impl Fn(Method) -> bool) -> Vec<Method> {
        Method::VARIANTS.iter().copied().filter(|&method| test(method)).collect()
    }

    /// The methods whose scores are linear in their weights, as joint training, taggers and rankers need.
    pub(crate) fn joint() -> Vec<Method> {
        Method::all_that(|method| method.uses(Setting::Costs))
    }

    /// Refuses a method that `what` cannot use.
    pub fn require_among(self, methods: &[Method], what: &str) -> Result<()> {
        require!(methods.contains(&self), Setting, "{what} cannot use {self}; choose from {}", Method::list(methods));
        Ok(())
    }

    pub(crate) fn list(methods: &[Method]) -> String {
        methods.iter().map(Method::to_string).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn uses(self, setting: Setting) -> bool {
        self.definition().settings().contains(&setting)
    }
}

impl ClassifierParams {
    /// Refuses settings that are out of range, or that the method would ignore.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_combinations()?;
        let method = self.method();
        for &setting in Setting::VARIANTS.iter().filter(|&&setting| self.gives(setting)) {
            let users = Method::list(&Method::all_that(|method| method.uses(setting)));
            require!(method.uses(setting), Setting, "{setting} applies to {users}, not to {method}");
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        let numbers = [
            ("C", self.c),
            ("C for positives", self.c_positive),
            ("C for negatives", self.c_negative),
            ("nu", self.nu),
            ("the reward", self.reward),
            ("gamma", self.gamma),
        ];
        for (name, value) in numbers {
            positive(name, value)?;
            let fits = value.is_none_or(|value| SINGLE_PRECISION.contains(&value));
            require!(fits, Setting, "{name} must lie between 1e-30 and 1e30");
        }
        let weight_fits = self.neighbours.is_none_or(|weight| (0.0..=MAX_NEIGHBOUR_WEIGHT).contains(&weight));
        require!(weight_fits, Setting, "the weight of neighbours must lie between 0 and {MAX_NEIGHBOUR_WEIGHT}");
        positive("the tolerance", self.tolerance)?;
        let counts_are_positive = self.max_passes > 0 && self.cones != Some(0);
        require!(counts_are_positive, Setting, "the numbers of passes and cones must be at least 1");
        if let Some(share) = self.accept {
            require!(share > 0.0 && share < 1.0, Setting, "the share to accept must lie between 0 and 1, not {share}");
        }
        if let ClassWeights::Given(weights) = &self.class_weights {
            for (class, &weight) in weights {
                positive(&format!("the weight of class {class:?}"), weight)?;
            }
        }
        Ok(())
    }

    fn check_combinations(&self) -> Result<()> {
        require!(self.nu.is_none() || self.reward.is_none(), Setting, "give nu or the reward, not both");
        let refines = self.vertex == Vertex::Refined;
        require!(
            !(refines && self.stochastic),
            Setting,
            "the stochastic solver gives no direction in which to refine the vertex"
        );
        if let Some(costs) = &self.costs {
            let unsupported =
                [Setting::CForEachSide, Setting::Neighbours, Setting::Discriminant, Setting::Nu, Setting::SquaredHinge];
            let gives_unsupported = unsupported.into_iter().any(|setting| self.gives(setting));
            require!(
                !gives_unsupported && !refines && self.background.is_empty(),
                Setting,
                "joint training has one C, the hinge loss, and no neighbours, discriminant, nu, background or refined vertex"
            );
            costs.check()?;
        }
        Ok(())
    }

    fn gives(&self, setting: Setting) -> bool {
        match setting {
            Setting::Cones => self.cones.is_some(),
            Setting::Neighbours => self.uses_neighbours(),
            Setting::Discriminant => self.discriminant == Some(true),
            Setting::Compact => self.compact,
            Setting::Vertex => self.vertex != Vertex::Mean,
            Setting::Costs => self.costs.is_some(),
            Setting::Nu => self.nu.is_some(),
            Setting::OneClassProgram => self.reward.is_some() || !self.ridge || self.stochastic,
            Setting::Kernel => self.kernel.is_some() || self.gamma.is_some(),
            Setting::SquaredHinge => self.loss == Some(Loss::SquaredHinge),
            Setting::CForEachSide => self.c_positive.is_some() || self.c_negative.is_some(),
        }
    }
}
