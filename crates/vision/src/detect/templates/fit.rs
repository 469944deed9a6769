//! From a template's examples to its weights and its box regressor, by any of the methods.

use super::context::Context;
use super::examples::{Example, TemplateInTraining, windows};
use crate::Result;
use crate::boxes::regression::BoxRegressor;
use crate::detect::Mirror;
use crate::joint_template::TemplateLift;
use crate::template::Weights;
use polycone_learn::baselines::{Slab, best_fitting_hyperplane};
use polycone_learn::classifier::Method;
use polycone_learn::solver::one_class::{OneClass, rewards};
use polycone_learn::solver::{Problem, Solution};
use polycone_learn::{Rows, stats};

/// The duality gap that is good enough for all but the last solve.
pub const ROUGH_GAP: f64 = 0.1;
/// `C₊ / C₋`.
const POSITIVE_WEIGHT: f32 = 2.0;
/// The one-class program's reward, as a share of the positives' mean distance from the vertex.
const NU: f64 = 0.1;
/// Several times what a solve usually takes.
const MAX_PASSES: usize = 400;

/// Says which training images a fit may learn from.
pub type Admits<'a> = &'a (dyn Fn(usize) -> bool + Sync);

/// The decision value that a method pushes negatives below.
pub fn negative_margin(method: Method) -> f32 {
    if method == Method::Bfhc { Slab::OF_POSITIVES.low - 1.0 } else { -1.0 }
}

pub struct Fit {
    pub weights: Weights,
    /// Its multipliers are those of the positives, and then of the negatives.
    pub solution: Solution,
}

/// The examples from the images that `admits` lets through.
pub fn admitted<'a>(examples: &'a [Example], admits: Admits<'_>) -> Vec<&'a Example> {
    examples.iter().filter(|example| admits(example.place.image)).collect()
}

/// Trains a template to a duality gap of `tolerance`, or the user's if that is wider. `None` without examples on both
/// sides.
pub fn weights(
    context: Context<'_>,
    template: &TemplateInTraining,
    admits: Admits<'_>,
    c: f64,
    tolerance: f64,
) -> Result<Option<Fit>> {
    let Context { params, monitor, .. } = context;
    let positives = admitted(&template.positives, admits);
    let negatives = admitted(&template.negatives, admits);
    if positives.is_empty() || negatives.is_empty() {
        return Ok(None);
    }
    let examples = || positives.iter().chain(&negatives).copied();
    let rows = windows(examples()).additive(params.method == Method::Additive);
    let is_positive: Vec<bool> = (0..rows.len()).map(|i| i < positives.len()).collect();
    let positive_costs: Vec<f32> =
        positives.iter().map(|example| c as f32 * example.weight * POSITIVE_WEIGHT).collect();
    let negative_costs = negatives.iter().map(|example| c as f32 * example.weight);
    let costs: Vec<f32> = positive_costs.iter().copied().chain(negative_costs).collect();
    let mut start: Vec<f32> = examples().map(|example| example.alpha).collect();
    if params.method == Method::Bfhc {
        // Its solver has a second multiplier for each positive.
        start.resize(rows.len() + positives.len(), 0.0);
    }

    let lift = TemplateLift::new(params.method, &windows(positives.iter().copied()), &positive_costs, rows.width());
    let mut problem = Problem::new(&rows, &*lift.lift, &is_positive, &costs);
    problem.loss = params.loss();
    problem.tolerance = tolerance.max(params.tolerance());
    problem.max_passes = MAX_PASSES;
    problem.seed = params.seed;
    problem.start = Some(&start);
    let solution = match params.method {
        Method::Bfhc => best_fitting_hyperplane(&problem, monitor)?,
        Method::OcEpcc => {
            // Program (4) averages each side's losses; this λ gives the positives the weight that C does elsewhere.
            let lambda = 1.0 / stats::total(&positive_costs);
            OneClass::new(problem, lambda, &rewards(&problem, rows.width(), NU)).solve(monitor)?
        }
        _ => problem.solve(monitor)?,
    };

    let mut weights = lift.weights(&solution.weights, solution.bias);
    if template.mirror == Mirror::Symmetric {
        // This is what training on the mirrored negatives too would roughly give.
        weights.symmetrise(&template.shape, context.mirror);
    }
    Ok(Some(Fit { weights, solution }))
}

/// A template's box regressor.
pub fn regressor(context: Context<'_>, template: &TemplateInTraining, admits: Admits<'_>) -> Result<BoxRegressor> {
    if !context.params.regression {
        return Ok(BoxRegressor::default());
    }
    let neighbours = admitted(&template.neighbours, admits);
    let moves: Vec<_> = neighbours.iter().map(|example| example.target).collect();
    let penalty = context.plan.tuning.regression_penalty;
    let mut regressor = BoxRegressor::fit(&windows(neighbours), &moves, penalty, context.params.seed, context.monitor)?;
    if template.mirror == Mirror::Symmetric {
        regressor.symmetrise(template.shape.window[0], context.mirror);
    }
    Ok(regressor)
}
