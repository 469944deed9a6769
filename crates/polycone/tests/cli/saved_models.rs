//! Models saved by earlier versions still open whole and give the same answers. `tests/models/README.md` has the rules.

use crate::support::{Folder, cases, list, number};
use polycone::io::Model;
use serde_json::Value;

/// Processors round differently. A number may be off by this share of one more than its size.
const TOLERANCE: f64 = 0.01;
/// The same for a model on an int8 network, whose activations a release may also quantise differently.
const INT8_TOLERANCE: f64 = 0.03;

/// Whether `found` has all that `expected` has. It may have more fields.
fn covers(found: &Value, expected: &Value, tolerance: f64) -> bool {
    match (found, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| covers(&found[key], value, tolerance)),
        (Value::Array(found), Value::Array(items)) => {
            found.len() == items.len() && found.iter().zip(items).all(|(a, b)| covers(a, b, tolerance))
        }
        (Value::Number(a), Value::Number(b)) => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= tolerance * (1.0 + b.abs()))
        }
        _ => found == expected,
    }
}

#[test]
fn every_saved_model_gives_its_recorded_output() {
    let folder = Folder::copy_of(&cases().join("../models"));
    let mut kinds = std::collections::BTreeSet::new();
    let mut records: Vec<Value> = Vec::new();
    for part in [
        "",
        "-methods",
        "-one-pass",
        "-neighbours",
        "-defects",
        "-added",
        "-quick-resizing",
        "-int8",
        "-masks",
        "-tables",
        "-depths",
    ] {
        let file = &format!("expected{part}.json");
        records.extend(serde_json::from_slice::<Vec<Value>>(&folder.read(file)).unwrap());
    }
    for record in &records {
        let command = record["command"].as_str().unwrap();
        let name = record["model"].as_str().unwrap();
        let model = Model::load(folder.path(name)).unwrap();
        let tolerance = if name.starts_with("int8") { INT8_TOLERANCE } else { TOLERANCE };
        kinds.insert(model.kind());
        // It must also survive being saved again by this version.
        for _ in 0..2 {
            let found = Value::Array(folder.run(command).json_lines());
            assert!(covers(&found, &record["output"], tolerance), "{command}: {found}");
            model.save(folder.path(name)).unwrap();
        }
        if let Model::Embedder(embedder) = &model {
            let vector = embedder
                .embed(&polycone::io::read_image(folder.path("photo.png")).unwrap(), Default::default())
                .unwrap();
            let errors = vector
                .iter()
                .step_by(4096)
                .zip(list(&record["vector"]))
                .map(|(&a, b)| (f64::from(a) - number(b)).abs());
            assert!(errors.fold(0.0, f64::max) < 5e-4);
        }
        if let Model::Structured(model) = &model {
            assert!(covers(&model.weights().into(), &record["weights"], tolerance));
        }
    }
    assert_eq!(
        Vec::from_iter(kinds),
        [
            "classifier",
            "defect-model",
            "detector",
            "embedder",
            "liblinear",
            "localizer",
            "photo-classifier",
            "pose",
            "ranker",
            "structured",
            "tagger"
        ]
    );
}
