//! Putting distances on one scale, and placing the threshold, by photos that the cones and the places had not seen.
//!
//! A cell's *heat* is the greater of its two gauged distances, and a photo's is that of its hottest cell.

use super::heat_map::{peak, smoothed, smoothed_in_graph};
use super::params::{DEFAULT_ACCEPT, DefectParams};
use polycone_learn::{SortByFloat, metrics, stats};
use polycone_nn::onnx::Tensor;

/// The passes of smoothing that bad photos choose among. The first is the usual one.
const PASSES: [usize; 3] = [1, 0, 4];
/// A heat of 1 is the peak of the good photo at this quantile. Bad ones among them do not reach down to it.
const UNIT_QUANTILE: f64 = 0.75;
/// That peak is taken to lie at least this share above an ordinary cell's distance, and at least so far.
const MIN_RISE: f32 = 0.1;
const MIN_UNIT: f32 = 1e-3;
/// A "good" photo with more heat than this is taken for a bad one.
const GROSS_HEAT: f32 = 2.5;
/// No more than one good photo in so many is taken for a bad one.
const GROSS_RARITY: usize = 8;
/// So many bad photos change the settings, if they gain so much AUROC.
const MIN_BAD: usize = 3;
const MIN_GAIN: f64 = 0.03;
/// Bad photos lower the share of good ones that is accepted to no less than this.
const MIN_ACCEPT: f64 = 0.85;
/// Bad photos raise the threshold by no more than this factor above a good one's heat: the next defect may be fainter.
const MAX_HEADROOM: f32 = 1.1;
/// No threshold is lower, so that copies of one photo do not flag every other for its noise.
const MIN_THRESHOLD: f32 = 0.5;

/// Puts one kind of distance on the scale of heat.
#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    /// The distance of an ordinary cell, whose heat is 0.
    pub usual: f32,
    /// How much further a heat of 1 lies.
    pub unit: f32,
}

impl Gauge {
    fn fit<'a>(extents: impl Iterator<Item = &'a Extent> + Clone, smoothing: usize) -> Self {
        let usual = stats::plain_quantile(extents.clone().map(|extent| extent.mean), 0.5);
        let high = stats::plain_quantile(extents.map(|extent| extent.peaks[smoothing]), UNIT_QUANTILE);
        Self { usual, unit: (high - usual).max(MIN_RISE * usual).max(MIN_UNIT) }
    }

    fn heat(self, distance: f32) -> f32 {
        (distance - self.usual) / self.unit
    }
}

/// What is kept of one photo's distances of one kind.
pub struct Extent {
    mean: f32,
    /// One for each of the [`PASSES`].
    peaks: [f32; PASSES.len()],
}

fn after_passes(distances: Vec<f32>, passes: usize, grid: [usize; 2]) -> Vec<f32> {
    (0..passes).fold(distances, |distances, _| smoothed(&distances, grid))
}

impl Extent {
    pub fn of(distances: &[f32], grid: [usize; 2]) -> Self {
        let mean = stats::total(distances) as f32 / distances.len() as f32;
        Self { mean, peaks: PASSES.map(|passes| peak(&after_passes(distances.to_vec(), passes, grid))) }
    }
}

/// A photo's distances from the cones and the places that were fitted without it.
pub struct HeldOut {
    pub cones: Extent,
    pub places: Option<Extent>,
}

/// How distances become scores.
#[derive(Clone, Debug)]
pub struct Calibration {
    /// The passes of smoothing.
    pub passes: usize,
    /// For the distance from the cones.
    pub cones: Gauge,
    /// For that from the places, if position is used.
    pub places: Option<Gauge>,
    /// The heat at which a score is 0.
    pub threshold: f32,
}

impl Calibration {
    /// Each cell's score.
    pub(super) fn scores(&self, from_cones: Vec<f32>, from_places: Option<Vec<f32>>, grid: [usize; 2]) -> Vec<f32> {
        let mut heats = vec![f32::MIN; from_cones.len()];
        for (distances, gauge) in [(from_cones, self.cones)].into_iter().chain(from_places.zip(self.places)) {
            for (heat, distance) in heats.iter_mut().zip(after_passes(distances, self.passes, grid)) {
                *heat = heat.max(gauge.heat(distance));
            }
        }
        heats.into_iter().map(|heat| self.score(heat)).collect()
    }

