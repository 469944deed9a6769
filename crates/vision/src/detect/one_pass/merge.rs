//! From many scored boxes of a class to one for each object.

use super::head::EVEN_SCORE;
use crate::Rect;
use crate::boxes::suppression::Hit;

/// Boxes under this score are plain background, and are never reported.
pub const MIN_SCORE: f32 = 0.02;
/// The IoU above which the weaker of two boxes is dropped, unless the user gives another.
pub const DEFAULT_OVERLAP: f64 = 0.6;
/// A kept box moves to the mean of those that overlap it by more than this, weighted by this power of their scores.
pub const AGREEING_IOU: f64 = 0.7;
pub const VOTE_POWER: i32 = 4;
/// A box that is kept beside a sure one loses this share of its score for each unit of their IoU,
pub const OVERLAP_DISCOUNT: f64 = 0.7;
/// and this share if one lies wholly inside the other. Most such boxes are parts of objects, or groups of them.
pub const NESTING_DISCOUNT: f64 = 0.9;

/// The decision value of the least score.
pub const FLOOR: f32 = decision_value(MIN_SCORE);

/// Puts a score on the scale of a cone's margins, which calibration expects.
const fn decision_value(score: f32) -> f32 {
    score / EVEN_SCORE - 1.0
}

/// The objects among boxes with the head's scores, surest first and with decision values.
pub fn merge(mut hits: Vec<Hit>, overlap: f64) -> Vec<Hit> {
    hits.retain(|hit| hit.score >= MIN_SCORE);
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut leaders: Vec<Hit> = Vec::new();
    for &hit in &hits {
        if leaders.iter().all(|leader| leader.rect.iou(hit.rect) <= overlap) {
            leaders.push(hit);
        }
    }

    let mut kept: Vec<Hit> = Vec::new();
    for leader in leaders {
        let rect = voted(leader.rect, &hits);
        if kept.iter().all(|surer| surer.rect.iou(rect) <= overlap) {
            let share_left: f64 = kept.iter().map(|&surer| share_left_beside(surer, rect)).product();
            kept.push(Hit { rect, score: leader.score * share_left as f32 });
        }
    }
    kept.sort_by(|a, b| b.score.total_cmp(&a.score));
    kept.into_iter().map(|hit| Hit { score: decision_value(hit.score), ..hit }).collect()
}

fn voted(rect: Rect, hits: &[Hit]) -> Rect {
    let mut sums = [0.0; 4];
    let mut total = 0.0;
    for hit in hits.iter().filter(|hit| hit.rect.iou(rect) > AGREEING_IOU) {
        let weight = f64::from(hit.score).powi(VOTE_POWER);
        sums.iter_mut().zip(<[f64; 4]>::from(hit.rect)).for_each(|(sum, value)| *sum += weight * value);
        total += weight;
    }
    sums.map(|sum| sum / total).into()
}

fn share_left_beside(surer: Hit, rect: Rect) -> f64 {
    let sureness = f64::from(surer.score).min(1.0);
    let for_overlap = OVERLAP_DISCOUNT * sureness * surer.rect.iou(rect);
    let for_nesting = NESTING_DISCOUNT * sureness * surer.rect.containment(rect).powi(2);
    (1.0 - for_overlap) * (1.0 - for_nesting)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hit(rect: [f64; 4], score: f32) -> Hit {
        Hit { rect: rect.into(), score }
    }

    #[test]
    fn boxes_on_one_object_become_their_mean_and_a_part_falls_behind() {
        let object = [hit([0.0, 0.0, 10.0, 10.0], 0.9), hit([1.0, 0.0, 10.0, 10.0], 0.9)];
        let part = hit([2.0, 2.0, 3.0, 3.0], 0.8);
        let another = hit([20.0, 0.0, 10.0, 10.0], 0.5);
        let background = hit([40.0, 0.0, 10.0, 10.0], 0.0);
        let kept = merge([&object[..], &[part, another, background]].concat(), DEFAULT_OVERLAP);
        let lefts: Vec<f64> = kept.iter().map(|hit| (hit.rect.x * 100.0).round() / 100.0).collect();
        assert_eq!(lefts, [0.5, 20.0, 2.0]);
        assert!(kept[1].score == decision_value(0.5) && kept[2].score < 0.0);
    }
}
