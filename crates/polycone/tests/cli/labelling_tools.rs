//! Boxes as labelling tools really save them.

use crate::support::{Folder, list, number, scene};
use serde_json::{Value, json};

/// A row for a box at [10, 8, 30, 40] in a photo of 100×80.
pub const ROW: &str = "0 0.25 0.35 0.3 0.5\n";

pub fn with_photos(names: &[&str]) -> Folder {
    let folder = Folder::new();
    for (seed, name) in (0..).zip(names) {
        folder.write_image(&format!("set/{name}"), &scene([100, 80], &[], seed));
    }
    folder
}

/// A line a box, in sorted order, and what was said meanwhile.
#[track_caller]
pub fn read(folder: &Folder, line: &str) -> (Vec<String>, String) {
    let outcome = folder.run(&format!("inspect {line} --json"));
    let said = outcome.err.clone();
    let mut lines = Vec::new();
    for photo in outcome.json_lines() {
        let file = photo["file"].as_str().unwrap().split_once('/').unwrap().1;
        for found in list(&photo["boxes"]) {
            let rect: Vec<f64> = list(&found["box"]).iter().map(|value| number(value).round()).collect();
            let label = if found["ignore"] == true { "ignored" } else { found["label"].as_str().unwrap() };
            lines.push(format!("{file} {label} {rect:.0?}"));
        }
    }
    lines.sort();
    (lines, said)
}

/// The stems of a split's photos, in sorted order.
#[track_caller]
pub fn stems(folder: &Folder, set: &str, split: &str) -> Vec<String> {
    let photos = folder.run(&format!("inspect {set} --split {split} --json")).json_lines();
    let stem = |photo: &Value| photo["file"].as_str().unwrap().rsplit(['/', '.']).nth(1).unwrap().to_string();
    let mut stems: Vec<String> = photos.iter().map(stem).collect();
    stems.sort();
    stems
}

#[track_caller]
fn assert_reads(folder: &Folder, expected: &[&str], phrases: &[&str]) {
    let (lines, said) = read(folder, "set");
    assert_eq!(lines, expected, "{said}");
    assert!(phrases.iter().all(|phrase| said.contains(phrase)), "{said}");
    assert!(!phrases.is_empty() || said.is_empty(), "{said}");
}

fn coco(files: &[&str], annotations: Value, categories: Value) -> String {
    let images: Value = (1..).zip(files).map(|(id, file)| json!({ "id": id, "file_name": file })).collect();
    json!({ "images": images, "annotations": annotations, "categories": categories }).to_string()
}

fn crate_on(image_id: usize, bbox: [u32; 4]) -> Value {
    json!({ "image_id": image_id, "category_id": 1, "bbox": bbox })
}

fn crates(files: &[&str]) -> String {
    let boxes = (1..=files.len()).map(|id| crate_on(id, [10 * id as u32, 8, 30, 40])).collect();
    coco(files, boxes, json!([{ "id": 1, "name": "crate" }]))
}

#[test]
fn yolo_labels_find_their_photos_however_the_two_are_named() {
    let pairs = [
        ("Images/a.png", "Annotations/a.txt"),
        ("pics/a.png", "pics/a.png.txt"),
        ("images/bay 1.png", "labels/bay%201.txt"),
        ("images/de\u{301}pot.png", "labels/Dépot.txt"),
        ("images/a.png", "labels/0a1b2c3d-a.txt"),
    ];
    for (photo, labels) in pairs {
        let folder = with_photos(&[photo]);
        folder.write(&format!("set/{labels}"), ROW);
        folder.write("set/coco.names", "crate\n");
        assert_reads(&folder, &[&format!("{photo} crate [10, 8, 30, 40]")], &[]);
    }
}

