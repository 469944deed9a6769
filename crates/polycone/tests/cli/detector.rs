//! Training and running detectors on drawn scenes.

use crate::support::{Folder, close, list, number, scene, write_scenes};
use serde_json::json;

fn with_scenes(labels: &[&str]) -> Folder {
    let folder = Folder::new();
    write_scenes(&folder, "train", labels, 12, 1);
    write_scenes(&folder, "test", labels, 6, 100);
    folder
}

fn mean_ap(folder: &Folder, flags: &str) -> f64 {
    folder.run(&format!("train detector train.xml -o m {flags}")).ok();
    number(&folder.run("eval m test.xml --json").json()["mean_ap"])
}

#[test]
fn several_classes_are_found_at_the_default_threshold_and_mirror_images_kept_apart() {
    let folder = with_scenes(&["left", "right", "ring"]);
    assert_eq!(mean_ap(&folder, "--threads 1"), 1.0);
    for class in list(&folder.run("eval m test.xml --json").json()["classes"]) {
        assert_eq!(class["at_threshold"], json!({ "hits": 6, "misses": 0, "false_alarms": 0 }), "{class}");
    }
    folder.run("train detector train.xml -o again --threads 3").ok();
    assert!(folder.read("m") == folder.read("again"));

    // A threshold gives the start of the whole list, with the same boxes.
    let [some, all] = ["", "--all"].map(|flag| folder.run(&format!("detect m test/0.png --json {flag}")).json());
    assert!(list(&all["boxes"]).len() > 3 && list(&some["boxes"]) == &list(&all["boxes"])[..3]);
    assert_eq!(folder.run("detect m test --json --all").ok(), folder.run("detect m test --json --all --exact").ok());
}

#[test]
fn every_method_and_option_finds_the_rings() {
    let folder = with_scenes(&["ring"]);
    let methods = ["svm", "pcc", "oc-epcc", "additive", "bfhc"].map(|method| format!("--method {method}"));
    let options = [
        "--features hog+lbp --steps 2",
        "--components 2 --grouping appearance --mirror pair",
        "--window 48x48 --no-regression --loss squared-hinge",
        "--rotation 20 --cache 16",
    ];
    for flags in methods.iter().map(String::as_str).chain(options) {
        assert!(mean_ap(&folder, flags) > 0.95, "{flags}");
    }
    folder.run("train detector train.xml -o m --method ksvm").says(2, &["a detector cannot use ksvm"]);
}

#[test]
fn no_box_is_impossible_and_cut_objects_are_found() {
    let folder = with_scenes(&["ring"]);
    folder.write_image("crop.png", &scene([50, 50], &[("ring", [0, 0, 50])], 0));
    folder.write_image("edge.png", &scene([160, 130], &[("ring", [-10, 40, 56])], 5));
    folder.write_image("tiny.png", &scene([3, 2], &[], 0));
    let ring = |place: &str| format!("<box {place}><label>ring</label></box>");
    let odd = [
        "left='150' top='3' width='1' height='1'",
        "left='900' top='3' width='50' height='50'",
        "left='140' top='2' width='6' height='120'",
    ];
    let extra = format!(
        "<image file='crop.png'>{}</image><image file='tiny.png'/><image file='edge.png'>{}{}</image></images>",
        ring("left='0' top='0' width='50' height='50'"),
        ring("left='-10' top='40' width='56' height='56' ignore='1'"),
        odd.map(ring).concat()
    );
    folder.write("train.xml", String::from_utf8(folder.read("train.xml")).unwrap().replace("</images>", &extra));
    let notes = [
        "[150, 3, 1, 1] is not used: it is too small",
        "[900, 3, 50, 50] is not used: it lies mostly outside",
        "[140, 2, 6, 120] is not used",
    ];
    assert_eq!(folder.run("train detector train.xml -o m --json").says(0, &notes).json()["classes"][0]["boxes"], 13);
    let found = folder.run("detect m edge.png tiny.png --all --json").json_lines();
    assert!(close(&found[0]["boxes"][0]["box"], &json!([0, 40, 46, 56]), 8.0), "{}", found[0]);
    assert_eq!(found[1]["boxes"], json!([]));
}

#[test]
fn boxes_of_a_rare_shape_get_a_window_of_their_own() {
    let folder = with_scenes(&["ring"]);
    let labels = String::from_utf8(folder.read("train.xml")).unwrap();
    let post = "<box left='130' top='10' width='22' height='110'><label>ring</label></box></image>";
    folder.write("train.xml", labels.replacen("</image>", post, 2));
    let trained = folder.run("train detector train.xml -o m --features hog --json");
    assert!(!trained.err.contains("not used"), "{}", trained.err);
    let class = &trained.json()["classes"][0];
    assert_eq!((number(&class["boxes"]), list(&class["windows"]).len()), (14.0, 2));
}

#[test]
fn photos_without_a_label_file_are_pointed_out_and_can_be_left_out() {
    let folder = with_scenes(&["ring"]);
    folder.run("convert train.xml --to yolo -o set").ok();
    let labels = walkdir::WalkDir::new(folder.path("set/labels")).sort_by_file_name().into_iter();
    let labels: Vec<_> = labels.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect();
    labels[4..].iter().for_each(|file| std::fs::remove_file(file).unwrap());

    folder.run("train detector set -o m").says(0, &["8 of its 12 photos have no label file", "--labelled-only"]);
    assert_eq!(folder.run("inspect set --labelled-only --json").json_lines().len(), 4);
    folder.run("train detector set --labelled-only -o m").says(0, &["8 photo(s) without a label file were left out"]);
    assert_eq!(folder.run("eval m test.xml --json").json()["mean_ap"], 1.0);
}

#[test]
fn a_single_crop_and_a_spent_time_limit_still_give_models() {
    let folder = with_scenes(&["ring"]);
    folder.write_image("crops/pos/0.png", &scene([48, 48], &[("ring", [0, 0, 48])], 0));
    folder.run("train detector crops -o m").says(0, &["threshold is a guess"]);
    folder.run("train detector train.xml -o m --time-limit 0.001").says(0, &["time limit"]);
    let measures = folder.run("eval m test.xml --json").json();
    assert!(number(&measures["mean_ap"]) > 0.8);
    assert!(number(&measures["classes"][0]["at_threshold"]["false_alarms"]) <= 6.0, "{measures}");
}

#[test]
fn the_demo_runs_in_a_new_folder() {
    let folder = Folder::new();
    folder.write("polycone-demo/mine.txt", "kept");
    let out = folder.run("demo").ok();
    assert!(out.contains("$ polycone train detector") && out.contains("astronaut.jpg\tface"), "{out}");
    assert_eq!(std::fs::read_dir(folder.path("polycone-demo-2/found")).unwrap().count(), 7);
    assert!(folder.path("polycone-demo-2/cones.onnx").exists());
    if cfg!(feature = "networks") {
        let measures = folder.run("eval polycone-demo-2/boards.polycone polycone-demo-2/boards --json").json();
        assert!(number(&measures["auroc"]) > 0.9, "{measures}");
    }
}
