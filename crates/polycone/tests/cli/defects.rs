//! Defect models, on drawn parts and a tiny network with random weights.

use crate::support::{Folder, cases, list, number};
use polycone::vision::{Image, Rect};
use serde_json::Value;

const SIDE: usize = 192;
const TRAIN: &str = "train defects --features net.onnx --size 192";
/// Each piece is a bright square of this side, on a corner of the network's cells.
const PIECE: usize = 32;
const PIECES: [[usize; 2]; 3] = [[32, 32], [128, 32], [32, 128]];
const FREE_PLACE: [usize; 2] = [128, 128];
const STAIN: [f64; 4] = [80.0, 80.0, 32.0, 32.0];

fn is_in(rect: [f64; 4], at: usize) -> bool {
    Rect::from(rect).shared([(at % SIDE) as f64, (at / SIDE) as f64, 1.0, 1.0].into()) > 0.5
}

fn square([x, y]: [usize; 2]) -> [f64; 4] {
    [x, y, PIECE, PIECE].map(|pixels| pixels as f64)
}

fn part(pieces: &[[usize; 2]], is_stained: bool, seed: u64) -> Image {
    let mut rng = fastrand::Rng::with_seed(seed);
    let pixel = |at: usize| {
        let grey = rng.u8(..20) + if pieces.iter().any(|&piece| is_in(square(piece), at)) { 200 } else { 70 };
        if is_stained && is_in(STAIN, at) { [220, 30, 30] } else { [grey; 3] }
    };
    Image::new(SIDE, SIDE, 3, &Vec::from_iter((0..SIDE * SIDE).flat_map(pixel))).unwrap()
}

fn write_parts(folder: &Folder, name: &str, seeds: std::ops::Range<u64>, is_stained: bool) {
    seeds.for_each(|seed| folder.write_image(&format!("{name}/{seed:03}.png"), &part(&PIECES, is_stained, seed)));
}

fn with_good_parts(name: &str, count: u64) -> Folder {
    let folder = Folder::new();
    folder.write("net.onnx", std::fs::read(cases().join("../models/network.onnx")).unwrap());
    write_parts(&folder, name, 0..count, false);
    folder
}

fn has_box_on(found: &Value, rect: [f64; 4]) -> bool {
    let overlap = |own: &Value| Rect::from([0, 1, 2, 3].map(|k| number(&own["box"][k]))).iou(rect.into());
    list(&found["boxes"]).iter().any(|own| overlap(own) > 0.2)
}

#[test]
fn a_missing_and_a_moved_piece_are_found_by_position() {
    let folder = with_good_parts("good", 24);
    folder.write_image("missing.png", &part(&PIECES[1..], false, 100));
    folder.write_image("moved.png", &part(&[FREE_PLACE, PIECES[1], PIECES[2]], false, 101));
    assert_eq!(folder.run(&format!("{TRAIN} good -o m --json")).json()["uses_position"], true);
    let found = folder.run("detect m missing.png moved.png --json").json_lines();
    assert!(found.iter().all(|photo| number(&photo["score"]) > 1.0 && has_box_on(photo, square(PIECES[0]))));
    assert!(has_box_on(&found[1], square(FREE_PLACE)) && !has_box_on(&found[0], square(FREE_PLACE)));

    // Each of their cells looks like some cell of a good part, so only the count of pieces is left to go by.
    folder.run(&format!("{TRAIN} good -o m --position no")).ok();
    let found = folder.run("detect m missing.png moved.png --json").json_lines();
    assert_eq!(found[0]["boxes"][0]["box"], serde_json::json!([0.0, 0.0, SIDE as f64, SIDE as f64]));
    assert!(number(&found[1]["score"]) < 0.3, "{found:?}");
}

