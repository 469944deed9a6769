//! Greedy non-maximum suppression (NMS), which keeps one box of each object.

use super::Detection;
use crate::Rect;
use polycone_learn::SortByFloat;
use std::collections::HashMap;

mod graph;

pub(crate) use graph::one_class_per_place_in_graph;

/// Above this IoU two boxes are taken to frame the same thing.
pub const SAME_PLACE: f64 = 0.5;
/// A share that no box can have inside another.
const NEVER_INSIDE: f64 = 2.0;
/// The side in pixels of the squares by which boxes are indexed.
const BUCKET_SIDE: f64 = 256.0;

/// A scored box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// Where it is.
    pub rect: Rect,
    /// Higher for a better fit.
    pub score: f32,
}

/// Goes through `boxes` that are sorted by falling score, and keeps each one that no kept box `suppresses`. With each
/// box comes the rank among the kept of the first that does, or `None` if it is kept. Only boxes that touch are compared.
fn nms<T>(
    boxes: &[T],
    rect_of: impl Fn(&T) -> Rect,
    suppresses: impl Fn(&T, &T) -> bool,
) -> impl Iterator<Item = (&T, Option<usize>)> {
    let mut kept = Vec::new();
    let mut index = Buckets::default();
    boxes.iter().map(move |candidate| {
        let rect = rect_of(candidate);
        let suppressor = index.first_near(rect, |rank| suppresses(kept[rank], candidate));
        if suppressor.is_none() {
            index.insert(rect, kept.len());
            kept.push(candidate);
        }
        (candidate, suppressor)
    })
}

/// Those of `boxes`, sorted by falling score, that [`nms`] keeps.
pub(crate) fn kept_by_nms<T>(
    boxes: &[T],
    rect_of: impl Fn(&T) -> Rect,
    suppresses: impl Fn(&T, &T) -> bool,
) -> impl Iterator<Item = &T> {
    nms(boxes, rect_of, suppresses).filter_map(|(candidate, suppressor)| suppressor.is_none().then_some(candidate))
}

/// Those of `boxes`, sorted by falling score, whose IoU with no kept one is above `overlap`.
pub(crate) fn nms_by_iou<T>(boxes: &[T], rect_of: fn(&T) -> Rect, overlap: f64) -> impl Iterator<Item = &T> {
    kept_by_nms(boxes, rect_of, move |kept, weaker| rect_of(kept).iou(rect_of(weaker)) > overlap)
}

/// Sorts by falling score.
pub(crate) fn sort_by_score(hits: &mut [Hit]) {
    hits.sort_falling(|hit| hit.score);
}

/// When two boxes of one class count as the same object.
#[derive(Clone, Copy, Debug)]
pub struct Suppression {
    /// Two boxes are one object if their IoU is above this.
    pub overlap: f64,
    /// They are also one object if more than this share of the smaller lies inside the other.
    pub inside: f64,
    /// Whether a kept box moves to the weighted mean of the weaker ones that nearly agree with it: box voting
    /// (Gidaris and Komodakis, 2015).
    pub vote: bool,
}

impl Suppression {
    /// By the IoU that the user chose and nothing else, if one was chosen.
    pub fn or_given(self, overlap: Option<f64>) -> Self {
        overlap.map_or(self, |overlap| Self { overlap, inside: NEVER_INSIDE, ..self })
    }

    /// Whether two boxes count as the same object.
    pub fn same(self, a: Rect, b: Rect) -> bool {
        a.iou(b) > self.overlap || a.containment(b) > self.inside
    }

    /// The boxes that are kept, by falling score.
    pub fn apply(self, mut hits: Vec<Hit>) -> Vec<Hit> {
        sort_by_score(&mut hits);
        let mut kept: Vec<Kept> = Vec::new();
        for (&hit, suppressor) in nms(&hits, |hit| hit.rect, |kept, weaker| self.same(kept.rect, weaker.rect)) {
            match suppressor {
                None => kept.push(Kept::new(hit)),
                Some(rank) if self.vote => kept[rank].count_vote(hit),
                Some(_) => {}
            }
        }
        kept.into_iter().map(Kept::into_mean).collect()
    }
}

/// A box that was kept, and the votes for where it should be.
struct Kept {
    hit: Hit,
    weighted_sum: [f64; 4],
    weight: f64,
}

impl Kept {
    fn new(hit: Hit) -> Self {
        Self { hit, weighted_sum: hit.rect.into(), weight: 1.0 }
    }

