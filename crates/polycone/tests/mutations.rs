//! No reader panics on damaged copies of good files.
#![cfg(feature = "images")]

mod exercise;

use polycone::io::Model;
use polycone_learn::classifier::{ClassifierParams, Method};
use polycone_learn::{Matrix, Monitor};
use std::ops::Range;
use std::path::Path;

const CHANGED_COPIES: usize = 40;

fn samples(folder: &str, keep: impl Fn(&Path) -> bool) -> Vec<Vec<u8>> {
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases").join(folder))
        .min_depth(2)
        .sort_by_file_name();
    let found: Vec<_> = files
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file() && keep(path))
        .map(|path| std::fs::read(path).unwrap())
        .collect();
    assert!(!found.is_empty());
    found
}

/// Calls `reader` with `rounds` damaged copies of each sample. Digits are favoured, since they change sizes and counts.
fn mutate(samples: Vec<Vec<u8>>, rounds: usize, reader: impl Fn(&[u8])) {
    let mut rng = fastrand::Rng::with_seed(1);
    for sample in samples.iter().flat_map(|sample| std::iter::repeat_n(sample, rounds)) {
        let mut bytes = sample.clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..=bytes.len().min(3000));
            let rest = bytes.len() - at;
            match rng.u8(..8) {
                0 => bytes.truncate(at),
                1 => drop(bytes.drain(at..at + rng.usize(..=rest.min(9)))),
                2 => drop(bytes.splice(
                    at..at,
                    rng.choice(["é", "\n", ",", "\"", "-", "1e308", "99999999999", ":"]).unwrap().bytes(),
                )),
                3 if rest > 0 => bytes[at] = rng.u8(..),
                _ => {
                    _ = bytes[at..]
                        .iter_mut()
                        .find(|byte| byte.is_ascii_digit())
                        .map(|digit| *digit = rng.u8(b'0'..=b'9'))
                }
            }
        }
        reader(&bytes);
    }
}

#[test]
fn tables() {
    mutate(samples("vectors", |_| true), 100, exercise::table);
}

#[test]
fn annotations_and_results() {
    let folder = exercise::scratch();
    mutate(samples("annotations", |path| !polycone_io::images::is_image(path)), 25, |bytes| {
        exercise::boxes(bytes, folder.path())
    });
}

#[test]
fn images() {
    mutate(samples("images", |_| true), 30, |bytes| _ = polycone_io::images::decode(bytes, "input"));
    let tiffs = samples(".", |path| path.extension().is_some_and(|extension| extension == "tif"));
    mutate(tiffs, 300, |bytes| _ = polycone_io::images::decode(bytes, "input"));
}

#[test]
fn models() {
    let rows = Matrix::dense((0..120).map(|k| (k * k % 17) as f32).collect::<Vec<_>>(), 3).unwrap();
    let trained = |name: &&str| {
        let mut params = ClassifierParams::default();
        params.method = Some(name.parse().unwrap());
        let model =
            Model::from(params.fit(&rows, &["a", "b"].repeat(20).iter().collect(), None, Monitor::default()).unwrap());
        let bytes = model.to_bytes().unwrap();
        assert!(Model::from_bytes(&bytes, "model").unwrap().to_bytes().unwrap() == bytes);
        bytes
    };
    let mut models: Vec<Vec<u8>> = Method::NAMES.iter().map(trained).collect();
    models.extend(samples("vectors", |path| path.ends_with("given.model")));
    models.push(std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/face.polycone")).unwrap());
    mutate(models, 300, |bytes| _ = exercise::model(bytes));
}

/// The header of the safetensors file that starts at this byte.
fn header(bytes: &[u8], start: usize) -> Range<usize> {
    start + 8..start + 8 + u64::from_le_bytes(bytes[start..][..8].try_into().unwrap()) as usize
}

fn saved_model(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/models/{name}.polycone"))).unwrap()
}

/// Uses copies of a model in which one number in a `header` starts with another digit. Gives how many ran a network.
fn change_numbers(bytes: &[u8], header: Range<usize>) -> usize {
    let mut rng = fastrand::Rng::with_seed(0);
    let digits = Vec::from_iter(header.filter(|&at| bytes[at].is_ascii_digit() && !bytes[at - 1].is_ascii_digit()));
    let runs_network = |_: &usize| {
        let mut changed = bytes.to_vec();
        changed[digits[rng.usize(..digits.len())]] = rng.u8(b'0'..=b'9');
        exercise::model(&changed)
    };
    (0..CHANGED_COPIES).filter(runs_network).count()
}

#[test]
fn changed_numbers_in_every_kind_of_saved_model_cause_no_panic() {
    for name in ["cone", "discriminant", "halves", "costs", "ranker", "tagger", "localizer", "pose"] {
        let bytes = saved_model(name);
        change_numbers(&bytes, header(&bytes, 0));
    }
    for name in ["int8-one-pass", "int8-defects"] {
        let bytes = saved_model(name);
        assert!((1..CHANGED_COPIES).contains(&change_numbers(&bytes, header(&bytes, 0))), "{name}");
    }
}

#[test]
fn a_damaged_network_inside_a_model_causes_no_panic() {
    let mut rng = fastrand::Rng::with_seed(0);
    for name in ["int8-one-pass", "int8-defects"] {
        let mut bytes = saved_model(name);
        assert!(exercise::model(&bytes));
        let after_own_header = header(&bytes, 0).end;
        let is_start = |&at: &usize| bytes[at + 4..].starts_with(b"\0\0\0\0{\"");
        let network = header(&bytes, (after_own_header..).find(is_start).unwrap());
        assert!(change_numbers(&bytes, network.clone()) < CHANGED_COPIES, "{name}");

        // Weights of any value, until one makes the network's output infinite.
        let mut damage = || {
            for _ in 0..20 {
                let at = rng.usize(network.end..bytes.len());
                bytes[at] = rng.u8(..);
            }
            exercise::model(&bytes)
        };
        assert!((0..200).any(|_| !damage()), "{name}");
    }
}
