//! From many scored boxes of a class to one for each object: NMS, box voting (Gidaris and Komodakis, 2015), and then
//! Soft-NMS (Bodla and others, 2017), whose decay also counts nesting.

use super::head::{EVEN_SCORE, Scored};
use crate::Rect;
use crate::Result;
use crate::boxes::suppression::{Hit, nms_by_iou};
use crate::geometry::graph::{Boxes, HIT, SCORE};
use polycone_learn::SortByFloat;
use polycone_nn::onnx::Tensor;

/// Boxes under this score are plain background, and are never reported.
pub const MIN_SCORE: f32 = 0.02;
/// The IoU above which the weaker of two boxes is dropped, unless the user gives another.
pub const DEFAULT_OVERLAP: f64 = 0.6;
/// A kept box moves to the mean of those that overlap it by more than this.
const AGREEING_IOU: f64 = 0.7;
/// A box's vote is weighted by this power of its score.
const VOTE_POWER: i32 = 4;
/// A box that is kept beside a strong one loses this share of its score for each unit of their IoU.
const OVERLAP_DECAY: f64 = 0.7;
/// A box loses this share of its score if it or a strong one lies wholly inside the other. Most such boxes are parts of
/// objects, or groups of them.
const NESTING_DECAY: f64 = 0.9;

/// A graph of fixed shapes shares its boxes out among the classes, but each gets at least so many. Their decay is settled in
/// so many rounds.
const MIN_FIXED_HITS: f32 = 80.0;
const FIXED_ROUNDS: f32 = 3.0;

/// The decision value of the least score.
pub const FLOOR: f32 = decision_value(MIN_SCORE);

/// Puts a score on the scale of a cone's margins, which calibration expects.
const fn decision_value(score: f32) -> f32 {
    score / EVEN_SCORE - 1.0
}

/// The objects among boxes with the head's scores, by falling score and with decision values. Each box has a value of
/// its own that goes along with it.
pub fn suppress<T: Copy>(mut hits: Vec<(Hit, T)>, overlap: f64) -> Vec<(Hit, T)> {
    let nms = |hits: &[(Hit, T)]| Vec::from_iter(nms_by_iou(hits, |(hit, _)| hit.rect, overlap).copied());
    hits.retain(|(hit, _)| hit.score >= MIN_SCORE);
    hits.sort_falling(|(hit, _)| hit.score);
    let mut leaders = nms(&hits);
    leaders.iter_mut().for_each(|(leader, _)| leader.rect = voted(leader.rect, hits.iter().map(|(hit, _)| hit)));
    let mut kept: Vec<(Hit, T)> = Vec::new();
    for (hit, own) in nms(&leaders) {
        let decay: f64 = kept.iter().map(|&(stronger, _)| decay_beside(stronger, hit.rect)).product();
        kept.push((Hit { score: hit.score * decay as f32, ..hit }, own));
    }
    kept.sort_falling(|(hit, _)| hit.score);
    kept.iter_mut().for_each(|(hit, _)| hit.score = decision_value(hit.score));
    kept
}

/// Each class's objects among these boxes.
pub fn objects(boxes: &Scored, overlap: f64) -> Vec<Vec<Hit>> {
    let of_class = |class: usize| suppress(boxes.hits(class).map(|hit| (hit, ())).collect(), overlap);
    (0..boxes.classes).map(|class| of_class(class).into_iter().map(|(hit, ())| hit).collect()).collect()
}

fn voted<'a>(rect: Rect, hits: impl Iterator<Item = &'a Hit>) -> Rect {
    let mut sums = [0.0; 4];
    let mut total = 0.0;
    for hit in hits.filter(|hit| hit.rect.iou(rect) > AGREEING_IOU) {
        let weight = f64::from(hit.score).powi(VOTE_POWER);
        sums.iter_mut().zip(<[f64; 4]>::from(hit.rect)).for_each(|(sum, value)| *sum += weight * value);
        total += weight;
    }
    sums.map(|sum| sum / total).into()
}

fn decay_beside(stronger: Hit, rect: Rect) -> f64 {
    let strength = f64::from(stronger.score).min(1.0);
    let for_overlap = OVERLAP_DECAY * strength * stronger.rect.iou(rect);
    let for_nesting = NESTING_DECAY * strength * stronger.rect.containment(rect).powi(2);
    (1.0 - for_overlap) * (1.0 - for_nesting)
}

