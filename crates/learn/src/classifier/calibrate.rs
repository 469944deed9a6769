//! Scores of rows that the model had not seen, and what is learned from them: merit, the threshold and probabilities.

use crate::{metrics, stats};

/// Held-out scores, one row of `classes` scores a sample.
#[derive(Clone, Default)]
pub struct HeldOut {
    pub classes: usize,
    pub scores: Vec<f32>,
    /// Each row's column among the scores, if its class is one of those fitted.
    pub truth: Vec<Option<usize>>,
    /// How many rows each stands for.
    pub counts: Vec<f32>,
    /// Each row's weight in the objective.
    pub weights: Vec<f32>,
}

/// The softmax of `sharpness·scores`.
pub fn softmax(scores: &[f32], sharpness: f64) -> Vec<f64> {
    let best = f64::from(scores[stats::argmax(scores)]);
    let mut odds: Vec<f64> = scores.iter().map(|&score| (sharpness * (f64::from(score) - best)).exp()).collect();
    let total: f64 = odds.iter().sum();
    odds.iter_mut().for_each(|odds| *odds /= total);
    odds
}

impl HeldOut {
    /// The scores, the true column and the position of each row of a fitted class.
    fn known(&self) -> impl Iterator<Item = (&[f32], usize, usize)> {
        let rows = self.scores.chunks(self.classes.max(1)).zip(&self.truth).enumerate();
        rows.filter_map(|(i, (scores, truth))| truth.map(|truth| (scores, truth, i)))
    }

    /// The weighted share of rows whose best class is the right one.
    pub fn accuracy(&self) -> Option<f64> {
        let (right, all) = self.known().fold((0.0, 0.0), |(right, all), (scores, truth, i)| {
            let weight = f64::from(self.weights[i]);
            (right + weight * f64::from(stats::argmax(scores) == truth), all + weight)
        });
        (all > 0.0).then(|| right / all)
    }

    /// What the search minimises: the mean of the error rate and of one minus the mean AP. The first judges the choice among
    /// classes, the second how well each class is enclosed.
    /// With `costs`, it is the mean cost as a share of the largest.
    pub fn error(&self, costs: Option<&[f32]>) -> f64 {
        if let Some(costs) = costs {
            let paid = |(scores, truth, i): (&[f32], usize, usize)| {
                f64::from(self.weights[i] * costs[truth * self.classes + stats::argmax(scores)])
            };
            let most = f64::from(costs.iter().copied().fold(f32::MIN_POSITIVE, f32::max));
            return self.known().map(paid).sum::<f64>() / (most * stats::total(&self.weights)).max(f64::MIN_POSITIVE);
        }
        let precision = |class: usize| {
            let column = self.scores.iter().skip(class).step_by(self.classes);
            metrics::average_precision(column.zip(&self.truth).map(|(&score, truth)| (score, *truth == Some(class))))
        };
        let precisions: Vec<f64> = (0..self.classes).filter_map(precision).collect();
        let mean = precisions.iter().sum::<f64>() / precisions.len().max(1) as f64;
        1.0 - 0.5 * (mean + self.accuracy().unwrap_or(0.0))
    }

    /// The threshold on the best score that a new known-class row passes with probability `accept`, and whether there were
    /// rows enough to promise that. With `n` rows, the `⌊(n + 1)(1 − accept)⌋`-th lowest does it.
    pub fn threshold(&self, accept: f64) -> Option<(f32, bool)> {
        let mut best: Vec<(f32, f32)> =
            self.known().map(|(scores, _, i)| (scores[stats::argmax(scores)], self.counts[i])).collect();
        let n = best.len() as f64;
        let rank = ((n + 1.0) * (1.0 - accept) + 1e-9).floor();
        let (lowest, middle) = (stats::quantile(&mut best, 0.0), stats::quantile(&mut best, 0.5));
        // Too few rows have not shown the tail yet: allow for some of it.
        let threshold =
            if rank >= 1.0 { stats::quantile(&mut best, (rank - 0.5) / n) } else { lowest - 0.5 * (middle - lowest) };
        (n > 0.0).then_some((threshold - 1e-5 * threshold.abs().max(1.0), rank >= 1.0))
    }

    /// The factor that makes the softmax of the scores most likely. As in Platt's method the targets are softened by one
    /// row's worth, so that a faultless fold does not give certainty.
    pub fn sharpness(&self) -> Option<f64> {
        let doubt = 1.0 / (self.known().count() as f64 + 2.0);
        let slope = |sharpness: f64| -> f64 {
            let row = |(scores, truth, i): (&[f32], usize, usize)| {
                let expected: f64 =
                    softmax(scores, sharpness).iter().zip(scores).map(|(p, &score)| p * f64::from(score)).sum();
                let rival = (0..scores.len())
                    .filter(|&k| k != truth)
                    .map(|k| scores[k])
                    .reduce(f32::max)
                    .unwrap_or(scores[truth]);
                f64::from(self.weights[i])
                    * (expected - (1.0 - doubt) * f64::from(scores[truth]) - doubt * f64::from(rival))
            };
            self.known().map(row).sum()
        };
        self.known().next()?;
        let (mut low, mut high) = (-20.0f64, 20.0);
        for _ in 0..16 {
            let middle = 0.5 * (low + high);
            *(if slope(middle.exp()) < 0.0 { &mut low } else { &mut high }) = middle;
        }
        Some(low.exp())
    }
}
