//! A detector as an ONNX file.

use super::class::{ClassFit, DetectorClass};
use super::detector::{Detector, Engine};
use super::outlining::EXPORTED_SIDE;
use crate::Result;
use crate::boxes::suppression::one_class_per_place_in_graph;
use crate::export::OnnxOptions;
use crate::geometry::graph::{Boxes, CLASS, HIT, SCORE, UNUSED};
use polycone_learn::require;
use polycone_nn::onnx::{DataType, Side, Tensor};

/// At a fixed size, the rows of the outputs. Each is outlined whether it is used or not, and SAM takes long for that.
const ROWS: usize = 300;
const ROWS_WITH_MASKS: usize = 40;
const ROWS_WITH_SAM: usize = 12;
/// So many hits of all classes together go on then.
const MAX_HITS: f32 = 1000.0;

impl Detector {
    /// The content of an ONNX file. Its input is `image`, and its outputs are `boxes`, `scores` and `labels`, by falling
    /// score, and any `masks`. Without a `threshold` they are enough for a whole precision–recall curve.
    pub fn to_onnx(&self, threshold: Option<f64>) -> Result<Vec<u8>> {
        self.to_onnx_with(&OnnxOptions { threshold, ..OnnxOptions::default() })
    }

    /// The most boxes that an export of a fixed size gives, unless it is told otherwise.
    pub fn usual_rows(&self) -> usize {
        self.outliner().map_or(ROWS, |outliner| if outliner.sam.is_some() { ROWS_WITH_SAM } else { ROWS_WITH_MASKS })
    }

    /// The same, at any fixed size. Its unused rows then come last, with empty boxes and a score of −10,000.
    pub fn to_onnx_with(&self, options: &OnnxOptions) -> Result<Vec<u8>> {
        let mut graph = options.graph()?;
        graph.is_quantized = true;
        let image = options.input(&graph);
        let threshold = options.threshold;
        let rows = options.max_boxes.unwrap_or(self.usual_rows());
        let names: Vec<&str> = self.classes().iter().map(DetectorClass::name).collect();
        let mut sighted = Vec::new();
        for engine in self.engines() {
            let (hits, cells) = detections(engine, image, &names)?;
            let hits = threshold.map_or(hits, |least| hits.keep_hits(hits.0.entry(SCORE).at_least(least)));
            sighted.push((hits.limited(hits.0.entry(SCORE), graph.list(&[rows as f32])), cells));
        }
        let wants_masks = self.params().masks;
        let found = match self.outliner() {
            Some(outliner) => outliner.apply_in_graph(image, &sighted, &names, wants_masks, self.overlap())?,
            None => Boxes(Tensor::concat(0, &Vec::from_iter(sighted.iter().map(|(hits, _)| hits.0)))),
        };

        let found = if graph.is_fixed() { in_rows(found, rows) } else { found.sorted() };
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

/// The best hits, and then unused rows up to this `count`.
fn in_rows(hits: Boxes<'_>, count: usize) -> Boxes<'_> {
    let count = hits.0.graph.list(&[count as f32]);
    let best = hits.limited(hits.0.entry(SCORE), count);
    let unused = best.0.length(1).range().equals(SCORE as f32).float().unsqueeze(&[0]) * UNUSED;
    let spare = unused.expand(Tensor::concat(0, &[count - best.0.length(0), best.0.length(1)]).int());
    Boxes(Tensor::concat(0, &[best.is_used().select(best.0, unused), spare]))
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
    require!(
        hits.0.length(0).known() != Some(vec![0.0]),
        Setting,
        "that size is too small for the detector's templates"
    );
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
    let found = if image.graph.is_fixed() { found.keep_hits(hits.is_used()) } else { found };
    let found = found.limited(found.0.entry(SCORE), image.graph.list(&[MAX_HITS]));
    Ok((if exclusive && classes.len() > 1 { one_class_per_place_in_graph(found)? } else { found }, cells))
}
