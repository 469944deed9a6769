//! Labelled photos: splits, bad boxes, conversion and result files.

use crate::support::{Folder, cases, close, list, scene};
use serde_json::{Value, json};

/// Three photos, two of them with one name, under random boxes with awkward labels.
fn awkward(seed: u64) -> Folder {
    let folder = Folder::new();
    let mut rng = fastrand::Rng::with_seed(seed);
    let labels = ["no", "007", "a<b> & \"c\"", "café: [x], #1", "../up"];
    let files = ["set/a/p.png", "set/b/p.png", "set/b/q r.1.png"];
    files.iter().for_each(|file| folder.write_image(file, &scene([90, 70], &[], 0)));
    let mut annotation = |id: usize| {
        let bbox = [rng.f64() * 50.0 - 3.0, rng.f64() * 30.0, 7.0 + rng.f64() * 30.0, 0.5 + rng.f64() * 30.0];
        json!({ "id": id, "image_id": 10 + id % 2, "category_id": id % 5, "bbox": bbox })
    };
    let coco = json!({
        "images": (10..).zip(files).map(|(id, file)| json!({ "id": id, "file_name": &file[4..] })).collect::<Value>(),
        "annotations": (0..12).map(&mut annotation).collect::<Value>(),
        "categories": labels.iter().enumerate().map(|(id, name)| json!({ "id": id, "name": name })).collect::<Value>(),
    });
    folder.write("set/boxes.json", coco.to_string());
    folder
}

#[test]
fn round_trips_keep_every_box() {
    for seed in 0..4 {
        let folder = awkward(seed);
        let mut from = "set".to_string();
        let boxes = |path: &str| {
            let mut photos = folder.run(&format!("inspect {path} --json")).json_lines();
            photos.sort_by_key(|photo| photo["boxes"][0]["label"].to_string());
            photos
        };
        let original = boxes("set");
        for (step, format) in ["voc", "yolo", "coco", "coco", "voc"].into_iter().enumerate() {
            let to = if step == 2 { "copy.json".into() } else { format!("copy{step}") };
            folder.run(&format!("convert {from} --to {format} -o {to}")).ok();
            let copy = boxes(&to);
            assert_eq!(copy.iter().map(|photo| list(&photo["boxes"]).len()).collect::<Vec<_>>(), [6, 6, 0]);
            for (a, b) in original.iter().zip(&copy).flat_map(|(a, b)| list(&a["boxes"]).iter().zip(list(&b["boxes"])))
            {
                assert!(a["label"] == b["label"] && close(&a["box"], &b["box"], 1e-5), "{format}: {a} became {b}");
            }
            from = to;
        }
        folder.run("convert set --to voc -o copy0").says(1, &["already exists"]);
        folder.run("convert set --to coco -o set/boxes.json").says(1, &["would be overwritten"]);
    }
}

#[test]
fn splits_come_from_lists_and_from_names() {
    let folder = awkward(0);
    folder.write("set/test.txt", "b/p.png\r\nq r.1\n");
    folder.write("vague.txt", "\np\n");
    let files = |split: &str| {
        folder
            .run(&format!("inspect set --split {split} --json"))
            .json_lines()
            .iter()
            .map(|photo| photo["file"].clone())
            .collect::<Value>()
    };
    assert_eq!(files("test"), json!(["set/b/p.png", "set/b/q r.1.png"]));
    folder.run("inspect set --split vague.txt").says(1, &["vague.txt, line 2", "could be"]);
    folder.run("inspect set --split val").says(1, &["it has test"]);

    for name in ["train/pos/1.png", "train/neg/1.png", "testing/pos-1.png"] {
        folder.write_image(&format!("crops/{name}"), &scene([30, 20], &[], 0));
    }
    assert!(folder.run("inspect crops --split train").ok().starts_with("crops: 2 photos (1 without boxes)"));
    assert!(close(
        &folder.run("inspect crops --split test --json").json()["boxes"][0]["box"],
        &json!([0, 0, 30, 20]),
        0.0
    ));
}

#[test]
fn tensorflow_csv_and_uiuc_lists_are_read_and_scored() {
    let folder = Folder::new();
    folder.write("TestImages/test-0.pgm", [&b"P5 300 90 255\n"[..], &[0; 27_000]].concat());
    folder
        .write("boxes.csv", "My boxes\nFilename;Class;xmin;ymin;xmax;ymax\nTestImages\\test-0.pgm;cat;11;21,5;40;60\n");
    assert!(close(
        &folder.run("inspect boxes.csv --json").json()["boxes"][0]["box"],
        &json!([10, 20.5, 30, 39.5]),
        0.0
    ));

    folder.write("trueLocations.txt", "0: (10,-5) (40,150)\n");
    // Within a quarter of the width; then a repeat; then a quarter of the height and a little more.
    folder.write("found.txt", "0: (10,19) (10,-5) (51,150)\n");
    let figures = folder.run("score trueLocations.txt found.txt --protocol uiuc --json").json();
    assert_eq!(figures["at_threshold"], json!({ "hits": 1, "misses": 1, "false_alarms": 2 }));
}

#[test]
fn bad_boxes_and_hostile_sizes_are_refused() {
    let folder = Folder::copy_of(&cases().join("annotations/a04-voc-inverted-box"));
    let skipped = folder.run("inspect . --skip-bad --json").says(0, &["ramp.xml, line 10", "skipped"]).json();
    assert_eq!(list(&skipped["boxes"]).len(), 1);
    folder.write("torn.xml", "<annot");
    folder.run("inspect . --skip-bad").says(1, &["torn.xml, line 1", "not well-formed"]);
    folder.write("deep.xml", "<annotation>".repeat(100_000));
    folder.run("inspect deep.xml").says(1, &["deep.xml", "nested"]);
    folder.write("deep.json", "{\"images\":[{\"id\":".to_string() + &"[".repeat(100_000));
    folder.run("inspect deep.json").says(1, &["deep.json"]);
    folder.write("vast.pgm", "P5 60000 60000 255\n");
    folder.run("detect builtin:face vast.pgm").says(1, &["vast.pgm", "60000×60000"]);
}

#[test]
fn detection_goes_on_past_a_bad_image_and_writes_results_that_score_reads() {
    let folder = Folder::new();
    folder.write("set/a.jpg", include_bytes!("../../assets/astronaut.jpg"));
    folder.write("set/a.xml", "<annotation><object><name>face</name><bndbox><xmin>175</xmin><ymin>70</ymin><xmax>275</xmax><ymax>170</ymax></bndbox></object></annotation>");
    for (format, protocol) in [("coco", "voc"), ("voc", "voc07"), ("fddb", "voc")] {
        folder.run(&format!("detect builtin:face --dataset set --all --to {format} -o {format}.out")).ok();
        assert_eq!(
            folder.run(&format!("score set {format}.out --protocol {protocol} --json")).json()["mean_ap"],
            1.0,
            "{format}"
        );
    }
    folder.write("set/0-broken.jpg", "not a photo");
    let outcome = folder.run("detect builtin:face set --json --draw drawn").says(1, &["0-broken.jpg", "1 of 2"]);
    assert_eq!(list(&serde_json::from_str::<Value>(&outcome.out).unwrap()["boxes"]).len(), 1);
    assert_ne!(
        polycone::io::read_image(folder.path("drawn/a.png")).unwrap(),
        polycone::io::read_image(folder.path("set/a.jpg")).unwrap()
    );
    folder.run("detect builtin:face drawn --draw drawn").says(1, &["would be overwritten"]);
}
