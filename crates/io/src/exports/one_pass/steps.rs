//! Proposing boxes, refining them and scoring them: `propose`, `refine` and `head`.

use super::edges::within;
use super::evidence::Evidence;
use super::integral::Integral;
use super::regression::{predicted, standardised};
use super::scene::Scene;
use crate::exports::boxes::{Boxes, area};
use crate::onnx::tensor::Tensor;
use polycone_learn::regression::Regression;
use polycone_vision::detect::one_pass::describe::{CELL_CHANNELS, FINENESS};
use polycone_vision::detect::one_pass::evidence::INSIDE;
use polycone_vision::detect::one_pass::model::{MAX_PROPOSALS, MIN_SHARE_OF_SMALL, SAME_BOX};
use polycone_vision::detect::one_pass::refine::{FINE_AT_EDGES, LARGEST_MOVE, STEPS, Step};
use polycone_vision::detect::one_pass::{Cone, Head, OnePass, Proposer, head, propose};

/// One look's candidates, and a row of the classes' scores for each.
pub fn scored_boxes<'g>(model: &OnePass, description: Tensor<'g>) -> (Boxes<'g>, Tensor<'g>) {
    let scene = Scene::new(description, Evidence::read(&model.reader, description));
    let count = (area(scene.size) * model.scale.proposals_a_cell).min(MAX_PROPOSALS).ceil();
    let mut refined = proposals(&model.proposer, &scene, count);
    let mut before = refined;
    for (step, regression) in STEPS.iter().zip(&model.refiners) {
        before = refined;
        refined = Boxes(scene.for_each(before, 4, |boxes| refine(step, regression, &scene, boxes).0));
    }

    // Those that are too small come last and score nothing. Leaving them out could leave no box at all.
    let is_plausible = |boxes: Boxes<'g>| boxes.shorter().at_least(MIN_SHARE_OF_SMALL * model.scale.small_side).float();
    let all = Boxes(Tensor::concat(0, &[refined.0, before.0]));
    let total = all.0.length(0);
    let candidates = all.distinct(is_plausible(all) * total - total.range().unsqueeze(&[1]), SAME_BOX, total);
    (candidates, scores(&model.head, description, &scene, candidates) * is_plausible(candidates))
}

fn likely_places<'g>(shapes: &[[f64; 2]], scene: &Scene<'g>) -> Boxes<'g> {
    let graph = scene.size.graph;
    let everywhere = |&shape: &[f64; 2]| {
        let steps = graph.pair(shape.map(|side| (propose::STEP_SHARE * side).max(propose::MIN_STEP)));
        let middles = (scene.size / steps).ceil().places() * steps + propose::MIN_STEP / 2.0;
        Boxes::around(middles, graph.pair(shape)).edges()
    };
    let places = within(Tensor::concat(0, &Vec::from_iter(shapes.iter().map(everywhere))), scene.size);
    let inside =
        Integral::new(scene.evidence.maps, INSIDE + 1, FINENESS).pool(places, propose::WHOLE).entry(INSIDE as i64);
    let likely = inside.above(propose::MIN_INSIDE).float().sum(0).reshape(&[1]).max(propose::MIN_PLACES as f32);
    places.best(inside, likely.min(places.0.length(0)))
}

fn proposals<'g>(proposer: &Proposer, scene: &Scene<'g>, count: Tensor<'g>) -> Boxes<'g> {
    const PLACES_AT_ONCE: f32 = 4096.0;
    let votes = scene.evidence.votes.distinct(scene.evidence.central, propose::VOTE_OVERLAP, count);
    if proposer.shapes.is_empty() {
        return votes;
    }
    let places = likely_places(&proposer.shapes, scene);
    let scores = places.0.in_chunks(count.filled_with(PLACES_AT_ONCE), 1, |chunk| {
        let rows = [scene.maps.pool(Boxes(chunk), propose::BINS), scene.geometry(Boxes(chunk))];
        predicted(Tensor::concat(1, &rows), &proposer.overlap)
    });
    Boxes(Tensor::concat(0, &[votes.0, places.distinct(scores, proposer.shape_overlap, count).0]))
}

fn refine<'g>(step: &Step, regression: &Regression, scene: &Scene<'g>, boxes: Boxes<'g>) -> Boxes<'g> {
    let [thirds, whole] = step.strips();
    let mut parts = Vec::new();
    for (integral, strips) in [(scene.maps, thirds), (scene.leading, whole), (scene.detail, whole)] {
        parts.extend([strips, strips.transposed()].map(|bins| integral.pool(boxes, bins)));
    }
    parts.push(scene.outline(boxes, step.lines));
    let shares = predicted(Tensor::concat(1, &parts), regression).clamp(-LARGEST_MOVE, LARGEST_MOVE);
    within(boxes.edges() + shares * boxes.extents(), scene.size)
}

fn scores<'g>(head: &Head, description: Tensor<'g>, scene: &Scene<'g>, boxes: Boxes<'g>) -> Tensor<'g> {
    let graph = description.graph;
    let pooled = [
        (Integral::new(description, CELL_CHANNELS, 1), head::CORE),
        (Integral::new(scene.evidence.classes, head.cones.len(), 1), head::CORE),
        (scene.leading, head::THIRDS),
        (scene.detail, head::FOURTHS),
        (scene.maps, head::WITH_SURROUNDINGS),
    ];
    scene.for_each(boxes, head.cones.len(), |boxes| {
        let mut parts = pooled.map(|(integral, bins)| integral.pool(boxes, bins)).to_vec();
        parts.push(scene.outline(boxes, FINE_AT_EDGES));
        let rows = Tensor::concat(1, &parts);
        let z = standardised(rows, &head.framing.features);
        let value = |cone: &Cone| {
            let u = z - graph.list(&cone.vertex);
            (cone.bias - u.matmul(graph.list(&cone.tilt)) - u.abs().matmul(graph.list(&cone.slope))).unsqueeze(&[1])
        };
        let values = Tensor::concat(1, &Vec::from_iter(head.cones.iter().map(value)));
        (values + 1.0) * (head::CONE_SHARE * head::EVEN_SCORE)
            + predicted(rows, &head.framing) * (1.0 - head::CONE_SHARE)
    })
}
