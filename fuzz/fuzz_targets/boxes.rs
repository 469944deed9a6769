//! Every format of annotation and of results, and lists of images.
#![no_main]

#[path = "../../crates/polycone/tests/exercise/mod.rs"]
mod exercise;

static FOLDER: std::sync::LazyLock<tempfile::TempDir> = std::sync::LazyLock::new(exercise::scratch);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::boxes(bytes, FOLDER.path()));
