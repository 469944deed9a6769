//! Keeping one detection of each object.

use super::Detection;
use super::geometry::Rect;
use std::collections::HashMap;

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
    /// Higher is surer.
    pub score: f32,
}

/// When two boxes of one class count as the same object.
#[derive(Clone, Copy, Debug)]
pub struct Suppression {
    /// Their IoU is above this,
    pub overlap: f64,
    /// or more than this share of the smaller lies inside the other.
    pub inside: f64,
    /// Whether a kept box moves to the weighted mean of the weaker ones that nearly agree with it.
    pub vote: bool,
}

impl Suppression {
    /// By IoU and nothing else.
    pub fn by_overlap(overlap: f64) -> Self {
        Self { overlap, inside: NEVER_INSIDE, vote: false }
    }

    /// By the IoU that the user chose and nothing else, if one was chosen.
    pub fn or_given(self, overlap: Option<f64>) -> Self {
        overlap.map_or(self, |overlap| Self { overlap, inside: NEVER_INSIDE, ..self })
    }

    /// Whether two boxes count as the same object.
    pub fn same(self, a: Rect, b: Rect) -> bool {
        a.iou(b) > self.overlap || a.containment(b) > self.inside
    }

    /// Greedy suppression, from the highest score down.
    pub fn apply(self, mut hits: Vec<Hit>) -> Vec<Hit> {
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut kept: Vec<Kept> = Vec::new();
        let mut index = Buckets::default();
        for hit in hits {
            let surest_rival = index.near(hit.rect).filter(|&k| self.same(kept[k].hit.rect, hit.rect)).min();
            match surest_rival {
                None => {
                    index.insert(hit.rect, kept.len());
                    kept.push(Kept::new(hit));
                }
                Some(rival) if self.vote => kept[rival].count_vote(hit),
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

    fn near(&self, rect: Rect) -> impl Iterator<Item = usize> {
        Self::squares(rect).filter_map(|square| self.by_square.get(&square)).flatten().copied()
    }
}

/// Drops each detection that lies where a surer one of another class, above its threshold, already does. The
/// detections come surest first.
pub fn one_class_a_place(found: Vec<Detection>) -> Vec<Detection> {
    let mut kept: Vec<Detection> = Vec::new();
    for detection in found {
        let mut sure = kept.iter().take_while(|other| other.score >= 0.0);
        let is_taken = sure.any(|other| other.rect.iou(detection.rect) > SAME_PLACE && other.label != detection.label);
        if !is_taken {
            kept.push(detection);
        }
    }
    kept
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
    fn a_box_inside_a_surer_one_is_kept_only_under_a_given_overlap() {
        let hits = vec![hit([0.0, 0.0, 100.0, 100.0], 2.0), hit([10.0, 10.0, 20.0, 20.0], 1.0)];
        assert_eq!(USUAL.apply(hits.clone()), hits[..1]);
        assert_eq!(USUAL.or_given(Some(0.3)).apply(hits.clone()), hits);
    }

    #[test]
    fn only_boxes_that_nearly_agree_vote() {
        let half_as_sure = 0.5f32.ln();
        let agreeing = hit([12.0, 0.0, 100.0, 100.0], half_as_sure);
        let far_off = hit([45.0, 0.0, 100.0, 100.0], half_as_sure);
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
            Vec::from_iter(one_class_a_place(found).into_iter().map(|detection| detection.label))
        };
        assert_eq!(labels_kept(1.0), ["cat"]);
        assert_eq!(labels_kept(-1.0), ["cat", "dog"]);
    }
}
