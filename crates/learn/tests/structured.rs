//! The structured solver against an independent QP with every constraint listed, and the problems built on it.

mod common;

use common::{Program, blobs, matrix, normal};
use polycone_learn::Stage;
use polycone_learn::classifier::{ClassifierParams, Method, Scale};
use polycone_learn::orbits::Orbits;
use polycone_learn::ranking::{Preferences, RankerParams};
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use polycone_learn::structured::{Costs, Psi, Rescaling, Structure, StructuredParams, TaggerParams};
use polycone_learn::{Labels, Matrix, Monitor, Result, Rows, stats};
use proptest::prelude::*;

const D: usize = 12;
const OUTPUTS: usize = 6;

/// An input is the Ψ of each of its outputs.
type Input = Vec<Vec<f32>>;

#[derive(Default)]
struct Listed {
    floors: Option<Vec<f32>>,
    fault: &'static str,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn loss(truth: usize, y: usize) -> f32 {
    truth.abs_diff(y) as f32 / 2.0
}

fn argmax(value: impl Fn(usize) -> f32) -> Result<usize> {
    Ok(stats::argmax(&(0..OUTPUTS).map(value).collect::<Vec<_>>()))
}

impl Structure for Listed {
    type Input = Input;
    type Output = usize;

    fn dim(&self) -> usize {
        D
    }

    fn features(&self, x: &Input, y: &usize, psi: &mut Psi) -> Result<()> {
        match self.fault {
            "long" => psi.add_slice(1, &x[*y]),
            "nan" => psi.add(0, f32::NAN),
            // Both ways of writing must agree.
            _ if y.is_multiple_of(2) => psi.add_slice(0, &x[*y]),
            _ => x[*y].iter().enumerate().for_each(|(j, &value)| psi.add(j, value)),
        }
        Ok(())
    }

    fn loss(&self, truth: &usize, y: &usize) -> Result<f64> {
        Ok(f64::from(loss(*truth, *y)) * if self.fault == "negative" { -1.0 } else { 1.0 }
            + f64::from(self.fault == "never zero"))
    }

    fn best(&self, x: &Input, w: &[f32]) -> Result<usize> {
        argmax(|y| dot(&x[y], w))
    }

    fn most_violated(&self, x: &Input, truth: &usize, w: &[f32]) -> Result<usize> {
        argmax(|y| loss(*truth, y) + dot(&x[y], w))
    }

    fn most_violated_slack(&self, x: &Input, truth: &usize, w: &[f32]) -> Result<usize> {
        argmax(|y| loss(*truth, y) * (1.0 + dot(&x[y], w) - dot(&x[*truth], w)))
    }

    fn lower_bounds(&self) -> Option<Vec<f32>> {
        self.floors.clone()
    }
}

fn orbits(count: usize, copies: usize, seed: u64) -> Vec<Vec<(Input, usize)>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut sample = |_| {
        let x: Input = (0..OUTPUTS).map(|_| (0..D).map(|_| normal(&mut rng)).collect()).collect();
        let truth = argmax(|y| x[y][0] - x[y][1] + x[y][2] * x[y][3]).unwrap();
        (x, truth)
    };
    (0..count).map(|_| (0..copies).map(&mut sample).collect()).collect()
}

fn optimum(orbits: &[Vec<(Input, usize)>], c: f64, slack_rescaling: bool, floors: &[f32]) -> f64 {
    let mut program = Program::default();
    (0..D).for_each(|_| _ = program.variable(1.0, 0.0));
    floors
        .iter()
        .enumerate()
        .filter(|(_, floor)| floor.is_finite())
        .for_each(|(j, &floor)| program.at_least([(j, 1.0)], floor.into()));
    for orbit in orbits {
        let slack = program.variable(0.0, c);
        for ((x, truth), y) in orbit.iter().flat_map(|pair| (0..OUTPUTS).map(move |y| (pair, y))) {
            let scale = if slack_rescaling { loss(*truth, y) } else { 1.0 };
            program.at_least(
                (0..D).map(|j| (j, f64::from(scale * (x[*truth][j] - x[y][j])))).chain([(slack, 1.0)]),
                loss(*truth, y).into(),
            );
        }
    }
    program.minimum().unwrap().0
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn the_objective_is_the_qps_and_the_gap_is_true(seed: u64, slack: bool, bounded: bool, copies in 1..3usize, c in 0.02..3.0f64) {
        let floors: Vec<f32> = (0..D * usize::from(bounded)).map(|j| [f32::NEG_INFINITY, 0.1, 0.0][j % 3]).collect();
        let samples = orbits(20, copies, seed);
        let mut params = StructuredParams::default();
        params.c = c;
        params.tolerance = 1e-3;
        params.rescaling = if slack { Rescaling::Slack } else { Rescaling::Margin };
        let model = params
            .fit_equivariant(
                &Listed { floors: bounded.then(|| floors.clone()), fault: "" },
                &samples,
                Monitor::default(),
            )
            .unwrap();
        let report = model.report();
        let best = optimum(&samples, c, slack, &floors);
        prop_assert!(report.converged && report.objective >= best * (1.0 - 1e-5), "{report:?} against {best}");
        prop_assert!(
            report.objective * (1.0 - report.gap.unwrap()) <= best * (1.0 + 1e-5),
            "{report:?} against {best}"
        );
        prop_assert!(model.weights().iter().zip(&floors).all(|(w, floor)| w >= floor));
    }
}

