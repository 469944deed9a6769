//! Boxes and detections sorted by class and by place, so that scoring takes time in proportion to their number.

use crate::{Detection, Object, Photo, Rect};
use polycone_learn::SortByFloat;
use std::collections::{BTreeMap, HashMap};

/// What one photo has of one class.
pub struct Scene<'a> {
    /// The photo's position.
    pub photo: usize,
    /// The positions of its objects that bear on the class, in order.
    pub objects: Vec<usize>,
    pub found: Vec<&'a Detection>,
}

impl Scene<'_> {
    /// The number of its objects that are to be found.
    pub fn wanted(&self, photos: &[Photo]) -> usize {
        self.objects.iter().filter(|&&k| !photos[self.photo].objects[k].ignore).count()
    }
}

/// For each class, the scenes in which it is labelled or found, in the order of the photos.
pub fn by_class<'a>(photos: &[Photo], found: &'a [Vec<Detection>], classes: &[impl AsRef<str>]) -> Vec<Vec<Scene<'a>>> {
    let positions: HashMap<&str, usize> = classes.iter().map(AsRef::as_ref).zip(0..).collect();
    let mut all: Vec<Vec<Scene<'a>>> = classes.iter().map(|_| Vec::new()).collect();
    for (photo, labelled @ Photo { objects, .. }) in photos.iter().enumerate() {
        let empty = || Scene { photo, objects: Vec::new(), found: Vec::new() };
        let mut scenes = BTreeMap::<usize, Scene<'a>>::new();
        let mut regions = Vec::new();
        for (position, object) in objects.iter().enumerate() {
            if object.ignore && object.label.is_none() {
                regions.push(position);
            } else if let Some(&class) = positions.get(object.class()) {
                scenes.entry(class).or_insert_with(empty).objects.push(position);
            }
        }
        for detection in found.get(photo).into_iter().flatten() {
            if let Some(&class) = positions.get(detection.label.as_str())
                && labelled.can_judge(&detection.label, detection.rect)
            {
                scenes.entry(class).or_insert_with(empty).found.push(detection);
            }
        }
        for (class, mut scene) in scenes {
            scene.objects.extend(&regions);
            scene.objects.sort_unstable();
            all[class].push(scene);
        }
    }
    all
}

/// Some of a photo's objects, in the order of their left edges.
pub struct Nearby<'a> {
    objects: &'a [Object],
    order: Vec<usize>,
}

impl<'a> Nearby<'a> {
    pub fn new(objects: &'a [Object], positions: impl IntoIterator<Item = usize>) -> Self {
        let mut order = Vec::from_iter(positions);
        order.sort_rising(|&k| objects[k].rect.x);
        Self { objects, order }
    }

    /// The position and the IoU of each that overlaps `rect` by `least` or more, which must be above 0.
    pub fn overlapping(&self, rect: Rect, least: f64) -> impl Iterator<Item = (usize, f64)> {
        // Such a box is at most 1/`least` times as wide.
        let leftmost = rect.x - rect.w / least;
        let first = self.order.partition_point(|&k| self.objects[k].rect.x < leftmost);
        let near = self.order[first..].iter().take_while(move |&&k| self.objects[k].rect.x <= rect.x + rect.w);
        near.map(move |&k| (k, self.objects[k].rect.iou(rect))).filter(move |&(_, iou)| iou >= least)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sorted_search_finds_what_a_plain_one_does() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut draw = || Rect::from([(); 4].map(|()| f64::from(rng.u8(1..40))));
        let objects: Vec<Object> = (0..300).map(|_| Object::new(None, draw())).collect();
        let nearby = Nearby::new(&objects, 0..objects.len());
        for least in [0.1, 0.5, 0.9].repeat(50) {
            let rect = draw();
            let mut found: Vec<usize> = nearby.overlapping(rect, least).map(|(position, _)| position).collect();
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter((0..objects.len()).filter(|&k| objects[k].rect.iou(rect) >= least)));
        }
    }
}
