//! The classifier as a whole: awkward data, invariances, and the promises of its settings.

mod common;

use common::{blobs, matrix, normal};
use polycone_learn::MatrixBuilder;
use polycone_learn::classifier::{ClassWeights, Classifier, ClassifierParams, Evaluation, Method, Scale, Vertex};
use polycone_learn::{Error, Labels, Matrix, Monitor, Row, Rows, cluster, pca::Axes, stats};

fn fit(params: &ClassifierParams, rows: &Matrix<'_>, labels: &Labels) -> Classifier {
    params.fit(rows, labels, None, Monitor::default()).unwrap()
}

fn measure(model: &Classifier, rows: &Matrix<'_>, labels: &Labels) -> Evaluation {
    model.predict(rows, Monitor::default()).unwrap().evaluate(labels).unwrap()
}

fn fixed(method: Method) -> ClassifierParams {
    let mut params = ClassifierParams::default();
    params.method = Some(method);
    params.c = Some(1.0);
    params.scale = Scale::None;
    params.accept = None;
    params.tolerance = 1e-5;
    params
}

#[test]
fn the_threshold_keeps_the_share_asked_for() {
    let (rows, labels) = blobs(3, 400, 6, 3.0, 1);
    let (new, truth) = blobs(3, 1000, 6, 3.0, 2);
    for (accept, method) in [(0.95, Method::Cone), (0.8, Method::Cone), (0.9, Method::Epcc)] {
        let mut params = ClassifierParams::default();
        params.accept = Some(accept);
        params.method = Some(method);
        let kept = measure(&fit(&params, &matrix(&rows, false), &labels), &matrix(&new, false), &truth)
            .known_accepted
            .unwrap();
        assert!((kept - accept).abs() < 0.03, "{kept} for {accept}");
    }
}

#[test]
fn probabilities_match_how_often_answers_are_right() {
    let (rows, labels) = blobs(3, 300, 3, 1.5, 1);
    let (new, truth) = blobs(3, 1000, 3, 1.5, 2);
    let answers = fit(&ClassifierParams::default(), &matrix(&rows, false), &labels)
        .predict(&matrix(&new, false), Monitor::default())
        .unwrap();
    let confidence: f64 =
        (0..3000).map(|i| answers.probabilities(i).unwrap().into_iter().fold(0.0, f64::max) / 3000.0).sum();
    let accuracy = answers.evaluate(&truth).unwrap().accuracy.unwrap();
    assert!(accuracy < 0.9 && (confidence - accuracy).abs() < 0.04, "{confidence} against {accuracy}");
}

#[test]
fn the_default_copes_with_awkward_tables() {
    let distort = |rows: &[Vec<f32>]| {
        rows.iter().map(|x| vec![x[0] * 1e-6, 7.0, x[1] * 1e4 + 1e6, x[2], 0.0, x[3] * 1e9]).collect::<Vec<_>>()
    };
    let (new, truth) = blobs(3, 100, 4, 8.0, 2);
    for each in [3, 60] {
        let (rows, labels) = blobs(3, each, 4, 8.0, 1);
        let model = fit(&ClassifierParams::default(), &matrix(&distort(&rows), false), &labels);
        assert!(
            measure(&model, &matrix(&distort(&new), false), &truth).accuracy.unwrap() > 0.97,
            "{each} rows a class"
        );
        assert!(model.classes().iter().all(|class| class.is_bounded() && class.report().converged));
    }
    let (rows, _) = blobs(3, 100, 4, 8.0, 1);
    let alone: Vec<Vec<f32>> = rows.iter().step_by(3).cloned().collect();
    let figures = measure(
        &fit(&ClassifierParams::default(), &matrix(&distort(&alone), false), &["0"; 100].iter().collect()),
        &matrix(&distort(&new), false),
        &truth,
    );
    assert!(figures.known_accepted.unwrap() > 0.85 && figures.unknown_accepted == Some(0.0), "{figures:?}");

    // One row per class, and rows that are all the same.
    for rows in [vec![vec![1.0, 2.0], vec![3.0, 1.0]], vec![vec![1.0, 1.0]; 2]] {
        let model = fit(&ClassifierParams::default(), &matrix(&rows, false), &["a", "b"].iter().collect());
        assert_eq!(model.predict(&matrix(&[vec![1e15, -1e15]], false), Monitor::default()).unwrap().label(0), None);
    }
}

