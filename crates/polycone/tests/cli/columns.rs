//! Tables with text, dates and empty cells.

use crate::support::{Folder, list, number};
use polycone::io::{Table, TableOptions};
use polycone::{Monitor, Rows};
use serde_json::{Value, json};

const HEADER: &str = "id,size,soil,wet,seen,remark,tree\n";

/// The soil alone tells the trees apart.
fn trees(rows: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(0);
    let row = |k: usize| {
        let size = if k % 9 == 4 { ["", "NA", "?"][k % 4 % 3].into() } else { format!("{:.2}", 5.0 + rng.f64()) };
        let (soil, tree) = [("clay", "ash"), ("loam", "ash"), ("sand", "elm"), ("sand", "elm")][k % 4];
        let wet = ["True", "False"][rng.usize(..2)];
        format!("T{k},{size},{soil},{wet},2024-03-{:02},by the gate at {k},{tree}\n", rng.usize(10..20))
    };
    HEADER.to_string() + &(0..rows).map(row).collect::<String>()
}

fn with_model() -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", trees(120));
    folder.run("train classifier t.csv --label tree -o m").ok();
    folder
}

fn parse(content: &str) -> Table {
    let mut options = TableOptions::default();
    options.label = Some("tree".into());
    options.parse(content.into(), "t", Monitor::default()).unwrap_or_else(|error| panic!("{error}\n{content}"))
}

fn kinds(summary: &Value) -> Vec<&str> {
    list(&summary["encoding"]).iter().map(|column| column["kind"].as_str().unwrap()).collect()
}

#[test]
fn each_column_gets_its_kind_unless_a_flag_overrules_it() {
    let folder = with_model();
    let summary = folder.run("inspect m --json").json();
    assert_eq!(kinds(&summary), ["identifier", "number", "category", "yes-no", "date", "text"]);
    assert_eq!(summary["encoding"][1]["missing"], 13);
    assert!(folder.run("inspect m").ok().contains("13 missing, marked and filled with 5."));

    let overruled = folder.run("inspect t.csv --label tree --column Seen=category --column 3=text --json").json();
    assert_eq!((&kinds(&overruled)[2..5], &overruled["features"]), (&["text", "yes-no", "category"][..], &json!(3)));
    folder.run("inspect t.csv --column soil=number").says(1, &["line 2", "\"soil\" is \"clay\""]);
    folder.run("inspect t.csv --column nothing=number").says(1, &["no column \"nothing\""]);
}

#[test]
fn other_spellings_give_the_same_features() {
    let clean = trees(40);
    let (header, body) = clean.split_at(HEADER.len());
    let day_first =
        |line: &str| line.split_once("2024-03-").map(|(a, b)| format!("{a}{}/03/2024{}\n", &b[..2], &b[2..]));
    let numbered = body.lines().enumerate().map(|(k, line)| format!("{k},{line}\n"));
    for variant in [
        clean.replace(',', ";").replace('.', ","),
        clean.replace("True", "YES").replace("False", "no").replacen("clay", " CLAY ", 3).replace("NA", "n/a"),
        clean.replacen("loam", "ｌｏａｍ.", 2),
        header.to_string() + &body.lines().filter_map(day_first).collect::<String>(),
        clean.replacen("T20,", &format!("{header}T20,"), 1),
        clean.clone() + "T99,5.5,peat,True,2031-01-01,not labelled yet at all,\n",
        header.to_string() + &numbered.collect::<String>(),
    ] {
        let [found, wanted] = [&variant, &clean].map(|content| parse(content));
        assert_eq!((&found.rows, &found.labels), (&wanted.rows, &wanted.labels), "{variant}");
    }
}

