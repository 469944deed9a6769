//! A detector as an ONNX file.

use super::class::{ClassFit, DetectorClass};
use super::detector::{Detector, Engine};
use crate::boxes::graph::{Boxes, CLASS, HIT, SCORE};
use crate::boxes::suppression::one_class_per_place_in_graph;
use crate::{Result, image};
use polycone_nn::onnx::{DataType, Graph, Side, Tensor};

impl Detector {
    /// The content of an ONNX file. Its input is `image`, and its outputs are `boxes`, `scores` and `labels`, by falling
    /// score. Without a `threshold` they are enough for a whole precision–recall curve.
    pub fn to_onnx(&self, threshold: Option<f64>) -> Result<Vec<u8>> {
        let graph = Graph::of_tensors();
        let image = image::graph::input(&graph);
        let names: Vec<&str> = self.classes().iter().map(DetectorClass::name).collect();
        let found =
            self.engines().iter().map(|engine| detections(engine, image, &names)).collect::<Result<Vec<_>>>()?;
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
}

/// The hits of one engine's classes, with their scores and their positions among all the `names`.
fn detections<'g>(engine: &Engine, image: Tensor<'g>, names: &[&str]) -> Result<Tensor<'g>> {
    let (hits, exclusive) = match engine {
        Engine::Templates(own) => (own.find_in_graph(image)?, own.exclusive),
        Engine::OnePass(own) => (own.model.find_in_graph(image, own.overlap(), own.params.accept())?, own.exclusive),
    };
    let classes = engine.class_fits();
    let of_own_class = |value: &dyn Fn(&ClassFit) -> f32| {
        image.graph.list(&Vec::from_iter(classes.iter().copied().map(value))).gather(0, hits.0.entry(CLASS).int())
    };
    let thresholds = of_own_class(&|class| class.calibration.threshold);
    let above = hits.0.entry(SCORE) - thresholds;
    let [gains, gains_below] =
        [of_own_class(&|class| class.calibration.gain), of_own_class(&|class| class.calibration.gain_below)];
    let mut scores = above.relu() * gains + above.min(0.0) * gains_below;
    if let Engine::OnePass(_) = engine {
        scores = scores.min(hits.0.entry(HIT as i64));
    }
    let labels = of_own_class(&|class| names.iter().position(|&name| name == class.name).unwrap_or(0) as f32);
    let found = Boxes(Tensor::concat(1, &[hits.bare(), scores, labels]));
    Ok(if exclusive && classes.len() > 1 { one_class_per_place_in_graph(found)? } else { found }.0)
}
