//! What a one-pass detector rejects, on drawn scenes and a tiny network with random weights.

use crate::support::{Folder, cases, list, number, scene, write_scenes};
use serde_json::Value;

/// A detector of rings, `m`, and a copy whose border rejects all of them, `strict`.
fn trained() -> Folder {
    let folder = Folder::new();
    folder.write("net.onnx", std::fs::read(cases().join("../models/network.onnx")).unwrap());
    write_scenes(&folder, "train", &["ring"], 12, 1);
    write_scenes(&folder, "test", &["ring"], 8, 100);
    let summary = folder.run("train detector train.xml --features net.onnx --effort fast -o m --json").json();
    assert!(summary["classes"][0]["has_border"] == true && summary["settings"]["accept"] == 0.985, "{summary}");
    assert_eq!(folder.run("adjust m --accept 0.01 -o strict --json").json()["settings"]["accept"], 0.01);
    folder
}

fn boxes(folder: &Folder, words: &str) -> Vec<Value> {
    let photos = folder.run(&format!("detect {words} --json")).json_lines();
    photos.iter().flat_map(|photo| list(&photo["boxes"]).to_vec()).collect()
}

#[test]
fn a_border_lowers_the_score_itself_and_what_it_rejects_can_be_shown() {
    let folder = trained();
    let accepted = boxes(&folder, "m test");
    assert!(accepted.len() >= 7 && boxes(&folder, "m test --unknown") == accepted);

    let kept = boxes(&folder, "strict test");
    let (unknown, known): (Vec<Value>, Vec<Value>) =
        boxes(&folder, "strict test --unknown").into_iter().partition(|found| found["label"].is_null());
    assert!(known == kept && unknown.len() >= 4 && kept.len() + unknown.len() == accepted.len(), "{unknown:?}");
    let all = boxes(&folder, "strict test --all");
    for found in &unknown {
        assert!(found["nearest"] == "ring" && number(&found["score"]) < 0.0);
        assert!(
            all.iter()
                .any(|own| own["label"] == "ring" && own["box"] == found["box"] && own["score"] == found["score"])
        );
    }
    let text = folder.run("detect strict test --unknown").out;
    assert!(text.contains("\tunknown\t-") && text.contains("\tnearest=ring\n"), "{text}");

    let hits = |words: &str| {
        folder.run(&format!("eval {words} test.xml --json")).json()["classes"][0]["at_threshold"]["hits"].clone()
    };
    assert_eq!(hits("strict --accept 1"), hits("m"));
    assert!(number(&hits("strict")) <= kept.len() as f64);
    folder.run("detect m test --unknown --all").says(2, &["--unknown"]);
    folder.run("adjust m --accept 1.5 -o x").says(2, &["at most 1"]);
}

#[test]
fn a_share_to_accept_needs_a_border() {
    let folder = Folder::new();
    write_scenes(&folder, "train", &["ring"], 4, 1);
    folder.run("train detector train.xml --accept 0.9 --features hog -o m").says(2, &["templates have no border"]);
    folder.run("train detector train.xml --accept 1 --features hog -o m").ok();
    folder.write("released", std::fs::read(cases().join("../models/one-pass.polycone")).unwrap());
    for model in ["m", "released"] {
        folder.run(&format!("adjust {model} --accept 0.9 -o x")).says(1, &[model, "no border"]);
    }
}

#[test]
fn false_alarms_are_counted_in_empty_scenes() {
    let folder = trained();
    // Two of these "empty" scenes hold rings, which are then false alarms.
    let rings = [("ring", [20, 30, 55]), ("ring", [95, 40, 50])];
    for (k, count) in [0, 2, 0, 1].into_iter().enumerate() {
        folder.write_image(&format!("empty/{k}.png"), &scene([160, 130], &rings[..count], k as u64));
    }
    let alone = folder.run("eval m empty --json");
    let scenes = alone.says(0, &["taken for empty scenes"]).json()["empty_scenes"].clone();
    let expected = serde_json::json!({"photos": 4, "false_alarms": 3, "false_alarms_per_photo": 0.75, "photos_with_false_alarms": 2});
    assert_eq!(scenes, expected);

    let mixed = folder.run("eval m test.xml --negatives empty --report r.html --json").json();
    assert!(mixed["photos"] == 12 && mixed["empty_scenes"] == expected, "{mixed}");
    assert!(String::from_utf8(folder.read("r.html")).unwrap().contains("0.75 false alarms a photo"));
    assert!(
        folder.run("eval m empty --protocol coco").out.contains("4 photos without objects: 0.75 false alarms a photo")
    );

    // A folder with labels that cannot be read is no folder of empty scenes.
    folder.write("empty/labels.dat", "ring 1 2 3 4");
    folder.run("eval m empty").says(1, &["no annotations were recognised"]);
}