#[test]
fn the_default_learns_a_hundred_thousand_sparse_features() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut documents = |n: usize| {
        let mut builder = MatrixBuilder::default();
        for i in 0..n as u32 {
            let words: std::collections::BTreeSet<u32> =
                (0..40).map(|k| if k < 12 { i % 3 * 60 + rng.u32(..60) } else { rng.u32(..100_000) }).collect();
            builder.push(Row::Sparse(&Vec::from_iter(words.iter().copied()), &vec![1.0; words.len()]));
        }
        (builder.finish(100_000).unwrap(), (0..n).map(|i| (i % 3).to_string()).collect::<Labels>())
    };
    let (rows, labels) = documents(240);
    let (new, truth) = documents(300);
    assert!(measure(&fit(&ClassifierParams::default(), &rows, &labels), &new, &truth).accuracy.unwrap() > 0.97);
}

#[test]
fn dense_and_sparse_rows_score_alike_under_every_method() {
    let (rows, labels) = blobs(3, 40, 20, 1.0, 3);
    let dense = matrix(&rows, false);
    let sparse = matrix(&rows, true);
    for method in Method::NAMES.iter().map(|name| name.parse().unwrap()) {
        let scores = |model: &Classifier, rows| {
            model
                .predict(rows, Monitor::default())
                .map(|answers| (0..120).flat_map(|i| answers.scores(i).to_vec()).collect::<Vec<_>>())
                .unwrap()
        };
        let [a, b] = [&dense, &sparse].map(|rows| fit(&fixed(method), rows, &labels));
        for model in [&a, &b] {
            assert!(
                scores(model, &dense)
                    .iter()
                    .zip(scores(model, &sparse))
                    .all(|(x, y)| (x - y).abs() < 2e-3 * (1.0 + x.abs())),
                "{method}"
            );
        }
        let [x, y] = [a, b].map(|model| model.classes()[0].report().objective);
        assert!((x - y).abs() < if method == Method::Cone { 0.2 } else { 1e-3 } * x.abs(), "{method}: {x} against {y}");
    }
}

#[test]
fn compact_cones_are_bounded_and_a_refined_vertex_never_raises_the_objective() {
    let (rows, labels) = blobs(3, 60, 4, 1.5, 4);
    for method in [Method::Epcc, Method::Pcc, Method::Ellipsoid, Method::OcEpcc] {
        let rows = matrix(&rows, false);
        let mut params = fixed(method);
        let plain = fit(&params, &rows, &labels);
        params.compact = true;
        assert!(fit(&params, &rows, &labels).classes().iter().all(|class| class.is_bounded()), "{method}");
        assert!(method == Method::OcEpcc || !plain.classes().iter().all(|class| class.is_bounded()), "{method}");
    }
    for method in [Method::Cone, Method::Epcc, Method::Pcc, Method::Ellipsoid, Method::OcEpcc] {
        let rows = matrix(&rows, false);
        let mut params = fixed(method);
        let plain = fit(&params, &rows, &labels);
        params.vertex = Vertex::Refined;
        let refined = fit(&params, &rows, &labels);
        let gain = |(a, b): (&polycone_learn::classifier::Class, &polycone_learn::classifier::Class)| {
            a.report().objective - b.report().objective
        };
        let gains: Vec<f64> = plain.classes().iter().zip(refined.classes()).map(gain).collect();
        assert!(
            gains.iter().all(|&gain| gain >= 0.0)
                && gains.iter().any(|&gain| gain > if method == Method::OcEpcc { 1e-3 } else { 0.01 }),
            "{method}: {gains:?}"
        );
    }
}

#[test]
fn class_weights_move_the_border() {
    let (rows, labels) = blobs(2, 200, 2, 1.0, 5);
    let rows = matrix(&rows, false);
    let mut params = fixed(Method::Epcc);
    let missed = |params: &ClassifierParams| measure(&fit(params, &rows, &labels), &rows, &labels).confusion[0][1];
    let before = missed(&params);
    params.class_weights = ClassWeights::Given([("0".into(), 10.0)].into());
    assert!(3 * missed(&params) < before);
}

