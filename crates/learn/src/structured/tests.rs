//! The oracles, against trying every output.

use super::chain::{Chain, links, viterbi};
use super::cut::Psi;
use super::emissions::Emissions;
use super::multiclass::Multiclass;
use super::solver::Oracle;
use crate::costs::Rescaling;
use crate::methods::{ClassifierParams, Data, Method, score_rows};
use crate::{Matrix, Monitor, Rows};
use fastrand::Rng;

fn around_zero(count: usize, rng: &mut Rng) -> Vec<f32> {
    (0..count).map(|_| rng.f32() - 0.5).collect()
}

fn random_rows(count: usize, rng: &mut Rng) -> Matrix<'static> {
    Matrix::dense(Vec::from_iter((0..count * 4).map(|_| rng.f32())), 4).unwrap()
}

fn three_classes<'a>(rows: &'a dyn Rows, ids: &'a [usize], method: Method) -> Emissions<'a> {
    let data = Data { rows, ids, weights: &[1.0; 6][..ids.len()], classes: &[0, 1, 2], costs: None };
    let params = ClassifierParams { method: Some(method), ..Default::default() };
    Emissions::new(data, &params, Monitor::default()).unwrap()
}

/// By how much `w` violates the constraint that the oracle gives for `sample`.
fn violation(oracle: &dyn Oracle, sample: usize, w: &[f32]) -> f64 {
    let mut psi = Psi::new(oracle.dim());
    let loss = oracle.cut(sample, w, &mut psi).unwrap();
    loss - psi.compact().dot(w)
}

fn value(scores: &[f32], links: &[f32], k: usize, tags: &[usize]) -> f32 {
    let emitted: f32 = tags.iter().enumerate().map(|(t, tag)| scores[t * k + tag]).sum();
    let start = links[k * k + tags[0]];
    let end = links[(k + 1) * k + tags[tags.len() - 1]];
    let between: f32 = tags.windows(2).map(|pair| links[pair[0] * k + pair[1]]).sum();
    emitted + start + end + between
}

fn every_tagging(k: usize, n: usize) -> impl Iterator<Item = Vec<usize>> {
    (0..k.pow(n as u32)).map(move |code| (0..n).map(|t| code / k.pow(t as u32) % k).collect())
}

#[test]
fn viterbi_equals_brute_force() {
    let mut rng = Rng::with_seed(1);
    for (k, n) in [(1, 3), (2, 1), (3, 6), (17, 3), (33, 2)] {
        let scores = around_zero(n * k, &mut rng);
        let links = around_zero(links(k), &mut rng);
        let best = every_tagging(k, n).map(|tags| value(&scores, &links, k, &tags)).fold(f32::MIN, f32::max);
        assert!((value(&scores, &links, k, &viterbi(&scores, &links, k)) - best).abs() < 1e-5);
    }
}

#[test]
fn a_chains_cut_is_the_most_violated_under_every_lift_dense_or_sparse() {
    let mut rng = Rng::with_seed(2);
    let truth = [0, 2, 1, 1, 0];
    let whole = 0..truth.len();
    let dense = random_rows(truth.len(), &mut rng);
    let sparse = Matrix::sparse((0..=5).collect(), vec![3, 7, 3, 30, 7], vec![1.0, 2.0, 0.5, 1.0, 0.7], 40).unwrap();
    for rows in [&dense, &sparse] {
        for method in Method::joint() {
            let emissions = three_classes(rows, &truth, method);
            let chain = Chain::new(&emissions, std::slice::from_ref(&whole));
            let w = around_zero(chain.dim(), &mut rng);
            let scores = score_rows(&emissions.scorers(&w), rows, &[], Monitor::default()).unwrap();
            let value = |tags: &[usize]| value(&scores, &w[emissions.prior().len()..], 3, tags);
            let mistakes = |tags: &[usize]| tags.iter().zip(&truth).filter(|(tag, right)| tag != right).count() as f32;
            let with_loss = every_tagging(3, truth.len()).map(|tags| value(&tags) + mistakes(&tags));
            let expected = with_loss.fold(f32::MIN, f32::max) - value(&truth);
            let found = violation(&chain, 0, &w);
            assert!((found - f64::from(expected)).abs() < 1e-2, "{method}: {found} against {expected}");
        }
    }
}

#[test]
fn a_multiclass_cut_is_the_worst_over_every_copy_and_answer() {
    let mut rng = Rng::with_seed(0);
    let rows = random_rows(6, &mut rng);
    let emissions = three_classes(&rows, &[0, 0, 1, 1, 2, 2], Method::Cone);
    let costs = [0.0, 2.0, 0.5, 1.0, 0.0, 3.0, 4.0, 1.0, 0.0];
    // Each sample is of the class with its own number, and has two copies.
    for sample in 0..3 {
        for rescaling in [Rescaling::Margin, Rescaling::Slack] {
            let oracle = Multiclass { emissions: &emissions, costs: &costs, samples: 3, copies: 2, rescaling };
            let w = around_zero(oracle.dim(), &mut rng);
            let scores = score_rows(&emissions.scorers(&w), &rows, &[], Monitor::default()).unwrap();
            let mut expected = 0.0f32;
            for copy in scores.chunks(3).skip(2 * sample).take(2) {
                for (score, cost) in copy.iter().zip(&costs[3 * sample..]) {
                    let lead = score - copy[sample];
                    let violation = if rescaling == Rescaling::Margin { cost + lead } else { cost * (1.0 + lead) };
                    expected = expected.max(violation);
                }
            }
            assert!((violation(&oracle, sample, &w) - f64::from(expected)).abs() < 1e-2);
        }
    }
}
