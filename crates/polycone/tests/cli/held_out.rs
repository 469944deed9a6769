//! Training on photos that are copies of each other, label only some classes, or lack label files.

use crate::support::{Folder, cases, list, number, scene};
use polycone::vision::{Image, Rect};

const SIZE: [usize; 2] = [260, 130];
/// Templates, and one pass of a tiny network.
const ENGINES: [&str; 2] = ["--features hog", "--features net.onnx --effort fast"];

fn with_network() -> Folder {
    let folder = Folder::new();
    folder.write("net.onnx", std::fs::read(cases().join("../models/network.onnx")).unwrap());
    folder
}

/// Writes a YOLO set of scenes with one object of each `shown` class, of which the `labelled` have boxes. Without any,
/// the photos get no label file.
fn write_set(folder: &Folder, name: &str, seeds: std::ops::Range<u64>, shown: &[&str], labelled: &[&str]) {
    for seed in seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut place = |slot: usize| [slot as i32 * 100 + rng.i32(5..30), rng.i32(5..50), rng.i32(44..66)];
        let boxes = Vec::from_iter((0..shown.len()).map(|k| (shown[k], place((k + seed as usize) % 2))));
        folder.write_image(&format!("{name}/{seed}.png"), &scene(SIZE, &boxes, seed));
        let row = |&(label, [x, y, side]): &(&str, [i32; 3])| {
            let class = labelled.iter().position(|own| *own == label)?;
            let [x, y, side] = [x, y, side].map(f64::from);
            let [width, height] = SIZE.map(|side| side as f64);
            let [middle_x, middle_y] = [(x + side / 2.0) / width, (y + side / 2.0) / height];
            Some(format!("{class} {middle_x} {middle_y} {} {}\n", side / width, side / height))
        };
        if !labelled.is_empty() {
            folder.write(&format!("{name}/{seed}.txt"), boxes.iter().filter_map(row).collect::<String>());
            folder.write(&format!("{name}/classes.txt"), labelled.join("\n"));
        }
    }
}

/// Over all classes, at a score of 0.
#[track_caller]
fn assert_finds_nearly_all(folder: &Folder, objects: f64) {
    let measures = folder.run("eval m test --json").json();
    let total =
        |key: &str| list(&measures["classes"]).iter().map(|class| number(&class["at_threshold"][key])).sum::<f64>();
    assert!(total("hits") >= objects - 1.0 && total("false_alarms") <= 1.0, "{measures}");
}

#[test]
fn a_class_that_one_set_does_not_label_is_no_background_there() {
    let folder = with_network();
    write_set(&folder, "rings", 0..8, &["ring", "left"], &["ring"]);
    write_set(&folder, "wedges", 8..16, &["ring", "left"], &["left"]);
    write_set(&folder, "test", 100..106, &["ring", "left"], &["ring", "left"]);
    for engine in ENGINES {
        let summary = folder.run(&format!("train detector rings wedges {engine} -o m --json")).json();
        assert!(list(&summary["classes"]).iter().all(|class| number(&class["held_out_ap"]) > 0.85), "{summary}");
        assert_finds_nearly_all(&folder, 12.0);
    }
}

#[test]
fn photos_without_a_label_file_are_background_only_if_they_are_empty() {
    let folder = with_network();
    write_set(&folder, "test", 100..106, &["ring"], &["ring"]);
    for (name, shown, verdict) in
        [("unlabelled", "ring", "seem to be unlabelled"), ("empty", "left", "seem to be empty")]
    {
        write_set(&folder, name, 0..8, &["ring"], &["ring"]);
        write_set(&folder, name, 8..24, &[shown], &[]);
        folder.run(&format!("train detector {name} --features hog -o m")).says(0, &["the 16 photos", verdict]);
        assert_finds_nearly_all(&folder, 6.0);
        folder.run(&format!("train detector {name} --features hog --labelled-only -o without")).ok();
        assert_eq!(folder.read("m") == folder.read("without"), name == "unlabelled");
    }
}

/// Blocks of noise, from which nothing can be learned.
fn noise(seed: u64) -> Image {
    let mut rng = fastrand::Rng::with_seed(seed);
    Image::new(24, 24, 3, &Vec::from_iter((0..24 * 24 * 3).map(|_| rng.u8(..)))).unwrap().resized([96, 96])
}

/// The photo, and two near copies: one saved as JPEG, and one moved by a pixel.
fn write_with_copies(folder: &Folder, stem: &str, image: &Image) {
    folder.write_image(&format!("{stem}.png"), image);
    folder.write_image(&format!("{stem}-saved.jpg"), image);
    folder.write_image(&format!("{stem}-moved.png"), &image.region(Rect::from([1.0, 0.0, 96.0, 96.0]), image.size()));
}

#[test]
fn near_copies_do_not_lift_the_held_out_ap() {
    let folder = with_network();
    folder.write("set/classes.txt", "thing");
    let mut rng = fastrand::Rng::with_seed(0);
    for seed in 0..9 {
        write_with_copies(&folder, &format!("set/{seed}"), &noise(seed));
        let row = format!("0 {} {} 0.4 0.4", 0.2 + 0.6 * rng.f64(), 0.2 + 0.6 * rng.f64());
        ["", "-saved", "-moved"].iter().for_each(|copy| folder.write(&format!("set/{seed}{copy}.txt"), &row));
    }
    for engine in ENGINES {
        let summary = folder.run(&format!("train detector set {engine} -o m --json")).json();
        assert!(number(&summary["classes"][0]["held_out_ap"]) < 0.35, "{summary}");
    }
}

#[test]
fn near_copies_do_not_make_a_defect_model_reject_good_parts() {
    let folder = with_network();
    for seed in 0..20 {
        folder.write_image(&format!("good/monday/{seed}.png"), &noise(seed));
        write_with_copies(&folder, &format!("good/saved again/{seed}"), &noise(seed));
        folder.write_image(&format!("new/{seed}.png"), &noise(100 + seed));
    }
    folder.run("train defects good --features net.onnx --size 96 -o m").ok();
    let passed = folder.run("detect m new").ok().matches("\tgood\t").count();
    assert!(passed >= 16, "{passed} of 20");
}

#[test]
fn near_copies_do_not_lift_a_classifier_s_held_out_accuracy() {
    let folder = Folder::new();
    (0..24).for_each(|seed| write_with_copies(&folder, &format!("set/{}/{seed}", seed % 3), &noise(seed)));
    let summary = folder.run("train classifier set --features hog+colour --cv 4 -o m --json").json();
    let accuracies = [&summary["held_out_accuracy"], &summary["cross_validation"]["accuracy"]].map(number);
    assert!(accuracies.iter().all(|&accuracy| accuracy < 0.65), "{accuracies:?}");
}
