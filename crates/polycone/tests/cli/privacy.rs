//! A model holds no file name or path from the machine that trained it.

use crate::support::{Folder, Outcome, cases, write_scenes};

const SECRET: &str = "secret";

#[test]
fn no_model_names_a_photo_or_its_network_s_file() {
    let folder = Folder::new();
    folder.write("secret-folder/secret-net.onnx", std::fs::read(cases().join("../models/network.onnx")).unwrap());
    write_scenes(&folder, "secret-set", &["ring"], 6, 1);
    for k in 0..6 {
        folder.write(&format!("secret-parts/{}/secret-{k}.png", k % 2), folder.read(&format!("secret-set/{k}.png")));
    }
    let trainings = [
        ("detector secret-set.xml --effort fast", "detect"),
        ("detector secret-set.xml --search templates --rounds 1", "detect"),
        ("defects secret-parts --size 64", "detect"),
        ("classifier secret-parts", "predict"),
    ];
    for (training, task) in trainings {
        folder.run(&format!("train {training} --features secret-folder/secret-net.onnx -o m")).ok();
        assert!(!String::from_utf8_lossy(&folder.read("m")).contains(SECRET), "{training}");
        folder.run(&format!("{task} m secret-set/0.png")).ok();
    }

    // Another machine finds the weights by their hash, under any name.
    folder.write("sent/m", folder.read("m"));
    let elsewhere =
        || Outcome::of(folder.command("predict sent/m secret-set/0.png").env("POLYCONE_CACHE", folder.path("new")));
    elsewhere().says(1, &["not there", "--backbone"]);
    folder.write("sent/another.onnx", "other weights");
    folder.write("sent/renamed.onnx", folder.read("secret-folder/secret-net.onnx"));
    assert_eq!(elsewhere().ok(), folder.run("predict m secret-set/0.png").ok());
}
