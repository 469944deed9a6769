//! Rankers, taggers, cost matrices, and the structured models of photos.

use crate::support::{Folder, blobs_csv, cases, close, list, number, scene, write_scenes};
use serde_json::json;

fn numbers(text: &str) -> Vec<f64> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn interleaved_queries_rank_as_their_twin_does_and_through_svm_ranks_commands() {
    let folder = Folder::copy_of(&cases().join("vectors/v06-rank-interleaved-qid"));
    for data in ["train.svm", "twin.svm"] {
        folder.run(&format!("train ranker {data} -o m")).ok();
        folder.run(&format!("compat svm-rank-learn -c 3 -w 3 -v 0 {data} r --threads 1")).ok();
        assert!(folder.run("compat svm-rank-classify probe.svm r out").ok().contains("Swappedpairs"));
        let written = String::from_utf8(folder.read("out")).unwrap();
        assert!(written.lines().all(|line| line.split_once('.').unwrap().1.len() == 8));
        for scores in [numbers(&folder.run("predict m probe.svm").ok()), numbers(&written)] {
            assert!(scores[1] > scores[0] && scores[0] > scores[2], "{scores:?}");
        }
        let figures = folder.run(&format!("eval m {data} --json")).json();
        assert_eq!((&figures["queries"], &figures["pairs"]), (&json!(3), &json!(10)));
    }
    folder.run("compat svm-rank-learn -t 2 train.svm r").says(2, &["-t 0"]);
}

#[test]
fn svm_ranks_c_is_divided_by_the_queries() {
    // One pair in each of two queries, both a unit apart: ½w² + (C/2)·2·(1 − w) is least at w = C.
    let folder = Folder::new();
    folder.write("d", "2 qid:1 1:1\n1 qid:1 1:0\n2 qid:2 1:1\n1 qid:2 1:0\n");
    folder.run("compat svm-rank-learn -c 0.25 d m").ok();
    folder.run("compat svm-rank-classify d m p").ok();
    assert_eq!(folder.read("p"), b"0.25000000\n0.00000000\n0.25000000\n0.00000000\n");
}

#[test]
fn groups_come_from_a_csv_column_and_pairs_from_a_file() {
    let folder = Folder::new();
    let rows: String =
        (0..90).map(|i| format!("word {},{},{}\n", i / 6, i % 3, f64::from(i % 3 * 10 + i % 4) / 10.0)).collect();
    folder.write("d.csv", format!("qid,label,x\n{rows}"));
    assert_eq!(folder.run("train tagger d.csv -o t --json").json()["features"], 1);
    assert_eq!(
        folder.run("eval t d.csv --json").json(),
        json!({ "rows": 90, "sequences": 15, "accuracy": 1.0, "sequence_accuracy": 1.0 })
    );
    folder.write("new.csv", "x,qid\n0.1,a\n1.1,a\n2.0,a\n");
    assert_eq!(folder.run("predict t new.csv").ok(), "0\n1\n2\n");
    folder.run("train ranker d.csv -o r").ok();
    assert_eq!(folder.run("eval r d.csv --json").json()["ndcg@10"], 1.0);
    assert_eq!(numbers(&folder.run("predict r new.csv").ok()).len(), 3);

    folder.write("pairs", "better worse\n1 2\n2 3\n1.0e+00 3.0\n");
    folder.run("train ranker d.csv --ignore qid --pairs pairs -o r").ok();
    assert!(numbers(&folder.run("predict r new.csv").ok()).is_sorted_by(|a, b| a > b));
    folder.write("pairs", "1 2\n2 91\n");
    folder.run("train ranker d.csv --ignore qid --pairs pairs -o r").says(1, &["pairs, line 2", "from 1 to 90"]);
    folder.write("apart.svm", "1 qid:1 1:1\n2 qid:2 1:2\n1 qid:1 1:1\n");
    folder.run("train tagger apart.svm -o t").says(1, &["apart.svm", "row 3", "together"]);
    folder.write("none.svm", "1 1:1\n2 1:2\n");
    folder.run("train ranker none.svm -o r").says(1, &["none.svm", "qid"]);
}

#[test]
fn a_cost_matrix_is_read_by_name_or_by_order_and_its_faults_are_placed() {
    let folder = Folder::new();
    folder.write("d.csv", blobs_csv(&["ant", "bee", "cat"], 20, 0));
    let costs = |text: &str| {
        folder.write("costs.csv", text);
        folder.run("train classifier d.csv --costs costs.csv --method svm -o m --json")
    };
    let named = costs("true;cat;ant;bee\r\nbee;2,5;1;0\r\nant;1;0;4\r\ncat;0;1;1\r\n").json();
    assert_eq!(named["settings"]["costs"]["bee"], json!({ "ant": 1.0, "bee": 0.0, "cat": 2.5 }));
    assert_eq!(costs("0 4 1\n1 0 2.5\n1 1 0\n").json(), named);
    assert_eq!(folder.run("eval m d.csv --json").json()["mean_cost"], 0.0);
    costs("0,1,1\n1,1,1\n1,1,0\n").says(1, &["costs.csv, line 2", "right answer"]);
    costs(",ant,bee,dog\nant,0,1,1\nbee,1,0,1\ndog,1,1,0\n").says(1, &["line 1", "\"dog\""]);
    costs("0;1,200;1;\n1;0;1;\n1;1;0;\n").says(1, &["line 1", "thousands"]);
    costs("0,1\n1,0\n").says(1, &["3 classes"]);
    folder
        .run("train classifier d.csv --transforms flip,rotate=30 --image-size 3x2 -o m")
        .says(2, &["4 features", "3×2"]);
}