#[test]
fn cancelling_stops_training() {
    let (rows, labels) = blobs(2, 50, 2, 1.0, 5);
    let stopped = ClassifierParams::default().fit(
        &matrix(&rows, false),
        &labels,
        None,
        Monitor::new(&|_| std::ops::ControlFlow::Break(())),
    );
    assert!(matches!(stopped, Err(Error::Cancelled)));
}

#[test]
fn centres_axes_and_clusters_are_the_known_ones() {
    let few = matrix(&[vec![0.0, 5.0], vec![1.0, 0.0], vec![9.0, 1.0]], true);
    assert_eq!((stats::median(&few, &[1.0; 3]), stats::medoid(&few, &[1.0; 3])), (vec![1.0, 1.0], vec![1.0, 0.0]));

    let mut rng = fastrand::Rng::with_seed(6);
    let stretched: Vec<Vec<f32>> = (0..300)
        .map(|_| {
            (0..40)
                .map(|j| {
                    normal(&mut rng) * [(7, 20.0), (30, 8.0)].iter().find(|wide| wide.0 == j).map_or(1.0, |wide| wide.1)
                })
                .collect()
        })
        .collect();
    let axes = Axes::fit(&matrix(&stretched, false), &[1.0; 300], vec![0.0; 40], 2, Monitor::default()).unwrap();
    for (axis, column) in [7, 30].into_iter().enumerate() {
        let mut along = [0.0; 16];
        axes.project(Row::Sparse(&[column], &[1.0]), &mut Vec::new(), &mut along);
        assert!(along[axis].abs() > 0.99);
    }

    // Two rings about one centre: k-means cannot part them, and spectral clustering must.
    let rings: Vec<Vec<f32>> = (0..200)
        .map(|i| [f32::cos, f32::sin].map(|wave| wave(i as f32 * 0.0314) * [1.0, 4.0][i % 2]).to_vec())
        .collect();
    let rings = matrix(&rings, false);
    let pure = |groups: Vec<Vec<usize>>| {
        groups.len() == 2 && groups.iter().all(|group| group.iter().all(|i| i % 2 == group[0] % 2))
    };
    assert!(pure(cluster::spectral(&rings, 2, 0, Monitor::default()).unwrap()));
    assert!(!pure(cluster::k_means(&rings, &vec![1.0; rings.len()], 2, 0, Monitor::default()).unwrap()));
}

#[test]
fn few_wide_rows_get_a_bounded_ellipsoid_unless_the_method_is_given() {
    // Each row has its own level of noise, which misleads any score that is mostly a distance.
    let draw = |seed: u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let labels: Labels = (0..80).map(|i| (i % 4).to_string()).collect();
        let mut row = |i: usize| {
            let noise = 0.6 + 0.8 * rng.f32();
            (0..900).map(|j| noise * normal(&mut rng) + if j % 4 == i % 4 { 0.35 } else { 0.0 }).collect()
        };
        (matrix(&(0..80).map(&mut row).collect::<Vec<_>>(), false), labels)
    };
    let (new, truth) = draw(0);
    // Rows of length 1 would lose those levels.
    let mut open = ClassifierParams::default();
    open.scale = Scale::None;
    let mut cone = open.clone();
    let mut lead = 0.0;
    cone.method = Some(Method::Cone);
    cone.discriminant = Some(false);
    for (rows, labels) in (1..=5).map(draw) {
        let [chosen, given] = [&open, &cone].map(|params| fit(params, &rows, &labels));
        assert_eq!([chosen.params().method, given.params().method], [Some(Method::Ellipsoid), Some(Method::Cone)]);
        assert!(chosen.classes().iter().all(|class| class.is_bounded()));
        let [ours, cones] = [&chosen, &given].map(|model| measure(model, &new, &truth).accuracy.unwrap());
        lead += (ours - cones) / 5.0;
    }
    assert!(lead > 0.1, "{lead}");
    let (rows, labels) = blobs(3, 40, 6, 3.0, 1);
    assert_eq!(fit(&ClassifierParams::default(), &matrix(&rows, false), &labels).params().method, Some(Method::Cone));
}
