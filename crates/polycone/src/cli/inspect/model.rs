//! Describing a model, after training or on request.

use super::model_json;
use crate::cli::console::{percent, plain, say, table};
use crate::io::Model;
use crate::solver::Report;
use crate::vision::{Detector, DetectorClass};
use crate::{Class, Classifier};

/// The objective and the gap.
fn ending(report: Report) -> [String; 2] {
    let gap = report.gap.map_or("-".into(), |gap| format!("{gap:.4}"))
        + if report.converged { "" } else { " (stopped short)" };
    [format!("{:.4}", report.objective), gap]
}

fn print_ending(report: Report) -> std::io::Result<()> {
    let [objective, gap] = ending(report);
    say!("objective {objective}, gap {gap}")
}

fn print_classifier(classifier: &Classifier, input: &str) -> std::io::Result<()> {
    say!("classifier of {input}: {}", classifier.params().describe())?;
    let facts = [
        Some(
            classifier
                .params()
                .accept
                .map_or("closed set".into(), |share| format!("accepts about {} of known rows", percent(share))),
        ),
        classifier.held_out_accuracy().map(|share| format!("held-out accuracy {}", percent(share))),
        classifier.constraints().map(|count| format!("trained jointly, with {count} constraints held")),
    ];
    say!("{}", facts.into_iter().flatten().collect::<Vec<_>>().join("; "))?;
    let row = |class: &Class| {
        let start = [
            class.name().into(),
            (class.rows() as f32).to_string(),
            class.cones().to_string(),
            if class.is_bounded() { "yes" } else { "no" }.into(),
        ];
        start.into_iter().chain(ending(class.report())).collect()
    };
    table(&["class", "rows", "cones", "provably bounded", "objective", "gap"], classifier.classes().iter().map(row))
}

fn print_detector(detector: &Detector) -> std::io::Result<()> {
    let params = detector.params();
    let handmade =
        params.features.zip(params.cell).map(|(features, cell)| format!("{features}, cells of {cell} pixels"));
    say!(
        "detector: {} on {}",
        params.method,
        params.backbone.as_ref().map(|backbone| plain(backbone.name())).or(handmade).unwrap_or_default()
    )?;
    let row = |class: &DetectorClass| {
        let window = |&([cols, rows], paired): &([usize; 2], bool)| {
            format!("{cols}x{rows}{}", if paired { " pair" } else { "" })
        };
        let (windows, smallest) =
            (class.windows().iter().map(window).collect::<Vec<_>>().join(", "), format!("{:.0} px", class.min_size()));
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

pub fn show_model(model: &Model, as_json: bool) -> std::io::Result<()> {
    let lift = |method: Option<crate::Method>, c: Option<f64>| {
        format!("{}, C {}", method.map_or(String::new(), |method| method.to_string()), c.unwrap_or(1.0))
    };
    match model {
        _ if as_json => say!("{}", model_json(model)),
        Model::Classifier { classifier, schema, .. } => {
            print_classifier(classifier, &format!("{} features", schema.width()))
        }
        Model::PhotoClassifier { classifier, embedder, .. } => {
            print_classifier(classifier, &format!("photos, by {}", plain(&embedder.name())))
        }
        Model::Embedder(embedder) => say!("features of photos: {}", plain(&embedder.name())),
        Model::Ranker { ranker, schema, .. } => {
            let settings = lift(ranker.params().method, ranker.params().c);
            say!(
                "ranker of {} features: {settings}; held-out pairs swapped {}",
                schema.width(),
                percent(ranker.held_out_swapped())
            )?;
            print_ending(ranker.report())
        }
        Model::Tagger { tagger, schema, .. } => {
            let settings = lift(tagger.params().method, tagger.params().c)
                + &tagger.params().cones.map_or(String::new(), |cones| format!(", cones {cones}"));
            say!(
                "tagger of {} features and {} tags: {settings}; held-out accuracy {}",
                schema.width(),
                tagger.tags().len(),
                percent(tagger.held_out_accuracy())
            )?;
            print_ending(tagger.report())
        }
        Model::Structured(model) => {
            say!(
                "structured SVM of {} weights{}",
                model.weights().len(),
                if model.is_exact() { "" } else { "; its gap is approximate" }
            )?;
            print_ending(model.report())
        }
        Model::Detector(detector) => print_detector(detector),
        Model::Localizer(localizer) => {
            say!("localizer: {} training on {} visual words", localizer.params().trainer, localizer.params().words)?;
            let rows = localizer.classes().iter().map(|class| {
                [
                    class.name.clone(),
                    class.c.to_string(),
                    class.held_out_loss.map_or("-".into(), |loss| format!("{loss:.2}")),
                ]
                .into_iter()
                .chain(ending(class.report))
                .collect()
            });
            table(&["class", "C", "held-out loss", "objective", "gap"], rows)
        }
        Model::Pose(pose) => {
            print_detector(pose.detector())?;
            say!("parts: {} training of {}", pose.params().trainer, pose.params().method)?;
            let rows = pose.classes().iter().map(|class| {
                [class.name.clone(), class.parts.len().to_string(), class.c.to_string()]
                    .into_iter()
                    .chain(ending(class.report))
                    .collect()
            });
            table(&["class", "parts", "C", "objective", "gap"], rows)
        }
        Model::Liblinear(model) => {
            say!("LIBLINEAR model: {}, {} features, labels {:?}", model.solver(), model.width(), model.labels())
        }
        _ => Ok(()),
    }
}