#[test]
fn the_mvtec_layout_is_trained_on_measured_and_reported() {
    let folder = with_good_parts("set/train/good", 24);
    write_parts(&folder, "set/test/good", 100..110, false);
    write_parts(&folder, "set/test/<stain>", 110..113, true);
    let mask =
        Image::new(SIDE, SIDE, 1, &Vec::from_iter((0..SIDE * SIDE).map(|at| u8::from(is_in(STAIN, at))))).unwrap();
    ["110_mask", "111"]
        .iter()
        .for_each(|name| folder.write_image(&format!("set/ground_truth/<stain>/{name}.png"), &mask));

    let summary = folder.run(&format!("{TRAIN} set -o m --json --threads 1")).json();
    assert_eq!([&summary["good"]["photos"], &summary["bad"]["photos"]], [24, 0]);
    folder.run(&format!("{TRAIN} set -o again --threads 3")).ok();
    assert!(folder.read("m") == folder.read("again"));

    std::fs::remove_file(folder.path("net.onnx")).unwrap();
    let measures =
        folder.run("eval m set --json --report r.html").says(0, &["1 bad photo(s) have no mask", "112"]).json();
    assert_eq!([&measures["auroc"], &measures["missed"]], [1.0, 0.0]);
    assert!(number(&measures["pixel_auroc"]) > 0.98 && number(&measures["false_alarms"]) <= 0.2, "{measures}");
    assert_eq!(folder.run("eval m set/test --json").json(), measures);
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    assert!(page.matches("<img").count() == 11 && page.contains("&lt;stain&gt;/110.png") && !page.contains("<stain>"));

    folder.run("eval m set/test --report set/ground_truth/<stain>/111.png").says(1, &["is an input"]);
    folder.write_image("set/ground_truth/<stain>/112.png", &mask.resized([9, 9]));
    folder.run("eval m set").says(1, &["112.png", "9×9", "192×192"]);
}

#[test]
fn drawings_tint_a_defect_and_leave_the_rest_of_a_photo_of_any_size() {
    let folder = with_good_parts("good", 24);
    folder.run(&format!("{TRAIN} good -o m")).ok();
    folder.write_image("stained.png", &part(&PIECES, true, 100));
    let drawn = |name: &str| polycone::io::read_image(folder.path(name)).unwrap();
    let printed = folder.run("detect m good/000.png stained.png --draw out --threshold 0.5").ok();
    let labels = Vec::from_iter(printed.lines().map(|line| line.split('\t').nth(1).unwrap()));
    assert_eq!(labels, ["good", "defect"]);
    assert_ne!(drawn("out/stained.png").pixel(96, 96), drawn("stained.png").pixel(96, 96));
    assert_eq!(drawn("out/stained.png").pixel(180, 180), drawn("stained.png").pixel(180, 180));

    folder.write_image("wide.png", &part(&PIECES, true, 100).resized([4 * SIDE, 2 * SIDE]));
    folder.write_image("dot.png", &part(&PIECES, true, 100).resized([1, 1]));
    let found = folder.run("detect m wide.png dot.png --json").says(0, &["768×384", "stretched"]).json_lines();
    assert!(has_box_on(&found[0], [320.0, 160.0, 128.0, 64.0]) && number(&found[1]["score"]) > 0.0, "{found:?}");
}

#[test]
fn a_bad_photo_among_the_good_is_named_and_does_not_blind_the_model() {
    let folder = with_good_parts("good", 20);
    write_parts(&folder, "good", 7..8, true);
    write_parts(&folder, "new", 100..101, true);
    let summary =
        folder.run(&format!("{TRAIN} good -o m --json")).says(0, &["1 of the good photos look defective"]).json();
    assert_eq!(summary["oddest"][0]["file"], "007.png");
    assert!(number(&folder.run("detect m new --json").json()["score"]) > 1.0);
}

