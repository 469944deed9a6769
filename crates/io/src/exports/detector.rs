//! A detector as ONNX.

use super::boxes::{Boxes, CLASS, SCORE};
use super::{one_pass, photo, templates};
use crate::Result;
use crate::onnx::graph::{DataType, Graph, Side};
use crate::onnx::tensor::Tensor;
use polycone_vision::boxes::suppression::SAME_PLACE;
use polycone_vision::detect::{Detector, DetectorClass};

/// Each round settles one more link of a chain of boxes that displace each other.
const DISPLACING_ROUNDS: usize = 3;

/// The file. Its input is `image`, and its outputs are `boxes`, `scores` and `labels`, surest first. Without a
/// `threshold` they are enough for a whole precision–recall curve.
pub fn detector(detector: &Detector, threshold: Option<f64>) -> Result<Vec<u8>> {
    let graph = Graph::of_tensors();
    let image = photo::input(&graph);
    let names: Vec<&str> = detector.classes().iter().map(DetectorClass::name).collect();
    let found = detector.members().map(|member| detections(member, image, &names)).collect::<Result<Vec<_>>>()?;
    let mut found = Boxes(Tensor::concat(0, &found));
    if let Some(threshold) = threshold {
        found = found.keep(found.0.entry(SCORE).at_least(threshold));
    }

    let found = found.sorted();
    found.bare().output("boxes", DataType::Float, &[Side::Free("count"), Side::Fixed(4)]);
    found.0.entry(SCORE).reshape(&[-1]).output("scores", DataType::Float, &[Side::Free("count")]);
    found.0.entry(CLASS).reshape(&[-1]).int().output("labels", DataType::Int64, &[Side::Free("count")]);
    let mut metadata = vec![("classes", serde_json::Value::from(names).to_string()), ("threshold", "0".into())];
    metadata.extend(threshold.map(|threshold| ("least_score", threshold.to_string())));
    Ok(graph.finish(&metadata))
}

/// The hits of one member's own classes, with their scores and their positions among all the `names`.
fn detections<'g>(member: &Detector, image: Tensor<'g>, names: &[&str]) -> Result<Tensor<'g>> {
    let hits = match &member.one_pass {
        Some(model) => one_pass::find(model, member.params().overlap, image)?,
        None => templates::find(member, image)?,
    };
    let of_own_class = |value: &dyn Fn(&DetectorClass) -> f32| {
        image.graph.list(&Vec::from_iter(member.classes.iter().map(value))).gather(0, hits.0.entry(CLASS).int())
    };
    let scores = (hits.0.entry(SCORE) - of_own_class(&|class| class.threshold)) * of_own_class(&|class| class.gain);
    let labels = of_own_class(&|class| names.iter().position(|&name| name == class.name()).unwrap_or(0) as f32);
    let found = Boxes(Tensor::concat(1, &[hits.bare(), scores, labels]));
    Ok(if member.exclusive && member.classes.len() > 1 { one_class_a_place(found)? } else { found }.0)
}

/// Drops each box that lies where a surer one of another class, above its threshold, already does.
fn one_class_a_place(found: Boxes<'_>) -> Result<Boxes<'_>> {
    let graph = found.0.graph;
    let is_sure = found.0.entry(SCORE).at_least(0.0);
    let sure = found.keep(is_sure);
    // Some runtimes cannot multiply empty matrices, so without a sure box this is not done at all.
    let displace = |_, all| {
        let is_other = found.0.entry(CLASS).equals(sure.0.entry(CLASS).flipped()).not();
        let is_surer = found.0.entry(SCORE).below(sure.0.entry(SCORE).flipped());
        let rivals = found.iou(sure).above(SAME_PLACE).and(is_other).and(is_surer).float();
        let mut is_kept = rivals.sum(1).equals(0.0);
        for _ in 1..DISPLACING_ROUNDS {
            is_kept = rivals.matmul(is_kept.float().keep(is_sure)).equals(0.0);
        }
        Ok(Tensor::keep(all, is_kept))
    };
    graph.repeat(sure.0.length(0).min(1.0), found.0, displace).map(Boxes)
}
