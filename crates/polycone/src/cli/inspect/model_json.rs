//! A model's summary as JSON: what `inspect --json` prints, and Python's `summary_`.

use crate::io::Model;
use crate::solver::Report;
use crate::vision::{Detector, DetectorClass};
use crate::{Class, Classifier};
use serde_json::{Value, json};

fn joined(mut first: Value, second: Value) -> Value {
    first.as_object_mut().zip(second.as_object()).into_iter().for_each(|(first, second)| first.extend(second.clone()));
    first
}

/// `fields`, and how a solver ended.
fn solved(fields: Value, report: Report) -> Value {
    joined(fields, json!({ "objective": report.objective, "gap": report.gap, "converged": report.converged }))
}

fn classifier_json(classifier: &Classifier) -> Value {
    let class = |class: &Class| {
        solved(
            json!({ "label": class.name(), "rows": class.rows(), "cones": class.cones(), "bounded": class.is_bounded() }),
            class.report(),
        )
    };
    json!({ "settings": classifier.params(), "features": classifier.width(), "held_out_accuracy": classifier.held_out_accuracy(),
        "constraints": classifier.constraints(), "classes": classifier.classes().iter().map(class).collect::<Value>() })
}

fn detector_json(detector: &Detector) -> Value {
    let class = |class: &DetectorClass| {
        let windows: Value =
            class.windows().iter().map(|(cells, paired)| json!({ "cells": cells, "mirror_pair": paired })).collect();
        json!({ "label": class.name(), "boxes": class.boxes(), "windows": windows, "min_size": class.min_size(),
            "overlap": class.overlap(), "c": class.c(), "held_out_ap": class.held_out_ap() })
    };
    json!({ "settings": detector.params(), "classes": detector.classes().iter().map(class).collect::<Value>() })
}

/// What `inspect --json` prints for a model.
pub fn model_json(model: &Model) -> Value {
    let own = match model {
        Model::Ranker { ranker, .. } => solved(
            json!({ "settings": ranker.params(), "held_out_swapped": ranker.held_out_swapped() }),
            ranker.report(),
        ),
        Model::Tagger { tagger, .. } => solved(
            json!({ "settings": tagger.params(), "tags": tagger.tags(), "held_out_accuracy": tagger.held_out_accuracy() }),
            tagger.report(),
        ),
        Model::Structured(model) => {
            let fields = json!({ "settings": model.params(), "features": model.weights().len(), "exact": model.is_exact(), "constraints": model.constraints() });
            solved(fields, model.report())
        }
        Model::Detector(detector) => detector_json(detector),
        Model::Localizer(localizer) => {
            let classes = localizer.classes().iter().map(|class| {
                solved(json!({ "label": class.name, "c": class.c, "held_out_loss": class.held_out_loss }), class.report)
            });
            json!({ "settings": localizer.params(), "classes": classes.collect::<Value>() })
        }
        Model::Pose(pose) => {
            let classes = pose
                .classes()
                .iter()
                .map(|class| solved(json!({ "label": class.name, "parts": class.parts, "c": class.c }), class.report));
            json!({ "settings": pose.params(), "classes": classes.collect::<Value>(), "detector": detector_json(pose.detector()) })
        }
        Model::Liblinear(model) => {
            json!({ "solver": model.solver(), "features": model.width(), "labels": model.labels() })
        }
        _ => model.as_classifier().map_or(Value::Null, classifier_json),
    };
    let columns = model.schema().map(|schema| json!({ "features": schema.width(), "columns": schema.names() }));
    let photos =
        model.embedder().map(|embedder| json!({ "embedder": embedder.name(), "backbone": embedder.backbone() }));
    [Some(own), columns, photos].into_iter().flatten().fold(json!({ "kind": model.kind() }), joined)
}
