//! Suppression in a graph, where ONNX's own operator is not enough.

use super::{SAME_PLACE, Suppression};
use crate::Result;
use crate::geometry::graph::{Boxes, CLASS, HIT, SCORE};
use polycone_nn::onnx::Tensor;

/// Each round settles one more link of a chain of boxes that displace each other.
const DISPLACING_ROUNDS: usize = 3;
/// Where shapes are fixed, so many of a class's hits are looked at.
const MAX_HITS: f32 = 500.0;

impl Suppression {
    /// [`Suppression::apply`] for hits that are sorted by falling score.
    pub(crate) fn apply_in_graph<'g>(self, hits: Boxes<'g>) -> Result<Tensor<'g>> {
        let graph = hits.0.graph;
        if graph.is_fixed() {
            return Ok(self.apply_all_at_once(hits.limited(hits.0.entry(SCORE), graph.list(&[MAX_HITS]))));
        }
        let count = hits.0.length(0);
        let keep_best = |_, [kept, waiting]: [Tensor<'g>; 2]| -> Result<_> {
            let mut best = Boxes(waiting.slice(0, 0..1));
            let others = Boxes(waiting);
            let iou = others.iou(best);
            let is_itself = waiting.length(0).range().unsqueeze(&[1]).equals(0.0);
            let is_same = iou.above(self.overlap).or(others.containment(best).above(self.inside));
            if self.vote {
                let votes = is_same.and(iou.above(SAME_PLACE)).or(is_itself).float();
                let weights = votes * (waiting.entry(SCORE) - best.0.entry(SCORE)).exp();
                let mean = (others.bare() * weights).sum(0) / weights.sum(0);
                best = Boxes(Tensor::concat(1, &[mean, best.0.slice(1, SCORE..i64::MAX)]));
            }
            let left = waiting.keep(is_same.or(is_itself).negated());
            Ok(([Tensor::concat(0, &[kept, best.0]), left], left.length(0).above(0.0)))
        };
        let [kept, _] =
            graph.repeat_while(count, count.above(0.0), [graph.array(&[0, HIT], &[]), hits.0], keep_best)?;
        Ok(kept)
    }

    /// Without a loop. A box here votes for every kept one that would suppress it, and not only for the first.
    fn apply_all_at_once(self, hits: Boxes<'_>) -> Tensor<'_> {
        let iou = hits.iou(hits);
        let is_same = iou.above(self.overlap).or(hits.containment(hits).above(self.inside)).float();
        let is_kept = hits.survivors(is_same);
        let mut rects = hits.bare();
        if self.vote {
            let votes = is_same * iou.above(SAME_PLACE).float() * hits.earlier().flipped() * (1.0 - is_kept);
            let weights = votes * (hits.0.entry(SCORE).flipped() - hits.0.entry(SCORE)).min(0.0).exp();
            rects = (rects + weights.matmul(rects)) / (1.0 + weights.sum(1));
        }
        Boxes(Tensor::concat(1, &[rects, hits.further()])).keep_hits(is_kept.flipped().above(0.0)).0
    }
}

/// [`one_class_per_place`](super::one_class_per_place) for hits in any order.
pub fn one_class_per_place_in_graph(found: Boxes<'_>) -> Result<Boxes<'_>> {
    let graph = found.0.graph;
    let is_accepted = found.0.entry(SCORE).at_least(0.0);
    let among_accepted = |rows| if graph.is_fixed() { rows } else { Tensor::keep(rows, is_accepted) };
    let accepted = Boxes(among_accepted(found.0));
    // Some runtimes cannot multiply empty matrices, so without an accepted box this is not done at all.
    let displace = |_, all| {
        let is_other = found.0.entry(CLASS).equals(accepted.0.entry(CLASS).flipped()).negated();
        let scores = accepted.0.entry(SCORE).flipped();
        let is_stronger = found.0.entry(SCORE).below(scores).and(scores.at_least(0.0));
        let rivals = found.iou(accepted).above(SAME_PLACE).and(is_other).and(is_stronger).float();
        let mut is_kept = rivals.sum(1).equals(0.0);
        for _ in 1..DISPLACING_ROUNDS {
            is_kept = rivals.matmul(among_accepted(is_kept.float())).equals(0.0);
        }
        Ok(Boxes(all).keep_hits(is_kept).0)
    };
    graph.repeat(accepted.0.length(0).min(1.0), found.0, displace).map(Boxes)
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::super::{Hit, one_class_per_place, sort_by_score};
    use super::*;
    use crate::Detection;
    use polycone_nn::onnx::{evaluate, max_difference};

    /// Crowded boxes, by falling score.
    fn hits() -> Vec<Hit> {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut hit =
            |_| Hit { rect: [0.0, 0.0, 20.0, 20.0].map(|low| low + 40.0 * rng.f64()).into(), score: rng.f32() - 0.5 };
        let mut hits = Vec::from_iter((0..40).map(&mut hit));
        sort_by_score(&mut hits);
        hits
    }

    fn row(rect: crate::Rect, score: f32, class: usize) -> [f32; HIT] {
        [rect.x as f32, rect.y as f32, rect.w as f32, rect.h as f32, score, class as f32]
    }

    #[test]
    fn the_graph_keeps_and_moves_the_same_boxes() {
        let rows = |hits: &[Hit]| Vec::from_iter(hits.iter().flat_map(|hit| row(hit.rect, hit.score, 0)));
        for vote in [false, true] {
            let suppression = Suppression { overlap: 0.45, inside: 0.8, vote };
            let found =
                evaluate(|graph| suppression.apply_in_graph(Boxes(graph.array(&[40, HIT], &rows(&hits())))).unwrap());
            assert!(found.len() < 30 * HIT && max_difference(&found, &rows(&suppression.apply(hits()))) < 1e-3);
        }
    }

    #[test]
    fn the_graph_displaces_the_same_classes() {
        let detection = |(k, hit): (usize, Hit)| Detection::new((k % 3).to_string(), hit.rect, hit.score.into());
        let all = Vec::from_iter(hits().into_iter().enumerate().map(detection));
        let of = |own: &Detection| row(own.rect, own.score as f32, own.label.parse().unwrap());
        let rows = |found: &[Detection]| Vec::from_iter(found.iter().flat_map(of));
        let found =
            evaluate(|graph| one_class_per_place_in_graph(Boxes(graph.array(&[40, HIT], &rows(&all)))).unwrap().0);
        assert!(found.len() < 35 * HIT && max_difference(&found, &rows(&one_class_per_place(&all))) < 1e-3);
    }
}