struct Plain(Vec<Vec<(Input, usize)>>);

impl Oracle for Plain {
    fn samples(&self) -> usize {
        self.0.len()
    }

    fn dim(&self) -> usize {
        D
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let (x, truth) = &self.0[i][0];
        let y = Listed::default().most_violated(x, truth, w)?;
        (0..D).for_each(|j| psi.add(j, x[*truth][j] - x[y][j]));
        Ok(loss(*truth, y).into())
    }
}

#[test]
fn grouping_samples_merging_constraints_and_warm_starts_keep_the_optimum() {
    let oracle = Plain(orbits(40, 1, 3));
    let runs = Grouped::new(&oracle, 2, 0);
    let mut solver = Solver::new(&runs, 0);
    let effort = Effort { room: 2, ..Effort::new(8, 2e-3, 5000) };
    for c in [0.05, 0.2, 0.02] {
        let found = solver.solve(|_| c, effort, Stage::training("a test"), Monitor::default()).unwrap();
        let best = optimum(&oracle.0, c, false, &[]);
        assert!(
            (found.report.objective / best - 1.001).abs() < 0.0011 && found.constraints <= 16,
            "{:?} against {best}",
            found.report
        );
    }
}

#[test]
fn threads_do_not_change_the_weights() {
    let samples = orbits(200, 1, 1).concat();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| StructuredParams::default().fit(&Listed::default(), &samples, Monitor::default()).unwrap())
    });
    assert_eq!(one.weights(), three.weights());
}

#[test]
fn a_broken_oracle_is_named() {
    for (fault, words) in
        [("long", "Ψ has 12 entries"), ("nan", "not finite"), ("negative", "not negative"), ("never zero", "must be 0")]
    {
        for copies in [1, 2] {
            let error = StructuredParams::default().fit_equivariant(
                &Listed { floors: None, fault },
                &orbits(5, copies, 0),
                Monitor::default(),
            );
            assert!(
                error
                    .as_ref()
                    .is_err_and(|error| error.to_string().contains(words) && error.to_string().contains("sample")),
                "{error:?}"
            );
        }
    }
}

#[test]
fn the_ranker_solves_the_qp_over_listed_pairs() {
    let rows = blobs(1, 45, 4, 0.0, 2).0;
    let mut rng = fastrand::Rng::with_seed(0);
    let grades: Vec<f64> = rows.iter().map(|x| f64::from(x[0] + x[1] + normal(&mut rng)).round()).collect();
    let queries: Vec<u64> = (0..45).map(|i| i % 7 / 2).collect();
    let pairs: Vec<[usize; 2]> = (0..45 * 45)
        .map(|at| [at / 45, at % 45])
        .filter(|&[i, j]| queries[i] == queries[j] && grades[i] > grades[j])
        .collect();
    let graded = Preferences::graded(&grades, &queries).unwrap();
    for (preferences, normalise, groups, sparse) in [
        (&graded, false, 4, false),
        (&graded, true, 4, true),
        (&Preferences::pairs(&pairs).unwrap(), false, pairs.len(), false),
    ] {
        let mut program = Program::default();
        (0..4).for_each(|_| _ = program.variable(1.0, 0.0));
        for &[i, j] in &pairs {
            let own = if normalise { pairs.iter().filter(|pair| queries[pair[0]] == queries[i]).count() } else { 1 };
            program.softly(
                (0..4).map(|k| (k, f64::from(rows[i][k] - rows[j][k]))),
                1.0,
                0.0,
                5.0 / (groups * own) as f64,
            );
        }
        let mut params = RankerParams::default();
        params.method = Some(Method::Svm);
        params.c = Some(5.0);
        params.normalise = normalise;
        params.scale = Scale::None;
        params.tolerance = 1e-5;
        let ranker = params.fit(&matrix(&rows, sparse), preferences, Monitor::default()).unwrap();
        let (best, w) = program.minimum().unwrap();
        assert!((ranker.report().objective / best - 1.0).abs() < 1e-4, "{:?} against {best}", ranker.report());
        let score =
            ranker.predict(&Matrix::dense(vec![1.0, 0.0, 0.0, 0.0], 4).unwrap(), Monitor::default()).unwrap()[0];
        assert!((f64::from(score) - w[0]).abs() < 0.02);
    }
}

