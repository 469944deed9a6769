//! The one-pass detector, on drawn scenes and a tiny network with random weights.

use crate::support::{Folder, cases, close, list, number, scene, write_scenes};
use serde_json::{Value, json};

const TRAIN: &str = "train detector train.xml --features net.onnx --effort fast";

fn with_network() -> Folder {
    let folder = Folder::new();
    folder.write("net.onnx", std::fs::read(cases().join("../models/network.onnx")).unwrap());
    folder
}

fn with_scenes(labels: &[&str]) -> Folder {
    let folder = with_network();
    write_scenes(&folder, "train", labels, 12, 1);
    write_scenes(&folder, "test", labels, 6, 100);
    folder
}

fn measures(folder: &Folder) -> Value {
    folder.run("eval m test.xml --json").json()
}

#[test]
fn mirror_images_are_kept_apart_at_any_thread_count_and_the_model_needs_no_other_file() {
    let folder = with_scenes(&["left", "right", "ring"]);
    assert_eq!(folder.run(&format!("{TRAIN} -o m --threads 1 --json")).json()["search"], "one-pass");
    folder.run(&format!("{TRAIN} -o again --threads 3")).ok();
    assert!(folder.read("m") == folder.read("again"));

    std::fs::remove_file(folder.path("net.onnx")).unwrap();
    let measures = measures(&folder);
    assert!(number(&measures["mean_ap"]) > 0.95, "{measures}");
    for class in ["left", "right", "ring"] {
        assert_eq!(measures["mistakes"]["by_class"][class]["wrong_class"], 0, "{measures}");
    }
    folder.write_image("tiny.png", &scene([3, 1], &[], 0));
    folder.write_image("strip.png", &scene([5000, 2], &[], 0));
    assert_eq!(folder.run("detect m tiny.png strip.png --json").json_lines().len(), 2);
}

#[test]
fn a_setting_of_templates_asks_for_the_pyramid() {
    let folder = with_scenes(&["ring"]);
    for flags in ["--search templates", "--components 1", "--steps 1", "--method pcc"] {
        assert_eq!(folder.run(&format!("{TRAIN} -o m --json {flags}")).json()["search"], "templates", "{flags}");
    }
    folder.run(&format!("{TRAIN} -o m --search one-pass --cell 8")).says(2, &["none of the settings of templates"]);
}

#[test]
fn small_objects_in_large_photos_are_found_across_tiles() {
    const SIDE: i32 = 18;
    let folder = with_network();
    let mut rng = fastrand::Rng::with_seed(0);
    for (name, seeds) in [("train", 0..4), ("test", 4..6)] {
        let mut xml = String::from("<dataset><images>");
        for seed in seeds {
            let place = |slot: i32| ("ring", [slot % 6 * 200 + rng.i32(0..180), slot / 6 * 200 + 90, SIDE]);
            let rings: Vec<_> = (0..24).map(place).collect();
            folder.write_image(&format!("{seed}.png"), &scene([1200, 800], &rings, seed));
            xml += &format!("<image file='{seed}.png'>");
            xml.extend(
                rings
                    .iter()
                    .map(|(_, [x, y, _])| format!("<box left='{x}' top='{y}' width='{SIDE}' height='{SIDE}'/>")),
            );
            xml += "</image>";
        }
        folder.write(&format!("{name}.xml"), xml + "</images></dataset>");
    }
    folder.run("train detector train.xml --features net.onnx -o m").ok();
    assert!(number(&measures(&folder)["mean_ap"]) > 0.9, "{}", measures(&folder));
}

#[test]
fn a_spent_time_limit_and_a_tiny_cache_still_give_a_threshold() {
    let folder = with_scenes(&["ring"]);
    let detections = |flags: &str, is_cut_short: bool| {
        let trained = folder.run(&format!("{TRAIN} -o m {flags}"));
        assert_eq!(trained.err.contains("time limit"), is_cut_short, "{flags}: {}", trained.err);
        trained.ok();
        let counts = &measures(&folder)["classes"][0]["at_threshold"];
        assert!(number(&counts["hits"]) >= 3.0 && number(&counts["false_alarms"]) <= 6.0, "{flags}: {counts}");
        folder.run("detect m test/0.png --json").json()
    };
    let unlimited = detections("", false);
    assert_ne!(detections("--time-limit 0.001", true), unlimited);
    assert_ne!(detections("--cache 16", false), unlimited);
}

#[test]
fn one_photo_is_enough_to_train_on() {
    let folder = with_network();
    write_scenes(&folder, "train", &["ring"], 1, 1);
    folder.run(&format!("{TRAIN} -o m")).says(0, &["threshold is a guess"]);
    let found = folder.run("detect m train/0.png --json").json();
    let labelled = folder.run("inspect train.xml --json").json();
    assert!(close(&list(&found["boxes"])[0]["box"], &labelled["boxes"][0]["box"], 8.0), "{found}");
}

#[test]
fn the_default_says_why_it_chose_templates() {
    let folder = with_scenes(&["ring"]);
    let trained = folder.run("train detector train.xml -o m --json");
    assert_eq!(trained.says(0, &["leave a network nothing to gain"]).json()["search"], json!("templates"));

    // Labels on nothing leave templates far from perfect, and no network can be had here.
    let labels = String::from_utf8(folder.read("train.xml")).unwrap();
    let stray = "<box left='105' top='70' width='50' height='50'><label>ring</label></box></image>";
    folder.write("train.xml", labels.replacen("</image>", stray, 6));
    let trained = folder.run("train detector train.xml -o m --json");
    assert_eq!(trained.says(0, &["no network could be had", "HF_HUB_OFFLINE"]).json()["search"], "templates");
}
