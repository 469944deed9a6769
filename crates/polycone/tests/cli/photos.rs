//! Classifying photos, their cached features, and downloading a backbone.

use crate::support::{Folder, list, number, scene};

fn write_album(folder: &Folder, name: &str, classes: &[&str], count: i32) {
    for (class, k) in classes.iter().flat_map(|class| (0..count).map(move |k| (class, k))) {
        let image = scene([80, 80], &[(class, [6 + k % 3, 5 + k % 5, 64])], (k + 100 * count) as u64);
        folder.write_image(&format!("{name}/{class}/{k}.png"), &image);
    }
}

fn cached(folder: &Folder) -> Vec<std::path::PathBuf> {
    let inside =
        |path: std::path::PathBuf| std::fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
    inside(folder.path("cache/features")).flat_map(inside).collect()
}

#[test]
fn folders_are_classes_and_other_photos_are_unknown() {
    let folder = Folder::new();
    write_album(&folder, "set/train", &["left", "ring"], 20);
    write_album(&folder, "set/test", &["left", "right", "ring"], 1);
    folder.run("train classifier set -o m --no-cache").says(0, &["train was taken", "--split"]);
    folder.run("train classifier set --split train -o m --no-cache").says(0, &["hog+lbp+colour"]);
    assert!(cached(&folder).is_empty());
    assert_eq!(folder.run("predict m set/test").ok(), "left\nunknown\nring\n");
    assert_eq!(folder.run("predict m set/test/ring/0.png --json").json()["file"], "set/test/ring/0.png");
    assert_eq!(folder.run("eval m set --split test --json").json()["open_set_accuracy"], 1.0);

    // A damaged cache is computed again.
    assert_eq!(cached(&folder).len(), 3);
    cached(&folder).iter().for_each(|file| std::fs::write(file, [7; 40]).unwrap());
    assert_eq!(folder.run("predict m set/test").ok(), "left\nunknown\nring\n");

    folder.run("train classifier set/train/ring --features hog -o one").ok();
    assert_eq!(folder.run("predict one set/test").ok(), "unknown\nunknown\nring\n");
    write_album(&folder, "alone", &["right"], 20);
    folder.run("train classifier alone --add-to m -o grown").ok();
    assert_eq!(folder.run("predict grown set/test").ok(), "left\nright\nring\n");
    write_album(&folder, "more", &["left", "right", "ring"], 20);
    folder.run("train classifier more --add-to m -o grown").ok();
    assert_eq!(folder.run("predict grown set/test").ok(), "left\nright\nring\n");
    folder
        .run("train classifier set/train --transforms flip --features hog --method svm --closed-set -o mirrored")
        .ok();
    assert_eq!(folder.run("predict mirrored set/test").ok(), "left\nleft\nring\n");
}

#[test]
fn a_network_is_wanted_where_hand_made_features_fail_and_they_stand_in_without_it() {
    let folder = Folder::new();
    for (class, k) in ["left", "ring"].iter().flat_map(|class| (0..12).map(move |k| (class, k))) {
        let image = scene([160, 160], &[(class, [k * 37 % 110, k * 61 % 110, 30 + k])], k as u64);
        folder.write_image(&format!("set/{class}/{k}.png"), &image);
    }
    let summary = folder.run("train classifier set -o m --json").says(0, &["no network could be had", "dinov2"]).json();
    assert_eq!(summary["embedder"], "hog+lbp+colour");
}

#[test]
fn embed_writes_rows_and_names_and_fisher_words_can_be_used_again() {
    let folder = Folder::new();
    write_album(&folder, "set", &["left", "ring"], 2);
    assert!(folder.run("embed set --features fisher -o X.npy").ok().contains("4 rows of 163840"));
    assert_eq!(folder.read("X.txt"), b"set/left/0.png\nset/left/1.png\nset/ring/0.png\nset/ring/1.png\n");
    folder.run("embed set/ring/1.png --features X.words.polycone --no-cache -o Y.npy").ok();
    assert!(folder.read("X.npy").ends_with(&folder.read("Y.npy")[128..]));
    assert_eq!(folder.run("inspect X.npy --json").json()["rows"], 4);
    folder.run("embed set --features sift -o X.npy").says(2, &["\"sift\""]);
}

#[test]
fn voc_class_lists_give_several_labels_a_photo() {
    let folder = Folder::new();
    let mut lists = [String::new(), String::new()];
    for k in 0..48 {
        let shown = [("ring", [4, 8, 56 + k % 7]), ("left", [80, 8, 56 + k % 5])]
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| k >> bit & 1 == 1);
        folder.write_image(
            &format!("voc/JPEGImages/{k}.png"),
            &scene([150, 80], &shown.map(|(_, each)| each).collect::<Vec<_>>(), k as u64),
        );
        (0..2).for_each(|bit| lists[bit] += &format!("{k} {:2}\n", if k == 7 { 0 } else { (k >> bit & 1) * 2 - 1 }));
    }
    ["ring", "left"]
        .iter()
        .zip(&lists)
        .for_each(|(class, text)| folder.write(&format!("voc/ImageSets/Main/{class}_trainval.txt"), text));
    let summary = folder.run("train classifier voc --features hog --method epcc -o m --json").json();
    assert!(list(&summary["classes"]).iter().all(|class| class["rows"] == 23.0));
    assert!(number(&folder.run("eval m voc --json").json()["mean_ap"]) > 0.99);
    assert_eq!(
        folder.run("predict m voc/JPEGImages/0.png voc/JPEGImages/1.png voc/JPEGImages/3.png").ok(),
        "unknown\nring\nleft\tring\n"
    );
    folder.write("voc/ImageSets/Main/ring_trainval.txt", "0 -1\n1 yes\n");
    folder.run("eval m voc").says(1, &["ring_trainval.txt, line 2"]);
}
