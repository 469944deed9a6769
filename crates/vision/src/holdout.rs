//! Holding out a validation split of photos with boxes.

use crate::Photo;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The share of the training photos that is held out.
const VALIDATION_SHARE: f64 = 0.2;

/// Photos that stay on one side.
struct Group<'a> {
    members: Vec<usize>,
    classes: BTreeSet<&'a str>,
}

/// The positions of the `photos` to validate on. Those with one `group` stay together. Every class stays in training,
/// and is validated on if it can be. The choice goes by each photo's `hash`, so it changes little as photos are added.
pub fn choose(photos: &[&Photo], group: &dyn Fn(usize) -> usize, hash: fn(&Photo) -> String) -> Vec<usize> {
    let mut groups = BTreeMap::new();
    for (position, photo) in photos.iter().enumerate() {
        let own = groups.entry(group(position)).or_insert(Group { members: Vec::new(), classes: BTreeSet::new() });
        own.members.push(position);
        own.classes.extend(photo.objects.iter().filter(|object| !object.ignore).map(|object| object.class()));
    }
    let mut training: Vec<Group<'_>> = groups.into_values().collect();
    training.sort_by_cached_key(|own| hash(photos[own.members[0]]));
    let mut groups_left = HashMap::<&str, usize>::new();
    for class in training.iter().flat_map(|own| &own.classes) {
        *groups_left.entry(class).or_default() += 1;
    }

    let wanted = (VALIDATION_SHARE * photos.len() as f64).round().max(1.0) as usize;
    let mut held = Vec::new();
    let mut validated = BTreeSet::new();
    // First a group for each class, then any that fit. Training keeps at least half of the photos, unless nothing else
    // can be held out.
    for pass in [Pass::Cover, Pass::Fill, Pass::Any] {
        training.retain(|own| {
            let count = held.len() + own.members.len();
            let is_wanted = match pass {
                Pass::Cover => !own.classes.is_subset(&validated) && 2 * count <= photos.len(),
                Pass::Fill => count <= wanted,
                Pass::Any => held.is_empty(),
            };
            let can_be_spared = count < photos.len() && own.classes.iter().all(|class| groups_left[class] > 1);
            let is_taken = is_wanted && can_be_spared;
            if is_taken {
                held.extend(&own.members);
                validated.extend(own.classes.iter().copied());
                own.classes.iter().for_each(|class| *groups_left.entry(class).or_default() -= 1);
            }
            !is_taken
        });
    }
    held
}

#[derive(Clone, Copy)]
enum Pass {
    Cover,
    Fill,
    Any,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Object, boxes};

    #[test]
    fn groups_stay_whole_and_every_class_stays_in_training() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let count = rng.usize(1..60);
            let mut photo = |k: usize| {
                let classes: Vec<u32> = (0..rng.usize(..3)).map(|_| rng.u32(1..40).ilog2()).collect();
                let objects = classes.iter().map(|class| Object::new(Some(class.to_string()), [0.0, 0.0, 9.0, 9.0]));
                Photo::new(format!("{seed}-{k}.png"), [9, 9], objects.collect())
            };
            let photos: Vec<Photo> = (0..count).map(&mut photo).collect();
            let groups: Vec<usize> = (0..count).map(|_| rng.usize(..2 * count)).collect();
            let held = choose(&Vec::from_iter(&photos), &|k| groups[k], |photo| photo.name.chars().rev().collect());

            let kept: Vec<usize> = (0..count).filter(|k| !held.contains(k)).collect();
            assert!(!kept.is_empty() && held.iter().all(|&a| kept.iter().all(|&b| groups[a] != groups[b])), "{seed}");
            assert_eq!(boxes::classes(kept.iter().map(|&k| &photos[k])), boxes::classes(&photos), "{seed}");
            assert!(count < 30 || (count / 6..=count / 2).contains(&held.len()), "{seed}: {} of {count}", held.len());
        }
    }
}
