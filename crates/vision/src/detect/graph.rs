//! A detector as an ONNX file.

use super::class::{ClassFit, DetectorClass};
use super::detector::{Detector, Engine};
use super::outlining::EXPORTED_SIDE;
use crate::boxes::suppression::one_class_per_place_in_graph;
use crate::geometry::graph::{Boxes, CLASS, HIT, SCORE};
use crate::{Result, image};
use polycone_nn::onnx::{DataType, Graph, Side, Tensor};

impl Detector {
    /// The content of an ONNX file. Its input is `image`, and its outputs are `boxes`, `scores` and `labels`, by falling
    /// score, and any `masks`. Without a `threshold` they are enough for a whole precision–recall curve.
    pub fn to_onnx(&self, threshold: Option<f64>) -> Result<Vec<u8>> {
        let graph = Graph::of_tensors();
        let image = image::graph::input(&graph);
        let names: Vec<&str> = self.classes().iter().map(DetectorClass::name).collect();
        let mut sighted = Vec::new();
        for engine in self.engines() {
            let (hits, cells) = detections(engine, image, &names)?;
            sighted.push((threshold.map_or(hits, |least| hits.keep(hits.0.entry(SCORE).at_least(least))), cells));
        }
        let wants_masks = self.params().masks;
        let found = match self.outliner() {
            Some(outliner) => outliner.apply_in_graph(image, &sighted, &names, wants_masks, self.overlap())?,
            None => Boxes(Tensor::concat(0, &Vec::from_iter(sighted.iter().map(|(hits, _)| hits.0)))),
        };

        let found = found.sorted();
        found.bare().output("boxes", DataType::Float, &[Side::Free("count"), Side::Fixed(4)]);
        found.0.entry(SCORE).reshape(&[-1]).output("scores", DataType::Float, &[Side::Free("count")]);
        found.0.entry(CLASS).reshape(&[-1]).int().output("labels", DataType::Int64, &[Side::Free("count")]);
        if wants_masks {
            let masks =
                found.0.slice(1, HIT as i64..i64::MAX).reshape(&[0, EXPORTED_SIDE as i64, EXPORTED_SIDE as i64]);
            masks.output(
                "masks",
                DataType::Float,
                &[Side::Free("count"), Side::Fixed(EXPORTED_SIDE), Side::Fixed(EXPORTED_SIDE)],
            );
        }
        let mut metadata = vec![("classes", serde_json::Value::from(names).to_string()), ("threshold", "0".into())];
        metadata.extend(threshold.map(|threshold| ("least_score", threshold.to_string())));
        Ok(graph.finish(&metadata))
    }
}

/// The hits of one engine's classes, with their scores and their positions among all the `names`, and any cells.
fn detections<'g>(engine: &Engine, image: Tensor<'g>, names: &[&str]) -> Result<(Boxes<'g>, Option<Tensor<'g>>)> {
    let (hits, cells, exclusive) = match engine {
        Engine::Templates(own) => (own.find_in_graph(image)?, None, own.exclusive),
        Engine::OnePass(own) => {
            let (hits, cells) = own.model.find_in_graph(image, own.overlap(), own.params.accept())?;
            (hits, Some(cells), own.exclusive)
        }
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
    let scores = scores - of_own_class(&|class| class.calibration.shift);
    let labels = of_own_class(&|class| names.iter().position(|&name| name == class.name).unwrap_or(0) as f32);
    let found = Boxes(Tensor::concat(1, &[hits.bare(), scores, labels]));
    Ok((if exclusive && classes.len() > 1 { one_class_per_place_in_graph(found)? } else { found }, cells))
}
