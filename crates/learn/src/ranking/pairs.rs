//! Which rows should come before which, and counting the pairs that scores get wrong without listing them.

use crate::rows::gather;
use crate::{Result, SortByFloat, refuse, require, stats};
use serde::Serialize;
use std::collections::HashMap;

/// Rows that are compared with each other, and each one's level: the rank of its grade among theirs.
#[derive(Clone, Debug)]
pub(super) struct Query {
    pub rows: Vec<usize>,
    pub grades: Vec<f64>,
    levels: Vec<u32>,
    /// The number of pairs whose grades differ.
    pub pairs: f64,
}

/// The order that a ranker should learn.
#[derive(Clone, Debug)]
pub struct Preferences {
    pub(super) queries: Vec<Query>,
    /// Whether the grades were given, and not made up for explicit pairs.
    pub(super) graded: bool,
}

/// How well scores follow [`Preferences`]. Means are over the queries that have a pair to order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RankingScores {
    /// The number of queries.
    pub queries: usize,
    /// The number of pairs with different grades.
    pub pairs: u64,
    /// Those in which the better row does not score higher.
    pub swapped_pairs: u64,
    /// The mean share of a query's pairs that are swapped.
    pub swapped_share: Option<f64>,
    /// The number of queries that have no pair to order.
    #[serde(skip)]
    pub pairless_queries: usize,
    /// The number of queries that have a swapped pair.
    #[serde(skip)]
    pub imperfect_queries: usize,
    /// Mean NDCG at 1, 5 and 10, with gain `2^grade − 1`, over the queries that have a grade above 0.
    pub ndcg: Option<[f64; 3]>,
    /// Mean average precision over those queries; a row with a grade above 0 is relevant.
    pub map: Option<f64>,
}

/// The pairs of a query in which the better row does not lead by more than a margin.
#[derive(Debug, PartialEq)]
pub(super) struct Shortfalls {
    /// For each row, how many of them it should lead, minus how many it should trail.
    pub counts: Vec<f64>,
    pub total: f64,
}

/// Counts of levels, with sums over the lowest ones (Fenwick, 1994).
struct FenwickTree {
    sums: Vec<u32>,
}

impl FenwickTree {
    fn add(&mut self, level: usize) {
        let mut at = level + 1;
        while at < self.sums.len() {
            self.sums[at] += 1;
            at += at & at.wrapping_neg();
        }
    }

    fn below(&self, mut level: usize) -> u32 {
        let mut sum = 0;
        while level > 0 {
            sum += self.sums[level];
            level &= level - 1;
        }
        sum
    }
}

impl Query {
    fn new(rows: Vec<usize>, grades: Vec<f64>) -> Self {
        let mut sorted = grades.clone();
        sorted.sort_by(f64::total_cmp);
        let lower = |grade: &f64| sorted.partition_point(|other| other < grade) as u32;
        let levels: Vec<u32> = grades.iter().map(lower).collect();
        Self { pairs: levels.iter().map(|&level| f64::from(level)).sum(), rows, grades, levels }
    }

    /// The query of those of its rows that `keep` admits.
    pub fn only(&self, keep: impl Fn(usize) -> bool) -> Self {
        let (rows, grades) = self.rows.iter().zip(&self.grades).filter(|(row, _)| keep(**row)).unzip();
        Self::new(rows, grades)
    }

    /// Counts the short pairs by two sweeps in order of score, in O(n log n): down for the pairs that each row should
    /// lead, and up for those that it should trail.
    pub fn shortfalls(&self, scores: &[f32], margin: f64) -> Shortfalls {
        let n = scores.len();
        let mut order: Vec<(f32, u32)> = scores.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|(a, _), (b, _)| b.total_cmp(a));
        let mut counts = vec![0.0; n];
        let mut total = 0.0;
        for sign in [1.0, -1.0] {
            let level = |row: u32| {
                let level = self.levels[row as usize] as usize;
                if sign > 0.0 { level } else { n - 1 - level }
            };
            let mut within_margin = FenwickTree { sums: vec![0; n + 1] };
            let mut rivals = order.iter().peekable();
            for &(score, row) in &order {
                let is_close = |&&(rival, _): &&(f32, u32)| sign * (f64::from(score) - f64::from(rival)) <= margin;
                while let Some(&(_, rival)) = rivals.next_if(is_close) {
                    within_margin.add(level(rival));
                }
                let count = f64::from(within_margin.below(level(row)));
                counts[row as usize] += sign * count;
                total += 0.5 * count;
            }
            order.reverse();
        }
        Shortfalls { counts, total }
    }

    /// The grades from the highest score down. Among equal scores the worst come first, so that a constant earns
    /// nothing.
    fn ranked(&self, scores: &[f32]) -> Vec<f64> {
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]).then(self.levels[a].cmp(&self.levels[b])));
        order.iter().map(|&k| self.grades[k]).collect()
    }
}

fn ndcg(ranked: &[f64]) -> [f64; 3] {
    let mut ideal = ranked.to_vec();
    ideal.sort_falling(|&value| value);
    // Gains are taken relative to the best grade's, which keeps large grades finite.
    let gain =
        |(k, grade): (usize, &f64)| ((grade.max(0.0) - ideal[0]).exp2() - (-ideal[0]).exp2()) / (k as f64 + 2.0).log2();
    let sum = |grades: &[f64], depth: usize| grades.iter().take(depth).enumerate().map(gain).sum::<f64>();
    [1, 5, 10].map(|depth| sum(ranked, depth) / sum(&ideal, depth).max(f64::MIN_POSITIVE))
}

