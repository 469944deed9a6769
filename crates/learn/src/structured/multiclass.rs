//! Crammer and Singer's multiclass SVM (2001) with a cost matrix, and its equivariant form, in which a row's
//! transformed copies share one slack.

use super::cut::Psi;
use super::emissions::{Emissions, OwnClass};
use super::solver::{Effort, Oracle, Solver};
use crate::costs::Rescaling;
use crate::methods::{ClassifierParams, Data, Fitted, Path};
use crate::orbits::Copies;
use crate::{Monitor, Result, Stage};

/// An oracle scores every class for every copy, which is worth this many sweeps over the cached constraints.
const SWEEPS: usize = 10;

pub(super) struct Multiclass<'a> {
    pub emissions: &'a Emissions<'a>,
    pub costs: &'a [f32],
    pub samples: usize,
    pub copies: usize,
    pub rescaling: Rescaling,
}

impl Oracle for Multiclass<'_> {
    fn samples(&self) -> usize {
        self.samples
    }

    fn dim(&self) -> usize {
        self.emissions.prior().len()
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let classes = self.emissions.classes();
        let rows = i * self.copies..(i + 1) * self.copies;
        let emissions = self.emissions.scores(rows.clone(), w, OwnClass::TiedToHome);
        let truth = self.emissions.class_of(rows.start);
        let costs = &self.costs[truth * classes..][..classes];
        let scale = |cost: f32| if self.rescaling == Rescaling::Slack { cost } else { 1.0 };

        let mut worst = None;
        let mut worst_violation = 0.0;
        for (row, emissions) in rows.zip(emissions.chunks(classes)) {
            for (emission, &cost) in emissions.iter().zip(costs) {
                let violation = cost + scale(cost) * (emission.score - emissions[truth].score);
                if violation > worst_violation {
                    worst_violation = violation;
                    worst = Some((row, emission.part, cost));
                }
            }
        }
        let Some((row, part, cost)) = worst else {
            return Ok(0.0);
        };
        self.emissions.add(row, self.emissions.home(row), scale(cost), psi);
        self.emissions.add(row, part, -scale(cost), psi);
        Ok(cost.into())
    }

    fn prior(&self) -> Option<&[f32]> {
        Some(self.emissions.prior())
    }

    fn is_constrained(&self) -> bool {
        self.emissions.is_constrained()
    }

    fn project(&self, w: &mut [f32]) {
        self.emissions.project(w);
    }
}

/// Each class's path over `cs`, all trained together, and the number of constraints held at its end.
pub(crate) fn fit(
    data: Data<'_>,
    costs: &[f32],
    params: &ClassifierParams,
    cs: &[f64],
    monitor: Monitor<'_>,
) -> Result<(Vec<Path>, usize)> {
    let samples = data.rows.len();
    let copies = data.rows.copies();
    let ids: Vec<usize> = (0..samples * copies).map(|i| data.ids[i / copies]).collect();
    let weights: Vec<f32> = (0..samples * copies).map(|i| data.weights[i / copies]).collect();
    let rows = Copies::all(data.rows);
    let emissions = Emissions::new(Data { rows: &rows, ids: &ids, weights: &weights, ..data }, params, monitor)?;
    let oracle = Multiclass { emissions: &emissions, costs, samples, copies, rescaling: params.rescaling };
    let effort = Effort { sweeps: SWEEPS, ..Effort::new(samples, params.tolerance, params.max_passes) };
    let mut solver = Solver::new(&oracle, params.seed);
    let mut paths = vec![Path::new(); data.classes.len()];
    let mut constraints = 0;
    for c in cs {
        let cost = |i: usize| c * f64::from(data.weights[i]);
        let outcome = solver.solve(cost, effort, Stage::training("the classes"), monitor.muted())?;
        for (path, scorer) in paths.iter_mut().zip(emissions.scorers(&outcome.weights)) {
            path.push(Fitted { scorer, report: outcome.report });
        }
        constraints = outcome.constraints;
    }
    Ok((paths, constraints))
}