#[test]
fn a_cone_ranks_by_nearness_which_no_line_can() {
    let rows = blobs(1, 300, 3, 0.0, 1).0;
    let grades: Vec<f64> = rows.iter().map(|x| -f64::from(dot(x, x))).collect();
    let rows = matrix(&rows, false);
    let preferences = Preferences::graded(&grades, &[0; 300]).unwrap();
    let swapped = |method| {
        let mut params = RankerParams::default();
        params.method = method;
        let scores =
            params.fit(&rows, &preferences, Monitor::default()).unwrap().predict(&rows, Monitor::default()).unwrap();
        preferences.evaluate(&scores).unwrap().swapped_share.unwrap()
    };
    assert!(swapped(Some(Method::Svm)) > 0.4 && swapped(None) < 0.1 && swapped(Some(Method::Cone)) < 0.1);
}

#[test]
fn a_costly_mistake_becomes_rare_under_every_lift() {
    let (rows, labels) = blobs(3, 80, 3, 1.2, 5);
    for method in [Method::Svm, Method::Epcc, Method::Pcc, Method::Ellipsoid, Method::Additive, Method::Cone] {
        let [plain, careful] = [1.0, 8.0].map(|cost| {
            let mut params = ClassifierParams::default();
            let mut costs = Costs::default();
            let rows = matrix(&rows, false);
            costs.set(&labels.classes()[0], &labels.classes()[1], cost).set(
                &labels.classes()[0],
                &labels.classes()[2],
                cost,
            );
            params.method = Some(method);
            params.costs = Some(costs);
            params.accept = None;
            params.c = Some(0.5);
            let model = params.fit(&rows, &labels, None, Monitor::default()).unwrap();
            model.predict(&rows, Monitor::default()).unwrap().evaluate(&labels).unwrap()
        });
        assert!(
            plain.accuracy > Some(0.6) && careful.confusion[0][0] > plain.confusion[0][0] + 5,
            "{method}: {plain:?} {careful:?}"
        );
    }
}

#[test]
fn copies_that_share_a_slack_teach_invariance_with_fewer_constraints() {
    // The class is in column 0. Column 1 gives it away too, but only until the transformation negates it.
    let mut rng = fastrand::Rng::with_seed(0);
    let mut params = ClassifierParams::default();
    let mut orbit = |i: usize| {
        let a = (i % 2) as f32 + 0.3 * normal(&mut rng);
        let b = (i % 2) as f32 * 6.0 - 3.0;
        [a, b, a, -b, a, b / 2.0, a, -b / 2.0]
    };
    let all = Matrix::dense((0..200).flat_map(&mut orbit).collect::<Vec<_>>(), 2).unwrap();
    let [each, every]: [Labels; 2] =
        [1, 4].map(|copies| (0..200 * copies).map(|i| ["a", "b"][i / copies % 2]).collect());
    params.method = Some(Method::Svm);
    params.costs = Some(Costs::default());
    params.accept = None;
    params.c = Some(1.0);
    params.scale = Scale::None;
    let orbits = Orbits::new(all.clone(), 4).unwrap();
    let upright = polycone_learn::rows::Subset::new(&all, (0..800).step_by(4).collect::<Vec<_>>());
    let [plain, augmented, equivariant] =
        [(&upright as &dyn Rows, &each), (&all, &every), (&orbits, &each)].map(|(rows, labels)| {
            let model = params.fit(rows, labels, None, Monitor::default()).unwrap();
            (
                model.predict(&all, Monitor::default()).unwrap().evaluate(&every).unwrap().accuracy.unwrap(),
                model.constraints().unwrap(),
            )
        });
    assert!(
        plain.0 < 0.6 && equivariant.0 > augmented.0 - 0.02 && equivariant.1 < augmented.1,
        "{plain:?} {augmented:?} {equivariant:?}"
    );
}

#[test]
fn a_chain_uses_its_neighbours() {
    // Tags go round in order, and each row alone says little.
    let mut rng = fastrand::Rng::with_seed(0);
    let lengths = [12; 60];
    let tags: Vec<usize> = (0..720).map(|i| (i + i / 12) % 3).collect();
    let rows: Vec<Vec<f32>> =
        tags.iter().map(|&tag| (0..3).map(|j| f32::from(j == tag) + normal(&mut rng)).collect()).collect();
    let rows = matrix(&rows, true);
    let labels: Labels = tags.iter().map(usize::to_string).collect();
    for method in [None, Some(Method::Cone), Some(Method::Epcc)] {
        let mut params = TaggerParams::default();
        params.method = method;
        let found = params
            .fit(&rows, &labels, &lengths, Monitor::default())
            .unwrap()
            .predict(&rows, &lengths, Monitor::default())
            .unwrap();
        assert!(found.iter().zip(&tags).filter(|(a, b)| a == b).count() > 660, "{method:?}");
    }
    assert!(TaggerParams::default().fit(&rows, &labels, &[700], Monitor::default()).is_err());
}
