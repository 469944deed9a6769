//! Samples that are copies or near copies of each other, and so must be held out together.
//!
//! Groups grow by single linkage, the closest pairs first. Their size is capped, since the frames of one video would
//! otherwise chain into a single group and leave nothing to hold out.

/// A group of near copies may hold one sample in this many.
const MIN_GROUPS: usize = 4;
/// In a small set, a group may hold this many samples.
const SMALL_GROUP: usize = 8;

/// Two samples that are near copies.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// Their positions.
    pub samples: [usize; 2],
    /// How much they differ. At 0 they are exact copies, which share a group whatever its size.
    pub distance: f32,
}

/// A partition of samples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    /// For each sample, the first sample of its group.
    pub(super) first: Vec<usize>,
}

impl Groups {
    /// Each of so many samples alone.
    pub fn singletons(samples: usize) -> Self {
        Self { first: (0..samples).collect() }
    }

    /// The most near copies that a group may have among so many samples.
    pub fn max_size(samples: usize) -> usize {
        (samples / MIN_GROUPS).max(SMALL_GROUP.min(samples / 2))
    }

    /// Joins the samples that `links` connect.
    pub fn linked(samples: usize, mut links: Vec<Link>) -> Self {
        fn root(parents: &mut [usize], mut sample: usize) -> usize {
            while parents[sample] != sample {
                parents[sample] = parents[parents[sample]];
                sample = parents[sample];
            }
            sample
        }
        links.sort_by(|a, b| a.distance.total_cmp(&b.distance).then(a.samples.cmp(&b.samples)));
        let mut parents = Vec::from_iter(0..samples);
        let mut sizes = vec![1; samples];
        for link in links {
            let [a, b] = link.samples.map(|sample| root(&mut parents, sample));
            if a != b && (link.distance == 0.0 || sizes[a] + sizes[b] <= Self::max_size(samples)) {
                parents[a.max(b)] = a.min(b);
                sizes[a.min(b)] += sizes[a.max(b)];
            }
        }
        Self { first: (0..samples).map(|sample| root(&mut parents, sample)).collect() }
    }

    /// The first sample in the group of `sample`.
    pub fn first(&self, sample: usize) -> usize {
        self.first[sample]
    }

    /// The first sample of each group, in ascending order.
    pub fn firsts(&self) -> Vec<usize> {
        (0..self.first.len()).filter(|&sample| self.first[sample] == sample).collect()
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.first.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(samples: usize, distance: f32) -> Groups {
        Groups::linked(samples, (1..samples).map(|k| Link { samples: [k, k - 1], distance }).collect())
    }

    #[test]
    fn a_chain_of_near_copies_is_cut_into_runs() {
        let groups = chain(40, 0.1);
        assert_eq!(groups.firsts(), [0, 10, 20, 30]);
        assert_eq!(groups.first(19), 10);
    }

    #[test]
    fn exact_copies_are_never_parted() {
        assert_eq!(chain(40, 0.0).firsts(), [0]);
    }
}