#[test]
fn yolo_labels_stay_in_their_split_and_those_left_over_are_named() {
    let folder = with_photos(&["img/train/a.png", "img/val/a.png", "img/val/b.png"]);
    folder.write("set/classes.txt", "crate\ndrum\n");
    folder.write("set/ann/train/a.txt", ROW);
    folder.write("set/ann/val/a.txt", ROW.replacen('0', "1", 1));
    folder.write("set/ann/train/b.txt", ROW);
    let expected = ["img/train/a.png crate [10, 8, 30, 40]", "img/val/a.png drum [10, 8, 30, 40]"];
    assert_reads(&folder, &expected, &["1 label file(s) match no photo", "ann/train/b.txt"]);

    let folder = with_photos(&["images/a.png"]);
    folder.write("set/labels/other.txt", ROW);
    folder.run("inspect set").says(1, &["match no photo", "other.txt"]);
}

#[test]
fn yolo_rows_come_in_many_forms() {
    let forms = [
        ("0,0.25,0.35,0.3,0.5", ""),
        ("0, 0.25, 0.35, 0.3, 0.5", ""),
        ("0;0,25;0,35;0,3;0,5", ""),
        ("0 0.25 0.35 0.3 0.5 0.97", "sixth value"),
        ("0 0.25 0.35 0.3 0.5 0.9 0.9 2 0 0 0", ""),
    ];
    for (row, phrase) in forms {
        let folder = with_photos(&["a.png"]);
        folder.write("set/a.txt", row);
        assert_reads(&folder, &["a.png class_0 [10, 8, 30, 40]"], &["no names", phrase]);
    }
}

#[test]
fn a_description_from_another_machine_with_keypoints_and_no_names_is_read() {
    let folder = with_photos(&["train/images/a.png", "valid/images/b.png"]);
    let yaml =
        "path: C:\\old\ntrain: /content/set/train/images\nvalidation: D:\\set\\valid\\images\nnc: 1\nkpt_shape: [2, 2]";
    folder.write("set/data.yaml", yaml);
    folder.write("set/train/labels/a.txt", "0 0.25 0.35 0.3 0.5 0.2 0.5 0 0");
    folder.write("set/valid/labels/b.txt", ROW);
    assert_reads(
        &folder,
        &["train/images/a.png class_0 [10, 8, 30, 40]", "valid/images/b.png class_0 [10, 8, 30, 40]"],
        &[],
    );
    let photo = folder.run("inspect set --split train --json").json();
    assert_eq!(photo["boxes"][0]["parts"], json!({ "0": [20.0, 40.0] }));
    assert_eq!(read(&folder, "set --split val").0.len(), 1);
}

#[test]
fn each_list_of_names_holds_in_its_own_folder() {
    let folder = with_photos(&["one/a.png", "two/b.png"]);
    for (file, content) in [("one/classes.txt", "crate\ndrum"), ("two/classes.txt", "drum\ncrate")] {
        folder.write(&format!("set/{file}"), content);
    }
    folder.write("set/one/a.txt", ROW);
    folder.write("set/two/b.txt", ROW);
    assert_reads(&folder, &["one/a.png crate [10, 8, 30, 40]", "two/b.png drum [10, 8, 30, 40]"], &[]);
}

#[test]
fn coco_boxes_come_from_outlines_masks_and_turned_boxes() {
    let folder = with_photos(&["val2017/a.png"]);
    let shapes = [
        json!({ "segmentation": [[1, 2, 11, 2, 11, 22], [30, 30, 31, 31, 30, 31]] }),
        json!({ "bbox": [], "segmentation": { "size": [80, 100], "counts": [165, 10, 70, 10, 7745] } }),
        json!({ "bbox": [20, 35, 60, 10], "attributes": { "rotation": 90 } }),
    ];
    let annotations = shapes.map(|mut shape| {
        shape["image_id"] = 1.into();
        shape["category_id"] = 1.into();
        shape
    });
    folder.write(
        "set/annotations/instances_val2017.json",
        coco(&["a.png"], json!(annotations), json!([{ "id": 1, "name": "c" }])),
    );
    let captions = coco(&["a.png"], json!([{ "image_id": 1, "caption": "a crate" }]), json!([]));
    folder.write("set/annotations/captions_val2017.json", captions);
    let expected =
        ["val2017/a.png c [1, 2, 30, 29]", "val2017/a.png c [2, 5, 2, 10]", "val2017/a.png c [45, 10, 10, 60]"];
    assert_reads(&folder, &expected, &["captions_val2017.json: it holds captions"]);
}

