//! Labelled, weighted rows as training sees them, and one-against-rest fitting over them.

use super::binary::{Binary, Path, additive_map};
use super::params::{ClassWeights, ClassifierParams, Method};
use crate::progress::Progress;
use crate::rows::{Subset, gather, map_rows};
use crate::{Labels, Monitor, Result, Rows, require, stats};
use rayon::prelude::*;
use std::hash::{DefaultHasher, Hasher};

/// Rows with their classes and weights.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub rows: &'a dyn Rows,
    /// Each row's class.
    pub ids: &'a [usize],
    /// Each row's weight in the objective.
    pub weights: &'a [f32],
    /// The classes to fit. Rows of any other serve only as negatives.
    pub classes: &'a [usize],
    /// For joint training: the cost of each of those classes as an answer, in a row for each as the truth.
    pub costs: Option<&'a [f32]>,
}

/// The rows that take part in training.
pub struct Selection {
    pub picks: Vec<usize>,
    /// The sample weights, summed over merged rows: how many rows each pick stands for.
    pub counts: Vec<f32>,
    /// The counts times the class weights.
    pub weights: Vec<f32>,
}

impl Selection {
    /// Drops rows without weight. With `merge`, equal rows of a class become one and the order is set by content, so that
    /// copies cannot leak between folds and neither the order of rows nor repeating in place of weighting matters.
    pub fn new(
        rows: &dyn Rows,
        labels: &Labels,
        given: Option<&[f32]>,
        by_class: &ClassWeights,
        merge: bool,
    ) -> Result<Self> {
        let (n, ids) = (rows.len(), labels.ids());
        require!(n > 0, Data, "there are no rows to train on");
        require!(ids.len() == n, Data, "there are {n} rows but {} labels", ids.len());
        let given = given.map_or_else(|| vec![1.0; n], <[f32]>::to_vec);
        require!(given.len() == n, Data, "there are {n} rows but {} sample weights", given.len());
        for (i, weight) in given.iter().enumerate() {
            require!(
                (0.0..1e15).contains(weight),
                Data,
                "row {}: the weight {weight} is negative or not finite",
                i + 1
            );
        }
        let mut picks: Vec<usize> = (0..n).filter(|&i| given[i] > 0.0).collect();
        require!(!picks.is_empty(), Data, "every sample weight is zero");
        let mut counts = gather(&given, &picks);
        if merge {
            let keys = map_rows(rows, |i, x| {
                let mut hasher = DefaultHasher::new();
                x.entries()
                    .filter(|entry| entry.1 != 0.0)
                    .for_each(|(j, x)| hasher.write_u64((j as u64) << 32 | u64::from(x.to_bits())));
                (hasher.finish(), ids[i])
            });
            picks.sort_by_key(|&i| keys[i]);
            let copies = picks.chunk_by(|&a, &b| keys[a] == keys[b]);
            (picks, counts) = copies.map(|copies| (copies[0], copies.iter().map(|&i| given[i]).sum::<f32>())).unzip();
        }

        let mut factors = vec![1.0; labels.classes().len()];
        match by_class {
            ClassWeights::Equal => {}
            ClassWeights::Balanced => {
                let mut totals = vec![0.0; factors.len()];
                picks.iter().zip(&counts).for_each(|(&i, &count)| totals[ids[i]] += f64::from(count));
                let even = stats::total(&counts) / totals.iter().filter(|total| **total > 0.0).count() as f64;
                factors = totals.iter().map(|total| even / total).collect();
            }
            ClassWeights::Given(weights) => {
                for (name, &weight) in weights {
                    let class = labels.classes().iter().position(|class| class == name);
                    require!(
                        class.is_some(),
                        Setting,
                        "a weight is given for class {name:?}, which the data does not have"
                    );
                    class.inspect(|&class| factors[class] = weight);
                }
            }
        }
        let weights = picks.iter().zip(&counts).map(|(&i, count)| count * factors[ids[i]] as f32).collect();
        Ok(Self { picks, counts, weights })
    }
}

impl Data<'_> {
    /// The rows' mean squared distance from their class's mean; from the overall mean where that is zero; else 1.
    pub fn spread(&self) -> f64 {
        let mut order: Vec<usize> = (0..self.ids.len()).collect();
        order.sort_by_key(|&i| self.ids[i]);
        let scatter = |picks: &[usize]| {
            // A few hundred rows are enough for a figure that only sets scales.
            let some: Vec<usize> = picks.iter().copied().step_by(picks.len().div_ceil(300)).collect();
            let (rows, weights) = (Subset::new(self.rows, &some), gather(self.weights, &some));
            let share = stats::total(&gather(self.weights, picks)) / stats::total(self.weights);
            share * stats::spread(&rows, &weights, &stats::mean(&rows, &weights))
        };
        let within: f64 = order.chunk_by(|&a, &b| self.ids[a] == self.ids[b]).map(scatter).sum();
        let overall = scatter(&order);
        if overall > 1e-30 { if within > 1e-6 * overall { within } else { overall } } else { 1.0 }
    }

    /// Whether any class to fit has rows of another to be told from.
    pub fn has_negatives(&self) -> bool {
        self.ids.iter().any(|&id| id != self.ids[0])
    }

    /// Fits each class's path over `cs`, in parallel, and gives what `then` makes of it; so a search never holds the scorers
    /// of all classes at once. Also gives the number of constraints that joint training holds. Counts a step of `task` a class.
    pub fn fit<T: Send>(
        &self,
        params: &ClassifierParams,
        cs: &[f64],
        task: &Progress<'_>,
        monitor: Monitor<'_>,
        then: impl Fn(Path) -> Result<T> + Sync,
    ) -> Result<(Vec<T>, Option<usize>)> {
        let finish = |path: Path| task.step().and_then(|()| then(path));
        if let Some(costs) = self.costs {
            let (paths, held) = crate::structured::multiclass::fit(*self, costs, params, cs, monitor)?;
            return Ok((paths.into_iter().map(finish).collect::<Result<_>>()?, Some(held)));
        }
        let width = self.rows.width();
        let mapped = (params.method() == Method::Additive).then(|| additive_map(width).store(self.rows)).transpose()?;
        let rows = mapped.as_ref().map_or(self.rows, |mapped| mapped);
        let needs_spread = params.method() == Method::Cone || params.compact || params.vertex == super::Vertex::Refined;
        let spread = if needs_spread { self.spread() } else { 1.0 };
        let fit = |&class: &usize| {
            let positive: Vec<bool> = self.ids.iter().map(|&id| id == class).collect();
            Binary { rows, positive: &positive, weights: self.weights, params, spread, monitor }.fit(cs, width)
        };
        // Between two classes, one's linear SVM is the other's, negated.
        let symmetric =
            [Method::Svm, Method::Additive].contains(&params.method()) && params.c_positive == params.c_negative;
        if let [first, _] = self.classes
            && symmetric
            && self.ids.iter().all(|id| self.classes.contains(id))
        {
            let path = fit(first)?;
            let other = path.iter().map(|(scorer, report)| (scorer.clone().negated(), *report)).collect();
            return Ok((vec![finish(path)?, finish(other)?], None));
        }
        Ok((self.classes.par_iter().with_max_len(1).map(|class| finish(fit(class)?)).collect::<Result<_>>()?, None))
    }
}
