//! Placing the threshold among the heats of held-out good photos, which rise.

use super::params::DEFAULT_ACCEPT;
use crate::note::ENOUGH_PHOTOS;
use polycone_learn::stats;

/// A "good" photo with more heat than this is taken for a bad one.
const GROSS_HEAT: f32 = 2.5;
/// No more than one good photo in so many is taken for a bad one.
const GROSS_RARITY: usize = 8;
/// Bad photos lower the share of good ones that is accepted to no less than this.
const MIN_ACCEPT: f64 = 0.85;
/// Painted defects are plain to see. A faint one is taken to have this share of their heat.
const FAINT_SHARE: f32 = 0.5;
/// The share of good photos that is accepted where the usual threshold would miss every faint defect. In a batch
/// of fifty, the false alarms then stay under 12% by one binomial deviation.
const HARDEST_ACCEPT: f64 = 0.92;
/// Bad photos raise the threshold by no more than this factor above a good one's heat: the next defect may be fainter.
const MAX_HEADROOM: f32 = 1.1;
/// No threshold is lower, so that copies of one photo do not flag every other for its noise.
pub const MIN_THRESHOLD: f32 = 0.5;

/// Good photos' heats usually deviate by this share of their median. That counts as much as so many photos do.
const USUAL_DEVIATION: f32 = 0.4;
const PRIOR_PHOTOS: f32 = 8.0;
/// A normal deviation over its median absolute one.
const DEVIATION_PER_MEDIAN: f32 = 1.48;
/// A logistic distribution's deviation, which turns a log-odds into about a normal quantile.
const LOGISTIC_DEVIATION: f64 = 1.81;
/// Another part differs from a lone photo by about this many times as much as its stand-in does.
const PART_OVER_STAND_IN: f32 = 1.2;

/// The heat that other parts would have, from those of a lone photo's retakes and mirror images. A texture's mirror image
/// is much like another piece of it. That of a part with a left and a right is not, and a retake then stands in.
pub fn as_other_parts(retakes: &[f32], mirrored: &[f32]) -> f32 {
    let retake = stats::plain_quantile(retakes.iter().copied(), 0.5);
    PART_OVER_STAND_IN * mirrored.iter().copied().fold(retake, f32::min)
}

/// From the median heat and the deviation round it, which one odd photo cannot move.
fn estimated(good: &[f32], share: f64) -> f32 {
    let count = good.len() as f32;
    let median = good[(good.len() - 1) / 2].midpoint(good[good.len() / 2]);
    let own = DEVIATION_PER_MEDIAN * stats::plain_quantile(good.iter().map(|heat| (heat - median).abs()), 0.5);
    let squares = (count - 1.0) * own.powi(2) + PRIOR_PHOTOS * (USUAL_DEVIATION * median).powi(2);
    let deviation = (squares / (count - 1.0 + PRIOR_PHOTOS)).sqrt();
    let deviations = ((share / (1.0 - share)).ln() / LOGISTIC_DEVIATION) as f32;
    // Of two or three photos, each was held out from far less than the model has.
    let kept = if good.len() > 1 { 1.0 - count.powi(-2) } else { 1.0 };
    (kept * (median + deviations * deviation)).max(MIN_THRESHOLD)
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

/// The threshold that accepts this `share` of new good photos.
pub fn threshold_accepting(good: &[f32], share: f64) -> f32 {
    if good.len() < ENOUGH_PHOTOS && photos_lacking_for(share, good.len()).is_some() {
        return estimated(good, share);
    }
    heat_at(good, rank_accepting(good.len(), share))
}

/// The share of good photos to accept, where nothing says which. Where defects hardly stand out, a few more false alarms
/// save many misses. So it falls in step with the share of `painted` defects that would be missed if they were faint.
pub fn usual_share(good: &[f32], painted: &[f32]) -> f64 {
    if good.len() < ENOUGH_PHOTOS {
        return DEFAULT_ACCEPT;
    }
    let threshold = threshold_accepting(good, DEFAULT_ACCEPT);
    let missed = stats::average(painted.iter().map(|&heat| f64::from(FAINT_SHARE * heat <= threshold)));
    DEFAULT_ACCEPT - (DEFAULT_ACCEPT - HARDEST_ACCEPT) * missed.unwrap_or(0.0)
}

/// The threshold with the least sum of the two kinds' error rates.
pub fn threshold_between(good: &[f32], bad: &[f32]) -> f32 {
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
    fn one_odd_photo_among_eight_does_not_raise_the_threshold() {
        let [plain, with_odd] =
            [1.1, 2.4].map(|last| threshold_accepting(&[0.8, 0.85, 0.9, 0.9, 0.95, 1.0, 1.0, last], 0.95));
        assert!(plain == with_odd && (1.1..1.5).contains(&plain), "{plain} {with_odd}");
    }

    #[test]
    fn bad_photos_move_the_threshold_within_bounds() {
        let good = Vec::from_iter((101..=200).map(|hundredths| hundredths as f32 / 100.0));
        for (bad, expected) in [(&[2.04, 9.0][..], 2.02), (&[9.0], 2.2), (&[1.906, 9.0], 1.903), (&[1.2], 1.96)] {
            assert!((threshold_between(&good, bad) - expected).abs() < 1e-5, "{bad:?}");
        }
    }

    #[test]
    fn fewer_good_photos_are_accepted_as_more_faint_defects_would_pass() {
        for (count, painted, share) in
            [(40, [3.0, 9.0], 0.95), (40, [1.9, 9.0], 0.935), (40, [1.1, 1.9], 0.92), (8, [1.1, 1.9], 0.95)]
        {
            assert!((usual_share(&vec![1.0; count], &painted) - share).abs() < 1e-9, "{count} {painted:?}");
        }
    }

    #[test]
    fn a_bad_photo_among_few_good_ones_does_not_place_the_threshold() {
        assert_eq!(threshold_accepting(&[&[1.0; 18][..], &[1.5, 9.0]].concat(), 0.95), 1.5);
    }
}