#[test]
fn the_rate_places_the_threshold_and_too_few_photos_are_said() {
    let folder = with_good_parts("good", 19);
    let trained = folder.run(&format!("{TRAIN} good -o m --json"));
    assert!(!trained.err.contains("too few") && trained.json()["good"]["flagged"] == 0);
    let strict = folder.run(&format!("{TRAIN} good -o strict --json --accept 0.75")).json();
    assert_eq!(strict["good"]["flagged"], 4);
    folder.run("adjust m --accept 0.75 -o adjusted").ok();
    assert!(folder.read("adjusted") == folder.read("strict"));
    folder.run(&format!("{TRAIN} good -o m --accept 0.99")).says(0, &["19 good photos are too few", "takes 99"]);
    folder.run(&format!("{TRAIN} good -o m --accept 95")).says(2, &["between 0 and 1"]);
}

#[test]
fn from_two_to_eight_photos_good_parts_pass_and_a_stain_does_not() {
    let folder = with_good_parts("unused", 0);
    write_parts(&folder, "new", 100..110, false);
    write_parts(&folder, "stained", 110..111, true);
    for count in [2, 3, 8] {
        write_parts(&folder, "few", 0..count, false);
        folder.write("few/copy.png", folder.read("few/000.png"));
        folder.run(&format!("{TRAIN} few -o m")).says(0, &["too few", "to be flagged", "of 12 blots"]);
        let scores = |name: &str| {
            Vec::from_iter(
                folder.run(&format!("detect m {name} --json")).json_lines().iter().map(|photo| number(&photo["score"])),
            )
        };
        assert!(scores("new").iter().filter(|&&score| score > 0.0).count() <= 3, "{count}: {:?}", scores("new"));
        assert!(scores("stained")[0] > 0.0 && scores("few/copy.png")[0] < 0.1, "{count}");
    }
}

#[test]
fn only_the_region_counts_and_specks_can_be_dropped() {
    let folder = with_good_parts("good", 24);
    folder.write_image("stained.png", &part(&PIECES, true, 100));
    let mask = |rect| {
        Image::new(SIDE, SIDE, 1, &Vec::from_iter((0..SIDE * SIDE).map(|at| 255 * u8::from(is_in(rect, at))))).unwrap()
    };
    let found_in = |rect: [f64; 4], flags: &str| {
        folder.write_image("region.png", &mask(rect).resized([2 * SIDE; 2]));
        folder.run(&format!("{TRAIN} good -o m --region region.png")).ok();
        folder.run(&format!("detect m stained.png --json {flags}")).json()
    };
    let (top, middle) = ([0.0, 0.0, 192.0, 64.0], [48.0, 48.0, 96.0, 96.0]);
    assert!(list(&found_in(top, "--threshold 0.3")["boxes"]).is_empty());
    let found = found_in(middle, "");
    assert!(has_box_on(&found, STAIN) && (500.0..4000.0).contains(&number(&found["boxes"][0]["area"])), "{found}");
    assert!(list(&found_in(middle, "--min-area 9000")["boxes"]).iter().all(|own| own["area"].is_null()));

    folder.write_image("region.png", &mask([0.0; 4]));
    folder.run(&format!("{TRAIN} good -o m --region region.png")).says(1, &["region marks too little"]);
    folder.write_image("region.png", &mask(top).resized([300, 100]));
    folder.run(&format!("{TRAIN} good -o m --region region.png")).says(1, &["300×100", "192×192"]);
    folder.run(&format!("{TRAIN} good -o region.png --region region.png")).says(1, &["is an input"]);
}

#[test]
fn a_missing_and_a_surplus_piece_count_where_parts_are_not_aligned() {
    let folder = with_good_parts("unused", 0);
    let mut rng = fastrand::Rng::with_seed(0);
    let mut write = |name: &str, pieces: usize, seed: u64| {
        let mut places = Vec::from_iter((0..9).map(|k| [16 + 64 * (k % 3), 16 + 64 * (k / 3)]));
        rng.shuffle(&mut places);
        folder.write_image(&format!("set/{name}/{seed}.png"), &part(&places[..pieces], false, seed));
    };
    (0..30).for_each(|seed| write("train/good", 3, seed));
    for seed in 30..36 {
        [("good", 3), ("missing", 2), ("surplus", 4)]
            .into_iter()
            .for_each(|(name, pieces)| write(&format!("test/{name}"), pieces, seed));
    }
    assert_eq!(folder.run(&format!("{TRAIN} set -o m --json")).json()["uses_position"], false);
    let measures = folder.run("eval m set --json --report r.html").json();
    assert!(measures["missed"] == 0.0 && number(&measures["false_alarms"]) < 0.2, "{measures}");
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    assert!(page.contains("0 of 6") && page.contains("8 of 12 are shown"));
}

