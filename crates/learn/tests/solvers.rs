//! Each solver's objective against an independent QP, with the lifts written out in full.

mod common;

use common::{Program, blobs, matrix};
use polycone_learn::baselines::best_fitting_hyperplane;
use polycone_learn::lift::{Additive, ExtendedCone, Lift, Linear, Norm, NormCone};
use polycone_learn::solver::one_class::{OneClass, rewards};
use polycone_learn::solver::{Bias, Loss, Problem, Smooth, SmoothLoss, solve_bounded};
use polycone_learn::{Error, Monitor, Row};
use proptest::prelude::*;

const D: usize = 5;
const FLOOR: f32 = 0.05;
const VERTEX: [f32; D] = [1.4, 0.1, -0.2, 1.6, 0.0];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Linear,
    Additive,
    Pcc,
    Ellipsoid,
    Epcc,
}

impl Shape {
    fn lift(self, compact: bool) -> Box<dyn Lift> {
        let floor = compact.then_some(FLOOR);
        match self {
            Shape::Linear => Box::new(Linear::centred(VERTEX.to_vec())),
            Shape::Additive => Box::new(Additive::new(D, 1)),
            Shape::Pcc => Box::new(NormCone::new(Norm::L1, VERTEX.to_vec(), floor)),
            Shape::Ellipsoid => Box::new(NormCone::new(Norm::L2, VERTEX.to_vec(), floor)),
            Shape::Epcc => Box::new(ExtendedCone::new(VERTEX.to_vec(), floor)),
        }
    }

    fn phi(self, x: &[f32]) -> Vec<f64> {
        let u: Vec<f64> = x.iter().zip(VERTEX).map(|(x, c)| f64::from(x - c)).collect();
        let tail = match self {
            Shape::Linear => return u,
            Shape::Additive => return x.iter().flat_map(|&x| Additive::new(D, 1).expand(x)).map(f64::from).collect(),
            Shape::Pcc => vec![u.iter().map(|u| u.abs()).sum()],
            Shape::Ellipsoid => vec![u.iter().map(|u| u * u).sum::<f64>().sqrt()],
            Shape::Epcc => u.iter().map(|u| u.abs()).collect(),
        };
        u.iter().chain(&tail).map(|value| -value).collect()
    }

    fn constrain(self, program: &mut Program) {
        if self == Shape::Ellipsoid {
            return program.above_norm(D, FLOOR.into(), 0..D);
        }
        for (j, sign) in (0..D).flat_map(|j| [(j, 1.0), (j, -1.0)]) {
            program.at_least([(if self == Shape::Pcc { D } else { D + j }, 1.0), (j, sign)], FLOOR.into());
        }
    }
}

fn sample(seed: u64) -> (Vec<Vec<f32>>, Vec<bool>, Vec<f32>) {
    let (rows, labels) = blobs(3, 25, D, 1.5, seed);
    let positive: Vec<bool> = labels.ids().iter().map(|&id| id == 0).collect();
    // C₊ and C₋ differ, and so do the sample weights, one of which is zero.
    let costs = (0..rows.len()).map(|i| if positive[i] { 2.0 } else { 0.7 } * (i % 11) as f32 / 5.0).collect();
    (rows, positive, costs)
}

/// Program (3) over explicit features. The weights come first, then the bias.
fn svm(features: &[Vec<f64>], positive: &[bool], costs: &[f32], loss: Loss, bias: Bias) -> Program {
    let mut program = Program::default();
    features[0].iter().for_each(|_| _ = program.variable(1.0, 0.0));
    let b = program.variable(if bias == Bias::Free { 0.0 } else { 1.0 }, 0.0);
    let (size, fixed) = match bias {
        Bias::Feature(size) => (size.into(), 0.0),
        Bias::Fixed(value) => (0.0, value.into()),
        _ => (1.0, 0.0),
    };
    for i in (0..features.len()).filter(|&i| costs[i] > 0.0) {
        let y = if positive[i] { 1.0 } else { -1.0 };
        let cost = f64::from(costs[i]);
        let terms = features[i].iter().map(|x| y * x).enumerate().chain([(b, y * size)]);
        let (square, linear) = if loss == Loss::Hinge { (0.0, cost) } else { (2.0 * cost, 0.0) };
        program.softly(terms, 1.0 - y * fixed, square, linear);
    }
    program
}

