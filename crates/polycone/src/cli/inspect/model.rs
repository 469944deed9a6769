//! Describing a model, after training or on request.

use crate::Class;
use crate::cli::console::{percent, say, table};
use crate::io::Model;
use crate::vision::DetectorClass;
use serde_json::{Value, json};

/// What `inspect --json` prints for a model.
pub fn model_json(model: &Model) -> Value {
    match model {
        Model::Classifier { classifier, schema, .. } => {
            let class = |class: &Class| {
                let report = class.report();
                json!({ "label": class.name(), "rows": class.rows(), "cones": class.cones(), "bounded": class.is_bounded(),
                    "objective": report.objective, "gap": report.gap, "converged": report.converged })
            };
            json!({ "kind": "classifier", "settings": classifier.params(), "features": schema.width(), "columns": schema.names(),
                "held_out_accuracy": classifier.held_out_accuracy(), "classes": classifier.classes().iter().map(class).collect::<Value>() })
        }
        Model::Detector(detector) => {
            let class = |class: &DetectorClass| {
                let windows: Value = class
                    .windows()
                    .iter()
                    .map(|(cells, paired)| json!({ "cells": cells, "mirror_pair": paired }))
                    .collect();
                json!({ "label": class.name(), "boxes": class.boxes(), "windows": windows, "min_size": class.min_size(),
                    "overlap": class.overlap(), "c": class.c(), "held_out_ap": class.held_out_ap() })
            };
            json!({ "kind": "detector", "settings": detector.params(), "classes": detector.classes().iter().map(class).collect::<Value>() })
        }
        Model::Liblinear(model) => {
            json!({ "kind": "liblinear", "solver": model.solver(), "features": model.width(), "labels": model.labels() })
        }
        _ => Value::Null,
    }
}

pub fn print_model(model: &Model) -> std::io::Result<()> {
    match model {
        Model::Classifier { classifier, schema, .. } => {
            say!("classifier of {} features: {}", schema.width(), classifier.params().describe())?;
            let open = classifier
                .params()
                .accept
                .map_or("closed set".into(), |share| format!("accepts about {} of known rows", percent(share)));
            say!(
                "{open}{}",
                classifier
                    .held_out_accuracy()
                    .map_or(String::new(), |share| format!("; held-out accuracy {}", percent(share)))
            )?;
            let row = |class: &Class| {
                let (report, bounded) = (class.report(), if class.is_bounded() { "yes" } else { "no" });
                let gap = report.gap.map_or("-".into(), |gap| format!("{gap:.4}"))
                    + if report.converged { "" } else { " (stopped short)" };
                vec![
                    class.name().into(),
                    (class.rows() as f32).to_string(),
                    class.cones().to_string(),
                    bounded.into(),
                    format!("{:.4}", report.objective),
                    gap,
                ]
            };
            table(
                &["class", "rows", "cones", "provably bounded", "objective", "gap"],
                classifier.classes().iter().map(row),
            )
        }
        Model::Detector(detector) => {
            let params = detector.params();
            let features = params
                .features
                .zip(params.cell)
                .map_or(String::new(), |(features, cell)| format!(" on {features}, cells of {cell} pixels"));
            say!("detector: {}{features}", params.method)?;
            let row = |class: &DetectorClass| {
                let window = |&([cols, rows], paired): &([usize; 2], bool)| {
                    format!("{cols}x{rows}{}", if paired { " pair" } else { "" })
                };
                let (windows, smallest) = (
                    class.windows().iter().map(window).collect::<Vec<_>>().join(", "),
                    format!("{:.0} px", class.min_size()),
                );
                vec![
                    class.name().into(),
                    class.boxes().to_string(),
                    windows,
                    smallest,
                    format!("{:.2}", class.overlap()),
                    class.c().to_string(),
                    percent(class.held_out_ap()),
                ]
            };
            table(
                &["class", "boxes", "windows in cells", "smallest", "overlap", "C", "held-out AP"],
                detector.classes().iter().map(row),
            )
        }
        Model::Liblinear(model) => {
            say!("LIBLINEAR model: {}, {} features, labels {:?}", model.solver(), model.width(), model.labels())
        }
        _ => Ok(()),
    }
}