#[test]
fn numbers_lose_a_unit_that_they_share_and_another_is_refused() {
    let priced = |sign: &str| String::from_iter((0..30).map(|k| format!("{sign}{k}.5,{k}{sign},{}\n", k % 2)));
    assert_eq!(parse(&format!("a,b,tree\n{}", priced("€"))).rows, parse(&format!("a,b,tree\n{}", priced(""))).rows);

    let folder = Folder::new();
    folder.write("t.csv", format!("a,b,label\n{}", priced("€")));
    folder.write("new.csv", "a,b\n3,4€\n$3,4\n");
    folder.run("train classifier t.csv -o m").ok();
    folder.run("predict m new.csv").says(1, &["line 3", "\"$3\""]);
}

#[test]
fn a_table_of_nothing_but_words_has_its_header_found() {
    let body = "red,round,ash\ngreen,long,elm\nred,long,ash\ngreen,round,elm\n".repeat(3);
    assert_eq!(parse(&format!("colour,leaf,tree\n{body}")).schema.names(), ["colour", "leaf"]);
    let mut options = TableOptions::default();
    options.label = Some("last".into());
    assert_eq!(options.parse(body.into(), "t", Monitor::default()).unwrap().rows.len(), 12);
}

#[test]
fn a_stray_word_among_numbers_is_named_until_it_is_declared_missing() {
    let folder = Folder::new();
    folder.write("t.csv", trees(120).replace("T30,5.", "T30,five."));
    folder
        .run("train classifier t.csv --label tree -o m")
        .says(1, &["t.csv, line 32", "\"size\" is \"five.", "--missing"]);
    folder.write("t.csv", trees(120).replace(",NA,", ",lost,"));
    folder.run("train classifier t.csv --label tree --missing lost -o m").ok();
    assert_eq!(folder.run("predict m t.csv --json").json_lines().len(), 120);
}

#[test]
fn new_rows_match_by_name_may_have_empty_cells_and_a_new_category_counts_against_them() {
    let folder = with_model();
    folder.write("new.csv", "SEEN,wet,soil,size\n15 March 2024,yes,Sand,5.5\n2024-03-15,yes,peat,5.5\n,,sand,\n");
    let answers = folder.run("predict m new.csv --json --explain").json_lines();
    let best = |row: usize| answers[row]["scores"].as_object().unwrap().values().map(number).fold(f64::MIN, f64::max);
    assert_eq!((&answers[0]["label"], &answers[1]["label"]), (&json!("elm"), &Value::Null));
    assert!(best(1) < best(0) && number(&answers[2]["scores"]["elm"]) > number(&answers[2]["scores"]["ash"]));
    let reason = &answers[1]["explanation"]["features"][0];
    assert_eq!((&reason["feature"], &reason["text"]), (&json!("soil"), &json!("a new value")));

    folder.write("one.csv", "size,soil,wet,seen\n,clay,,\n");
    assert_eq!(folder.run("predict m one.csv --closed-set").ok(), "ash\n");
}

#[test]
fn answers_are_written_with_the_identifiers_and_run_no_formula() {
    let folder = with_model();
    folder.write("new.csv", "id,size,soil,wet,seen\n=1+1,5.5,sand,True,2024-03-15\n007,900,sand,True,2024-03-15\n");
    assert_eq!(folder.run("predict m new.csv -o answers.csv").ok(), "");
    let written = String::from_utf8(folder.read("answers.csv")).unwrap();
    let rows: Vec<Vec<&str>> = written.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0], ["id", "label", "score", "nearest"]);
    assert_eq!([rows[1][0], rows[1][1], rows[1][3], rows[2][0], rows[2][1]], ["'=1+1", "elm", "elm", "007", "unknown"]);
    assert!(rows[2][2].parse::<f64>().unwrap() < 0.0);

    folder.run("predict m new.csv -o answers.csv --keep soil,size").ok();
    assert!(folder.read("answers.csv").starts_with(b"soil,size,label,score,nearest\nsand,5.5,elm,"));
    assert_ne!(folder.run("predict m new.csv -o new.csv").status, Some(0));
}

