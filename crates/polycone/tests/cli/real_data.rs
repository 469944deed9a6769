//! Floors on accuracy with real data. `POLYCONE_DATA` names the folder that holds `vectors/` and `images/`.

use crate::support::{Folder, Outcome, list, number};
use polycone::vision::Rect;
use std::io::Write;

fn real_data() -> Option<Folder> {
    let found = std::env::var_os("POLYCONE_DATA").is_some_and(|folder| !folder.is_empty());
    if !found {
        // Written past the test harness, which would hide it.
        let _ = writeln!(std::io::stderr(), "skipped: a test on real data, because POLYCONE_DATA is not set");
    }
    found.then(Folder::new)
}

#[test]
fn every_set_of_boxes_opens_as_it_lies() {
    let Some(folder) = real_data() else { return };
    let sets = [
        ("bccd", 72, 945),
        ("caltech-web-faces", 192, 261),
        ("dlib-faces", 5, 25),
        ("fddb", 815, 1553),
        ("inria-person-subset", 51, 59),
        ("microcontrollers", 7, 7),
        ("penn-fudan", 74, 160),
        ("raccoon", 40, 44),
        ("raccoon --format tf-csv", 40, 44),
        ("road-signs", 50, 52),
        ("road-signs --format coco", 50, 52),
        ("uiuc-cars", 170, 200),
    ];
    for (set, photos, boxes) in sets {
        let found = folder.run(&format!("inspect $DATA/images/{set} --split test --json")).json_lines();
        assert_eq!(
            (found.len(), found.iter().map(|photo| list(&photo["boxes"]).len()).sum()),
            (photos, boxes),
            "{set}"
        );
    }
}

#[test]
fn templates_meet_their_floors() {
    let Some(folder) = real_data() else { return };
    for (set, floor) in [("dlib-faces", 0.97), ("raccoon", 0.66), ("penn-fudan", 0.88), ("uiuc-cars", 0.98)] {
        folder.run(&format!("train detector $DATA/images/{set} --split train --search templates -o m")).ok();
        let ap = number(&folder.run(&format!("eval m $DATA/images/{set} --split test --json")).json()["mean_ap"]);
        assert!(ap >= floor, "{set}: {ap}");
    }
}

/// In each band of scores, the right boxes are as many as the scores promise, within three deviations and one box.
fn assert_scores_are_log_odds(folder: &Folder, data: &str) {
    let rect = |found: &serde_json::Value| Rect::from([0, 1, 2, 3].map(|k| number(&found["box"][k])));
    let labelled = folder.run(&format!("inspect {data} --split test --json")).json_lines();
    let found = folder.run(&format!("detect m --dataset {data} --split test --all --json")).json_lines();
    let mut outcomes = Vec::new();
    for (labelled, found) in labelled.iter().zip(&found) {
        let mut objects = Vec::from_iter(list(&labelled["boxes"]).iter().map(rect));
        for found in list(&found["boxes"]) {
            let object = objects.iter().position(|object| object.iou(rect(found)) >= 0.5);
            outcomes.push((number(&found["score"]), object.map(|position| objects.remove(position)).is_some()));
        }
    }
    for band in [-3.0..-1.0, -1.0..3.0, 3.0..f64::INFINITY] {
        let own = Vec::from_iter(outcomes.iter().filter(|(score, _)| band.contains(score)));
        let chances = own.iter().map(|(score, _)| 1.0 / (1.0 + (-score).exp()));
        let promised: f64 = chances.clone().sum();
        let deviation = chances.map(|chance| chance * (1.0 - chance)).sum::<f64>().sqrt();
        let right = own.iter().filter(|(_, is_right)| *is_right).count() as f64;
        assert!(
            own.len() >= 5 && (right - promised).abs() <= 3.0 * deviation + 1.0,
            "{band:?}: {right} of {}, for {promised}",
            own.len()
        );
    }
}

#[test]
fn the_default_detector_takes_the_network_for_kangaroos_and_meets_its_floors() {
    let Some(folder) = real_data() else { return };
    let trained = folder.run("train detector $DATA/images/kangaroo --split train -o m --json");
    assert_eq!(trained.says(0, &["chose the network", "of the whole run"]).json()["search"], "one-pass");
    let figures = folder.run("eval m $DATA/images/kangaroo --split test --protocol coco --json").json();
    assert!(number(&figures["AP50"]) >= 0.84 && number(&figures["AP"]) >= 0.52, "{figures}");

    let strangers = |flags: &str| {
        let folder = folder.run(&format!("eval m $DATA/images/caltech101/test/Leopards {flags} --json"));
        number(&folder.json()["empty_scenes"]["false_alarms"])
    };
    let [closed, open] = ["", "--accept 1"].map(strangers);
    assert!(open >= 20.0 && closed <= 0.5 * open, "{closed} and {open}");
    assert_scores_are_log_odds(&folder, "$DATA/images/kangaroo");

    // The model has all that it needs.
    folder.write_image("blank.png", &crate::support::scene([64, 48], &[], 0));
    folder.run("detect m blank.png").ok();
}

#[test]
fn the_default_classifier_meets_its_floors_on_letter() {
    let Some(folder) = real_data() else { return };
    let all = std::fs::read_to_string(std::env::var("POLYCONE_DATA").unwrap() + "/vectors/letter/letter.csv").unwrap();
    let lines: Vec<&str> = all.split_inclusive('\n').collect();
    folder.write("train.csv", lines[..16_001].concat());
    folder.write("test.csv", lines[0].to_string() + &lines[16_001..].concat());
    let measure = |flags: &str| {
        folder.run(&format!("train classifier train.csv -o m {flags}")).ok();
        folder.run("eval m test.csv --json").json()
    };
    assert!(number(&measure("")["accuracy"]) >= 0.97);
    assert!(number(&measure("--method epcc")["accuracy"]) >= 0.76);
    let open = measure("--classes A,B,C,D,E,F,G,H,I,J,K,L,M");
    assert!(
        (0.93..=0.975).contains(&number(&open["known_accepted"])) && number(&open["unknown_accepted"]) < 0.6,
        "{open}"
    );
}

#[test]
fn one_photo_of_a_texture_places_a_threshold_that_finds_cracks() {
    let Some(folder) = real_data() else { return };
    let data = std::path::PathBuf::from(std::env::var_os("POLYCONE_DATA").unwrap());
    folder.write("good/one.jpg", std::fs::read(data.join("defects/kolektor/train/good/kos01_Part0.jpg")).unwrap());
    Outcome::of(&mut folder.command_with_networks("train defects good -o m")).says(0, &["1 good photo is too few"]);
    let measures = folder.run("eval m $DATA/defects/kolektor --json").json();
    assert!(number(&measures["missed"]) < 0.5 && number(&measures["false_alarms"]) < 0.5, "{measures}");
}

#[test]
fn cracks_are_found_from_good_photos_alone() {
    let Some(folder) = real_data() else { return };
    let summary = folder.run("train defects $DATA/defects/kolektor -o m --json").json();
    assert_eq!(summary["uses_position"], false);
    let measures = folder.run("eval m $DATA/defects/kolektor --json").json();
    assert!(number(&measures["auroc"]) > 0.88 && number(&measures["false_alarms"]) <= 0.15, "{measures}");
    assert!(number(&measures["pixel_auroc"]) > 0.95, "{measures}");
}