#[test]
fn categories_that_share_a_name_stay_apart_if_their_parents_differ() {
    let folder = with_photos(&["a.png"]);
    let boxes = json!([crate_on(1, [1, 1, 9, 9]), { "image_id": 1, "category_id": 2, "bbox": [20, 1, 9, 9] }]);
    let bats = |parents: [&str; 2]| {
        (1..).zip(parents).map(|(id, own)| json!({ "id": id, "name": "bat", "supercategory": own })).collect()
    };
    folder.write("set/boxes.json", coco(&["a.png"], boxes.clone(), bats(["animal", "sport"])));
    assert_reads(&folder, &["a.png bat (animal) [1, 1, 9, 9]", "a.png bat (sport) [20, 1, 9, 9]"], &[]);
    folder.write("set/boxes.json", coco(&["a.png"], boxes, bats(["", ""])));
    assert_reads(&folder, &["a.png bat [1, 1, 9, 9]", "a.png bat [20, 1, 9, 9]"], &["called \"bat\""]);
}

#[test]
fn photos_are_found_under_other_spellings_and_folders_but_never_shared() {
    let folder = with_photos(&["de\u{301}pot 1.png", "far/away/b.png"]);
    folder.write("set/boxes.json", crates(&["d%C3%A9pot%201.png", "/mnt/b.png"]));
    let expected = ["de\u{301}pot 1.png crate [10, 8, 30, 40]", "far/away/b.png crate [20, 8, 30, 40]"];
    assert_reads(&folder, &expected, &["found by name"]);

    let folder = with_photos(&["a.png"]);
    folder.write("set/boxes.json", crates(&["a.png", "./a.png"]));
    assert_reads(&folder, &["a.png crate [10, 8, 30, 40]", "a.png crate [20, 8, 30, 40]"], &["more than once"]);
    assert_eq!(folder.run("inspect set --json").json_lines().len(), 1);
    folder.write("set/boxes.json", crates(&["cam1/a.png", "cam2/a.png"]));
    folder.run("inspect set").says(1, &["cam1/a.png", "cam2/a.png"]);
}

#[test]
fn every_file_of_a_data_set_is_used_or_accounted_for() {
    let folder = with_photos(&["a.png", "b.png", "@eaDir/a.png/thumb.png"]);
    folder.write("set/boxes.json", crates(&["a.png"]));
    folder.write("set/c.HEIC", "");
    folder.write("set/notes.docx", "");
    let phrases = ["1 image(s) that no annotation names", "b.png", "HEIC", "magick", "1 .docx"];
    assert_reads(&folder, &["a.png crate [10, 8, 30, 40]"], &phrases);
}

#[test]
fn labelme_groups_are_objects_and_its_reserved_labels_are_no_classes() {
    let folder = with_photos(&["a.png"]);
    let shape = |label: &str, group: Value, x: u32| json!({ "label": label, "group_id": group, "points": [[x, 8], [x + 5, 48]] });
    let shapes = [
        shape("crate", json!(1), 10),
        shape("drum", json!(1), 50),
        shape("crate", json!(1), 35),
        shape("__ignore__", Value::Null, 60),
        shape("_background_", Value::Null, 70),
    ];
    folder.write("set/a.json", json!({ "shapes": shapes, "imagePath": "a.png" }).to_string());
    assert_reads(
        &folder,
        &["a.png crate [10, 8, 30, 40]", "a.png drum [50, 8, 5, 40]", "a.png ignored [60, 8, 5, 40]"],
        &[],
    );
}