#[test]
fn one_class_needs_no_label() {
    let folder = Folder::new();
    let mut rng = fastrand::Rng::with_seed(0);
    folder.write(
        "good.csv",
        "a,b\n".to_string() + &(0..80).map(|_| format!("{},{}\n", rng.f32(), rng.f32())).collect::<String>(),
    );
    folder.write("new.csv", "a,b\n0.5,0.5\n9,0.5\n");
    folder.run("train classifier good.csv -o m").says(0, &["taken for one class"]);
    assert_eq!(folder.run("predict m new.csv").ok(), "normal\nunknown\n");

    folder.write("t.csv", trees(60));
    folder.run("train classifier t.csv -o m").says(1, &["--label", "--one-class"]);
    assert_eq!(kinds(&folder.run("train classifier t.csv --one-class -o m --json").json()).len(), 7);
}

#[test]
fn a_file_of_labels_may_have_a_header_and_an_identifier_is_never_the_label() {
    let folder = Folder::new();
    folder.write(
        "t.csv",
        "name,a,outcome\n".to_string() + &(0..12).map(|k| format!("S{k},{k}.5,{}\n", k % 2)).collect::<String>(),
    );
    assert_eq!(folder.run("inspect t.csv --json").json()["classes"], json!({ "0": 6, "1": 6 }));
    folder.write("y.csv", "tree\n".to_string() + &"ash\nash\nelm\n".repeat(4));
    assert_eq!(folder.run("inspect t.csv --labels y.csv --json").json()["classes"], json!({ "ash": 8, "elm": 4 }));
}

/// The amount decides the class. The cities and the visits are noise.
fn customers() -> String {
    let mut rng = fastrand::Rng::with_seed(0);
    let row = |k: usize| {
        let city = ["Porto", "Graz", "Lyon"][rng.usize(..3)];
        format!("{city},{},{},{}\n", 1000 * (1 + k % 3) + rng.usize(..700), rng.usize(1..14), k % 3)
    };
    "city,amount,visits,label\n".to_string() + &(0..150).map(row).collect::<String>()
}

#[test]
fn a_large_column_does_not_hide_the_others() {
    let folder = Folder::new();
    folder.write("t.csv", customers());
    folder.write("new.csv", "city,amount,visits\nGraz,2350,7\nOslo,2350,7\nGraz,2350,60\n,,\nGraz,$2350,7\n,,\n");
    folder.run("train classifier t.csv --scale min-range -o stretched").ok();
    assert_eq!(folder.run("predict stretched new.csv").ok(), "1\nunknown\nunknown\nunknown\n1\n");
    folder.run("train classifier t.csv -o m").ok();
    let answers = folder.run("predict m new.csv").says(0, &["such as \"Oslo\"", "no value in any", "the unit \"$\""]);
    assert_eq!(answers.out, "1\nunknown\nunknown\nunknown\n1\n");
}

#[test]
fn prediction_reads_whatever_training_read() {
    let folder = Folder::new();
    let clean = customers();
    folder.write("t.csv", &clean);
    folder.run("train classifier t.csv -o m").ok();
    let wanted = folder.run("predict m t.csv").ok();
    for (content, more) in [
        (clean.replacen('\n', "\n,EUR,a year,\n", 1), ""),
        (clean.replacen('\n', "\n[name],[EUR],[1/a],[class]\n,,,\n", 1), ""),
        (clean.replacen('\n', "\n,EUR,1/a,\n", 1), ""),
        (format!("who,use,use,outcome\n{clean}"), ""),
        (clean.clone() + ",see the note,n=150,\n", "unknown\n"),
    ] {
        folder.write("t.csv", content);
        folder.run("train classifier t.csv -o m").ok();
        assert_eq!(folder.run("predict m t.csv").ok(), wanted.clone() + more);
    }

    folder.write("t.csv", clean.split_once('\n').unwrap().1);
    folder.run("train classifier t.csv --label 4 --ignore 1 -o m").ok();
    assert_eq!(folder.run("predict m t.csv --closed-set").ok(), "0\n1\n2\n".repeat(50));
    folder.write("slip.csv", "amount,visits\noops,\n1500,3\n2500,4\n");
    folder.run("predict m slip.csv").says(1, &["line 2", "\"oops\""]);
}

