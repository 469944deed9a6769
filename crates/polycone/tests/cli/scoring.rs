//! Scoring a detector on data whose classes have other names.

use crate::support::{Folder, write_scenes};
use serde_json::json;

fn with_detector() -> Folder {
    let folder = Folder::new();
    write_scenes(&folder, "train", &["ring"], 8, 1);
    write_scenes(&folder, "test", &["ring"], 4, 100);
    folder.run("train detector train.xml --features hog -o m").ok();
    folder
}

fn relabel(folder: &Folder, name: &str, label: &str) {
    folder.write(name, String::from_utf8(folder.read("test.xml")).unwrap().replace("<label>ring</label>", label));
}

#[test]
fn another_name_is_another_class_unless_it_is_mapped_or_is_no_name() {
    let folder = with_detector();
    relabel(&folder, "hoops.xml", "<label>hoop</label>");
    relabel(&folder, "unnamed.xml", "");
    folder.write("found.jsonl", folder.run("detect m test --all --json").ok());
    for command in ["eval m DATA", "score DATA found.jsonl"] {
        let run = |data: &str, flags: &str| folder.run(&format!("{} {flags}", command.replace("DATA", data)));
        let measures = run("hoops.xml", "--json").says(0, &["--map"]).json();
        assert_eq!(measures["mean_ap"], 0.0);
        assert_eq!(measures["absent_classes"], json!([{ "label": "ring", "false_alarms": 4 }]));
        let printed = run("hoops.xml", "").ok();
        let row = printed.lines().find(|line| line.starts_with("ring")).unwrap();
        assert_eq!(Vec::from_iter(row.split_whitespace()), ["ring", "-", "0", "0", "0", "4", "-", "-", "-"]);
        assert!(run("hoops.xml", "--protocol coco").ok().contains("4 false alarms"));

        let right = run("test.xml", "--json").json();
        assert_eq!(right["mean_ap"], 1.0);
        for (data, flags) in [("hoops.xml", "--map hoop=ring"), ("hoops.xml", "--map ring=hoop"), ("unnamed.xml", "")] {
            assert_eq!(run(data, &format!("--json {flags}")).json(), right, "{data} {flags}");
        }
        run("hoops.xml", "--map hoops=ring").says(2, &["\"hoops\"", "[\"hoop\"]", "[\"ring\"]"]);
    }

    folder.run("eval m hoops.xml --report r.html").ok();
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    assert!(page.contains(">ring<") && page.matches("<img").count() == 4, "{}", page.matches("<img").count());
}
