//! Odd sizes and values cost what ordinary ones do, and give the same answers.

use crate::support::{Folder, list, number, scene, write_scenes};
use polycone::vision::Image;

/// Three classes at the corners of a triangle, whose two coordinates `row` makes the cells of.
fn table(row: impl Fn(f64, f64) -> String) -> String {
    let mut rng = fastrand::Rng::with_seed(0);
    let line =
        |i: u32| format!("{},{}\n", row(f64::from(i % 3 * 5) + rng.f64(), f64::from(i % 3 % 2 * 5) + rng.f64()), i % 3);
    "a,b,c,label\n".to_string() + &(0..120).map(line).collect::<String>()
}

#[track_caller]
fn assert_learns(folder: &Folder, flags: &str) {
    folder.run(&format!("train classifier t.csv {flags} -o m")).ok();
    let answers = folder.run("predict m t.csv --closed-set").ok();
    let right = answers.lines().zip(["0", "1", "2"].iter().cycle()).filter(|(answer, truth)| answer == *truth).count();
    assert!(right >= 118, "{flags}: {right}");
}

#[test]
fn a_column_far_from_zero_changes_nothing() {
    let folder = Folder::new();
    for spread in [0.0, 1.0] {
        folder.write("t.csv", table(|a, b| format!("{a},{b},{}", 100_000.0 + spread * b)));
        for flags in ["--method svdd", "--method svdd --scale none", "--method ksvm --kernel linear --scale none", ""] {
            assert_learns(&folder, flags);
        }
    }
}

#[test]
fn values_of_any_size_are_learned_or_noted() {
    let folder = Folder::new();
    for unit in [1e12, 1e-12, 1e-22, 1e-35] {
        folder.write("t.csv", table(|a, b| format!("{:e},{:e},{:e}", a * unit, 3.0 * b * unit, (a + b) * unit)));
        assert_learns(&folder, "");
        assert_learns(&folder, "--method svm");
    }
    folder.run("train classifier t.csv --scale none -o m").says(0, &["differ by too little"]);
}

#[test]
fn a_sparse_model_is_as_large_as_the_columns_in_use() {
    let folder = Folder::new();
    let size_at = |width: usize| {
        let rows: String = (0..60).map(|i| format!("{} {}:3 {}:1\n", i % 3, i % 3 + 1, width - i)).collect();
        folder.write("t.svm", rows);
        folder.run("train classifier t.svm -o m").ok();
        folder.read("m").len()
    };
    let widest = size_at(1 << 30);
    assert!([5000, 1 << 16, 1 << 18].into_iter().all(|width| size_at(width) < 2 * widest));
}

#[test]
fn a_stray_tiny_box_does_not_set_the_smallest_size() {
    let folder = Folder::new();
    write_scenes(&folder, "set", &["ring"], 8, 0);
    let clean = String::from_utf8(folder.read("set.xml")).unwrap();
    let smallest_found = |xml: &str, phrase: &str| {
        folder.write("set.xml", xml);
        folder.run("train detector set.xml --features hog -o m").says(0, &[phrase]);
        let found = folder.run("detect m set/0.png --threshold -9 --json").json();
        list(&found["boxes"]).iter().map(|found| number(&found["box"][2])).fold(f64::INFINITY, f64::min)
    };
    let usual = smallest_found(&clean, "");
    for stray in ["width='6' height='30'", "width='9' height='9'"] {
        let with_stray =
            clean.replacen("</image>", &format!("<box left='1' top='1' {stray}><label>ring</label></box></image>"), 1);
        assert!(smallest_found(&with_stray, "is not used") > 0.7 * usual);
    }
}

#[test]
fn a_thin_image_is_handled_or_refused() {
    let folder = Folder::new();
    for size in [[100_000, 1], [1, 100_000]] {
        folder.write_image("thin/a/0.png", &Image::new(size[0], size[1], 1, &[128; 100_000]).unwrap());
        folder.write_image("thin/b/0.png", &scene([60, 60], &[], 0));
        folder.run("detect builtin:face thin/a/0.png").ok();
        folder.run("embed thin --features hog -o X.npy").ok();
    }
    folder.write("long.pgm", [&b"P5 10000000 1 255\n"[..], &vec![0; 10_000_000]].concat());
    folder.run("detect builtin:face long.pgm").says(1, &["long.pgm", "100000 a side"]);
}