#[track_caller]
fn assert_near(found: f64, optimum: f64, tolerance: f64, what: &str) {
    assert!((found - optimum).abs() <= tolerance * optimum.abs(), "{what}: {found} against {optimum}");
}

#[test]
fn coordinate_descent_reaches_the_optimum_for_every_lift_loss_and_bias() {
    let (rows, positive, costs) = sample(1);
    let plain = [Shape::Linear, Shape::Additive, Shape::Pcc, Shape::Ellipsoid, Shape::Epcc].map(|shape| (shape, false));
    for (shape, compact) in
        plain.into_iter().chain([Shape::Pcc, Shape::Ellipsoid, Shape::Epcc].map(|shape| (shape, true)))
    {
        let features: Vec<_> = rows.iter().map(|x| shape.phi(x)).collect();
        for (loss, bias) in [Loss::Hinge, Loss::SquaredHinge]
            .into_iter()
            .flat_map(|loss| [Bias::Free, Bias::Fixed(0.5), Bias::Feature(2.0)].map(|bias| (loss, bias)))
        {
            let mut program = svm(&features, &positive, &costs, loss, bias);
            if compact {
                shape.constrain(&mut program);
            }
            let optimum = program.minimum().unwrap().0;
            for sparse in [false, true] {
                let data = matrix(&rows, sparse);
                let lift = shape.lift(compact);
                let mut problem = Problem::new(&data, &*lift, &positive, &costs);
                problem.loss = loss;
                problem.bias = bias;
                problem.tolerance = 1e-4;
                let found = problem.solve(Monitor::default()).unwrap();
                let what = format!("{shape:?} compact {compact} {loss} {bias:?} sparse {sparse} {:?}", found.report);
                assert!(found.report.converged, "{what}");
                assert_near(found.report.objective, optimum, 1.2e-4, &what);

                // The report must describe the weights that are returned.
                let penalty = if bias == Bias::Feature(2.0) { f64::from(found.bias / 2.0).powi(2) } else { 0.0 };
                let mut objective = 0.5 * (found.weights.iter().map(|&w| f64::from(w * w)).sum::<f64>() + penalty);
                for i in 0..rows.len() {
                    let score = features[i].iter().zip(&found.weights).map(|(x, &w)| x * f64::from(w)).sum::<f64>()
                        + f64::from(found.bias);
                    let slack = (1.0 - if positive[i] { score } else { -score }).max(0.0);
                    objective += f64::from(costs[i]) * if loss == Loss::Hinge { slack } else { slack * slack };
                }
                assert_near(objective, found.report.objective, 1e-5, &what);
            }
        }
    }
}

#[test]
fn stopping_short_is_reported_with_a_gap_that_still_holds() {
    let (rows, positive, _) = sample(2);
    let costs = vec![1e3; rows.len()];
    let features = rows.iter().map(|x| Shape::Epcc.phi(x)).collect::<Vec<_>>();
    let data = matrix(&rows, false);
    let lift = Shape::Epcc.lift(false);
    let mut problem = Problem::new(&data, &*lift, &positive, &costs);
    problem.max_passes = 1;
    let report = problem.solve(Monitor::default()).unwrap().report;
    let optimum = svm(&features, &positive, &costs, Loss::Hinge, Bias::Free).minimum().unwrap().0;
    assert!(
        !report.converged && report.objective > optimum && report.objective * (1.0 - report.gap.unwrap()) <= optimum
    );
}