    /// The same in a graph, as a matrix.
    pub(super) fn scores_in_graph<'g>(
        &self,
        from_cones: Tensor<'g>,
        from_places: Option<Tensor<'g>>,
        grid: [usize; 2],
    ) -> Tensor<'g> {
        let heat_of = |(distances, gauge): (Tensor<'g>, Gauge)| {
            let matrix = distances.reshape(&[grid[1] as i64, grid[0] as i64]);
            ((0..self.passes).fold(matrix, |matrix, _| smoothed_in_graph(matrix, grid)) - gauge.usual) / gauge.unit
        };
        let heats =
            from_places.zip(self.places).map(heat_of).into_iter().fold(heat_of((from_cones, self.cones)), Tensor::max);
        heats / self.threshold - 1.0
    }

    /// The score of so much heat.
    pub fn score(&self, heat: f32) -> f32 {
        heat / self.threshold - 1.0
    }

    pub(super) fn is_whole(&self) -> bool {
        let is_sound = |gauge: &Gauge| gauge.usual.is_finite() && gauge.unit >= MIN_UNIT;
        let gauges_are_sound = self.places.iter().chain([&self.cones]).all(is_sound);
        gauges_are_sound && PASSES.contains(&self.passes) && self.threshold >= MIN_THRESHOLD
    }
}

/// One choice of settings, with the heat that it gives each photo.
pub struct Trial {
    pub calibration: Calibration,
    pub good: Vec<f32>,
    pub bad: Vec<f32>,
}

impl Trial {
    /// `smoothing` is a position among the [`PASSES`].
    fn new(good: &[HeldOut], bad: &[HeldOut], smoothing: usize, uses_position: bool) -> Self {
        let cones = Gauge::fit(good.iter().map(|photo| &photo.cones), smoothing);
        let places = uses_position.then(|| Gauge::fit(good.iter().flat_map(|photo| &photo.places), smoothing));
        let heat = |photo: &HeldOut| {
            let by_place = places.zip(photo.places.as_ref()).map(|(gauge, own)| gauge.heat(own.peaks[smoothing]));
            cones.heat(photo.cones.peaks[smoothing]).max(by_place.unwrap_or(f32::MIN))
        };
        let calibration = Calibration { passes: PASSES[smoothing], cones, places, threshold: 1.0 };
        Self { calibration, good: good.iter().map(heat).collect(), bad: bad.iter().map(heat).collect() }
    }

    /// The usual settings, unless others tell the bad photos from the good clearly better. `positions` are the choices
    /// of whether to use position, with the usual one first.
    pub fn best(good: &[HeldOut], bad: &[HeldOut], positions: &[bool], params: &DefectParams) -> Self {
        let mut best = Self::new(good, bad, 0, positions[0]);
        if bad.len() >= MIN_BAD {
            let mut to_beat = best.auroc().map(|auroc| auroc + MIN_GAIN);
            for (&uses_position, smoothing) in
                positions.iter().flat_map(|uses| (0..PASSES.len()).map(move |k| (uses, k)))
            {
                let trial = Self::new(good, bad, smoothing, uses_position);
                if trial.auroc() > to_beat {
                    to_beat = trial.auroc();
                    best = trial;
                }
            }
        }
        let heats = best.rising_heats();
        best.calibration.threshold = match params.accept {
            None if !bad.is_empty() => threshold_between(&heats, &best.bad),
            accept => threshold_accepting(&heats, accept.unwrap_or(DEFAULT_ACCEPT)),
        };
        best
    }

    pub fn auroc(&self) -> Option<f64> {
        metrics::auroc(self.good.iter().map(|&heat| (heat, false)).chain(self.bad.iter().map(|&heat| (heat, true))))
    }

    /// The positions of the good photos, the hottest first.
    pub fn hottest_first(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.good.len());
        order.sort_falling(|&k| self.good[k]);
        order
    }

    /// The heats of the good photos.
    pub fn rising_heats(&self) -> Vec<f32> {
        self.hottest_first().into_iter().rev().map(|photo| self.good[photo]).collect()
    }
}

