//! Crammer and Singer's multiclass SVM with a cost matrix, and its equivariant form, in which a row's transformed copies
//! share one slack.

use super::Rescaling;
use super::cut::Psi;
use super::emissions::Emissions;
use super::solver::{Effort, Oracle, Solver};
use crate::Stage;
use crate::classifier::ClassifierParams;
use crate::classifier::binary::Path;
use crate::classifier::data::Data;
use crate::orbits::Copies;
use crate::{Monitor, Result, require};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What each mistake costs. One that is not listed costs 1, so the default is the plain Crammer–Singer loss.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Costs(BTreeMap<String, BTreeMap<String, f64>>);

impl Costs {
    /// Sets the cost of giving `answer` for a row of class `truth`.
    pub fn set(&mut self, truth: impl Into<String>, answer: impl Into<String>, cost: f64) -> &mut Self {
        self.0.entry(truth.into()).or_default().insert(answer.into(), cost);
        self
    }

    /// The cost of giving `answer` for a row of class `truth`.
    pub fn get(&self, truth: &str, answer: &str) -> f64 {
        self.0.get(truth).and_then(|row| row.get(answer)).copied().unwrap_or(f64::from(truth != answer))
    }

    #[doc(hidden)]
    pub fn from_table(table: BTreeMap<String, BTreeMap<String, f64>>) -> Self {
        Self(table)
    }

    #[doc(hidden)]
    pub fn into_table(self) -> BTreeMap<String, BTreeMap<String, f64>> {
        self.0
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (truth, answer, &cost) in
            self.0.iter().flat_map(|(truth, row)| row.iter().map(move |(answer, cost)| (truth, answer, cost)))
        {
            require!(
                (0.0..1e15).contains(&cost),
                Setting,
                "the cost of {answer:?} for {truth:?} is {cost}; it must be finite and not negative"
            );
            require!(
                truth != answer || cost == 0.0,
                Setting,
                "the cost of the right answer for {truth:?} is {cost}; it must be 0"
            );
        }
        Ok(())
    }

    /// A class that is named here and is not among `classes`.
    pub(crate) fn stranger(&self, classes: &[String]) -> Option<&String> {
        self.0.iter().flat_map(|(truth, row)| row.keys().chain([truth])).find(|name| !classes.contains(name))
    }

    /// The costs among `classes`, a row for each true one.
    pub(crate) fn matrix(&self, classes: &[&str]) -> Vec<f32> {
        classes.iter().flat_map(|truth| classes.iter().map(|answer| self.get(truth, answer) as f32)).collect()
    }
}

struct Multiclass<'a> {
    emissions: &'a Emissions<'a>,
    costs: &'a [f32],
    samples: usize,
    copies: usize,
    rescaling: Rescaling,
}

impl Oracle for Multiclass<'_> {
    fn samples(&self) -> usize {
        self.samples
    }

    fn dim(&self) -> usize {
        self.emissions.prior().len()
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let (k, rows) = (self.emissions.classes(), i * self.copies..(i + 1) * self.copies);
        let (scores, truth) = (self.emissions.scores(rows.clone(), w, true), self.emissions.home(rows.start).1);
        let (costs, mut worst) = (&self.costs[truth * k..][..k], (0.0, None));
        let scale = |cost: f32| if self.rescaling == Rescaling::Slack { cost } else { 1.0 };
        for (row, scores) in rows.zip(scores.chunks(k)) {
            for (&(score, part), &cost) in scores.iter().zip(costs) {
                let violation = cost + scale(cost) * (score - scores[truth].0);
                if violation > worst.0 {
                    worst = (violation, Some((row, part, cost)));
                }
            }
        }
        let Some((row, part, cost)) = worst.1 else { return Ok(0.0) };
        self.emissions.add(row, self.emissions.home(row).0, scale(cost), psi);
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
    let (samples, copies) = (data.rows.len(), data.rows.copies());
    let ids: Vec<usize> = (0..samples * copies).map(|i| data.ids[i / copies]).collect();
    let weights: Vec<f32> = (0..samples * copies).map(|i| data.weights[i / copies]).collect();
    let rows = Copies::all(data.rows);
    let emissions = Emissions::new(Data { rows: &rows, ids: &ids, weights: &weights, ..data }, params, monitor)?;
    let oracle = Multiclass { emissions: &emissions, costs, samples, copies, rescaling: params.rescaling };
    let (mut solver, mut paths, mut held) =
        (Solver::new(&oracle, params.seed), vec![Path::new(); data.classes.len()], 0);
    for c in cs {
        let effort = Effort { sweeps: 10, ..Effort::new(samples, params.tolerance, params.max_passes) };
        let outcome = solver.solve(
            |i| c * f64::from(data.weights[i]),
            effort,
            Stage::training("the classes"),
            monitor.muted(),
        )?;
        paths
            .iter_mut()
            .zip(emissions.scorers(&outcome.weights))
            .for_each(|(path, scorer)| path.push((scorer, outcome.report)));
        held = outcome.constraints;
    }
    Ok((paths, held))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Matrix;
    use crate::classifier::scorer::score_rows;

    #[test]
    fn the_cut_is_the_worst_over_every_copy_and_answer() {
        let mut rng = fastrand::Rng::with_seed(0);
        let (rows, ids) =
            (Matrix::dense((0..24).map(|_| rng.f32()).collect::<Vec<_>>(), 4).unwrap(), [0, 0, 1, 1, 2, 2]);
        let data = Data { rows: &rows, ids: &ids, weights: &[1.0; 6], classes: &[0, 1, 2], costs: None };
        let (emissions, costs) = (
            Emissions::new(data, &ClassifierParams::default(), Monitor::default()).unwrap(),
            [0.0, 2.0, 0.5, 1.0, 0.0, 3.0, 4.0, 1.0, 0.0],
        );
        for (i, rescaling) in (0..3).flat_map(|i| [(i, Rescaling::Margin), (i, Rescaling::Slack)]) {
            let oracle = Multiclass { emissions: &emissions, costs: &costs, samples: 3, copies: 2, rescaling };
            let (w, mut psi): (Vec<f32>, _) =
                ((0..oracle.dim()).map(|_| rng.f32() - 0.5).collect(), Psi::new(oracle.dim()));
            let scores =
                score_rows(&emissions.scorers(&w).iter().collect::<Vec<_>>(), &rows, &[], Monitor::default()).unwrap();
            let violation = |at: usize| {
                let (lead, cost) = (scores[at] - scores[at / 3 * 3 + i], costs[3 * i + at % 3]);
                if rescaling == Rescaling::Margin { cost + lead } else { cost * (1.0 + lead) }
            };
            let found = oracle.cut(i, &w, &mut psi).unwrap() - psi.compact().dot(&w);
            assert!((found - f64::from((6 * i..6 * i + 6).map(violation).fold(0.0, f32::max))).abs() < 1e-2);
        }
    }
}
