//! Scores of rows that the model had not seen, and what is learned from them: merit and probabilities.

use crate::{metrics, stats};

/// The logarithm of the softmax's factor is sought within this much of zero, by this many bisections.
const LOG_INVERSE_TEMPERATURE_REACH: f64 = 20.0;
const BISECTIONS: usize = 16;
/// Newton's steps for the classes' offsets, and the penalty on the square of each one's change to the log-odds.
const OFFSET_ROUNDS: usize = 8;
const OFFSET_RIDGE: f64 = 4.0;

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

/// A held-out row of a class that was fitted.
pub struct KnownRow<'a> {
    pub scores: &'a [f32],
    pub truth: usize,
    pub count: f32,
    weight: f32,
}

impl KnownRow<'_> {
    pub fn answer(&self) -> usize {
        stats::argmax(self.scores)
    }

    /// The best score among the wrong classes; its own where there are none.
    fn rival_score(&self) -> f32 {
        let others = (0..self.scores.len()).filter(|&class| class != self.truth);
        others.map(|class| self.scores[class]).reduce(f32::max).unwrap_or(self.scores[self.truth])
    }
}

/// The softmax of `inverse_temperature·scores`.
pub fn softmax(scores: &[f32], inverse_temperature: f64) -> Vec<f64> {
    let best = f64::from(scores[stats::argmax(scores)]);
    let odds: Vec<f64> = scores.iter().map(|&score| (inverse_temperature * (f64::from(score) - best)).exp()).collect();
    let total: f64 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / total).collect()
}

