//! The unlabelled photos that the next one is chosen among.

use polycone_learn::SortByFloat;

/// The next photo is chosen among this many candidates.
const CANDIDATES: usize = 48;
/// After each round, this many of the least uncertain candidates make room for others.
const RETIRED_PER_ROUND: usize = 4;
/// So many photos stand for all that are still to be labelled.
const SAMPLE: usize = 24;
/// The golden ratio's multiples spread evenly over a folder, whose neighbouring photos are often alike.
const GOLDEN_FRACTION: f64 = 0.618_033_988_75;

/// Every photo's position, in two orders.
#[derive(Default)]
pub struct Pool {
    /// That in which the photos become candidates.
    waiting: Vec<usize>,
    /// One that owes nothing to any model, and starts at the other end.
    spread: Vec<usize>,
}

impl Pool {
    /// Adds photos until there are `count`.
    pub fn grow_to(&mut self, count: usize) {
        let mut new = Vec::from_iter(self.waiting.len()..count);
        let place = |photo: &usize| (*photo as f64 * GOLDEN_FRACTION).fract();
        new.sort_rising(|photo| place(photo));
        self.spread.extend(new.iter().rev());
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

    /// A fair sample of the photos that are open to labelling.
    pub fn sample(&self, is_open: impl Fn(usize) -> bool) -> Vec<usize> {
        self.spread.iter().copied().filter(|&photo| is_open(photo)).take(SAMPLE).collect()
    }

    /// The `candidates` in turn with the photos of the `sample`, without which nothing would be known of typical photos.
    /// Whose turn it is goes by the number of `finished` ones.
    pub fn in_turn(candidates: &[usize], sample: &[usize], finished: usize) -> Vec<usize> {
        let sources = if finished.is_multiple_of(2) { [candidates, sample] } else { [sample, candidates] };
        let mut queue = Vec::new();
        for &photo in (0..CANDIDATES).flat_map(|rank| sources.map(|source| source.get(rank))).flatten() {
            queue.extend((!queue.contains(&photo)).then_some(photo));
        }
        queue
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

    #[test]
    fn every_other_photo_is_a_typical_one_and_none_comes_twice() {
        let queues = [4, 5].map(|finished| Pool::in_turn(&[1, 2, 3], &[7, 1], finished));
        assert_eq!(queues, [[1, 7, 2, 3], [7, 1, 2, 3]]);
    }

    #[test]
    fn the_most_uncertain_come_first_and_the_least_make_room() {
        let mut pool = Pool::default();
        pool.grow_to(200);
        let candidates = |pool: &Pool| pool.candidates(|photo| photo != 0, |photo| Some(photo as f64));
        let before = candidates(&pool);
        assert!(before.len() == CANDIDATES && before.is_sorted_by(|a, b| a > b) && !before.contains(&0));
        pool.retire(&before);
        let after = candidates(&pool);
        let (kept, retired) = before.split_at(CANDIDATES - RETIRED_PER_ROUND);
        assert!(kept.iter().all(|photo| after.contains(photo)) && !retired.iter().any(|photo| after.contains(photo)));
    }
}
