//! The model file, past its checksum, and LIBLINEAR models.
#![no_main]

#[path = "../../crates/polycone/tests/exercise/mod.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = exercise::model(bytes);
});
