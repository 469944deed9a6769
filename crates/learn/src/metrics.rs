//! Measures of how well scores separate rows. Each takes `(score, is it a hit)` pairs; equal scores count as one step.

/// How many rows of each kind a threshold accepts.
#[derive(Clone, Copy, Default)]
struct Accepted {
    hits: f64,
    others: f64,
}

impl Accepted {
    fn one(is_hit: bool) -> Self {
        Self { hits: f64::from(is_hit), others: f64::from(!is_hit) }
    }
}

/// What is accepted as the threshold falls through each distinct score, starting from nothing.
struct Curve(Vec<Accepted>);

impl Curve {
    /// Each row has its score, and what accepting it adds.
    fn new(rows: impl IntoIterator<Item = (f32, Accepted)>) -> Self {
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_unstable_by(|(a, _), (b, _)| b.total_cmp(a));
        let mut accepted = Accepted::default();
        let mut points = vec![accepted];
        for ties in rows.chunk_by(|(a, _), (b, _)| a == b) {
            for (_, row) in ties {
                accepted.hits += row.hits;
                accepted.others += row.others;
            }
            points.push(accepted);
        }
        Self(points)
    }

    fn of_hits(scored: impl IntoIterator<Item = (f32, bool)>) -> Self {
        Self::new(scored.into_iter().map(|(score, is_hit)| (score, Accepted::one(is_hit))))
    }

    fn total(&self) -> Accepted {
        self.0.last().copied().unwrap_or_default()
    }

    /// The sum of `term(before, after)` over the steps.
    fn sum(&self, term: impl Fn(Accepted, Accepted) -> f64) -> f64 {
        self.0.windows(2).map(|step| term(step[0], step[1])).sum()
    }

    /// The area under hits against others, by trapezoids.
    fn area(&self) -> f64 {
        self.sum(|before, after| (after.others - before.others) * (after.hits + before.hits) / 2.0)
    }
}

/// Average precision without interpolation, as scikit-learn defines it; `None` without hits.
pub fn average_precision(scored: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let curve = Curve::of_hits(scored);
    let hits = curve.total().hits;
    let precisions = curve.sum(|before, after| (after.hits - before.hits) * after.hits / (after.hits + after.others));
    (hits > 0.0).then(|| precisions / hits)
}

/// The area under the ROC curve; `None` unless there are both hits and others.
pub fn auroc(scored: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let curve = Curve::of_hits(scored);
    let pairs = curve.total().hits * curve.total().others;
    (pairs > 0.0).then(|| curve.area() / pairs)
}

/// The open-set classification rate (Dhamija, Günther and Boult, 2018): the area under the share of known rows that are
/// accepted *and* right, against the share of unknown rows accepted. `known` pairs a best score with being right.
pub fn oscr(known: &[(f32, bool)], unknown: &[f32]) -> Option<f64> {
    let pairs = known.len() * unknown.len();
    let known = known.iter().map(|&(score, is_right)| (score, Accepted { hits: f64::from(is_right), others: 0.0 }));
    let unknown = unknown.iter().map(|&score| (score, Accepted::one(false)));
    let curve = Curve::new(known.chain(unknown));
    (pairs > 0).then(|| curve.area() / pairs as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_cases_have_their_known_values() {
        let scored = [(0.9, true), (0.8, false), (0.5, true), (0.5, false), (0.1, true)];
        assert!((average_precision(scored).unwrap() - (1.0 + 0.5 + 0.6) / 3.0).abs() < 1e-12);
        assert!((auroc(scored).unwrap() - 2.5 / 6.0).abs() < 1e-12);
        assert_eq!(oscr(&[(0.9, true), (0.7, false), (0.2, true)], &[0.8, 0.1]), Some(0.5));
    }

    #[test]
    fn a_measure_needs_both_of_its_sides() {
        assert_eq!(average_precision([(1.0, false)]), None);
        assert_eq!(auroc([(1.0, true)]), None);
        assert_eq!(oscr(&[], &[1.0]), None);
    }
}
