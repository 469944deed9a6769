//! Training, saving and using classifiers.

use crate::support::{Folder, blobs_csv, list, number};

fn with_blobs() -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", blobs_csv(&["a", "b", "c"], 80, 1));
    folder.write("test.csv", blobs_csv(&["a", "b", "c", "d"], 50, 2));
    folder
}

#[test]
fn unknown_rows_are_rejected_until_their_class_is_added() {
    let folder = with_blobs();
    assert!(
        list(&folder.run("train classifier train.csv -o m --json").json()["classes"])
            .iter()
            .all(|class| class["bounded"] == true)
    );
    let figures = folder.run("eval m test.csv --json").json();
    assert_eq!(
        [&figures["accuracy"], &figures["unknown_accepted"], &figures["auroc"], &figures["oscr"]].map(number),
        [1.0, 0.0, 1.0, 1.0]
    );
    assert!(!folder.run("predict m test.csv --closed-set").ok().contains("unknown"));
    let before = folder.run("predict m test.csv --json --probabilities").json_lines();
    assert!(before[3]["label"].is_null() && number(&before[0]["probabilities"]["a"]) > 0.9);

    folder.write("more.csv", blobs_csv(&["a", "b", "c", "d"], 60, 3));
    for only in ["", "--classes d"] {
        folder.run(&format!("train classifier more.csv --add-to m -o grown {only}")).ok();
        let after = folder.run("predict grown test.csv --json").json_lines();
        assert!(
            before
                .iter()
                .zip(&after)
                .all(|(old, new)| ["a", "b", "c"].iter().all(|class| old["scores"][class] == new["scores"][class]))
        );
        assert!(after.iter().skip(3).step_by(4).filter(|row| row["label"] == "d").count() >= 42);
    }
}

#[test]
fn every_method_trains_saves_and_does_not_depend_on_threads() {
    let folder = with_blobs();
    let extras = [
        "epcc --compact --vertex refined",
        "pcc --compact --vertex median",
        "oc-epcc --stochastic",
        "ksvm --kernel poly2",
        "cone --loss hinge --vertex medoid",
    ];
    for method in polycone::Method::NAMES.iter().chain(&extras) {
        folder.run(&format!("train classifier train.csv --method {method} -o one --threads 1")).ok();
        folder.run(&format!("train classifier train.csv --method {method} -o three --threads 3")).ok();
        assert!(folder.read("one") == folder.read("three"), "{method}");
        assert!(number(&folder.run("eval one test.csv --json").json()["accuracy"]) > 0.95, "{method}");
    }
}

#[test]
fn wrong_usage_exits_with_two_and_failure_with_one() {
    let folder = with_blobs();
    for (flags, phrase) in [
        ("--method nope", "choose from"),
        ("-C -1", "positive"),
        ("--accept 1.5", "between"),
        ("--method svm --compact", "applies to"),
        ("--classes z", "no class"),
    ] {
        folder.run(&format!("train classifier train.csv -o m {flags}")).says(2, &[phrase]);
    }
    folder.run("train classifier absent.csv -o m").says(1, &["absent.csv"]);
    folder.run("train classifier train.csv -o train.csv").says(1, &["would be overwritten"]);
    folder.run("train classifier train.csv -o m --classes a --method svm").says(1, &["train.csv", "only one class"]);
    folder
        .run("train classifier train.csv -o m --classes a --method oc-epcc --no-ridge --reward 9")
        .says(1, &["unbounded", "feature 1"]);
    assert!(!folder.path("m").exists());
}

#[test]
fn shortfalls_are_said_plainly() {
    let folder = with_blobs();
    folder
        .run("train classifier train.csv -o m --method epcc -C 1000 --tol 1e-12 --max-passes 1")
        .says(0, &["stopped short"]);
    folder.write("case.csv", blobs_csv(&["cat", "Cat"], 20, 1));
    folder.run("train classifier case.csv -o m").says(0, &["\"Cat\" and \"cat\" are different classes"]);
    folder.write("few.csv", blobs_csv(&["unknown", "b"], 3, 1));
    folder.run("train classifier few.csv -o m").says(0, &["too few rows"]);
    folder.run("predict m few.csv").says(2, &["--unknown-label"]);
    assert!(folder.run("predict m test.csv --unknown-label ?").ok().contains('?'));
    assert_eq!(
        folder.run("train classifier train.csv --cv 3 --json --quiet").json()["cross_validation"]["accuracy"],
        1.0
    );
}

#[test]
fn a_cut_or_damaged_model_is_refused_by_name() {
    let folder = with_blobs();
    folder.run("train classifier train.csv -o m").ok();
    let whole = folder.read("m");
    for at in (0..whole.len()).step_by(7) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for bytes in [&flipped[..], &whole[..at]] {
            assert!(polycone::io::Model::from_bytes(bytes, "m").unwrap_err().to_string().starts_with("m: "));
        }
    }
    folder.write("cut", &whole[..whole.len() - 1]);
    folder.run("predict cut test.csv").says(1, &["cut: the model is cut short or damaged"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_an_existing_model_untouched() {
    use std::io::BufRead;
    let folder = Folder::new();
    folder.write("t.csv", blobs_csv(&["a", "b"], 2000, 1).replace("a,6.", "b,6.").replace("label", "kind"));
    folder.write("m", "precious");
    let mut command = folder.command("train classifier t.csv -o m --method epcc -C 1e6 --scale none --closed-set --tol 1e-12 --max-passes 1000000000");
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    // The note about the label column shows that the command is past its start.
    let mut notes = std::io::BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.next().unwrap().unwrap().contains("taken for the label"));
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), folder.read("m")), (Some(130), b"precious".to_vec()));
}

#[test]
fn background_rows_get_no_class_and_come_out_unknown() {
    let folder = Folder::new();
    folder.write("d.csv", blobs_csv(&["ant", "bee", "other"], 40, 0));
    folder.write("new.csv", "a,b,c,d\n6,1,1,1\n1,1,6,1\n");
    assert_eq!(
        folder.run("train classifier d.csv --background other --method epcc -o m --json").json()["classes"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(folder.run("predict m new.csv").ok(), "ant\nunknown\n");
    folder.run("train classifier d.csv --background others -o m").says(2, &["\"others\""]);
}