fn average_precision(ranked: &[f64]) -> f64 {
    let places: Vec<usize> = (1..=ranked.len()).filter(|place| ranked[place - 1] > 0.0).collect();
    places.iter().zip(1..).map(|(&place, hits)| f64::from(hits) / place as f64).sum::<f64>() / places.len() as f64
}

impl Preferences {
    /// Within each query, a row with a higher grade should score higher. A query's rows may lie anywhere.
    pub fn graded(grades: &[f64], queries: &[u64]) -> Result<Self> {
        require!(
            grades.len() == queries.len(),
            Data,
            "there are {} grades and {} query ids",
            grades.len(),
            queries.len()
        );
        let mut places = HashMap::new();
        let mut members = Vec::<Vec<usize>>::new();
        for (i, (id, grade)) in queries.iter().zip(grades).enumerate() {
            require!(grade.is_finite(), Data, "row {}: the grade is {grade}", i + 1);
            let place = *places.entry(id).or_insert_with(|| {
                members.push(Vec::new());
                members.len() - 1
            });
            members[place].push(i);
        }
        let query = |rows: Vec<usize>| {
            // Adding zero turns −0 into 0, which would otherwise sort apart.
            let grades = rows.iter().map(|&i| grades[i] + 0.0).collect();
            Query::new(rows, grades)
        };
        Ok(Self { queries: members.into_iter().map(query).collect(), graded: true })
    }

    /// In each pair of row numbers, from 0, the first should score higher. A row is then any `Ψ(x, y)` of your own.
    pub fn pairs(pairs: &[[usize; 2]]) -> Result<Self> {
        let twin = pairs.iter().position(|pair| pair[0] == pair[1]);
        if let Some(position) = twin {
            refuse!(Data, "pair {} compares a row with itself", position + 1);
        }
        Ok(Self {
            queries: pairs.iter().map(|pair| Query::new(pair.to_vec(), vec![1.0, 0.0])).collect(),
            graded: false,
        })
    }

    /// Whether there is anything to order.
    pub(super) fn has_pairs(&self) -> bool {
        self.queries.iter().any(|query| query.pairs > 0.0)
    }

    pub(super) fn check(&self, rows: usize) -> Result<()> {
        let last = self.queries.iter().flat_map(|query| &query.rows).max().map_or(0, |last| last.saturating_add(1));
        require!(
            if self.graded { last == rows } else { last <= rows },
            Data,
            "the preferences are about {last} rows, and there are {rows}"
        );
        Ok(())
    }

    /// Measures one score per row.
    pub fn evaluate(&self, scores: &[f32]) -> Result<RankingScores> {
        self.check(scores.len())?;
        let mut pairs = 0;
        let mut swapped_pairs = 0;
        let mut swapped_shares = Vec::new();
        let mut ndcgs = Vec::new();
        let mut precisions = Vec::new();
        for query in &self.queries {
            let scores = gather(scores, &query.rows);
            let swapped = query.shortfalls(&scores, 0.0).total;
            pairs += query.pairs as u64;
            swapped_pairs += swapped as u64;
            if query.pairs > 0.0 {
                swapped_shares.push(swapped / query.pairs);
            }
            if self.graded && query.grades.iter().any(|&grade| grade > 0.0) {
                let ranked = query.ranked(&scores);
                ndcgs.push(ndcg(&ranked));
                precisions.push(average_precision(&ranked));
            }
        }
        let mean_ndcg = |depth: usize| stats::average(ndcgs.iter().map(|ndcg| ndcg[depth])).unwrap_or(0.0);
        Ok(RankingScores {
            queries: self.queries.len(),
            pairs,
            swapped_pairs,
            pairless_queries: self.queries.len() - swapped_shares.len(),
            imperfect_queries: swapped_shares.iter().filter(|&&share| share > 0.0).count(),
            swapped_share: stats::average(swapped_shares),
            ndcg: (!ndcgs.is_empty()).then(|| std::array::from_fn(mean_ndcg)),
            map: stats::average(precisions),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeps_count_what_listing_the_pairs_does() {
        let mut rng = fastrand::Rng::with_seed(0);
        for (n, margin) in (1..40).flat_map(|n| [(n, 0.0), (n, 1.0)]) {
            let query = Query::new((0..n).collect(), (0..n).map(|_| f64::from(rng.i8(-2..4))).collect());
            let scores: Vec<f32> = (0..n).map(|_| f32::from(rng.u8(..8)) / 2.0).collect();
            let mut counts = vec![0.0; n];
            let mut total = 0.0;
            let mut pairs = 0.0;
            for (i, j) in (0..n * n).map(|at| (at / n, at % n)).filter(|&(i, j)| query.grades[i] > query.grades[j]) {
                let short = f64::from(f64::from(scores[i] - scores[j]) <= margin);
                (counts[i], counts[j], total, pairs) =
                    (counts[i] + short, counts[j] - short, total + short, pairs + 1.0);
            }
            assert_eq!(query.shortfalls(&scores, margin), Shortfalls { counts, total });
            assert_eq!(query.pairs, pairs);
        }
    }
}