/// How many of the good photos with these heats are taken for bad ones.
pub fn gross_count(good: &[f32]) -> usize {
    good.iter().filter(|&&heat| heat > GROSS_HEAT).count().min(good.len() / GROSS_RARITY)
}

/// The heat at this rank, from 1, among rising ones. A photo that is taken for a bad one places no threshold.
fn heat_at(good: &[f32], rank: usize) -> f32 {
    good[rank.min(good.len() - gross_count(good)) - 1].max(MIN_THRESHOLD)
}

/// A new photo is as likely to fall into each gap among `count` others. So the one at this rank, from 1, lies above it
/// with at least this chance.
fn rank_accepting(count: usize, share: f64) -> usize {
    const ROUNDING: f64 = 1e-9;
    ((share * (count + 1) as f64 - ROUNDING).ceil() as usize).max(1)
}

/// The fewest photos that can place a threshold for this share, if `count` cannot.
pub fn photos_lacking_for(share: f64, count: usize) -> Option<usize> {
    let needed = (share / (1.0 - share) * (1.0 - f64::from(f32::EPSILON))).ceil() as usize;
    (rank_accepting(count, share) > count).then_some(needed)
}

/// For the good photos' heats, which rise. With too few of them it is the highest.
pub fn threshold_accepting(good: &[f32], share: f64) -> f32 {
    heat_at(good, rank_accepting(good.len(), share))
}

/// The threshold with the least sum of the two kinds' error rates.
fn threshold_between(good: &[f32], bad: &[f32]) -> f32 {
    let errors = |rank: usize| {
        let false_alarms = (good.len() - rank) as f32 / good.len() as f32;
        let missed = bad.iter().filter(|&&heat| heat <= heat_at(good, rank)).count() as f32 / bad.len() as f32;
        false_alarms + missed
    };
    let ranks = rank_accepting(good.len(), MIN_ACCEPT).min(good.len())..=good.len();
    let rank = good.len() - stats::argmin(ranks.rev().map(errors)).unwrap_or(0);
    let last_accepted = heat_at(good, rank);
    let next_bad = bad.iter().copied().filter(|&heat| heat > last_accepted).reduce(f32::min);
    let midway = next_bad.map(|heat| ((last_accepted + heat) / 2.0).min(MAX_HEADROOM * last_accepted));
    // Bad photos that no threshold in range catches say nothing about where it belongs.
    midway.unwrap_or_else(|| threshold_accepting(good, DEFAULT_ACCEPT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_photos_are_accepted_at_the_rate() {
        const TRIALS: usize = 4000;
        let mut rng = fastrand::Rng::with_seed(0);
        for (count, share) in [(19, 0.95), (39, 0.9), (99, 0.5)] {
            let is_accepted = |_: &usize| {
                let mut good = Vec::from_iter((0..count).map(|_| 1.0 + rng.f32()));
                good.sort_by(f32::total_cmp);
                1.0 + rng.f32() <= threshold_accepting(&good, share)
            };
            let rate = (0..TRIALS).filter(is_accepted).count() as f64 / TRIALS as f64;
            assert!((rate - share).abs() < 0.02, "{rate} for {share}");
        }
        assert_eq!([18, 19].map(|count| photos_lacking_for(0.95, count)), [Some(19), None]);
        assert_eq!([98, 99].map(|count| photos_lacking_for(0.99, count)), [Some(99), None]);
    }

    #[test]
    fn bad_photos_move_the_threshold_within_bounds() {
        let good = Vec::from_iter((101..=200).map(|hundredths| hundredths as f32 / 100.0));
        for (bad, expected) in [(&[2.04, 9.0][..], 2.02), (&[9.0], 2.2), (&[1.906, 9.0], 1.903), (&[1.2], 1.96)] {
            assert!((threshold_between(&good, bad) - expected).abs() < 1e-5, "{bad:?}");
        }
    }

    #[test]
    fn a_bad_photo_among_few_good_ones_does_not_place_the_threshold() {
        assert_eq!(threshold_accepting(&[&[1.0; 18][..], &[1.5, 9.0]].concat(), 0.95), 1.5);
    }
}