#[test]
fn parts_at_any_angle_are_learned_from_turned_copies() {
    let folder = with_good_parts("unused", 0);
    let bar = |angle: f64| {
        let pixel = |at: usize| {
            let [x, y] = [at % SIDE, at / SIDE].map(|pixels| pixels as f64 - 96.0);
            let is_bar =
                (x * angle.cos() + y * angle.sin()).abs() < 70.0 && (y * angle.cos() - x * angle.sin()).abs() < 14.0;
            if is_bar { 200 } else { 70 }
        };
        Image::new(SIDE, SIDE, 1, &Vec::from_iter((0..SIDE * SIDE).map(pixel))).unwrap()
    };
    for k in 0..5 {
        folder.write_image(&format!("any/{k}.png"), &bar(0.63 * f64::from(k)));
    }
    write_parts(&folder, "fixed", 0..5, false);
    let is_turned = |words: &str| {
        list(&folder.run(&format!("{TRAIN} {words} -o m --json")).json()["turns"]).contains(&"at any angle".into())
    };
    assert_eq!(["any", "any --turns no", "fixed", "fixed --turns yes"].map(is_turned), [true, false, false, true]);
}

#[test]
fn bad_photos_choose_position_where_it_tells_them_apart() {
    let folder = with_good_parts("unused", 0);
    let mut rng = fastrand::Rng::with_seed(0);
    // Most pieces wander, so the parts do not count as aligned. The first never does.
    let mut wandering = || Vec::from_iter((0..4).map(|k| [16 * rng.usize(..11), 64 + 32 * k]));
    for seed in 0..28 {
        let (name, fixed) = if seed < 24 { ("OK", [[32, 16]]) } else { ("moved", [[80, 16]]) };
        folder.write_image(&format!("set/{name}/{seed}.png"), &part(&[&wandering()[..], &fixed].concat(), false, seed));
    }
    assert_eq!(folder.run(&format!("{TRAIN} set/OK -o m --json")).json()["uses_position"], false);
    let summary = folder.run(&format!("{TRAIN} set -o m --json")).says(0, &["\"moved\"", "taken for bad"]).json();
    assert!(summary["uses_position"] == true && summary["bad"]["flagged"] == 4, "{summary}");
    assert_eq!(folder.run(&format!("{TRAIN} set/OK --bad set/moved -o m --json")).json()["bad"], summary["bad"]);
    folder.run(&format!("{TRAIN} set/OK --bad set/moved -o set/moved/24.png")).says(1, &["is an input"]);
}

#[test]
fn a_folder_that_does_not_say_what_is_good_is_refused() {
    let folder = with_good_parts("all/nuts/train/good", 3);
    write_parts(&folder, "all/nuts/test/dent", 3..4, true);
    folder.run(&format!("{TRAIN} all -o m")).says(1, &["not all of it is good", "nuts/test/dent"]);
    write_parts(&folder, "two/fine", 0..3, false);
    write_parts(&folder, "two/Defective", 3..4, true);
    folder.run(&format!("{TRAIN} two -o m")).says(1, &["not all of it is good", "Defective"]);
    folder.run("train defects two/fine --features hog -o m").says(2, &["by a network"]);
    folder.run(&format!("{TRAIN} two/fine -o m")).ok();
    folder.run("eval m two/fine").says(1, &["does not say which photos are good"]);
    folder.run("export m -o m.onnx").says(1, &["network of your own"]);
    folder.run("predict m two/fine").says(1, &["polycone detect"]);
}
