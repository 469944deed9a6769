//! A detector's average precision on a typical photo of the folder.
//!
//! Photos that were chosen for being hard would drag it down, so each held-out photo counts as much as the
//! [`Pool`](super::Pool) says. The interval comes from the Bayesian bootstrap over photos (Rubin, 1981).

use super::held_out::HeldOut;
use crate::Photo;
use crate::metrics::{Curve, voc};
use polycone_learn::stats::average;
use serde::{Deserialize, Serialize};

/// With fewer photos, held-out accuracy is mostly chance.
pub(super) const MIN_PHOTOS: usize = 4;
/// Every photo counts a little, so that a class that is only in hard ones has a figure too.
const MIN_WEIGHT: f64 = 0.02;
const DRAWS: usize = 200;
/// The deviations on each side of an interval that holds nine values in ten.
const DEVIATIONS: f64 = 1.645;

/// An average precision, from 0 to 1, and where the true one lies nine times in ten.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Interval {
    /// The estimate.
    pub ap: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// Wilson's (1927), for as many trials as the `variance` implies, and no more than there are `objects`. Unlike the
    /// bootstrap's own, it has a width when nothing has been missed yet.
    fn wilson(ap: f64, variance: f64, objects: f64) -> Self {
        let trials =
            if variance > 0.0 && ap < 1.0 { (ap * (1.0 - ap) / variance).clamp(1.0, objects) } else { objects };
        let pull = DEVIATIONS * DEVIATIONS / trials;
        let centre = (ap + pull / 2.0) / (1.0 + pull);
        let reach = (pull * (ap * (1.0 - ap) + pull / 4.0)).sqrt() / (1.0 + pull);
        Self { ap, low: (centre - reach).clamp(0.0, ap), high: (centre + reach).clamp(ap, 1.0) }
    }
}

/// One class's accuracy.
#[derive(Clone, Debug, Serialize)]
pub struct ClassEstimate {
    /// Its name.
    pub name: String,
    /// The boxes that it was measured on.
    pub boxes: usize,
    /// Its average precision.
    #[serde(flatten)]
    pub accuracy: Interval,
}

/// A detector's accuracy on a typical photo.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// That of the mean over the classes.
    pub mean: Interval,
    /// Each class that could be held out.
    pub classes: Vec<ClassEstimate>,
}

/// One class's detections, to be counted under any weights of the photos.
struct Tally {
    curve: Curve,
    /// The photo of each outcome.
    photos: Vec<usize>,
    /// The number of objects in each photo.
    objects: Vec<f64>,
}

impl Tally {
    fn new(held_out: &HeldOut, class: &str) -> Self {
        let (curve, photos) = voc::curve_by_photo(&held_out.photos, &held_out.found, class);
        let count = |photo: &Photo| photo.objects.iter().filter(|own| !own.ignore && own.class() == class).count();
        Self { curve, photos, objects: held_out.photos.iter().map(|photo| count(photo) as f64).collect() }
    }

    /// VOC's all-point AP, as if each photo had come so many times.
    fn ap(&self, weights: &[f64]) -> f64 {
        let [mut hits, mut all] = [0.0; 2];
        let mut steps = Vec::new();
        for (outcome, &photo) in self.curve.outcomes.iter().zip(&self.photos) {
            all += weights[photo];
            if outcome.is_hit {
                hits += weights[photo];
                steps.push((weights[photo], hits / all));
            }
        }
        let [mut area, mut envelope] = [0.0f64; 2];
        for (recalled, precision) in steps.into_iter().rev() {
            envelope = envelope.max(precision);
            area += recalled * envelope;
        }
        (area / self.weighted(weights, 1)).min(1.0)
    }

    fn weighted(&self, weights: &[f64], power: i32) -> f64 {
        self.objects.iter().zip(weights).map(|(count, weight)| count * weight.powi(power)).sum()
    }

    /// The number of objects of equal weight that would tell as much (Kish, 1965).
    fn effective_objects(&self, weights: &[f64]) -> f64 {
        (self.weighted(weights, 1).powi(2) / self.weighted(weights, 2)).max(1.0)
    }
}

fn variance(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let mean = average(values.clone()).unwrap_or_default();
    average(values.map(|value| (value - mean).powi(2))).unwrap_or_default()
}

