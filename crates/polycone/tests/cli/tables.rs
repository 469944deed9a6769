//! Tables as people save them.

use crate::support::{Folder, blobs_csv};
use polycone::io::{Table, TableOptions};
use polycone::{Monitor, Rows};
use std::io::Write;

fn parse(bytes: impl Into<Vec<u8>>) -> Result<Table, String> {
    TableOptions::default().parse(bytes.into(), "t", Monitor::default()).map_err(|error| error.to_string())
}

const CLEAN: &str = "label,größe,b\nx,1.5,2\ny,-0.25,1300\nx,3,4\ny,5,6.5\n";

#[test]
fn ordinary_variants_give_the_clean_files_rows() {
    let clean = parse(CLEAN).unwrap();
    let lines = |change: fn(&str) -> String| CLEAN.lines().map(change).collect::<String>().into_bytes();
    let variants: Vec<Vec<u8>> = vec![
        CLEAN.replace(',', ";").replace('.', ",").into(),
        CLEAN.replace(',', ";").replace('.', ",").replace("1300", "1.300").into(),
        CLEAN.replace("1300", "\"1,300.0\"").replace('-', "\u{2212}").into(),
        CLEAN.replace(',', "\t").replace('\n', "\r\n").into(),
        CLEAN.replace(',', "   ").into(),
        CLEAN.replace(',', " | ").replace('\n', "\r").into(),
        format!("Measurements, 2026\nsaved at 10:30,,\n\n{CLEAN},,\n\n").into(),
        format!("sep=;\n{}", CLEAN.replace(',', ";")).into(),
        lines(|line| format!(",{line},,\n\n")),
        lines(|line| format!("\"{}\"\n", line.replace(',', "\", \""))),
        [0xfeff].into_iter().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        CLEAN.chars().map(|letter| letter as u8).collect(),
    ];
    for bytes in variants {
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        let table = parse(bytes).unwrap_or_else(|error| panic!("{error}\n{shown}"));
        assert_eq!(
            (&table.rows, &table.labels, table.schema.names()),
            (&clean.rows, &clean.labels, clean.schema.names()),
            "{shown}"
        );
    }
}

#[test]
fn doubtful_files_are_refused_with_their_line() {
    for (content, message) in [
        ("label;a;b\nx;1,5;2\ny;2.5;3\n", "t, line 3: \"2.5\" and the earlier \"1,5\""),
        ("label,a,b\nx,1,2\ny,\"1,234\",3\n", "t, line 3: \"1,234\" could be"),
        ("label,a,b\nx,1,2\n\ny,1\nx,1,2\nx,1,2\n", "t, line 4: the row has 2 cells"),
        ("label,a,b\n\"x\ny\",1,2\ny,1,oops\nx,1,2\nx,1,2\n", "t, line 4: column \"b\" is \"oops\""),
        ("label,a,b\n,1,2\n,1,2\n,1,2\n", "t, line 2: the label"),
        ("label,a,b\nx,1,2\ny,inf,2\nx,1,2\n", "t, line 3: column \"a\" is not a finite number"),
        ("label,a,b\nx,1,1/2/2024\ny,2,3/4/2024\n", "t, line 2: column \"b\" is \"1/2/2024\", and no date"),
        ("p,q,r\n1,0.5,2\n1,0.1,2\n2,0.3,1\n2,0.2,1\n", "which column is the label"),
        ("label,a\nx,1\ny,2\nx,3\nTotal,6\n", "t, line 5: the last row"),
        ("1 1:2\n1 4000000000:1\n", "t, line 2: the index"),
        ("1 1:2\n1 2:1e39\n", "t, line 2: feature 2 is not a finite number"),
        ("1 1:2\n1 2:0,5\n", "t, line 2: \"2:0,5\" is not index:value"),
    ] {
        let error = parse(content).err().unwrap_or_default();
        assert!(error.contains(message), "{content:?} gave {error:?}");
    }
}

#[test]
fn large_files_keep_their_order_and_line_numbers_across_pieces() {
    let csv = "label,a,b\n".to_string()
        + &(0..150_000).map(|i| format!("\"two\nlines, {}\",{i},1\n", i % 3)).collect::<String>();
    let svm: String = (0..150_000).map(|i| format!("{} 1:{i} 9:0.125\n", i % 3)).collect();
    for (content, bad, line) in [(csv, "x,oops,1\n", 300_002), (svm, "1 oops\n", 150_001)] {
        let table = parse(content.clone()).unwrap();
        assert!(table.rows.len() == 150_000 && (0..150_000).all(|i| table.rows.get(i).values()[0] == i as f32));
        assert!(parse(content + bad).unwrap_err().starts_with(&format!("t, line {line}:")));
    }
}

#[test]
fn prediction_matches_columns_by_name_and_reads_standard_input() {
    let folder = Folder::new();
    folder.write("t.csv", blobs_csv(&["p", "q"], 30, 1));
    folder.run("train classifier t.csv -o m").ok();
    let mut child = folder
        .command("predict m -")
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"D;id;C;B;A\n1;k1;1;6;1\n1;k2;1;1;6\n").unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"q\np\n");
    folder.write("short.csv", "a,b,c\n1,2,3\n");
    folder.run("predict m short.csv").says(1, &["short.csv, line 1", "\"d\""]);
}

#[test]
fn a_huge_index_costs_only_the_columns_in_use() {
    let folder = Folder::new();
    folder.write(
        "t.svm",
        (0..60).map(|i| format!("{} {}:1.{i} 2000000000:0.{i}\n", i % 2, 7 + i % 2)).collect::<String>(),
    );
    folder.write("new.svm", "7:1.3 2000000000:0.3\n8:1.3 2000000000:0.3\n7:1.3 99999:50 2000000000:0.3\n");
    folder.run("train classifier t.svm -o m").ok();
    assert!(folder.read("m").len() < 20_000);
    assert_eq!(folder.run("predict m new.svm").ok(), "0\n1\nunknown\n");
}

#[test]
fn times_of_day_do_not_make_a_table_libsvm() {
    for (header, row) in [
        ("label\ttime\ta\n", "CLASS\t9:1K\tK.5\n"),
        ("label\tstart\tend\n", "CLASS\t9:1K\t10:2K\n"),
        ("time\ta\tlabel\n", "9:1K\tK.5\tCLASS\n"),
        ("", "CLASS 9:1K:30 K.5\n"),
    ] {
        let line = |k: usize| row.replace("CLASS", ["ash", "elm"][k % 2]).replace('K', &k.to_string());
        let table = parse(header.to_string() + &(0..10).map(line).collect::<String>()).unwrap();
        assert_eq!((table.schema.width(), table.labels.unwrap().counts()), (2, vec![5, 5]), "{row}");
    }
    assert_eq!(parse("1 9:15 10:20\n2 9:16 10:21\n").unwrap().schema.width(), 10);
}