    fn count_vote(&mut self, weaker: Hit) {
        if self.hit.rect.iou(weaker.rect) > SAME_PLACE {
            let weight = f64::from(weaker.score - self.hit.score).exp();
            for (sum, side) in self.weighted_sum.iter_mut().zip(<[f64; 4]>::from(weaker.rect)) {
                *sum += weight * side;
            }
            self.weight += weight;
        }
    }

    fn into_mean(self) -> Hit {
        Hit { rect: self.weighted_sum.map(|sum| sum / self.weight).into(), ..self.hit }
    }
}

/// Boxes by the squares of a coarse grid that they touch, which keeps suppression linear on large, crowded images.
#[derive(Default)]
struct Buckets {
    by_square: HashMap<[i64; 2], Vec<usize>>,
}

impl Buckets {
    fn squares(rect: Rect) -> impl Iterator<Item = [i64; 2]> {
        let span = |from: f64, length: f64| (from / BUCKET_SIDE) as i64..=((from + length) / BUCKET_SIDE) as i64;
        span(rect.y, rect.h).flat_map(move |y| span(rect.x, rect.w).map(move |x| [x, y]))
    }

    fn insert(&mut self, rect: Rect, id: usize) {
        for square in Self::squares(rect) {
            self.by_square.entry(square).or_default().push(id);
        }
    }

    /// The lowest id near `rect` that `is_wanted`. Ids must have been inserted in rising order.
    fn first_near(&self, rect: Rect, is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let buckets = Self::squares(rect).filter_map(|square| self.by_square.get(&square));
        buckets.filter_map(|ids| ids.iter().copied().find(|&id| is_wanted(id))).min()
    }
}

/// Drops each detection that lies where a higher-scoring one of another class, above its threshold, already does. The
/// detections come by falling score.
pub fn one_class_per_place(found: &[Detection]) -> Vec<Detection> {
    let displaces = |kept: &Detection, weaker: &Detection| {
        kept.score >= 0.0 && kept.rect.iou(weaker.rect) > SAME_PLACE && kept.label != weaker.label
    };
    kept_by_nms(found, |detection| detection.rect, displaces).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Suppression = Suppression { overlap: 0.3, inside: 0.6, vote: false };

    fn hit(rect: [f64; 4], score: f32) -> Hit {
        Hit { rect: rect.into(), score }
    }

    #[test]
    fn the_index_keeps_what_comparing_every_pair_does() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut random_hit = |_| {
            let [x, y] = [(); 2].map(|()| 1500.0 * rng.f64() - 300.0);
            let [w, h] = [(); 2].map(|()| 5.0 + 400.0 * rng.f64().powi(3));
            hit([x, y, w, h], rng.f32())
        };
        let mut hits: Vec<Hit> = (0..600).map(&mut random_hit).collect();
        let found = USUAL.apply(hits.clone());

        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut expected: Vec<Hit> = Vec::new();
        for hit in hits {
            if expected.iter().all(|kept| !USUAL.same(kept.rect, hit.rect)) {
                expected.push(hit);
            }
        }
        assert!((100..500).contains(&expected.len()));
        assert_eq!(found, expected);
    }

    #[test]
    fn a_box_inside_a_stronger_one_is_kept_only_under_a_given_overlap() {
        let hits = vec![hit([0.0, 0.0, 100.0, 100.0], 2.0), hit([10.0, 10.0, 20.0, 20.0], 1.0)];
        assert_eq!(USUAL.apply(hits.clone()), hits[..1]);
        assert_eq!(USUAL.or_given(Some(0.3)).apply(hits.clone()), hits);
    }

    #[test]
    fn only_boxes_that_nearly_agree_vote() {
        let half_as_likely = 0.5f32.ln();
        let agreeing = hit([12.0, 0.0, 100.0, 100.0], half_as_likely);
        let far_off = hit([45.0, 0.0, 100.0, 100.0], half_as_likely);
        let kept =
            Suppression { vote: true, ..USUAL }.apply(vec![agreeing, far_off, hit([0.0, 0.0, 100.0, 100.0], 0.0)]);
        assert_eq!(kept.len(), 1);
        assert!((kept[0].rect.x - 4.0).abs() < 1e-5 && kept[0].score == 0.0, "{kept:?}");
    }

    #[test]
    fn only_a_detection_above_its_threshold_displaces_another_class() {
        let labels_kept = |first_score: f64| {
            let here = [0.0, 0.0, 10.0, 10.0];
            let found = vec![Detection::new("cat", here, first_score), Detection::new("dog", here, -2.0)];
            Vec::from_iter(one_class_per_place(&found).into_iter().map(|detection| detection.label))
        };
        assert_eq!(labels_kept(1.0), ["cat"]);
        assert_eq!(labels_kept(-1.0), ["cat", "dog"]);
    }
}