impl Estimate {
    /// With a weight from 0 to 1 for each photo. `None` if too little was held out.
    pub fn new(held_out: &HeldOut, weights: &[f64]) -> Option<Self> {
        let mut tallies = Vec::from_iter(held_out.classes.iter().map(|class| (class, Tally::new(held_out, class))));
        tallies.retain(|(_, tally)| tally.curve.positives > 0);
        if tallies.is_empty() || held_out.photos.len() < MIN_PHOTOS {
            return None;
        }
        let weights = Vec::from_iter(weights.iter().map(|weight| weight.max(MIN_WEIGHT)));
        let aps = |weights: &[f64]| Vec::from_iter(tallies.iter().map(|(_, tally)| tally.ap(weights)));
        let mut rng = fastrand::Rng::with_seed(0);
        let mut draw = || Vec::from_iter(weights.iter().map(|weight| -weight * rng.f64().max(f64::EPSILON).ln()));
        let draws = Vec::from_iter((0..DRAWS).map(|_| aps(&draw())));

        let estimates = aps(&weights);
        let objects = Vec::from_iter(tallies.iter().map(|(_, tally)| tally.effective_objects(&weights)));
        let of_class = |(k, (name, tally)): (usize, &(&String, Tally))| ClassEstimate {
            name: (*name).clone(),
            boxes: tally.curve.positives,
            accuracy: Interval::wilson(estimates[k], variance(draws.iter().map(|aps| aps[k])), objects[k]),
        };
        let mean_of = |aps: &Vec<f64>| aps.iter().sum::<f64>() / aps.len() as f64;
        // A mean of classes is as sure as their rarest lets it be.
        let pooled = (objects.len() as f64).powi(2) / objects.iter().map(|count| count.recip()).sum::<f64>();
        Some(Self {
            mean: Interval::wilson(mean_of(&estimates), variance(draws.iter().map(mean_of)), pooled),
            classes: tallies.iter().enumerate().map(of_class).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Detection, Object};

    /// Photos with one object each, which is the more often missed the more uncertain the photo is.
    fn held_out(uncertainties: Vec<f64>, rng: &mut fastrand::Rng) -> HeldOut {
        let square = |x: f64| [x, 0.0, 40.0, 40.0];
        let photo = Photo::new("", [200, 50], vec![Object::new(None, square(0.0))]);
        let mut found = |uncertainty: f64| {
            let x = if rng.f64() < 0.6 * uncertainty { 100.0 } else { 0.0 };
            vec![Detection::new("object", square(x), rng.f64() - uncertainty)]
        };
        HeldOut {
            positions: Vec::new(),
            photos: vec![photo; uncertainties.len()],
            found: uncertainties.iter().map(|&uncertainty| found(uncertainty)).collect(),
            classes: vec!["object".into()],
        }
    }

    fn plain_ap(held_out: &HeldOut) -> f64 {
        voc::curve(&held_out.photos, &held_out.found, "object").ap()
    }

    #[test]
    fn with_equal_weights_it_is_the_plain_ap() {
        let mut rng = fastrand::Rng::with_seed(0);
        let all = held_out((0..50).map(|k| f64::from(k) / 50.0).collect(), &mut rng);
        assert!((Estimate::new(&all, &[1.0; 50]).unwrap().mean.ap - plain_ap(&all)).abs() < 1e-12);
        let Interval { ap, low, high } = Estimate::new(&held_out(vec![0.0; 5], &mut rng), &[1.0; 5]).unwrap().mean;
        assert!(ap == 1.0 && high == 1.0 && low < 0.7);
        assert!(Estimate::new(&held_out(vec![0.0; 3], &mut rng), &[1.0; 3]).is_none());
    }

    #[test]
    fn hard_photos_do_not_drag_it_down_and_the_interval_holds_the_truth() {
        let mut rng = fastrand::Rng::with_seed(0);
        let typical = |count: usize, rng: &mut fastrand::Rng| Vec::from_iter((0..count).map(|_| rng.f64().powi(2)));
        let truth = plain_ap(&held_out(typical(5000, &mut rng), &mut rng));
        let [mut weighted, mut plain, mut covered] = [0.0; 3];
        for _ in 0..50 {
            let labelled = held_out([typical(30, &mut rng), vec![0.95; 30]].concat(), &mut rng);
            let mean = Estimate::new(&labelled, [[1.0; 30], [0.0; 30]].as_flattened()).unwrap().mean;
            weighted += mean.ap / 50.0;
            plain += plain_ap(&labelled) / 50.0;
            covered += f64::from((mean.low..=mean.high).contains(&truth)) / 50.0;
        }
        assert!(truth - plain > 0.15 && (truth - weighted).abs() < 0.04 && covered >= 0.8, "{weighted} {covered}");
    }
}