#[test]
fn newton_solvers_reach_the_optimum() {
    let (rows, positive, costs) = sample(3);
    let wide: Vec<Vec<f32>> =
        rows.iter().map(|x| x.iter().copied().chain([x[0].abs(), x[1].abs(), 0.0]).collect()).collect();
    let features: Vec<Vec<f64>> = wide.iter().map(|x| x.iter().map(|&x| x.into()).collect()).collect();
    let data = matrix(&wide, false);
    let floors = vec![0.1; 8];
    for scale in [0.01, 1.0, 1000.0] {
        let costs: Vec<f32> = costs.iter().map(|cost| cost * scale).collect();
        let mut program = svm(&features, &positive, &costs, Loss::SquaredHinge, Bias::Free);
        let mut smooth = Smooth::new(&data, &positive, &costs, SmoothLoss::SquaredHinge);
        smooth.tolerance = 1e-7;
        let trace = smooth.solve(Monitor::default()).unwrap().2;
        assert_near(trace.last().unwrap().objective, program.minimum().unwrap().0, 1e-6, "truncated Newton");

        (0..8).for_each(|j| program.at_least([(j, 1.0)], 0.1));
        let lift = Linear::bounded(floors.clone());
        let mut problem = Problem::new(&data, &lift, &positive, &costs);
        problem.loss = Loss::SquaredHinge;
        let found = solve_bounded(&problem, &floors, (&floors, 0.0), Monitor::default()).unwrap();
        assert!(found.report.converged && found.weights.iter().all(|&w| w >= 0.1), "{found:?}");
        assert_near(found.report.objective, program.minimum().unwrap().0, 1e-5, "bounded Newton");
    }
}

/// Program (4), with `ridge` on the slopes.
fn one_class(rows: &[Vec<f32>], positive: &[bool], lambda: f64, ridge: f64, s: &[f32], compact: bool) -> Option<f64> {
    let mut program = Program::default();
    (0..D).for_each(|_| _ = program.variable(lambda, 0.0));
    s.iter().for_each(|&s| _ = program.variable(ridge, -f64::from(s)));
    for (x, &y) in rows.iter().zip(positive) {
        let share = 1.0 / positive.iter().filter(|&&other| other == y).count() as f64;
        let phi = Shape::Epcc.phi(x).into_iter().map(|value| if y { value } else { -value }).enumerate();
        program.softly(phi, if y { -1.0 } else { 2.0 }, 0.0, share);
    }
    if compact {
        Shape::Epcc.constrain(&mut program);
    }
    program.minimum().map(|found| found.0)
}

#[test]
fn the_one_class_program_reaches_the_optimum_with_and_without_negatives() {
    let (all, signs, _) = sample(4);
    let alone: Vec<Vec<f32>> = all.iter().step_by(3).cloned().collect();
    for (rows, positive) in [(&all, signs), (&alone, vec![true; alone.len()])] {
        for (sparse, ridge, compact) in (0..8).map(|bits| (bits & 1 > 0, bits & 2 > 0, bits & 4 > 0)) {
            let data = matrix(rows, sparse);
            let lift = Shape::Epcc.lift(compact);
            let weights = vec![1.0; rows.len()];
            let mut base = Problem::new(&data, &*lift, &positive, &weights);
            base.tolerance = 1e-3;
            let s = rewards(&base, D, 0.5);
            let mean: f32 = alone.iter().map(|x| (x[1] - VERTEX[1]).abs() / alone.len() as f32).sum();
            assert!((s[1] - 0.5 * mean).abs() < 1e-5);
            let mut program = OneClass::new(base, 0.3, &s);
            program.ridge = ridge;
            let optimum = one_class(rows, &positive, 0.3, if ridge { 0.3 } else { 0.0 }, &s, compact).unwrap();
            let what = format!("{} rows, sparse {sparse}, ridge {ridge}, compact {compact}", rows.len());
            assert_near(program.solve(Monitor::default()).unwrap().report.objective, optimum, 3e-3, &what);
            let stochastic = program.solve_stochastic(2000, Monitor::default()).unwrap().report.objective;
            assert!(
                stochastic >= optimum - 1e-4 && stochastic < optimum + 0.03,
                "{what}: {stochastic} against {optimum}"
            );
        }
    }
}