#[test]
fn a_column_that_gives_the_label_away_is_named() {
    let folder = Folder::new();
    let with_code = |line: &str| format!("{line},{}\n", line.rsplit(',').next().unwrap().replace("label", "code"));
    folder.write("t.csv", customers().lines().map(with_code).collect::<String>());
    folder.run("inspect t.csv").says(0, &["\"code\" gives the label away", "--ignore"]);
    assert_eq!(folder.run("inspect t.csv --ignore code").err, "");
}

#[test]
fn a_debt_far_down_a_column_of_plain_numbers_is_read() {
    let table = |debt: &str| parse(&format!("a,tree\n{}{debt},elm\n", "1.5,ash\n2.5,elm\n".repeat(300)));
    assert_eq!(table("(7.25)").rows, table("-7.25").rows);
}

#[test]
fn a_file_of_labels_may_have_an_index_or_identifiers() {
    let folder = Folder::new();
    let lines = |line: fn(usize) -> String| (0..12).map(line).collect::<String>();
    folder.write("t.csv", format!(",id,a\n{}", lines(|k| format!("{k},S{k},{k}.5\n"))));
    let read = |content: String| {
        folder.write("y.csv", content);
        let mut options = TableOptions::default();
        options.labels = Some(folder.path("y.csv"));
        options.read(folder.path("t.csv"), Monitor::default()).map(|table| table.labels.unwrap())
    };
    let wanted = read(lines(|k| format!("{}\n", k / 4))).unwrap();
    for content in [
        format!(",0\n{}", lines(|k| format!("{k},{}\n", k / 4))),
        format!("\"x\"\n{}", lines(|k| format!("\"{}\" \"{}\"\n", k + 1, k / 4)).replace(' ', "\t")),
        format!("\"x\"\n{}", lines(|k| format!("\"{}\" {}\n", k + 1, k / 4))),
        format!("target;note\n{}", lines(|k| format!("{};none\n", k / 4))),
        format!("ID,kind\n{}", lines(|k| format!("S{},{}\n", 11 - k, (11 - k) / 4))),
        lines(|k| format!("{k},{}\n", k / 4)),
    ] {
        assert_eq!(read(content.clone()).unwrap(), wanted, "{content}");
    }
    assert_eq!(read("bolt, long\nnut, wide\n".repeat(6)).unwrap().classes(), ["bolt, long", "nut, wide"]);
    assert_eq!(read("1 star\n2 stars\n".repeat(6)).unwrap().classes(), ["1 star", "2 stars"]);
    assert_eq!(read(format!("0\n{}", "ash\nelm\n".repeat(6))).unwrap().classes(), ["ash", "elm"]);
    let reversed = read(format!(",y\n{}", lines(|k| format!("{},{}\n", 11 - k, k / 4))));
    assert!(reversed.unwrap_err().to_string().contains("in another order"));
}

#[test]
fn a_model_names_none_of_its_files() {
    let folder = Folder::new();
    folder.write("private/rows.csv", customers());
    folder.write("private/truth.txt", "0\n1\n2\n".repeat(50));
    folder.write("private/masses.txt", "1\n2\n".repeat(75));
    folder.write("private/prices.csv", "0,1,2\n1,0,1\n2,1,0\n");
    let files = "private/rows.csv --labels private/truth.txt --weights private/masses.txt --costs private/prices.csv";
    folder.run(&format!("train classifier {files} --ignore label -C 1 -o m")).ok();
    folder.run("export m -o m.onnx").ok();
    for file in ["m", "m.onnx"] {
        let content = String::from_utf8_lossy(&folder.read(file)).into_owned();
        assert!(content.contains("amount") && ["private", ".csv", ".txt"].iter().all(|name| !content.contains(name)));
    }
}
