//! Whether one detector is better than another, by a paired bootstrap over photos (Efron, 1979).

use super::scenes::{Scene, by_class};
use super::voc::{Match, counts_by_photo, matches};
use super::{Counts, Curve, Outcome};
use crate::{Detection, Photo, boxes};
use polycone_learn::stats;
use rayon::prelude::*;
use serde::Serialize;

const RESAMPLES: u64 = 1000;
/// The interval holds this share of the resampled differences.
const CONFIDENCE: f64 = 0.95;
/// From fewer photos, resampling makes an interval far too narrow.
const MIN_PHOTOS: usize = 10;

/// What the photos say of a model beside another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The whole interval is above 0.
    Better,
    /// It is under 0.
    Worse,
    /// It holds 0, or there is none.
    Unclear,
}

/// A photo in which two models make different numbers of mistakes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ChangedPhoto {
    /// Its position.
    #[serde(skip)]
    pub photo: usize,
    /// Its name.
    pub file: String,
    /// The model's counts in it.
    pub model: Counts,
    /// The other's.
    pub other: Counts,
}

impl ChangedPhoto {
    /// How many mistakes fewer the model makes.
    pub fn gain(&self) -> isize {
        let [own, others] = [self.model, self.other].map(|counts| (counts.misses + counts.false_alarms) as isize);
        others - own
    }
}

/// A model beside another, on the same photos.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The model's mean all-point AP at an IoU of 0.5.
    pub mean_ap: f64,
    /// The other's.
    pub other_mean_ap: f64,
    /// The first less the second.
    pub difference: f64,
    /// Its 95% interval; `None` from under ten photos.
    pub interval: Option<[f64; 2]>,
    /// What that says.
    pub verdict: Verdict,
    /// The largest gain first, and the largest loss last.
    pub changed: Vec<ChangedPhoto>,
}

/// One class's objects and outcomes, each with the position of its photo.
struct Ranking {
    objects: Vec<(usize, usize)>,
    outcomes: Vec<(usize, Outcome)>,
}

impl Ranking {
    fn new(photos: &[Photo], scenes: &[Scene<'_>]) -> Self {
        let mut matches = matches(photos, scenes);
        // What comes after the last hit has no part in AP.
        matches.truncate(matches.iter().rposition(|own| own.object.is_some()).map_or(0, |last| last + 1));
        let outcome =
            |own: &Match<'_>| (own.photo, Outcome { score: own.detection.score, is_hit: own.object.is_some() });
        let objects = scenes.iter().map(|scene| (scene.photo, scene.wanted(photos))).collect();
        Self { objects, outcomes: matches.iter().map(outcome).collect() }
    }

    /// With so many `copies` of each photo; `None` if those hold no object.
    fn ap(&self, copies: &[usize]) -> Option<f64> {
        let positives = self.objects.iter().map(|&(photo, count)| copies[photo] * count).sum();
        let outcomes = self.outcomes.iter().flat_map(|&(photo, outcome)| std::iter::repeat_n(outcome, copies[photo]));
        (positives > 0).then(|| Curve { outcomes: outcomes.collect(), positives }.ap())
    }
}

impl Comparison {
    /// For what the model and then the other `found` in each photo. Mistakes are those at the `threshold`.
    pub fn new(photos: &[Photo], found: [&[Vec<Detection>]; 2], threshold: f64) -> Self {
        let classes = boxes::classes(photos);
        let rankings = found.map(|found| {
            Vec::from_iter(by_class(photos, found, &classes).iter().map(|scenes| Ranking::new(photos, scenes)))
        });
        let mean_aps = |copies: &[usize]| {
            rankings
                .each_ref()
                .map(|own| stats::average(own.iter().filter_map(|class| class.ap(copies))).unwrap_or(0.0))
        };
        let resampled = |seed: u64| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut copies = vec![0; photos.len()];
            (0..photos.len()).for_each(|_| copies[rng.usize(..photos.len())] += 1);
            let [own, others] = mean_aps(&copies);
            (own - others) as f32
        };
        let interval = (photos.len() >= MIN_PHOTOS).then(|| {
            let differences: Vec<f32> = (0..RESAMPLES).into_par_iter().map(resampled).collect();
            [-CONFIDENCE, CONFIDENCE]
                .map(|side| stats::plain_quantile(differences.iter().copied(), 0.5 + side / 2.0).into())
        });
        let verdict = match interval {
            Some([low, _]) if low > 0.0 => Verdict::Better,
            Some([_, high]) if high < 0.0 => Verdict::Worse,
            _ => Verdict::Unclear,
        };

