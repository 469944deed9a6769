//! From a detector's decision values to its scores, by how it did on held-out photos.

/// The threshold and the gain that a template usually has.
const DEFAULT_THRESHOLD: f32 = -0.2;
const DEFAULT_GAIN: f64 = 6.0;
/// How strongly the gain is held near the usual one, which matters when there are few detections.
const PULL_TO_DEFAULT_GAIN: f64 = 4.0;
/// The gains that are tried: the first powers of this, which reach about 30.
const GAIN_STEP: f64 = 1.06;
const GAIN_STEPS: i32 = 60;
/// The gain is fitted to at most this many detections for each object. The rest are far from the threshold.
const DETECTIONS_PER_OBJECT: usize = 3;
/// The threshold is a mean over one rank in this many on each side of the balance point, and over at least two.
const OBJECTS_PER_RANK: usize = 20;
const MIN_RANKS: usize = 2;

/// A scored detection, judged against the labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// Its score.
    pub score: f64,
    /// Whether it found an object, and was the first to.
    pub is_hit: bool,
}

/// A decision value `f` is reported as `gain·(f − threshold)`: roughly the log-odds of being right, relative to the
/// point where misses and false alarms balance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The decision value that scores 0.
    pub threshold: f32,
    /// The score of a decision value 1 above it.
    pub gain: f32,
    /// The gain below the threshold.
    pub gain_below: f32,
    /// What is then taken off every score: the user's own threshold.
    pub shift: f32,
}

impl Calibration {
    /// What is assumed where nothing could be held out.
    pub const GUESS: Self =
        Self { threshold: DEFAULT_THRESHOLD, gain: DEFAULT_GAIN as f32, gain_below: DEFAULT_GAIN as f32, shift: 0.0 };

    /// From detections by falling decision value, in photos with so many `objects`. `floor` is the value of those
    /// that were not reported.
    pub fn fit(outcomes: &[Outcome], objects: usize, floor: f32) -> Self {
        if !outcomes.iter().any(|outcome| outcome.is_hit) {
            // All are false alarms, so the threshold is at least above the highest-scoring of them.
            let best = outcomes.first().map_or(f32::MIN, |outcome| (outcome.score as f32).next_up());
            return Self { threshold: DEFAULT_THRESHOLD.max(best), ..Self::GUESS };
        }
        // Misses equal false alarms when there are as many detections as objects. Averaging over a few ranks on both
        // sides of that point puts the threshold in the middle of any gap there.
        let ranks = (objects / OBJECTS_PER_RANK).max(MIN_RANKS).min(objects);
        let score = |rank: usize| outcomes.get(rank).map_or(f64::from(floor), |outcome| outcome.score);
        let threshold = (objects - ranks..objects + ranks).map(score).sum::<f64>() / (2 * ranks) as f64;
        let nearby = &outcomes[..outcomes.len().min(DETECTIONS_PER_OBJECT * objects)];
        let gain = likeliest_gain(nearby, threshold) as f32;
        Self { threshold: threshold as f32, gain, gain_below: gain, shift: 0.0 }
    }

    /// With a gain of their own for the `outcomes` below the threshold. Values that have a floor crowd above it, and are
    /// then far less often right than one gain would say.
    pub fn with_gain_below(self, outcomes: &[Outcome]) -> Self {
        let threshold = f64::from(self.threshold);
        let below = &outcomes[outcomes.partition_point(|outcome| outcome.score >= threshold)..];
        Self { gain_below: likeliest_gain(below, threshold) as f32, ..self }
    }

    /// Whether a higher decision value always scores higher.
    pub fn is_rising(self) -> bool {
        self.gain > 0.0 && self.gain_below > 0.0 && self.shift.is_finite()
    }

    /// The score of a decision value.
    pub fn score(self, value: f32) -> f32 {
        (value - self.threshold) * if value < self.threshold { self.gain_below } else { self.gain } - self.shift
    }

    /// The decision value of a score.
    pub fn value(self, score: f32) -> f32 {
        let score = score + self.shift;
        self.threshold + score / if score < 0.0 { self.gain_below } else { self.gain }
    }
}

/// The slope of the most likely logistic curve that gives even odds at the threshold.
fn likeliest_gain(outcomes: &[Outcome], threshold: f64) -> f64 {
    let cost = |gain: f64| {
        let misfit = |outcome: &Outcome| {
            let log_odds = gain * (outcome.score - threshold);
            let against = if outcome.is_hit { -log_odds } else { log_odds };
            against.exp().ln_1p()
        };
        outcomes.iter().map(misfit).sum::<f64>() + PULL_TO_DEFAULT_GAIN * (gain / DEFAULT_GAIN).ln().powi(2)
    };
    let gains = (0..GAIN_STEPS).map(|step| GAIN_STEP.powi(step));
    gains.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(DEFAULT_GAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_falls_in_the_middle_of_a_gap() {
        let outcomes = [[Outcome { score: 1.0, is_hit: true }; 10], [Outcome { score: -0.4, is_hit: false }; 10]];
        assert_eq!(Calibration::fit(outcomes.as_flattened(), 10, -1.0).threshold, 0.3);
        assert_eq!(Calibration::fit(&outcomes[0], 10, -1.0).threshold, 0.0);
        assert_eq!(Calibration::fit(&outcomes[1], 10, -1.0), Calibration::GUESS);
    }

    #[test]
    fn weak_detections_get_the_odds_of_their_own_side() {
        let mut rng = fastrand::Rng::with_seed(0);
        let outcome = |rank: i32| {
            let score = -f64::from(rank) / 4000.0;
            Outcome { score, is_hit: rng.f64() < 1.0 / (1.0 + (-9.0 * score).exp()) }
        };
        let outcomes: Vec<Outcome> = (0..4000).map(outcome).collect();
        let calibration =
            Calibration { threshold: 0.0, gain: 3.0, gain_below: 3.0, shift: 0.0 }.with_gain_below(&outcomes);
        assert!(calibration.score(1.0) == 3.0 && (calibration.score(-1.0) + 9.0).abs() < 1.0, "{calibration:?}");
        assert_eq!([-1.0, 1.0].map(|value| calibration.value(calibration.score(value))), [-1.0, 1.0]);
    }

    #[test]
    fn the_gain_recovers_the_odds_that_made_the_hits() {
        let mut rng = fastrand::Rng::with_seed(0);
        let outcome = |rank: i32| {
            let score = 1.0 - f64::from(rank) / 2000.0;
            Outcome { score, is_hit: rng.f64() < 1.0 / (1.0 + (-3.0 * score).exp()) }
        };
        let outcomes: Vec<Outcome> = (0..4000).map(outcome).collect();
        let calibration = Calibration::fit(&outcomes, 2000, -1.0);
        assert!(calibration.threshold.abs() < 0.01 && (calibration.gain - 3.0).abs() < 0.3, "{calibration:?}");
    }
}