/// The hits among boxes that are followed by each class's score, and then by each class's margin. A hit is followed by
/// its margin.
pub fn suppress_in_graph(scored: Boxes<'_>, classes: usize, overlap: f64) -> Result<Boxes<'_>> {
    let graph = scored.0.graph;
    let of_class = |class| {
        let [scores, margins] =
            [0, classes].map(|skipped| scored.0.gather(1, Tensor::int(class + SCORE as f32 + skipped as f32)));
        let hits = Boxes(Tensor::concat(1, &[scored.bare(), scores, margins])).keep(scores.at_least(MIN_SCORE));
        let hits = hits.limited(hits.0.entry(SCORE), (hits.0.length(0) / classes as f32).ceil().max(MIN_FIXED_HITS));
        graph.collect(hits.0.length(0).min(1.0), HIT + 1, |_| {
            let objects = voted_in_graph(hits, overlap);
            let values = decayed_in_graph(objects)? / EVEN_SCORE - 1.0;
            let parts = [objects.bare(), values, values.filled_with(0.0) + class, objects.0.entry(SCORE + 1)];
            Ok(Boxes(Tensor::concat(1, &parts)).keep_hits(objects.0.entry(SCORE).above(0.0)).0)
        })
    };
    graph.collect(graph.list(&[classes as f32]), HIT + 1, of_class).map(Boxes)
}

/// By falling score.
fn voted_in_graph(hits: Boxes<'_>, overlap: f64) -> Boxes<'_> {
    let count = hits.0.length(0);
    let leaders = hits.nms(hits.0.entry(SCORE), overlap, count);
    let scores = hits.0.entry(SCORE).flipped();
    let weights = (1..VOTE_POWER).fold(scores, |power, _| power * scores);
    let weights = weights * leaders.iou(hits).above(AGREEING_IOU).float();
    let means = weights.matmul(hits.bare()) / weights.sum(1).max(f32::MIN_POSITIVE);
    let moved = Tensor::concat(1, &[means, leaders.0.slice(1, SCORE..i64::MAX)]);
    Boxes(moved).nms(leaders.0.entry(SCORE), overlap, count)
}

/// A box's decay depends on the decayed scores of stronger ones. Each round settles one more link of that chain.
fn decayed_in_graph<'g>(objects: Boxes<'g>) -> Result<Tensor<'g>> {
    let containment = objects.containment(objects);
    let for_overlap = objects.earlier() * objects.iou(objects) * OVERLAP_DECAY;
    let for_nesting = objects.earlier() * containment * containment * NESTING_DECAY;
    let own = objects.0.entry(SCORE);
    let settle = |_, [scores]: [Tensor<'g>; 1]| {
        let strength = scores.min(1.0).flipped();
        let decayed = own * ((1.0 - for_overlap * strength) * (1.0 - for_nesting * strength)).product(1);
        Ok(([decayed], (decayed - scores).abs().largest(0).above(0.0)))
    };
    let rounds = if own.graph.is_fixed() { own.graph.list(&[FIXED_ROUNDS]) } else { own.length(0) };
    own.graph.repeat_while(rounds, own.length(0).above(0.0), [own], settle).map(|[scores]| scores)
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
        let hits = object.into_iter().chain([part, another, background]).zip(0..).collect();
        let (kept, positions): (Vec<Hit>, Vec<i32>) = suppress(hits, DEFAULT_OVERLAP).into_iter().unzip();
        assert_eq!(positions, [0, 3, 2]);
        let lefts: Vec<f64> = kept.iter().map(|hit| (hit.rect.x * 100.0).round() / 100.0).collect();
        assert_eq!(lefts, [0.5, 20.0, 2.0]);
        assert!(kept[1].score == decision_value(0.5) && kept[2].score < 0.0);
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{boxes, noise, rects, values};
    use polycone_nn::onnx::{evaluate, max_difference};

    #[test]
    fn the_graph_keeps_moves_and_decays_alike() {
        let near = rects().into_iter().map(|rect| Rect { w: rect.w * 1.1, ..rect });
        // rten's NMS divides by the area round both boxes, which is their union only if they lie in one row.
        let rects = Vec::from_iter(near.chain(rects()).map(|rect| Rect { y: 1.0, h: 2.0, ..rect }));
        let scores = Vec::from_iter(noise(rects.len(), 0.5, 0).iter().map(|value| value + 0.4));
        let margins = noise(rects.len(), 5.0, 1);
        let hits = rects.iter().zip(&scores).map(|(&rect, &score)| Hit { rect, score }).zip(margins.clone());
        let row = |&(hit, margin): &(Hit, f32)| [values(&[hit.rect]), vec![hit.score, 0.0, margin]].concat();
        let expected = Vec::from_iter(suppress(hits.collect(), DEFAULT_OVERLAP).iter().flat_map(row));
        let found = evaluate(|graph| {
            let [scores, margins] = [&scores, &margins].map(|values| graph.array(&[rects.len(), 1], values));
            let scored = Tensor::concat(1, &[boxes(graph, &rects).0, scores, margins]);
            suppress_in_graph(Boxes(scored), 1, DEFAULT_OVERLAP).unwrap().sorted().0
        });
        assert!(max_difference(&found, &expected) < 1e-3, "{found:?} and {expected:?}");
    }
}
