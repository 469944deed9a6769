//! Stable sorting by a float. Every caller shares one copy of the sort, where `sort_by` would compile one for each.

/// Sorts by the total order of floats. Items with equal keys stay in their order, and each key is computed once.
pub trait SortByFloat<T> {
    /// With the least key first.
    fn sort_rising<K: Into<f64>>(&mut self, key: impl Fn(&T) -> K);

    /// With the greatest key first.
    fn sort_falling<K: Into<f64>>(&mut self, key: impl Fn(&T) -> K) {
        self.sort_rising(|item| -key(item).into());
    }
}

impl<T> SortByFloat<T> for [T] {
    fn sort_rising<K: Into<f64>>(&mut self, key: impl Fn(&T) -> K) {
        let keys = self.iter().enumerate().map(|(position, item)| (key(item).into(), position)).collect();
        for (position, other) in swaps_that_sort(keys).into_iter().enumerate() {
            self.swap(position, other);
        }
    }
}

/// For each position in turn, the one to swap it with. Each key comes with its own position.
fn swaps_that_sort(mut keys: Vec<(f64, usize)>) -> Vec<usize> {
    keys.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let mut swaps = Vec::with_capacity(keys.len());
    for (_, mut source) in keys {
        // An item before this position has been swapped away.
        while source < swaps.len() {
            source = swaps[source];
        }
        swaps.push(source);
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_orders_are_those_of_the_standard_stable_sort() {
        const KEYS: [f32; 7] = [-0.0, 0.0, 1.5, -2.0, f32::INFINITY, f32::MIN, f32::NAN];
        let mut rng = fastrand::Rng::with_seed(0);
        for count in 0..60 {
            let keys = Vec::from_iter((0..count).map(|_| KEYS[rng.usize(..KEYS.len())]));
            let [mut rising, mut falling, mut plain_rising, mut plain_falling] =
                [(); 4].map(|()| Vec::from_iter(0..count));
            rising.sort_rising(|&at| keys[at]);
            falling.sort_falling(|&at| keys[at]);
            plain_rising.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
            plain_falling.sort_by(|&a, &b| keys[b].total_cmp(&keys[a]));
            assert_eq!((rising, falling), (plain_rising, plain_falling));
        }
    }
}
