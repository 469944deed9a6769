//! The awkward inputs in `tests/cases`, each against its expected result.

use crate::support::{Folder, cases, close, list, number};
use polycone::io::{TableOptions, read_image};
use polycone::{Monitor, Rows};
use serde_json::{Value, json};

/// Each case of a kind: its name, a copy of its folder, and what is expected.
fn each(kind: &str, count: usize) -> Vec<(String, Folder, Value)> {
    let folders =
        std::fs::read_dir(cases().join(kind)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let case = |path: std::path::PathBuf| {
        let expected = serde_json::from_slice(&std::fs::read(path.with_extension("expected.json")).unwrap()).unwrap();
        (path.file_name().unwrap().to_string_lossy().into(), Folder::copy_of(&path), expected)
    };
    let all: Vec<_> = folders.map(case).collect();
    assert_eq!(all.len(), count);
    all
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn assert_refused(folder: &Folder, command: &str, expected: &Value) {
    folder.run(command).says(1, &[&format!("{}, line {}: ", text(&expected["file"]), expected["line"])]);
    assert!(!folder.path("m").exists());
}

#[test]
fn vectors() {
    for (name, folder, expected) in each("vectors", 14) {
        let files = |key: &str| {
            expected[key]
                .as_array()
                .map_or(text(&expected[key]), |pair| format!("{} --labels {}", text(&pair[0]), text(&pair[1])))
        };
        let train = |key: &str| format!("train classifier {} --closed-set -o m", files(key));
        if expected["result"] == "refused" {
            assert_refused(&folder, &train("input"), &expected);
            folder.run(&train("twin")).ok();
            continue;
        }
        let input = files("input");
        let mut options = TableOptions::default();
        options.labels = input.split(' ').nth(2).map(|file| folder.path(file));
        let table = options.read(folder.path(input.split(' ').next().unwrap()), Monitor::default()).unwrap();
        let rows: Vec<Vec<f32>> =
            (0..table.rows.len()).map(|i| table.rows.get(i).to_dense(table.rows.width())).collect();
        assert_eq!(rows, serde_json::from_value::<Vec<Vec<f32>>>(expected["rows"].clone()).unwrap(), "{name}");
        assert!((0..12).all(|i| table.labels.as_ref().unwrap().get(i) == text(&expected["labels"][i])), "{name}");
        if let Some(queries) = table.queries {
            assert_eq!(json!(queries.iter().map(u64::to_string).collect::<Vec<_>>()), expected["qids"]);
            continue;
        }
        let answers: String = list(&expected["probe_labels"]).iter().map(|label| text(label) + "\n").collect();
        let twin_probe = if expected["twin_probe"].is_null() { "probe" } else { "twin_probe" };
        for (data, probe) in [("input", "probe"), ("input", "also_probe"), ("twin", twin_probe)]
            .into_iter()
            .filter(|pair| !expected[pair.1].is_null())
        {
            folder.run(&train(data)).ok();
            assert_eq!(folder.run(&format!("predict m {}", files(probe))).ok(), answers, "{name}");
        }
        if !expected["model"].is_null() {
            assert_eq!(folder.run("predict given.model probe.svm").ok(), answers);
            let scores: Value = folder
                .run("predict given.model probe.svm --json")
                .json_lines()
                .iter()
                .map(|line| line["scores"]["7"].clone())
                .collect();
            assert!(close(&scores, &expected["model_scores_for_label_7"], 1e-6));
        }
    }
}

#[test]
fn annotations() {
    for (name, folder, expected) in each("annotations", 15) {
        let input = text(&expected["input"]);
        if expected["result"] == "refused" {
            assert_refused(&folder, &format!("train detector {input} -o m"), &expected);
            continue;
        }
        assert!(folder.run(&format!("inspect {input}")).ok().starts_with(&text(&expected["format"])), "{name}");
        // The data set's folder must give the same as the file or folder that the case names.
        for input in [&input[..], "."] {
            let photos = folder.run(&format!("inspect {input} --json")).json_lines();
            assert_eq!(photos.len(), list(&expected["images"]).len(), "{name}");
            for wanted in list(&expected["images"]) {
                let photo = photos
                    .iter()
                    .find(|photo| photo["file"] == wanted["file"])
                    .unwrap_or_else(|| panic!("{name}: {photos:?}"));
                assert_eq!(
                    (&photo["size"], list(&photo["boxes"]).len()),
                    (&wanted["size"], list(&wanted["boxes"]).len()),
                    "{name}"
                );
                for (found, wanted) in list(&photo["boxes"]).iter().zip(list(&wanted["boxes"])) {
                    let same = found["label"] == wanted["label"] && found["ignore"] == wanted["ignore"];
                    assert!(same && close(&found["box"], &wanted["box"], 0.01), "{name}: {found} against {wanted}");
                }
            }
        }
        for (split, count) in expected["splits"].as_object().into_iter().flatten() {
            assert_eq!(
                json!(folder.run(&format!("inspect {input} --split {split} --json")).json_lines().len()),
                *count
            );
        }
        check_scores(&name, &folder, &expected);
    }
}

fn check_scores(name: &str, folder: &Folder, expected: &Value) {
    let run = |results: &str, protocol: &str| {
        folder.run(&format!("score {} {results} --protocol {protocol} --json", text(&expected["input"])))
    };
    let score = |protocol: &str| run(&text(&expected["detections"]), protocol).json();
    let assert_near = |found: &Value, wanted: &Value| {
        assert!((number(found) - number(wanted)).abs() < 1e-6, "{name}: {found} against {wanted}")
    };
    match &name[..3] {
        "a10" => _ = folder.run("inspect notes").says(0, &["shape 4 is a point", "skipped"]),
        "a12" => {
            let curve = score("fddb");
            assert_eq!(list(&curve["discrete_roc"]).len(), 4);
            for (found, wanted) in list(&curve["discrete_roc"]).iter().zip(list(&expected["discrete_roc"])) {
                wanted.as_object().unwrap().iter().for_each(|(key, value)| assert_near(&found[key], value));
            }
        }
        "a14" => {
            assert_near(&score("voc")["mean_ap"], &expected["ap_all_point"]);
            assert_near(&score("voc07")["mean_ap"], &expected["ap_11_point"]);
        }
        "a15" => {
            let figures = score("coco");
            expected["scores"].as_object().unwrap().iter().for_each(|(key, value)| assert_near(&figures[key], value));
            assert_near(&run("results-empty.json", "coco").json()["AP"], &json!(0));
            run("results-unknown-image.json", "coco").says(1, &["results-unknown-image.json: entry 2", "99"]);
        }
        _ => {}
    }
}

#[test]
fn images() {
    for (name, folder, expected) in each("images", 7) {
        if expected["result"] == "refused" {
            folder.run("detect builtin:face half.jpg").says(1, &["half.jpg", "ends early"]);
            continue;
        }
        for (k, file) in list(&expected["input"]).iter().map(text).enumerate() {
            let image = read_image(folder.path(&file)).unwrap();
            if let Some(twin) = expected["twin_for"][&file].as_str() {
                assert_eq!(image, read_image(folder.path(twin)).unwrap());
            } else if expected["sizes"].is_array() {
                let line = folder.run(&format!("detect builtin:face {file} --all --json")).json();
                assert_eq!(line, json!({ "file": file, "size": expected["sizes"][k], "boxes": [] }));
            } else {
                assert_eq!(json!(image.size()), expected["size"], "{name}");
                for pixel in list(expected["pixels_for"].get(&file).unwrap_or(&expected["pixels"])) {
                    let found = json!(image.pixel(number(&pixel["at"][0]) as usize, number(&pixel["at"][1]) as usize));
                    assert!(
                        close(&found, &pixel["rgb"], number(&expected["tolerance"])),
                        "{name} {file}: {found} against {pixel}"
                    );
                }
            }
        }
    }
}
