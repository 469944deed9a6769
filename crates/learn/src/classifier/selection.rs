//! Which rows take part in training, and what each weighs.

use crate::methods::ClassWeights;
use crate::rows::{MAX_VALUE, check_trainable, gather, map_rows};
use crate::{Labels, Result, Row, Rows, refuse, require, stats};
use std::hash::{DefaultHasher, Hasher};

/// Where a larger share of the rows occur in several classes, rows repeat because their columns have few values.
const MAX_CONTESTED: f64 = 0.3;

/// The rows that take part in training.
pub struct Selection {
    pub picks: Vec<usize>,
    /// The sample weights, summed over merged rows: how many rows each pick stands for.
    pub counts: Vec<f32>,
    /// How many rows there were before any were merged.
    pub given: usize,
    /// How many of the merged rows also occur in another class.
    contested: usize,
}

fn hash_of(x: Row<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (column, value) in x.nonzero_entries() {
        hasher.write_u64((column as u64) << 32 | u64::from(value.to_bits()));
    }
    hasher.finish()
}

impl Selection {
    /// The rows that have any weight.
    pub fn new(rows: &dyn Rows, labels: &Labels, sample_weights: Option<&[f32]>) -> Result<Self> {
        check_trainable(rows)?;
        let n = rows.len();
        require!(n > 0, Data, "there are no rows to train on");
        require!(labels.ids().len() == n, Data, "there are {n} rows but {} labels", labels.ids().len());
        let weights = sample_weights.map_or_else(|| vec![1.0; n], <[f32]>::to_vec);
        require!(weights.len() == n, Data, "there are {n} rows but {} sample weights", weights.len());
        if let Some(i) = weights.iter().position(|weight| !(0.0..MAX_VALUE).contains(weight)) {
            refuse!(Data, "row {}: the weight {} is negative or not finite", i + 1, weights[i]);
        }
        let picks: Vec<usize> = (0..n).filter(|&i| weights[i] > 0.0).collect();
        require!(!picks.is_empty(), Data, "every sample weight is zero");
        Ok(Self { counts: gather(&weights, &picks), given: picks.len(), picks, contested: 0 })
    }

    /// Makes equal rows of a class one, and orders the rows by content. Then copies cannot leak between folds, and
    /// neither the order of rows nor repeating in place of weighting matters.
    pub fn merged(self, rows: &dyn Rows, labels: &Labels) -> Self {
        let keys = map_rows(rows, |i, x| (hash_of(x), labels.ids()[i]));
        let mut order = Vec::from_iter(self.picks.iter().enumerate().map(|(k, &i)| (keys[i], k)));
        order.sort_unstable();
        let mut merged = Self { picks: Vec::new(), counts: Vec::new(), given: self.given, contested: 0 };
        for copies in order.chunk_by(|(a, _), (b, _)| a == b) {
            merged.picks.push(self.picks[copies[0].1]);
            merged.counts.push(copies.iter().map(|&(_, k)| self.counts[k]).sum());
        }
        let equal_rows = merged.picks.chunk_by(|&a, &b| keys[a].0 == keys[b].0);
        merged.contested = equal_rows.map(<[usize]>::len).filter(|&classes| classes > 1).sum();
        merged
    }

    /// Whether many rows occur in several classes. Being near one then says little about the class.
    pub fn is_contested(&self) -> bool {
        self.contested as f64 > MAX_CONTESTED * self.picks.len() as f64
    }

    /// At most about `most` picks of each class, evenly spaced by their counts, so that none with a large count is left
    /// out. Each also stands for those that are left out before it.
    pub fn thinned(&self, labels: &Labels, most: usize) -> Self {
        let mut picks_of = vec![0; labels.classes().len()];
        self.picks.iter().for_each(|&i| picks_of[labels.ids()[i]] += 1);
        let stride = |(&picks, size): (&usize, f64)| if picks > most { size / most as f64 } else { 0.0 };
        let strides = Vec::from_iter(picks_of.iter().zip(self.class_sizes(labels)).map(stride));
        let mut passed = vec![0.0; strides.len()];
        let mut thinned = Self { picks: Vec::new(), counts: Vec::new(), given: self.given, contested: 0 };
        for (&i, &count) in self.picks.iter().zip(&self.counts) {
            let class = labels.ids()[i];
            passed[class] += f64::from(count);
            if passed[class] >= strides[class] {
                thinned.picks.push(i);
                thinned.counts.push(std::mem::take(&mut passed[class]) as f32);
            }
        }
        Self { contested: self.contested * thinned.picks.len() / self.picks.len(), ..thinned }
    }

    /// How many rows each class has.
    pub fn class_sizes(&self, labels: &Labels) -> Vec<f64> {
        let mut sizes = vec![0.0; labels.classes().len()];
        for (&i, &count) in self.picks.iter().zip(&self.counts) {
            sizes[labels.ids()[i]] += f64::from(count);
        }
        sizes
    }

    /// Each pick's count times the weight of its class.
    pub fn weights(&self, labels: &Labels, by_class: &ClassWeights) -> Result<Vec<f32>> {
        let mut factors = vec![1.0; labels.classes().len()];
        match by_class {
            ClassWeights::Equal => {}
            ClassWeights::Balanced => {
                let sizes = self.class_sizes(labels);
                let classes_with_rows = sizes.iter().filter(|&&size| size > 0.0).count();
                let even_size = stats::total(&self.counts) / classes_with_rows as f64;
                factors = sizes.iter().map(|size| even_size / size).collect();
            }
            ClassWeights::Given(weights) => {
                for (name, &weight) in weights {
                    let Some(class) = labels.classes().iter().position(|class| class == name) else {
                        refuse!(Setting, "a weight is given for class {name:?}, which the data does not have");
                    };
                    factors[class] = weight;
                }
            }
        }
        Ok(self.picks.iter().zip(&self.counts).map(|(&i, count)| count * factors[labels.ids()[i]] as f32).collect())
    }
}
