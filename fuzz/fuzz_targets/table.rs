//! LIBSVM, CSV and `.npy`.
#![no_main]

#[path = "../../crates/polycone/tests/exercise/mod.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::table(bytes));
