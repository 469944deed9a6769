//! The unlabelled photos that the next one is chosen among.

use polycone_learn::SortByFloat;
use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The next photo is chosen among this many candidates.
const CANDIDATES: usize = 48;
/// After each round, this many of the least uncertain candidates make room for others.
const RETIRED_PER_ROUND: usize = 4;
/// One photo in so many is chosen for being hard, and the others at random.
const TURNS: usize = 3;
/// The sample ends where the photos that are still open outweigh the finished ones, each by so much.
const WEIGHT_OF_GAP: isize = 2;
/// The golden ratio's multiples spread evenly over a folder, whose neighbouring photos are often alike.
const GOLDEN_FRACTION: f64 = 0.618_033_988_75;

/// Every photo's position, in two orders.
#[derive(Default)]
pub struct Pool {
    /// That in which the photos become candidates.
    waiting: Vec<usize>,
    /// A random one, with what it is sorted by. That depends on a photo's name alone, so it lasts from run to run.
    shuffled: Vec<(u64, usize)>,
}

impl Pool {
    /// Adds photos until there are `count`. `name` gives that of a position.
    pub fn grow_to(&mut self, count: usize, name: impl Fn(usize) -> String) {
        let mut new = Vec::from_iter(self.waiting.len()..count);
        let place = |photo: &usize| (*photo as f64 * GOLDEN_FRACTION).fract();
        new.sort_rising(|photo| place(photo));
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        self.shuffled.extend(new.iter().map(|&photo| (hasher.hash_one(name(photo)), photo)));
        self.shuffled.sort_unstable();
        self.waiting.extend(new);
    }

    /// The first few photos that are open to labelling, the most uncertain first. Those without an `uncertainty` yet
    /// come last.
    pub fn candidates(
        &self,
        is_open: impl Fn(usize) -> bool,
        uncertainty: impl Fn(usize) -> Option<f64>,
    ) -> Vec<usize> {
        let mut candidates: Vec<usize> =
            self.waiting.iter().copied().filter(|&photo| is_open(photo)).take(CANDIDATES).collect();
        let priority = |photo: usize| uncertainty(photo).unwrap_or(f64::NEG_INFINITY);
        candidates.sort_falling(|&k| priority(k));
        candidates
    }

    /// The `candidates` in turn with photos at random, without which nothing would be known of typical ones. Whose turn
    /// it is goes by the number of `finished` photos.
    pub fn queue(&self, candidates: &[usize], is_open: impl Fn(usize) -> bool, finished: usize) -> Vec<usize> {
        let mut hard = candidates.iter().copied();
        let mut typical = self.shuffled.iter().map(|&(_, photo)| photo).filter(|&photo| is_open(photo));
        let mut queue = Vec::new();
        for turn in finished..finished + CANDIDATES {
            let is_new = |photo: &usize| !queue.contains(photo);
            let next = if turn.is_multiple_of(TURNS) { hard.find(is_new) } else { typical.find(is_new) };
            queue.extend(next);
        }
        queue
    }

    /// How much each of the `finished` photos tells of a typical one, from 0 to 1.
    ///
    /// Those at the start of the random order are a fair sample, whyever they were finished, and count fully. Of the
    /// others, some were chosen for being hard. The rest came with their labels or were the user's choice, and the more
    /// they are, the more all of these count.
    pub fn weights(&self, finished: &[usize], is_open: impl Fn(usize) -> bool) -> Vec<f64> {
        let order = || self.shuffled.iter().map(|&(_, photo)| photo);
        let all: HashSet<usize> = finished.iter().copied().collect();
        let step = |photo: usize| if is_open(photo) { -WEIGHT_OF_GAP } else { all.contains(&photo).into() };
        let leads = order().scan(0, |lead, photo| {
            *lead += step(photo);
            Some(*lead)
        });
        let (_, length) = leads.zip(1..).max().filter(|&(lead, _)| lead > 0).unwrap_or_default();
        let sample: HashSet<usize> = order().take(length).filter(|photo| all.contains(photo)).collect();
        let hard = sample.len().div_ceil(TURNS - 1) as f64;
        let of_others = (1.0 - hard / (all.len() - sample.len()).max(1) as f64).max(0.0);
        finished.iter().map(|photo| if sample.contains(photo) { 1.0 } else { of_others }).collect()
    }

    /// Sends the last of the `ranked` candidates to the back, once nearly all are ranked. Otherwise the candidates
    /// would in time be only those that nobody needs.
    pub fn retire(&mut self, ranked: &[usize]) {
        let least_uncertain = ranked.get(CANDIDATES - 2 * RETIRED_PER_ROUND..).unwrap_or_default();
        let retired = &least_uncertain[least_uncertain.len().saturating_sub(RETIRED_PER_ROUND)..];
        self.waiting.sort_by_key(|photo| retired.contains(photo));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The photos that are finished when the first so many of the queue are, if high positions are the hard ones.
    fn labelled(pool: &Pool, mut finished: Vec<usize>, count: usize) -> Vec<usize> {
        for _ in 0..count {
            let is_open = |photo: usize| !finished.contains(&photo);
            let candidates = pool.candidates(is_open, |photo| Some(photo as f64));
            finished.push(pool.queue(&candidates, is_open, finished.len())[0]);
        }
        finished
    }

    #[test]
    fn hard_photos_count_for_nothing_and_labels_from_elsewhere_nearly_fully() {
        let mut pool = Pool::default();
        pool.grow_to(3000, |photo| photo.to_string());
        let weights = |finished: Vec<usize>| pool.weights(&finished, |photo| !finished.contains(&photo));
        assert_eq!(weights(labelled(&pool, Vec::new(), 30)), [0.0, 1.0, 1.0].repeat(10));
        assert!(weights(labelled(&pool, (0..90).collect(), 9)).iter().all(|&weight| weight > 0.95));
        assert_eq!(weights((0..3000).collect()), [1.0; 3000]);

        let mut skipped_one = labelled(&pool, Vec::new(), 30);
        skipped_one.remove(4);
        assert_eq!(weights(skipped_one).iter().sum::<f64>(), 19.0);
    }

    #[test]
    fn the_most_uncertain_come_first_and_the_least_make_room() {
        let mut pool = Pool::default();
        pool.grow_to(200, |photo| photo.to_string());
        let candidates = |pool: &Pool| pool.candidates(|photo| photo != 0, |photo| Some(photo as f64));
        let before = candidates(&pool);
        assert!(before.len() == CANDIDATES && before.is_sorted_by(|a, b| a > b) && !before.contains(&0));
        pool.retire(&before);
        let after = candidates(&pool);
        let (kept, retired) = before.split_at(CANDIDATES - RETIRED_PER_ROUND);
        assert!(kept.iter().all(|photo| after.contains(photo)) && !retired.iter().any(|photo| after.contains(photo)));
    }
}
