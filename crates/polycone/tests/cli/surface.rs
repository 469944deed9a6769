//! Help, hints, completions, explanations, and streams of frames.

use crate::support::{Folder, blobs_csv, close, list, number, scene, write_scenes};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

#[test]
fn every_command_shows_an_example_and_is_completed() {
    let folder = Folder::new();
    let mut pending = vec![String::new()];
    let mut seen = 0;
    let script = folder.run("completions bash").ok();
    while let Some(command) = pending.pop() {
        let help = folder.run(&format!("{command} --help")).ok();
        assert!(
            command.is_empty()
                || help
                    .split_once("\nExample")
                    .is_some_and(|(_, example)| example.contains(&format!("polycone{command}"))),
            "{command}"
        );
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        for name in listed
            .filter(|line| !line.starts_with("   "))
            .filter_map(|line| line.split_whitespace().next())
            .filter(|name| *name != "help")
        {
            assert!(script.contains(name));
            pending.push(format!("{command} {name}"));
            seen += 1;
        }
    }
    assert!(seen >= 22, "{seen}");
}

#[test]
fn an_explanation_names_the_odd_feature() {
    let folder = Folder::new();
    folder.write("d.csv", blobs_csv(&["ant", "bee"], 60, 0));
    folder.write("new.csv", "a,b,c,d\n6,1,1,1\n6,1,1,9\n");
    for method in ["cone", "epcc --compact", "ellipsoid --compact --scale standard"] {
        folder.run(&format!("train classifier d.csv --method {method} -o m")).ok();
        folder.write("far.csv", "a,b,c,d\n6,1,1,1\n6,1,1,9000\n");
        let lines = folder.run("predict m far.csv --explain --json").json_lines();
        let first = &lines[1]["explanation"]["features"][0];
        assert!(
            lines[0]["explanation"].is_null() && first["feature"] == "d" && (number(&first["usual"]) - 1.0).abs() < 0.4,
            "{method}: {lines:?}"
        );
    }
    // Far out along one column, the class with the gentlest slope there scores best. Standardising makes that "bee".
    folder.run("train classifier d.csv --scale none -o m").ok();
    assert!(folder.run("predict m new.csv --explain").ok().starts_with("ant\nunknown\tnearest ant: d is 9 against"));
    folder.run("train classifier d.csv -o m").ok();
    folder.write("near.csv", "a,b,c,d\n6,1,1,1\n6,1,1,5\n");
    assert!(folder.run("predict m near.csv --explain").ok().starts_with("ant\nunknown\tnearest ant: d is 5 against"));
    assert!(folder.run("predict m new.csv --explain").ok().contains(": d is 9 against"));
}

#[test]
fn each_frame_of_a_stream_is_answered_before_the_next_arrives() {
    let folder = Folder::new();
    write_scenes(&folder, "train", &["ring"], 8, 1);
    folder.run("train detector train.xml -o m").ok();
    let mut child = folder
        .command("detect m - --json")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    input.write_all(b"YUV4MPEG2 W161 H131 F25:1 Ip A1:1 C420jpeg XCOLORRANGE=FULL\n").unwrap();
    for (frame, x) in [20, 70].into_iter().enumerate() {
        let luma: Vec<u8> = scene([161, 131], &[("ring", [x, 30, 56])], 9).to_rgb().into_iter().step_by(3).collect();
        input.write_all(&[&b"FRAME\n"[..], &luma, &[128; 2 * 81 * 66]].concat()).unwrap();
        let answer: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert!(
            answer["frame"] == frame && close(&list(&answer["boxes"])[0]["box"], &json!([x, 30, 56, 56]), 6.0),
            "{answer}"
        );
    }
    input.write_all(b"FRAME\nabc").unwrap();
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("frame 2 ends early"));
    folder.run("detect m -").says(1, &["YUV4MPEG2"]);
}

#[test]
fn a_newcomers_slips_get_hints() {
    let folder = Folder::new();
    let rows: String =
        (0..40).map(|i| format!("{},{},{}\n", 100 + i, i % 7 + i / 20 * 9, ["ant", "bee"][i / 20])).collect();
    folder.write("d.csv", format!("ID,size,kind\n{rows}"));
    folder.write("upper.csv", "size,kind\n3,Ant\n12,bee\n");
    folder.write("film.mp4", "not a picture");
    write_scenes(&folder, "train", &["left", "ring"], 2, 1);
    folder
        .write("few.json", r#"{"file": "train/0.png", "boxes": [{"label": "ring", "box": [1, 1, 9, 9], "score": 1}]}"#);
    ["pets/cat/0.png", "pets/cat/1.png", "pets/dog/0.png"]
        .iter()
        .for_each(|name| folder.write(name, folder.read("train/0.png")));

    assert_eq!(folder.run("inspect d.csv --json").json()["encoding"][0]["kind"], "identifier");
    folder
        .write("serial.csv", format!("kind,serial,size\n{}", String::from_iter((0..20).map(|i| format!("a,{i},2\n")))));
    folder.run("inspect serial.csv").says(0, &["\"serial\" only counts upwards"]);
    folder.run("train classifier d.csv --ignore ID --classes ant -o m").ok();
    folder.run("train classifier d.csv --ignore ID --classes bee --add-to m -o m").says(0, &["saw no other"]);
    folder.run("eval m upper.csv").says(0, &["\"Ant\" and \"ant\""]);
    folder.run("predict d.csv m").says(1, &["the model comes first"]);
    folder.run("predict m train/0.png").says(1, &["it is an image"]);
    folder.run("detect builtin:face film.mp4").says(1, &["film.mp4", "ffmpeg"]);
    folder.run("embed film.mp4 --features hog -o rows.npy").says(1, &["a video format", "saves the frames"]);
    folder.run("score train.xml few.json").says(0, &["without any result", "left"]);
    folder.run("convert train.xml --to yolo -o yolo").ok();
    folder.run("train classifier yolo -o x").says(0, &["train detector"]);
    assert_eq!(folder.run("inspect pets --json").json()["classes"], json!({ "cat": 2, "dog": 1 }));
}