#[test]
fn an_unbounded_one_class_program_is_an_error() {
    // Two features that move together: each reward is below its mean, but opposed slopes cost the positives nothing.
    let twins: Vec<Vec<f32>> = (0..20).map(|i| (0..D).map(|j| VERTEX[j] + (i as f32 - 9.5) / 5.0).collect()).collect();
    for (rows, s) in [(&twins, [0.9, 0.1, 0.1, 0.1, 0.1]), (&sample(5).0, [5.0; D])] {
        let data = matrix(rows, false);
        let lift = Shape::Epcc.lift(false);
        let positive = vec![true; rows.len()];
        assert_eq!(one_class(rows, &positive, 0.3, 0.0, &s, false), None);
        let weights = vec![1.0; rows.len()];
        let mut program = OneClass::new(Problem::new(&data, &*lift, &positive, &weights), 0.3, &s);
        program.ridge = false;
        assert!(matches!(program.solve(Monitor::default()), Err(Error::Unbounded(_))));
        assert!(matches!(program.solve_stochastic(10, Monitor::default()), Err(Error::Unbounded(_))));
    }
}

#[test]
fn the_best_fitting_hyperplane_solves_its_program() {
    let (rows, positive, costs) = sample(6);
    let mut program = Program::default();
    (0..=D).for_each(|j| _ = program.variable(f64::from(j < D), 0.0));
    for i in 0..rows.len() {
        let f = |sign: f64| rows[i].iter().map(|&x| f64::from(x)).chain([1.0]).map(move |x| sign * x).enumerate();
        if positive[i] {
            program.softly(f(1.0), -0.5, 0.0, costs[i].into());
        }
        program.softly(f(-1.0), if positive[i] { -0.5 } else { 1.5 }, 0.0, costs[i].into());
    }
    let data = matrix(&rows, true);
    let lift = Linear::new(D);
    let mut problem = Problem::new(&data, &lift, &positive, &costs);
    problem.tolerance = 1e-4;
    let found = best_fitting_hyperplane(&problem, Monitor::default()).unwrap();
    assert_near(found.report.objective, program.minimum().unwrap().0, 2e-4, "1S-BFHC");
}

