//! Keeping one detection of each object.

use crate::Rect;
use serde::{Deserialize, Serialize};

/// A scored box.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub rect: Rect,
    pub score: f32,
}

/// When two boxes of one class count as the same object.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Suppression {
    /// Their IoU is above this,
    pub overlap: f64,
    /// or more than this share of the smaller lies inside the other.
    pub inside: f64,
    /// Whether a kept box moves to the weighted mean of the weaker ones that nearly agree with it.
    #[serde(default)]
    pub vote: bool,
}

impl Suppression {
    /// By an IoU that the user chose, and nothing else.
    pub fn given(self, overlap: f64) -> Self {
        Self { overlap, inside: 2.0, ..self }
    }

    /// The share of the smaller box that lies inside the other.
    pub fn containment(a: Rect, b: Rect) -> f64 {
        a.shared(b) / a.area().min(b.area())
    }

    /// Whether two boxes count as the same object.
    pub fn same(self, a: Rect, b: Rect) -> bool {
        a.iou(b) > self.overlap || Self::containment(a, b) > self.inside
    }

    /// Greedy suppression, from the highest score down.
    pub fn apply(self, mut hits: Vec<Hit>) -> Vec<Hit> {
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (mut kept, mut index) = (Vec::<Hit>::new(), Buckets::default());
        let mut ballots: Vec<(f64, [f64; 4])> = Vec::new();
        for hit in hits {
            match index.near(hit.rect).filter(|&k| self.same(kept[k].rect, hit.rect)).min() {
                None => {
                    index.insert(hit.rect, kept.len());
                    kept.push(hit);
                    ballots.push((1.0, hit.rect.into()));
                }
                Some(k) if self.vote && kept[k].rect.iou(hit.rect) > 0.5 => {
                    let (weight, (total, sums)) = (f64::from(hit.score - kept[k].score).exp(), &mut ballots[k]);
                    sums.iter_mut().zip(<[f64; 4]>::from(hit.rect)).for_each(|(sum, side)| *sum += weight * side);
                    *total += weight;
                }
                Some(_) => {}
            }
        }
        kept.into_iter()
            .zip(ballots)
            .map(|(hit, (total, sums))| Hit { rect: sums.map(|sum| sum / total).into(), ..hit })
            .collect()
    }
}

/// Boxes by the squares of a coarse grid that they touch, which keeps suppression linear on large, crowded images.
#[derive(Default)]
struct Buckets(std::collections::HashMap<(i64, i64), Vec<usize>>);

impl Buckets {
    fn squares(rect: Rect) -> impl Iterator<Item = (i64, i64)> {
        let span = |from: f64, length: f64| (from / 256.0) as i64..=((from + length) / 256.0) as i64;
        span(rect.y, rect.h).flat_map(move |y| span(rect.x, rect.w).map(move |x| (x, y)))
    }

    fn insert(&mut self, rect: Rect, id: usize) {
        Self::squares(rect).for_each(|square| self.0.entry(square).or_default().push(id));
    }

    fn near(&self, rect: Rect) -> impl Iterator<Item = usize> {
        Self::squares(rect).filter_map(|square| self.0.get(&square)).flatten().copied()
    }
}
