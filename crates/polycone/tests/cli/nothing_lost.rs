//! No input is written over, and no output is dropped or forged.

use crate::support::{Folder, blobs_csv, scene, write_scenes};
use std::process::Stdio;

/// Checks that the command refuses, and leaves the file as it was.
#[track_caller]
fn assert_spares(folder: &Folder, file: &str, line: &str) {
    let before = folder.read(file);
    let outcome = folder.run(line);
    assert!(outcome.status != Some(0) && outcome.err.contains("input"), "{line}: {}", outcome.err);
    assert_eq!(folder.read(file), before, "{line}");
}

#[test]
fn no_output_replaces_a_table_or_its_companions() {
    let folder = Folder::new();
    folder.write("t.csv", blobs_csv(&["a", "b"], 20, 0));
    folder.write("names.txt", "a\nb\n".repeat(20));
    folder.write("costs.csv", ",a,b\na,0,1\nb,2,0\n");
    folder.run("train classifier t.csv -o m").ok();
    assert_spares(&folder, "t.csv", "eval m t.csv --report t.csv");
    assert_spares(&folder, "m", "eval m t.csv --report ./m");
    assert_spares(&folder, "m", "export m -o m");
    assert_spares(&folder, "names.txt", "train classifier t.csv --ignore label --labels names.txt -o names.txt");
    assert_spares(&folder, "costs.csv", "train classifier t.csv --costs costs.csv -o costs.csv");
    std::fs::hard_link(folder.path("t.csv"), folder.path("twin")).unwrap();
    assert_spares(&folder, "t.csv", "train classifier t.csv -o twin");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("t.csv", folder.path("link")).unwrap();
        assert_spares(&folder, "t.csv", "predict m t.csv -o link");
    }
}

#[test]
fn no_output_replaces_a_file_of_a_data_set() {
    let folder = Folder::new();
    write_scenes(&folder, "scenes", &["ring"], 3, 0);
    write_scenes(&folder, "empty", &[], 1, 0);
    folder.run("convert scenes.xml --to yolo -o yolo").ok();
    folder.write("list.txt", "0\n1\n");
    assert_spares(&folder, "yolo/labels/2.txt", "train detector yolo --split list.txt -o yolo/labels/2.txt");
    assert_spares(&folder, "yolo/data.yaml", "train detector yolo -o yolo/data.yaml");
    assert_spares(&folder, "list.txt", "train detector yolo --split list.txt -o list.txt");
    assert_spares(&folder, "scenes/1.png", "train detector scenes.xml -o scenes/1.png");
    assert_spares(&folder, "empty/0.png", "train detector scenes.xml --negatives empty -o empty/0.png");
    assert_spares(&folder, "scenes.xml", "eval builtin:face scenes.xml --report scenes.xml");
    assert_spares(&folder, "scenes.xml", "detect builtin:face --dataset scenes.xml --to coco -o scenes.xml");
}

#[test]
fn a_write_protected_file_stays() {
    let folder = Folder::new();
    folder.write("t.csv", blobs_csv(&["a", "b"], 20, 0));
    folder.write("m", "precious");
    let mut permissions = std::fs::metadata(folder.path("m")).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path("m"), permissions).unwrap();
    folder.run("train classifier t.csv -o m").says(1, &["write-protected"]);
    assert_eq!(folder.read("m"), b"precious");
}

#[test]
fn files_are_written_although_nobody_reads_the_output() {
    let folder = Folder::new();
    write_scenes(&folder, "scenes", &["ring"], 3, 0);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = folder.command("detect builtin:face scenes --all --json --draw drawn --to fddb -o found.txt");
    assert!(command.stdout(writer).stderr(Stdio::null()).status().unwrap().success());
    assert_eq!(std::fs::read_dir(folder.path("drawn")).unwrap().count(), 3);
    assert!(String::from_utf8(folder.read("found.txt")).unwrap().contains("scenes/2"));
}

#[cfg(unix)]
#[test]
fn a_newline_in_a_label_or_a_name_forges_no_line() {
    let folder = Folder::new();
    folder.write("t.csv", blobs_csv(&["\"a\nb\"", "c"], 20, 0));
    folder.run("train classifier t.csv -o m").ok();
    assert_eq!(folder.run("predict m t.csv").ok().lines().count(), 40);

    folder.write_image("photos/a\n0\nb.png", &scene([40, 40], &[], 0));
    folder.run("detect builtin:face photos --to fddb -o found.txt").ok();
    assert_eq!(folder.read("found.txt"), b"photos/a\\n0\\nb\n0\n");
}

#[test]
fn a_broken_photo_is_found_by_inspect_and_does_not_stop_the_others() {
    let folder = Folder::new();
    for (seed, name) in (0..).zip(["a/0", "a/1", "b/0", "b/1"]) {
        folder.write_image(&format!("set/{name}.png"), &scene([60, 60], &[], seed));
    }
    folder.run("train classifier set -o m").ok();
    let whole = folder.read("set/a/0.png");
    folder.write("set/a/0.png", &whole[..whole.len() / 2]);
    let inspected = folder.run("inspect set");
    assert!((inspected.out + &inspected.err).contains("a/0.png"));
    assert_eq!(folder.run("predict m set --json").says(1, &["a/0.png"]).out.matches("\"scores\"").count(), 3);
}