#[test]
fn the_additive_map_approximates_the_chi_squared_kernel() {
    let map = Additive::new(1, 2);
    let mut w = [0.0; 5];
    map.add(Row::Dense(&[0.6]), 1.0, &mut w);
    for x in [0.1, 0.3, 0.6, 1.0] {
        assert!((map.dot(Row::Dense(&[x]), &w) - 1.2 * x / (0.6 + x)).abs() < 0.03);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_gap_brackets_the_optimum_at_any_c(seed: u64, power in -4.0f32..1.5, squared: bool, sparse: bool) {
        let (rows, positive, _) = sample(seed);
        let loss = if squared { Loss::SquaredHinge } else { Loss::Hinge };
        let costs = vec![10f32.powf(power); rows.len()];
        let features = rows.iter().map(|x| Shape::Epcc.phi(x)).collect::<Vec<_>>();
        let data = matrix(&rows, sparse);
        let lift = Shape::Epcc.lift(false);
        let mut problem = Problem::new(&data, &*lift, &positive, &costs);
        problem.loss = loss;
        let report = problem.solve(Monitor::default()).unwrap().report;
        let optimum = svm(&features, &positive, &costs, loss, Bias::Free).minimum().unwrap().0;
        prop_assert!(report.converged, "{report:?}");
        prop_assert!(
            report.objective * (1.0 - report.gap.unwrap()) <= optimum * 1.0001 && optimum <= report.objective * 1.0001
        );
    }

    #[test]
    fn projections_are_the_nearest_compact_weights(start in prop::collection::vec(-3.0f32..3.0, 2 * D)) {
        for shape in [Shape::Pcc, Shape::Ellipsoid, Shape::Epcc] {
            let lift = shape.lift(true);
            let mut w = start[..lift.dim()].to_vec();
            let mut program = Program::default();
            w.iter().for_each(|&w| _ = program.variable(1.0, -f64::from(w)));
            shape.constrain(&mut program);
            lift.project(&mut w);
            let nearest = program.minimum().unwrap().1;
            prop_assert!(
                w.iter().zip(&nearest).all(|(&w, z)| (f64::from(w) - z).abs() < 2e-3),
                "{shape:?} {w:?} {nearest:?}"
            );
        }
    }
}

#[test]
fn many_rows_reach_the_optimum_from_a_sample_of_them_or_from_a_warm_start() {
    let (rows, labels) = blobs(3, 900, D, 2.5, 4);
    let positive: Vec<bool> = labels.ids().iter().map(|&id| id == 0).collect();
    let features: Vec<_> = rows.iter().map(|x| Shape::Epcc.phi(x)).collect();
    let costs = vec![0.1; rows.len()];
    for (loss, compact, sparse) in [(Loss::Hinge, true, false), (Loss::SquaredHinge, false, true)] {
        let mut program = svm(&features, &positive, &costs, loss, Bias::Free);
        if compact {
            Shape::Epcc.constrain(&mut program);
        }
        let optimum = program.minimum().unwrap().0;
        let data = matrix(&rows, sparse);
        let lift = Shape::Epcc.lift(compact);
        let mut problem = Problem::new(&data, &*lift, &positive, &costs);
        problem.loss = loss;
        problem.tolerance = 0.3;
        let rough = problem.solve(Monitor::default()).unwrap();
        for start in [None, Some(&rough.dual[..])] {
            problem.start = start;
            problem.tolerance = 2e-3;
            let found = problem.solve(Monitor::default()).unwrap();
            let w = found.weights.iter().map(|&w| f64::from(w));
            let b = f64::from(found.bias);
            let cost = |(phi, &y): (&Vec<f64>, &bool)| {
                let score = b + w.clone().zip(phi).map(|(w, x)| w * x).sum::<f64>();
                0.1 * (1.0 - if y { score } else { -score }).max(0.0).powi(if loss == Loss::Hinge { 1 } else { 2 })
            };
            let objective = w.clone().map(|w| 0.5 * w * w).chain(features.iter().zip(&positive).map(cost)).sum();
            assert_near(found.report.objective, objective, 1e-4, "the reported objective");
            assert_near(objective, optimum, 2.1e-3, &format!("{loss}"));
        }
    }
}

#[test]
fn a_cone_over_wide_rows_converges_along_a_path_from_cold_and_warm_starts() {
    const WIDTH: usize = 240;
    let (mut rows, labels) = blobs(4, 150, WIDTH, 0.4, 2);
    // Rows of different sizes make the norm vary far more than all the other features together.
    for (i, row) in rows.iter_mut().enumerate() {
        row.iter_mut().for_each(|value| *value *= 1.0 + (i % 7) as f32 / 4.0);
    }
    let positive: Vec<bool> = labels.ids().iter().map(|&id| id == 0).collect();
    let data = matrix(&rows, false);
    let lift = NormCone::new(Norm::L1, vec![0.0; WIDTH], None);
    let mut last_dual: Option<Vec<f32>> = None;
    for c in [1e-5, 1e-4, 1e-3, 1e-2, 1e-1] {
        let costs = vec![c; rows.len()];
        let [cold, warm] = [None, last_dual.as_deref()].map(|start| {
            let mut problem = Problem::new(&data, &lift, &positive, &costs);
            problem.start = start;
            problem.max_passes = 300;
            problem.solve(Monitor::default()).unwrap()
        });
        let has_converged = [&cold, &warm].iter().all(|fit| fit.report.gap.is_some_and(|gap| gap <= 0.01));
        assert!(has_converged, "{c}: {:?} and {:?}", cold.report, warm.report);
        assert_near(warm.report.objective, cold.report.objective, 0.011, "a warm start");
        last_dual = Some(warm.dual);
    }
}