#[test]
fn the_structured_detector_finds_objects_and_is_the_same_at_any_thread_count() {
    let folder = Folder::new();
    write_scenes(&folder, "train", &["ring", "left"], 9, 1);
    write_scenes(&folder, "test", &["ring", "left"], 4, 100);
    for flags in ["--trainer structured --method svm", "--transforms rotate=15", "--trainer structured"] {
        folder.run(&format!("train detector train.xml {flags} -o m --threads 1")).says(0, &["approximate"]);
        assert!(number(&folder.run("eval m test.xml --json").json()["mean_ap"]) > 0.9, "{flags}");
    }
    folder.run("train detector train.xml --trainer structured -o again --threads 3").ok();
    assert!(folder.read("m") == folder.read("again"));
    folder.run("train detector train.xml --trainer structured --method bfhc -o m").says(2, &["structured", "bfhc"]);
}

#[test]
fn a_localiser_gives_a_box_or_no_object() {
    let folder = Folder::new();
    write_scenes(&folder, "train", &["ring"], 16, 1);
    write_scenes(&folder, "test", &["ring"], 4, 100);
    (0..5).for_each(|k| folder.write_image(&format!("empty/{k}.png"), &scene([160, 130], &[], k)));
    folder.write_image("bare.png", &scene([160, 130], &[], 50));
    folder.run("train localizer train.xml --negatives empty --words 32 -C 1 -o m").ok();
    assert_eq!(
        folder.run("eval m test.xml --json").json()["classes"][0]["at_threshold"],
        json!({ "hits": 4, "misses": 0, "false_alarms": 0 })
    );
    let boxes = |flag: &str| list(&folder.run(&format!("detect m bare.png --json {flag}")).json()["boxes"]).len();
    assert_eq!((boxes(""), boxes("--all")), (0, 1));
}

#[test]
fn a_localiser_does_not_learn_to_say_nothing_of_a_rare_object() {
    let folder = Folder::new();
    write_scenes(&folder, "train", &["ring"], 10, 1);
    (0..40).for_each(|k| folder.write_image(&format!("empty/{k}.png"), &scene([160, 130], &[], k)));
    folder.run("train localizer train.xml --negatives empty --words 16 -o m").ok();
    assert!(number(&folder.run("eval m train.xml --json").json()["classes"][0]["at_threshold"]["hits"]) >= 8.0);

    // Labels that contradict each other leave nothing to find.
    write_scenes(&folder, "one", &["ring"], 1, 1);
    (0..6).for_each(|k| folder.write(&format!("same/{k}.png"), folder.read("one/0.png")));
    folder.run("train localizer one.xml --negatives same --words 16 -C 1 -o m").says(0, &["not found even"]);
}

#[test]
fn a_pose_model_places_parts_even_if_some_labels_are_missing() {
    let folder = Folder::new();
    let mut xml = String::from("<dataset><images>");
    for k in 0..12 {
        let x = 10 + 5 * k;
        let y = 40 - 2 * k;
        let side = 48 + k % 5 * 4;
        folder.write_image(&format!("{k}.png"), &scene([170, 130], &[("left", [x, y, side])], k as u64));
        let parts = [("tip", x, y + side / 2), ("top", x + side, y), ("bottom", x + side, y + side)];
        let parts: String = parts
            .iter()
            .take(if k % 4 == 0 { 2 } else { 3 })
            .map(|(name, x, y)| format!("<part name='{name}' x='{x}' y='{y}'/>"))
            .collect();
        xml += &format!(
            "<image file='{k}.png'><box left='{x}' top='{y}' width='{side}' height='{side}'>{parts}</box></image>"
        );
    }
    folder.write("set.xml", xml + "</images></dataset>");
    folder.write_image("new.png", &scene([170, 130], &[("left", [70, 30, 60])], 99));
    folder.run("train pose set.xml -o m").ok();
    folder.run("train pose set.xml --detector m --trainer binary -C 0.1 -o alone").ok();
    for model in ["m", "alone"] {
        let parts = &folder.run(&format!("detect {model} new.png --json --draw drawn")).json()["boxes"][0]["parts"];
        for (name, point) in [("tip", [70, 60]), ("top", [130, 30]), ("bottom", [130, 90])] {
            assert!(close(&parts[name], &json!(point), 4.0), "{parts}");
        }
    }
    assert!(number(&folder.run("eval m set.xml --json").json()["parts"]["median_error"]) < 0.04);
    write_scenes(&folder, "plain", &["ring"], 2, 0);
    folder.run("train pose plain.xml -o m").says(1, &["plain.xml", "no box has parts"]);
}

#[test]
fn svm_ranks_mean_counts_a_query_without_pairs_as_right() {
    let folder = Folder::new();
    folder.write("train", "2 qid:1 1:2\n1 qid:1 1:1\n");
    folder.write("test", "3 qid:1 1:3\n2 qid:1 1:1\n1 qid:1 1:2\n2 qid:2 1:2\n1 qid:2 1:1\n1 qid:3 1:1\n1 qid:3 1:2\n");
    folder.run("compat svm-rank-learn -c 1 train m").ok();
    let said = folder.run("compat svm-rank-classify test m out").ok();
    let expected = [
        "Average loss on test set: 0.1111",
        "Zero/one-error on test set: 33.33% (2 correct, 1 incorrect, 3 total)",
        "Total Num Swappedpairs  :      1",
        "Avg Swappedpairs Percent:  11.11",
    ];
    assert!(said.starts_with("Runtime (without IO) in cpu-seconds: "));
    assert_eq!(Vec::from_iter(said.lines().skip(1)), expected);
}