        let [own, others] = found.map(|found| counts_by_photo(photos, found, threshold));
        let change = |photo: usize| ChangedPhoto {
            photo,
            file: photos[photo].name.clone(),
            model: own[photo],
            other: others[photo],
        };
        let mut changed = Vec::from_iter((0..photos.len()).filter(|&photo| own[photo] != others[photo]).map(change));
        changed.sort_by_key(|photo| -photo.gain());
        let [mean_ap, other_mean_ap] = mean_aps(&vec![1; photos.len()]);
        Self { mean_ap, other_mean_ap, difference: mean_ap - other_mean_ap, interval, verdict, changed }
    }
}

/// As a sentence.
impl std::fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = match self.verdict {
            Verdict::Better => "The model is better than the other",
            Verdict::Worse => "The model is worse than the other",
            Verdict::Unclear => "These photos do not show which model is better",
        };
        let [own, others, difference] = [self.mean_ap, self.other_mean_ap, self.difference].map(|share| 100.0 * share);
        write!(
            formatter,
            "{verdict}: mean AP {own:.2}% against {others:.2}%, a difference of {difference:+.2} points"
        )?;
        match self.interval.map(|ends| ends.map(|share| 100.0 * share)) {
            Some([low, high]) => write!(formatter, ", with a 95% interval over photos from {low:+.2} to {high:+.2}."),
            None => write!(formatter, ". An interval takes {MIN_PHOTOS} photos."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Object;
    use crate::metrics::voc;

    const RECT: [f64; 4] = [0.0, 0.0, 20.0, 20.0];

    /// For each photo, a box that is right with this `chance`.
    fn answers(photos: usize, chance: f64, rng: &mut fastrand::Rng) -> Vec<Vec<Detection>> {
        let answer = |_| vec![Detection::new("cat", if rng.f64() < chance { RECT } else { [50.0; 4] }, rng.f64())];
        (0..photos).map(answer).collect()
    }

    #[test]
    fn a_real_gain_is_told_from_chance() {
        const TRIALS: usize = 60;
        let mut rng = fastrand::Rng::with_seed(0);
        let photos = vec![Photo::new("", [99; 2], vec![Object::new(Some("cat".into()), RECT)]); 40];
        let mut compare = |count: usize, chances: [f64; 2]| {
            let [own, others] = chances.map(|chance| answers(count, chance, &mut rng));
            let comparison = Comparison::new(&photos[..count], [&own, &others], 0.0);
            assert_eq!(comparison.mean_ap, voc::score(&photos[..count], &own, 0.0)[0].ap);
            let differ = |&photo: &usize| own[photo][0].rect != others[photo][0].rect;
            assert_eq!(comparison.changed.len(), (0..count).filter(differ).count());
            comparison.verdict
        };
        let by_chance = (0..TRIALS).filter(|_| compare(40, [0.7; 2]) != Verdict::Unclear).count();
        assert!(by_chance <= TRIALS / 10, "{by_chance}");
        let verdicts = [compare(40, [0.95, 0.4]), compare(40, [0.4, 0.95]), compare(9, [1.0, 0.0])];
        assert_eq!(verdicts, [Verdict::Better, Verdict::Worse, Verdict::Unclear]);
    }
}
