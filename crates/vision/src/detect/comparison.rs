//! Two detectors, judged on the same held-out photos, objects and classes.

use super::class::{ClassFit, HeldOutHits};
use crate::boxes::suppression::Hit;
use crate::metrics::voc::HeldOutAp;
use crate::{Detection, Photo};

/// So many of a photo's objects of one class count, and the rest are ignored. They share their size and their setting,
/// and one crowded photo would otherwise decide a class.
const MAX_OBJECTS: usize = 8;

/// The photo, with only a class's objects that count.
fn judged(photo: &Photo, class: &str) -> Photo {
    let mut photo = photo.clone();
    let size = photo.size;
    let mut counted = 0;
    for object in photo.objects.iter_mut().filter(|object| !object.ignore && object.class() == class) {
        object.ignore = counted == MAX_OBJECTS || object.flaw(size).is_some();
        counted += usize::from(!object.ignore);
    }
    photo
}

/// Each one's AP on the photos that both held out. `None` if those have no object of the class.
fn class_aps(photos: &[Photo], class: &str, each: [&HeldOutHits; 2]) -> Option<[HeldOutAp; 2]> {
    let shared = Vec::from_iter(each[0].keys().filter(|photo| each[1].contains_key(photo)));
    let photos = Vec::from_iter(shared.iter().map(|&&photo| judged(&photos[photo], class)));
    let mut objects = photos.iter().flat_map(|photo| &photo.objects);
    let detection = |hit: &Hit| Detection::new(class, hit.rect, hit.score.into());
    let ap = |hits: &HeldOutHits| {
        let found = Vec::from_iter(shared.iter().map(|photo| hits[photo].iter().map(detection).collect()));
        HeldOutAp::new(&photos, &found, class)
    };
    objects.any(|object| !object.ignore && object.class() == class).then(|| each.map(ap))
}

/// The mean AP of each of two detectors, over the classes that both held out. `None` if there is no such class.
pub fn compare(photos: &[Photo], each: [&[ClassFit]; 2]) -> Option<[HeldOutAp; 2]> {
    let of_class = |fit: &ClassFit| {
        let other = each[1].iter().find(|other| other.name == fit.name)?;
        class_aps(photos, &fit.name, [&fit.held_out_hits, &other.held_out_hits])
    };
    let (first, second): (Vec<_>, Vec<_>) = each[0].iter().filter_map(of_class).map(|[a, b]| (a, b)).unzip();
    Some([HeldOutAp::mean(first)?, HeldOutAp::mean(second)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::boxes::calibration::Calibration;
    use crate::{Object, Rect};

    fn rect(k: usize) -> Rect {
        [20.0 * k as f64, 0.0, 10.0, 10.0].into()
    }

    fn photo(objects: usize) -> Photo {
        Photo::new("", [2000, 10], (0..objects).map(|k| Object::new(Some("a".into()), rect(k))).collect())
    }

    /// It finds so many objects in each photo that it held out.
    fn fit(name: &str, found: &[(usize, usize)]) -> ClassFit {
        let hits = |count: usize| (0..count).map(|k| Hit { rect: rect(k), score: 1.0 }).collect();
        let held_out_hits = found.iter().map(|&(photo, count)| (photo, hits(count))).collect();
        ClassFit {
            name: name.into(),
            calibration: Calibration::GUESS,
            c: 1.0,
            boxes: 1,
            held_out_ap: None,
            held_out_hits,
        }
    }

    fn aps(photos: &[Photo], first: &[ClassFit], second: &[ClassFit]) -> Option<[f64; 2]> {
        compare(photos, [first, second]).map(|aps| aps.map(|ap| ap.loose))
    }

    #[test]
    fn only_what_both_held_out_counts() {
        let photos = [photo(4), photo(4), photo(4)];
        let first = [fit("a", &[(0, 4), (1, 1)]), fit("b", &[(0, 3)])];
        assert_eq!(aps(&photos, &first, &[fit("a", &[(1, 2), (2, 0)])]), Some([0.25, 0.5]));
        assert_eq!(aps(&photos, &first, &[fit("a", &[(2, 4)]), fit("b", &[(0, 0)])]), None);
    }

    #[test]
    fn a_crowded_photo_does_not_decide_a_class() {
        let photos = [photo(90), photo(MAX_OBJECTS), photo(MAX_OBJECTS), photo(MAX_OBJECTS)];
        let in_the_crowd = [fit("a", &[(0, 90), (1, 0), (2, 0), (3, 0)])];
        let elsewhere = [fit("a", &[(0, 0), (1, MAX_OBJECTS), (2, MAX_OBJECTS), (3, MAX_OBJECTS)])];
        assert_eq!(aps(&photos, &in_the_crowd, &elsewhere), Some([0.25, 0.75]));
    }
}