#[test]
fn a_voc_object_may_have_several_boxes_or_a_turned_one() {
    let folder = with_photos(&["a.png"]);
    let bounds = |x: u32| {
        format!("<bndbox><xmin>{}</xmin><ymin>36</ymin><xmax>{}</xmax><ymax>45</ymax></bndbox>", x + 1, x + 60)
    };
    let rotation = "<attributes><attribute><name>rotation</name><value>270.0</value></attribute></attributes>";
    let turned = "<robndbox><cx>20</cx><cy>40</cy><w>60</w><h>10</h><angle>1.5707963</angle></robndbox>";
    let objects = [("a", bounds(0) + &bounds(30)), ("b", bounds(20) + rotation), ("c", turned.into())];
    let objects = objects.map(|(name, content)| format!("<object><name>{name}</name>{content}</object>")).concat();
    folder.write("set/a.xml", format!("<annotation>{objects}</annotation>"));
    let expected =
        ["a.png a [0, 35, 60, 10]", "a.png a [30, 35, 60, 10]", "a.png b [45, 10, 10, 60]", "a.png c [15, 10, 10, 60]"];
    assert_reads(&folder, &expected, &[]);
}

#[test]
fn cvat_is_read_for_images_and_for_video() {
    let folder = with_photos(&["images/Train/a.png", "images/Test/a.png"]);
    folder.write(
        "set/annotations.xml",
        r#"<annotations><version>1.1</version><meta/>
        <image id="0" name="a.png" subset="Train" width="100" height="80">
          <box label="pole" xtl="20" ytl="35" xbr="80" ybr="45" rotation="90.00"/>
          <ellipse label="drum" cx="50" cy="40" rx="20" ry="10" rotation="90"/>
          <polygon label="crate" points="10,8;15,48;10,48" group_id="3"/>
          <mask label="crate" rle="0, 25" left="35" top="8" width="5" height="5" group_id="3"/>
          <polyline label="rope" points="1,1;9,9"/>
        </image>
        <image id="1" name="a.png" subset="Test"><box label="pole" xtl="1" ytl="2" xbr="11" ybr="22"/></image>
        </annotations>"#,
    );
    let expected = [
        "images/Test/a.png pole [1, 2, 10, 20]",
        "images/Train/a.png crate [10, 8, 30, 40]",
        "images/Train/a.png drum [40, 20, 20, 40]",
        "images/Train/a.png pole [45, 10, 10, 60]",
    ];
    assert_reads(&folder, &expected, &["line 7", "polyline"]);
    assert_eq!(read(&folder, "set --split test").0, expected[..1]);

    let folder = with_photos(&["images/frame_000000.PNG", "images/frame_000001.PNG"]);
    let frame = |k: u32| format!(r#"<box frame="{k}" outside="{k}" xtl="1" ytl="2" xbr="11" ybr="22"/>"#);
    folder.write(
        "set/annotations.xml",
        format!(r#"<annotations><track id="0" label="car">{}{}</track></annotations>"#, frame(0), frame(1)),
    );
    assert_reads(&folder, &["images/frame_000000.PNG car [1, 2, 10, 20]"], &[]);
}

#[test]
fn label_studio_is_read_whole_or_minimal() {
    let folder = with_photos(&["a 1.png", "shots/b.png", "c.png"]);
    let upright = json!({ "x": 10, "y": 10, "width": 30, "height": 50, "rectanglelabels": ["crate"] });
    let turned = json!({ "x": 55, "y": 12.5, "width": 60, "height": 12.5, "rotation": 90 });
    let result = |id: &str, value: &Value| json!({ "id": id, "from_name": "label", "original_width": 100, "original_height": 80, "value": value });
    let tasks = json!([
        { "id": 1, "data": { "image": "/data/upload/1/0a1b2c3d-a%201.png" }, "annotations": [{ "result": [result("a", &upright)] }] },
        {
            "id": 2,
            "data": { "photo": "/data/local-files/?d=shots/b.png" },
            "annotations": [{ "result": [result("b", &turned), result("b", &json!({ "labels": ["pole"] }))] }],
            "predictions": [{ "result": [result("c", &upright)] }],
        },
        { "id": 3, "data": { "image": "s3://bucket/c.png" }, "annotations": [{ "was_cancelled": true, "result": [] }] },
    ]);
    folder.write("set/project.json", tasks.to_string());
    let expected = ["a 1.png crate [10, 8, 30, 40]", "shots/b.png pole [45, 10, 10, 60]"];
    assert_reads(&folder, &expected, &["1 task(s) that nobody has finished"]);
    folder.write(
        "set/project.json",
        json!([{ "id": 1, "image": "https://host/a%201.png?v=2", "label": [upright] }]).to_string(),
    );
    assert_reads(&folder, &expected[..1], &["2 image(s) that no annotation names"]);
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let files = [
        ("labels/a.txt", "Car 0.0 0 -1.5 10 8 40 48 1.5 1.6 3.6 1 1 9 -1.5", ["KITTI", "datum convert"]),
        ("via.json", r#"{"a.png1": {"regions": [{"shape_attributes": {}}]}}"#, ["VGG Image Annotator", "as COCO"]),
        (
            "_a.json",
            r#"[{"image": "a.png", "annotations": [{"label": "c", "coordinates": {}}]}]"#,
            ["Create ML", "as COCO"],
        ),
    ];
    for (name, content, [format, advice]) in files {
        let folder = with_photos(&["images/a.png"]);
        folder.write(&format!("set/{name}"), content);
        folder.run("train detector set -o m").says(1, &[name, format, advice]);
    }
}

fn voc(head: &str, objects: &[&str]) -> String {
    let objects: String = objects.iter().map(|own| format!("<object><name>crate</name>{own}</object>")).collect();
    format!("<annotation>{head}{objects}</annotation>")
}

/// The box of [`ROW`], as VOC has it.
const BNDBOX: &str = "<bndbox><xmin>11</xmin><ymin>9</ymin><xmax>40</xmax><ymax>48</ymax></bndbox>";

/// `base` with the fields of `more`.
fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// A file in each format for `a.png`, with boxes of the class `crate` that are as in [`ROW`] but for what is given.
mod boxes {
    use super::*;

    pub type File = (&'static str, String);

    pub fn coco(changes: &[Value]) -> File {
        let boxes = changes.iter().map(|own| with(crate_on(1, [10, 8, 30, 40]), own.clone())).collect();
        ("boxes.json", super::coco(&["a.png"], boxes, json!([{ "id": 1, "name": "crate" }])))
    }

    pub fn labelme(changes: &[Value]) -> File {
        let shape = |own: &Value| with(json!({ "label": "crate", "points": [[10, 8], [40, 48]] }), own.clone());
        ("a.json", json!({ "shapes": changes.iter().map(shape).collect::<Value>(), "imagePath": "a.png" }).to_string())
    }

    pub fn label_studio(changes: &[Value]) -> File {
        let plain = json!({ "x": 10, "y": 10, "width": 30, "height": 50, "rectanglelabels": ["crate"] });
        let regions: Value = changes.iter().map(|own| with(plain.clone(), own.clone())).collect();
        ("tasks.json", json!([{ "image": "a.png", "annotation_id": 1, "label": regions }]).to_string())
    }

    pub fn cvat(inside: &str, more: &str) -> File {
        let shape = format!("<box label='crate' xtl='10' ytl='8' xbr='40' ybr='48'>{inside}</box>");
        ("cvat.xml", format!("<annotations><image name='a.png'>{shape}{more}</image></annotations>"))
    }

    pub fn imglab(attribute: &str, more: &str) -> File {
        let shape = format!("<box left='10' top='8' width='30' height='40' {attribute}><label>crate</label></box>");
        ("set.xml", format!("<dataset><images><image file='a.png'>{shape}{more}</image></images></dataset>"))
    }

    pub fn csv(column: &str, rest: &str) -> File {
        ("boxes.csv", format!("filename,class,xmin,ymin,xmax,ymax,{column}\na.png,crate,11,9,40,48,{rest}\n"))
    }
}

#[test]
fn every_format_can_mark_a_box_as_ignored() {
    for (on, word, label) in [(true, "true", "ignored"), (false, "0", "crate")] {
        let attribute =
            format!("<attributes><attribute><name>difficult</name><value>{word}</value></attribute></attributes>");
        let files = [
            boxes::labelme(&[json!({ "difficult": on })]),
            boxes::labelme(&[json!({ "flags": { "Ignore": on, "occluded": true } })]),
            boxes::labelme(&[json!({ "attributes": { "is_crowd": word } })]),
            boxes::labelme(&[json!({ "attributes": [{ "name": "difficult", "value": on }] })]),
            boxes::coco(&[json!({ "ignore": u8::from(on) })]),
            boxes::coco(&[json!({ "iscrowd": 0, "is_crowd": on })]),
            boxes::coco(&[json!({ "Difficult": word })]),
            boxes::coco(&[json!({ "iscrowd": 0, "attributes": { "difficult": on } })]),
            boxes::label_studio(&[json!({ "choices": [if on { "Difficult" } else { "Occluded" }] })]),
            boxes::label_studio(&[json!({ "rectanglelabels": [if on { "__ignore__" } else { "crate" }] })]),
            boxes::cvat(&format!("<attribute name='difficult'>{word}</attribute>"), ""),
            boxes::imglab(&format!("difficult='{word}'"), ""),
            boxes::csv("Difficult", word),
            ("a.xml", voc("", &[&format!("<difficult>0</difficult><ignore>{word}</ignore>{BNDBOX}")])),
            ("a.xml", voc("", &[&format!("{attribute}{BNDBOX}")])),
        ];
        for (name, content) in files {
            let folder = with_photos(&["a.png"]);
            folder.write(&format!("set/{name}"), &content);
            assert_eq!(read(&folder, "set").0, [format!("a.png {label} [10, 8, 30, 40]")], "{content}");
        }
    }
}

#[test]
fn a_malformed_box_is_refused_or_skipped_alone_in_every_format() {
    let good = json!({});
    let coco = [json!([]), json!(null), json!([1, 2, 3]), json!([1, 2, null, 4]), json!("none")]
        .map(|bbox| json!({ "bbox": bbox }));
    let coco = coco.into_iter().chain([json!({ "category_id": 7 }), json!({ "image_id": 7 })]);
    let others = [
        boxes::labelme(&[json!({ "points": null }), good.clone()]),
        boxes::labelme(&[json!({ "points": [[1, 1]], "shape_type": "circle" }), good.clone()]),
        boxes::label_studio(&[json!({ "x": null }), good.clone()]),
        boxes::cvat("", "<box label='crate' xtl='1' ytl='1' xbr='nan'/>"),
        boxes::imglab("", "<box left='1' top='1'/>"),
        boxes::csv("note", "\na.png,crate,1,1,,,"),
        ("a.xml", voc("", &["", BNDBOX])),
        ("a.xml", voc("", &["<bndbox><xmin>1</xmin><ymin/></bndbox>", BNDBOX])),
        ("a.txt", format!("{ROW}0 0.5 0.5\n")),
        ("a.txt", format!("{ROW}0 nan nan 0.1 0.1\n")),
        ("a.txt", format!("{ROW}5 0.5 0.5 0.1 0.1\n")),
    ];
    for (name, content) in coco.map(|bad| boxes::coco(&[bad, good.clone()])).chain(others) {
        let folder = with_photos(&["a.png"]);
        folder.write("set/classes.txt", "crate");
        folder.write(&format!("set/{name}"), &content);
        folder.run("inspect set").says(1, &[name, "--skip-bad"]);
        let (lines, said) = read(&folder, "set --skip-bad");
        assert!(lines == ["a.png crate [10, 8, 30, 40]"] && said.contains("skipped"), "{content}: {lines:?} {said}");
    }
}

#[test]
fn an_outline_stands_in_for_a_box_that_is_not_given() {
    let points = "<x1>11</x1><y1>9</y1><x2>40</x2><y2>20</y2><x3>20</x3><y3>48</y3>";
    let files = [
        boxes::coco(&[json!({ "bbox": [0, 0, 0, 0], "segmentation": [[10, 8, 40, 20, 20, 48]] })]),
        ("a.xml", voc("", &[&format!("<polygon>{points}</polygon>")])),
    ];
    for (name, content) in files {
        let folder = with_photos(&["a.png"]);
        folder.write(&format!("set/{name}"), content);
        assert_reads(&folder, &["a.png crate [10, 8, 30, 40]"], &[]);
    }
}

#[test]
fn of_photos_with_one_stem_the_annotation_gets_the_one_that_it_means() {
    let named = voc("<filename>a.png</filename>", &[BNDBOX]);
    let sized = voc("<size><width>100</width><height>80</height></size>", &[BNDBOX]);
    let cases = [
        ("a.png", "a.jpg", ("a.xml", named.clone())),
        ("JPEGImages/a.png", "JPEGImages/a.jpg", ("Annotations/a.xml", named.clone())),
        ("images/a.png", "a.jpg", ("a.xml", named)),
        ("a.png", "a.jpg", ("a.xml", voc("<filename>a</filename><path>C:\\x\\a.png</path>", &[BNDBOX]))),
        ("a.png", "a.jpg", ("a.png.xml", voc("", &[BNDBOX]))),
        ("a.png", "a.jpg", ("a.xml", sized)),
        ("a.png", "a.jpg", ("a.png.txt", ROW.into())),
        ("images/a.png", "a.jpg", boxes::coco(&[json!({})])),
        ("images/a.png", "a.jpg", boxes::labelme(&[json!({})])),
        ("images/a.png", "a.jpg", boxes::csv("note", "")),
        ("val/a.png", "a.png", ("annotations/instances_val.json", boxes::coco(&[json!({})]).1)),
    ];
    for (meant, other, (name, content)) in cases {
        let folder = with_photos(&[meant]);
        folder.write_image(&format!("set/{other}"), &scene([90, 90], &[], 7));
        folder.write("set/classes.txt", "crate");
        folder.write(&format!("set/{name}"), &content);
        assert_eq!(read(&folder, "set").0, [format!("{meant} crate [10, 8, 30, 40]")], "{name}: {content}");
    }

    let folder = with_photos(&["b.png"]);
    folder.write("set/a.xml", voc("<filename>b.png</filename>", &[&BNDBOX.replace("11", "21")]));
    folder.write("set/b.xml", voc("", &[BNDBOX]));
    assert_reads(&folder, &["b.png crate [10, 8, 30, 40]"], &["a.xml"]);
    let folder = with_photos(&["a.png", "a.jpg"]);
    folder.write("set/a.txt", ROW);
    folder.run("inspect set").says(0, &["fit several photos", "a.txt"]);
}

#[test]
fn a_file_without_boxes_never_displaces_one_that_has_them() {
    let bare = |annotations: Value| coco(&["a.png"], annotations, json!([{ "id": 1, "name": "crate" }]));
    let cases = [
        (("annotations/image_info_train.json", bare(json!([]))), boxes::coco(&[json!({})])),
        (("all.json", bare(json!([]))), boxes::coco(&[json!({})])),
        (("all.json", bare(json!([{ "image_id": 1, "category_id": 1 }]))), boxes::coco(&[json!({})])),
        (("all.json", json!({ "categories": [] }).to_string()), boxes::coco(&[json!({})])),
        (("image_info.json", bare(json!([]))), boxes::labelme(&[json!({})])),
        (("data.yaml", "train: .\nnames: [crate]".into()), boxes::coco(&[json!({})])),
        (("all.csv", "filename,xmin,ymin,xmax,ymax\na.png,,,,".into()), boxes::csv("note", "")),
        (("all.xml", "<annotations><image name='a.png'/></annotations>".into()), boxes::cvat("", "")),
        (("all.xml", "<dataset><images><image file='a.png'/></images></dataset>".into()), boxes::imglab("", "")),
        (("all.json", boxes::label_studio(&[]).1), boxes::label_studio(&[json!({})])),
    ];
    for (bare, labelled) in cases {
        let folder = with_photos(&["a.png"]);
        [&bare, &labelled].iter().for_each(|(name, content)| folder.write(&format!("set/{name}"), content));
        assert_eq!(read(&folder, "set").0, ["a.png crate [10, 8, 30, 40]"], "{bare:?}");
    }

    let folder = with_photos(&["train/a.png"]);
    folder.write("set/annotations/instances_train.json", crates(&["a.png"]));
    folder.write("set/annotations/all.json", bare(json!([])));
    assert_eq!(read(&folder, "set").0, ["train/a.png crate [10, 8, 30, 40]"]);

    let folder = with_photos(&["a.png", "test/b.png"]);
    folder.write("set/instances.json", crates(&["a.png"]));
    folder.write("set/image_info_test.json", coco(&["b.png"], json!([]), json!([])));
    assert_eq!(folder.run("inspect set --json").says(0, &["a list of images"]).json_lines().len(), 1);
}

#[test]
fn photos_that_a_file_only_lists_are_no_background_but_keep_their_split() {
    let folder = with_photos(&["a.png", "b.png"]);
    folder.write("set/train.json", crates(&["a.png"]));
    folder
        .write("set/test.json", json!({ "images": [{ "id": 1, "file_name": "b.png" }], "categories": [] }).to_string());
    assert_eq!(
        folder.run("inspect set --json").says(0, &["test.json", "a list of images"]).json()["file"],
        "set/a.png"
    );
    assert_eq!(stems(&folder, "set", "test"), ["b"]);
}

#[test]
fn a_file_of_keypoints_does_not_displace_one_of_all_the_objects() {
    let folder = with_photos(&["a.png"]);
    folder.write("set/person_keypoints_train.json", boxes::coco(&[json!({ "bbox": [1, 1, 9, 9] })]).1);
    folder.write("set/train.json", crates(&["a.png"]));
    assert_eq!(read(&folder, "set").0, ["a.png crate [10, 8, 30, 40]"]);
}

#[test]
fn minimal_rows_that_nobody_labelled_are_not_background() {
    let folder = with_photos(&["a.png", "b.png", "c.png", "d.png", "e.png"]);
    let rows = json!([
        { "id": 1, "image": "a.png", "annotation_id": 1 },
        { "id": 2, "image": "b.png", "annotation_id": null, "annotator": null },
        { "id": 3, "image": "c.png", "annotation_id": "", "cameras": [{ "name": "north" }] },
        { "id": 4, "image": "d.png" },
        { "id": 5, "image": "e.png", "annotation_id": 2, "was_cancelled": true },
    ]);
    folder.write("set/tasks.json", rows.to_string());
    let photo = folder.run("inspect set --json").says(0, &["4 task(s) that nobody has finished"]).json();
    assert_eq!(photo["file"], "set/a.png");
}

#[test]
fn results_are_scored_without_the_photos_and_by_their_names() {
    let folder = Folder::new();
    folder.write("truth.json", crates(&["0020.png", "0010.png"]));
    let result =
        |image_id: Value, x: u32| json!({ "image_id": image_id, "category_id": 1, "bbox": [x, 8, 30, 40], "score": 1 });
    let score = |results: Value, phrase: &str| {
        folder.write("found.json", results.to_string());
        folder.run("score truth.json found.json --json").says(0, &[phrase]).json()["mean_ap"].clone()
    };
    assert_eq!(score(json!([result(json!(1), 10), result(json!(2), 20)]), ""), 1.0);
    assert_eq!(score(json!([result(json!(20), 10), result(json!("0010"), 20)]), "names of the photos"), 1.0);
    let mut misnumbered = result(json!(2), 10);
    misnumbered["file_name"] = "0020.png".into();
    assert_eq!(score(json!([misnumbered]), "file_name was followed"), 0.5);

    folder.write("found.json", Value::from(vec![result(json!(1), 10); 103]).to_string());
    folder.run("score truth.json found.json --protocol coco").says(0, &["100", "3 box"]);
}
