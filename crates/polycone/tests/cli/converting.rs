//! What `convert` writes: splits, the numbers of classes, and copies of photos.

use crate::labelling_tools::{ROW, read, stems, with_photos};
use crate::support::{Folder, cases, close, scene};
use serde_json::json;

#[test]
fn converting_keeps_the_splits_and_the_numbers_of_the_classes() {
    let folder = with_photos(&["images/train/a.png", "images/val/b.png"]);
    folder.write("set/data.yaml", "train: images/train\nval: images/val\nnames: [zebra, unused, ant]");
    folder.write("set/labels/train/a.txt", ROW);
    folder.write("set/labels/val/b.txt", ROW.replacen('0', "2", 1));
    for format in ["yolo", "voc", "coco"] {
        folder.run(&format!("convert set --to {format} -o {format}")).ok();
        let (held_out, _) = read(&folder, &format!("{format} --split val"));
        assert!(held_out.len() == 1 && held_out[0].ends_with("b.png ant [10, 8, 30, 40]"), "{format}: {held_out:?}");
    }
    let yaml = "train: images/train\nval: images/val\nnc: 3\nnames: [\"zebra\",\"unused\",\"ant\"]\n";
    folder.run("convert coco --to yolo -o back").ok();
    assert_eq!([folder.read("yolo/data.yaml"), folder.read("back/data.yaml")], [yaml.as_bytes(); 2]);
    folder.run("convert set --split val --to yolo -o one").says(0, &["no photos for the train split"]);
    assert_eq!([folder.read("one/train.txt"), folder.read("one/val.txt")], ["", "./images/b.png\n"].map(str::as_bytes));
    assert_eq!(folder.read("one/labels/b.txt"), folder.read("set/labels/val/b.txt"));
    folder.run("convert set --to coco -o all.json").says(0, &["merged: train, val"]);
}

#[test]
fn converting_to_yolo_holds_a_validation_split_out_and_keeps_copies_together() {
    for (home, yaml) in [
        ("", None),
        ("train/", Some("train: train\ntest: test\nnames: [c]")),
        ("", Some("train: .\nval: .\nnames: [c]")),
    ] {
        let folder = Folder::new();
        let mut names = Vec::new();
        for (seed, copy) in (0..10).flat_map(|seed| [(seed, "a"), (seed, "b")]) {
            names.push(format!("{seed}{copy}"));
            folder.write_image(&format!("set/{home}{seed}{copy}.png"), &scene([100, 80], &[], seed));
            folder.write(&format!("set/{home}{seed}{copy}.txt"), ROW);
        }
        yaml.inspect(|yaml| folder.write("set/data.yaml", yaml));
        if !home.is_empty() {
            folder.write_image("set/test/t.png", &scene([100, 80], &[], 99));
        }
        for out in ["one", "two"] {
            folder.run(&format!("convert set --to yolo -o {out}")).says(0, &["4 of the 20 training photos"]);
        }
        let [train, val] = ["train", "val"].map(|split| stems(&folder, "one", split));
        assert_eq!(val, stems(&folder, "two", "val"));
        assert!(val.len() == 4 && val.iter().all(|own| train.iter().all(|other| own[..1] != other[..1])), "{val:?}");
        let mut both = [train, val].concat();
        both.sort();
        assert_eq!(both, names);
        assert!(home.is_empty() || stems(&folder, "one", "test") == ["t"]);
    }
}

#[test]
fn converting_to_yolo_does_not_call_an_unlabelled_photo_empty() {
    let folder = with_photos(&["a.png", "empty.png", "unlabelled.png"]);
    folder.write("set/a.txt", ROW);
    folder.write("set/empty.txt", "");
    folder.run("convert set --to yolo -o out").ok();
    assert_eq!(folder.read("out/labels/empty.txt"), b"");
    assert!(folder.path("out/images/unlabelled.png").exists() && !folder.path("out/labels/unlabelled.txt").exists());
}

#[test]
fn converted_copies_are_upright() {
    let folder = Folder::copy_of(&cases().join("annotations/a05-voc-exif-frames"));
    for format in ["coco", "voc", "yolo"] {
        let out = Folder::new();
        folder.run(&format!("convert . --to {format} -o {}", out.path("set").display())).ok();
        // Taking the boxes as stored changes them only if there is a tag.
        let photos = out.run("inspect set --exif stored --json").json_lines();
        assert_eq!(photos.len(), 2);
        for photo in photos {
            assert_eq!(photo["size"], json!([100, 80]));
            assert!(close(&photo["boxes"][0]["box"], &json!([10, 8, 40, 16]), 0.01), "{format}: {photo}");
        }
    }
}
