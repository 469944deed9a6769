//! From many scored boxes to one for each object.

use crate::Result;
use crate::exports::boxes::{Boxes, HIT, SCORE};
use crate::onnx::tensor::Tensor;
use polycone_vision::detect::one_pass::head::EVEN_SCORE;
use polycone_vision::detect::one_pass::merge::{
    AGREEING_IOU, MIN_SCORE, NESTING_DISCOUNT, OVERLAP_DISCOUNT, VOTE_POWER,
};

/// A box's discount depends on the discounted scores of surer ones. Each round settles one more link of that chain.
const DISCOUNT_ROUNDS: usize = 5;

/// The hits among boxes that are followed by each class's score.
pub fn by_class(scored: Boxes<'_>, classes: usize, overlap: f64) -> Result<Boxes<'_>> {
    let graph = scored.0.graph;
    let of_class = |class| {
        let scores = scored.0.gather(1, Tensor::int(class + SCORE as f32));
        let hits = Boxes(Tensor::concat(1, &[scored.bare(), scores])).keep(scores.at_least(MIN_SCORE));
        graph.collect(hits.0.length(0).min(1.0), HIT, |_| {
            let objects = voted(hits, overlap);
            let values = discounted(objects) / EVEN_SCORE - 1.0;
            Ok(Tensor::concat(1, &[objects.bare(), values, values.filled_with(0.0) + class]))
        })
    };
    graph.collect(graph.list(&[classes as f32]), HIT, of_class).map(Boxes)
}

/// Surest first.
fn voted(hits: Boxes<'_>, overlap: f64) -> Boxes<'_> {
    let count = hits.0.length(0);
    let leaders = hits.distinct(hits.0.entry(SCORE), overlap, count);
    let weights = (hits.0.entry(SCORE).flipped().ln() * VOTE_POWER as f32).exp();
    let weights = weights * leaders.iou(hits).above(AGREEING_IOU).float();
    let scores = leaders.0.entry(SCORE);
    Boxes(Tensor::concat(1, &[weights.matmul(hits.bare()) / weights.sum(1), scores])).distinct(scores, overlap, count)
}

fn discounted(objects: Boxes<'_>) -> Tensor<'_> {
    let containment = objects.containment(objects);
    let for_overlap = objects.earlier() * objects.iou(objects) * OVERLAP_DISCOUNT;
    let for_nesting = objects.earlier() * containment * containment * NESTING_DISCOUNT;
    let own = objects.0.entry(SCORE);
    (0..DISCOUNT_ROUNDS).fold(own, |scores, _| {
        let sureness = scores.min(1.0).flipped();
        own * ((1.0 - for_overlap * sureness) * (1.0 - for_nesting * sureness)).product(1)
    })
}