impl HeldOut {
    pub fn known(&self) -> impl Iterator<Item = KnownRow<'_>> {
        self.scores.chunks(self.classes.max(1)).enumerate().filter_map(|(i, scores)| {
            Some(KnownRow { scores, truth: self.truth[i]?, count: self.counts[i], weight: self.weights[i] })
        })
    }

    pub fn known_rows(&self) -> usize {
        self.known().count()
    }

    /// The weighted share of rows whose best class is the right one.
    pub fn accuracy(&self) -> Option<f64> {
        let mut right = 0.0;
        let mut all = 0.0;
        for row in self.known() {
            all += f64::from(row.weight);
            if row.answer() == row.truth {
                right += f64::from(row.weight);
            }
        }
        (all > 0.0).then(|| right / all)
    }

    /// The weighted share of rows that are not of the largest class.
    pub fn mistakes_of_guessing(&self) -> f64 {
        1.0 - f64::from(self.class_shares().into_iter().fold(0.0, f32::max))
    }

    fn class_shares(&self) -> Vec<f32> {
        let mut sizes = vec![0.0; self.classes];
        self.known().for_each(|row| sizes[row.truth] += row.weight);
        stats::shares(sizes)
    }

    /// Gives every class the same weight in all.
    pub fn weigh_classes_alike(&mut self) {
        let shares = self.class_shares();
        for (weight, truth) in self.weights.iter_mut().zip(&self.truth) {
            *weight /= truth.map_or(1.0, |class| (self.classes as f32 * shares[class]).max(f32::MIN_POSITIVE));
        }
    }

    /// The weighted mean of −ln of the true class's probability.
    pub fn log_loss(&self, inverse_temperature: f64) -> f64 {
        let mut loss = 0.0;
        let mut all = 0.0;
        for row in self.known() {
            all += f64::from(row.weight);
            loss -=
                f64::from(row.weight) * softmax(row.scores, inverse_temperature)[row.truth].max(f64::MIN_POSITIVE).ln();
        }
        loss / all
    }

    /// What the search minimises: the mean of the error rate and of one minus the mean AP. The first judges the choice
    /// among classes, the second how well each class is enclosed. With `costs`, it is the mean cost as a share of the
    /// largest.
    pub fn error(&self, costs: Option<&[f32]>) -> f64 {
        match costs {
            Some(costs) => self.relative_cost(costs),
            None => 1.0 - 0.5 * (self.mean_average_precision() + self.accuracy().unwrap_or(0.0)),
        }
    }

    fn relative_cost(&self, costs: &[f32]) -> f64 {
        let cost = |row: KnownRow<'_>| f64::from(row.weight * costs[row.truth * self.classes + row.answer()]);
        let paid: f64 = self.known().map(cost).sum();
        let largest = f64::from(costs.iter().copied().fold(f32::MIN_POSITIVE, f32::max));
        paid / (largest * stats::total(&self.weights)).max(f64::MIN_POSITIVE)
    }

    pub fn mean_average_precision(&self) -> f64 {
        let precision = |class: usize| {
            let column = self.scores.iter().skip(class).step_by(self.classes);
            metrics::average_precision(column.zip(&self.truth).map(|(&score, truth)| (score, *truth == Some(class))))
        };
        stats::average((0..self.classes).filter_map(precision)).unwrap_or(0.0)
    }

    /// Takes in further rows.
    pub fn append(&mut self, more: Self) {
        self.classes = more.classes;
        self.scores.extend(more.scores);
        self.truth.extend(more.truth);
        self.counts.extend(more.counts);
        self.weights.extend(more.weights);
    }

    /// Adds to each class's scores.
    pub fn add(&mut self, offsets: &[f32]) {
        for (score, offset) in self.scores.iter_mut().zip(offsets.iter().cycle()) {
            *score += offset;
        }
    }

    /// What to add to each class's scores so that their softmax is most likely. A class that was fitted against the
    /// rest knows nothing of how high the others score.
    pub fn balancing_offsets(&self, inverse_temperature: f64) -> Vec<f32> {
        let mean_weight = stats::total(&self.weights) / self.weights.len() as f64;
        let mut offsets = vec![0.0; self.classes];
        for _ in 0..OFFSET_ROUNDS {
            let mut slopes: Vec<f64> =
                offsets.iter().map(|&offset| OFFSET_RIDGE * inverse_temperature * f64::from(offset)).collect();
            let mut curvatures = vec![OFFSET_RIDGE; self.classes];
            for row in self.known() {
                let weight = f64::from(row.weight) / mean_weight;
                let scores = Vec::from_iter(row.scores.iter().zip(&offsets).map(|(score, offset)| score + offset));
                for (class, chance) in softmax(&scores, inverse_temperature).into_iter().enumerate() {
                    slopes[class] += weight * (chance - f64::from(class == row.truth));
                    // Twice the diagonal bounds the whole Hessian, so all classes can step at once.
                    curvatures[class] += 2.0 * weight * chance * (1.0 - chance);
                }
            }
            for (class, offset) in offsets.iter_mut().enumerate() {
                *offset -= ((slopes[class] / curvatures[class]).clamp(-1.0, 1.0) / inverse_temperature) as f32;
            }
        }
        offsets
    }

    /// The factor that makes the softmax of the scores most likely.
    pub fn inverse_temperature(&self) -> Option<f64> {
        if self.known_rows() == 0 {
            return None;
        }
        let mut low = -LOG_INVERSE_TEMPERATURE_REACH;
        let mut high = LOG_INVERSE_TEMPERATURE_REACH;
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (low + high);
            if self.slope_of_log_loss(middle.exp()) < 0.0 {
                low = middle;
            } else {
                high = middle;
            }
        }
        Some(low.exp())
    }

    /// As in Platt's method the targets are softened by one row's worth, so that a faultless fold does not give
    /// certainty.
    fn slope_of_log_loss(&self, inverse_temperature: f64) -> f64 {
        let smoothing = 1.0 / (self.known_rows() as f64 + 2.0);
        let slope = |row: KnownRow<'_>| {
            let chances = softmax(row.scores, inverse_temperature);
            let expected: f64 = chances.iter().zip(row.scores).map(|(chance, &score)| chance * f64::from(score)).sum();
            let own = f64::from(row.scores[row.truth]);
            f64::from(row.weight) * (expected - (1.0 - smoothing) * own - smoothing * f64::from(row.rival_score()))
        };
        self.known().map(slope).sum()
    }
}
